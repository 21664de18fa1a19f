"""A quick bound on what waiting work could get, which spares a long backlog most tries. Kueue has no such thing."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from ..accounts import Account, Slot, Units
from ..cluster_queue import NEVER, OR_NEWER, ClusterQueue, preempts_to_borrow
from .reserving_workloads import ReservingWorkloads
from .workload_info import WorkloadInfo


class Headroom:
    """The most that work of one ClusterQueue could get now, if it preempted all that it might.

    It never says no to work that the FlavorAssigner would admit, or would preempt for.
    """

    def __init__(
        self,
        queue: ClusterQueue,
        account: Account,
        reserving: Mapping[Account, ReservingWorkloads],
        *,
        shares_fairly: bool,
    ) -> None:
        self._account = account
        self._own = reserving[account]
        self._others = {other: each for other, each in reserving.items() if other.root is account.root}
        del self._others[account]
        self._within = queue.preemption.get("withinClusterQueue", NEVER)
        self._reclaim = queue.preemption.get("reclaimWithinCohort", NEVER)
        self._shares_fairly = shares_fairly
        self._preempts_to_borrow = preempts_to_borrow(queue.preemption) and not shares_fairly
        self._known: dict[Slot, float] = {}
        self._info: WorkloadInfo | None = None

    def measure_for(self, info: WorkloadInfo) -> None:
        """Start anew, for this Workload. The bound then also holds for all that are behind it in the queue."""
        self._info, self._known = info, {}

    def tighten_for(self, info: WorkloadInfo) -> bool:
        """Start anew for a Workload that is further back, and say so, if that can preempt less."""
        is_weaker = self._within == OR_NEWER or (self._info is not None and info.priority < self._info.priority)
        if is_weaker:
            self.measure_for(info)
        return is_weaker

    def has_room(self, choices: Iterable[Units]) -> bool:
        """Say whether one of these could be had."""
        known = self._known
        for usage in choices:
            for slot, amount in usage.items():
                if slot not in known:
                    known[slot] = max(self._at_most(slot), 0)
                if amount > known[slot]:
                    break
            else:
                return True
        return False

    def _at_most(self, slot: Slot) -> float:
        info, available = self._info, self._account.available(slot)
        own = self._own.preemptible_usage(self._within, info, slot) if info and self._within != NEVER else 0
        if not info or self._reclaim == NEVER:
            return available + own
        room = self._account.room_within_share(slot, shares_fairly=self._shares_fairly)
        if room <= available and not self._preempts_to_borrow:
            return available + own
        most = math.inf if self._preempts_to_borrow else room
        for other, each in self._others.items():
            if available < most and other.borrows(other.usage):
                available += each.preemptible_usage(self._reclaim, info, slot)
        return own + min(available, most)
