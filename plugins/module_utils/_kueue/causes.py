"""Why work waits, and what to do about it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum, auto

from .._base.objects import JSON


class Cause(StrEnum):
    WAITING_FOR_QUOTA = auto()
    EXCEEDS_BUDGET = auto()
    RESOURCE_NOT_COVERED = auto()
    NO_MATCHING_FLAVOR = auto()
    LOCAL_QUEUE_MISSING = auto()
    LOCAL_QUEUE_MISMATCHED = auto()
    CLUSTER_QUEUE_INACTIVE = auto()
    QUEUE_HELD = auto()
    NAMESPACE_NOT_ENROLLED = auto()
    PRIORITY_CLASS_MISSING = auto()
    ADMISSION_CHECK_PENDING = auto()
    GATED = auto()
    HELD = auto()
    CONTROLLER_UNAVAILABLE = auto()
    QUEUE_STALLED = auto()
    ADMITTED_UNSCHEDULABLE = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Verdict:
    cause: Cause
    why: str
    next: str
    command: str | None = None
    """The next step for a shell, where one command takes it."""
    fault: bool = True
    """False if waiting will do."""

    @property
    def step(self) -> str:
        return f"{self.next}: {self.command}" if self.command else self.next


def verdict_result(verdict: Verdict | None) -> JSON:
    if verdict is None:
        return {"cause": None, "fault": False, "why": None, "next": None, "command": None}
    return vars(verdict) | {"cause": verdict.cause.value}


def unknown_cause(error: Exception) -> Verdict:
    return Verdict(Cause.UNKNOWN, f"Why it waits could not be worked out. {error}", "mend that, and ask again")
