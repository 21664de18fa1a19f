"""Bring one gated job to the state that is asked for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from ..._base.errors import ClusterError, GatehouseError, Refused, raise_faults
from ..._base.objects import JSON, is_terminating, name_of, uid_of
from ..._kube import ApiError, wait_until
from ..._live.work.related import workload_of
from ..._records.gated_mark import KUEUE_MODE, PLAIN_MODE, mode_of
from . import kueue_mode, plain_mode
from .job import GatedJob
from .rules.manifest import new_object, require_same_job
from .rules.order import ABSENT
from .rules.progress import ABSENT_REPORT, Progress

# The API server has judged the request itself, and will judge it the same way again.
_FINAL_STATUSES = (400, 403, 404, 413, 422)


def dispatch(job: GatedJob) -> JSON:
    order = job.order
    # A cluster that does not answer has failed the queue's check, whichever request found that out.
    with job.queue_check.retryable_on_failure() if order.may_create_in_a_queue else nullcontext():
        live = job.read()
    if live is not None:
        require_same_job(order, live)
    if order.state == ABSENT:
        return _remove(job, live)
    if live is None:
        return _create(job)
    return _steer(job, live)


@contextmanager
def saying_whether_to_retry() -> Iterator[None]:
    try:
        yield
    except GatehouseError as error:
        is_final = isinstance(error, ApiError) and error.status in _FINAL_STATUSES
        error.details.setdefault("retryable", isinstance(error, ClusterError) and not is_final)
        raise


def _create(job: GatedJob) -> JSON:
    order = job.order
    if order.definition is None:
        raise Refused(f"{order.subject} does not exist. To create it, give definition or definition_file.")
    raise_faults(order.creation_faults())
    mode = _mode_for_new_job(job)
    if not job.cluster.serves(job.order.kind):
        raise Refused(
            f"This cluster does not serve {order.kind.kind} in {order.kind.api_version}. Install its operator."
        )
    manifest, dropped = new_object(order, order.definition, job.queue_check.queue, mode)
    (kueue_mode if mode == KUEUE_MODE else plain_mode).require_fit_to_create(job, manifest)

    def wanted(live: JSON | None) -> JSON:
        if live is None:
            return manifest
        require_same_job(order, live)
        return {}

    created = job.writer.reconcile(job.order.kind, order.name, order.namespace, wanted, None) or manifest
    report = _report(job, Progress(created)) if job.writer.check_mode else _steer(job, created)
    return report | {"dropped": dropped}


def _mode_for_new_job(job: GatedJob) -> str:
    order = job.order
    if not order.can_wait:
        return PLAIN_MODE
    if order.mode:
        return order.mode
    return KUEUE_MODE if job.queue_check.is_switched_on(job.cluster) else PLAIN_MODE


def _steer(job: GatedJob, live: JSON) -> JSON:
    if is_terminating(live):
        raise Refused(f"{job.order.subject} is being deleted. Try again when it has gone.", retryable=True)
    if job.order.kind.ending(live):
        return _report(job, Progress(live, workload_of(job.cluster, live) if mode_of(live) == KUEUE_MODE else None))
    steer = kueue_mode.steer if mode_of(live) == KUEUE_MODE else plain_mode.steer
    return _report(job, steer(job, live))


def _report(job: GatedJob, progress: Progress) -> JSON:
    gate = kueue_mode.readmission_gate(job, progress.obj) if progress.is_kueues else plain_mode.READMISSION_GATE
    return progress.report() | {"capabilities": {"readmission_gate": gate}}


def _remove(job: GatedJob, live: JSON | None) -> JSON:
    order = job.order

    def wanted(current: JSON | None) -> None:
        if current is not None:
            require_same_job(order, current)

    def obstacle(removed: JSON) -> str | None:
        if (current := job.read()) and uid_of(current) == uid_of(removed):
            return f"it has the finalizers {', '.join(current['metadata'].get('finalizers', ()))}"
        if mode_of(removed) == KUEUE_MODE and (workload := workload_of(job.cluster, removed)):
            return f"its Workload {name_of(workload)} remains. Check that Kueue's controller runs"
        return None

    job.writer.reconcile(job.order.kind, order.name, order.namespace, wanted, live)
    if live is not None and not job.writer.check_mode:
        wait_until(f"{order.subject} to go", lambda: obstacle(live), job.timeout)
    return ABSENT_REPORT | {"remaining_pods": job.remaining_pods()}
