"""Which deployment a namespace belongs to."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..._json import JSON
from ..names import CANARY_LABEL, STANDING_LABEL, JobLabels, QueueNames, runner_namespace, sandbox_namespace
from ..objects import annotations_of, labels_of, name_of
from ..records import DeploymentRecord


def helm_release_of(obj: JSON | None) -> tuple[str | None, str | None]:
    """The namespace and the name of the release that made the object."""
    annotations = annotations_of(obj)
    return annotations.get("meta.helm.sh/release-namespace"), annotations.get("meta.helm.sh/release-name")


@dataclass(frozen=True)
class Place:
    """What a namespace is."""

    deployments: tuple[str, ...] = ()
    """Several only if they share a prefix and Helm did not note whose it is. Then each waits for it."""
    job_id: str | None = None
    """Set if it is part of a runner release of that deployment, which delete_job can remove."""
    is_enrolled: bool = False
    is_canary: bool = False

    @classmethod
    def of(cls, namespace: JSON, records: Collection[DeploymentRecord], names: QueueNames | None) -> Place:
        labels = labels_of(namespace)
        deployments, job_id = _whose(namespace, records)
        is_enrolled = names is not None and labels.get(names.managed_label) == "true"
        return cls(deployments, job_id, is_enrolled, CANARY_LABEL in labels)


def _whose(namespace: JSON, records: Collection[DeploymentRecord]) -> tuple[tuple[str, ...], str | None]:
    labels = labels_of(namespace)
    if STANDING_LABEL in labels:
        return (labels[STANDING_LABEL],), None
    released_in, _ = helm_release_of(namespace)
    by_name = []
    for record in records:
        job_id = labels.get(JobLabels(record.label_domain).job_id)
        if released_in == record.deployment:
            return (record.deployment,), job_id
        prefix = record.namespace_prefix
        if job_id and name_of(namespace) in (runner_namespace(prefix, job_id), sandbox_namespace(prefix, job_id)):
            by_name.append(record.deployment)
    return tuple(by_name), None
