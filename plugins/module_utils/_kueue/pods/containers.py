"""What the kubelet says of a Pod's containers."""

from __future__ import annotations

from typing import NamedTuple

from ..._base.objects import JSON, dig, has_condition
from ..kinds import FAILED

# A container waits for these in every normal start.
_STARTING = ("ContainerCreating", "PodInitializing")


class Trouble(NamedTuple):
    """Why a Pod that has a node does not run."""

    reason: str
    """Kubernetes' own word."""
    words: str
    """The explanation, as words to follow the Pod's name."""
    is_failure: bool


def pod_trouble(pod: JSON) -> Trouble | None:
    """Why a Pod that has a node does not run. One whose containers run has none, whether or not it is ready."""
    status = pod.get("status") or {}
    if has_condition(pod, "Ready"):
        return None
    containers = [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
    for container in containers:
        if reason := _failure(container, pod):
            return Trouble(
                reason, f"fails ({reason}): container {container['name']} {container_words(container)}", is_failure=True
            )
    if status.get("phase") == FAILED:
        reason = status.get("reason", FAILED)
        return Trouble(reason, f"has failed ({reason}) {status.get('message', '')}".strip(), is_failure=True)
    if status.get("phase") != "Pending" or any(dig(each, "state", "running") for each in containers):
        return None
    reason = next(filter(None, (dig(each, "state", "waiting", "reason") for each in containers)), "Pending")
    return Trouble(reason, f"is in {reason}", is_failure=False)


def container_words(status: JSON) -> str:
    """Describe a container that is not ready, in words to follow its name."""
    ended, waiting = last_end(status), dig(status, "state", "waiting")
    if ended.get("reason") == "OOMKilled":
        return "was killed for lack of memory"
    if ended:
        last_words = f": {' '.join(ended['message'].split())[-400:]}" if ended.get("message") else ""
        return f"exited with code {ended.get('exitCode')}{last_words}"
    if waiting:
        return f"is waiting: {waiting.get('reason')} {waiting.get('message', '')}".strip()
    return "is not ready yet"


def last_end(status: JSON) -> JSON:
    ended: JSON = dig(status, "state", "terminated") or dig(status, "lastState", "terminated", default={})
    return ended


def _failure(container: JSON, pod: JSON) -> str | None:
    """Name the reason for which a container fails, if it does.

    Between two waits, a crash loop shows as a container that has just ended again.
    """
    if (waiting := dig(container, "state", "waiting", "reason")) and waiting not in _STARTING:
        return str(waiting)
    ended = dig(container, "state", "terminated", default={})
    if ended.get("exitCode") and dig(pod, "status", "phase") == FAILED:
        return str(dig(pod, "status", "reason") or ended.get("reason", FAILED))
    return "CrashLoopBackOff" if ended.get("exitCode") and container.get("restartCount") else None
