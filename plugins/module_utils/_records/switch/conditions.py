"""The two match conditions on Kueue's webhooks, and the switches that are listed in them.

The conditions are the same for every deployment, and ask the authorizer about the rest. Where the ClusterRole cannot be
written or is not obeyed, the switch is listed instead: it is stored in an annotation of the webhook configuration, and
its names are written into the conditions, where they outrank the ClusterRole.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import chain

from ..._base.names import MANAGER
from ..._base.objects import JSON, annotations_of, dig
from ..._base.patches import exactly
from ..._base.stored import Damaged, decode, encode
from ..._kueue.chart import is_for_work
from ..._kueue.kinds import BUILT_IN_SERVICES
from ..._kueue.labels import QUEUE_LABEL, SUSPENDING_PARENT_ANNOTATION
from ..earlier_releases import is_off_condition, namespaces_in_off_conditions
from ..names import RECORD_NAMESPACE, SERVICES_LABEL
from ..namespaces import EXEMPT
from .rules import ACCOUNT, NAMESPACES, NEVER, OWNERS, VERB_EXISTING_WORK, VERB_NEW_WORK, VERB_SERVICE, Switch

_SWITCH, _OLDER_WORK = f"{MANAGER}/switch-v1", f"{MANAGER}/older-work-v1"
_LISTED = f"switch.{MANAGER}/"
# The API server takes no longer expression.
LONGEST_EXPRESSION = 100_000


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
_OWNERS = "object.metadata.?ownerReferences.orValue([])"
_SERVICE_KINDS = json.dumps([kind.kind for kind in BUILT_IN_SERVICES])
# Anyone can write an owner reference, but not send a request as one of Kubernetes' own controllers.
IS_FROM_A_CONTROLLER = (
    '(request.userInfo.username == "system:kube-controller-manager"'
    ' || request.userInfo.username.startsWith("system:serviceaccount:kube-system:"))'
)
_IS_A_CONTROLLERS_POD = f'request.kind.kind == "Pod" && {IS_FROM_A_CONTROLLER}'
# A new Job gets a queue label, so a Job without one is older than admission.
_VERB = (
    f'request.operation != "CREATE" ? "{VERB_EXISTING_WORK}" : request.kind.kind in {_SERVICE_KINDS} ? "{VERB_SERVICE}"'
    f' : !({_IS_A_CONTROLLERS_POD}) ? "{VERB_NEW_WORK}" : {_OWNERS}.exists(o, o.kind == "Job") ? "{VERB_EXISTING_WORK}"'
    f' : {_OWNERS}.exists(o, o.kind in {_SERVICE_KINDS}) ? "{VERB_SERVICE}" : "{VERB_NEW_WORK}"'
)
_HASH = 'object.metadata.?labels[?"pod-template-hash"].orValue("")'
# As GenericJob.source: a Deployment's Pods belong to a ReplicaSet that has its name and their hash.
_OWNER = (
    f'request.namespace + (o.kind == "ReplicaSet" && o.name.endsWith("-" + {_HASH})'
    ' ? "/Deployment/" + o.name.substring(0, o.name.lastIndexOf("-")) : "/" + o.kind + "/" + o.name)'
)
_CONTROLLER = f'{_OWNERS}.filter(o, o.?controller.orValue(false) && o.kind != "Job").map(o, {_OWNER})'


def listed_switches(configuration: JSON | None) -> dict[str, Switch]:
    """Read the switches that are listed in a webhook configuration, by deployment.

    The off conditions of an earlier release count as listed switches.
    """
    names: dict[str, set[str]] = defaultdict(set)
    for hook in _hooks_for_work(configuration):
        for deployment, namespaces in namespaces_in_off_conditions(hook).items():
            names[deployment] |= namespaces
    switches = {deployment: Switch(off=sorted(namespaces)) for deployment, namespaces in names.items()}
    for key, text in annotations_of(configuration).items():
        if key.startswith(_LISTED):
            with suppress(Damaged):
                switches.setdefault(key.removeprefix(_LISTED), decode(Switch, text, f"The annotation {key}"))
    return switches


def has_conditions(configuration: JSON | None) -> bool:
    """Whether every webhook has the conditions that its listed switches ask for."""
    hooks = _hooks_for_work(configuration)
    wanted = _conditions(listed_switches(configuration).values())
    return bool(hooks) and all(each in hook.get("matchConditions", []) for hook in hooks for each in wanted)


def listed_answer(configuration: JSON, namespace: str, verb: str) -> bool | None:
    """Whether the conditions let such a request past every webhook. None if they leave that to the authorizer."""
    if not has_conditions(configuration):
        passing = ({*chain(*namespaces_in_off_conditions(hook).values())} for hook in _hooks_for_work(configuration))
        return all(namespace in names for names in passing)
    listed = listed_switches(configuration).values()
    if any(namespace in switch.on for switch in listed):
        return verb == VERB_EXISTING_WORK
    if any(namespace in switch.exempt for switch in listed):
        return verb != VERB_NEW_WORK
    return True if any(namespace in switch.off for switch in listed) else None


def with_conditions(configuration: JSON, listed: Mapping[str, Switch]) -> JSON:
    """The wanted webhook configuration, with these switches listed and no others."""
    return _wanted(configuration, _conditions(listed.values()), listed)


def without_conditions(configuration: JSON) -> JSON:
    return _wanted(configuration, [], {})


def is_a_queued_service() -> str:
    """Build the CEL test for a service whose Pods queue.

    Such a service needs no queue label. The test does not see a switch that is only listed.
    """
    passes = _is_granted(NAMESPACES, "request.namespace", f'"{VERB_SERVICE}"')
    return f"(request.kind.kind in {_SERVICE_KINDS} && !{passes})"


def new_work_tests() -> tuple[dict[str, str], str]:
    """Build the CEL with which an admission policy tells new work that must queue from all else.

    Returns match conditions by name, and the test for an exempt service, which only a validation can make. Of a switch
    that is only listed, they see neither that it is off nor its older work.
    """
    is_off = _is_granted(NAMESPACES, "request.namespace", f'"{VERB_NEW_WORK}"')
    is_older = _is_granted(OWNERS, "owner", f'"{VERB_EXISTING_WORK}"')
    conditions = {
        "new-work": f'({_VERB}) != "{VERB_EXISTING_WORK}" && !{is_off}',
        "no-older-work": f"!{_CONTROLLER}.exists(owner, {is_older})",
    }
    exempts = f'namespaceObject.metadata.labels[?"{SERVICES_LABEL}"].orValue("") == "{EXEMPT}"'
    return conditions, f'{exempts} && ({_VERB}) == "{VERB_SERVICE}"'


def _wanted(configuration: JSON, conditions: list[JSON], listed: Mapping[str, Switch]) -> JSON:
    """Build the webhook configuration with these conditions and switches. The conditions of others stay."""

    def wanted_hook(hook: JSON) -> JSON:
        existing = hook.get("matchConditions", [])
        others = [each for each in existing if not _is_ours(each["name"])]
        if not is_for_work(hook) or [each for each in existing if each not in others] == conditions:
            return hook
        return hook | {"matchConditions": [*others, *conditions] or None}

    stored = {key: text for key, text in annotations_of(configuration).items() if key.startswith(_LISTED)}
    annotations = exactly({_LISTED + name: encode(switch) for name, switch in listed.items()}, stored)
    wanted = {"webhooks": [*map(wanted_hook, configuration.get("webhooks", []))]}
    return wanted | ({"metadata": {"annotations": annotations}} if annotations else {})


def _conditions(listed: Collection[Switch]) -> list[JSON]:
    """Build the two match conditions, with the names of the listed switches in them.

    A false condition keeps the request from the webhook. Each may ask the authorizer twice at most.
    """

    def names(part: str) -> str:
        return json.dumps(sorted({name for switch in listed for name in getattr(switch, part)}), separators=(",", ":"))

    passes = (
        f'request.namespace in {names("on")} ? verb == "{VERB_EXISTING_WORK}"'
        f' : request.namespace in {names("exempt")} ? verb != "{VERB_NEW_WORK}"'
        f" : request.namespace in {names('off')} || {_is_granted(NAMESPACES, 'request.namespace', 'verb')}"
    )
    is_older = f"owner in {names('older_work')} || " + _is_granted(OWNERS, "owner", f'"{VERB_EXISTING_WORK}"')
    return [
        {"name": _SWITCH, "expression": f"{_IS_KUEUES} || ![{_VERB}].exists(verb, {passes})"},
        {
            "name": _OLDER_WORK,
            "expression": f'{_IS_KUEUES} || request.operation != "CREATE" || !{_CONTROLLER}.exists(owner, {is_older})',
        },
    ]


def _is_granted(resource: str, name: str, verb: str) -> str:
    account = f'authorizer.serviceAccount("{RECORD_NAMESPACE}", "{ACCOUNT}")'
    subject = f'{account}.group("{MANAGER}").resource("{resource}").name({name})'
    return f'[{subject}].exists(it, it.check({verb}).allowed() && !it.check("{NEVER}").allowed())'


def _is_ours(name: str) -> bool:
    return name in (_SWITCH, _OLDER_WORK) or is_off_condition(name)


def _hooks_for_work(configuration: JSON | None) -> list[JSON]:
    return [*filter(is_for_work, dig(configuration, "webhooks", default=[]))]
