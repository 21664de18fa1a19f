"""One standing namespace through a rollback and back."""

import json
import re

import pytest

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE
from tests.support.sockets import closed_port

STANDING = {"kueue_namespaces": [{"name": "team", "role": "runner"}]}
NOWHERE = f"127.0.0.1:{closed_port()}"
INVENTORY = lab_inventory(staging=STANDING)


@pytest.fixture(scope="module")
def backlog(installed):
    """`first` fills the queue. `low` waits, and `high` came after it."""
    kubectl = installed.kubectl
    installed.ansible.playbook("enroll", inventory=INVENTORY).succeeded()
    kubectl.create(manifests.job("first", "team", cpu="3"))
    eventually(lambda: kubectl.running_jobs("team") == {"first"})
    kubectl.create(*(manifests.job(name, "team", "3", {PRIORITY: f"hawk-{name}"}) for name in ("low", "high")))
    eventually(lambda: kubectl.get("localqueue", "default", "team")["status"].get("pendingWorkloads") == 2)
    return installed


def toggle(cluster, deployment="staging"):
    return cluster.ansible.succeeds("deployment_info", deployment=deployment)


def test_wait_for_pods_ready_is_off(backlog):
    # With it on, Kueue gives every Workload a PodsReady condition.
    workloads = backlog.kubectl.items("workloads", "team")
    conditions = {c["type"] for workload in workloads for c in workload.get("status", {}).get("conditions", [])}
    assert "Admitted" in conditions
    assert "PodsReady" not in conditions


def test_check_mode_shows_the_rollback_and_writes_nothing(backlog):
    with backlog.nothing_written():
        run = backlog.ansible.playbook("rollback", "--check", "--diff", "--limit", "staging").succeeded()
    assert '+      "admission_enabled": false' in run.output
    assert "+++ after: ClusterRole gatehouse-kueue-switch-staging" in run.output
    assert "Admission is OFF" not in run.output


def test_a_misspelt_context_does_not_roll_back_the_ambient_cluster(backlog):
    with backlog.nothing_written():
        backlog.ansible.playbook("rollback", kueue_contxt="other").failed_with("Did you mean kueue_context?")


@stage
def rolled_back(backlog):
    """During an outage, with broken variables and a host that is gone. A Job and a Pod have started since."""
    kubectl = backlog.kubectl
    broken = lab_inventory(
        {"kueue_chart_ref": f"oci://{NOWHERE}/kueue", "kueue_chart_version": "{{ undefined_thing }}"},
        staging={"kueue_queues": {"runners": {"cpu": "lots"}}, "kueue_shaps": {}},
    )
    unreachable = {"kueue_kubeconfig": backlog.kubeconfig_with(server=f"https://{NOWHERE}")}
    broken["all"]["hosts"] = {"gone": unreachable} | broken["all"]["hosts"]

    with kubectl.controller_stopped():
        run = backlog.ansible.playbook("rollback", "--limit", "gone,staging", inventory=broken, kueue_reason="a drill")
        kubectl.create(manifests.job("during-outage", "team", cpu="3"), manifests.pod("bare", "team"))
        eventually(lambda: "during-outage" in kubectl.running_jobs("team"))
        eventually(lambda: kubectl.get("pod", "bare", "team")["status"]["phase"] == "Running")
    return run


def test_rollback_works_while_everything_else_is_broken(backlog, rolled_back):
    rolled_back.failed_with("Cannot reach", NOWHERE)
    gone, staging = (rolled_back.stats["gatehouse_rollback"][host] for host in ("gone", "staging"))
    assert (gone["succeeded"], gone["admission_enabled"]) == (False, None)
    assert (staging["succeeded"], staging["admission_enabled"], staging["rollback"]["reason"]) == (
        True,
        False,
        "a drill",
    )
    remains = staging["remains"]
    assert (remains["waiting"], remains["running"], remains["controller_up"]) == (2, 1, False)
    assert any("still on for dev" in finding["what"] for finding in remains["can_still_enrol"])
    assert any("team" in finding["what"] for finding in remains["outage_blocks"])
    assert toggle(backlog, "dev")["admission_enabled"]


@pytest.mark.usefixtures("rolled_back")
def test_labels_and_local_queue_stay(backlog):
    assert backlog.kubectl.get("namespace", "team")["metadata"]["labels"]["hawk-admission-managed"] == "true"
    assert backlog.kubectl.names("localqueues", "team") == ["default"]


@pytest.mark.usefixtures("rolled_back")
def test_a_second_rollback_changes_nothing(backlog):
    with backlog.nothing_written():
        run = backlog.ansible.playbook("rollback", "--limit", "staging").succeeded()
    assert run.changed == 0
    assert run.stats["gatehouse_rollback"]["staging"]["rollback_id"] == toggle(backlog)["rollback_id"]


@pytest.mark.usefixtures("rolled_back")
def test_new_work_starts_at_once_and_what_waited_is_admitted_in_turn(backlog):
    kubectl = backlog.kubectl
    kubectl.create(
        manifests.job("after", "team", cpu="3"),
        manifests.job("named", "team", "3", {QUEUE: "default", PRIORITY: "hawk-medium"}),
    )
    unqueued = {"during-outage", "after"}
    eventually(lambda: kubectl.running_jobs("team") == unqueued | {"first"})
    assert QUEUE not in kubectl.get("job", "after", "team")["metadata"]["labels"]
    eventually(lambda: kubectl.get("localqueue", "default", "team")["status"].get("pendingWorkloads") == 3)

    for ending, next_in_turn in (("first", "high"), ("high", "named"), ("named", "low")):
        kubectl.finish_job(ending, "team")
        eventually(lambda name=next_in_turn: kubectl.running_jobs("team") == unqueued | {name})


@stage
def service_waits(backlog, rolled_back):
    too_big = manifests.service("StatefulSet", "queued", "team", {QUEUE: "default"})
    too_big["spec"]["template"]["spec"] = manifests.pod_spec(cpu="2")
    backlog.kubectl.create(too_big)
    return eventually(lambda: backlog.kubectl.get("pod", "queued-0", "team"))


def test_a_service_that_names_a_queue_still_queues(service_waits):
    assert {"name": "kueue.x-k8s.io/admission"} in service_waits["spec"]["schedulingGates"]


@pytest.mark.usefixtures("service_waits")
def test_a_rollout_does_not_undo_the_rollback(backlog):
    rollback_id = toggle(backlog)["rollback_id"]
    with backlog.nothing_written():
        run = backlog.ansible.playbook("rollout", inventory=INVENTORY, kueue_controller_replicas=2)
        backlog.ansible.fails("enrollment", rollback_id, deployment="staging", namespaces=STANDING["kueue_namespaces"])
        backlog.ansible.fails(
            "deployment", rollback_id, deployment="staging", state="enabled", resume_after_rollback="x"
        )
    run.failed_with("a drill", f"-e kueue_resume_after_rollback={rollback_id}")


@pytest.mark.usefixtures("service_waits")
def test_switching_off_by_inventory_does_not_lift_the_rollback(backlog):
    assert backlog.ansible.succeeds("deployment", deployment="staging", state="disabled")["rollback_id"]


@pytest.mark.usefixtures("service_waits")
def test_resuming_makes_the_checks_of_enrolling_only_for_a_new_namespace(backlog):
    backlog.kubectl.create(
        manifests.namespace("new"), manifests.service("Deployment", "web", "new", {manifests.QUEUE: "default"})
    )
    resume = {"deployment": "staging", "state": "enabled", "resume_after_rollback": toggle(backlog)["rollback_id"]}
    with backlog.nothing_written():
        backlog.ansible.fails(
            "deployment", "Deployment new/web", namespaces=[{"name": "new", "role": "runner"}], **resume
        )


@stage
def resumed(backlog, service_waits):
    resume = f"kueue_resume_after_rollback={toggle(backlog)['rollback_id']}"
    backlog.ansible.playbook("rollout", "-e", resume, inventory=INVENTORY).succeeded()


@pytest.mark.usefixtures("service_waits")
def test_the_rollbacks_id_switches_admission_on_again(backlog, reach):
    kubectl = backlog.kubectl
    running = kubectl.running_jobs("team")
    reach("resumed")

    kubectl.create(manifests.job("again", "team", cpu="3"))
    assert kubectl.get("job", "again", "team")["spec"]["suspend"] is True
    assert kubectl.running_jobs("team") == running
    assert (toggle(backlog)["admission_enabled"], toggle(backlog)["rollback"]) == (True, None)


@pytest.mark.usefixtures("resumed")
def test_a_rollback_during_the_canary_stops_the_rollout(backlog):
    someone_else = {
        "gatehouse.kueue.deployment": {"deployment": "staging", "state": "rolled_back", "reason": "meanwhile"}
    }
    (backlog.folder / "meanwhile.yml").write_text(json.dumps([someone_else]))
    run = backlog.ansible.playbook(
        "rollout", "--limit", "staging", inventory=INVENTORY, kueue_canary_tasks="meanwhile.yml"
    )
    run.failed_with("Stage expand failed", "(meanwhile)")
    assert run.stats["gatehouse_rollout"]["deployments"]["staging"]["admission_enabled"] is False
    assert toggle(backlog)["admission_enabled"] is False


@stage
def unconfirmed(backlog, resumed):
    inventory = lab_inventory(dev={"kueue_external_submitter": "yes"})
    return backlog.ansible.playbook("rollback", "--limit", "dev", inventory=inventory)


@stage
def confirmed(backlog, unconfirmed):
    (flag,) = set(re.findall(r"-e (kueue_confirm\w+=true)", unconfirmed.failures[-1]))
    return backlog.ansible.playbook("rollback", "--limit", "dev", "-e", flag).succeeded()


def test_an_external_submitter_keeps_the_rollback_red_until_confirmed(backlog, unconfirmed, reach):
    assert unconfirmed.failed_with("still_enrolling").stats["gatehouse_rollback"]["dev"]["still_enrolling"] is True
    assert toggle(backlog, "dev")["admission_enabled"] is False

    assert reach("confirmed").stats["gatehouse_rollback"]["dev"]["still_enrolling"] is False


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("confirmed")
def test_an_old_id_cannot_undo_the_next_rollback(backlog):
    old_id = toggle(backlog, "dev")["rollback_id"]
    resume = {"deployment": "dev", "state": "enabled", "resume_after_rollback": old_id}
    backlog.ansible.succeeds("deployment", **resume)
    again = backlog.ansible.succeeds("deployment", deployment="dev", state="rolled_back", rollback_id=old_id)
    assert again["still_enrolling"] is True
    backlog.ansible.fails("deployment", again["rollback_id"], **resume)
