"""This checkout takes over a cluster that version 0.2.0 left, with work running and `dev` rolled back."""

import json

import pytest

from tests.support.ansible import lab_inventory
from tests.support.docs import inline
from tests.support.incidents import wait_until_running
from tests.support.kubectl import eventually
from tests.support.manifests import namespace, operator_crd
from tests.support.released import (
    RECORDS,
    RELEASED,
    load_installation,
    load_objects,
    load_release,
    load_webhooks,
    stored,
    switched_off,
)
from tests.support.roles import kubeconfig_for
from tests.support.switches import WEBHOOKS, doctors_findings, is_queued, next_pod_is_kueues

INPUTS = stored("0.2.0/inputs")
STAGING = INPUTS["inventory"]["staging"]
RUNNING = {"team": "running", "dev-team": "running", "inspect-eval": "eval"}


@pytest.fixture(scope="module")
def left(bare):
    """The lab as the release left it."""
    kubectl = bare.kubectl
    kubectl.create(operator_crd("ServiceMonitor"), operator_crd("PrometheusRule"), namespace("openshift-monitoring"))
    kubectl("create", "serviceaccount", "prometheus-k8s", "--namespace", "openshift-monitoring")
    load_installation(bare, "0.2.0")
    load_webhooks(kubectl, "0.2.0/webhooks")
    eventually(lambda: switched_off(kubectl) == {"dev"})
    load_objects(kubectl, "0.2.0/work")
    load_release(kubectl, "0.2.0/runner_release")
    for place, name in RUNNING.items():
        wait_until_running(bare, name, place)
    return bare


@pytest.fixture(scope="module")
def owner(left):
    return kubeconfig_for(left, "owner")


def inventory(kubeconfig, **staging):
    return lab_inventory({"kueue_kubeconfig": kubeconfig}, **INPUTS["inventory"] | {"staging": STAGING | staging})


def test_the_records_are_read_whole(left):
    for deployment in ("staging", "dev", "ops"):
        record = json.loads(left.kubectl.get("configmap", f"deployment-{deployment}", RECORDS)["data"]["record.json"])
        read = left.ansible.succeeds("deployment_info", deployment=deployment)
        returned = record.keys() - {"version", "resumed_rollback_id", "resuming", "off_since"}
        assert {key: read[key] for key in returned} == {key: record[key] for key in returned}


def test_the_same_plan_gives_all_that_the_stored_file_has(left, owner, tmp_path):
    before = json.loads((RELEASED / "0.2.0" / "plan_file.json").read_text())
    larger = inventory(owner, kueue_queues=STAGING["kueue_queues"] | {"runners": {"cpu": 5, "memory": "8Gi"}})
    path = tmp_path / "plan.json"

    left.ansible.playbook("plan", "--limit", "staging", inventory=larger, kueue_plan_json=str(path)).succeeded()

    now = json.loads(path.read_text())
    assert now["format"] == before["format"]
    for ours, theirs in ((now, before), (now["deployments"]["staging"], before["deployments"]["staging"])):
        assert {key: type(ours[key]) for key in theirs} == {key: type(value) for key, value in theirs.items()}
    assert before["changes"][-1] in now["changes"]


def test_the_plan_of_all_hosts_names_the_rollback_and_goes_on(left, owner):
    with left.nothing_written():
        plan = left.ansible.playbook("plan", inventory=inventory(owner)).succeeded().stats["gatehouse_plan"]

    (refusal,) = plan["unconfirmed"]
    assert "The deployment dev was rolled back" in refusal
    assert plan["deployments"]["staging"]["changes"]
    assert switched_off(left.kubectl) == {"dev"}


def test_an_unchanged_rollout_only_migrates_the_namespaces_the_switches_the_policies_and_the_alerts(left, owner):
    """So the budgets, the cohort, the guardrails, the older work and the scrape token all mean what they meant."""
    before = len(left.audit_events())

    run = left.ansible.playbook("rollout", "--limit", "staging", inventory=inventory(owner)).succeeded()

    written = {(event["objectRef"]["resource"], event["objectRef"]["name"]) for event in left.audit_events()[before:]}
    assert {name for kind, name in written if kind == "namespaces"} == {"team", "departed", "training", "web"}
    assert {kind for kind, _name in written} == {
        *("namespaces", "clusterroles", "clusterrolebindings", *WEBHOOKS.split(",")),
        *("validatingadmissionpolicies", "validatingadmissionpolicybindings", "prometheusrules"),
    }
    assert "departed: enrolled for staging" in run.output
    assert all(is_queued(left, name) for name in ("team", "departed", "ops-team"))
    assert switched_off(left.kubectl) == {"dev"}
    assert all(name in left.kubectl.running_jobs(place) for place, name in RUNNING.items())
    assert not next_pod_is_kueues(left, "team", "older")
    assert doctors_findings(left, "staging", inventory=inventory(owner))[0] == {}


def test_an_entry_with_a_role_is_taken_out_when_it_leaves_but_one_that_left_earlier_stays(left, owner):
    brief = inventory(owner, kueue_namespaces=[*STAGING["kueue_namespaces"], {"name": "brief", "role": "runner"}])
    left.ansible.playbook("enroll", "--limit", "staging", inventory=brief).succeeded()
    assert is_queued(left, "brief")

    left.ansible.playbook("enroll", "--limit", "staging", inventory=inventory(owner)).succeeded()

    assert left.kubectl.names("localqueues", "brief") == []
    assert is_queued(left, "departed")


def test_a_stored_runner_and_gated_job_are_known_as_the_same_requests(left):
    with left.nothing_written():
        assert left.ansible.succeeds("runner", job_id="eval", **INPUTS["runner"])["hooked"]
        assert left.ansible.succeeds("gated_job", state="gated", **INPUTS["gated_job"])["gated"]

    eventually(lambda: left.ansible.succeeds("gated_job", state="open", **INPUTS["gated_job"])["status"] == "Admitted")
    wait_until_running(left, "train", "training")


def test_an_interrupted_resume_is_finished_from_the_secret_alone(left):
    load_objects(left.kubectl, "0.2.0/job_resume_interrupted")

    left.ansible.succeeds("runner", deployment="staging", job_id="again", job_subject="alice")

    wait_until_running(left, "again")
    assert left.kubectl.get("configmap", "settings", "inspect-again")["data"] == {"model": "small"}
    assert left.kubectl.get("secret", "gatehouse-resume.again", "staging") is None


@pytest.mark.spoils_cluster
def test_the_stored_rollback_holds_until_it_is_lifted_with_its_id(left):
    on = {"deployment": "dev", "state": "enabled", "namespaces": INPUTS["inventory"]["dev"]["kueue_namespaces"]}
    on["kubeconfig"] = kubeconfig_for(left, "non-owner")
    with left.nothing_written():
        rollback_id = left.ansible.fails("deployment", "a drill", **on)["rollback_id"]

    left.ansible.succeeds("deployment", resume_after_rollback=rollback_id, **on)

    assert is_queued(left, "dev-team")


@pytest.mark.spoils_cluster
def test_an_owner_that_is_rolled_back_upgrades_and_stays_off(left, owner):
    staging = {"inventory": inventory(owner)}
    left.ansible.playbook("rollback", "--limit", "staging", **staging).succeeded()

    only_the_cluster = inline("-e kueue_rollout_stage=validate").split()
    left.ansible.playbook("rollout", "--limit", "staging", *only_the_cluster, **staging).succeeded()

    assert "gatehouse-kueue-unqueued" in left.kubectl.names("validatingadmissionpolicies")
    assert not is_queued(left, "team")
