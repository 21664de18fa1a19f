"""Where a gated job stands, read from the object and its Workload."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from ...._base.objects import JSON, labels_of
from ...._kueue.kinds import KINDS, RAY_CLUSTER, JobKind
from ...._kueue.labels import QUEUE_LABEL
from ...._kueue.workloads import Workload
from ...._records.gated_mark import KUEUE_MODE, PROJECT_LABEL, Mark, mode_of
from .order import OPEN, Order

ABSENT_REPORT: JSON = {"status": "Absent", "reason": "Absent", "queued": False, "gated": False, "held": False}


@dataclass(frozen=True)
class Progress:
    """How far a gated job has come."""

    obj: JSON
    stored_workload: JSON | None = None
    """Its Workload as the cluster has it, which a write starts from."""

    @cached_property
    def workload(self) -> Workload | None:
        return Workload.of(self.stored_workload) if self.stored_workload else None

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
        """Whether it is held. Anyone else who stopped it has held it too, so that opening does not undo that."""
        if self.is_kueues:
            return self.mark.held or (self.workload is not None and not self.workload.is_active)
        return self.mark.held or (self.is_suspended and not self.mark.gated)

    @property
    def is_admitted(self) -> bool:
        if not self.is_kueues:
            return not self.is_suspended
        return self.workload is not None and self.workload.is_admitted and not self.workload.is_evicted

    @property
    def check_states(self) -> dict[str, str]:
        return {check.name: check.state for check in self.workload.checks} if self.workload else {}

    def is_approved(self, checks: Collection[str]) -> bool:
        return {self.check_states.get(check) for check in checks} == {"Ready"}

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
        """The mark, with the runs that have ended. Kueue counts evictions, but also evicts work that only waits."""
        mark, workload = self.mark, self.workload
        if workload is None:
            return mark
        evictions = sum(each["count"] for each in workload.evictions)
        if workload.is_admitted:
            if workload.is_evicted:  # That run has yet to end.
                evictions -= 1
            return replace(mark, runs=mark.runs + max(evictions - mark.evictions, 0), evictions=evictions)
        stopped_at = workload.stopped_at or ""
        ended = max(evictions - mark.evictions, 1) if stopped_at and stopped_at != mark.stopped_at else 0
        return replace(mark, runs=mark.runs + ended, evictions=evictions, stopped_at=stopped_at)

    @property
    def admissions(self) -> int:
        """How often it was admitted."""
        # A new job in Kueue mode has yet to be suspended. One that has ended may have lost its Workload.
        has_started = not self.is_suspended and (not self.is_kueues or self.kind.ending(self.obj) is not None)
        earlier = self.counted().runs
        return earlier + 1 if has_started or (self.workload and self.workload.is_admitted) else earlier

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
            "workload": self.workload.name if self.workload and status != "Finished" else None,
            "admissions": self.admissions,
            "message": self.workload.quota_message if self.workload and status == "Queued" else "",
        }

    def _status(self) -> tuple[str, str]:
        if ending := self.kind.ending(self.obj):
            return "Finished", ending
        if self.is_admitted and not self.is_suspended and not self.is_held:
            return "Admitted", "ClusterAdmitted" if self.kind is RAY_CLUSTER else "Admitted"
        if self.is_kueues:
            return "Queued", "AwaitingAdmission"
        return "Suspended", "Held" if self.is_held else "Gated"


def capability(reason: str, *, supported: bool) -> JSON:
    return {"supported": supported, "reason": reason}
