"""All the unfinished work that Kueue manages: each piece once, with the reason that it is still there.

Workloads alone would miss a Job that names a missing class, and the work alone would not say whether it waits.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto

from ..._json import JSON, dig
from ..admission.enrollment import is_unfinished
from ..admission.territory import Place
from ..names import KUEUE_MANAGED_LABEL
from ..objects import is_terminating, labels_of, name_of, namespace_of
from ..status.workloads import Owner, QueueLoad, Workload, owners_of

ADMISSION_GATE = "kueue.x-k8s.io/admission"
_POD_FINALIZER = "kueue.x-k8s.io/managed"
_SERVICE_KINDS = frozenset(
    {"DaemonSet", "Deployment", "LeaderWorkerSet", "RayCluster", "RayService", "ReplicaSet", "StatefulSet"}
)


class State(StrEnum):
    RUNNING = auto()
    WAITING = auto()
    QUEUE_HELD = auto()
    QUEUE_MISSING = auto()
    EXCEEDS_BUDGET = auto()
    NOT_ENROLLED = auto()
    NO_WORKLOAD = auto()
    DEACTIVATED = auto()
    GATED = auto()
    EVICTING = auto()
    FINALIZER = auto()


@dataclass(frozen=True)
class Candidate:
    """An object that names a queue, or a Pod that Kueue has marked."""

    kind: str
    namespace: str
    name: str
    uid: str
    created: str
    owners: tuple[Owner, ...] = ()
    template_hash: str = ""
    is_suspended: bool = False
    is_finalizing: bool = False

    @classmethod
    def of(cls, kind: str, obj: JSON) -> Candidate:
        return cls(
            kind=kind,
            namespace=namespace_of(obj),
            name=name_of(obj),
            uid=obj["metadata"]["uid"],
            created=obj["metadata"]["creationTimestamp"],
            owners=owners_of(obj),
            template_hash=labels_of(obj).get("pod-template-hash", ""),
            is_suspended=bool(dig(obj, "spec", "suspend") or dig(obj, "spec", "runPolicy", "suspend")),
            is_finalizing=is_terminating(obj) and _has_finalizer(obj),
        )

    @property
    def source(self) -> tuple[str, str]:
        """The kind and name of what must be deleted, since a service would replace its Pod."""
        service = next((owner for owner in self.owners if owner.kind in _SERVICE_KINDS), None)
        if self.kind != "Pod" or service is None:
            return self.kind, self.name
        if service.kind == "ReplicaSet" and self.template_hash:
            return "Deployment", service.name.removesuffix(f"-{self.template_hash}")
        return service.kind, service.name


def is_outstanding(kind: str, obj: JSON) -> bool:
    """A Pod that has ended still needs Kueue while it carries Kueue's finalizer."""
    return is_unfinished(kind, obj) or _has_finalizer(obj)


def is_kueues_pod(pod: JSON) -> bool:
    gates = dig(pod, "spec", "schedulingGates", default=())
    return labels_of(pod).get(KUEUE_MANAGED_LABEL) == "true" or any(gate["name"] == ADMISSION_GATE for gate in gates)


def _has_finalizer(obj: JSON) -> bool:
    return _POD_FINALIZER in dig(obj, "metadata", "finalizers", default=())


@dataclass(frozen=True)
class Remaining:
    subject: Candidate
    workload: Workload | None
    place: Place
    cluster_queue: str | None
    state: State

    @property
    def is_service(self) -> bool:
        return self.subject.source[0] in _SERVICE_KINDS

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
    candidates: Iterable[Candidate],
    workloads: Iterable[Workload],
    places: Mapping[str, Place],
    routes: Mapping[tuple[str, str], str],
    queues: Mapping[str, QueueLoad],
) -> list[Remaining]:
    """`routes` leads from a LocalQueue's namespace and name to its ClusterQueue."""
    found = []
    for subject, workload in _paired(candidates, workloads):
        place = places.get(subject.namespace, Place())
        if workload:
            queue = workload.reserved_in or routes.get((workload.namespace, workload.local_queue))
            state = _state(workload, place, queues.get(queue or ""))
            found.append(
                Remaining(subject, workload, place, queue, State.FINALIZER if subject.is_finalizing else state)
            )
        # Outside an enrolled namespace a queue label means nothing, unless the work waits for Kueue to start it.
        elif place.is_enrolled or subject.is_suspended or subject.kind == "Pod":
            state = State.NO_WORKLOAD if place.is_enrolled else State.NOT_ENROLLED
            found.append(Remaining(subject, None, place, None, State.FINALIZER if subject.is_finalizing else state))
    return sorted(found, key=str)


def _paired(
    candidates: Iterable[Candidate], workloads: Iterable[Workload]
) -> Iterator[tuple[Candidate, Workload | None]]:
    by_uid = {candidate.uid: candidate for candidate in candidates}
    paired: set[str] = set()
    members: set[str] = set()
    for workload in workloads:
        if not (workload.is_finished or workload.is_variant):
            kind, name, uid = workload.owner
            paired.add(uid)
            members.update(owner.uid for owner in workload.owners)
            yield by_uid.get(uid) or Candidate(kind, workload.namespace, name, uid, workload.created), workload
    for candidate in by_uid.values():
        # A StatefulSet stands for its Pods, a JobSet for its Jobs, and a group's first Pod for the others.
        is_part = candidate.uid in members or any(owner.uid in by_uid for owner in candidate.owners)
        if candidate.uid not in paired and (candidate.is_finalizing or not is_part):
            yield candidate, None


def _state(workload: Workload, place: Place, queue: QueueLoad | None) -> State:
    if workload.reserved_in:
        return State.EVICTING if workload.is_evicted else State.RUNNING
    if not workload.is_active:
        return State.DEACTIVATED
    if workload.is_parked:
        return State.GATED
    if queue is None:
        return State.QUEUE_MISSING
    if not place.is_enrolled:
        return State.NOT_ENROLLED
    if queue.stop_policy:
        return State.QUEUE_HELD
    return State.WAITING if queue.could_ever_admit(workload) else State.EXCEEDS_BUDGET
