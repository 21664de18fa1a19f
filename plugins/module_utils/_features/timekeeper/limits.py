"""The duty to stop work that is past the max_run_time or the max_wait of its queue."""

from __future__ import annotations

from functools import partial

from ..._base.errors import ClusterError, some_of
from ..._base.objects import grouped, timestamp
from ..._base.resources import EVENT
from ..._changes.activation import set_hold
from ..._changes.events import event_name, event_on
from ..._kube import ApiError, concurrently
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import POD
from ..._live.work.overruns import MAX_RUN_TIME, MAX_WAIT, Overrun, find_overruns
from ..._records.hold_mark import Hold
from ..._records.time_rules import TimeRules
from ..._records.timekeeper import TIMEKEEPER
from .passes import Pass

_REASONS = {MAX_RUN_TIME: "MaxRunTimeExceeded", MAX_WAIT: "MaxWaitExceeded"}
_VERBS = {MAX_RUN_TIME: "run", MAX_WAIT: "waited"}


def keep_limits(run: Pass) -> None:
    if run.rules.limits:
        run.in_turn(partial(_stop_overruns, run))


def _stop_overruns(run: Pass, rules: TimeRules) -> None:
    """Stop each that is past its limit. One that cannot be stopped keeps no other running."""
    overruns = find_overruns(run.view.snapshot, run.view.workloads, rules.limits, run.now)
    stopped: list[Overrun] = []
    errors: list[str] = []

    def stop(overrun: Overrun) -> None:
        hold = Hold(timestamp(run.now), f"the {TIMEKEEPER}", f"past {overrun.rule}")
        try:
            # The Event comes first: no later pass looks at work that is stopped, so none would make it up.
            _tell(run, overrun)
            if set_hold(run.writer, overrun.workload, hold, overrun.is_same_stretch):
                stopped.append(overrun)
            else:
                _take_back(run, overrun)
        except ApiError as error:
            errors.append(str(error))

    concurrently(stop, overruns)
    for rule, alike in sorted(grouped(stopped, lambda each: each.rule).items()):
        run.did(f"Stopped for {rule}: {some_of(sorted(str(GenericJob.owning(each.workload)) for each in alike))}.")
    if errors:
        raise ClusterError(f"{len(errors)} jobs are past a limit, and could not be stopped. {errors[0]}")


def _tell(run: Pass, overrun: Overrun) -> None:
    job = GenericJob.owning(overrun.workload)
    outcome = "It is not deleted, and whoever runs the queues can release it."
    if job.kind == POD.kind and overrun.limit == MAX_RUN_TIME:
        outcome = "Kueue can stop a running Pod only by deleting it."
    why = f"It has {_VERBS[overrun.limit]} since {overrun.since}, past {overrun.rule}, so the timekeeper stops it."
    event = event_on(job, _REASONS[overrun.limit], f"{why} {outcome}", timestamp(run.now), is_warning=True)
    try:
        run.writer.unreported().reconcile(EVENT, _event_name(overrun), job.namespace, event, None)
    except ApiError as error:
        run.warn(f"{job} is not told why it is stopped. {error}")


def _take_back(run: Pass, overrun: Overrun) -> None:
    """Delete the Event of work that has ended or started meanwhile."""
    run.writer.unreported().reconcile(EVENT, _event_name(overrun), overrun.workload.namespace, None)


def _event_name(overrun: Overrun) -> str:
    return event_name(GenericJob.owning(overrun.workload), overrun.limit, overrun.since)
