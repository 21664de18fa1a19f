"""The rows and columns of a trace file, as people and spreadsheets save it."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from itertools import islice

from ...._base.checks import repeated, shown
from ...._base.errors import InvalidInput, raise_faults

_SEPARATORS = ",;\t"
_MOST_TITLE_ROWS = 20
_TELLING_COLUMNS = {"name", "submitted", "duration"}


class Sheet:
    """CSV text with a header. A title may stand above the header, and empty rows anywhere."""

    def __init__(self, text: str, origin: str) -> None:
        """Find the header, which also tells the separator. `origin` names the file in messages."""
        self._text, self.origin = text, origin
        self.separator, (*self.title_rows, self.header) = self._down_to_header()
        self.columns = _as_columns(self.header)
        twice = repeated(filter(None, self.columns))
        raise_faults(f"{origin}, row {self.header_row}: {name} is there twice. Keep one." for name in twice)

    def _down_to_header(self) -> tuple[str, list[list[str]]]:
        for separator in _SEPARATORS:
            opening = []
            for _number, cells in islice(self._records(separator, strict=False), _MOST_TITLE_ROWS + 1):
                opening.append(cells)
                if len(_TELLING_COLUMNS.intersection(_as_columns(cells))) > 1:
                    return separator, opening
        first_line = self._text.partition("\n")[0].strip()
        raise InvalidInput(
            f"{self.origin} has no header: its row 1 is {shown(first_line)}. "
            "Begin it with a row such as name,queue,submitted,duration,cpu."
        )

    @property
    def header_row(self) -> int:
        return len(self.title_rows) + 1

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that has anything, with its number as a spreadsheet shows it, and a cell for each column."""
        width = len(self.columns)
        least = max(place for place, name in enumerate(self.columns, 1) if name)
        unnamed = [place for place, name in enumerate(self.columns) if not name and place]
        for number, record in islice(self._records(self.separator, strict=True), self.header_row, None):
            cells = [cell.strip() for cell in record]
            if not any(cells):
                continue
            cells += [""] * (width - len(cells))
            if len(record) < least or any(cells[width:]) or any(cells[place] for place in unnamed):
                raise InvalidInput(
                    f"{self.origin}, row {number}: its cells do not match the {least} columns of the header. "
                    f"Give one for each, and put a cell that has {shown(self.separator)} in quotes."
                )
            yield number, cells[:width]

    def _records(self, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        lines, number = io.StringIO(self._text, newline=""), 1
        try:
            for record in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
                yield number, record
                number += 1
        except csv.Error as error:
            raise InvalidInput(f"{self.origin}, row {number}: {error}. Look at its quotes.") from None


def _as_columns(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]
