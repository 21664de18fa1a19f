"""Cohorts, and the quota that their ClusterQueues can get from each other.

The arithmetic is that of `available` and `potentialAvailable` in Kueue's pkg/cache/scheduler/resource_node.go.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

from .._base.amounts import Amounts, exceeding, in_whole_units
from .._base.checks import repeated
from .._base.objects import JSON, name_of
from .._base.quantity import ZERO, Quantity
from .cluster_queue import ClusterQueue, Groups, Quota, Reach, groups_as_json, groups_from_json, with_quotas
from .flavors import Flavor

_Slot = tuple[str, str]
"""A flavor and a resource."""


@dataclass(frozen=True)
class Cohort:
    """A Cohort object. A cohort that queues only name has none, and is like one without a parent or quota."""

    name: str
    groups: Groups = ()
    parent: str | None = None
    other_spec: JSON = field(default_factory=dict)

    @classmethod
    def from_json(cls, raw: JSON) -> Self:
        spec = {key: value for key, value in (raw.get("spec") or {}).items() if key != "resourceGroups"}
        return cls(name_of(raw), groups_from_json(raw), spec.pop("parentName", None) or None, spec)

    def spec(self) -> JSON:
        return self.other_spec | {"parentName": self.parent, "resourceGroups": groups_as_json(self.groups)}


def cycle_above(name: str, cohorts: Mapping[str, Cohort]) -> list[str]:
    """The names from this cohort upwards, if they come back to one of them. Kueue admits nothing under a cycle."""
    way = [name]
    while parent := cohorts.get(way[-1], Cohort("")).parent:
        if parent in way:
            return [*way, parent]
        way.append(parent)
    return []


def sharing_faults(groups: Groups, path: str, *, has_parent: bool, is_cohort: bool = False) -> Iterator[str]:
    """The limits and resource groups that Kueue's webhook would refuse."""
    quotas = [quota for group in groups for quota in group]
    if not has_parent and any(quota.borrowing_limit or quota.lending_limit for quota in quotas):
        above = "parent" if is_cohort else "cohort"
        yield f"{path}: it has a borrowing or lending limit, and no {above}. Add a {above}, or remove the limits."
    for quota in () if is_cohort else quotas:
        for name in exceeding(quota.lending_limit, quota.nominal):
            yield (
                f"{path}: its lending limit for {name} is {quota.lending_limit[name]}, above its quota of "
                f"{quota.nominal[name]}. Lend no more than that."
            )
    for name in repeated(quota.flavor.name for quota in quotas):
        yield f"{path}: the flavor {name} is given twice. Keep one."
    for name in repeated(name for group in groups for name in group[0].nominal):
        yield f"{path}: {name} is in two resource groups. Keep it in one."


def with_cohorts(queues: Mapping[str, ClusterQueue], cohorts: Iterable[Cohort]) -> dict[str, ClusterQueue]:
    """The queues, each knowing what it can borrow. Give all the queues of their cohorts, and every Cohort."""
    objects = {cohort.name: cohort for cohort in cohorts}

    @cache
    def node_of(name: str) -> _Node:
        cohort = objects.get(name, Cohort(name))
        return _Node(cohort.groups, node_of(cohort.parent) if cohort.parent else None)

    leaves = {
        key: _Node(queue.groups, node_of(queue.cohort), queue.counts.pending)
        for key, queue in queues.items()
        if queue.cohort and not cycle_above(queue.cohort, objects)
    }
    # A cohort without queues still lends its quota to its parent.
    for name in (name for name in objects if not cycle_above(name, objects)):
        node_of(name)

    def sharing(queue: ClusterQueue, leaf: _Node) -> ClusterQueue:
        groups = with_quotas(queue.groups, lambda quota: replace(quota, reach=leaf.reach(quota)))
        return replace(queue, groups=groups, contested=leaf.root.waiting > leaf.waiting)

    return {key: sharing(queue, leaves[key]) if key in leaves else queue for key, queue in queues.items()}


class _Node:
    """A ClusterQueue or a cohort, in its tree. Ask it only once the tree is whole."""

    def __init__(self, groups: Groups, parent: "_Node | None", pending: int = 0) -> None:
        self._quotas = {quota.flavor.name: quota for group in groups for quota in group}
        self._parent = parent
        self._pending = pending
        self._children: list[_Node] = []
        self._totals: dict[_Slot, tuple[Quantity, Quantity, Quantity]] = {}
        self.root: _Node = parent.root if parent else self
        if parent:
            parent._children.append(self)

    @cached_property
    def waiting(self) -> int:
        return self._pending + sum(child.waiting for child in self._children)

    def reach(self, quota: Quota) -> Reach:
        def each(*, if_empty: bool) -> Amounts:
            found = {name: self._available((quota.flavor.name, name), if_empty) for name in quota.nominal}
            return in_whole_units({name: max(amount, ZERO) for name, amount in found.items()})

        return Reach(each(if_empty=True), each(if_empty=False))

    def _available(self, slot: _Slot, if_empty: bool) -> Quantity:
        quota, kept, usage = self._total(slot)
        usage = ZERO if if_empty else usage
        if self._parent is None:
            return quota - usage
        from_parent = self._parent._available(slot, if_empty)
        if (limit := self._own(slot).borrowing_limit.get(slot[1])) is not None:
            from_parent = min(from_parent, quota - max(usage, kept) + limit)
        return max(kept - usage, ZERO) + from_parent

    def _total(self, slot: _Slot) -> tuple[Quantity, Quantity, Quantity]:
        """Its quota with what its children lend, the part of that which it never lends, and what is held of it."""
        if slot not in self._totals:
            own, resource = self._own(slot), slot[1]
            quota, usage = own.nominal.get(resource, ZERO), own.reserved.get(resource, ZERO)
            for its_quota, its_kept, its_usage in (child._total(slot) for child in self._children):
                quota, usage = quota + its_quota - its_kept, usage + max(its_usage - its_kept, ZERO)
            self._totals[slot] = quota, max(quota - own.lending_limit.get(resource, quota), ZERO), usage
        return self._totals[slot]

    def _own(self, slot: _Slot) -> Quota:
        return self._quotas.get(slot[0]) or Quota(Flavor(slot[0]), {})
