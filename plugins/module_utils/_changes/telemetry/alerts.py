"""Prometheus' alerts for the shared queues."""

from __future__ import annotations

from collections.abc import Collection

from ..._base.objects import JSON
from ..._kueue.metrics import WORK_NAMESPACE, Metrics, among, with_work_namespace

# A shorter window holds too few readings to tell a backlog that moves from one that does not.
_SHORTEST_STARVATION = 600


def alert_rules(queues: Collection[str], wait_seconds: int) -> list[JSON]:
    metrics = Metrics(queues=(among("cluster_queue", queues),))
    waiting = f"{metrics.workloads('pending')} > 0"
    active = f"max by (cluster_queue) ({metrics.active()})"
    reserving, admitted = metrics.holders("reserving_active"), metrics.holders("admitted_active")
    starvation = max(wait_seconds, _SHORTEST_STARVATION)
    queue = "{{ $labels.cluster_queue }}"
    quota = "{{ $labels.resource }} in {{ $labels.flavor }}"
    return [
        _alert(
            "KueueControllerDown",
            f"absent({metrics.active()})",
            "5m",
            "critical",
            "Kueue reports on no queue. It is down, or it is not scraped.",
        ),
        _alert(
            "KueueQueueInactive",
            f"{active} == 0",
            "10m",
            "warning",
            f"{queue} is held or broken, and admits nothing.",
        ),
        _alert(
            "KueueQueueStalled",
            f"{waiting} and {reserving} == 0 and {active} == 1",
            "15m",
            "warning",
            f"Work waits in {queue}, although nothing holds its quota.",
        ),
        _alert(
            "KueueQuotaExhausted",
            f"{metrics.reserved_of_flavors()} / {metrics.quota_of_flavors()} >= 0.95 and on (cluster_queue) {waiting}",
            "1h",
            "info",
            f"Work waits in {queue}, whose {quota} has been used up for an hour.",
        ),
        _alert(
            "KueueLongWaits",
            f"histogram_quantile(0.9, {metrics.summed(metrics.wait_buckets(), '30m')}) > {wait_seconds}",
            "15m",
            "warning",
            f"One in ten admissions to {queue} waited over {wait_seconds} seconds.",
        ),
        _alert(
            "KueueWorkStarving",
            f"{_starving(metrics, f'{starvation}s')} and {active} == 1",
            "5m",
            "warning",
            f"Work has waited in {queue} for over {starvation} seconds, and is not getting its turn.",
        ),
        _alert(
            "KueueEvictions",
            f"{metrics.summed(metrics.evictions(), '15m')} > 0",
            "1m",
            "warning",
            f"Work was evicted from {queue}: {{{{ $labels.reason }}}}, {{{{ $value }}}} in 15 minutes.",
        ),
        _alert(
            "KueueReservedNotAdmitted",
            f"{reserving} > {admitted}",
            "30m",
            "warning",
            f"Quota of {queue} is held by work that waits for an admission check.",
        ),
        _alert(
            "KueueAdmittedNotRunning",
            _admitted_not_running(),
            "30m",
            "warning",
            "Quota is held by admitted work in the namespace {{ $labels.work_namespace }} whose Pods do not start.",
        ),
    ]


def _starving(metrics: Metrics, window: str) -> str:
    """Build the PromQL for starving work.

    Work waited throughout the window, and what got quota accounts for under half of all that waiting.

    Kueue reports a wait only at its end. In a backlog that moves, the waits that end add up to the time spent waiting.
    """
    waiting = metrics.workloads("pending")
    throughout = (
        f"min_over_time(({waiting})[{window}:1m]) > 0 and min_over_time(({waiting})[5m:1m] offset {window}) > 0"
    )
    ended = metrics.summed(metrics.growth("quota_reserved_wait_time_seconds_sum"), window)
    return f"({throughout} unless {ended} / 3600 >= {metrics.hours(waiting, window)} / 2)"


def _admitted_not_running() -> str:
    """Build the PromQL for admitted work that does not run.

    A namespace has Pods that are pending, and fewer that run than it has admitted Workloads.

    Kueue's metrics know nothing of Pods, so this needs kube-state-metrics.
    """

    def per_namespace(series: str, member: str) -> str:
        return f"sum by ({WORK_NAMESPACE}) (max by ({WORK_NAMESPACE}, {member}) ({with_work_namespace(series)}))"

    admitted = per_namespace(Metrics().series("local_queue_admitted_active_workloads"), "name")
    running, pending = (
        per_namespace(f'kube_pod_status_phase{{phase="{each}"}}', "pod") for each in ("Running", "Pending")
    )
    return f"{admitted} > {running} and {pending} > 0"


def _alert(name: str, expression: str, lasting: str, severity: str, summary: str) -> JSON:
    return {
        "alert": name,
        "expr": expression,
        "for": lasting,
        "labels": {"severity": severity},
        "annotations": {"summary": summary, "description": "Run gatehouse.kueue.doctor, then gatehouse.kueue.status."},
    }
