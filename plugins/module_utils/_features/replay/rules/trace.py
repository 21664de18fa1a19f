"""A trace: the jobs that were submitted, when, for how long, and what they asked for."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterator
from functools import cache
from operator import attrgetter
from typing import NamedTuple, TypeVar

from ...._base.amounts import likely_resource
from ...._base.checks import nearest, shown
from ...._base.errors import InvalidInput, raise_faults
from ...._base.spreadsheets import from_text
from .cells import is_number, read_amount, read_length, read_pods, read_priority, read_time, with_decimal_point
from .sheet import Sheet

COLUMNS = ("name", "queue", "namespace", "submitted", "duration", "priority", "pods", "user")
MOST_JOBS = 500_000
MOST_BYTES = 64 * 2**20
_MOST_FAULTS = 5
# Seconds below this are counted from the trace's own beginning, since as a date they would be before 1974.
_EARLIEST_DATE = 10**8
# A spreadsheet counts days, and these are the years from 2000 to 2050.
_SERIAL_DAYS = 36_526, 54_789

Value = TypeVar("Value")
Requests = tuple[tuple[str, str], ...]
"""Each resource that a Pod requests, with its amount."""


class TracedJob(NamedTuple):
    """One job of a trace. Times are in seconds, and `row` is 0 for a job that comes from a cluster."""

    name: str
    queue: str
    namespace: str
    submitted: float
    duration: float
    priority: int | str = 0
    """A priority, or the name of a priority class."""
    pods: int = 1
    user: str = ""
    requests: Requests = ()
    row: int = 0


class Trace(NamedTuple):
    """Jobs in the order of their submission. `left_out` has a sentence on each part of the source that is not here."""

    origin: str
    jobs: list[TracedJob]
    left_out: list[str]

    @property
    def has_dates(self) -> bool:
        return bool(self.jobs) and self.jobs[0].submitted >= _EARLIEST_DATE

    def place_of(self, job: TracedJob) -> str:
        return f"{self.origin}, row {job.row}" if job.row else f"The job {job.namespace}/{job.name}"


def in_order_of_submission(jobs: list[TracedJob]) -> list[TracedJob]:
    return sorted(jobs, key=attrgetter("submitted"))


def parse_trace(sheet: Sheet, budgeted: Collection[str] = ()) -> Trace:
    """Read the jobs, or raise InvalidInput with the first few faults. `budgeted` are the resources that queues have."""
    known = {name.lower(): name for name in (*budgeted, "hugepages-2Mi", "hugepages-1Gi")}
    others = {name: known.get(name, name) for name in sheet.columns if name and name not in COLUMNS}
    resources = {column: name for column, name in others.items() if name in budgeted or likely_resource(name) == name}
    unknown = [column for column in others if column not in resources]
    where = f"{sheet.origin}, row {sheet.header_row}"
    raise_faults(f"{where}: {fault}" for fault in _header_faults(sheet.columns, unknown, resources))

    read, jobs, faults = _RowReader(sheet, resources).read, list[TracedJob](), list[str]()
    for number, cells in sheet.rows():
        if len(jobs) == MOST_JOBS:
            raise InvalidInput(f"{sheet.origin} has over {MOST_JOBS:,} jobs. Replay a part of it.")
        try:
            jobs.append(read(number, dict(zip(sheet.columns, cells, strict=True))))
        except InvalidInput as error:
            faults.append(f"{sheet.origin}, row {number}, {error}")
            if len(faults) == _MOST_FAULTS:
                break
    raise_faults(faults)
    left_out = [f"The column {shown(name)} of the trace, which is no resource." for name in unknown]
    trace = Trace(sheet.origin, in_order_of_submission(jobs), left_out)
    raise_faults(_time_faults(trace) if jobs else ())
    return trace


def _header_faults(columns: Collection[str], unknown: list[str], resources: Collection[str]) -> Iterator[str]:
    absent = [name for name in COLUMNS if name not in columns]
    for name in unknown:
        unit_less = name.replace("_", " ").replace("(", " ").split()[:1]
        meant = (likely_resource(each) or nearest(each, absent) for each in (name, *unit_less))
        if likely := next((each for each in meant if each and each not in columns), None):
            yield f"the column {shown(name)} is not known. Did you mean {likely}?"
    yield from (
        f"the column {name} is missing. Add it." for name in ("name", "submitted", "duration") if name in absent
    )
    if "queue" in absent and "namespace" in absent:
        yield "there is no column queue or namespace. Add one."
    if not resources and "pods" in absent:
        yield "no column is a resource. Add one for each that a Pod requests, such as cpu or nvidia.com/gpu."


class _RowReader:
    """Turns rows into jobs. A trace has few different amounts, so each is checked once."""

    def __init__(self, sheet: Sheet, resources: dict[str, str]) -> None:
        self._has_commas = sheet.separator == ","
        self._resources = resources
        self._requests = cache(self._read_requests)
        self._priority = cache(lambda cell: self._number(read_priority, cell, "priority"))
        self._pods = cache(lambda cell: self._number(read_pods, cell, "pods"))

    def read(self, number: int, row: dict[str, str]) -> TracedJob:
        queue, namespace, user = (sys.intern(from_text(row.get(key, ""))) for key in ("queue", "namespace", "user"))
        if not (queue or namespace):
            raise InvalidInput("queue: it has no queue or namespace. Give one, or remove the row if it is no job.")
        return TracedJob(
            name=from_text(row["name"]),
            queue=queue,
            namespace=namespace,
            submitted=self._number(read_time, row["submitted"], "submitted"),
            duration=self._number(read_length, row["duration"], "duration"),
            priority=self._priority(row.get("priority", "")),
            pods=self._pods(row.get("pods", "")),
            user=user,
            requests=self._requests(*map(row.get, self._resources)),
            row=number,
        )

    def _read_requests(self, *cells: str) -> Requests:
        named = zip(self._resources.values(), cells, strict=True)
        return tuple((name, amount) for name, cell in named if (amount := self._number(read_amount, cell, name)))

    def _number(self, read: Callable[[str, str], Value], cell: str, column: str) -> Value:
        if cell.isdecimal() and is_number(cell):
            return read(cell, column)
        return read(with_decimal_point(cell, column, has_commas_between_cells=self._has_commas), column)


def _time_faults(trace: Trace) -> Iterator[str]:
    first, last = trace.jobs[0], trace.jobs[-1]
    if first.submitted < _EARLIEST_DATE <= last.submitted:
        yield (
            f"{trace.place_of(first)}, submitted: {first.submitted:.0f} counts from the trace's beginning, and row "
            f"{last.row} has a date. Give all times in one way."
        )
    is_among_days = _SERIAL_DAYS[0] <= first.submitted and last.submitted <= _SERIAL_DAYS[1]
    if is_among_days and any(job.submitted % 1 for job in trace.jobs):
        yield (
            f"{trace.place_of(first)}, submitted: {first.submitted} looks like a spreadsheet's count of days. "
            "Save the column as timestamps such as 2027-03-05 18:00:00, or count seconds from 0."
        )
