"""Kueue's scheduling cycle, as in its pkg/scheduler: each queue offers its head, and the heads are served in order.

Some of what Kueue does depends on timing: who wins a tie, whose Pods stop first, when waiting work is tried again. A
run draws those from `chance`, so that several runs show what is certain and what is not.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from random import Random

from ..accounts import Account, Slot, Units
from ..cohorts import empty_accounts
from .assignment import Assigner, Offer, has_room
from .line import Line
from .setting import Setting
from .tickets import Hold, Ticket, without

# How likely it is that something comes between two cycles, and not once nothing else moves.
_HASTES = (0, 0.1, 0.3, 0.7)


class OutOfSteps(Exception):
    """The run has done as much work as it was allowed."""


class Scheduler:
    def __init__(self, setting: Setting, chance: Random, steps: int, patience: int = 0) -> None:
        """`steps` bounds the work, since preemption can go round in circles. See `Line` for `patience`."""
        self._steps = steps
        self.evicted: set[Ticket] = set()
        self._setting, self._chance = setting, chance
        self._haste = chance.choice(_HASTES)
        # Of work that is admitted within one second, Kueue may or may not know which is the newer.
        self._tick = chance.choice((0, 1e-4))
        accounts = empty_accounts(setting.queues, setting.cohorts)
        self._lines = {name: Line(setting.queues[name], account, patience) for name, account in accounts.items()}
        self._holds: dict[Account, dict[Hold, None]] = {account: {} for account in accounts.values()}
        self._leaving: list[Hold] = []
        self._assigner = Assigner(setting, self._holds)

    @property
    def steps(self) -> int:
        """How many steps the run has left."""
        return self._steps - self._assigner.steps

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
        """Count quota that a ticket holds already. None if its queue does not exist, or is under a cycle."""
        line = self._lines.get(ticket.queue)
        return None if line is None else self._count(Hold(ticket, line.account, units, reserved_at, is_evicted))

    def release(self, hold: Hold) -> None:
        """Give its quota back, unless an eviction has done so."""
        if hold in self._holds[hold.account]:
            del self._holds[hold.account][hold]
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
                    self._steps -= len(line) // 10
                    line.wake()
                is_wake_due = False
            else:
                return admitted

    def _let_go(self) -> None:
        """Release one of the evicted holds, or all of them, and put their work back in line."""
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
        if hold.is_evicted:
            self._leaving.append(hold)
        return hold

    def _cycle(self, now: float, admitted: list[Hold]) -> bool:
        """Try the head of each queue once. Returns whether anything moved."""
        has_moved, offers = False, []
        for line in self._lines.values():
            line.pass_over(partial(has_room, line))
            if ticket := line.head:
                self._steps -= 1
                if offer := self._assigner.offer(line, ticket):
                    offers.append(offer)
                else:
                    has_moved |= line.set_head_aside()
        if self.steps < 0:
            raise OutOfSteps
        return (bool(offers) and self._serve(offers, now, admitted)) or has_moved

    def _serve(self, offers: list[Offer], now: float, admitted: list[Hold]) -> bool:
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
            if not hold.is_evicted:
                self._leaving.append(hold)
            hold.is_evicted = True
            self.evicted.add(hold.ticket)

    def _in_order(self, offers: list[Offer]) -> Iterable[Offer]:
        if len(offers) == 1:
            return offers
        self._chance.shuffle(offers)
        if self._setting.fair_strategies:
            return self._by_share(offers)
        return sorted(offers, key=lambda each: (each.borrows, each.ticket.turn[:2]))

    def _by_share(self, offers: list[Offer]) -> Iterator[Offer]:
        """In each cohort, the child whose share would be smallest wins. Shares change as the winners are served."""

        def standing(offer: Offer, child: Account) -> tuple[bool, tuple[bool, float], tuple[int, str]]:
            with offer.line.account.holding(offer.units):
                return child.borrows(offer.units), child.share(), offer.ticket.turn[:2]

        def winner(account: Account) -> Offer | None:
            entrants = [(offer, child) for child in account.children if (offer := winner(child))]
            return min(entrants, key=lambda each: standing(*each))[0] if entrants else left.get(account)

        left = {offer.line.account: offer for offer in offers}
        while left and (offer := winner(next(iter(left)).root)):
            self._steps -= len(left)
            yield left.pop(offer.line.account)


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
