"""Old work survives and new work queues, whoever owns it. Each test has its own deployment and namespace."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base import objects
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.admission import run as toggle
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Cluster, Writer, requests
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.toggle import DeploymentSettings

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.incidents import clear_work, wait_until_running
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import QUEUE, owned_by
from tests.support.owners import create_owner, install_unknown_kinds, passes, pod_of, run_printed, runs_outside_kueue
from tests.support.roles import kubeconfig_for
from tests.support.switches import (
    big_service,
    doctors_findings,
    follow,
    is_queued,
    live_pods,
    next_pod_is_kueues,
    roll_back,
    standing,
    store_switches_in,
    switch_on,
)

TAKE_OUT = "replaces its Pods: "


@stage
def operated(installed):
    install_unknown_kinds(installed, "Rollout", "Database", "Job")
    return installed


@pytest.fixture
def lab(operated):
    yield operated
    clear_work(operated, "jobs,statefulsets,deployments,replicasets,replicationcontrollers")


def enrol(lab, name, **entry):
    switch_on(lab, name, standing(name, **entry))


def as_host(name, **entry):
    return {"inventory": lab_inventory(**{name: {"kueue_namespaces": standing(name, **entry)}})}


def refusal_of(lab, obj):
    return lab.kubectl.attempt("create", "--dry-run=server", "-f", "-", stdin=json.dumps(obj)).stderr


def outside_quota(lab, name):
    report = lab.ansible.playbook("status", "--limit", name, **as_host(name)).succeeded().stats["gatehouse_status"]
    return {(each["kind"], each["name"]): each["reason"] for each in report[name]["outside_quota"]}


def replica_set(rollout, revision):
    """As Argo Rollouts makes it."""
    name, namespace = rollout["metadata"]["name"], rollout["metadata"]["namespace"]
    made = big_service("ReplicaSet", f"{name}-{revision}", namespace)
    made["spec"]["template"]["metadata"]["labels"]["rollouts-pod-template-hash"] = revision
    return owned_by(made, rollout)


def replication_controller(name, namespace):
    made = big_service("ReplicationController", name, namespace) | {"apiVersion": "v1"}
    made["spec"]["selector"] = {"app": name}
    return made


@pytest.mark.parametrize("choice", [{}, {"services": "exempt"}], ids=["no choice", "exempt"])
def test_older_work_of_any_owner_keeps_getting_its_pods(lab, choice):
    kubectl, name = lab.kubectl, f"owners-{len(choice)}"
    kubectl.create(manifests.namespace(name))
    rollout, database, other_job = (create_owner(lab, kind, "old", name) for kind in ("Rollout", "Database", "Job"))
    kubectl.create(replica_set(rollout, "one"), replication_controller("legacy", name))
    kubectl.create(pod_of(database, "db-1"), pod_of(other_job, "task-1", "1"))
    kubectl.create(owned_by(manifests.service("StatefulSet", "store", name), database))
    for app in ("old-one", "legacy", "store"):
        runs_outside_kueue(lab, name, app)

    enrol(lab, name, **choice)

    assert not any(next_pod_is_kueues(lab, name, app) for app in ("old-one", "legacy", "store"))
    kubectl.create(replica_set(rollout, "two"))
    assert runs_outside_kueue(lab, name, "old-two")
    made_again = owned_by(manifests.service("StatefulSet", "store", name), database)
    kubectl("delete", "statefulset", "store", "--namespace", name)
    assert QUEUE not in kubectl.dry_run(made_again)["metadata"].get("labels", {})
    assert outside_quota(lab, name)["Database", "old"] == "older_work"

    # An owner that is without a Pod for a while stays listed.
    kubectl.delete_pods(name, "app=old")
    enrol(lab, name, **choice)
    assert passes(lab, pod_of(database, "db-2"))
    assert passes(lab, pod_of(other_job, "task-2"))

    assert kubectl.dry_run(owned_by(manifests.job("backup", name), database))["spec"]["suspend"]
    kubectl("delete", "database", "old", "--namespace", name)
    assert not passes(lab, pod_of(create_owner(lab, "Database", "old", name), "db-1"))


def test_the_child_job_of_an_exempt_pod_queues_and_that_of_an_admitted_one_is_named(lab):
    kubectl = lab.kubectl
    enrol(lab, "parents", services="exempt")
    kubectl.create(manifests.service("Deployment", "exempt", "parents"), manifests.pod("admitted", "parents"))
    (exempt,) = eventually(lambda: live_pods(lab, "parents", "app=exempt"))

    kubectl.create(owned_by(manifests.job("large", "parents", "12"), exempt))
    kubectl.create(owned_by(manifests.job("small", "parents"), exempt))

    (large,) = eventually(lambda: live_pods(lab, "parents", "job-name=large"))
    assert large["spec"]["schedulingGates"]
    wait_until_running(lab, "small", "parents")
    kubectl("delete", "job", "large", "--namespace", "parents")

    kubectl.create(owned_by(manifests.job("child", "parents", "12"), kubectl.get("pod", "admitted", "parents")))
    wait_until_running(lab, "child", "parents")
    assert outside_quota(lab, "parents") == {
        ("Deployment", "exempt"): "exempt_service",
        ("Job", "child"): "child_of_other_work",
    }
    fault = doctors_findings(lab, "parents", **as_host("parents"))[0]["child_work"]
    assert "Job parents/child" in fault["what"]
    assert "without its ownerReferences" in fault["next"]
    assert kubectl.dry_run(manifests.job("again", "parents", "12"))["spec"]["suspend"]


def test_the_doctor_says_how_much_runs_outside_and_warns_when_that_grows(lab):
    def examined():
        report = lab.ansible.playbook("doctor", "--limit", "grown", **as_host("grown")).succeeded()
        result = report.stats["gatehouse_doctor"]["grown"]
        (beside,) = result["outside_quota"]
        assert re.search(r"Beside hawk-runners: [\d.]+ cpu", report.output)
        return beside["requests"]["cpu"], {each["code"] for each in result["warnings"]} - {"older_services"}

    def scale(replicas):
        lab.kubectl("scale", "deployment/web", "--namespace", "grown", f"--replicas={replicas}")
        lab.kubectl("rollout", "status", "deployment/web", "--namespace", "grown")
        eventually(lambda: len(live_pods(lab, "grown", "app=web")) == replicas)

    web = manifests.service("Deployment", "web", "grown")
    web["spec"]["template"]["spec"] = manifests.pod_spec("500m")
    lab.kubectl.create(manifests.namespace("grown"), web)
    runs_outside_kueue(lab, "grown", "web")
    lab.ansible.playbook("enroll", "--limit", "grown", **as_host("grown")).succeeded()

    scale(2)
    assert examined() == ("1", {"outside_quota_grown"})
    scale(4)
    assert examined() == ("2", {"outside_quota_grown", "outside_quota_large"})
    scale(1)
    assert examined() == ("500m", set())


@pytest.mark.parametrize("place", ["role", "webhooks"])
def test_without_the_default_local_queue_new_work_is_refused_until_it_is_back_or_admission_is_off(lab, place):
    kubectl, name = lab.kubectl, f"gap-{place}"
    kubectl.create(manifests.namespace(name), big_service("Deployment", "older", name))
    runs_outside_kueue(lab, name, "older")
    lab.ansible.playbook("enroll", "--limit", name, **as_host(name)).succeeded()
    new_work = [manifests.job("large", name, "12"), manifests.pod("bare", name), big_service("StatefulSet", "db", name)]

    def open_the_gap():
        kubectl("delete", "localqueue", "default", "--namespace", name)
        eventually(lambda: all("LocalQueue default is missing" in refusal_of(lab, each) for each in new_work))

    open_the_gap()
    assert not next_pod_is_kueues(lab, name, "older")
    if place == "role":
        follow(lab, doctors_findings(lab, name, **as_host(name))[0]["drift"]["next"], **as_host(name))
        assert is_queued(lab, name)
        # Kueue 0.17 gives work no queue while that is held, and later releases queue it.
        kubectl.patch("localqueue", "default", {"spec": {"stopPolicy": "Hold"}}, name)
        eventually(lambda: "LocalQueue is stopped" in kubectl("describe", "localqueue", "--namespace", name))
        assert "outside the quota" in refusal_of(lab, new_work[0]) or is_queued(lab, name)
        open_the_gap()

    # Where the ClusterRole cannot be written, it goes on saying that admission is on.
    credentials = {"kubeconfig": kubeconfig_for(lab, "non-owner")} if place == "webhooks" else {}
    store_switches_in(lab, place)
    roll_back(lab, name, **credentials)
    assert [refusal_of(lab, each) for each in new_work] == [""] * len(new_work)
    store_switches_in(lab, "role")


def test_the_doctor_warns_of_a_missing_policy_and_its_step_installs_it(lab):
    lab.kubectl("delete", "validatingadmissionpolicybinding", "gatehouse-kueue-unqueued")

    follow(lab, doctors_findings(lab, "staging")[1]["unguarded"]["next"])

    assert lab.kubectl.get("validatingadmissionpolicybinding", "gatehouse-kueue-unqueued")


def test_a_rollback_from_a_machine_with_a_fast_clock_goes_by_the_clusters(lab, monkeypatch):
    class Fast(datetime):
        @classmethod
        def now(cls, tz=UTC):
            return datetime.now(tz) + timedelta(minutes=3)

    enrol(lab, "clock")
    writer = Writer(Cluster({"kubeconfig": str(lab.lab.kubeconfig)}), check_mode=False)
    with monkeypatch.context() as patched:
        for module in (objects, requests):
            patched.setattr(module, "datetime", Fast)
        toggle.roll_back(
            writer, DeploymentSettings("clock"), reason="", rollback_id="rb-1", external_submitter_off=False
        )
    idle = big_service("Deployment", "idle", "clock")
    idle["spec"]["replicas"] = 0
    lab.kubectl.create(idle)

    switch_on(lab, "clock", standing("clock"), resume_after_rollback="rb-1")

    lab.kubectl("scale", "deployment/idle", "--namespace", "clock", "--replicas=1")
    assert runs_outside_kueue(lab, "clock", "idle")


def test_a_pod_that_was_replaced_during_a_rollback_is_no_fault_after_it(lab):
    enrol(lab, "replaced")
    pair = manifests.service("Deployment", "pair", "replaced")
    pair["spec"]["replicas"] = 2
    lab.kubectl.create(pair, manifests.service("Deployment", "single", "replaced"))
    eventually(lambda: [pod["status"]["phase"] for pod in live_pods(lab, "replaced", "app")] == ["Running"] * 3)
    rollback_id = roll_back(lab, "replaced")
    lab.kubectl.delete(live_pods(lab, "replaced", "app=pair")[0])
    assert not next_pod_is_kueues(lab, "replaced", "single")

    switch_on(lab, "replaced", standing("replaced"), resume_after_rollback=rollback_id)

    faults, warnings = doctors_findings(lab, "replaced", **as_host("replaced"))
    assert faults == {}
    assert "Deployment replaced/pair" in warnings["older_services"]["what"]
    assert [next_pod_is_kueues(lab, "replaced", app) for app in ("pair", "single")] == [True, False]


def test_the_drains_step_takes_services_out_of_kueue_and_keeps_them(lab):
    kinds = ("Deployment", "StatefulSet", "ReplicaSet")
    enrol(lab, "serving")
    lab.kubectl.create(*(manifests.service(kind, kind.lower(), "serving") for kind in kinds))
    eventually(lambda: [pod["status"]["phase"] for pod in live_pods(lab, "serving", "app")] == ["Running"] * 3)
    unlabel = ("label", "statefulset", "statefulset", "--namespace", "serving", f"{QUEUE}-")
    lab.kubectl.attempt(*unlabel)
    assert QUEUE in lab.kubectl.get("statefulset", "statefulset", "serving")["metadata"]["labels"]
    roll_back(lab, "serving")

    run = lab.ansible.playbook("drain", "--limit", "serving", kueue_drain_timeout=1, **as_host("serving"))

    (step,) = (
        each["next"] for each in run.stats["gatehouse_drain"]["serving"]["findings"] if each["code"] == "service"
    )
    assert "kubectl rollout restart deployment/deployment" in step
    run_printed(lab, step, TAKE_OUT)
    assert all(runs_outside_kueue(lab, "serving", kind.lower()) for kind in kinds)
    eventually(lambda: lab.kubectl.items("workloads", "serving") == [])
    lab.ansible.playbook("drain", "--limit", "serving", kueue_drain_timeout=60, **as_host("serving")).succeeded()


def test_the_rollbacks_step_gets_a_queued_stateful_set_its_pod_while_kueue_is_down(lab):
    kubectl = lab.kubectl
    enrol(lab, "data")
    kubectl.create(manifests.service("StatefulSet", "db", "data"))
    eventually(lambda: [pod["status"]["phase"] for pod in live_pods(lab, "data", "app=db")] == ["Running"])

    with kubectl.controller_stopped():
        kubectl.delete_pods("data", "app=db")
        run = lab.ansible.playbook("rollback", "--limit", "data", **as_host("data")).succeeded()

        blocks = {each["code"]: each for each in run.stats["gatehouse_rollback"]["data"]["remains"]["outage_blocks"]}
        assert "StatefulSet data/db" in blocks["queued_services"]["what"]
        assert live_pods(lab, "data", "app=db") == []
        run_printed(lab, blocks["queued_services"]["next"], TAKE_OUT)
        assert runs_outside_kueue(lab, "data", "db")
        (pod,) = live_pods(lab, "data", "app=db")

    eventually(lambda: kubectl.items("workloads", "data") == [])
    assert [each["metadata"]["uid"] for each in live_pods(lab, "data", "app=db")] == [pod["metadata"]["uid"]]
