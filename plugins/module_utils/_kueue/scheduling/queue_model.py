"""The queues in which the model of Kueue's scheduler runs, and the work of which it can say nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from ..._base.objects import grouped
from ..accounts import Account
from ..cluster_queue import STRICT_FIFO, ClusterQueue
from ..cohorts import Cohort, empty_accounts, way_up
from ..fit import flavors_that_suit, misfit
from ..kueue_setup import KueueSetup
from ..not_modelled import Gap, gap_of
from .workload_info import WorkloadInfo


@dataclass(frozen=True)
class QueueModel:
    """ClusterQueues with all that they share quota with, and no usage (the queues and cohorts of a Snapshot).

    Each queue must know what it can borrow: see `with_cohorts`.
    """

    queues: Mapping[str, ClusterQueue]
    cohorts: Collection[Cohort]
    open_to: Mapping[str, Collection[str]]
    """The namespaces that each queue selects, for the queues that admit work."""
    fair_strategies: Collection[str] = ()
    """The preemption strategies of fair sharing, or none if it is off."""
    kueue: KueueSetup = field(default_factory=KueueSetup)

    def empty_accounts(self) -> dict[str, Account]:
        return empty_accounts(self.queues, self._cohorts_in_use)

    @cached_property
    def _cohorts_in_use(self) -> list[Cohort]:
        """The Cohorts in the trees of these queues. A cluster can have hundreds more, and each run builds them anew."""
        by_name = {cohort.name: cohort for cohort in self.cohorts}
        roots = {way_up(queue.cohort, by_name)[-1] for queue in self.queues.values() if queue.cohort}
        return [cohort for cohort in self.cohorts if roots.intersection(way_up(cohort.name, by_name))]

    @cached_property
    def trees(self) -> list[list[str]]:
        """The names of the queues, grouped by those that share quota. A queue under a cycle is in none."""
        accounts = self.empty_accounts()
        return [*grouped(accounts, lambda name: accounts[name].root).values()]

    @cached_property
    def _schedulable(self) -> set[str]:
        return {name for tree in self.trees for name in tree}

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, queues={name: self.queues[name] for name in names if name in self.queues})

    def can_ever_admit(self, info: WorkloadInfo) -> bool:
        """Say whether the Workload would be admitted if no quota were in use."""
        if not self.is_queued(info) or info.is_rejected or info.demand.objections:
            return False
        return not misfit(self.queues[info.cluster_queue], info.demand, if_empty=True)

    def blocks_queue(self, info: WorkloadInfo) -> bool:
        """Say whether the Workload can never be admitted, and under StrictFIFO keeps all behind it waiting."""
        return (
            self.is_queued(info)
            and self.queues[info.cluster_queue].strategy == STRICT_FIFO
            and not self.can_ever_admit(info)
        )

    def is_queued(self, info: WorkloadInfo) -> bool:
        """Say whether the Workload takes turns as the head of its queue. Even one in vain lets other queues ahead."""
        is_open = info.cluster_queue in self._schedulable and info.namespace in self.open_to.get(info.cluster_queue, ())
        return is_open and not info.is_superseded

    def undetermined(self, infos: Collection[WorkloadInfo]) -> dict[WorkloadInfo, Gap]:
        """Find the Workloads that depend on something that is not modelled, or compete for quota with one that does."""
        tree_of = {name: number for number, tree in enumerate(self.trees) for name in tree}
        preemptors = Counter(number for name, number in tree_of.items() if self.queues[name].preempts)
        gaps: dict[WorkloadInfo, Gap] = {}
        rivals: list[WorkloadInfo] = []
        for info in infos:
            if info.cluster_queue in tree_of and (self.is_queued(info) or not info.is_pending):
                queue = self.queues[info.cluster_queue]
                demand = info.growth.lacking if info.growth else info.demand
                gap = gap_of(self.kueue, queue, demand, info.facts, preemptors[tree_of[queue.name]])
                if (
                    not info.is_pending
                    or (gap and gap.decides_fit)
                    or self.can_ever_admit(info)
                    or self.blocks_queue(info)
                ):
                    rivals.append(info)
                    gaps |= {info: gap} if gap else {}
        stakes = {info: self._stakes(info, tree_of[info.cluster_queue]) for info in (rivals if gaps else ())}
        at_stake = {stake: gap for info, gap in gaps.items() for stake in stakes[info]}
        while touched := [info for info in stakes if info not in gaps and not at_stake.keys().isdisjoint(stakes[info])]:
            for info in touched:
                gaps[info] = next(at_stake[stake] for stake in stakes[info] if stake in at_stake)
                at_stake = dict.fromkeys(stakes[info], gaps[info]) | at_stake
        return gaps

    def _stakes(self, info: WorkloadInfo, tree: int) -> list[object]:
        """List what a Workload competes for: flavors in its tree, and its turn where that decides who gets them."""
        queue = self.queues[info.cluster_queue]
        flavors = [each.name for each in flavors_that_suit(queue, info.demand)]
        stakes: list[object] = [(tree, name) for name in (*flavors, *(name for name, _resource in info.usage or ()))]
        if queue.cohort or queue.strategy == STRICT_FIFO:
            stakes.append(tree if self.fair_strategies else queue.name)
        return stakes
