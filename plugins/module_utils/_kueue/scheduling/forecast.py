"""When waiting work starts, from runs of the model with short, drawn and long run times."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from random import Random
from typing import NamedTuple

from ..workloads import DEFAULT_GRACE_SECONDS
from .ends import Ends
from .queue_model import QueueModel
from .run_times import LONGEST_HANDOVER, RunTime
from .scheduler import OutOfSteps, Scheduler
from .timing import Timing
from .workload_info import ReservingWorkload, WorkloadInfo

_STEPS_PER_WORKLOAD = 25
_FURTHER_STEPS = 100_000
# Small work can overtake large, so shorter runs do not always mean an earlier start. Runs with drawn times find such
# cases, and their median is the expected start. They look only at the front of the queue, where the range is narrow.
_MOST_FURTHER_RUNS = 60
_EXTREMES = (RunTime.shortest, RunTime.longest)
_RUNS_FOR_ONE_OF_ANY_TIMING = 3
_STEPS_OF_A_DRAWN_RUN = 1_500
DRAWN_STEPS = 40_000
# Kueue's exact turns can take ten times the steps. They decide single starts, and count for little deep in a backlog.
_WHOLE_RUN = Timing(strict_steps=5_000)

_TimeLeft = Callable[[RunTime, float], float]
"""A method of RunTime, which turns the seconds that work has run into those that are left."""


class StartsIn(NamedTuple):
    """When a Workload starts, in seconds from now. A figure without a basis is None."""

    earliest: int | None = None
    expected: int | None = None
    latest: int | None = None


class _Start(NamedTuple):
    """The admission of a Workload in one run of the model."""

    after: float
    is_typical: bool
    """Whether the run times of like work say when the quota that it gets is freed."""
    evicts: bool


_Starts = dict[WorkloadInfo, _Start]


def forecast(
    model: QueueModel, run_times: Mapping[WorkloadInfo, RunTime], now: float, drawn_steps: int = DRAWN_STEPS
) -> dict[WorkloadInfo, StartsIn]:
    """Forecast the start of each pending Workload of one cohort tree that can ever be admitted.

    `drawn_steps` bounds the runs with drawn times. A caller with several trees shares it out among them.
    """
    reserving = [each for each in run_times if not each.is_pending]
    waiting = [*_startable(model, (each for each in run_times if each.is_pending))]
    chance, steps = Random(0), _STEPS_PER_WORKLOAD * len(waiting) + _FURTHER_STEPS
    run = partial(_run, model, run_times, reserving, now, chance)
    # Work that ends together makes room for large work. Work that ends one by one is replaced by small work.
    no_new_pods = _WHOLE_RUN._replace(replaces_pods=False)
    short, _steps_used = run(waiting, RunTime.shortest, steps, together=True, timing=no_new_pods)
    draw = partial(RunTime.drawn, chance=chance)
    usual, _steps_used = run(waiting, draw, steps, together=False, timing=_WHOLE_RUN)
    long, _steps_used = run(waiting, RunTime.longest, steps, together=False, timing=_WHOLE_RUN)
    can_overtake = len({(each.cluster_queue, each.demand) for each in waiting}) > 1 or any(
        queue.preempts for queue in model.queues.values()
    )
    front = waiting[:_STEPS_OF_A_DRAWN_RUN]
    extreme: list[_Starts] = []
    drawn: list[_Starts] = []
    for number in range(_MOST_FURTHER_RUNS if usual else 0):
        if drawn_steps <= 0:
            break
        is_extreme = can_overtake and number < len(_EXTREMES)
        time_left = _EXTREMES[number] if is_extreme else draw
        timing = Timing.drawn(chance) if number % _RUNS_FOR_ONE_OF_ANY_TIMING == 0 else Timing()
        starts, used = run(front, time_left, _STEPS_OF_A_DRAWN_RUN, together=is_extreme and number == 1, timing=timing)
        (extreme if is_extreme else drawn).append(starts)
        drawn_steps -= used
    reached = {info for starts in (*extreme, *drawn) for info in starts}

    def starts_in(info: WorkloadInfo) -> StartsIn:
        first, middle, last = short.get(info), usual.get(info), long.get(info)
        seen = [each.after for each in (first, middle, last) if each]
        expected = middle.after if middle and middle.is_typical else None
        if info in reached:
            samples = [starts[info].after for starts in drawn if info in starts]
            seen += (*samples, *(starts[info].after for starts in extreme if info in starts))
            # Where most runs were cut short before its start, those that were not would make it seem early.
            if expected is not None and len(samples) > len(drawn) / 2:
                expected = statistics.median([expected, *samples])
        lag = LONGEST_HANDOVER
        if last and last.evicts:
            lag += DEFAULT_GRACE_SECONDS
        return StartsIn(
            earliest=math.floor(min(seen)) if first and (last or first.after) else None,
            expected=None if expected is None else round(expected),
            latest=math.ceil(max(seen) + lag) if last else None,
        )

    return {info: starts_in(info) for info in waiting}


def _startable(model: QueueModel, waiting: Iterable[WorkloadInfo]) -> Iterator[WorkloadInfo]:
    """Yield the Workloads that can ever be admitted, in their order. Under StrictFIFO, one that cannot blocks."""
    blocked = set()
    for info in sorted(waiting, key=lambda each: each.turn):
        if model.can_ever_admit(info) and info.cluster_queue not in blocked:
            yield info
        elif model.blocks_queue(info):
            blocked.add(info.cluster_queue)


def _run(
    model: QueueModel,
    run_times: Mapping[WorkloadInfo, RunTime],
    reserving: Iterable[WorkloadInfo],
    now: float,
    chance: Random,
    waiting: Iterable[WorkloadInfo],
    time_left: _TimeLeft,
    steps: int,
    *,
    together: bool,
    timing: Timing,
) -> tuple[_Starts, int]:
    """Run the scheduler once, and return each Workload's first start and the steps taken.

    With `together`, all quota that is due at one moment is freed before the scheduler runs again.
    """
    scheduler, starts, ends = Scheduler(model, chance, steps, timing), _Starts(), Ends()
    untypical: set[ReservingWorkload] = set()

    def expect_end(workload: ReservingWorkload, clock: float, elapsed: float) -> None:
        run_time = run_times[workload.info]
        ends.expect(workload, clock + time_left(run_time, elapsed))
        if not run_time.is_typical(elapsed):
            untypical.add(workload)

    for info in reserving:
        if workload := scheduler.add_reserving(info, info.usage or {}, info.reserved_at, is_evicted=info.is_evicted):
            expect_end(workload, 0, info.elapsed(now))
    scheduler.add_pending(waiting)
    clock, is_typical = 0.0, True
    with suppress(OutOfSteps):
        while True:
            evictions = len(scheduler.evicted)
            admitted = scheduler.schedule_until_idle(now + clock)
            for workload in admitted:
                starts.setdefault(workload.info, _Start(clock, is_typical, len(scheduler.evicted) > evictions))
                expect_end(workload, clock, 0)
            if (clock := ends.next_at) == math.inf or not scheduler.has_pending:
                break
            scheduler.delete_workload(ended := ends.pop())
            is_typical = ended not in untypical
            for workload in ends.pop_until(clock) if together else ():
                scheduler.delete_workload(workload)
    return starts, steps - scheduler.steps
