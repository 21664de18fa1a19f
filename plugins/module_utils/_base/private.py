"""Mark the values of a change that may be compared, and never printed."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Private:
    value: object = field(repr=False)


def private_except(value: object, public_paths: Collection[tuple[str, ...]]) -> object:
    """Mark each value that is not at or under one of the paths. The keys of mappings stay as they are."""
    if () in public_paths or value is None:
        return value
    if not isinstance(value, dict):
        return Private(value)
    return {
        key: private_except(item, [path[1:] for path in public_paths if path[0] == key]) for key, item in value.items()
    }
