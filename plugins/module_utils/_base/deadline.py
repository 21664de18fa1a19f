"""Give up on a call to a service that the task can do without."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from .background import in_background

Answer = TypeVar("Answer")


def call_within(seconds: float, call: Callable[[], Answer]) -> Answer:
    """Return or raise what the call does, or raise TimeoutError once the time is up.

    A thread makes the call, since a socket's timeout bounds neither a name lookup nor a reply that trickles in.
    """
    return in_background(call).result(seconds)
