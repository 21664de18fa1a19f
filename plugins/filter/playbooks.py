# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the collection's playbooks: their plans and their reports."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.objects import JSON, fingerprint
from ..module_utils._features.admission.report import enroll_lines, enroll_result, rollback_lines, rollback_result
from ..module_utils._features.controller.report import recovery_lines
from ..module_utils._features.queues.report import budget_lines
from ..module_utils._features.rollout import report as reports
from ..module_utils._features.rollout.report import rollout_lines
from ..module_utils._features.rollout.rules import (
    STAGES,
    Host,
    plan_budgets,
    plan_enrollment,
    plan_rehearsal,
    plan_rollout,
    unchosen_faults,
    unseen,
)
from ..module_utils._inventory.settings import RolloutSettings
from ..plugin_utils._failures import unfolded

_PLANNERS = {"rollout": plan_rollout, "enroll": plan_enrollment, "budgets": plan_budgets, "plan": plan_rehearsal}
_REHEARSAL_PARTS = ("seen", "release", "queues", "telemetry", "metric_filter", "validation", "toggle")
_OUTCOME_PARTS = ("seen", "validation", "canary", "toggle", "undo", "failure")


def plan(names: list[str], hostvars: Mapping[str, Any], playbook: str, check_mode: bool) -> JSON:
    def host(name: str) -> Host:
        variables = hostvars[name]
        settings, seen = _plain(variables["__kueue"]), _plain(variables["__kueue_seen"])
        if settings.get("plan_offline"):
            way = variables.get("ansible_host"), _plain(variables["__kueue_connection"]) | {"request_timeout": None}
            seen = unseen(settings["cluster_id"] or f"the same connection, {fingerprint(way)[:6]}")
        return Host(name, RolloutSettings.of(settings), seen)

    hosts = [*map(host, names)]
    planned = _PLANNERS[playbook](hosts)
    if playbook == "plan":
        planned["unconfirmed"] += unchosen_faults(hosts)
    elif not check_mode:
        planned["faults"] = unchosen_faults(hosts) or planned["faults"]
    return planned | {"refusal": str(InvalidInput(*planned["faults"])) if planned["faults"] else None}


def rollout_result(planned: JSON, hostvars: Mapping[str, Any], check_mode: bool, active_hosts: list[str]) -> JSON:
    def outcome(host: str) -> JSON:
        variables = hostvars[host]
        parts = {part: unfolded(_plain(variables.get(f"__kueue_{part}", {}))) for part in _OUTCOME_PARTS}
        passed = stages_begun(variables)
        # A stage that began has passed, unless the host failed in it or never came out of it.
        if parts["failure"] or not (host in active_hosts or parts["undo"]):
            passed = passed[:-1]
        if host not in active_hosts:
            parts["failure"] = parts["failure"] or {"msg": "It dropped out of the run, and its last task says why."}
        return parts | {"settings": _plain(variables["__kueue"]), "passed": passed}

    planned = _plain(planned)
    outcomes = {host: outcome(host) for host in planned["expand_waves"]["hosts"]}
    return reports.rollout_result(planned, outcomes, check_mode=check_mode)


def stages_begun(variables: Mapping[str, Any]) -> list[str]:
    return [stage for stage in STAGES if "include" in variables.get(f"__kueue_began_{stage}", {})]


def rehearsals(names: list[str], hostvars: Mapping[str, Any]) -> JSON:
    return {name: {part: _plain(hostvars[name].get(f"__kueue_{part}")) for part in _REHEARSAL_PARTS} for name in names}


def file_suffix(name: str, names: list[str], hostvars: Mapping[str, Any]) -> str:
    """What tells a host's file from the other hosts': its deployment, or its name where that would be ambiguous."""
    others = [each for each in names if each != name]
    if not others:
        return ""
    deployment = str(hostvars[name]["__kueue"]["deployment"])
    if deployment == name or deployment in others:
        return name
    is_shared = any(hostvars[each].get("__kueue", {}).get("deployment") == deployment for each in others)
    return name if is_shared else deployment


def _plain(value: object) -> Any:
    return json.loads(json.dumps(value, default=str))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {
            "budget_lines": budget_lines,
            "enroll_lines": enroll_lines,
            "enroll_result": enroll_result,
            "file_suffix": file_suffix,
            "plan": plan,
            "recovery_lines": recovery_lines,
            "rehearsals": rehearsals,
            "rollback_lines": rollback_lines,
            "rollback_result": rollback_result,
            "rollout_lines": rollout_lines,
            "rollout_result": rollout_result,
            "stages_begun": stages_begun,
            "unfolded": unfolded,
        }
