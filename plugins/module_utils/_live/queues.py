"""What status, drain and the waking of queues all read about queues."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from .._base.objects import JSON, dig, name_of, namespace_of
from .._base.resources import CLUSTER_QUEUE, COHORT, LOCAL_QUEUE, RESOURCE_FLAVOR, TOPOLOGY, WORKLOAD
from .._kube import Cluster
from .._kube.api_errors import Forbidden
from .._kueue.cluster_queue import ClusterQueue, Counts, activity_obstacle
from .._kueue.cohorts import Cohort, with_cohorts
from .._kueue.flavors import Flavor, flavors_among
from .._kueue.labels import JOB_UID_LABEL
from .._kueue.workloads import Workload, once_each
from .._records.records import PublishedQueues
from .kueue_api import kueue_objects

# Kueue gathers events for a second before it tries waiting work again, and before it writes a queue's status.
NOTICE_SECONDS = 4

Route = tuple[str, str]
"""A LocalQueue's namespace and name."""


def read_queues(cluster: Cluster, published_queues: PublishedQueues | None) -> dict[str, ClusterQueue]:
    """The published ClusterQueues that exist, without what they can borrow."""
    names = [*published_queues.cluster_queues.values()] if published_queues else []
    return {name: ClusterQueue.from_json(queue) for name, queue in cluster.get_many(CLUSTER_QUEUE, names).items()}


def read_flavors(cluster: Cluster) -> dict[str, Flavor]:
    flavors = [*kueue_objects(cluster, RESOURCE_FLAVOR)]
    topologies = cluster.get_many(TOPOLOGY, {dig(each, "spec", "topologyName") for each in flavors} - {None})
    return flavors_among(flavors, topologies)


def read_cohorts(cluster: Cluster) -> list[Cohort]:
    return [*map(Cohort.from_json, kueue_objects(cluster, COHORT))]


def read_all_queues(cluster: Cluster, flavors: Mapping[str, Flavor] | None = None) -> dict[str, ClusterQueue]:
    """Each knows what it can borrow. The roles of version 0.1.0 may not list cohorts, and then none does."""
    queues = {name_of(each): ClusterQueue.from_json(each, flavors) for each in kueue_objects(cluster, CLUSTER_QUEUE)}
    if any(queue.cohort for queue in queues.values()):
        with suppress(Forbidden):
            return with_cohorts(queues, read_cohorts(cluster))
    return queues


def in_its_cohort(cluster: Cluster, raw: JSON, flavors: Mapping[str, Flavor]) -> ClusterQueue:
    """The other queues are read only if this one shares with them, and only if that is allowed."""
    queue = ClusterQueue.from_json(raw, flavors)
    with suppress(Forbidden):
        return read_all_queues(cluster, flavors).get(queue.name, queue) if queue.cohort else queue
    return queue


def routes(local_queues: Iterable[JSON]) -> dict[Route, str]:
    """The ClusterQueue of each."""
    return {(namespace_of(queue), name_of(queue)): queue["spec"].get("clusterQueue", "") for queue in local_queues}


def read_again(cluster: Cluster, workload: Workload) -> Workload | None:
    """The Workload as it is now, with what its variants hold. None if it has gone."""
    live = cluster.get(WORKLOAD, workload.name, workload.namespace)
    if live is None:
        return None
    family: Iterable[JSON] = [live]
    if Workload.of(live).is_parent:
        job_uid = dig(live, "metadata", "labels", JOB_UID_LABEL)
        family = cluster.list(WORKLOAD, workload.namespace, labels={JOB_UID_LABEL: job_uid} if job_uid else None)
    return next((each for each in once_each(family) if each.uid == workload.uid), None)


def count_work(cluster: Cluster, queue: ClusterQueue) -> Counts:
    """How much work waits and runs in the queue. Its status says so, unless that counts variants."""
    if not queue.miscounts:
        return queue.counts
    ways = routes(cluster.list(LOCAL_QUEUE))
    return recount(cluster, {way for way, name in ways.items() if name == queue.name})


def recount(cluster: Cluster, local_queues: Collection[Route]) -> Counts:
    counts = Counts()
    for workload in once_each(cluster.list_in(WORKLOAD, {namespace for namespace, _ in local_queues})):
        if (workload.namespace, workload.local_queue) in local_queues and not workload.is_finished:
            counts = counts.plus(workload.counts)
    return counts


def queue_obstacle(cluster: Cluster, published_queues: PublishedQueues) -> str | None:
    live = cluster.get_many(CLUSTER_QUEUE, published_queues.role_of_queue)
    return next(
        filter(None, (activity_obstacle(name, live.get(name)) for name in published_queues.role_of_queue)), None
    )
