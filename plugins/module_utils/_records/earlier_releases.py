"""Read what only earlier releases stored in a cluster. Nothing writes these forms, and the next change replaces them.

The older versions of a record or an annotation need no code here: `decode` opens them, with defaults for newer keys.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection

from .._base.names import MANAGER
from .._base.objects import JSON, annotations_of, dig
from .._kueue.chart import is_for_work
from .names import OWN_TOKEN_ANNOTATION

# In version 0.1.0, each deployment that was off had match conditions of its own, each with up to 1,000 namespaces.
# One that was on had no condition and no switch.
_OFF_CONDITION = re.compile(rf"(?P<deployment>[^.]+)\.{re.escape(MANAGER)}/off-\d+")
_NAMESPACE_LIST = re.compile(r"\[.*?\]")


def is_off_condition(name: str) -> bool:
    """Whether a match condition of this name is one that switched a deployment off."""
    return bool(_OFF_CONDITION.fullmatch(name))


def namespaces_in_off_conditions(hook: JSON) -> dict[str, set[str]]:
    """The namespaces that such conditions let past one webhook, by deployment."""
    found: dict[str, set[str]] = defaultdict(set)
    for condition in hook.get("matchConditions", []):
        name, namespaces = _OFF_CONDITION.fullmatch(condition["name"]), _NAMESPACE_LIST.search(condition["expression"])
        if name and namespaces:
            found[name["deployment"]].update(json.loads(namespaces[0]))
    return found


def has_off_conditions(configuration: JSON, deployment: str, namespaces: Collection[str]) -> bool:
    """Whether such conditions let exactly these namespaces of the deployment past every webhook for work."""
    hooks = filter(is_for_work, dig(configuration, "webhooks", default=[]))
    return all(namespaces_in_off_conditions(hook).get(deployment) == {*namespaces} for hook in hooks)


def has_first_conditions(hook: JSON) -> bool:
    """Whether a webhook has version 1 of the conditions. They obey any switch, but know fewer kinds of older work."""
    names = {condition["name"] for condition in hook.get("matchConditions", [])}
    return {f"{MANAGER}/switch-v1", f"{MANAGER}/older-work-v1"} <= names


def has_first_alerts(monitor: JSON | None) -> bool:
    """Whether the ServiceMonitor came with the first set of alerts: it names the token's file, and has no mark."""
    names_token_file = any("bearerTokenFile" in each for each in dig(monitor, "spec", "endpoints", default=[]))
    return names_token_file and OWN_TOKEN_ANNOTATION not in annotations_of(monitor)
