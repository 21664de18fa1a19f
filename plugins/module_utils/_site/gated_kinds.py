"""The kinds of object that can be dispatched."""

from __future__ import annotations

from typing import NamedTuple

from .._base.objects import JSON, dig, has_condition
from .._kueue.kinds import INTEGRATIONS, JOB_FRAMEWORK

_JOB_NAME_LABEL = "batch.kubernetes.io/job-name"


class Kind(NamedTuple):
    framework: str
    pod_label: str
    """Its Pods have the object's name in this label. So have those of an earlier object of that name."""
    pod_spec_path: tuple[str, ...] | None = None
    admitted_reason: str = "Admitted"
    can_wait: bool = True

    @property
    def name(self) -> str:
        return INTEGRATIONS[self.framework].kind

    @property
    def api_version(self) -> str:
        return INTEGRATIONS[self.framework].api_version


JOB = Kind(JOB_FRAMEWORK, _JOB_NAME_LABEL, ("template", "spec"))
RAY_CLUSTER = Kind("ray.io/raycluster", "ray.io/cluster", ("headGroupSpec", "template", "spec"), "ClusterAdmitted")
TRAIN_JOB = Kind("trainer.kubeflow.org/trainjob", "jobset.sigs.k8s.io/jobset-name")
# Only one that selects an existing cluster. That cluster holds the quota, and KubeRay cannot suspend such a job.
RAY_JOB = Kind("ray.io/rayjob", _JOB_NAME_LABEL, can_wait=False)

KINDS = {kind.name: kind for kind in (JOB, RAY_CLUSTER, TRAIN_JOB, RAY_JOB)}


def is_suspended(obj: JSON) -> bool:
    return bool(dig(obj, "spec", "suspend"))


def ending_of(obj: JSON) -> str | None:
    """Succeeded or Failed, once it has ended. A RayCluster never does."""
    ray_job_status = dig(obj, "status", "jobDeploymentStatus")
    if has_condition(obj, "Failed") or ray_job_status in ("Failed", "ValidationFailed"):
        return "Failed"
    if has_condition(obj, "Complete") or ray_job_status == "Complete":
        return "Succeeded" if dig(obj, "status", "jobStatus", default="SUCCEEDED") == "SUCCEEDED" else "Failed"
    return None
