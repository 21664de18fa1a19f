"""What a cluster says about budgets, charges and use."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from ..._errors import Refused
from ..._json import JSON
from ..._kube.cluster import Cluster
from ..._kube.resources import (
    CLUSTER_QUEUE,
    LIMIT_RANGE,
    NAMESPACE,
    POD,
    RESOURCE_FLAVOR,
    RUNTIME_CLASS,
)
from ..._model.amounts import Amounts, total
from ..._model.names import COMPONENT_LABEL, QueueNames
from ..._model.objects import labels_of, name_of, namespace_of
from ..._model.pods.charge import KueueRules, RuntimeClass, Surroundings, pod_charge
from ..._model.pods.limit_ranges import LimitRanges
from ..._model.pods.pod_spec import PodSpec
from ..._model.queues.applied_budget import AppliedBudget
from ..._model.queues.live_quotas import flavor_budgets, quota_of
from ..._model.queues.partitions import Partition
from ..._model.queues.proposal import ProposalTerms
from ..._model.queues.quota_changes import live_partition
from ..._model.queues.shapes import Shape

_ON_A_NODE = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"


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


def read_usage(cluster: Cluster, terms: ProposalTerms, names: QueueNames, rules: KueueRules) -> dict[str, Amounts]:
    """What Kueue would charge for the Pods that hold a node now, for each partition that has any."""
    partition_of = {
        name_of(namespace): partition
        for namespace in cluster.list(NAMESPACE, metadata_only=True)
        if (partition := terms.partition_of(name_of(namespace), _role_of(namespace, names)))
    }
    usage: dict[str, Amounts] = {}
    for pod in cluster.list(POD, fields=_ON_A_NODE):
        if partition := partition_of.get(namespace_of(pod)):
            usage[partition] = total([usage.get(partition, {}), pod_charge(PodSpec.from_json(pod["spec"]), rules)])
    return usage


def _role_of(namespace: JSON, names: QueueNames) -> str | None:
    """Before enrollment there is no role label, but job namespaces carry the same word as their component."""
    labels = labels_of(namespace)
    return labels.get(names.role_label) or labels.get(COMPONENT_LABEL)
