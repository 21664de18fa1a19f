"""Change where work stands in its queue. In a queue that preempts, that can evict work."""

from __future__ import annotations

from ..._base.errors import ClusterError, Refused
from ..._base.names import MANAGER
from ..._base.objects import JSON, dig, labels_of, name_of, namespace_of, uid_of
from ..._base.remedies import listing
from ..._base.resources import NAMESPACE, WORKLOAD
from ..._changes.review.scheduling import review_priorities
from ..._changes.review.verdict import Review
from ..._hawk.hook.delivery import has_hook
from ..._hawk.job_names import Site
from ..._hawk.preflight import find_priority_class
from ..._hawk.runners.release import is_submitted_here
from ..._kube import ApiError, Change, Cluster, Request, Writer, wait_until
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import JOB
from ..._kueue.labels import PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ..._kueue.priorities import class_obstacle
from ..._kueue.workloads import Workload
from ..._live.work.related import workload_of

_NUMBER_NOTE = (
    "The number lasts only as long as this Workload. A new Workload, a resume or a change of class replaces it, "
    "and sandboxes do not inherit it."
)
_TEST_FAILED = 422


def find_runner(cluster: Cluster, site: Site, job_id: str) -> JSON:
    namespace = site.runner_namespace(job_id)
    if not site.owns(cluster.get(NAMESPACE, namespace), job_id):
        raise Refused(
            f"{site.deployment} has no job {job_id}: namespace {namespace} is missing or is not that job's. "
            "Check job_id, deployment and namespace_prefix."
        )
    return find_job(cluster, namespace, job_id)


def find_job(cluster: Cluster, namespace: str, name: str) -> JSON:
    job, subject = cluster.get(JOB, name, namespace), JOB.describe(name, namespace)
    if job is None or JOB.ending(job):
        raise Refused(f"{subject} {'has finished' if job else 'does not exist'}. Name a job that waits or runs.")
    if QUEUE_LABEL not in labels_of(job):
        raise Refused(f"{subject} is in no queue, so it has no priority. It was submitted with admission off.")
    return job


def require_workload_of(cluster: Cluster, job: JSON) -> JSON:
    if workload := workload_of(cluster, job):
        return workload
    raise Refused(f"{_subject(job)} has no Workload yet. Try again; if it stays so, set a priority_class that exists.")


def find_workload(cluster: Cluster, namespace: str, name: str) -> JSON:
    if workload := cluster.get(WORKLOAD, name, namespace):
        return workload
    raise Refused(f"{WORKLOAD.describe(name, namespace)} does not exist. See: {listing('workloads', namespace)}")


def set_class(writer: Writer, review: Review, job: JSON, priority_class: str, seconds: int) -> JSON:
    cluster = writer.cluster
    priority_class, value = find_priority_class(cluster, priority_class)
    workload = workload_of(cluster, job)
    _require_open_to_a_class(job, workload)
    if labels_of(job).get(PRIORITY_CLASS_LABEL) != priority_class:
        review_priorities(review, cluster, {uid_of(workload or job): value})
        review.conclude()

    def relabelled(live: JSON | None) -> JSON:
        if dig(live, "metadata", "uid") != uid_of(job):
            raise Refused(f"{_subject(job)} was replaced or deleted meanwhile. Nothing was changed. Run again.")
        return {"metadata": {"labels": {PRIORITY_CLASS_LABEL: priority_class}}}

    def obstacle() -> str | None:
        found = _class_of(workload_of(cluster, job))
        return None if found == priority_class else f"it has {found or 'none'}. Check that Kueue's controller runs"

    writer.reconcile(JOB, name_of(job), namespace_of(job), relabelled, job)
    if not writer.check_mode:
        wait_until(f"the Workload of {_subject(job)} to take the class {priority_class}", obstacle, seconds)
    return _result(workload_of(cluster, job), _class_note(job))


def set_number(writer: Writer, review: Review, workload: JSON, priority: int, uid: str | None) -> JSON:
    cluster, name, namespace = writer.cluster, name_of(workload), namespace_of(workload)
    subject, uid = WORKLOAD.describe(name, namespace), uid or uid_of(workload)
    _require_uid(workload, uid)
    before = dig(workload, "spec", "priority")
    if before != priority:
        review_priorities(review, cluster, {uid: priority})
        review.conclude()
        if not writer.check_mode:
            workload = _patch_number(cluster, workload, priority)
        writer.changes.append(Change(subject, {"spec": {"priority": before}}, {"spec": {"priority": priority}}))
    return _result(workload, _NUMBER_NOTE)


def _require_open_to_a_class(job: JSON, stored: JSON | None) -> None:
    if obstacle := class_obstacle(GenericJob.of(JOB, job), Workload.of(stored) if stored else None):
        raise Refused(
            f"{_subject(job)} {obstacle}. Give a number as priority instead, or submit it again with the class."
        )


def _class_note(job: JSON) -> str:
    lasts = "The class lasts through retries, and a resume sets it anew."
    if has_hook(job["spec"]["template"]["spec"]):
        return f"{lasts} It applies to sandboxes started from now on."
    if is_submitted_here(job):
        return f"{lasts} It applies to sandboxes that the module sandbox starts from now on; this runner has no hook."
    return f"{lasts} It does not reach any sandbox, since submit did not make this job."


def _patch_number(cluster: Cluster, workload: JSON, priority: int) -> JSON:
    name, namespace, uid = name_of(workload), namespace_of(workload), uid_of(workload)
    subject = WORKLOAD.describe(name, namespace)
    request = Request(
        "PATCH",
        WORKLOAD.path(name, namespace),
        f"change the priority of {subject}",
        query={"fieldManager": MANAGER},
        body=[
            {"op": "test", "path": "/metadata/uid", "value": uid},
            {"op": "add", "path": "/spec/priority", "value": priority},
        ],
        content_type="application/json-patch+json",
    )
    try:
        cluster.send(request)
    except ApiError as error:
        # The API server does not say which part of a patch failed.
        if error.status == _TEST_FAILED:
            _require_uid(find_workload(cluster, namespace, name), uid)
        raise
    stored = find_workload(cluster, namespace, name)
    if (found := dig(stored, "spec", "priority")) != priority:
        raise ClusterError(f"{subject} was given priority {priority}, and now has {found}. Something else sets it.")
    return stored


def _require_uid(workload: JSON, uid: str) -> None:
    if (found := uid_of(workload)) != uid:
        raise Refused(
            f"uid is {uid!r}, but {WORKLOAD.describe(name_of(workload), namespace_of(workload))} now has {found!r}, "
            "so it is another Workload. Nothing was changed. If you mean this one, give its uid."
        )


def _class_of(workload: JSON | None) -> str | None:
    return Workload.of(workload).priority_class if workload else None


def _subject(job: JSON) -> str:
    return JOB.describe(name_of(job), namespace_of(job))


def _result(workload: JSON | None, note: str) -> JSON:
    return {
        "namespace": dig(workload, "metadata", "namespace"),
        "workload": dig(workload, "metadata", "name"),
        "uid": dig(workload, "metadata", "uid"),
        "priority_class": _class_of(workload),
        "priority": dig(workload, "spec", "priority"),
        "waiting": workload is None or Workload.of(workload).is_waiting,
        "note": note,
    }
