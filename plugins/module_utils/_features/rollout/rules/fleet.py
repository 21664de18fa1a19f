"""The deployments of one run, and the rules that no single one of them can check alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ...._base.errors import collecting
from ...._base.objects import JSON
from ...._site.controller.spec import charges_plainly
from ...._site.enrollment.rules import parse_namespaces, unknown_role_faults
from ...._site.names import role_of
from ...._site.queues.inventory.budgets import parse_budgets
from ...._site.queues.shapes import check_shapes, homeless_shapes
from ...._site.records import second_owner_fault
from ...._site.settings import manages_kueue


@dataclass(frozen=True)
class Member:
    """One inventory host: its checked settings, and what deployment_info saw in its cluster."""

    host: str
    settings: JSON
    seen: JSON

    @property
    def deployment(self) -> str:
        return str(self.settings["deployment"])

    @property
    def cluster_id(self) -> str:
        return str(self.seen["cluster_id"])

    @property
    def installs(self) -> bool:
        return manages_kueue(self.settings)

    @property
    def asks_for_admission(self) -> bool:
        return bool(self.settings["admission_enabled"])

    @property
    def is_production(self) -> bool:
        return bool(self.settings["production"])


def by_cluster(members: Iterable[Member]) -> list[list[Member]]:
    return [*_grouped(members, lambda member: [member.cluster_id]).values()]


def installer_among(neighbours: list[Member]) -> Member | None:
    return next((member for member in neighbours if member.installs), None)


def cluster_faults(neighbours: list[Member]) -> Iterator[str]:
    """What is wrong between deployments that share a cluster."""
    owners = [member for member in neighbours if member.settings["cluster_owner"]]
    if len(owners) > 1:
        yield (
            f"kueue_cluster_owner is true for {_hosts(owners)}, which are one cluster ({owners[0].cluster_id}). "
            "A cluster has one owner. Check kueue_context, or set it to false for all but one."
        )
    elif owners and owners[0].seen["owner"] not in (None, owners[0].deployment):
        yield second_owner_fault(owners[0].deployment, owners[0].seen["owner"])

    for name, sharing in _grouped(neighbours, lambda member: [member.deployment]).items():
        if len(sharing) > 1:
            yield f"kueue_deployment is {name!r} for {_hosts(sharing)}, in one cluster. Give each its own."
    for name, sharing in _grouped(neighbours, lambda m: {entry["name"] for entry in m.settings["namespaces"]}).items():
        if len(sharing) > 1:
            yield f"kueue_namespaces lists {name} for {_hosts(sharing)}, in one cluster. Keep it in one of them."
    if installer := installer_among(neighbours):
        for member in neighbours:
            yield from _faults_under(installer, member)


def _faults_under(installer: Member, member: Member) -> list[str]:
    faults: list[str] = []
    if member.deployment == installer.settings["controller_namespace"]:
        faults.append(
            f"kueue_deployment is {member.deployment!r}, which is also kueue_controller_namespace. "
            "A janitor would remove Kueue from it. Change one of them."
        )
    partitions, shapes = parse_budgets(installer.settings["queues"]), member.settings["shapes"]
    roles = parse_namespaces(member.settings["namespaces"], "kueue_namespaces")
    faults += unknown_role_faults(roles, [*map(role_of, partitions)], "kueue_namespaces")
    if charges_plainly(installer.settings):
        with collecting(faults):
            check_shapes(partitions, shapes, "kueue_shapes")
    else:
        faults += homeless_shapes(shapes, partitions, "kueue_shapes")
    return [f"{member.host}: {fault}" for fault in faults]


def _grouped(members: Iterable[Member], keys: Callable[[Member], Iterable[str]]) -> dict[str, list[Member]]:
    groups: dict[str, list[Member]] = defaultdict(list)
    for member in members:
        for key in keys(member):
            groups[key].append(member)
    return groups


def _hosts(members: list[Member]) -> str:
    return " and ".join(member.host for member in members)
