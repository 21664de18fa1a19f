"""Reports as the status playbook gathers them, of any size, without a cluster."""

from dataclasses import replace
from datetime import timedelta

from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import read_amounts
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.rules.queues import (
    Charged,
    Tally,
    queue_result,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.causes import Cause
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import ClusterQueue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.jobs import GenericJob
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Workload
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.work import Work
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.namespaces import NamespaceInfo

from .stored import cluster_queue, workload


def hostile_report(text, size, now):
    """The report and its rows. One job runs, one is held, and the rest wait; every name and message holds the text."""
    queue = ClusterQueue.from_json(
        cluster_queue(text, {"f": {"cpu": 4, "memory": "8Gi"}}, {"f": {"cpu": 3, "memory": "2Gi"}})
    )
    findings = [None, Cause.DEACTIVATED.because(text, text, text)]
    findings += [Cause.WAITING_FOR_QUOTA.because(text, text)] * (size - len(findings))
    tally, rows, requests = Tally(queue.budget, 5), [], read_amounts({"cpu": 3})
    waiting, running = Workload.of(workload("a")), Workload.of(workload("a", "QuotaReserved", "Admitted"))
    for number, finding in enumerate(findings):
        since = f"{now - timedelta(seconds=number):%Y-%m-%dT%H:%M:%SZ}"
        its_workload = replace(waiting if finding else running, priority=(100, 0, -100, -5)[number % 4], created=since)
        job = GenericJob("Job", text, f"job-{number}", "", since)
        charged = Charged(Work(job, its_workload, NamespaceInfo(), text, finding), requests, text)
        tally.add(charged)
        rows.append(charged.as_result(now))
    report = {
        "deployment": text,
        "cluster": text,
        "cluster_id": "c",
        "read_at": text,
        "admission_enabled": True,
        "jobs": None,
        "files": [],
        "missing_queues": [],
        "outside_quota": [],
        "unseen": [],
    }
    return report | {"queues": [queue_result(queue) | tally.as_result(now, {})]}, rows
