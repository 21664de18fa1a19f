"""Why work does not run, one row for each cause."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import Self

from .._base.finding import Finding, Severity
from .._base.objects import JSON

# A working controller answers within a second or two, also under a backlog.
PATIENCE_SECONDS = 60
_ERROR, _CHOSEN, _PASSES = Severity.ERROR, Severity.WARNING, Severity.NOTE
_USERS = "users"


class Cause(StrEnum):
    """Why a piece of work does not run. A row has the cause's published name, which is coarser, and how grave it is.

    `status`, `doctor` and `drain` all use that name. The cause is a fault for the operator, unless the row ends in
    _USERS (a fault of the work itself), _CHOSEN (somebody wanted it so) or _PASSES (waiting will do).
    """

    published: str
    gravity: str

    def __new__(cls, value: str, published: str = "", gravity: str = _ERROR) -> Self:
        cause = str.__new__(cls, value)
        cause._value_, cause.published, cause.gravity = value, published, gravity
        return cause

    # Work that has no Workload
    NEW = auto(), "waiting_for_quota", _PASSES
    IDLE = auto(), "no_workload", _CHOSEN
    PRIORITY_CLASS_MISSING = auto(), "priority_class_missing", _USERS
    POD_GROUP_INCOMPLETE = auto(), "pod_group_incomplete", _USERS
    POD_GROUP_MISMATCHED = auto(), "pod_group_mismatched", _USERS
    WORKLOAD_MISSING = auto(), "workload_missing", _USERS
    WORKLOAD_FINISHED = auto(), "workload_finished", _USERS
    IGNORED_BY_CONTROLLER = auto(), "unknown"
    FINALIZER = auto(), "finalizer", _USERS

    # Work that does not reach an open ClusterQueue
    NAMESPACE_NOT_ENROLLED = auto(), "namespace_not_enrolled"
    LOCAL_QUEUE_MISSING = auto(), "local_queue_missing", _USERS
    LOCAL_QUEUE_MISMATCHED = auto(), "local_queue_mismatched"
    CLUSTER_QUEUE_MISSING = auto(), "cluster_queue_inactive"
    CLUSTER_QUEUE_INACTIVE = auto(), "cluster_queue_inactive"
    QUEUE_HELD = auto(), "queue_held", _CHOSEN
    GATED = auto(), "gated", _CHOSEN
    DEACTIVATED = auto(), "held", _CHOSEN

    # Work that waits in a ClusterQueue
    WAITING_FOR_QUOTA = auto(), "waiting_for_quota", _PASSES
    WAITING_IN_VAIN = auto(), "waiting_for_quota", _CHOSEN
    WAITING_FOR_WINDOW = auto(), "waiting_for_window", _PASSES
    BEHIND_UNREADY_WORK = auto(), "waiting_for_pods_ready", _PASSES
    ROLLOUT_BLOCKED = auto(), "rollout_blocked", _USERS
    EXCEEDS_BUDGET = auto(), "exceeds_budget", _USERS
    RESOURCE_NOT_COVERED = auto(), "resource_not_covered", _USERS
    NO_MATCHING_FLAVOR = auto(), "no_matching_flavor", _USERS
    EXCEEDS_TOPOLOGY = auto(), "exceeds_topology", _USERS
    INADMISSIBLE = auto(), "inadmissible", _USERS
    QUEUE_STALLED = auto(), "queue_stalled"
    CONTROLLER_DOWN = auto(), "controller_unavailable"
    UNKNOWN = auto(), "unknown"

    # Work that holds quota
    AWAITING_CHECKS = auto(), "admission_check_pending", _PASSES
    AWAITING_APPROVAL = auto(), "admission_check_pending", _CHOSEN
    EVICTING = auto(), "waiting_for_quota", _PASSES
    EVICTION_STUCK = auto(), "eviction_stuck"
    ORPHANED = auto(), "workload_orphaned", _USERS
    NOT_RELEASED = auto(), "controller_unavailable"
    RELEASE_REFUSED = auto(), "admitted_not_starting"
    POD_GATED = auto(), "gated", _CHOSEN
    WAITING_FOR_NODE = auto(), "admitted_unschedulable", _PASSES
    NO_NODE_CAME = auto(), "admitted_unschedulable"
    NO_SUITABLE_NODE = auto(), "admitted_unschedulable", _USERS
    STARTING = auto(), "admitted_not_starting", _PASSES
    NOT_STARTING = auto(), "admitted_not_starting", _USERS
    PODS_UNKNOWN = auto(), "unknown", _PASSES

    def because(self, what: str, next_step: str, command: str | None = None, reason: str = "") -> Finding:
        """A finding whose code is this cause."""
        is_users = self.gravity == _USERS
        severity = _ERROR if is_users else Severity(self.gravity)
        return Finding(self, what, next_step, command, severity, reason=reason, is_users=is_users)


def cause_result(finding: Finding | None) -> JSON:
    """The keys with which a status report explains a piece of work."""
    if finding is None:
        return {"cause": None, "fault": False, "why": None, "next": None, "command": None}
    # Idle work neither waits nor holds quota, so only a drain or an uninstall has anything to say of it.
    cause = None if finding.code is Cause.IDLE else Cause(finding.code).published
    return {
        "cause": cause,
        "fault": finding.needs_someone,
        "why": finding.what,
        "next": finding.next,
        "command": finding.command,
    }


def unknown_cause(error: Exception) -> Finding:
    return Cause.UNKNOWN.because(f"Why it waits could not be worked out. {error}", "mend that, and ask again")
