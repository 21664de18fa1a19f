"""What the incident playbooks publish with set_stats, and print for people."""

from __future__ import annotations

from ..._base.errors import some_of
from ..._base.finding import Finding
from ..._base.objects import JSON
from ..._base.text import SEE_THE_FAILURE, findings_section, wrapped

_FAILED = f"NOT DONE. {SEE_THE_FAILURE}"


def _removal_lines(result: JSON, named: dict[str, str]) -> list[str]:
    removed = "Would remove" if result["check_mode"] else "Removed"
    lines = wrapped(f"{removed}: {some_of(result.get('removed', [])) or 'nothing'}.")
    lines += [
        line for key, title in named.items() if result.get(key) for line in wrapped(f"{title}: {some_of(result[key])}.")
    ]
    return [_FAILED, *lines] if result["failure"] else lines


def delete_job_lines(result: JSON, deployment: str) -> list[str]:
    return _removal_lines(result, {"not_found": f"Not in {deployment}", "left_alone": "Not these jobs', so left alone"})


def janitor_lines(result: JSON, _deployment: str) -> list[str]:
    orphans = [
        Finding(
            "orphaned_sandbox",
            f"{orphan['namespace']} has {len(orphan['services'])} services, which hold "
            f"{', '.join(f'{name} {amount}' for name, amount in orphan['quota'].items()) or 'no quota'}.",
            orphan["command"],
        )
        for orphan in result.get("orphaned_sandboxes", [])
        if not orphan["removed"]
    ]
    named = {
        "freed": "Freed the sandboxes of",
        "in_grace": "Ended, but kept for now",
        "stopped": "Stopped, so kept for a resume",
        "unrelated": "Not runners, so left alone",
    }
    lines = _removal_lines(result, named)
    return lines + findings_section("Sandboxes that outlived their runner", [orphan.as_result() for orphan in orphans])


def stop_job_lines(result: JSON, deployment: str) -> list[str]:
    if result["failure"]:
        return [_FAILED]
    lines = wrapped(
        f"{'Would stop' if result['check_mode'] else 'Stopped'}: {some_of(result['stopped']) or 'nothing'}."
    )
    if result["stopped"]:
        lines += wrapped("To resume one, run submit with only its kueue_job_id and kueue_job_subject.")
    return lines + (wrapped(f"Not in {deployment}: {some_of(result['not_found'])}.") if result["not_found"] else [])


def janitor_schedule_lines(result: JSON, deployment: str) -> list[str]:
    if result["failure"]:
        return [_FAILED]
    if result["cron_job"] is None:
        return wrapped(f"kueue_janitor_image is empty, so {deployment} has no janitor on a schedule.")
    return wrapped(f"The janitor runs as CronJob {result['cron_job']}.")
