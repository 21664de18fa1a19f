"""Records of the processes that a cluster started, so that those and no others are ever signalled."""

from contextlib import suppress
from pathlib import Path

import psutil

from lab.waiting import wait_until


class ProcessRecords:
    """One empty file for each process, named by its role, its id and its start time. Ids alone are reused."""

    def __init__(self, folder: Path) -> None:
        """Keep the records in `folder`."""
        self._folder = folder

    def add(self, role: str, pid: int) -> psutil.Process:
        """Record a child process that has just been started."""
        process = psutil.Process(pid)
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / f"{role}_{pid}_{_start_time(process)}").touch()
        return process

    def running(self, role: str = "*") -> list[psutil.Process]:
        """Return the recorded processes that still run."""
        processes = []
        for record in self._folder.glob(f"{role}_*"):
            _, pid, started = record.name.split("_")
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(int(pid))
                if _start_time(process) == started and is_alive(process):
                    processes.append(process)
        return processes


def is_alive(process: psutil.Process) -> bool:
    """Tell whether a process runs. One that has ended and waits for its parent does not."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for_exit(processes: list[psutil.Process]) -> None:
    """Wait until the processes have ended, and collect those that are children of this one."""
    wait_until(lambda: not any(map(is_alive, processes)), "the cluster's processes to end", timeout=30)
    psutil.wait_procs(processes, timeout=0)


def _start_time(process: psutil.Process) -> str:
    # Counted from boot, so that setting the clock does not change a process's identity.
    return f"{process.create_time() - psutil.boot_time():.2f}"
