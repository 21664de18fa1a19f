"""List afresh all the work that Kueue manages in a cluster. A read that fails raises."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..._json import JSON
from ..._kube.cluster import Cluster
from ..._kube.resources import CLUSTER_QUEUE, LOCAL_QUEUE, NAMESPACE, POD, WORKLOAD, Resource
from ..._model.admission.territory import Place
from ..._model.controller.integrations import DEFAULT_FRAMEWORKS, INTEGRATIONS
from ..._model.incidents.managed_work import Candidate, Remaining, is_kueues_pod, is_outstanding, remaining_work
from ..._model.names import KUEUE_MANAGED_LABEL, QUEUE_LABEL
from ..._model.objects import name_of, namespace_of
from ..._model.records import ClusterRecord, DeploymentRecord
from ..._model.status.workloads import QueueLoad, Workload
from ..controller.crds import kueue_objects

RESOURCE_OF_KIND = {each.kind: Resource(*each, namespaced=True) for each in INTEGRATIONS.values()} | {
    WORKLOAD.kind: WORKLOAD
}
_WITHOUT_A_NODE = "spec.nodeName="


@dataclass(frozen=True)
class Census:
    work: list[Remaining]
    places: dict[str, Place]
    local_queues: list[JSON]
    queues: dict[str, QueueLoad]


def take_census(cluster: Cluster, record: ClusterRecord, deployments: Collection[DeploymentRecord]) -> Census:
    """Makers are read before what they make, so that nothing slips through between two lists."""
    frameworks = record.controller.integrations if record.controller else DEFAULT_FRAMEWORKS
    candidates = [*_candidates(cluster, frameworks)]
    workloads = [*map(Workload.of, kueue_objects(cluster, WORKLOAD))]
    local_queues = [*kueue_objects(cluster, LOCAL_QUEUE)]
    queues = {name_of(queue): QueueLoad.of(queue) for queue in kueue_objects(cluster, CLUSTER_QUEUE)}
    names = record.destinations.names if record.destinations else None
    places = {name_of(each): Place.of(each, deployments, names) for each in cluster.list(NAMESPACE, metadata_only=True)}
    return Census(
        remaining_work(candidates, workloads, places, routes(local_queues), queues), places, local_queues, queues
    )


def routes(local_queues: Collection[JSON]) -> dict[tuple[str, str], str]:
    return {(namespace_of(queue), name_of(queue)): queue["spec"].get("clusterQueue", "") for queue in local_queues}


def served_kinds(cluster: Cluster, frameworks: Collection[str]) -> Iterator[Resource]:
    """An integration can be on while its CRD is not installed."""
    for framework, integration in INTEGRATIONS.items():
        resource = RESOURCE_OF_KIND[integration.kind]
        is_built_in = "." not in resource.group
        if framework in frameworks and (is_built_in or cluster.serves(resource)):
            yield resource


def _candidates(cluster: Cluster, frameworks: Collection[str]) -> Iterator[Candidate]:
    for resource in served_kinds(cluster, frameworks):
        if resource != POD:
            named_a_queue = cluster.list(resource, labels={QUEUE_LABEL: True})
            yield from (Candidate.of(resource.kind, obj) for obj in named_a_queue if is_outstanding(resource.kind, obj))
    # Whatever the integrations are now: a Pod keeps its gate and its finalizer when one is turned off.
    for labelled, fields in ((True, None), (False, _WITHOUT_A_NODE)):
        pods = cluster.list(POD, labels={KUEUE_MANAGED_LABEL: labelled}, fields=fields)
        yield from (Candidate.of(POD.kind, pod) for pod in pods if is_kueues_pod(pod) and is_outstanding(POD.kind, pod))
