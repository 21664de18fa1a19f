"""Work that Kueue will never start by itself. Every report gives it the same cause, and its next step clears that."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.ansible import CHECKOUT
from tests.support.incidents import clear_work, wait_for_counts, wait_until_running, wait_until_turned_down
from tests.support.isolation import stage
from tests.support.kinds import work_of
from tests.support.kubectl import eventually
from tests.support.manifests import QUEUE, binding, job, local_queue, pod, pod_spec, service
from tests.support.observing import Observer, with_pod
from tests.support.rest import Refusal
from tests.support.teams import explained, queue, quotas, written

TEAM, RUNNERS = "team", "hawk-runners"
GATE = "kueue.x-k8s.io/admission"
QUEUED = {QUEUE: "default"}
SHOWN_IN_ITS_NAMESPACE = (
    "held",
    "pod_group_mismatched",
    "workload_finished",
    "workload_missing",
    "admitted_not_starting",
)
INVENTORY = {
    "integrations": ["Job", "Pod", "StatefulSet", "Deployment"],
    "namespaces": [{"name": TEAM, "role": "runner"}],
}


def install(cluster, **more):
    variables = {f"kueue_{name}": value for name, value in (INVENTORY | more).items()}
    cluster.ansible.playbook("rollout", "--limit", "staging", kueue_rollout_stage="install", **variables).succeeded()


@pytest.fixture(scope="module")
def shared(bare):
    install(bare)
    bare.ansible.succeeds("deployment", deployment="staging", state="enabled", namespaces=INVENTORY["namespaces"])
    bare.kubeconfig_of("researcher")
    bare.kubectl.apply(CHECKOUT / "rbac" / "researcher.yaml")
    bare.kubectl.create(binding("researcher", "gatehouse-kueue-researcher", "researcher", TEAM))
    return bare


@stage
def impatient(shared):
    """Kueue admits nothing while admitted work is not ready, and deactivates that work at its first timeout."""
    waiting = {"timeout": "1h", "blockAdmission": True, "requeuingStrategy": {"backoffLimitCount": 0}}
    install(shared, controller_config={"waitForPodsReady": waiting})


@pytest.fixture
def lab(shared):
    yield shared
    clear_work(shared, "jobs,statefulsets,deployments")


@pytest.fixture
def ask(lab):
    return Observer(lab, **INVENTORY)


def agreed(lab, ask, name, cause, *, fault=True):
    """The admission of the work, once it has that cause. The queue's report, `drain` and `doctor` must say the same."""
    admission = ask.once(f"{TEAM}/{name}", cause=cause, fault=fault)
    questions = [
        lambda: lab.ansible.succeeds("queue_info", detail=True, top=20),
        lambda: lab.ansible.module("drain", deployment="staging", timeout=0),
        lambda: ask.doctor() if fault else {cause: None},
    ]
    with ThreadPoolExecutor(2) as pool:
        status, drain, doctor = pool.map(lambda question: question(), questions)
    rows = [row for each in (*status["queues"], status["unqueued"]) for row in each["oldest"]]
    assert (cause, admission["next"], admission["command"]) in [(e["cause"], e["next"], e["command"]) for e in rows]
    assert cause in [each["cause"] for each in drain["remaining"]]
    assert cause in doctor
    if cause in SHOWN_IN_ITS_NAMESPACE:
        seen = explained(lab, TEAM, name, kubeconfig=str(lab.folder / "researcher.kubeconfig"))
        assert (seen["cause"], seen["next"]) == (cause, admission["next"])
    return admission


def latest_start(ask, name):
    return ask.jobs(f"{TEAM}/{name}", forecast=True)[0]["admission"]["starts_in"]["latest"]


def pods_run(lab, count):
    eventually(lambda: [each["status"]["phase"] for each in lab.kubectl.items("pods", TEAM)] == ["Running"] * count)


def workload_of(lab, name):
    (found,) = eventually(
        lambda: [e for e in lab.kubectl.items("workloads", TEAM) if f"-{name}-" in e["metadata"]["name"]]
    )
    return found


def age(lab, kind, name):
    """Let its conditions be from long ago."""
    aged = lab.kubectl.get(kind, name, TEAM)["status"]["conditions"]
    patch = {"status": {"conditions": [each | {"lastTransitionTime": "2001-01-01T00:00:00Z"} for each in aged]}}
    lab.kubectl("patch", kind, name, "-n", TEAM, "--subresource=status", "--type=merge", "-p", json.dumps(patch))


def sized(kind, name, cpu, replicas=1):
    made = with_pod(service(kind, name, TEAM, QUEUED), **pod_spec(cpu))
    made["spec"]["replicas"] = replicas
    return made


@contextmanager
def kueue_may_not_update(lab, resources, condition):
    """Someone else's policy, which refuses those of Kueue's updates for which the condition holds."""
    api, metadata = "admissionregistration.k8s.io/v1", {"name": "hands-off"}
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": [*resources, "configmaps"]}
    refused = f"request.name == 'probe' || request.userInfo.username.contains('kueue-system') && ({condition})"
    rules = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": f"!({refused})"}]}
    bound = {"policyName": "hands-off", "validationActions": ["Deny"]}
    probe = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "probe", "namespace": TEAM}}
    policy = [
        {"apiVersion": api, "kind": "ValidatingAdmissionPolicy", "metadata": metadata, "spec": rules},
        {"apiVersion": api, "kind": "ValidatingAdmissionPolicyBinding", "metadata": metadata, "spec": bound},
    ]

    def is_in_force():
        try:
            lab.kubectl.patch("configmap", "probe", {"data": {"a": "b"}}, TEAM)
        except Refusal:
            return True
        return False

    lab.kubectl.create(probe, *policy)
    eventually(is_in_force)
    yield
    lab.kubectl.delete(*policy)
    eventually(lambda: not is_in_force())
    lab.kubectl.delete(probe)


def test_a_job_past_its_time_limit_runs_again(lab, ask):
    lab.kubectl.create(job("timed", TEAM, labels={"kueue.x-k8s.io/max-exec-time-seconds": "3600"}))
    wait_until_running(lab, "timed", TEAM)
    age(lab, "workload", workload_of(lab, "timed")["metadata"]["name"])
    found = agreed(lab, ask, "timed", "held")
    assert "maximum execution time" in found["why"]
    ask.follow(found["command"])
    wait_until_running(lab, "timed", TEAM)


def test_a_member_that_differs_from_a_fast_group_is_replaced(lab, ask):
    first, second = work_of("Group", TEAM, 200, QUEUED)
    for member in (first, second):
        member["metadata"]["annotations"]["kueue.x-k8s.io/pod-group-fast-admission"] = "true"
    lab.kubectl.create(first)
    pods_run(lab, 1)
    lab.kubectl.create(second | {"spec": pod_spec("300m")})
    found = agreed(lab, ask, "work", "pod_group_mismatched")
    assert f"Pod work-2 keeps Kueue's gate {GATE}" in found["why"]
    ask.follow(found["command"])
    lab.kubectl.create(second)
    pods_run(lab, 2)


def test_work_that_a_policy_keeps_kueue_from_releasing(lab, ask):
    with kueue_may_not_update(lab, ["pods", "jobs"], "object.spec != oldObject.spec"):
        lab.kubectl.create(pod("lone", TEAM), job("batch", TEAM))
        wait_for_counts(lab, 0, 2)
        assert f"still has Kueue's gate {GATE}" in ask.once("team/lone", cause="admitted_not_starting")["why"]
        age(lab, "pod", "lone")
        for name in ("lone", "batch"):
            age(lab, "workload", workload_of(lab, name)["metadata"]["name"])
        lone, batch = (agreed(lab, ask, name, "admitted_not_starting") for name in ("lone", "batch"))
    assert (GATE in lone["why"], "still suspended" in batch["why"], "policy" in lone["next"]) == (True, True, True)
    ask.follow(f"{lone['command']} && {batch['command']}")
    pods_run(lab, 2)


def test_a_queue_is_not_called_stalled_when_kueue_tries_and_fails(lab, ask):
    with kueue_may_not_update(lab, ["workloads/status"], "has(object.status) && has(object.status.admission)"):
        lab.kubectl.create(job("refused", TEAM))
        found = ask.once("team/refused", cause="unknown", fault=True)
        assert latest_start(ask, "refused") is None
    assert "seems to fit" in found["why"]
    assert "logs" in found["command"]
    wait_until_running(lab, "refused", TEAM)


def test_a_stateful_set_that_comes_back_larger_gets_a_new_workload(lab, ask):
    def scale(replicas):
        return not lab.kubectl.attempt("scale", "statefulset", "db", "-n", TEAM, f"--replicas={replicas}").returncode

    lab.kubectl.create(sized("StatefulSet", "db", "100m", 2))
    pods_run(lab, 2)
    assert scale(0)
    pods_run(lab, 0)
    wait_for_counts(lab, 0, 0)
    eventually(lambda: scale(3))
    found = agreed(lab, ask, "db", "workload_finished")
    assert (found["state"], "out of sync" in found["why"]) == ("queued", True)
    ask.follow(found["command"])
    pods_run(lab, 3)


def test_a_workload_that_outlives_its_job_gives_its_quota_back(lab, ask):
    lab.kubectl.create(job("gone", TEAM, "4"))
    wait_until_running(lab, "gone", TEAM)
    name = workload_of(lab, "gone")["metadata"]["name"]
    lab.kubectl.create(job("next", TEAM))
    lab.kubectl("delete", "job", "gone", "--namespace", TEAM, "--cascade=orphan")
    if lab.kueue_minor == 17:  # A later Kueue finishes such a Workload itself.
        assert not ask.doctor()["workload_orphaned"]["fault"]
        lab.kubectl.finish_job("gone", TEAM)
        eventually(lambda: not lab.kubectl.running_jobs(TEAM))
        assert ask.doctor()["workload_orphaned"]["fault"]
        (found,) = lab.ansible.succeeds("queue_info", detail=True)["queues"][0]["faults"]
        assert (found["cause"], name in found["why"], "Job team/next" in found["why"]) == (
            "workload_orphaned",
            True,
            True,
        )
        ask.follow(found["command"])
    wait_until_running(lab, "next", TEAM)


def test_a_job_whose_prebuilt_workload_is_absent(lab, ask):
    lab.kubectl.create(job("early", TEAM, labels={"kueue.x-k8s.io/prebuilt-workload-name": "reserved"}))
    found = agreed(lab, ask, "early", "workload_missing")
    assert "Workload reserved, which does not exist" in found["why"]
    ask.follow(found["command"])
    wait_until_running(lab, "early", TEAM)


def test_a_missing_volume_claim_is_the_owners_fault(lab, ask):
    mount = {"name": "data", "persistentVolumeClaim": {"claimName": "corpus"}}
    lab.kubectl.create(with_pod(job("reader", TEAM), volumes=[mount]))
    assert 'persistentvolumeclaim "corpus" not found' in agreed(lab, ask, "reader", "admitted_not_starting")["why"]
    assert ask.jobs("team/reader")[0]["status"] == "pending"
    disk = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    volume = disk | {"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/corpus"}}
    claim = disk | {"resources": {"requests": {"storage": "1Gi"}}, "volumeName": "corpus"}
    # The lab runs no controller that binds claims.
    bound = {"name": "corpus", "namespace": TEAM, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    lab.kubectl.create(
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "corpus"}, "spec": volume},
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": bound, "spec": claim},
    )
    wait_until_running(lab, "reader", TEAM)


def test_a_new_pod_that_waits_for_the_pod_it_replaces(lab, ask):
    def images():
        running = (each for each in lab.kubectl.items("pods", TEAM) if each["status"]["phase"] == "Running")
        return [each["spec"]["containers"][0]["image"] for each in running]

    lab.kubectl.create(sized("Deployment", "api", "3"))
    pods_run(lab, 1)
    lab.kubectl("set", "image", "deployment/api", "main=newer", "--namespace", TEAM)
    found = agreed(lab, ask, "api", "rollout_blocked")
    assert "raise kueue_queues" in found["next"]
    ask.follow(found["command"])
    eventually(lambda: images() == ["newer"])


def test_waiting_is_not_advised_behind_a_service(lab, ask):
    lab.kubectl.create(sized("StatefulSet", "notebook", "2"), job("running", TEAM, "2"))
    pods_run(lab, 2)
    lab.kubectl.create(job("large", TEAM, "3"), job("small", TEAM, "2"))
    wait_for_counts(lab, 2, 2)
    assert agreed(lab, ask, "small", "waiting_for_quota", fault=False)["next"] == "wait for running work to end"
    found = agreed(lab, ask, "large", "waiting_for_quota")
    assert ("StatefulSet team/notebook" in found["why"], found["next"].split(",")[0]) == (
        True,
        "scale one of them down",
    )
    for name in ("running", "small"):
        wait_until_running(lab, name, TEAM)
        lab.kubectl.finish_job(name, TEAM)
    wait_for_counts(lab, 1, 1)
    lab.kubectl("scale", "statefulset", "notebook", "--namespace", TEAM, "--replicas=0")
    wait_until_running(lab, "large", TEAM)


def test_a_higher_priority_is_advised_to_work_that_is_not_first(lab):
    lab.kubectl.create(job("holder", TEAM, "4"))
    wait_until_running(lab, "holder", TEAM)
    lab.kubectl.create(job("a", TEAM, "4"), job("b", TEAM, "4"))
    wait_for_counts(lab, 2, 1)
    rows = lab.ansible.succeeds("queue_info", detail=True)["queues"][0]["oldest"]
    (behind,) = (each["name"] for each in rows if "higher priority" in each["next"])
    lab.ansible.succeeds("jobs", action="priority", select={"ids": [f"team/{behind}"]}, priority=1)
    rows = lab.ansible.succeeds("queue_info", detail=True)["queues"][0]["oldest"]
    assert {each["name"] for each in rows if "higher priority" in each["next"]} == {"a", "b"} - {behind}
    lab.kubectl.finish_job("holder", TEAM)
    eventually(lambda: lab.kubectl.running_jobs(TEAM) == {behind})


def test_work_behind_a_strict_queues_hopeless_head(lab, ask):
    strict = queue("strict", quotas("hawk-default", cpu=4, memory="8Gi"), queueingStrategy="StrictFIFO")
    lab.kubectl.create(strict, local_queue("strict", TEAM, "strict"))
    lab.kubectl.create(job("huge", TEAM, "5", {QUEUE: "strict", "kueue.x-k8s.io/priority-class": "hawk-high"}))
    wait_until_turned_down(lab, "huge", TEAM)
    lab.kubectl.create(job("tiny", TEAM, labels={QUEUE: "strict"}))
    found = ask.once("team/tiny", cause="waiting_for_quota", fault=True)
    assert found["next"].startswith("mend or delete Job team/huge")
    lab.kubectl("delete", "job", "huge", "--namespace", TEAM)
    wait_until_running(lab, "tiny", TEAM)


def test_a_multikueue_worker_without_its_secret(lab, ask):
    source = {"kubeConfig": {"locationType": "Secret", "location": "worker-login"}}
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "workers"}
    checks = {"admissionChecks": [{"name": "workers"}]}
    lab.kubectl.create(
        written("MultiKueueCluster", "worker", clusterSource=source),
        written("MultiKueueConfig", "workers", clusters=["worker"]),
        written("AdmissionCheck", "workers", controllerName="kueue.x-k8s.io/multikueue", parameters=parameters),
        queue("remote", quotas("hawk-default", cpu=4, memory="8Gi"), admissionChecksStrategy=checks),
        local_queue("remote", TEAM, "remote"),
    )
    eventually(lambda: "Inactive clusters" in str(lab.kubectl.get("admissioncheck", "workers")))
    eventually(lambda: "not found" in str(lab.kubectl.get("multikueuecluster", "worker")))
    lab.kubectl.create(job("away", TEAM, labels={QUEUE: "remote"}))
    found = ask.once("team/away", cause="cluster_queue_inactive", command=None)
    assert 'MultiKueueCluster worker says: load client config failed: Secret "worker-login" not found' in found["why"]
    assert "Secret kueue-system/worker-login, under the key kubeconfig" in found["next"]
    assert ask.doctor()["cluster_queue_inactive"]["next"] == found["next"]

    clear_work(lab)
    # The lab stands in for its own worker.
    login = lab.kubectl("config", "view", "--raw", "--flatten")
    metadata = {"name": "worker-login", "namespace": "kueue-system"}
    lab.kubectl.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"kubeconfig": login}}
    )
    lab.kubectl("wait", "--for=condition=Active", "clusterqueue/remote", "--timeout=90s")
    lab.kubectl("delete", "clusterqueue/remote", "admissioncheck/workers", "multikueuecluster/worker")


def start_unready(lab, made):
    """Admit work whose Pods find no node, and return the name of its Workload."""
    lab.kubectl.create(with_pod(made, nodeSelector={"pool": made["metadata"]["name"]}))
    eventually(lambda: "Unschedulable" in str(lab.kubectl.items("pods", TEAM)))
    return workload_of(lab, made["metadata"]["name"])["metadata"]["name"]


@pytest.mark.usefixtures("impatient")
def test_all_work_waits_for_the_job_that_is_not_ready(lab, ask):
    start_unready(lab, job("unready", TEAM))
    lab.kubectl.create(job("one", TEAM), job("two", TEAM))
    for name in ("one", "two"):
        assert "Job team/unready" in agreed(lab, ask, name, "waiting_for_pods_ready", fault=False)["why"]
        assert latest_start(ask, name) is None
    lab.kubectl("delete", "job", "unready", "--namespace", TEAM)
    eventually(lambda: lab.kubectl.running_jobs(TEAM) == {"one", "two"})


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("made", [job("batch", TEAM), sized("StatefulSet", "store", "100m")], ids=lambda e: e["kind"])
def test_work_past_the_requeue_limit_runs_again_also_after_it_was_made_active(lab, ask, made):
    name, workload = made["metadata"]["name"], start_unready(lab, made)
    age(lab, "workload", workload)
    found = ask.once(f"team/{name}", cause="held")
    assert "re-queuing retries" in found["why"]
    lab.kubectl.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"pool": name}}})
    lab.kubectl.patch("workload", workload, {"spec": {"active": True}}, TEAM)
    assert agreed(lab, ask, name, "held")["command"] == found["command"]
    ask.follow(found["command"])
    pods_run(lab, 1)
