"""The policies for one declaration.

They look only at work that queues, so what a rollback lets past Kueue gets past them too.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from ..._base.names import MANAGED_BY_LABEL, MANAGER, ours
from ..._base.objects import JSON, dig, grouped
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, PRIORITY_CLASS, Key, Resource
from ..._inventory.declaration import DENY, WARN, Declaration
from ..._records.closure import UNQUEUED_POLICY_NAME
from ..._records.names import CANARY_LABEL, RECORD_LABEL, QueueNames
from .cel import Rule, literal
from .priorities import CLASS_IS_KEPT, WORK, class_rules, pod_class_rules
from .unqueued import unqueued_policy

GUARDRAIL_LABELS = {RECORD_LABEL: "guardrail"}
_API = "admissionregistration.k8s.io/v1"
POLICY = Resource(_API, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", namespaced=False)
BINDING = Resource(_API, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", namespaced=False)
# A denial cannot be a warning too.
_ACTIONS = {WARN: ["Warn", "Audit"], DENY: ["Deny", "Audit"]}
CLASSES_POLICY_NAME = "gatehouse-kueue-classes"


def guardrail_objects(declared: Declaration, frameworks: Collection[str]) -> dict[Key, JSON]:
    """Build each guardrail's ValidatingAdmissionPolicy, and then its binding. Kueue integrates those `frameworks`."""
    enrolled = {
        "matchLabels": {declared.names.managed_label: "true"},
        "matchExpressions": [{"key": CANARY_LABEL, "operator": "DoesNotExist"}],
    }
    objects = unqueued_objects(declared.names, frameworks)
    if declared.enforces_classes:
        classes = _policy(WORK, ["CREATE", "UPDATE"], enrolled, class_rules(declared))
        objects |= _with_binding(CLASSES_POLICY_NAME, classes, declared.guardrails or DENY)
    if declared.guardrails in _ACTIONS:
        priority = _policy(WORK, ["CREATE", "UPDATE"], enrolled, pod_class_rules(declared))
        policies = {
            "priority": priority
            | {"paramKind": {"apiVersion": PRIORITY_CLASS.api_version, "kind": PRIORITY_CLASS.kind}},
            "local-queues": _policy([LOCAL_QUEUE], ["CREATE"], enrolled, [_local_queue_rule(declared)]),
            "queues-in-use": _policy([CLUSTER_QUEUE], ["DELETE"], None, [_deletion_rule(declared)]),
        }
        for word, spec in policies.items():
            objects |= _with_binding(f"gatehouse-kueue-{word}", spec, str(declared.guardrails))
    return objects


def unqueued_objects(names: QueueNames, frameworks: Collection[str]) -> dict[Key, JSON]:
    """Build the one guardrail that every cluster gets."""
    return _with_binding(UNQUEUED_POLICY_NAME, unqueued_policy(names, frameworks), DENY) if frameworks else {}


def _with_binding(name: str, spec: JSON, level: str) -> dict[Key, JSON]:
    metadata = {"labels": ours()["labels"] | GUARDRAIL_LABELS}
    binding: JSON = {"policyName": name, "validationActions": _ACTIONS[level]}
    if "paramKind" in spec:
        # The policy is asked once for each object of that kind.
        binding["paramRef"] = {"selector": {}, "parameterNotFoundAction": "Allow"}
    return {
        Key(POLICY, name): {"metadata": metadata, "spec": spec},
        Key(BINDING, name): {"metadata": metadata, "spec": binding},
    }


def keeps_classes(policy: JSON) -> bool:
    """Whether a policy keeps any priority class for certain namespaces."""
    rules = dig(policy, "spec", "validations", default=())
    return any(CLASS_IS_KEPT in rule.get("messageExpression", "") for rule in rules)


def _policy(kinds: Sequence[Resource], operations: list[str], namespaces: JSON | None, rules: Iterable[Rule]) -> JSON:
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


def _local_queue_rule(declared: Declaration) -> Rule:
    """Build the rule against a LocalQueue that points to another team's ClusterQueue.

    The label alone proves nothing. But whoever may relabel a namespace decides its queue anyway.
    """
    role = f'namespaceObject.metadata.labels[?"{declared.names.role_label}"].orValue("")'
    is_enrolling = (
        f'object.metadata.?labels[?"{MANAGED_BY_LABEL}"].orValue("") == "{MANAGER}" && authorizer.group("")'
        '.resource("namespaces").namespace(request.namespace).name(request.namespace).check("patch").allowed()'
    )
    roles = literal(declared.to_publish.role_of_queue)
    return Rule(
        f"{roles}[?object.spec.clusterQueue].orValue({role}) == {role} || {is_enrolling}",
        '"ClusterQueue " + object.spec.clusterQueue + " is not the queue of the namespace " + request.namespace'
        ' + ". Point the LocalQueue to that one."',
    )


def _deletion_rule(declared: Declaration) -> Rule:
    work = " + ".join(f"oldObject.?status.?{count}Workloads.orValue(0)" for count in ("pending", "reserving"))
    return Rule(
        f"!(oldObject.metadata.name in {literal([*declared.to_publish.role_of_queue])}) || {work} == 0",
        '"Work waits or runs in ClusterQueue " + oldObject.metadata.name + ". Let it finish, then take the queue '
        'out of the inventory and run gatehouse.kueue.rollout."',
    )
