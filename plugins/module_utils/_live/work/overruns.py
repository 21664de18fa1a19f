"""Find the work that has run or waited for longer than its queue allows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from ..._base.durations import exact_duration
from ..._base.managed_fields import managers_of
from ..._base.objects import condition_of, seconds_since, uid_of
from ..._kueue.jobs import is_service_kind
from ..._kueue.kinds import KINDS, POD
from ..._kueue.workloads import Workload
from ..._records.gated_mark import GATED_JOB_LABEL, GATED_KINDS, MARK_ANNOTATION
from ..._records.time_rules import QueueLimits
from .snapshot import Snapshot

MAX_RUN_TIME, MAX_WAIT = "max_run_time", "max_wait"


class Overrun(NamedTuple):
    """A Workload that is past one of its queue's limits."""

    workload: Workload
    cluster_queue: str
    limit: str
    """MAX_RUN_TIME or MAX_WAIT."""
    seconds: int
    since: str
    """When this run or wait began."""

    @property
    def rule(self) -> str:
        return f"the {self.limit} of {self.cluster_queue}, which is {exact_duration(self.seconds)}"

    def is_same_stretch(self, later: Workload) -> bool:
        """Whether a later version of the Workload is still in that very run or wait."""
        if self.limit == MAX_WAIT:
            return later.is_waiting and later.waits_since <= self.since
        return _runs(later) and later.admitted_at == self.since


def run_limit(limits: QueueLimits | None, workload: Workload) -> int | None:
    """The seconds after its admission at which the timekeeper stops a Workload, or None if it never does."""
    return limits.max_run_seconds if limits and _applies(limits, workload) else None


def find_overruns(
    snapshot: Snapshot, workloads: Iterable[Workload], limits: Mapping[str, QueueLimits], now: datetime
) -> list[Overrun]:
    """The Workloads that are past a limit. Time behind a hold, or behind the gate of gated_job, is no wait."""
    runs, waits = [], []
    for workload in workloads:
        name = workload.reserved_in or snapshot.local_queues.cluster_queue_of(workload.namespace, workload.local_queue)
        if name and name in limits and _applies(limits[name], workload):
            run, wait = limits[name].max_run_seconds, limits[name].max_wait_seconds
            if run and _runs(workload):
                runs.append(Overrun(workload, name, MAX_RUN_TIME, run, workload.admitted_at or workload.created))
            elif wait and workload.is_waiting and (opened := _open_since(snapshot, name, workload)):
                waits.append(Overrun(workload, name, MAX_WAIT, wait, max(opened, workload.waits_since)))

    def past(candidates: Iterable[Overrun]) -> list[Overrun]:
        return [each for each in candidates if seconds_since(each.since, now) > each.seconds]

    return past([*runs, *_since_their_opening(snapshot, past(waits))])


def _applies(limits: QueueLimits, workload: Workload) -> bool:
    """Whether the limits apply. A Pod that always restarts is a service, or a part of one, whoever owns it."""
    kind = workload.owner.kind
    is_service = workload.running.always_restarts if kind == POD.kind else is_service_kind(kind)
    return limits.includes_services or not is_service


def _runs(workload: Workload) -> bool:
    return workload.is_active and workload.is_admitted and not (workload.is_finished or workload.is_evicted)


def _open_since(snapshot: Snapshot, cluster_queue: str, workload: Workload) -> str | None:
    """Since when both of a Workload's queues have admitted work, or None if one of them does not now."""
    queue = snapshot.queues.get(cluster_queue)
    local_queue = snapshot.local_queues.get(workload.namespace, workload.local_queue)
    if not (queue and queue.is_active and local_queue) or queue.stop_policy or local_queue.stop_policy:
        return None
    opened = str(condition_of(queue.live, "Active")["lastTransitionTime"])
    return local_queue.active_since and max(opened, local_queue.active_since)


def _since_their_opening(snapshot: Snapshot, waits: list[Overrun]) -> list[Overrun]:
    """Count the wait of a gated job from the last write to its mark. Its Workload keeps no time of the opening."""
    opened: dict[str, str] = {}
    for kind in GATED_KINDS:
        namespaces = {each.workload.namespace for each in waits if KINDS.get(each.workload.owner.kind) is kind}
        for job in snapshot.cluster.list_in(kind, namespaces, {GATED_JOB_LABEL: True}, metadata_only=True):
            writes = managers_of(job, ("metadata", "annotations", MARK_ANNOTATION))
            opened[uid_of(job)] = max((each.time for each in writes), default="")
    return [each._replace(since=max(each.since, opened.get(each.workload.owner.uid, ""))) for each in waits]
