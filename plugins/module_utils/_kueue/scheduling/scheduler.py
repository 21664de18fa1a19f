"""Kueue's scheduling cycle, as in its pkg/scheduler: each queue offers its head, and the heads are served in order.

Some of what Kueue does depends on timing: who wins a tie, whose Pods stop first, when waiting work is tried again. A
run draws those from `chance`, so that several runs show what is certain and what is not.
"""

from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum
from functools import lru_cache, partial
from random import Random
from typing import NamedTuple

from ..accounts import Account, Slot, Units, in_units
from ..cluster_queue import STRICT_FIFO, ClusterQueue
from ..cohorts import empty_accounts
from ..demand import Demand
from ..fit import charge_in, refusal
from .line import Line
from .preemption import Claim, preempts_to_borrow
from .setting import Setting
from .tickets import Hold, Ticket, without

# How likely it is that something comes between two cycles, and not once nothing else moves.
_HASTES = (0, 0.1, 0.3, 0.7)


class OutOfSteps(Exception):
    """The run has done as much work as it was allowed."""


class _Mode(IntEnum):
    """How a flavor can take work, from the worst way to the best."""

    NO_FIT = 0
    NO_VICTIMS = 1
    PREEMPT = 2
    RECLAIM = 3
    FIT = 4


class _Offer(NamedTuple):
    """A head, with the flavors that it would get."""

    line: Line
    ticket: Ticket
    units: Units
    borrows: int
    """How far up the tree it has to go for quota."""
    victims: list[Hold] | None
    """None if it fits as things are, and empty if evicting would not make room."""


class Scheduler:
    def __init__(self, setting: Setting, chance: Random, steps: int, patience: int = 0) -> None:
        """`steps` bounds the work, since preemption can go round in circles. See `Line` for `patience`."""
        self.steps = steps
        self.evicted: set[Ticket] = set()
        self._setting, self._chance = setting, chance
        self._haste = chance.choice(_HASTES)
        # Of work that is admitted within one second, Kueue may or may not know which is the newer.
        self._tick = chance.choice((0, 1e-4))
        accounts = empty_accounts(setting.queues, setting.cohorts)
        self._lines = {name: Line(setting.queues[name], account, patience) for name, account in accounts.items()}
        self._holds: dict[Account, dict[Hold, None]] = {account: {} for account in accounts.values()}
        self._leaving: list[Hold] = []

    @property
    def holds(self) -> Iterator[Hold]:
        return (hold for holds in self._holds.values() for hold in holds)

    @property
    def has_waiting(self) -> bool:
        return any(self._lines.values())

    def enqueue(self, tickets: Iterable[Ticket]) -> None:
        """Give a queue's tickets at once and in their order, and only those that line up in the setting."""
        for ticket in tickets:
            self._lines[ticket.queue].add(ticket)

    def hold(self, ticket: Ticket, units: Units, reserved_at: float, is_evicted: bool = False) -> Hold | None:
        """None if its queue does not exist, or is under a cycle."""
        line = self._lines.get(ticket.queue)
        return None if line is None else self._count(Hold(ticket, line.account, units, reserved_at, is_evicted))

    def release(self, hold: Hold) -> None:
        if self._holds[hold.account].pop(hold, False) is None:
            hold.account.add(hold.units, -1)

    def settle(self, now: float) -> list[Hold]:
        """Quota has changed or was freed. Go on until nothing moves, and return what was admitted.

        Between two cycles, evicted work may give its quota back, or work that was set aside may be tried again.
        """
        admitted: list[Hold] = []
        is_wake_due, chance = True, self._chance
        while True:
            is_interrupted = (is_wake_due or self._leaving) and self._haste and chance.random() < self._haste
            if not is_interrupted and self._cycle(now, admitted):
                continue
            if self._leaving and not (is_wake_due and chance.getrandbits(1)):
                self._let_go()
                is_wake_due = True
            elif is_wake_due:
                for line in self._lines.values():
                    self.steps -= len(line) // 10
                    line.wake()
                is_wake_due = False
            else:
                return admitted

    def _let_go(self) -> None:
        """One of the evicted, or all of them."""
        self._chance.shuffle(self._leaving)
        count = self._chance.choice((1, len(self._leaving)))
        gone, self._leaving = self._leaving[:count], self._leaving[count:]
        for hold in gone:
            self.release(hold)
            if self._setting.lines_up(hold.ticket):
                self._lines[hold.ticket.queue].add_evicted(hold.ticket)

    def _count(self, hold: Hold) -> Hold:
        hold.account.add(hold.units)
        self._holds[hold.account][hold] = None
        self._leaving += [hold] * hold.is_evicted
        return hold

    def _cycle(self, now: float, admitted: list[Hold]) -> bool:
        """Whether anything moved."""
        has_moved, offers = False, []
        for line in self._lines.values():
            line.pass_over(partial(_has_room, line))
            if ticket := line.head:
                self.steps -= 1
                if offer := self._offer(line, ticket):
                    offers.append(offer)
                else:
                    has_moved |= line.set_head_aside()
        if self.steps < 0:
            raise OutOfSteps
        return (bool(offers) and self._serve(offers, now, admitted)) or has_moved

    def _serve(self, offers: list[_Offer], now: float, admitted: list[Hold]) -> bool:
        """Quota that an earlier head counts on is closed to the later ones, for this cycle."""
        has_moved, spoken_for, going = False, list[tuple[Account, Units, int]](), set[Hold]()
        for number, (line, ticket, units, borrows, victims) in enumerate(self._in_order(offers)):
            account, changes = line.account, []
            if victims == []:
                has_moved |= line.set_head_aside()
                if len(offers) > 1 and line.queue.preemption.get("reclaimWithinCohort") != "Any":
                    changes = [(account, _kept_free(account, units, borrows), 1)]
            elif not number or (going.isdisjoint(victims or ()) and _fits_without(account, units, victims or ())):
                has_moved |= not victims or not all(each.is_evicted for each in victims)
                if victims:
                    self._evict(line, victims)
                    going.update(victims)
                    changes = [(account, units, 1), *((each.account, each.units, -1) for each in victims)]
                else:
                    line.take_head()
                    admitted.append(self._count(Hold(ticket, account, units, now + len(admitted) * self._tick)))
            for account, units, sign in changes:
                account.add(units, sign)
            spoken_for += changes
        for account, units, sign in spoken_for:
            account.add(units, -sign)
        return has_moved

    def _evict(self, line: Line, victims: list[Hold]) -> None:
        line.keep_head()
        for hold in victims:
            self._leaving += [hold] * (not hold.is_evicted)
            hold.is_evicted = True
            self.evicted.add(hold.ticket)

    def _in_order(self, offers: list[_Offer]) -> Iterable[_Offer]:
        if len(offers) == 1:
            return offers
        self._chance.shuffle(offers)
        if self._setting.fair_strategies:
            return self._by_share(offers)
        return sorted(offers, key=lambda each: (each.borrows, each.ticket.turn[:2]))

    def _by_share(self, offers: list[_Offer]) -> Iterator[_Offer]:
        """In each cohort, the child whose share would be smallest wins. Shares change as the winners are served."""

        def standing(offer: _Offer, child: Account) -> tuple[bool, tuple[bool, float], tuple[int, str]]:
            with offer.line.account.holding(offer.units):
                return child.borrows(offer.units), child.share(), offer.ticket.turn[:2]

        def winner(account: Account) -> _Offer | None:
            entrants = [(offer, child) for child in account.children if (offer := winner(child))]
            return min(entrants, key=lambda each: standing(*each))[0] if entrants else left.get(account)

        left = {offer.line.account: offer for offer in offers}
        while left and (offer := winner(next(iter(left)).root)):
            self.steps -= len(left)
            yield left.pop(offer.line.account)

    def _offer(self, line: Line, ticket: Ticket) -> _Offer | None:
        """Each pod set gets a flavor in each resource group. None if one of them can get none."""
        if line.queue.strategy == STRICT_FIFO and self._setting.blocks(ticket):
            return None
        units: Units = {}
        short: list[Slot] = []
        borrows = 0
        for flavors in _flavors_for(line.queue, ticket.demand):
            choices = ({slot: units.get(slot, 0) + amount for slot, amount in each.items()} for each in flavors)
            mode, height, chosen = self._best_flavor(line, ticket, choices if units else flavors)
            if mode is _Mode.NO_FIT:
                return None
            if mode is not _Mode.FIT:
                short += (slot for slot, amount in chosen.items() if amount > line.account.available(slot))
            units, borrows = units | chosen, max(borrows, height)
        return _Offer(line, ticket, units, borrows, self._victims(line, ticket, units, short) if short else None)

    def _best_flavor(self, line: Line, ticket: Ticket, flavors: Iterable[Units]) -> tuple[_Mode, int, Units]:
        """The first that is good enough by the queue's flavorFungibility, or else the best."""
        fungibility = line.queue.other_spec.get("flavorFungibility") or {}

        def merit(way: tuple[_Mode, int] | tuple[_Mode, int, Units]) -> tuple[int, ...]:
            shuns_borrowing = fungibility.get("preference") == "PreemptionOverBorrowing"
            return min(way[0], _Mode.PREEMPT), -way[1] * shuns_borrowing, way[0], -way[1]

        best: tuple[_Mode, int, Units] = _Mode.NO_FIT, 0, {}
        for units in flavors:
            ways = {self._way(line, ticket, slot, amount) for slot, amount in units.items()}
            mode, height = min(ways, key=merit) if len(ways) > 1 else next(iter(ways))
            way = mode, max(each for _, each in ways), units
            may_preempt = mode > _Mode.NO_VICTIMS and fungibility.get("whenCanPreempt") == "MayStopSearch"
            if (mode is _Mode.FIT or may_preempt) and not (
                height and fungibility.get("whenCanBorrow") == "TryNextFlavor"
            ):
                return way
            best = max(best, way, key=merit) if mode else best
        return best

    def _way(self, line: Line, ticket: Ticket, slot: Slot, amount: int) -> tuple[_Mode, int]:
        account, policy = line.account, line.queue.preemption
        lender = next(account.with_room(slot, amount), account.root) if account.parent else account
        if amount <= account.available(slot):
            return _Mode.FIT, lender.height
        reclaims_fairly = self._setting.fair_strategies and policy.get("reclaimWithinCohort", "Never") != "Never"
        may_evict = amount <= account.quota[slot] or lender.parent or preempts_to_borrow(policy) or reclaims_fairly
        if not may_evict or amount > account.available(slot, if_empty=True):
            return _Mode.NO_FIT, 0
        if not (victims := self._victims(line, ticket, {slot: amount}, [slot])):
            return _Mode.NO_VICTIMS, lender.height
        with without(victims):
            lender = next(account.with_room(slot, amount), account.root)
        return _Mode.PREEMPT if any(each.account is account for each in victims) else _Mode.RECLAIM, lender.height

    def _victims(self, line: Line, ticket: Ticket, units: Units, short: list[Slot]) -> list[Hold]:
        if not line.queue.preempts:
            return []
        claim = Claim(ticket, line.account, line.queue.preemption, units, short)
        candidates = claim.candidates(self._holds)
        self.steps -= (len(self._holds) + len(self._holds[line.account])) // 10 + len(candidates)
        return claim.victims(candidates, self._setting.fair_strategies) if candidates else []


@lru_cache(maxsize=4096)
def _flavors_for(queue: ClusterQueue, demand: Demand) -> list[list[Units]]:
    """For each pod set and each resource group that it draws on, its charge in each flavor that suits it."""
    charges = ((pod_set, group, charge_in(group[0], pod_set)) for pod_set in demand.pod_sets for group in queue.groups)
    return [
        [
            in_units([(quota.flavor.name, charge)])
            for quota in group
            if not refusal(queue, quota, pod_set, charge, if_empty=True)
        ]
        for pod_set, group, charge in charges
        if charge
    ]


def _has_room(line: Line, demand: Demand) -> bool:
    """False only if it cannot fit. Several pod sets may each have room, and not all together."""
    return all(any(map(line.account.has_room, flavors)) for flavors in _flavors_for(line.queue, demand))


def _fits_without(account: Account, units: Units, victims: Collection[Hold]) -> bool:
    with without(victims):
        return account.has_room(units)


def _kept_free(account: Account, units: Units, borrows: int) -> Units:
    """What Kueue keeps from borrowers, for a head that does not fit and could not take it back."""

    def room(slot: Slot, amount: int) -> int:
        own = account.quota[slot] - account.usage[slot]
        if not borrows:
            return max(own, 0)
        return own + account.borrowing_limit[slot] if slot in account.borrowing_limit else amount

    return {slot: min(amount, room(slot, amount)) for slot, amount in units.items()}
