"""All the unfinished work that Kueue manages: each piece once, with the reason that it is still there.

Workloads alone would miss a Job that names a missing class, and the work alone would not say whether it waits.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto

from ..._base.objects import JSON
from ..._kueue.causes import Cause
from ..._kueue.cluster_queue import Queue
from ..._kueue.demand import estimated_demand
from ..._kueue.fit import Fit
from ..._kueue.jobs import GenericJob, is_service_kind
from ..._kueue.workloads import Ancestors, Workload
from ..namespaces import Place


class State(StrEnum):
    RUNNING = auto()
    WAITING = auto()
    QUEUE_HELD = auto()
    QUEUE_MISSING = auto()
    QUEUE_INACTIVE = auto()
    EXCEEDS_BUDGET = auto()
    NO_MATCHING_FLAVOR = auto()
    NOT_ENROLLED = auto()
    NO_WORKLOAD = auto()
    DEACTIVATED = auto()
    GATED = auto()
    AWAITING_CHECKS = auto()
    AWAITING_APPROVAL = auto()
    EVICTING = auto()
    FINALIZER = auto()


_STATE_AFTER_MISFIT = {
    Cause.WAITING_FOR_QUOTA: State.WAITING,
    Cause.EXCEEDS_BUDGET: State.EXCEEDS_BUDGET,
    Cause.RESOURCE_NOT_COVERED: State.EXCEEDS_BUDGET,
    Cause.NO_MATCHING_FLAVOR: State.NO_MATCHING_FLAVOR,
}


@dataclass(frozen=True)
class Queues:
    """All of a cluster's, and the ways into them."""

    by_name: Mapping[str, Queue]
    routes: Mapping[tuple[str, str], str]
    """From a LocalQueue's namespace and name to its ClusterQueue."""
    fit: Fit
    restart_check: str = ""

    def name_for(self, workload: Workload) -> str | None:
        return workload.reserved_in or self.routes.get((workload.namespace, workload.local_queue))


@dataclass(frozen=True)
class Remaining:
    subject: GenericJob
    workload: Workload | None
    place: Place
    cluster_queue: str | None
    state: State

    @property
    def is_service(self) -> bool:
        return is_service_kind(self.subject.source[0])

    def as_result(self) -> JSON:
        kind, name = self.subject.source
        return {
            "kind": kind,
            "namespace": self.subject.namespace,
            "name": name,
            "state": self.state.value,
            "service": self.is_service,
            "queue": self.cluster_queue,
            "deployments": [*self.place.deployments],
            "job_id": self.place.job_id,
            "created": self.subject.created,
        }

    def __str__(self) -> str:
        kind, name = self.subject.source
        return f"{kind} {self.subject.namespace}/{name}"


def remaining_work(
    candidates: Iterable[GenericJob],
    workloads: Iterable[Workload],
    places: Mapping[str, Place],
    queues: Queues,
    ancestors: Ancestors = iter,
) -> list[Remaining]:
    """`candidates` are the objects that name a queue, and the Pods that Kueue has marked."""
    found = []
    for subject, workload in _paired(candidates, workloads, ancestors):
        place = places.get(subject.namespace, Place())
        if workload:
            state = State.FINALIZER if subject.finalizing_since else _state(workload, place, queues)
            found.append(Remaining(subject, workload, place, queues.name_for(workload), state))
        # Outside an enrolled namespace a queue label means nothing, unless the work waits for Kueue to start it.
        elif place.is_enrolled or subject.is_suspended or subject.kind == "Pod":
            state = State.NO_WORKLOAD if place.is_enrolled else State.NOT_ENROLLED
            found.append(Remaining(subject, None, place, None, State.FINALIZER if subject.finalizing_since else state))
    return sorted(found, key=str)


def _paired(
    candidates: Iterable[GenericJob], workloads: Iterable[Workload], ancestors: Ancestors
) -> Iterator[tuple[GenericJob, Workload | None]]:
    by_uid = {candidate.uid: candidate for candidate in candidates}
    paired: set[str] = set()
    members: set[str] = set()
    for workload in workloads:
        if not workload.is_finished:
            kind, name, uid = workload.owner
            paired.add(uid)
            members.update(owner.uid for owner in workload.owners)
            yield by_uid.get(uid) or GenericJob(kind, workload.namespace, name, uid, workload.created), workload

    def is_part(candidate: GenericJob) -> bool:
        """A StatefulSet stands for its Pods, a TrainJob for its Jobs, and a group's first Pod for the others."""
        return candidate.uid in members or any(owner.uid in by_uid for owner in ancestors(candidate.owners))

    for candidate in by_uid.values():
        if candidate.uid not in paired and (candidate.finalizing_since or not is_part(candidate)):
            yield candidate, None


def _state(workload: Workload, place: Place, queues: Queues) -> State:
    if workload.reservation:
        if workload.is_evicted:
            return State.EVICTING
        if workload.is_admitted or not workload.reservation.open_checks:
            return State.RUNNING
        return State.AWAITING_APPROVAL if workload.awaits(queues.restart_check) else State.AWAITING_CHECKS
    if not workload.is_active:
        return State.DEACTIVATED
    if workload.is_parked:
        return State.GATED
    queue = queues.by_name.get(queues.name_for(workload) or "")
    if queue is None:
        return State.QUEUE_MISSING
    if not place.is_enrolled:
        return State.NOT_ENROLLED
    if not queue.is_open:
        return State.QUEUE_HELD if queue.stop_policy else State.QUEUE_INACTIVE
    misfit = queues.fit.misfit(queue, estimated_demand(workload.outline))
    return _STATE_AFTER_MISFIT[misfit.cause] if misfit else State.WAITING
