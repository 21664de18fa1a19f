"""Append events to a file, one JSON line each, for a log agent to count."""

from __future__ import annotations

import json
import os
from functools import partial

from .errors import InvalidInput
from .files import PRIVATE_MODE
from .objects import JSON


def append_event(path: str, event: JSON, outcome: str) -> None:
    """Append one event. A new log is private. `outcome` starts the message if the file cannot be written."""
    try:
        # One unbuffered write in append mode, so that the lines of concurrent writers do not mix.
        with open(path, "ab", buffering=0, opener=partial(os.open, mode=PRIVATE_MODE)) as log:
            log.write(json.dumps(event).encode() + b"\n")
    except OSError as error:
        raise InvalidInput(
            f"{outcome}, but event_log {path!r} cannot be written: {error.strerror}. "
            "Name a writable file in a folder that exists."
        ) from None
