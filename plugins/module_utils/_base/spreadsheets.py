"""Names in a CSV file, which a spreadsheet must leave as they are."""

from __future__ import annotations

import re

from .errors import printable

# A spreadsheet takes what starts with no letter for a formula, a number or a date. It also converts these words.
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
_CONVERTED = re.compile(rf"[^a-z].*|true|false|({_MONTH})[-./ ]*\d[-./ ,\d]*", re.IGNORECASE | re.DOTALL)


def as_text(name: str) -> str:
    """The name, after an apostrophe if a spreadsheet would take it for anything but text."""
    # Where the separator is a semicolon or a tab, what follows one would be a cell of its own.
    plain = re.sub(r"[;\t\n]", " ", printable(name))
    return f"'{plain}" if _CONVERTED.fullmatch(plain) else plain


def from_text(cell: str) -> str:
    """The name that `as_text` wrote."""
    return cell.removeprefix("'")
