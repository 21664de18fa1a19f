"""What each playbook publishes and prints, by the name that its tasks give to the filters _result and _report."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ..module_utils._base.objects import JSON
from ..module_utils._base.text import cluster_heading
from ..module_utils._features.admission.report import enroll_lines, enroll_result, rollback_lines, rollback_result
from ..module_utils._features.cleanup.report import (
    delete_job_lines,
    janitor_lines,
    janitor_schedule_lines,
    stop_job_lines,
)
from ..module_utils._features.controller.report import recovery_lines
from ..module_utils._features.doctor.report import doctor_failure, doctor_lines
from ..module_utils._features.drain.report import drain_lines
from ..module_utils._features.jobs.report import jobs_lines
from ..module_utils._features.queues.report import budget_lines, hold_lines
from ..module_utils._features.replay.report.lines import replay_lines
from ..module_utils._features.rollout.report import rollout_lines
from ..module_utils._features.sizing.report import sizing_lines
from ..module_utils._features.status.report.lines import status_lines
from ..module_utils._features.survey.report import survey_lines
from ..module_utils._features.timekeeper.report import timekeeper_lines
from ..module_utils._features.uninstall.report import uninstall_lines
from ..module_utils._features.usage.report import usage_lines
from ._failures import ANSIBLES_OWN
from ._rollout import summed_up_rollout

_PUBLISHED_BY_SUBMIT = {
    *("changed", "cluster", "decision", "enrolled", "event", "failed", "hooked", "job_id", "limit", "msg", "namespace"),
    *("observed_count", "priority_class", "problem", "queue", "resumed", "sandbox_namespace", "service_account"),
}
_INCIDENT_LINES: dict[str, Callable[[JSON, str], list[str]]] = {
    "delete_job": delete_job_lines,
    "drain": drain_lines,
    "hold": hold_lines,
    "janitor": janitor_lines,
    "janitor_schedule": janitor_schedule_lines,
    "jobs": jobs_lines,
    "stop_job": stop_job_lines,
    "timekeeper": timekeeper_lines,
    "uninstall": uninstall_lines,
}


def _budgets_result(outcome: JSON) -> JSON:
    return {key: outcome[key] for key in ("cluster", "changed", "queues", "flavors", "excess")}


def _incident_result(outcome: JSON, *, check_mode: bool) -> JSON:
    """All that a playbook's one module returned, and whether it succeeded."""
    failure = outcome.get("msg", "The task failed.") if outcome.get("failed") else None
    kept = {key: value for key, value in outcome.items() if key not in {*ANSIBLES_OWN, "diff", "_headline"}}
    return kept | {"succeeded": failure is None, "failure": failure, "check_mode": check_mode}


def _recover_result(outcome: JSON) -> JSON:
    return {
        "succeeded": not outcome.get("failed"),
        "cluster": outcome.get("cluster"),
        "cause": outcome.get("cause"),
        "changes": outcome.get("changes", []),
    }


def _submit_result(outcome: JSON) -> JSON:
    return {key: value for key, value in outcome.items() if key in _PUBLISHED_BY_SUBMIT}


def _incident_lines(result: JSON, playbook: str, deployment: str) -> list[str]:
    heading = ["Check mode: nothing was written."] if result["check_mode"] else []
    return [cluster_heading(result.get("cluster")), *heading, *_INCIDENT_LINES[playbook](result, deployment)]


def _usage_lines(hosts: Mapping[str, JSON]) -> list[str]:
    """The usage of the hosts that have a Prometheus."""
    return usage_lines({host: each["usage"]["report"] for host, each in hosts.items() if "report" in each["usage"]})


RESULTS: dict[str, Callable[..., JSON]] = {
    "budgets": _budgets_result,
    "enroll": enroll_result,
    "incident": _incident_result,
    "recover": _recover_result,
    "rollback": rollback_result,
    "rollout": summed_up_rollout,
    "submit": _submit_result,
}
REPORTS: dict[str, Callable[..., list[str] | str]] = {
    "budget": budget_lines,
    "doctor": doctor_lines,
    "doctor_failure": doctor_failure,
    "enroll": enroll_lines,
    "incident": _incident_lines,
    "recovery": recovery_lines,
    "replay": replay_lines,
    "rollback": rollback_lines,
    "rollout": rollout_lines,
    "sizing": sizing_lines,
    "status": status_lines,
    "survey": survey_lines,
    "usage": _usage_lines,
}
