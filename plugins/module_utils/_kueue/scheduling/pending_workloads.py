"""The Workloads that wait in one ClusterQueue, and whose turn it is, as in Kueue's pkg/cache/queue."""

from __future__ import annotations

import bisect
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from ..accounts import Account
from ..cluster_queue import STRICT_FIFO, ClusterQueue
from ..demand import Demand
from ..workloads import Turn
from .workload_info import WorkloadInfo

_TURN = attrgetter("turn")


@dataclass(slots=True)
class _EquivalenceClass:
    """Workloads with the same demand and priority, in their order. What is true of one is true of all."""

    scheduling_hash: object
    infos: list[WorkloadInfo]
    tried: int = 0
    """How many of them, from the front, were found inadmissible."""

    @property
    def turn(self) -> Turn:
        return self.infos[self.tried].turn


class PendingWorkloads:
    """The pending Workloads of one ClusterQueue (queue.ClusterQueue).

    Those on the heap take turns as the head. One that does not fit becomes inadmissible, and returns to the heap when
    quota is freed. Under StrictFIFO it stays the head.

    Once `tries_per_class` equivalent Workloads are inadmissible, so are the rest of their class. Kueue does so from
    0.19 on, after one (handleInadmissibleHash). With 0, `skip_without_room` spares even that try.
    """

    def __init__(self, queue: ClusterQueue, account: Account, tries_per_class: int) -> None:
        self.queue = queue
        self.account = account
        self._tries_per_class = tries_per_class
        self._may_skip = not (tries_per_class or queue.preempts or queue.strategy == STRICT_FIFO)
        self._classes: dict[object, _EquivalenceClass] = {}
        self._heap: list[_EquivalenceClass] = []
        self._sticky: _EquivalenceClass | None = None

    def __len__(self) -> int:
        """Count the equivalence classes, which is what the cost of a retry depends on."""
        return len(self._classes)

    @property
    def head(self) -> WorkloadInfo | None:
        return self._heap[0].infos[self._heap[0].tried] if self._heap else None

    def push(self, info: WorkloadInfo) -> None:
        """Add a Workload, which is tried after `queue_inadmissible_workloads`. Workloads must come in their order."""
        scheduling_hash = info.demand, info.turn.minus_priority
        equivalents = self._classes.get(scheduling_hash)
        if equivalents is None:
            equivalents = self._classes[scheduling_hash] = _EquivalenceClass(scheduling_hash, [])
        equivalents.infos.append(info)

    def push_evicted(self, info: WorkloadInfo) -> None:
        """Put a Workload that has lost its quota straight on the heap, behind a sticky head (PushOrUpdate)."""
        self._classes[info] = _EquivalenceClass(info, [info])
        bisect.insort(self._heap, self._classes[info], lo=0 if self._sticky is None else 1, key=_TURN)

    def queue_inadmissible_workloads(self) -> None:
        """Put every Workload back on the heap (queueInadmissibleWorkloads)."""
        for equivalents in self._classes.values():
            equivalents.tried = 0
        self._heap = [*self._classes.values()]
        if len(self._heap) > 1:
            self._heap.sort(key=lambda each: (each is not self._sticky, each.turn))

    def skip_without_room(self, has_room: Callable[[Demand], bool]) -> None:
        """Make all that has no room inadmissible at once, in a queue that never preempts. This only saves steps."""
        if self._may_skip and len(self._heap) > 1:
            fitting = {*filter(has_room, {each.infos[0].demand for each in self._heap})}
            self._heap = [each for each in self._heap if each.infos[0].demand in fitting]

    def make_head_sticky(self) -> None:
        """Keep a head that has preempted in front, so that nothing takes the room that it made (preemptorWorkload)."""
        self._sticky = None if self.queue.strategy == STRICT_FIFO else self._heap[0]

    def pop(self) -> None:
        """Remove the head, which has been admitted (Pop)."""
        equivalents = self._heap[0]
        del equivalents.infos[equivalents.tried]
        if not equivalents.infos:
            del self._classes[equivalents.scheduling_hash]
        self._advance()

    def requeue_head(self) -> bool:
        """Make the head inadmissible, and say whether it made way. Under StrictFIFO it stays (RequeueIfNotPresent)."""
        if self.queue.strategy == STRICT_FIFO:
            return False
        self._heap[0].tried += 1
        self._advance()
        return True

    def _advance(self) -> None:
        """Move the class of the last head to the turn of its next Workload, or off the heap."""
        self._sticky = None
        equivalents = self._heap.pop(0)
        if equivalents.tried < len(equivalents.infos) and equivalents.tried < (self._tries_per_class or 1):
            bisect.insort(self._heap, equivalents, key=_TURN)
