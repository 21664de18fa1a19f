"""Whether the inventory wants a timekeeper, and how."""

from __future__ import annotations

from collections.abc import Iterator

from .._records.time_rules import TimeRules
from .._records.timekeeper import AUTO, MOST_MINUTES, TimekeeperRecord
from .settings import TimekeeperSettings


def wanted_timekeeper(settings: TimekeeperSettings, rules: TimeRules) -> TimekeeperRecord | None:
    """The timekeeper that the inventory asks for, or None if it has nothing for one to do."""
    if settings.timekeeper == AUTO and not (rules or settings.status_publish):
        return None
    publish_limit = settings.status_publish_limit if settings.status_publish else None
    return TimekeeperRecord(settings.timekeeper, settings.timekeeper_minutes, publish_limit)


def timekeeper_faults(settings: TimekeeperSettings, variable_prefix: str = "") -> Iterator[str]:
    if not 1 <= settings.timekeeper_minutes <= MOST_MINUTES:
        yield f"{variable_prefix}timekeeper_minutes is {settings.timekeeper_minutes}. Use 1 to {MOST_MINUTES}."
    if settings.status_publish_limit < 1:
        yield f"{variable_prefix}status_publish_limit is {settings.status_publish_limit}. Use 1 or more."
    if settings.timekeeper_image.split() != [settings.timekeeper_image]:
        yield (
            f"{variable_prefix}timekeeper_image is {settings.timekeeper_image!r}. Name an image that has Python. To do "
            f"without the CronJob, set {variable_prefix}timekeeper to external."
        )
