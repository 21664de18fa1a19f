"""A forecast in words, for each report that tells one."""

from __future__ import annotations

from .objects import JSON, dig
from .text import duration


def start_text(entry: JSON) -> str:
    """When it should start, such as "12m (5m to 40m)"."""
    earliest, expected, latest = (dig(entry, "starts_in", key) for key in ("earliest", "expected", "latest"))
    if latest is None:
        within = "unknown" if earliest is None else f"{duration(earliest)} or more"
    else:
        within = f"{duration(earliest)} to {duration(latest)}" if earliest else f"{duration(latest)} at most"
    return within if expected is None else f"{duration(expected)} ({within})"


def forecast_text(entry: JSON) -> str | None:
    """Say where the work stands in line and when it starts, or return None if it is in no line."""
    if not entry.get("position"):
        return None
    return f"Position {entry['position']}. Starts in: {start_text(entry)}. {entry['starts_in']['basis']}"
