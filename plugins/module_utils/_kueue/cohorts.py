"""Cohorts, and the quota that their ClusterQueues can get from each other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

from .._base.amounts import Amounts, exceeding, smallest_unit
from .._base.checks import repeated
from .._base.objects import JSON, name_of
from .._base.quantity import Quantity
from .accounts import Account, in_units
from .cluster_queue import ClusterQueue, Groups, Quota, Reach, groups_as_json, groups_from_json, with_quotas
from .fields import unknown_fields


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


def way_up(name: str, cohorts: Mapping[str, Cohort]) -> list[str]:
    """The names from this cohort up to its root. Under a cycle, they end with the first that comes again."""
    way = [name]
    while way[-1] not in way[:-1] and (parent := cohorts.get(way[-1], Cohort("")).parent):
        way.append(parent)
    return way


def cycle_above(name: str, cohorts: Mapping[str, Cohort]) -> list[str]:
    """The names from this cohort upwards, if they come back to one of them. Kueue admits nothing under a cycle."""
    way = way_up(name, cohorts)
    return way if way[-1] in way[:-1] else []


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


def empty_accounts(queues: Mapping[str, ClusterQueue], cohorts: Iterable[Cohort]) -> dict[str, Account]:
    """The account of each queue that is not under a cycle. Give all the queues of their cohorts, and every Cohort."""
    objects = {cohort.name: cohort for cohort in cohorts}

    @cache
    def of_cohort(name: str | None) -> Account | None:
        if name is None:
            return None
        cohort = objects.get(name, Cohort(name))
        return Account(cohort.groups, cohort.other_spec, of_cohort(cohort.parent))

    accounts = {
        key: Account(queue.groups, queue.other_spec, of_cohort(queue.cohort))
        for key, queue in queues.items()
        if not (queue.cohort and cycle_above(queue.cohort, objects))
    }
    # A cohort without queues still lends its quota to its parent.
    for name in (name for name in objects if not cycle_above(name, objects)):
        of_cohort(name)
    for root in {account.root for account in accounts.values()}:
        root.add_up()
    return accounts


def with_cohorts(queues: Mapping[str, ClusterQueue], cohorts: Iterable[Cohort]) -> dict[str, ClusterQueue]:
    """The queues, each knowing what it can borrow. Give all the queues of their cohorts, and every Cohort."""
    objects = {cohort.name: cohort for cohort in cohorts}
    accounts = empty_accounts({key: queue for key, queue in queues.items() if queue.cohort}, objects.values())
    waiting = Counter[Account]()
    for key, account in accounts.items():
        account.add(in_units((quota.flavor.name, quota.reserved) for quota in queues[key].quotas))
        waiting[account.root] += queues[key].counts.pending
    # A queue with no quota of its own spells an amount as its lenders do.
    groups = [group for each in objects.values() for group in each.groups]
    groups += (group for each in queues.values() for group in each.groups)
    spelt = {name: amount for group in groups for quota in group for name, amount in quota.nominal.items() if amount}

    def available(account: Account, quota: Quota, *, if_empty: bool) -> Amounts:
        return {
            name: Quantity(
                max(account.available((quota.flavor.name, name), if_empty=if_empty), 0) * smallest_unit(name),
                (own or spelt.get(name, own)).notation,
            )
            for name, own in quota.nominal.items()
        }

    def sharing(queue: ClusterQueue, account: Account) -> ClusterQueue:
        def reaching(quota: Quota) -> Quota:
            reach = Reach(available(account, quota, if_empty=True), available(account, quota, if_empty=False))
            return replace(quota, reach=reach)

        contested = waiting[account.root] > queue.counts.pending
        above = (objects[name] for name in way_up(queue.cohort or "", objects) if name in objects)
        unknown = tuple(name for cohort in above for name in unknown_fields("Cohort", cohort.other_spec))
        return replace(queue, groups=with_quotas(queue.groups, reaching), contested=contested, unknown_above=unknown)

    return {key: sharing(queue, accounts[key]) if key in accounts else queue for key, queue in queues.items()}
