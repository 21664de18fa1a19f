"""The life of one controller Pod: start, readiness, restarts and termination."""

import threading
import time
from contextlib import suppress

from lab.supervisor.api import Api, ApiError, Json
from lab.supervisor.container import Container
from lab.supervisor.pod_metrics import PodMetrics
from lab.supervisor.pod_status import PodStatus

# All are shorter than a real kubelet's, which would only make tests wait.
STARTING_PROBE_SECONDS = 0.1
READY_PROBE_SECONDS = 3
WATCH_SECONDS = 0.5
FIRST_BACK_OFF_SECONDS = 1
LONGEST_BACK_OFF_SECONDS = 30


class PodWorker:
    """Keeps one Pod's container running and its status true."""

    def __init__(self, pod: Json, api: Api, container: Container) -> None:
        """Look after `pod`, once `run` is called."""
        self.container = container
        self._metadata = pod["metadata"]
        self.name = self._metadata["namespace"], self._metadata["name"]
        self.crash_log: bytes | None = None
        self._path = f"/api/v1/namespaces/{self._metadata['namespace']}/pods/{self._metadata['name']}"
        self._api = api
        self._status = PodStatus(pod)
        self._metrics = PodMetrics(pod, api)
        self._reported: Json = {}
        self._terminating = threading.Event()

    def run(self) -> None:
        """Run the container, again and again if it ends, until the Pod is terminated. Then remove the Pod."""
        back_off = FIRST_BACK_OFF_SECONDS
        while self._start_container():
            exit_code = self._follow_container()
            if self._terminating.is_set():
                self._status.ended(exit_code)
                break
            self.crash_log = self.container.output()
            self._status.crashed(exit_code, back_off, out_of_memory=self.container.out_of_memory)
            self._report()
            self._terminating.wait(back_off)
            back_off = min(2 * back_off, LONGEST_BACK_OFF_SECONDS)
        self._report()
        with suppress(ApiError):  # A Pod that was deleted by force is gone already.
            self._api.delete(self._path, {"gracePeriodSeconds": 0, "preconditions": {"uid": self._metadata["uid"]}})

    def terminate(self) -> None:
        """Begin the Pod's termination."""
        self._terminating.set()

    def serves(self, service: Json) -> bool:
        """Tell whether the Pod is a ready endpoint of the Service."""
        selector = service["spec"].get("selector")
        return (
            self._status.ready
            and not self._terminating.is_set()
            and service["metadata"]["namespace"] == self._metadata["namespace"]
            and bool(selector)
            and selector.items() <= self._metadata["labels"].items()
        )

    def _start_container(self) -> bool:
        """Start the container when its ConfigMap, Secret and service account exist, unless the Pod goes first."""
        while not self._terminating.is_set():
            try:
                self.container.start()
            except ApiError as error:
                self._status.waiting("ContainerCreating", str(error))
                self._report()
                self._terminating.wait(WATCH_SECONDS)
            else:
                self._status.started()
                return True
        return False

    def _follow_container(self) -> int:
        """Report the container's readiness until it ends or the Pod is terminated, and return its exit code."""
        probed_at = 0.0
        while self.container.is_running() and not self._terminating.is_set():
            self.container.enforce_memory_limit()
            # A probe costs the controller a TLS handshake, which is much of what an idle lab does.
            if not self._status.ready or time.monotonic() - probed_at >= READY_PROBE_SECONDS:
                probed_at = time.monotonic()
                with suppress(ApiError):  # A volume keeps its files when its source is deleted.
                    self.container.refresh_certificates()
                self._status.probed(ready=self.container.is_ready())
                self._metrics.publish(self.container.memory_in_use())
            self._report()
            self._terminating.wait(WATCH_SECONDS if self._status.ready else STARTING_PROBE_SECONDS)
        return self.container.stop()

    def _report(self) -> None:
        status = self._status.as_json()
        if status != self._reported:
            with suppress(ApiError):  # The next report tries again, if the Pod still exists.
                self._api.patch(f"{self._path}/status", {"metadata": {"uid": self._metadata["uid"]}, "status": status})
                self._reported = status
