"""One job as an operator thinks of it: all the work that one object, one Pod group or one submission stands for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property

from ...._base.objects import JSON, annotations_of, dig, labels_of, uid_of
from ...._base.resources import Resource
from ...._hawk.job_names import STOPPED_ANNOTATION
from ...._kueue.causes import Cause, cause_result
from ...._kueue.kinds import BUILT_IN_SERVICES, DEPLOYMENT, JOB, KINDS, POD
from ...._kueue.workloads import Workload
from ...._live.work.work import Work
from ...._records.users import User

RESOURCES: dict[str, Resource] = {each.kind: each for each in (*BUILT_IN_SERVICES, *KINDS.values())}
"""The kinds of object that a job can go by."""
READY_COUNTS = ("readyReplicas", "numberReady")


class State(StrEnum):
    RUNNING = auto()
    WAITING = auto()
    HELD = auto()
    # A service that is scaled to zero.
    IDLE = auto()
    # A submitted job whose runner has ended. Only its id selects it.
    FINISHED = auto()


@dataclass(frozen=True, eq=False)
class Job:
    id: str
    """Its namespace/name, or the id of a submitted job."""
    kind: str
    namespace: str
    name: str
    pieces: Sequence[Work]
    objects: Sequence[JSON]
    """What is deleted to be rid of it, with little more than the metadata: its own object, or the Pods of its group."""
    user: User
    runner_namespace: JSON | None = None
    """The namespace of its runner, if `submit` made it."""

    @property
    def is_submitted(self) -> bool:
        return self.runner_namespace is not None

    @property
    def is_stopped(self) -> bool:
        """Whether stop_job has ended it."""
        return STOPPED_ANNOTATION in annotations_of(self.runner_namespace)

    @property
    def is_pod_group(self) -> bool:
        return self.kind == POD.kind and any(each.job.pod_group for each in self.pieces)

    @property
    def replaces_its_pods(self) -> bool:
        """Whether it is a service whose Pods each have a Workload of their own, as a Deployment's do."""
        return not self.is_submitted and (
            self.kind == DEPLOYMENT.kind or any(each.job.kind != self.kind for each in self.pieces)
        )

    @cached_property
    def workloads(self) -> list[Workload]:
        """Its unfinished Workloads. An elastic job that waits to grow has two."""

        def of(work: Work) -> Iterator[Workload]:
            if work.workload and not work.workload.is_finished:
                yield from filter(None, (work.workload, work.workload.growth))

        return [each for work in self.pieces for each in of(work)]

    @cached_property
    def state(self) -> State:
        # A service can have Pods from before it was queued.
        has_ready_pods = self.replaces_its_pods and any(dig(self._own, "status", key) for key in READY_COUNTS)
        if has_ready_pods or any(map(_runs, self.pieces)):
            return State.RUNNING
        if self.is_stopped or any(not each.is_active for each in self.workloads):
            return State.HELD
        if self.pieces:
            return State.IDLE if all(each.is_idle for each in self.pieces) else State.WAITING
        # It was submitted while admission was off.
        return State.RUNNING if self.objects else State.FINISHED

    @property
    def holds_quota(self) -> bool:
        return any(each.holds_quota for each in self.pieces)

    @property
    def part_ids(self) -> set[str]:
        """The namespace/name of its pieces and their Pods, by which `status` can name it too."""
        names = {(each.job.namespace, each.job.name) for each in self.pieces}
        names |= {(each.namespace, owner.name) for each in self.workloads for owner in each.owners}
        return {f"{namespace}/{name}" for namespace, name in names}

    @property
    def labels(self) -> dict[str, str]:
        return labels_of(self._own)

    @property
    def uid(self) -> str:
        return uid_of(self._own) if self._own else self.pieces[0].job.uid

    @property
    def created(self) -> str:
        return str(self._own["metadata"]["creationTimestamp"]) if self._own else self.pieces[0].job.created

    @property
    def causes(self) -> set[str]:
        """The published names of the reasons why its pieces do not run."""
        stopped = {Cause.DEACTIVATED.published} if self.is_stopped else set()
        return stopped | {each.cause.published for each in self.pieces if each.cause and not each.is_idle}

    @property
    def _own(self) -> JSON | None:
        return self.objects[0] if self.objects else self.runner_namespace

    def as_result(self) -> JSON:
        """Describe it by its main piece, which for a submitted job is the runner."""
        main = min(self.pieces, key=lambda each: each.job.kind != JOB.kind, default=None)
        workload = main.workload if main else None
        finding = next((each.finding for each in self.pieces if each.finding), None)
        return {
            "id": self.id,
            "kind": self.kind,
            "namespace": self.namespace,
            "name": self.name,
            "uid": self.uid,
            "submitted": self.is_submitted,
            "user": self.user.name,
            "cluster_queue": main.cluster_queue if main else None,
            "state": str(self.state),
            "priority": workload.priority if workload else None,
            "created_at": self.created,
            **cause_result(finding),
        }

    def __str__(self) -> str:
        return f"job {self.id}" if self.is_submitted else f"{self.kind} {self.id}"


def _runs(work: Work) -> bool:
    """Whether Kueue lets it run, or it runs without Kueue although it names a queue."""
    if work.workload:
        return work.workload.is_admitted and work.workload.is_active
    return work.is_idle and work.job.pod_count != 0
