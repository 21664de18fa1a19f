"""What Kueue does to the work that is there when its queues change."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from random import Random
from typing import NamedTuple

from ..cluster_queue import STRICT_FIFO
from .scheduler import OutOfSteps, Scheduler
from .setting import Setting
from .tickets import Ticket

_RUNS = 100
_FEWEST_RUNS = 4
# About five seconds of work.
_STEPS = 400_000
# Steps for each pair of tickets, beyond which preemption is taken to go round in circles.
_STEPS_TO_SETTLE = 10
_MOST_PAUSES = 3
# How many look-alikes Kueue tries before it sets the rest aside: from 0.19 on, and before.
_PATIENCES = (1, 20)


class Outcome(NamedTuple):
    started: frozenset[Ticket]
    """It waited, and now holds quota."""
    preempted: frozenset[Ticket]
    """It held quota and was evicted. It may hold some again."""


def possible_outcomes(on_the_way: Sequence[Setting], after: Setting, tickets: Collection[Ticket]) -> set[Outcome]:
    """The different ways in which a change can end. Empty if there is too much work to find out.

    Kueue may act between two writes, so most runs pause at some of the settings `on_the_way`.
    """
    in_order = sorted(tickets, key=lambda each: each.turn)
    *pauses, last = [(setting, [*filter(setting.lines_up, in_order)]) for setting in (*on_the_way, after)]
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
    stages: Sequence[tuple[Setting, list[Ticket]]], tickets: list[Ticket], chance: Random, steps: int
) -> tuple[Outcome, int]:
    """One way to end, and the steps that are left. A circle is cut where it stands, since Kueue could be seen so."""
    holds = {each: (each.held, each.reserved_at, each.is_evicted) for each in tickets if each.held is not None}
    running = {each for each in holds if not each.is_evicted}
    evicted: set[Ticket] = set()
    for setting, admissible in stages:
        allowed = min(steps, _STEPS_TO_SETTLE * (len(tickets) + len(setting.queues)) ** 2)
        scheduler = Scheduler(setting, chance, allowed, chance.choice(_PATIENCES))
        holds = {ticket: hold for ticket, hold in holds.items() if not scheduler.hold(ticket, *hold)}
        held = {hold.ticket for hold in scheduler.holds}
        now = max((hold.reserved_at for hold in scheduler.holds), default=0) + 1
        # Kueue tries the head of a StrictFIFO queue all the time, and other work a second after a change.
        strict = {name for name, queue in setting.queues.items() if queue.strategy == STRICT_FIFO}
        first = strict if chance.getrandbits(1) else set()
        scheduler.enqueue(each for each in admissible if each.queue in first and each not in held)
        with suppress(OutOfSteps):
            scheduler.settle(now)
            if not first or setting is stages[-1][0] or chance.getrandbits(1):
                scheduler.enqueue(each for each in admissible if each.queue not in first and each not in held)
                scheduler.settle(now)
        holds |= {hold.ticket: (hold.units, hold.reserved_at, hold.is_evicted) for hold in scheduler.holds}
        evicted |= scheduler.evicted
        steps -= allowed - scheduler.steps
    return Outcome(frozenset(holds.keys() - running), frozenset(evicted & running)), steps
