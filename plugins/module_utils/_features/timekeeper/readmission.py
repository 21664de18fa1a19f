"""The duty to approve the next start of an opened gated job, once the Pods of its earlier run have gone."""

from __future__ import annotations

from collections.abc import Collection

from ..._base.errors import ClusterError, Refused, some_of
from ..._base.objects import JSON, is_terminating, uid_of
from ..._base.resources import WORKLOAD
from ..._changes.readmission import approval, remaining_pods
from ..._kube import ApiError, concurrently
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import KINDS
from ..._kueue.workloads import Workload
from ..._records.gated_mark import Mark
from ..._records.names import RESTART_CONTROLLER
from .passes import Pass


def keep_readmission(run: Pass) -> None:
    snapshot = run.view.snapshot
    checks = {name for name, check in snapshot.checks.items() if check["spec"]["controllerName"] == RESTART_CONTROLLER}
    if not checks:
        return
    asking = [each for each in run.view.workloads if _asks(each, checks) and snapshot.is_gated_job(each.owner)]
    approved: list[str] = []
    errors: list[str] = []

    def approve(workload: Workload) -> None:
        try:
            if _approve(run, workload, checks):
                approved.append(str(GenericJob.owning(workload)))
        except (ApiError, Refused) as error:
            errors.append(str(error))

    concurrently(approve, asking)
    if approved:
        run.did(f"Approved the start of {some_of(sorted(approved))}, since no Pod of an earlier run remains.")
    if errors:
        raise ClusterError(f"The start of {len(errors)} gated jobs could not be approved. {errors[0]}")


def _asks(workload: Workload, checks: Collection[str]) -> bool:
    """Whether only an approval and quota stand between the Workload and its start."""
    if workload.is_admitted or workload.is_finished or workload.is_parked or not workload.is_active:
        return False
    return any(each.name in checks and each.state == "Pending" for each in workload.checks)


def _approve(run: Pass, workload: Workload, checks: Collection[str]) -> bool:
    """Approve it if that is safe. The write names the version of the Workload that was read before the look."""
    is_approved = False

    def wanted(live: JSON | None) -> JSON | None:
        nonlocal is_approved
        is_approved = False
        if live is None:
            return None
        is_approved = uid_of(live) == workload.uid and _asks(Workload.of(live), checks) and _may_start(run, workload)
        return approval(live, checks) if is_approved else {}

    run.writer.reconcile(WORKLOAD.status, workload.name, workload.namespace, wanted)
    return is_approved


def _may_start(run: Pass, workload: Workload) -> bool:
    """Whether its dispatcher has opened the job and does not hold it, and nothing is left of its earlier run."""
    kind, name, namespace = KINDS[workload.owner.kind], workload.owner.name, workload.namespace
    job = run.cluster.get(kind, name, namespace)
    if job is None or uid_of(job) != workload.owner.uid or is_terminating(job) or not kind.is_suspended(job):
        return False
    mark = Mark.of(job)
    return mark is not None and not (mark.gated or mark.held or remaining_pods(run.cluster, kind, name, namespace))
