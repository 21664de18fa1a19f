"""Kueue's CustomResourceDefinitions."""

from __future__ import annotations

from .._json import JSON, dig
from .._kube.cluster import Cluster, concurrently
from .._kube.resources import CRD, WORKLOAD
from .._model.objects import name_of

_PLURALS = (
    *("admissionchecks", "clusterqueues", "cohorts", "localqueues", "multikueueclusters", "multikueueconfigs"),
    *("provisioningrequestconfigs", "resourceflavors", "topologies", "workloadpriorityclasses", "workloads"),
)


def read_crd(cluster: Cluster, plural: str) -> JSON | None:
    return cluster.get(CRD, f"{plural}.{WORKLOAD.group}")


def read_crds(cluster: Cluster) -> list[JSON]:
    """By name, since a list of all CRDs can be hundreds of megabytes."""
    return [crd for crd in concurrently(lambda plural: read_crd(cluster, plural), _PLURALS) if crd]


def stored_versions(crds: list[JSON]) -> dict[str, list[str]]:
    return {name_of(crd): dig(crd, "status", "storedVersions", default=[]) for crd in crds}
