"""Records that were deleted or spoilt, while work waits. Each error's advice is followed."""

import pytest

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.roles import kubeconfig_for, outdated_roles
from tests.support.switches import PLACES, doctors_findings, follow, is_queued, roll_back, standing, store_switches_in

RECORDS = "gatehouse-kueue"
INVENTORY = lab_inventory(
    staging={"kueue_namespaces": standing("team")}, dev={"kueue_namespaces": standing("dev-team")}
)
JOB = {"job_id": "scan", "job_type": "scan", "job_subject": "alice", "job_template": manifests.pod_spec()}


@stage
def backlog(installed):
    installed.ansible.playbook("enroll", inventory=INVENTORY).succeeded()
    eventually(lambda: is_queued(installed, "dev-team"))
    installed.kubectl.create(manifests.job("waits", "dev-team", cpu="5"))
    return installed


@pytest.fixture(scope="module")
def non_owner(backlog):
    return kubeconfig_for(backlog, "non-owner")


@pytest.fixture(scope="module")
def submitter(backlog):
    return kubeconfig_for(backlog, "submitter", "dev")


def delete_record(cluster):
    cluster.kubectl("delete", "configmap", "deployment-dev", "--namespace", RECORDS)


def add_a_comma(cluster):
    text = cluster.kubectl.get("configmap", "deployment-dev", RECORDS)["data"]["record.json"].replace("\n}", ",\n}")
    cluster.kubectl.patch("configmap", "deployment-dev", {"data": {"record.json": text}}, RECORDS)
    return text


def resume(cluster, rollback_id, **variables):
    options = {"inventory": INVENTORY, "kueue_resume_after_rollback": rollback_id} | variables
    cluster.ansible.playbook("enroll", "--limit", "dev", **options).succeeded()
    eventually(lambda: is_queued(cluster, "dev-team"))


@pytest.mark.parametrize(("lose", "word"), [(delete_record, "is missing"), (add_a_comma, "is damaged")])
def test_a_lost_record_is_an_error_for_its_deployment_alone(backlog, non_owner, submitter, lose, word):
    ansible = backlog.ansible
    lose(backlog)

    with backlog.nothing_written():
        message = ansible.fails("deployment_info", word, deployment="dev", remains=True)["msg"]
        ansible.fails("drain", word, deployment="dev", timeout=0)
        ansible.fails("uninstall", "Admission is on for dev", deployment="staging", confirm="staging", backup_path=".")
        ansible.playbook("status", "--limit", "dev").failed_with(word)
        ansible.playbook("status", "--limit", "staging").succeeded()
        assert ansible.succeeds("drain", deployment="staging", timeout=0)["drained"]
        assert "record_lost" in doctors_findings(backlog, "dev", inventory=INVENTORY)[0]
    ansible.fails("runner", word, deployment="dev", namespace_prefix="dev", kubeconfig=submitter, **JOB)
    assert is_queued(backlog, "dev-team")

    follow(backlog, message, inventory=INVENTORY)
    rebuilt = ansible.succeeds("deployment_info", deployment="dev")
    assert (rebuilt["admission_enabled"], rebuilt["namespace_prefix"]) == (True, "dev")


@pytest.mark.parametrize("place", PLACES)
def test_a_rollback_outlasts_its_record(backlog, non_owner, place):
    store_switches_in(backlog, place)
    rollback_id = roll_back(backlog, "dev", kubeconfig=non_owner)
    delete_record(backlog)

    options = {"inventory": INVENTORY, "kueue_kubeconfig": non_owner}
    with backlog.nothing_written():
        backlog.ansible.playbook("enroll", "--limit", "dev", **options).failed_with(rollback_id)
    assert not is_queued(backlog, "dev-team")
    run = follow(backlog, backlog.ansible.fails("deployment_info", rollback_id, deployment="dev")["msg"], **options)

    assert run.stats["gatehouse_rollback"]["dev"]["rollback_id"] == rollback_id
    resume(backlog, rollback_id)


def test_credentials_that_cannot_read_the_copy_do_not_lift_a_rollback(backlog, non_owner):
    roll_back(backlog, "dev")
    delete_record(backlog)

    enable = {"deployment": "dev", "state": "enabled", "kubeconfig": non_owner}
    with outdated_roles(backlog, "non-owner", "get", "clusterroles"):
        message = backlog.ansible.fails("deployment", "is missing", **enable)["msg"]

        assert not is_queued(backlog, "dev-team")
        run = follow(backlog, message, kueue_kubeconfig=non_owner)
    resume(backlog, run.stats["gatehouse_rollback"]["dev"]["rollback_id"])


@pytest.mark.parametrize("place", PLACES)
def test_a_damaged_record_is_rolled_back_and_its_text_is_kept(backlog, non_owner, place):
    store_switches_in(backlog, place)
    text = add_a_comma(backlog)

    run = backlog.ansible.playbook("rollback", "--limit", "dev", kueue_kubeconfig=non_owner).succeeded()

    result = run.stats["gatehouse_rollback"]["dev"]
    eventually(lambda: not is_queued(backlog, "dev-team"))
    assert (result["remains"]["waiting"], is_queued(backlog, "team")) == (1, True)
    assert backlog.kubectl.get("configmap", "deployment-dev", RECORDS)["data"]["damaged.txt"] == text
    resume(backlog, result["rollback_id"])


def test_standing_namespaces_go_off_although_the_record_is_of_a_later_release(backlog):
    kubectl = backlog.kubectl
    data = kubectl.get("configmap", "deployment-dev", RECORDS)["data"]
    kubectl.patch("configmap", "deployment-dev", {"data": {"record.json": '{"version": 2}'}}, RECORDS)

    backlog.ansible.fails("deployment", "are switched off", "Upgrade", deployment="dev", state="rolled_back")

    assert not is_queued(backlog, "dev-team")
    kubectl.patch("configmap", "deployment-dev", {"data": data}, RECORDS)
    resume(backlog, roll_back(backlog, "dev"))


@pytest.mark.spoils_cluster
def test_all_records_are_rebuilt_after_their_namespace_was_deleted(backlog):
    ansible = backlog.ansible
    rollback_id = roll_back(backlog, "dev")
    backlog.kubectl("delete", "namespace", RECORDS)

    with backlog.nothing_written():
        ansible.fails("runner", "is missing", deployment="staging", **JOB)
        ansible.fails("drain", "is missing", deployment="dev", scope="cluster", timeout=0)
        ansible.fails("queue_info", "is missing")
        ansible.playbook("doctor", "--limit", "staging").failed_with()
        message = ansible.fails("deployment_info", "-e kueue_rollout_stage=install", deployment="staging")["msg"]
    report = ansible.playbook("rollback", "--limit", "dev").failed_with("is missing")
    assert "What remains is unknown" in report.output

    ansible.playbook("rollout", "--limit", "staging", inventory=INVENTORY, kueue_rollout_stage="install").succeeded()
    follow(backlog, message, inventory=INVENTORY)
    ansible.playbook("enroll", inventory=INVENTORY).failed_with(rollback_id)
    assert (is_queued(backlog, "team"), is_queued(backlog, "dev-team")) == (True, False)
    assert doctors_findings(backlog, "staging", inventory=INVENTORY)[0].keys() == {"exceeds_budget"}
