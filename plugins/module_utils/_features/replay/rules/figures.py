"""What becomes of each queue's jobs in one replay: their waits, the quota that they use, and what they lose."""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ...._base.amounts import in_order, smallest_unit
from ...._base.objects import JSON, grouped
from ...._base.quantity import ZERO
from ...._kueue.accounts import Slot, Units, in_units
from ...._kueue.fit import misfit
from ...._kueue.scheduling.playback import Attempt, Ending, Phase
from .scenarios import Scenario
from .trace import TracedJob

POINTS = 200
"""The number of equal steps in which a plot shows the period."""
_HOUR = 3600
_EXAMPLES = 5


class Period(NamedTuple):
    """The time in which work was submitted or waited for its first start. What still runs after it has no rival."""

    start: float
    end: float

    @property
    def step(self) -> float:
        return (self.end - self.start) / POINTS

    def point_at(self, moment: float) -> int:
        return min(int((moment - self.start) / self.step), POINTS - 1)


class Curves(NamedTuple):
    """One queue over a Period, with a value for each of its POINTS."""

    waits: list[float | None]
    """The wait within which nine in ten of the jobs started that were submitted then."""
    used: dict[str, list[float]]
    quota: dict[str, list[float]]


class Replayed(NamedTuple):
    """The result of one scenario."""

    period: Period
    figures: dict[str, JSON]
    curves: dict[str, Curves]
    circling: list[str]


def ninth_of_ten(count: int) -> int:
    """Count the fewest of that many jobs that make nine in ten."""
    return -(-9 * count // 10)


def replay(scenario: Scenario, jobs: Sequence[TracedJob], on_job: Callable[[], object] = lambda: None) -> Replayed:
    """Play the jobs through a scenario's queues. `on_job` is called as each one first starts, or is given up."""
    start = jobs[0].submitted if jobs else 0
    playback, tallies = scenario.playback(start), {name: _Tally() for name in scenario.declared.all_queues}
    last_start = last_end = start
    for attempt in playback.play(scenario.arrivals(jobs)):
        tallies[attempt.arrival.info.cluster_queue].add(attempt)
        last_end = max(last_end, attempt.ended)
        if attempt.is_first:
            last_start = max(last_start, attempt.began or attempt.queued)
            on_job()
    period = Period(start, last_start if last_start > start else max(last_end, start + 1))
    phases = [*_within(scenario.phases(start), last_end)]
    figures, curves = {}, {}
    for name, tally in tallies.items():
        use = _Use(period, tally.changes, [(each.begins, _nominal(each, name)) for each in phases])
        resources = {resource: use.figures(resource, tally.lost[resource]) for resource in use.resources}
        figures[name] = tally.figures() | {"resources": resources, "why_never": _why_never(scenario, tally, jobs)}
        curves[name] = Curves(tally.waits_over(period), use.curves(use.used), use.curves(use.quota))
    return Replayed(period, figures, curves, sorted(playback.circling))


@dataclass
class _Tally:
    """What the attempts of one queue add up to."""

    waits: list[tuple[float, float]] = field(default_factory=list)
    """For each job that started, when it was submitted and how long it waited."""
    unstarted: list[Attempt] = field(default_factory=list)
    endings: Counter[Ending] = field(default_factory=Counter)
    preempted_jobs: int = 0
    seconds_lost: float = 0
    seconds_requeued: float = 0
    lost: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    changes: dict[Slot, dict[float, int]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(int)))
    """For each slot, by how much its usage changes at each moment."""

    def add(self, attempt: Attempt) -> None:
        _arrival, is_first, queued, began, ended, usage, ending = attempt
        self.endings[ending] += 1
        if began is None:
            self.unstarted += [attempt] if is_first else []
            return
        if is_first:
            self.waits.append((queued, began - queued))
        else:
            self.seconds_requeued += began - queued
        for slot, amount in usage.items():
            self.changes[slot][began] += amount
            self.changes[slot][ended] -= amount
        if ending is Ending.PREEMPTED:
            self.preempted_jobs += 1 if is_first else 0
            self.seconds_lost += ended - began
            for (_flavor, resource), amount in usage.items():
                self.lost[resource] += amount * (ended - began)

    def figures(self) -> JSON:
        waits = [wait for _submitted, wait in self.waits]
        return {
            "jobs": len(waits) + len(self.unstarted),
            "mean_wait_seconds": round(statistics.fmean(waits), 3) if waits else None,
            "p90_wait_seconds": _p90(waits),
            "longest_wait_seconds": round(max(waits), 3) if waits else None,
            "preempted": self.endings[Ending.PREEMPTED],
            "preempted_jobs": self.preempted_jobs,
            "hours_lost": round(self.seconds_lost / _HOUR, 3),
            "hours_waited_again": round(self.seconds_requeued / _HOUR, 3),
            "never_started": len(self.unstarted),
            "past_max_run_time": self.endings[Ending.RAN_TOO_LONG],
            "past_max_wait": self.endings[Ending.WAITED_TOO_LONG],
        }

    def waits_over(self, period: Period) -> list[float | None]:
        by_point = grouped(self.waits, lambda each: period.point_at(each[0]))
        return [_p90([wait for _submitted, wait in by_point.get(point, ())]) for point in range(POINTS)]


def _p90(waits: list[float]) -> float | None:
    return round(sorted(waits)[ninth_of_ten(len(waits)) - 1], 3) if waits else None


class _Use:
    """One queue's usage and quota over time, in resource-seconds for each resource."""

    def __init__(
        self, period: Period, changes: dict[Slot, dict[float, int]], quotas: list[tuple[float, Units]]
    ) -> None:
        self._period = period
        self.resources = [*in_order({resource: ZERO for _flavor, resource in quotas[0][1]})]
        self.used, self.quota = ({name: [0.0] * POINTS for name in self.resources} for _each in range(2))
        self._in_all: dict[str, float] = defaultdict(float)
        self._borrowed: dict[str, float] = defaultdict(float)
        for slot in quotas[0][1]:
            self._add_up(slot[1], changes.get(slot, {}), {moment: each[slot] for moment, each in quotas})

    def _add_up(self, resource: str, changes: dict[float, int], quotas: dict[float, int]) -> None:
        used, quota = 0, next(iter(quotas.values()))
        for moment, following in pairwise(sorted({*changes, *quotas, self._period.end})):
            used, quota = used + changes.get(moment, 0), quotas.get(moment, quota)
            self._in_all[resource] += used * (following - moment)
            self._borrowed[resource] += max(used - quota, 0) * (following - moment)
            for point, seconds in self._spread(moment, following):
                self.used[resource][point] += used * seconds
                self.quota[resource][point] += quota * seconds

    def _spread(self, start: float, end: float) -> Iterator[tuple[int, float]]:
        """Yield each point that a stretch of time falls on, with the seconds that do."""
        period = self._period
        for point in range(period.point_at(start), period.point_at(end) + 1) if start < period.end else ():
            begins = period.start + point * period.step
            yield point, max(min(end, begins + period.step) - max(start, begins), 0)

    def figures(self, resource: str, lost: float) -> JSON:
        quota, per_hour = math.fsum(self.quota[resource]), float(smallest_unit(resource)) / _HOUR
        return {
            "hours": round(self._in_all[resource] * per_hour, 3),
            "quota_used": round(math.fsum(self.used[resource]) / quota, 4) if quota else None,
            "borrowed_hours": round(self._borrowed[resource] * per_hour, 3),
            "hours_lost": round(lost * per_hour, 3),
        }

    def curves(self, seconds: dict[str, list[float]]) -> dict[str, list[float]]:
        """Turn resource-seconds into the mean amount at each point."""
        scales = {name: float(smallest_unit(name)) / self._period.step for name in seconds}
        return {name: [each * scales[name] for each in values] for name, values in seconds.items()}


def _within(phases: Iterable[Phase], end: float) -> Iterator[Phase]:
    for number, phase in enumerate(phases):
        if number and phase.begins > end:
            return
        yield phase


def _nominal(phase: Phase, queue: str) -> Units:
    return in_units(phase.model.queues[queue].budgets.items())


def _why_never(scenario: Scenario, tally: _Tally, jobs: Sequence[TracedJob]) -> list[JSON]:
    """Group the jobs that never started by the reason, the most common first."""

    def why(attempt: Attempt) -> str:
        info = attempt.arrival.info
        queue = scenario.model.queues[info.cluster_queue]
        if queue.stop_policy:
            return f"{queue.name} is held by its stopPolicy."
        if found := misfit(queue, info.demand, if_empty=True):
            return found.why
        if attempt.ending is Ending.WAITED_TOO_LONG:
            return "It waits for longer than max_wait."
        return "Work that can never start is before it in a StrictFIFO queue, or keeps its quota from it."

    groups = sorted(grouped(tally.unstarted, why).items(), key=lambda group: -len(group[1]))
    return [
        {
            "why": reason,
            "jobs": len(alike),
            "examples": [jobs[int(each.arrival.info.turn.uid)].name for each in alike[:_EXAMPLES]],
        }
        for reason, alike in groups[:_EXAMPLES]
    ]
