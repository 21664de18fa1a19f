"""How long a queue lets work run and wait, as an operator writes that."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.checks import Check, as_boolean, boolean
from ..._base.durations import duration_faults, parse_duration
from ..._base.objects import JSON
from ..._records.time_rules import QueueLimits

LIMIT_SETTINGS: dict[str, Check] = {
    "max_run_time": duration_faults,
    "max_wait": duration_faults,
    "limit_services": boolean,
}


def read_limits(raw: JSON) -> QueueLimits | None:
    """The limits in a queue's entry whose fields are each well formed, or None if it has none."""
    run, wait = parse_duration(raw.get("max_run_time")), parse_duration(raw.get("max_wait"))
    return QueueLimits(run, wait, bool(as_boolean(raw.get("limit_services")))) if run or wait else None


def limit_faults(raw: JSON, path: str) -> Iterator[str]:
    if as_boolean(raw.get("limit_services")) and not read_limits(raw):
        yield f"{path}.limit_services: the queue has no limit to apply. Add max_run_time or max_wait, or remove it."
