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
        self._weight = dig(other_spec, "fairSharing", "weight", default=1)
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
                before, kept = account.usage[slot], account._kept[slot]
                account.usage[slot] = after = before + change
                if kept:
                    change = max(after, kept) - max(before, kept)

    def available(self, slot: Slot, *, if_empty: bool = False) -> int:
        """What new work can have without preempting, or else if no work held any. It can be negative."""
        quota, usage = self.quota[slot], 0 if if_empty else self.usage[slot]
        if self.parent is None:
            return quota - usage
        kept, from_parent = self._kept[slot], self.parent.available(slot, if_empty=if_empty)
        if slot in self.borrowing_limit:
            from_parent = min(from_parent, quota - max(usage, kept) + self.borrowing_limit[slot])
        return max(kept - usage, 0) + from_parent

    def has_room(self, units: Units) -> bool:
        for slot, amount in units.items():  # noqa: SIM110 # A forecast asks this so often that a generator shows.
            if amount > self.available(slot):
                return False
        return True

    @contextmanager
    def holding(self, units: Units) -> Iterator[None]:
        """Count this much more as reserved, for the length of a `with` block."""
        self.add(units)
        yield
        self.add(units, -1)

    def borrows(self, slots: Collection[Slot]) -> bool:
        return any(self.usage[slot] > self.quota[slot] for slot in slots)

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
        borrowed: dict[str, int] = defaultdict(int)
        for slot, usage in self.usage.items():
            borrowed[slot[1]] += max(usage - self.quota[slot], 0)
        lendable = self.parent._lendable if self.parent else {}
        part = max((amount / lendable[name] for name, amount in borrowed.items() if lendable.get(name)), default=0)
        return (False, part / self._fair_weight) if self._fair_weight else (part > 0, part)

    @cached_property
    def _fair_weight(self) -> float:
        return float(Quantity.parse(self._weight).value)

    @cached_property
    def _lendable(self) -> dict[str, int]:
        lendable: dict[str, int] = defaultdict(int)
        for slot in [*self.root.quota]:
            lendable[slot[1]] += self.available(slot, if_empty=True)
        return lendable
