"""Read each queue's use over a period from Prometheus, and divide and price it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from ..._base.errors import ClusterError, InvalidInput
from ..._base.files import replace_file
from ..._base.objects import JSON
from ..._kube import Cluster
from ..._kueue.local_queue import LocalQueues
from ..._kueue.metrics import WORK_NAMESPACE
from ..._live.queues import read_local_queues
from ..._prometheus.history import History, Sums
from ..._prometheus.rules.period import timestamp
from .report import usage_csv
from .rules.ledger import NAMESPACE, QUEUE, ledger_figures, ledger_rows, namespace_entries, queue_entries
from .rules.prices import Prices
from .rules.totals import Totals


def usage_report(
    history: History, by: Sequence[str], prices: Prices, connect: Callable[[], Cluster], csv: Path | None
) -> JSON:
    """Report the period. `connect` is called only to divide by both queue and namespace."""
    history.require_data()
    period, metrics = history.period, history.metrics
    divisions = [*dict.fromkeys(by)] or [QUEUE]
    local_queues = _read_routes(connect) if {QUEUE, NAMESPACE} <= {*divisions} else LocalQueues(())
    used, readings = history.used_hours(), len(period.readings)
    entries = of_queues = queue_entries(used, history.hours(metrics.borrowed(), "cluster_queue", "flavor", "resource"))
    if NAMESPACE in divisions:
        of_namespaces = history.hours(metrics.used_of_local_queues(), WORK_NAMESPACE, "name", "flavor", "resource")
        entries = namespace_entries(of_namespaces, of_queues, local_queues.cluster_queue_of)
    report = {
        "prometheus_url": history.prometheus.url,
        "labels": history.labels,
        "start": timestamp(period.start_ms),
        "end": timestamp(period.end_ms),
        "step_seconds": period.step_ms / 1000,
        "coverage": round(len(history.coverage.with_quota) / readings, 6),
        "gaps": history.coverage.gaps(),
        "queues": [totals.as_result(name, readings) for name, totals in sorted(_read_totals(history, used).items())],
        "by": divisions if by or prices else [],
        "rows": ledger_rows(entries, divisions, prices),
        "total": ledger_figures(of_queues, prices) if of_queues else None,
        "unused_prices": [*prices.unused({each.flavor for each in of_queues})],
    }
    if csv:
        replace_file(csv, usage_csv(report))
    return report | {"csv": csv and str(csv)}


def _read_routes(connect: Callable[[], Cluster]) -> LocalQueues:
    try:
        return read_local_queues(connect())
    except (ClusterError, InvalidInput) as error:
        raise ClusterError(
            "Dividing by both queue and namespace needs the cluster, since Kueue's metrics do not say which queue a "
            f"namespace uses. {error} Or leave one of the two out of kueue_usage_by."
        ) from None


def _read_totals(history: History, used: Sums) -> dict[str, Totals]:
    metrics = history.metrics

    def summed(query: str, *labels: str) -> Sums:
        return history.summed(query, "cluster_queue", *labels)

    # Even a queue of which Kueue reported no figure gets a row.
    queues = defaultdict(
        Totals, {name: Totals() for (name,) in summed(f"group by (cluster_queue) ({metrics.active()})")}
    )
    for (name,), readings in summed(f"group by (cluster_queue) ({metrics.used()})").items():
        queues[name].measured = readings
    for (name, _flavor, resource), hours in used.items():
        queues[name].used[resource] += hours
    for (name, resource), hours in history.hours(metrics.quota(), "cluster_queue", "resource").items():
        queues[name].quota[resource] = hours
    for (name,), count in summed(metrics.admissions()).items():
        queues[name].admitted = count
    for (name,), seconds in summed(metrics.seconds_waited()).items():
        queues[name].waited = seconds
    for (name, bound), count in summed(metrics.wait_buckets(), "le").items():
        queues[name].wait_buckets[bound] = count
    for (name, reason), count in summed(metrics.evictions(), "reason").items():
        queues[name].evictions[reason] = count
    return queues
