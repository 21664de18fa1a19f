"""Mask the values of a change that may be secret, and still show which of them change."""

from __future__ import annotations

from typing import Any

from .._base.names import LAST_APPLIED_ANNOTATION
from .._base.private import Private, private_except
from .._kube import Change
from .secrets import MASK

# No digest tells two values apart, since a short password can be guessed from one.
CHANGED_MASK = f"{MASK} (changed)"


def masked_change(change: Change) -> Change:
    before, after = _marked(change.before), _marked(change.after)
    return Change(change.subject, _masked(before, None), _masked(after, before))


def _marked(value: Any, key: str = "") -> Any:
    """Mark each literal `env` value at any depth, and kubectl's copy of the whole object, which repeats them."""
    if key == LAST_APPLIED_ANNOTATION:
        return Private(value)
    if key == "env" and isinstance(value, list):
        return [private_except(variable, [("name",), ("valueFrom",)]) for variable in value]
    if key == "env" and isinstance(value, dict):
        return private_except(value, [])
    if isinstance(value, dict):
        return {name: _marked(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_marked(item) for item in value]
    return value


def _masked(value: Any, earlier: Any) -> Any:
    """Replace each private value with a mask. `earlier` is what stood in the same place before the change."""
    if isinstance(value, Private):
        return MASK if earlier is None or earlier == value else CHANGED_MASK
    if isinstance(value, dict):
        earlier_fields = earlier if isinstance(earlier, dict) else {}
        return {key: _masked(item, earlier_fields.get(key)) for key, item in value.items()}
    if isinstance(value, list):
        earlier_items = _by_identity(earlier) if isinstance(earlier, list) else {}
        return [_masked(item, earlier_items.get(identity)) for identity, item in _by_identity(value).items()]
    return value


def _by_identity(items: list[Any]) -> dict[tuple[str, int], Any]:
    """The items by their name, and by their position among those of the same name or of none."""
    counts: dict[str, int] = {}
    identified = {}
    for item in items:
        name = str(item.get("name", "")) if isinstance(item, dict) else ""
        counts[name] = counts.get(name, 0) + 1
        identified[name, counts[name]] = item
    return identified
