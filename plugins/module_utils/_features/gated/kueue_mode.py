"""With a queue, the gate is an annotation and the hold is the Workload's spec.active. spec.suspend is Kueue's."""

from __future__ import annotations

from dataclasses import replace

from ..._base.objects import JSON, has_condition, labels_of, name_of
from ..._base.resources import WORKLOAD
from ..._kube import wait_until
from ..._kueue.kinds import KINDS
from ..._kueue.labels import GATED_BY_ANNOTATION, QUEUE_LABEL
from ..._site.gated_mark import GATE, PROJECT_LABEL, gates_of
from ..._site.projects.naming import ProjectQueue
from .job import GatedJob
from .kueue_checks import checked_cluster_queue, heed_remaining_pods, require_rights, restart_checks
from .rules.progress import Progress, approval, check_states


def steer(job: GatedJob, obj: JSON) -> Progress:
    order, progress = job.order, _with_workload(job, obj)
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
    progress = replace(progress, obj=job.change(progress.obj, lambda live: _marked(job, live)))

    if checks:
        _approve(job, progress, checks)
    if job.writer.check_mode:
        return progress
    if held:
        wait_until(f"Kueue to stop {order.subject}", lambda: _still_running(job.reread(obj)), job.timeout)
    latest = job.reread(obj)
    return Progress(latest, job.workload_of(latest))


def _with_workload(job: GatedJob, obj: JSON) -> Progress:
    workload = None

    def obstacle() -> str | None:
        nonlocal workload
        workload = job.workload_of(obj)
        return None if workload else "it has none. Check that Kueue's controller runs, and read the object's events"

    wait_until(f"Kueue to make a Workload for {job.order.subject}", obstacle, job.timeout)
    return Progress(obj, workload)


def _checks_before_start(job: GatedJob, progress: Progress) -> list[str]:
    """The queue is the one that the job got when it was created, whatever the template says now."""
    labels = labels_of(progress.obj)
    queue = ProjectQueue(job.order.namespace, labels.get(PROJECT_LABEL, ""), labels[QUEUE_LABEL])
    checks = restart_checks(job, checked_cluster_queue(job, replace(job.queue_check, queue=queue)))
    # Approved work starts by itself at any moment, and the Pods that it then has are not an earlier run's.
    if not progress.is_approved(checks):
        heed_remaining_pods(job, checks)
    return checks


def _noting_the_hold(live: JSON) -> JSON:
    return {"metadata": {"annotations": replace(Progress(live).mark, held=True).annotations(live)}}


def _marked(job: GatedJob, live: JSON) -> JSON:
    mark = Progress(live).mark_after(job.order)
    annotations = mark.annotations(live)
    if not mark.gated and GATE in gates_of(live):
        annotations[GATED_BY_ANNOTATION] = ",".join(gate for gate in gates_of(live) if gate != GATE) or None
    return {"metadata": {"annotations": annotations}}


def _with_active(job: GatedJob, progress: Progress, *, active: bool) -> Progress:
    known, wanted = progress.workload or {}, {"spec": {"active": active}}
    workload = job.writer.reconcile(WORKLOAD, name_of(known), job.order.namespace, lambda live: live and wanted, known)
    return replace(progress, workload=workload)


def _approve(job: GatedJob, progress: Progress, checks: list[str]) -> None:
    """An approval lasts until the next eviction, so work that waits for quota starts without a further call."""
    waiting_for = None

    def wanted(workload: JSON | None) -> JSON | None:
        nonlocal waiting_for
        waiting_for = None
        current = Progress(progress.obj if job.writer.check_mode else job.reread(progress.obj), workload)
        if current.is_admitted or current.is_held or current.is_approved(checks):
            return workload and {}
        if workload is None or not check_states(workload).keys() >= set(checks):
            waiting_for = f"its Workload does not list the AdmissionCheck {checks[0]} yet"
        elif has_condition(workload, "Admitted") or not current.is_suspended:
            waiting_for = "its earlier run is still being stopped"
        else:
            # The write names the version of the Workload that was read before this look.
            job.require_no_pods()
            return approval(workload, checks)
        return workload and {}

    def obstacle() -> str | None:
        workload = progress.workload if job.writer.check_mode else job.workload_of(progress.obj)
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
