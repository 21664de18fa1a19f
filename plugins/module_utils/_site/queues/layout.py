"""All the cluster-wide objects that the declared queues call for, beside the queues that exist."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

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
from ..._kueue.cluster_queue import AdmissionCheck, ClusterQueue
from ..._kueue.flavors import Flavor
from ..names import DEFAULT_FLAVOR, QueueNames
from ..records import PublishedQueues, queues_to_publish
from .declared import flavor_names, in_cluster
from .objects import (
    check_object,
    flavor_object,
    priority_class_object,
    provisioning_object,
    queue_object,
    quotas_object,
    topology_object,
)

QUEUE_NEEDS = needs("create patch", RESOURCE_FLAVOR, CLUSTER_QUEUE, WORKLOAD_PRIORITY_CLASS)
# What comes and goes with the queues. Each kind is deleted before the one that it refers to.
_DEPENDENT_KINDS = (ADMISSION_CHECK, PROVISIONING_REQUEST_CONFIG, RESOURCE_FLAVOR, TOPOLOGY)


class Key(NamedTuple):
    """The kind and name of a cluster-wide object."""

    resource: Resource
    name: str

    def __str__(self) -> str:
        return self.resource.describe(self.name)


@dataclass(frozen=True)
class Layout:
    destinations: PublishedQueues
    wanted: dict[str, ClusterQueue]
    """By the name of the ClusterQueue, like the next three."""
    flavor_names: dict[str, dict[str, str]]
    """The ResourceFlavor that each declared flavor stands for."""
    live: dict[str, JSON]
    retired: dict[str, JSON]
    """The published queues that are no longer declared."""

    @classmethod
    def read(
        cls,
        cluster: Cluster,
        names: QueueNames,
        declared: Mapping[str, ClusterQueue],
        published: PublishedQueues | None,
    ) -> Self:
        destinations = queues_to_publish(names, declared)
        queues = {name: declared[partition] for partition, name in destinations.cluster_queues.items()}
        live = cluster.get_many(CLUSTER_QUEUE, {*queues, *(published.role_of_queue if published else ())})
        flavors = {name: flavor_names(queue, names, live.get(name)) for name, queue in queues.items()}
        defaults = [each[DEFAULT_FLAVOR] for each in flavors.values()]
        return cls(
            destinations=destinations if names.flavor in defaults else replace(destinations, flavor=defaults[0]),
            wanted={name: in_cluster(queue, names, flavors[name]) for name, queue in queues.items()},
            flavor_names=flavors,
            live={name: live[name] for name in queues if name in live},
            retired={name: queue for name, queue in live.items() if name not in queues},
        )

    def declared_name(self, queue: str, flavor: str) -> str:
        """What kueue_queues calls, or called, a ResourceFlavor of that queue."""
        prefix = self.destinations.names.prefixed("")
        return next(
            (name for name, each in self.flavor_names[queue].items() if each == flavor), flavor.removeprefix(prefix)
        )

    def is_adopted(self, queue: str, flavor: str) -> bool:
        """Whether the flavor came with an adopted queue. It then stays as its makers left it."""
        return flavor != self.destinations.names.prefixed(self.declared_name(queue, flavor))

    @cached_property
    def flavors(self) -> dict[str, Flavor]:
        """Those that this collection writes. The canary needs the default one even if no queue does."""
        plain = self.destinations.names.flavor
        listed = {
            flavor.name: flavor
            for queue in self.wanted.values()
            for flavor in queue.flavors
            if not self.is_adopted(queue.name, flavor.name)
        }
        return ({plain: Flavor(plain)} if self.destinations.flavor == plain else {}) | listed

    @cached_property
    def checks(self) -> dict[str, AdmissionCheck]:
        return {check.name: check for queue in self.wanted.values() for check in queue.checks}

    @cached_property
    def foundations(self) -> dict[Key, JSON | Decision]:
        """All that the queues refer to, in an order in which it can be created."""
        wanted: dict[Key, JSON | Decision] = {}
        for name, flavor in self.flavors.items():
            if flavor.topology_levels:
                wanted[Key(TOPOLOGY, name)] = topology_object(flavor)
            wanted[Key(RESOURCE_FLAVOR, name)] = partial(flavor_object, flavor)
        for priority, name in self.destinations.priority_classes.items():
            wanted[Key(WORKLOAD_PRIORITY_CLASS, name)] = priority_class_object(priority)
        for name, check in self.checks.items():
            if check.provisioning:
                wanted[Key(PROVISIONING_REQUEST_CONFIG, name)] = partial(provisioning_object, check.provisioning)
            if check.controller:
                wanted[Key(ADMISSION_CHECK, name)] = check_object(check)
        return wanted

    def queue_object(self, name: str, live: JSON | None) -> JSON:
        return queue_object(self.wanted[name], self.flavor_names[name][DEFAULT_FLAVOR], live)

    def quotas_object(self, name: str, live: JSON | None) -> JSON:
        """The quotas alone, with the flavors in the order that they have."""
        quota_of = {quota.flavor.name: quota for quota in self.wanted[name].quotas}
        order = dict.fromkeys([*(ClusterQueue.from_json(live).budgets if live else ()), *quota_of])
        queue = ClusterQueue(name, (tuple(quota_of[flavor] for flavor in order if flavor in quota_of),))
        return quotas_object(queue, self.flavor_names[name][DEFAULT_FLAVOR], live)

    def leftovers(self, cluster: Cluster) -> dict[Key, JSON]:
        """What was made for a queue, flavor or check that is no longer declared, and that no other queue uses."""
        retired = {Key(CLUSTER_QUEUE, name): queue for name, queue in self.retired.items()}
        if not self.live:
            return retired
        listed = concurrently(lambda kind: [*cluster.list(kind, labels={MANAGED_BY_LABEL: MANAGER})], _DEPENDENT_KINDS)
        spare = {
            Key(kind, name_of(obj)): obj
            for kind, objects in zip(_DEPENDENT_KINDS, listed, strict=True)
            for obj in objects
            if Key(kind, name_of(obj)) not in self.foundations and not is_terminating(obj)
        }
        in_use = {name for name, check in self.checks.items() if not check.controller}
        in_use |= {each for name, queue in self.wanted.items() for each in queue.budgets if self.is_adopted(name, each)}
        for queue in cluster.list(CLUSTER_QUEUE) if spare else ():
            if name_of(queue) not in (*self.wanted, *self.retired):
                in_use |= ClusterQueue.from_json(queue).references
        return retired | {key: obj for key, obj in spare.items() if key.name not in in_use}
