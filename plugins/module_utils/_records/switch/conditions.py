"""The match conditions on Kueue's webhooks, and the switches that are listed in them.

The conditions are the same for every deployment, and ask the authorizer about the rest. Where the ClusterRole cannot be
written or is not obeyed, the switch is listed instead: it is stored in an annotation of the webhook configuration, and
its names are written into the conditions, where they outrank the ClusterRole.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import chain

from ..._base.names import MANAGER
from ..._base.objects import JSON, annotations_of, dig
from ..._base.patches import exactly
from ..._base.stored import Damaged, decode, encode
from ..._kueue.chart import is_for_work
from ..._kueue.kinds import BUILT_IN_SERVICES, RAY_JOB
from ..._kueue.labels import POD_SET_LABEL, QUEUE_LABEL, SUSPENDING_PARENT_ANNOTATION
from ..earlier_releases import has_first_conditions, is_off_condition, namespaces_in_off_conditions
from ..names import RECORD_NAMESPACE, SERVICES_LABEL, SWITCH_LISTED_LABEL
from ..namespaces import EXEMPT
from .owners import IS_FROM_A_CONTROLLER, OWNER_REFERENCES, listed_owners
from .rules import ACCOUNT, NAMESPACES, NEVER, OWNERS, VERB_EXISTING_WORK, VERB_NEW_WORK, VERB_SERVICE, Switch

_LISTED = f"switch.{MANAGER}/"
# The API server takes no longer expression.
LONGEST_EXPRESSION = 100_000
# Stands for the Pod of a Job that Kueue did not start. No role grants it.
_VERB_JOBS_POD = "job"


def _carries(obj: str, path: str, key: str) -> str:
    return f'({obj} != null && dyn({obj}).?{path}[?"{key}"].hasValue())'


HAS_A_QUEUE_LABEL = _carries("object", "metadata.?labels", QUEUE_LABEL)
# As is_part_of_a_job in _kueue/jobs.py.
IS_PART_OF_A_JOB = " || ".join(
    _carries("object", f"{holder}metadata.?{part}", key)
    for holder in ("", "spec.?template.?")
    for part, key in (("labels", POD_SET_LABEL), ("annotations", SUSPENDING_PARENT_ANNOTATION))
)
_IS_A_SERVICE = f"request.kind.kind in {json.dumps([kind.kind for kind in BUILT_IN_SERVICES])}"
_HAD_A_QUEUE_LABEL = _carries("oldObject", "metadata.?labels", QUEUE_LABEL)
# The Pods of a managed StatefulSet carry only the annotation when they are created. Kueue would refuse to let a
# service drop its label, so that change is left to the switch.
_IS_KUEUES = " || ".join(
    [
        HAS_A_QUEUE_LABEL,
        f"{_HAD_A_QUEUE_LABEL} && !({_IS_A_SERVICE})",
        _carries("object", "metadata.?annotations", SUSPENDING_PARENT_ANNOTATION),
    ]
)
_IS_A_CONTROLLERS_POD = f'request.kind.kind == "Pod" && {IS_FROM_A_CONTROLLER}'
# Kueue's webhook would suspend such a RayJob, and its controller never start it. The Pod that submits it still queues.
_USES_A_RAY_CLUSTER = (
    f'request.kind.kind == "{RAY_JOB.kind}" && size(dyn(object).?spec.?clusterSelector.orValue({{}})) > 0'
)
_VERB = (
    f'request.operation != "CREATE" ? ({_HAD_A_QUEUE_LABEL} ? "{VERB_NEW_WORK}" : "{VERB_EXISTING_WORK}")'
    f' : {_USES_A_RAY_CLUSTER} ? "{VERB_EXISTING_WORK}"'
    f' : {_IS_A_SERVICE} ? "{VERB_SERVICE}" : !({_IS_A_CONTROLLERS_POD}) ? "{VERB_NEW_WORK}"'
    f' : {OWNER_REFERENCES}.exists(o, o.kind == "Job")'
    f' ? ({_carries("object", "metadata.?labels", POD_SET_LABEL)} ? "{VERB_EXISTING_WORK}" : "{_VERB_JOBS_POD}")'
    f" : {OWNER_REFERENCES}.exists(o, o.kind in {json.dumps([kind.kind for kind in BUILT_IN_SERVICES])})"
    f' ? "{VERB_SERVICE}" : "{VERB_NEW_WORK}"'
)
_ASKED_VERB = f'verb == "{_VERB_JOBS_POD}" ? "{VERB_NEW_WORK}" : verb'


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
    """Whether every webhook has the conditions that its listed switches ask for, or those of an earlier release."""
    hooks = _hooks_for_work(configuration)
    wanted = _conditions(listed_switches(configuration).values())
    return bool(hooks) and all(
        has_first_conditions(hook) or all(each in hook.get("matchConditions", []) for each in wanted) for hook in hooks
    )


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


def is_queued_unlabelled() -> str:
    """Build the CEL test, for an admission policy, for an object whose Pods queue although it has no queue label."""
    verb = f'{_IS_A_SERVICE} ? "{VERB_SERVICE}" : "{VERB_NEW_WORK}"'
    is_unseen = f'namespaceObject.metadata.labels[?"{SWITCH_LISTED_LABEL}"].hasValue()'
    return f"(!{is_unseen} && !{_is_granted(NAMESPACES, 'request.namespace', verb)})"


def new_work_tests() -> tuple[dict[str, str], str]:
    """Build the CEL with which an admission policy tells new work that must queue from all else.

    Returns match conditions by name, and the test for an exempt service, which only a validation can make. Of a switch
    that is only listed, they see neither that it is off nor its older work.
    """
    is_off = _is_granted(NAMESPACES, "request.namespace", f'"{VERB_NEW_WORK}"')
    conditions = {
        "new-work": f'({_VERB}) in ["{VERB_SERVICE}", "{VERB_NEW_WORK}"] && !{is_off}',
        "no-older-work": f"!{_is_older_work()}",
    }
    exempts = f'namespaceObject.metadata.labels[?"{SERVICES_LABEL}"].orValue("") == "{EXEMPT}"'
    return conditions, f'{exempts} && ({_VERB}) == "{VERB_SERVICE}"'


def must_queue_tests() -> dict[str, str]:
    """Build the CEL tests that all hold for an object that a ClusterRole sends to Kueue in a strict namespace."""
    return {
        "isStrict": _is_allowed(OWNERS, "request.namespace", f'"{VERB_EXISTING_WORK}"'),
        "isSentToKueue": f"![{_VERB}].exists(verb, {_is_allowed(NAMESPACES, 'request.namespace', _ASKED_VERB)})",
        "isNew": f"!{_is_older_work()}",
    }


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
    """Build the match conditions, with the names of the listed switches in them.

    A false condition keeps the request from the webhook. Each may ask the authorizer twice, and all together 7 times.
    """

    def names(part: str) -> set[str]:
        return {name for switch in listed for name in getattr(switch, part)}

    def cel_list(words: Iterable[str]) -> str:
        return json.dumps(sorted(words), separators=(",", ":"))

    passes = ""
    for part, verbs in (("on", [VERB_EXISTING_WORK]), ("exempt", [VERB_EXISTING_WORK, VERB_SERVICE])):
        strict = names(part) & names("strict")
        for namespaces, passing in ((strict, verbs), (names(part) - strict, [*verbs, _VERB_JOBS_POD])):
            passes += f"request.namespace in {cel_list(namespaces)} ? verb in {cel_list(passing)} : "
    passes += f"request.namespace in {cel_list(names('off'))} || "
    passes += _is_granted(NAMESPACES, "request.namespace", _ASKED_VERB)
    # An authorizer that allows everything makes this false.
    takes_any_job = " && !".join(
        _is_allowed(resource, "request.namespace", f'"{VERB_EXISTING_WORK}"') for resource in (NAMESPACES, OWNERS)
    )
    tests = {
        "switch-v2": f"![{_VERB}].exists(verb, {passes})",
        "unlisted-jobs-v2": f'({_VERB}) != "{_VERB_JOBS_POD}" || !({takes_any_job})',
        "older-work-v2": f'request.operation != "CREATE" || !{_is_older_work(cel_list(names("older_work")))}',
    }
    return [{"name": f"{MANAGER}/{name}", "expression": f"{_IS_KUEUES} || {test}"} for name, test in tests.items()]


def _is_older_work(listed: str = "[]") -> str:
    is_granted = _is_granted(OWNERS, "owner", f'"{VERB_EXISTING_WORK}"')
    return f"{listed_owners()}.exists(owner, owner in {listed} || {is_granted})"


def _subject(resource: str, name: str) -> str:
    account = f'authorizer.serviceAccount("{RECORD_NAMESPACE}", "{ACCOUNT}")'
    return f'{account}.group("{MANAGER}").resource("{resource}").name({name})'


def _is_allowed(resource: str, name: str, verb: str) -> str:
    return f"{_subject(resource, name)}.check({verb}).allowed()"


def _is_granted(resource: str, name: str, verb: str) -> str:
    """Build the test that the authorizer allows this, and does not allow everything."""
    return f'[{_subject(resource, name)}].exists(it, it.check({verb}).allowed() && !it.check("{NEVER}").allowed())'


def _is_ours(name: str) -> bool:
    return name.startswith(f"{MANAGER}/") or is_off_condition(name)


def _hooks_for_work(configuration: JSON | None) -> list[JSON]:
    return [*filter(is_for_work, dig(configuration, "webhooks", default=[]))]
