"""The status of a Pod with one container, in the form that a kubelet reports."""

from datetime import UTC, datetime

from lab.supervisor.api import Json


class PodStatus:
    """Turns what happens to the container into the Pod's status."""

    def __init__(self, pod: Json) -> None:
        """Begin with a container that has not started."""
        self.ready = False
        self._container = pod["spec"]["containers"][0]
        self._phase = "Pending"
        self._accepted_at = self._started_at = self._readiness_changed_at = _now()
        self._starts = 0
        self._state: Json = {"waiting": {"reason": "ContainerCreating"}}
        self._last_state: Json = {}

    def waiting(self, reason: str, message: str) -> None:
        """Note why the container is not running."""
        self._state = {"waiting": {"reason": reason, "message": message}}

    def started(self) -> None:
        """Note a start or a restart."""
        self._phase = "Running"
        self._starts += 1
        self._started_at = _now()
        self._state = {"running": {"startedAt": self._started_at}}

    def probed(self, *, ready: bool) -> None:
        """Note the result of the readiness probe."""
        if ready != self.ready:
            self.ready = ready
            self._readiness_changed_at = _now()

    def crashed(self, exit_code: int, back_off_seconds: int, *, out_of_memory: bool) -> None:
        """Note an end that a restart will follow."""
        self.probed(ready=False)
        self._last_state = self._terminated(exit_code)
        if out_of_memory:
            self._last_state["terminated"]["reason"] = "OOMKilled"
        message = f"back-off {back_off_seconds}s restarting failed container={self._container['name']}"
        self.waiting("CrashLoopBackOff", message)

    def ended(self, exit_code: int) -> None:
        """Note the final end."""
        self.probed(ready=False)
        self._phase = "Failed" if exit_code else "Succeeded"
        self._state = self._terminated(exit_code)

    def as_json(self) -> Json:
        """Return the Pod's `status`."""
        readiness = {"status": str(self.ready), "lastTransitionTime": self._readiness_changed_at}
        return {
            "phase": self._phase,
            "startTime": self._accepted_at,
            "conditions": [
                {"type": "Initialized", "status": "True", "lastTransitionTime": self._accepted_at},
                {"type": "ContainersReady", **readiness},
                {"type": "Ready", **readiness},
            ],
            "containerStatuses": [
                {
                    "name": self._container["name"],
                    "image": self._container["image"],
                    "imageID": "",
                    "ready": self.ready,
                    "started": "running" in self._state,
                    "restartCount": max(self._starts - 1, 0),
                    "state": self._state,
                    "lastState": self._last_state,
                }
            ],
        }

    def _terminated(self, exit_code: int) -> Json:
        reason = "Error" if exit_code else "Completed"
        times = {"startedAt": self._started_at, "finishedAt": _now()}
        return {"terminated": {"exitCode": exit_code, "reason": reason, **times}}


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
