"""List afresh all the work that Kueue manages in a cluster. A read that fails raises."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..._base.objects import name_of
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, NAMESPACE, WORKLOAD
from ..._kube import Cluster
from ..._kueue.cluster_queue import Queue
from ..._kueue.jobs import GenericJob, is_kueues_pod, still_needs_kueue
from ..._kueue.kinds import DEFAULT_FRAMEWORKS, POD
from ..._kueue.labels import KUEUE_MANAGED_LABEL, QUEUE_LABEL
from ..._kueue.workloads import once_each
from ..kueue_api import kueue_objects, served_kinds
from ..namespaces import Place
from ..queues.reads import read_fit, routes
from ..records import ClusterRecord, DeploymentRecord
from .lineage import Lineage
from .managed_work import Queues, Remaining, remaining_work

_WITHOUT_A_NODE = "spec.nodeName="


@dataclass(frozen=True)
class Census:
    work: list[Remaining]
    places: dict[str, Place]


def take_census(cluster: Cluster, record: ClusterRecord, deployments: Collection[DeploymentRecord]) -> Census:
    """Makers are read before what they make, so that nothing slips through between two lists."""
    frameworks = record.controller.integrations if record.controller else DEFAULT_FRAMEWORKS
    names = record.destinations.names if record.destinations else None
    candidates = [*_candidates(cluster, frameworks)]
    workloads = [*once_each(kueue_objects(cluster, WORKLOAD))]
    queues = Queues(
        {name_of(queue): Queue.of(queue) for queue in kueue_objects(cluster, CLUSTER_QUEUE)},
        routes(kueue_objects(cluster, LOCAL_QUEUE)),
        read_fit(cluster),
        names.restart_check if names else "",
    )
    places = {name_of(each): Place.of(each, deployments, names) for each in cluster.list(NAMESPACE, metadata_only=True)}
    return Census(remaining_work(candidates, workloads, places, queues, Lineage(cluster).ancestors), places)


def _candidates(cluster: Cluster, frameworks: Collection[str]) -> Iterator[GenericJob]:
    for resource in served_kinds(cluster, frameworks):
        if resource != POD:
            named_a_queue = cluster.list(resource, labels={QUEUE_LABEL: True})
            yield from (GenericJob.of(resource, obj) for obj in named_a_queue if still_needs_kueue(resource, obj))
    # Whatever the integrations are now: a Pod keeps its gate and its finalizer when one is turned off.
    for labelled, fields in ((True, None), (False, _WITHOUT_A_NODE)):
        pods = cluster.list(POD, labels={KUEUE_MANAGED_LABEL: labelled}, fields=fields)
        yield from (GenericJob.of(POD, pod) for pod in pods if is_kueues_pod(pod) and still_needs_kueue(POD, pod))
