"""The guardrails' rules on priority. They judge each place from which Kueue could read a Workload's priority."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..._base.resources import REPLICATION_CONTROLLER, WORKLOAD
from ..._inventory.declaration import Declaration
from ..._kueue.kinds import BUILT_IN_SERVICES, KINDS, OPERATED_KINDS, STATEFUL_SET
from ..._kueue.labels import PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ..._records.switch.conditions import is_queued_unlabelled
from ..._records.switch.owners import IS_FROM_A_CONTROLLER, OWNER_REFERENCES
from .cel import Rule, literal

_SERVICES = (*BUILT_IN_SERVICES, REPLICATION_CONTROLLER)
WORK = [*dict.fromkeys([*KINDS.values(), *_SERVICES, WORKLOAD])]
CLASS_IS_KEPT = " is not for the namespace "
_OWN, _OF_PODS = "metadata", "spec.?template.?metadata"


def class_rules(declared: Declaration) -> Iterator[Rule]:
    """Keep each WorkloadPriorityClass for its namespaces.

    Whether Kueue reads an object's label or that of its pod template depends on the integrations, so both are judged.
    """
    users = {declared.names.priority_class(name): namespaces for name, namespaces in declared.kept_classes.items()}
    for holder in (_OWN, _OF_PODS):

        def class_of(obj: str, holder: str = holder) -> str:
            return _label(obj, holder, PRIORITY_CLASS_LABEL)

        may_use = _is_among(f'{literal(users)}[?{class_of("object")}].orValue(["*"])')
        yield Rule(
            f"{may_use} || {_is_left_alone(class_of)}",
            f'"The class " + {class_of("object")} + "{CLASS_IS_KEPT}" + request.namespace + ". Use another class."',
        )


def pod_class_rules(declared: Declaration) -> Iterator[Rule]:
    """Refuse a PriorityClass that is higher than every class that the namespace may ask for.

    Kueue reads it where the work names no WorkloadPriorityClass. `params` is each PriorityClass in turn.
    """
    is_other = f"{_pod_class('object')} != params.metadata.name"
    is_for_system = '" is for the cluster\'s own parts, and would put this work first in its queue. Remove it."'
    yield Rule(
        f'{is_other} || !params.metadata.name.startsWith("system-") || {_is_left_alone(_pod_class)}',
        f'"The PriorityClass " + params.metadata.name + {is_for_system}',
    )
    is_within_reach = " || ".join(
        f"params.value <= {each.value} && {_is_among(literal(['*'] if each.namespaces is None else each.namespaces))}"
        for each in declared.classes.values()
    )
    # Kueue reads the Pods' label where it queues them one by one.
    by_pod = literal([kind.kind for kind in _SERVICES if kind is not STATEFUL_SET])
    is_pod_by_pod = f'request.kind.kind in {by_pod} || {_label("object", _OWN, QUEUE_LABEL)} == ""'
    own, of_pods = (_label("object", holder, PRIORITY_CLASS_LABEL) for holder in (_OWN, _OF_PODS))
    names_a_class = f'({is_pod_by_pod} ? {of_pods} : {own}) != ""'
    yield Rule(
        f"{is_other} || params.?globalDefault.orValue(false) || {is_within_reach} || {names_a_class}"
        f" || {_is_left_alone(_pod_class)}",
        '"The PriorityClass " + params.metadata.name + " is higher than any class that the namespace "'
        f' + request.namespace + " may use. Remove it, or name a class in the label {PRIORITY_CLASS_LABEL}."',
    )


def _label(obj: str, holder: str, key: str) -> str:
    return f'dyn({obj}).?{holder}.?labels[?"{key}"].orValue("")'


def _pod_class(obj: str) -> str:
    """Build the CEL for an object's PriorityClass. Only a Workload shows that of a kind with several pod templates."""
    spec = f"dyn({obj}).?spec"
    of_workload = f'{spec}.?priorityClassRef.?kind.orValue("") == "PriorityClass" ? {spec}.?priorityClassRef.?name'
    of_pods = f"{spec}.?priorityClassName.or({spec}.?template.?spec.?priorityClassName)"
    return f'({of_workload} : {of_pods}).orValue("")'


def _is_among(patterns: str) -> str:
    is_prefix = 'it.endsWith("*") && request.namespace.startsWith(it.substring(0, size(it) - 1))'
    return f"{patterns}.exists(it, it == request.namespace || {is_prefix})"


def _is_left_alone(field: Callable[[str], str]) -> str:
    """Build the test for an object that does not queue, or that belongs to work which was accepted before."""

    def names_a_queue(obj: str) -> str:
        return f'({_label(obj, _OWN, QUEUE_LABEL)} + {_label(obj, _OF_PODS, QUEUE_LABEL)} != "")'

    is_unchanged = (
        f"oldObject != null && {field('oldObject')} == {field('object')}"
        f" && ({names_a_queue('oldObject')} || !{names_a_queue('object')})"
    )
    is_a_part = f'request.kind.kind in ["Pod", "ReplicaSet"] && {IS_FROM_A_CONTROLLER}'
    is_an_operators = f"{OWNER_REFERENCES}.exists(o, o.kind in {literal([kind.kind for kind in OPERATED_KINDS])})"
    # Kueue gives no queue label to these services, nor to the child of other work. Their Pods queue.
    may_lack_label = (
        f"request.kind.kind in {literal([kind.kind for kind in _SERVICES])}"
        f' || request.kind.kind != "Pod" && size({OWNER_REFERENCES}) > 0'
    )
    queues = (
        f'request.kind.kind == "{WORKLOAD.kind}" ? {is_an_operators}'
        f" : {names_a_queue('object')} || ({may_lack_label}) && {is_queued_unlabelled()}"
    )
    return f"({is_unchanged} || {is_a_part} || !({queues}))"
