"""Append events to a file, one JSON line each, for a log agent to count."""

import json

from .errors import InvalidInput
from .objects import JSON


def append_event(path: str, event: JSON, outcome: str) -> None:
    """`outcome` starts the message if the file cannot be written."""
    try:
        # One unbuffered write in append mode, so that the lines of concurrent writers do not mix.
        with open(path, "ab", buffering=0) as log:
            log.write(json.dumps(event).encode() + b"\n")
    except OSError as error:
        raise InvalidInput(
            f"{outcome}, but event_log {path!r} cannot be written: {error.strerror}. "
            "Name a writable file in a folder that exists."
        ) from None
