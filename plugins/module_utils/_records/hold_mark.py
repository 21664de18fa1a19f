"""The annotation on a held ClusterQueue or Workload, which says who held it, when and why."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from .._base.errors import Refused
from .._base.managed_fields import managers_of
from .._base.names import MANAGER
from .._base.objects import JSON, annotations_of
from .._base.stored import decode, encode
from .._kueue.cluster_queue import stop_policy
from .._kueue.workloads import Workload

HOLD_ANNOTATION = f"{MANAGER}/hold"


@dataclass(frozen=True)
class Hold:
    """Who held a queue or a Workload, when and why. Of an unmarked hold, only the `manager` and time are known."""

    at: str | None = None
    by: str | None = None
    reason: str | None = None
    manager: str | None = MANAGER

    def __str__(self) -> str:
        since = f" since {self.at}" if self.at else ""
        if self.by:
            return f"held by {self.by}{since} ({self.reason})"
        if self.manager in (None, MANAGER):
            return "held, with no record of who did it or why"
        return f"held by hand, with {self.manager}{since}"


def hold_of(queue: JSON) -> Hold | None:
    """Describe the queue's hold, if it has one. A mark does not count once someone else has set the stopPolicy."""
    return _hold(queue, "stopPolicy") if stop_policy(queue) else None


def hold_of_workload(workload: Workload) -> Hold | None:
    """Describe the Workload's hold, if it is not active. A mark does not count once someone else has set that."""
    return None if workload.is_active else _hold({"metadata": workload.inactive_metadata}, "active")


def _hold(held: JSON, field: str) -> Hold:
    managers = managers_of(held, ("spec", field))
    if not any(each.name == MANAGER for each in managers):
        return next((Hold(at=each.time or None, manager=each.name) for each in sorted(managers)), Hold(manager=None))
    with suppress(Refused):
        return decode(Hold, annotations_of(held).get(HOLD_ANNOTATION, ""), HOLD_ANNOTATION)
    return Hold()


def hold_annotation(hold: Hold | None) -> dict[str, str | None]:
    """The annotation as a patch. Without a hold it removes the mark."""
    return {HOLD_ANNOTATION: encode(hold) if hold else None}
