"""When a watch on jobs is over.

A resume replaces a finished Job with a new one of the same name. So a finished Job may be an earlier attempt, and a
missing one may be on its way.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from ...._base.errors import InvalidInput
from ...._base.objects import JSON
from .job_status import ENDS

GOALS = ("admitted", "running", "finished")


@dataclass
class Watch:
    """It passes through JSON from one poll to the next."""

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
    """Cut to the second, as Kubernetes' own timestamps are."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise InvalidInput(f"since is {text!r}. Give a time with its zone, such as 2026-03-02T09:14:07Z.")
    return moment.replace(microsecond=0).isoformat()
