"""Runs one cluster until it is told to stop, its owner ends or a component fails."""

import argparse
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

from lab import LabError
from lab.processes import is_alive
from lab.setup.toolchain import NodeToolchain, Toolchain
from lab.state import State
from lab.supervisor.children import Children
from lab.supervisor.control_plane import ControlPlane
from lab.supervisor.egress import EgressProxy
from lab.supervisor.garbage_collector import keep_garbage_collector_current
from lab.supervisor.kubelet import Kubelet
from lab.supervisor.pod_logs import PodLogs
from lab.supervisor.ports import reserve_port
from lab.supervisor.seed import add_kwok_nodes, seed


def start_with_kwok(state: State, children: Children) -> ControlPlane:
    """Start a cluster whose nodes run no container, and stand in for the kubelet of Kueue's own Pods."""
    toolchain = Toolchain.set_up()
    control_plane = ControlPlane(state, children, toolchain, reserve_port())
    control_plane.start()
    api = control_plane.api
    kubelet = Kubelet(control_plane, children, toolchain.kueue, state.pods)
    _in_background(kubelet.run)
    _in_background(EgressProxy(api, kubelet, PodLogs(control_plane.credentials, kubelet)).serve_forever)
    add_kwok_nodes(api)
    return control_plane


def start_with_a_real_node(state: State, children: Children) -> ControlPlane:
    """Start a cluster whose one node runs containers."""
    from lab.supervisor.real_node import RealNodeControlPlane  # Here, since its libraries are slow to load.

    control_plane = RealNodeControlPlane(state, children, Toolchain.set_up())
    control_plane.enter_the_node(NodeToolchain.set_up())
    control_plane.start()
    _in_background(control_plane.let_clients_in)
    control_plane.wait_for_the_node()
    return control_plane


def supervise(state: State, control_plane: ControlPlane) -> None:
    """Mark the cluster ready, and watch over its components."""
    seed(control_plane.api)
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
    parser.add_argument("--real-node", action="store_true")
    options = parser.parse_args()

    state = State(options.state_dir)
    children = Children(state)
    os.chdir(state.runtime)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.excepthook = _stop_after_failure
    if options.owner:
        # A timer and no thread, since a process with threads cannot enter the real node's namespaces.
        signal.signal(signal.SIGALRM, partial(_stop_without, psutil.Process(options.owner)))
        signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)
    try:
        supervise(state, (start_with_a_real_node if options.real_node else start_with_kwok)(state, children))
    except LabError as error:
        sys.exit(str(error))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        threading.excepthook = lambda _: None  # Every watch is about to break.
        state.ready_marker.unlink(missing_ok=True)
        children.kill_all()
        signal.setitimer(signal.ITIMER_REAL, 0)


def _in_background(task: Callable[[], None]) -> None:
    threading.Thread(target=task, daemon=True).start()


def _stop_without(owner: psutil.Process, *_: object) -> None:
    if not is_alive(owner):
        os.kill(os.getpid(), signal.SIGTERM)


def _stop_after_failure(failure: threading.ExceptHookArgs) -> None:
    """End the cluster when a background task fails, since a half-working one would mislead."""
    threading.__excepthook__(failure)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main()
