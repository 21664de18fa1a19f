"""The supervisor's child processes."""

import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab import LabError
from lab.processes import ProcessRecords
from lab.state import State

Child = subprocess.Popen[bytes]

# Collect garbage rarely, up to a bound: a lab is short of CPU rather than of memory.
GO_RUNTIME = {
    "GOGC": "400",
    "GOMEMLIMIT": os.environ.get("KUEUE_LAB_MEMORY", "3GiB"),
    "GOMAXPROCS": os.environ.get("KUEUE_LAB_THREADS", ""),
}


class Children:
    """Starts processes, each with a log and a record, and ends them all."""

    def __init__(self, state: State) -> None:
        """Keep the logs and the records in `state`."""
        self._state = state
        self._records = ProcessRecords(state.processes)
        self._started: list[Child] = []
        self._closed = False
        self._lock = threading.Lock()

    def start(self, name: str, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Child:
        """Start a process. It inherits no variable, so it cannot find its way to another cluster."""
        environment = {"HOME": str(self._state.runtime), **GO_RUNTIME, **(env or {})}
        with self._lock, self._state.log(name).open("ab") as log:
            if self._closed:
                raise LabError(f"{name} cannot start, because the cluster is stopping")
            child = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
            self._started.append(child)
            self._records.add(name, child.pid)
        return child

    def log(self, name: str) -> Path:
        """Return the log that all processes of this name share."""
        return self._state.log(name)

    def kill_all(self) -> None:
        """End every child at once, and start no more. A lab holds nothing worth an orderly shutdown."""
        with self._lock:
            self._closed = True
        for child in self._started:
            child.kill()
        for child in self._started:
            child.wait()
