"""Read the ClusterQueues and LocalQueues as they are now, and count their work."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from .._base.names import ours
from .._base.objects import JSON, annotations_of, dig, is_terminating, name_of
from .._base.resources import CLUSTER_QUEUE, COHORT, LOCAL_QUEUE, RESOURCE_FLAVOR, TOPOLOGY, WORKLOAD
from .._kube import Cluster
from .._kube.api_errors import Forbidden
from .._kueue.cluster_queue import ClusterQueue, Counts, activity_obstacle
from .._kueue.cohorts import Cohort, with_cohorts
from .._kueue.flavors import Flavor, flavors_among
from .._kueue.labels import JOB_UID_LABEL
from .._kueue.local_queue import LocalQueue, LocalQueues
from .._kueue.workloads import Workload, once_each
from .._records.applied_budget import APPLIED_ANNOTATION
from .._records.applied_manifest import is_from_manifest
from .._records.records import PublishedQueues
from .kueue_api import kueue_objects

# Kueue gathers events for a second before it tries waiting work again, and before it writes a queue's status.
NOTICE_SECONDS = 4


def read_queues(
    cluster: Cluster, names: Collection[str] | None = None, flavors: Mapping[str, Flavor] | None = None
) -> dict[str, ClusterQueue]:
    """Read the ClusterQueues of these names that exist, or else all of them, each with what it can borrow.

    A flavor that is not among `flavors` is taken to suit every Pod, so give them to judge whether work fits.
    """
    if names is None:
        objects = [*kueue_objects(cluster, CLUSTER_QUEUE)]
    else:
        objects = [*cluster.get_many(CLUSTER_QUEUE, names).values()]
    queues = {name_of(each): ClusterQueue.from_json(each, flavors) for each in objects}
    if not any(queue.cohort for queue in queues.values()):
        return queues
    if names is None:
        return with_cohorts(queues, read_cohorts(cluster))
    # A submitter may read queues only by name. Each then says so in `has_unread_cohort`.
    with suppress(Forbidden):
        everyone = read_queues(cluster, flavors=flavors)
        return {name: everyone[name] for name in queues if name in everyone}
    return queues


def unrecorded_queues(cluster: Cluster, recorded: Collection[str]) -> dict[str, JSON]:
    """Read the ClusterQueues that were written from an inventory, and are not among the recorded ones.

    Such a queue has left the inventory while work ran in it, or a run was killed before it could record it.
    """
    return {
        name_of(queue): queue
        for queue in cluster.list(CLUSTER_QUEUE, labels=ours()["labels"])
        if name_of(queue) not in recorded and not is_terminating(queue)
        if APPLIED_ANNOTATION in annotations_of(queue) or is_from_manifest(queue)
    }


def read_local_queues(cluster: Cluster, namespaces: Collection[str] | None = None) -> LocalQueues:
    return LocalQueues(kueue_objects(cluster, LOCAL_QUEUE, namespaces))


def read_flavors(cluster: Cluster) -> dict[str, Flavor]:
    flavors = [*kueue_objects(cluster, RESOURCE_FLAVOR)]
    topologies = cluster.get_many(TOPOLOGY, {dig(each, "spec", "topologyName") for each in flavors} - {None})
    return flavors_among(flavors, topologies)


def read_cohorts(cluster: Cluster) -> list[Cohort]:
    return [*map(Cohort.from_json, kueue_objects(cluster, COHORT))]


def read_last_change(cluster: Cluster) -> str:
    """When a ClusterQueue, a Cohort or a flavor was last written, apart from its status."""
    kinds = CLUSTER_QUEUE, COHORT, RESOURCE_FLAVOR
    return last_write(each for kind in kinds for each in kueue_objects(cluster, kind))


def last_write(objects: Iterable[JSON], subresource: str | None = None) -> str:
    """When one of the objects, or that subresource of one, was last written. The text is empty if none tells."""
    writes = (write for each in objects for write in dig(each, "metadata", "managedFields", default=()))
    return max((str(write.get("time", "")) for write in writes if write.get("subresource") == subresource), default="")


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
    return recount(cluster, read_local_queues(cluster).leading_to(queue.name))


def recount(cluster: Cluster, local_queues: Iterable[LocalQueue]) -> Counts:
    """Count the work in these LocalQueues from its Workloads, each piece once."""
    counts, places = Counts(), {queue.place for queue in local_queues}
    for workload in once_each(cluster.list_in(WORKLOAD, {namespace for namespace, _name in places})):
        if (workload.namespace, workload.local_queue) in places and not workload.is_finished:
            counts = counts.plus(workload.counts)
    return counts


def queue_obstacle(cluster: Cluster, published_queues: PublishedQueues) -> str | None:
    live = cluster.get_many(CLUSTER_QUEUE, published_queues.role_of_queue)
    return next(
        filter(None, (activity_obstacle(name, live.get(name)) for name in published_queues.role_of_queue)), None
    )
