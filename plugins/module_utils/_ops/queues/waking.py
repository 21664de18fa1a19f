"""See to it that freed quota is used.

When a LocalQueue goes before its admitted Workloads, Kueue frees their quota and does not try the waiting work again.
It does try when a namespace gains the labels that the queue selects, so the records' namespace wears them for a moment.
No LocalQueue is there, so that captures nothing, and the permission can be limited to this one namespace.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

from ..._json import JSON
from ..._kube.cluster import Cluster
from ..._kube.reconcile import Change, Writer
from ..._kube.resources import CLUSTER_QUEUE, LOCAL_QUEUE, NAMESPACE, WORKLOAD
from ..._kube.waiting import TimedOut, wait_until
from ..._model.names import RECORD_NAMESPACE, ROLE_OF_PARTITION
from ..._model.records import Destinations
from ..._model.status.workloads import QueueLoad, Workload
from ..controller.crds import kueue_objects
from ..incidents.work_census import routes
from ..records import read_cluster_record

# Kueue gathers events for a second before it tries waiting work again, and before it writes a queue's status.
_NOTICE_SECONDS = 4
_WAKE_SECONDS = 15


def read_queues(cluster: Cluster, destinations: Destinations | None) -> dict[str, QueueLoad]:
    names = [*destinations.cluster_queues.values()] if destinations else []
    return {name: QueueLoad.of(queue) for name, queue in cluster.get_many(CLUSTER_QUEUE, names).items()}


def settle_queues(writer: Writer, seconds: float, warn: Callable[[str], None]) -> None:
    """After work was removed: wait until its reservations are back, and until what now fits is admitted."""
    cluster = writer.cluster
    destinations = read_cluster_record(cluster).destinations
    if destinations is None or writer.check_mode:
        return
    if writer.changes:
        wait_until("Kueue to return the quota", partial(_stale_reservations, cluster, destinations), seconds)
    end_interrupted_wake(writer, destinations)
    queues = [queue for queue in read_queues(cluster, destinations).values() if queue.waiting]
    if not queues:
        return
    route = routes([*kueue_objects(cluster, LOCAL_QUEUE)])
    workloads = [*map(Workload.of, kueue_objects(cluster, WORKLOAD))]
    for queue in queues:
        in_queue = (each for each in workloads if route.get((each.namespace, each.local_queue)) == queue.name)
        wake_if_stalled(writer, destinations, queue, in_queue, warn)


def wake_if_stalled(
    writer: Writer,
    destinations: Destinations,
    queue: QueueLoad,
    workloads: Iterable[Workload],
    warn: Callable[[str], None],
) -> Workload | None:
    """Wake the queue if one of these Workloads goes on waiting although it fits. Returns that Workload."""
    fitting = next((each for each in workloads if each.is_waiting and queue.has_room_for(each)), None)
    if fitting is None:
        return None
    obstacle = partial(_waits_beside_free_quota, writer.cluster, queue.name, fitting)
    try:
        wait_until("Kueue to notice free quota", obstacle, _NOTICE_SECONDS)
    except TimedOut:
        writer.changes.append(Change(CLUSTER_QUEUE.describe(queue.name), {"stalled": True}, {"stalled": False}))
    else:
        return None
    if not writer.check_mode:
        _wake(writer.cluster, destinations, queue.name)
        try:
            wait_until(f"ClusterQueue {queue.name} to wake", obstacle, _WAKE_SECONDS)
        except TimedOut as error:
            warn(f"{error} See why with: kubectl describe workload {fitting.name} --namespace {fitting.namespace}")
    return fitting


def end_interrupted_wake(writer: Writer, destinations: Destinations) -> None:
    names = destinations.names
    _label(writer, dict.fromkeys((names.managed_label, names.role_label)))


def _wake(cluster: Cluster, destinations: Destinations, queue: str) -> None:
    partition = next(partition for partition, name in destinations.cluster_queues.items() if name == queue)
    unreported = Writer(cluster, check_mode=False)
    end_interrupted_wake(unreported, destinations)
    _label(unreported, destinations.names.enrollment_labels(ROLE_OF_PARTITION[partition]))
    end_interrupted_wake(unreported, destinations)


def _label(writer: Writer, labels: JSON) -> None:
    writer.reconcile(NAMESPACE, RECORD_NAMESPACE, None, lambda live: live and {"metadata": {"labels": labels}})


def _waits_beside_free_quota(cluster: Cluster, queue_name: str, workload: Workload) -> str | None:
    queue = cluster.get(CLUSTER_QUEUE, queue_name)
    live = cluster.get(WORKLOAD, workload.name, workload.namespace)
    if queue and live and (current := Workload.of(live)).is_waiting and QueueLoad.of(queue).has_room_for(current):
        return f"{WORKLOAD.describe(workload.name, workload.namespace)} fits, and still waits"
    return None


def _stale_reservations(cluster: Cluster, destinations: Destinations) -> str | None:
    queues = [queue for queue in read_queues(cluster, destinations).values() if queue.reserving]
    workloads = map(Workload.of, kueue_objects(cluster, WORKLOAD)) if queues else ()
    holders = Counter(each.reserved_in for each in workloads if not each.is_finished)
    for queue in queues:
        if queue.reserving > holders[queue.name]:
            return (
                f"ClusterQueue {queue.name} counts {queue.reserving} reservations, and {holders[queue.name]} Workloads "
                "hold one. Check that Kueue's controller runs"
            )
    return None
