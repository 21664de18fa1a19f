"""What must be true of Kueue before a job is left to it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.errors import Refused, raise_refusals, some_of
from ..._base.objects import JSON, labels_of, name_of
from ..._base.resources import ADMISSION_CHECK, CLUSTER_QUEUE, KUEUE_API, NAMESPACE, WORKLOAD, WORKLOAD_PRIORITY_CLASS
from ..._kube import needs, require_permissions
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.kinds import RAY_CLUSTER
from ..._kueue.versions import GATED_BY_GATE
from ..._site.controller.configuration import read_live_kueue
from ..._site.controller.promises import LiveKueue
from ..._site.names import RESTART_CONTROLLER
from ..._site.projects.lookup import QueueCheck
from .job import GatedJob

_PODS_READY_WARNING = (
    "Kueue's waitForPodsReady is on, so it evicts this whole RayCluster if a worker is slow to start or to come back. "
    "Remove waitForPodsReady from Kueue's configuration, and from 0.19 set the feature gate DisableWaitForPodsReady."
)


def require_fit_to_create(job: GatedJob, manifest: JSON) -> None:
    order = job.order
    cluster_queue = checked_cluster_queue(job, job.queue_check)
    live = read_live_kueue(job.cluster)
    raise_refusals([*_faults(job, live, cluster_queue)])
    checks = restart_checks(job, cluster_queue)
    require_rights(job, "create patch", checks)
    # The configuration can be ahead of the controller that runs, and the webhook can have a selector of its own.
    if not order.kind.is_suspended(job.cluster.create(job.order.kind, manifest, dry_run=True)):
        raise Refused(
            f"Kueue's webhook did not suspend {order.subject} in a dry run, so it would run without quota. "
            "Run gatehouse.kueue.doctor for the cluster's owner."
        )
    if not order.starts_closed:
        heed_remaining_pods(job, checks)
    if order.kind is RAY_CLUSTER and live.waits_for_pods_ready:
        job.warn(_PODS_READY_WARNING)


def checked_cluster_queue(job: GatedJob, queue_check: QueueCheck) -> ClusterQueue:
    local_queue = queue_check.require_queue(job.cluster)
    if local_queue["apiVersion"] != KUEUE_API:
        raise Refused(
            f"This cluster's Kueue serves only {local_queue['apiVersion']}, so it is too old for the feature gate "
            f"{GATED_BY_GATE}. Upgrade it to 0.17 or newer."
        )
    name = local_queue["spec"]["clusterQueue"]
    if cluster_queue := job.cluster.get(CLUSTER_QUEUE, name):
        return ClusterQueue.from_json(cluster_queue)
    raise Refused(
        f"LocalQueue {job.order.namespace}/{name_of(local_queue)} points to ClusterQueue {name}, which does not exist. "
        "Run gatehouse.kueue.rollout for the cluster's owner."
    )


def restart_checks(job: GatedJob, cluster_queue: ClusterQueue) -> list[str]:
    checks = (job.cluster.get(ADMISSION_CHECK, check.name) for check in cluster_queue.checks)
    return [name_of(check) for check in checks if check and check["spec"]["controllerName"] == RESTART_CONTROLLER]


def heed_remaining_pods(job: GatedJob, checks: list[str]) -> None:
    """Without the check Kueue restarts evicted work unasked, so a refusal here would promise what does not hold."""
    if checks:
        job.require_no_pods()
    elif pods := job.remaining_pods():
        job.warn(
            f"Kueue may start {job.order.subject} while Pods of its earlier run remain: {some_of(pods)}. "
            "To prevent that, set gated_jobs: true on its partition in kueue_queues."
        )


def require_rights(job: GatedJob, verbs: str, checks: list[str]) -> None:
    namespace = job.order.namespace
    needed = needs(verbs, job.order.kind, namespace=namespace) + needs("list patch", WORKLOAD, namespace=namespace)
    needed += needs("get patch", WORKLOAD.status, namespace=namespace) if checks else []
    require_permissions(job.cluster, f"dispatch {job.order.subject}", needed)


def _faults(job: GatedJob, live: LiveKueue, cluster_queue: ClusterQueue) -> Iterator[str]:
    order = job.order
    turn_on = f"Add {order.kind.kind} to the owner's kueue_gated_job_kinds, and run gatehouse.kueue.rollout."
    if not live.manages(labels_of(job.cluster.get(NAMESPACE, order.namespace))):
        yield (
            f"Kueue does not manage the namespace {order.namespace}, so work there would run without quota. "
            "Add it to kueue_namespaces, and run gatehouse.kueue.enroll."
        )
    lacking = [f"the integration {order.kind.framework}"] * (order.kind.framework not in live.frameworks)
    lacking += [f"the feature gate {GATED_BY_GATE}"] * (not live.has_gate(GATED_BY_GATE))
    if lacking:
        yield f"Kueue lacks {' and '.join(lacking)}. {turn_on}"
    if order.priority_class and job.cluster.get(WORKLOAD_PRIORITY_CLASS, order.priority_class) is None:
        yield (
            f"priority_class is {order.priority_class!r}, and there is no such WorkloadPriorityClass, so the job "
            "would never be queued. Give its whole name, such as hawk-high."
        )
    if order.starts_closed and cluster_queue.concurrent_admission:
        yield (
            f"ClusterQueue {cluster_queue.name} has concurrent admission, whose variants keep a gate after the job "
            "has lost it. Create the job open and not held, or use another partition."
        )
