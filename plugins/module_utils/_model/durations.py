"""Options that are a number of seconds."""

from __future__ import annotations

from .._errors import raise_faults
from .._json import JSON


def require_seconds(options: JSON, **least: int) -> None:
    raise_faults(
        f"{name} is {options[name]}. Give {seconds} or more, in seconds."
        for name, seconds in least.items()
        if options[name] < seconds
    )
