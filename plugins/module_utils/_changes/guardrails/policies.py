"""The policies for one declaration.

They look only at work that queues, so what a rollback lets past Kueue gets past them too.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..._base.names import MANAGED_BY_LABEL, MANAGER, ours
from ..._base.objects import JSON, dig, grouped
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, WORKLOAD, Key, Resource
from ..._inventory.declaration import DENY, OFF, WARN, Declaration
from ..._kueue.kinds import BUILT_IN_SERVICES, KINDS, POD
from ..._kueue.labels import PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ..._records.names import CANARY_LABEL, RECORD_LABEL
from ..._records.switch.conditions import IS_FROM_A_CONTROLLER, is_a_queued_service

GUARDRAIL_LABELS = {RECORD_LABEL: "guardrail"}
_API = "admissionregistration.k8s.io/v1"
POLICY = Resource(_API, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", namespaced=False)
BINDING = Resource(_API, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", namespaced=False)
# A denial cannot be a warning too.
_ACTIONS = {WARN: ["Warn", "Audit"], DENY: ["Deny", "Audit"]}
_CLASS_IS_KEPT = " is not for the namespace "


class _Rule(NamedTuple):
    """One validation of a policy, as two CEL expressions."""

    allowed: str
    message: str


def guardrail_objects(declared: Declaration) -> dict[Key, JSON]:
    """Build each guardrail's ValidatingAdmissionPolicy, and then its binding."""
    if declared.guardrails == OFF:
        return {}
    enrolled = {
        "matchLabels": {declared.names.managed_label: "true"},
        "matchExpressions": [{"key": CANARY_LABEL, "operator": "DoesNotExist"}],
    }
    work = [*dict.fromkeys([*KINDS.values(), *BUILT_IN_SERVICES, WORKLOAD])]
    policies = {
        "priority": _policy(work, ["CREATE", "UPDATE"], enrolled, _priority_rules(declared)),
        "local-queues": _policy([LOCAL_QUEUE], ["CREATE"], enrolled, [_local_queue_rule(declared)]),
        "queues-in-use": _policy([CLUSTER_QUEUE], ["DELETE"], None, [_deletion_rule(declared)]),
    }
    objects = {}
    metadata = {"labels": ours()["labels"] | GUARDRAIL_LABELS}
    for word, spec in policies.items():
        name = f"gatehouse-kueue-{word}"
        binding = {"policyName": name, "validationActions": _ACTIONS[declared.guardrails]}
        objects[Key(POLICY, name)] = {"metadata": metadata, "spec": spec}
        objects[Key(BINDING, name)] = {"metadata": metadata, "spec": binding}
    return objects


def keeps_classes(policy: JSON) -> bool:
    """Whether a policy keeps any priority class for certain namespaces."""
    rules = dig(policy, "spec", "validations", default=())
    return any(_CLASS_IS_KEPT in rule.get("messageExpression", "") for rule in rules)


def _policy(kinds: Sequence[Resource], operations: list[str], namespaces: JSON | None, rules: Iterable[_Rule]) -> JSON:
    """Build a ValidatingAdmissionPolicy.

    An object that an expression cannot read is let through: a guardrail must not cause an outage.
    """
    matched = [
        {"apiGroups": [group], "apiVersions": ["*"], "operations": operations, "resources": [k.plural for k in same]}
        for group, same in grouped(kinds, lambda kind: kind.group).items()
    ]
    return {
        "failurePolicy": "Ignore",
        "matchConstraints": {"resourceRules": matched} | ({"namespaceSelector": namespaces} if namespaces else {}),
        "validations": [
            {"expression": rule.allowed, "messageExpression": rule.message, "reason": "Forbidden"} for rule in rules
        ],
    }


def _priority_rules(declared: Declaration) -> Iterator[_Rule]:
    def label(obj: str, key: str) -> str:
        return f'{obj}.?metadata.?labels[?"{key}"].orValue("")'

    def workload_class(obj: str) -> str:
        """Build the CEL for an object's WorkloadPriorityClass. A service's Pods can have it from their template."""
        in_template = f'dyn({obj}).?spec.?template.?metadata.?labels[?"{PRIORITY_CLASS_LABEL}"]'
        return f'{obj}.?metadata.?labels[?"{PRIORITY_CLASS_LABEL}"].or({in_template}).orValue("")'

    def pod_class(obj: str) -> str:
        spec = f"dyn({obj}).?spec"
        return f'{spec}.?priorityClassName.or({spec}.?template.?spec.?priorityClassName).orValue("")'

    def is_unchanged(field: Callable[[str], str]) -> str:
        return f"oldObject != null && {field('oldObject')} == {field('object')}"

    # The Pods of work that exists are not to be refused.
    is_a_part = f'request.kind.kind in ["Pod", "ReplicaSet"] && {IS_FROM_A_CONTROLLER}'
    is_exempt = f'{is_a_part} || {label("object", QUEUE_LABEL)} == "" && !{is_a_queued_service()}'
    users = {
        declared.names.priority_class(name): each.namespaces
        for name, each in declared.classes.items()
        if each.namespaces is not None
    }
    if users:
        is_theirs = (
            'it == request.namespace || it.endsWith("*") && request.namespace.startsWith(it.substring(0, size(it) - 1))'
        )
        asked = workload_class("object")
        may_use = f'{_cel(users)}[?{asked}].orValue(["*"]).exists(it, {is_theirs})'
        yield _Rule(
            f"{is_exempt} || {is_unchanged(workload_class)} || {may_use}",
            f'"The class " + {asked} + "{_CLASS_IS_KEPT}" + request.namespace + ". Use another class."',
        )
    is_for_system = '" is for the cluster\'s own parts, and would put this work first in its queue. Remove it."'
    yield _Rule(
        f'{is_exempt} || {is_unchanged(pod_class)} || !{pod_class("object")}.startsWith("system-")',
        f'"The PriorityClass " + {pod_class("object")} + {is_for_system}',
    )
    # A kind with several pod templates has each somewhere else, so it is judged by its Workload.
    several = [kind.kind for kind in KINDS.values() if kind.pod_template is None and kind is not POD]
    taken = 'dyn(object).?spec.?priorityClassRef.?name.orValue("")'
    yield _Rule(
        f'request.kind.kind != "{WORKLOAD.kind}" || oldObject != null || !{taken}.startsWith("system-")'
        f" || !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in {_cel(several)})",
        f'"The PriorityClass " + {taken} + {is_for_system}',
    )


def _local_queue_rule(declared: Declaration) -> _Rule:
    """Build the rule against a LocalQueue that points to another team's ClusterQueue.

    The label alone proves nothing. But whoever may relabel a namespace decides its queue anyway.
    """
    role = f'namespaceObject.metadata.labels[?"{declared.names.role_label}"].orValue("")'
    is_enrolling = (
        f'object.metadata.?labels[?"{MANAGED_BY_LABEL}"].orValue("") == "{MANAGER}" && authorizer.group("")'
        '.resource("namespaces").namespace(request.namespace).name(request.namespace).check("patch").allowed()'
    )
    roles = _cel(declared.to_publish.role_of_queue)
    return _Rule(
        f"{roles}[?object.spec.clusterQueue].orValue({role}) == {role} || {is_enrolling}",
        '"ClusterQueue " + object.spec.clusterQueue + " is not the queue of the namespace " + request.namespace'
        ' + ". Point the LocalQueue to that one."',
    )


def _deletion_rule(declared: Declaration) -> _Rule:
    work = " + ".join(f"oldObject.?status.?{count}Workloads.orValue(0)" for count in ("pending", "reserving"))
    return _Rule(
        f"!(oldObject.metadata.name in {_cel([*declared.to_publish.role_of_queue])}) || {work} == 0",
        '"Work waits or runs in ClusterQueue " + oldObject.metadata.name + ". Let it finish, then take the queue '
        'out of the inventory and run gatehouse.kueue.rollout."',
    )


def _cel(value: object) -> str:
    """Write a value as a CEL literal. JSON's lists, maps and strings are CEL's too."""
    return json.dumps(value, sort_keys=True)
