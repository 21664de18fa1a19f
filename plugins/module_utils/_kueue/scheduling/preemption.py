"""Whom Kueue evicts to make room for a Workload, as in its pkg/scheduler/preemption."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ..._base.objects import JSON, dig
from ..accounts import Account, Slot, Units
from ..cluster_queue import FINAL_SHARE, INITIAL_SHARE, preempts_to_borrow
from .tickets import Hold, Ticket, without


@dataclass(frozen=True)
class Claim:
    """A ticket that needs `units`, and finds too little in the slots that are `short`."""

    ticket: Ticket
    account: Account
    policy: JSON
    """The `preemption` of its ClusterQueue."""
    units: Units
    short: Collection[Slot]

    def candidates(self, holds: Mapping[Account, Collection[Hold]]) -> list[Hold]:
        """Those that the policy lets it evict, the first choice first."""
        within, reclaim = (self.policy.get(key, "Never") for key in ("withinClusterQueue", "reclaimWithinCohort"))
        found = [each for each in holds[self.account] if self._outranks(each, within)] if within != "Never" else []
        for account in holds if reclaim != "Never" else ():
            if account is not self.account and account.root is self.account.root and account.borrows(self.short):
                found += [each for each in holds[account] if self._outranks(each, reclaim)]
        return sorted(found, key=self._expendability)

    def victims(self, candidates: list[Hold], fair_strategies: Collection[str]) -> list[Hold]:
        """Empty if evicting cannot make room. The accounts are left as they were."""
        if fair_strategies:
            return self._fewest(self._by_share(candidates, fair_strategies), may_borrow=True)
        others = [each for each in candidates if each.account is not self.account]
        entitled = {account for account in {each.account for each in others} if self._is_entitled_over(account)}
        ordered = sorted(candidates, key=lambda each: (not each.is_evicted, each.account not in entitled))
        has_own_quota_left = all(self.account.usage[slot] < self.account.quota[slot] for slot in self.short)
        if not others or not (preempts_to_borrow(self.policy) or has_own_quota_left):
            attempts = [True]
        else:
            attempts = [True, False] if preempts_to_borrow(self.policy) or entitled else [False, True]
        found = (self._fewest(self._by_rank(ordered, entitled, each), may_borrow=each) for each in attempts)
        return next(filter(None, found), [])

    def _fewest(self, choices: Iterable[Hold], *, may_borrow: bool) -> list[Hold]:
        """Take holds away until there is room, and then spare each that turns out not to be in the way."""
        taken, victims = [], []
        for hold in choices:
            hold.account.add(hold.units, -1)
            taken.append(hold)
            if self._fits(may_borrow):
                victims = [hold]
                break
        for hold in reversed(taken[:-1] if victims else taken):
            hold.account.add(hold.units)
            if victims and not self._fits(may_borrow):
                hold.account.add(hold.units, -1)
                victims.append(hold)
        for hold in victims:
            hold.account.add(hold.units)
        return victims

    def _fits(self, may_borrow: bool) -> bool:
        return self.account.has_room(self.units) and (may_borrow or self._is_within_quota(self.units))

    def _is_within_quota(self, slots: Iterable[Slot]) -> bool:
        return all(self.account.usage[slot] + self.units[slot] <= self.account.quota[slot] for slot in slots)

    def _outranks(self, hold: Hold, policy: str) -> bool:
        mine, theirs = self.ticket.turn, hold.ticket.turn
        is_newer = policy == "LowerOrNewerEqualPriority" and mine[:2] < theirs[:2]
        is_allowed = policy == "Any" or mine.minus_priority < theirs.minus_priority or is_newer
        return is_allowed and not hold.units.keys().isdisjoint(self.short)

    def _expendability(self, hold: Hold) -> tuple[bool, bool, int, float, str]:
        ticket = hold.ticket
        return not hold.is_evicted, hold.account is self.account, ticket.priority, -hold.reserved_at, ticket.turn.uid

    def _branches(self, other: Account) -> tuple[list[Account], list[Account]]:
        """Its own path and the other's, each up to where the two meet."""
        shared = {*self.account.path} & {*other.path}
        return self.account.path[: -len(shared)], other.path[: -len(shared)]

    # Without fair sharing

    def _is_entitled_over(self, other: Account) -> bool:
        """Whether the work fits the quota of its own branch, so that it only takes back what the other borrowed."""
        with_room = ({*self.account.with_room(slot, amount)} for slot, amount in self.units.items())
        return bool({*self._branches(other)[0]}.intersection(*with_room))

    def _by_rank(self, ordered: list[Hold], entitled: Collection[Account], may_borrow: bool) -> Iterator[Hold]:
        threshold = dig(self.policy, "borrowWithinCohort", "maxPriorityThreshold", default=self.ticket.priority)
        highest = min(threshold, self.ticket.priority - 1)
        for hold in ordered:
            yields_to_borrower = preempts_to_borrow(self.policy) and hold.ticket.priority <= highest
            if hold.account is self.account or (
                (hold.account in entitled or yields_to_borrower or not may_borrow)
                and all(each.borrows(self.short) for each in self._branches(hold.account)[1])
            ):
                yield hold

    # With fair sharing

    def _by_share(self, candidates: list[Hold], strategies: Collection[str]) -> Iterator[Hold]:
        """From whoever has the largest share, while the strategy finds that fair. The next gets what it passed over."""
        is_within_quota = self._is_within_quota(self.short)
        for number, strategy in enumerate(strategies):
            left: dict[Account, list[Hold]] = {}
            for hold in reversed(candidates):
                left.setdefault(hold.account, []).append(hold)
            candidates = []
            while account := self._largest_borrower(left):
                while left[account]:
                    hold = left[account].pop()
                    rule = INITIAL_SHARE if number else strategy
                    if account is self.account or is_within_quota or self._is_fair(hold, rule):
                        yield hold
                        break
                    candidates.append(hold)
                if number:  # A second strategy tries each queue once.
                    del left[account]

    def _largest_borrower(self, left: Mapping[Account, list[Hold]]) -> Account | None:
        def rank(account: Account) -> list[tuple[tuple[bool, float], bool]]:
            # At a tie a cohort goes before a queue, and then the more expendable work goes first.
            return [(each.share(), each is not account) for each in reversed(account.path[:-1])]

        eligible = [
            account
            for account, holds in left.items()
            if holds and all(each.borrows([*each.usage]) for each in self._branches(account)[1])
        ]
        eligible.sort(key=lambda account: self._expendability(left[account][-1]))
        with self.account.holding(self.units):
            return max(eligible, key=rank, default=None)

    def _is_fair(self, hold: Hold, strategy: str) -> bool:
        mine, theirs = (branch[-1] for branch in self._branches(hold.account))
        with self.account.holding(self.units), without([hold] if strategy == FINAL_SHARE else []):
            return mine.share() <= theirs.share() if strategy == FINAL_SHARE else mine.share() < theirs.share()
