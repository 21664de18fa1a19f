"""Whether a deployment's switch does what its record says, and whether it is stored in its ClusterRole."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base import remedies
from ..._base.errors import some_of
from ..._base.finding import Finding, Severity
from ..._base.objects import JSON
from ..._base.patches import satisfies
from ..._base.resources import CLUSTER_ROLE, CLUSTER_ROLE_BINDING
from ..._changes.enrollment.namespace_work import MOST_OLDER_JOBS
from ..._changes.switching import STORE_IN_ROLE
from ..._kube import Cluster
from ..._kueue.chart import WEBHOOK_CONFIGURATIONS
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE
from ..._live.proof.rules import Remedy
from ..._live.proof.run import read_proof
from ..._records.earlier_releases import has_off_conditions
from ..._records.records import DeploymentRecord
from ..._records.switch.conditions import has_conditions, listed_switches
from ..._records.switch.reads import governed_namespaces, read_switch
from ..._records.switch.rules import Switch, binding, role_name


def switch_findings(cluster: Cluster, deployment: str, record: DeploymentRecord | None) -> Iterator[Finding]:
    wanted = Switch.following(record, governed_namespaces(cluster, deployment))
    if not wanted.namespaces:
        return
    stored = [*_stored_findings(cluster, deployment, record, wanted)]
    yield from stored
    if all(finding.severity is not Severity.ERROR for finding in stored):
        yield from _proof_findings(cluster, deployment, record)


def _proof_findings(cluster: Cluster, deployment: str, record: DeploymentRecord | None) -> Iterator[Finding]:
    proof = read_proof(cluster, deployment, record)
    # The check of the controller reports an outage.
    if any(not each.is_unknown and each.remedy is not Remedy.RESTORE_CONTROLLER for each in proof.failures):
        yield _drift(deployment, record, f"new work does not follow it. {proof.obstacle}")
    for what in proof.unproven:
        yield Finding.warning("unproven", what, "create a Job there, and see whether it queues")


def _drift(deployment: str, record: DeploymentRecord | None, but: str) -> Finding:
    state = "on" if record is None or record.admission_enabled else "off"
    what = f"The record of {deployment} says that admission is {state}, but {but}"
    playbook = "rollback" if record and record.rollback else "enroll"
    return Finding("drift", what, "apply the record again", remedies.playbook(playbook, deployment))


def _stored_findings(
    cluster: Cluster, deployment: str, record: DeploymentRecord | None, wanted: Switch
) -> Iterator[Finding]:
    """Compare what is stored with the record, for every namespace. The proof tries only some."""
    webhooks = [live for kind, name in WEBHOOK_CONFIGURATIONS if (live := cluster.get(kind, name))]
    in_force = [_in_force(cluster, each, deployment, wanted) for each in webhooks]
    expected = [_passes(each, wanted) for each in (wanted, wanted.for_webhooks())]
    # Without a stored switch there were no conditions to lose.
    has_lost_conditions = not wanted.off and not all(map(has_conditions, webhooks)) and read_switch(cluster, deployment)
    if has_lost_conditions:
        lost = "Kueue's webhooks have lost their match conditions, so the next Pods of older work are gated."
        yield _drift(deployment, record, lost)
    elif any(_passes(each, wanted) not in expected for each in in_force):
        yield _drift(deployment, record, "Kueue's webhooks do not follow it.")
    elif any(deployment in listed_switches(each) or not has_conditions(each) for each in webhooks):
        what = (
            f"{deployment} is not switched through its ClusterRole alone, so a rollback has to rewrite Kueue's "
            "webhooks. That is slow beside other rollbacks, and holds only about 1,000 namespaces."
        )
        yield Finding.warning("old_switch", what, f"{STORE_IN_ROLE}; or {remedies.REINSTALL}")
    elif lenient := _lenient(record, wanted):
        what = (
            f"In {some_of(lenient)}, the older Jobs are not listed, so a Job that gets no queue runs outside the "
            f"quota. An earlier release enrolled them, or there were over {MOST_OLDER_JOBS} such Jobs."
        )
        yield Finding.warning("old_switch", what, f"list them: {remedies.playbook('enroll', deployment)}")


def _lenient(record: DeploymentRecord | None, wanted: Switch) -> list[str]:
    """The namespaces in which all new work should queue, and which are not strict."""
    queues_by_default = record and record.admission_enabled and record.local_queue == DEFAULT_LOCAL_QUEUE
    return sorted({*wanted.namespaces} - {*wanted.strict}) if queues_by_default else []


def _in_force(cluster: Cluster, webhooks: JSON, deployment: str, wanted: Switch) -> Switch:
    """What one webhook configuration lets past."""
    if has_off_conditions(webhooks, deployment, wanted.off):
        return wanted
    in_webhooks = listed_switches(webhooks).get(deployment)
    if not has_conditions(webhooks):
        return Switch() if wanted.off else in_webhooks or Switch()
    if in_webhooks:
        return in_webhooks
    role, bound = (cluster.get(kind, role_name(deployment)) for kind in (CLUSTER_ROLE, CLUSTER_ROLE_BINDING))
    return Switch.in_role(role) if role and satisfies(bound, binding(deployment)) else Switch()


def _passes(switch: Switch, wanted: Switch) -> list[set[str]]:
    """The part of a switch that the record and the namespaces ask for, or rule out."""
    names = {*wanted.namespaces}
    older = set() if wanted.off else {*wanted.older_work}
    return [names & {*switch.off}, names & {*switch.exempt}, older & {*switch.older_work}]
