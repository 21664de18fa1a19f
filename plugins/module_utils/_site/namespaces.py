"""Which deployment a namespace belongs to."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from .._base.objects import JSON, dig, helm_release_of, labels_of, name_of
from .names import CANARY_LABEL, STANDING_LABEL, JobLabels, QueueNames, runner_namespace, sandbox_namespace
from .records import DeploymentRecord


@dataclass(frozen=True)
class NamespaceInfo:
    """The deployment and job that own a namespace, and whether Kueue manages it."""

    deployments: tuple[str, ...] = ()
    """Several only if they share a prefix and Helm did not note whose it is. Then each waits for it."""
    job_id: str | None = None
    """Set if it is part of a runner release of that deployment, which delete_job can remove."""
    is_enrolled: bool = False
    is_canary: bool = False
    submitter: str | None = None

    @classmethod
    def of(cls, namespace: JSON, records: Collection[DeploymentRecord], names: QueueNames | None) -> Self:
        labels = labels_of(namespace)
        deployments, job_id = _whose(namespace, records)
        is_enrolled = names is not None and labels.get(names.managed_label) == "true"
        keys = labels.keys() & {JobLabels(record.label_domain).created_by for record in records}
        return cls(deployments, job_id, is_enrolled, CANARY_LABEL in labels, labels[min(keys)] if keys else None)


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


def why_terminating(namespace: JSON) -> str:
    conditions = [each for each in dig(namespace, "status", "conditions", default=()) if each["status"] == "True"]
    causes = "; ".join(str(condition.get("message")) for condition in conditions)
    if "visibility.kueue" in causes:
        causes = "Kueue's visibility API is down, which stalls the deletion of any namespace; restore the controller"
    return f"namespace {name_of(namespace)} is still terminating" + (f" ({causes})" if causes else "")
