"""The Workloads that wait in one ClusterQueue, and whose turn it is, as in Kueue's pkg/cache/queue."""

from __future__ import annotations

import bisect
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from ..accounts import Account, Slot, Units
from ..cluster_queue import ANY, STRICT_FIFO, ClusterQueue
from ..workloads import Turn
from .flavor_requests import flavor_requests
from .headroom import Headroom
from .workload_info import WorkloadInfo

_TURN = attrgetter("turn")
_CLASSES_FOR_EACH_THAT_MAY_GO = 8

Scan = tuple[int, ...]
"""For each of a Workload's `flavor_requests`, the flavor that its next try begins with (LastTriedFlavorIdx)."""


@dataclass(slots=True, eq=False)
class _EquivalenceClass:
    """Workloads with the same demand and priority, in their order. If one is inadmissible, so are those behind it."""

    scheduling_hash: object
    infos: list[WorkloadInfo]
    turn: Turn
    """The turn of the first that has not been tried."""
    least: list[list[Units]]
    """The `flavor_requests` of as few Pods as one of them starts with."""
    tried: int = 0


class PendingWorkloads:
    """The pending Workloads of one ClusterQueue (queue.ClusterQueue).

    Those on the heap take turns as the head. One that does not fit becomes inadmissible, and returns to the heap when
    quota is freed. Under StrictFIFO it stays the head.

    Once `tries_per_class` Workloads of one demand and priority are inadmissible, so are the rest. Kueue does so from
    0.18 on, after one (handleInadmissibleHash). With 0, the scheduler may `skip` even that try.
    """

    def __init__(self, queue: ClusterQueue, account: Account, tries_per_class: int) -> None:
        self.queue = queue
        self.account = account
        self.keeps_quota_for_head = queue.preemption.get("reclaimWithinCohort") != ANY
        """Whether a head that does not fit keeps borrowers off its quota for that cycle, since it cannot reclaim it."""
        self._is_strict = queue.strategy == STRICT_FIFO
        self._tries_per_class = tries_per_class
        self._classes: dict[object, _EquivalenceClass] = {}
        self._heap: list[_EquivalenceClass] = []
        self._tried: list[_EquivalenceClass] = []
        self._evicted: list[WorkloadInfo] = []
        self._sticky: WorkloadInfo | None = None
        self._scans: dict[WorkloadInfo, list[Scan]] = {}
        self._in_order: list[_EquivalenceClass] | None = None
        self._least: dict[tuple[Slot, ...], Units] = {}
        self._classes_gone = 0

    def __len__(self) -> int:
        """Count the equivalence classes, which is what the cost of a retry depends on."""
        return len(self._classes)

    @property
    def heads_left(self) -> int:
        """The classes on its heap, each of which is tried in a cycle of its own."""
        return len(self._heap)

    @property
    def head(self) -> WorkloadInfo | None:
        return self._heap[0].infos[self._heap[0].tried] if self._heap else None

    def push(self, info: WorkloadInfo) -> None:
        """Add a Workload, which is tried after `queue_inadmissible_workloads`."""
        key = self._scheduling_hash(info)
        equivalents, self._in_order = self._classes.get(key) or self._new_class(key, info), None
        if equivalents.infos and info.turn < equivalents.infos[-1].turn:
            bisect.insort(equivalents.infos, info, key=_TURN)
            self._tried.append(equivalents)
        else:
            equivalents.infos.append(info)

    def push_new(self, info: WorkloadInfo) -> None:
        """Add a Workload, and put it on the heap unless an equivalent one is before it (PushOrUpdate)."""
        self.push(info)
        equivalents = self._classes[self._scheduling_hash(info)]
        if equivalents.infos[0] is info:
            if self._sticky and equivalents is self._heap[0]:
                self._sticky = None
            if equivalents in self._heap:
                self._heap.remove(equivalents)
            equivalents.tried, equivalents.turn = 0, info.turn
            bisect.insort(self._heap, equivalents, lo=0 if self._sticky is None else 1, key=_TURN)

    def remove(self, info: WorkloadInfo) -> None:
        """Take a Workload out, if it is here. `queue_inadmissible_workloads` must follow (Delete)."""
        equivalents = self._classes.get(info) or self._classes.get(self._scheduling_hash(info))
        if equivalents and info in equivalents.infos:
            equivalents.infos.remove(info)
            self._scans.pop(info, None)
            self._tried.append(equivalents)
            self._sticky = None
            self._note_departure(equivalents)

    def _scheduling_hash(self, info: WorkloadInfo) -> object:
        return info.growth or (info.demand, info.turn.minus_priority)

    def _note_departure(self, equivalents: _EquivalenceClass) -> None:
        self._in_order = None
        if not equivalents.infos:
            del self._classes[equivalents.scheduling_hash]
            self._classes_gone += 1

    def push_evicted(self, info: WorkloadInfo) -> None:
        """Put a Workload that has lost its quota straight on the heap, behind a sticky head (PushOrUpdate)."""
        alone = self._new_class(info, info)
        alone.infos.append(info)
        self._evicted.append(info)
        bisect.insort(self._heap, alone, lo=0 if self._sticky is None else 1, key=_TURN)

    def _new_class(self, key: object, info: WorkloadInfo) -> _EquivalenceClass:
        requests = () if info.growth else flavor_requests(self.queue, info.demand.least)
        least = [[each.usage for each in choices.flavors] for choices in requests]
        self._classes[key], self._in_order = _EquivalenceClass(key, [], info.turn, least), None
        self._lower_least(self._classes[key])
        return self._classes[key]

    def queue_inadmissible_workloads(self) -> None:
        """Put every Workload back on the heap (queueInadmissibleWorkloads)."""
        sticky = self._heap[0] if self._sticky else None
        for info in self._evicted:
            if info is not self._sticky and info in self._classes:
                del self._classes[info]
                self.push(info)
        for equivalents in self._tried:
            if equivalents.infos and equivalents is not sticky:
                equivalents.tried, equivalents.turn = 0, equivalents.infos[0].turn
        self._tried, self._evicted = [sticky] if sticky else [], []
        if self._in_order is None or sticky:
            self._in_order = sorted(self._classes.values(), key=_TURN)
        self._heap = self._in_order.copy()
        if sticky:
            self._in_order = None
            self._heap.remove(sticky)
            self._heap.insert(0, sticky)

    def count_hopeless(self, headroom: Headroom) -> int:
        """Count the heads in a row that could not get their quota even by preempting, one for each class."""
        if self._sticky or self._is_strict or not (head := self.head):
            return 0
        headroom.measure_for(head)
        if len(self._heap) > 1 and not headroom.has_room(self._least_of_all()):
            return len(self._heap)
        for place, equivalents in enumerate(self._heap):
            # The bound holds for all that come later too, so only what passes it needs a closer one.
            is_hopeful = all(map(headroom.has_room, equivalents.least))
            if is_hopeful and place and headroom.tighten_for(equivalents.infos[0]):
                is_hopeful = all(map(headroom.has_room, equivalents.least))
            if is_hopeful:
                return place
        return len(self._heap)

    def skip(self, heads: int) -> None:
        """Make that many hopeless heads inadmissible without trying them."""
        del self._heap[:heads]

    def _least_of_all(self) -> Iterable[Units]:
        """Work out choices of which every Workload here needs one, or more than one.

        Classes that have gone only make this less than it could be, so it is worked out anew when many have.
        """
        if self._classes_gone * _CLASSES_FOR_EACH_THAT_MAY_GO > len(self._classes):
            self._least, self._classes_gone = {}, 0
            for equivalents in self._classes.values():
                self._lower_least(equivalents)
        return self._least.values()

    def _lower_least(self, equivalents: _EquivalenceClass) -> None:
        for usage in equivalents.least[0] if equivalents.least else [{}]:
            known = self._least.get(tuple(usage), usage)
            self._least[tuple(usage)] = {slot: min(amount, known[slot]) for slot, amount in usage.items()}

    def scan_of(self, info: WorkloadInfo) -> Scan:
        return self._scans[info][-1] if info in self._scans else ()

    def keep_scan(self, info: WorkloadInfo, scan: Scan) -> bool:
        """Note where the head's next try begins, and say whether it has flavors left to try (PendingFlavors)."""
        earlier = self._scans.pop(info, [])
        if any(scan) and scan not in earlier:
            self._scans[info] = [*earlier, scan]
        return info in self._scans

    def make_head_sticky(self) -> None:
        """Keep a head that has preempted in front, so that nothing takes the room that it made (preemptorWorkload)."""
        self._sticky = None if self._is_strict else self.head

    def pop(self) -> None:
        """Remove the head, which has been admitted (Pop)."""
        equivalents = self._heap[0]
        self._scans.pop(equivalents.infos.pop(equivalents.tried), None)
        self._note_departure(equivalents)
        self._advance()

    def requeue_head(self, scan: Scan) -> bool:
        """Make the head inadmissible, unless it has flavors left or the queue is StrictFIFO (RequeueIfNotPresent).

        Returns whether the next cycle would try anything new.
        """
        equivalents = self._heap[0]
        if self.keep_scan(equivalents.infos[equivalents.tried], scan):
            return True
        if self._is_strict:
            return False
        equivalents.tried += 1
        self._tried.append(equivalents)
        self._advance()
        return True

    def _advance(self) -> None:
        """Move the class of the last head to the turn of its next Workload, or off the heap."""
        self._sticky = None
        equivalents = self._heap.pop(0)
        if equivalents.tried < len(equivalents.infos) and equivalents.tried < (self._tries_per_class or 1):
            equivalents.turn = equivalents.infos[equivalents.tried].turn
            bisect.insort(self._heap, equivalents, key=_TURN)
