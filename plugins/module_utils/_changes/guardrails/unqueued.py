"""The policy that refuses new work which Kueue has given no queue, and which would so run outside the quota.

Kueue labels work only while it knows a LocalQueue named `default`, and anyone in the namespace may delete that. The
policy acts only where a switch's ClusterRole says that admission is on, so the write that rolls back also ends it.
"""

from __future__ import annotations

from collections.abc import Collection

from ..._base.names import MANAGER
from ..._base.objects import JSON
from ..._kueue.kinds import DEPLOYMENT, KINDS, POD, STATEFUL_SET
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE, QUEUE_LABEL
from ..._records.closure import creation_rules
from ..._records.names import CLOSED_LABEL, STANDING_LABEL, SWITCH_LISTED_LABEL, QueueNames
from ..._records.switch.conditions import HAS_A_QUEUE_LABEL, IS_PART_OF_A_JOB, must_queue_tests
from ..._records.switch.owners import OWNER_REFERENCES
from .cel import literal


def unqueued_policy(names: QueueNames, frameworks: Collection[str]) -> JSON:
    """Build the policy's spec for the kinds that Kueue labels. It must never cover a kind that Kueue leaves alone."""
    kinds = [kind for kind in KINDS.values() if kind.framework in frameworks]
    # Kueue labels nothing that such a kind owns, apart from the Pods of a service that has no label itself.
    parents = [kind.kind for kind in kinds]
    parents_of_pods = [kind.kind for kind in kinds if kind not in (DEPLOYMENT, STATEFUL_SET)]
    has_a_parent = (
        f"{OWNER_REFERENCES}.exists(o, o.kind in "
        f'(request.kind.kind == "{POD.kind}" ? {literal(parents_of_pods)} : {literal(parents)}))'
    )
    variables = must_queue_tests()
    selector = {
        "matchLabels": {names.managed_label: "true"},
        "matchExpressions": [
            {"key": STANDING_LABEL, "operator": "Exists"},
            {"key": SWITCH_LISTED_LABEL, "operator": "DoesNotExist"},
            # There another policy refuses it, and says that a run is under way.
            {"key": CLOSED_LABEL, "operator": "DoesNotExist"},
        ],
    }
    message = (
        f"Kueue gave this work no queue, so it would run outside the quota. If the LocalQueue {DEFAULT_LOCAL_QUEUE} "
        f"is missing here, the operator has to run {MANAGER}.enroll. Else try again, or set the label {QUEUE_LABEL}."
    )
    return {
        "failurePolicy": "Ignore",
        "matchConstraints": {"resourceRules": creation_rules(kinds), "namespaceSelector": selector},
        "matchConditions": [
            {"name": "unqueued", "expression": f"!({HAS_A_QUEUE_LABEL} || {IS_PART_OF_A_JOB} || {has_a_parent})"}
        ],
        "variables": [{"name": name, "expression": test} for name, test in variables.items()],
        "validations": [
            {
                "expression": f"!({' && '.join(f'variables.{name}' for name in variables)})",
                "message": message,
                "reason": "Forbidden",
            }
        ],
    }
