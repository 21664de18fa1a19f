"""Wake a ClusterQueue that has stalled beside free quota.

When a LocalQueue goes before its admitted Workloads, Kueue frees their quota and does not try the waiting work again.
It does try when a namespace gains the labels that the queue selects, so the records' namespace wears them for a moment.
No LocalQueue is there, so that captures nothing, and the permission can be limited to this one namespace.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from .._base import remedies
from .._base.objects import JSON
from .._base.resources import CLUSTER_QUEUE, NAMESPACE, WORKLOAD
from .._kube import Change, Cluster, Forbidden, TimedOut, Writer, wait_until
from .._kueue.cluster_queue import ClusterQueue
from .._kueue.fit import should_start
from .._kueue.flavors import Flavor
from .._kueue.workloads import Workload, once_each
from .._live.kueue_api import kueue_objects
from .._live.queues import NOTICE_SECONDS, read_again, read_flavors, read_local_queues, read_queues
from .._records.applied_manifest import is_from_manifest
from .._records.names import RECORD_NAMESPACE
from .._records.records import PublishedQueues
from .._records.store import read_cluster_record

_WAKE_SECONDS = 15


def settle_queues(writer: Writer, seconds: float, warn: Callable[[str], None]) -> None:
    """After work was removed: wait until its reservations are back, and until what now fits is admitted."""
    cluster = writer.cluster
    published_queues = read_cluster_record(cluster).published_queues
    if published_queues is None or writer.check_mode:
        return
    if writer.changes:
        wait_until("Kueue to return the quota", partial(_stale_reservations, cluster, published_queues), seconds)
    waker = Waker(writer, published_queues, warn)
    waker.end_interrupted_wake()
    queues = [queue for queue in read_queues(cluster, published_queues.role_of_queue).values() if queue.counts.pending]
    if not queues:
        return
    local_queues = read_local_queues(cluster)
    workloads = [*once_each(kueue_objects(cluster, WORKLOAD))]
    if any(each.is_waiting and each.waits_for_ready_pods for each in workloads):
        return  # Kueue admits nothing in any queue then, and no wake changes that.
    for queue in queues:
        places = {each.place for each in local_queues.leading_to(queue.name)}
        in_queue = (each for each in workloads if (each.namespace, each.local_queue) in places)
        waker.wake_if_stalled(queue, in_queue)


@dataclass
class Waker:
    writer: Writer
    published_queues: PublishedQueues
    warn: Callable[[str], None]

    def wake_if_stalled(
        self, queue: ClusterQueue, workloads: Iterable[Workload], patience: float = NOTICE_SECONDS
    ) -> Workload | None:
        """Wake the queue if one of these Workloads goes on waiting although it fits. Returns that Workload."""
        # The queue of a manifest has a selector of its own, which these labels do not change.
        waiting = [] if is_from_manifest(queue.live) else [*workloads]
        if waiting:
            queue = queue.with_flavors(lambda flavor: self._flavors.get(flavor.name, flavor))
        fitting = next((each for each in waiting if should_start(queue, each)), None)
        if fitting is None:
            return None
        obstacle = partial(self._waits_beside_free_quota, queue.name, fitting)
        try:
            wait_until("Kueue to notice free quota", obstacle, patience)
        except TimedOut:
            change = Change(CLUSTER_QUEUE.describe(queue.name), {"stalled": True}, {"stalled": False})
            self.writer.changes.append(change)
        else:
            return None
        if not self.writer.check_mode:
            self._wake(queue.name)
            try:
                wait_until(f"ClusterQueue {queue.name} to wake", obstacle, _WAKE_SECONDS)
            except TimedOut as error:
                look = remedies.kubectl("describe", WORKLOAD.kind, fitting.name, fitting.namespace)
                self.warn(f"{error} See why with: {look}")
        return fitting

    def end_interrupted_wake(self) -> None:
        _label(self.writer, self._no_labels)

    @cached_property
    def _flavors(self) -> dict[str, Flavor]:
        # The janitor may not read them. Every flavor then seems to suit, and a needless wake does no harm.
        with suppress(Forbidden):
            return read_flavors(self.writer.cluster)
        return {}

    @property
    def _no_labels(self) -> JSON:
        return dict.fromkeys((self.published_queues.names.managed_label, self.published_queues.names.role_label))

    def _wake(self, queue: str) -> None:
        selected = self.published_queues.names.enrollment_labels(self.published_queues.role_of_queue[queue])
        unreported = Writer(self.writer.cluster, check_mode=False)
        for labels in (self._no_labels, selected, self._no_labels):
            _label(unreported, labels)

    def _waits_beside_free_quota(self, queue_name: str, workload: Workload) -> str | None:
        queue = read_queues(self.writer.cluster, [queue_name], self._flavors).get(queue_name)
        current = read_again(self.writer.cluster, workload)
        if queue and current and should_start(queue, current):
            return f"{WORKLOAD.describe(workload.name, workload.namespace)} fits, and still waits"
        return None


def _label(writer: Writer, labels: JSON) -> None:
    writer.reconcile(NAMESPACE, RECORD_NAMESPACE, None, lambda live: live and {"metadata": {"labels": labels}})


def _stale_reservations(cluster: Cluster, published_queues: PublishedQueues) -> str | None:
    queues = [
        queue for queue in read_queues(cluster, published_queues.role_of_queue).values() if queue.counts.reserving
    ]
    workloads = map(Workload.of, kueue_objects(cluster, WORKLOAD)) if queues else ()
    # Kueue counts variants, and not their parents.
    holders = Counter(each.reserved_in for each in workloads if not (each.is_finished or each.is_parent))
    for queue in queues:
        if queue.counts.reserving > holders[queue.name]:
            return (
                f"ClusterQueue {queue.name} counts {queue.counts.reserving} reservations, and "
                f"{holders[queue.name]} Workloads hold one. Check that Kueue's controller runs"
            )
    return None
