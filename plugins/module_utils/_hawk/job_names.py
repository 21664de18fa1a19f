"""The names and labels of one job's objects. With the default prefix and domain they are Hawk's."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from .._base.checks import shown
from .._base.errors import raise_faults
from .._base.names import MANAGER, name_faults, shortened
from .._base.objects import JSON, dig, helm_release_of, labels_of, name_of, namespace_of
from .._kueue.labels import is_kueue_key
from .._records.names import (
    DEFAULT_NAME_PREFIX,
    DEFAULT_NAMESPACE_PREFIX,
    JobLabels,
    is_system_namespace,
    label_domain_faults,
    name_prefix_faults,
    namespace_prefix_faults,
    runner_namespace,
    sandbox_namespace,
)

RUNNER_CHART = "inspect-eval-set"
SANDBOX_CHART = "agent-env"
EVAL_SET = "eval-set"

# How a job's sandboxes are admitted: service by service, or each as a whole. The Job has the annotation if it is WHOLE.
BY_SERVICE, WHOLE = "service", "whole"
SANDBOX_ADMISSION_ANNOTATION = f"{MANAGER}/sandbox-admission"
SANDBOX_GROUP_PREFIX = "sandbox-"
# On a sandbox's services: the runner Pod that installed them, and alone would remove them.
RUNNER_POD_LABEL = f"{MANAGER}/runner-pod"
# On the runner's namespace of a job that stop_job has ended.
STOPPED_ANNOTATION = f"{MANAGER}/stopped"
# On a job's namespaces: when its runner ended, as the janitor found it. The Job may go before the grace is over.
ENDED_ANNOTATION = f"{MANAGER}/ended"
# Karpenter and the Cluster Autoscaler would otherwise move a Pod, and with it lose its state.
STAY_ON_THE_NODE = {"karpenter.sh/do-not-disrupt": "true", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}

_LONGEST_JOB_ID = 43
_RESERVED_ID_PREFIX = "imported-"
_SHORTEST_SHORTENED = 14


@dataclass(frozen=True)
class Site:
    """The deployment that jobs are submitted to. All of it comes from the operator, and none from a job's user."""

    deployment: str
    namespace_prefix: str = DEFAULT_NAMESPACE_PREFIX
    labels: JobLabels = field(default_factory=JobLabels)
    app_name: str = DEFAULT_NAME_PREFIX
    sandbox_cluster_role: str | None = None
    namespace_labels: Mapping[str, str] = field(default_factory=dict)
    sandbox_admission: str = BY_SERVICE
    is_only_counted: bool = False
    """Whether nothing is kept in the deployment's namespace, so that its name may be that of a system namespace."""

    def __post_init__(self) -> None:
        is_system = is_system_namespace(self.deployment) and not self.is_only_counted
        raise_faults(
            name_faults("deployment", self.deployment),
            [f"deployment is {self.deployment!r}, a system namespace. Choose another name."] if is_system else [],
            namespace_prefix_faults("namespace_prefix", self.namespace_prefix),
            label_domain_faults("label_domain", self.labels.domain),
            name_prefix_faults("app_name", self.app_name),
        )

    def key(self, name: str) -> str:
        """A label or annotation key under the label domain."""
        return f"{self.labels.domain}/{name}"

    def runner_namespace(self, job_id: str) -> str:
        return runner_namespace(self.namespace_prefix, job_id)

    def sandbox_namespace(self, job_id: str) -> str:
        return sandbox_namespace(self.namespace_prefix, job_id)

    def service_account(self, job_type: str, job_id: str) -> str:
        start = f"{self.app_name}-{job_type}-runner-"
        room = 63 - len(start)
        return start + shortened(job_id, room) if room >= _SHORTEST_SHORTENED else shortened(start + job_id, 63)

    def owns(self, namespace: JSON | None, job_id: str) -> bool:
        """Whether the namespace is that job's in this deployment. Its name alone does not say."""
        return self.job_of(namespace) == (job_id, self.deployment)

    def has_runner(self, job: JSON) -> bool:
        """Whether a runner's Job is this deployment's. An older Job has no label that says so, only its namespace."""
        if deployment := labels_of(job).get(self.labels.deployment):
            return deployment == self.deployment
        return namespace_of(job) == self.runner_namespace(name_of(job))

    def job_of(self, namespace: JSON | None) -> tuple[str | None, str | None]:
        """The job id and the deployment. A namespace has no deployment label, but Helm notes where its release is."""
        return labels_of(namespace).get(self.labels.job_id), helm_release_of(namespace)[0]

    def job_lease(self, job_id: str) -> str:
        """Name the Lease that guards a job's namespaces.

        Jobs `x` and `x-s` share it, because the sandbox namespace of one is the runner namespace of the other.
        """
        return "job-" + re.sub(r"(-s)+$", "", self.runner_namespace(job_id))


def job_id_faults(variable: str, value: object) -> list[str]:
    if isinstance(value, str) and value.startswith(_RESERVED_ID_PREFIX):
        return [f"{variable} is {shown(value)}. Ids that start with {_RESERVED_ID_PREFIX!r} are reserved; use another."]
    return name_faults(variable, value, _LONGEST_JOB_ID)


def kueue_key_faults(holder: JSON, subject: str) -> Iterator[str]:
    """One fault for each Kueue label or annotation in an object's or a template's metadata."""
    for section in ("labels", "annotations"):
        for key in filter(is_kueue_key, dig(holder, "metadata", section, default={})):
            yield f"{subject} has {shown(key)} in its {section}. Admission sets all of Kueue's keys; remove it."
