"""What a diagnosis asks about a cluster. Each thing is read once, and only if it is asked for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from ..._json import JSON, dig
from ..._kube.cluster import Cluster
from ..._kube.resources import (
    CLUSTER_QUEUE,
    LIMIT_RANGE,
    LOCAL_QUEUE,
    NAMESPACE,
    RESOURCE_FLAVOR,
    RUNTIME_CLASS,
    WORKLOAD,
    WORKLOAD_PRIORITY_CLASS,
    Resource,
)
from ..._kube.waiting import TimedOut, wait_until
from ..._model.objects import labels_of, name_of, namespace_of
from ..._model.pods.charge import KueueRules, RuntimeClass, Surroundings
from ..._model.pods.limit_ranges import LimitRanges
from ..._model.pods.nodes import Supply
from ..._model.queues.quota import Flavor, Queue
from ..._model.records import ClusterRecord, Destinations
from ..._model.status.demand import Demands
from ..._model.status.workloads import Workload
from ..controller.status import read_controller
from ..queues.budget_reads import read_kueue_rules, read_node_pools, read_nodes, runs_cluster_autoscaler
from ..records import read_cluster_record, require_destinations

_PRIORITY_CLASS = Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False)
# Kueue gathers events for a second before it tries waiting work again, and before it writes a queue's status.
_STALL_SECONDS = 4


class ClusterFacts:
    def __init__(
        self, cluster: Cluster, namespaces: Collection[str] | None = None, *, node_autoscaler: bool = False
    ) -> None:
        """`namespaces` are those that will be asked about, or None for all."""
        self.cluster = cluster
        self._scope = namespaces
        self._node_autoscaler = node_autoscaler
        self._stalled: dict[str, bool] = {}

    @cached_property
    def record(self) -> ClusterRecord:
        return read_cluster_record(self.cluster)

    @property
    def owner(self) -> str | None:
        return self.record.owner

    @property
    def destinations(self) -> Destinations:
        return require_destinations(self.record)

    @cached_property
    def controller_fault(self) -> str | None:
        installed = self.record.controller
        controller = read_controller(self.cluster, installed.namespace if installed else None)
        return None if controller.is_serving else controller.rollout_obstacle or "no Pod of it is ready"

    @cached_property
    def namespaces(self) -> dict[str, JSON]:
        if self._scope is None:
            return {name_of(each): each for each in self.cluster.list(NAMESPACE, metadata_only=True)}
        return self.cluster.get_many(NAMESPACE, self._scope)

    @cached_property
    def namespace_labels(self) -> dict[str, dict[str, str]]:
        return {name: labels_of(namespace) for name, namespace in self.namespaces.items()}

    @cached_property
    def local_queues(self) -> dict[str, dict[str, JSON]]:
        found: dict[str, dict[str, JSON]] = defaultdict(dict)
        for queue in self._in_scope(LOCAL_QUEUE):
            found[namespace_of(queue)][name_of(queue)] = {"spec": queue.get("spec")}
        return found

    @cached_property
    def queues(self) -> dict[str, Queue]:
        return {name_of(each): Queue.of(each) for each in self.cluster.list(CLUSTER_QUEUE)}

    @cached_property
    def flavors(self) -> dict[str, Flavor]:
        return {name_of(each): Flavor.of(each) for each in self.cluster.list(RESOURCE_FLAVOR)}

    @cached_property
    def rules(self) -> KueueRules:
        return read_kueue_rules(self.cluster, self.record.controller) if self.record.controller else KueueRules()

    @cached_property
    def demands(self) -> Demands:
        ranges = defaultdict(list)
        for limit_range in self._in_scope(LIMIT_RANGE):
            ranges[namespace_of(limit_range)].append(limit_range)
        classes = {name_of(each): RuntimeClass.from_json(each) for each in self.cluster.list(RUNTIME_CLASS)}
        limits = {namespace: LimitRanges.from_json(found) for namespace, found in ranges.items()}
        return Demands(Surroundings(self.rules, classes, limits))

    @cached_property
    def workload_classes(self) -> set[str]:
        return set(map(name_of, self.cluster.list(WORKLOAD_PRIORITY_CLASS)))

    @cached_property
    def pod_classes(self) -> set[str]:
        return set(map(name_of, self.cluster.list(_PRIORITY_CLASS)))

    @cached_property
    def supply(self) -> Supply:
        autoscaled = self._node_autoscaler or runs_cluster_autoscaler(self.cluster)
        return Supply(read_nodes(self.cluster), read_node_pools(self.cluster) or (), autoscaled)

    def is_stalled(self, queue: Queue, workload: Workload) -> bool:
        """Work that fits may be about to start, so the queue is watched for a moment. Once for each queue."""

        def standstill() -> str | None:
            live_queue = self.cluster.get(CLUSTER_QUEUE, queue.name)
            live = self.cluster.get(WORKLOAD, workload.name, workload.namespace)
            still_waits = live and not dig(live, "status", "admission")
            return (
                "nothing moves" if still_waits and live_queue and Queue.of(live_queue).groups == queue.groups else None
            )

        if queue.name not in self._stalled:
            try:
                wait_until("the queue to move", standstill, _STALL_SECONDS)
            except TimedOut:
                self._stalled[queue.name] = True
        return self._stalled.setdefault(queue.name, False)

    def _in_scope(self, resource: Resource) -> Iterator[JSON]:
        return self.cluster.list(resource) if self._scope is None else self.cluster.list_in(resource, self._scope)
