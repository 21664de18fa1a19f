"""What the playbook rollout publishes with set_stats, and prints for people."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..._base.objects import JSON, dig
from ..._base.text import cluster_headings, section, table, wrapped
from .agenda import STAGES

_NOT_RUN = "not run"
_NEVER_CHECKED = "The controller under a large backlog: its memory is only estimated from today's Workloads."
_DROPPED_OUT = "It dropped out of the run, and its last task says why."


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How one host's rollout went. The result of a task that did not run is empty."""

    wants_admission: bool
    stages_due: list[str]
    stages_begun: list[str]
    # Whether it is still in the play, which an unreachable host is not.
    is_active: bool
    seen: JSON
    validation: JSON
    live_checks: JSON
    toggle: JSON
    undo: JSON
    failure: JSON

    @property
    def stages_passed(self) -> list[str]:
        """The stages that began, except one that the host failed in or never came out of."""
        if self.failure or not (self.is_active or self.undo):
            return self.stages_begun[:-1]
        return self.stages_begun

    @property
    def failure_message(self) -> str | None:
        if self.failure:
            return str(self.failure["msg"])
        return None if self.is_active else _DROPPED_OUT

    @property
    def admission_enabled(self) -> bool:
        """What the last task that knows of the toggle says."""
        if self.toggle.get("rollback_id"):
            return False
        states = (result.get("admission_enabled") for result in (self.undo, self.toggle, self.seen))
        return bool(next(state for state in states if state is not None))


def rollout_result(stages: Sequence[str], outcomes: Mapping[str, Outcome], *, check_mode: bool) -> JSON:
    """Sum up a rollout that was to run these stages."""
    deployments = {
        host: {
            "cluster": outcome.seen.get("cluster"),
            "stages": {
                stage: _stage_state(stage, outcome, check_mode=check_mode) if stage in stages else _NOT_RUN
                for stage in STAGES
            },
            "admission_enabled": outcome.admission_enabled,
            "proof": outcome.undo.get("proof") or outcome.toggle.get("proof"),
            "failure": outcome.failure_message,
        }
        for host, outcome in outcomes.items()
    }
    return {
        "succeeded": not any(deployment["failure"] for deployment in deployments.values()),
        "check_mode": check_mode,
        "stages": [*stages],
        "deployments": deployments,
        "switched_off_again": [host for host, outcome in outcomes.items() if outcome.undo.get("changed")],
        "unchecked": [*dict.fromkeys(_unchecked(stages, outcomes, check_mode=check_mode))],
    }


def _stage_state(stage: str, outcome: Outcome, *, check_mode: bool) -> str:
    if outcome.failure.get("stage") == stage:
        return "failed"
    if stage not in outcome.stages_due or (stage == "expand" and not outcome.wants_admission):
        return "-"
    if stage not in outcome.stages_passed:
        return _NOT_RUN
    if stage == "canary" and outcome.live_checks.get("remembered"):
        return "remembered"
    # Only validation is the same in check mode; the other gates look at what was not done.
    return "passed" if stage == "validate" or not check_mode else _NOT_RUN


def _unchecked(stages: Sequence[str], outcomes: Mapping[str, Outcome], *, check_mode: bool) -> Iterator[str]:
    if check_mode:
        yield "Check mode: the live checks were not run, and nothing was written."
    if skipped := [stage for stage in STAGES if stage not in stages]:
        yield f"Stopped as asked before: {', '.join(skipped)}."
    for outcome in outcomes.values():
        if check_mode and (why := outcome.seen.get("unchosen")):
            yield f"A real run would be refused. {why}"
        for result in (outcome.validation, outcome.live_checks):
            yield from dig(result, "unchecked", default=[])
        yield from dig(outcome.toggle, "proof", "unproven", default=[])
    if "expand" in stages:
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
