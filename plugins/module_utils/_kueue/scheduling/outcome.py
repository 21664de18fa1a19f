"""What Kueue does to the work that is there when its queues change."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from random import Random
from typing import NamedTuple

from ..._base.objects import grouped
from ..cluster_queue import STRICT_FIFO
from ..versions import HASHING_GATE
from .preemption import within_reach
from .queue_model import QueueModel
from .scheduler import OutOfSteps, Scheduler
from .timing import Timing
from .workload_info import WorkloadInfo

_RUNS = 100
_FEWEST_RUNS = 4
# About five seconds of work.
_STEPS = 250_000
_MOST_PAUSES = 3


class Outcome(NamedTuple):
    """One way in which a change to the queues can end."""

    started: frozenset[WorkloadInfo]
    """The Workloads that waited, and now reserve quota."""
    preempted: frozenset[WorkloadInfo]
    """The Workloads that reserved quota and were evicted. They may have been admitted again."""


def possible_outcomes(
    on_the_way: Sequence[QueueModel], after: QueueModel, infos: Collection[WorkloadInfo], *, is_slow: bool = False
) -> set[Outcome]:
    """Find the different ways in which a change can end, or none if there is too much work to find out.

    Kueue may act between two writes, so most runs pause at some of the models `on_the_way`. A change
    `is_slow` if a second or more can pass between its writes.
    """
    in_order = sorted(infos, key=lambda each: each.turn)
    *pauses, last = [(model, [*filter(model.is_queued, in_order)]) for model in (*on_the_way, after)]
    chance, steps, outcomes = Random(0), _STEPS, set[Outcome]()
    can_vary = pauses or len(after.queues) != 1 or any(each.preempts or each.cohort for each in after.queues.values())
    for run in range(_RUNS if can_vary else 1):
        chosen = sorted(chance.sample(range(len(pauses)), min(run % (_MOST_PAUSES + 1), len(pauses))))
        found, steps = _run([*(pauses[each] for each in chosen), last], in_order, chance, steps, is_slow=is_slow)
        if steps < 0:
            return outcomes if run >= _FEWEST_RUNS else set()
        outcomes.update(found)
    return outcomes


def _run(
    stages: Sequence[tuple[QueueModel, list[WorkloadInfo]]],
    infos: list[WorkloadInfo],
    chance: Random,
    steps: int,
    *,
    is_slow: bool,
) -> tuple[list[Outcome], int]:
    """Run the scheduler through the stages once, and return how that can end and the steps that are left."""
    reservations = {each: (each.usage, each.reserved_at, each.is_evicted) for each in infos if each.usage is not None}
    running = {each for each in reservations if not each.is_evicted}
    evicted: set[WorkloadInfo] = set()
    circling: set[str] = set()
    for model, queued in stages:
        scheduler = Scheduler(model, chance, steps, Timing.drawn(chance))
        # A reservation whose queue is missing at this stage is carried over to the next.
        for info, (usage, reserved_at, is_evicted) in [*reservations.items()]:
            if scheduler.add_reserving(info, usage, reserved_at, is_evicted=is_evicted):
                del reservations[info]
        reserving = {each.info for each in scheduler.reserving}
        pending = [each for each in queued if each not in reserving]
        now = max((each.reserved_at for each in scheduler.reserving), default=0) + 1
        late = _tried_late(model, pending, chance, is_under_way=is_slow and model is not stages[0][0])
        scheduler.add_pending(each for each in pending if each not in late)
        with suppress(OutOfSteps):
            scheduler.schedule_until_idle(now)
            if late and (model is stages[-1][0] or chance.getrandbits(1)):
                scheduler.add_pending(each for each in pending if each in late)
                scheduler.schedule_until_idle(now)
        reservations |= {each.info: (each.usage, each.reserved_at, each.is_evicted) for each in scheduler.reserving}
        evicted |= scheduler.evicted
        circling |= scheduler.circling
        steps = scheduler.steps
    outcome = Outcome(frozenset(reservations.keys() - running), frozenset(evicted & running))
    return _extremes(outcome, stages[-1][0], infos, circling) if circling else [outcome], steps


def _extremes(outcome: Outcome, model: QueueModel, infos: list[WorkloadInfo], circling: set[str]) -> list[Outcome]:
    """Give the least and the most that can come of a circle of preemption, which timing can break in any way."""
    names = {name for tree in model.trees if not circling.isdisjoint(tree) for name in tree}
    rivals = [each for each in infos if each.cluster_queue in names and (each.usage or model.can_ever_admit(each))]
    waiting = {each for each in rivals if each.is_pending}
    return [
        outcome._replace(started=outcome.started - waiting),
        Outcome(outcome.started | waiting, outcome.preempted | within_reach(model.queues, rivals)),
    ]


def _tried_late(
    model: QueueModel, pending: list[WorkloadInfo], chance: Random, *, is_under_way: bool
) -> set[WorkloadInfo]:
    """Draw the Workloads that Kueue tries only a second after a write. The head of a StrictFIFO queue is never one.

    Usually that is all the others. But an earlier write can have set Kueue going through the queues already, and it
    then misses only those at the front, with their equivalents.
    """
    others = [info for info in pending if model.queues[info.cluster_queue].strategy != STRICT_FIFO]
    if not (is_under_way and others and chance.randrange(3) == 0):
        return {*others} if chance.getrandbits(1) else set()
    lines = grouped(others, lambda info: info.cluster_queue).values()
    count = chance.randint(1, max(map(len, lines)))
    missed = {info for line in lines for info in line[:count]}
    if not model.kueue.has_gate(HASHING_GATE):
        return missed
    classes = {(info.cluster_queue, info.demand, info.priority) for info in missed}
    return {info for info in others if (info.cluster_queue, info.demand, info.priority) in classes}
