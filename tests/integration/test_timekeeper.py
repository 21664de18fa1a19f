"""The timekeeper: its CronJob, the limits on running and waiting, readmission, and the Events on waiting jobs."""

import json
import time

import pytest

from tests.support.ansible import lab_inventory
from tests.support.api_proxy import ApiProxy
from tests.support.docs import example
from tests.support.gated import Dispatched
from tests.support.incidents import clear_work, expire_leases, wait_for_counts, wait_until_running
from tests.support.isolation import stage
from tests.support.killing import killed_at
from tests.support.kubectl import eventually
from tests.support.manifests import QUEUE, job, pod, service
from tests.support.roles import kubeconfig_for
from tests.support.timekeeping import NAME, RECORDS, pod_pass, stop_for_a_day, told

QUEUES = {
    "brief": {"cpu": 2, "memory": "8Gi", "max_run_time": "2s"},
    "impatient": {"cpu": 2, "memory": "8Gi", "max_wait": "2s"},
    "shared": {"cpu": 2, "memory": "8Gi", "max_run_time": "10h", "queueing_strategy": "StrictFIFO"},
    "training": {"cpu": 2, "memory": "8Gi", "gated_jobs": True, "max_wait": "10h"},
}
NAMESPACES = [{"name": name, "role": name} for name in QUEUES] + [{"name": "rivals", "role": "shared"}]
VARIABLES = {
    "kueue_queues": QUEUES,
    "kueue_shapes": {},
    "kueue_namespaces": NAMESPACES,
    "kueue_projects": {"training": ["vision"]},
    "kueue_gated_job_kinds": ["Job"],
    # No container runs in the lab, so the CronJob never renews its Lease. This one lasts longer than the tests.
    "kueue_timekeeper_minutes": 30,
}
INVENTORY = lab_inventory(staging=VARIABLES, dev=None)


@stage
def timed(bare):
    bare.ansible.playbook("rollout", inventory=INVENTORY, kueue_rollout_stage="install").succeeded()
    standing = {"namespaces": NAMESPACES, "projects": VARIABLES["kueue_projects"]}
    bare.ansible.succeeds("deployment", deployment="staging", state="enabled", **standing)
    return bare


@pytest.fixture
def lab(timed):
    """The cluster, which is emptied of work and Events when the test ends."""
    yield timed
    timed.kubectl.delete(*timed.kubectl.items("jobs", RECORDS))
    clear_work(timed)
    timed.kubectl.delete(*timed.kubectl.items("events", selector="app.kubernetes.io/managed-by=gatehouse.kueue"))


def declare(cluster, limits=None, **options):
    """Run the module `queues` as the rollout does, with other limits for some queues."""
    queues = {name: entry | (limits or {}).get(name, {}) for name, entry in QUEUES.items()}
    return cluster.ansible.module("queues", deployment="staging", queues=queues, **{"timekeeper_minutes": 30} | options)


def workload(cluster, name, namespace):
    def find():
        workloads = cluster.kubectl.items("workloads", namespace)
        return [each for each in workloads if each["metadata"]["ownerReferences"][0]["name"] == name]

    return eventually(find)[0]


def inactive(cluster):
    stopped = (each for each in cluster.kubectl.items("workloads") if not each["spec"]["active"])
    return sorted(each["metadata"]["ownerReferences"][0]["name"] for each in stopped)


def outlast(seconds=2):
    """Let a limit pass. Kubernetes' times are whole seconds."""
    time.sleep(seconds + 1.1)


def latest_change(cluster):
    entries = cluster.kubectl.get("configmap", "changes", RECORDS)["data"]
    return json.loads(entries[max(entries)])


def timekeeper_faults(cluster):
    report = cluster.ansible.playbook("doctor", inventory=INVENTORY).stats["gatehouse_doctor"]["staging"]
    return [each for each in report["faults"] if "timekeeper" in each["code"] + each["what"]]


def may(cluster, *request):
    account = f"--as=system:serviceaccount:{RECORDS}:{NAME}"
    return cluster.kubectl.attempt("auth", "can-i", *request, account).returncode == 0


def test_a_rollout_installs_the_cron_job_once_and_a_reader_can_plan_it(lab):
    cron_job = lab.kubectl.get("cronjob", NAME, RECORDS)["spec"]
    assert cron_job["schedule"] == "*/30 * * * *"
    assert cron_job["jobTemplate"]["spec"]["template"]["spec"]["containers"][0]["image"] == "python:3.13-slim"
    with lab.nothing_written():
        assert declare(lab)["changes"] == []
        assert "timekeeper_minutes is 0" in declare(lab, timekeeper_minutes=0)["msg"]
        assert "nodeSelectr" in declare(lab, timekeeper_pod={"nodeSelectr": {"a": "b"}})["msg"]

    reader = kubeconfig_for(lab, "read-only")
    plan = declare(lab, timekeeper_image="mirror.invalid/python:3", kubeconfig=reader, _mode="plan")["plan"]
    assert [each["object"] for each in plan["changes"]] == [f"CronJob {RECORDS}/{NAME}"]


def test_its_account_can_change_no_toggle_no_rule_and_not_its_own_code(lab):
    assert may(lab, "patch", "workloads")
    for name in ("deployment-staging", "time-rules", "timekeeper", NAME):
        assert not may(lab, "patch", f"configmap/{name}", "--namespace", RECORDS)
    for request in ("create configmaps", "patch clusterqueues", "delete workloads", "patch jobs", "get secrets"):
        assert not may(lab, *request.split(), "--namespace", RECORDS), request
    swap = ("patch", "configmap", NAME, "--namespace", RECORDS, "-p", '{"binaryData": {"timekeeper.zip": ""}}')
    assert "immutable" in lab.kubectl.attempt(*swap).stderr


def test_work_past_its_run_time_is_stopped_and_told_and_a_service_is_spared(lab):
    kubectl = lab.kubectl
    kubectl.create(job("long", "brief"), job("unhurried", "shared"), pod("notebook", "brief"))
    kubectl.create(service("StatefulSet", "web", "brief", {QUEUE: "default"}))
    wait_until_running(lab, "long", "brief")
    wait_for_counts(lab, 0, 3, "hawk-brief")
    outlast()
    with lab.nothing_written():
        assert "Job brief/long" in lab.ansible.succeeds("timekeeper", check=True)["done"][0]

    assert "Stopped for the max_run_time of hawk-brief, which is 2s: Job brief/long." in pod_pass(lab)

    assert inactive(lab) == ["long"]
    eventually(lambda: kubectl.get("job", "long", "brief")["spec"]["suspend"])
    assert "past the max_run_time of hawk-brief, which is 2s" in told(lab, "brief")["long"]["MaxRunTimeExceeded"]
    entry = latest_change(lab)
    assert (entry["by"], "Job brief/long" in entry["reason"]) == (f"system:serviceaccount:{RECORDS}:{NAME}", True)
    wait_for_counts(lab, 0, 2, "hawk-brief")
    (found,) = lab.ansible.succeeds("admission_info", deployment="staging", job_ids=["brief/long"])["jobs"]
    assert "held by the timekeeper" in found["admission"]["why"]
    assert not lab.ansible.succeeds("timekeeper")["changed"]

    asked = {"brief": {"limit_services": True}}
    with lab.nothing_written():
        refusal = declare(lab, asked)["msg"]
    assert "StatefulSet brief/web would be evicted" in refusal
    assert refusal.endswith("kueue_confirm_evict_work=true")
    assert declare(lab, asked, evict_work=True)["changed"]
    assert "Pod brief/notebook, StatefulSet brief/web" in pod_pass(lab)
    wait_for_counts(lab, 0, 0, "hawk-brief")
    assert declare(lab)["changed"]


@pytest.mark.parametrize("last", ["POST .*/events", "PATCH .*/workloads/", "PATCH .*/leases/timekeeper"])
def test_a_pass_that_is_killed_at_a_write_is_finished_by_the_next(lab, last):
    lab.kubectl.create(job("one", "brief"), job("two", "brief"))
    wait_for_counts(lab, 0, 2, "hawk-brief")
    outlast()

    assert killed_at(lab, last, "timekeeper")
    expire_leases(lab, RECORDS)
    lab.ansible.succeeds("timekeeper")

    assert inactive(lab) == ["one", "two"]
    assert {name: [*reasons] for name, reasons in told(lab, "brief").items()} == {
        name: ["MaxRunTimeExceeded"] for name in ("one", "two")
    }


def test_it_waits_for_a_rollouts_turn_and_then_goes_by_the_new_limit(lab):
    lab.kubectl.create(job("reprieved", "brief"))
    wait_until_running(lab, "reprieved", "brief")
    outlast()
    rollouts = []

    def roll_out_first():
        if not rollouts:
            rollouts.append(declare(lab, {"brief": {"max_run_time": "1h"}}))

    with ApiProxy(lab.lab.kubeconfig, before=("/leases/queues", roll_out_first)) as proxy:
        assert lab.ansible.succeeds("timekeeper", kubeconfig=proxy.kubeconfig)["done"] == []

    assert (rollouts[0]["changed"], inactive(lab), told(lab, "brief")) == (True, [], {})
    assert declare(lab, evict_work=True)["changed"]


def test_a_stopped_timekeeper_fails_the_doctor_and_closes_the_gate_until_its_next_pass(lab):
    relying = Dispatched(lab, "Job", "relying", "training", project="vision", admission_lease="timekeeper")
    stop_for_a_day(lab)

    gate = relying.create("gated")["capabilities"]["readmission_gate"]
    assert (gate["supported"], "gatehouse-kueue/timekeeper is stale" in gate["reason"]) == (False, True)
    refusal = relying.fails("open", "is stale", require_readmission_gate=True)
    assert (refusal["reason"], refusal["retryable"]) == ("NoReadmissionGate", True)
    relying.fails("open", "admission_lease is 'a/b/c'", admission_lease="a/b/c")
    (fault,) = timekeeper_faults(lab)
    assert "The timekeeper last ran" in fault["what"]
    assert "ansible-playbook gatehouse.kueue.timekeeper --limit staging" in fault["next"]

    playbook = example("time-pass").split()[-1].removeprefix("gatehouse.kueue.")
    run = lab.ansible.playbook(playbook, inventory=INVENTORY).succeeded()

    assert (run.changed, run.stats["gatehouse_timekeeper"]["staging"]["done"]) == (0, [])
    assert relying("open", require_readmission_gate=True)["capabilities"]["readmission_gate"]["supported"]
    assert timekeeper_faults(lab) == []
