"""Helpers for the plain JSON that the API server speaks."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, TypeVar

JSON = dict[str, Any]
Item = TypeVar("Item")
Group = TypeVar("Group")


def dig(document: object, *path: str, default: Any = None) -> Any:
    """Follow keys through nested mappings; a missing key or a null gives the default."""
    for key in path:
        if not isinstance(document, dict):
            return default
        document = document.get(key)
    return default if document is None else document


def merged(base: JSON, overlay: JSON) -> JSON:
    """Merge as RFC 7386 does: mappings merge, a null removes its key, and anything else replaces."""
    result = dict(base)
    for key, value in overlay.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            below = result.get(key)
            result[key] = merged(below if isinstance(below, dict) else {}, value)
        else:
            result[key] = value
    return result


def fingerprint(*parts: object) -> str:
    """A short digest that changes when, and only when, the parts do."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def name_of(obj: JSON) -> str:
    return str(obj["metadata"]["name"])


def namespace_of(obj: JSON) -> str:
    return str(obj["metadata"]["namespace"])


def uid_of(obj: JSON) -> str:
    return str(obj["metadata"]["uid"])


def labels_of(obj: JSON | None) -> dict[str, str]:
    return dict(dig(obj, "metadata", "labels", default={}))


def annotations_of(obj: JSON | None) -> dict[str, str]:
    return dict(dig(obj, "metadata", "annotations", default={}))


def has_controller(obj: JSON) -> bool:
    return any(owner.get("controller") for owner in dig(obj, "metadata", "ownerReferences", default=()))


def is_terminating(obj: JSON) -> bool:
    return dig(obj, "metadata", "deletionTimestamp") is not None


def condition_of(obj: JSON | None, kind: str) -> JSON:
    """The status condition of that type, or an empty mapping."""
    conditions: list[JSON] = dig(obj, "status", "conditions", default=[])
    return next((condition for condition in conditions if condition.get("type") == kind), {})


def has_condition(obj: JSON | None, kind: str) -> bool:
    return condition_of(obj, kind).get("status") == "True"


def now() -> str:
    return timestamp(datetime.now(UTC))


def timestamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_since(timestamp: str, now: datetime | None = None) -> int:
    return max(0, int(((now or datetime.now(UTC)) - datetime.fromisoformat(timestamp)).total_seconds()))


def helm_release_of(obj: JSON | None) -> tuple[str | None, str | None]:
    """The namespace and the name of the release that made the object."""
    annotations = annotations_of(obj)
    return annotations.get("meta.helm.sh/release-namespace"), annotations.get("meta.helm.sh/release-name")


def grouped(items: Iterable[Item], key: Callable[[Item], Group]) -> dict[Group, list[Item]]:
    """The items by their key. Groups and items keep the order in which they came."""
    groups: dict[Group, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
