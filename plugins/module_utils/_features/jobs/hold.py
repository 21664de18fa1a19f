"""Hold jobs, and release them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..._base import remedies
from ..._base.resources import DAEMON_SET, WORKLOAD
from ..._changes.activation import set_hold
from ..._changes.as_listed import write_as_listed
from ..._changes.review.scheduling import review_activity
from ..._changes.review.verdict import Review
from ..._hawk.ending.stop import NEEDED_TO_STOP, stop_jobs
from ..._kube import Need
from ..._kube.waiting import progress_callback
from ..._kueue.kinds import POD
from ..._kueue.workloads import Workload
from ..._live.work.steps import gets_a_new_workload
from ..._live.work.withheld import withheld
from ..._records.gated_mark import GATED_JOB_LABEL
from ..._records.hold_mark import Hold
from .action import Action
from .rules.harms import lost_pod_harms, stopping_harms
from .rules.job import Job, State
from .rules.outcomes import CHANGED, GONE, STARTED_MEANWHILE, UNCHANGED, Outcome, Result, failed


@dataclass
class HoldJobs(Action):
    """Deactivate each job's Workloads, so that Kueue stops it and admits it no more. A submitted job is stopped."""

    hold: Hold
    verb = "hold"

    def settled(self, job: Job) -> Outcome | None:
        if job.is_submitted:
            is_done = job.state is State.FINISHED or (job.is_stopped and not job.pieces)
            return UNCHANGED if is_done else None
        if job.replaces_its_pods:
            scale = remedies.kubectl("scale", job.kind, job.name, job.namespace, "--replicas=0")
            step = "Delete it." if job.kind == DAEMON_SET.kind else f"Stop it with: {scale}"
            return failed(f"It would replace each Pod that is held. {step}")
        if not job.workloads:
            why = next((each.finding.what for each in job.pieces if each.finding), "")
            return failed(f"It has no Workload to hold. {why} Run again once it has one, or delete it.")
        # One that a killed run has left half stopped is waited for again.
        return None if job.holds_quota or any(each.is_active for each in job.workloads) else UNCHANGED

    def review(self, review: Review, jobs: Sequence[Job]) -> None:
        review.note(() if self.may_stop else stopping_harms(jobs))
        review.note(lost_pod_harms(jobs))
        review_activity(review, self.writer.cluster, {each.uid: False for job in jobs for each in job.workloads})

    def needs(self, job: Job) -> Iterable[Need]:
        return NEEDED_TO_STOP if job.is_submitted else [Need("patch", WORKLOAD, job.namespace)]

    def apply(self, job: Job) -> Outcome:
        may_be_stopped = job.state is State.RUNNING or (self.may_stop and job.kind != POD.kind)
        has_started = False

        def is_still_meant(current: Workload) -> bool:
            nonlocal has_started
            has_started |= current.is_admitted and not may_be_stopped
            return not (has_started or current.is_finished)

        held = [set_hold(self.writer, each, self.hold, is_still_meant) for each in job.workloads]
        if has_started:
            return STARTED_MEANWHILE
        return CHANGED if any(held) else GONE

    def awaited(self, job: Job) -> Iterable[Workload]:
        # With `may_stop`, one that was listed as waiting may have been admitted just before its hold.
        return job.workloads if not job.is_submitted and (job.holds_quota or self.may_stop) else ()

    def apply_to_submitted(self, jobs: Sequence[Job]) -> list[Outcome]:
        removal, job_ids, shown = self.removal(), [job.id for job in jobs], None
        result = stop_jobs(removal, job_ids, None)
        while "cursor" in result:
            if result["progress"] != shown:
                progress_callback.get()(shown := result["progress"])
            result = stop_jobs(removal, job_ids, result["cursor"])
        return [
            Outcome(Result.CHANGED, _how_to_resume(job, removal.site.deployment))
            if job.id in result["stopped"]
            else GONE
            for job in jobs
        ]


class ReleaseJobs(Action):
    """Activate each job's Workloads again. One that Kueue has deactivated for good is replaced."""

    verb = "release"

    def settled(self, job: Job) -> Outcome | None:
        if job.is_stopped:
            return failed(f"It is stopped. {_how_to_resume(job, self.removal().site.deployment)}")
        for each in _held(job):
            # Only gated_job makes sure that no Pod of an earlier run remains.
            is_ours = gets_a_new_workload(each) if each.kueues_deactivation else GATED_JOB_LABEL not in job.labels
            if not is_ours:
                return failed(str(withheld(self.snapshot, each)))
        return None if _held(job) else UNCHANGED

    def review(self, review: Review, jobs: Sequence[Job]) -> None:
        review_activity(review, self.writer.cluster, {each.uid: True for job in jobs for each in _held(job)})

    def needs(self, job: Job) -> Iterable[Need]:
        return [
            Need("delete" if each.kueues_deactivation else "patch", WORKLOAD, each.namespace) for each in _held(job)
        ]

    def rounds(self, jobs: Sequence[Job]) -> list[list[Job]]:
        """Release in the order of the queue, since the first to be active get the free quota."""
        return [sorted(jobs, key=lambda job: min(each.turn for each in _held(job)))]

    def apply(self, job: Job) -> Outcome:
        released = [
            write_as_listed(self.writer, WORKLOAD, each.as_read, None)
            if each.kueues_deactivation
            else set_hold(self.writer, each, None)
            for each in _held(job)
        ]
        return CHANGED if any(released) else GONE

    def awaited(self, job: Job) -> Iterable[Workload]:
        return (each for each in job.workloads if each.kueues_deactivation)

    def lag(self, workload: Workload) -> str | None:
        return "Kueue has yet to replace its Workload"


def _held(job: Job) -> list[Workload]:
    return [each for each in job.workloads if not each.is_active or each.kueues_deactivation]


def _how_to_resume(job: Job, deployment: str) -> str:
    command = remedies.playbook("submit", deployment, "-e", f"kueue_job_id={job.id}")
    return f"To resume it, add its kueue_job_subject to: {command}"
