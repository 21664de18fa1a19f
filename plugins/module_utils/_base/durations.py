"""Lengths of time, as people write them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .checks import shown

_UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}


def parse_duration(value: object) -> int | None:
    """The seconds of a length such as 90m or 1d12h, or None if it is no such length."""
    if not (isinstance(value, str) and re.fullmatch(r"([0-9]{1,9}[wdhms]){1,5}", value)):
        return None
    return sum(int(number) * _UNITS[unit] for number, unit in re.findall(r"(\d+)(\w)", value))


def duration_faults(value: object, path: str) -> Iterator[str]:
    """Check a length above zero. A bare number is refused, since Slurm would mean minutes by it, and Kueue seconds."""
    if not parse_duration(value):
        yield f"{path}: found {shown(value)}. Give a length above zero with its unit, such as 90m, 12h, 1d12h or 2w."


def exact_duration(seconds: int) -> str:
    """Write a length as `parse_duration` reads it, in days and less."""
    parts, rest = [], seconds
    for unit in "dhms":
        number, rest = divmod(rest, _UNITS[unit])
        parts += [f"{number}{unit}"] if number else []
    return "".join(parts) or "0s"
