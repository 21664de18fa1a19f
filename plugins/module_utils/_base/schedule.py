"""Stretches of time: one between two moments, hours of the week on a local clock, and weeks and months."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from .errors import Refused

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
WEEK, MONTH = "week", "month"
# Summer time can skip the hours of one week altogether, but never those of two.
_DAYS_AHEAD = 16


@dataclass(frozen=True)
class Once:
    """The time from one timestamp up to another, without that one."""

    start: str
    end: str

    @property
    def bounds(self) -> tuple[datetime, datetime]:
        return datetime.fromisoformat(self.start), datetime.fromisoformat(self.end)

    def includes(self, moment: datetime) -> bool:
        start, end = self.bounds
        return start <= moment < end

    def next_change(self, moment: datetime) -> datetime | None:
        """The first moment after this one at which it begins or ends, or None if it is over."""
        return next((each for each in self.bounds if each > moment), None)


@dataclass(frozen=True)
class Weekly:
    """The time in which the clocks of a zone show between `start` and `end`, beginning on one of the `days`.

    Both are HH:MM. An end that is not after the start is on the next day. Only what the clocks show counts, so
    an hour that summer time skips never comes, and one that it repeats comes twice.
    """

    days: list[str]
    start: str
    end: str
    timezone: str

    def includes(self, moment: datetime) -> bool:
        local = moment.astimezone(zone_named(self.timezone))
        clock, today, yesterday = f"{local:%H:%M}", DAYS[local.weekday()], DAYS[local.weekday() - 1]
        if self.start < self.end:
            return today in self.days and self.start <= clock < self.end
        return (today in self.days and clock >= self.start) or (yesterday in self.days and clock < self.end)

    def next_change(self, moment: datetime) -> datetime | None:
        """The first moment after this one at which it begins or ends, or None if it never ends."""
        zone, is_included = zone_named(self.timezone), self.includes(moment)
        today = moment.astimezone(zone).date()
        candidates = (
            each
            for offset in range(-1, _DAYS_AHEAD)
            for clock in (self.start, self.end)
            for each in _crossings(datetime.combine(today + timedelta(offset), time.fromisoformat(clock)), zone)
        )
        return next((each for each in sorted(candidates) if each > moment and self.includes(each) != is_included), None)


def calendar_period(length: str, timezone: str, moment: datetime) -> tuple[datetime, datetime]:
    """The start and the end of the WEEK or MONTH that a moment is in. A week begins on Monday."""
    zone = zone_named(timezone)
    today = moment.astimezone(zone).date()
    if length == WEEK:
        first = today - timedelta(today.weekday())
        following = first + timedelta(7)
    else:
        first = today.replace(day=1)
        following = (first + timedelta(31)).replace(day=1)
    return _midnight(first, zone), _midnight(following, zone)


def zone_named(name: str) -> ZoneInfo:
    """The time zone of a name that has been checked, though perhaps on another machine."""
    try:
        return ZoneInfo(name)
    except KeyError:
        raise Refused(f"This Python does not know the time zone {name}. Install tzdata for it.") from None


def _midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def _crossings(clock: datetime, zone: ZoneInfo) -> Iterator[datetime]:
    """Yield each moment at which the zone's clocks may reach a time, or jump over it in either direction."""
    first, last = sorted(clock.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    yield first
    if first != last:

        def has_jumped(seconds: int) -> bool:
            return (first + timedelta(seconds=seconds)).astimezone(zone).utcoffset() == last.astimezone(
                zone
            ).utcoffset()

        yield first + timedelta(seconds=bisect_left(range(int((last - first).total_seconds())), True, key=has_jumped))
        yield last
