"""What a change does to running and waiting work is said first, and quota is never there twice on the way."""

import json
from copy import deepcopy

import pytest
import yaml

from tests.support import manifests
from tests.support.ansible import CHECKOUT, lab_inventory
from tests.support.api_proxy import ApiProxy
from tests.support.incidents import clear_work, expire_leases, kill_module_after
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, job
from tests.support.teams import (
    GPU,
    add_gpu_node,
    admitted,
    enrol,
    gpu_job,
    leave_waiting,
    queue,
    quotas,
    spec_of,
    start,
    written,
)

EVICT, STRAND = "kueue_confirm_evict_work", "kueue_confirm_strand_work"
MULTI_KUEUE = "kueue.x-k8s.io/multikueue"
PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority"}}


@stage
def with_gpus(installed):
    add_gpu_node(installed, 64)
    return installed


@pytest.fixture
def lab(with_gpus):
    yield with_gpus
    clear_work(with_gpus, "cronjobs,deployments,replicasets,jobs")
    enrol(with_gpus)


def cpus(amount, **settings):
    return {"cpu": amount, "memory": "8Gi"} | settings


def apply(lab, queues, **options):
    return lab.ansible.succeeds("queues", deployment="staging", queues=queues, **options)


def set_up(lab, queues, **options):
    """Give each queue a namespace of its name."""
    apply(lab, queues, remove=True, **options)
    enrol(lab, **{name: name for name in queues})


def refused(lab, queues, *words, **options):
    """Return the plan's review, once a dry run and a real one are refused with the plan's words."""
    arguments = {"deployment": "staging", "queues": queues} | options
    with lab.nothing_written():
        review = lab.ansible.succeeds("queues", check=True, _mode="plan", **arguments)["review"]
        for check in (True, False):
            lab.ansible.fails("queues", *words, *review["unconfirmed"], check=check, **arguments)
    return review


def test_h1_moving_quota_names_the_job_that_is_then_reclaimed(lab):
    queues = yaml.safe_load((CHECKOUT / "inventories/teams/host_vars/gpus.yml").read_text())["kueue_queues"]
    set_up(lab, queues)
    for name, each in queues.items():
        start(lab, gpu_job("full", name, each[GPU]))
    leave_waiting(lab, gpu_job("more", "vision", 4))
    queues["vision"][GPU], queues["robotics"][GPU] = 12, 0
    inventory = lab_inventory(staging={"kueue_queues": queues, "kueue_shapes": {}}, dev=None)

    with lab.nothing_written():
        for arguments in (["--check"], []):
            lab.ansible.playbook("budgets", *arguments, inventory=inventory).failed_with("Job robotics/full", EVICT)
    run = lab.ansible.playbook("budgets", inventory=inventory, **{EVICT: True}).succeeded()

    assert f"Confirmed with {EVICT}: Job robotics/full would be evicted" in " ".join(run.output.split())
    eventually(lambda: (admitted(lab, "vision"), admitted(lab, "robotics")) == ({"full", "more"}, set()))


def test_h1_without_preemption_a_raise_reads_no_work_and_a_cut_needs_no_confirmation(lab):
    set_up(lab, {"calm": cpus(4)})
    start(lab, job("holder", "calm", "4"))
    leave_waiting(lab, job("next", "calm", "2", {PRIORITY: "hawk-high"}))

    with ApiProxy(lab.lab.kubeconfig) as proxy:
        apply(lab, {"calm": cpus(5)}, quotas_only=True, kubeconfig=proxy.kubeconfig)
    assert [line for line in proxy.requests if "/workloads" in line] == []
    assert apply(lab, {"calm": cpus(2)}, quotas_only=True)["review"]["confirmations"] == []
    assert admitted(lab, "calm") == {"holder"}


def test_h2_a_class_value_that_lets_waiting_work_preempt_is_foretold(lab):
    queues, raised = {"ranked": cpus(4, **PREEMPTS)}, {"batch": {"value": 50}}
    set_up(lab, queues, priority_classes={"batch": {"value": -50}})
    start(lab, job("plain", "ranked", "4"))
    leave_waiting(lab, job("batch", "ranked", "4", {PRIORITY: "hawk-batch"}))

    apply(lab, queues, priority_classes={"batch": {"value": -10}})
    review = refused(lab, queues, "Job ranked/plain would be evicted", EVICT, priority_classes=raised)

    assert (review["would_start"], review["would_be_preempted"]) == (["ranked/batch"], ["ranked/plain"])
    apply(lab, queues, priority_classes=raised, evict_work=True)
    eventually(lambda: admitted(lab, "ranked") == {"batch"})


@pytest.mark.parametrize(
    "change",
    [
        {"job_id": "ranked/waiter", "priority_class": "high"},
        {"job_id": "ranked/waiter", "priority": 70000},
        {"job_id": "ranked/plain", "priority": -500},
    ],
)
def test_h2_a_jobs_priority_that_evicts_is_refused_until_confirmed(lab, change):
    set_up(lab, {"ranked": cpus(4, **PREEMPTS)})
    start(lab, job("plain", "ranked", "4", {PRIORITY: "hawk-low"}))
    leave_waiting(lab, job("waiter", "ranked", "4", {PRIORITY: "hawk-low"}))

    lab.ansible.succeeds("workload_priority", job_id="ranked/waiter", priority=-400)
    with lab.nothing_written():
        for check in (True, False):
            lab.ansible.fails("workload_priority", "Job ranked/plain would be evicted", EVICT, check=check, **change)

    lab.ansible.succeeds("workload_priority", evict_work=True, **change)
    eventually(lambda: admitted(lab, "ranked") == {"waiter"})


def test_h2_a_priority_that_kueue_does_not_notice_may_evict_later(lab):
    set_up(lab, {"ranked": cpus(4, **PREEMPTS)})
    start(lab, job("plain", "ranked", "4"))
    leave_waiting(lab, job("waiter", "ranked", "4"))

    words = ("Job ranked/plain may be evicted", "does not notice", EVICT)
    lab.ansible.fails("workload_priority", *words, job_id="ranked/plain", priority=-1)


def test_h7_a_class_stays_while_a_service_a_schedule_or_waiting_work_names_it(lab):
    queues, labels = {"classy": cpus(4)}, {PRIORITY: "hawk-batch"}
    set_up(lab, queues, priority_classes={"batch": {"value": -50}, "idle": {"value": 1}})
    start(lab, job("running", "classy", "4", labels))
    leave_waiting(lab, job("waiting", "classy", "4", labels))
    service = manifests.service("Deployment", "web", "classy")
    service["spec"]["replicas"] = 0
    service["spec"]["template"]["metadata"]["labels"] |= labels
    template = {"metadata": {"labels": labels}, "spec": job("", "")["spec"]}
    nightly = job("nightly", "classy") | {
        "kind": "CronJob",
        "spec": {"schedule": "0 0 29 2 *", "jobTemplate": template},
    }
    lab.kubectl.create(service, nightly)

    apply(lab, queues, priority_classes={"batch": {"value": -50}})
    review = refused(lab, queues, "hawk-batch", "CronJob classy/nightly, Deployment classy/web, Job classy/waiting")

    assert review["would_strand"] == ["classy/nightly", "classy/waiting", "classy/web"]
    assert STRAND in review["confirmations"]
    lab.kubectl.delete(service, nightly, job("waiting", "classy"))
    apply(lab, queues, remove=True)
    assert lab.kubectl.get("workloadpriorityclass", "hawk-batch") is None
    assert admitted(lab, "classy") == {"running"}


def remote(*clusters):
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "workers"}
    return [
        written("AdmissionCheck", "remote", controllerName=MULTI_KUEUE, parameters=parameters),
        written("MultiKueueConfig", "workers", clusters=[*clusters]),
    ]


def own_queue(**spec):
    return queue("own", quotas("hawk-default", cpu=4, memory="8Gi"), **spec)


CHECKED = {"admissionChecksStrategy": {"admissionChecks": [{"name": "remote"}]}}


def test_h8_a_multikueue_check_is_not_added_under_jobs_that_it_would_reject(lab):
    apply(lab, {}, manifests=[own_queue()], remove=True)
    enrol(lab, own="own")
    start(lab, job("running", "own", "4"))
    leave_waiting(lab, job("waiting", "own", "4"))

    review = refused(lab, {}, "MultiKueue check remote", EVICT, STRAND, manifests=[own_queue(**CHECKED), *remote("a")])

    assert (review["would_be_preempted"], review["would_strand"]) == (["own/running"], ["own/waiting"])


def test_h8_a_multikueue_check_stays_while_jobs_have_its_managed_by(lab):
    apply(lab, {}, manifests=[own_queue()], remove=True)
    enrol(lab, own="own")
    # No worker answers, so the check is not Active, and the run would not write this queue.
    lab.kubectl.create(*remote("a"))
    lab.kubectl.patch("clusterqueue", "own", {"spec": CHECKED})
    sent = job("sent", "own")
    sent["spec"]["managedBy"] = MULTI_KUEUE
    lab.kubectl.create(sent)
    eventually(lambda: lab.kubectl.items("workloads", "own"))
    without = own_queue(admissionChecksStrategy={"admissionChecks": [{"name": "other"}]})
    other = written("AdmissionCheck", "other", controllerName="example.org/other")

    review = refused(lab, {}, "Job own/sent", "managedBy", STRAND, manifests=[without, other], overwrite_quotas=True)

    assert review["would_strand"] == ["own/sent"]
    lab.kubectl.patch("clusterqueue", "own", {"spec": {"admissionChecksStrategy": None}})
    lab.kubectl.delete(*remote("a"))


def test_a_manifest_that_drains_its_queue_names_the_work(lab):
    apply(lab, {}, manifests=[own_queue()], remove=True)
    enrol(lab, own="own")
    start(lab, job("running", "own"))
    draining = [own_queue(stopPolicy="HoldAndDrain")]

    assert refused(lab, {}, "HoldAndDrain", EVICT, manifests=draining)["would_be_preempted"] == ["own/running"]
    apply(lab, {}, manifests=[own_queue(stopPolicy="Hold")])
    assert admitted(lab, "own") == {"running"}
    apply(lab, {}, manifests=[own_queue()])


def test_a_change_without_a_rule_is_undetermined(lab):
    def declared(name):
        parameters = {"apiGroup": "example.org", "kind": "Rules", "name": name}
        check = written("AdmissionCheck", "audit", controllerName="example.org/audit", parameters=parameters)
        return [check, own_queue(admissionChecksStrategy={"admissionChecks": [{"name": "audit"}]})]

    lab.kubectl.create(declared("old")[0])
    active = {
        "type": "Active",
        "status": "True",
        "reason": "Up",
        "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    }
    status = json.dumps({"status": {"conditions": [active]}})
    lab.kubectl("patch", "admissioncheck", "audit", "--subresource=status", "--type=merge", "-p", status)
    apply(lab, {}, manifests=declared("old"), adopt=True, remove=True)
    enrol(lab, own="own")
    lab.kubectl.create(job("held", "own"))
    eventually(lambda: lab.kubectl.get("clusterqueue", "own")["status"]["reservingWorkloads"])

    review = refused(lab, {}, "Job own/held may be evicted", EVICT, manifests=declared("new"))

    (open_question,) = review["undetermined"]
    assert open_question["may_be_preempted"] == ["own/held"]
    assert "AdmissionCheck audit gets another parameters" in open_question["why"]


def test_a_queue_stays_while_the_entry_of_a_namespace_names_it(lab):
    set_up(lab, {"calm": cpus(4), "named": cpus(4)})
    listed = {"staging": [{"name": name, "queue": name} for name in ("calm", "named")]}

    with lab.nothing_written():
        lab.ansible.fails("queues", "named", deployment="staging", queues={"calm": cpus(4)}, namespaces=listed)


def running_cpus(lab, *namespaces):
    return sum(2 * len(admitted(lab, name)) for name in namespaces)


@pytest.mark.parametrize("quotas_only", [True, False])
def test_h9_quota_that_moves_is_never_there_twice(lab, quotas_only):
    def declared(taker, giver, memory):
        others = {f"other-{number}": {"cpu": 1, "memory": memory} for number in range(20)}
        return {"a-taker": cpus(taker, cohort="pair"), **others, "z-giver": cpus(giver, cohort="pair")}

    apply(lab, declared(2, 6, "1Gi"), remove=True)
    enrol(lab, taker="a-taker")
    lab.kubectl.create(*(job(f"job-{number}", "taker", "2") for number in range(7)))
    eventually(lambda: running_cpus(lab, "taker") == 8)
    seen = []

    def look():
        giver = lab.kubectl.get("clusterqueue", "hawk-z-giver")
        seen.append(giver["status"]["conditions"][0]["observedGeneration"] == giver["metadata"]["generation"])
        seen.append(giver["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"])

    with ApiProxy(lab.lab.kubeconfig, before=("PATCH .*/hawk-a-taker", look)) as proxy:
        result = apply(lab, declared(6, 2, "2Gi"), quotas_only=quotas_only, kubeconfig=proxy.kubeconfig)

    assert (seen[0], str(seen[1])) == (True, "2")
    assert running_cpus(lab, "taker") == 8
    assert result["changes"].count("update ClusterQueue hawk-z-giver") == 1


@pytest.mark.parametrize("killed_after", ["PATCH .*/hawk-lender", "PATCH .*/hawk-user"])
def test_h9_a_cohort_is_renamed_under_borrowed_quota_and_a_second_run_finishes_a_killed_one(lab, killed_after):
    before = {"user": cpus(4, cohort="old"), "lender": cpus(4, cohort="old", lending_limit={"cpu": 4})}
    set_up(lab, before)
    for number in range(4):
        start(lab, job(f"job-{number}", "user", "2"))
    leave_waiting(lab, job("owed", "lender", "2"))
    after = deepcopy(before)
    after["user"]["cohort"] = after["lender"]["cohort"] = "new"

    kill_module_after(lab, killed_after, "queues", lab.lab.kubeconfig, queues=after)
    expire_leases(lab, "gatehouse-kueue")
    apply(lab, after)

    assert [spec_of(lab, f"hawk-{name}")["cohortName"] for name in after] == ["new", "new"]
    assert not apply(lab, after)["changed"]
    assert running_cpus(lab, "user", "lender") == 8
    lab.kubectl.delete(job("job-0", "user"))
    eventually(lambda: admitted(lab, "lender") == {"owed"})


@pytest.mark.parametrize("is_killed", [False, True])
def test_quota_that_a_leaving_queue_had_borrowed_goes_to_the_work_that_waits_for_it(lab, is_killed):
    queues = {name: cpus(4, cohort="shared") for name in ("leaver", "stayer", "idle")}
    set_up(lab, queues)
    start(lab, job("borrowing", "leaver", "10"))
    leave_waiting(lab, job("waiting", "stayer", "6"))
    queues["leaver"] = cpus(10)

    if is_killed:
        kill_module_after(lab, "POST .*/cohorts", "queues", lab.lab.kubeconfig, queues=queues)
        expire_leases(lab, "gatehouse-kueue")
        assert len(lab.kubectl.items("cohorts")) == 1
    apply(lab, queues)

    eventually(lambda: admitted(lab, "stayer") == {"waiting"})
    eventually(lambda: not lab.kubectl.items("cohorts"))


def test_h16_the_plan_shows_a_new_queues_cohort_and_policies_and_the_confirmations(lab):
    queues = {"vision": cpus(4, cohort="research"), "speech": cpus(4, cohort="research")}
    set_up(lab, queues)
    start(lab, job("low", "vision", "8", {PRIORITY: "hawk-low"}))
    leave_waiting(lab, job("high", "vision", "4", {PRIORITY: "hawk-high"}))
    queues["vision"] |= PREEMPTS
    queues["robotics"] = cpus(4, cohort="reserch", preemption={"reclaimWithinCohort": "Any"})
    namespaces = [{"name": name, "queue": name} for name in ("vision", "speech")]
    variables = {"kueue_queues": queues, "kueue_shapes": {}, "kueue_namespaces": namespaces}

    run = lab.ansible.playbook("plan", inventory=lab_inventory(staging=variables, dev=None)).succeeded()

    told = (
        "cohortName: reserch",
        "preemption.reclaimWithinCohort: Any",
        "needs these confirmations",
        f"- {EVICT}=true",
    )
    report = run.output.partition("CUSTOM STATS")[0]
    assert [words for words in told if words not in report] == []
    alone = "ClusterQueue hawk-robotics is alone in the cohort reserch, so it shares no quota. Did you mean research?"
    assert alone in run.stats["gatehouse_plan"]["warnings"]
