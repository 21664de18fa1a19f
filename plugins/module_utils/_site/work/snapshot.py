"""What a diagnosis asks about a cluster. Each thing is read once, and only if it is asked for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from ..._base.objects import JSON, labels_of, name_of, namespace_of, uid_of
from ..._base.resources import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    LIMIT_RANGE,
    LOCAL_QUEUE,
    NAMESPACE,
    RUNTIME_CLASS,
    WORKLOAD_PRIORITY_CLASS,
    Resource,
)
from ..._kube import Cluster, Labels, TimedOut, wait_until
from ..._kueue.cluster_queue import Queue
from ..._kueue.demand import Demands
from ..._kueue.fit import Fit
from ..._kueue.kinds import DEFAULT_FRAMEWORKS, KINDS
from ..._kueue.pods.charge import KueueRules, RuntimeClass, Surroundings
from ..._kueue.pods.limit_ranges import LimitRanges
from ..._kueue.pods.nodes import Supply
from ..._kueue.workloads import Owner, Workload
from .. import remedies
from ..controller.configuration import read_kueue_rules
from ..controller.status import Controller, read_controller
from ..gated_mark import GATED_JOB_LABEL, GATED_KINDS
from ..queues.reads import NOTICE_SECONDS, read_again, read_fit
from ..record_store import read_cluster_record, require_destinations
from ..records import ClusterRecord, Destinations
from ..supply import read_node_pools, read_nodes, runs_cluster_autoscaler
from .facts import AdmissionCheck
from .lineage import Lineage

_PRIORITY_CLASS = Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False)


class ClusterFacts:
    def __init__(
        self, cluster: Cluster, namespaces: Collection[str] | None = None, *, node_autoscaler: bool = False
    ) -> None:
        """`namespaces` are those that will be asked about, or None for all."""
        self.cluster = cluster
        self.lineage = Lineage(cluster, namespaces)
        self._scope = namespaces
        self._node_autoscaler = node_autoscaler
        self._stalled: dict[str, bool] = {}
        self._gated_jobs: dict[str, set[str]] = {}

    @cached_property
    def record(self) -> ClusterRecord:
        return read_cluster_record(self.cluster)

    @property
    def owner(self) -> str | None:
        return self.record.owner

    @property
    def destinations(self) -> Destinations:
        return require_destinations(self.record)

    @property
    def frameworks(self) -> Collection[str]:
        return self.record.controller.integrations if self.record.controller else DEFAULT_FRAMEWORKS

    @cached_property
    def controller(self) -> Controller:
        installed = self.record.controller
        return read_controller(self.cluster, installed.namespace if installed else None)

    @cached_property
    def controller_fault(self) -> str | None:
        return None if self.controller.is_serving else self.controller.rollout_obstacle or "no Pod of it is ready"

    @property
    def controller_remedy(self) -> str | None:
        """`recover` needs neither chart nor registry, but cannot replace a Deployment that is gone."""
        if self.record.controller and self.record.controller.external:
            return None
        return (remedies.recover if self.controller.deployment else remedies.reinstall)(self.owner)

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
    def checks(self) -> dict[str, AdmissionCheck]:
        return {name_of(each): AdmissionCheck.of(each) for each in self.cluster.list(ADMISSION_CHECK)}

    @cached_property
    def fit(self) -> Fit:
        return read_fit(self.cluster, ignores_uncovered=self.rules.ignores_uncovered)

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

    def is_gated_job(self, owner: Owner) -> bool:
        """Only the work shows that, and not its Workload."""
        if KINDS.get(owner.kind) in GATED_KINDS and owner.kind not in self._gated_jobs:
            marked = self._in_scope(KINDS[owner.kind], {GATED_JOB_LABEL: True})
            self._gated_jobs[owner.kind] = {uid_of(each) for each in marked}
        return owner.uid in self._gated_jobs.get(owner.kind, ())

    def is_stalled(self, queue: Queue, workload: Workload) -> bool:
        """Work that fits may be about to start, so the queue is watched for a moment. Once for each queue."""

        def standstill() -> str | None:
            live_queue = self.cluster.get(CLUSTER_QUEUE, queue.name)
            live = read_again(self.cluster, workload)
            is_unmoved = live_queue and Queue.of(live_queue).groups == queue.groups
            return "nothing moves" if is_unmoved and live and live.is_waiting else None

        if queue.name not in self._stalled:
            try:
                wait_until("the queue to move", standstill, NOTICE_SECONDS)
            except TimedOut:
                self._stalled[queue.name] = True
        return self._stalled.setdefault(queue.name, False)

    def _in_scope(self, resource: Resource, labels: Labels | None = None) -> Iterator[JSON]:
        if self._scope is None:
            return self.cluster.list(resource, labels=labels)
        return self.cluster.list_in(resource, self._scope, labels)
