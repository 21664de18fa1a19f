"""Look at the running controller."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from ..._base.errors import ClusterError, Refused
from ..._base.objects import JSON, annotations_of, dig
from ..._base.resources import API_SERVICE, LEASE, REPLICA_SET, RESOURCE_FLAVOR, SECRET, WORKLOAD
from ..._kube import ApiError, Cluster, Forbidden, Read, needs, wait_until
from ..._kube.lease import Lease
from ..._kueue.chart import CERTIFICATE_SECRET, DEPLOYMENT_NAME, WEBHOOK_CONFIGURATIONS
from ..._kueue.health import ControllerPod, rollout_obstacle, version_of
from ..._kueue.kinds import DEPLOYMENT, POD
from ..._records.names import RECORD_NAMESPACE
from ..kueue_api import read_crds, stored_versions
from .certificates import certificate_report
from .configuration import namespace_of_webhooks
from .crash_log import read_last_error
from .memory import capacity_fault, estimated_memory, memory_limit
from .visibility import api_service_reports, stalled_deletions

_REVISION = "deployment.kubernetes.io/revision"


@dataclass(frozen=True)
class Controller:
    """The controller's Deployment, if it exists, and its Pods that have not ended."""

    namespace: str
    deployment: JSON | None
    pods: list[ControllerPod]

    @property
    def is_serving(self) -> bool:
        return any(pod.ready and not pod.terminating for pod in self.pods)

    @property
    def fault(self) -> str | None:
        """Why it is down, or None if it serves. The Deployment's status can lag behind its Pods."""
        return None if self.is_serving else self.rollout_obstacle or "no Pod of it is ready"

    @property
    def rollout_obstacle(self) -> str | None:
        if self.deployment is None:
            return f"{DEPLOYMENT.describe(DEPLOYMENT_NAME, self.namespace)} does not exist"
        return rollout_obstacle(self.deployment, self.pods)


def read_controller(cluster: Cluster, namespace: str | None = None) -> Controller:
    namespace = namespace or namespace_of_webhooks(cluster)
    deployment = cluster.get(DEPLOYMENT, DEPLOYMENT_NAME, namespace)
    if deployment is None:
        return Controller(namespace, None, [])
    pods = cluster.list(POD, namespace, labels=deployment["spec"]["selector"]["matchLabels"])
    live = [pod for pod in pods if not POD.ending(pod)]
    return Controller(namespace, deployment, [ControllerPod.of(pod) for pod in live])


def require_serving(cluster: Cluster, namespace: str | None, purpose: str) -> None:
    if fault := read_controller(cluster, namespace).fault:
        raise Refused(
            f"Kueue's controller is down ({fault}), so it is not safe to {purpose}. "
            "Run gatehouse.kueue.recover for the cluster's owner to bring it back."
        )


def wait_until_ready(cluster: Cluster, namespace: str, seconds: float) -> None:
    def obstacle() -> str | None:
        controller = read_controller(cluster, namespace)
        if hopeless := next(
            (pod for pod in controller.pods if pod.hopeless and _is_new(cluster, controller, pod)), None
        ):
            error = read_last_error(cluster, namespace, hopeless.name) if hopeless.restarts else None
            quote = f" Its log says: {error.rstrip('.')}." if error else ""
            raise ClusterError(f"Kueue's controller does not start: Pod {hopeless.name} {hopeless.trouble}.{quote}")
        return controller.rollout_obstacle or webhook_obstacle(cluster)

    wait_until("Kueue's controller", obstacle, seconds)


def _is_new(cluster: Cluster, controller: Controller, pod: ControllerPod) -> bool:
    """Whether the Pod is of the newest template. An old Pod that crashes says nothing about a change."""
    deployment = controller.deployment
    if dig(deployment, "status", "observedGeneration") != dig(deployment, "metadata", "generation"):
        return False
    replica_set = cluster.get(REPLICA_SET, pod.replica_set, controller.namespace) if pod.replica_set else None
    return annotations_of(replica_set).get(_REVISION) == annotations_of(deployment).get(_REVISION)


def webhook_obstacle(cluster: Cluster) -> str | None:
    """Why Kueue's webhook does not answer a dry run, or None. A Pod can be ready before its webhook is reachable."""
    try:
        cluster.create(RESOURCE_FLAVOR, {"metadata": {"name": "gatehouse-kueue-probe"}}, dry_run=True, attempts=1)
    except Forbidden:
        raise
    except ClusterError as error:
        return f"a dry run through the webhook fails. {error}"
    return None


def controller_report(cluster: Cluster, namespace: str | None) -> JSON:
    with cluster.prefetched(*controller_reads(cluster, namespace)):
        return _report(cluster, namespace)


def controller_reads(cluster: Cluster, namespace: str | None) -> list[Read]:
    """What to prefetch for `controller_report`."""
    return [
        partial(read_controller, cluster, namespace),
        lambda: cluster.get(SECRET, CERTIFICATE_SECRET, namespace or namespace_of_webhooks(cluster)),
        *(partial(cluster.get, kind, name) for kind, name in WEBHOOK_CONFIGURATIONS),
        partial(read_crds, cluster),
        partial(cluster.list, API_SERVICE),
        partial(cluster.count, WORKLOAD),
    ]


def _report(cluster: Cluster, namespace: str | None) -> JSON:
    controller = read_controller(cluster, namespace)
    if controller.deployment is None:
        return {"installed": False, "ready": False, "healthy": False, "faults": [f"{controller.rollout_obstacle}."]}
    webhook_answers, webhook = _probe(cluster, controller)
    crds = read_crds(cluster)
    certificate = certificate_report(cluster, controller.namespace, crds)
    api_services = api_service_reports(cluster, controller.namespace)
    capacity = _capacity_report(cluster, controller.deployment, controller.pods)
    not_ready = controller.rollout_obstacle or webhook
    faults = [
        not_ready and f"Kueue's controller is not ready: {not_ready}",
        certificate.pop("fault"),
        *(stalled_deletions(service) for service in api_services if not service["available"]),
        capacity.pop("fault"),
    ]
    return {
        "installed": True,
        "ready": not not_ready,
        "healthy": not any(faults),
        "faults": [fault.rstrip(".") + "." for fault in faults if fault],
        "namespace": controller.namespace,
        "version": version_of(controller.deployment),
        "replicas": controller.deployment["spec"]["replicas"],
        "ready_replicas": sum(pod.ready for pod in controller.pods),
        "restarts": sum(pod.restarts for pod in controller.pods),
        "oom_kills": sum(pod.oom_killed for pod in controller.pods),
        "webhook_answers": webhook_answers,
        "certificate": certificate,
        "api_services": api_services,
        "stored_versions": stored_versions(crds),
        "capacity": capacity,
    }


def _probe(cluster: Cluster, controller: Controller) -> tuple[bool | None, str | None]:
    """Whether the webhook answers, and if not, why. That is unknown to credentials that may not make the dry run."""
    try:
        obstacle = webhook_obstacle(cluster)
        if obstacle and controller.is_serving:
            # The probe calls the webhook once, and may have met a Pod that was just being replaced.
            obstacle = webhook_obstacle(cluster)
    except Forbidden:
        return None, None
    return obstacle is None, obstacle


def _capacity_report(cluster: Cluster, deployment: JSON, pods: list[ControllerPod]) -> JSON:
    limit = memory_limit(deployment)
    try:
        workloads = cluster.count(WORKLOAD)
    except ApiError as error:
        return {"workloads": None, "fault": f"The controller's capacity is unknown. {error}"}
    return {
        "workloads": workloads,
        "memory_limit": None if limit is None else str(limit),
        "estimated_memory": str(estimated_memory(workloads)),
        "fault": capacity_fault(limit, workloads, pods),
    }


CONTROLLER_LEASE_NEEDS = needs("create patch delete", LEASE, namespace=RECORD_NAMESPACE)


def controller_lease(cluster: Cluster, seconds: int, holder: str | None = None) -> Lease:
    """The Lease that a run holds while it restarts or stops the controller, so that no two do so at once."""
    return Lease(cluster, "controller", RECORD_NAMESPACE, seconds, holder)
