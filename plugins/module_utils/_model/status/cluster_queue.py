"""A ClusterQueue as Kueue last described it, which can be stale."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..._json import JSON, dig
from ..amounts import Amounts, as_strings, in_order, total
from ..objects import condition_of, has_condition, is_terminating, name_of
from ..pods.placement import Requirement, selector_requirements
from ..quantity import ZERO
from ..queues.live_quotas import FlavorQuota, resource_groups
from ..queues.queue_objects import stop_policy
from .workloads import Workload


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
