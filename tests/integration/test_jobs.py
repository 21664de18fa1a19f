"""The playbook jobs: many jobs of any kind at once, and whose they are."""

import json
import shlex

import pytest
import yaml

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.api_proxy import ApiProxy
from tests.support.docs import commands, example
from tests.support.gated import install_crds
from tests.support.incidents import DOMAIN, clear_work, start_sandbox, submit, traces_of, wait_until_running
from tests.support.kinds import POD_GROUP, work_of
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY
from tests.support.roles import kubeconfig_for
from tests.support.switches import follow
from tests.support.teams import admitted, explained, start

USERS = yaml.safe_load(example("user-label"))
USER = USERS["kueue_user_label"]
ALICE = {"users": ["alice"]}
EVICT = "kueue_confirm_evict_work"
SMALL = {"cpu": 4, "memory": "8Gi"}
INVENTORY = lab_inventory(
    USERS,
    staging={
        "kueue_integrations": ["Job", "Pod", "StatefulSet", "Deployment", "RayCluster"],
        "kueue_queues": {
            "runners": SMALL,
            "sandboxes": SMALL,
            "ranked": SMALL | {"preemption": {"withinClusterQueue": "LowerPriority"}},
        },
        "kueue_namespaces": [{"name": "team", "queue": "runners"}, {"name": "ranked", "queue": "ranked"}],
    },
    dev={"kueue_namespaces": [{"name": "devs", "queue": "runners"}]},
)


@pytest.fixture(scope="module")
def shared(bare):
    install_crds(bare, "rayclusters")
    bare.ansible.playbook(
        "rollout", "--limit", "staging", inventory=INVENTORY, kueue_rollout_stage="install"
    ).succeeded()
    bare.ansible.playbook("enroll", inventory=INVENTORY).succeeded()
    bare.non_owner = kubeconfig_for(bare, "non-owner", "staging")
    return bare


@pytest.fixture
def lab(shared):
    yield shared
    clear_work(shared, "jobs,statefulsets,deployments,rayclusters")


def play(lab, action, select, *arguments, **variables):
    """Run the playbook under the non-owner's role."""
    variables |= {"kueue_jobs_action": action, "kueue_jobs_select": select, "kueue_kubeconfig": lab.non_owner}
    return lab.ansible.playbook("jobs", "--limit", "staging", *arguments, inventory=INVENTORY, **variables)


def published(run):
    return run.stats["gatehouse_jobs"]["staging"]


def call(lab, action, select, **options):
    usual = {"deployment": "staging", "user_label": USER, "kubeconfig": lab.non_owner}
    return lab.ansible.module("jobs", action=action, select=select, **usual | options)


def outcomes(result):
    return {job["id"]: job["outcome"] for job in result["jobs"]}


def done(lab, action, select, **options):
    result = call(lab, action, select, **options)
    assert not result.get("failed"), result["msg"]
    return outcomes(result)


def refused(lab, action, select, *words, **options):
    with lab.nothing_written():
        result = call(lab, action, select, **options)
    assert result.get("failed"), result
    assert all(word in result["msg"] for word in words), result["msg"]
    return result


def states(lab, select):
    return {job["id"]: job["state"] for job in call(lab, "list", select)["jobs"]}


def job(name, user="alice", cpu="1", in_namespace="team", labels=None):
    return manifests.job(name, in_namespace, cpu, {USER: user} | (labels or {}))


def workloads(lab, prefix, in_namespace="team"):
    return [each for each in lab.kubectl.items("workloads", in_namespace) if prefix in each["metadata"]["name"]]


def queue_up(lab, *jobs):
    lab.kubectl.create(*jobs)
    for each in jobs:
        eventually(lambda each=each: workloads(lab, each["metadata"]["name"], each["metadata"]["namespace"]))


def test_one_users_150_jobs_are_listed_held_lowered_released_and_deleted(lab):
    def colleagues():
        objects = [*lab.kubectl.items("jobs", "team", f"{USER}=bob"), *workloads(lab, "bobs")]
        return {each["metadata"]["uid"]: each["spec"] for each in objects}

    def specs(key):
        return {each["spec"][key] for each in workloads(lab, "sweep")}

    start(lab, job("bobs-runs", "bob"))
    lab.kubectl.create(*(job(f"sweep-{number}") for number in range(150)))
    queue_up(lab, job("bobs-waits", "bob", "4"))
    eventually(lambda: len(workloads(lab, "sweep")) == 150 and len(admitted(lab, "team")) == 4)
    untouched, ids = colleagues(), {f"team/sweep-{number}" for number in range(150)}
    listing, holding = (
        shlex.split(each.replace("\\\n", "").replace("production", "staging"))[4:] for each in commands("flood")
    )

    with lab.nothing_written():
        listed = lab.ansible.playbook("jobs", *listing, inventory=INVENTORY).succeeded()
        too_many = play(lab, "hold", ALICE).failed_with("150 jobs", "-e kueue_jobs_at_most=150")
    assert "150 jobs: 147 waiting, 3 running." in listed.output
    assert {each["id"] for each in published(listed)["jobs"]} == ids
    assert all(f"{each} " in too_many.output for each in ids)
    refused(lab, "hold", ALICE, "stops work that runs", f"-e {EVICT}=true", at_most=150)

    held = lab.ansible.playbook("jobs", *holding, inventory=INVENTORY).succeeded()
    assert "hold: 147 of 147 jobs" in held.output
    assert "147 jobs: 147 held." in held.output
    assert "held by lab-admin since" in (why := explained(lab, "team", "sweep-149")["why"])
    assert "has a typo" in why
    assert "150 jobs: 147 unchanged, 3 held." in play(lab, "hold", ALICE, **{EVICT: True}).succeeded().output
    assert specs("active") == {False}
    assert admitted(lab, "team") == {"bobs-runs"}

    play(lab, "priority", ALICE, kueue_jobs_priority="low", kueue_jobs_at_most=150).succeeded()
    assert specs("priority") == {-100}
    assert len(lab.kubectl.names("jobs", "team", f"{PRIORITY}=hawk-low")) == 150

    play(lab, "release", ALICE, kueue_jobs_at_most=150).succeeded()
    assert specs("active") == {True}
    eventually(lambda: len(admitted(lab, "team")) == 4)

    everything = ALICE | {"states": ["running", "waiting"]}
    deleted = play(lab, "delete", everything, kueue_jobs_at_most=150, kueue_reason="Runaway").succeeded()
    assert outcomes(published(deleted)) == dict.fromkeys(ids, "changed")
    assert lab.kubectl.names("jobs", "team") == ["bobs-runs", "bobs-waits"]
    assert colleagues() == untouched
    assert done(lab, "delete", everything) == {}

    entries = map(json.loads, lab.kubectl.get("configmap", "changes", "gatehouse-kueue")["data"].values())
    (entry,) = (each for each in entries if each["reason"] == "Runaway")
    assert entry["by"].endswith(":non-owner")
    assert len(entry["objects"]) + entry["omitted_objects"] == 150


@pytest.mark.parametrize("kind", ["Pod", POD_GROUP, "StatefulSet", "RayCluster"])
def test_work_of_any_kind(lab, kind):
    def spec():
        (workload,) = workloads(lab, "work")
        return workload["spec"]

    changed = {"team/work": "changed"}
    start(lab, job("bobs", "bob", "4"))
    objects = work_of(kind, "team", 1000, {PRIORITY: "hawk-medium"})
    for each in objects:
        each["metadata"]["annotations"] = each["metadata"].get("annotations", {}) | {USER: "alice"}
    lab.kubectl.create(*objects)
    eventually(lambda: workloads(lab, "work"))

    assert states(lab, ALICE) == {"team/work": "waiting"}
    with lab.nothing_written():
        assert done(lab, "hold", ALICE, check=True) == changed
    assert done(lab, "hold", ALICE) == changed
    assert done(lab, "priority", ALICE, priority="low") == changed
    assert done(lab, "delete", {"ids": ["team/bobs"]}) == {"team/bobs": "changed"}
    assert states(lab, ALICE) == {"team/work": "held"}
    assert done(lab, "release", ALICE) == changed
    eventually(lambda: states(lab, ALICE) == {"team/work": "running"})
    assert spec()["priority"] == -100
    with lab.nothing_written():
        assert (
            done(lab, "release", ALICE) == done(lab, "priority", ALICE, priority="-100") == {"team/work": "unchanged"}
        )

    running = ALICE | {"states": ["running"]}
    if kind in ("Pod", POD_GROUP):
        refused(lab, "hold", running, "no release brings these back: Pod team/work", "kueue_confirm_remove")
    else:
        assert done(lab, "hold", running) == changed
        assert "admission" not in workloads(lab, "work")[0]["status"]
        assert done(lab, "release", ALICE) == changed
        eventually(lambda: states(lab, ALICE) == {"team/work": "running"})
    refused(lab, "delete", ALICE, "stops work that runs")
    assert done(lab, "delete", running) == changed
    eventually(lambda: not lab.kubectl.items("pods,statefulsets,rayclusters,workloads", "team"))


def test_a_deployment_is_one_job_and_its_refusal_keeps_no_other(lab):
    (web,) = work_of("Deployment", "team", 3000, {USER: "alice"})
    lab.kubectl.create(web | {"spec": web["spec"] | {"replicas": 2}})
    eventually(lambda: len(workloads(lab, "pod-work")) == 2 and states(lab, ALICE) == {"team/work": "running"})
    queue_up(lab, job("batch", cpu="4"))

    a_pod = {"ids": [f"team/{lab.kubectl.names('pods', 'team')[0]}"]}
    assert [*states(lab, a_pod)] == ["team/work"]
    refused(lab, "delete", a_pod, "only a part of Deployment team/work")

    result = call(lab, "hold", ALICE, kubeconfig=None)
    assert result["failed"]
    assert outcomes(result) == {"team/batch": "changed", "team/work": "failed"}
    lab.kubectl(*shlex.split(result["msg"].rpartition("with: kubectl ")[2]))
    eventually(lambda: states(lab, ALICE) == {"team/batch": "held", "team/work": "idle"})
    assert done(lab, "delete", ALICE) == {"team/batch": "changed", "team/work": "changed"}
    assert lab.kubectl.items("jobs,deployments", "team") == []


def test_every_key_selects_and_another_deployments_work_is_left_out(lab):
    start(lab, job("first", cpu="3", labels={"sweep": "7"}))
    queue_up(lab, job("huge", cpu="40"), job("bobs", "bob", "2"), job("devs", cpu="2", in_namespace="devs"))
    start(lab, job("ranked", in_namespace="ranked"))
    eventually(lambda: states(lab, {"causes": ["exceeds_budget"]}) == {"team/huge": "waiting"})
    for select, expected in [
        (ALICE, "ranked/ranked team/first team/huge"),
        (ALICE | {"namespaces": "devs"}, "devs/devs"),
        ({"queues": ["ranked"]}, "ranked/ranked"),
        ({"queues": ["hawk-runners"], "states": ["waiting"]}, "team/bobs team/huge"),
        ({"labels": {"sweep": 7}}, "team/first"),
        ({"older_than": "1h"}, ""),
    ]:
        assert [*states(lab, select)] == expected.split(), select
    assert call(lab, "list", ALICE)["of_other_deployments"] == {"dev": 1}
    refused(lab, "list", {"queues": ["runers"]}, "Did you mean runners?")
    refused(lab, "hold", {"ids": ["team/huge", "team/typo"]}, "team/typo", "no such unfinished work")
    assert call(lab, "delete", {"ids": ["team/typo"]})["not_found"] == ["team/typo"]

    lab.kubectl.create(manifests.pod("huge", "team"))
    refused(lab, "delete", {"ids": ["team/huge"]}, "a Job and of a Pod", "kinds: [Job]")
    assert done(lab, "delete", {"ids": ["team/huge"], "kinds": ["Job"]}) == {"team/huge": "changed"}
    assert lab.kubectl.get("pod", "huge", "team")
    with lab.nothing_written():
        everywhere = lab.ansible.playbook(
            "jobs", inventory=INVENTORY, kueue_jobs_select=ALICE, kueue_jobs_action="delete"
        )
    everywhere.failed_with("several deployments", "--limit")


@pytest.mark.parametrize("action", ["hold", "delete"])
def test_a_job_that_is_replaced_or_starts_after_it_was_listed_is_left_alone(lab, action):
    def meanwhile():
        lab.kubectl("delete", "job", "replaced", "bobs", "--namespace", "team")
        eventually(lambda: not workloads(lab, "replaced"))
        queue_up(lab, job("replaced", cpu="40"))
        wait_until_running(lab, "starts", "team")

    start(lab, job("bobs", "bob", "4"))
    queue_up(lab, job("replaced", cpu="40"), job("starts"))
    with ApiProxy(lab.lab.kubeconfig, before=("selfsubjectaccessreviews", meanwhile)) as proxy:
        result = call(lab, action, ALICE, kubeconfig=proxy.kubeconfig)
    assert result["failed"]
    assert "team/starts: It started after it was listed" in result["msg"]
    assert states(lab, ALICE) == {"team/replaced": "waiting", "team/starts": "running"}
    assert outcomes(result)["team/replaced"] == "gone"


def test_what_would_preempt_other_work_needs_its_confirmation(lab):
    def ranked(name, cpu, priority, user="alice"):
        return job(name, user, cpu, "ranked", {PRIORITY: f"hawk-{priority}"})

    evicted = "Job ranked/bobs would be evicted", EVICT
    start(lab, ranked("bobs", "2", "medium", "bob"))
    start(lab, ranked("first", "2", "high"))
    queue_up(lab, ranked("second", "2", "low"))
    second = {"ids": ["ranked/second"]}
    refused(lab, "priority", second, *evicted, priority="high")
    done(lab, "hold", second)
    done(lab, "priority", second, priority="high")
    refused(lab, "release", second, *evicted)

    queue_up(lab, ranked("whole", "4", "high"))
    for action in ("hold", "delete"):
        refused(lab, action, {"ids": ["ranked/first"]}, *evicted)
    assert admitted(lab, "ranked") == {"bobs", "first"}
    done(lab, "delete", {"ids": ["ranked/first"]}, evict_work=True)
    eventually(lambda: admitted(lab, "ranked") == {"whole"})


def test_a_running_job_without_a_class_gets_its_number_and_one_without_a_workload_its_class(lab):
    start(lab, job("plain"))
    lab.kubectl.create(job("lost", labels={PRIORITY: "missing"}))
    assert "It has no Workload to hold" in call(lab, "hold", {"ids": ["team/lost"]})["msg"]
    refused(lab, "priority", ALICE, "WorkloadPriorityClass urgent does not exist", priority="urgent")
    assert done(lab, "priority", ALICE, priority="high") == {"team/lost": "changed", "team/plain": "changed"}
    eventually(lambda: [each["spec"]["priority"] for each in workloads(lab, "job-")] == [100, 100])


def test_work_that_kueue_has_not_stopped_in_time_is_a_failure(lab):
    start(lab, job("slow"))
    wait_until_running(lab, "slow", "team")
    slow = {"ids": ["team/slow"]}
    with ApiProxy(lab.lab.kubeconfig, failing=("PATCH .*/workloads/", 403)) as proxy:
        assert "team/slow: " in call(lab, "hold", slow, kubeconfig=proxy.kubeconfig)["msg"]
    with lab.kubectl.controller_stopped():
        result = call(lab, "delete", slow, timeout=2)
    assert outcomes(result) == {"team/slow": "failed"}
    assert "still holds its quota" in result["msg"]


def test_a_submitted_job_is_stopped_and_deleted_as_a_whole(lab):
    def meanwhile():
        lab.kubectl.delete(*lab.kubectl.items("jobs", "team"))
        wait_until_running(lab, "eval")

    start(lab, job("bobs", "bob", "4"))
    submit(lab, "eval", job_type="eval-set", runner_hook=False)
    submit(lab, "eval", deployment="dev")
    with ApiProxy(lab.lab.kubeconfig, before=("selfsubjectaccessreviews", meanwhile)) as proxy:
        assert "eval: It started after it was listed" in call(lab, "delete", ALICE, kubeconfig=proxy.kubeconfig)["msg"]
    start_sandbox(lab, "eval")
    eventually(lambda: states(lab, ALICE) == {"eval": "running"})

    assert done(lab, "priority", ALICE, priority="high") == {"eval": "changed"}
    assert {
        each["spec"]["priority"] for place in ("inspect-eval", "inspect-eval-s") for each in workloads(lab, "", place)
    } == {100}
    refused(lab, "hold", {"namespaces": ["inspect-eval-s"]}, "stops work that runs: job eval")
    assert done(lab, "hold", {"ids": ["eval"]}) == {"eval": "changed"}
    assert lab.kubectl.items("jobs", "inspect-eval") == lab.kubectl.items("statefulsets", "inspect-eval-s") == []
    assert states(lab, ALICE) == {"eval": "held"}

    command = call(lab, "release", ALICE, kubeconfig=None)["msg"].rpartition("kueue_job_subject to: ")[2]
    lab.ansible.playbook(
        "submit", *shlex.split(command)[2:], inventory=INVENTORY, kueue_job_subject="alice"
    ).succeeded()
    eventually(lambda: states(lab, ALICE) == {"eval": "running"})
    assert done(lab, "delete", ALICE, evict_work=True) == {"eval": "changed"}
    assert sorted(traces_of(lab, "eval")) == ["dev-eval", "sh.helm.release.v1.eval.v1"]


def test_status_shows_users_and_finds_their_work_of_any_kind(lab):
    def status(**variables):
        run = lab.ansible.playbook("status", "--limit", "staging", inventory=INVENTORY, **variables).succeeded()
        report = run.stats["gatehouse_status"]["staging"]
        return run.output, report, next(each for each in report["queues"] if each["partition"] == "runners")

    start(lab, job("bobs", "bob", "3"))
    (web,) = work_of("Deployment", "team", 1000, {})
    web["metadata"]["annotations"] = {USER: "alice"}
    lab.kubectl.create(web)
    eventually(lambda: states(lab, ALICE) == {"team/work": "running"})
    hawks = manifests.job("hawks", "team", "1", {f"{DOMAIN}/created-by": "carol"})
    queue_up(lab, job("first"), manifests.pod("second", "team", {USER: "alice"}), hawks)

    output, report, runners = status()
    users = [(each["user"], each["reserving"], each["waiting"], each["share"]) for each in runners["users"]]
    assert users == [("bob", 1, 0, 0.75), ("alice", 1, 2, 0.25), ("carol", 0, 1, 0)]
    assert "Users (of 3)" in output
    _output, report, _runners = status(kueue_job_subject="alice")
    found = {each["id"]: each["kind"] for each in report["jobs"]}
    assert found == {"team/first": "Job", "team/second": "Pod", "team/work": "Deployment"}
    assert {each["submitter"] for each in report["jobs"]} == {"alice"}

    output, report, runners = status(kueue_user_label="", kueue_job_subject="carol", kueue_status_json="status.json")
    assert [each["id"] for each in report["jobs"]] == ["team/hawks"]
    assert {each["submitter"] for each in runners["oldest"]} == {"carol", None}
    assert "users" not in runners
    assert "Users" not in output


def test_printed_advice_uses_the_playbook_and_works(lab):
    def advice(name):
        run = lab.ansible.playbook("status", "-l", "staging", inventory=INVENTORY, kueue_job_ids=f"team/{name}")
        return run.stats["gatehouse_status"]["staging"]["jobs"][0]["admission"]["command"]

    def take(step):
        assert "gatehouse.kueue.jobs" in step
        follow(lab, step[step.index("ansible-playbook gatehouse.kueue.jobs") :], inventory=INVENTORY)

    start(lab, job("bobs", "bob", "4"))
    lab.kubectl.create(*work_of(POD_GROUP, "team", 1000, {}), job("lost", labels={PRIORITY: "missing"}))
    eventually(lambda: workloads(lab, "work"))
    done(lab, "hold", {"ids": ["team/work"]})
    take(advice("work-2"))
    take(advice("lost"))
    take(lab.ansible.fails("stop_job", deployment="staging", job_ids=["team/bobs"])["msg"])
    expected = {"team/bobs": "held", "team/lost": "running", "team/work": "running"}
    eventually(lambda: states(lab, {"namespaces": ["team"]}) == expected)

    lab.kubectl("delete", "pod", "work-1", "--namespace", "team", "--wait=false")
    drain = lab.ansible.playbook("drain", "-l", "staging", inventory=INVENTORY, kueue_drain_timeout=0)
    for finding in drain.stats["gatehouse_drain"]["staging"]["findings"]:
        if "delete it with: " in finding["next"]:
            take(finding["next"].rpartition("delete it with: ")[2])
    eventually(lambda: not lab.kubectl.items("jobs,pods,workloads", "team"))
