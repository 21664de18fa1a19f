"""A ClusterQueue, as it is in a cluster or as it is wanted there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from .._base.amounts import Amounts, as_strings, beyond, in_order, in_whole_units, read_amounts, total
from .._base.objects import JSON, condition_of, dig, has_condition, name_of
from .._base.quantity import ZERO
from .flavors import Flavor
from .labels import KUEUE_GROUP
from .pods.placement import selector_matches

BEST_EFFORT_FIFO, STRICT_FIFO = "BestEffortFIFO", "StrictFIFO"
TRY_PREFERRED, RETAIN_FIRST = "TryPreferredFlavors", "RetainFirstAdmission"
# The preemption strategies of fair sharing, in the order that Kueue recommends.
FINAL_SHARE, INITIAL_SHARE = FAIR_STRATEGIES = "LessThanOrEqualToFinalShare", "LessThanInitialShare"
PROVISIONING_CONTROLLER = f"{KUEUE_GROUP}/provisioning-request"
MULTI_KUEUE_CONTROLLER = f"{KUEUE_GROUP}/multikueue"
HOLD_AND_DRAIN = "HoldAndDrain"
# Whom a queue may preempt.
NEVER, LOWER_PRIORITY, OR_NEWER, ANY = "Never", "LowerPriority", "LowerOrNewerEqualPriority", "Any"
NO_PREEMPTION = {"withinClusterQueue": NEVER, "reclaimWithinCohort": NEVER, "borrowWithinCohort": {"policy": NEVER}}


class Reach(NamedTuple):
    """What a ClusterQueue can get of one flavor, with all that its cohort lends it."""

    at_most: Amounts
    """What it can get while no other work has any reserved."""
    now: Amounts


@dataclass(frozen=True)
class Quota:
    """What a ClusterQueue or a Cohort has of one flavor. Each amount is by resource."""

    flavor: Flavor
    nominal: Amounts
    borrowing_limit: Amounts = field(default_factory=dict)
    lending_limit: Amounts = field(default_factory=dict)
    reserved: Amounts = field(default_factory=dict)
    used: Amounts = field(default_factory=dict)
    reach: Reach | None = field(default=None, compare=False)
    """What its cohort lets it get, or None if it has no cohort or that was not read. See `with_cohorts`."""

    @classmethod
    def from_json(cls, raw: JSON, flavor: Flavor, queue_status: JSON) -> Self:
        def column(entry: JSON, key: str) -> Amounts:
            return read_amounts(
                {each["name"]: each[key] for each in entry.get("resources", ()) if each.get(key) is not None}
            )

        def in_status(key: str) -> Amounts:
            return column(
                next((each for each in queue_status.get(key) or () if each["name"] == flavor.name), {}), "total"
            )

        nominal, borrowing, lending = (column(raw, key) for key in ("nominalQuota", "borrowingLimit", "lendingLimit"))
        return cls(flavor, nominal, borrowing, lending, in_status("flavorsReservation"), in_status("flavorsUsage"))

    @property
    def free(self) -> Amounts:
        """The part of its nominal quota that its own work does not hold."""
        return beyond(self.nominal, self.reserved)

    @property
    def available(self) -> Amounts:
        """What new work can have now, without preempting."""
        return self.reach.now if self.reach else self.free

    @property
    def borrowed(self) -> Amounts:
        return beyond(dict.fromkeys(self.nominal, ZERO) | self.reserved, self.nominal)

    @property
    def lent(self) -> Amounts:
        """The part of its free quota that it cannot have now, because the rest of its cohort holds it."""
        return beyond(self.free, self.available)

    def as_json(self) -> JSON:
        borrowing, lending = as_strings(self.borrowing_limit), as_strings(self.lending_limit)
        resources = [
            {
                "name": name,
                "nominalQuota": str(amount),
                "borrowingLimit": borrowing.get(name),
                "lendingLimit": lending.get(name),
            }
            for name, amount in self.nominal.items()
        ]
        return {"name": self.flavor.name, "resources": resources}


Groups = tuple[tuple[Quota, ...], ...]
"""Resource groups. The flavors of one group cover the same resources, and Kueue tries them in order."""


def groups_from_json(raw: JSON, flavors: Mapping[str, Flavor] | None = None) -> Groups:
    """Read the resource groups of a ClusterQueue or a Cohort.

    A flavor that is not among `flavors` is taken to suit every Pod.
    """

    def quota(entry: JSON) -> Quota:
        flavor = (flavors or {}).get(entry["name"]) or Flavor(entry["name"])
        return Quota.from_json(entry, flavor, raw.get("status") or {})

    return tuple(tuple(map(quota, group["flavors"])) for group in dig(raw, "spec", "resourceGroups", default=()))


def groups_as_json(groups: Groups) -> list[JSON] | None:
    return [{"coveredResources": [*each[0].nominal], "flavors": [*map(Quota.as_json, each)]} for each in groups] or None


def with_quotas(groups: Groups, change: Callable[[Quota], Quota]) -> Groups:
    return tuple(tuple(map(change, group)) for group in groups)


def with_flavor_names(groups: Groups, rename: Callable[[str], str]) -> Groups:
    return with_quotas(groups, lambda each: replace(each, flavor=replace(each.flavor, name=rename(each.flavor.name))))


@dataclass(frozen=True)
class AdmissionCheck:
    """A check that work must pass, after its quota is reserved."""

    name: str
    flavors: tuple[str, ...] = ()
    """The flavors that it applies to. Empty means all."""
    controller: str | None = None
    provisioning: JSON | None = None
    """The spec of its ProvisioningRequestConfig. Like `controller`, it is known only of a check that is to be made."""

    def applies_to(self, flavor: Flavor) -> bool:
        return not self.flavors or flavor.name in self.flavors


class Counts(NamedTuple):
    """How many pieces of work wait, hold quota, and are admitted."""

    pending: int = 0
    reserving: int = 0
    admitted: int = 0

    @classmethod
    def in_status(cls, queue: JSON | None) -> Self:
        """Read the counts that Kueue last wrote on a ClusterQueue or a LocalQueue."""
        return cls(*(dig(queue, "status", f"{name}Workloads", default=0) for name in cls._fields))

    def plus(self, other: Iterable[int]) -> Self:
        return type(self)(*map(sum, zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False)
class ClusterQueue:
    """A ClusterQueue with all of Kueue's spec, so `from_json` and then `spec` lose nothing.

    The defaults are Kueue's. It is hashed by identity, so that it can key the fit cache.
    """

    name: str
    groups: Groups
    namespace_selector: JSON | None = None
    cohort: str | None = None
    strategy: str = BEST_EFFORT_FIFO
    preemption: JSON = field(default_factory=lambda: NO_PREEMPTION)
    checks: tuple[AdmissionCheck, ...] = ()
    concurrent_admission: JSON | None = None
    stop_policy: str | None = None
    other_spec: JSON = field(default_factory=dict)
    """The rest of the spec in Kueue's own keys, such as fairSharing, and any field that a later Kueue adds."""
    contested: bool = False
    """Whether work waits in other queues of its cohort's tree. See `with_cohorts`."""
    unknown_above: tuple[str, ...] = ()
    """The fields of the Cohorts above it that have no rule here. See `with_cohorts`."""
    live: JSON = field(default_factory=dict, repr=False)
    """The object that it was read from, if any. Its status can be stale."""

    @classmethod
    def from_json(cls, raw: JSON, flavors: Mapping[str, Flavor] | None = None) -> Self:
        spec = dict(raw.get("spec") or {})
        checks = dig(spec.pop("admissionChecksStrategy", None), "admissionChecks", default=())
        spec.pop("stopPolicy", None)
        spec.pop("resourceGroups", None)
        return cls(
            name=name_of(raw),
            groups=groups_from_json(raw, flavors),
            namespace_selector=spec.pop("namespaceSelector", None),
            cohort=spec.pop("cohortName", None) or None,
            strategy=spec.pop("queueingStrategy", BEST_EFFORT_FIFO),
            preemption=spec.pop("preemption", NO_PREEMPTION),
            checks=tuple(AdmissionCheck(each["name"], tuple(each.get("onFlavors") or ())) for each in checks),
            concurrent_admission=spec.pop("concurrentAdmissionPolicy", None),
            stop_policy=stop_policy(raw),
            other_spec=spec,
            live=raw,
        )

    def spec(self) -> JSON:
        """The queue's spec, in Kueue's own keys. A null is a field that is unset."""
        checks = [{"name": check.name, "onFlavors": [*check.flavors] or None} for check in self.checks]
        return self.other_spec | {
            "resourceGroups": groups_as_json(self.groups),
            "namespaceSelector": self.namespace_selector,
            "cohortName": self.cohort,
            "queueingStrategy": self.strategy,
            "preemption": self.preemption,
            "admissionChecksStrategy": {"admissionChecks": checks} if checks else None,
            "concurrentAdmissionPolicy": self.concurrent_admission,
            "stopPolicy": self.stop_policy,
        }

    @property
    def quotas(self) -> list[Quota]:
        return [quota for group in self.groups for quota in group]

    @property
    def flavors(self) -> list[Flavor]:
        return [quota.flavor for quota in self.quotas]

    @property
    def budgets(self) -> dict[str, Amounts]:
        """The nominal quota, by the name of the flavor."""
        return {quota.flavor.name: quota.nominal for quota in self.quotas}

    @property
    def budget(self) -> Amounts:
        """The nominal quota, summed over the flavors."""
        return in_order(total(self.budgets.values()))

    @property
    def references(self) -> set[str]:
        """The names of its flavors and checks."""
        return {*self.budgets, *(check.name for check in self.checks)}

    @cached_property
    def preempts(self) -> bool:
        return preempts_within(self.preemption) or reclaims(self.preemption)

    @property
    def has_unread_cohort(self) -> bool:
        """Whether it is unknown what it can borrow, and what it has lent."""
        return self.cohort is not None and not all(quota.reach for quota in self.quotas)

    @property
    def migration_mode(self) -> str | None:
        mode: str | None = dig(self.concurrent_admission, "migration", "mode")
        return mode

    @property
    def last_acceptable_flavor(self) -> str | None:
        name: str | None = dig(self.concurrent_admission, "migration", "constraints", "lastAcceptableFlavorName")
        return name

    @cached_property
    def counts(self) -> Counts:
        return Counts.in_status(self.live)

    @property
    def miscounts(self) -> bool:
        """Whether `counts` has some work several times. Under concurrent admission, Kueue counts each variant."""
        pending, reserving, admitted = self.counts
        return self.concurrent_admission is not None and (pending > 0 or reserving != admitted)

    @cached_property
    def is_active(self) -> bool:
        return has_condition(self.live, "Active")

    @property
    def activity(self) -> str:
        """What Kueue says of the queue's Active condition."""
        return condition_of(self.live, "Active").get("message") or "Kueue has not looked at it yet"

    def with_flavors(self, change: Callable[[Flavor], Flavor]) -> Self:
        return replace(self, groups=with_quotas(self.groups, lambda quota: replace(quota, flavor=change(quota.flavor))))

    def ceiling(self, quota: Quota) -> Amounts:
        """The most that work can ever get of one of its flavors. A resource is left out if an unread cohort decides."""
        if quota.reach:
            return quota.reach.at_most
        if self.cohort is None:
            return in_whole_units(quota.nominal)
        return in_whole_units({name: quota.nominal[name] + limit for name, limit in quota.borrowing_limit.items()})

    @property
    def most(self) -> Amounts:
        """The ceilings, summed over the flavors. Where an unread cohort decides, the nominal quota stands in."""
        return in_order(total(quota.nominal | self.ceiling(quota) for quota in self.quotas))

    def selects(self, namespace_labels: Mapping[str, str]) -> bool:
        return self.namespace_selector is not None and selector_matches(self.namespace_selector, namespace_labels)


def concurrent_admission(mode: str, last_acceptable_flavor: str | None = None) -> JSON:
    """Make the concurrentAdmissionPolicy of a ClusterQueue."""
    constraints = None if last_acceptable_flavor is None else {"lastAcceptableFlavorName": last_acceptable_flavor}
    return {"migration": {"mode": mode, "constraints": constraints}}


def preempts_within(preemption: JSON) -> bool:
    return bool(dig(preemption, "withinClusterQueue", default=NEVER) != NEVER)


def reclaims(preemption: JSON) -> bool:
    return bool(dig(preemption, "reclaimWithinCohort", default=NEVER) != NEVER)


def preempts_to_borrow(preemption: JSON) -> bool:
    return bool(dig(preemption, "borrowWithinCohort", "policy", default=NEVER) != NEVER)


def stop_policy(queue: JSON | None) -> str | None:
    policy: str = dig(queue, "spec", "stopPolicy", default="None")
    return None if policy == "None" else policy


def is_seen(queue: JSON) -> bool:
    """Whether Kueue has seen the present spec of a ClusterQueue."""
    return bool(condition_of(queue, "Active").get("observedGeneration") == queue["metadata"]["generation"])


def activity_obstacle(name: str, queue: JSON | None) -> str | None:
    """Why the queue is neither Active nor stopped on purpose."""
    if queue is None:
        return f"ClusterQueue {name} does not exist"
    active = condition_of(queue, "Active")
    if not is_seen(queue):
        return f"Kueue has not yet seen ClusterQueue {name}"
    if active["status"] == "True" or (active.get("reason") == "Stopped" and stop_policy(queue)):
        return None
    return f"ClusterQueue {name} is not active: {active.get('message')}"
