"""The Grafana dashboard, from the queries of the usage report. Run this module to write the shipped file."""

import json
from pathlib import Path

from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.metrics import Metrics

SHIPPED = Path(__file__).parents[2] / "roles" / "usage" / "files" / "dashboard.json"
_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_QUEUE = "{{cluster_queue}}"


def dashboard():
    metrics = Metrics(queues=('cluster_queue=~"$queue"',), controllers=('instance=~"$controller"',))

    def in_range(query):
        return metrics.summed(query, "$__range")

    def in_interval(query):
        return metrics.summed(query, "$__interval")

    def hours(query):
        return metrics.hours(query, "$__range")

    of_flavor = f"{_QUEUE} {{{{flavor}}}} {{{{resource}}}}"
    gpus, cpus = (metrics.used(resource) for resource in ('resource=~".*/gpu"', 'resource="cpu"'))
    used, quota = metrics.used_of_flavors(), metrics.quota_of_flavors()
    totals = [
        ("GPU-hours", f"sum by (cluster_queue) ({hours(gpus)})", "short", _QUEUE),
        ("CPU-hours", hours(cpus), "short", _QUEUE),
        ("Use of quota", f"{hours(used)} / ({hours(quota)} > 0)", "percentunit", of_flavor),
        ("Admitted", in_range(metrics.admissions()), "short", _QUEUE),
        ("Mean wait", f"{in_range(metrics.seconds_waited())} / ({in_range(metrics.admissions())} > 0)", "s", _QUEUE),
        ("Evicted", in_range(metrics.evictions()), "short", f"{_QUEUE} {{{{reason}}}}"),
    ]
    over_time = [
        ("GPUs in use", metrics.used_of_flavors('resource=~".*/gpu"'), "short", of_flavor),
        ("Quota in use", f"{used} / ({quota} > 0)", "percentunit", of_flavor),
        ("Waiting Workloads", metrics.workloads("pending"), "short", _QUEUE),
        ("Wait, 90th percentile", f"histogram_quantile(0.9, {in_interval(metrics.wait_buckets())})", "s", _QUEUE),
        ("Evictions", in_interval(metrics.evictions()), "short", f"{_QUEUE} {{{{reason}}}}"),
        ("Leading controllers: none is a gap, and two are two clusters", _leaders(), "short", "leaders"),
    ]
    panels = [_panel(*each, is_total=each in totals) for each in totals + over_time]
    return {
        "uid": "gatehouse-kueue-usage",
        "title": "Kueue usage",
        "tags": ["kueue"],
        "schemaVersion": 39,
        "time": {"from": "now-24h", "to": "now"},
        "templating": {"list": _variables()},
        "panels": [
            panel | {"id": place + 1, "gridPos": {"x": place % 3 * 8, "y": place // 3 * 8, "w": 8, "h": 8}}
            for place, panel in enumerate(panels)
        ],
    }


def _leaders():
    return f"count(group by (instance) ({Metrics().leaders()})) or vector(0)"


def _variables():
    queues = {"query": "label_values(kueue_cluster_queue_status, cluster_queue)", "refresh": 2, "sort": 1}
    everything = {"multi": True, "includeAll": True, "current": {"text": "All", "value": "$__all"}}
    # Without a value of its own, "All" stands for the instances that were Kueue's within the range.
    controllers = {"query": "label_values(kueue_cluster_queue_status, instance)", "refresh": 2, "hide": 2}
    return [
        {"name": "datasource", "label": "Prometheus", "type": "datasource", "query": "prometheus"},
        {"name": "labels", "label": "Cluster's labels", "type": "adhoc", "datasource": _SOURCE},
        {"name": "controller", "type": "query", "datasource": _SOURCE} | controllers | everything,
        {"name": "queue", "label": "Queue", "type": "query", "datasource": _SOURCE, "allValue": ".+"}
        | queues
        | everything,
    ]


def _panel(title, query, unit, legend, *, is_total):
    target = {"refId": "A", "expr": query, "legendFormat": legend, "instant": is_total, "range": not is_total}
    panel = {
        "title": title,
        "type": "bargauge" if is_total else "timeseries",
        "datasource": _SOURCE,
        "interval": "1m",
        "targets": [target],
        "fieldConfig": {"defaults": {"unit": unit, "min": 0, "color": {"mode": "palette-classic"}}, "overrides": []},
    }
    bars = {"orientation": "horizontal", "displayMode": "basic", "reduceOptions": {"calcs": ["lastNotNull"]}}
    return panel | ({"options": bars} if is_total else {})


if __name__ == "__main__":
    SHIPPED.write_text(json.dumps(dashboard(), indent=2) + "\n")
