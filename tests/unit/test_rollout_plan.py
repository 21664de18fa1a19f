"""Who does what in a rollout, and what a fleet may not look like."""

from operator import attrgetter

import pytest
from ansible_collections.gatehouse.kueue.plugins.filter._roles import FilterModule
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.plan.report import plan_lines, plan_result
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.rollout.agenda import Waves
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.rollout.rules import (
    Host,
    enroll_agenda,
    rollout_agenda,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.settings import RolloutSettings
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tests.support.manifests import pod_spec
from tests.support.specs import owner_settings, settings

BARE = {"owner": None, "destinations": None, "rollback": None, "admission_enabled": False, "namespaces": []}
ROLLED_BACK = {"destinations": {}, "rollback": {"id": "rb-1", "at": "noon", "reason": "a drill"}}
TEAM = [{"name": "team", "role": "runner"}]


def member(host, cluster="a", *, owner=False, seen=None, **overrides):
    asks = {"deployment": host, "admission_enabled": True, "acknowledge_limits": True, "production": False}
    chosen = (owner_settings if owner else settings)(**asks | overrides)
    return Host(host, RolloutSettings.of(chosen), BARE | {"cluster_id": cluster} | (seen or {}))


def hosts_with(agenda, field):
    return [host for host, part in agenda.parts.items() if attrgetter(field)(part)]


def hosts_in(agenda, stage):
    return [host for host, part in agenda.parts.items() if stage in part.stages]


@pytest.mark.parametrize(
    ("seen", "variables", "is_refused"),
    [
        ({}, {}, True),
        ({}, {"production": False}, False),
        ({}, {"admission_enabled": False}, False),
        ({"passed_stages": {"install": "noon", "canary": "noon"}}, {}, False),
        ({"recorded": True}, {}, False),
        ({"recorded": True} | ROLLED_BACK, {"resume_after_rollback": ["rb-1"]}, False),
    ],
)
def test_only_productions_first_enrollment_waits_for_a_canary(seen, variables, is_refused):
    installed = {"destinations": {}, "recorded": False, "passed_stages": {"install": "noon"}}
    host = member("live", seen=installed | seen, **{"production": True} | variables)
    assert ["no canary has passed" in fault for fault in enroll_agenda([host]).faults] == ([True] if is_refused else [])


def test_clusters_go_from_harmless_to_pure_production():
    agenda = rollout_agenda(
        [
            member("live", "a", owner=True, production=True),
            member("mixed", "b", owner=True, production=True),
            member("guest", "b"),
            member("dev", "c"),
            member("staging", "c", owner=True),
        ]
    )
    assert agenda.faults == []
    assert agenda.cluster_waves == Waves(hosts=["dev", "staging", "mixed", "guest", "live"], serial=[2, 2, 1])
    assert (hosts_with(agenda, "is_canary"), hosts_in(agenda, "canary")) == (["staging"], ["staging", "mixed", "live"])


def test_production_is_told_what_the_other_clusters_try_first():
    fleet = [
        member("live", "a", owner=True, production=True),
        member("staging", "b", owner=True, chart_version="v0.19.1"),
    ]
    parts = rollout_agenda(fleet).parts
    assert (parts["live"].staging, parts["staging"].staging) == ({"canary": True, "versions": ["0.19.1"]}, None)


def test_the_filters_decide_and_report_from_the_hosts_results():
    filters = FilterModule().filters()
    known = {"settings": owner_settings(), "seen": BARE | {"cluster_id": "a"}}
    agenda = filters["_agenda"]({"staging": known}, "rollout", check_mode=False)
    assert agenda["refusal"] is None
    assert agenda["parts"]["staging"]["toggle"]["planned_install"]["name_prefix"] == "hawk"

    def summed_up(active_hosts, **more):
        results = dict.fromkeys(("canary", "expand", "live_checks", "toggle", "undo", "failure")) | known
        results |= {"install": {"include": "stage_install.yml"}, "validate": {"skipped": True}}
        results |= {"validation": {"unchecked": ["No shape was checked."]}, **more}
        return filters["_result"]({"staging": results}, "rollout", agenda, active_hosts=active_hosts, check_mode=False)

    result = summed_up(["staging"])
    assert [*result["deployments"]["staging"]["stages"].values()] == ["passed", "not run", "not run", "-"]
    assert result["unchecked"][0] == "No shape was checked."
    assert summed_up([])["deployments"]["staging"]["stages"]["install"] == "not run"
    assert summed_up([], undo={"unreachable": True})["deployments"]["staging"]["stages"]["install"] == "passed"


def test_a_cluster_without_kueue_has_nothing_to_do():
    agenda = rollout_agenda([member("plain", admission_enabled=False, shapes={"runners": [pod_spec()]})])
    assert (agenda.parts["plain"].stages, hosts_with(agenda, "toggle.switches_on")) == (["expand"], [])


@pytest.mark.parametrize(
    ("stage", "switched"), [("install", []), ("validate", []), ("canary", ["staging"]), ("expand", ["staging", "dev"])]
)
def test_the_earliest_stage_that_any_host_names_is_the_last(stage, switched):
    agenda = rollout_agenda([member("staging", owner=True), member("dev", rollout_stage=stage)])
    assert hosts_with(agenda, "toggle.switches_on") == switched


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (member("dev", owner=True), "staging and dev, which are one cluster"),
        (member("dev", deployment="staging"), "kueue_deployment is 'staging' for staging and dev"),
        (member("dev", deployment="kueue-system"), "also kueue_controller_namespace"),
        (member("dev", namespaces=TEAM), "lists team for staging and dev"),
        (member("dev", shapes={"runners": [pod_spec("5")]}), "dev: kueue_shapes.runners[0]"),
        (member("dev", "b"), "install stage has not passed"),
        (member("dev", "b", owner=True, seen={"owner": "hidden"}), "names hidden as its owner"),
        (member("dev", seen=ROLLED_BACK, resume_after_rollback=["rb-0"]), "kueue_resume_after_rollback=rb-1"),
        (member("dev", acknowledge_limits=False), "admitted does not mean scheduled"),
    ],
)
def test_faults_between_deployments(other, words):
    (fault,) = rollout_agenda([member("staging", owner=True, namespaces=TEAM), other]).faults
    assert words in fault


def test_a_rollback_blocks_only_a_run_that_would_switch_on():
    assert rollout_agenda([member("staging", owner=True, seen=ROLLED_BACK, rollout_stage="install")]).faults == []
    assert enroll_agenda([member("dev", seen=ROLLED_BACK, admission_enabled=False)]).faults == []
    assert enroll_agenda([member("dev", seen=ROLLED_BACK, resume_after_rollback=["rb-1"])]).faults == []
    assert enroll_agenda([member("dev", seen=ROLLED_BACK)]).faults != []


def test_only_a_run_that_lifts_a_rollback_announces_it():
    lifts = member("dev", seen=ROLLED_BACK, resume_after_rollback=["rb-1"])
    stays_off = member("off", seen=ROLLED_BACK, admission_enabled=False)
    assert hosts_with(rollout_agenda([member("staging", owner=True), lifts, stays_off]), "toggle.resumes") == ["dev"]


def test_a_toggle_that_is_on_is_rehearsed_only_if_it_may_add_projects():
    on = {"seen": {"destinations": {}, "admission_enabled": True, "namespaces": TEAM}, "namespaces": TEAM}
    agenda = enroll_agenda([member("plain", **on), member("shared", "b", projects={"team": ["vision"]}, **on)])
    assert hosts_with(agenda, "toggle.needs_rehearsal") == ["shared"]


@hypothesis_settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), min_size=1, max_size=12), st.integers(1, 4))
def test_no_batch_mixes_production_in_and_the_canary_is_never_production(fleet, size):
    members = {
        f"h{number}": member(f"h{number}", cluster, production=production, rollout_batch_size=size)
        for number, (cluster, production) in enumerate(fleet)
    }
    agenda = rollout_agenda([*members.values()])
    order = [members[host].settings.production for host in agenda.expand_waves.hosts]
    assert sorted(agenda.expand_waves.hosts) == sorted(agenda.cluster_waves.hosts) == sorted(members)
    assert order == sorted(order)
    for batch in agenda.expand_waves.serial:
        assert (len(set(order[:batch])), batch <= size) == (1, True)
        order = order[batch:]
    expected = [] if all(production for _, production in fleet) else [False]
    assert [members[host].settings.production for host in hosts_with(agenda, "is_canary")] == expected


@pytest.mark.parametrize(
    ("changes", "lines"),
    [
        ({"ClusterRole gatehouse-kueue-metrics": []}, ["- update ClusterRole gatehouse-kueue-metrics"]),
        ({"LocalQueue gatehouse-kueue-demo/default": []}, ["- update LocalQueue gatehouse-kueue-demo/default"]),
        (
            {"Namespace gatehouse-kueue": [], "ConfigMap gatehouse-kueue/cluster": ["a"]},
            ["- update its records: cluster"],
        ),
        ({"Cohort a": [], "Topology b": [], "Cohort c": []}, ["- update Cohort a, c", "- update Topology b"]),
        (
            {"Cohort a": ["x: 1 -> 2"], "Cohort b": ["x: 1 -> 3"], "Cohort c": ["x: 1 -> 2"]},
            ["- update Cohort a, c", "    x: 1 -> 2", "- update Cohort b", "    x: 1 -> 3"],
        ),
    ],
)
def test_a_plan_prints_every_change_and_sums_up_only_its_records(changes, lines):
    planned = [{"action": "update", "object": name, "details": details} for name, details in changes.items()]
    printed = plan_lines(plan_result({"staging": {"queues": {"plan": {"changes": planned}}}}, [], [], offline=False))
    assert printed[3 : printed.index("", 3)] == lines
