"""What every action on jobs has to say and do, and what they share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..._base.objects import JSON, uid_of
from ..._base.resources import NAMESPACE, WORKLOAD
from ..._changes.review.verdict import Review
from ..._hawk.ending.delete import Removal
from ..._kube import FEW, Need, Writer, concurrently
from ..._kueue.kinds import JOB
from ..._kueue.workloads import Workload
from ..._live.kueue_api import kueue_objects
from ..._live.work.snapshot import Snapshot
from .rules.job import Job, State
from .rules.outcomes import GONE, STARTED_MEANWHILE, Outcome


@dataclass
class Action(ABC):
    """One thing that can be done to jobs. `run.py` asks these questions in the order in which they stand here."""

    writer: Writer
    snapshot: Snapshot
    may_stop: bool
    """Whether the selection asks for running work."""
    removal: Callable[[], Removal]
    """Gives what stop_job and delete_job work with."""

    verb: ClassVar[str]

    @abstractmethod
    def settled(self, job: Job) -> Outcome | None:
        """The outcome of a job that needs no write: it is as wanted already, or this cannot be done to it."""

    @abstractmethod
    def review(self, review: Review, jobs: Sequence[Job]) -> None:
        """Tell the review what doing this to the jobs would harm."""

    @abstractmethod
    def needs(self, job: Job) -> Iterable[Need]:
        """The permissions that the job's writes take."""

    def rounds(self, jobs: Sequence[Job]) -> list[list[Job]]:
        """Order the writes. What waits goes first, since it would start in the quota that the rest gives back."""
        return [[job for job in jobs if not job.holds_quota], [job for job in jobs if job.holds_quota]]

    @abstractmethod
    def apply(self, job: Job) -> Outcome:
        """Make the job's writes. Many jobs are written side by side."""

    def apply_to_submitted(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Make the writes of the jobs that `submit` made."""
        return concurrently(self.apply, jobs)

    def overtaken(self, job: Job) -> Outcome | None:
        """The outcome of a submitted job that is no longer as it was listed. It is stopped and deleted by its id."""
        cluster = self.writer.cluster
        namespace, runner = cluster.get(NAMESPACE, job.namespace), cluster.get(JOB, job.name, job.namespace)
        if not (namespace and job.runner_namespace and uid_of(namespace) == uid_of(job.runner_namespace)):
            return GONE
        if runner is None or JOB.ending(runner):
            return None
        if uid_of(runner) != job.uid:
            return GONE  # It was resumed.
        may_be_stopped = self.may_stop or job.state is State.RUNNING
        return None if may_be_stopped or JOB.is_suspended(runner) else STARTED_MEANWHILE

    def awaited(self, job: Job) -> Iterable[Workload]:
        """The Workloads on which Kueue has yet to act, once the job is written."""
        return ()

    def lag(self, workload: Workload) -> str | None:
        """Say what Kueue has yet to do to an awaited Workload, which is given as it is now."""
        return "it still holds its quota" if workload.reservation and not workload.is_finished else None

    def read_again(self, workloads: Collection[Workload]) -> list[Workload]:
        """Read these very Workloads as they are now. Those that have gone are left out."""
        cluster, uids = self.writer.cluster, {each.uid for each in workloads}
        found: Iterable[JSON | None]
        if len(workloads) <= FEW:
            found = concurrently(lambda each: cluster.get(WORKLOAD, each.name, each.namespace), workloads)
        else:
            found = kueue_objects(cluster, WORKLOAD, {each.namespace for each in workloads})
        return [Workload.of(each) for each in found if each and uid_of(each) in uids]
