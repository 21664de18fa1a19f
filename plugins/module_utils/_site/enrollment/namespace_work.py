"""Find the work that enrolling a namespace, or taking it out, would harm."""

from __future__ import annotations

from collections.abc import Collection

from ..._base.objects import uid_of
from ..._base.resources import DAEMON_SET, REPLICA_SET, WORKLOAD
from ..._kube import Cluster
from ..._kueue.jobs import names_a_queue
from ..._kueue.kinds import DEPLOYMENT, POD, STATEFUL_SET
from ..._kueue.labels import QUEUE_LABEL
from ..._kueue.work_rules import Work, is_managed, is_top_level
from ..._kueue.workloads import Workload
from ..kueue_api import served_kinds

# These replace their Pods for ever, and Kueue's Pod integration would gate every replacement.
_SERVICES = (DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET)


def work_that_would_be_captured(
    cluster: Cluster, frameworks: Collection[str], newly_managed: Collection[str], newly_defaulted: Collection[str]
) -> list[Work]:
    """Kueue takes what names a queue in a newly managed namespace, and any new Pod in a newly defaulted one."""
    found = [
        Work.of(resource.kind, obj, "names a queue, so Kueue would stop it at its next update")
        for resource in served_kinds(cluster, frameworks)
        if resource != POD and resource not in _SERVICES
        for obj in cluster.list_in(resource, newly_managed, {QUEUE_LABEL: True})
        if not (resource.ending(obj) or resource.is_suspended(obj))
    ]
    if POD.framework in frameworks:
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
    for workload in map(Workload.of, cluster.list_in(WORKLOAD, namespaces)):
        if not (workload.is_finished or workload.is_variant):
            owner, state = workload.owner, "running" if workload.reserved_in else "queued"
            found[owner.uid] = Work(workload.namespace, owner.kind, owner.name, state)
    for resource in served_kinds(cluster, frameworks):
        for obj in cluster.list_in(resource, namespaces, {QUEUE_LABEL: True}):
            if not resource.ending(obj) and is_managed(resource.kind, obj):
                found.setdefault(uid_of(obj), Work.of(resource.kind, obj, "names a queue"))
    return sorted(found.values())
