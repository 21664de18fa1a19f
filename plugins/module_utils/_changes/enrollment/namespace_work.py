"""Refuse to harm the work in a namespace, by enrolling it or by taking its LocalQueues away."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, dig, labels_of, name_of, namespace_of
from ..._base.resources import LOCAL_QUEUE, REPLICA_SET, Resource
from ..._kube import Cluster, Writer, concurrently
from ..._kueue.jobs import GenericJob, names_a_queue
from ..._kueue.kinds import BUILT_IN_SERVICES, JOB, KINDS, POD, JobKind
from ..._kueue.labels import KUEUE_MANAGED_LABEL, QUEUE_LABEL
from ..._live.kueue_api import is_served, served_kinds
from ..._live.work.listing import take_census
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work

_GATED = "Kueue would gate its new Pods"
_CHOOSE = (
    "Add 'services: exempt' to the namespace's entry in kueue_namespaces, and its services run outside the quota. "
    "With 'services: queue' their next Pods wait for quota."
)
_UNLABEL = "Let what names a queue finish, or remove its queue label."


def require_nothing_captured(
    cluster: Cluster, frameworks: Collection[str], newly_managed: Collection[str], undecided: Collection[str]
) -> None:
    """Refuse to enrol namespaces whose existing work Kueue would capture.

    Kueue takes what names a queue in a newly managed namespace, and any service's new Pods in an `undecided` one: one
    that is about to get a default queue, and has no choice of `services`.
    """

    def entry(resource: Resource, obj: JSON, why: str) -> JSON:
        return {"namespace": namespace_of(obj), "kind": resource.kind, "name": name_of(obj), "why": why}

    found = [
        entry(kind, obj, "names a queue, so Kueue would stop it at its next update")
        for kind in served_kinds(cluster, frameworks)
        if kind is not POD and kind not in BUILT_IN_SERVICES
        for obj in cluster.list_in(kind, newly_managed, {QUEUE_LABEL: True})
        if not (kind.ending(obj) or kind.is_suspended(obj))
    ]
    if POD.framework in frameworks:
        found += [
            entry(resource, obj, "names a queue, so Kueue would gate its new Pods" if names_a_queue(obj) else _GATED)
            for resource in BUILT_IN_SERVICES
            for obj in cluster.list_in(resource, {*newly_managed, *undecided})
            if not (resource is REPLICA_SET and _has_controller(obj))
            and namespace_of(obj) in (newly_managed if names_a_queue(obj) else undecided)
        ]
    fix = " ".join(dict.fromkeys(_CHOOSE if each["why"] == _GATED else _UNLABEL for each in found))
    _refuse_for(found, "Enrolling would capture or break work that exists", fix)


def find_older_work(
    cluster: Cluster,
    unqueued_since: Mapping[str, str],
    known: Mapping[str, Collection[str]],
    undecided: Collection[str],
) -> dict[str, list[str]]:
    """For each namespace, the owners whose later Pods and Jobs must go past the queue, each as `Kind/name`.

    They are those that came since the given time and that Kueue does not know, and the `known` ones that still exist.
    Built-in services count only in the `undecided` namespaces. A Job needs no entry: the switch knows its Pods.
    """
    namespaces = {*unqueued_since, *known}
    if not namespaces:
        return {}
    pods = cluster.list_in(POD, unqueued_since, {KUEUE_MANAGED_LABEL: "true"})
    queued = {
        (pod.namespace, f"{kind}/{name}")
        for pod in (GenericJob.of(POD, raw) for raw in pods)
        for kind, name, *_rest in (pod.source, *pod.owners)
    }
    operated = [
        kind for kind in KINDS.values() if kind not in (JOB, POD, *BUILT_IN_SERVICES) and is_served(cluster, kind)
    ]
    found: dict[str, list[str]] = {name: [] for name in namespaces}
    for kind in (*BUILT_IN_SERVICES, *operated):
        for obj in cluster.list_in(kind, namespaces if kind in operated else namespaces & {*undecided}):
            place, owner = namespace_of(obj), f"{kind.kind}/{name_of(obj)}"
            has_ended = isinstance(kind, JobKind) and kind.ending(obj)
            if names_a_queue(obj) or has_ended or (kind is REPLICA_SET and _has_controller(obj)):
                continue
            came_unqueued = place in unqueued_since and obj["metadata"]["creationTimestamp"] >= unqueued_since[place]
            if owner in known.get(place, ()) or (came_unqueued and (place, owner) not in queued):
                found[place].append(owner)
    return {name: sorted(owners) for name, owners in found.items()}


def require_no_work(cluster: Cluster, namespaces: Collection[str], doing: str = "Taking namespaces out") -> None:
    """Refuse to take namespaces from their queue while Kueue manages work there."""

    def why(work: Work) -> str:
        if work.holds_quota:
            return "running"
        return "queued" if work.workload else "names a queue"

    found = [_entry(work, why(work)) for work in take_census(Snapshot(cluster, namespaces))]
    _refuse_for(found, f"{doing} would strand work that Kueue manages", "Let it finish, or delete it.")


def require_no_work_in_queues(cluster: Cluster, local_queues: Collection[tuple[str, str]]) -> None:
    """Refuse to delete LocalQueues, each given by its namespace and name, while work is in them."""
    census = take_census(Snapshot(cluster, {namespace for namespace, _name in local_queues}))
    queued = ((work, (work.workload or work.job).local_queue) for work in census)
    found = [_entry(work, f"in {queue}") for work, queue in queued if (work.job.namespace, queue) in local_queues]
    _refuse_for(found, "Removing these queues would strand work", "Let it finish, or delete it.")


def delete_local_queues(writer: Writer, queues: Collection[JSON], require_idle: Callable[[], None]) -> None:
    """Delete LocalQueues, and put them back if work has arrived meanwhile, since that would wait for ever."""
    concurrently(lambda queue: writer.reconcile(LOCAL_QUEUE, name_of(queue), namespace_of(queue), None), queues)
    try:
        require_idle()
    except Refused:
        for queue in queues:
            restored = {"metadata": {"labels": labels_of(queue)}, "spec": queue["spec"]}
            writer.reconcile(LOCAL_QUEUE, name_of(queue), namespace_of(queue), restored)
        raise


def _has_controller(obj: JSON) -> bool:
    return any(owner.get("controller") for owner in dig(obj, "metadata", "ownerReferences", default=()))


def _entry(work: Work, why: str) -> JSON:
    job = work.job
    return {"namespace": job.namespace, "kind": job.kind, "name": job.name, "why": why, "state": work.state}


def _refuse_for(work: list[JSON], harm: str, fix: str) -> None:
    work.sort(key=lambda each: (each["namespace"], each["kind"], each["name"]))
    if described := ["{kind} {namespace}/{name} ({why})".format_map(each) for each in work]:
        raise Refused(f"{harm}: {some_of(described)}. {fix}", work=work)
