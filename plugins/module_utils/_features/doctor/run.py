"""Examine a whole installation: the controller, the queues, the inventory and the work. Nothing is changed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from ..._base.errors import GatehouseError
from ..._base.finding import Finding
from ..._base.objects import JSON
from ..._kube import Cluster
from ..._kube.read_ahead import read_ahead
from ..._kueue.kinds import JOB, POD, STATEFUL_SET
from ..._site.record_store import read_telemetry_record
from ..._site.telemetry.run import telemetry_faults
from ..._site.work.listing import Backlog
from ..._site.work.snapshot import ClusterFacts
from .controller import controller_findings, deletion_findings
from .drift import drift_findings
from .report import doctor_result
from .rules.pods import PodCheckup
from .rules.queues import queue_findings
from .rules.work import WorkCheckup


def examine(cluster: Cluster, settings: JSON) -> JSON:
    facts = ClusterFacts(cluster, node_autoscaler=settings["node_autoscaler"])
    parts: dict[str, Callable[[ClusterFacts], Iterable[Finding]]] = {}
    if facts.record.controller:
        parts |= {"controller": controller_findings, "namespace deletion": deletion_findings}
    parts["inventory"] = lambda _: drift_findings(facts, settings)
    if facts.record.destinations:
        parts |= {"queues": queue_findings, "work": _work_findings, "telemetry": _telemetry_findings}

    findings: list[Finding] = []
    checked = []
    for part, findings_of in parts.items():
        try:
            findings += findings_of(facts)
        except GatehouseError as error:
            findings.append(Finding("unchecked", f"Not checked: {part}. {error}", "mend that, and run this again"))
        else:
            checked.append(part)
    return doctor_result(cluster.identity, settings["deployment"], checked, findings)


def _work_findings(facts: ClusterFacts) -> Iterator[Finding]:
    """What is made comes before its maker here, so that a Pod never lacks an owner that was merely new."""
    backlog = Backlog(facts)
    checkup = WorkCheckup(PodCheckup(backlog.places, facts.rules, facts.lineage.ancestors))
    checkup.entries += backlog.stream(checkup.see_workload)
    for pod in read_ahead(facts.cluster.list(POD)):
        checkup.see_pod(pod)
    for resource in (STATEFUL_SET, JOB):
        for raw in facts.cluster.list(resource):
            checkup.see_work(resource, raw)
    budgets = {name: queue.budget for name, queue in facts.queues.items()}
    return checkup.findings(budgets, (each.deployment for each in backlog.deployments if not each.admission_enabled))


def _telemetry_findings(facts: ClusterFacts) -> Iterator[Finding]:
    if faults := [*telemetry_faults(facts.cluster, read_telemetry_record(facts.cluster))]:
        yield Finding("telemetry", " ".join(faults), "mend that; admission does not depend on it")
