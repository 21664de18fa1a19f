"""How far a forecast reaches. The scheduler's model knows only the present quotas, and a window changes them."""

from __future__ import annotations

from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple, Self

from ..._base.objects import timestamp
from ..._kueue.scheduling.forecast import StartsIn
from ..._records.timetable import Timetable


class Horizon(NamedTuple):
    """The seconds until some queues get other quotas, or None if they never do, and a sentence that says so."""

    seconds: int | None = None
    words: str = ""

    @classmethod
    def of(cls, timetable: Timetable, queues: Collection[str]) -> Self:
        now = datetime.now(UTC)
        if (change := timetable.next_change_of(queues, now)) is None:
            return cls()
        words = f"Nothing is forecast beyond {timestamp(change)}, when {timetable.event_at(change)}."
        return cls(int((change - now).total_seconds()), words)

    def applied_to(self, start: StartsIn, basis: str) -> tuple[StartsIn, str]:
        """Take the times beyond the horizon out of a forecast. Work that would start later may start right then."""
        if self.seconds is None or start == StartsIn() or (start.latest is not None and start.latest <= self.seconds):
            return start, basis
        earliest = None if start.earliest is None else min(start.earliest, self.seconds)
        expected = None if start.expected is None or start.expected > self.seconds else start.expected
        return StartsIn(earliest, expected), f"{basis} {self.words}"
