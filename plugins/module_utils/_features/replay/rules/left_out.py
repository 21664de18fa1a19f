"""What a replay leaves out, in sentences."""

from __future__ import annotations

from collections.abc import Iterator

from ...._base.errors import some_of
from .figures import Replayed
from .history import date_of
from .scenarios import Scenario
from .trace import Trace

ALWAYS = (
    "Nodes, and the time that Pods take to start and stop. Quota passes from one job to the next within a second.",
    "Checkpoints, failures and people who react. A job that is preempted begins again, and runs its whole duration.",
    "Services, and work that ran or waited before the trace. The queues begin empty.",
)


def left_out_of(scenario: Scenario, trace: Trace, replayed: Replayed) -> list[str]:
    """Name what the scenario has and the replay does not follow."""
    return [*dict.fromkeys((*_gaps(scenario, trace), *_of_settings(scenario, trace), *_of_circles(replayed)))]


def _gaps(scenario: Scenario, trace: Trace) -> Iterator[str]:
    """Ask the table of what is not modelled, about one job of each kind in each queue."""
    kinds = {(job.queue, job.namespace, *(name for name, _amount in job.requests)): job for job in trace.jobs}
    gaps = scenario.model.undetermined([arrival.info for arrival in scenario.arrivals(kinds.values())])
    for what in sorted({gap.what for gap in gaps.values()}):
        touched = sorted({info.cluster_queue for info, gap in gaps.items() if gap.what == what})
        yield f"{what[:1].upper()}{what[1:]}. That can change the figures of {some_of(touched)}."


def _of_settings(scenario: Scenario, trace: Trace) -> Iterator[str]:
    rules, queues = scenario.declared.time_rules, scenario.model.queues
    if choosing := [name for name, queue in queues.items() if any(group[1:] for group in queue.groups)]:
        yield f"Selectors and taints. A job of {some_of(choosing)} takes any flavor that has room."
    if rules.allowances:
        yield f"The allowance of {some_of([*rules.allowances])}, which is never spent here."
    if rules.limits:
        yield "The time between two runs of the timekeeper. A limit stops a job at once."
    if rules.windows and trace.jobs and not trace.has_dates:
        begins = date_of(trace.jobs[0].submitted)
        yield f"The trace's dates, which windows need. Its times are seconds, so it is taken to begin at {begins}."


def _of_circles(replayed: Replayed) -> Iterator[str]:
    if replayed.circling:
        yield f"How a circle of preemption ends, in which work of {some_of(replayed.circling)} evicts each other."
