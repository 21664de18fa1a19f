"""Examine a whole installation: the controller, the queues, the inventory and the work. Nothing is changed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from ..._base.errors import GatehouseError, some_of
from ..._base.finding import Finding
from ..._base.objects import JSON
from ..._base.resources import CLUSTER_QUEUE
from ..._changes.telemetry.run import outdated_telemetry, telemetry_faults
from ..._inventory.settings import Settings
from ..._kube import Cluster, read_ahead
from ..._kueue.kinds import JOB, POD, STATEFUL_SET
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE
from ..._live.work.listing import backlog
from ..._live.work.snapshot import Snapshot
from ..._records.store import read_telemetry_record
from .controller import controller_findings, deletion_findings
from .drift import drift_findings
from .queues import queue_findings
from .report import doctor_result
from .rules.pods import PodCheckup
from .rules.work import WorkCheckup


def examine(cluster: Cluster, settings: Settings) -> JSON:
    snapshot = Snapshot(cluster, node_autoscaler=settings.node_autoscaler)
    parts: dict[str, Callable[[Snapshot], Iterable[Finding]]] = {}
    if snapshot.installed:
        parts |= {"controller": controller_findings, "namespace deletion": deletion_findings}
    parts["inventory"] = lambda _: drift_findings(snapshot, settings)
    if snapshot.record.published_queues or cluster.serves(CLUSTER_QUEUE):
        parts |= {"queues": queue_findings, "work": _work_findings}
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
    return {"cluster": str(cluster.target)} | doctor_result(cluster.identity, settings.deployment, checked, findings)


def _work_findings(snapshot: Snapshot) -> Iterator[Finding]:
    """Examine the work.

    What is made is read before its maker here, so that a Pod never lacks an owner that was merely new.
    """
    cluster, namespaces = snapshot.cluster, snapshot.namespace_info
    kinds = {kind.kind for kind in snapshot.kinds}
    pods = PodCheckup(
        namespaces, snapshot.rules, snapshot.owner_chain.ancestors, kinds, dict(_queueing_since(snapshot))
    )
    checkup = WorkCheckup(pods, snapshot.requests_of)
    checkup.works += backlog(snapshot, checkup.see_workload)
    for raw in read_ahead(cluster.list(POD)):
        checkup.see_pod(raw)
    for kind in (STATEFUL_SET, JOB):
        for raw in cluster.list(kind):
            checkup.see_work(kind, raw)
    budgets = {name: queue.most for name, queue in snapshot.queues.items()}
    yield from checkup.findings(budgets, snapshot.deployments.values())
    if snapshot.unseen:
        what = f"These credentials may not read {some_of(sorted(snapshot.unseen))}, so some reasons may be missing."
        yield Finding.warning("unseen", what, "apply the roles in rbac/ of this release")


def _queueing_since(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """Give each namespace with the time since which its new work queues.

    New work queues by itself once its namespace has the default LocalQueue and its deployment is on.
    """
    for name, namespace in snapshot.namespace_info.items():
        records = [snapshot.deployments[each] for each in namespace.deployments if each in snapshot.deployments]
        default = snapshot.local_queues.get(name, DEFAULT_LOCAL_QUEUE)
        if records and default and default.created:
            yield name, max(default.created, *(record.changed_at for record in records))


def _telemetry_findings(snapshot: Snapshot) -> Iterator[Finding]:
    configured = read_telemetry_record(snapshot.cluster)
    if faults := [*telemetry_faults(snapshot.cluster, configured)]:
        yield Finding("telemetry", " ".join(faults), "mend that; admission does not depend on it")
    elif what := outdated_telemetry(snapshot.cluster, configured):
        yield Finding.warning("telemetry", what, "run gatehouse.kueue.telemetry for the cluster's owner")
