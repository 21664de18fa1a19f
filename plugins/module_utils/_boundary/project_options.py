"""The options that say which queue a project has."""

from __future__ import annotations

from .._base.objects import JSON
from .._inventory.projects import DEFAULT_TEMPLATE, QueueNaming
from .._live.project_queues import QueueCheck
from .event_options import EVENT_OPTIONS, event_log_of
from .task import Task

QUEUE_NAMING_OPTIONS: JSON = {
    "template": {"type": "str", "default": DEFAULT_TEMPLATE},
    "overrides": {"type": "dict", "default": {}},
}
QUEUE_CHECK_OPTIONS: JSON = {
    "namespace": {"type": "str", "required": True},
    "project": {"type": "str"},
    **QUEUE_NAMING_OPTIONS,
    "deployment": {"type": "str"},
    **EVENT_OPTIONS,
}


def queue_check_of(task: Task, project: str | None) -> QueueCheck:
    params = task.params
    queue = QueueNaming(params["template"], params["overrides"]).queue_of(params["namespace"], project)
    return QueueCheck(queue, params["deployment"], event_log_of(task), task.warn)
