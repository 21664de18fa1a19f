"""The kinds of work that Kueue can manage."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._base.checks import nearest, shown
from .._base.errors import raise_faults


class Integration(NamedTuple):
    api_version: str
    kind: str
    plural: str


JOB_FRAMEWORK = "batch/job"
POD_FRAMEWORK = "pod"
STATEFUL_SET_FRAMEWORK = "statefulset"
DEFAULT_FRAMEWORKS = (JOB_FRAMEWORK, POD_FRAMEWORK, STATEFUL_SET_FRAMEWORK)

INTEGRATIONS = {
    JOB_FRAMEWORK: Integration("batch/v1", "Job", "jobs"),
    POD_FRAMEWORK: Integration("v1", "Pod", "pods"),
    STATEFUL_SET_FRAMEWORK: Integration("apps/v1", "StatefulSet", "statefulsets"),
    "deployment": Integration("apps/v1", "Deployment", "deployments"),
    "jobset.x-k8s.io/jobset": Integration("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets"),
    "kubeflow.org/jaxjob": Integration("kubeflow.org/v1", "JAXJob", "jaxjobs"),
    "kubeflow.org/mpijob": Integration("kubeflow.org/v2beta1", "MPIJob", "mpijobs"),
    "kubeflow.org/paddlejob": Integration("kubeflow.org/v1", "PaddleJob", "paddlejobs"),
    "kubeflow.org/pytorchjob": Integration("kubeflow.org/v1", "PyTorchJob", "pytorchjobs"),
    "kubeflow.org/tfjob": Integration("kubeflow.org/v1", "TFJob", "tfjobs"),
    "kubeflow.org/xgboostjob": Integration("kubeflow.org/v1", "XGBoostJob", "xgboostjobs"),
    "leaderworkerset.x-k8s.io/leaderworkerset": Integration(
        "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets"
    ),
    "ray.io/raycluster": Integration("ray.io/v1", "RayCluster", "rayclusters"),
    "ray.io/rayjob": Integration("ray.io/v1", "RayJob", "rayjobs"),
    "ray.io/rayservice": Integration("ray.io/v1", "RayService", "rayservices"),
    "sparkoperator.k8s.io/sparkapplication": Integration(
        "sparkoperator.k8s.io/v1beta2", "SparkApplication", "sparkapplications"
    ),
    "trainer.kubeflow.org/trainjob": Integration("trainer.kubeflow.org/v1alpha1", "TrainJob", "trainjobs"),
    "workload.codeflare.dev/appwrapper": Integration("workload.codeflare.dev/v1beta2", "AppWrapper", "appwrappers"),
}

# Kueue manages these through their Pods, but its Pod webhook fails closed only if "pod" is listed too.
_BUILT_ON_PODS = frozenset({STATEFUL_SET_FRAMEWORK, "deployment", "leaderworkerset.x-k8s.io/leaderworkerset"})
_FRAMEWORK_OF_WORD = {
    word.lower(): framework for framework, integration in INTEGRATIONS.items() for word in (framework, integration.kind)
}


def parse_integrations(words: Iterable[str], variable: str) -> list[str]:
    """Kueue's framework names, in a fixed order, from kinds or framework names."""
    given = [word.strip() for word in words]
    chosen = {_FRAMEWORK_OF_WORD[word.lower()] for word in given if word.lower() in _FRAMEWORK_OF_WORD}
    unknown = [_unknown(word, variable) for word in given if word.lower() not in _FRAMEWORK_OF_WORD]
    raise_faults(unknown)
    if JOB_FRAMEWORK not in chosen:
        raise_faults([f"{variable} is {shown(given)}. Add Job: runners and the canary are Jobs."])
    if chosen & _BUILT_ON_PODS:
        chosen.add(POD_FRAMEWORK)
    return [framework for framework in INTEGRATIONS if framework in chosen]


def _unknown(word: str, variable: str) -> str:
    kinds = [integration.kind for integration in INTEGRATIONS.values()]
    likely = nearest(word, kinds)
    return f"{variable} holds {shown(word)}. " + (f"Did you mean {likely}?" if likely else f"Use {', '.join(kinds)}.")
