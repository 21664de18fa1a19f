"""Whom Kueue evicts to make room for a Workload, as in its pkg/scheduler/preemption."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from operator import attrgetter

from ..._base.objects import JSON, dig, grouped
from ..accounts import Account, Slot, Units
from ..cluster_queue import FINAL_SHARE, INITIAL_SHARE, NEVER, ClusterQueue, preempts_to_borrow
from .reserving_workloads import ReservingWorkloads, policy_allows
from .workload_info import ReservingWorkload, WorkloadInfo

Candidates = dict[Account, list[ReservingWorkload]]
"""The Workloads that may be preempted in each queue that has any, the first choice first."""


def within_reach(queues: Mapping[str, ClusterQueue], infos: Collection[WorkloadInfo]) -> set[WorkloadInfo]:
    """Find the Workloads that the policies let waiting work preempt, whatever the quotas are.

    `queues` are taken to share quota. Work that is preempted waits again, and can preempt in its turn.
    """
    running = {each for each in infos if not (each.is_pending or each.is_evicted)}
    waiting, found = {*infos} - running, set[WorkloadInfo]()
    while waiting:
        by_queue = grouped((each for each in waiting if each.cluster_queue in queues), attrgetter("cluster_queue"))
        heads = [min(each, key=attrgetter("turn")) for each in by_queue.values()]
        waiting = {
            each for each in running - found if any(_reaches(head, queues[head.cluster_queue], each) for head in heads)
        }
        found |= waiting
    return found


def _reaches(preemptor: WorkloadInfo, queue: ClusterQueue, candidate: WorkloadInfo) -> bool:
    if candidate.cluster_queue == queue.name:
        return policy_allows(queue.preemption.get("withinClusterQueue", NEVER), preemptor, candidate)
    return queue.cohort is not None and policy_allows(
        queue.preemption.get("reclaimWithinCohort", NEVER), preemptor, candidate
    )


@dataclass(slots=True)
class Preemptor:
    """A Workload that needs `usage`, and finds too little in the slots that `need_preemption` (preemptionCtx)."""

    info: WorkloadInfo
    account: Account
    policy: JSON
    """The `preemption` of its ClusterQueue."""
    usage: Units
    need_preemption: Collection[Slot]
    reserving: Mapping[Account, ReservingWorkloads]

    def find_candidates(self) -> Candidates:
        """Find the Workloads that the policy lets it preempt (findCandidates)."""
        policies = {self.account: self.policy.get("withinClusterQueue", NEVER)}
        if (reclaim := self.policy.get("reclaimWithinCohort", NEVER)) != NEVER:
            for account in self.reserving:
                shares_quota = account is not self.account and account.root is self.account.root
                if shares_quota and account.borrows(self.need_preemption):
                    policies[account] = reclaim
        return {
            account: found
            for account, policy in policies.items()
            if (found := self.reserving[account].candidates(policy, self.info, self.need_preemption))
        }

    def get_targets(self, candidates: Candidates, fair_strategies: Collection[str]) -> list[ReservingWorkload]:
        """Choose whom to preempt: nobody if that cannot make room. The accounts stay as they were (getTargets)."""
        if fair_strategies:
            return self._minimal_targets(self._fair_candidates(candidates, fair_strategies), allow_borrowing=True)
        return self._classical_preemptions(candidates)

    def _minimal_targets(
        self, candidates: Iterable[ReservingWorkload], *, allow_borrowing: bool
    ) -> list[ReservingWorkload]:
        """Remove candidates until there is room, and then spare each that is not in the way (fillBackWorkloads)."""
        removed, targets = [], []
        for candidate in candidates:
            candidate.account.add(candidate.usage, -1)
            removed.append(candidate)
            if self._workload_fits(allow_borrowing=allow_borrowing):
                targets = [removed.pop()]
                break
        for candidate in reversed(removed):
            candidate.account.add(candidate.usage)
            if targets and not self._workload_fits(allow_borrowing=allow_borrowing):
                candidate.account.add(candidate.usage, -1)
                targets.append(candidate)
        for target in targets:
            target.account.add(target.usage)
        return targets

    def _workload_fits(self, *, allow_borrowing: bool) -> bool:
        return self.account.has_room(self.usage) and (allow_borrowing or self._is_within_nominal(self.usage))

    def _is_within_nominal(self, slots: Iterable[Slot]) -> bool:
        return all(self.account.usage[slot] + self.usage.get(slot, 0) <= self.account.quota[slot] for slot in slots)

    def _candidates_ordering(self, candidate: ReservingWorkload) -> tuple[object, ...]:
        """Sort first what is evicted, and then what is in another queue (CandidatesOrdering)."""
        return not candidate.is_evicted, candidate.account is self.account, candidate.rank

    # Classical preemption, without fair sharing

    def _classical_preemptions(self, candidates: Candidates) -> list[ReservingWorkload]:
        """Look for targets with and without borrowing, in the order in which Kueue does (classicalPreemptions)."""
        other_queues = candidates.keys() - {self.account}
        reclaimable = {account for account in other_queues if self._has_hierarchical_advantage(account)}
        is_under_nominal = all(self.account.usage[slot] < self.account.quota[slot] for slot in self.need_preemption)
        if not other_queues or not (preempts_to_borrow(self.policy) or is_under_nominal):
            attempts = [True]
        elif preempts_to_borrow(self.policy) or reclaimable:
            attempts = [True, False]
        else:
            attempts = [False, True]
        for allow_borrowing in attempts:
            valid = self._valid_candidates(candidates, reclaimable, allow_borrowing=allow_borrowing)
            if targets := self._minimal_targets(valid, allow_borrowing=allow_borrowing):
                return targets
        return []

    def _has_hierarchical_advantage(self, other: Account) -> bool:
        """Say whether the work fits its own branch's quota, and so only reclaims (collectCandidatesInSubtree)."""
        own_path, _its_path = self.account.paths_apart(other)
        with_room = ({*self.account.with_room(slot, amount)} for slot, amount in self.usage.items())
        return bool({*own_path}.intersection(*with_room))

    def _valid_candidates(
        self, candidates: Candidates, reclaimable: Collection[Account], *, allow_borrowing: bool
    ) -> Iterator[ReservingWorkload]:
        """Yield each candidate that may still be preempted once those before it have gone (candidateIsValid)."""
        threshold = dig(self.policy, "borrowWithinCohort", "maxPriorityThreshold", default=self.info.priority)
        highest_priority = min(threshold, self.info.priority - 1) if preempts_to_borrow(self.policy) else -math.inf

        def is_borrowed(candidate: ReservingWorkload) -> bool:
            _own_path, its_path = self.account.paths_apart(candidate.account)
            return all(each.borrows(self.need_preemption) for each in its_path)

        def order(candidate: ReservingWorkload) -> tuple[object, ...]:
            return not candidate.is_evicted, candidate.account not in reclaimable, self._candidates_ordering(candidate)

        # A queue that has stopped borrowing does not begin again, so the rest of its candidates need no look.
        for candidate in heapq.merge(*(takewhile(is_borrowed, each) for each in candidates.values()), key=order):
            is_weaker = not allow_borrowing or candidate.info.priority <= highest_priority
            is_exposed = candidate.account is self.account or candidate.account in reclaimable or is_weaker
            if is_exposed and is_borrowed(candidate):
                yield candidate

    # Preemption under fair sharing

    def _fair_candidates(self, candidates: Candidates, strategies: Collection[str]) -> Iterator[ReservingWorkload]:
        """Yield candidates from the queue with the largest share, while the strategy allows it (fairPreemptions).

        A second strategy gets the candidates that the first passed over, and tries each queue once.
        """
        is_within_nominal = self._is_within_nominal(self.need_preemption)
        if not is_within_nominal:
            candidates = self._without_smaller_neighbours(candidates)
        for number, configured in enumerate(strategies):
            is_second_strategy = number > 0
            strategy = INITIAL_SHARE if is_second_strategy else configured
            by_queue = {account: each[::-1] for account, each in candidates.items()}
            candidates = {}
            while account := self._next_target_queue(by_queue):
                waiting = by_queue[account]
                is_free_to = account is self.account or is_within_nominal
                if not is_free_to and (passed_over := self._count_protected(account, waiting, strategy)):
                    candidates.setdefault(account, []).extend(reversed(waiting[-passed_over:]))
                    del waiting[-passed_over:]
                if waiting:
                    yield waiting.pop()
                if is_second_strategy or not waiting:
                    del by_queue[account]

    def _without_smaller_neighbours(self, candidates: Candidates) -> Candidates:
        """Leave out the queues of its own cohort whose candidates every strategy protects. This only saves time.

        Their shares only fall in a search, and its own falls no further than without all its own candidates.
        """
        own = candidates.get(self.account, ())
        usage = defaultdict(int, self.usage)
        for slot, amount in (pair for each in own for pair in each.usage.items()):
            usage[slot] -= amount
        lowest = self.account.share_with(usage)

        def is_protected(account: Account) -> bool:
            if account is self.account or account.parent is not self.account.parent or account.share() > lowest:
                return False
            return account.share() < lowest or account.share_with(self.reserving[account].smallest, -1) < lowest

        return {account: each for account, each in candidates.items() if not is_protected(account)}

    def _next_target_queue(self, by_queue: Mapping[Account, list[ReservingWorkload]]) -> Account | None:
        """Find the queue with candidates that has the largest share, from the root down (nextTarget)."""

        def rank(account: Account) -> list[tuple[tuple[bool, float], bool]]:
            # At a tie a cohort goes before a queue, and then the order of the candidates decides.
            return [(each.share(), each is not account) for each in reversed(account.path[:-1])]

        eligible = [
            account
            for account, candidates in by_queue.items()
            if candidates and all(each.borrows(each.usage) for each in self.account.paths_apart(account)[1])
        ]
        if len(eligible) <= 1:
            return next(iter(eligible), None)
        eligible.sort(key=lambda account: self._candidates_ordering(by_queue[account][-1]))
        with self.account.holding(self.usage):
            return max(eligible, key=rank)

    def _count_protected(self, account: Account, candidates: list[ReservingWorkload], strategy: str) -> int:
        """Count the candidates of one queue, from the last, before the first that the strategy lets it preempt.

        That compares the shares of the two branches (LessThanOrEqualToFinalShare, LessThanInitialShare).
        """
        mine, theirs = (path[-1] for path in self.account.paths_apart(account))
        my_share = mine.share_with(self.usage, held_by=self.account)
        if strategy != FINAL_SHARE or my_share > theirs.share():
            return 0 if my_share < theirs.share() else len(candidates)
        if my_share > theirs.share_with(self.reserving[account].smallest, -1, held_by=account):
            return len(candidates)
        protected: list[Units] = []
        for count, candidate in enumerate(reversed(candidates)):
            if candidate.usage not in protected:
                if my_share <= theirs.share_with(candidate.usage, -1, held_by=account):
                    return count
                protected.append(candidate.usage)
        return len(candidates)
