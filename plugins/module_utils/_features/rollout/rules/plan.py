"""Who does what in a rollout, and in which order."""

from __future__ import annotations

from collections.abc import Iterator

from ...._base.errors import some_of
from ...._base.objects import JSON
from ...._site.records import Rollback
from ...._site.toggle import rolled_back_message
from .fleet import Member, by_cluster, cluster_faults, installer_among

STAGES = ("install", "validate", "canary", "expand")
_PLANNED_SETTINGS = (
    *("name_prefix", "queues", "integrations", "gated_job_kinds", "controller_namespace"),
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


def plan_rollout(members: list[Member]) -> JSON:
    """Where hosts disagree on how far or how fast to go, the more careful one wins."""
    last = min(STAGES.index(member.settings["rollout_stage"]) for member in members)
    stages = STAGES[: last + 1]
    clusters = sorted(by_cluster(members), key=_riskiness)
    canary = _canary(clusters) if "canary" in stages else None
    staging = _staging(clusters, stages)
    steps = {
        member.host: _steps(member, neighbours, stages, canary)
        | {"staging": staging if _riskiness(neighbours)[0] else None}
        for neighbours in clusters
        for member in neighbours
    }
    faults = [fault for neighbours in clusters for fault in cluster_faults(neighbours)]
    faults += _switching_faults(members, steps)
    if "expand" in stages:
        faults += _acknowledgement_faults(members)
    return {
        "faults": faults,
        "stages": [*stages],
        "steps": steps,
        "cluster_waves": _in_turn(clusters),
        "expand_waves": _in_turn(_expand_waves(members)),
    }


def plan_enrollment(members: list[Member]) -> JSON:
    steps = {member.host: _NO_STEPS | _toggle_steps(member, None, applies=True) for member in members}
    faults = [fault for neighbours in by_cluster(members) for fault in cluster_faults(neighbours)]
    return {"faults": [*faults, *_switching_faults(members, steps)], "steps": steps}


def plan_budgets(members: list[Member]) -> JSON:
    steps = {
        member.host: _NO_STEPS | {"quotas": member.installs} | _validation_steps(member, neighbours, wanted=True)
        for neighbours in by_cluster(members)
        for member in neighbours
    }
    faults = [fault for neighbours in by_cluster(members) for fault in cluster_faults(neighbours)]
    if not any(member.installs for member in members):
        hosts = some_of([member.host for member in members])
        faults.append(f"Budgets belong to a cluster's owner, and none is among {hosts}. Name one in --limit.")
    return {"faults": faults, "steps": steps}


def _staging(clusters: list[list[Member]], stages: tuple[str, ...]) -> JSON | None:
    """What the clusters without production try first, or None if the run has none."""
    installers = [installer_among(neighbours) for neighbours in clusters if not _riskiness(neighbours)[0]]
    versions = [each.settings["chart_version"].removeprefix("v") for each in installers if each]
    return {"canary": "canary" in stages, "versions": versions} if versions else None


def _riskiness(neighbours: list[Member]) -> tuple[bool, bool]:
    production = [member.is_production for member in neighbours]
    return any(production), all(production)


def _canary(clusters: list[list[Member]]) -> Member | None:
    """The first non-production deployment that asks for admission; in its cluster, the owner comes first."""
    for neighbours in clusters:
        candidates = [member for member in neighbours if member.asks_for_admission and not member.is_production]
        if candidates:
            return installer_among(candidates) or candidates[0]
    return None


def _checker(neighbours: list[Member], canary: Member | None) -> Member | None:
    """Who runs the live checks in this cluster. Nobody does where Kueue is neither managed nor asked for."""
    if canary in neighbours:
        return canary
    return installer_among(neighbours) or next((member for member in neighbours if member.asks_for_admission), None)


def _steps(member: Member, neighbours: list[Member], stages: tuple[str, ...], canary: Member | None) -> JSON:
    installer = installer_among(neighbours)
    is_canary = member is canary
    checks = "canary" in stages and member is _checker(neighbours, canary)
    return _toggle_steps(member, installer, applies=is_canary or "expand" in stages) | {
        "install": member.installs,
        "rehearse_queues": member.installs,
        **_validation_steps(member, neighbours, wanted="validate" in stages),
        "canary": checks,
        # An installer's rehearsal asks for more permissions than the canary's.
        "rehearse_canary": checks and not member.installs,
        "is_canary": is_canary,
        "expand": "expand" in stages,
    }


def _validation_steps(member: Member, neighbours: list[Member], *, wanted: bool) -> JSON:
    installer = installer_among(neighbours)
    has_kueue = installer is not None or member.seen["destinations"] is not None
    return {
        "validate": wanted and has_kueue and (member.installs or bool(member.settings["shapes"])),
        "budgets": installer.settings["queues"] if installer else None,
    }


def _toggle_steps(member: Member, installer: Member | None, *, applies: bool) -> JSON:
    switches_on = applies and member.asks_for_admission
    planned = installer and {key: installer.settings[key] for key in _PLANNED_SETTINGS}
    enrolled = all(entry in member.seen["namespaces"] for entry in member.settings["namespaces"])
    is_as_asked = member.seen["admission_enabled"] == member.asks_for_admission and (enrolled or not switches_on)
    # The records do not say which projects have their queues.
    may_add_projects = switches_on and bool(member.settings["projects"])
    return {
        "switches_on": switches_on,
        "resumes": switches_on and member.seen["rollback"] is not None,
        "rehearse_toggle": applies and (may_add_projects or not is_as_asked),
        "planned_install": planned,
    }


def _switching_faults(members: list[Member], steps: dict[str, JSON]) -> Iterator[str]:
    for member in members:
        if not steps[member.host]["switches_on"]:
            continue
        rollback = member.seen["rollback"]
        if rollback and rollback["id"] not in member.settings["resume_after_rollback"]:
            yield rolled_back_message(member.deployment, Rollback(**rollback))
        elif member.seen["destinations"] is None and steps[member.host]["planned_install"] is None:
            yield (
                f"kueue_admission_enabled is true for {member.host}, but the install stage has not passed on its "
                "cluster. Run gatehouse.kueue.rollout for that cluster's owner first, with kueue_enabled: true."
            )


def _acknowledgement_faults(members: list[Member]) -> Iterator[str]:
    unread = [m.host for m in members if m.asks_for_admission and not m.settings["acknowledge_limits"]]
    if unread:
        yield (
            f"kueue_acknowledge_limits is false for {some_of(unread)}. The known limits are: "
            f"{'; '.join(KNOWN_LIMITS)}. Set it to true to accept them, or stop with -e kueue_rollout_stage=canary."
        )


def _expand_waves(members: list[Member]) -> list[list[Member]]:
    size = min(member.settings["rollout_batch_size"] for member in members)
    tiers = ([member for member in members if member.is_production is production] for production in (False, True))
    return [tier[start : start + size] for tier in tiers for start in range(0, len(tier), size)]


def _in_turn(waves: list[list[Member]]) -> JSON:
    """The `hosts` and `serial` of a play."""
    return {"hosts": [member.host for wave in waves for member in wave], "serial": [len(w) for w in waves if w]}
