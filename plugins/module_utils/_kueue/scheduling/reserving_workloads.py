"""The Workloads that reserve quota in one ClusterQueue, and which of them a policy lets other work preempt."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from ..accounts import Slot, Units
from ..cluster_queue import ANY, NEVER, OR_NEWER
from .workload_info import ReservingWorkload, WorkloadInfo

_RANK, _IS_EVICTED = attrgetter("rank"), attrgetter("is_evicted")


def policy_allows(policy: str, preemptor: WorkloadInfo, candidate: WorkloadInfo) -> bool:
    """Say whether a preemption policy lets one Workload preempt another (SatisfiesPreemptionPolicy)."""
    mine, theirs = preemptor.turn, candidate.turn
    if policy == OR_NEWER:
        return mine[:2] < theirs[:2]
    return policy == ANY or (policy != NEVER and mine.minus_priority < theirs.minus_priority)


@dataclass(slots=True)
class _Tier:
    """The Workloads of one priority. Only OR_NEWER tells them apart."""

    sample: WorkloadInfo
    workloads: dict[ReservingWorkload, None] = field(default_factory=dict)
    ranked: list[ReservingWorkload] = field(default_factory=list)
    """The same Workloads, the first choice for preemption first."""
    usage: Units = field(default_factory=lambda: defaultdict(int))

    def newer_than(self, info: WorkloadInfo) -> list[ReservingWorkload]:
        queued_at = info.turn.queued_at
        return [each for each in self.ranked if each.info.turn.queued_at > queued_at]


class ReservingWorkloads:
    """The Workloads of a ClusterQueueSnapshot, kept by priority."""

    def __init__(self) -> None:
        self._tiers: dict[int, _Tier] = {}
        self._count = 0
        self._holders: dict[Slot, int] = defaultdict(int)
        self._amounts: dict[Slot, dict[int, int]] = defaultdict(dict)
        self._smallest: Units | None = None
        self._evicted: set[ReservingWorkload] = set()

    def __iter__(self) -> Iterator[ReservingWorkload]:
        return (workload for tier in self._tiers.values() for workload in tier.workloads)

    def add(self, workload: ReservingWorkload) -> None:
        priority = workload.info.priority
        tier = self._tiers.get(priority) or self._tiers.setdefault(priority, _Tier(workload.info))
        tier.workloads[workload] = None
        bisect.insort(tier.ranked, workload, key=_RANK)
        self._count_in(tier, workload, 1)
        if workload.is_evicted:
            self._evicted.add(workload)

    def evict(self, workload: ReservingWorkload) -> None:
        """Mark a Workload as evicted. It keeps its quota until it is removed."""
        workload.is_evicted = True
        self._evicted.add(workload)

    def remove(self, workload: ReservingWorkload) -> bool:
        """Take a Workload out, and say whether it was there."""
        priority = workload.info.priority
        tier = self._tiers.get(priority)
        if tier is None or workload not in tier.workloads:
            return False
        del tier.workloads[workload]
        del tier.ranked[tier.ranked.index(workload, bisect.bisect_left(tier.ranked, workload.rank, key=_RANK))]
        self._count_in(tier, workload, -1)
        self._evicted.discard(workload)
        if not tier.workloads:
            del self._tiers[priority]
        return True

    def _count_in(self, tier: _Tier, workload: ReservingWorkload, sign: int) -> None:
        self._count += sign
        self._smallest = None
        for slot, amount in workload.usage.items():
            tier.usage[slot] += amount * sign
            self._holders[slot] += sign
            amounts = self._amounts[slot]
            if times := amounts.pop(amount, 0) + sign:
                amounts[amount] = times

    @property
    def smallest(self) -> Units:
        """The least that any of the Workloads holds of each slot."""
        if self._smallest is None:
            held_by_all = (slot for slot, holders in self._holders.items() if holders == self._count)
            self._smallest = {slot: min(self._amounts[slot], default=0) for slot in held_by_all}
        return self._smallest

    def candidates(self, policy: str, preemptor: WorkloadInfo, slots: Collection[Slot]) -> list[ReservingWorkload]:
        """List the `preemptible` Workloads that hold one of the slots: those that are evicted first, then by rank."""
        found = self.preemptible(policy, preemptor)
        if found and self._count not in map(self._holders.get, slots):
            found = [each for each in found if not each.usage.keys().isdisjoint(slots)]
        return sorted(found, key=_IS_EVICTED, reverse=True) if self._evicted else found

    def preemptible(self, policy: str, preemptor: WorkloadInfo) -> list[ReservingWorkload]:
        """List the Workloads that the policy lets the preemptor preempt, by rank."""
        found: list[ReservingWorkload] = []
        for priority, tier in sorted(self._tiers.items()):
            if policy == OR_NEWER and priority == preemptor.priority:
                found += tier.newer_than(preemptor)
            elif policy_allows(policy, preemptor, tier.sample):
                found += tier.ranked
        return found

    def preemptible_usage(self, policy: str, preemptor: WorkloadInfo, slot: Slot) -> int:
        """Add up what the `preemptible` Workloads use. Most policies need not look at each for that."""
        usage = 0
        for priority, tier in self._tiers.items():
            if policy == OR_NEWER and priority == preemptor.priority:
                usage += sum(each.usage.get(slot, 0) for each in tier.newer_than(preemptor))
            elif policy_allows(policy, preemptor, tier.sample):
                usage += tier.usage[slot]
        return usage
