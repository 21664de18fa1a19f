"""Read each queue's use over a period from Prometheus."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..._base.checks import shown, text
from ..._base.errors import Refused, raise_faults
from ..._base.files import replace_file
from ..._base.objects import JSON
from ..._kueue.metrics import Metrics, equal_to
from .prometheus import Prometheus
from .report import usage_csv
from .rules.coverage import Coverage
from .rules.period import Period, timestamp
from .rules.totals import Totals


def usage_report(prometheus: Prometheus, labels: JSON, period: Period, csv: Path | None) -> JSON:
    raise_faults(prometheus.faults(), _label_faults(labels))
    report = _read_usage(prometheus, labels, period)
    if csv:
        replace_file(csv, usage_csv(report))
    return report | {"csv": csv and str(csv)}


def _label_faults(labels: JSON) -> Iterator[str]:
    for name, value in labels.items():
        if not re.fullmatch(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name):
            yield f"labels has the name {shown(name)}. Use letters, digits and underscores, as Prometheus does."
        yield from text(value, f"labels.{name}")


def _read_usage(prometheus: Prometheus, labels: Mapping[str, str], period: Period) -> JSON:
    metrics = Metrics(cluster=equal_to(labels), step_ms=period.step_ms)
    coverage = _read_coverage(prometheus, metrics, period)
    start, end = timestamp(period.start_ms), timestamp(period.end_ms)
    if not coverage.has_data(period):
        chosen = f" with the labels {', '.join(metrics.cluster)}" if labels else ""
        raise Refused(
            f"Prometheus at {prometheus.url} has no data of Kueue{chosen} from {start} to {end}. Check the period and "
            "kueue_usage_labels, and that it scrapes Kueue: see docs/telemetry.md."
        )
    coverage.require_one_cluster()
    queues: dict[str, Totals] = defaultdict(Totals)
    for part in filter(coverage.has_data, period.parts()):
        _add_part(queues, prometheus, metrics, part)
    readings = len(period.readings)
    return {
        "prometheus_url": prometheus.url,
        "labels": dict(labels),
        "start": start,
        "end": end,
        "step_seconds": period.step_ms / 1000,
        "coverage": round(len(coverage.with_quota) / readings, 6),
        "gaps": coverage.gaps(),
        "queues": [totals.as_result(name, readings) for name, totals in sorted(queues.items())],
    }


def _read_coverage(prometheus: Prometheus, metrics: Metrics, period: Period) -> Coverage:
    coverage = Coverage(period)
    for part in period.parts():
        for labels, readings in prometheus.presence(metrics.leaders(), part):
            coverage.see_leader(labels, readings)
        for _labels, readings in prometheus.presence(f"group({metrics.used()})", part):
            coverage.with_quota.update(readings)
    return coverage


def _add_part(queues: dict[str, Totals], prometheus: Prometheus, metrics: Metrics, part: Period) -> None:
    window = f"{part.length_ms}ms"

    def ask(query: str, label: str = "") -> list[tuple[Totals, str, float]]:
        found = prometheus.at_end(query, part)
        return [(queues[labels.get("cluster_queue", "")], labels.get(label, ""), value) for labels, value in found]

    # This gives a row even to a queue of which Kueue reported no figure.
    ask(metrics.summed(f"group by (cluster_queue) ({metrics.active()})", window))
    for queue, _labels, readings in ask(metrics.summed(f"group by (cluster_queue) ({metrics.used()})", window)):
        queue.measured += readings
    for queue, resource, hours in ask(metrics.hours(metrics.used(), window), "resource"):
        queue.used[resource] += hours
    for queue, resource, hours in ask(metrics.hours(metrics.quota(), window), "resource"):
        queue.quota[resource] += hours
    for queue, _labels, count in ask(metrics.summed(metrics.admissions(), window)):
        queue.admitted += count
    for queue, _labels, seconds in ask(metrics.summed(metrics.seconds_waited(), window)):
        queue.waited += seconds
    for queue, bound, count in ask(metrics.summed(metrics.wait_buckets(), window), "le"):
        queue.wait_buckets[bound] += count
    for queue, reason, count in ask(metrics.summed(metrics.evictions(), window), "reason"):
        queue.evictions[reason] += count
