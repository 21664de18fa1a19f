"""Judge the controller from its Deployment and Pods."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

from .._base.objects import JSON, condition_of, dig, is_terminating, labels_of, name_of, now
from .pods.containers import container_words, last_end

# Another restart will not mend these.
_HOPELESS = frozenset({"CrashLoopBackOff", "InvalidImageName"})


@dataclass(frozen=True)
class ControllerPod:
    """One Pod of the controller. `trouble` says why it is not ready, and `hopeless` that waiting will not help."""

    name: str
    replica_set: str | None
    ready: bool
    restarts: int
    oom_killed: bool
    terminating: bool
    trouble: str | None
    hopeless: bool

    @classmethod
    def of(cls, pod: JSON) -> Self:
        statuses = dig(pod, "status", "containerStatuses", default=[])
        status: JSON = next((status for status in statuses if status["name"] == "manager"), {})
        ended = last_end(status)
        waiting = dig(status, "state", "waiting", default={})
        restarts = status.get("restartCount", 0)
        return cls(
            name=name_of(pod),
            replica_set=dig(pod, "metadata", "ownerReferences", default=[{}])[0].get("name"),
            ready=bool(status.get("ready")),
            restarts=restarts,
            oom_killed=ended.get("reason") == "OOMKilled",
            terminating=is_terminating(pod),
            trouble=None if status.get("ready") else _trouble(pod, status),
            # One crash can be bad luck, such as an API server that was briefly away.
            hopeless=waiting.get("reason") in _HOPELESS and (restarts >= 2 or not ended),
        )


def _trouble(pod: JSON, container: JSON) -> str:
    scheduled = condition_of(pod, "PodScheduled")
    is_unplaced = scheduled.get("status") == "False"
    return f"cannot be scheduled: {scheduled.get('message')}" if is_unplaced else container_words(container)


def rollout_obstacle(deployment: JSON, pods: list[ControllerPod]) -> str | None:
    """Why the Deployment's newest template is not the only one running and ready.

    Its Available condition cannot tell: the old Pods keep that true while the new ones crash.
    """
    wanted, status = deployment["spec"]["replicas"], deployment.get("status", {})
    if wanted == 0:
        return "the controller is scaled to 0"
    if troubled := next((pod for pod in pods if pod.trouble and not pod.terminating), None):
        return f"Pod {troubled.name} {troubled.trouble}"
    if failure := condition_of(deployment, "ReplicaFailure").get("message"):
        return f"its Pods cannot be created: {failure}"
    if status.get("observedGeneration", 0) < deployment["metadata"]["generation"]:
        return "the Deployment's change has not been picked up yet"
    if not status.get("updatedReplicas", 0) == status.get("availableReplicas", 0) == wanted:
        return f"{status.get('updatedReplicas', 0)} of {wanted} Pods are new, and not all are available"
    if status.get("replicas", 0) > wanted or any(pod.terminating for pod in pods):
        return "old Pods are still there"
    return None


def manager_container(deployment: JSON) -> JSON:
    containers: list[JSON] = deployment["spec"]["template"]["spec"]["containers"]
    return next((container for container in containers if container["name"] == "manager"), containers[0])


def version_of(deployment: JSON) -> str:
    """Kueue's version, from the chart's label, or else the image's tag: its plain manifests have no such label."""
    image = manager_container(deployment)["image"].partition("@")[0]
    tag = image.rpartition("/")[2].partition(":")[2]
    return (labels_of(deployment).get("app.kubernetes.io/version") or tag or "unknown").removeprefix("v")


def restart_request() -> JSON:
    return {"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": now()}}}}}
