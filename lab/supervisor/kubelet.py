"""Plays kubelet for the Pods of Kueue's controller. Every other Pod is kwok's."""

import random
import threading
from pathlib import Path

from lab.supervisor.api import Json
from lab.supervisor.children import Children
from lab.supervisor.container import Container
from lab.supervisor.control_plane import ControlPlane
from lab.supervisor.pod_worker import PodWorker

# manifests/kwok-stages.yaml leaves out the same Pods.
CONTROLLER_PODS = "app.kubernetes.io/name=kueue,control-plane=controller-manager"


class Kubelet:
    """Gives each controller Pod a worker, from the moment it is bound to a node until it is gone."""

    def __init__(self, control_plane: ControlPlane, children: Children, binary: Path, folder: Path) -> None:
        """Run `binary` for every Pod, and keep the Pods' files in `folder`."""
        self._control_plane = control_plane
        self._children = children
        self._binary = binary
        self._folder = folder
        self._workers: dict[str, PodWorker] = {}

    def run(self) -> None:
        """Follow the Pods for ever."""
        api = self._control_plane.api
        for event, pod in api.watch("/api/v1/pods", labelSelector=CONTROLLER_PODS, fieldSelector="spec.nodeName!="):
            uid = pod["metadata"]["uid"]
            if uid not in self._workers:
                container = Container(pod, self._control_plane, self._children, self._binary, self._folder / uid)
                self._workers[uid] = PodWorker(pod, api, container)
                threading.Thread(target=self._workers[uid].run, daemon=True).start()
            if event == "DELETED":
                self._workers.pop(uid).terminate()
            elif "deletionTimestamp" in pod["metadata"]:
                self._workers[uid].terminate()

    def crash_log(self, namespace: str, pod: str) -> bytes | None:
        """Return what a Pod's container wrote before it last crashed, if it has."""
        logs = (worker.crash_log for worker in self._workers.copy().values() if worker.name == (namespace, pod))
        return next(logs, None)

    def endpoint(self, service: Json, target_port: int | str) -> int | None:
        """Return the local port that stands for `target_port` on one of the Service's ready Pods, if it has any."""
        workers = [worker for worker in self._workers.copy().values() if worker.serves(service)]
        return random.choice(workers).container.local_port(target_port) if workers else None
