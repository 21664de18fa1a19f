"""When waiting work starts, from runs of the model with short, usual and long run times."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from random import Random
from typing import NamedTuple

from ..workloads import DEFAULT_GRACE_SECONDS
from .run_times import LONGEST_HANDOVER, RunTime
from .scheduler import OutOfSteps, Scheduler
from .setting import Setting
from .tickets import Hold, Ticket

_STEPS_PER_TICKET = 8
_FURTHER_STEPS = 20_000
# Small work can overtake large, so shorter runs do not always mean an earlier start. Runs with drawn times find such
# cases. They look only at the front of the queue, where the range is narrow.
_MOST_DRAWN_RUNS = 60
_STEPS_OF_A_DRAWN_RUN = 1_500
DRAWN_STEPS = 40_000

_Left = Callable[[RunTime, float], float]


class StartsIn(NamedTuple):
    """In seconds from now. A figure without a basis is None."""

    earliest: int | None = None
    expected: int | None = None
    latest: int | None = None


class _Start(NamedTuple):
    after: float
    is_typical: bool
    """Whether the run times of like work say when the quota that it gets is freed."""
    evicts: bool


def forecast(
    setting: Setting, run_times: Mapping[Ticket, RunTime], now: float, drawn_steps: int = DRAWN_STEPS
) -> dict[Ticket, StartsIn]:
    """For the waiting tickets of one tree that can ever be admitted. Several trees share out `drawn_steps`."""
    holders = [each for each in run_times if each.held is not None]
    waiting = [*_startable(setting, (each for each in run_times if each.held is None))]
    chance, steps = Random(0), _STEPS_PER_TICKET * len(waiting) + _FURTHER_STEPS
    run = partial(_run, setting, run_times, holders, now, chance)
    # Work that ends together makes room for large work. Work that ends one by one is replaced by small work.
    short, _ = run(waiting, RunTime.shortest, steps, together=True)
    usual, _ = run(waiting, RunTime.usual, steps, together=True)
    long, _ = run(waiting, RunTime.longest, steps, together=False)
    lefts: list[_Left] = [RunTime.shortest, RunTime.longest]
    lefts += [partial(RunTime.drawn, chance=chance)] * _MOST_DRAWN_RUNS
    can_overtake = len({(each.queue, each.demand) for each in waiting}) > 1 or any(
        queue.preempts for queue in setting.queues.values()
    )
    others: dict[Ticket, list[float]] = {}
    for number, left in enumerate(lefts if usual and can_overtake else ()):
        starts, used = run(waiting[:_STEPS_OF_A_DRAWN_RUN], left, _STEPS_OF_A_DRAWN_RUN, together=number % 2 == 1)
        for ticket, start in starts.items():
            others.setdefault(ticket, []).append(start.after)
        if (drawn_steps := drawn_steps - used) < 0:
            break

    def starts_in(ticket: Ticket) -> StartsIn:
        first, middle, last = short.get(ticket), usual.get(ticket), long.get(ticket)
        seen = [each.after for each in (first, middle, last) if each] + others.get(ticket, [])
        lag = LONGEST_HANDOVER + DEFAULT_GRACE_SECONDS * bool(last and last.evicts)
        return StartsIn(
            earliest=math.floor(min(seen)) if first and (last or first.after) else None,
            expected=round(middle.after) if middle and middle.is_typical else None,
            latest=math.ceil(max(seen) + lag) if last else None,
        )

    return {ticket: starts_in(ticket) for ticket in waiting}


def _startable(setting: Setting, waiting: Iterable[Ticket]) -> Iterator[Ticket]:
    """The tickets that can ever be admitted, in their order. Under StrictFIFO, none is behind one that cannot."""
    blocked = set()
    for ticket in sorted(waiting, key=lambda each: each.turn):
        if setting.considers(ticket) and ticket.queue not in blocked:
            yield ticket
        elif setting.blocks(ticket):
            blocked.add(ticket.queue)


def _run(
    setting: Setting,
    run_times: Mapping[Ticket, RunTime],
    holders: Iterable[Ticket],
    now: float,
    chance: Random,
    waiting: Iterable[Ticket],
    left: _Left,
    steps: int,
    *,
    together: bool,
) -> tuple[dict[Ticket, _Start], int]:
    """The first start of each ticket, and the steps taken. `together` frees at once what is due at one moment."""
    scheduler, starts, order = Scheduler(setting, chance, steps), dict[Ticket, _Start](), count()
    ends: list[tuple[float, int, Hold, bool]] = []

    def expect_end(hold: Hold, clock: float, elapsed: float) -> None:
        run_time = run_times[hold.ticket]
        if (seconds := left(run_time, elapsed)) < math.inf:
            heapq.heappush(ends, (clock + seconds, next(order), hold, run_time.is_typical(elapsed)))

    for ticket in holders:
        if hold := scheduler.hold(ticket, ticket.held or {}, ticket.reserved_at, ticket.is_evicted):
            expect_end(hold, 0, ticket.elapsed(now))
    scheduler.enqueue(waiting)
    clock, is_typical = 0.0, True
    with suppress(OutOfSteps):
        while True:
            evictions = len(scheduler.evicted)
            admitted = scheduler.settle(now + clock)
            for hold in admitted:
                starts.setdefault(hold.ticket, _Start(clock, is_typical, len(scheduler.evicted) > evictions))
                expect_end(hold, clock, 0)
            if not (ends and scheduler.has_waiting):
                break
            clock, _, hold, is_typical = heapq.heappop(ends)
            scheduler.release(hold)
            while together and ends and ends[0][0] <= clock:
                scheduler.release(heapq.heappop(ends)[2])
    return starts, steps - scheduler.steps
