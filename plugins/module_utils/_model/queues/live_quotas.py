"""The quotas of a live ClusterQueue. Nothing else parses them."""

from __future__ import annotations

from dataclasses import dataclass

from ..._json import JSON, dig
from ..amounts import Amounts, in_order, read_amounts, total


@dataclass(frozen=True)
class FlavorQuota:
    """One flavor of one resource group."""

    flavor: str
    budget: Amounts
    ceiling: Amounts
    """With what a cohort may lend. A resource that is missing has no bound that the queue alone shows."""
    reserved: Amounts
    used: Amounts


def resource_groups(queue: JSON | None) -> tuple[tuple[FlavorQuota, ...], ...]:
    groups = dig(queue, "spec", "resourceGroups", default=())
    return tuple(tuple(_flavor_quota(queue, flavor) for flavor in group["flavors"]) for group in groups)


def flavor_quotas(queue: JSON | None) -> list[FlavorQuota]:
    """In the order in which Kueue tries them."""
    return [quota for group in resource_groups(queue) for quota in group]


def flavor_budgets(queue: JSON | None) -> dict[str, Amounts]:
    return {quota.flavor: quota.budget for quota in flavor_quotas(queue)}


def quota_of(queue: JSON | None) -> Amounts:
    """Summed over its flavors."""
    return in_order(total(flavor_budgets(queue).values()))


def _flavor_quota(queue: JSON | None, flavor: JSON) -> FlavorQuota:
    def column(entry: JSON, key: str) -> Amounts:
        return read_amounts({each["name"]: each[key] for each in entry.get("resources", ()) if key in each})

    def status(key: str) -> Amounts:
        entry: JSON = next((e for e in dig(queue, "status", key, default=()) if e["name"] == flavor["name"]), {})
        return column(entry, "total")

    budget = ceiling = column(flavor, "nominalQuota")
    if dig(queue, "spec", "cohortName"):
        ceiling = {name: budget[name] + limit for name, limit in column(flavor, "borrowingLimit").items()}
    return FlavorQuota(flavor["name"], budget, ceiling, status("flavorsReservation"), status("flavorsUsage"))
