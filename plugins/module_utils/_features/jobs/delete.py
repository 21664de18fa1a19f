"""Delete jobs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..._base.errors import ClusterError
from ..._base.objects import JSON, dig, is_terminating
from ..._base.resources import WORKLOAD, Resource
from ..._changes.as_listed import write_as_listed
from ..._changes.review.scheduling import review_activity
from ..._changes.review.verdict import Review
from ..._hawk.ending.delete import delete_jobs
from ..._kube import Need
from ..._kueue.kinds import KINDS, POD
from ..._kueue.workloads import Workload
from .action import Action
from .rules.harms import stopping_harms
from .rules.job import READY_COUNTS, RESOURCES, Job, State
from .rules.outcomes import CHANGED, GONE, STARTED_MEANWHILE, UNCHANGED, Outcome, failed


class DeleteJobs(Action):
    """Delete each job's object, and wait until its quota is back. A submitted job goes as with delete_job."""

    verb = "delete"

    def settled(self, job: Job) -> Outcome | None:
        if job.kind not in (*RESOURCES, WORKLOAD.kind):
            return failed(f"This collection does not know the kind {job.kind}. Delete it with kubectl.")
        is_going = all(is_terminating(obj) for _kind, obj in _doomed(job))
        return UNCHANGED if is_going and not (job.is_submitted or job.holds_quota) else None

    def review(self, review: Review, jobs: Sequence[Job]) -> None:
        review.note(() if self.may_stop else stopping_harms(jobs))
        review_activity(review, self.writer.cluster, {each.uid: False for job in jobs for each in job.workloads})

    def needs(self, job: Job) -> Iterable[Need]:
        return (
            self.removal().needs
            if job.is_submitted
            else [Need("delete", kind, job.namespace) for kind, _obj in _doomed(job)]
        )

    def apply(self, job: Job) -> Outcome:
        may_be_stopped = self.may_stop or job.state is State.RUNNING
        has_started = False

        def is_still_meant(live: JSON) -> bool:
            nonlocal has_started
            has_started |= not may_be_stopped and _has_started(live)
            return not has_started

        deleted = [
            write_as_listed(self.writer, kind, obj, None, is_still_meant)
            for kind, obj in _doomed(job)
            if not has_started
        ]
        if has_started:
            return STARTED_MEANWHILE
        return CHANGED if any(deleted) else GONE

    def apply_to_submitted(self, jobs: Sequence[Job]) -> list[Outcome]:
        removal = self.removal()
        try:
            delete_jobs(removal, [job.id for job in jobs])
        except ClusterError:
            if not removal.failures:
                raise
        outcomes = dict.fromkeys(removal.removed, CHANGED) | {key: failed(why) for key, why in removal.failures.items()}
        return [outcomes.get(job.id, GONE) for job in jobs]

    def awaited(self, job: Job) -> Iterable[Workload]:
        return () if job.is_submitted else (each for each in job.workloads if each.reservation)


def _has_started(live: JSON) -> bool:
    """Whether an object that waited says that it runs now."""
    kind = KINDS.get(live["kind"])
    if kind and (kind is POD or not kind.is_managed_through_pods):
        return not kind.is_suspended(live)
    return any(dig(live, "status", key) for key in READY_COUNTS)


def _doomed(job: Job) -> list[tuple[Resource, JSON]]:
    """The objects to delete, in order. A Pod group lasts as long as its Workload, and an orphan has nothing else."""
    workloads = job.workloads if job.is_pod_group or not job.objects else ()
    return [*((RESOURCES[job.kind], each) for each in job.objects), *((WORKLOAD, each.as_read) for each in workloads)]
