"""The values in the cells of a trace. What a spreadsheet may have changed, or could mean in two ways, is refused."""

from __future__ import annotations

import re
from decimal import Decimal

from ...._base.amounts import MEBIBYTE, amounts_faults, is_bytes
from ...._base.checks import int32, shown
from ...._base.durations import parse_duration
from ...._base.errors import InvalidInput, raise_faults
from ...._base.moments import parse_moment
from ...._base.names import is_dns_name
from ...._base.quantity import Quantity

_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]*)?|\.[0-9]+")
_DECIMAL_COMMA = re.compile(r"[0-9]+,[0-9]+")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_SCIENTIFIC = re.compile(r"[0-9](?:[.,](?P<decimals>[0-9]{1,20}))?[Ee](?P<exponent>[+-][0-9]{1,2})")
_CLOCK = re.compile(r"([0-9]{1,6}):([0-5][0-9]):([0-5][0-9])")
# As seconds since 1970 this is in the year 2286, and as milliseconds in 1970.
_LATEST = 10**10
_LONGEST_YEARS = 10


def with_decimal_point(cell: str, column: str, *, has_commas_between_cells: bool) -> str:
    """Spell a number with a decimal point. Only a file with commas between its cells is known to mean that by a dot."""
    if (found := _THOUSANDS.fullmatch(cell)) and (found[1] == "," or not has_commas_between_cells):
        whole, fraction = cell.replace(found[1], ""), cell.replace(",", ".")
        raise InvalidInput(f"{column}: {shown(cell)} can be read in two ways. Write {whole}, or {fraction}0.")
    if found := _SCIENTIFIC.fullmatch(cell):
        if len(found["decimals"] or "") < int(found["exponent"]):
            raise InvalidInput(f"{column}: {shown(cell)} has been rounded by a spreadsheet. Save all its digits.")
        return format(Decimal(cell.replace(",", ".")), "f")
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def read_time(cell: str, column: str) -> float:
    """Read seconds or a timestamp, as seconds since 1970. A timestamp without a zone is in UTC."""
    if not is_number(cell):
        try:
            return parse_moment(cell.replace(" UTC", "Z"), column, "UTC").timestamp()
        except InvalidInput:
            raise InvalidInput(
                f"{column}: found {shown(cell or None)}. Give seconds, or a timestamp such as 2027-03-05T18:00:00Z."
            ) from None
    if float(cell) >= _LATEST:
        raise InvalidInput(f"{column}: {shown(cell)} is too large for seconds. Divide milliseconds by 1000.")
    return float(cell)


def read_length(cell: str, column: str) -> float:
    """Read a length of time in seconds: a number, one such as 1h30m, or hours, minutes and seconds with colons."""
    seconds: float | None = float(cell) if is_number(cell) else parse_duration(cell)
    if clock := _CLOCK.fullmatch(cell):
        seconds = parse_duration(f"{clock[1]}h{clock[2]}m{clock[3]}s")
    if seconds is None:
        raise InvalidInput(f"{column}: found {shown(cell or None)}. Give seconds, or a length such as 90m or 1:30:00.")
    if seconds > _LONGEST_YEARS * 365 * 86_400:
        raise InvalidInput(f"{column}: {shown(cell)} is over {_LONGEST_YEARS} years. Give the length in seconds.")
    return seconds


def read_priority(cell: str, column: str) -> int | str:
    """Read a priority, or the name of a class. An empty cell is 0, as for work without a class."""
    if cell[:1].isalpha() and is_dns_name(cell):
        return cell
    number = _whole(cell or "0")
    if any(int32(number, column)):
        raise InvalidInput(f"{column}: found {shown(cell)}. Give a whole number, or the name of a priority class.")
    return int(number)


def read_pods(cell: str, column: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,6}", number := _whole(cell or "1")):
        raise InvalidInput(f"{column}: found {shown(cell)}. Give a whole number of Pods, 1 or more.")
    return int(number)


def read_amount(cell: str, resource: str) -> str:
    """Check what a Pod requests of a resource, and return it. Nothing and zero are empty."""
    if not cell:
        return ""
    raise_faults(fault.removeprefix(".") for fault in amounts_faults({resource: cell}, "", as_quota=True))
    amount = Quantity.parse(cell)
    if is_bytes(resource) and 0 < amount.value < MEBIBYTE:
        raise InvalidInput(f"{resource}: {shown(cell)} is a number of bytes. Give its unit, as in {amount.value}Gi.")
    return str(amount) if amount else ""


def _whole(cell: str) -> str:
    return re.sub(r"\.0+$", "", cell)
