"""Every piece of work, for the files of a status."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime

from ..._base.objects import JSON
from ..._site.work.work import Work
from .forecasts import Forecasts
from .rules.queues import Charged


class WorkRows:
    """Rows are kept as text, which takes a fraction of the memory that the work itself does."""

    def __init__(self, forecasts: Forecasts | None) -> None:
        self._forecasts = forecasts
        self._rows: list[tuple[str, Work | None]] = []

    def keep(self, charged: Charged) -> None:
        """A forecast can be made only once all the work is seen, so it needs the work kept too."""
        row = json.dumps(charged.as_result(datetime.now(UTC)))
        self._rows.append((row, charged.work if self._forecasts else None))

    def __iter__(self) -> Iterator[JSON]:
        for row, work in self._rows:
            yield json.loads(row) | (self._forecasts.of_work(work) if self._forecasts and work else {})

    def as_json_after(self, report: JSON) -> Iterator[str]:
        """The report with the rows as its last key, `work`, in pieces."""
        yield json.dumps(report | {"work": []}).removesuffix("]}")
        yield from (", " * bool(number) + json.dumps(row) for number, row in enumerate(self))
        yield "]}\n"
