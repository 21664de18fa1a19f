"""Which jobs may be removed, and when."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from ..._base.checks import MOST_NAMESPACES
from ..._base.errors import raise_faults
from ..._base.objects import JSON, condition_of, dig, helm_release_of, name_of
from ..._base.remedies import kubectl
from ..._hawk.job_names import RUNNER_CHART, job_id_faults
from ..._hawk.runners.job_objects import JobObjects
from ..._kueue.kinds import FAILED, JOB, SUCCEEDED

DEFAULT_GRACE_SECONDS = 3600


def parse_job_ids(given: Sequence[str], variable: str) -> list[str]:
    if not 0 < len(given) <= MOST_NAMESPACES:
        raise_faults([f"{variable} has {len(given)} ids. Give from 1 to {MOST_NAMESPACES} exact job ids."])
    ids = [*dict.fromkeys(given)]
    raise_faults(*(_id_faults(job_id, variable) for job_id in ids))
    return ids


def _id_faults(job_id: str, variable: str) -> list[str]:
    if set(job_id) & set("*?[]^$|"):
        return [f"{variable} holds {job_id!r}, which looks like a pattern. Give each job's exact id."]
    return job_id_faults(f"An id in {variable}", job_id)


def doubt_about(objects: JobObjects) -> str | None:
    """Why it is not certain what belongs to the job. Nothing is removed then."""
    site, job_id, release = objects.site, objects.job_id, objects.release
    if release and release.chart != RUNNER_CHART:
        return (
            f"Helm release {site.deployment}/{job_id} is of the chart {release.chart!r}, so it is not a job. "
            "Check the id."
        )
    for name, namespace in objects.namespaces.items():
        labelled_id, released_in = site.job_of(namespace)
        if labelled_id != job_id and helm_release_of(namespace) == (site.deployment, job_id):
            return (
                f"Namespace {name} is part of release {job_id}, but lacks the label {site.labels.job_id}={job_id}. "
                "Check kueue_label_domain."
            )
        is_named_for_it = name in (site.runner_namespace(job_id), site.sandbox_namespace(job_id))
        if labelled_id == job_id and released_in is None and is_named_for_it:
            return (
                f"Namespace {name} has the id {job_id}, but no Helm release made it, so its deployment is unknown. "
                f"If it is yours, delete its work and then: {kubectl('delete', 'Namespace', name, None)}"
            )
    return None


def others_namespaces(objects: JobObjects) -> list[str]:
    """Find the namespaces that have the job's id or one of its names, and are another job's."""
    return sorted(objects.namespaces.keys() - set(map(name_of, objects.own_namespaces)))


def ended_at(job: JSON) -> datetime | None:
    """When a Job ended, or None if it has not."""
    if not (ending := JOB.ending(job)):
        return None
    moment = condition_of(job, "Complete" if ending == SUCCEEDED else FAILED).get("lastTransitionTime")
    return datetime.fromisoformat(moment) if moment else datetime.now(UTC)


def latest_end(stored_job: JSON | None, installed_at: datetime, missed_at: datetime) -> datetime:
    """The latest moment at which a Job can have ended that is gone and that nobody saw end.

    Kubernetes deletes a Job with `ttlSecondsAfterFinished` that long after its end.
    """
    kept = timedelta(seconds=dig(stored_job, "spec", "ttlSecondsAfterFinished", default=0))
    return max(installed_at, missed_at - kept)


def is_due(idle_from: datetime, grace_seconds: int, *, is_pending: bool) -> bool:
    """Whether the grace period of an idle release is over.

    A pending release may be an install that has yet to create its Job, so a short grace period is not for it.
    """
    seconds = max(grace_seconds, DEFAULT_GRACE_SECONDS) if is_pending else grace_seconds
    return idle_from + timedelta(seconds=seconds) <= datetime.now(UTC)
