"""The cluster-wide objects that the partitions call for, beside the queues that exist."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from ..._base.names import MANAGED_BY_LABEL, MANAGER
from ..._base.objects import JSON, is_terminating, name_of
from ..._base.resources import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    PROVISIONING_REQUEST_CONFIG,
    RESOURCE_FLAVOR,
    TOPOLOGY,
    WORKLOAD_PRIORITY_CLASS,
    Resource,
)
from ..._kube import Cluster, Decision, concurrently, needs
from ..names import QueueNames
from ..records import Destinations
from . import objects as queue_objects
from .partitions import AdmissionCheck, FlavorBudget, Partition
from .queue_plan import QueuePlan

# What comes and goes with the partitions. Each kind is deleted before the one that it refers to.
_DEPENDENT_KINDS = (ADMISSION_CHECK, PROVISIONING_REQUEST_CONFIG, RESOURCE_FLAVOR, TOPOLOGY)


class Key(NamedTuple):
    resource: Resource
    name: str

    def __str__(self) -> str:
        return self.resource.describe(self.name)


@dataclass(frozen=True)
class Layout:
    destinations: Destinations
    plans: dict[str, QueuePlan]
    """By the name of their ClusterQueue, like the next two."""
    queues: dict[str, JSON]
    retired_queues: dict[str, JSON]
    """Published for partitions that are no longer declared."""

    @classmethod
    def read(
        cls, cluster: Cluster, names: QueueNames, partitions: Mapping[str, Partition], published: Destinations | None
    ) -> Layout:
        destinations = queue_objects.destinations_for(names, partitions)
        wanted = destinations.cluster_queues
        live = cluster.get_many(CLUSTER_QUEUE, {*wanted.values(), *(published.role_of_queue if published else ())})
        plans = {queue: QueuePlan.of(name, partitions[name], names, live.get(queue)) for name, queue in wanted.items()}
        defaults = [plan.default_flavor for plan in plans.values()]
        return cls(
            destinations=destinations if names.flavor in defaults else replace(destinations, flavor=defaults[0]),
            plans=plans,
            queues={name: live[name] for name in plans if name in live},
            retired_queues={name: queue for name, queue in live.items() if name not in plans},
        )

    @cached_property
    def flavors(self) -> dict[str, FlavorBudget]:
        """Those that this collection writes. The canary needs the default one even if no partition does."""
        plain = self.destinations.names.flavor
        listed = {
            flavor.name: flavor
            for plan in self.plans.values()
            for flavor in plan.partition.flavors
            if flavor.name not in plan.kept_flavors
        }
        return ({plain: FlavorBudget(plain, {})} if self.destinations.flavor == plain else {}) | listed

    @cached_property
    def checks(self) -> dict[str, AdmissionCheck]:
        return {check.name: check for plan in self.plans.values() for check in plan.partition.checks}

    @property
    def restart_check(self) -> str | None:
        is_wanted = any(plan.partition.gated_jobs for plan in self.plans.values())
        return self.destinations.names.restart_check if is_wanted else None

    @cached_property
    def foundations(self) -> dict[Key, JSON | Decision]:
        """All that the queues refer to, in an order in which it can be created."""
        wanted: dict[Key, JSON | Decision] = {}
        for name, flavor in self.flavors.items():
            if flavor.topology:
                wanted[Key(TOPOLOGY, name)] = queue_objects.topology(flavor.topology)
            wanted[Key(RESOURCE_FLAVOR, name)] = partial(queue_objects.flavor, flavor)
        for priority, name in self.destinations.priority_classes.items():
            wanted[Key(WORKLOAD_PRIORITY_CLASS, name)] = queue_objects.priority_class(priority)
        for name, check in self.checks.items():
            if check.provisioning:
                config = partial(queue_objects.provisioning_config, check.provisioning)
                wanted[Key(PROVISIONING_REQUEST_CONFIG, name)] = config
                wanted[Key(ADMISSION_CHECK, name)] = queue_objects.provisioning_check(name)
        if self.restart_check:
            wanted[Key(ADMISSION_CHECK, self.restart_check)] = queue_objects.restart_check()
        return wanted

    def read_foundations(self, cluster: Cluster) -> dict[Key, JSON | None]:
        found = concurrently(lambda key: cluster.get(*key), self.foundations)
        return dict(zip(self.foundations, found, strict=True))

    def leftovers(self, cluster: Cluster) -> dict[Key, JSON]:
        """What was made for a partition, flavor or check that is no longer declared, and that no other queue uses."""
        retired = {Key(CLUSTER_QUEUE, name): queue for name, queue in self.retired_queues.items()}
        if not self.queues:
            return retired
        listed = concurrently(lambda kind: [*cluster.list(kind, labels={MANAGED_BY_LABEL: MANAGER})], _DEPENDENT_KINDS)
        spare = {
            Key(kind, name_of(obj)): obj
            for kind, objects in zip(_DEPENDENT_KINDS, listed, strict=True)
            for obj in objects
            if Key(kind, name_of(obj)) not in self.foundations and not is_terminating(obj)
        }
        in_use = {*self.checks, *(flavor for plan in self.plans.values() for flavor in plan.kept_flavors)}
        for queue in cluster.list(CLUSTER_QUEUE) if spare else ():
            if name_of(queue) not in (*self.plans, *self.retired_queues):
                in_use |= {*queue_objects.references(queue)}
        return retired | {key: obj for key, obj in spare.items() if key.name not in in_use}


QUEUE_NEEDS = needs("create patch", RESOURCE_FLAVOR, CLUSTER_QUEUE, WORKLOAD_PRIORITY_CLASS)


def wanted_objects(
    destinations: Destinations, partitions: dict[str, Partition]
) -> dict[tuple[Resource, str], JSON | Decision]:
    names = destinations.names
    plans = {names.cluster_queue(name): QueuePlan.of(name, each, names, None) for name, each in partitions.items()}

    def queue(name: str, live: JSON | None) -> JSON:
        return QueuePlan.of(name, partitions[name], names, live).cluster_queue(live)

    return {
        **{(key.resource, key.name): each for key, each in Layout(destinations, plans, {}, {}).foundations.items()},
        **{(CLUSTER_QUEUE, names.cluster_queue(name)): partial(queue, name) for name in partitions},
    }
