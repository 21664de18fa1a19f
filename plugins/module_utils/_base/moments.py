"""Moments and time zones, as people write them."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo, available_timezones

from .checks import did_you_mean, shown
from .errors import InvalidInput

_YEARS = range(1970, 9000)


def parse_moment(value: object, path: str, timezone: str | None = None) -> datetime:
    """Read a day and a time as UTC, to the second. Without an offset of its own, it is on the clocks of `timezone`."""
    given = str(value).strip()
    try:
        moment = datetime.fromisoformat(given)
    except ValueError:
        moment = None
    # A day alone could mean its start or its end.
    if moment is None or len(given) <= len(date.min.isoformat()) or moment.year not in _YEARS:
        raise InvalidInput(f"{path}: found {shown(value)}. Give a day and a time, such as 2027-03-05T18:00:00+01:00.")
    if moment.tzinfo is None:
        if timezone is None:
            raise InvalidInput(f"{path}: {shown(given)} has no zone. End it with Z for UTC, or an offset like +01:00.")
        moment = moment.replace(tzinfo=ZoneInfo(timezone))
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise InvalidInput(
                f"{path}: the clocks of {timezone} skip or repeat {shown(given)}. End it with an offset like +01:00."
            )
    return moment.astimezone(UTC).replace(microsecond=0)


def timezone_faults(value: object, path: str) -> Iterator[str]:
    """Check the name of a zone. `localtime` is none, since it differs from one machine to the next."""
    try:
        is_known = isinstance(value, str) and value != "localtime" and bool(ZoneInfo(value))
    except (KeyError, OSError, ValueError):
        is_known = False
    if not is_known:
        advice = did_you_mean(value, available_timezones() - {"localtime"}, "Give one such as Europe/Berlin or UTC.")
        yield f"{path}: found {shown(value)}, which is no time zone. {advice}"
