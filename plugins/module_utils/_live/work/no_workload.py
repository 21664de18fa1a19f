"""Why a job that Kueue holds back has no Workload that could be admitted. Its own namespace shows all of this."""

from __future__ import annotations

from collections.abc import Collection

from ..._base import remedies
from ..._base.finding import Finding
from ..._base.objects import JSON, annotations_of, labels_of, name_of, namespace_of, uid_of
from ..._kueue.causes import Cause
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import POD
from ..._kueue.labels import (
    ADMISSION_GATE,
    POD_FINALIZER,
    POD_GROUP_SIZE_ANNOTATION,
    PREBUILT_WORKLOAD_KEY,
    QUEUE_LABEL,
    ROLE_HASH_ANNOTATION,
)
from ..._kueue.workloads import Workload, owners_of
from .snapshot import Snapshot
from .starting import event_words
from .steps import fresh_start, nudge_command


def lack_of_workload(
    snapshot: Snapshot, job: GenericJob, workload: Workload | None, pods: Collection[JSON]
) -> Finding | None:
    """Say what keeps the job from a Workload. `workload` is one that was found for it, and that will never start it."""
    if workload and workload.is_finished and not (job.prebuilt_workload and job.kind != POD.kind):
        return _finished(workload)
    if job.kind == POD.kind and job.pod_group:
        return _in_a_group(snapshot, job, job.pod_group, pods)
    return _prebuilt(snapshot, job, job.prebuilt_workload) if job.prebuilt_workload else None


def unexplained_absence(snapshot: Snapshot, job: GenericJob) -> Finding:
    """The finding for a job that has gone without a Workload, although nothing is known against it."""
    if job.local_queue is None:
        why = f"It has Kueue's gate {ADMISSION_GATE} and names no queue, so Kueue never takes that off."
        return Cause.LOCAL_QUEUE_MISSING.because(why, "delete it, and create it again without that gate")
    why = "Kueue's controller runs, yet has made no Workload for it."
    if event := snapshot.warning_events.latest(job.namespace, job.uid):
        why += f" {event_words(event)}"
    step = "look for it in the controller's log, and mend what that names. Then have Kueue try again"
    return Cause.IGNORED_BY_CONTROLLER.because(why, step, nudge_command(job.kind, job.name, job.namespace))


def left_out(snapshot: Snapshot, pod: JSON) -> Finding | None:
    """The finding for a Pod that is like none of those that its group's Workload was made for."""
    group, role = GenericJob.of(POD, pod).pod_group, annotations_of(pod).get(ROLE_HASH_ANNOTATION)
    raw = snapshot.workload_named(namespace_of(pod), group) if group and role else None
    if raw is None or any(each.get("name") == role for each in raw["spec"]["podSets"]):
        return None
    if any(owner.uid == uid_of(pod) for owner in owners_of(raw)):
        return None
    why = (
        f"Pod {name_of(pod)} keeps Kueue's gate {ADMISSION_GATE}: it differs in its requests or placement from the "
        f"Pods that its group's Workload {group} was made for."
    )
    # Kueue has not taken it into the group, and so would never take its finalizer off.
    patch = f"metadata: {{$deleteFromPrimitiveList/finalizers: [{POD_FINALIZER}]}}"
    release = remedies.kubectl("patch", POD.kind, name_of(pod), namespace_of(pod), "-p", patch)
    command = f"{release} && {remedies.kubectl('delete', POD.kind, name_of(pod), namespace_of(pod))}"
    return Cause.POD_GROUP_MISMATCHED.because(why, "delete that Pod, and create it again like the others", command)


def _finished(workload: Workload) -> Finding:
    said = workload.telling_condition.get("message", "").rstrip(".")
    why = f"Kueue has finished its Workload {workload.name}, and so never starts it. Kueue says: {said}."
    return Cause.WORKLOAD_FINISHED.because(why, *fresh_start(workload))


def _in_a_group(snapshot: Snapshot, job: GenericJob, group: str, pods: Collection[JSON]) -> Finding | None:
    if raw := snapshot.workload_named(job.namespace, group):
        if (workload := Workload.of(raw)).is_finished:
            return _finished(workload)
        return next(filter(None, (left_out(snapshot, pod) for pod in pods if uid_of(pod) == job.uid)), None)
    if job.prebuilt_workload and not job.owners:
        return _prebuilt(snapshot, job, job.prebuilt_workload)
    if len(pods) < job.pod_group_size:
        why = f"Kueue waits for all {job.pod_group_size} Pods of its group {group}, and has {len(pods)}."
        return Cause.POD_GROUP_INCOMPLETE.because(why, "create the other Pods of the group")
    if len({(labels_of(pod).get(QUEUE_LABEL), annotations_of(pod).get(POD_GROUP_SIZE_ANNOTATION)) for pod in pods}) > 1:
        why = f"It keeps Kueue's gate {ADMISSION_GATE}: the Pods of its group {group} name different queues or sizes."
        return Cause.POD_GROUP_MISMATCHED.because(why, "delete them, and create them again with one queue and size")
    return None


def _prebuilt(snapshot: Snapshot, job: GenericJob, name: str) -> Finding | None:
    raw = snapshot.workload_named(job.namespace, name)
    if raw and (workload := Workload.of(raw)).is_finished:
        problem = "has finished"
    elif raw and (workload.owners and job.uid not in {owner.uid for owner in workload.owners}):
        problem = f"belongs to {GenericJob.owning(workload)}"
    elif raw:
        return None
    else:
        problem = "does not exist"
    why = f"It names the prebuilt Workload {name}, which {problem}."
    if job.kind == POD.kind:
        return Cause.WORKLOAD_MISSING.because(why, "create a Workload for it, or submit it again without naming one")
    label, annotate = (
        remedies.kubectl(verb, job.kind, job.name, job.namespace, f"{PREBUILT_WORKLOAD_KEY}-")
        for verb in ("label", "annotate")
    )
    step = "create a Workload for it, or take that name off so that Kueue makes one"
    return Cause.WORKLOAD_MISSING.because(why, step, f"{label} && {annotate}")
