"""The harm to work of enrolling a namespace, of taking it out, and of deleting LocalQueues."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from ..._base.errors import some_of
from ..._base.names import is_ours
from ..._base.objects import JSON, has_controller, name_of, namespace_of
from ..._base.remedies import WITH_JOBS
from ..._base.resources import REPLICA_SET, Resource
from ..._kube import Cluster
from ..._kueue.cluster_queue import stop_policy
from ..._kueue.jobs import names_a_queue
from ..._kueue.kinds import BUILT_IN_SERVICES, POD
from ..._kueue.labels import QUEUE_LABEL
from ..._kueue.local_queue import Place
from ..._live.kueue_api import served_kinds
from ..._live.work.listing import take_census
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from .harms import Confirmation, Harm

_GATED = "Kueue would gate its new Pods"
_CHOOSE = (
    "Add 'services: exempt' to the namespace's entry in kueue_namespaces, and its services run outside the quota. "
    "With 'services: queue' their next Pods wait for quota"
)
_UNLABEL = "Let what names a queue finish, or remove its queue label"
_LET_FINISH = f"Let it finish, or delete it {WITH_JOBS}"


def lost_local_queue_harms(queues: Iterable[JSON]) -> Iterator[Harm]:
    """The harm of deleting, with a namespace's entry, the LocalQueues that a person made or holds."""
    lost = (each for each in queues if stop_policy(each) or not is_ours(each))
    if names := [f"{namespace_of(each)}/{name_of(each)}" for each in lost]:
        what = f"LocalQueue {some_of(names)}, which a person made or holds, would be deleted."
        yield Harm(Confirmation.REMOVE, what, "Keep the namespace enrolled")


def capture_harms(
    cluster: Cluster, frameworks: Collection[str], newly_managed: Collection[str], undecided: Collection[str]
) -> Iterator[Harm]:
    """The harm of enrolling namespaces whose existing work Kueue would capture."""
    found = captured_work(cluster, frameworks, newly_managed, undecided)
    fix = ". ".join(dict.fromkeys(_CHOOSE if each["why"] == _GATED else _UNLABEL for each in found))
    return _harms(found, "Enrolling would capture or break work that exists", fix)


def captured_work(
    cluster: Cluster, frameworks: Collection[str], newly_managed: Collection[str], undecided: Collection[str]
) -> list[JSON]:
    """List the work that Kueue would capture, each piece with the reason.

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
            if not (resource is REPLICA_SET and has_controller(obj))
            and namespace_of(obj) in (newly_managed if names_a_queue(obj) else undecided)
        ]
    return _in_order(found)


def busy_withdrawal_harms(cluster: Cluster, namespaces: Collection[str]) -> Iterator[Harm]:
    """The harm of taking namespaces out while Kueue manages work there."""

    def why(work: Work) -> str:
        if work.holds_quota:
            return "running"
        return "queued" if work.workload else "names a queue"

    found = [_entry(work, why(work)) for work in take_census(Snapshot(cluster, namespaces))]
    return _harms(found, "Taking namespaces out would strand work that Kueue manages", _LET_FINISH)


def queue_removal_harms(cluster: Cluster, local_queues: Collection[Place]) -> Iterator[Harm]:
    """The harm of deleting LocalQueues while work is in them."""
    census = take_census(Snapshot(cluster, {namespace for namespace, _name in local_queues}))
    queued = ((work, (work.workload or work.job).local_queue) for work in census)
    found = [_entry(work, f"in {queue}") for work, queue in queued if (work.job.namespace, queue) in local_queues]
    return _harms(found, "Removing these queues would strand work", _LET_FINISH)


def unclosed_move_harm(namespaces: Collection[str]) -> Harm:
    """The harm of replacing a default LocalQueue on a cluster that cannot refuse new work meanwhile."""
    return Harm(
        Confirmation.EXCEED_BUDGET,
        f"A Job that arrives in {some_of(sorted(namespaces))} during the move would run outside the quota, because "
        "this cluster has no ValidatingAdmissionPolicy to refuse it.",
        "Upgrade to Kubernetes 1.30",
    )


def _entry(work: Work, why: str) -> JSON:
    job = work.job
    return {"namespace": job.namespace, "kind": job.kind, "name": job.name, "why": why, "state": work.state}


def _in_order(work: list[JSON]) -> list[JSON]:
    return sorted(work, key=lambda each: (each["namespace"], each["kind"], each["name"]))


def _harms(work: list[JSON], what: str, instead: str) -> Iterator[Harm]:
    work = _in_order(work)
    if described := ["{kind} {namespace}/{name} ({why})".format_map(each) for each in work]:
        yield Harm(None, f"{what}: {some_of(described)}.", instead, {"work": work})
