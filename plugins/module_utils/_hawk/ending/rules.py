"""Whether it is certain what belongs to a job."""

from __future__ import annotations

from ..._base.objects import helm_release_of, name_of
from ..._base.remedies import kubectl
from ..job_names import RUNNER_CHART
from ..runners.job_objects import JobObjects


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
