"""How long a piece of work will still reserve its quota, going by its time limit and by like work that has finished."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

FEWEST_RUNS = 5
# From the end of one piece of work to the admission of the next. Kueue gathers events for a second.
_USUAL_HANDOVER, LONGEST_HANDOVER = 1, 10


class RunTime(NamedTuple):
    """What is known of how long one Workload runs.

    Each estimate takes the seconds that it has run, and gives those that are left. Infinity means unknown.
    """

    like: Sequence[float] = ()
    """The run times of like work, sorted. Either empty, or at least FEWEST_RUNS of them."""
    limit: float = math.inf
    grace: int = 0
    """How long it may take to stop at its limit."""

    def is_typical(self, elapsed: float) -> bool:
        """Say whether some like work ran at least as long as this has."""
        return bool(self.like) and elapsed <= self.like[-1]

    def shortest(self, elapsed: float) -> float:
        least = self.like[0] / self._margin if self.like else 0
        return max(min(least, self.limit) - elapsed - 1, 0)

    def drawn(self, elapsed: float, chance: Random) -> float:
        """Estimate the time left from one of the like runs that lasted at least as long as this has."""
        first = bisect.bisect_left(self.like, elapsed)
        whole = self.like[chance.randrange(first, len(self.like))] if self.is_typical(elapsed) else math.inf
        return max(min(whole, self.limit) - elapsed, 0) + _USUAL_HANDOVER

    def longest(self, elapsed: float) -> float:
        most = self.like[-1] * self._margin if self.is_typical(elapsed) else math.inf
        return max(min(most, self.limit + self.grace) - elapsed, 0) + LONGEST_HANDOVER

    @property
    def _margin(self) -> float:
        """The factor that widens the range, of which a few runs show only a part. Five runs give a factor of two."""
        return 1 + FEWEST_RUNS / len(self.like)
