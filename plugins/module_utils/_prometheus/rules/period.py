"""The period of a usage report, and the moments at which it is read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Self

from ..._base.checks import shown
from ..._base.durations import parse_duration
from ..._base.errors import InvalidInput
from ..._kueue.metrics import MINUTE_MS

_LONGEST_DAYS = 400
# The step is the longest that still gives enough readings.
_STEPS_MS = (MINUTE_MS, 15_000, 5000, 1000, 200)
_ENOUGH_READINGS = 500
# Prometheus holds all the readings of a query in memory, and refuses a query with too many.
_READINGS_IN_A_QUERY = 720


@dataclass(frozen=True)
class Period:
    """The time that a usage report covers.

    It is read at each multiple of the step after its start, up to its end. A reading stands for the step before."""

    start_ms: int
    end_ms: int
    step_ms: int

    @classmethod
    def parse(cls, length: str, start: str, end: str, now: float) -> Self:
        """Read the period from the options. A start replaces the length. An end that is still to come means now."""
        last = int(min(_moment("end", end), now) if end else now)
        first = _moment("start", start) if start else last - _seconds(length)
        if first >= last:
            raise InvalidInput(f"start is {shown(start)}. Give a time before {timestamp(last * 1000)}, the end.")
        if last - first > _LONGEST_DAYS * 86_400:
            raise InvalidInput(f"The period is over {_LONGEST_DAYS} days long. Give a shorter period or a later start.")
        step = next((each for each in _STEPS_MS if (last - first) * 1000 >= each * _ENOUGH_READINGS), _STEPS_MS[-1])
        return cls(first * 1000 // step * step, last * 1000 // step * step, step)

    @property
    def length_ms(self) -> int:
        return self.end_ms - self.start_ms

    @property
    def readings(self) -> range:
        return range(self.start_ms + self.step_ms, self.end_ms + 1, self.step_ms)

    def parts(self) -> Iterator[Self]:
        """The period, in pieces that one query can cover."""
        size = self.step_ms * _READINGS_IN_A_QUERY
        for start in range(self.start_ms, self.end_ms, size):
            yield type(self)(start, min(start + size, self.end_ms), self.step_ms)


def timestamp(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds // 1000, UTC).isoformat().replace("+00:00", "Z")


def _seconds(length: str) -> int:
    if seconds := parse_duration(length):
        return seconds
    raise InvalidInput(f"period is {shown(length)}. Give a length with its unit, such as 90m, 24h, 30d or 2w.")


def _moment(name: str, text: str) -> int:
    try:
        is_day = len(text) == len(date.min.isoformat())
        moment = datetime.fromisoformat(f"{text}T00:00Z" if is_day else text)
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None or moment.timestamp() < 0:
        raise InvalidInput(
            f"{name} is {shown(text)}. Give a day such as 2026-03-01, which begins at midnight UTC, "
            "or a time with its zone, such as 2026-03-01T09:00:00+01:00."
        )
    return int(moment.timestamp())
