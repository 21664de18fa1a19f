"""The options that say where a task's events go."""

from __future__ import annotations

from .._base.objects import JSON
from .._records.events import EventLog
from .task import Task

EVENT_OPTIONS: JSON = {
    "event_log": {"type": "path"},
    "cloudwatch_log_group": {"type": "str"},
    "cloudwatch_region": {"type": "str"},
}


def event_log_of(task: Task) -> EventLog:
    """The task's log of events. In check mode it keeps nothing."""
    if task.check_mode:
        return EventLog(task.warn)
    params = task.params
    return EventLog(task.warn, params["event_log"], params["cloudwatch_log_group"], params["cloudwatch_region"])
