# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the collection's incident playbooks: their reports."""

from __future__ import annotations

from collections.abc import Callable

from ..module_utils._base.objects import JSON
from ..module_utils._base.text import cluster_heading
from ..module_utils._features.cleanup.report import (
    delete_job_lines,
    janitor_lines,
    janitor_schedule_lines,
    stop_job_lines,
)
from ..module_utils._features.drain.report import drain_lines
from ..module_utils._features.queues.report import hold_lines
from ..module_utils._features.uninstall.report import uninstall_lines
from ..plugin_utils._failures import ANSIBLES_OWN, unfolded


def incident_result(outcome: JSON, check_mode: bool) -> JSON:
    """`outcome` is the result of the playbook's one module, failed or not."""
    failure = outcome.get("msg", "The task failed.") if outcome.get("failed") else None
    kept = {key: value for key, value in unfolded(outcome).items() if key not in {*ANSIBLES_OWN, "diff"}}
    return kept | {"succeeded": failure is None, "failure": failure, "check_mode": check_mode}


def incident_lines(result: JSON, playbook: str, deployment: str) -> list[str]:
    heading = ["Check mode: nothing was written."] if result["check_mode"] else []
    return [cluster_heading(result.get("cluster")), *heading, *_LINES[playbook](result, deployment)]


_LINES: dict[str, Callable[[JSON, str], list[str]]] = {
    "delete_job": delete_job_lines,
    "drain": drain_lines,
    "hold": hold_lines,
    "janitor": janitor_lines,
    "janitor_schedule": janitor_schedule_lines,
    "stop_job": stop_job_lines,
    "uninstall": uninstall_lines,
}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"incident_lines": incident_lines, "incident_result": incident_result}
