"""A cluster's finished Workloads as the jobs of a trace, and a trace file that collects them."""

from __future__ import annotations

import csv
import io
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from fractions import Fraction

from ...._base.amounts import as_strings, smallest_unit, total
from ...._base.errors import InvalidInput
from ...._base.objects import timestamp
from ...._base.spreadsheets import as_text
from ...._kueue.demand import Demand
from .sheet import Sheet
from .trace import COLUMNS, MOST_BYTES, MOST_JOBS, Requests, TracedJob, parse_trace


def as_equal_pods(demand: Demand, devices: Collection[str] = ()) -> tuple[int, Requests]:
    """Say how many Pods some work has, and what each requests. If its sum cannot be shared out, it is one Pod."""
    pods = sum(each.count for each in demand.pod_sets)
    whole = total({name: amount * each.count for name, amount in each.per_pod.items()} for each in demand.pod_sets)
    whole |= {name: amount for name, amount in demand.requests.items() if name in devices}
    if not pods or any(amount.value / pods % smallest_unit(name) for name, amount in whole.items()):
        pods = 1
    return pods, (*as_strings({name: each * Fraction(1, pods) for name, each in whole.items() if each}).items(),)


def merged_trace(old: Sheet | None, jobs: Iterable[TracedJob], budgeted: Collection[str]) -> tuple[str, int]:
    """Add the jobs that a trace lacks. Returns its text and how many are new. Its own rows and columns stay."""
    old = old or Sheet(",".join(COLUMNS), "")
    earlier = parse_trace(old, budgeted)
    known = {*map(_identity, earlier.jobs)}
    new = [
        _as_row(job)
        for job in jobs
        if _identity(job) not in known and _identity(job._replace(namespace="")) not in known
    ]
    if new and earlier.jobs and not earlier.has_dates:
        raise InvalidInput(f"{old.origin} counts seconds from its beginning, and these jobs have dates. Name another.")
    added = [*{name: None for row in new for name in row if name.lower() not in old.columns}]
    columns = [*old.columns, *map(str.lower, added)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=old.separator, lineterminator="\n")
    writer.writerows([*old.title_rows, [*old.header, *added]])
    writer.writerows([*cells, *[""] * len(added)] for _number, cells in old.rows())
    writer.writerows(map({name.lower(): cell for name, cell in row.items()}.get, columns) for row in new)
    if len(earlier.jobs) + len(new) > MOST_JOBS or text.tell() > MOST_BYTES:
        raise InvalidInput(f"{old.origin} would be too large to replay. Name a new file, or remove its oldest rows.")
    return text.getvalue(), len(new)


def date_of(seconds: float) -> str:
    return timestamp(datetime.fromtimestamp(seconds, UTC))


def _identity(job: TracedJob) -> tuple[str, str, float]:
    """What tells jobs apart. A name can be used again."""
    return job.namespace, job.name, job.submitted


def _as_row(job: TracedJob) -> dict[str, object]:
    names = {key: as_text(getattr(job, key)) for key in ("name", "queue", "namespace", "user")}
    times = {"submitted": date_of(job.submitted), "duration": round(job.duration)}
    return {**names, **times, "priority": job.priority, "pods": job.pods, **dict(job.requests)}
