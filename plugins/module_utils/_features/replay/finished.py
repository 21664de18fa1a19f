"""Read a trace from a cluster: the Workloads that have run to their end, and that it still has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from ..._base.errors import some_of
from ..._base.objects import JSON, dig
from ..._base.resources import WORKLOAD
from ..._kueue.demand import Outline, outline_of
from ..._kueue.jobs import GenericJob
from ..._kueue.workloads import Workload
from ..._live.kueue_api import kueue_objects
from ..._live.work.scheduling import seconds_at
from ..._live.work.snapshot import Snapshot
from ..._live.work.users import Users
from ..._live.work.work import Work
from ..._records.namespaces import NamespaceInfo
from .rules.history import as_equal_pods
from .rules.trace import Trace, TracedJob, in_order_of_submission


def read_finished(snapshot: Snapshot, queue_of: Mapping[str, str], user_label: str) -> Trace:
    """Read the finished work of the inventory's queues. `queue_of` gives the inventory's name for a ClusterQueue."""
    jobs, unfinished, foreign = list[TracedJob](), 0, Counter[str]()
    users = Users(snapshot, user_label)
    for raw in kueue_objects(snapshot.cluster, WORKLOAD):
        workload = Workload.of(raw)
        if workload.is_variant:
            continue
        if not (run := workload.whole_run):
            unfinished += 1
            continue
        cluster_queue = dig(raw, "status", "admission", "clusterQueue", default="")
        if not (queue := queue_of.get(cluster_queue)):
            foreign[cluster_queue] += 1
            continue
        demand = snapshot.demands.of(workload.namespace, _as_admitted(raw))
        pods, requests = as_equal_pods(demand, snapshot.rules.devices)
        submitted, began, ended = map(seconds_at, (workload.created, *run))
        place, seconds = (queue, workload.namespace), max(ended - began, 0)
        namespace = snapshot.namespace_info.get(workload.namespace) or NamespaceInfo()
        user = users.name_of(Work(GenericJob.owning(workload), workload, namespace, cluster_queue)) or ""
        jobs.append(TracedJob(workload.owner.name, *place, submitted, seconds, workload.priority, pods, user, requests))
    left_out = ["Work that has been deleted, as by ttlSecondsAfterFinished or a janitor. Real waits were then longer."]
    if unfinished:
        left_out.append(f"Workloads that have not run to their end: {unfinished}.")
    if foreign:
        left_out.append(f"Workloads of {some_of(sorted(foreign))}, which the inventory lacks: {foreign.total()}.")
    return Trace("The cluster's finished Workloads", in_order_of_submission(jobs), left_out)


def _as_admitted(raw: JSON) -> Outline:
    """Outline all the Pods that a Workload was admitted with, although they have finished."""
    assignments = {each["name"]: each for each in dig(raw, "status", "admission", "podSetAssignments", default=())}
    pod_sets = [
        each | {"count": dig(assignments, each["name"], "count", default=each.get("count", 1))}
        for each in raw["spec"]["podSets"]
    ]
    charges = ({"name": name, "resources": each.get("resourceUsage")} for name, each in assignments.items())
    return outline_of(pod_sets, charges)
