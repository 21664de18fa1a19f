"""Where a gated job stands, read from the object and its Workload."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from ...._base.objects import JSON, condition_of, dig, has_condition, is_terminating, labels_of, name_of, now
from ...._kueue.kinds import KINDS, POD, RAY_CLUSTER, JobKind
from ...._kueue.labels import QUEUE_LABEL
from ...._records.gated_mark import KUEUE_MODE, PROJECT_LABEL, Mark, mode_of
from .order import OPEN, Order

ABSENT_REPORT: JSON = {"status": "Absent", "reason": "Absent", "queued": False, "gated": False, "held": False}


@dataclass(frozen=True)
class Progress:
    obj: JSON
    workload: JSON | None = None

    @property
    def kind(self) -> JobKind:
        return KINDS[self.obj["kind"]]

    @property
    def is_suspended(self) -> bool:
        return self.kind.is_suspended(self.obj)

    @property
    def mark(self) -> Mark:
        return Mark.required_on(self.obj)

    @property
    def is_kueues(self) -> bool:
        return mode_of(self.obj) == KUEUE_MODE

    @property
    def is_held(self) -> bool:
        """Whoever else stopped it has held it too, so that opening does not undo what they did."""
        if self.is_kueues:
            return self.mark.held or not dig(self.workload, "spec", "active", default=True)
        return self.mark.held or (self.is_suspended and not self.mark.gated)

    @property
    def is_admitted(self) -> bool:
        if not self.is_kueues:
            return not self.is_suspended
        return has_condition(self.workload, "Admitted") and not has_condition(self.workload, "Evicted")

    def is_approved(self, checks: Collection[str]) -> bool:
        return {check_states(self.workload).get(check) for check in checks} == {"Ready"}

    def stays_held(self, order: Order) -> bool:
        return self.is_held if order.held is None else order.held

    def may_start(self, order: Order) -> bool:
        """Whether the order lets it start, or start again."""
        return order.state == OPEN and not self.stays_held(order) and not self.is_admitted

    def mark_after(self, order: Order, *, counted: bool = False) -> Mark:
        mark = self.counted() if counted else self.mark
        return replace(
            mark, gated=mark.gated and order.state != OPEN, held=mark.held if order.held is None else order.held
        )

    def counted(self) -> Mark:
        """Its mark, with the runs that have ended. Kueue counts evictions, but also evicts work that only waits."""
        mark, admitted = self.mark, condition_of(self.workload, "Admitted")
        evictions = sum(
            each["count"] for each in dig(self.workload, "status", "schedulingStats", "evictions", default=())
        )
        if admitted.get("status") == "True":
            is_stopping = has_condition(self.workload, "Evicted")
            return replace(
                mark,
                runs=mark.runs + max(evictions - mark.evictions - is_stopping, 0),
                evictions=evictions - is_stopping,
            )
        has_run = dig(self.workload, "status", "accumulatedPastExecutionTimeSeconds") is not None
        stopped_at = admitted.get("lastTransitionTime", "") if has_run else ""
        ended = max(evictions - mark.evictions, 1) if stopped_at and stopped_at != mark.stopped_at else 0
        return (
            replace(mark, runs=mark.runs + ended, evictions=evictions, stopped_at=stopped_at) if self.workload else mark
        )

    @property
    def admissions(self) -> int:
        """A new job in Kueue mode has yet to be suspended. One that has ended may have lost its Workload."""
        has_started = not self.is_suspended and (not self.is_kueues or self.kind.ending(self.obj) is not None)
        return self.counted().runs + (has_condition(self.workload, "Admitted") or has_started)

    def report(self) -> JSON:
        status, reason = self._status()
        labels = labels_of(self.obj)
        return {
            "status": status,
            "reason": reason,
            "queued": status == "Queued",
            "gated": self.mark.gated,
            "held": self.is_held,
            "mode": mode_of(self.obj),
            "project": labels.get(PROJECT_LABEL),
            "queue": labels.get(QUEUE_LABEL),
            "workload": name_of(self.workload) if self.workload and status != "Finished" else None,
            "admissions": self.admissions,
            "message": condition_of(self.workload, "QuotaReserved").get("message", "") if status == "Queued" else "",
        }

    def _status(self) -> tuple[str, str]:
        if ending := self.kind.ending(self.obj):
            return "Finished", ending
        if self.is_admitted and not self.is_suspended and not self.is_held:
            return "Admitted", "ClusterAdmitted" if self.kind is RAY_CLUSTER else "Admitted"
        if self.is_kueues:
            return "Queued", "AwaitingAdmission"
        return "Suspended", "Held" if self.is_held else "Gated"


def remains(pod: JSON) -> bool:
    """A Pod that has ended is kept for its logs, and is in nobody's way."""
    return is_terminating(pod) or not POD.ending(pod)


def check_states(workload: JSON | None) -> dict[str, str]:
    return {check["name"]: check["state"] for check in dig(workload, "status", "admissionChecks", default=())}


def approval(workload: JSON, checks: Collection[str]) -> JSON:
    """The Workload's status with those checks Ready. The list is written whole, so the others are repeated."""
    ready = {"state": "Ready", "message": "No Pod of an earlier run remains", "lastTransitionTime": now()}
    states = [
        check | ready if check["name"] in checks and check["state"] == "Pending" else check
        for check in workload["status"]["admissionChecks"]
    ]
    return {"status": {"admissionChecks": states}}


def capability(supported: bool, reason: str) -> JSON:
    return {"supported": supported, "reason": reason}
