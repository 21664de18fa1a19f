"""The quotas of a live ClusterQueue. Nothing else parses them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .._base.amounts import Amounts, as_strings, in_order, read_amounts, total
from .._base.objects import JSON, condition_of, dig, has_condition, is_terminating, name_of
from .._base.quantity import ZERO
from .pods.placement import Requirement, selector_requirements
from .workloads import Workload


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


@dataclass(frozen=True, eq=False)
class Queue:
    """One reading of it, so what is worked out for it can be kept under its identity."""

    name: str
    waiting: int
    reserving: int
    admitted: int
    is_active: bool
    activity: str
    """What Kueue says of the queue's Active condition."""
    stop_policy: str | None
    is_terminating: bool
    is_strict: bool
    is_concurrent: bool
    selector: tuple[Requirement, ...] | None
    groups: tuple[tuple[FlavorQuota, ...], ...]
    checks: tuple[str, ...]

    @classmethod
    def of(cls, raw: JSON) -> Queue:
        checks = dig(raw, "spec", "admissionChecksStrategy", "admissionChecks", default=())
        return cls(
            name=name_of(raw),
            waiting=dig(raw, "status", "pendingWorkloads", default=0),
            reserving=dig(raw, "status", "reservingWorkloads", default=0),
            admitted=dig(raw, "status", "admittedWorkloads", default=0),
            is_active=has_condition(raw, "Active"),
            activity=condition_of(raw, "Active").get("message") or "Kueue has not looked at it yet",
            stop_policy=stop_policy(raw),
            is_terminating=is_terminating(raw),
            is_strict=dig(raw, "spec", "queueingStrategy") == "StrictFIFO",
            is_concurrent=dig(raw, "spec", "concurrentAdmissionPolicy") is not None,
            selector=selector_requirements(dig(raw, "spec", "namespaceSelector")),
            groups=resource_groups(raw),
            checks=tuple(check["name"] for check in checks),
        )

    @property
    def quotas(self) -> list[FlavorQuota]:
        return [quota for group in self.groups for quota in group]

    @property
    def flavors(self) -> list[str]:
        return [quota.flavor for quota in self.quotas]

    @property
    def budget(self) -> Amounts:
        return in_order(total(quota.budget for quota in self.quotas))

    @property
    def is_open(self) -> bool:
        return self.is_active and self.stop_policy is None

    @property
    def miscounts(self) -> bool:
        """Under concurrent admission Kueue counts variants, and only among the admitted has a job just one."""
        return self.is_concurrent and (self.waiting > 0 or self.reserving != self.admitted)

    def selects(self, labels: Mapping[str, str]) -> bool:
        return self.selector is not None and all(each.allows(labels.get(each.key)) for each in self.selector)

    def as_result(self) -> JSON:
        return {
            "name": self.name,
            "active": self.is_active,
            "held": self.stop_policy is not None,
            "message": self.activity,
            "concurrent_admission": self.is_concurrent,
            "admission_checks": [*self.checks],
            "pending": self.waiting,
            "reserving": self.reserving,
            "admitted": self.admitted,
            **_amounts(self.quotas),
            "flavors": [{"name": quota.flavor} | _amounts([quota]) for quota in self.quotas],
        }

    def __str__(self) -> str:
        counts = f"{self.admitted} running" if self.miscounts else f"{self.waiting} waiting, {self.reserving} running"
        return f"{self.name}{' (held)' if self.stop_policy else ''} {counts}"


@dataclass
class Counts:
    """As a queue's status has them, but with each piece of work once."""

    pending: int = 0
    reserving: int = 0
    admitted: int = 0

    def add(self, workload: Workload) -> None:
        self.pending += workload.is_waiting
        self.reserving += workload.reservation is not None
        self.admitted += workload.is_admitted


def _amounts(quotas: list[FlavorQuota]) -> JSON:
    budget = total(quota.budget for quota in quotas)
    nothing = dict.fromkeys(budget, ZERO)
    return {
        "budget": as_strings(budget),
        "reserved": as_strings(total([nothing, *(quota.reserved for quota in quotas)])),
        "used": as_strings(total([nothing, *(quota.used for quota in quotas)])),
        "free": as_strings(total(map(free_in, quotas))),
    }


def free_in(quota: FlavorQuota) -> Amounts:
    return {name: max(amount - quota.reserved.get(name, ZERO), ZERO) for name, amount in quota.budget.items()}


def stop_policy(queue: JSON | None) -> str | None:
    policy: str = dig(queue, "spec", "stopPolicy", default="None")
    return None if policy == "None" else policy


def activity_obstacle(name: str, queue: JSON | None) -> str | None:
    """Why the queue is neither Active nor stopped on purpose."""
    if queue is None:
        return f"ClusterQueue {name} does not exist"
    active = condition_of(queue, "Active")
    if active.get("observedGeneration") != queue["metadata"]["generation"]:
        return f"Kueue has not yet seen ClusterQueue {name}"
    if active["status"] == "True" or (active.get("reason") == "Stopped" and stop_policy(queue)):
        return None
    return f"ClusterQueue {name} is not active: {active.get('message')}"
