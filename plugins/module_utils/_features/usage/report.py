"""A usage report as tables for a terminal, and as CSV."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterator, Mapping

from ..._base.errors import printable, some_of
from ..._base.objects import JSON, grouped
from ..._base.spreadsheets import as_text
from ..._base.text import duration, section, table, wrapped
from .rules.coverage import NO_DATA, NO_QUOTA_METRICS

_GAPS_SHOWN = 10
_REASONS = {
    NO_DATA: "Kueue was down or not scraped, or Prometheus no longer keeps this time",
    NO_QUOTA_METRICS: "Kueue reported no quota. It needs metrics.enableClusterQueueResources",
}
_FIGURES = (
    *("coverage", "gpu_hours", "gpu_quota_used", "cpu_hours", "cpu_quota_used", "memory_gib_hours"),
    *("memory_quota_used", "admitted", "mean_wait_seconds", "p90_wait_at_most_seconds", "preempted", "evicted"),
)


def usage_lines(reports: Mapping[str, JSON]) -> list[str]:
    """Word each host's usage report. Hosts that have the same figures share one block, which names them."""
    lines: list[str] = []
    for figures, hosts in grouped(reports, lambda host: tuple(_lines(reports[host]))).items():
        lines += ["", *wrapped(f"For {', '.join(hosts)}:"), *figures]
        lines += [f"Written: {printable(reports[host]['csv'])}" for host in hosts if reports[host]["csv"]]
    return lines[1:]


def usage_csv(report: JSON) -> str:
    """Write the usage report as CSV, with one row for each queue. An unknown figure is an empty cell."""
    gaps = some_of([f"{gap['reason']} {gap['start']}/{gap['end']}" for gap in report["gaps"]], _GAPS_SHOWN)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["queue", "start", "end", *_FIGURES, "gaps"])
    for queue in report["queues"]:
        writer.writerow([as_text(queue["name"]), report["start"], report["end"], *map(queue.get, _FIGURES), gaps])
    return text.getvalue()


def _lines(report: JSON) -> Iterator[str]:
    queues = report["queues"]
    cluster = "".join(f" {name}={value}" for name, value in report["labels"].items())
    yield from wrapped(f"Usage from {report['start']} to {report['end']}")
    yield from wrapped(f"Source: {report['prometheus_url']}{cluster}")
    yield ""
    yield from table(("QUEUE", "GPU-HOURS", "OF QUOTA", "CPU-HOURS", "OF QUOTA", "COVERAGE"), map(_use_row, queues))
    yield ""
    yield from table(("QUEUE", "ADMITTED", "MEAN WAIT", "90% WITHIN", "PREEMPTED", "EVICTED"), map(_wait_row, queues))
    yield from section("Gaps, which the figures leave out", _gap_lines(report))


def _use_row(queue: JSON) -> list[str]:
    cells = [queue["name"]]
    for resource in ("gpu", "cpu"):
        hours, share = queue[f"{resource}_hours"], queue[f"{resource}_quota_used"]
        cells += ["unknown" if hours is None else f"{hours:.2f}", "-" if share is None else f"{share:.0%}"]
    # Rounded down, so that only a period without a gap shows 100%.
    return [*cells, f"{math.floor(queue['coverage'] * 1000) / 10:g}%"]


def _wait_row(queue: JSON) -> list[str]:
    waits = (queue["mean_wait_seconds"], queue["p90_wait_at_most_seconds"])
    mean, bound = ("-" if seconds is None else duration(math.ceil(seconds)) for seconds in waits)
    return [queue["name"], str(queue["admitted"]), mean, bound, str(queue["preempted"]), str(queue["evicted"])]


def _gap_lines(report: JSON) -> list[str]:
    gaps = report["gaps"]
    lines = [
        f"{gap['start']} to {gap['end']} ({duration(math.ceil(gap['seconds']))}): {_REASONS[gap['reason']]}."
        for gap in gaps[:_GAPS_SHOWN]
    ]
    if len(gaps) > _GAPS_SHOWN:
        lines.append(f"And {len(gaps) - _GAPS_SHOWN} more, which the published result lists.")
    if partial := [queue["name"] for queue in report["queues"] if queue["coverage"] < report["coverage"]]:
        lines.append(
            f"Kueue reported these for less of the period, as it does a new or deleted queue: {some_of(partial)}."
        )
    return lines
