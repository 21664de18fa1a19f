"""Find small quotas at which nine in ten jobs of each queue start within a target, and no job is too large to start.

Waits do not always fall as quota rises, so the search gives quotas that just do, and not the least that could.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

from ...._base.amounts import Amounts
from ...._base.objects import JSON, grouped
from ...._base.quantity import Quantity
from ...._inventory.proposal import round_figure
from ...._kueue.fit import charge_in
from ...._kueue.scheduling.playback import Ending
from .entries import with_budget
from .figures import ninth_of_ten
from .scenarios import Scenario
from .trace import TracedJob

_Key = tuple[str, str]
"""A queue and a resource."""
_Sizes = dict[_Key, int]
"""Quotas in round figures: whole CPUs, GiB or units."""
_Trial = Callable[[_Sizes], bool]

_GROWTH, _MOST_GROWTHS = Fraction(5, 4), 12
_FINEST_STEPS = 128


class Found(NamedTuple):
    """The inventory's kueue_queues with the quotas that were found, and the queues with jobs that keep theirs."""

    queues: JSON
    unreachable: list[str]
    """The queues for which no quota meets the target."""
    written: list[str]
    """The queues of kueue_manifests."""


def find_quotas(
    inventory: Scenario, jobs: Sequence[TracedJob], target: float, on_trial: Callable[[], object] = lambda: None
) -> Found:
    """Size each queue of kueue_queues that has jobs. Queues that share quota are sized together."""
    by_queue = grouped(jobs, lambda job: inventory.queue_of(job.queue, job.namespace) or "")
    entries, unreachable = dict(inventory.variables["queues"] or {}), list[str]()
    for tree in inventory.model.trees:
        its_jobs = [job for job in jobs if inventory.queue_of(job.queue, job.namespace) in tree]
        search = _Search(inventory, target, on_trial)
        peaks = {name: _peaks(inventory, name, by_queue[name]) for name in tree if name in entries and name in by_queue}
        if not any(peaks.values()):
            continue
        if tree[1:] or inventory.model.queues[tree[0]].cohort:
            alone = (search.for_plain_queue(name, sizes, by_queue[name]) for name, sizes in peaks.items() if sizes)
            sizes = _together({key: size for each in alone for key, size in each.items()}, search.trial(its_jobs))
        else:
            sizes = _each_resource(peaks[tree[0]], search.trial(its_jobs))
        entries |= _entries_with(inventory, sizes or {})
        unreachable += [] if sizes else peaks
    return Found(entries, unreachable, [name for name in by_queue if name not in entries])


class _Search(NamedTuple):
    inventory: Scenario
    target: float
    on_trial: Callable[[], object]

    def trial(self, jobs: Sequence[TracedJob]) -> _Trial:
        """Make the test of some quotas for the inventory's own queues."""

        def passes(sizes: _Sizes) -> bool:
            queues = self.inventory.variables["queues"] | _entries_with(self.inventory, sizes)
            return self._is_met(self.inventory.with_variables(queues=queues), jobs, {name for name, _each in sizes})

        return passes

    def for_plain_queue(self, name: str, peaks: _Sizes, jobs: Sequence[TracedJob]) -> _Sizes:
        """Size a queue as if it shared nothing, which gives its part of a cohort's quota."""
        own = [job._replace(queue=name, namespace="", priority=self.inventory.priority_of(job)) for job in jobs]

        def passes(sizes: _Sizes) -> bool:
            budget = {resource: str(_amount(resource, size)) for (_queue, resource), size in sizes.items()}
            plain = self.inventory.with_variables(queues={name: budget}, cohorts={}, manifests=[], quota_windows=[])
            return self._is_met(plain, own, [name])

        return _each_resource(peaks, passes) or peaks

    def _is_met(self, scenario: Scenario, jobs: Sequence[TracedJob], queues: Collection[str]) -> bool:
        """Replay the jobs, until too many of one of these queues have been late."""
        self.on_trial()
        counts = Counter(scenario.queue_of(job.queue, job.namespace) for job in jobs)
        shapes = {(job.queue, job.namespace, job.pods, job.requests): job for job in jobs}
        for _at, info, *_times in scenario.arrivals(shapes.values()):
            if info.cluster_queue in queues and not scenario.model.can_ever_admit(info):
                return False
        may_be_late = {name: counts[name] - ninth_of_ten(counts[name]) for name in queues}
        for attempt in scenario.playback(jobs[0].submitted).play(scenario.arrivals(jobs)):
            name = attempt.arrival.info.cluster_queue
            is_late = attempt.began is None or attempt.began - attempt.queued > self.target
            if attempt.is_first and is_late and name in may_be_late:
                may_be_late[name] -= 1
                if may_be_late[name] < 0 or attempt.ending is Ending.STILL_WAITS:
                    return False
        return True


def _each_resource(sizes: _Sizes, passes: _Trial) -> _Sizes | None:
    """Shrink all quotas of one queue in proportion, and then each by itself."""
    if not (found := _together(sizes, passes)):
        return None
    for key in sizes:
        found = _shrunk(found, [key], passes, found[key])
    return _without_a_tenth_to_spare(found, passes)


def _together(sizes: _Sizes, passes: _Trial) -> _Sizes | None:
    """Scale all quotas by one factor until they just pass, or return None if more quota does not help."""
    for _attempt in range(_MOST_GROWTHS):
        if passes(sizes):
            return _without_a_tenth_to_spare(
                _shrunk(sizes, sizes, passes, min(max(sizes.values()), _FINEST_STEPS)), passes
            )
        sizes = {key: math.ceil(size * _GROWTH) for key, size in sizes.items()}
    return None


def _shrunk(sizes: _Sizes, keys: Collection[_Key], passes: _Trial, steps: int) -> _Sizes:
    """Bisect for the fewest of that many steps up to the present size of these quotas, which passes."""

    def scaled(step: int) -> _Sizes:
        return sizes | {key: math.ceil(Fraction(sizes[key] * step, steps)) for key in keys}

    failing, passing = 0, steps
    while passing - failing > 1:
        middle = (failing + passing) // 2
        failing, passing = (failing, middle) if passes(scaled(middle)) else (middle, passing)
    return scaled(passing)


def _without_a_tenth_to_spare(sizes: _Sizes, passes: _Trial) -> _Sizes:
    while (less := {key: max(size * 9 // 10, 1) for key, size in sizes.items()}) != sizes and passes(less):
        sizes = less
    return sizes


def _peaks(inventory: Scenario, name: str, jobs: Iterable[TracedJob]) -> _Sizes:
    """Work out the quotas at which none of a queue's jobs would wait."""
    quotas = inventory.model.queues[name].quotas
    changes: dict[str, dict[float, Fraction]] = defaultdict(lambda: defaultdict(Fraction))
    largest: dict[str, Fraction] = defaultdict(Fraction)
    for demand, alike in grouped(jobs, inventory.demand_of).items():
        charges: Amounts = {} if demand.ignores_uncovered else dict(demand.requests)
        for quota in quotas:
            charges |= charge_in(quota, demand.pod_sets[0])
        for resource, amount in charges.items():
            largest[resource] = max(largest[resource], amount.value)
            for job in alike:
                changes[resource][job.submitted] += amount.value
                changes[resource][job.submitted + job.duration] -= amount.value
    peaks = {
        resource: max(largest[resource], *accumulate(each[moment] for moment in sorted(each)))
        for resource, each in changes.items()
    }
    return {(name, resource): math.ceil(peak / _amount(resource, 1).value) for resource, peak in peaks.items() if peak}


def _amount(resource: str, size: int) -> Quantity:
    return round_figure(resource, Quantity(Fraction(1))) * size


def _entries_with(inventory: Scenario, sizes: _Sizes) -> JSON:
    return {
        name: with_budget(inventory.variables["queues"][name], {key[1]: _amount(key[1], sizes[key]) for key in keys})
        for name, keys in grouped(sizes, lambda key: key[0]).items()
    }
