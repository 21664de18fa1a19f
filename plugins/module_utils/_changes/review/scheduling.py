"""Review what happens to the work if a cluster's queues, routes, priorities or fair sharing change."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ..._base.objects import JSON
from ..._base.remedies import WITH_JOBS
from ..._base.resources import Key
from ..._kube import Cluster
from ..._live.work.snapshot_reads import setting_reads
from .admission_checks import check_fates
from .classes import class_fates
from .evictions import drain_fates, migration_fates
from .fates import Cause, Event, Fate, as_outlook, harms_of
from .outlook import scheduled_fates
from .queue_change import QueueChange
from .unruled import unruled_fates
from .verdict import Review


def review_scheduling(
    review: Review, cluster: Cluster, writes: Mapping[Key, JSON | None], *, configuration: JSON | None = None
) -> None:
    """Tell the review what these writes would start, evict and strand. The caller concludes it.

    `writes` has each object that changes, in order: whole and as it will be, or None if it goes. It can be any of
    Kueue's configuration (a ClusterQueue that is opened, a LocalQueue that leads elsewhere), or a Namespace with
    other labels. `configuration` is Kueue's own as it will be, if that changes.
    Outside a plan, no work is read unless some could be harmed.
    """
    if writes or configuration is not None:
        review_fates(review, QueueChange(cluster, writes.items(), configuration=configuration))


def review_priorities(review: Review, cluster: Cluster, priorities: Mapping[str, int]) -> None:
    """Tell the review what other priorities do. Each is by the UID of a Workload, or of a job that has none yet."""
    review_fates(review, QueueChange(cluster, (), priorities=priorities))


def review_activity(review: Review, cluster: Cluster, activity: Mapping[str, bool]) -> None:
    """Tell the review what it does to other work if these Workloads, by UID, become active or else go."""
    review_fates(review, QueueChange(cluster, (), activity=activity))


def review_fates(review: Review, change: QueueChange) -> None:
    with change.snapshot.cluster.prefetched(*setting_reads(change.snapshot)):
        change.require_no_cycle()
        fates = [*scheduled_fates(change, only_evictions=not review.only_lists)]
        fates += _preempted_before_a_move(change, {fate.work.job.uid for fate in fates if fate.event is Event.EVICTED})
        for rule in (_stranded_by_a_move, class_fates, check_fates, drain_fates, migration_fates, unruled_fates):
            fates += rule(change)
        review.note(harms_of(fates))
        if review.only_lists:
            fates += (Fate(work, Event.STRANDED) for work in change.work if change.strands(work))
            review.foresee(as_outlook(fates))


def _preempted_before_a_move(change: QueueChange, known: Collection[str]) -> Iterator[Fate]:
    """Yield what more can be preempted once the queues have changed, by waiting work that has yet to move."""
    if change.redirects and (earlier := change.before_the_routes()).steps:
        for fate in scheduled_fates(earlier, only_evictions=True):
            if fate.event is Event.EVICTED and fate.work.job.uid not in known:
                yield fate._replace(doubt="That can happen before the waiting work has moved to its new queue.")


def _stranded_by_a_move(change: QueueChange) -> Iterator[Fate]:
    for work in change.work if change.redirects else ():
        if (queue := change.queue_of(work)) != work.cluster_queue and change.strands(work):
            cause = Cause(
                f"ClusterQueue {queue} cannot admit that work",
                f"Raise that queue's budget or delete the work {WITH_JOBS}",
            )
            yield Fate(work, Event.STRANDED, cause)
