"""A ClusterQueue's quota flavor by flavor, and whether a demand fits it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from ..._json import JSON, dig
from ..amounts import Amounts, as_strings, in_order, read_amounts, total
from ..objects import condition_of, is_terminating
from ..pods.placement import Placement, Requirement, Taint, Toleration, selector_requirements
from ..quantity import ZERO, Quantity
from ..status.causes import Cause
from ..status.demand import Demand, PodSet
from ..status.workloads import QueueLoad

# From the mildest. If no flavor will do, the one that comes closest explains the wait.
_SEVERITY = (Cause.WAITING_FOR_QUOTA, Cause.EXCEEDS_BUDGET, Cause.NO_MATCHING_FLAVOR)


@dataclass(frozen=True)
class Misfit:
    cause: Cause
    why: str


@dataclass(frozen=True)
class Flavor:
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    has_topology: bool = False

    @classmethod
    def of(cls, raw: JSON) -> Flavor:
        spec = raw.get("spec") or {}
        return cls(
            labels=spec.get("nodeLabels") or {},
            taints=tuple(map(Taint.from_json, spec.get("nodeTaints") or ())),
            tolerations=tuple(map(Toleration.from_json, spec.get("tolerations") or ())),
            has_topology=bool(spec.get("topologyName")),
        )

    def obstacle(self, placement: Placement) -> str | None:
        """Kueue judges a Pod only by the labels that the flavor itself has."""
        if taints := placement.combined_with(Placement(tolerations=self.tolerations)).untolerated(self.taints):
            return f"has the taint {taints[0]}"
        unmet = [
            [each for each in alternative if each.key in self.labels and not each.allows(self.labels[each.key])]
            for alternative in placement.alternatives
        ]
        return f"does not match {unmet[0][0]}" if all(unmet) else None


@dataclass(frozen=True)
class FlavorQuota:
    """One flavor of one resource group."""

    flavor: str
    budget: Amounts
    ceiling: Amounts
    """With what a cohort may lend. A resource that is missing has no bound that the queue alone shows."""
    reserved: Amounts
    used: Amounts

    def misfit(self, requests: Amounts, queue: str) -> Misfit | None:
        for name, amount in requests.items():
            if name in self.ceiling and amount > self.ceiling[name]:
                why = f"It needs {amount} of {name}, and all that {queue} has is {self.ceiling[name]}."
                return Misfit(Cause.EXCEEDS_BUDGET, why)
        for name, amount in requests.items():
            free = max(self.budget[name] - self.reserved.get(name, ZERO), ZERO)
            if amount > free:
                why = f"It needs {amount} of {name}, and {queue} has {free} of {self.budget[name]} free."
                return Misfit(Cause.WAITING_FOR_QUOTA, why)
        return None


@dataclass(frozen=True)
class Queue:
    load: QueueLoad
    admitted: int
    activity: str
    """What Kueue says of the queue's Active condition."""
    is_terminating: bool
    is_strict: bool
    selector: tuple[Requirement, ...] | None
    groups: tuple[tuple[FlavorQuota, ...], ...]

    @classmethod
    def of(cls, raw: JSON) -> Queue:
        return cls(
            load=QueueLoad.of(raw),
            admitted=dig(raw, "status", "admittedWorkloads", default=0),
            activity=condition_of(raw, "Active").get("message") or "Kueue has not looked at it yet",
            is_terminating=is_terminating(raw),
            is_strict=dig(raw, "spec", "queueingStrategy") == "StrictFIFO",
            selector=selector_requirements(dig(raw, "spec", "namespaceSelector")),
            groups=tuple(
                tuple(_flavor_quota(raw, flavor) for flavor in group["flavors"])
                for group in dig(raw, "spec", "resourceGroups", default=())
            ),
        )

    @property
    def name(self) -> str:
        return self.load.name

    @property
    def quotas(self) -> list[FlavorQuota]:
        return [quota for group in self.groups for quota in group]

    @property
    def budget(self) -> Amounts:
        return in_order(total(quota.budget for quota in self.quotas))

    def selects(self, labels: Mapping[str, str]) -> bool:
        return self.selector is not None and all(each.allows(labels.get(each.key)) for each in self.selector)

    def misfit(self, demand: Demand, flavors: Mapping[str, Flavor], *, ignores_uncovered: bool) -> Misfit | None:
        """None if it fits now. Each pod set takes the first flavor of each resource group that has room."""
        if not ignores_uncovered and (uncovered := sorted(demand.requests.keys() - self.budget.keys())):
            why = f"It asks for {' and '.join(uncovered)}, for which {self.name} has no budget."
            return Misfit(Cause.RESOURCE_NOT_COVERED, why)
        taken: dict[str, Amounts] = {}
        misfits = [
            misfit
            for pod_set in demand.pod_sets
            for group in self.groups
            if (misfit := self._assign(pod_set, group, flavors, taken))
        ]
        return max(misfits, key=_severity, default=None)

    def as_result(self) -> JSON:
        by_flavor = {
            name: _amounts([quota for quota in self.quotas if quota.flavor == name])
            for name in dict.fromkeys(quota.flavor for quota in self.quotas)
        }
        return {
            "name": self.name,
            "active": self.load.is_active,
            "held": self.load.stop_policy is not None,
            "message": self.activity,
            "pending": self.load.waiting,
            "reserving": self.load.reserving,
            "admitted": self.admitted,
            **_amounts(self.quotas),
            "flavors": [{"name": name} | amounts for name, amounts in by_flavor.items()],
        }

    def _assign(
        self, pod_set: PodSet, group: tuple[FlavorQuota, ...], flavors: Mapping[str, Flavor], taken: dict[str, Amounts]
    ) -> Misfit | None:
        charge = pod_set.requests | {"pods": Quantity(Fraction(pod_set.count))}
        requests = {name: amount for name, amount in charge.items() if name in group[0].budget}
        misfits = []
        for quota in group if requests else ():
            where = f"flavor {quota.flavor} of {self.name}"
            together = total([taken.get(quota.flavor, {}), requests])
            if obstacle := flavors.get(quota.flavor, Flavor()).obstacle(pod_set.placement):
                misfits.append(Misfit(Cause.NO_MATCHING_FLAVOR, f"No flavor suits its Pods: {where} {obstacle}."))
            elif misfit := quota.misfit({name: together[name] for name in requests}, where if group[1:] else self.name):
                misfits.append(misfit)
            else:
                taken[quota.flavor] = together
                return None
        return min(misfits, key=_severity, default=None)


def _severity(misfit: Misfit) -> int:
    return _SEVERITY.index(misfit.cause)


def _flavor_quota(queue: JSON, flavor: JSON) -> FlavorQuota:
    def column(entry: JSON, key: str) -> Amounts:
        return read_amounts({each["name"]: each[key] for each in entry.get("resources", ()) if key in each})

    def status(key: str) -> Amounts:
        entry: JSON = next((e for e in dig(queue, "status", key, default=()) if e["name"] == flavor["name"]), {})
        return column(entry, "total")

    budget = ceiling = column(flavor, "nominalQuota")
    if dig(queue, "spec", "cohortName"):
        ceiling = {name: budget[name] + limit for name, limit in column(flavor, "borrowingLimit").items()}
    return FlavorQuota(flavor["name"], budget, ceiling, status("flavorsReservation"), status("flavorsUsage"))


def _amounts(quotas: list[FlavorQuota]) -> JSON:
    budget = total(quota.budget for quota in quotas)
    nothing = dict.fromkeys(budget, ZERO)
    reserved = total([nothing, *(quota.reserved for quota in quotas)])
    return {
        "budget": as_strings(budget),
        "reserved": as_strings(reserved),
        "used": as_strings(total([nothing, *(quota.used for quota in quotas)])),
        "free": as_strings({name: max(amount - reserved[name], ZERO) for name, amount in budget.items()}),
    }
