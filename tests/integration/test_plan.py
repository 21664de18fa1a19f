"""The plan playbook, with Kueue as the judge of what it foretells.

KUEUE_PLAN_SEEDS=0-199 runs those seeds, with and without fair sharing. Ten share a run.
"""

import json
import os
import time

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.queues import NOTICE_SECONDS

from tests.support.ansible import Ansible, lab_inventory
from tests.support.incidents import clear_work
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, job
from tests.support.roles import kubeconfig_for
from tests.support.specs import BUDGETS
from tests.support.teams import add_gpu_node, admitted, enrol, leave_waiting, start
from tests.support.worlds import ChangingWorld

FIRST, LAST = map(int, os.environ.get("KUEUE_PLAN_SEEDS", "10-15").split("-"))
AT_ONCE = 10
EVICTIONS_OF_A_CIRCLE = 6


def planned(lab, reader, queues=None, **variables):
    """The run and its file, under the read-only role."""
    file, inventory = lab.folder / "plan.json", with_queues(queues)
    file.unlink(missing_ok=True)
    with lab.nothing_written():
        run = lab.ansible.playbook(
            "plan", inventory=inventory, kueue_kubeconfig=reader, kueue_plan_json="plan.json", **variables
        )
    return run, json.loads(file.read_text())


def with_queues(queues):
    owner = {"kueue_namespaces": [{"name": "team", "role": "runner"}], "kueue_shapes": {}}
    return lab_inventory(staging=owner | {"kueue_queues": BUDGETS | (queues or {})})


def objects(plan):
    return {f"{each['action']} {each['object']}" for each in plan["changes"]}


@pytest.mark.parametrize(
    ("hosts", "words"),
    [
        ({}, None),
        ({"staging": {"kueue_queues": {"runners": {"cpu": "4 cores"}}}}, "Did you mean 4?"),
        ({"dev": {"kueue_namespaces": [{"name": "team", "queue": "vision"}]}}, "vision"),
        ({"dev": {"kueue_cluster_owner": True}}, "A cluster has one owner"),
        ({"dev": {"kueue_cluster_owner": True, "kueue_context": "another"}}, None),
        ({"staging": {"kueue_plan_fail_on_changes": True}}, "Set only one"),
    ],
)
def test_an_inventory_is_checked_without_a_cluster(tmp_path, hosts, words):
    inventory = lab_inventory(
        {"kueue_kubeconfig": "absent", "kueue_chart_version": "0.19.4", "kueue_chart_ref": "absent"}, **hosts
    )
    run = Ansible(os.environ | {}, tmp_path).playbook("plan", inventory=inventory, kueue_plan_offline=True)
    if words:
        run.failed_with(words)
    else:
        assert (run.succeeded().stats["gatehouse_plan"]["changes"], "is valid" in run.output) == (None, True)


@pytest.fixture(scope="module")
def reader(bare):
    return kubeconfig_for(bare, "read-only")


@stage
def rolled_out(bare, reader):
    for playbook, variables in (("rollout", {"kueue_rollout_stage": "install"}), ("enroll", {})):
        bare.ansible.playbook(playbook, inventory=with_queues(None), **variables).succeeded()
    return bare


def test_a_first_plan_names_the_install_and_the_next_finds_nothing(bare, reader, reach):
    run, plan = planned(bare, reader, kueue_acknowledge_limits=False)
    assert {"create Helm release kueue-system/kueue", "create ClusterQueue hawk-runners"} < objects(plan)
    assert {"create LocalQueue team/default", "switch admission on"} < objects(plan)
    assert "quota of cpu in hawk-default: 4" in run.succeeded().output
    assert ["kueue_acknowledge_limits" in each for each in plan["unconfirmed"]] == [True]
    assert run.stats["gatehouse_plan"] == plan

    reach("rolled_out")
    run, plan = planned(bare, reader, kueue_plan_fail_on_changes=True)
    assert (plan["changes"], run.succeeded().changed) == ([], 0)
    assert "Nothing changes for staging, dev." in run.output


def test_a_drift_check_sees_the_controller_and_a_hand_edit_with_and_without_helms_secrets(rolled_out, reader):
    lab, edit = rolled_out, {"spec": {"queueingStrategy": "StrictFIFO"}}
    lab.kubectl.patch("clusterqueue", "hawk-runners", edit)
    for credentials in (reader, str(lab.lab.kubeconfig)):
        run, plan = planned(lab, credentials, kueue_plan_fail_on_changes=True, kueue_controller_replicas=2)
        run.failed_with("differs from the inventory", "gatehouse.kueue.rollout")
        assert objects(plan) == {"update Helm release kueue-system/kueue", "update ClusterQueue hawk-runners"}
        assert "queueingStrategy: StrictFIFO -> BestEffortFIFO" in run.output
    lab.ansible.playbook("rollout", "--limit", "staging", inventory=with_queues(None)).failed_with(*plan["unconfirmed"])
    lab.kubectl.patch("clusterqueue", "hawk-runners", {"spec": {"queueingStrategy": "BestEffortFIFO"}})


def test_a_non_owners_plan_and_one_with_telemetry_need_no_more_rights(rolled_out, reader):
    inventory = lab_inventory(dev={"kueue_namespaces": [{"name": "new", "role": "runner"}]})
    run = rolled_out.ansible.playbook("plan", "--limit", "dev", inventory=inventory, kueue_kubeconfig=reader)
    assert "create LocalQueue new/default" in objects(run.succeeded().stats["gatehouse_plan"])

    inventory = with_queues(None)
    inventory["all"]["hosts"]["staging"]["kueue_telemetry_datadog"] = "default/default"
    inventory["all"]["hosts"]["staging"]["kueue_guardrails"] = "deny"
    run = rolled_out.ansible.playbook("plan", inventory=inventory, kueue_kubeconfig=reader).succeeded()
    told = ("create ValidatingAdmissionPolicy", "update its records: telemetry", "Not checked with these")
    assert all(words in run.output for words in told)


def test_a_plan_names_the_work_and_the_rollout_agrees(rolled_out, reader):
    lab, small = (
        rolled_out,
        {"runners": {"cpu": 3, "memory": "8Gi", "preemption": {"withinClusterQueue": "LowerPriority"}}},
    )
    start(lab, job("low", "team", "4", {PRIORITY: "hawk-low"}))
    leave_waiting(lab, job("large", "team", "4"))
    leave_waiting(lab, job("urgent", "team", "2", {PRIORITY: "hawk-high"}))

    run, plan = planned(lab, reader, small)

    fates = [plan[key] for key in ("would_start", "would_be_preempted", "would_strand", "undetermined")]
    assert fates == [["team/urgent"], ["team/low"], ["team/large"], []]
    assert "quota of cpu in hawk-default: 4 -> 3" in run.succeeded().output
    assert "1 would be preempted: team/low" in run.output
    install = {"inventory": with_queues(small), "kueue_rollout_stage": "install"}
    lab.ansible.playbook("rollout", **install).failed_with(*plan["unconfirmed"], "kueue_confirm_strand_work")
    assert plan["confirmations"] == ["kueue_confirm_evict_work", "kueue_confirm_strand_work"]
    lab.ansible.playbook("rollout", **install, **dict.fromkeys(plan["confirmations"], True)).succeeded()
    eventually(lambda: admitted(lab, "team") == {"urgent"})
    clear_work(lab)


def world_of(job_name):
    return job_name.partition("-")[0]


def standing(lab):
    """For each Job: whether it holds quota, how often it was evicted, and whether it is on its way out."""
    found = {}
    for workload in lab.kubectl.items("workloads"):
        metadata, status = workload["metadata"], workload.get("status", {})
        true = {each["type"] for each in status.get("conditions", ()) if each["status"] == "True"}
        evictions = sum(each["count"] for each in status.get("schedulingStats", {}).get("evictions", ()))
        name = f"{metadata['namespace']}/{metadata['ownerReferences'][0]['name']}"
        found[name] = "QuotaReserved" in true, evictions, {"QuotaReserved", "Evicted"} <= true
    return found


def at_rest(lab, jobs):
    """Under fair sharing, Kueue can preempt and readmit the same work without end. Such a world counts as it stands."""

    def unmoved():
        before = standing(lab)
        time.sleep(NOTICE_SECONDS)
        after = standing(lab)
        circling = {world_of(name) for name, (_, evictions, _) in after.items() if evictions >= EVICTIONS_OF_A_CIRCLE}
        moving = {world_of(name) for name, state in after.items() if state[-1] or state != before.get(name)}
        return len(after) == jobs and moving <= circling and after

    return eventually(unmoved, seconds=180)


def play(lab, worlds):
    """Returns where Kueue did otherwise than the plan said, and how much work started."""

    def queues(state, **options):
        declared = {name: queue for world in worlds for name, queue in getattr(world, state).items()}
        cohorts = {name: cohort for world in worlds for name, cohort in world.cohorts.items()}
        return lab.ansible.succeeds("queues", deployment="staging", queues=declared, cohorts=cohorts, **options)

    jobs = [job for turn in zip(*(world.jobs for world in worlds), strict=True) for job in turn]
    queues("before", remove=True)
    enrol(lab, **{name: name for world in worlds for name in world.before})
    lab.kubectl.create(*jobs)
    before = at_rest(lab, len(jobs))

    with lab.nothing_written():
        plan = queues("after", check=True, _mode="plan")["review"]
    queues("after", strand_work=True, evict_work=True)
    after = at_rest(lab, len(jobs))

    started = {name for name, (holds, *_) in after.items() if holds and not before[name][0]}
    preempted = {name for name, (holds, evictions, _) in before.items() if holds and after[name][1] > evictions}
    wrong = []
    for event, real in (("start", started), ("be_preempted", preempted)):
        would, may = {*plan[f"would_{event}"]}, {name for each in plan["undetermined"] for name in each[f"may_{event}"]}
        print(event, {"would": len(would), "may": len(may), "did": len(real)})
        wrong += [f"{name} did not {event}" for name in would - real]
        wrong += [f"{name} did {event}" for name in real - would - may]
    stranded = [name for name in plan["would_strand"] if name not in started]
    found = lab.ansible.succeeds("admission_info", deployment="staging", job_ids=stranded)["jobs"]
    assert {each["admission"]["cause"] for each in found} <= {"exceeds_budget"}
    clear_work(lab)
    enrol(lab)
    return sorted(wrong), len(started)


def judge(lab, first, **options):
    """The plan can miss a rare timing, so a world that went otherwise is played again. A wrong rule fails each time."""
    worlds = [ChangingWorld(seed, **options) for seed in range(first, min(first + AT_ONCE, LAST + 1))]
    wrong, started = play(lab, worlds)
    assert started
    for _ in range(2):
        if worlds := [world for world in worlds if any(each.startswith(world.prefix) for each in wrong)]:
            print("played again:", wrong)
            wrong, _ = play(lab, worlds)
    assert wrong == []


@stage
def with_gpus(rolled_out):
    add_gpu_node(rolled_out, 1000)
    rolled_out.ansible.succeeds("enrollment", deployment="staging", namespaces=[{"name": "team"}], state="absent")
    return rolled_out


@stage
def sharing_fairly(with_gpus):
    strategies = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
    config = {"fairSharing": {"preemptionStrategies": strategies}}
    with_gpus.ansible.playbook(
        [{"hosts": "staging", "gather_facts": False, "roles": ["gatehouse.kueue.controller"]}],
        kueue_controller_config=config,
    ).succeeded()
    return with_gpus


@pytest.mark.parametrize("first", range(FIRST, LAST + 1, AT_ONCE))
def test_kueue_does_what_was_foretold(with_gpus, first):
    judge(with_gpus, first)


@pytest.mark.parametrize("first", range(FIRST, LAST + 1, AT_ONCE))
def test_kueue_does_what_was_foretold_under_fair_sharing(sharing_fairly, first):
    judge(sharing_fairly, first, weights=True)
