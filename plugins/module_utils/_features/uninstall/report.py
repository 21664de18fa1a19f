"""What the uninstall playbook prints."""

from __future__ import annotations

from ..._base.objects import JSON
from ..._base.text import SEE_THE_FAILURE, findings_section, section


def uninstall_lines(result: JSON, _deployment: str) -> list[str]:
    if "obstacles" in result:
        return ["NOT UNINSTALLED.", *findings_section("In the way", result["obstacles"])]
    if result["failure"]:
        lines = ["NOT UNINSTALLED.", SEE_THE_FAILURE]
    elif not result["changed"]:
        lines = ["Kueue is not installed. Nothing was changed."]
    else:
        lines = ["Nothing is in the way. The verification was not run." if result["check_mode"] else "UNINSTALLED."]
    if result.get("backup_path"):
        lines.append(
            f"Kueue's objects {'would be' if result['check_mode'] else 'are'} saved in {result['backup_path']}"
        )
    return lines + section("CronJobs that still name a queue; remove their label", result.get("cron_jobs", []))
