"""The kinds of object that Kueue can manage, one row for each.

A row repeats what Kueue's own adapter for that kind says, in pkg/controller/jobs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from .._base.checks import did_you_mean, shown
from .._base.errors import raise_faults
from .._base.objects import JSON, dig, has_condition
from .._base.resources import DAEMON_SET, REPLICA_SET, Resource
from .labels import ADMISSION_GATE

SUCCEEDED, FAILED = "Succeeded", "Failed"

Ending = Callable[[JSON], str | None]  # pylint: disable=unsupported-binary-operation
"""Takes an object, and gives SUCCEEDED or FAILED once it has ended."""


@dataclass(frozen=True)
class JobKind(Resource):
    """A kind of object that Kueue integrates. It is also that kind's place in the API."""

    framework: str = ""
    """Its name in the integrations of Kueue's configuration."""
    ends: Ending | None = None
    """Tells how an object ended. It is None for a service, which runs until it is deleted."""
    suspend_field: str | None = "spec.suspend"
    """The field that suspends it, or None if Kueue holds it back by a scheduling gate on its Pods."""
    pod_label: str | None = None
    """The label in which its Pods carry its name, as do those of an earlier object of that name."""
    pod_template: str | None = None
    """Where its pod template is, if it has just one."""

    @property
    def is_service(self) -> bool:
        return self.ends is None

    @property
    def is_managed_through_pods(self) -> bool:
        return self.suspend_field is None

    def ending(self, obj: JSON) -> str | None:
        """SUCCEEDED or FAILED, or None while the object has not ended."""
        return self.ends(obj) if self.ends else None

    def is_suspended(self, obj: JSON) -> bool:
        """Whether the object itself says that it may not start. For a Pod, that is Kueue's scheduling gate."""
        return bool(_field(obj, self.suspend_field)) if self.suspend_field else ADMISSION_GATE in scheduling_gates(obj)

    def template_of(self, obj: JSON) -> JSON | None:
        """The object's one pod template. A Pod is its own."""
        template: JSON | None = _field(obj, self.pod_template) if self.pod_template else None
        return obj if self is POD else template

    def pod_count(self, obj: JSON) -> int:
        """How many Pods of its one template run at once."""
        if self.is_service:
            return int(dig(obj, "spec", "replicas", default=1))
        parallelism = int(dig(obj, "spec", "parallelism", default=1))
        return min(parallelism, int(dig(obj, "spec", "completions", default=parallelism)))


def scheduling_gates(pod: JSON) -> list[str]:
    return [gate["name"] for gate in dig(pod, "spec", "schedulingGates", default=())]


def _field(obj: JSON, path: str) -> Any:
    return dig(obj, *path.split("."))


def _by_condition(success: str) -> Ending:
    def ending(obj: JSON) -> str | None:
        if has_condition(obj, FAILED):
            return FAILED
        return SUCCEEDED if has_condition(obj, success) else None

    return ending


def _by_field(path: str, success: str, *failures: str) -> Ending:
    endings = {success: SUCCEEDED} | dict.fromkeys(failures, FAILED)
    return lambda obj: endings.get(_field(obj, path))


def _ray_job_ending(obj: JSON) -> str | None:
    """How a RayJob ended. A RayJob's deployment is Complete also when the job that it ran has failed."""
    ending = _by_field("status.jobDeploymentStatus", "Complete", "Failed", "ValidationFailed")(obj)
    return ending and (ending if dig(obj, "status", "jobStatus", default="SUCCEEDED") == "SUCCEEDED" else FAILED)


def _app_wrapper_ending(obj: JSON) -> str | None:
    """How an AppWrapper ended. One that has failed holds its quota until its resources are deleted."""
    ending = _by_field("status.phase", SUCCEEDED, FAILED)(obj)
    return None if ending == FAILED and has_condition(obj, "ResourcesDeployed") else ending


KINDS: dict[str, JobKind] = {}
"""Each kind by its name, in the order of the integrations in Kueue's configuration, so new rows go last."""


def _kind(api_version: str, kind: str, ends: Ending | None = None, **traits: Any) -> JobKind:
    group, word = api_version.rpartition("/")[0], kind.lower()
    framework = word if group in ("", "apps") else f"{group}/{word}"
    KINDS[kind] = JobKind(api_version, kind, f"{word}s", namespaced=True, framework=framework, ends=ends, **traits)
    return KINDS[kind]


_JOB_NAME = "batch.kubernetes.io/job-name"
_JOB_SET_NAME = "jobset.sigs.k8s.io/jobset-name"
_KUBEFLOW: JSON = {
    "ends": _by_condition(SUCCEEDED),
    "suspend_field": "spec.runPolicy.suspend",
    "pod_label": "training.kubeflow.org/job-name",
}

JOB = _kind("batch/v1", "Job", _by_condition("Complete"), pod_label=_JOB_NAME, pod_template="spec.template")
POD = _kind("v1", "Pod", _by_field("status.phase", SUCCEEDED, FAILED), suspend_field=None)
STATEFUL_SET = _kind("apps/v1", "StatefulSet", suspend_field=None, pod_template="spec.template")
DEPLOYMENT = _kind("apps/v1", "Deployment", suspend_field=None, pod_template="spec.template")
JOB_SET = _kind("jobset.x-k8s.io/v1alpha2", "JobSet", _by_condition("Completed"), pod_label=_JOB_SET_NAME)
_kind("kubeflow.org/v1", "JAXJob", **_KUBEFLOW)
_kind("kubeflow.org/v2beta1", "MPIJob", **_KUBEFLOW)
_kind("kubeflow.org/v1", "PaddleJob", **_KUBEFLOW)
_kind("kubeflow.org/v1", "PyTorchJob", **_KUBEFLOW)
_kind("kubeflow.org/v1", "TFJob", **_KUBEFLOW)
_kind("kubeflow.org/v1", "XGBoostJob", **_KUBEFLOW)
_kind(
    "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", suspend_field=None, pod_label="leaderworkerset.sigs.k8s.io/name"
)
RAY_CLUSTER = _kind("ray.io/v1", "RayCluster", pod_label="ray.io/cluster")
# The label is that of the Pod that submits the job. The others are those of its RayCluster.
RAY_JOB = _kind("ray.io/v1", "RayJob", _ray_job_ending, pod_label=_JOB_NAME)
_kind("ray.io/v1", "RayService", suspend_field="spec.rayClusterConfig.suspend")
_kind(
    "sparkoperator.k8s.io/v1beta2",
    "SparkApplication",
    _by_field("status.applicationState.state", "COMPLETED", "FAILED", "SUBMISSION_FAILED"),
    pod_label="sparkoperator.k8s.io/app-name",
)
TRAIN_JOB = _kind("trainer.kubeflow.org/v1alpha1", "TrainJob", _by_condition("Complete"), pod_label=_JOB_SET_NAME)
_kind(
    "workload.codeflare.dev/v1beta2", "AppWrapper", _app_wrapper_ending, pod_label="workload.codeflare.dev/appwrapper"
)

# These replace their Pods for ever. Kueue's Pod integration takes each replacement, whatever else is integrated.
BUILT_IN_SERVICES = (DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET)
DEFAULT_FRAMEWORKS = (JOB.framework, POD.framework, STATEFUL_SET.framework)
# A cluster has these only with their operators.
OPERATED_KINDS = tuple(kind for kind in KINDS.values() if "." in kind.group)
# The jobs among them. Kueue's label on a service would last, and a service starts well enough one Pod at a time.
BATCH_KINDS = tuple(kind for kind in OPERATED_KINDS if not kind.is_service or kind is RAY_CLUSTER)


def parse_integrations(words: Iterable[str], variable: str) -> list[str]:
    """Kueue's framework names, in a fixed order, from the names of kinds or of frameworks."""
    kind_of = {word.lower(): kind for kind in KINDS.values() for word in (kind.framework, kind.kind)}
    given = [word.strip() for word in words]
    raise_faults(
        f"{variable} holds {shown(word)}. {did_you_mean(word, KINDS)}" for word in given if word.lower() not in kind_of
    )
    chosen = {kind_of[word.lower()] for word in given}
    if JOB not in chosen:
        raise_faults([f"{variable} is {shown(given)}. Add Job: runners and the canary are Jobs."])
    # Kueue's Pod webhook fails closed only if "pod" is listed too.
    if any(kind.is_managed_through_pods for kind in chosen):
        chosen.add(POD)
    return [kind.framework for kind in KINDS.values() if kind in chosen]
