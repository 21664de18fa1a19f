"""The two stored forms of a switch."""

from contextlib import nullcontext
from unittest import mock

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import Refused
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import merged
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.patches import merge_patch
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.switching import SwitchWrite
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.records import DeploymentRecord
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.switch.conditions import (
    has_conditions,
    listed_switches,
    with_conditions,
    without_conditions,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.switch.rules import Switch
from hypothesis import given, settings
from hypothesis import strategies as st

THEIRS = {"name": "theirs", "expression": "true"}
KUEUES_OWN = {"name": "own", "rules": [{"apiGroups": ["kueue.x-k8s.io"]}]}
WEBHOOKS = {
    "metadata": {"name": "kueue"},
    "webhooks": [{"name": "work", "rules": [{"apiGroups": ["batch"]}], "matchConditions": [THEIRS]}, KUEUES_OWN],
}
NAMES = st.lists(st.sampled_from("abcd"), unique=True)


@st.composite
def switches(draw):
    part_of = draw(st.dictionaries(st.sampled_from("abcd"), st.sampled_from(["off", "exempt", "on"])))
    off, exempt, on = (sorted(name for name in part_of if part_of[name] == part) for part in ("off", "exempt", "on"))
    strict = sorted(name for name in draw(NAMES) if name in exempt + on)
    return Switch(off, exempt, on, ["a/Deployment/web"], draw(st.none() | st.just(DeploymentRecord("dev"))), strict)


def applied(live, wanted):
    return merged(live, merge_patch(live, wanted))


@settings(derandomize=True, deadline=None, database=None)
@given(switches(), NAMES)
def test_both_forms_give_a_switch_back_and_no_rule_is_without_names(switch, removed):
    role = applied({"metadata": {"name": "role"}}, switch.as_role())
    listed = applied(WEBHOOKS, with_conditions(WEBHOOKS, {"dev": switch}))

    assert Switch.in_role(role) == listed_switches(listed)["dev"] == switch
    assert all(rule["resourceNames"] for rule in switch.without(removed).as_role()["rules"] or ())
    assert has_conditions(listed)


def test_the_conditions_come_and_go_without_touching_others():
    listed = applied(WEBHOOKS, with_conditions(WEBHOOKS, {"dev": Switch(off=["a"])}))
    assert merge_patch(listed, with_conditions(listed, {"dev": Switch(off=["a"])})) == {}
    assert listed["webhooks"][1] == KUEUES_OWN

    removed = applied(listed, without_conditions(listed))
    assert (removed["webhooks"], listed_switches(removed), has_conditions(removed)) == (WEBHOOKS["webhooks"], {}, False)


@pytest.mark.parametrize(("count", "fits"), [(10_000, True), (25_000, False)])
def test_more_namespaces_than_a_role_can_hold_are_refused_before_any_write(count, fits):
    writer = mock.Mock(changes=[], check_mode=True, **{"cluster.get.return_value": None})
    write = SwitchWrite(writer, "dev", Switch(on=[f"{number:063}" for number in range(count)]), in_a_hurry=True)

    with nullcontext() if fits else pytest.raises(Refused, match="no room for 25000"):
        write.run()
    assert writer.reconcile.called == fits


@pytest.mark.parametrize("text", ["{", '{"version": 9}', "[" * 100_000], ids=["cut", "newer", "nested"])
def test_a_spoilt_annotation_does_not_keep_a_namespace_from_being_switched_off(text):
    namespace = {"metadata": {"annotations": {"gatehouse.kueue/older-work": text}}}
    switch = Switch.following(DeploymentRecord("dev"), {"team": namespace})
    assert (switch.off, switch.older_work) == (["team"], [])


@pytest.mark.parametrize(("jobs", "is_strict"), [(100, True), (101, False)])
def test_the_webhooks_list_only_so_many_jobs_and_no_older_work_while_admission_is_off(jobs, is_strict):
    older = ["a/Deployment/web", *(f"a/Job/job/{uid}" for uid in range(jobs))]

    listed = Switch(on=["a"], older_work=older, strict=["a"]).for_webhooks()

    assert (listed.strict, listed.older_work) == ((["a"], older) if is_strict else ([], older[:1]))
    assert Switch(off=["a"], older_work=older).for_webhooks() == Switch(off=["a"])


def test_an_annotation_of_the_first_form_keeps_its_owners_and_lets_any_job_past():
    text = '{"owners": ["Deployment/web"], "version": 1}'
    namespace = {"metadata": {"annotations": {"gatehouse.kueue/older-work": text}}}
    switch = Switch.following(DeploymentRecord("dev", admission_enabled=True), {"team": namespace})
    assert (switch.on, switch.older_work, switch.strict) == (["team"], ["team/Deployment/web"], [])
