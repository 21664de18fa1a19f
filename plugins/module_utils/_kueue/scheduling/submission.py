"""What Kueue does at once with a Workload that is submitted now, beside the work that is there."""

from __future__ import annotations

from collections.abc import Collection
from random import Random
from typing import NamedTuple

from .queue_model import QueueModel
from .scheduler import OutOfSteps, Scheduler
from .timing import Timing
from .workload_info import WorkloadInfo

_RUNS = 40
_FEWEST_RUNS = 4
_STEPS = 250_000


class Reception(NamedTuple):
    """One way in which a submission can end."""

    flavors: tuple[str, ...] | None
    """The flavors that the Workload gets, or None if it waits."""
    preempted: frozenset[WorkloadInfo]


def possible_receptions(model: QueueModel, infos: Collection[WorkloadInfo], new: WorkloadInfo) -> set[Reception]:
    """Find the different ways in which the submission can end, or none if there is too much work to find out."""
    chance, steps, found = Random(0), _STEPS, set[Reception]()
    reserving = [each for each in infos if not each.is_pending]
    pending = sorted((each for each in infos if each.is_pending and model.is_queued(each)), key=lambda each: each.turn)
    now = max((each.reserved_at for each in reserving), default=0) + 1
    for run in range(_RUNS if any(queue.preempts or queue.cohort for queue in model.queues.values()) else 1):
        scheduler = Scheduler(model, chance, steps, Timing.drawn(chance))
        for info in reserving:
            scheduler.add_reserving(info, info.usage or {}, info.reserved_at, is_evicted=info.is_evicted)
        scheduler.add_pending(pending)
        try:
            # What Kueue is about to do anyway is not the newcomer's doing.
            scheduler.schedule_until_idle(now)
            scheduler.evicted.clear()
            scheduler.submit(new)
            scheduler.schedule_until_idle(now + 1, is_retry_due=False)
        except OutOfSteps:
            return found if run >= _FEWEST_RUNS else set()
        usage = next((each.usage for each in scheduler.reserving if each.info is new and not each.is_evicted), None)
        flavors = None if usage is None else tuple(dict.fromkeys(flavor for flavor, _resource in usage))
        found.add(Reception(flavors, frozenset(scheduler.evicted - {new})))
        steps = scheduler.steps
    return found
