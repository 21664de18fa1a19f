"""The deployments of one run, and the rules that no single one of them can check alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ...._base.errors import collecting
from ...._base.objects import JSON
from ...._site.enrollment.rules import parse_namespaces, unknown_role_faults
from ...._site.names import role_of
from ...._site.queues.inventory.budgets import parse_budgets
from ...._site.queues.shapes import check_shapes, homeless_shapes
from ...._site.records import second_owner_fault
from ...._site.settings import Settings


@dataclass(frozen=True)
class Host:
    """One inventory host: its checked settings, and what deployment_info saw in its cluster."""

    name: str
    settings: Settings
    seen: JSON


def by_cluster(hosts: Iterable[Host]) -> list[list[Host]]:
    return [*_grouped(hosts, lambda host: [host.seen["cluster_id"]]).values()]


def installer_among(neighbours: list[Host]) -> Host | None:
    """Of the hosts of one cluster, the one that sets up its Kueue and queues."""
    return next((host for host in neighbours if host.settings.manages_kueue), None)


def cluster_faults(neighbours: list[Host]) -> Iterator[str]:
    """What is wrong between deployments that share a cluster."""
    owners = [host for host in neighbours if host.settings.cluster_owner]
    if len(owners) > 1:
        cluster_id = owners[0].seen["cluster_id"]
        yield (
            f"kueue_cluster_owner is true for {_names(owners)}, which are one cluster ({cluster_id}). "
            "A cluster has one owner. Check kueue_context, or set it to false for all but one."
        )
    elif owners and owners[0].seen["owner"] not in (None, owners[0].settings.deployment):
        yield second_owner_fault(owners[0].settings.deployment, owners[0].seen["owner"])

    for name, sharing in _grouped(neighbours, lambda host: [host.settings.deployment]).items():
        if len(sharing) > 1:
            yield f"kueue_deployment is {name!r} for {_names(sharing)}, in one cluster. Give each its own."
    for name, sharing in _grouped(neighbours, lambda m: {entry["name"] for entry in m.settings.namespaces}).items():
        if len(sharing) > 1:
            yield f"kueue_namespaces lists {name} for {_names(sharing)}, in one cluster. Keep it in one of them."
    if installer := installer_among(neighbours):
        for host in neighbours:
            yield from _faults_under(installer, host)


def _faults_under(installer: Host, host: Host) -> list[str]:
    faults: list[str] = []
    if host.settings.deployment == installer.settings.controller_namespace:
        faults.append(
            f"kueue_deployment is {host.settings.deployment!r}, which is also kueue_controller_namespace. "
            "A janitor would remove Kueue from it. Change one of them."
        )
    partitions, shapes = parse_budgets(installer.settings.queues), host.settings.shapes
    roles = parse_namespaces(host.settings.namespaces, "kueue_namespaces")
    faults += unknown_role_faults(roles, [*map(role_of, partitions)], "kueue_namespaces")
    if installer.settings.has_default_charges:
        with collecting(faults):
            check_shapes(partitions, shapes, "kueue_shapes")
    else:
        faults += homeless_shapes(shapes, partitions, "kueue_shapes")
    return [f"{host.name}: {fault}" for fault in faults]


def _grouped(hosts: Iterable[Host], keys: Callable[[Host], Iterable[str]]) -> dict[str, list[Host]]:
    groups: dict[str, list[Host]] = defaultdict(list)
    for host in hosts:
        for key in keys(host):
            groups[key].append(host)
    return groups


def _names(hosts: list[Host]) -> str:
    return " and ".join(host.name for host in hosts)
