"""Polling with a deadline."""

import time
from collections.abc import Callable

from lab import LabError


def wait_until(condition: Callable[[], object], what: str, *, timeout: float = 120) -> None:
    """Return as soon as `condition` is true. `what` completes the sentence "timed out waiting for"."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"timed out after {timeout:.0f} s waiting for {what}")
        time.sleep(0.05)
