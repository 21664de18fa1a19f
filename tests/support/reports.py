"""Reports as the status playbook gathers them, of any size, without a cluster."""

from dataclasses import replace
from datetime import timedelta

from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import read_amounts
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.rules.tally import Tally
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.causes import Cause
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import Queue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Owner, Reservation, Workload
from ansible_collections.gatehouse.kueue.plugins.module_utils._site.namespaces import Place
from ansible_collections.gatehouse.kueue.plugins.module_utils._site.work.work import Entry

_METADATA = ("name", "namespace", "uid", "creationTimestamp")


def cluster_queue(name, flavors, reserved=None, **spec):
    """`flavors` and `reserved` give the amounts of each flavor."""

    def listed(amounts_by_flavor, key):
        return [
            {"name": flavor, "resources": [{"name": resource, key: amount} for resource, amount in amounts.items()]}
            for flavor, amounts in amounts_by_flavor.items()
        ]

    status = {
        "flavorsReservation": listed(reserved or {}, "total"),
        "conditions": [{"type": "Active", "status": "True"}],
    }
    spec["resourceGroups"] = [{"flavors": listed(flavors, "nominalQuota")}]
    return Queue.of({"metadata": {"name": name, "resourceVersion": "1"}, "spec": spec, "status": status})


def hostile_report(text, size, now):
    """The report and its rows. One job runs, one is held, and the rest wait; every name and message holds the text."""
    queue = cluster_queue(text, {"f": {"cpu": 4, "memory": "8Gi"}}, {"f": {"cpu": 3, "memory": "2Gi"}})
    verdicts = [None, Cause.DEACTIVATED.because(text, text, text)]
    verdicts += [Cause.WAITING_FOR_QUOTA.because(text, text)] * (size - len(verdicts))
    tally, rows, requests = Tally(queue.budget, 5), [], read_amounts({"cpu": 3})
    waiting = Workload.of({"metadata": dict.fromkeys(_METADATA, text), "spec": {"podSets": []}})
    running = replace(waiting, reservation=Reservation(text, None, None, (), ()))
    for number, verdict in enumerate(verdicts):
        owner, since = Owner("Job", f"job-{number}", ""), f"{now - timedelta(seconds=number):%Y-%m-%dT%H:%M:%SZ}"
        workload = replace(running if verdict is None else waiting, priority=(100, 0, -100, -5)[number % 4])
        entry = Entry(
            text, owner, workload, text, "queued" if verdict else "admitted", since, requests, verdict, Place(), text
        )
        tally.add(entry)
        rows.append(entry.as_result(now))
    report = {
        "deployment": text,
        "cluster_id": "c",
        "read_at": text,
        "admission_enabled": True,
        "jobs": None,
        "files": [],
    }
    return report | {"queues": [queue.as_result() | tally.as_result(now)]}, rows
