"""Find the work that enrolling a namespace, or taking it out, would harm."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .._json import JSON, dig
from .._kube.cluster import Cluster
from .._kube.resources import DAEMON_SET, DEPLOYMENT, JOB, POD, REPLICA_SET, STATEFUL_SET, WORKLOAD, Resource
from .._model.enrollment import Work, is_managed, is_top_level, is_unfinished, names_a_queue
from .._model.integrations import INTEGRATIONS, POD_FRAMEWORK
from .._model.names import QUEUE_LABEL
from .._model.objects import has_condition

# These replace their Pods for ever, and Kueue's Pod integration would gate every replacement.
_SERVICES = (DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET)


def work_that_would_be_captured(
    cluster: Cluster, frameworks: Collection[str], newly_managed: Collection[str], newly_defaulted: Collection[str]
) -> list[Work]:
    """Kueue takes what names a queue in a newly managed namespace, and any new Pod in a newly defaulted one."""
    found = [
        Work.of(resource.kind, obj, "names a queue, so Kueue would stop it at its next update")
        for resource in _served(cluster, frameworks)
        if resource is not POD and resource not in _SERVICES
        for obj in cluster.list_in(resource, newly_managed, {QUEUE_LABEL: True})
        if is_unfinished(resource.kind, obj) and not dig(obj, "spec", "suspend")
    ]
    if POD_FRAMEWORK in frameworks:
        found += [
            Work.of(resource.kind, obj, "Kueue would gate its new Pods, and may refuse its updates")
            for resource in _SERVICES
            for obj in cluster.list_in(resource, {*newly_managed, *newly_defaulted})
            if (resource is not REPLICA_SET or is_top_level(obj))
            and obj["metadata"]["namespace"] in (newly_managed if names_a_queue(obj) else newly_defaulted)
        ]
    return sorted(found)


def unfinished_managed_work(cluster: Cluster, frameworks: Collection[str], namespaces: Collection[str]) -> list[Work]:
    """Looks at the work itself as well as at Workloads: a Job that names a missing class has none."""
    found: dict[str, Work] = {}
    for workload in cluster.list_in(WORKLOAD, namespaces):
        if is_unfinished(WORKLOAD.kind, workload):
            owner = _owner_of(workload)
            state = "running" if has_condition(workload, "Admitted") else "queued"
            found[owner["uid"]] = Work(workload["metadata"]["namespace"], owner["kind"], owner["name"], state)
    for resource in _served(cluster, frameworks):
        for obj in cluster.list_in(resource, namespaces, {QUEUE_LABEL: True}):
            if is_unfinished(resource.kind, obj) and is_managed(resource.kind, obj):
                found.setdefault(obj["metadata"]["uid"], Work.of(resource.kind, obj, "names a queue"))
    return sorted(found.values())


def _owner_of(workload: JSON) -> JSON:
    itself = workload["metadata"] | {"kind": WORKLOAD.kind}
    owners: list[JSON] = dig(workload, "metadata", "ownerReferences", default=[itself])
    return next((owner for owner in owners if owner["kind"] != POD.kind), owners[0])


def _served(cluster: Cluster, frameworks: Collection[str]) -> Iterator[Resource]:
    built_in = {resource.kind: resource for resource in (JOB, POD, *_SERVICES)}
    for framework, integration in INTEGRATIONS.items():
        resource = built_in.get(integration.kind) or Resource(*integration, namespaced=True)
        if framework in frameworks and (resource.kind in built_in or cluster.serves(resource)):
            yield resource
