"""The cache of tools. It needs only the standard library, because it also holds the Python packages."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from lab import LabError

ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gatehouse-kueue"

_held_locks: ContextVar[tuple[int, ...]] = ContextVar("held_locks", default=())


def fingerprint(*parts: str) -> str:
    """Return a short name that changes whenever one of the parts does."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


@contextmanager
def locked(lock_file: Path) -> Iterator[None]:
    """Hold a lock between processes. The kernel releases it if the holder is killed."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    with lock_file.open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        outer = _held_locks.set((*_held_locks.get(), handle.fileno()))
        try:
            yield
        finally:
            _held_locks.reset(outer)


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """Return the cache folder `name`, calling `fill` on it first unless an earlier run completed it.

    The folder is filled in place and then marked, since virtual and conda environments cannot be moved.
    """
    folder = ROOT / name
    marker = folder / ".complete"
    if marker.exists():
        return folder
    with locked(ROOT / "locks" / name):
        if not marker.exists():
            report(f"setting up {name}")
            started = time.monotonic()
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            fill(folder)
            marker.touch()
            report(f"{name} is ready ({time.monotonic() - started:.0f} s)")
    return folder


def report(progress: str) -> None:
    """Show progress on standard error, which keeps the output of `lab run` clean."""
    sys.stderr.write(f"lab: {progress}\n")


def run_quietly(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Run a set-up command and return its output. What it says on standard error is shown only if it fails.

    The command shares this thread's locks: if it outlives a killed run, the next run waits for it.
    """
    locks = _held_locks.get()
    result = subprocess.run(command, cwd=cwd, env=env, pass_fds=locks, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise LabError(f"`{' '.join(map(str, command))}` failed:\n{result.stdout}{result.stderr}")
    return result.stdout
