"""Compare a live object with what is wanted of it.

A wanted object names only the fields that matter. A null asks that the field is absent. A list is wanted whole,
but its items may carry further fields, because the server adds defaults there.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .objects import JSON


def merge_patch(live: JSON, wanted: JSON) -> JSON:
    """The smallest JSON merge patch that makes the live object satisfy the wanted one."""
    patch: JSON = {}
    for key, value in wanted.items():
        current = live.get(key)
        if satisfies(current, value):
            continue
        if isinstance(value, dict) and isinstance(current, dict):
            patch[key] = merge_patch(current, value)
        else:
            patch[key] = without_nulls(value)
    return patch


def satisfies(live: object, wanted: object) -> bool:
    if isinstance(wanted, dict):
        if live is None:
            return bool(wanted) and all(satisfies(None, value) for value in wanted.values())
        return isinstance(live, dict) and all(satisfies(live.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(live, list) and len(live) == len(wanted) and all(map(satisfies, live, wanted))
    return live == wanted


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value]
    return value


def exactly(wanted: JSON, live: JSON | None) -> JSON:
    """Make a patch that leaves these keys and no others."""
    return dict.fromkeys(live or {}) | wanted


def with_removals(wanted: Any, applied: Any) -> Any:
    """What is wanted, with a null for each field that was applied before and is no longer wanted."""
    if isinstance(wanted, dict) and isinstance(applied, dict):
        return dict.fromkeys(applied) | {key: with_removals(value, applied.get(key)) for key, value in wanted.items()}
    if isinstance(wanted, list) and isinstance(applied, list) and len(wanted) == len(applied):
        return [*map(with_removals, wanted, applied)]
    return wanted


def overwritten(live: JSON, wanted: JSON) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """The path, the present value and the next one of each field that is set and that the patch would change."""
    for key, value in wanted.items():
        present = live.get(key)
        if isinstance(value, dict) and isinstance(present, dict):
            yield from (((key, *path), now, after) for path, now, after in overwritten(present, value))
        elif present is not None and not satisfies(present, value):
            yield (key,), present, without_nulls(value)
