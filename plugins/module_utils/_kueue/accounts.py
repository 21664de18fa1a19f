"""Who has which quota, and how much of it is reserved, in a tree of cohorts.

The arithmetic is that of Kueue's pkg/cache/scheduler/resource_node.go and fair_sharing.go.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from .._base.amounts import Amounts, smallest_unit
from .._base.objects import JSON, dig
from .._base.quantity import Quantity
from .cluster_queue import Groups

Slot = tuple[str, str]
"""A flavor and a resource."""
Units = dict[Slot, int]
"""Amounts as Kueue counts them: CPU in thousandths, and all else in whole units."""


def in_units(by_flavor: Iterable[tuple[str, Amounts]]) -> Units:
    return {
        (flavor, resource): math.ceil(amount.value / smallest_unit(resource))
        for flavor, amounts in by_flavor
        for resource, amount in amounts.items()
    }


class Account:
    """The quota and usage of a ClusterQueue or a cohort. Once its tree is whole, call `add_up` on the root."""

    def __init__(self, groups: Groups, other_spec: JSON, parent: Account | None) -> None:
        quotas = [quota for group in groups for quota in group]
        self.parent = parent
        self.children: list[Account] = []
        self.path: list[Account] = [self, *(parent.path if parent else ())]
        """The accounts from here up to the root."""
        self.root = self.path[-1]
        self.quota = defaultdict(int, in_units((each.flavor.name, each.nominal) for each in quotas))
        """Its own quota, and what its children lend."""
        self.usage: Units = defaultdict(int)
        self.borrowing_limit = in_units((each.flavor.name, each.borrowing_limit) for each in quotas)
        self._lending_limit = in_units((each.flavor.name, each.lending_limit) for each in quotas)
        self._kept: Units = defaultdict(int)
        self._paths_apart: dict[Account, tuple[list[Account], list[Account]]] = {}
        self._weight = dig(other_spec, "fairSharing", "weight", default=1)
        self._share: tuple[bool, float] | None = None
        if parent:
            parent.children.append(self)

    def add_up(self) -> None:
        for child in self.children:
            child.add_up()
            for slot, amount in child.quota.items():
                self.quota[slot] += amount - child._kept[slot]
        for slot, limit in self._lending_limit.items():
            self._kept[slot] = max(self.quota[slot] - limit, 0)

    def add(self, units: Units, sign: int = 1) -> None:
        """Count this much as reserved. A parent counts only what goes beyond the quota that its child never lends."""
        for slot, amount in units.items():
            change = amount * sign
            for account in self.path:
                account.usage[slot] += change
                account._share = None
                if account._lending_limit and (kept := account._kept[slot]):
                    after = account.usage[slot]
                    change = max(after, kept) - max(after - change, kept)

    def available(self, slot: Slot, *, if_empty: bool = False) -> int:
        """What new work can have without preempting, or else if no work held any. It can be negative."""
        quota, usage = self.quota[slot], 0 if if_empty else self.usage[slot]
        if self.parent is None:
            return quota - usage
        from_parent = self.parent.available(slot, if_empty=if_empty)
        if not (self._lending_limit or self.borrowing_limit):
            return from_parent
        kept = self._kept[slot]
        if slot in self.borrowing_limit:
            from_parent = min(from_parent, quota - max(usage, kept) + self.borrowing_limit[slot])
        return max(kept - usage, 0) + from_parent

    def has_room(self, units: Units) -> bool:
        for slot, amount in units.items():  # noqa: SIM110 # A forecast asks this so often that a generator shows.
            if amount and amount > self.available(slot):
                return False
        return True

    @contextmanager
    def holding(self, units: Units) -> Iterator[None]:
        """Count this much more as reserved, for the length of a `with` block."""
        self.add(units)
        yield
        self.add(units, -1)

    def borrows(self, slots: Collection[Slot]) -> bool:
        for slot in slots:  # noqa: SIM110
            if self.usage[slot] > self.quota[slot]:
                return True
        return False

    def room_within_share(self, slot: Slot, *, shares_fairly: bool) -> float:
        """Bound what it can take by preempting in other queues without a higher priority than theirs.

        That is what keeps it, or a cohort above it, within its quota. Under fair sharing, the share of the neighbour
        that borrows most comes on top.
        """
        most, kept_below = -math.inf, 0
        for account in self.path[:-1]:
            room: float = account.quota[slot] - account.usage[slot] + kept_below
            if shares_fairly and account.parent:
                rivals = [each._share or each.share() for each in account.parent.children if each is not account]
                is_unbounded, share = max(rivals, default=(False, 0))
                lendable = account.parent._lendable[slot[1]]
                room += math.inf if is_unbounded else math.ceil(share * account._fair_weight * lendable)
            most, kept_below = max(most, room), kept_below + account._kept[slot]
        return most

    def paths_apart(self, other: Account) -> tuple[list[Account], list[Account]]:
        """Its path upwards and that of another account, each short of their least common ancestor."""
        if other not in self._paths_apart:
            shared = len({*self.path} & {*other.path})
            self._paths_apart[other] = self.path[:-shared], other.path[:-shared]
        return self._paths_apart[other]

    def with_room(self, slot: Slot, amount: int) -> Iterator[Account]:
        """The accounts from here upwards whose own quota would cover that much more."""
        for account in self.path:
            if account.usage[slot] + amount <= account.quota[slot]:
                yield account
            amount = max(amount - max(account._kept[slot] - account.usage[slot], 0), 0)

    @cached_property
    def height(self) -> int:
        return max((child.height + 1 for child in self.children), default=0)

    def share(self) -> tuple[bool, float]:
        """Its weighted share in fair sharing: the largest part that it borrows of any resource. Weight 0 sorts last."""
        if self._share is None:
            self._share = self._work_out_share({}, 1)
        return self._share

    def share_with(self, units: Units, sign: int = 1, *, held_by: Account | None = None) -> tuple[bool, float]:
        """Its share if it held this much more or less, or else if an account below it did."""
        if held_by is None or held_by is self:
            return self._work_out_share(units, sign)
        held_by.add(units, sign)
        share = self.share()
        held_by.add(units, -sign)
        return share

    def _work_out_share(self, change: Units, sign: int) -> tuple[bool, float]:
        part, usage = 0.0, self.usage
        for lendable, quotas in self._by_resource:
            borrowed = 0
            for slot, quota in quotas:
                if (above := usage[slot] + sign * change.get(slot, 0) - quota) > 0:
                    borrowed += above
            if borrowed > part * lendable:
                part = borrowed / lendable
        return (False, part / self._fair_weight) if self._fair_weight else (part > 0, part)

    @cached_property
    def _by_resource(self) -> list[tuple[int, list[tuple[Slot, int]]]]:
        """For each resource that its parent can lend: how much, and its own quota in each flavor."""
        return [
            (lendable, [(slot, self.quota[slot]) for slot in [*self.root.quota] if slot[1] == resource])
            for resource, lendable in ([*self.parent._lendable.items()] if self.parent else ())
            if lendable
        ]

    @cached_property
    def _fair_weight(self) -> float:
        return float(Quantity.parse(self._weight).value)

    @cached_property
    def _lendable(self) -> dict[str, int]:
        lendable: dict[str, int] = defaultdict(int)
        for slot in [*self.root.quota]:
            lendable[slot[1]] += self.available(slot, if_empty=True)
        return lendable
