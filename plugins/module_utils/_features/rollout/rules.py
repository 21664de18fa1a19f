"""Who does what in a rollout and in which order, and what is wrong between its deployments."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ..._base.errors import collecting, some_of
from ..._base.objects import JSON, dig, grouped
from ..._base.resources import LOCAL_QUEUE
from ..._inventory.declaration import Declaration
from ..._inventory.namespaces import Standing, parse_namespaces, roles_of, unknown_role_faults, with_known_roles
from ..._inventory.settings import PREFIX, RolloutSettings
from ..._inventory.shapes import check_shapes, homeless_shapes
from ..._records.records import Rollback, second_owner_fault
from ..._records.toggle import rolled_back_message

STAGES = ("install", "validate", "canary", "expand")
_PLANNED_SETTINGS = (
    *("name_prefix", "integrations", "gated_job_kinds", "controller_namespace"),
    *("controller_external", "acknowledge_broken_promises"),
)
_NO_STEPS = dict.fromkeys(("install", "rehearse_queues", "rehearse_toggle", "rehearse_canary", "resumes"), False)
KNOWN_LIMITS = (
    "services reserve quota one by one, so two multi-service sandboxes can each hold part of what the other needs",
    "a killed runner leaves its sandboxes holding quota",
    "nothing expires from a queue",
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
    """Stands in for deployment_info where no cluster is asked. It makes no fault that only a cluster could show."""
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
        if len(sharing := [host for _, host in alike]) > 1:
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
    partitions, shapes, published = installer.declared.all_queues, host.settings.shapes, installer.declared.to_publish
    roles = roles_of(with_known_roles(host.namespaces, published))
    faults += unknown_role_faults(roles, published.queue_of_role, "kueue_namespaces")
    if installer.settings.has_default_charges:
        with collecting(faults):
            check_shapes(partitions, shapes, "kueue_shapes")
    else:
        faults += homeless_shapes(shapes, partitions, "kueue_shapes")
    return [f"{host.name}: {fault}" for fault in faults]


def _names(hosts: list[Host]) -> str:
    return " and ".join(host.name for host in hosts)


def plan_rollout(hosts: list[Host]) -> JSON:
    """Each host's steps, the waves, and any faults. Where hosts disagree on pace, the more careful one wins."""
    planned = plan_rehearsal(hosts)
    return planned | {"faults": planned["faults"] + planned["unconfirmed"]}


def plan_rehearsal(hosts: list[Host]) -> JSON:
    """The same for the plan playbook, which goes on where a rollout would ask for a confirmation."""
    last = min(STAGES.index(host.settings.rollout_stage) for host in hosts)
    stages = STAGES[: last + 1]
    clusters = sorted(by_cluster(hosts), key=_riskiness)
    canary = _canary(clusters) if "canary" in stages else None
    staging = _staging(clusters, stages)
    steps = {
        host.name: _steps(host, neighbours, stages, canary)
        | {"staging": staging if _riskiness(neighbours)[0] else None}
        for neighbours in clusters
        for host in neighbours
    }
    faults = [fault for neighbours in clusters for fault in cluster_faults(neighbours)]
    faults += _switching_faults(hosts, steps)
    return {
        "faults": faults,
        "unconfirmed": [*_acknowledgement_faults(hosts)] if "expand" in stages else [],
        "stages": [*stages],
        "steps": steps,
        "cluster_waves": _in_turn(clusters),
        "expand_waves": _in_turn(_expand_waves(hosts)),
    }


def plan_enrollment(hosts: list[Host]) -> JSON:
    steps = {host.name: _NO_STEPS | _toggle_steps(host, None, applies=True) for host in hosts}
    faults = [fault for neighbours in by_cluster(hosts) for fault in cluster_faults(neighbours)]
    return {"faults": [*faults, *_switching_faults(hosts, steps)], "steps": steps}


def plan_budgets(hosts: list[Host]) -> JSON:
    steps = {
        host.name: _NO_STEPS
        | {"quotas": host.settings.manages_kueue}
        | _validation_steps(host, neighbours, wanted=True)
        for neighbours in by_cluster(hosts)
        for host in neighbours
    }
    faults = [fault for neighbours in by_cluster(hosts) for fault in cluster_faults(neighbours)]
    if not any(host.settings.manages_kueue for host in hosts):
        names = some_of([host.name for host in hosts])
        faults.append(f"Budgets belong to a cluster's owner, and none is among {names}. Name one in --limit.")
    return {"faults": faults, "steps": steps}


def _staging(clusters: list[list[Host]], stages: tuple[str, ...]) -> JSON | None:
    """What the clusters without production try first, or None if the run has none."""
    installers = [installer_among(neighbours) for neighbours in clusters if not _riskiness(neighbours)[0]]
    versions = [each.settings.chart_version.removeprefix("v") for each in installers if each]
    return {"canary": "canary" in stages, "versions": versions} if versions else None


def _riskiness(neighbours: list[Host]) -> tuple[bool, bool]:
    """Whether a cluster has any production, and whether it has nothing else. Clusters go in this order."""
    production = [host.settings.production for host in neighbours]
    return any(production), all(production)


def _canary(clusters: list[list[Host]]) -> Host | None:
    """The first non-production deployment that asks for admission; in its cluster, the owner comes first."""
    for neighbours in clusters:
        candidates = [host for host in neighbours if host.settings.admission_enabled and not host.settings.production]
        if candidates:
            return installer_among(candidates) or candidates[0]
    return None


def _checker(neighbours: list[Host], canary: Host | None) -> Host | None:
    """Who runs the live checks in this cluster. Nobody does where Kueue is neither managed nor asked for."""
    if canary in neighbours:
        return canary
    return installer_among(neighbours) or next((host for host in neighbours if host.settings.admission_enabled), None)


def _steps(host: Host, neighbours: list[Host], stages: tuple[str, ...], canary: Host | None) -> JSON:
    installer = installer_among(neighbours)
    is_canary = host is canary
    checks = "canary" in stages and host is _checker(neighbours, canary)
    return _toggle_steps(host, installer, applies=is_canary or "expand" in stages) | {
        "install": host.settings.manages_kueue,
        "rehearse_queues": host.settings.manages_kueue,
        "listed": _listed(host, neighbours) if host.settings.manages_kueue else {},
        **_validation_steps(host, neighbours, wanted="validate" in stages),
        "canary": checks,
        # An installer's rehearsal asks for more permissions than the canary's.
        "rehearse_canary": checks and not host.settings.manages_kueue,
        "is_canary": is_canary,
        "expand": "expand" in stages,
    }


def _listed(installer: Host, neighbours: list[Host]) -> JSON:
    """Each deployment's namespaces, if the install needs them: for a queue that goes, or for LocalQueues' manifests."""
    published = dig(installer.seen, "destinations", "cluster_queues", default={}).values()
    retires = {*published} - installer.declared.to_publish.role_of_queue.keys()
    if retires or installer.declared.manifests_of(LOCAL_QUEUE):
        return {host.settings.deployment: host.settings.namespaces for host in neighbours}
    return {}


def _validation_steps(host: Host, neighbours: list[Host], *, wanted: bool) -> JSON:
    installer = installer_among(neighbours)
    has_kueue = installer is not None or host.seen["destinations"] is not None
    return {
        "validate": wanted and has_kueue and (host.settings.manages_kueue or bool(host.settings.shapes)),
        "budgets": installer.settings.queues if installer else None,
        **{
            key: getattr(installer.settings, key) if installer else None
            for key in ("name_prefix", "cohorts", "manifests")
        },
    }


def _toggle_steps(host: Host, installer: Host | None, *, applies: bool) -> JSON:
    switches_on = applies and host.settings.admission_enabled
    present = {entry["name"]: entry for entry in host.seen["namespaces"]}
    enrolled = present.keys() == host.namespaces.keys() and all(
        each.role == present[name]["role"] and each.services in (None, present[name].get("services"))
        for name, each in host.namespaces.items()
    )
    is_as_asked = host.seen["admission_enabled"] == host.settings.admission_enabled and (enrolled or not switches_on)
    # The records do not say which projects have their queues.
    may_add_projects = switches_on and bool(host.settings.projects)
    return {
        "switches_on": switches_on,
        "toggles": applies,
        "resumes": switches_on and host.seen["rollback"] is not None,
        "rehearse_toggle": applies and (may_add_projects or not is_as_asked),
        "planned_install": installer and _planned_install(installer),
    }


def _planned_install(installer: Host) -> JSON:
    declared = installer.declared
    written = {key: name for key, name in declared.to_publish.cluster_queues.items() if key not in declared.queues}
    settings = {key: getattr(installer.settings, key) for key in _PLANNED_SETTINGS}
    return settings | {"queues": [*declared.queues], "manifest_queues": written}


def _switching_faults(hosts: list[Host], steps: dict[str, JSON]) -> Iterator[str]:
    for host in hosts:
        if not steps[host.name]["switches_on"]:
            continue
        rollback = host.seen["rollback"]
        if rollback and rollback["id"] not in host.settings.resume_after_rollback:
            yield rolled_back_message(host.settings.deployment, Rollback(**rollback))
        elif host.seen["destinations"] is None and steps[host.name]["planned_install"] is None:
            yield (
                f"kueue_admission_enabled is true for {host.name}, but the install stage has not passed on its "
                "cluster. Run gatehouse.kueue.rollout for that cluster's owner first, with kueue_enabled: true."
            )


def _acknowledgement_faults(hosts: list[Host]) -> Iterator[str]:
    unread = [host.name for host in hosts if host.settings.admission_enabled and not host.settings.acknowledge_limits]
    if unread:
        yield (
            f"kueue_acknowledge_limits is false for {some_of(unread)}. The known limits are: "
            f"{'; '.join(KNOWN_LIMITS)}. Set it to true to accept them, or stop with -e kueue_rollout_stage=canary."
        )


def _expand_waves(hosts: list[Host]) -> list[list[Host]]:
    size = min(host.settings.rollout_batch_size for host in hosts)
    tiers = ([host for host in hosts if host.settings.production is production] for production in (False, True))
    return [tier[start : start + size] for tier in tiers for start in range(0, len(tier), size)]


def _in_turn(waves: list[list[Host]]) -> JSON:
    """The `hosts` and `serial` of a play."""
    return {"hosts": [host.name for wave in waves for host in wave], "serial": [len(w) for w in waves if w]}
