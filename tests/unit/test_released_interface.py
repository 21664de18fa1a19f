"""The interface of the release keeps working. Anything may be added to it, and nothing dropped or changed."""

import json
from functools import reduce

import pytest

from tests.support.interface import current_interface, interface_breaks
from tests.support.released import stored

GONE = object()
RELEASED = stored("interface")
TOGGLE = "modules.deployment.options"
JOBS = "modules.admission_info.returns.jobs"
# Each deliberate break, with what users gain by it. The changelog has an upgrade step for each.
CHANGED_ON_PURPOSE = {
    "doctor_codes.controller_down is gone": "A state has one name, that of status: controller_unavailable.",
    "doctor_codes.queue_inactive is gone": "A state has one name, that of status: cluster_queue_inactive.",
    "modules.gated_job.options.require_readmission_gate.default is None, and was False": (
        "A TrainJob is no longer put into a queue where Kueue would restart it beside its old Pods."
    ),
    "modules.queues.options.guardrails.default is None, and was 'off'": (
        "A task that leaves the option out no longer deletes the guardrails."
    ),
    "modules.queues.returns.outlook is gone": "Only a private option returned it. Every run now returns `review`.",
    "variables.kueue_admission_enabled.default is None, and was False": (
        "A host whose variables are missing no longer has its admission switched off."
    ),
    "variables.kueue_janitor_free_sandboxes.default is True, and was False": (
        "A dead runner's sandboxes no longer hold quota for the whole grace period."
    ),
    "variables.kueue_guardrails.default is None, and was 'off'": "A lost variable no longer deletes the guardrails.",
    "variables.kueue_controller_disruption_budget.default is None, and was False": (
        "In production, draining a node no longer takes Kueue's webhooks down."
    ),
    "variables.kueue_controller_replicas.default is None, and was 1": (
        "Production gets two replicas, so Jobs can still be created while one restarts."
    ),
    "variables.kueue_integrations.default is None, and was ['Job', 'Pod', 'StatefulSet']": (
        "A lost variable no longer removes the integrations that it had added. The same three are still the default."
    ),
}


def breaks_after(changes):
    """What the comparison says of a copy of the release, in which each dotted path has a new value."""
    copy = json.loads(json.dumps(RELEASED))
    for path, value in changes.items():
        *parents, last = path.split(".")
        parent = reduce(dict.__getitem__, parents, copy)
        if isinstance(parent, list):
            (parent.remove if value is GONE else parent.append)(last)
        elif value is GONE:
            del parent[last]
        else:
            parent[last] = value
    return [*interface_breaks(RELEASED, copy)]


def test_this_checkout_keeps_the_released_interface():
    assert sorted(interface_breaks(RELEASED, current_interface())) == sorted(CHANGED_ON_PURPOSE)


@pytest.mark.parametrize(
    "path",
    [
        "playbooks.rollback",
        "published.gatehouse_drain",
        "action_groups.all",
        "action_groups.all.runner",
        "causes.queue_held",
        "doctor_codes.drift",
        "roles.incident",
        "roles.admission.rollback",
        "roles.admission.rollback.kueue_reason",
        "variables.kueue_context",
        "variables.kueue_rollout_stage.choices.canary",
        "modules.janitor",
        f"{TOGGLE}.reason",
        f"{TOGGLE}.kubeconfig",
        f"{TOGGLE}.proxy_headers",
        f"{TOGGLE}.deployment.aliases.name",
        f"{TOGGLE}.state.choices.resuming",
        "modules.drain.returns.drained",
    ],
)
def test_a_dropped_name_is_a_break(path):
    assert breaks_after({path: GONE}) == [f"{path} is gone"]


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        ("variables.kueue_name_prefix.default", "kueue", "default is 'kueue', and was 'hawk'"),
        ("variables.kueue_enabled.default", 0, "default is 0, and was False"),
        ("variables.kueue_integrations.default.RayJob", True, "and was ['Job', 'Pod', 'StatefulSet']"),
        ("variables.kueue_drain_timeout.type", "str", "type is 'str', and was 'int'"),
        ("variables.kueue_reason.required", True, "kueue_reason is now required"),
        ("variables.kueue_new", {"type": "str", "required": True}, "kueue_new is new and required"),
        (f"{TOGGLE}.reason.default", GONE, "default is None, and was 'no reason given'"),
        (f"{TOGGLE}.local_queue.default", "default", "default is 'default', and was None"),
        (f"{TOGGLE}.namespaces.elements", "dict", "elements is 'dict', and was 'raw'"),
        (f"{TOGGLE}.reason.choices", ["drill"], "reason now takes only ['drill']"),
        (f"{TOGGLE}.reason.required", True, "reason is now required"),
        (f"{TOGGLE}.ticket", {"type": "str", "required": True}, "ticket is new and required"),
        (f"{TOGGLE}.proxy_headers.options.user_agent", GONE, "proxy_headers.user_agent is gone"),
        ("modules.drain.returns.remaining_count.type", "str", "type is 'str', and was 'int'"),
        ("modules.drain.returns.findings.names.code", GONE, "findings.code is gone"),
        (f"{JOBS}.contains.summary", GONE, "jobs.summary is gone"),
        (f"{JOBS}.contains.status.names.not_found", GONE, "jobs.status.not_found is gone"),
    ],
)
def test_a_change_is_a_break(path, value, complaint):
    (found,) = breaks_after({path: value})
    assert found.endswith(complaint)


@pytest.mark.parametrize(
    "changes",
    [
        {"playbooks.new": True, "published.gatehouse_new": True, "causes.new": True},
        {"roles.new": {"main": []}, "roles.status.new": [], "roles.status.main.kueue_new": True},
        {"variables.kueue_new": {"type": "str"}, "variables.kueue_rollout_stage.choices.plan": True},
        {"modules.new": {"options": {"name": {"type": "str", "required": True}}, "returns": {}}},
        {f"{TOGGLE}.ticket": {"type": "str"}, f"{TOGGLE}.deployment.aliases.site": True},
        {f"{TOGGLE}.state.required": False, f"{TOGGLE}.state.choices": GONE},
        {
            f"{TOGGLE}.deployment": GONE,
            f"{TOGGLE}.site": {"type": "str", "required": True, "aliases": ["deployment", "name"]},
        },
        {"modules.drain.returns.seconds": {"type": "int"}, f"{JOBS}.contains.project": {"type": "str"}},
        {
            "modules.drain.returns.findings.names.code": GONE,
            "modules.drain.returns.findings.contains": {"code": {"type": "str"}},
        },
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_an_addition_is_no_break(changes):
    assert breaks_after(changes) == []
