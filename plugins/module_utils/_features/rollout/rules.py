"""Who does what in a rollout and in which order, and what is wrong between its deployments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ..._base.errors import collecting, some_of
from ..._base.objects import JSON, dig, grouped
from ..._base.resources import LOCAL_QUEUE
from ..._changes.review.empty_variables import telemetry_harms
from ..._changes.telemetry.scraping import wanted_telemetry
from ..._inventory.declaration import Declaration
from ..._inventory.namespaces import Standing, parse_namespaces, roles_of, unknown_role_faults, with_known_roles
from ..._inventory.settings import PREFIX, RolloutSettings
from ..._inventory.shapes import check_shapes, homeless_shapes
from ..._records.names import has_runner_queues
from ..._records.records import Rollback, TelemetryRecord, second_owner_fault
from ..._records.toggle import rolled_back_message
from .agenda import STAGES, Agenda, OwnerDeclaration, Part, TogglePart, Waves

_PLANNED_SETTINGS = (
    *("name_prefix", "integrations", "gated_job_kinds", "controller_namespace"),
    *("controller_external", "acknowledge_broken_promises"),
)
LIMITS_OF_SANDBOXES = (
    "services reserve quota one by one, so two multi-service sandboxes can each hold part of what the other needs",
    "a killed runner leaves its sandboxes holding quota",
)
KNOWN_LIMITS = (
    "nothing expires from a queue that has no max_wait",
    "priority orders the waiting work of all users and deployments, smaller work may overtake, and nothing else is "
    "promised",
    "admitted does not mean scheduled",
)


@dataclass(frozen=True)
class Host:
    """One inventory host: its checked settings, and what deployment_info saw in its cluster."""

    name: str
    settings: RolloutSettings
    seen: JSON

    @cached_property
    def declared(self) -> Declaration:
        return Declaration.parse(vars(self.settings), PREFIX)

    @cached_property
    def namespaces(self) -> dict[str, Standing]:
        return parse_namespaces(self.settings.namespaces, "kueue_namespaces")


def unseen(cluster: str) -> JSON:
    """A stand-in for deployment_info where no cluster is asked. It makes no fault that only a cluster could show."""
    nothing = dict.fromkeys(("owner", "rollback", "admission_enabled"))
    return nothing | {"cluster_id": cluster, "destinations": {}, "namespaces": []}


def by_cluster(hosts: Iterable[Host]) -> list[list[Host]]:
    return [*grouped(hosts, lambda host: host.seen["cluster_id"]).values()]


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

    for name, sharing in grouped(neighbours, lambda host: host.settings.deployment).items():
        if len(sharing) > 1:
            yield f"kueue_deployment is {name!r} for {_names(sharing)}, in one cluster. Give each its own."
    listings = ((name, host) for host in neighbours for name in host.namespaces)
    for name, alike in grouped(listings, lambda listing: listing[0]).items():
        if len(sharing := [host for _key, host in alike]) > 1:
            yield f"kueue_namespaces lists {name} for {_names(sharing)}, in one cluster. Keep it in one of them."
    if installer := installer_among(neighbours):
        for host in neighbours:
            yield from _faults_under(installer, host)


def unchosen_faults(hosts: list[Host]) -> list[str]:
    """A fault for the hosts that reached their cluster only because its context is current."""
    unchosen = grouped((host for host in hosts if host.seen.get("unchosen")), lambda host: host.seen["unchosen"])
    return [f"{some_of([host.name for host in alike])}: {why}" for why, alike in unchosen.items()]


def _faults_under(installer: Host, host: Host) -> list[str]:
    faults: list[str] = []
    if host.settings.deployment == installer.settings.controller_namespace:
        faults.append(
            f"kueue_deployment is {host.settings.deployment!r}, which is also kueue_controller_namespace. "
            "A janitor would remove Kueue from it. Change one of them."
        )
    queues, shapes, published = installer.declared.all_queues, host.settings.shapes, installer.declared.to_publish
    roles = roles_of(with_known_roles(host.namespaces, published))
    faults += unknown_role_faults(roles, published.queue_of_role, "kueue_namespaces")
    if installer.settings.has_default_charges:
        with collecting(faults):
            check_shapes(queues, shapes, "kueue_shapes")
    else:
        faults += homeless_shapes(shapes, queues, "kueue_shapes")
    return [f"{host.name}: {fault}" for fault in faults]


def _names(hosts: list[Host]) -> str:
    return " and ".join(host.name for host in hosts)


def agenda_of(playbook: str, hosts: list[Host], *, check_mode: bool) -> Agenda:
    """The agenda of a playbook. A run that writes is refused first of all for a cluster that nobody chose."""
    if playbook == "plan":
        agenda = plan_agenda(hosts)
        return replace(agenda, unconfirmed=agenda.unconfirmed + unchosen_faults(hosts))
    agenda = {"rollout": rollout_agenda, "enroll": enroll_agenda, "budgets": budgets_agenda}[playbook](hosts)
    return agenda if check_mode else replace(agenda, faults=unchosen_faults(hosts) or agenda.faults)


def rollout_agenda(hosts: list[Host]) -> Agenda:
    """Each host's part, the waves, and any faults. Where hosts disagree on pace, the more careful one wins."""
    agenda = plan_agenda(hosts)
    return replace(agenda, faults=agenda.faults + agenda.unconfirmed)


def plan_agenda(hosts: list[Host]) -> Agenda:
    """A rollout's agenda for the playbook plan, which goes on where a rollout would ask for a confirmation."""
    last = min(STAGES.index(host.settings.rollout_stage) for host in hosts)
    stages = STAGES[: last + 1]
    clusters = sorted(by_cluster(hosts), key=_riskiness)
    canary = _canary(clusters) if "canary" in stages else None
    staging = _staging(clusters, stages)
    parts = {
        host.name: _rollout_part(host, neighbours, stages, canary, staging)
        for neighbours in clusters
        for host in neighbours
    }
    faults = [fault for neighbours in clusters for fault in cluster_faults(neighbours)]
    return Agenda(
        parts=parts,
        faults=[*faults, *_uninstalled_faults(hosts, parts)],
        unconfirmed=[*_rollback_faults(hosts, parts), *(_acknowledgement_faults(hosts) if "expand" in stages else ())],
        stages=[*stages],
        cluster_waves=_in_turn(clusters),
        expand_waves=_in_turn(_expand_waves(hosts)),
    )


def enroll_agenda(hosts: list[Host]) -> Agenda:
    parts = {host.name: Part(toggle=_toggle_part(host, None, applies=True)) for host in hosts}
    faults = [fault for neighbours in by_cluster(hosts) for fault in cluster_faults(neighbours)]
    faults += [*_uninstalled_faults(hosts, parts), *_rollback_faults(hosts, parts), *_untried_faults(hosts)]
    return Agenda(parts=parts, faults=faults)


def budgets_agenda(hosts: list[Host]) -> Agenda:
    parts = {
        host.name: Part(
            stages=["validate"] if _validates(host, neighbours) else [],
            declared=_owner_declaration(neighbours),
            changes_quotas=host.settings.manages_kueue,
        )
        for neighbours in by_cluster(hosts)
        for host in neighbours
    }
    faults = [fault for neighbours in by_cluster(hosts) for fault in cluster_faults(neighbours)]
    if not any(host.settings.manages_kueue for host in hosts):
        names = some_of([host.name for host in hosts])
        faults.append(f"Budgets belong to a cluster's owner, and none is among {names}. Name one in --limit.")
    return Agenda(parts=parts, faults=faults)


def _staging(clusters: list[list[Host]], stages: tuple[str, ...]) -> JSON | None:
    """What the clusters without production try first, or None if the run has none."""
    installers = [installer_among(neighbours) for neighbours in clusters if not _has_production(neighbours)]
    versions = [each.settings.chart_version.removeprefix("v") for each in installers if each]
    return {"canary": "canary" in stages, "versions": versions} if versions else None


def _has_production(neighbours: list[Host]) -> bool:
    return any(host.settings.production for host in neighbours)


def _riskiness(neighbours: list[Host]) -> tuple[bool, bool]:
    """Whether a cluster has any production, and whether it has nothing else. Clusters go in this order."""
    return _has_production(neighbours), all(host.settings.production for host in neighbours)


def _canary(clusters: list[list[Host]]) -> Host | None:
    """The first non-production deployment that asks for admission; in its cluster, the owner comes first."""
    for neighbours in clusters:
        candidates = [host for host in neighbours if host.settings.wants_admission and not host.settings.production]
        if candidates:
            return installer_among(candidates) or candidates[0]
    return None


def _checker(neighbours: list[Host], canary: Host | None) -> Host | None:
    """Who runs the live checks in this cluster. Nobody does where Kueue is neither managed nor asked for."""
    if canary in neighbours:
        return canary
    return installer_among(neighbours) or next((host for host in neighbours if host.settings.wants_admission), None)


def _rollout_part(
    host: Host, neighbours: list[Host], stages: tuple[str, ...], canary: Host | None, staging: JSON | None
) -> Part:
    installs = host.settings.manages_kueue
    checks = "canary" in stages and host is _checker(neighbours, canary)
    has_work = {"install": installs, "validate": _validates(host, neighbours), "canary": checks, "expand": True}
    return Part(
        stages=[stage for stage in stages if has_work[stage]],
        toggle=_toggle_part(host, installer_among(neighbours), applies=host is canary or "expand" in stages),
        declared=_owner_declaration(neighbours),
        is_canary=host is canary,
        # An installer's rehearsal asks for more permissions than the canary's.
        rehearses_canary=checks and not installs,
        rehearses_telemetry=installs and _loses_telemetry(host),
        listed_namespaces=_listed(host, neighbours) if installs else {},
        staging=staging if _has_production(neighbours) else None,
    )


def _loses_telemetry(host: Host) -> bool:
    recorded = TelemetryRecord(**host.seen.get("telemetry", {}))
    return any(telemetry_harms(recorded, wanted_telemetry(host.settings)))


def _listed(installer: Host, neighbours: list[Host]) -> JSON:
    """Each deployment's namespaces, if the install needs them: for a queue that goes, a move, or LocalQueues."""
    published = dig(installer.seen, "destinations", "cluster_queues", default={}).values()
    retires = {*published} - installer.declared.to_publish.role_of_queue.keys()
    if retires or installer.declared.manifests_of(LOCAL_QUEUE):
        return {host.settings.deployment: host.settings.namespaces for host in neighbours}
    return {host.settings.deployment: host.settings.namespaces for host in neighbours if _moves_a_namespace(host)}


def _moves_a_namespace(host: Host) -> bool:
    present = {entry["name"]: entry["role"] for entry in host.seen["namespaces"]}
    moves = any(present.get(name, each.role) != each.role for name, each in host.namespaces.items())
    return moves and bool(host.settings.admission_enabled)


def _validates(host: Host, neighbours: list[Host]) -> bool:
    has_kueue = installer_among(neighbours) is not None or host.seen["destinations"] is not None
    return has_kueue and (host.settings.manages_kueue or bool(host.settings.shapes))


def _owner_declaration(neighbours: list[Host]) -> OwnerDeclaration:
    installer = installer_among(neighbours)
    if installer is None:
        return OwnerDeclaration()
    owner = installer.settings
    return OwnerDeclaration(
        queues=owner.queues,
        flavors=owner.flavors,
        cohorts=owner.cohorts,
        manifests=owner.manifests,
        name_prefix=owner.name_prefix,
    )


def _toggle_part(host: Host, installer: Host | None, *, applies: bool) -> TogglePart:
    switches_on = applies and host.settings.wants_admission
    present = {entry["name"]: entry for entry in host.seen["namespaces"]}
    enrolled = present.keys() == host.namespaces.keys() and all(
        each.role == present[name]["role"] and each.services in (None, present[name].get("services"))
        for name, each in host.namespaces.items()
    )
    is_as_asked = host.seen["admission_enabled"] == host.settings.wants_admission and (enrolled or not switches_on)
    # Namespaces that were enrolled without a record queue their work, although the toggle reads as off.
    may_be_on = host.settings.admission_enabled is None and bool(present) and not host.seen["recorded"]
    # The records do not say which projects have their queues.
    may_add_projects = switches_on and bool(host.settings.projects)
    return TogglePart(
        applies=applies,
        switches_on=switches_on,
        resumes=switches_on and host.seen["rollback"] is not None,
        needs_rehearsal=applies and (may_add_projects or may_be_on or not is_as_asked),
        planned_install=_planned_install(installer) if installer else None,
    )


def _planned_install(installer: Host) -> JSON:
    declared = installer.declared
    written = {key: name for key, name in declared.to_publish.cluster_queues.items() if key not in declared.queues}
    settings = {key: getattr(installer.settings, key) for key in _PLANNED_SETTINGS}
    return settings | {"queues": [*declared.queues], "manifest_queues": written}


def _rollback_faults(hosts: list[Host], parts: dict[str, Part]) -> Iterator[str]:
    for host in hosts:
        rollback = host.seen["rollback"]
        if parts[host.name].toggle.resumes and rollback["id"] not in host.settings.resume_after_rollback:
            yield rolled_back_message(host.settings.deployment, Rollback(**rollback))


def _uninstalled_faults(hosts: list[Host], parts: dict[str, Part]) -> Iterator[str]:
    for host in hosts:
        toggle = parts[host.name].toggle
        if toggle.switches_on and host.seen["destinations"] is None and toggle.planned_install is None:
            yield (
                f"kueue_admission_enabled is true for {host.name}, but the install stage has not passed on its "
                "cluster. Run gatehouse.kueue.rollout for that cluster's owner first, with kueue_enabled: true."
            )


def _untried_faults(hosts: list[Host]) -> Iterator[str]:
    """Refuse to switch production on for the first time in a cluster where no canary has passed.

    A deployment has no record until it is first switched on or rolled back, so this holds up no resume.
    """
    for host in hosts:
        is_first_time = host.settings.production and host.settings.wants_admission and not host.seen["recorded"]
        if is_first_time and host.seen["destinations"] is not None and "canary" not in host.seen["passed_stages"]:
            yield (
                f"{host.name} is a production deployment that has never had admission on, and no canary has passed in "
                f"its cluster. Run gatehouse.kueue.rollout for its owner, {host.seen['owner']}, with "
                "-e kueue_rollout_stage=canary, and then enroll again. If it is not production, set "
                "kueue_production: false."
            )


def _acknowledgement_faults(hosts: list[Host]) -> Iterator[str]:
    unread = [host.name for host in hosts if host.settings.wants_admission and not host.settings.acknowledge_limits]
    if unread:
        limits = (*LIMITS_OF_SANDBOXES, *KNOWN_LIMITS) if any(map(_has_runners, hosts)) else KNOWN_LIMITS
        yield (
            f"kueue_acknowledge_limits is false for {some_of(unread)}. The known limits are: "
            f"{'; '.join(limits)}. Set it to true to accept them, or stop with -e kueue_rollout_stage=canary."
        )


def _has_runners(host: Host) -> bool:
    """Whether its cluster has, or is to get, a queue for runners or their sandboxes."""
    published = dig(host.seen, "destinations", "cluster_queues", default={})
    return has_runner_queues([*published, *host.declared.all_queues])


def _expand_waves(hosts: list[Host]) -> list[list[Host]]:
    size = min(host.settings.rollout_batch_size for host in hosts)
    tiers = ([host for host in hosts if host.settings.production is production] for production in (False, True))
    return [tier[start : start + size] for tier in tiers for start in range(0, len(tier), size)]


def _in_turn(waves: list[list[Host]]) -> Waves:
    return Waves(hosts=[host.name for wave in waves for host in wave], serial=[len(wave) for wave in waves if wave])
