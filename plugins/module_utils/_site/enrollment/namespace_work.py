"""Refuse to harm the work in a namespace, by enrolling it or by taking its LocalQueues away."""

from collections.abc import Callable, Collection

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, dig, labels_of, name_of, namespace_of
from ..._base.resources import DAEMON_SET, LOCAL_QUEUE, REPLICA_SET, Resource
from ..._kube import Cluster, Writer, concurrently
from ..._kueue.jobs import names_a_queue
from ..._kueue.kinds import DEPLOYMENT, POD, STATEFUL_SET
from ..._kueue.labels import QUEUE_LABEL
from ..kueue_api import served_kinds
from ..work.listing import take_census
from ..work.snapshot import Snapshot
from ..work.work import Work

# These replace their Pods for ever, and Kueue's Pod integration would gate every replacement.
_SERVICES = (DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET)


def require_nothing_captured(
    cluster: Cluster, frameworks: Collection[str], newly_managed: Collection[str], newly_defaulted: Collection[str]
) -> None:
    """Kueue takes what names a queue in a newly managed namespace, and any new Pod in a newly defaulted one."""

    def entry(resource: Resource, obj: JSON, why: str) -> JSON:
        return {"namespace": namespace_of(obj), "kind": resource.kind, "name": name_of(obj), "why": why}

    found = [
        entry(kind, obj, "names a queue, so Kueue would stop it at its next update")
        for kind in served_kinds(cluster, frameworks)
        if kind is not POD and kind not in _SERVICES
        for obj in cluster.list_in(kind, newly_managed, {QUEUE_LABEL: True})
        if not (kind.ending(obj) or kind.is_suspended(obj))
    ]
    if POD.framework in frameworks:
        found += [
            entry(resource, obj, "Kueue would gate its new Pods, and may refuse its updates")
            for resource in _SERVICES
            for obj in cluster.list_in(resource, {*newly_managed, *newly_defaulted})
            if not (resource is REPLICA_SET and _has_controller(obj))
            and namespace_of(obj) in (newly_managed if names_a_queue(obj) else newly_defaulted)
        ]
    fix = "Let it finish or move it. For a service that names no queue, another kueue_local_queue helps too."
    _refuse_for(found, "Enrolling would capture or break work that exists", fix)


def require_no_work(cluster: Cluster, namespaces: Collection[str]) -> None:
    """Refuse to take namespaces out while Kueue manages work there."""
    found = [
        _entry(work, "running" if work.holds_quota else "queued" if work.workload else "names a queue")
        for work in take_census(Snapshot(cluster, namespaces))
    ]
    _refuse_for(found, "Taking namespaces out would strand work that Kueue manages", "Let it finish, or delete it.")


def require_no_work_in_queues(cluster: Cluster, local_queues: Collection[tuple[str, str]]) -> None:
    """Refuse to delete LocalQueues, each given by its namespace and name, while work is in them."""
    census = take_census(Snapshot(cluster, {namespace for namespace, _ in local_queues}))
    queued = ((work, (work.workload or work.job).local_queue) for work in census)
    found = [_entry(work, f"in {queue}") for work, queue in queued if (work.job.namespace, queue) in local_queues]
    _refuse_for(found, "Removing these queues would strand work", "Let it finish, or delete it.")


def delete_local_queues(writer: Writer, queues: Collection[JSON], require_idle: Callable[[], None]) -> None:
    """Work that arrived since the last look would wait for ever, so look again, and put them back for it."""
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
