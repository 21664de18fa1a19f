"""The Workloads that reserve quota in one ClusterQueue, and which of them a policy lets other work preempt."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..accounts import Slot, Units
from .workload_info import ReservingWorkload, WorkloadInfo

NEVER, _ANY, OR_NEWER = "Never", "Any", "LowerOrNewerEqualPriority"


def policy_allows(policy: str, preemptor: WorkloadInfo, candidate: WorkloadInfo) -> bool:
    """Say whether a preemption policy lets one Workload preempt another (SatisfiesPreemptionPolicy)."""
    mine, theirs = preemptor.turn, candidate.turn
    if policy == OR_NEWER:
        return mine[:2] < theirs[:2]
    return policy == _ANY or (policy != NEVER and mine.minus_priority < theirs.minus_priority)


@dataclass(slots=True)
class _Tier:
    """The Workloads of one priority. Only OR_NEWER tells them apart."""

    sample: WorkloadInfo
    workloads: dict[ReservingWorkload, None] = field(default_factory=dict)
    usage: Units = field(default_factory=lambda: defaultdict(int))

    def newer_than(self, info: WorkloadInfo) -> list[ReservingWorkload]:
        queued_at = info.turn.queued_at
        return [each for each in self.workloads if each.info.turn.queued_at > queued_at]


class ReservingWorkloads:
    """The Workloads of a ClusterQueueSnapshot, kept by priority."""

    def __init__(self) -> None:
        self._tiers: dict[int, _Tier] = {}

    def __iter__(self) -> Iterator[ReservingWorkload]:
        return (workload for tier in self._tiers.values() for workload in tier.workloads)

    def add(self, workload: ReservingWorkload) -> None:
        priority = workload.info.priority
        tier = self._tiers.get(priority) or self._tiers.setdefault(priority, _Tier(workload.info))
        tier.workloads[workload] = None
        for slot, amount in workload.usage.items():
            tier.usage[slot] += amount

    def remove(self, workload: ReservingWorkload) -> bool:
        """Take a Workload out, and say whether it was there."""
        priority = workload.info.priority
        tier = self._tiers.get(priority)
        if tier is None or workload not in tier.workloads:
            return False
        del tier.workloads[workload]
        for slot, amount in workload.usage.items():
            tier.usage[slot] -= amount
        if not tier.workloads:
            del self._tiers[priority]
        return True

    def preemptible(self, policy: str, preemptor: WorkloadInfo) -> list[ReservingWorkload]:
        found: list[ReservingWorkload] = []
        for priority, tier in self._tiers.items():
            if policy == OR_NEWER and priority == preemptor.priority:
                found += tier.newer_than(preemptor)
            elif policy_allows(policy, preemptor, tier.sample):
                found += tier.workloads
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
