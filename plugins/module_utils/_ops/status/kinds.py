"""The kinds of work that a cluster has."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..._kube.cluster import Cluster
from ..._kube.resources import Resource
from ..._model.controller.integrations import INTEGRATIONS

RESOURCE_OF_KIND = {each.kind: Resource(*each, namespaced=True) for each in INTEGRATIONS.values()}


def served_kinds(cluster: Cluster, frameworks: Collection[str]) -> Iterator[Resource]:
    """An integration can be on while its CRD is not installed."""
    for framework, integration in INTEGRATIONS.items():
        if framework in frameworks and is_served(cluster, RESOURCE_OF_KIND[integration.kind]):
            yield RESOURCE_OF_KIND[integration.kind]


def is_served(cluster: Cluster, resource: Resource) -> bool:
    is_built_in = "." not in resource.group
    return is_built_in or cluster.serves(resource)
