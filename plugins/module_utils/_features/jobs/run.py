"""Take an action on the selected jobs: review it, write it side by side, and see that Kueue has followed."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from ..._base.errors import ClusterError, GatehouseError, Refused, first_few, some_of
from ..._base.objects import JSON, grouped, timestamp
from ..._changes.review.verdict import Review
from ..._hawk.ending.delete import Removal
from ..._hawk.preflight import find_priority_class
from ..._kube import FEW, ApiError, Need, TimedOut, Writer, concurrently, require_permissions, wait_until
from ..._kube.waiting import progress_callback
from ..._records.hold_mark import Hold
from .action import Action
from .delete import DeleteJobs
from .hold import HoldJobs, ReleaseJobs
from .priority import PrioritiseJobs
from .rules.harms import require_at_most, require_one_job_for_each_id
from .rules.job import Job
from .rules.outcomes import Outcome, Result, failed
from .rules.request import DELETE, HOLD, RELEASE, Request
from .rules.selection import VARIABLE
from .selecting import Selected, select_jobs

_PROGRESS_SECONDS = 2
_FAILURES_SHOWN = 3
# With these the API server turns down one write, and may well take the next.
_REFUSALS = (400, 403, 404, 409, 422)


def listed(request: Request, selected: Selected) -> JSON:
    """The result of a run that has only listed the jobs."""
    return {
        "action": request.action,
        "jobs": [job.as_result() | {"outcome": None, "message": None} for job in selected.jobs],
        "not_found": selected.unknown_ids,
        "of_other_deployments": selected.of_other_deployments,
    }


def act_on_jobs(writer: Writer, review: Review, request: Request, reason: str, removal: Callable[[], Removal]) -> JSON:
    cluster = writer.cluster
    selected = select_jobs(cluster, request)
    shared = writer, selected.snapshot, request.selection.asks_for_running_work, removal
    action: Action
    if request.action == HOLD:
        action = HoldJobs(*shared, Hold(timestamp(cluster.now()), cluster.user, reason))
    elif request.action == RELEASE:
        action = ReleaseJobs(*shared)
    elif request.action == DELETE:
        action = DeleteJobs(*shared)
    elif isinstance(request.priority, str):
        action = PrioritiseJobs(*shared, *find_priority_class(cluster, request.priority))
    else:
        action = PrioritiseJobs(*shared, None, request.priority or 0)
    return _ActionRun(action, request, selected).run(review)


class _ActionRun:
    """One action on many jobs. A job that fails keeps no other, and the task then fails with every job's outcome."""

    def __init__(self, action: Action, request: Request, selected: Selected) -> None:
        self._action = action
        self._request = request
        self._selected = selected
        self._outcomes: dict[Job, Outcome] = {}
        self._outage: str | None = None

    def run(self, review: Review) -> JSON:
        action, jobs = self._action, self._selected.jobs
        self._outcomes = {job: outcome for job in jobs if (outcome := action.settled(job))}
        due = [job for job in jobs if job not in self._outcomes]
        try:
            self._require_sound(review, due)
        except Refused as refusal:
            refusal.details |= listed(self._request, self._selected)
            raise
        self._write(due)
        if not action.writer.check_mode:
            self._wait_for_kueue([job for job in due if self._outcomes[job].result is Result.CHANGED])
        return self._concluded()

    def _require_sound(self, review: Review, due: Sequence[Job]) -> None:
        action, request, missing = self._action, self._request, self._selected.unknown_ids
        # What is to be deleted may be gone since an earlier run.
        if missing and request.action != DELETE:
            raise Refused(
                f"{VARIABLE}.ids holds {some_of(missing)}, and Kueue has no such unfinished work. Nothing was changed. "
                "Give namespace/name as status prints it, or the id of one of this deployment's jobs."
            )
        require_one_job_for_each_id(request.selection, self._selected.jobs)
        require_at_most(action.verb, due, request.at_most)
        if due:
            action.review(review, due)
            review.conclude()
            needed = {need for job in due for need in action.needs(job)}
            if len(needed) > FEW:
                needed = {Need(need.verb, need.resource) for need in needed}
            require_permissions(action.writer.cluster, f"{action.verb} these jobs", sorted(needed, key=str))

    def _write(self, due: Sequence[Job]) -> None:
        action, show, shown_at = self._action, progress_callback.get(), time.monotonic()
        settled = len(self._outcomes)

        def write(jobs: Sequence[Job]) -> None:
            nonlocal shown_at
            self._outcomes.update(zip(jobs, self._attempt(jobs), strict=True))
            if time.monotonic() - shown_at >= _PROGRESS_SECONDS:
                shown_at = time.monotonic()
                show(f"{action.verb}: {len(self._outcomes) - settled} of {len(due)} jobs")

        for jobs in action.rounds(due):
            concurrently(write, ([job] for job in jobs if not job.is_submitted))
            if submitted := [job for job in jobs if job.is_submitted]:
                write(submitted)
        if due and not action.writer.check_mode:
            show(f"{action.verb}: {len(due)} of {len(due)} jobs")

    def _attempt(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Write one job, or the submitted ones. After an outage the rest would only sit through the same retries."""
        if self._outage:
            return [failed(f"It was not tried, after this: {self._outage}")] * len(jobs)
        try:
            return self._apply_to_submitted(jobs) if jobs[0].is_submitted else [self._action.apply(jobs[0])]
        except GatehouseError as error:
            if not (jobs[0].is_submitted or (isinstance(error, ApiError) and error.status in _REFUSALS)):
                self._outage = str(error)
            return [failed(str(error))] * len(jobs)

    def _apply_to_submitted(self, jobs: Sequence[Job]) -> list[Outcome]:
        overtaken = dict(zip(jobs, concurrently(self._action.overtaken, jobs), strict=True))
        due = [job for job in jobs if not overtaken[job]]
        applied = dict(zip(due, self._action.apply_to_submitted(due), strict=True)) if due else {}
        return [overtaken[job] or applied[job] for job in jobs]

    def _wait_for_kueue(self, written: Sequence[Job]) -> None:
        action, seconds = self._action, self._request.seconds
        job_of = {workload.uid: job for job in written for workload in action.awaited(job)}
        lagging = [workload for job in written for workload in action.awaited(job)]

        def obstacle() -> str | None:
            lagging[:] = filter(action.lag, action.read_again(lagging))
            return some_of([f"{job_of[each.uid].id}: {action.lag(each)}" for each in lagging], _FAILURES_SHOWN) or None

        try:
            wait_until("Kueue to follow", obstacle, seconds)
        except ClusterError as error:
            why = f"after {seconds} seconds" if isinstance(error, TimedOut) else f"as last seen ({error})"
            for each in lagging:
                self._outcomes[job_of[each.uid]] = failed(
                    f"The change was made, but {why} {action.lag(each)}. Check that Kueue's controller runs."
                )

    def _concluded(self) -> JSON:
        jobs, result = self._selected.jobs, listed(self._request, self._selected)
        for job, entry in zip(jobs, result["jobs"], strict=True):
            outcome = self._outcomes[job]
            entry |= {"outcome": str(outcome.result), "message": outcome.message}
        failures = [job for job in jobs if self._outcomes[job].result is Result.FAILED]
        if failures:
            alike = grouped(failures, lambda job: self._outcomes[job].message)
            told = [f"{some_of([job.id for job in same], _FAILURES_SHOWN)}: {why}" for why, same in alike.items()]
            headline = f"Could not {self._action.verb} {len(failures)} of {len(jobs)} jobs."
            raise ClusterError(f"{headline} {' ; '.join(first_few(told, _FAILURES_SHOWN))}", **result)
        return result
