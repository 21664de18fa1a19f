"""Wait for the cluster to reach a state."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextvars import ContextVar

from .._base.errors import ClusterError
from .prefetching import read_afresh

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 1.0
_QUIET_SECONDS = 15
# A line is repeated this often, so that a long wait does not look dead.
HEARTBEAT_SECONDS = 60

# Who is told what a long wait waits for.
progress_callback: ContextVar[Callable[[str], object]] = ContextVar("progress_callback", default=lambda _: None)


class TimedOut(ClusterError):
    pass


def wait_until(goal: str, obstacle: Callable[[], str | None], seconds: float) -> None:
    """Poll until nothing is in the way. `obstacle` says what still is, and the last answer explains a timeout."""
    started, pause, tell_after = time.monotonic(), _FIRST_PAUSE, float(_QUIET_SECONDS)
    while reason := obstacle():
        waited = time.monotonic() - started
        if waited >= seconds:
            raise TimedOut(f"Waited {seconds:g} seconds for {goal}: {reason.rstrip('.')}.")
        if waited >= tell_after:
            progress_callback.get()(f"Waiting for {goal}: {reason.rstrip('.')}.")
            tell_after = waited + HEARTBEAT_SECONDS
        read_afresh()
        time.sleep(pause)
        pause = min(pause * 1.4, _LONGEST_PAUSE)
