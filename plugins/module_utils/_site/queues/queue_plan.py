"""A partition under the names that it has in one cluster."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._base.errors import Refused
from ..._base.objects import JSON
from ..._kueue.cluster_queue import flavor_budgets
from ..names import DEFAULT_FLAVOR, QueueNames, role_of
from . import objects as queue_objects
from .applied_budget import AppliedBudget, last_applied
from .partitions import Budget, Partition


@dataclass(frozen=True)
class QueuePlan:
    role: str
    names: QueueNames
    partition: Partition
    """Its flavors and checks go by the names of their objects."""
    default_flavor: str
    kept_flavors: frozenset[str]
    """The flavors of an adopted queue, which stay as their makers left them."""

    @classmethod
    def of(cls, name: str, partition: Partition, names: QueueNames, live: JSON | None) -> QueuePlan:
        """A queue keeps its flavors' names. Under others Kueue would forget what is in use, and admit it again."""
        applied = AppliedBudget.on(live)
        present = last_applied(live)
        listed = {
            each.name: each.name if each.name in present and each.name != DEFAULT_FLAVOR else names.prefixed(each.name)
            for each in partition.flavors
        }
        unlisted = [flavor for flavor in present if flavor not in listed.values()]
        if applied is None and len(present) > 1 and unlisted:
            raise Refused(
                f"ClusterQueue {names.cluster_queue(name)} has the flavors {', '.join(present)}. To adopt it, list "
                f"{', '.join(unlisted)} under kueue_queues.{name}.flavors. Or choose another kueue_name_prefix."
            )
        default = applied.flavor if applied else next(iter(unlisted), names.flavor)
        objects = listed | {DEFAULT_FLAVOR: default}
        if len({objects[flavor] for flavor in listed}) < len(listed):
            raise Refused(
                f"kueue_queues.{name}.flavors names one ResourceFlavor twice: "
                f"{', '.join(f'{flavor} is {objects[flavor]}' for flavor in listed)}. Keep one of them."
            )
        kept = {objects[flavor] for flavor in listed if objects[flavor] != names.prefixed(flavor)}
        return cls(role_of(name), names, _renamed(partition, objects, names), default, frozenset(kept))

    @property
    def budgets(self) -> dict[str, Budget]:
        return {flavor.name: flavor.budget for flavor in self.partition.flavors}

    @property
    def namespace_labels(self) -> dict[str, str]:
        return self.names.enrollment_labels(self.role)

    @property
    def concurrent_policy(self) -> JSON | None:
        if (concurrent := self.partition.concurrent) is None:
            return None
        last = concurrent.last_acceptable_flavor
        return {"migration": {"mode": concurrent.mode, "constraints": last and {"lastAcceptableFlavorName": last}}}

    def listed_as(self, flavor: str) -> str:
        """What kueue_queues calls that ResourceFlavor."""
        return DEFAULT_FLAVOR if flavor == self.default_flavor else flavor.removeprefix(self.names.prefixed(""))

    def quotas(self, live: JSON | None) -> JSON:
        """The quotas alone, so the flavors stay in the order that they have."""
        order = [*(name for name in flavor_budgets(live) if name in self.budgets), *self.budgets]
        return queue_objects.quotas_by_flavor({name: self.budgets[name] for name in order}, self.default_flavor, live)

    def cluster_queue(self, live: JSON | None) -> JSON:
        quotas = queue_objects.quotas_by_flavor(self.budgets, self.default_flavor, live)
        queue = queue_objects.cluster_queue(quotas, self.namespace_labels, live)
        checks = [{"name": check.name, "onFlavors": [*check.flavors] or None} for check in self.partition.checks]
        checks += [{"name": self.names.restart_check, "onFlavors": None}] if self.partition.gated_jobs else []
        queue["spec"] |= {
            "admissionChecksStrategy": {"admissionChecks": checks} if checks else None,
            "concurrentAdmissionPolicy": self.concurrent_policy,
        }
        return queue


def _renamed(partition: Partition, objects: dict[str, str], names: QueueNames) -> Partition:
    concurrent = partition.concurrent
    if concurrent and concurrent.last_acceptable_flavor:
        concurrent = replace(concurrent, last_acceptable_flavor=objects[concurrent.last_acceptable_flavor])
    checks = (
        replace(
            check,
            name=names.prefixed(check.name) if check.provisioning else check.name,
            flavors=tuple(objects[flavor] for flavor in check.flavors),
        )
        for check in partition.checks
    )
    flavors = tuple(replace(flavor, name=objects[flavor.name]) for flavor in partition.flavors)
    return replace(partition, flavors=flavors, checks=tuple(checks), concurrent=concurrent)
