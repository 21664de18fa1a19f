"""One job as admission_info reports it."""

from __future__ import annotations

from collections.abc import Collection

from ..._json import JSON, dig
from ..objects import condition_of, has_condition
from .causes import Verdict, unknown_cause, verdict_result
from .queued_work import Work, admission_state, is_unschedulable, true_since

UNAVAILABLE = "Status unavailable"
ENDS = ("complete", "failed")


def ending(raw: JSON) -> str | None:
    return "complete" if has_condition(raw, "Complete") else "failed" if has_condition(raw, "Failed") else None


def has_all_pods_ready(work: Work, raw: JSON) -> bool:
    """Then its Pods need not be read."""
    status = raw.get("status") or {}
    ready = status.get("ready", status.get("readyReplicas", 0))
    return not work.is_suspended and 0 < ready >= status.get("active", work.pod_count)


def lifecycle(work: Work, raw: JSON, pods: Collection[JSON]) -> str:
    if has_all_pods_ready(work, raw):
        return "running"
    if not work.is_suspended and any(dig(pod, "status", "phase") == "Running" for pod in pods):
        return "running"
    return "waiting_for_capacity" if any(map(is_unschedulable, pods)) else "pending"


def admission(work: Work, workload: JSON | None, verdict: Verdict | None) -> JSON:
    condition = _telling_condition(workload)
    return {
        "state": admission_state(workload),
        "queue": dig(workload, "spec", "queueName", default=work.local_queue),
        "cluster_queue": dig(workload, "status", "admission", "clusterQueue"),
        "priority_class": dig(workload, "spec", "priorityClassRef", "name", default=work.priority_class),
        "priority": dig(workload, "spec", "priority"),
        "workload": dig(workload, "metadata", "name"),
        "reason": condition.get("reason"),
        "message": condition.get("message"),
        "queued_at": dig(workload, "metadata", "creationTimestamp"),
        "reserved_at": true_since(workload, "QuotaReserved"),
        "admitted_at": true_since(workload, "Admitted"),
        **verdict_result(verdict),
    }


def unknown_admission(work: Work, error: Exception) -> JSON:
    return admission(work, None, unknown_cause(error)) | {"state": "unknown", "message": UNAVAILABLE, "why": str(error)}


def summary(status: str, admitted: JSON | None) -> str:
    """A few words for a list of jobs."""
    words = status.replace("_", " ").capitalize()
    if status != "pending" or admitted is None:
        return words
    if admitted["state"] == "unknown":
        return UNAVAILABLE
    return str(admitted["state"].capitalize() + (f" ({admitted['cause']})" if admitted["cause"] else ""))


def _telling_condition(workload: JSON | None) -> JSON:
    """Admitted if it is, and otherwise the latest. Among equals, the last in the list."""
    if has_condition(workload, "Admitted"):
        return condition_of(workload, "Admitted")
    conditions: list[JSON] = dig(workload, "status", "conditions", default=[])
    return max(reversed(conditions), key=lambda condition: condition.get("lastTransitionTime", ""), default={})
