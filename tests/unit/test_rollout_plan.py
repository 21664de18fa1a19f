"""Who does what in a rollout, and what a fleet may not look like."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.filter import playbooks
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.plan.report import plan_lines, plan_result
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.rollout.rules import (
    Host,
    plan_enrollment,
    plan_rollout,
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


def hosts_with(plan, step):
    return [host for host, steps in plan["steps"].items() if steps[step]]


def test_clusters_go_from_harmless_to_pure_production():
    plan = plan_rollout(
        [
            member("live", "a", owner=True, production=True),
            member("mixed", "b", owner=True, production=True),
            member("guest", "b"),
            member("dev", "c"),
            member("staging", "c", owner=True),
        ]
    )
    assert plan["faults"] == []
    assert plan["cluster_waves"] == {"hosts": ["dev", "staging", "mixed", "guest", "live"], "serial": [2, 2, 1]}
    assert (hosts_with(plan, "is_canary"), hosts_with(plan, "canary")) == (["staging"], ["staging", "mixed", "live"])


def test_production_is_told_what_the_other_clusters_try_first():
    fleet = [
        member("live", "a", owner=True, production=True),
        member("staging", "b", owner=True, chart_version="v0.19.1"),
    ]
    steps = plan_rollout(fleet)["steps"]
    assert (steps["live"]["staging"], steps["staging"]["staging"]) == ({"canary": True, "versions": ["0.19.1"]}, None)


def test_the_filters_plan_and_report_from_the_hosts_variables():
    hostvars = {
        "staging": {
            "__kueue": owner_settings(),
            "__kueue_seen": BARE | {"cluster_id": "a"},
            "__kueue_began_install": {"include": "install.yml"},
            "__kueue_began_validate": {"skipped": True},
            "__kueue_validation": {"unchecked": ["No shape was checked."]},
        }
    }
    planned = playbooks.plan(["staging"], hostvars, "rollout", False)
    assert planned["refusal"] is None
    assert planned["steps"]["staging"]["planned_install"]["name_prefix"] == "hawk"
    result = playbooks.rollout_result(planned, hostvars, False, ["staging"])
    assert [*result["deployments"]["staging"]["stages"].values()] == ["passed", "not run", "not run", "-"]
    assert result["unchecked"][0] == "No shape was checked."

    def install_of_a_host_that_dropped_out(**more):
        result = playbooks.rollout_result(planned, {"staging": hostvars["staging"] | more}, False, [])
        return result["deployments"]["staging"]["stages"]["install"]

    assert install_of_a_host_that_dropped_out() == "not run"
    assert install_of_a_host_that_dropped_out(__kueue_undo={"unreachable": True}) == "passed"


def test_a_cluster_without_kueue_has_nothing_to_do():
    plan = plan_rollout([member("plain", admission_enabled=False, shapes={"runners": [pod_spec()]})])
    assert [hosts_with(plan, step) for step in ("install", "validate", "canary", "switches_on")] == [[]] * 4


@pytest.mark.parametrize(
    ("stage", "switched"), [("install", []), ("validate", []), ("canary", ["staging"]), ("expand", ["staging", "dev"])]
)
def test_the_earliest_stage_that_any_host_names_is_the_last(stage, switched):
    plan = plan_rollout([member("staging", owner=True), member("dev", rollout_stage=stage)])
    assert hosts_with(plan, "switches_on") == switched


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
    (fault,) = plan_rollout([member("staging", owner=True, namespaces=TEAM), other])["faults"]
    assert words in fault


def test_a_rollback_blocks_only_a_run_that_would_switch_on():
    assert plan_rollout([member("staging", owner=True, seen=ROLLED_BACK, rollout_stage="install")])["faults"] == []
    assert plan_enrollment([member("dev", seen=ROLLED_BACK, admission_enabled=False)])["faults"] == []
    assert plan_enrollment([member("dev", seen=ROLLED_BACK, resume_after_rollback=["rb-1"])])["faults"] == []
    assert plan_enrollment([member("dev", seen=ROLLED_BACK)])["faults"] != []


def test_only_a_run_that_lifts_a_rollback_announces_it():
    lifts = member("dev", seen=ROLLED_BACK, resume_after_rollback=["rb-1"])
    stays_off = member("off", seen=ROLLED_BACK, admission_enabled=False)
    assert hosts_with(plan_rollout([member("staging", owner=True), lifts, stays_off]), "resumes") == ["dev"]


def test_a_toggle_that_is_on_is_rehearsed_only_if_it_may_add_projects():
    on = {"seen": {"destinations": {}, "admission_enabled": True, "namespaces": TEAM}, "namespaces": TEAM}
    plan = plan_enrollment([member("plain", **on), member("shared", "b", projects={"team": ["vision"]}, **on)])
    assert hosts_with(plan, "rehearse_toggle") == ["shared"]


@hypothesis_settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), min_size=1, max_size=12), st.integers(1, 4))
def test_no_batch_mixes_production_in_and_the_canary_is_never_production(fleet, size):
    members = {
        f"h{number}": member(f"h{number}", cluster, production=production, rollout_batch_size=size)
        for number, (cluster, production) in enumerate(fleet)
    }
    plan = plan_rollout([*members.values()])
    order = [members[host].settings.production for host in plan["expand_waves"]["hosts"]]
    assert sorted(plan["expand_waves"]["hosts"]) == sorted(plan["cluster_waves"]["hosts"]) == sorted(members)
    assert order == sorted(order)
    for batch in plan["expand_waves"]["serial"]:
        assert (len(set(order[:batch])), batch <= size) == (1, True)
        order = order[batch:]
    expected = [] if all(production for _, production in fleet) else [False]
    assert [members[host].settings.production for host in hosts_with(plan, "is_canary")] == expected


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
