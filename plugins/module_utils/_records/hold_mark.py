"""The annotation on a held ClusterQueue, which says who held it, when and why."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from .._base.errors import Refused
from .._base.managed_fields import managers_of
from .._base.names import MANAGER
from .._base.objects import JSON, annotations_of
from .._base.stored import decode, encode
from .._kueue.cluster_queue import stop_policy

HOLD_ANNOTATION = f"{MANAGER}/hold"


@dataclass(frozen=True)
class Hold:
    """Who held a queue, when and why. Of a hold that queue_hold did not mark, only the `manager` and time are known."""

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
    if not stop_policy(queue):
        return None
    managers = managers_of(queue, ("spec", "stopPolicy"))
    if not any(each.name == MANAGER for each in managers):
        return next((Hold(at=each.time or None, manager=each.name) for each in sorted(managers)), Hold(manager=None))
    with suppress(Refused):
        return decode(Hold, annotations_of(queue).get(HOLD_ANNOTATION, ""), HOLD_ANNOTATION)
    return Hold()


def hold_annotation(hold: Hold | None) -> dict[str, str | None]:
    """The annotation as a patch. Without a hold it removes the mark."""
    return {HOLD_ANNOTATION: encode(hold) if hold else None}
