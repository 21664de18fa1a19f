"""What a playbook publishes with set_stats, and prints for people."""

from collections.abc import Iterator, Mapping

from ..._base.objects import JSON, dig
from ..._base.text import cluster_headings, section, table, wrapped
from ..._inventory.settings import RolloutSettings
from .rules import STAGES

_NOT_RUN = "not run"
_NEVER_CHECKED = "The controller under a large backlog: its memory is only estimated from today's Workloads."


def rollout_result(plan: JSON, outcomes: Mapping[str, JSON], *, check_mode: bool) -> JSON:
    """An outcome holds a host's settings and the results of its tasks; a task that did not run has none."""
    deployments = {
        host: {
            "cluster": outcome["seen"].get("cluster"),
            "stages": {stage: _stage_state(stage, plan, host, outcome, check_mode) for stage in STAGES},
            "admission_enabled": _admission_enabled(outcome),
            "proof": dig(outcome, "undo", "proof") or dig(outcome, "toggle", "proof"),
            "failure": dig(outcome, "failure", "msg"),
        }
        for host, outcome in outcomes.items()
    }
    return {
        "succeeded": not any(deployment["failure"] for deployment in deployments.values()),
        "check_mode": check_mode,
        "stages": plan["stages"],
        "deployments": deployments,
        "switched_off_again": [host for host, outcome in outcomes.items() if dig(outcome, "undo", "changed")],
        "unchecked": [*dict.fromkeys(_unchecked(plan, outcomes, check_mode))],
    }


def _stage_state(stage: str, plan: JSON, host: str, outcome: JSON, check_mode: bool) -> str:
    if stage not in plan["stages"]:
        return _NOT_RUN
    if not plan["steps"][host][stage] or (stage == "expand" and not _settings(outcome).admission_enabled):
        return "failed" if dig(outcome, "failure", "stage") == stage else "-"
    if dig(outcome, "failure", "stage") == stage:
        return "failed"
    if stage == "canary" and dig(outcome, "canary", "remembered") and stage in outcome["passed"]:
        return "remembered"
    # Only validation is the same in check mode; the other gates look at what was not done.
    return "passed" if stage in outcome["passed"] and (stage == "validate" or not check_mode) else _NOT_RUN


def _settings(outcome: JSON) -> RolloutSettings:
    return RolloutSettings.of(outcome["settings"])


def _admission_enabled(outcome: JSON) -> bool:
    if dig(outcome, "toggle", "rollback_id"):
        return False
    states = (dig(outcome, task, "admission_enabled") for task in ("undo", "toggle", "seen"))
    return bool(next(state for state in states if state is not None))


def _unchecked(plan: JSON, outcomes: Mapping[str, JSON], check_mode: bool) -> Iterator[str]:
    if check_mode:
        yield "Check mode: the live checks were not run, and nothing was written."
    if skipped := [stage for stage in STAGES if stage not in plan["stages"]]:
        yield f"Stopped as asked before: {', '.join(skipped)}."
    for outcome in outcomes.values():
        if check_mode and (why := dig(outcome, "seen", "unchosen")):
            yield f"A real run would be refused. {why}"
        for task in ("validation", "canary"):
            yield from dig(outcome, task, "unchecked", default=[])
        yield from dig(outcome, "toggle", "proof", "unproven", default=[])
    if "expand" in plan["stages"]:
        yield _NEVER_CHECKED


def rollout_lines(result: JSON) -> list[str]:
    rows = [
        [host, *deployment["stages"].values(), "on" if deployment["admission_enabled"] else "off"]
        for host, deployment in result["deployments"].items()
    ]
    clusters = {host: deployment["cluster"] for host, deployment in result["deployments"].items()}
    lines = [*cluster_headings(clusters), *table(["deployment", *STAGES, "admission"], rows)]
    if result["switched_off_again"]:
        lines += ["", *wrapped(f"Switched off again: {', '.join(result['switched_off_again'])}")]
    return lines + section("Not checked", result["unchecked"])
