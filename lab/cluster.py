"""Starts and stops a cluster. This is the lab's interface for tests and for the demo."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

import psutil
import yaml

from lab import LabError
from lab.environment import tool_environment
from lab.node.namespaces import why_no_real_node
from lab.processes import ProcessRecords, is_alive, wait_for_exit
from lab.setup.cache import locked
from lab.setup.chart import chart_version
from lab.setup.manifests import integration_crds
from lab.setup.toolchain import NodeToolchain, Toolchain
from lab.state import State
from lab.waiting import wait_until

SUPERVISOR = "supervisor"


class Lab:
    """A bare cluster on free loopback ports. Any number can run at once, each in a folder of its own."""

    def __init__(self, state_dir: Path, *, detached: bool = False, real_node: bool = False) -> None:
        """Describe the cluster in `state_dir`. Unless `detached`, it stops when the process that started it ends."""
        self._state = State(state_dir.resolve())
        self._records = ProcessRecords(self._state.processes)
        self._detached = detached
        self._real_node = real_node

    @property
    def kubeconfig(self) -> Path:
        """The credentials of the user `lab-admin`, in the context `lab`."""
        return self._state.kubeconfig

    @property
    def audit_log(self) -> Path:
        """The API server's record of writes, one JSON event a line."""
        return self._state.log("audit")

    @property
    def controller_log(self) -> Path:
        """The output of every Kueue controller that has run in this cluster."""
        return self._state.log("kueue")

    @property
    def integration_crds(self) -> Path:
        """A folder with CRDs that a test can add, such as `rayclusters.ray.io.json`. None is installed."""
        return integration_crds()

    @cached_property
    def env(self) -> dict[str, str]:
        """The variables to lay over `os.environ` so that kubectl, Helm and Ansible use this cluster."""
        chart = Toolchain.set_up().chart
        return tool_environment() | {
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self._state.runtime / "kubectl"),
            "HELM_CACHE_HOME": str(self._state.runtime / "helm" / "cache"),
            "HELM_CONFIG_HOME": str(self._state.runtime / "helm" / "config"),
            "HELM_DATA_HOME": str(self._state.runtime / "helm" / "data"),
            "KUEUE_LAB_CHART_REF": str(chart),
            "KUEUE_LAB_CHART_VERSION": chart_version(chart),
        }

    def up(self) -> None:
        """Start the cluster unless it runs already, and return when it can be used."""
        with locked(self._state.lock):
            if self._state.ready_marker.exists() and self._records.running(SUPERVISOR):
                return
            self._stop()
            try:
                self._start()
            except BaseException:
                self._stop()
                raise

    def down(self) -> None:
        """Stop the cluster and erase all but its logs."""
        with locked(self._state.lock):
            self._stop()

    def metrics_url(self, pod_uid: str) -> str:
        """Return the local address that stands for the metrics port of one of the controller's Pods."""
        config = yaml.safe_load((self._state.pods / pod_uid / "config.yaml").read_text())
        return f"https://{config['metrics']['bindAddress']}/metrics"

    def processes(self, role: str = "*") -> list[psutil.Process]:
        """Return the cluster's running processes, or those of one role, such as `etcd`."""
        return self._records.running(role)

    @contextmanager
    def api_server_stopped(self) -> Iterator[None]:
        """Kill the API server, and start a new one on the same data afterwards."""
        self._state.outage_marker.touch()
        try:
            wait_until(lambda: not self._state.ready_marker.exists(), "the API server to stop")
            yield
        finally:
            self._state.outage_marker.unlink()
            wait_until(self._state.ready_marker.exists, "the API server", timeout=300)

    def __enter__(self) -> Self:
        """Start the cluster."""
        self.up()
        return self

    def __exit__(self, *_: object) -> None:
        """Stop the cluster."""
        self.down()

    def _start(self) -> None:
        if self._real_node:
            if obstacle := why_no_real_node():
                raise LabError(f"this machine cannot run the real node: {obstacle}")
            NodeToolchain.set_up()
        exports = (f"export {name}={shlex.quote(value)}\n" for name, value in self.env.items())
        self._state.env_file.write_text("".join(exports))
        self._state.runtime.mkdir(mode=0o700)
        self._state.logs.mkdir(exist_ok=True)
        for old_log in self._state.logs.glob("*.log"):
            old_log.unlink()
        self.controller_log.touch()

        supervisor = self._records.add(SUPERVISOR, self._spawn_supervisor())
        wait_until(lambda: self._state.ready_marker.exists() or not is_alive(supervisor), "the cluster", timeout=300)
        if not is_alive(supervisor):
            wait_for_exit([supervisor])
            raise LabError(f"the cluster did not start (see {self._state.logs}):\n{self._state.log_tail(SUPERVISOR)}")

    def _spawn_supervisor(self) -> int:
        owner = [] if self._detached else [f"--owner={os.getpid()}"]
        with self._state.log(SUPERVISOR).open("w") as log:
            return subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "lab.supervisor",
                    str(self._state.root),
                    *owner,
                    *["--real-node"] * self._real_node,
                ],
                env=os.environ | self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                # Out of reach of the terminal's signals, so that it is there to clean up after them.
                start_new_session=True,
            ).pid

    def _stop(self) -> None:
        supervisors = self._records.running(SUPERVISOR)
        for supervisor in supervisors:
            with suppress(psutil.NoSuchProcess):
                supervisor.terminate()
        wait_for_exit(supervisors)

        orphans = self._records.running()  # Only a supervisor that was killed leaves any.
        for orphan in orphans:
            with suppress(psutil.NoSuchProcess):
                orphan.kill()
        wait_for_exit(orphans)

        shutil.rmtree(self._state.runtime, ignore_errors=True)
        self._state.kubeconfig.unlink(missing_ok=True)
        self._state.env_file.unlink(missing_ok=True)
