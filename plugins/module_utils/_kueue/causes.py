"""Why work does not run, one row for each cause."""

from enum import StrEnum, auto
from typing import Self

from .._base.finding import Finding, Severity
from .._base.objects import JSON

# A working controller answers within a second or two, also under a backlog.
PATIENCE_SECONDS = 60
_ERROR, _CHOSEN, _PASSES = Severity.ERROR, Severity.WARNING, Severity.NOTE
_USERS = "users"


class Cause(StrEnum):
    """A row has the cause's published names, which are coarser, and how grave it is.

    The first name is the `cause` in a status report. Without one, the work neither waits nor holds quota, and is not
    in that report. The second is the `state` in a drain. It is a fault for the operator, unless the row ends in _USERS
    (a fault of the work itself), _CHOSEN (somebody wanted it so) or _PASSES (waiting will do).
    """

    in_status: str | None
    in_drain: str
    gravity: str

    def __new__(cls, value: str, in_status: str | None = None, in_drain: str = "", gravity: str = _ERROR) -> Self:
        cause = str.__new__(cls, value)
        cause._value_, cause.in_status, cause.in_drain, cause.gravity = value, in_status, in_drain, gravity
        return cause

    # Work that has no Workload
    NEW = auto(), "waiting_for_quota", "no_workload", _PASSES
    IDLE = auto(), None, "no_workload", _CHOSEN
    PRIORITY_CLASS_MISSING = auto(), "priority_class_missing", "no_workload", _USERS
    POD_GROUP_INCOMPLETE = auto(), "pod_group_incomplete", "no_workload", _USERS
    IGNORED_BY_CONTROLLER = auto(), "controller_unavailable", "no_workload"
    FINALIZER = auto(), "finalizer", "finalizer", _USERS

    # Work that does not reach an open ClusterQueue
    NAMESPACE_NOT_ENROLLED = auto(), "namespace_not_enrolled", "not_enrolled"
    LOCAL_QUEUE_MISSING = auto(), "local_queue_missing", "queue_missing", _USERS
    LOCAL_QUEUE_MISMATCHED = auto(), "local_queue_mismatched", "queue_missing"
    CLUSTER_QUEUE_MISSING = auto(), "cluster_queue_inactive", "queue_missing"
    CLUSTER_QUEUE_INACTIVE = auto(), "cluster_queue_inactive", "queue_inactive"
    QUEUE_HELD = auto(), "queue_held", "queue_held", _CHOSEN
    GATED = auto(), "gated", "gated", _CHOSEN
    DEACTIVATED = auto(), "held", "deactivated", _CHOSEN

    # Work that waits in a ClusterQueue
    WAITING_FOR_QUOTA = auto(), "waiting_for_quota", "waiting", _PASSES
    EXCEEDS_BUDGET = auto(), "exceeds_budget", "exceeds_budget", _USERS
    RESOURCE_NOT_COVERED = auto(), "resource_not_covered", "exceeds_budget", _USERS
    NO_MATCHING_FLAVOR = auto(), "no_matching_flavor", "no_matching_flavor", _USERS
    EXCEEDS_TOPOLOGY = auto(), "exceeds_topology", "no_matching_flavor", _USERS
    INADMISSIBLE = auto(), "inadmissible", "inadmissible", _USERS
    QUEUE_STALLED = auto(), "queue_stalled", "waiting"
    CONTROLLER_DOWN = auto(), "controller_unavailable", "waiting"
    UNKNOWN = auto(), "unknown", "waiting"

    # Work that holds quota
    AWAITING_CHECKS = auto(), "admission_check_pending", "awaiting_checks", _PASSES
    AWAITING_APPROVAL = auto(), "admission_check_pending", "awaiting_approval", _CHOSEN
    EVICTING = auto(), "waiting_for_quota", "evicting", _PASSES
    NOT_RELEASED = auto(), "controller_unavailable", "running"
    POD_GATED = auto(), "gated", "running", _CHOSEN
    WAITING_FOR_NODE = auto(), "admitted_unschedulable", "running", _PASSES
    NO_NODE_CAME = auto(), "admitted_unschedulable", "running"
    NO_SUITABLE_NODE = auto(), "admitted_unschedulable", "running", _USERS
    STARTING = auto(), "admitted_not_starting", "running", _PASSES
    NOT_STARTING = auto(), "admitted_not_starting", "not_starting", _USERS
    PODS_UNKNOWN = auto(), "unknown", "running", _PASSES

    def because(self, what: str, next_step: str, command: str | None = None, reason: str = "") -> Finding:
        """A finding whose code is this cause."""
        is_users = self.gravity == _USERS
        severity = _ERROR if is_users else Severity(self.gravity)
        return Finding(self, what, next_step, command, severity, reason=reason, is_users=is_users)


def cause_result(finding: Finding | None) -> JSON:
    """The keys with which a status report explains a piece of work."""
    if finding is None:
        return {"cause": None, "fault": False, "why": None, "next": None, "command": None}
    cause = Cause(finding.code).in_status
    return {
        "cause": cause,
        "fault": finding.needs_someone,
        "why": finding.what,
        "next": finding.next,
        "command": finding.command,
    }


def unknown_cause(error: Exception) -> Finding:
    return Cause.UNKNOWN.because(f"Why it waits could not be worked out. {error}", "mend that, and ask again")
