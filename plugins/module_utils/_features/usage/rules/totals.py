"""A queue's figures, from the sums that Prometheus returned."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from ...._base.amounts import is_gpu
from ...._base.objects import JSON
from .ledger import GIB


def _sums() -> dict[str, float]:
    return defaultdict(float)


@dataclass
class Totals:
    """One queue's sums over the period."""

    measured: float = 0
    """At how many readings Kueue reported the use of its quota."""
    admitted: float = 0
    waited: float = 0
    used: dict[str, float] = field(default_factory=_sums)
    quota: dict[str, float] = field(default_factory=_sums)
    evictions: dict[str, float] = field(default_factory=_sums)
    wait_buckets: dict[str, float] = field(default_factory=_sums)

    def as_result(self, name: str, readings: int) -> JSON:
        return {
            "name": name,
            "coverage": round(self.measured / readings, 6),
            **self._use("gpu_hours", "gpu_quota_used", is_gpu),
            **self._use("cpu_hours", "cpu_quota_used", "cpu".__eq__),
            **self._use("memory_gib_hours", "memory_quota_used", "memory".__eq__, GIB),
            "admitted": round(self.admitted),
            "mean_wait_seconds": round(self.waited / self.admitted, 1) if self.admitted else None,
            "p90_wait_at_most_seconds": self._bound_of(0.9),
            "preempted": round(self.evictions.get("Preempted", 0)),
            "evicted": round(sum(self.evictions.values())),
            "evictions": {reason: round(count) for reason, count in sorted(self.evictions.items()) if count},
            "resources": {each: self._use("hours", "quota_used", each.__eq__) for each in sorted(self.used)},
        }

    def _use(self, hours: str, share: str, counts: Callable[[str], bool], unit: int = 1) -> JSON:
        used, quota = (sum(sums[each] for each in filter(counts, sums)) for sums in (self.used, self.quota))
        return {
            hours: round(used / unit, 6) if self.measured else None,
            share: round(used / quota, 4) if quota else None,
        }

    def _bound_of(self, share: float) -> float | None:
        """The first bucket that holds this share of the waits. Kueue's buckets double, so no more is known."""
        # Prometheus 3 spells a bound 5.0 where 2 has 5.
        buckets: dict[float, float] = defaultdict(float)
        for bound, count in self.wait_buckets.items():
            buckets[float(bound)] += count
        wanted = share * buckets[math.inf]
        found = min(bound for bound, count in buckets.items() if count >= wanted)
        return found if wanted and found < math.inf else None
