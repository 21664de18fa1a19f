"""The nodes that a cluster has, and those that it could add."""

from __future__ import annotations

from functools import partial

from .._base.background import in_background
from .._base.resources import CONFIG_MAP, NODE, Resource
from .._kube import Cluster, Read
from .._kueue.pods.nodes import Node, NodePool, Supply

_NODE_POOLS = [
    Resource(f"karpenter.sh/{version}", "NodePool", "nodepools", namespaced=False) for version in ("v1", "v1beta1")
]


def read_supply(cluster: Cluster, autoscaled: bool | None) -> Supply:
    """Read the nodes, and Karpenter's NodePools.

    `autoscaled` says whether something other than Karpenter adds nodes. With None, the cluster is asked.
    """
    nodes = in_background(lambda: tuple(map(Node.from_json, cluster.list(NODE))))
    # Managed control planes hide the Cluster Autoscaler's Pod, but not the ConfigMap in which it reports.
    autoscalers_status = partial(cluster.get, CONFIG_MAP, "cluster-autoscaler-status", "kube-system")
    reads: list[Read] = [partial(cluster.serves, each) for each in _NODE_POOLS]
    with cluster.prefetched(*reads, *([autoscalers_status] if autoscaled is None else [])):
        node_pool = next(filter(cluster.serves, _NODE_POOLS), None)
        pools = tuple(map(NodePool.from_json, cluster.list(node_pool))) if node_pool else ()
        if autoscaled is None:
            autoscaled = autoscalers_status() is not None
    return Supply(nodes.result(), pools, autoscaled, has_karpenter=bool(node_pool))
