"""The options that say how the timekeeper runs."""

from __future__ import annotations

from .._base.objects import JSON
from .._records.timekeeper import AUTO, DEFAULT_IMAGE, DEFAULT_PUBLISH_LIMIT, MODES

PUBLISHING_OPTIONS: JSON = {
    "status_publish": {"type": "bool", "default": False},
    "status_publish_limit": {"type": "int", "default": DEFAULT_PUBLISH_LIMIT},
}
TIMEKEEPER_OPTIONS: JSON = {
    "timekeeper": {"type": "str", "choices": [*MODES], "default": AUTO},
    "timekeeper_image": {"type": "str", "default": DEFAULT_IMAGE},
    "timekeeper_minutes": {"type": "int", "default": 1},
    "timekeeper_pod": {"type": "dict", "default": {}},
    "timekeeper_prometheus": {
        "type": "dict",
        "options": {
            **{name: {"type": "str", "default": ""} for name in ("url", "username", "tenant")},
            "labels": {"type": "dict", "default": {}},
        },
    },
    **PUBLISHING_OPTIONS,
}
