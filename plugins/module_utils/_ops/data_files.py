"""Read a file of users' data. Nothing in it is templated."""

from __future__ import annotations

import os
import platform

from .._errors import InvalidInput
from .._json import JSON
from .._model.documents import decoded, parse_mapping
from .._model.limits import MAX_BYTES


def read_data_file(path: str, option: str) -> JSON:
    origin = f"{option} {os.path.abspath(path)}"
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(
            f"{origin} cannot be read: {error.strerror}. Name a file on {platform.node()}, where this task runs."
        ) from None
    if len(content) > MAX_BYTES:
        raise InvalidInput(f"{origin} is over 16 MiB. Make it smaller.")
    return parse_mapping(decoded(content, origin), origin)
