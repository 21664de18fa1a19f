"""Where the cluster differs from what one deployment's inventory asks for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import timedelta

from ..._base import remedies
from ..._base.errors import some_of
from ..._base.finding import Finding
from ..._base.objects import JSON
from ..._base.patches import satisfies
from ..._base.resources import CLUSTER_QUEUE, Key
from ..._changes.enrollment.rules import namespace_labels
from ..._changes.guardrails.run import Guardrails
from ..._changes.queues.layout import Layout
from ..._changes.release_state import ReleaseState
from ..._changes.review.edits import recorded_editors
from ..._changes.telemetry.scraping import wanted_telemetry
from ..._inventory.controller.spec import parse_controller_spec
from ..._inventory.declaration import Declaration
from ..._inventory.namespaces import parse_namespaces, with_known_roles
from ..._inventory.projects import wanted_queues
from ..._inventory.settings import PREFIX, Settings
from ..._inventory.timekeeper import wanted_timekeeper
from ..._kube import Change, Writer
from ..._kueue.kinds import BATCH_KINDS
from ..._live.queues import unrecorded_queues
from ..._live.work.snapshot import Snapshot
from ..._records.closure import UNQUEUED_POLICY_NAME, is_marked
from ..._records.names import LISTED_LABEL, STANDING_LABEL
from ..._records.records import DeploymentRecord
from ..._records.store import RecordLost, read_deployment_record, read_telemetry_record, read_timekeeper_record
from ..._records.time_rules import TimeRules
from ..._records.toggle import external_submitter_finding, is_still_enrolling
from .queues import only_quotas_differ
from .switch import switch_findings

_RECORDED = ("namespace_prefix", "label_domain", "local_queue", "external_submitter")
_TIMEKEEPERS_TURN = timedelta(minutes=3)


def drift_findings(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    deployment = settings.deployment
    try:
        stored = read_deployment_record(snapshot.cluster, deployment)
    except RecordLost as lost:
        yield Finding("record_lost", lost.what, lost.step)
        return
    record = stored or DeploymentRecord(deployment)
    if settings.manages_kueue:
        yield from _installation_drift(snapshot, settings)
        yield from _leftover_queues(snapshot, deployment)
    if record.rollback:
        resume = remedies.playbook("enroll", deployment, "-e", f"kueue_resume_after_rollback={record.rollback.id}")
        what = f"{deployment} is rolled back since {record.rollback.at} ({record.rollback.reason})."
        yield Finding.warning("rolled_back", what, f"when the incident is over: {resume}")
    if is_still_enrolling(record):
        yield external_submitter_finding(deployment)
    if snapshot.record.published_queues:
        yield from switch_findings(snapshot.cluster, deployment, stored)
    yield from _drift(_admission(snapshot, settings, record), remedies.playbook("enroll", deployment))


def _drift(differences: Iterable[str], command: str) -> Iterator[Finding]:
    if found := [*differences]:
        what = f"The cluster differs from the inventory: {some_of(found, 8)}."
        yield Finding("drift", what, f"correct the inventory, or apply it (--check --diff shows how): {command}")


def _installation_drift(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    deployment, published_queues = settings.deployment, snapshot.record.published_queues
    reinstall = remedies.reinstall(deployment) or ""
    if snapshot.record.owner not in (None, deployment):
        yield from _drift([f"its owner is {snapshot.record.owner}"], reinstall)
        return
    if published_queues is None:
        yield from _drift(["the install stage has not passed"], reinstall)
        return
    declared = Declaration.parse(vars(settings), PREFIX)
    differences = [*_installation(snapshot, settings, declared.all_queues)]

    rehearsal = Writer(snapshot.cluster, check_mode=True)
    layout = Layout.read(snapshot.cluster, replace(declared, names=published_queues.names), None)
    editors = {}
    for key, live in layout.read_objects(layout.objects).items():
        if key.resource is CLUSTER_QUEUE and live and _is_about_to_follow(layout, key, live):
            continue
        if key.resource is not CLUSTER_QUEUE or key.name in published_queues.role_of_queue:
            wanted = layout.objects[key]
            rehearsal.reconcile(*key, wanted, live)
            editors[str(key)] = recorded_editors(live or {}, (wanted(live) if callable(wanted) else wanted) or {})
    Guardrails(snapshot.cluster, declared, snapshot.record).apply(rehearsal)
    # Earlier releases did not install it, and nothing in the inventory asks for it.
    unguarded = [each for each in rehearsal.changes if each.subject.endswith(f" {UNQUEUED_POLICY_NAME}")]
    changes = [each for each in rehearsal.changes if each not in unguarded]
    if wanted_timekeeper(settings, declared.time_rules) != read_timekeeper_record(snapshot.cluster):
        differences.append("its timekeeper is set up otherwise")
    unwanted = published_queues.priority_classes.keys() - declared.classes
    differences += [f"it also has the class {name}" for name in sorted(unwanted)]
    # `budgets` applies amounts in seconds, and needs no registry.
    is_quick = not differences and all(only_quotas_differ(each.before, each.after) for each in changes)
    if _rules_differ(layout, snapshot):
        differences.append("its quota windows, allowances or limits on time differ")
    differences += [_difference(each) + editors.get(each.subject, "") for each in changes]
    yield from _drift(differences, remedies.playbook("budgets", deployment) if is_quick else reinstall)
    if unguarded:
        what = f"{_difference(unguarded[0])}, so work may run outside the quota if a default LocalQueue is deleted."
        yield Finding.warning("unguarded", what, f"install it: {reinstall}")


def _rules_differ(layout: Layout, snapshot: Snapshot) -> bool:
    """Whether the recorded rules over time are not the declared ones. A window that is over makes no difference."""

    def in_force(rules: TimeRules) -> TimeRules:
        rules = replace(rules, windows=[each for each in rules.windows if not each.is_over(layout.moment)])
        return replace(rules, ordinary={name: rules.ordinary.get(name, []) for name in rules.changing_queues})

    return in_force(layout.timetable.rules) != in_force(snapshot.timetable.rules)


def _is_about_to_follow(layout: Layout, key: Key, live: JSON) -> bool:
    """Whether a ClusterQueue is as it was wanted a moment ago, so that the timekeeper has yet to have its turn."""
    rules = layout.timetable.rules
    if key.name not in rules.changing_queues | rules.allowances.keys() or satisfies(live, layout.objects[key](live)):
        return False
    earlier = Layout.read(layout.cluster, layout.declared, None, layout.moment - _TIMEKEEPERS_TURN)
    return satisfies(live, earlier.objects[key](live))


def _leftover_queues(snapshot: Snapshot, deployment: str) -> Iterator[Finding]:
    if snapshot.record.published_queues and (names := unrecorded_queues(snapshot.cluster, snapshot.role_of_queue)):
        what = f"ClusterQueue {some_of(sorted(names))} is left over from an earlier inventory, or from a killed run."
        step = f"once no work runs there and no LocalQueue leads there: {remedies.reinstall(deployment)}"
        yield Finding.warning("leftover_queue", what, step)


def _difference(change: Change) -> str:
    if not change.before:
        return f"{change.subject} is missing"
    return f"{change.subject} differs" if change.after else f"{change.subject} is not wanted"


def _installation(snapshot: Snapshot, settings: Settings, queue_keys: Collection[str]) -> Iterator[str]:
    published = snapshot.record.queues.cluster_queues
    if snapshot.record.queues.name_prefix != settings.name_prefix:
        yield f"its name prefix is {snapshot.record.queues.name_prefix}"
    yield from (f"the queue {name} is missing" for name in queue_keys if name not in published)
    yield from (f"it also has the queue {name}" for name in published if name not in queue_keys)
    if not settings.controller_external:
        yield from _release(snapshot, settings)
    if wanted_telemetry(settings) != read_telemetry_record(snapshot.cluster):
        yield "other telemetry is configured"


def _release(snapshot: Snapshot, settings: Settings) -> Iterator[str]:
    installed = snapshot.record.controller
    # A kind that came after the last rollout is no drift. Its work is a finding, if there is any.
    served = [kind for kind in BATCH_KINDS if kind.framework in snapshot.record.frameworks]
    spec = parse_controller_spec(settings, installed.version if installed else None, served)
    release = ReleaseState.read(snapshot.cluster, spec)
    if release.latest is None or release.installed is None or release.latest.status != "deployed":
        yield f"Kueue's release is {release.latest.status if release.latest else 'missing'}"
    elif release.needs_chart:
        version = release.installed.chart_version.removeprefix("v")
        yield "Kueue's release has other values" if version == spec.version.text else f"Kueue is {version}"
    yield from (f"the controller's {name} differs" for name in release.drift)


def _unfinished_namespaces(snapshot: Snapshot, deployment: str, listed: Collection[str]) -> Iterator[str]:
    for name, labels in snapshot.namespace_labels.items():
        if labels.get(STANDING_LABEL) != deployment:
            continue
        if LISTED_LABEL in labels and name not in listed:
            yield f"namespace {name} is still enrolled"
        if is_marked(snapshot.namespaces[name]):
            yield f"the change to namespace {name} is unfinished, so it may refuse new work"


def _admission(snapshot: Snapshot, settings: Settings, record: DeploymentRecord) -> Iterator[str]:
    deployment = record.deployment
    if record.admission_enabled != settings.wants_admission and not record.rollback:
        unstated = f", and {PREFIX}admission_enabled is missing or empty" if settings.admission_enabled is None else ""
        yield f"admission is {'on' if record.admission_enabled else 'off'} for {deployment}{unstated}"
    if snapshot.record.published_queues is None or not record.admission_enabled:
        return
    yield from (
        f"{PREFIX}{name} was {getattr(record, name)}"
        for name in _RECORDED
        if getattr(record, name) != getattr(settings, name)
    )
    listed = parse_namespaces(settings.namespaces, f"{PREFIX}namespaces")
    yield from _unfinished_namespaces(snapshot, deployment, listed)
    for name, standing in with_known_roles(listed, snapshot.record.queues).items():
        wanted = namespace_labels(deployment, standing, snapshot.record.queues)
        if not wanted.items() <= snapshot.namespace_labels.get(name, {}).items():
            chosen = f" with services: {standing.services}" if standing.services else ""
            yield f"namespace {name} is not enrolled as {standing.role}{chosen}"
        elif record.local_queue not in snapshot.local_queues.in_namespace(name):
            yield f"LocalQueue {name}/{record.local_queue} is missing"
    for namespace, name in sorted(wanted_queues(settings)):
        if name not in snapshot.local_queues.in_namespace(namespace):
            yield f"the project queue {namespace}/{name} is missing"
