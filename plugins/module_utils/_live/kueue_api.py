"""Kueue's kinds, and their CustomResourceDefinitions."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import TypeVar

from .._base.objects import JSON, dig, has_condition, is_terminating, name_of
from .._base.resources import CRD, WORKLOAD, Resource
from .._kube import Cluster, NotServed, concurrently, read_afresh
from .._kueue.kinds import KINDS, JobKind
from .._kueue.objects import CONFIGURATION

Kind = TypeVar("Kind", bound=Resource)
_FEW_KINDS = 4


def read_crd(cluster: Cluster, plural: str) -> JSON | None:
    return cluster.get(CRD, f"{plural}.{WORKLOAD.group}")


def read_crds(cluster: Cluster) -> list[JSON]:
    """Read Kueue's CRDs by name, since a list of all CRDs can be hundreds of megabytes."""
    return [crd for crd in concurrently(lambda kind: read_crd(cluster, kind.plural), (WORKLOAD, *CONFIGURATION)) if crd]


def stored_versions(crds: list[JSON]) -> dict[str, list[str]]:
    return {name_of(crd): dig(crd, "status", "storedVersions", default=[]) for crd in crds}


def kueue_objects(cluster: Cluster, resource: Resource, namespaces: Collection[str] | None = None) -> Iterator[JSON]:
    """Stream the objects of one of Kueue's kinds.

    A kind that is not served has none only if its CRD is gone too, or is not established yet.
    """
    try:
        yield from cluster.list_in(resource, namespaces)
    except NotServed:
        crd = read_crd(cluster, resource.plural)
        if crd and has_condition(crd, "Established") and not is_terminating(crd):
            # Another run may have installed it between those two requests.
            read_afresh()
            yield from cluster.list_in(resource, namespaces)


def served_kinds(cluster: Cluster, frameworks: Collection[str]) -> list[JobKind]:
    """The kinds of these integrations that the cluster has. An integration can be on while its CRD is missing."""
    return served_among(cluster, [kind for kind in KINDS.values() if kind.framework in frameworks])


def served_among(cluster: Cluster, kinds: Sequence[Kind]) -> list[Kind]:
    """Those of the kinds that the cluster has. Of many kinds, it first asks which API groups there are."""
    candidates = kinds
    if sum("." in kind.group for kind in kinds) > _FEW_KINDS:
        groups = cluster.api_groups()
        candidates = [kind for kind in kinds if not kind.group or kind.group in groups]
    answers = concurrently(partial(is_served, cluster), candidates)
    return [kind for kind, is_there in zip(candidates, answers, strict=True) if is_there]


def is_served(cluster: Cluster, resource: Resource) -> bool:
    is_built_in = "." not in resource.group
    return is_built_in or cluster.serves(resource)
