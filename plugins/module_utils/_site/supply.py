"""The nodes that a cluster has, and those that it could add."""

from __future__ import annotations

from .._base.resources import CONFIG_MAP, NODE, Resource
from .._kube import Cluster
from .._kueue.pods.nodes import Node, NodePool

_NODE_POOLS = [
    Resource(f"karpenter.sh/{version}", "NodePool", "nodepools", namespaced=False) for version in ("v1", "v1beta1")
]


def read_nodes(cluster: Cluster) -> tuple[Node, ...]:
    return tuple(map(Node.from_json, cluster.list(NODE)))


def read_node_pools(cluster: Cluster) -> tuple[NodePool, ...] | None:
    """Karpenter's NodePools, or None if the cluster has no Karpenter."""
    resource = next(filter(cluster.serves, _NODE_POOLS), None)
    return None if resource is None else tuple(map(NodePool.from_json, cluster.list(resource)))


def runs_cluster_autoscaler(cluster: Cluster) -> bool:
    """Managed control planes hide the Cluster Autoscaler's Pod, but not the ConfigMap in which it reports."""
    return cluster.get(CONFIG_MAP, "cluster-autoscaler-status", "kube-system") is not None
