"""What Kueue does to the work that is there when its queues change."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from random import Random
from typing import NamedTuple

from ..cluster_queue import STRICT_FIFO
from .queue_model import QueueModel
from .scheduler import OutOfSteps, Scheduler
from .workload_info import WorkloadInfo

_RUNS = 100
_FEWEST_RUNS = 4
# About five seconds of work.
_STEPS = 400_000
# Steps for each pair of Workloads, beyond which preemption is taken to go round in circles.
_STEPS_TO_SETTLE = 10
_MOST_PAUSES = 3
# How many equivalent Workloads Kueue tries before the rest count as inadmissible: from 0.19 on, and before.
_TRIES_PER_CLASS = (1, 20)


class Outcome(NamedTuple):
    """One way in which a change to the queues can end."""

    started: frozenset[WorkloadInfo]
    """The Workloads that waited, and now reserve quota."""
    preempted: frozenset[WorkloadInfo]
    """The Workloads that reserved quota and were evicted. They may have been admitted again."""


def possible_outcomes(
    on_the_way: Sequence[QueueModel], after: QueueModel, infos: Collection[WorkloadInfo]
) -> set[Outcome]:
    """Find the different ways in which a change can end, or none if there is too much work to find out.

    Kueue may act between two writes, so most runs pause at some of the models `on_the_way`.
    """
    in_order = sorted(infos, key=lambda each: each.turn)
    *pauses, last = [(model, [*filter(model.is_queued, in_order)]) for model in (*on_the_way, after)]
    chance, steps, outcomes = Random(0), _STEPS, set[Outcome]()
    can_vary = pauses or len(after.queues) != 1 or any(each.preempts or each.cohort for each in after.queues.values())
    for run in range(_RUNS if can_vary else 1):
        chosen = sorted(chance.sample(range(len(pauses)), min(run % (_MOST_PAUSES + 1), len(pauses))))
        outcome, steps = _run([*(pauses[each] for each in chosen), last], in_order, chance, steps)
        if steps < 0:
            return outcomes if run >= _FEWEST_RUNS else set()
        outcomes.add(outcome)
    return outcomes


def _run(
    stages: Sequence[tuple[QueueModel, list[WorkloadInfo]]], infos: list[WorkloadInfo], chance: Random, steps: int
) -> tuple[Outcome, int]:
    """Run the scheduler through the stages once, and return the outcome and the steps that are left.

    Preemption that goes round in a circle is cut where it stands, since Kueue could be seen so.
    """
    reservations = {each: (each.usage, each.reserved_at, each.is_evicted) for each in infos if each.usage is not None}
    running = {each for each in reservations if not each.is_evicted}
    evicted: set[WorkloadInfo] = set()
    for model, queued in stages:
        allowed = min(steps, _STEPS_TO_SETTLE * (len(infos) + len(model.queues)) ** 2)
        scheduler = Scheduler(model, chance, allowed, chance.choice(_TRIES_PER_CLASS))
        # A reservation whose queue is missing at this stage is carried over to the next.
        for info, (usage, reserved_at, is_evicted) in [*reservations.items()]:
            if scheduler.add_reserving(info, usage, reserved_at, is_evicted=is_evicted):
                del reservations[info]
        reserving = {each.info for each in scheduler.reserving}
        pending = [each for each in queued if each not in reserving]
        now = max((each.reserved_at for each in scheduler.reserving), default=0) + 1
        # Kueue tries the head of a StrictFIFO queue all the time, and other work a second after a change.
        strict = {name for name, queue in model.queues.items() if queue.strategy == STRICT_FIFO}
        first = strict if chance.getrandbits(1) else set()
        scheduler.add_pending(each for each in pending if each.cluster_queue in first)
        with suppress(OutOfSteps):
            scheduler.schedule_until_idle(now)
            if not first or model is stages[-1][0] or chance.getrandbits(1):
                scheduler.add_pending(each for each in pending if each.cluster_queue not in first)
                scheduler.schedule_until_idle(now)
        reservations |= {each.info: (each.usage, each.reserved_at, each.is_evicted) for each in scheduler.reserving}
        evicted |= scheduler.evicted
        steps -= allowed - scheduler.steps
    return Outcome(frozenset(reservations.keys() - running), frozenset(evicted & running)), steps
