"""Make, count and remove the objects of a sizing run."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, is_terminating, labels_of, name_of, namespace_of
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, NAMESPACE, RESOURCE_FLAVOR, SERVICE_ACCOUNT, Resource
from ..._kube import Cluster, Conflict, concurrently
from ..._kueue.cluster_queue import Counts
from ..._kueue.kinds import KINDS
from ..._records.names import QueueNames
from .rules import backlog as objects
from .rules.backlog import JOBS_QUEUE, PODS_QUEUE, PROBE_QUEUE, SIZING, SIZING_LABELS, Backlog

_QUEUES = (JOBS_QUEUE, PODS_QUEUE, PROBE_QUEUE)


def require_free_names(cluster: Cluster, backlog: Backlog) -> None:
    """Refuse if someone else's object has the name of a scratch object.

    A run deletes what it uses, so it never takes over an object of someone else's.
    """
    wanted = {NAMESPACE: [*backlog.queue_of_namespace()], CLUSTER_QUEUE: [*_QUEUES], RESOURCE_FLAVOR: [SIZING]}
    taken = [
        resource.describe(name)
        for resource, names in wanted.items()
        for name, live in cluster.get_many(resource, names).items()
        if any(labels_of(live).get(key) != value for key, value in SIZING_LABELS.items())
    ]
    if taken:
        raise Refused(f"Sizing needs the name of {some_of(taken)}, which it did not create. Remove that first.")


def create_queues(cluster: Cluster, backlog: Backlog, names: QueueNames) -> None:
    def furnish(namespace: str) -> None:
        _create(cluster, NAMESPACE, objects.namespace(namespace, queue_of[namespace], names))
        # A Pod needs this, and Kubernetes makes only a few of them each second.
        _create(cluster, SERVICE_ACCOUNT, {"metadata": {"name": "default", "namespace": namespace}})
        _create(cluster, LOCAL_QUEUE, objects.local_queue(namespace, queue_of[namespace]))

    queue_of = backlog.queue_of_namespace()
    _create(cluster, RESOURCE_FLAVOR, objects.flavor())
    for name in _QUEUES:
        _create(cluster, CLUSTER_QUEUE, objects.cluster_queue(name, names))
    concurrently(furnish, queue_of)


def create_work(cluster: Cluster, work: Iterable[JSON]) -> None:
    def create(obj: JSON) -> None:
        resource = KINDS[obj["kind"]]
        created = _create(cluster, resource, obj)
        if created and not resource.is_suspended(created):
            raise Refused(
                f"Kueue's webhook did not hold back {resource.describe(name_of(obj), namespace_of(obj))}. "
                "Run gatehouse.kueue.doctor."
            )

    concurrently(create, work)


def count_parked(cluster: Cluster) -> int:
    queues = cluster.get_many(CLUSTER_QUEUE, (JOBS_QUEUE, PODS_QUEUE)).values()
    return sum(Counts.in_status(queue).pending for queue in queues)


def leftovers(cluster: Cluster) -> list[tuple[Resource, JSON]]:
    """What is to go next. The queues go last, or Kueue would first rewrite every Workload in them."""
    for resource in (NAMESPACE, CLUSTER_QUEUE, RESOURCE_FLAVOR):
        if found := [(resource, obj) for obj in cluster.list(resource, labels=SIZING_LABELS)]:
            return found
    return []


def delete(cluster: Cluster, found: Iterable[tuple[Resource, JSON]]) -> None:
    """Delete scratch objects, and leave it to Kueue to take its finalizers off."""
    concurrently(lambda each: cluster.delete(*each), [each for each in found if not is_terminating(each[1])])


def _create(cluster: Cluster, resource: Resource, obj: JSON) -> JSON | None:
    """Create an object, or return None if it exists. Reading first would double the requests of a large backlog."""
    with suppress(Conflict):
        return cluster.create(resource, obj)
    return None
