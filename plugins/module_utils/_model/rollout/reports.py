"""What a playbook publishes with set_stats, and prints for people."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..._json import JSON, dig
from ..admission.aftermath import external_submitter_finding
from .plan import STAGES

# Ansible indents each line by eight, and adds quotes and a comma.
_WIDTH = 68
_NOT_RUN = "not run"
_REMAINS = {
    "work": "What remains",
    "can_still_enrol": "What can still enrol new work",
    "outage_blocks": "What an outage of Kueue still blocks",
}
_NEVER_CHECKED = "The controller under a large backlog: its memory is only estimated from today's Workloads."


def rollout_result(plan: JSON, outcomes: Mapping[str, JSON], *, check_mode: bool) -> JSON:
    """An outcome holds a host's settings and the results of its tasks; a task that did not run has none."""
    deployments = {
        host: {
            "stages": {stage: _stage_state(stage, plan, host, outcome, check_mode) for stage in STAGES},
            "admission_enabled": _admission_enabled(outcome),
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
    if not plan["steps"][host][stage] or (stage == "expand" and not outcome["settings"]["admission_enabled"]):
        return "failed" if dig(outcome, "failure", "stage") == stage else "-"
    if dig(outcome, "failure", "stage") == stage:
        return "failed"
    if stage == "canary" and dig(outcome, "canary", "remembered") and stage in outcome["passed"]:
        return "remembered"
    # Only validation is the same in check mode; the other gates look at what was not done.
    return "passed" if stage in outcome["passed"] and (stage == "validate" or not check_mode) else _NOT_RUN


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
    for host, outcome in outcomes.items():
        if plan["steps"][host]["validate"] and not outcome["settings"]["shapes"]:
            yield f"{host}: kueue_shapes is empty, so no real Pod was held against the budgets."
        for task in ("validation", "canary"):
            yield from dig(outcome, task, "unchecked", default=[])
    if "expand" in plan["stages"]:
        yield _NEVER_CHECKED


def rollout_lines(result: JSON) -> list[str]:
    rows = [
        [host, *deployment["stages"].values(), "on" if deployment["admission_enabled"] else "off"]
        for host, deployment in result["deployments"].items()
    ]
    lines = table(["deployment", *STAGES, "admission"], rows)
    if result["switched_off_again"]:
        lines += ["", *wrapped(f"Switched off again: {', '.join(result['switched_off_again'])}")]
    return lines + section("Not checked", result["unchecked"])


def rollback_result(toggle: JSON, remains: JSON | None, failure: str | None) -> JSON:
    """`toggle` is the result of switching off, which may have failed or never have run."""
    rollback = toggle.get("rollback")
    still_enrolling = bool(toggle.get("still_enrolling"))
    if still_enrolling and not failure:
        finding = external_submitter_finding(toggle["deployment"])
        failure = f"still_enrolling: {finding['what']} Next: {finding['next']}"
    return {
        "succeeded": failure is None,
        "admission_enabled": False if rollback else None,
        "rollback_id": rollback and rollback["id"],
        "rollback": rollback,
        "still_enrolling": still_enrolling,
        "remains": remains,
        "failure": failure,
    }


def rollback_lines(result: JSON, check_mode: bool) -> list[str]:
    rollback, remains = result["rollback"], result["remains"]
    if rollback is None:
        return ["NOT ROLLED BACK. Admission may still be on.", "", *wrapped(result["failure"])]
    if check_mode:
        lines = ["Check mode: nothing was written. A rollback would leave this."]
    else:
        lines = wrapped(f"Admission is OFF since {rollback['at']} ({rollback['reason']}).")
        lines += wrapped(f"To switch it on again: -e kueue_resume_after_rollback={rollback['id']}")
    if remains is None:
        return [*lines, "", *wrapped(f"What remains is unknown. {result['failure']}")]
    for key, title in _REMAINS.items():
        lines += findings_section(title, remains[key]) or section(title, ["Nothing."])
    return lines


def budget_lines(result: JSON, check_mode: bool) -> list[str]:
    rows = [[queue, name, amount] for queue, budget in result["queues"].items() for name, amount in budget.items()]
    outcome = "Unchanged" if not result["changed"] else "Would change to" if check_mode else "Changed to"
    lines = [f"{outcome}:", *table(["partition", "resource", "budget"], rows)]
    for report in result["excess"]:
        beyond = ", ".join(f"{amount} of {name}" for name, amount in report["excess"].items())
        holders = [
            f"{each['kind']} {each['namespace']}/{each['name']}: "
            + ", ".join(f"{each['requests'][name]} {name}" for name in report["excess"] if name in each["requests"])
            for each in report["holders"]
        ]
        lines += section(f"{report['queue']} is {beyond} over. Nothing is evicted. It is held by", holders)
    return lines


def recovery_lines(result: JSON, memory: str, check_mode: bool) -> list[str]:
    lines = wrapped(f"The controller was down: {result['cause']}." if result["cause"] else "The controller was up.")
    if check_mode:
        return [*lines, *section("Would", result["changes"])]
    lines += ["It is up now, and its webhook answers."] if result["cause"] or result["changed"] else []
    if memory:
        lines += wrapped(f"Rollouts keep its limit of {memory} until kueue_controller_resources asks for as much.")
    return lines


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    all_rows = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*all_rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in all_rows]


def findings_section(title: str, findings: list[JSON]) -> list[str]:
    """The next step stays on one line, so that its command can be copied."""
    lines = [line for each in findings for line in (*wrapped(each["what"], "- "), f"  Next: {each['next']}")]
    return ["", f"{title}:", *lines] if lines else []


def section(title: str, items: Sequence[str]) -> list[str]:
    return ["", f"{title}:", *(line for item in items for line in wrapped(item, "- "))] if items else []


def wrapped(text: str, bullet: str = "") -> list[str]:
    """Names and flags stay whole, so that they can be copied."""
    return textwrap.wrap(
        text, _WIDTH, initial_indent=bullet, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
