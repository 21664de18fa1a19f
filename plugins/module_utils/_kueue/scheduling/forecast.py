"""When waiting work starts, from runs of the model with short, usual and long run times."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from random import Random
from typing import NamedTuple

from ..workloads import DEFAULT_GRACE_SECONDS
from .queue_model import QueueModel
from .run_times import LONGEST_HANDOVER, RunTime
from .scheduler import OutOfSteps, Scheduler
from .workload_info import ReservingWorkload, WorkloadInfo

_STEPS_PER_WORKLOAD = 8
_FURTHER_STEPS = 20_000
# Small work can overtake large, so shorter runs do not always mean an earlier start. Runs with drawn times find such
# cases. They look only at the front of the queue, where the range is narrow.
_MOST_DRAWN_RUNS = 60
_STEPS_OF_A_DRAWN_RUN = 1_500
DRAWN_STEPS = 40_000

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
    short, _steps_used = run(waiting, RunTime.shortest, steps, together=True)
    usual, _steps_used = run(waiting, RunTime.usual, steps, together=True)
    long, _steps_used = run(waiting, RunTime.longest, steps, together=False)
    estimates: list[_TimeLeft] = [RunTime.shortest, RunTime.longest]
    estimates += [partial(RunTime.drawn, chance=chance)] * _MOST_DRAWN_RUNS
    can_overtake = len({(each.cluster_queue, each.demand) for each in waiting}) > 1 or any(
        queue.preempts for queue in model.queues.values()
    )
    others: dict[WorkloadInfo, list[float]] = {}
    for number, time_left in enumerate(estimates if usual and can_overtake else ()):
        starts, used = run(waiting[:_STEPS_OF_A_DRAWN_RUN], time_left, _STEPS_OF_A_DRAWN_RUN, together=number % 2 == 1)
        for info, start in starts.items():
            others.setdefault(info, []).append(start.after)
        if (drawn_steps := drawn_steps - used) < 0:
            break

    def starts_in(info: WorkloadInfo) -> StartsIn:
        first, middle, last = short.get(info), usual.get(info), long.get(info)
        seen = [each.after for each in (first, middle, last) if each] + others.get(info, [])
        lag = LONGEST_HANDOVER
        if last and last.evicts:
            lag += DEFAULT_GRACE_SECONDS
        return StartsIn(
            earliest=math.floor(min(seen)) if first and (last or first.after) else None,
            expected=round(middle.after) if middle and middle.is_typical else None,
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
) -> tuple[dict[WorkloadInfo, _Start], int]:
    """Run the scheduler once, and return each Workload's first start and the steps taken.

    With `together`, all quota that is due at one moment is freed before the scheduler runs again.
    """
    scheduler, starts, order = Scheduler(model, chance, steps), dict[WorkloadInfo, _Start](), count()
    ends: list[tuple[float, int, ReservingWorkload, bool]] = []

    def expect_end(workload: ReservingWorkload, clock: float, elapsed: float) -> None:
        run_time = run_times[workload.info]
        if (seconds := time_left(run_time, elapsed)) < math.inf:
            heapq.heappush(ends, (clock + seconds, next(order), workload, run_time.is_typical(elapsed)))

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
            if not (ends and scheduler.has_pending):
                break
            clock, _order, workload, is_typical = heapq.heappop(ends)
            scheduler.delete_workload(workload)
            while together and ends and ends[0][0] <= clock:
                scheduler.delete_workload(heapq.heappop(ends)[2])
    return starts, steps - scheduler.steps
