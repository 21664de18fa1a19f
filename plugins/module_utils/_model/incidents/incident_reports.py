"""What the incident playbooks publish with set_stats, and print for people."""

from __future__ import annotations

from collections.abc import Callable

from ..._errors import some_of
from ..._json import JSON
from ..rollout.reports import findings_section, section, wrapped
from .findings import Finding, delete_job_command

_ANSIBLES_OWN = frozenset(
    {"ansible_facts", "deprecations", "diff", "exception", "failed", "invocation", "msg", "warnings"}
)


def incident_result(outcome: JSON, check_mode: bool) -> JSON:
    """`outcome` is the result of the playbook's one module, failed or not."""
    failure = outcome.get("msg", "The task failed.") if outcome.get("failed") else None
    kept = {key: value for key, value in outcome.items() if key not in _ANSIBLES_OWN}
    return kept | {"succeeded": failure is None, "failure": failure, "check_mode": check_mode}


def incident_lines(result: JSON, playbook: str, deployment: str) -> list[str]:
    heading = ["Check mode: nothing was written."] if result["check_mode"] else []
    return heading + _LINES[playbook](result, deployment)


def _drain_lines(result: JSON, _deployment: str) -> list[str]:
    if "findings" not in result:
        return ["NOT DRAINED, as far as is known.", "", *wrapped(result["failure"])]
    if result["drained"]:
        return ["DRAINED. No managed work is left.", *findings_section("Note", result["findings"])]
    waited = "The wait was not run." if result["check_mode"] else "Nothing was cancelled."
    return [f"NOT DRAINED: {result['remaining_count']} left. {waited}", *findings_section("Why", result["findings"])]


def _uninstall_lines(result: JSON, _deployment: str) -> list[str]:
    if "obstacles" in result:
        return ["NOT UNINSTALLED.", *findings_section("In the way", result["obstacles"])]
    if result["failure"]:
        lines = ["NOT UNINSTALLED.", "", *wrapped(result["failure"])]
    elif not result["changed"]:
        lines = ["Kueue is not installed. Nothing was changed."]
    else:
        lines = ["Nothing is in the way. The verification was not run." if result["check_mode"] else "UNINSTALLED."]
    if result.get("backup_path"):
        lines.append(
            f"Kueue's objects {'would be' if result['check_mode'] else 'are'} saved in {result['backup_path']}"
        )
    return lines + section("CronJobs that still name a queue; remove their label", result.get("cron_jobs", []))


def _removal_lines(result: JSON, named: dict[str, str]) -> list[str]:
    removed = "Would remove" if result["check_mode"] else "Removed"
    lines = wrapped(f"{removed}: {some_of(result.get('removed', [])) or 'nothing'}.")
    lines += [
        line for key, title in named.items() if result.get(key) for line in wrapped(f"{title}: {some_of(result[key])}.")
    ]
    return lines + section("FAILED", [result["failure"]] if result["failure"] else [])


def _delete_job_lines(result: JSON, deployment: str) -> list[str]:
    return _removal_lines(result, {"not_found": f"Not in {deployment}", "left_alone": "Not these jobs', so left alone"})


def _janitor_lines(result: JSON, deployment: str) -> list[str]:
    orphans = [
        Finding(
            "orphaned_sandbox",
            f"{orphan['namespace']} has {len(orphan['services'])} services, which hold "
            f"{', '.join(f'{name} {amount}' for name, amount in orphan['quota'].items()) or 'no quota'}.",
            delete_job_command(deployment, [orphan["job_id"]]),
        )
        for orphan in result.get("orphaned_sandboxes", [])
        if not orphan["removed"]
    ]
    lines = _removal_lines(result, {"in_grace": "Ended, but kept for now", "unrelated": "Not runners, so left alone"})
    return lines + findings_section("Sandboxes that outlived their runner", [*map(vars, orphans)])


_LINES: dict[str, Callable[[JSON, str], list[str]]] = {
    "delete_job": _delete_job_lines,
    "drain": _drain_lines,
    "janitor": _janitor_lines,
    "uninstall": _uninstall_lines,
}
