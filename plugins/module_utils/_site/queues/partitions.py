"""A partition: ordered flavors, each with a budget. Plain amounts are a partition with the one flavor `default`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..._base.amounts import as_strings, in_order, total
from ..._base.objects import JSON
from ..._base.quantity import Quantity
from ..._kueue.flavors import Flavor
from ..._kueue.pods.placement import Placement
from ..names import DEFAULT_FLAVOR

Budget = dict[str, Quantity]

TRY_PREFERRED = "TryPreferredFlavors"
RETAIN_FIRST = "RetainFirstAdmission"


@dataclass(frozen=True)
class FlavorBudget:
    name: str
    budget: Budget
    nodes: JSON = field(default_factory=dict)
    """The spec of its ResourceFlavor."""
    topology: tuple[str, ...] = ()
    """Node labels, from the widest level to the narrowest."""

    @property
    def traits(self) -> Flavor:
        traits = Flavor.of({"spec": self.nodes})
        return replace(traits, has_topology=traits.has_topology or bool(self.topology))


@dataclass(frozen=True)
class AdmissionCheck:
    name: str
    flavors: tuple[str, ...]
    """Empty means all."""
    provisioning: JSON | None
    """The spec of its ProvisioningRequestConfig. Without one the check is someone else's, and keeps its own name."""


@dataclass(frozen=True)
class ConcurrentAdmission:
    mode: str
    last_acceptable_flavor: str | None = None


@dataclass(frozen=True)
class Partition:
    flavors: tuple[FlavorBudget, ...]
    """Each covers the same resources."""
    checks: tuple[AdmissionCheck, ...] = ()
    concurrent: ConcurrentAdmission | None = None
    gated_jobs: bool = False

    @classmethod
    def plain(cls, budget: Budget) -> Partition:
        return cls((FlavorBudget(DEFAULT_FLAVOR, budget),))

    @property
    def budget(self) -> Budget:
        """Summed over its flavors."""
        return in_order(total(flavor.budget for flavor in self.flavors))

    @property
    def has_named_flavors(self) -> bool:
        return [flavor.name for flavor in self.flavors] != [DEFAULT_FLAVOR]

    @property
    def has_only_topologies(self) -> bool:
        """Then Kueue takes it that all work wants a topology."""
        return all(flavor.traits.has_topology for flavor in self.flavors)

    def provisions(self, flavor: FlavorBudget) -> bool:
        """Whether an autoscaler is asked for that flavor's nodes."""
        return any(check.provisioning and flavor.name in (check.flavors or [flavor.name]) for check in self.checks)

    def obstacle(self, flavor: FlavorBudget, placement: Placement, topology_level: str | None) -> str | None:
        """Why Kueue never gives that flavor to these Pods. An empty level asks for a topology, at any level."""
        traits = flavor.traits
        if topology_level is None:
            if traits.has_topology and not self.has_only_topologies:
                return "takes only work that asks for a topology"
        elif not traits.has_topology:
            return "has no topology"
        elif topology_level and flavor.topology and topology_level not in flavor.topology:
            return f"has no topology level {topology_level}"
        return traits.obstacle(placement)


def totals(partitions: Mapping[str, Partition]) -> dict[str, Budget]:
    return {name: partition.budget for name, partition in partitions.items()}


def budgets_result(partitions: Mapping[str, Partition]) -> JSON:
    """`queues` has each partition's sum. `flavors` has the parts, where a partition names any."""
    return {
        "queues": {name: as_strings(budget) for name, budget in totals(partitions).items()},
        "flavors": {
            name: [{"name": flavor.name, "budget": as_strings(flavor.budget)} for flavor in partition.flavors]
            for name, partition in partitions.items()
            if partition.has_named_flavors
        },
    }
