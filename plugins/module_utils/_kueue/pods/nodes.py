"""The nodes that a cluster has or can get, and what keeps a Pod off each of them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

from ..._base.amounts import MEBIBYTE, Amounts, exceeding, is_gpu, read_amounts, smallest_unit
from ..._base.objects import JSON, dig, has_condition, labels_of, name_of
from ..._base.quantity import ZERO, Quantity
from .karpenter import POOL_LABEL, Provider, added_requirements, by_current_name, provider_of
from .placement import NODE_NAME, Placement, Requirement, Taint, Toleration, can_all_hold, label_requirements

_OBSTACLES_SHOWN = 4

# These taints tell of a node's present condition, and not of what it is meant for.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "readiness.k8s.io/",
    "karpenter.sh/",
    "DeletionCandidateOfClusterAutoscaler",
    "ToBeDeletedByClusterAutoscaler",
)
_CONTROL_PLANE_TAINT = "node-role.kubernetes.io/control-plane"

_AWS_PREFIXES = ("karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-")
_SIZE_PREFIXES = (*_AWS_PREFIXES, "karpenter.azure.com/sku-")
_AWS_GPU_CATEGORIES = ("g", "gr", "p")

ANYWHERE = Placement(tolerations=(Toleration(key="", value=None, effect=""),))


@dataclass(frozen=True)
class Node:
    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    allocatable: Amounts
    provider_id: str = ""
    is_in_service: bool = True
    """Whether it takes Pods now: it is ready, and not cordoned."""

    @classmethod
    def from_json(cls, raw: JSON) -> Self:
        name = name_of(raw)
        taints = map(Taint.from_json, dig(raw, "spec", "taints") or ())
        return cls(
            name=name,
            labels={**labels_of(raw), NODE_NAME: name},
            taints=tuple(taint for taint in taints if not taint.key.startswith(_PASSING_TAINTS)),
            allocatable=read_amounts(dig(raw, "status", "allocatable")),
            provider_id=dig(raw, "spec", "providerID", default=""),
            is_in_service=has_condition(raw, "Ready") and not dig(raw, "spec", "unschedulable"),
        )

    @property
    def pool(self) -> str | None:
        return self.labels.get(POOL_LABEL)

    @property
    def is_worker(self) -> bool:
        return all(taint.key != _CONTROL_PLANE_TAINT for taint in self.taints)

    def obstacle(self, requests: Amounts, placement: Placement) -> str | None:
        """Why a Pod could not run here even if the node were empty, or None if it could."""
        unmet = [
            [requirement for requirement in alternative if not requirement.allows(self.labels.get(requirement.key))]
            for alternative in placement.alternatives
        ]
        if all(unmet):
            return f"does not match {min(unmet, key=len)[0]}"
        if taints := placement.untolerated(self.taints):
            return f"has the taint {taints[0]}"
        if short := exceeding(requests, dict.fromkeys(requests, ZERO) | self.allocatable):
            return f"has {self.allocatable.get(short[0], ZERO)} of {short[0]} and the Pod needs {requests[short[0]]}"
        return None


@dataclass(frozen=True)
class NodePool:
    """A NodePool of Karpenter. It tells which nodes are ruled out, but only the cloud knows which ones exist."""

    name: str
    requirements: tuple[Requirement, ...]
    taints: tuple[Taint, ...]
    limits: Amounts
    provider: Provider

    @classmethod
    def from_json(cls, raw: JSON) -> Self:
        name = name_of(raw)
        template = dig(raw, "spec", "template") or {}
        node_class = dig(template, "spec", "nodeClassRef") or {}
        requirements = map(Requirement.from_json, dig(template, "spec", "requirements") or ())
        labels = (*label_requirements(labels_of(template)), *added_requirements(name, node_class))
        return cls(
            name=name,
            requirements=tuple(map(by_current_name, (*requirements, *labels))),
            taints=tuple(map(Taint.from_json, dig(template, "spec", "taints") or ())),
            limits=read_amounts(dig(raw, "spec", "limits")),
            provider=provider_of(node_class),
        )

    def obstacle(self, requests: Amounts, placement: Placement) -> str | None:
        """Why this pool could never make a node for a Pod, or None if it might."""
        conflicts = [self._conflict(alternative, requests) for alternative in placement.alternatives]
        if all(conflicts):
            return conflicts[0]
        if taints := placement.untolerated(self.taints):
            return f"has the taint {taints[0]}"
        if short := exceeding(requests, self.limits):
            return f"is limited to {self.limits[short[0]]} of {short[0]} and the Pod needs {requests[short[0]]}"
        if any(self.limits.get(resource) == ZERO for resource in ("cpu", "memory", "nodes")):
            return "has a limit of zero"
        return None

    def doubtful_label(self, requests: Amounts, placement: Placement) -> str | None:
        """Name a label that a Pod depends on and that Karpenter may not know. The Pod must meet no `obstacle`."""
        sure = replace(self, provider=self.provider._replace(prefixes=()))
        if sure.obstacle(requests, placement) is None:
            return None
        wanted = next(each for each in placement.alternatives if not self._conflict(each, requests))
        return next(each.key for each in wanted if not sure._can_label(each, wanted))

    def ceiling(self, resource: str) -> Quantity | None:
        """The most of a resource that all of its nodes can hold, or None if nothing says."""
        if self.obstacle({resource: Quantity(smallest_unit(resource))}, ANYWHERE):
            return ZERO
        return self.limits.get(resource)

    def _conflict(self, wanted: tuple[Requirement, ...], requests: Amounts) -> str | None:
        for requirement in wanted:
            if not self._can_label(requirement, wanted):
                why = ", since Karpenter does not know that label and the pool does not set it"
                return f"does not allow {requirement}{'' if self._can_set(requirement) else why}"
        for resource, amount in requests.items():
            if not all(self._agrees(size, (*wanted, size)) for size in _size_requirements(resource, amount)):
                return f"allows no instance with room for {amount} of {resource}"
        return None

    def _can_label(self, requirement: Requirement, wanted: tuple[Requirement, ...]) -> bool:
        return self._agrees(requirement, wanted) if self._can_set(requirement) else requirement.allows(None)

    def _can_set(self, requirement: Requirement) -> bool:
        label = by_current_name(requirement).key
        return self.provider.may_know(label) or any(each.key == label for each in self.requirements)

    def _agrees(self, requirement: Requirement, wanted: tuple[Requirement, ...]) -> bool:
        """Whether the pool and the Pod leave some value for that requirement's label."""
        label = by_current_name(requirement).key
        return can_all_hold(each for each in (*self.requirements, *map(by_current_name, wanted)) if each.key == label)


@dataclass(frozen=True)
class Supply:
    """All that a cluster can run Pods on."""

    nodes: tuple[Node, ...] = ()
    pools: tuple[NodePool, ...] = ()
    has_other_autoscaler: bool = False
    """Whether something other than Karpenter adds nodes, of kinds that the cluster does not describe."""
    has_karpenter: bool = False

    def suited_to(self, pods: list[tuple[Amounts, Placement]]) -> Self:
        """The part that could run at least one of these Pods."""
        nodes = tuple(node for node in self.nodes if any(node.obstacle(*pod) is None for pod in pods))
        pools = tuple(pool for pool in self.pools if any(pool.obstacle(*pod) is None for pod in pods))
        return replace(self, nodes=nodes, pools=pools)

    def ceiling(self, resource: str) -> Quantity | None:
        """The most of a resource that it can ever hold, or None if a NodePool sets no bound."""
        pool_names = {pool.name for pool in self.pools}  # A pool's limit already counts its nodes.
        fixed = [node.allocatable.get(resource, ZERO) for node in self.nodes if node.pool not in pool_names]
        ceilings = [pool.ceiling(resource) for pool in self.pools]
        known = [ceiling for ceiling in ceilings if ceiling is not None]
        return sum(fixed + known, ZERO) if len(known) == len(ceilings) else None


def _size_requirements(resource: str, amount: Quantity) -> Iterator[Requirement]:
    """What an instance's labels must say for it to hold this amount.

    The system keeps some CPU and memory for itself, so an instance of exactly the requested size is too small.
    """
    for prefix in _SIZE_PREFIXES:
        if resource == "cpu":
            yield Requirement(f"{prefix}cpu", "Gt", (str(math.floor(amount.value)),))
        elif resource == "memory":
            yield Requirement(f"{prefix}memory", "Gt", (str(amount.value // MEBIBYTE),))
        elif is_gpu(resource) and amount:
            yield Requirement(f"{prefix}gpu-count", "Gte", (str(math.ceil(amount.value)),))
    if is_gpu(resource) and amount:
        yield from (Requirement(f"{prefix}category", "In", _AWS_GPU_CATEGORIES) for prefix in _AWS_PREFIXES)


def describe_obstacles(supply: Supply, requests: Amounts, placement: Placement) -> str:
    """What stands in the way, with like nodes named once. Pools and the largest nodes are the nearest misses."""
    nodes_by_obstacle = defaultdict(list)
    for node in sorted(supply.nodes, key=lambda node: node.allocatable.get("cpu", ZERO), reverse=True):
        nodes_by_obstacle[node.obstacle(requests, placement)].append(node.name)
    reasons = [f"NodePool {pool.name} {pool.obstacle(requests, placement)}" for pool in supply.pools] + [
        f"node {first}{f' (like {len(others)} more)' if others else ''} {obstacle}"
        for obstacle, (first, *others) in nodes_by_obstacle.items()
    ]
    rest = len(reasons) - _OBSTACLES_SHOWN
    return "; ".join(reasons[:_OBSTACLES_SHOWN]) + (f"; and {rest} more such reasons" if rest > 0 else "")
