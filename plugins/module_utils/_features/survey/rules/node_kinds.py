"""The kinds of node that get a flavor each: by their accelerator, and by their capacity, such as reserved or spot."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ...._base.amounts import above_zero, is_accelerator
from ...._base.objects import JSON, grouped
from ...._kueue.pods.karpenter import POOL_LABEL
from ...._kueue.pods.nodes import Node, NodePool, Supply
from ...._kueue.pods.placement import NODE_NAME, Placement
from ...._records.names import DEFAULT_FLAVOR

OTHER = "other"
# An autoscaler knows the cloud's labels before the node exists, so those come first.
_ACCELERATOR_LABELS = (
    *("karpenter.k8s.aws/instance-gpu-name", "karpenter.k8s.aws/instance-accelerator-name"),
    *("eks.amazonaws.com/instance-gpu-name", "k8s.amazonaws.com/accelerator", "karpenter.azure.com/sku-gpu-name"),
    *("cloud.google.com/gke-accelerator", "cloud.google.com/gke-tpu-accelerator"),
    *("nvidia.com/gpu.product", "amd.com/gpu.product-name", "gpu.nvidia.com/class", "accelerator"),
)
_INSTANCE_TYPE = "node.kubernetes.io/instance-type"
_CAPACITY_LABELS = (
    *("karpenter.sh/capacity-type", "eks.amazonaws.com/capacityType", "node.kubernetes.io/lifecycle"),
    *("cloud.google.com/gke-provisioning", "cloud.google.com/gke-spot", "kubernetes.azure.com/scalesetpriority"),
)
# What is paid for anyway fills first, and what can be taken away last.
_FILLING_ORDER = {"reserved": -1, "capacity-block": -1, "spot": 1, "preemptible": 1}
_MOST_LABELS = 8

Source = Node | NodePool  # pylint: disable=unsupported-binary-operation
Label = tuple[str, str]


@dataclass(frozen=True)
class NodeKind:
    """Some nodes and NodePools that are alike, and the labels that select them."""

    name: str
    labels: dict[str, str]
    supply: Supply

    @property
    def accelerators(self) -> list[str]:
        return sorted(_accelerators((*self.supply.nodes, *self.supply.pools)))

    def as_flavor(self) -> JSON:
        """Its entry of kueue_flavors.

        Work must tolerate the taints that all its nodes have. That of an accelerator is tolerated for it, as many
        clusters do for a Pod only after Kueue has judged its Job.
        """
        first, *others = [each.taints for each in _sources(self.supply)] or [()]
        shared = [each for each in first if each.effect != "PreferNoSchedule" and all(each in rest for rest in others)]
        own = sorted({taint.key for taints in (first, *others) for taint in taints} & {*self.accelerators})
        taints = [
            {"key": taint.key} | ({"value": taint.value} if taint.value else {}) | {"effect": taint.effect}
            for taint in shared
            if taint.key not in own and self.labels
        ]
        tolerations = [{"key": key, "operator": "Exists"} for key in own]
        entry = {"node_labels": self.labels, "node_taints": taints[:_MOST_LABELS], "tolerations": tolerations}
        return {key: value for key, value in entry.items() if value}

    def with_labels_for(self, placements: Sequence[Placement]) -> NodeKind:
        """Add the labels that these Pods select by and that all its nodes share, since Kueue looks at no others."""
        keys = {each.key for placement in placements for wanted in placement.alternatives for each in wanted}
        first, *others = [_labels(each) for each in _sources(self.supply)] or [{}]
        shared = {
            key: first[key]
            for key in sorted((keys & first.keys()) - {NODE_NAME})
            if self.labels and all(each.get(key) == first[key] for each in others)
        }
        return replace(self, labels=dict([*(self.labels | shared).items()][:_MOST_LABELS]))


def accelerator_kinds(supply: Supply) -> list[NodeKind]:
    """The kinds of node that have accelerators. There are none if nothing says what they are, or tells them apart."""
    sources = [each for each in _sources(supply) if _accelerators(_with_its_nodes(each, supply))]

    def kind_of(source: Source) -> tuple[Label | None, Label | None]:
        stand_in = POOL_LABEL if isinstance(source, NodePool) else _INSTANCE_TYPE
        return _first(source, (*_ACCELERATOR_LABELS, stand_in)), _first(source, _CAPACITY_LABELS)

    kinds = _kinds(grouped(sources, kind_of), supply)
    return kinds if kinds[1:] or any(kind.labels.keys() & _ACCELERATOR_LABELS for kind in kinds) else []


def capacity_kinds(supply: Supply) -> list[NodeKind]:
    """The kinds of capacity, if there are several and every node and NodePool is of one."""
    groups: dict[tuple[Label | None, Label | None], list[Source]]
    groups = grouped(_sources(supply), lambda source: (None, _first(source, _CAPACITY_LABELS)))
    return _kinds(groups, supply) if len(groups) > 1 and (None, None) not in groups else []


def _kinds(groups: Mapping[tuple[Label | None, Label | None], list[Source]], supply: Supply) -> list[NodeKind]:
    """Name the groups by their accelerator and capacity, in the order in which they should fill."""

    def order(labels: tuple[Label | None, Label | None]) -> tuple[bool, int, list[str]]:
        return not any(labels), _FILLING_ORDER.get(_word(labels[1]), 0), [*map(_word, labels)]

    kinds: dict[str, NodeKind] = {}
    for labels in sorted(groups, key=order):
        name = "-".join(filter(None, map(_word, labels))) or OTHER
        if name in kinds or name == DEFAULT_FLAVOR:
            name = f"{name}-{len(kinds) + 1}"
        members = [each for source in groups[labels] for each in _with_its_nodes(source, supply)]
        nodes = tuple(each for each in members if isinstance(each, Node))
        pools = tuple(each for each in members if isinstance(each, NodePool))
        kinds[name] = NodeKind(name, dict(filter(None, labels)), replace(supply, nodes=nodes, pools=pools))
    return [*kinds.values()]


def _word(label: Label | None) -> str:
    """A label as a part of a flavor's name."""
    if label is None:
        return ""
    key, value = label
    words = re.findall(r"[a-z0-9]+", (key.rpartition("-")[2] if value == "true" else value).lower())
    return "-".join(word for word in words if word not in ("nvidia", "tesla"))


def _sources(supply: Supply) -> list[Source]:
    """The NodePools, and the nodes of none. A pool is not divided, since its limit is for all its nodes."""
    pools = {pool.name for pool in supply.pools}
    return [*supply.pools, *(node for node in supply.nodes if node.pool not in pools)]


def _with_its_nodes(source: Source, supply: Supply) -> Iterator[Source]:
    yield source
    if isinstance(source, NodePool):
        yield from (node for node in supply.nodes if node.pool == source.name)


def _accelerators(sources: Iterable[Source]) -> set[str]:
    amounts = (each.allocatable if isinstance(each, Node) else each.limits for each in sources)
    return {name for each in amounts for name in above_zero(each) if is_accelerator(name)}


def _labels(source: Source) -> Mapping[str, str]:
    """The labels of a node, or those that every node of a NodePool has."""
    if isinstance(source, Node):
        return source.labels
    return {each.key: each.values[0] for each in source.requirements if each.operator == "In" and len(each.values) == 1}


def _first(source: Source, keys: Sequence[str]) -> Label | None:
    labels = _labels(source)
    return next(((key, labels[key]) for key in keys if labels.get(key)), None)
