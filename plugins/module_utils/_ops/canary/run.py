"""Run the live checks unless the cluster remembers that they passed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._errors import ClusterError
from ..._helm.command import Helm
from ..._helm.sandbox_chart import PACKAGE
from ..._json import JSON
from ..._kube.lease import Lease
from ..._kube.permissions import needs, require_permissions
from ..._kube.reconcile import Change, Writer
from ..._kube.resources import CLUSTER_QUEUE, JOB, LEASE, LOCAL_QUEUE, NAMESPACE, POD, STATEFUL_SET, WORKLOAD
from ..._model.controller.integrations import STATEFUL_SET_FRAMEWORK
from ..._model.names import RECORD_NAMESPACE
from ..._model.records import PassedStage, StageRecord, TelemetryRecord, now
from ..._model.rollout.canary import CanarySettings
from ..._model.telemetry.scraping import accounts
from ..admission.installation import Installation
from ..controller.status import CONTROLLER_LEASE
from ..records import read_cluster_record, read_stage_record, read_telemetry_record, record_needs, update_stage_record
from .checks import CHECKS, LiveChecks
from .scratch import Scratch

_STAGE = "canary"
CANARY_NEEDS = [
    *needs("create delete", NAMESPACE, CLUSTER_QUEUE, LOCAL_QUEUE, JOB, STATEFUL_SET),
    *needs("list", POD, WORKLOAD),
    *needs("create patch delete", LEASE, namespace=RECORD_NAMESPACE),
    *record_needs("stages"),
]


def run_canary(writer: Writer, helm: Helm, settings: CanarySettings, *, timeout: int, lease_seconds: int) -> JSON:
    cluster = writer.cluster
    record = read_cluster_record(cluster)
    passed = read_stage_record(cluster).passed.get(_STAGE)
    telemetry = read_telemetry_record(cluster)
    fingerprint = settings.fingerprint(record, telemetry)
    remembered = passed is not None and passed.fingerprint == fingerprint
    with_sandbox = record.controller is None or STATEFUL_SET_FRAMEWORK in record.controller.integrations
    result = {
        "remembered": remembered,
        "ran": not remembered and not writer.check_mode,
        "fingerprint": fingerprint,
        "checks": dict.fromkeys(CHECKS, "not run"),
        "unchecked": [*_unchecked(settings, telemetry, with_sandbox=with_sandbox)],
    }
    if not remembered:
        require_permissions(cluster, "run the canary", CANARY_NEEDS)
    if writer.check_mode:
        return result

    scratch = Scratch(cluster, helm, Installation.of(record).destinations, settings, timeout)
    if remembered and not scratch.leftovers():
        return result
    checks = LiveChecks(scratch, telemetry)
    with Lease(cluster, CONTROLLER_LEASE, lease_seconds).held(timeout + lease_seconds):
        if leftovers := scratch.leftovers():
            scratch.sweep()
            writer.changes.append(Change("the objects that an earlier canary left", {"count": len(leftovers)}, None))
        if not remembered:
            run_and_sweep(checks, scratch, with_sandbox=with_sandbox, with_outage=settings.outage_drill)
    return result | {"checks": checks.states}


def remember_canary(writer: Writer, deployment: str, fingerprint: str) -> None:
    def remembered(record: StageRecord) -> StageRecord:
        if _STAGE in record.passed and record.passed[_STAGE].fingerprint == fingerprint:
            return record
        return replace(record, passed=record.passed | {_STAGE: PassedStage(fingerprint, now(), deployment)})

    update_stage_record(writer, remembered)


def run_and_sweep(checks: LiveChecks, scratch: Scratch, *, with_sandbox: bool, with_outage: bool) -> None:
    failures = []
    try:
        checks.run(with_sandbox=with_sandbox, with_outage=with_outage)
    except ClusterError as error:
        failures.append(str(error))
    try:
        with checks.check("clean_up"):
            scratch.sweep()
    except ClusterError as error:
        failures.append(f"{error} The next rollout removes them.")
    if failures:
        raise ClusterError(" ".join(failures), checks=checks.states)


def _unchecked(settings: CanarySettings, telemetry: TelemetryRecord, *, with_sandbox: bool) -> Iterator[str]:
    if not with_sandbox:
        yield "Sandbox services: kueue_integrations has no StatefulSet."
    elif not settings.has_sandbox_chart:
        yield f"The standard sandbox chart: {PACKAGE} is not installed, so a plain StatefulSet stands in."
    for scraper in accounts(telemetry):
        yield f"That the metrics arrive in {scraper.capitalize()}: only its way to them was checked."
    if not settings.outage_drill:
        yield "A controller outage: kueue_canary_outage_drill is off."
    if not settings.extra_checks:
        yield "Your platform's own paths, such as importing results: kueue_canary_tasks is not set."
