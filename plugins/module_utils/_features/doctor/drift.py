"""Where the cluster differs from what one deployment's inventory asks for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from ..._base.errors import some_of
from ..._base.finding import Caution, Finding
from ..._base.objects import JSON
from ..._kube import Writer
from ..._site import remedies
from ..._site.bypass.run import sync_bypass
from ..._site.controller.release_state import ReleaseState
from ..._site.controller.spec import parse_controller_spec
from ..._site.enrollment.rules import namespace_labels, parse_namespaces
from ..._site.projects.naming import wanted_queues
from ..._site.queues.inventory.budgets import parse_budgets
from ..._site.queues.layout import wanted_objects
from ..._site.record_store import read_deployment_record, read_telemetry_record
from ..._site.records import DeploymentRecord
from ..._site.settings import PREFIX, Settings
from ..._site.telemetry.scraping import wanted_telemetry
from ..._site.toggle import is_still_enrolling
from ..._site.work.findings import external_submitter_finding
from ..._site.work.snapshot import ClusterFacts
from .rules.queues import only_quotas_differ

_RECORDED = ("namespace_prefix", "label_domain", "local_queue", "external_submitter")


def drift_findings(facts: ClusterFacts, settings: JSON) -> Iterator[Finding]:
    deployment = settings["deployment"]
    record = read_deployment_record(facts.cluster, deployment) or DeploymentRecord(deployment)
    if Settings(settings).manages_kueue:
        yield from _installation_drift(facts, settings)
    if record.rollback:
        resume = remedies.playbook("enroll", deployment, "-e", f"kueue_resume_after_rollback={record.rollback.id}")
        what = f"{deployment} is rolled back since {record.rollback.at} ({record.rollback.reason})."
        yield Caution("rolled_back", what, f"when the incident is over: {resume}")
    if is_still_enrolling(record):
        yield external_submitter_finding(deployment)
    yield from _drift(_admission(facts, settings, record), remedies.playbook("enroll", deployment))


def _drift(differences: Iterable[str], command: str) -> Iterator[Finding]:
    if found := [*differences]:
        what = f"The cluster differs from the inventory: {some_of(found, 8)}."
        yield Finding("drift", what, f"correct the inventory, or apply it (--check --diff shows how): {command}")


def _installation_drift(facts: ClusterFacts, settings: JSON) -> Iterator[Finding]:
    deployment, destinations = settings["deployment"], facts.record.destinations
    reinstall = remedies.reinstall(deployment) or ""
    if facts.record.owner not in (None, deployment):
        return _drift([f"its owner is {facts.record.owner}"], reinstall)
    if destinations is None:
        return _drift(["the install stage has not passed"], reinstall)
    partitions = parse_budgets(settings["queues"], f"{PREFIX}queues")
    differences = [*_installation(facts, settings, partitions)]

    rehearsal = Writer(facts.cluster, check_mode=True)
    queues = {name: queue for name, queue in destinations.cluster_queues.items() if name in partitions}
    wanted = wanted_objects(replace(destinations, cluster_queues=queues), {name: partitions[name] for name in queues})
    for (resource, name), decision in wanted.items():
        rehearsal.reconcile(resource, name, None, decision)
    # `budgets` applies amounts in seconds, and needs no registry.
    is_quick = not differences and all(only_quotas_differ(each.before, each.after) for each in rehearsal.changes)
    differences += [f"{each.subject} {'differs' if each.before else 'is missing'}" for each in rehearsal.changes]
    return _drift(differences, remedies.playbook("budgets", deployment) if is_quick else reinstall)


def _installation(facts: ClusterFacts, settings: JSON, partitions: Collection[str]) -> Iterator[str]:
    published = facts.destinations.cluster_queues
    if facts.destinations.name_prefix != settings["name_prefix"]:
        yield f"its name prefix is {facts.destinations.name_prefix}"
    yield from (f"the partition {name} is missing" for name in partitions if name not in published)
    yield from (f"it also has the partition {name}" for name in published if name not in partitions)
    if not settings["controller_external"]:
        yield from _release(facts, settings)
    if wanted_telemetry(Settings(settings)) != read_telemetry_record(facts.cluster):
        yield "other telemetry is configured"


def _release(facts: ClusterFacts, settings: JSON) -> Iterator[str]:
    installed = facts.record.controller
    spec = parse_controller_spec(Settings(settings), installed.version if installed else None)
    survey = ReleaseState.read(facts.cluster, spec)
    if survey.latest is None or survey.installed is None or survey.latest.status != "deployed":
        yield f"Kueue's release is {survey.latest.status if survey.latest else 'missing'}"
    elif survey.needs_chart:
        version = survey.installed.chart_version.removeprefix("v")
        yield "Kueue's release has other values" if version == spec.version.text else f"Kueue is {version}"
    yield from (f"the controller's {name} differs" for name in survey.drift)


def _admission(facts: ClusterFacts, settings: JSON, record: DeploymentRecord) -> Iterator[str]:
    deployment = record.deployment
    if record.admission_enabled != settings["admission_enabled"] and not record.rollback:
        yield f"admission is {'on' if record.admission_enabled else 'off'} for {deployment}"
    if facts.record.destinations is None:
        return
    rehearsal = Writer(facts.cluster, check_mode=True)
    sync_bypass(rehearsal, deployment)
    if rehearsal.changes:
        yield f"Kueue's webhooks do not follow the toggle of {deployment}"
    if not record.admission_enabled:
        return
    yield from (
        f"{PREFIX}{name} was {getattr(record, name)}" for name in _RECORDED if getattr(record, name) != settings[name]
    )
    for name, role in parse_namespaces(settings["namespaces"], f"{PREFIX}namespaces").items():
        wanted = namespace_labels(deployment, role, facts.destinations)
        if not wanted.items() <= facts.namespace_labels.get(name, {}).items():
            yield f"namespace {name} is not enrolled as {role}"
        elif record.local_queue not in facts.local_queues.get(name, {}):
            yield f"LocalQueue {name}/{record.local_queue} is missing"
    for namespace, name in sorted(wanted_queues(Settings(settings))):
        if name not in facts.local_queues.get(namespace, {}):
            yield f"the project queue {namespace}/{name} is missing"
