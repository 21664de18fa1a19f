"""Runs one cluster until it is told to stop, its owner ends or a component fails."""

import argparse
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from lab import LabError
from lab.processes import is_alive
from lab.setup.toolchain import Toolchain
from lab.state import State
from lab.supervisor.children import Children
from lab.supervisor.control_plane import ControlPlane
from lab.supervisor.egress import EgressProxy
from lab.supervisor.garbage_collector import keep_garbage_collector_current
from lab.supervisor.kubelet import Kubelet
from lab.supervisor.seed import seed
from lab.supervisor.visibility import remove_visibility_api_services


def supervise(state: State, children: Children, toolchain: Toolchain) -> None:
    """Start the cluster, mark it ready, and watch over its components."""
    control_plane = ControlPlane(state, children, toolchain)
    control_plane.start()
    api = control_plane.api
    kubelet = Kubelet(control_plane, children, toolchain.kueue, state.pods)
    _in_background(kubelet.run)
    _in_background(EgressProxy(api, kubelet).serve_forever)
    _in_background(lambda: remove_visibility_api_services(api))
    seed(api)
    _in_background(lambda: keep_garbage_collector_current(control_plane))
    state.ready_marker.touch()
    while True:
        time.sleep(1)
        control_plane.check_components()
        if state.outage_marker.exists():
            control_plane.play_outage()


def main() -> None:
    """Supervise the cluster in the given folder, and leave no process behind."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("state_dir", type=Path)
    parser.add_argument("--owner", type=int, help="the process whose end also ends the cluster")
    options = parser.parse_args()

    state = State(options.state_dir)
    toolchain = Toolchain.set_up()
    children = Children(state)
    os.chdir(state.runtime)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.excepthook = _stop_after_failure
    if options.owner:
        _in_background(lambda: _stop_after(psutil.Process(options.owner)))
    try:
        supervise(state, children, toolchain)
    except LabError as error:
        sys.exit(str(error))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        threading.excepthook = lambda _: None  # Every watch is about to break.
        state.ready_marker.unlink(missing_ok=True)
        children.kill_all()


def _in_background(task: Callable[[], None]) -> None:
    threading.Thread(target=task, daemon=True).start()


def _stop_after(owner: psutil.Process) -> None:
    while is_alive(owner):
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


def _stop_after_failure(failure: threading.ExceptHookArgs) -> None:
    """End the cluster when a background task fails, since a half-working one would mislead."""
    threading.__excepthook__(failure)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main()
