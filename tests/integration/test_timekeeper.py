"""The timekeeper: its CronJob, the limits on running and waiting, readmission, and the Events on waiting jobs."""

import json
import time
from datetime import datetime

import pytest

from tests.support.ansible import lab_inventory
from tests.support.api_proxy import ApiProxy
from tests.support.docs import example
from tests.support.gated import Dispatched
from tests.support.incidents import clear_work, expire_leases, wait_for_counts, wait_until_running
from tests.support.isolation import stage
from tests.support.killing import killed_at
from tests.support.kubectl import eventually
from tests.support.manifests import QUEUE, binding, job, pod, service
from tests.support.roles import RBAC, kubeconfig_for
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


def test_a_wait_is_ended_and_begins_anew_with_a_release_or_when_a_held_queue_opens(lab):
    lab.kubectl.create(job("holder", "impatient", "2"))
    wait_until_running(lab, "holder", "impatient")
    lab.kubectl.create(job("late", "impatient", "2"))
    wait_for_counts(lab, 1, 1, "hawk-impatient")

    def is_stopped_since():
        outlast()
        assert "max_wait of hawk-impatient" in lab.ansible.succeeds("timekeeper")["done"][0]
        assert inactive(lab) == ["late"]
        events = lab.kubectl.items("events", "impatient", "app.kubernetes.io/managed-by=gatehouse.kueue")
        return max(datetime.fromisoformat(each["message"].split()[4].rstrip(",")).timestamp() for each in events)

    def release():
        lab.ansible.succeeds("jobs", deployment="staging", select={"ids": ["impatient/late"]}, action="release")
        assert inactive(lab) == []

    is_stopped_since()
    released_at = int(time.time())
    release()
    assert is_stopped_since() >= released_at

    lab.ansible.succeeds("queue_hold", name="hawk-impatient", state="held")
    release()
    outlast()
    assert lab.ansible.succeeds("timekeeper")["done"] == []
    assert lab.kubectl.get("clusterqueue", "hawk-impatient")["spec"]["stopPolicy"] == "Hold"
    opened_at = int(time.time())
    lab.ansible.succeeds("queue_hold", name="hawk-impatient", state="open")
    eventually(lambda: "'True'" in str(lab.kubectl.get("localqueue", "default", "impatient")["status"]["conditions"]))
    assert is_stopped_since() >= opened_at


def test_a_forecast_goes_by_the_queues_limit(lab):
    lab.kubectl.create(job("holder", "shared", "2"))
    wait_until_running(lab, "holder", "shared")
    lab.kubectl.create(job("next", "shared", "2"))
    wait_for_counts(lab, 1, 1, "hawk-shared")

    (found,) = lab.ansible.succeeds("admission_info", deployment="staging", job_ids=["shared/next"], forecast=True)[
        "jobs"
    ]

    assert found["admission"]["starts_in"]["latest"] == pytest.approx(10.5 * 3600, abs=600)


@pytest.mark.parametrize(
    "last", ["POST .*/events", "PATCH .*/workloads/", "PATCH .*/leases/timekeeper", "POST .*/leases"]
)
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


def test_an_evicted_gated_job_starts_again_once_its_pod_has_gone_and_a_closed_one_does_not(lab):
    def dispatched(name):
        return Dispatched(lab, "Job", name, "training", project="vision")

    opened, gated, held = dispatched("opened"), dispatched("gated"), dispatched("held")
    gated.create("gated")
    held.create("open", held=True)
    opened.create("open")
    opened.starts()
    with opened.slow_to_stop():
        lab.kubectl.patch("clusterqueue", "hawk-training", {"spec": {"stopPolicy": "HoldAndDrain"}})
        eventually(lambda: opened.is_suspended and "Admitted" not in opened.conditions)
        lab.kubectl.patch("clusterqueue", "hawk-training", {"spec": {"stopPolicy": "None"}})
        eventually(lambda: "QuotaReserved" in opened.conditions)
        assert "Nothing was due." in pod_pass(lab)

    assert "Approved the start of Job training/opened, since" in pod_pass(lab)

    opened.starts()
    assert (gated.is_suspended, held.is_suspended, opened("open")["admissions"]) == (True, True, 2)


def test_the_time_behind_a_gate_is_no_wait(lab):
    assert declare(lab, {"training": {"max_wait": "2s"}})["changed"]
    holder, late = (Dispatched(lab, "Job", name, "training", project="vision") for name in ("holder", "late"))
    late.create("gated", cpu="2")
    outlast()
    assert lab.ansible.succeeds("timekeeper")["done"] == []
    holder.create("open", cpu="2")
    holder.starts()
    opened_at = int(time.time())
    late("open")
    outlast()

    lab.ansible.succeeds("timekeeper")

    since = told(lab, "training")["late"]["MaxWaitExceeded"].split()[4].rstrip(",")
    assert datetime.fromisoformat(since).timestamp() >= opened_at
    assert late("open")["held"]
    (found,) = lab.ansible.succeeds("admission_info", deployment="staging", job_ids=["training/late"])["jobs"]
    assert "past the max_wait of hawk-training" in found["admission"]["why"]
    assert declare(lab)["changed"]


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


def test_a_duty_that_fails_stops_no_other_and_the_doctor_names_it(lab):
    lab.kubectl.create(job("long", "brief"), job("huge", "shared", "9"))
    wait_until_running(lab, "long", "brief")
    workload(lab, "huge", "shared")
    outlast()

    with ApiProxy(lab.lab.kubeconfig, failing=("PATCH .*/workloads/", 403)) as proxy:
        lab.ansible.fails("timekeeper", "The duty limits failed", kubeconfig=proxy.kubeconfig, status_publish=True)

    assert "ExceedsBudget" in told(lab, "shared")["huge"]
    assert [each["code"] for each in timekeeper_faults(lab)] == ["timekeeper_failing"]
    lab.ansible.succeeds("timekeeper")
    assert inactive(lab) == ["long"]


def test_a_waiting_job_is_told_why_without_a_word_of_another_teams_work(lab):
    kubectl = lab.kubectl
    assert declare(lab, status_publish=True, status_publish_limit=2)["changed"]
    kubectl.create(job("secret-holder", "rivals", "1"))
    wait_until_running(lab, "secret-holder", "rivals")
    kubectl.create(job("secret-head", "rivals", "2"))
    workload(lab, "secret-head", "rivals")
    outlast(0)
    kubectl.create(job("mine", "shared", "1"), job("lost", "shared", labels={QUEUE: "nowhere"}))
    wait_for_counts(lab, 2, 1, "hawk-shared")
    workload(lab, "lost", "shared")
    (found,) = lab.ansible.succeeds("admission_info", deployment="staging", job_ids=["shared/mine"])["jobs"]
    assert "secret-head" in found["admission"]["why"]

    assert "Events written: 2. Left for a later pass: 1." in pod_pass(lab)
    assert [*told(lab, "shared")] == ["lost"]
    assert "Events written: 1. Left for a later pass: 0." in pod_pass(lab)
    assert "Events written: 0." in pod_pass(lab)

    kubectl.apply(RBAC)
    researcher = lab.kubeconfig_of("researcher")
    kubectl.create(binding("researcher", "gatehouse-kueue-researcher", "researcher", "shared"))
    describe = ("--kubeconfig", researcher, "describe", "job", "mine", "--namespace", "shared")
    described = eventually(lambda: kubectl.attempt(*describe).stdout)
    assert "waiting_for_quota: It waits for quota in hawk-shared. Position 2 in line. Expected start: by " in described
    assert "secret" not in described + str(kubectl.items("events", "shared"))

    kubectl("delete", "job", "secret-head", "--namespace", "rivals")
    wait_until_running(lab, "mine", "shared")
    status = {"inventory": INVENTORY, "kueue_status_publish": True}
    kubectl.create(binding("reader", "gatehouse-kueue-read-only", "researcher"))
    kubectl.create(binding("reader", "gatehouse-kueue-read-only-records", "researcher", RECORDS))
    assert "no Event was written" in " ".join(
        lab.ansible.playbook("status", kueue_kubeconfig=researcher, **status).succeeded().output.split()
    )
    report = lab.ansible.playbook("status", **status).succeeded().stats["gatehouse_status"]["staging"]
    assert (report["published"], [*told(lab, "shared")]) == ({"waiting": 1, "written": 2, "left": 0}, ["lost"])
    assert declare(lab)["changed"]


def own_objects(cluster):
    kinds = "cronjobs,configmaps,leases,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings"
    return [f"{each['kind']}" for each in cluster.kubectl.items(kinds) if "timekeeper" in each["metadata"]["name"]]


@pytest.mark.spoils_cluster
def test_it_goes_with_the_last_rule_and_with_the_uninstall(timed):
    no_limits = dict.fromkeys(QUEUES, dict.fromkeys(("max_run_time", "max_wait")))
    assert declare(timed, timekeeper="external")["changed"]
    assert sorted(own_objects(timed)) == ["ConfigMap", "Lease"]
    assert "kueue_timekeeper is missing or empty" in declare(timed, no_limits)["msg"]
    assert declare(timed, no_limits, remove=True)["changed"]
    assert own_objects(timed) == []

    assert declare(timed, no_limits, timekeeper="cron_job", kubeconfig=kubeconfig_for(timed, "owner"))["changed"]
    assert len(own_objects(timed)) == 9
    timed.ansible.playbook("rollback", inventory=INVENTORY).succeeded()
    timed.ansible.playbook("uninstall", inventory=INVENTORY, kueue_uninstall_confirm="staging").succeeded()
    assert own_objects(timed) == []
