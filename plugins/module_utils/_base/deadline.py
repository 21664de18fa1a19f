"""Give up on a call to a service that the task can do without."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Answer = TypeVar("Answer")


def call_within(seconds: float, call: Callable[[], Answer]) -> Answer:
    """Return or raise what the call does, or raise TimeoutError once the time is up.

    A thread makes the call, since a socket's timeout bounds neither a name lookup nor a reply that trickles in.
    """
    outcome: Future[Answer] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return outcome.result(seconds)
