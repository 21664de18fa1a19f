"""Evictions that are not preemption: a queue is drained, or work migrates to a flavor that it prefers."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, Key
from ..._kueue.cluster_queue import HOLD_AND_DRAIN, stop_policy
from .fates import Cause, Event, Fate
from .queue_change import QueueChange
from .rules import flavors_outdone

_MIGRATES = Cause("a flavor that it prefers can then have room for it", "Wait until that work has ended")
_CONCURRENT = "It depends on concurrent admission, which is not worked out here."


def drain_fates(change: QueueChange) -> Iterator[Fate]:
    drained = {key for key, obj in change.writes.items() if stop_policy(obj) == HOLD_AND_DRAIN}
    for work in change.work if drained else ():
        if work.workload and work.holds_quota and not work.workload.is_evicted:
            local_queue = Key(LOCAL_QUEUE, work.workload.local_queue, work.job.namespace)
            for key in drained & {local_queue, Key(CLUSTER_QUEUE, work.cluster_queue or "")}:
                cause = Cause(f"{key} gets the stopPolicy {HOLD_AND_DRAIN}", "Use the stopPolicy Hold")
                yield Fate(work, Event.EVICTED, cause)


def migration_fates(change: QueueChange) -> Iterator[Fate]:
    before = change.snapshot.queues
    outdone = {
        (name, flavor)
        for name, queue in change.queues.items()
        if name in before
        for flavor in flavors_outdone(before[name], queue)
    }
    for work in change.work if outdone else ():
        reservation = work.workload.reservation if work.workload else None
        if reservation and any((reservation.cluster_queue, flavor) in outdone for flavor in reservation.by_flavor):
            yield Fate(work, Event.EVICTED, _MIGRATES, _CONCURRENT)
