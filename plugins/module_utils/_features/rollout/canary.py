"""Run the live checks unless the cluster remembers that they passed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..._base.objects import JSON, now
from ..._changes.telemetry.scraping import accounts
from ..._hawk.canary.checks import CANARY_NEEDS, CHECKS, LiveChecks, run_and_sweep
from ..._hawk.canary.objects import CanarySettings
from ..._hawk.canary.scratch import Scratch, scratch_objects
from ..._hawk.library import PACKAGE
from ..._helm.command import Helm
from ..._kube import Change, Writer, require_permissions
from ..._kueue.kinds import STATEFUL_SET
from ..._live.controller.status import controller_lease
from ..._records.names import has_runner_queues
from ..._records.records import PassedStage, StageRecord, TelemetryRecord
from ..._records.store import read_cluster_record, read_stage_record, read_telemetry_record, update_stage_record

_STAGE = "canary"


def run_canary(writer: Writer, helm: Helm, settings: CanarySettings, *, timeout: int, lease_seconds: int) -> JSON:
    readers = [read_cluster_record, read_stage_record, read_telemetry_record]
    reads = [partial(read, writer.cluster) for read in (readers if writer.check_mode else [*readers, scratch_objects])]
    with writer.cluster.prefetched(*reads):
        return _run(writer, helm, settings, timeout=timeout, lease_seconds=lease_seconds)


def _run(writer: Writer, helm: Helm, settings: CanarySettings, *, timeout: int, lease_seconds: int) -> JSON:
    cluster = writer.cluster
    record = read_cluster_record(cluster)
    passed = read_stage_record(cluster).passed.get(_STAGE)
    telemetry = read_telemetry_record(cluster)
    fingerprint = settings.fingerprint(record, telemetry)
    remembered = passed is not None and passed.fingerprint == fingerprint
    with_sandbox = STATEFUL_SET.framework in record.frameworks
    has_runners = record.published_queues and has_runner_queues(record.published_queues.cluster_queues)
    of_sandboxes = [*_unchecked_of_sandboxes(settings, with_sandbox=with_sandbox)] if has_runners else []
    result = {
        "remembered": remembered,
        "ran": not remembered and not writer.check_mode,
        "fingerprint": fingerprint,
        "checks": dict.fromkeys(CHECKS, "not run"),
        "unchecked": [*of_sandboxes, *_unchecked(settings, telemetry)],
    }
    if not remembered:
        require_permissions(cluster, "run the canary", CANARY_NEEDS)
    if writer.check_mode:
        return result

    scratch = Scratch(cluster, helm, record.queues, settings, timeout)
    if remembered and not scratch_objects(cluster):
        return result
    checks = LiveChecks(scratch, telemetry)
    with controller_lease(cluster, lease_seconds).acquired(timeout + lease_seconds):
        if leftovers := scratch_objects(cluster):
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


def _unchecked_of_sandboxes(settings: CanarySettings, *, with_sandbox: bool) -> Iterator[str]:
    if not with_sandbox:
        yield "Sandbox services: kueue_integrations has no StatefulSet."
    elif not settings.has_sandbox_chart:
        yield f"The standard sandbox chart: {PACKAGE} is not installed, so a plain StatefulSet stands in."


def _unchecked(settings: CanarySettings, telemetry: TelemetryRecord) -> Iterator[str]:
    for scraper in accounts(telemetry):
        yield f"That the metrics arrive in {scraper.capitalize()}: only its way to them was checked."
    if not settings.outage_drill:
        yield "A controller outage: kueue_canary_outage_drill is off."
    if not settings.extra_checks:
        yield "Your platform's own paths, such as importing results: kueue_canary_tasks is not set."
