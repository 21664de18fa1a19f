"""The log of changes, and holds that remember why they were made."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.api_proxy import ApiProxy
from tests.support.incidents import clear_work, wait_for_counts, wait_until_running
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.roles import kubeconfig_for
from tests.support.switches import doctors_findings, follow, is_queued, standing

RECORDS, RUNNERS, SANDBOXES = "gatehouse-kueue", "hawk-runners", "hawk-sandboxes"
ADMIN = "lab-admin"
LOG_REQUESTS = "/configmaps/changes"
MARKUP = "<script>alert(1)</script> {{ 7 * 7 }} \x1b[2J"


@stage
def cluster(installed):
    installed.ansible.succeeds("deployment", deployment="staging", state="enabled", namespaces=standing("team"))
    eventually(lambda: is_queued(installed, "team"))
    return installed


@pytest.fixture
def hold(cluster):
    """Calls queue_hold, and opens the queues after the test."""
    yield lambda **options: cluster.ansible.succeeds("queue_hold", **{"state": "held"} | options)
    cluster.ansible.succeeds("queue_hold", names=[RUNNERS, SANDBOXES], state="open")


def log(cluster):
    """The entries, the latest last."""
    stored = cluster.kubectl.get("configmap", "changes", RECORDS)["data"]
    return [json.loads(stored[key]) for key in sorted(stored)]


def values(entry):
    return {each["field"]: (each["before"], each["after"]) for obj in entry["objects"] for each in obj["fields"]}


def held(cluster):
    queues = cluster.kubectl.items("clusterqueues")
    return [each["metadata"]["name"] for each in queues if each["spec"].get("stopPolicy", "None") != "None"]


def budgets(cpu):
    return {"runners": {"cpu": cpu, "memory": "8Gi"}, "sandboxes": {"cpu": "4", "memory": "8Gi"}}


def warnings_of(result):
    return json.dumps(result.get("warnings", []))


def test_l4_a_reason_is_kept_and_shown_with_the_user_and_the_values(cluster, hold):
    assert any(each["object"].startswith("Helm release") for entry in log(cluster) for each in entry["objects"])
    raising = {"kueue_queues": budgets("6"), "kueue_reason": "room for the evals"}
    cluster.ansible.playbook("budgets", "--limit", "staging", **raising).succeeded()
    with cluster.nothing_written():
        cluster.ansible.succeeds("queues", deployment="staging", queues=budgets("6"), reason="again")
        assert hold(name=RUNNERS, check=True)["changed"]
    hold(name=SANDBOXES, reason=MARKUP)

    page, file = cluster.folder / "status.html", cluster.folder / "status.json"
    files = {"kueue_status_html": str(page), "kueue_status_json": str(file)}
    run = cluster.ansible.playbook("status", "--limit", "staging", kueue_status_changes=2, **files).succeeded()

    report = json.loads(file.read_text())
    holding, raised = report["changes"]
    assert (raised["by"], raised["reason"], raised["deployment"]) == (ADMIN, "room for the evals", "staging")
    assert values(raised) == {"quota of cpu in hawk-default": ("4", "6")}
    assert (holding["reason"], values(holding)) == (MARKUP, {"stopPolicy": ("None", "Hold")})
    assert [queue["hold"] and queue["hold"]["reason"] for queue in report["queues"]] == [None, MARKUP]
    for shown in (run.output, page.read_text()):
        assert all(words in shown for words in ("Latest changes", raised["at"], f"It is held by {ADMIN} since"))
    assert "{{ 7 * 7 }}" in page.read_text()
    assert "<script>alert" not in page.read_text()
    assert "\x1b" not in run.output


def test_a_hand_edit_is_told_with_its_time_and_manager_and_its_confirmation_is_logged(cluster, hold):
    apply = {"deployment": "staging", "queues": budgets("4")}
    cluster.ansible.succeeds("queues", **apply)
    groups = cluster.kubectl.get("clusterqueue", RUNNERS)["spec"]["resourceGroups"]
    groups[0]["flavors"][0]["resources"][0]["nominalQuota"] = "9"
    cluster.kubectl.patch("clusterqueue", RUNNERS, {"spec": {"resourceGroups": groups}})
    live = json.loads(cluster.kubectl("get", "clusterqueue", RUNNERS, "-o", "json", "--show-managed-fields"))
    (time,) = (each["time"] for each in live["metadata"]["managedFields"] if each["manager"] == "kubectl-patch")
    hold(name=SANDBOXES, reason="bad image")

    cluster.ansible.fails("queues", f"kubectl-patch at {time}", **apply)
    faults, warnings = doctors_findings(cluster, "staging")
    assert f"{RUNNERS} differs (set with kubectl-patch at {time})" in faults["drift"]["what"]
    assert all(words in warnings["queue_held"]["what"] for words in (ADMIN, "bad image"))

    cluster.ansible.succeeds("queues", overwrite_quotas=True, **apply)
    assert "cpu is 9" in log(cluster)[-1]["confirmations"]["kueue_confirm_overwrite_quotas"]


def test_h12_only_the_holds_that_are_meant_are_opened(cluster, hold):
    hold(names=["runners"], reason="maintenance")
    hold(names=["sandboxes"], reason="bad image")
    assert "already held by lab-admin" in warnings_of(hold(names=[], reason="maintenance"))
    with cluster.nothing_written():
        refusal = cluster.ansible.fails("queue_hold", "(maintenance)", "(bad image)", names=[], state="open")
        cluster.ansible.fails("queue_hold", "(bad image)", names=[], state="open", check=True)

    follow(cluster, refusal["msg"])
    assert held(cluster) == [SANDBOXES]
    cluster.ansible.fails("queue_hold", "(bad image)", names=[], state="open", reason="maintenance")
    hold(names=[], state="open")
    assert held(cluster) == []


def test_h12_a_hold_by_hand_is_not_taken_for_the_one_before_it(cluster, hold):
    hold(name=RUNNERS, reason="maintenance")
    for policy in ("None", "Hold"):
        cluster.kubectl.patch("clusterqueue", RUNNERS, {"spec": {"stopPolicy": policy}})
    cluster.ansible.fails("queue_hold", "by hand, with kubectl-patch since 2", names=[], state="open")
    assert held(cluster) == [RUNNERS]


def test_h12_a_hold_warns_of_services_and_an_eviction_is_told_with_its_cost(cluster, hold):
    cluster.kubectl.create(manifests.service("StatefulSet", "inference", "team"))
    cluster.kubectl.create(manifests.job("batch", "team"))
    wait_until_running(cluster, "batch", "team")
    wait_for_counts(cluster, 0, 2)

    for check in (True, False):
        warned = warnings_of(hold(name=RUNNERS, reason="maintenance", check=check))
        assert "will wait" in warned
        assert ("team/inference" in warned, "team/batch" in warned) == (True, False)

    assert "Confirmed with confirm_eviction" in warnings_of(hold(name=RUNNERS, evict=True, confirm_eviction=RUNNERS))
    assert "Job team/batch" in log(cluster)[-1]["confirmations"]["confirm_eviction"]
    cluster.kubectl("delete", "statefulset/inference", "job/batch", "--namespace", "team")


def test_h12_opening_a_queue_whose_waiting_work_preempts_needs_a_confirmation(cluster, hold):
    kubectl = cluster.kubectl
    kubectl.patch("clusterqueue", RUNNERS, {"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}})
    kubectl.create(manifests.job("low", "team", "3", {manifests.PRIORITY: "hawk-low"}))
    wait_until_running(cluster, "low", "team")
    hold(name=RUNNERS)
    kubectl.create(manifests.job("high", "team", "3", {manifests.PRIORITY: "hawk-high"}))
    wait_for_counts(cluster, 1, 1)

    with cluster.nothing_written():
        for check in (True, False):
            words = ("Job team/low would be evicted", "kueue_confirm_evict_work")
            cluster.ansible.fails("queue_hold", *words, name=RUNNERS, state="open", check=check)

    opening = {"kueue_hold": False, "kueue_confirm_evict_work": True, "kueue_reason": "urgent"}
    run = cluster.ansible.playbook("hold", "--limit", "staging", **opening).succeeded()
    eventually(lambda: kubectl.running_jobs("team") == {"high"})
    assert "Confirmed with kueue_confirm_evict_work" in run.output
    entry = log(cluster)[-1]
    assert (entry["reason"], [*entry["confirmations"]]) == ("urgent", ["kueue_confirm_evict_work"])
    kubectl("delete", "job/low", "job/high", "--namespace", "team")
    kubectl.patch("clusterqueue", RUNNERS, {"spec": {"preemption": {"withinClusterQueue": "Never"}}})


def test_runs_at_once_lose_no_entry_and_a_non_owner_logs_too(cluster):
    kubeconfig, names = kubeconfig_for(cluster, "non-owner"), [f"guest-{number}" for number in range(3)]
    cluster.kubectl("delete", "configmap", "changes", "--namespace", RECORDS)
    together = threading.Barrier(len(names), timeout=25)

    def enable(name):
        return cluster.ansible.succeeds("deployment", deployment=name, state="enabled", kubeconfig=proxy.kubeconfig)

    with ApiProxy(kubeconfig, before=(f"GET .*{LOG_REQUESTS}", together.wait)) as proxy, ThreadPoolExecutor() as pool:
        list(pool.map(enable, names))

    assert sorted(entry["deployment"] for entry in log(cluster)) == names
    assert {entry["by"] for entry in log(cluster)} == {"system:serviceaccount:default:non-owner"}


def test_a_task_that_fails_logs_what_it_wrote_and_a_failure_to_log_fails_nothing(cluster, hold):
    with ApiProxy(cluster.lab.kubeconfig, failing=(f"PATCH .*/clusterqueues/{SANDBOXES}", 400)) as proxy:
        cluster.ansible.fails("queue_hold", names=[], state="held", kubeconfig=proxy.kubeconfig)
    entry = log(cluster)[-1]
    assert (entry["failed"], [each["object"] for each in entry["objects"]]) == (True, [f"ClusterQueue {RUNNERS}"])

    with ApiProxy(cluster.lab.kubeconfig, failing=(LOG_REQUESTS, 403)) as proxy:
        assert "not logged" in warnings_of(hold(name=RUNNERS, state="open", kubeconfig=proxy.kubeconfig))
    assert (held(cluster), log(cluster)[-1]) == ([], entry)


def test_l4_a_rollout_keeps_its_reason(cluster):
    variables = {"kueue_queues": budgets("5"), "kueue_reason": "one more", "kueue_rollout_stage": "install"}
    cluster.ansible.playbook("rollout", "--limit", "staging", **variables).succeeded()
    raised = next(entry for entry in reversed(log(cluster)) if "quota of cpu in hawk-default" in values(entry))
    assert (raised["reason"], values(raised)["quota of cpu in hawk-default"][1]) == ("one more", "5")


def test_l9_a_plan_names_a_namespace_once_that_moves_out_of_a_queue_that_goes(cluster):
    queues = {"new" if name == "runners" else name: budget for name, budget in budgets("4").items()}
    moved = {"kueue_queues": queues, "kueue_shapes": {}, "kueue_namespaces": [{"name": "team", "queue": "new"}]}
    plan = cluster.ansible.playbook("plan", inventory=lab_inventory(staging=moved, dev=None)).succeeded()
    assert f'"- delete ClusterQueue {RUNNERS}"' in plan.output
    assert "team, team" not in plan.output
    assert '"- create LocalQueue team/default"' in plan.output
    assert "stopPolicy" not in plan.output


def test_l9_a_rollback_tells_of_a_hold_is_logged_once_and_ends_although_the_log_hangs(cluster, hold):
    hold(name=RUNNERS)
    cluster.kubectl.create(manifests.job("waiter", "team"))
    eventually(lambda: cluster.kubectl.get("localqueue", "default", "team")["status"]["pendingWorkloads"])
    before = len(log(cluster))
    run = cluster.ansible.playbook("rollback", "--limit", "staging", kueue_reason="jobs wait").succeeded()
    (entry,) = log(cluster)[before:]
    assert (entry["reason"], values(entry)["admission_enabled"]) == ("jobs wait", ("true", "false"))

    assert "in turn" not in run.output
    (finding,) = run.stats["gatehouse_rollback"]["staging"]["remains"]["work"]
    follow(cluster, finding["next"])
    wait_until_running(cluster, "waiter", "team")
    clear_work(cluster)

    with ApiProxy(cluster.lab.kubeconfig, last=LOG_REQUESTS) as proxy:
        options = {"deployment": "other", "state": "rolled_back", "kubeconfig": proxy.kubeconfig}
        result = cluster.ansible.succeeds("deployment", **options)
    assert "not logged" in warnings_of(result)
    assert cluster.kubectl.get("configmap", "deployment-other", RECORDS)


def test_status_passes_over_an_entry_that_it_cannot_read(cluster, hold):
    hold(name=RUNNERS, reason="readable")
    unreadable = {"0000009998-a.json": "{", "0000009999-b.json": '{"version": 2}'}
    cluster.kubectl.patch("configmap", "changes", {"data": unreadable}, RECORDS)
    run = cluster.ansible.playbook("status", "--limit", "staging", kueue_status_changes=1).succeeded()
    assert [entry["reason"] for entry in run.stats["gatehouse_status"]["staging"]["changes"]] == ["readable"]
    assert all(key in run.output for key in unreadable)
    cluster.kubectl.patch("configmap", "changes", {"data": dict.fromkeys(unreadable)}, RECORDS)


def test_someone_who_may_not_read_the_log_still_gets_the_status(cluster):
    with ApiProxy(cluster.lab.kubeconfig, failing=(LOG_REQUESTS, 403)) as proxy:
        run = cluster.ansible.playbook("status", "--limit", "staging", kueue_kubeconfig=proxy.kubeconfig).succeeded()
    report = run.stats["gatehouse_status"]["staging"]
    assert (report["changes"], report["unseen"], len(report["queues"])) == (None, ["the log of changes"], 2)


@pytest.mark.spoils_cluster
def test_the_log_does_not_bring_back_the_namespace_that_uninstall_removed(cluster):
    for deployment in ("staging", "guest-0", "guest-1", "guest-2"):
        cluster.ansible.succeeds("deployment", deployment=deployment, state="disabled")
    result = cluster.ansible.succeeds("uninstall", deployment="staging", confirm="staging", backup_path=".")
    assert (result["changed"], "not logged" in warnings_of(result)) == (True, False)
    assert cluster.kubectl.get("namespace", RECORDS) is None
