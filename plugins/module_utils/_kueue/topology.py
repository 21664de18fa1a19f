"""Whether a flavor's nodes could ever hold a pod set, where Kueue places Pods by topology.

Kueue looks only at the nodes that exist. No Pod is made before it has found room, so no autoscaler adds any.
"""

from __future__ import annotations

from .._base.amounts import Amounts, above_zero, total
from .._base.names import HOSTNAME_LABEL
from .._base.objects import grouped
from .._base.quantity import ZERO, Quantity
from .demand import PodSet
from .flavors import Flavor
from .pods.nodes import Node
from .versions import Trait


def room_obstacle(flavor: Flavor, pod_set: PodSet) -> str | None:
    """Why not even empty nodes would do, in words that follow the flavor's name."""
    levels = flavor.topology_levels
    if flavor.nodes is None or not levels:
        return None
    nodes = [node for node in flavor.nodes if flavor.labels.items() <= node.labels.items()]
    if not nodes:
        return "has no node"
    for level in levels:
        if not (nodes := [node for node in nodes if level in node.labels]):
            return f"has no node with the label {level}, a level of its topology"
    required = pod_set.topology and pod_set.topology.required
    shared = levels[: levels.index(required) + 1] if required in levels else ()
    most = max(_pods_in(domain, flavor, pod_set) for domain in _domains(nodes, shared))
    where = f"its largest {required}" if shared else "all its nodes"
    return f"has room for {most} of its {pod_set.count} Pods in {where}" if most < pod_set.count else None


def _domains(nodes: list[Node], levels: tuple[str, ...]) -> list[list[Node]]:
    return [*grouped(nodes, lambda node: tuple(node.labels[level] for level in levels)).values()]


def _pods_in(nodes: list[Node], flavor: Flavor, pod_set: PodSet) -> int:
    """How many of the Pods a domain holds.

    Before 0.20, Kueue adds up the nodes of a narrowest level that is not the host, and ignores taints and selectors.
    """
    leaves = _domains(nodes, flavor.topology_levels)
    if flavor.topology_levels[-1] == HOSTNAME_LABEL or pod_set.version.has(Trait.CHECKS_EACH_NODE):
        placement = pod_set.placement.combined_with(flavor.placement)
        leaves = [[node] for node in nodes if node.obstacle({}, placement) is None]
    needs: Amounts = above_zero(pod_set.per_pod) | {"pods": Quantity.parse(1)}
    capacities = (total(node.allocatable for node in leaf) for leaf in leaves)
    return sum(min(each.get(name, ZERO).value // amount.value for name, amount in needs.items()) for each in capacities)
