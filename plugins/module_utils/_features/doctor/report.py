"""The doctor's findings, and its report."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..._base.finding import Finding, Severity
from ..._base.objects import JSON
from ..._base.text import amounts_text, by_cluster, cluster_heading, findings_section, section, wrapped


def doctor_result(cluster_id: str, deployment: str, checked: list[str], findings: Iterable[Finding]) -> JSON:
    unique = [*dict.fromkeys(findings)]
    faults = [
        each.as_result() | {"concerns": "work" if each.is_users else "installation"}
        for each in unique
        if each.severity is Severity.ERROR
    ]
    return {
        "healthy": not faults,
        "installation_healthy": all(fault["concerns"] == "work" for fault in faults),
        "cluster_id": cluster_id,
        "deployment": deployment,
        "checked": checked,
        "faults": faults,
        "warnings": [each.as_result() for each in unique if each.severity is Severity.WARNING],
    }


def doctor_lines(reports: Sequence[JSON]) -> list[str]:
    """What several deployments found in one cluster is shown once."""
    lines: list[str] = []
    for sharing in by_cluster(reports):
        names = ", ".join(report["deployment"] for report in sharing)
        checked = ", ".join(dict.fromkeys(part for report in sharing for part in report["checked"]))
        state = "healthy" if all(report["healthy"] for report in sharing) else "NOT HEALTHY"
        lines += [
            "",
            cluster_heading(sharing[0]["cluster"]),
            *wrapped(f"{names}: {state}. Checked: {checked or 'nothing'}."),
        ]
        for key in ("faults", "warnings"):
            found = dict.fromkeys((f"{each['code']}: {each['what']}", each["next"]) for r in sharing for each in r[key])
            lines += findings_section(key.capitalize(), [{"what": what, "next": step} for what, step in found])
        lines += section("Running outside the quota", [*map(_beside_queue, sharing[0].get("outside_quota", ()))])
    return lines[1:]


def _beside_queue(outside: JSON) -> str:
    return f"Beside {outside['queue']}: {amounts_text(outside['requests'])}. {'. '.join(outside['why'])}."


def doctor_failure(report: JSON) -> str:
    codes = dict.fromkeys(fault["code"] for fault in report["faults"])
    return f"The doctor found: {', '.join(codes)}. The report above has the next step for each."
