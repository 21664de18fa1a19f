"""What a cluster says about budgets, charges and use."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from ..._base.amounts import total
from ..._base.errors import Refused
from ..._base.objects import JSON, namespace_of
from ..._base.resources import CLUSTER_QUEUE, LIMIT_RANGE, RESOURCE_FLAVOR, RUNTIME_CLASS
from ..._kube import Cluster
from ..._kueue.cluster_queue import flavor_budgets, quota_of
from ..._kueue.pods.charge import KueueRules, RuntimeClass, Surroundings
from ..._kueue.pods.limit_ranges import LimitRanges
from .applied_budget import AppliedBudget
from .partitions import FlavorBudget, Partition
from .shapes import Shape


def read_live_budgets(cluster: Cluster, cluster_queues: Mapping[str, str]) -> dict[str, Partition]:
    """The flavors and quotas that each partition's ClusterQueue has now."""
    queues = cluster.get_many(CLUSTER_QUEUE, set(cluster_queues.values()))
    if missing := sorted(set(cluster_queues.values()) - queues.keys()):
        raise Refused(
            f"This cluster publishes the ClusterQueue {' and '.join(missing)}, which does not exist, so its budget is "
            "unknown. Run gatehouse.kueue.rollout for the cluster's owner to restore it."
        )
    # Only these need the right to read flavors.
    flavored = {name: queue for name, queue in queues.items() if (made := AppliedBudget.on(queue)) and made.flavors}
    specs = read_flavor_specs(cluster, flavored.values())
    return {
        partition: live_partition(queues[name], specs) if name in flavored else Partition.plain(quota_of(queues[name]))
        for partition, name in cluster_queues.items()
    }


def read_flavor_specs(cluster: Cluster, queues: Iterable[JSON]) -> dict[str, JSON]:
    flavors = cluster.get_many(RESOURCE_FLAVOR, {name for queue in queues for name in flavor_budgets(queue)})
    return {name: flavor.get("spec") or {} for name, flavor in flavors.items()}


def read_surroundings(cluster: Cluster, shapes: Collection[Shape], rules: KueueRules) -> Surroundings:
    """The RuntimeClasses and LimitRanges that bear on these shapes."""
    classes = cluster.get_many(RUNTIME_CLASS, {shape.pod.runtime_class for shape in shapes if shape.pod.runtime_class})
    limit_ranges: dict[str, list[JSON]] = {}
    for limit_range in cluster.list_in(LIMIT_RANGE, {shape.namespace for shape in shapes if shape.namespace}):
        limit_ranges.setdefault(namespace_of(limit_range), []).append(limit_range)
    return Surroundings(
        rules=rules,
        runtime_classes={name: RuntimeClass.from_json(raw) for name, raw in classes.items()},
        limit_ranges={namespace: LimitRanges.from_json(raw) for namespace, raw in limit_ranges.items()},
    )


def live_partition(queue: JSON, flavor_specs: Mapping[str, JSON]) -> Partition:
    """What a ClusterQueue offers now. Several resource groups are not our making, and are taken as one sum."""
    budgets = flavor_budgets(queue)
    if len({frozenset(budget) for budget in budgets.values()}) != 1:
        return Partition.plain(total(budgets.values()))
    return Partition(tuple(FlavorBudget(name, budget, flavor_specs.get(name, {})) for name, budget in budgets.items()))
