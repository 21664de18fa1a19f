"""A usage report as tables for a terminal, and as CSV."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterator, Mapping

from ..._base.errors import printable, some_of
from ..._base.objects import JSON, dig, grouped
from ..._base.spreadsheets import as_text
from ..._base.text import duration, section, table, wrapped
from ..._prometheus.rules.coverage import NO_DATA, NO_QUOTA_METRICS
from .rules.ledger import COST_COLUMNS, HOURS_COLUMNS, NAMESPACE, QUEUE

_GAPS_SHOWN = 10
_REASONS = {
    NO_DATA: "Kueue was down or not scraped, or Prometheus no longer keeps this time",
    NO_QUOTA_METRICS: "Kueue reported no quota. It needs metrics.enableClusterQueueResources",
}
_FIGURES: tuple[str, ...] = (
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
    """Write the usage report as CSV, with a row for each queue or for each division. What is unknown is empty."""
    period = {"start": report["start"], "end": report["end"]}
    gaps = some_of([f"{gap['reason']} {gap['start']}/{gap['end']}" for gap in report["gaps"]], _GAPS_SHOWN)
    if by := report["by"]:
        costs = (*COST_COLUMNS, "unpriced") if "cost" in (report["total"] or {}) else ()
        figures = ("coverage", *HOURS_COLUMNS, *costs)
        rows = [
            row | {"coverage": report["coverage"], "unpriced": ", ".join(row.get("unpriced", ()))}
            for row in report["rows"]
        ]
    else:
        by, figures, rows = [QUEUE], _FIGURES, [queue | {QUEUE: queue["name"]} for queue in report["queues"]]
    text = io.StringIO()
    writer = csv.DictWriter(text, [*by, *period, *figures, "gaps"], extrasaction="ignore")
    writer.writeheader()
    for row in rows:
        names = {key: as_text(row[key]) for key in (*by, "unpriced") if row.get(key)}
        writer.writerow(row | names | period | {"gaps": gaps})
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
    if report["by"] or _has_borrowed(report):
        yield from ["", *_ledger_table(report)]
    yield from section("Gaps, which the figures leave out", _gap_lines(report))
    yield from section("Note", [*_notes(report)])


def _has_borrowed(report: JSON) -> bool:
    return any(each["borrowed_hours"] for each in dig(report, "total", "resources", default={}).values())


def _ledger_table(report: JSON) -> list[str]:
    """The rows in which something was used. A column that would be empty is left out."""
    by, total = report["by"] or [QUEUE], report["total"] or {}
    columns = {"gpu_hours": "GPU-HOURS", "gpu_borrowed_hours": "BORROWED", "cpu_hours": "CPU-HOURS"}
    columns |= {"cpu_borrowed_hours": "BORROWED", "cost": "COST"}
    rows = [row for row in report["rows"] if any(each["hours"] for each in row["resources"].values())]
    shown = [key for key in columns if any(row.get(key) for row in rows) or (key == "cost" and key in total)]

    def figures(row: JSON) -> list[str]:
        return ["unknown" if row.get(key) is None else f"{row[key]:.2f}" for key in shown]

    body = [[*(row[name] or "unknown" for name in by), *figures(row)] for row in rows]
    last = ["Total", *[""] * len(by[1:]), *figures(total)]
    return table([*map(str.upper, by), *(columns[key] for key in shown)], [*body, last])


def _notes(report: JSON) -> Iterator[str]:
    yield "Work that runs outside the quota is not counted. The playbook status lists it."
    if unpriced := dig(report, "total", "unpriced"):
        yield f"The costs leave out what has no price: {some_of(unpriced)}."
    yield from report["unused_prices"]
    if NAMESPACE not in report["by"]:
        return
    if _has_borrowed(report):
        yield "Only a queue borrows, so a namespace's hours are not told apart as own and borrowed."
    if any(row[NAMESPACE] is None for row in report["rows"]):
        yield (
            "Kueue reported no namespace for some hours. It does so for each LocalQueue that exists, unless "
            "metrics.localQueueMetrics leaves it out."
        )
    if QUEUE in report["by"] and any(row[NAMESPACE] and row[QUEUE] is None for row in report["rows"]):
        yield "A namespace's queue is unknown if its LocalQueue has gone, or if a namespace has since moved into it."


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
