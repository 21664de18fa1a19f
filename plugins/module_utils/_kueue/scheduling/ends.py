"""When the Workloads that reserve quota in a run of the model will give it back."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from itertools import count

from .workload_info import ReservingWorkload


class Ends:
    """The coming ends of Workloads, the earliest first. A Workload that is evicted before its end has none."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, ReservingWorkload]] = []
        self._order = count()

    def expect(self, workload: ReservingWorkload, at: float) -> None:
        if at < math.inf:
            heapq.heappush(self._heap, (at, next(self._order), workload))

    @property
    def next_at(self) -> float:
        """The time of the next end, or infinity if there is none."""
        while self._heap and self._heap[0][2].is_evicted:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else math.inf

    def pop(self) -> ReservingWorkload:
        """Remove the Workload that ends at `next_at`."""
        return heapq.heappop(self._heap)[2]

    def pop_until(self, moment: float) -> Iterator[ReservingWorkload]:
        """Remove each Workload that was to end by then, even one that has been evicted."""
        while self._heap and self._heap[0][0] <= moment:
            yield self.pop()
