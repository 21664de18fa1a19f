"""Helpers for the plain JSON that the API server speaks."""

from __future__ import annotations

import hashlib
import json
from typing import Any

JSON = dict[str, Any]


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
