"""Make and remove the canary's scratch queues, namespaces and work."""

from __future__ import annotations

from dataclasses import dataclass

from .._errors import some_of
from .._json import JSON
from .._kube.api_errors import Conflict
from .._kube.cluster import Cluster, concurrently
from .._kube.resources import CLUSTER_QUEUE, JOB, LOCAL_QUEUE, NAMESPACE, POD, STATEFUL_SET, WORKLOAD, Resource
from .._kube.waiting import wait_until
from .._model import canary
from .._model.canary import SCRATCH, SCRATCH_LABELS, CanarySettings
from .._model.enrollment import local_queue
from .._model.names import DEFAULT_LOCAL_QUEUE, PRIORITY_CLASS_LABEL, QUEUE_LABEL, ROLE_OF_PARTITION
from .._model.objects import condition_of, is_terminating, name_of
from .._model.queue_objects import activity_obstacle
from .._model.records import Destinations


@dataclass(frozen=True)
class ScratchWork:
    """A Job or a StatefulSet, alone in its namespace."""

    cluster: Cluster
    resource: Resource
    name: str
    namespace: str

    def workload(self) -> JSON | None:
        return next(self.cluster.list(WORKLOAD, self.namespace), None)

    def pod(self) -> JSON | None:
        return next((pod for pod in self.cluster.list(POD, self.namespace) if not is_terminating(pod)), None)

    def __str__(self) -> str:
        return self.resource.describe(self.name, self.namespace)


class Scratch:
    def __init__(self, cluster: Cluster, destinations: Destinations, settings: CanarySettings, timeout: int) -> None:
        self.cluster = cluster
        self.timeout = timeout
        self._destinations = destinations
        self._settings = settings

    def create_queues(self) -> None:
        for partition in ROLE_OF_PARTITION:
            self._create(CLUSTER_QUEUE, canary.scratch_queue(partition, self._destinations))
        for name in map(canary.scratch_queue_name, ROLE_OF_PARTITION):
            self._wait_until_active(name)

    def submit(self, name: str, priority: str, overlay: JSON | None = None) -> ScratchWork:
        namespace = self._enrolled_namespace(name, "runners")
        job = canary.plain_job(name, namespace, self._settings.pod_spec(overlay), self._labels(priority))
        self._create(JOB, job)
        return ScratchWork(self.cluster, JOB, name, namespace)

    def start_service(self, runner: ScratchWork) -> ScratchWork:
        namespace = self._enrolled_namespace(f"{runner.name}-s", "sandboxes")
        self._create(
            STATEFUL_SET, canary.plain_service("service", namespace, self._settings.pod_spec(), self._labels("medium"))
        )
        return ScratchWork(self.cluster, STATEFUL_SET, "service", namespace)

    def start_unenrolled(self, name: str) -> ScratchWork:
        namespace = self._namespace(name, {})
        self._create(JOB, self.unlabelled_job(name, namespace))
        return ScratchWork(self.cluster, JOB, name, namespace)

    def unlabelled_job(self, name: str, namespace: str) -> JSON:
        return canary.plain_job(name, namespace, self._settings.pod_spec(), {})

    def cancel(self, work: ScratchWork) -> None:
        if live := self.cluster.get(work.resource, work.name, work.namespace):
            self.cluster.delete(work.resource, live)

    def sweep(self) -> None:
        """Remove everything that a canary made, also one that was killed, and see it gone."""
        concurrently(lambda found: self.cluster.delete(*found), self.leftovers())
        wait_until("the canary's scratch objects to go", self._sweep_obstacle, self.timeout)

    def leftovers(self) -> list[tuple[Resource, JSON]]:
        kinds = (NAMESPACE, CLUSTER_QUEUE)
        return [(kind, obj) for kind in kinds for obj in self.cluster.list(kind, labels=SCRATCH_LABELS)]

    def _sweep_obstacle(self) -> str | None:
        left = self.leftovers()
        stalls = (condition_of(obj, "NamespaceDeletionDiscoveryFailure") for _, obj in left)
        cause = next((f" ({stall['message']})" for stall in stalls if stall.get("status") == "True"), "")
        return f"{some_of([kind.describe(name_of(obj)) for kind, obj in left])} still there{cause}" if left else None

    def _wait_until_active(self, name: str) -> None:
        wait_until(
            "a scratch queue", lambda: activity_obstacle(name, self.cluster.get(CLUSTER_QUEUE, name)), self.timeout
        )

    def _labels(self, priority: str) -> JSON:
        return {QUEUE_LABEL: DEFAULT_LOCAL_QUEUE, PRIORITY_CLASS_LABEL: self._destinations.priority_classes[priority]}

    def _namespace(self, suffix: str, labels: JSON) -> str:
        name = f"{SCRATCH}-{suffix}"
        self._create(NAMESPACE, {"metadata": {"name": name, "labels": labels | SCRATCH_LABELS}})
        return name

    def _enrolled_namespace(self, suffix: str, partition: str) -> str:
        namespace = self._namespace(suffix, self._destinations.names.enrollment_labels(canary.scratch_role(partition)))
        metadata = {"name": DEFAULT_LOCAL_QUEUE, "namespace": namespace}
        self._create(LOCAL_QUEUE, local_queue(canary.scratch_queue_name(partition)) | {"metadata": metadata})
        return namespace

    def _create(self, resource: Resource, obj: JSON) -> None:
        try:
            self.cluster.create(resource, obj)
        except Conflict as error:
            if not error.uncertain:
                raise
