"""Which flavors the head of a queue would get, and at whose cost, as in Kueue's pkg/scheduler/flavorassigner."""

from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from ..accounts import Account, Slot, Units, in_units
from ..cluster_queue import STRICT_FIFO, ClusterQueue, preempts_to_borrow, reclaims
from ..demand import Demand
from ..fit import charge_in, refusal
from .line import Line
from .preemption import Claim
from .setting import Setting
from .tickets import Hold, Ticket, without


class _Mode(IntEnum):
    """How a flavor can take work, from the worst way to the best."""

    NO_FIT = 0
    NO_VICTIMS = 1
    PREEMPT = 2
    RECLAIM = 3
    FIT = 4


class Offer(NamedTuple):
    """A head, with the flavors that it would get."""

    line: Line
    ticket: Ticket
    units: Units
    borrows: int
    """How far up the tree it has to go for quota."""
    victims: list[Hold] | None
    """None if it fits as things are, and empty if evicting would not make room."""


class Assigner:
    def __init__(self, setting: Setting, holds: Mapping[Account, Collection[Hold]]) -> None:
        self._setting = setting
        self._holds = holds
        self.steps = 0
        """How much work the search for victims has been."""

    def offer(self, line: Line, ticket: Ticket) -> Offer | None:
        """Each pod set gets a flavor in each resource group. None if one of them can get none."""
        if line.queue.strategy == STRICT_FIFO and self._setting.blocks(ticket):
            return None
        wanted = _flavors_for(line.queue, ticket.demand)
        # The commonest case by far, in which there is nothing to weigh.
        if len(wanted) == 1 and not line.account.parent and not line.queue.preempts:
            fitting = next(filter(line.account.has_room, wanted[0]), None)
            return Offer(line, ticket, fitting, 0, None) if fitting else None
        units: Units = {}
        short: list[Slot] = []
        borrows = 0
        for flavors in wanted:
            choices = ({slot: units.get(slot, 0) + amount for slot, amount in each.items()} for each in flavors)
            mode, height, chosen = self._best_flavor(line, ticket, choices if units else flavors)
            if mode is _Mode.NO_FIT:
                return None
            if mode is not _Mode.FIT:
                short += (slot for slot, amount in chosen.items() if amount > line.account.available(slot))
            units, borrows = units | chosen, max(borrows, height)
        return Offer(line, ticket, units, borrows, self._victims(line, ticket, units, short) if short else None)

    def _best_flavor(self, line: Line, ticket: Ticket, flavors: Iterable[Units]) -> tuple[_Mode, int, Units]:
        """The first that is good enough by the queue's flavorFungibility, or else the best."""
        fungibility = line.queue.other_spec.get("flavorFungibility") or {}

        def merit(way: tuple[_Mode, int] | tuple[_Mode, int, Units]) -> tuple[int, ...]:
            rather_preempts = fungibility.get("preference") == "PreemptionOverBorrowing"
            return min(way[0], _Mode.PREEMPT), -way[1] * rather_preempts, way[0], -way[1]

        best: tuple[_Mode, int, Units] = _Mode.NO_FIT, 0, {}
        for units in flavors:
            ways = {self._way(line, ticket, slot, amount) for slot, amount in units.items()}
            mode, height = min(ways, key=merit) if len(ways) > 1 else next(iter(ways))
            way = mode, max(each for _, each in ways), units
            may_preempt = mode > _Mode.NO_VICTIMS and fungibility.get("whenCanPreempt") == "MayStopSearch"
            shuns_borrowing = height and fungibility.get("whenCanBorrow") == "TryNextFlavor"
            if (mode is _Mode.FIT or may_preempt) and not shuns_borrowing:
                return way
            best = max(best, way, key=merit) if mode else best
        return best

    def _way(self, line: Line, ticket: Ticket, slot: Slot, amount: int) -> tuple[_Mode, int]:
        account, policy = line.account, line.queue.preemption
        lender = next(account.with_room(slot, amount), account.root) if account.parent else account
        if amount <= account.available(slot):
            return _Mode.FIT, lender.height
        reclaims_fairly = self._setting.fair_strategies and reclaims(policy)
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
        self.steps += (len(self._holds) + len(self._holds[line.account])) // 10 + len(candidates)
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


def has_room(line: Line, demand: Demand) -> bool:
    """False only if it cannot fit. Several pod sets may each have room, and not all together."""
    return all(any(map(line.account.has_room, flavors)) for flavors in _flavors_for(line.queue, demand))
