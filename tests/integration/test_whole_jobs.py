"""Jobs of many Pods, with JobSet's real operator, and jobs that claim devices."""

import pytest
import yaml

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.gated import definition, install_crds, jobset_operator
from tests.support.incidents import clear_work
from tests.support.isolation import stage
from tests.support.kinds import work_of
from tests.support.kubectl import eventually
from tests.support.owners import install_unknown_kinds
from tests.support.switches import doctors_findings, live_pods, standing

TEAM = {"kueue_namespaces": standing("team")}
DEVICE = "dra/gpu.example.com"
MAPPED = {"resources": {"deviceClassMappings": [{"name": DEVICE, "deviceClassNames": ["gpu.example.com"]}]}}


def rollout(lab, stage="install", **variables):
    inventory = lab_inventory(staging=TEAM | variables)
    return lab.ansible.playbook("rollout", "--limit", "staging", inventory=inventory, kueue_rollout_stage=stage)


def examined(lab):
    return doctors_findings(lab, "staging", inventory=lab_inventory(staging=TEAM))


def job_set(name, cpu):
    """Four Jobs of one Pod each, with the defaults that JobSet's webhook would fill in."""
    job = manifests.job("", "", cpu)["spec"] | {"completionMode": "Indexed", "parallelism": 1, "completions": 1}
    job["template"]["metadata"] = {"labels": {"app": name}}
    spec = {
        "replicatedJobs": [{"name": "main", "replicas": 4, "template": {"spec": job | {"backoffLimit": 0}}}],
        "network": {"enableDNSHostnames": False},
        "successPolicy": {"operator": "All"},
        "failurePolicy": {"maxRestarts": 3},
    }
    metadata = {"name": name, "namespace": "team"}
    return {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": metadata, "spec": spec}


def pytorch_job(name):
    workers = {"replicas": 4, "template": {"spec": manifests.pod_spec("650m")}}
    spec = {"pytorchReplicaSpecs": {"Worker": workers}, "runPolicy": {}}
    metadata = {"name": name, "namespace": "team"}
    return {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": metadata, "spec": spec}


def running(lab, app):
    return {
        pod["metadata"]["uid"] for pod in live_pods(lab, "team", f"app={app}") if pod["status"]["phase"] == "Running"
    }


def device_job(name):
    job = manifests.job(name, "team")
    job["spec"]["template"]["spec"]["resourceClaims"] = [{"name": "gpus", "resourceClaimTemplateName": "two-gpus"}]
    return job


@pytest.fixture(scope="module")
def claiming(bare):
    requests = [{"name": "gpu", "exactly": {"deviceClassName": "gpu.example.com", "count": 2}}]
    template = {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate"}
    template |= {"metadata": {"name": "two-gpus", "namespace": "team"}}
    bare.kubectl.create(manifests.namespace("team"), template | {"spec": {"spec": {"devices": {"requests": requests}}}})
    return bare


def test_a_survey_drafts_the_mapping_and_the_budget_for_claimed_devices(claiming, tmp_path):
    claiming.kubectl.create(device_job("seen"))

    claiming.ansible.succeeds("survey", deployment="staging", path=str(tmp_path / "draft.yml"))

    draft = yaml.safe_load((tmp_path / "draft.yml").read_text())
    assert draft["kueue_controller_config"] == MAPPED
    assert draft["kueue_queues"]["batch"][DEVICE] == 2
    assert draft["kueue_namespaces"] == [{"name": "team", "queue": "batch"}]
    claiming.kubectl.delete(device_job("seen"))


@stage
def late_operator(claiming, installed):
    """JobSet came after the rollout, and one JobSet that is larger than the budget is older than the enrollment."""
    install_crds(installed, "jobsets")
    with jobset_operator(installed):
        installed.kubectl.create(job_set("older", "2"))
        eventually(lambda: len(running(installed, "older")) == 4)
        installed.ansible.playbook("enroll", "--limit", "staging", inventory=lab_inventory(staging=TEAM)).succeeded()
        yield installed


def test_an_older_job_set_restarts_outside_the_quota(late_operator):
    lab = late_operator
    first = running(lab, "older")
    pod = live_pods(lab, "team", "app=older")[0]["metadata"]["name"]

    lab.kubectl("annotate", "pod", pod, "--namespace", "team", "lab.gatehouse/fails-after=0s")

    eventually(lambda: len(running(lab, "older") - first) == 4)
    assert lab.kubectl.items("workloads", "team") == []
    clear_work(lab, "jobsets,jobs")


def test_a_kind_that_came_later_is_a_finding_and_the_next_rollout_admits_it_whole(late_operator):
    lab = late_operator
    clear_work(lab, "jobsets,jobs")
    pair = [job_set(name, "650m") for name in ("first", "second")]
    lab.kubectl.create(*pair)
    eventually(lambda: len(running(lab, "first") | running(lab, "second")) == 6)

    faults, _warnings = examined(lab)
    assert [*faults] == ["pod_by_pod"]
    assert "JobSet team/" in faults["pod_by_pod"]["what"]
    assert "gatehouse.kueue.rollout" in faults["pod_by_pod"]["next"]

    clear_work(lab, "jobsets,jobs")
    install_unknown_kinds(lab, "PyTorchJob", group="kubeflow.org")
    install_crds(lab, "rayjobs")
    rollout(lab).succeeded()

    def admissions():
        workloads = lab.kubectl.items("workloads", "team")
        return sorted("admission" in each.get("status", {}) for each in workloads)

    lab.kubectl.create(*pair)
    eventually(lambda: sorted(len(running(lab, name)) for name in ("first", "second")) == [0, 4])
    assert admissions() == [False, True]
    assert examined(lab) == [{}, {}]
    clear_work(lab, "jobsets,jobs")

    lab.kubectl.create(pytorch_job("first"), pytorch_job("second"))
    eventually(lambda: admissions() == [False, True])
    clear_work(lab, "pytorchjobs")

    (own_cluster,) = work_of("RayJob", "team", 100, {})
    selecting = own_cluster | {"spec": definition("RayJob", "")["spec"]}
    assert [lab.kubectl.dry_run(each)["spec"].get("suspend") for each in (own_cluster, selecting)] == [True, None]


@pytest.mark.spoils_cluster
def test_validate_names_the_mapping_for_a_claim_and_with_it_kueue_charges_what_was_said(late_operator):
    lab, shapes = late_operator, {"kueue_shapes": {"runners": [device_job("train")]}}
    clear_work(lab, "jobsets,jobs")

    unmapped = rollout(lab, "validate", **shapes)

    assert (unmapped.code != 0) == (lab.kueue_minor > 17)
    assert f"{{name: {DEVICE}, deviceClassNames: [gpu.example.com]}}" in unmapped.output
    assert "kueue_controller_config.resources.deviceClassMappings" in unmapped.output

    budget = {"cpu": 4, "memory": "8Gi"}
    queues = {"runners": budget | {DEVICE: 3}, "sandboxes": budget}
    rollout(lab, "validate", kueue_controller_config=MAPPED, kueue_queues=queues, **shapes).succeeded()
    (assessed,) = lab.ansible.succeeds("budget_info", shapes=shapes["kueue_shapes"], check_cluster=True)["shapes"][
        "runners"
    ]
    assert (assessed["requests"][DEVICE], assessed["fit"]) == ("2", 1)
    lab.kubectl.create(device_job("train"))
    (workload,) = eventually(lambda: [w for w in lab.kubectl.items("workloads") if "admission" in w.get("status", {})])
    assert workload["status"]["admission"]["podSetAssignments"][0]["resourceUsage"][DEVICE] == "2"
