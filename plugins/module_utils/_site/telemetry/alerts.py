"""Prometheus' alerts for the shared queues."""

from collections.abc import Collection

from ..._base.objects import JSON


def alert_rules(queues: Collection[str], wait_seconds: int) -> list[JSON]:
    def series(metric: str, *matchers: str) -> str:
        # A replica that does not lead reports the same queues, with figures that nothing keeps current.
        ours = (f'cluster_queue=~"{"|".join(queues)}"', 'replica_role!="follower"', *matchers)
        return f"kueue_{metric}{{{','.join(ours)}}}"

    def per(labels: str, metric: str) -> str:
        return f"sum by ({labels}) ({series(metric)})"

    waiting = f"{per('cluster_queue', 'pending_workloads')} > 0"
    active = series("cluster_queue_status", 'status="active"')
    reserved, budget = (
        per("cluster_queue, resource", f"cluster_queue_{each}") for each in ("resource_reservation", "nominal_quota")
    )
    waits = f"sum by (cluster_queue, le) (rate({series('admission_wait_time_seconds_bucket')}[30m]))"
    queue = "{{ $labels.cluster_queue }}"
    return [
        _alert(
            "KueueControllerDown",
            f"absent({active})",
            "5m",
            "critical",
            "Kueue reports on no queue. It is down, or it is not scraped.",
        ),
        _alert(
            "KueueQueueInactive",
            f"max by (cluster_queue) ({active}) == 0",
            "10m",
            "warning",
            f"{queue} is held or broken, and admits nothing.",
        ),
        _alert(
            "KueueQueueStalled",
            f"{waiting} and {per('cluster_queue', 'reserving_active_workloads')} == 0",
            "15m",
            "warning",
            f"Work waits in {queue}, although nothing holds its quota.",
        ),
        _alert(
            "KueueQuotaExhausted",
            f"{reserved} / {budget} >= 0.95 and on (cluster_queue) {waiting}",
            "1h",
            "info",
            f"Work waits in {queue}, whose {{{{ $labels.resource }}}} has been used up for an hour.",
        ),
        _alert(
            "KueueLongWaits",
            f"histogram_quantile(0.9, {waits}) > {wait_seconds}",
            "15m",
            "warning",
            f"One in ten admissions to {queue} waited over {wait_seconds} seconds.",
        ),
        _alert(
            "KueueEvictions",
            f"sum by (cluster_queue, reason) (increase({series('evicted_workloads_total')}[15m])) > 0",
            "1m",
            "warning",
            f"Work was evicted from {queue}: {{{{ $labels.reason }}}}.",
        ),
    ]


def _alert(name: str, expression: str, lasting: str, severity: str, summary: str) -> JSON:
    return {
        "alert": name,
        "expr": expression,
        "for": lasting,
        "labels": {"severity": severity},
        "annotations": {"summary": summary, "description": "Run gatehouse.kueue.doctor, then gatehouse.kueue.status."},
    }
