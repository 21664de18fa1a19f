"""Which deployment a namespace belongs to."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from .._base.errors import Refused
from .._base.objects import JSON, annotations_of, dig, helm_release_of, labels_of, name_of
from .._base.stored import ONLY_IF_SET, decode
from .._kueue.jobs import GenericJob
from .._kueue.kinds import BUILT_IN_SERVICES
from .names import (
    CANARY_LABEL,
    OLDER_WORK_ANNOTATION,
    SERVICES_LABEL,
    STANDING_LABEL,
    JobLabels,
    QueueNames,
    runner_namespace,
    sandbox_namespace,
)
from .records import DeploymentRecord

# What the Deployments, StatefulSets and DaemonSets of a standing namespace do.
EXEMPT, QUEUE = "exempt", "queue"


@dataclass(frozen=True)
class OlderWork:
    """What was in a standing namespace before admission was on, and still makes Pods."""

    owners: list[str]
    """Each is named as switch/owners.py says."""
    lists_jobs: bool = field(default=False, metadata=ONLY_IF_SET)
    """Whether the older Jobs are among the owners. If not, any Job without a queue label is taken to be older."""
    requests: dict[str, str] = field(default_factory=dict, metadata=ONLY_IF_SET)
    """What ran outside the quota when the owners were listed."""

    @staticmethod
    def of(namespace: JSON) -> OlderWork:
        """Read the namespace's annotation. A damaged one counts as empty, so that it cannot stop a rollback."""
        return _older_work_in(annotations_of(namespace).get(OLDER_WORK_ANNOTATION, ""))


# Thousands of namespaces have the same text, and a rollback reads them all.
@lru_cache(maxsize=64)
def _older_work_in(text: str) -> OlderWork:
    with suppress(Refused):
        return decode(OlderWork, text, OLDER_WORK_ANNOTATION)
    return OlderWork([])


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
    services: str | None = None
    """EXEMPT or QUEUE, if that was chosen."""
    is_standing: bool = False

    @classmethod
    def of(cls, namespace: JSON, records: Collection[DeploymentRecord], names: QueueNames | None) -> Self:
        labels = labels_of(namespace)
        deployments, job_id = _whose(namespace, records)
        is_enrolled = names is not None and labels.get(names.managed_label) == "true"
        keys = labels.keys() & {JobLabels(record.label_domain).created_by for record in records}
        submitter = labels[min(keys)] if keys else None
        services, is_standing = labels.get(SERVICES_LABEL), STANDING_LABEL in labels
        return cls(deployments, job_id, is_enrolled, CANARY_LABEL in labels, submitter, services, is_standing)

    @property
    def deployment(self) -> str | None:
        """The deployment for which to run a playbook about its work."""
        return next(iter(self.deployments), None)

    def exempts(self, pod: GenericJob) -> bool:
        """Whether the Pod is a service's, and services run outside the quota here."""
        return self.services == EXEMPT and pod.source[0] in (kind.kind for kind in BUILT_IN_SERVICES)


def _whose(namespace: JSON, records: Collection[DeploymentRecord]) -> tuple[tuple[str, ...], str | None]:
    labels = labels_of(namespace)
    if STANDING_LABEL in labels:
        return (labels[STANDING_LABEL],), None
    released_in, _release = helm_release_of(namespace)
    by_name = []
    for record in records:
        job_id = labels.get(JobLabels(record.label_domain).job_id)
        if released_in == record.deployment:
            return (record.deployment,), job_id
        prefix = record.namespace_prefix
        if job_id and name_of(namespace) in (runner_namespace(prefix, job_id), sandbox_namespace(prefix, job_id)):
            by_name.append(record.deployment)
    return tuple(by_name), None


def is_managed(namespace: JSON) -> bool:
    """Whether it has the label that puts it under Kueue, with any kueue_name_prefix."""
    return any(key.endswith(QueueNames("").managed_label) for key in labels_of(namespace))


def belongs_to_a_job(namespace: JSON) -> bool:
    return any(key.endswith("/job-id") for key in labels_of(namespace))


def why_terminating(namespace: JSON) -> str:
    conditions = [each for each in dig(namespace, "status", "conditions", default=()) if each["status"] == "True"]
    causes = "; ".join(str(condition.get("message")) for condition in conditions)
    if "visibility.kueue" in causes:
        causes = "Kueue's visibility API is down, which stalls the deletion of any namespace; restore the controller"
    return f"namespace {name_of(namespace)} is still terminating" + (f" ({causes})" if causes else "")
