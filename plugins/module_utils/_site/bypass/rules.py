"""Let a switched-off deployment's standing namespaces past Kueue's webhooks.

Removing their labels would strand the Jobs that wait there. A match condition is judged by the API server, so new
work that names no queue starts even while Kueue is down, and the controller goes on admitting what waits.
"""

import json
from collections.abc import Sequence

from ..._base.names import MANAGER
from ..._base.objects import JSON, dig
from ..._kueue.chart import is_for_work
from ..._kueue.labels import QUEUE_LABEL, SUSPENDING_PARENT_ANNOTATION

# The API server takes expressions of up to 100,000 characters.
_NAMESPACES_PER_CONDITION = 1000


def _carries(obj: str, part: str, key: str) -> str:
    return f'({obj} != null && has({obj}.metadata.{part}) && "{key}" in {obj}.metadata.{part})'


# The Pods of a managed StatefulSet carry only the annotation when they are created.
_IS_KUEUES = " || ".join(
    [
        _carries("object", "labels", QUEUE_LABEL),
        _carries("oldObject", "labels", QUEUE_LABEL),
        _carries("object", "annotations", SUSPENDING_PARENT_ANNOTATION),
    ]
)


def with_bypass(configuration: JSON, deployment: str, namespaces: Sequence[str]) -> JSON:
    """The wanted webhooks. No namespaces means no bypass. The conditions of others stay."""
    ordered = sorted(namespaces)
    conditions = [
        {
            "name": f"{_name_start(deployment)}{start // _NAMESPACES_PER_CONDITION}",
            "expression": (
                f"!(request.namespace in {json.dumps(ordered[start : start + _NAMESPACES_PER_CONDITION])})"
                f" || {_IS_KUEUES}"
            ),
        }
        for start in range(0, len(ordered), _NAMESPACES_PER_CONDITION)
    ]
    return {"webhooks": [_with_conditions(hook, deployment, conditions) for hook in configuration.get("webhooks", [])]}


def has_bypass(configuration: JSON | None, deployment: str) -> bool:
    return any(
        condition["name"].startswith(_name_start(deployment))
        for hook in dig(configuration, "webhooks", default=[])
        for condition in hook.get("matchConditions", [])
    )


def _name_start(deployment: str) -> str:
    return f"{deployment}.{MANAGER}/off-"


def _with_conditions(hook: JSON, deployment: str, ours: list[JSON]) -> JSON:
    if not is_for_work(hook):
        return hook
    existing = hook.get("matchConditions", [])
    others = [condition for condition in existing if not condition["name"].startswith(_name_start(deployment))]
    if [condition for condition in existing if condition not in others] == ours:
        return hook
    return hook | {"matchConditions": [*others, *ours] or None}
