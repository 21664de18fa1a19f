"""Wait for the cluster to reach a state."""

import time
from collections.abc import Callable

from .._base.errors import ClusterError

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 1.0


class TimedOut(ClusterError):
    pass


def wait_until(goal: str, obstacle: Callable[[], str | None], seconds: float) -> None:
    """Poll until nothing is in the way. `obstacle` says what still is, and the last answer explains a timeout."""
    deadline = time.monotonic() + seconds
    pause = _FIRST_PAUSE
    while reason := obstacle():
        if time.monotonic() >= deadline:
            raise TimedOut(f"Waited {seconds:g} seconds for {goal}: {reason.rstrip('.')}.")
        time.sleep(pause)
        pause = min(pause * 1.4, _LONGEST_PAUSE)
