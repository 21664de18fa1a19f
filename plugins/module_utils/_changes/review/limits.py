"""The work that a new or shorter max_run_time or max_wait would stop at the timekeeper's next pass."""

from __future__ import annotations

from collections.abc import Mapping

from ..._base.resources import WORKLOAD
from ..._kube import Cluster
from ..._kueue.jobs import GenericJob
from ..._live.work.listing import stream_workloads
from ..._live.work.overruns import MAX_RUN_TIME, Overrun, find_overruns
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from ..._records.namespaces import NamespaceInfo
from ..._records.time_rules import QueueLimits
from .fates import Cause, Event, Fate


def limit_fates(cluster: Cluster, before: Mapping[str, QueueLimits], after: Mapping[str, QueueLimits]) -> list[Fate]:
    """The fates of the work that is past the new limits, and was not past the old ones."""
    changed = {name: limits for name, limits in after.items() if limits != before.get(name)}
    if not (changed and cluster.serves(WORKLOAD)):
        return []
    snapshot, now = Snapshot(cluster), cluster.now()
    overruns = find_overruns(snapshot, stream_workloads(snapshot), changed, now)
    already = {each.workload.uid for each in find_overruns(snapshot, (each.workload for each in overruns), before, now)}
    return [_fate(each) for each in overruns if each.workload.uid not in already]


def _fate(overrun: Overrun) -> Fate:
    work = Work(GenericJob.owning(overrun.workload), overrun.workload, NamespaceInfo(), overrun.cluster_queue)
    cause = Cause(f"that work is already past {overrun.rule}", "Give a longer limit until that work has ended")
    return Fate(work, Event.EVICTED if overrun.limit == MAX_RUN_TIME else Event.STRANDED, cause)
