"""Start a call now and take its answer later, so that independent requests share a round trip."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import ParamSpec, TypeVar

Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")


def in_background(
    call: Callable[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Future[Answer]:
    """Make the call on a thread of its own. The future's `result()` returns or raises what the call does.

    Nothing waits for a call whose result is not asked for, so this is for reads. Writes go through `concurrently`.
    """
    outcome: Future[Answer] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call(*args, **kwargs))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=[attempt], daemon=True).start()
    return outcome
