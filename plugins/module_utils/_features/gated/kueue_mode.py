"""Leave a job to Kueue. The gate is an annotation, the hold is its Workload's spec.active, and Kueue suspends it."""

# pylint takes the field `obj` for the first parameter of dataclasses.replace.
# pylint: disable=kwarg-superseded-by-positional-arg

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._base.errors import Refused, raise_refusals, some_of
from ..._base.objects import JSON, labels_of, name_of
from ..._base.resources import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    KUEUE_API,
    LOCAL_QUEUE,
    NAMESPACE,
    WORKLOAD,
    WORKLOAD_PRIORITY_CLASS,
)
from ..._base.text import duration
from ..._changes.readmission import approval
from ..._inventory.projects import ProjectQueue
from ..._kube import needs, require_permissions, wait_until
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.kinds import KINDS, RAY_CLUSTER
from ..._kueue.labels import GATED_BY_ANNOTATION, QUEUE_LABEL
from ..._kueue.local_queue import LocalQueue
from ..._kueue.versions import GATED_BY_GATE
from ..._live.controller.configuration import read_live_kueue
from ..._live.controller.live_kueue import LiveKueue
from ..._live.project_queues import QueueCheck
from ..._live.work.related import workload_of
from ..._records.gated_mark import GATE, PROJECT_LABEL, gates_of
from ..._records.names import RESTART_CONTROLLER
from ..._records.timekeeper import READMISSION, Heartbeat
from .job import GatedJob
from .rules.progress import Progress, capability

_PODS_READY_WARNING = (
    "Kueue's waitForPodsReady is on, so it evicts this whole RayCluster if a worker is slow to start or to come back. "
    "Remove waitForPodsReady from Kueue's configuration, and from 0.19 set the feature gate DisableWaitForPodsReady."
)


def steer(job: GatedJob, obj: JSON) -> Progress:
    order = job.order
    before = progress = _with_workload(job, obj)
    may_start, held = progress.may_start(order), progress.stays_held(order)
    checks = _checks_before_start(job, progress) if may_start else []
    if progress.mark_after(order) != progress.mark or held != progress.is_held:
        require_rights(job, "patch", checks)

    # A hold is noted first and lifted last, and the gate goes only once the hold is in force.
    # So a run that is killed on the way has started nothing that is to stay stopped.
    if order.held:
        progress = replace(progress, obj=job.change(obj, _noting_the_hold))
    if progress.mark.held or order.held is False:
        progress = _with_active(job, progress, active=not held)
    # The runs are noted at an approval, a hold or a release. A call that only looks writes nothing.
    counted = before.stored_workload if checks or held != before.is_held else None
    progress = replace(progress, obj=job.change(progress.obj, lambda live: _marked(job, live, counted)))

    if checks:
        _approve(job, progress, checks)
    if job.writer.check_mode:
        return progress
    if held:
        wait_until(f"Kueue to stop {order.subject}", lambda: _still_running(job.reread(obj)), job.timeout)
    latest = job.reread(obj)
    return Progress(latest, workload_of(job.cluster, latest))


def _with_workload(job: GatedJob, obj: JSON) -> Progress:
    workload = None

    def obstacle() -> str | None:
        nonlocal workload
        workload = workload_of(job.cluster, obj)
        return None if workload else "it has none. Check that Kueue's controller runs, and read the object's events"

    wait_until(f"Kueue to make a Workload for {job.order.subject}", obstacle, job.timeout)
    return Progress(obj, workload)


def readmission_gate(job: GatedJob, obj: JSON) -> JSON:
    """Whether the job is kept from starting again beside its old Pods, in the queue that it has."""
    namespace = job.order.namespace
    local_queue = job.cluster.get(LOCAL_QUEUE, labels_of(obj)[QUEUE_LABEL], namespace)
    name = LocalQueue.from_json(local_queue).cluster_queue if local_queue else None
    if not (name and (queue := job.cluster.get(CLUSTER_QUEUE, name))):
        return capability("Its queue does not exist.", supported=False)
    checks = restart_checks(job, ClusterQueue.from_json(queue))
    if not checks:
        return capability(_lacks_gate(name), supported=False)
    if fault := _approvers_fault(job):
        return capability(fault, supported=False)
    return capability(f"Each start waits for AdmissionCheck {checks[0]}.", supported=True)


def _approvers_fault(job: GatedJob) -> str | None:
    """Why the holder of admission_lease would not approve a restart, if the caller names that Lease."""
    if (key := job.order.admission_lease) is None:
        return None
    if (lease := job.cluster.get(*key)) is None:
        return f"{key} does not exist, so nothing approves a restart."
    heartbeat = Heartbeat.of(lease, job.cluster.now())
    if heartbeat.renewed_at is None:
        return f"{key} has never been renewed, so nothing approves a restart."
    if heartbeat.is_stale:
        return f"{key} is stale: it was last renewed {duration(heartbeat.age)} ago, so nothing approves a restart."
    if failure := heartbeat.failures.get(READMISSION):
        return f"The holder of {key} fails to approve restarts. {failure}"
    return None


def _lacks_gate(cluster_queue: str) -> str:
    return f"ClusterQueue {cluster_queue} lacks gated_jobs, so Kueue restarts evicted work unasked."


def _require_gate(job: GatedJob, cluster_queue: str, checks: list[str]) -> None:
    if job.order.require_readmission_gate and not checks:
        raise Refused(
            f"{job.order.subject} may not start with require_readmission_gate, which is the default for a TrainJob. "
            f"{_lacks_gate(cluster_queue)} Set gated_jobs: true on that queue in kueue_queues, and run "
            "gatehouse.kueue.rollout. If it may restart beside its old Pods, give require_readmission_gate: false.",
            reason="NoReadmissionGate",
        )
    if job.order.require_readmission_gate and (fault := _approvers_fault(job)):
        raise Refused(
            f"{job.order.subject} may not start with require_readmission_gate. {fault} Have the cluster's owner start "
            "the timekeeper. Or leave admission_lease out, and keep calling until the job has finished.",
            reason="NoReadmissionGate",
            retryable=True,
        )


def _checks_before_start(job: GatedJob, progress: Progress) -> list[str]:
    """Refuse a start that is not safe, and return the AdmissionChecks to approve.

    The queue is the one that the job got when it was created, whatever the template says now.
    """
    labels = labels_of(progress.obj)
    queue = ProjectQueue(job.order.namespace, labels.get(PROJECT_LABEL, ""), labels[QUEUE_LABEL])
    cluster_queue = checked_cluster_queue(job, replace(job.queue_check, queue=queue))
    checks = restart_checks(job, cluster_queue)
    _require_gate(job, cluster_queue.name, checks)
    if not (checks or progress.mark.gated or progress.is_held):
        # Nothing keeps it back, so this call starts nothing. Kueue restarts evicted work unasked.
        _warn_of_remaining_pods(job)
    elif not progress.is_approved(checks):
        # Approved work starts by itself at any moment, and the Pods that it then has are not an earlier run's.
        job.require_no_pods()
    return checks


def _noting_the_hold(live: JSON) -> JSON:
    return {"metadata": {"annotations": replace(Progress(live).mark, held=True).annotations(live)}}


def _marked(job: GatedJob, live: JSON, workload: JSON | None) -> JSON:
    mark = Progress(live, workload).mark_after(job.order, counted=True)
    annotations = mark.annotations(live)
    if not mark.gated and GATE in gates_of(live):
        annotations[GATED_BY_ANNOTATION] = ",".join(gate for gate in gates_of(live) if gate != GATE) or None
    return {"metadata": {"annotations": annotations}}


def _with_active(job: GatedJob, progress: Progress, *, active: bool) -> Progress:
    known, wanted = progress.stored_workload or {}, {"spec": {"active": active}}
    workload = job.writer.reconcile(WORKLOAD, name_of(known), job.order.namespace, lambda live: live and wanted, known)
    return replace(progress, stored_workload=workload)


def _approve(job: GatedJob, progress: Progress, checks: list[str]) -> None:
    """Set the restart checks Ready.

    An approval lasts until the next eviction, so work that waits for quota starts without a further call.
    """
    waiting_for = None

    def wanted(workload: JSON | None) -> JSON | None:
        nonlocal waiting_for
        waiting_for = None
        current = Progress(progress.obj if job.writer.check_mode else job.reread(progress.obj), workload)
        if current.is_admitted or current.is_held or current.is_approved(checks):
            return workload and {}
        if workload is None or current.workload is None or not current.check_states.keys() >= set(checks):
            waiting_for = f"its Workload does not list the AdmissionCheck {checks[0]} yet"
        elif current.workload.is_admitted or not current.is_suspended:
            waiting_for = "its earlier run is still being stopped"
        else:
            # The write names the version of the Workload that was read before this look.
            job.require_no_pods()
            return approval(workload, checks)
        return workload and {}

    def obstacle() -> str | None:
        workload = progress.stored_workload if job.writer.check_mode else workload_of(job.cluster, progress.obj)
        job.writer.reconcile(WORKLOAD.status, name_of(workload or progress.obj), job.order.namespace, wanted, workload)
        return None if job.writer.check_mode else waiting_for

    wait_until(f"Kueue to ask for the approval of {job.order.subject}", obstacle, job.timeout)


def _still_running(obj: JSON) -> str | None:
    kind = KINDS[obj["kind"]]
    return (
        None
        if kind.is_suspended(obj) or kind.ending(obj)
        else "it is not suspended. Check that Kueue's controller runs"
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
        _require_gate(job, cluster_queue.name, checks)
        job.require_no_pods()
    if order.kind is RAY_CLUSTER and live.waits_for_pods_ready:
        job.warn(_PODS_READY_WARNING)


def checked_cluster_queue(job: GatedJob, queue_check: QueueCheck) -> ClusterQueue:
    local_queue = queue_check.require_queue(job.cluster)
    if local_queue["apiVersion"] != KUEUE_API:
        raise Refused(
            f"This cluster's Kueue serves only {local_queue['apiVersion']}, so it is too old for the feature gate "
            f"{GATED_BY_GATE}. Upgrade it to 0.17 or newer."
        )
    name = LocalQueue.from_json(local_queue).cluster_queue
    if cluster_queue := job.cluster.get(CLUSTER_QUEUE, name):
        return ClusterQueue.from_json(cluster_queue)
    raise Refused(
        f"LocalQueue {job.order.namespace}/{name_of(local_queue)} points to ClusterQueue {name}, which does not exist. "
        "Run gatehouse.kueue.rollout for the cluster's owner."
    )


def restart_checks(job: GatedJob, cluster_queue: ClusterQueue) -> list[str]:
    checks = (job.cluster.get(ADMISSION_CHECK, check.name) for check in cluster_queue.checks)
    return [name_of(check) for check in checks if check and check["spec"]["controllerName"] == RESTART_CONTROLLER]


def _warn_of_remaining_pods(job: GatedJob) -> None:
    if pods := job.remaining_pods():
        job.warn(
            f"Kueue may start {job.order.subject} while Pods of its earlier run remain: {some_of(pods)}. "
            "To prevent that, set gated_jobs: true on its queue in kueue_queues."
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
    lacking = []
    if order.kind.framework not in live.frameworks:
        lacking.append(f"the integration {order.kind.framework}")
    if not live.has_gate(GATED_BY_GATE):
        lacking.append(f"the feature gate {GATED_BY_GATE}")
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
            "has lost it. Create the job open and not held, or use another queue."
        )
