"""What status, drain and the waking of queues all read about queues."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..._json import JSON, dig
from ..._kube.cluster import Cluster
from ..._kube.resources import CLUSTER_QUEUE, LOCAL_QUEUE, RESOURCE_FLAVOR, TOPOLOGY, WORKLOAD
from ..._model.names import JOB_UID_LABEL
from ..._model.objects import name_of, namespace_of
from ..._model.queues.flavors import Flavor
from ..._model.records import Destinations
from ..._model.status.cluster_queue import Counts, Queue
from ..._model.status.fit import Fit
from ..._model.status.workloads import Workload, once_each
from ..controller.crds import kueue_objects

# Kueue gathers events for a second before it tries waiting work again, and before it writes a queue's status.
NOTICE_SECONDS = 4

Route = tuple[str, str]
"""A LocalQueue's namespace and name."""


def read_queues(cluster: Cluster, destinations: Destinations | None) -> dict[str, Queue]:
    """The published ones."""
    names = [*destinations.cluster_queues.values()] if destinations else []
    return {name: Queue.of(queue) for name, queue in cluster.get_many(CLUSTER_QUEUE, names).items()}


def read_fit(cluster: Cluster, *, ignores_uncovered: bool = False) -> Fit:
    flavors = {name_of(each): each for each in kueue_objects(cluster, RESOURCE_FLAVOR)}
    topology_of = {
        name: each["spec"]["topologyName"] for name, each in flavors.items() if dig(each, "spec", "topologyName")
    }
    topologies = cluster.get_many(TOPOLOGY, {*topology_of.values()})
    levels = {
        flavor: [level["nodeLabel"] for level in dig(topologies.get(name), "spec", "levels", default=())]
        for flavor, name in topology_of.items()
    }
    return Fit({name: Flavor.of(each) for name, each in flavors.items()}, levels, ignores_uncovered)


def routes(local_queues: Iterable[JSON]) -> dict[Route, str]:
    """The ClusterQueue of each."""
    return {(namespace_of(queue), name_of(queue)): queue["spec"].get("clusterQueue", "") for queue in local_queues}


def read_again(cluster: Cluster, workload: Workload) -> Workload | None:
    """As it is now, with what its variants hold."""
    live = cluster.get(WORKLOAD, workload.name, workload.namespace)
    if live is None:
        return None
    family: Iterable[JSON] = [live]
    if Workload.of(live).is_parent:
        job_uid = dig(live, "metadata", "labels", JOB_UID_LABEL)
        family = cluster.list(WORKLOAD, workload.namespace, labels={JOB_UID_LABEL: job_uid} if job_uid else None)
    return next((each for each in once_each(family) if each.uid == workload.uid), None)


def count_work(cluster: Cluster, queue: Queue) -> Counts:
    """From its status, unless that counts variants."""
    if not queue.miscounts:
        return Counts(queue.waiting, queue.reserving, queue.admitted)
    ways = routes(cluster.list(LOCAL_QUEUE))
    return recount(cluster, {way for way, name in ways.items() if name == queue.name})


def recount(cluster: Cluster, local_queues: Collection[Route]) -> Counts:
    counts = Counts()
    for workload in once_each(cluster.list_in(WORKLOAD, {namespace for namespace, _ in local_queues})):
        if (workload.namespace, workload.local_queue) in local_queues and not workload.is_finished:
            counts.add(workload)
    return counts
