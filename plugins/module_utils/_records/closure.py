"""The marks on a namespace whose LocalQueues are being changed, and the policy that refuses new work there meanwhile.

Kueue gives work its queue label only while it knows a LocalQueue named `default`. In the moment without one, work
would start outside the quota.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Self

from .._base.names import MANAGER, ours
from .._base.objects import JSON, annotations_of, dig, grouped, labels_of, name_of
from .._base.resources import LOCAL_QUEUE, NAMESPACE, Resource
from .._base.stored import Damaged, decode, encode
from .._kueue.kinds import KINDS
from .names import CLOSED_LABEL, MOVING_ANNOTATION, RECORD_LABEL
from .switch.conditions import HAS_A_QUEUE_LABEL, IS_PART_OF_A_JOB, new_work_tests

# A non-owner may create the policy and not change it, so other rules need another name.
POLICY_NAME = "gatehouse-kueue-closed-v1"
# The policy that refuses such work at any time, if it gets no queue.
UNQUEUED_POLICY_NAME = "gatehouse-kueue-unqueued"
PROBE_NAME = "gatehouse-kueue-probe"
UNMARKED: JSON = {"metadata": {"labels": {CLOSED_LABEL: None}, "annotations": {MOVING_ANNOTATION: None}}}
_METADATA = {"labels": ours()["labels"] | {RECORD_LABEL: "closure"}}


class ClosedTo(StrEnum):
    """The new work that a namespace refuses. Each is a value of the label."""

    UNQUEUED = auto()
    ALL = auto()

    @property
    def mark(self) -> JSON:
        return {"metadata": {"labels": {CLOSED_LABEL: self.value}}}


@dataclass(frozen=True)
class MoveNote:
    """The LocalQueues of a namespace that moves. From it, the next run restores those that a killed run deleted."""

    local_queues: list[JSON]

    @classmethod
    def of(cls, namespace: JSON) -> Self:
        text = annotations_of(namespace).get(MOVING_ANNOTATION)
        if not text:
            return cls([])
        origin = f"The annotation {MOVING_ANNOTATION} of Namespace {name_of(namespace)}"
        note = decode(cls, text, origin)
        if not all(dig(each, "metadata", "name") and dig(each, "spec", "clusterQueue") for each in note.local_queues):
            raise Damaged(f"{origin} is damaged: a LocalQueue lacks its name or its ClusterQueue.")
        return note

    @property
    def mark(self) -> JSON:
        return {"metadata": {"annotations": {MOVING_ANNOTATION: encode(self)}}}


def is_marked(namespace: JSON | None) -> bool:
    """Whether a run is changing the namespace's LocalQueues, or was killed while it did."""
    return CLOSED_LABEL in labels_of(namespace) or MOVING_ANNOTATION in annotations_of(namespace)


def policy_binding() -> JSON:
    return {"metadata": _METADATA, "spec": {"policyName": POLICY_NAME, "validationActions": ["Deny"]}}


def policy() -> JSON:
    """Build the ValidatingAdmissionPolicy. It sees only closed namespaces, and only what the switch sends to Kueue.

    It also refuses two probes, by which a run learns that the policy is in force without the right to create Jobs.
    """

    is_probe = f"request.kind.kind in {json.dumps([NAMESPACE.kind, LOCAL_QUEUE.kind])}"
    takes_queued = f'namespaceObject.metadata.labels["{CLOSED_LABEL}"] == "{ClosedTo.UNQUEUED}"'
    will_wait = f"{takes_queued} && {HAS_A_QUEUE_LABEL}"
    conditions, is_exempt = new_work_tests()
    rules = creation_rules(KINDS.values())
    rules += [_creating([kind]) | {"resourceNames": [PROBE_NAME]} for kind in (NAMESPACE, LOCAL_QUEUE)]
    validation = {
        "expression": f"!({is_probe}) && ({IS_PART_OF_A_JOB} || {will_wait} || {is_exempt})",
        "message": (
            "The queue of this namespace is being changed. Try again in a moment. If this lasts, a run of "
            f"{MANAGER} was cut short, and its operator has to run it again."
        ),
        "reason": "Forbidden",
    }
    spec = {
        "failurePolicy": "Fail",
        "matchConstraints": {
            "resourceRules": rules,
            "namespaceSelector": {"matchExpressions": [{"key": CLOSED_LABEL, "operator": "Exists"}]},
        },
        "matchConditions": [{"name": name, "expression": f"{is_probe} || {test}"} for name, test in conditions.items()],
        "validations": [validation],
    }
    return {"metadata": _METADATA, "spec": spec}


def creation_rules(kinds: Iterable[Resource]) -> list[JSON]:
    """Build the rules of an admission policy that match the creation of these kinds."""
    return [_creating(same) for same in grouped(kinds, lambda kind: kind.group).values()]


def _creating(kinds: Sequence[Resource]) -> JSON:
    """Build the rule that matches the creation of these kinds, which share an API group."""
    plurals = [kind.plural for kind in kinds]
    return {"apiGroups": [kinds[0].group], "apiVersions": ["*"], "operations": ["CREATE"], "resources": plurals}
