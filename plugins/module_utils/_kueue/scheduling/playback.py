"""Play work that arrives over time through the model of Kueue's scheduler, under queues that may change."""

from __future__ import annotations

import heapq
import math
import sys
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from random import Random
from typing import NamedTuple

from ..accounts import Units
from .ends import Ends
from .queue_model import QueueModel
from .scheduler import Scheduler
from .timing import Timing
from .workload_info import ReservingWorkload, WorkloadInfo

# Kueue tries waiting work again this long after quota was freed (requeueBatchPeriod). What ends meanwhile is free by
# then too, so a large Workload can get what small ones would have taken piece by piece.
_RETRY_SECONDS = 1


class Arrival(NamedTuple):
    """A Workload that is submitted at some time. All times are in seconds."""

    at: float
    info: WorkloadInfo
    duration: float
    max_run_time: float = math.inf
    """The limit on each of its runs."""
    max_wait: float = math.inf
    """The limit on each of its waits."""


class Phase(NamedTuple):
    """The queues from some time on."""

    begins: float
    model: QueueModel


class Ending(Enum):
    FINISHED = auto()
    PREEMPTED = auto()
    RAN_TOO_LONG = auto()
    WAITED_TOO_LONG = auto()
    STILL_WAITS = auto()


class Attempt(NamedTuple):
    """One wait of a Workload, and the run that followed. A Workload that is preempted makes another attempt."""

    arrival: Arrival
    is_first: bool
    queued: float
    began: float | None
    """When it was admitted, or None if this wait led to no run."""
    ended: float
    usage: Units
    ending: Ending


class _Stay(NamedTuple):
    """A Workload that has arrived and has not left, with the beginning of its latest wait."""

    arrival: Arrival
    queued: float
    is_first: bool = True


class Playback:
    """One run of the model over time. Only the work and Kueue's retry take time, and preempted work begins anew.

    `phases` are in order of time, and the first holds from the beginning. They can be without end, so once nothing
    runs or arrives, work waits at most `patience` seconds for one that admits it.
    """

    def __init__(self, phases: Iterable[Phase], patience: float = 0) -> None:
        self._phases = iter(phases)
        self._patience = patience
        self._chance = Random(0)
        self._model = next(self._phases).model
        self._scheduler = self._new_scheduler()
        self._next_phase = next(self._phases, None)
        self._stays: dict[WorkloadInfo, _Stay] = {}
        self._running: dict[WorkloadInfo, tuple[ReservingWorkload, float]] = {}
        self._ends = Ends()
        self._retry_at = math.inf
        self._deadlines: list[tuple[float, str, _Stay]] = []
        self.circling: set[str] = set()
        """The queues in which preemption went round in a circle, which was cut."""

    def play(self, arrivals: Iterable[Arrival]) -> Iterator[Attempt]:
        """Yield each attempt as it ends. The arrivals are in order of time, and are read as they come due."""
        arrivals = iter(arrivals)
        coming = next(arrivals, None)
        moved_at = coming.at if coming else 0
        while (now := self._next_moment(coming, moved_at)) < math.inf:
            if frees_quota := self._ends.next_at <= now:
                self._retry_at = min(self._retry_at, now + _RETRY_SECONDS)
            if frees_quota or (coming and coming.at <= now):
                moved_at = now
            yield from self._end_runs(now)
            if is_retry_due := self._retry_at <= now:
                self._retry_at = math.inf
            is_retry_due |= self._change_phase(now)
            while coming and coming.at <= now:
                self._submit(coming)
                coming = next(arrivals, None)
            yield from self._schedule(now, is_retry_due=is_retry_due)
            if given_up := [*self._end_waits(now)]:
                yield from given_up
                yield from self._schedule(now, is_retry_due=True)
        for stay in self._stays.values():
            yield Attempt(stay.arrival, stay.is_first, stay.queued, None, moved_at, {}, Ending.STILL_WAITS)

    def _next_moment(self, coming: Arrival | None, moved_at: float) -> float:
        """Find when something next happens. That is infinity at the end of the run."""
        moment = min(self._ends.next_at, self._retry_at, coming.at if coming else math.inf)
        if self._deadlines:
            moment = min(moment, self._deadlines[0][0])
        if not (phase := self._next_phase):
            return moment
        can_help = self._stays and phase.begins <= moved_at + self._patience
        return min(moment, phase.begins) if moment < math.inf or can_help else moment

    def _new_scheduler(self) -> Scheduler:
        return Scheduler(self._model, self._chance, sys.maxsize, Timing())

    def _change_phase(self, now: float) -> bool:
        """Carry all work over into the queues of the next phase, and say so, if that has begun."""
        model = self._model
        while self._next_phase and self._next_phase.begins <= now:
            self._model, self._next_phase = self._next_phase.model, next(self._phases, None)
        if self._model is model:
            return False
        self._scheduler, self._ends = self._new_scheduler(), Ends()
        for info, (old, began) in [*self._running.items()]:
            if workload := self._scheduler.add_reserving(info, old.usage, old.reserved_at, is_evicted=False):
                self._run(workload, began)
        waiting = (info for info in self._stays if info not in self._running)
        self._scheduler.add_pending(filter(self._model.is_queued, waiting))
        return True

    def _submit(self, arrival: Arrival) -> None:
        self._wait(_Stay(arrival, arrival.at))
        if self._model.is_queued(arrival.info):
            self._scheduler.submit(arrival.info)

    def _wait(self, stay: _Stay) -> None:
        info, max_wait = stay.arrival.info, stay.arrival.max_wait
        self._stays[info] = stay
        if max_wait < math.inf:
            heapq.heappush(self._deadlines, (stay.queued + max_wait, info.turn.uid, stay))

    def _run(self, workload: ReservingWorkload, began: float) -> None:
        arrival = self._stays[workload.info].arrival
        self._running[workload.info] = workload, began
        self._ends.expect(workload, began + min(arrival.duration, arrival.max_run_time))

    def _schedule(self, now: float, *, is_retry_due: bool) -> Iterator[Attempt]:
        """Let the scheduler act, and yield the runs that it cuts short.

        Work that is admitted and preempted within one moment never ran, so it just goes on waiting.
        """
        scheduler = self._scheduler
        admitted = scheduler.schedule_until_idle(now, is_retry_due=is_retry_due)
        if scheduler.evicted:
            for info in sorted(scheduler.evicted & self._running.keys(), key=lambda each: each.turn):
                workload, began = self._running.pop(info)
                stay = self._stays[info]
                self._wait(_Stay(stay.arrival, now, is_first=False))
                yield Attempt(stay.arrival, stay.is_first, stay.queued, began, now, workload.usage, Ending.PREEMPTED)
            scheduler.evicted.clear()
            self.circling |= scheduler.circling
        for workload in admitted:
            if not workload.is_evicted:
                self._run(workload, now)

    def _end_runs(self, now: float) -> Iterator[Attempt]:
        while self._ends.next_at <= now:
            workload, began = self._running.pop(self._ends.pop().info)
            self._scheduler.delete_workload(workload)
            arrival, queued, is_first = self._stays.pop(workload.info)
            ending = Ending.RAN_TOO_LONG if arrival.duration > arrival.max_run_time else Ending.FINISHED
            yield Attempt(arrival, is_first, queued, began, now, workload.usage, ending)

    def _end_waits(self, now: float) -> Iterator[Attempt]:
        while self._deadlines and self._deadlines[0][0] <= now:
            _deadline, _uid, stay = heapq.heappop(self._deadlines)
            info = stay.arrival.info
            if self._stays.get(info) is stay and info not in self._running:
                del self._stays[info]
                self._scheduler.withdraw(info)
                yield Attempt(stay.arrival, stay.is_first, stay.queued, None, now, {}, Ending.WAITED_TOO_LONG)
