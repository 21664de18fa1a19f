"""Every piece of work, for the files of a status."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import UTC, datetime

from ..._base.objects import JSON
from ..._live.work.forecasts import Forecasts, heeding_fault
from ..._live.work.work import Waiting
from .rules.queues import Charged


class WorkRows:
    """A row for each piece of work.

    Rows are kept as text, which takes a fraction of the memory that the work itself does.
    """

    def __init__(self, forecasts: Forecasts | None) -> None:
        self._forecasts = forecasts
        self._rows: list[tuple[str, Waiting | None]] = []

    def keep(self, charged: Charged) -> None:
        """Store the row of one piece of work. It gets its forecast later, once all the work is seen."""
        self._rows.append((json.dumps(charged.as_result(datetime.now(UTC))), charged.work.waiting))

    def __iter__(self) -> Iterator[JSON]:
        for text, waiting in self._rows:
            row = json.loads(text)
            yield row | heeding_fault(row, self._forecasts.of(waiting)) if self._forecasts else row

    def as_json_after(self, report: JSON) -> Iterator[str]:
        """The report with the rows as its last key, `work`, in pieces."""
        yield json.dumps(report | {"work": []}).removesuffix("]}")
        for number, row in enumerate(self):
            yield f", {json.dumps(row)}" if number else json.dumps(row)
        yield "]}\n"
