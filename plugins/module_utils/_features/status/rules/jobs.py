"""One job as admission_info reports it, and when a watch on jobs is over."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from ...._base.errors import InvalidInput
from ...._base.finding import Finding
from ...._base.objects import JSON, dig, name_of
from ...._kueue.causes import cause_result, unknown_cause
from ...._kueue.jobs import GenericJob, is_unschedulable, own_obstacle, schedulers_words
from ...._kueue.kinds import FAILED, KINDS, POD, SUCCEEDED
from ...._kueue.pods.containers import pod_trouble
from ...._kueue.workloads import Workload

UNAVAILABLE = "Status unavailable"
ENDS = {SUCCEEDED: "complete", FAILED: "failed"}
GOALS = ("admitted", "running", "finished")


def ending(raw: JSON) -> str | None:
    return ENDS.get(KINDS[raw["kind"]].ending(raw) or "")


def lifecycle(job: GenericJob, pods: Collection[JSON]) -> str:
    if job.has_all_pods_ready:
        return "running"
    if not job.is_suspended and any(dig(pod, "status", "phase") == "Running" for pod in pods):
        return "running"
    lacks_a_node = any(is_unschedulable(pod) and not own_obstacle(pod) for pod in pods)
    return "waiting_for_capacity" if lacks_a_node else "pending"


def trouble_among(pods: Collection[JSON]) -> str | None:
    """What the scheduler or the kubelet says of a Pod that does not run, whether or not its job is in a queue."""
    for pod in (pod for pod in pods if not POD.ending(pod)):
        if is_unschedulable(pod):
            return f"Pod {name_of(pod)} has no node. The scheduler says: {schedulers_words(pod)}"
        if (trouble := pod_trouble(pod)) and trouble.is_failure:
            return f"Pod {name_of(pod)} {trouble.words.rstrip('.')}."
    return None


def admission(job: GenericJob, workload: Workload | None, finding: Finding | None) -> JSON:
    condition = workload.telling_condition if workload else {}
    reservation = workload.reservation if workload else None
    return {
        "state": admission_state(workload),
        "queue": workload.local_queue if workload else job.local_queue,
        "cluster_queue": reservation and reservation.cluster_queue,
        "flavors": [*reservation.flavors] if reservation else [],
        "checks": [check._asdict() for check in reservation.open_checks] if reservation else [],
        "priority_class": (workload and workload.priority_class) or job.priority_class,
        "priority": workload and workload.priority,
        "workload": workload and workload.name,
        "reason": condition.get("reason"),
        "message": condition.get("message"),
        "queued_at": workload and workload.created,
        "reserved_at": reservation and reservation.at,
        "admitted_at": workload and workload.admitted_at,
        **cause_result(finding),
    }


def unknown_admission(job: GenericJob, error: Exception) -> JSON | None:
    """The admission of a job whose Workload or Pods could not be read. One outside any queue has none."""
    if job.local_queue is None and job.has_all_pods_ready:
        return None
    return admission(job, None, unknown_cause(error)) | {"state": "unknown", "message": UNAVAILABLE, "why": str(error)}


def summary(status: str, admitted: JSON | None) -> str:
    """A few words for a list of jobs."""
    words = status.replace("_", " ").capitalize()
    if status != "pending" or admitted is None:
        return words
    if admitted["state"] == "unknown":
        return UNAVAILABLE
    return str(admitted["state"].capitalize() + (f" ({admitted['cause']})" if admitted["cause"] else ""))


def admission_state(workload: Workload | None) -> str:
    """Name how far the admission is. Work that has quota reserved, and is not yet admitted, is still queued."""
    if workload is None:
        return "pending"
    return "admitted" if workload.is_admitted else "queued"


@dataclass
class Watch:
    """What a watch has seen. It passes through JSON from one poll to the next.

    A resume replaces a finished Job with a new one of the same name. So a finished Job may be an earlier attempt, and a
    missing one may be on its way.
    """

    until: str
    deadline: float
    since: str | None = None
    seen_alive: list[str] = field(default_factory=list)
    outcomes: dict[str, str] = field(default_factory=dict)
    """For each job that needs no more watching: `reached`, or how it ended instead."""
    has_read: bool = False

    def note(self, job: JSON, *, is_being_replaced: bool) -> None:
        job_id, status = job["id"], job["status"]
        if job_id in self.outcomes or self._is_earlier_attempt(job):
            return
        if status == "not_found":
            if job_id in self.seen_alive and not is_being_replaced:
                self.outcomes[job_id] = "was deleted"
        elif status in ENDS.values():
            if not (job["deleting"] or is_being_replaced):
                self.outcomes[job_id] = "reached" if status == "complete" or self.until == "finished" else "failed"
        elif self._has_reached(job):
            self.outcomes[job_id] = "reached"
        elif job_id not in self.seen_alive:
            self.seen_alive.append(job_id)

    def _is_earlier_attempt(self, job: JSON) -> bool:
        if self.since is None or job["created_at"] is None:
            return False
        return datetime.fromisoformat(job["created_at"]) < datetime.fromisoformat(self.since)

    def _has_reached(self, job: JSON) -> bool:
        if self.until == "admitted" and job["admission"]:
            return bool(job["admission"]["state"] == "admitted")
        return self.until != "finished" and job["status"] == "running"


def parse_since(text: str | None) -> str | None:
    """Parse the option `since`, cut to the second as Kubernetes' own timestamps are."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise InvalidInput(f"since is {text!r}. Give a time with its zone, such as 2026-03-02T09:14:07Z.")
    return moment.replace(microsecond=0).isoformat()
