"""What the doctor prefetches: all that it looks at, apart from the work and the probes."""

from __future__ import annotations

from functools import partial

from ..._changes.guardrails.run import guardrail_reads
from ..._changes.queues.reads import declaration_reads
from ..._changes.release_state import release_reads
from ..._changes.switching import sync_reads
from ..._inventory.declaration import Declaration
from ..._inventory.settings import PREFIX, Settings
from ..._kube import Read, prefetch
from ..._live.controller.status import controller_reads
from ..._live.queues import unrecorded_queues
from ..._live.work.snapshot import Snapshot
from ..._live.work.snapshot_reads import backlog_reads
from ..._records.store import read_telemetry_record, read_timekeeper_record, read_timetable


def doctor_reads(snapshot: Snapshot, settings: Settings) -> list[Read]:
    cluster = snapshot.cluster

    def controller() -> None:
        if snapshot.installed:
            prefetch(*controller_reads(cluster, snapshot.installed.namespace))

    def declaration() -> None:
        prefetch(*declaration_reads(cluster, Declaration.parse(vars(settings), PREFIX)))

    reads: list[Read] = [
        lambda: cluster.identity,
        *(partial(read, cluster) for read in (read_telemetry_record, read_timekeeper_record, read_timetable)),
        controller,
        *backlog_reads(snapshot),
        *sync_reads(cluster, settings.deployment),
    ]
    if settings.manages_kueue:
        reads += [declaration, partial(unrecorded_queues, cluster, ()), *guardrail_reads(cluster)]
        reads += [] if settings.controller_external else release_reads(cluster, settings.controller_namespace)
    return reads
