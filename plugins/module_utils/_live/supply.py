"""The nodes that a cluster has, and those that it could add."""

from __future__ import annotations

from .._base.resources import CONFIG_MAP, NODE, Resource
from .._kube import Cluster
from .._kueue.pods.nodes import Node, NodePool, Supply

_NODE_POOLS = [
    Resource(f"karpenter.sh/{version}", "NodePool", "nodepools", namespaced=False) for version in ("v1", "v1beta1")
]


def read_supply(cluster: Cluster, autoscaled: bool | None) -> Supply:
    """Read the nodes, and Karpenter's NodePools.

    `autoscaled` says whether something other than Karpenter adds nodes. With None, the cluster is asked.
    """
    node_pool = next(filter(cluster.serves, _NODE_POOLS), None)
    pools = tuple(map(NodePool.from_json, cluster.list(node_pool))) if node_pool else ()
    if autoscaled is None:
        # Managed control planes hide the Cluster Autoscaler's Pod, but not the ConfigMap in which it reports.
        autoscaled = cluster.get(CONFIG_MAP, "cluster-autoscaler-status", "kube-system") is not None
    return Supply(tuple(map(Node.from_json, cluster.list(NODE))), pools, autoscaled, has_karpenter=bool(node_pool))
