"""gated_job, first on a cluster without Kueue, and then on that cluster as docs/gated-jobs.md sets it up."""

import json
import subprocess
from functools import partial

import pytest
import yaml

from tests.support.ansible import CHECKOUT, lab_inventory
from tests.support.docs import example
from tests.support.gated import (
    GATED_BY,
    TRAINING_RUNTIME,
    Dispatched,
    definition,
    install_crds,
    kuberay,
    kueue_configured,
)
from tests.support.incidents import clear_work
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE, job, local_queue, namespace
from tests.support.switches import is_queued
from tests.support.teams import explained

KINDS = ["Job", "RayCluster", "TrainJob"]


@pytest.fixture(scope="module")
def without_kueue(bare):
    """Jobs stay after their test, so each test has names of its own."""
    install_crds(
        bare,
        "rayclusters",
        "rayjobs",
        "rayservices",
        "jobsets",
        "trainjobs",
        "trainingruntimes",
        "clustertrainingruntimes",
    )
    bare.kubectl.create(namespace("plain"), TRAINING_RUNTIME)
    return bare


@stage
def cluster(without_kueue):
    """`training` has the restart check, and `unchecked` does not."""
    variables = yaml.safe_load(example("gated-inventory"))
    variables["kueue_namespaces"].append({"name": "unchecked", "role": "runner"})
    variables["kueue_projects"]["unchecked"] = ["vision"]
    inventory = lab_inventory(staging=variables, dev=None)
    without_kueue.ansible.playbook("rollout", inventory=inventory, kueue_rollout_stage="install").succeeded()
    standing = {"namespaces": variables["kueue_namespaces"], "projects": variables["kueue_projects"]}
    without_kueue.ansible.succeeds("deployment", deployment="staging", state="enabled", **standing)
    return without_kueue


@pytest.fixture(scope="module")
def dispatcher(cluster):
    """A kubeconfig with the shipped role and nothing else."""
    kubeconfig = cluster.kubeconfig_of("dispatcher")
    commands = example("gated-roles").replace("$ ", "")
    subprocess.run(["sh", "-ec", commands], env=cluster.env, cwd=CHECKOUT, check=True, capture_output=True)
    return kubeconfig


@pytest.fixture
def queued(cluster, dispatcher):
    """Makes jobs for the partition with the restart check. All work goes when the test ends."""
    yield partial(Dispatched, cluster, namespace="training", project="vision", kubeconfig=dispatcher)
    clear_work(cluster, "jobs,rayclusters,rayjobs,trainjobs")


def standing(result):
    return result["status"], result["reason"], result["gated"], result["held"]


def let_kueue_catch_up(queued):
    """Kueue has looked at all that came before a job that it admits."""
    later = queued("Job", "later")
    later.create("open")
    later.starts()


@pytest.mark.parametrize("kind", KINDS)
def test_plain_mode_gates_opens_holds_releases_and_removes(without_kueue, kind):
    it = Dispatched(without_kueue, kind, kind.lower(), "plain", deployment="reporting")

    created = it.create("gated")
    assert (standing(created), created["mode"], created["queue"]) == (
        ("Suspended", "Gated", True, False),
        "plain",
        None,
    )
    assert it.is_suspended

    assert it("open")["status"] == "Admitted"
    it.starts()

    with it.slow_to_stop() as pod:
        assert standing(it("open", held=True)) == ("Suspended", "Held", False, True)
        with without_kueue.nothing_written():
            refusal = it.fails("open", pod, held=False)
        assert (refusal["reason"], refusal["retryable"], refusal["remaining_pods"]) == ("PodsRemain", True, [pod])
        assert it.is_suspended
    assert it("open", held=False)["status"] == "Admitted"
    it.starts()

    assert it("absent")["status"] == "Absent"
    assert it.object is None


def test_plain_mode_starts_nothing_that_is_held(without_kueue):
    it = Dispatched(without_kueue, "Job", "held", "plain", mode="plain")
    it.create("gated", held=True)
    assert standing(it("open")) == ("Suspended", "Held", False, True)
    assert it.is_suspended
    it("open", held=False)

    without_kueue.kubectl.patch("job", "held", {"spec": {"suspend": True}}, "plain")
    with without_kueue.nothing_written():
        assert it("open")["held"]


def test_a_successor_waits_for_the_pods_of_a_deleted_job_and_a_finished_job_is_left_alone(without_kueue):
    it = Dispatched(without_kueue, "Job", "again", "plain", mode="plain")
    it.create("open")
    it.starts()
    with it.slow_to_stop() as pod:
        assert it("absent")["remaining_pods"] == [pod]
        assert it.is_not_created(pod)["retryable"]
    it.create("open")
    it.starts()

    without_kueue.kubectl.finish_job("again", "plain")
    eventually(lambda: it.object["status"].get("completionTime"))
    with without_kueue.nothing_written():
        assert standing(it("open", held=True))[:2] == ("Finished", "Succeeded")


def test_a_name_that_is_taken_is_refused(without_kueue):
    without_kueue.kubectl.create(job("foreign", "plain"))
    it = Dispatched(without_kueue, "Job", "taken", "plain", mode="plain", project="vision")
    it.create("open")
    with without_kueue.nothing_written():
        assert not it.create("open")["changed"]
        it.fails("absent", "belongs to the project vision", project="speech")
        it.fails("open", "another spec", definition=definition("Job", "taken", cpu=1))
        it.fails("gated", "only when it is created")
        it.fails("absent", "did not create it", name="foreign")
        assert not it.fails("open", "does not exist", "definition", name="unknown")["retryable"]


def test_the_documented_life_of_a_job(cluster, dispatcher, queued):
    (cluster.folder / "train.yml").write_text(example("gated-manifest"))
    plays = yaml.safe_load(example("gated-life"))
    cluster.ansible.playbook(plays, env={"K8S_AUTH_KUBECONFIG": dispatcher}).succeeded()

    it = queued("Job", "train")
    it.starts()
    assert it.object["spec"]["template"]["spec"]["containers"][0]["args"] == ["--output", "runs/{{ run }}"]
    assert (it.workload["spec"]["queueName"], it.workload["spec"]["priority"]) == ("ma-vision", 100)


@pytest.mark.parametrize("kind", KINDS)
def test_kueue_mode_gates_opens_holds_releases_and_removes(cluster, queued, kind):
    it = queued(kind, kind.lower())

    created = it.create("gated")
    assert (standing(created), created["queue"]) == (("Queued", "AwaitingAdmission", True, False), "ma-vision")
    assert it.workload["metadata"]["annotations"][GATED_BY] == "gatehouse.kueue/dispatch"
    eventually(lambda: "gatehouse.kueue/dispatch" in it("gated")["message"])
    assert it.is_suspended

    it("open")
    it.starts()
    with cluster.nothing_written():
        admitted = it("open")
    assert standing(admitted) == ("Admitted", "ClusterAdmitted" if kind == "RayCluster" else "Admitted", False, False)

    with it.slow_to_stop() as pod:
        assert standing(it("open", held=True)) == ("Queued", "AwaitingAdmission", False, True)
        assert it.is_suspended
        assert it.workload["spec"]["active"] is False
        eventually(lambda: "QuotaReserved" not in it.conditions)
        with cluster.nothing_written():
            refusal = it.fails("open", pod, held=False)
        assert (refusal["reason"], refusal["retryable"]) == ("PodsRemain", True)
    assert not it("open", held=False)["held"]
    it.starts()

    managers = {
        entry["manager"]
        for entry in json.loads(
            cluster.kubectl("get", kind, kind.lower(), "--namespace=training", "--show-managed-fields", "-o", "json")
        )["metadata"]["managedFields"]
        if "f:suspend" in entry["fieldsV1"].get("f:spec", {})
    }
    assert managers == {"kueue"}

    it("absent")
    assert (it.object, it.workload) == (None, None)


def test_opening_under_a_hold_starts_nothing(cluster, queued):
    """Without the restart check, so that only the hold is in the way."""
    unchecked = partial(Dispatched, cluster, namespace="unchecked", project="vision")
    gated, born_held = unchecked("Job", "gated-and-held"), unchecked("Job", "born-held")
    gated.create("gated")
    gated("gated", held=True)
    assert standing(gated("open")) == ("Queued", "AwaitingAdmission", False, True)
    assert born_held.create("open", held=True)["held"]
    eventually(lambda: not any(GATED_BY in it.workload["metadata"].get("annotations", {}) for it in (gated, born_held)))

    let_kueue_catch_up(unchecked)
    for it in (gated, born_held):
        assert (it.is_suspended, it.pods, "QuotaReserved" in it.conditions) == (True, [], False)
    born_held("open", held=False)
    born_held.starts()


def test_k6_without_the_check_no_call_starts_a_job_beside_its_old_pods(cluster, queued):
    it = queued("Job", "restarted", namespace="unchecked", kubeconfig=None)

    def is_refused(**options):
        with cluster.nothing_written():
            refused = it.fails("open", pod, **options)
        return (refused["reason"], refused["retryable"]) == ("PodsRemain", True)

    it.create("open")
    it.starts()
    with it.slow_to_stop() as pod:
        it("open", held=True)
        assert is_refused(held=False)
        it("absent")
        assert is_refused(definition=definition("Job", "restarted"))
        it.create("gated")
        assert is_refused()
    it("open")
    it.starts()


def test_k6_a_train_job_needs_the_readmission_gate_unless_the_caller_waives_it(cluster, queued):
    it = queued("TrainJob", "careful", namespace="unchecked", kubeconfig=None)
    with cluster.nothing_written():
        assert it.is_not_created("require_readmission_gate: false")["reason"] == "NoReadmissionGate"
    it.create("open", require_readmission_gate=False)
    it.starts()


def test_an_evicted_job_waits_for_approval_which_waits_for_its_old_pods(cluster, queued):
    it = queued("Job", "evicted")
    it.create("open")
    it.starts()
    with it.slow_to_stop() as pod:
        cluster.kubectl.patch("localqueue", "ma-vision", {"spec": {"stopPolicy": "HoldAndDrain"}}, "training")
        eventually(lambda: "QuotaReserved" not in it.conditions)
        cluster.kubectl.patch("localqueue", "ma-vision", {"spec": {"stopPolicy": "None"}}, "training")
        eventually(lambda: "QuotaReserved" in it.conditions)
        assert it.fails("open", pod)["retryable"]

    let_kueue_catch_up(queued)
    assert [check["state"] for check in it.workload["status"]["admissionChecks"]] == ["Pending"]
    assert (it.is_suspended, it.pods) == (True, [])
    with cluster.nothing_written():
        assert it("open", check=True)["changed"]
    it("open")
    it.starts()


def test_a_workload_that_someone_else_deactivated_counts_as_held(cluster, queued):
    it = queued("Job", "stopped")
    name = it.create("gated")["workload"]
    cluster.kubectl.patch("workload", name, {"spec": {"active": False}}, "training")
    assert it("open")["held"]
    assert it.workload["spec"]["active"] is False


def test_a_ray_cluster_is_admitted_whole_and_one_approval_outlasts_the_wait(cluster, queued):
    blocker, ray = queued("Job", "blocker"), queued("RayCluster", "whole")
    blocker.create("open", cpu=2)
    blocker.starts()

    assert standing(ray.create("open", cpu=1)) == ("Queued", "AwaitingAdmission", False, False)
    eventually(lambda: "insufficient unused quota" in ray("open")["message"])
    assert ray.is_suspended
    assert "admission" not in ray.workload["status"]

    blocker("absent")
    ray.starts()
    assignments = ray.workload["status"]["admission"]["podSetAssignments"]
    assert {each["name"]: each["count"] for each in assignments} == {"head": 1, "workers": 2}


def test_the_documented_ray_cluster_and_its_job(cluster, dispatcher, queued):
    play = {"hosts": "staging", "gather_facts": False, "tasks": yaml.safe_load(example("gated-ray"))}
    run = cluster.ansible.playbook([play], env={"K8S_AUTH_KUBECONFIG": dispatcher}).succeeded()

    assert not queued("RayCluster", "tune").is_suspended
    ray_job = queued("RayJob", "sweep")
    assert QUEUE not in ray_job.object["metadata"]["labels"]
    assert (ray_job.is_suspended, ray_job.workload) == (False, None)
    assert "Kueue will queue the Job that submits RayJob training/sweep" in run.output


@pytest.mark.parametrize("kind", KINDS)
def test_an_author_chooses_neither_queue_nor_project_nor_priority(cluster, queued, kind):
    wishes = {QUEUE: "default", PRIORITY: "hawk-high", "ma/project-name": "speech", "gatehouse.kueue/project": "speech"}
    metadata = {"labels": wishes | {"team": "a"}, "annotations": wishes | {GATED_BY: "example.org/mine", "note": "hi"}}
    authored = definition(kind, "wishful")
    authored["metadata"] |= metadata | {"namespace": "unchecked"}
    spec = authored["spec"]
    if kind == "TrainJob":
        patch = {"name": "node", "template": {"spec": {"template": {"metadata": metadata}}}}
        runtime = {"template": {"metadata": metadata, "spec": {"replicatedJobs": [patch]}}}
        spec["runtimePatches"] = [{"manager": "example.org/author", "trainingRuntimeSpec": runtime}]
    else:
        for holder in [spec] if kind == "Job" else [spec["headGroupSpec"], *spec["workerGroupSpecs"]]:
            holder["template"]["metadata"] = metadata
            holder["template"]["spec"]["priorityClassName"] = "system-cluster-critical"

    it = queued(kind, "wishful")
    result = it("open", definition=authored, keep_labels=["team"])

    assert f"metadata.labels.{QUEUE}" in result["dropped"]
    stored = it.object
    assert stored["metadata"]["labels"] == {
        QUEUE: "ma-vision",
        "gatehouse.kueue/gated-job": "kueue",
        "gatehouse.kueue/project": "vision",
        "team": "a",
    }
    assert stored["metadata"]["annotations"]["note"] == "hi"
    text = json.dumps([stored["metadata"], stored["spec"]])
    assert [
        word for word in ("speech", "hawk-high", "example.org/mine", "critical", QUEUE + '": "d') if word in text
    ] == []
    assert (it.workload["spec"]["queueName"], it.workload["spec"]["priority"]) == ("ma-vision", 0)


def test_kuberay_starts_stops_and_restarts_a_cluster_and_submits_its_job(cluster, queued):
    tune, sweep = queued("RayCluster", "tune"), queued("RayJob", "sweep")

    def state():
        return tune.object.get("status", {}).get("state")

    def started():
        result = cluster.ansible.module(
            "gated_job", kind="RayCluster", name="tune", namespace="training", state="open", held=False
        )
        return result.get("status") == "Admitted" and result

    # As docs/gated-jobs.md advises, or Kueue would queue the Job that submits the RayJob.
    cluster.ansible.succeeds("deployment", deployment="staging", state="enabled", local_queue="shared")
    cluster.kubectl("delete", "localqueue", "default", "--namespace", "training", "--ignore-not-found")
    with kuberay(cluster):
        tune.create("gated")
        eventually(lambda: state() == "suspended")
        assert tune.pods == []
        assert eventually(started)["admissions"] == 1
        eventually(lambda: state() == "ready")
        first = {*tune.pods}
        assert len(first) == 3
        assert explained(cluster, "training", "tune")["cause"] is None

        sweep.create("open")
        eventually(lambda: "sweep" in cluster.kubectl.running_jobs("training"))
        assert len(cluster.kubectl.items("workloads", "training")) == 1
        sweep("absent")

        tune("open", held=True)
        assert eventually(started)["admissions"] == 2
        eventually(lambda: state() == "ready" and len(tune.pods) == 3)
        assert first.isdisjoint(tune.pods)
        tune("absent")

        for name in ("7b-finetune", "x" * 54):
            with cluster.nothing_written():
                queued("RayCluster", name).is_not_created("KubeRay never starts it")
            made = definition("RayCluster", name) | {"apiVersion": "ray.io/v1"}
            made["metadata"]["namespace"] = "plain"
            cluster.kubectl.create(made)
            eventually(
                lambda name=name: (
                    f"plain/{name}" in cluster.kubectl("get", "events", "-n", "plain", "--field-selector=type=Warning")
                )
            )
        longest = queued("RayCluster", "x" * 53)
        longest.create("open")
        eventually(lambda: len(longest.pods) == 3)
    cluster.ansible.succeeds("deployment", deployment="staging", state="enabled", local_queue="default")
    assert "default" in cluster.kubectl.names("localqueues", "training")


@pytest.mark.parametrize("in_namespace", ["training", "unchecked", "plain"])
def test_admissions_counts_runs_and_not_the_holds_of_work_that_waits(cluster, queued, in_namespace):
    mode = {"mode": "plain"} if in_namespace == "plain" else {}
    it = queued("Job", "counted", namespace=in_namespace, kubeconfig=None, **mode)

    def run():
        eventually(lambda: not it.pods)
        it("open", held=False)
        it.starts()
        with cluster.nothing_written():
            return it("open")["admissions"]

    created = it.create("open", held=True)
    gate = created["capabilities"]["readmission_gate"]
    said = {"training": "AdmissionCheck", "unchecked": "lacks gated_jobs", "plain": "not needed"}[in_namespace]
    assert (created["admissions"], gate["supported"], said in gate["reason"]) == (0, in_namespace == "training", True)
    assert run() == 1
    assert it("open", held=True)["admissions"] == 1
    assert run() == 2
    cluster.kubectl.finish_job("counted", in_namespace)
    assert eventually(lambda: (result := it("open"))["status"] == "Finished" and result)["admissions"] == 2


def test_a_caller_can_insist_on_the_readmission_gate(cluster, queued):
    unchecked = queued("Job", "strict", namespace="unchecked", kubeconfig=None, require_readmission_gate=True)
    with cluster.nothing_written():
        refused = unchecked.is_not_created("gated_jobs: true")
    assert (refused["reason"], refused["retryable"]) == ("NoReadmissionGate", False)
    unchecked.create("gated")
    with cluster.nothing_written():
        unchecked.fails("open", "lacks gated_jobs")
    checked = queued("Job", "strict", require_readmission_gate=True)
    checked.create("open")
    checked.starts()


def test_a_train_job_uses_only_the_listed_runtimes(cluster, queued):
    it = queued("TrainJob", "listed")
    for runtimes in ([], [{"name": "jax"}], [{"kind": "TrainingRuntime", "name": "torch"}]):
        with cluster.nothing_written():
            it.is_not_created("uses ClusterTrainingRuntime 'torch'", "runtimes", runtimes=runtimes)
    assert it.create("gated", runtimes=[{"name": "jax"}, {"name": "torch"}])["queued"]


def test_a_trusted_label_names_the_project(cluster, queued):
    labelled = definition("Job", "labelled")
    labelled["metadata"]["labels"] = {"ma/project-name": "vision"}
    options = {"definition": labelled, "project_label": "ma/project-name"}
    queued("Job", "labelled", project="speech").fails("gated", "'speech'", "'vision'", **options)
    result = queued("Job", "labelled", project=None)("gated", **options)
    assert (result["project"], result["queue"]) == ("vision", "ma-vision")


def test_check_mode_creates_nothing_and_shows_the_object(cluster, queued):
    with cluster.nothing_written():
        result = queued("Job", "rehearsed").create("gated", check=True, diff=True)
    assert (result["changed"], result["status"]) == (True, "Queued")
    assert f"{QUEUE}: ma-vision" in result["diff"][0]["after"]


def test_nothing_is_created_where_kueue_would_not_gate_it(cluster, queued):
    cluster.kubectl.create(local_queue("ma-plain", "plain", "hawk-runners"))
    it, log = queued("RayCluster", "refused"), cluster.folder / "events.jsonl"
    with cluster.nothing_written():
        missing = it.is_not_created("ma-maps", project="maps", event_log=str(log))
        it.is_not_created("no such WorkloadPriorityClass", priority_class="high")
        Dispatched(cluster, "Job", "refused", "plain").is_not_created("does not manage the namespace plain")
    assert (missing["reason"], missing["retryable"]) == ("KueueQueueNotFound", False)
    assert json.loads(log.read_text()) == missing["event"]

    lacking = {"integrations": {"frameworks": ["batch/job"]}, "featureGates": {"AdmissionGatedBy": False}}
    with kueue_configured(cluster.kubectl, **lacking), cluster.nothing_written():
        it.is_not_created("ray.io/raycluster", "AdmissionGatedBy", "kueue_gated_job_kinds")
    # The configuration selects every namespace, and the webhook does not.
    with kueue_configured(cluster.kubectl, managedJobsNamespaceSelector=None), cluster.nothing_written():
        Dispatched(cluster, "Job", "refused", "plain").is_not_created("did not suspend")
    cluster.kubectl("delete", "localqueue", "ma-plain", "--namespace", "plain")


def test_a_ray_cluster_that_meets_wait_for_pods_ready_gets_a_warning(cluster, queued):
    it = queued("RayCluster", "slow")
    assert "waitForPodsReady" not in str(it.create("open", check=True))
    waiting = {"waitForPodsReady": {"timeout": "5m"}, "featureGates": {"DisableWaitForPodsReady": False}}
    with kueue_configured(cluster.kubectl, **waiting):
        assert "waitForPodsReady" in str(it.create("open", check=True)["warnings"])


def test_plain_mode_probes_for_kueue(cluster, queued):
    kubeconfig = cluster.kubeconfig_of("ray-only")
    cluster.kubectl("create", "role", "ray", "--namespace=plain", "--verb=*", "--resource=rayclusters.ray.io,pods")
    cluster.kubectl(
        "create", "rolebinding", "ray", "--namespace=plain", "--role=ray", "--serviceaccount=default:ray-only"
    )
    elsewhere = Dispatched(cluster, "RayCluster", "probed", "plain", mode="plain")
    with cluster.nothing_written():
        taken = queued("Job", "probed", mode="plain").is_not_created("LocalQueue default")
        blind = elsewhere.is_not_created("may not look", kubeconfig=kubeconfig)
    assert (taken["reason"], blind["reason"]) == ("KueueTakesOver", "ProbeForbidden")
    assert elsewhere.create("open")["status"] == "Admitted"


def test_a_change_of_mode_is_refused(cluster, queued):
    in_kueue, in_plain = queued("Job", "in-kueue"), Dispatched(cluster, "Job", "in-plain", "plain")
    in_plain.create("open", mode="plain", held=True)
    in_kueue.create("gated")
    with cluster.nothing_written():
        assert in_kueue.fails("open", "started in kueue mode", mode="plain")["reason"] == "ModeChanged"
        assert in_plain.fails("open", "started in plain mode", mode="kueue", held=False)["reason"] == "ModeChanged"


@pytest.mark.spoils_cluster
def test_after_a_rollback_new_jobs_are_plain_and_earlier_ones_keep_their_mode(cluster, queued):
    earlier, later = (queued("Job", name, deployment="staging") for name in ("earlier", "later"))
    assert earlier.create("gated")["mode"] == "kueue"
    cluster.ansible.succeeds("deployment", deployment="staging", state="rolled_back")

    # The API server takes a moment to load the changed webhooks.
    eventually(lambda: not is_queued(cluster, "training"))
    with kueue_configured(cluster.kubectl, manageJobsWithoutQueueName=True):
        later.is_not_created("manageJobsWithoutQueueName")
    later.is_not_created("enrolled by staging", deployment="stagign")
    assert later.create("open")["mode"] == "plain"
    later.starts()
    assert later.workload is None

    assert earlier.is_suspended
    assert earlier("open")["mode"] == "kueue"
    earlier.starts()
