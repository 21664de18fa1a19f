"""Examine a whole installation: the controller, the queues, the inventory and the work. Nothing is changed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

from ..._base.amounts import read_amounts
from ..._base.errors import GatehouseError, some_of
from ..._base.finding import Finding
from ..._base.objects import JSON, grouped, namespace_of
from ..._base.resources import CLUSTER_QUEUE
from ..._changes.telemetry.run import outdated_telemetry, telemetry_faults
from ..._inventory.settings import Settings
from ..._kube import Cluster, read_ahead
from ..._kueue.kinds import JOB, POD, STATEFUL_SET
from ..._kueue.workloads import Workload
from ..._live.work.listing import backlog, slim_pod
from ..._live.work.outside import OutsideQuota
from ..._live.work.outside_pod import OutsidePod
from ..._live.work.snapshot import Snapshot
from ..._records.namespaces import OlderWork
from ..._records.store import read_telemetry_record
from .controller import controller_findings, deletion_findings
from .drift import drift_findings
from .queues import queue_findings
from .reads import doctor_reads
from .report import doctor_result
from .rules.bugs import BugCheckup
from .rules.flavors import shortage_findings
from .rules.outside import BesideQueue, outside_findings
from .rules.pod_by_pod import PodByPod
from .rules.pods import PodCheckup
from .rules.work import WorkCheckup
from .timekeeper import timekeeper_findings


def examine(cluster: Cluster, settings: Settings) -> JSON:
    snapshot = Snapshot(cluster, node_autoscaler=settings.node_autoscaler)
    with cluster.prefetched(*doctor_reads(snapshot, settings)):
        return _examine(snapshot, settings)


def _examine(snapshot: Snapshot, settings: Settings) -> JSON:
    cluster = snapshot.cluster
    parts: dict[str, Callable[[Snapshot], Iterable[Finding]]] = {}
    outside_quota: list[JSON] = []
    if snapshot.installed:
        parts |= {"controller": controller_findings, "namespace deletion": deletion_findings}
    parts["inventory"] = lambda _: drift_findings(snapshot, settings)
    if snapshot.record.published_queues or cluster.serves(CLUSTER_QUEUE):
        parts |= {"queues": _queue_findings, "work": partial(_work_findings, outside_quota=outside_quota)}
    if snapshot.record.published_queues:
        parts["telemetry"] = _telemetry_findings

    findings: list[Finding] = []
    checked = []
    for part, findings_of in parts.items():
        try:
            findings += findings_of(snapshot)
        except GatehouseError as error:
            findings.append(Finding("unchecked", f"Not checked: {part}. {error}", "mend that, and run this again"))
        else:
            checked.append(part)
    result = doctor_result(cluster.identity, settings.deployment, checked, findings)
    return {"cluster": str(cluster.target), "outside_quota": outside_quota} | result


def _queue_findings(snapshot: Snapshot) -> Iterator[Finding]:
    yield from queue_findings(snapshot)
    yield from timekeeper_findings(snapshot)
    yield from shortage_findings(snapshot.queues, snapshot.names, snapshot.rules.made_up, lambda: snapshot.supply)


def _work_findings(snapshot: Snapshot, outside_quota: list[JSON]) -> Iterator[Finding]:
    """Examine the work, and add to `outside_quota` how much runs beside each queue.

    What is made is read before its maker here, so that a Pod never lacks an owner that was merely new.
    """
    cluster, namespaces = snapshot.cluster, snapshot.namespace_info
    outside, ancestors = OutsideQuota(snapshot), snapshot.owner_chain.ancestors
    pod_by_pod = PodByPod(ancestors, {kind.kind for kind in snapshot.kinds})
    checkup = WorkCheckup(PodCheckup(namespaces, snapshot.rules, ancestors), snapshot.requests_of)

    bugs = BugCheckup(snapshot.rules.version)

    def see_workload(workload: Workload) -> None:
        checkup.see_workload(workload)
        outside.see_workload(workload)

    def read_pods(wanted: Collection[str]) -> Iterator[JSON]:
        for raw in read_ahead(cluster.list(POD)):
            checkup.see_pod(raw)
            pod_by_pod.see(POD, raw)
            if namespace_of(raw) in wanted:
                yield slim_pod(raw)

    checkup.works[:0] = [*backlog(snapshot, see_workload, read_pods)]
    for kind in (STATEFUL_SET, JOB):
        for raw in snapshot.owner_chain.stream(kind):
            checkup.see_work(kind, raw)
            bugs.see_work(kind, raw)
            if kind is JOB:
                pod_by_pod.see(JOB, raw)
    budgets = {name: queue.most for name, queue in snapshot.queues.items()}
    yield from checkup.findings(budgets, snapshot.deployments.values())
    yield from pod_by_pod.findings()
    yield from bugs.findings(is_ours=not snapshot.record.is_external)
    unpaid = [
        pod
        for pod in outside.pods
        if namespaces[pod.job.namespace].is_enrolled and not namespaces[pod.job.namespace].is_canary
    ]
    yield from outside_findings(unpaid)
    for beside in _beside_queues(snapshot, unpaid):
        outside_quota.append(beside.as_result())
        yield from beside.findings()
    if snapshot.unseen:
        what = f"These credentials may not read {some_of(sorted(snapshot.unseen))}, so some reasons may be missing."
        yield Finding.warning("unseen", what, "apply the roles in rbac/ of this release")


def _beside_queues(snapshot: Snapshot, pods: Iterable[OutsidePod]) -> Iterator[BesideQueue]:
    """Group the Pods by the published queue of their namespace."""
    queue_of_role = {role: queue for queue, role in snapshot.role_of_queue.items() if queue in snapshot.queues}

    def queue_of(pod: OutsidePod) -> str:
        return queue_of_role.get(snapshot.namespace_labels[pod.job.namespace].get(snapshot.names.role_label, ""), "")

    for queue, its_pods in sorted(grouped(pods, queue_of).items()):
        listed = {pod.job.namespace: OlderWork.of(snapshot.namespaces[pod.job.namespace]) for pod in its_pods}
        at_first = {name: read_amounts(older.requests) for name, older in listed.items() if older.lists_jobs}
        if queue:
            # What ran at first was noted as Pods request it, and not as Kueue's configuration renames it.
            budget = {
                name: each for name, each in snapshot.queues[queue].budget.items() if name not in snapshot.rules.made_up
            }
            yield BesideQueue(queue, budget, its_pods, at_first)


def _telemetry_findings(snapshot: Snapshot) -> Iterator[Finding]:
    configured = read_telemetry_record(snapshot.cluster)
    if faults := [*telemetry_faults(snapshot.cluster, configured)]:
        yield Finding("telemetry", " ".join(faults), "mend that; admission does not depend on it")
    elif what := outdated_telemetry(snapshot.cluster, configured):
        yield Finding.warning("telemetry", what, "run gatehouse.kueue.telemetry for the cluster's owner")
