"""Gated jobs outside any queue, where the gate and the hold are both the object's own spec.suspend."""

from __future__ import annotations

from dataclasses import replace

from ..._base.errors import ClusterError, Refused
from ..._base.objects import JSON, dig, labels_of
from ..._base.resources import NAMESPACE
from ..._kube import Forbidden
from ..._kueue.kinds import JOB, JobKind
from ..._kueue.labels import QUEUE_LABEL
from ..._live.controller.configuration import read_live_kueue
from ..._live.project_queues import served_local_queue
from ..._records.names import STANDING_LABEL
from .job import GatedJob
from .rules.progress import Progress, capability

_ANY_POD = {"containers": [{"name": "probe", "image": "probe"}]}
READMISSION_GATE = capability(
    "It is not needed in plain mode: only an open call starts the job, and never beside its old Pods.", supported=False
)


def require_fit_to_create(job: GatedJob, manifest: JSON) -> None:
    _require_left_alone(job, manifest)
    if not job.order.starts_closed:
        job.require_no_pods()


def steer(job: GatedJob, obj: JSON) -> Progress:
    order = job.order

    def wanted(live: JSON) -> JSON:
        progress = Progress(live)
        if progress.may_start(order):
            job.require_no_pods()
            _require_left_alone(job, live)
        mark = progress.mark_after(order)
        suspend = mark.gated or progress.stays_held(order)
        if suspend and not progress.is_suspended:
            mark = replace(mark, runs=mark.runs + 1)
        return {"metadata": {"annotations": mark.annotations(live)}, "spec": {"suspend": suspend}}

    return Progress(job.change(obj, wanted) if order.can_wait else obj)


def _require_left_alone(job: GatedJob, obj: JSON) -> None:
    """Refuse if Kueue would take the job over, since it would then start what is gated or held."""
    if served_local_queue(job.cluster) is None:
        return
    namespace, can_wait = job.order.namespace, job.order.can_wait
    try:
        takeover = _takeover(job, JOB, _probe(job, obj)) or _takeover_behind_bypass(job)
        if takeover and not can_wait and not _takeover(job, job.order.kind, obj):
            job.warn(f"Kueue will queue the Job that submits {job.order.subject}: {takeover}.")
            return
    except Forbidden as error:
        raise Refused(
            f"Plain mode must know whether Kueue takes over Jobs that have no queue in {namespace}, and may not look. "
            f"{error}",
            reason="ProbeForbidden",
        ) from None
    except ClusterError as error:
        error.args = (f"The probe for whether Kueue takes over Jobs in {namespace} failed. {error}",)
        raise
    if takeover:
        raise Refused(
            f"{job.order.subject} is to have no queue, but Kueue takes over such work in {namespace}: {takeover}. "
            "Use another namespace, or " + ("Kueue mode." if can_wait else "another kueue_local_queue."),
            reason="KueueTakesOver",
        )


def _probe(job: GatedJob, obj: JSON) -> JSON:
    """The Job for a dry run.

    It has the job's own Pod, if there is one to take, so that policies which allow the job allow the probe.
    """
    pod = dig(job.order.kind.template_of(obj) or dig(obj, "spec", "headGroupSpec", "template"), "spec")
    template = {"spec": (pod if isinstance(pod, dict) else _ANY_POD) | {"restartPolicy": "Never"}}
    return {
        "metadata": {"name": "gatehouse-kueue-probe", "namespace": job.order.namespace},
        "spec": {"template": template},
    }


def _takeover(job: GatedJob, kind: JobKind, manifest: JSON) -> str | None:
    """Say how Kueue would take the object over, if it would.

    A dry run passes through Kueue's webhook, and stores nothing.
    """
    answer = job.cluster.create(kind, manifest, dry_run=True)
    if queue := labels_of(answer).get(QUEUE_LABEL):
        return f"it gives it to the LocalQueue {queue}"
    return "it suspends it" if kind.is_suspended(answer) else None


def _takeover_behind_bypass(job: GatedJob) -> str | None:
    """Say why Kueue's controller would take a Job over, if it would.

    A deployment that is switched off gets past the webhook, but not past the controller.
    """
    labels = labels_of(job.cluster.get(NAMESPACE, job.order.namespace))
    if STANDING_LABEL not in labels:
        return None
    live = read_live_kueue(job.cluster)
    return (
        "manageJobsWithoutQueueName is on"
        if live.config.get("manageJobsWithoutQueueName") and live.manages(labels)
        else None
    )
