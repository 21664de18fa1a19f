"""Budgets, recovery and upgrades, under running and waiting work."""

import json
from types import SimpleNamespace

import pytest
import yaml

from lab.setup.versions import KUEUE
from tests.support import manifests
from tests.support.ansible import CHECKOUT, lab_inventory
from tests.support.charts import chart_copy
from tests.support.isolation import stage
from tests.support.kubectl import CONTROLLER, eventually
from tests.support.runs import Run
from tests.support.sockets import closed_port

GPU = "nvidia.com/gpu"
DEFAULT_VERSION = "0.19.4"  # What a first install gets if kueue_chart_version is not set.
NO_REGISTRY = {"kueue_chart_ref": f"oci://127.0.0.1:{closed_port()}/kueue"}
WORKFLOW = yaml.safe_load((CHECKOUT / ".github/workflows/test.yml").read_text())
SANDBOXES = {"cpu": 4, "memory": "8Gi"}


def budgets(gpus, cpu=4):
    return {"runners": {"cpu": cpu, "memory": "8Gi", GPU: gpus}, "sandboxes": SANDBOXES}


def inventory(gpus=2):
    return lab_inventory(staging={"kueue_queues": budgets(gpus), "kueue_rollout_stage": "install"}, dev=None)


def gpu_job(name, gpus):
    job = manifests.job(name, "team")
    job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {GPU: gpus}
    return job


def change_quotas(cluster, queues, **options):
    return cluster.ansible.module("queues", deployment="staging", queues=queues, quotas_only=True, **options)


def controller_memory(cluster):
    deployment = cluster.kubectl.get("deployment", "kueue-controller-manager", "kueue-system")
    return deployment["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]["memory"]


def work(cluster):
    """The Pods that run, and the Jobs that wait."""
    pods = {pod["metadata"]["uid"] for pod in cluster.kubectl.items("pods", "team")}
    return pods, {job["metadata"]["name"] for job in cluster.kubectl.items("jobs", "team") if job["spec"]["suspend"]}


def first_chart(cluster):
    """Never the default version, so that a run which upgrades to the default shows."""
    is_default = cluster.env["KUEUE_LAB_CHART_VERSION"] == DEFAULT_VERSION
    return chart_copy(cluster, "first", patch=-1 if is_default else 0)


@pytest.mark.parametrize("version", WORKFLOW["jobs"]["test"]["strategy"]["matrix"]["kueue"])
def test_no_run_of_the_workflow_begins_at_the_default_version(version, tmp_path):
    chart = tmp_path / "chart"
    chart.mkdir()
    (chart / "Chart.yaml").write_text(f"version: {version or KUEUE}")
    env = {"KUEUE_LAB_CHART_REF": chart, "KUEUE_LAB_CHART_VERSION": version or KUEUE}
    assert first_chart(SimpleNamespace(env=env, folder=tmp_path))["kueue_chart_version"] != DEFAULT_VERSION


@pytest.fixture(scope="module")
def installed(bare):
    bare.ansible.playbook(
        "rollout", "--limit", "staging", kueue_rollout_stage="install", **first_chart(bare)
    ).succeeded()
    return bare


@pytest.fixture(scope="module")
def busy(installed):
    """`holder` has the one GPU of the budget, and `second` waits for it. The namespace `off` is rolled back."""
    ansible, kubectl = installed.ansible, installed.kubectl
    room = {"cpu": "16", "memory": "64Gi", "pods": "100", GPU: "8"}
    kubectl.create(
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": "gpu"},
            "status": {"allocatable": room, "capacity": room},
        }
    )
    assert change_quotas(installed, budgets(1))["changed"]
    for deployment, namespace in (("staging", "team"), ("dev", "off")):
        namespaces = [{"name": namespace, "role": "runner"}]
        ansible.succeeds("deployment", deployment=deployment, state="enabled", namespaces=namespaces)
    ansible.succeeds("deployment", deployment="dev", state="rolled_back")
    kubectl.create(gpu_job("holder", 1))
    eventually(lambda: kubectl.running_jobs("team") == {"holder"})
    kubectl.create(gpu_job("second", 1))
    eventually(lambda: len(kubectl.items("workloads", "team")) == 2)
    return installed


@stage
def raised(busy):
    return busy.ansible.playbook("budgets", inventory=inventory(gpus=2), **NO_REGISTRY).succeeded()


def test_raising_a_budget_admits_the_waiting_job_and_changes_nothing_else(busy, reach):
    busy.kubectl.patch("clusterqueue", "hawk-runners", {"spec": {"queueingStrategy": "StrictFIFO"}})
    before = len(busy.audit_events())
    run = reach("raised")
    assert [(event["verb"], event["objectRef"]["name"]) for event in busy.audit_events()[before:]] == [
        ("patch", "hawk-runners")
    ]
    assert (run.changed, run.stats["gatehouse_budgets"]["staging"]["queues"]["runners"][GPU]) == (1, "2")
    assert busy.kubectl.get("clusterqueue", "hawk-runners")["spec"]["queueingStrategy"] == "StrictFIFO"
    busy.kubectl.patch("clusterqueue", "hawk-runners", {"spec": {"queueingStrategy": "BestEffortFIFO"}})
    eventually(lambda: busy.kubectl.running_jobs("team") == {"holder", "second"})


@stage
def pair_waits(busy, raised):
    """`holder` and `second` have the two GPUs, and `pair` waits for both."""
    eventually(lambda: busy.kubectl.running_jobs("team") == {"holder", "second"})
    busy.kubectl.create(gpu_job("pair", 2))
    eventually(lambda: len(busy.kubectl.items("workloads", "team")) == 3)


@pytest.mark.usefixtures("pair_waits")
def test_stranding_waiting_work_is_refused_until_confirmed_and_lowering_evicts_nothing(busy):
    before = work(busy)
    with busy.nothing_written():
        refused = change_quotas(busy, budgets(1))
        run = busy.ansible.playbook("rollout", inventory=inventory(gpus=1), kueue_controller_replicas=2)
    assert [each["name"] for each in refused["stranded"]] == ["pair"]
    run.failed_with("Job team/pair", "kueue_confirm_strand_work=true")

    run = busy.ansible.playbook("budgets", "-e", "kueue_confirm_strand_work=true", inventory=inventory(gpus=1))
    (report,) = run.succeeded().stats["gatehouse_budgets"]["staging"]["excess"]
    assert (report["excess"], {holder["name"] for holder in report["holders"]}) == ({GPU: "1"}, {"holder", "second"})
    assert f"Job team/holder: 1 {GPU}" in run.output
    assert work(busy) == before


@pytest.mark.usefixtures("pair_waits")
def test_a_quota_edited_by_hand_is_not_overwritten_until_confirmed(busy):
    def edit_cpu(amount):
        edit = [{"op": "replace", "path": "/spec/resourceGroups/0/flavors/0/resources/0/nominalQuota", "value": amount}]
        busy.kubectl("patch", "clusterqueue", "hawk-runners", "--type", "json", "-p", json.dumps(edit))

    edit_cpu("9")
    with busy.nothing_written():
        for quotas_only in (True, False):
            words = ("cpu is 9, not the 4 last applied", "kueue_confirm_overwrite_quotas")
            busy.ansible.fails("queues", *words, deployment="staging", queues=budgets(2), quotas_only=quotas_only)
    assert not change_quotas(busy, budgets(2, cpu=9)).get("failed")
    edit_cpu("7")
    assert change_quotas(busy, budgets(2), overwrite_quotas=True)["queues"]["runners"]["cpu"] == "4"


@stage
def out_of_memory(busy, pair_waits):
    """Returns the work as it was before."""
    before = work(busy)
    busy.kubectl.stop_controller()
    busy.kubectl("set", "resources", *CONTROLLER, "--requests=memory=8Mi", "--limits=memory=8Mi")
    busy.kubectl("scale", *CONTROLLER, "--replicas=1")
    eventually(lambda: "OOMKilled" in json.dumps(busy.kubectl.items("pods", "kueue-system")))
    return before


@stage
def recovered(busy, out_of_memory):
    broken = NO_REGISTRY | {"kueue_queues": {"runners": 1}, "kueue_helm_binary": "/no/helm"}
    return busy.ansible.playbook("recover", "-e", "kueue_recover_memory=3Gi", **broken).succeeded()


def test_recover_names_a_lack_of_memory_and_mends_it_without_the_registry(busy, out_of_memory, reach):
    before = out_of_memory
    with busy.nothing_written():
        busy.ansible.fails("controller_recovery", "lack of memory", "kueue_recover_memory=16Mi", deployment="staging")
        planned = busy.ansible.succeeds(
            "controller_recovery", check=True, diff=True, deployment="staging", memory="3Gi"
        )
    assert "memory: 3Gi" in planned["diff"][-1]["after"]

    run = reach("recovered")
    assert "lack of memory" in run.stats["gatehouse_recover"]["staging"]["cause"]
    assert (controller_memory(busy), busy.ansible.succeeds("controller_info")["healthy"]) == ("3Gi", True)
    assert work(busy) == before
    with busy.nothing_written():
        assert not busy.ansible.succeeds("controller_recovery", deployment="staging")["changed"]
        busy.ansible.fails("controller_recovery", "only raises", deployment="staging", memory="1Gi")


@pytest.mark.usefixtures("recovered")
def test_the_next_rollout_keeps_the_memory_and_with_no_version_set_upgrades_nothing(busy):
    assert busy.ansible.succeeds("controller_info")["version"] != DEFAULT_VERSION
    busy.ansible.playbook("rollout", inventory=inventory(), kueue_chart_version="", **NO_REGISTRY).succeeded()
    assert len(busy.kubectl.names("secrets", "kueue-system", "owner=helm")) == 1
    assert controller_memory(busy) == "3Gi"


@stage
def upgraded(busy, recovered):
    newer = chart_copy(busy, "newer", patch=1, widget_versions=["v1"])
    config = {"clientConnection": {"qps": 200}}
    busy.ansible.playbook("rollout", inventory=inventory(), kueue_controller_config=config, **newer).succeeded()
    return newer


@pytest.mark.usefixtures("recovered")
def test_a_change_of_configuration_and_of_version_leaves_the_work_as_it_was(busy, reach):
    before = work(busy)
    newer = reach("upgraded")

    assert busy.ansible.succeeds("controller_info")["version"] == newer["kueue_chart_version"]
    assert (work(busy), controller_memory(busy)) == (before, "3Gi")
    busy.kubectl.create(manifests.job("unqueued", "off", cpu="5"))
    eventually(lambda: busy.kubectl.running_jobs("off"))
    (backup,) = busy.folder.glob("kueue-backup-*.yaml")
    saved = {(obj["kind"], obj["metadata"]["name"]) for obj in yaml.safe_load_all(backup.read_text())}
    assert {("ClusterQueue", "hawk-runners"), ("LocalQueue", "default")} <= saved


@pytest.mark.usefixtures("upgraded")
def test_a_skipped_minor_is_refused(busy):
    step = 1 if busy.kueue_minor <= 18 else -1
    with busy.nothing_written():
        run = busy.ansible.playbook("rollout", inventory=inventory(), **chart_copy(busy, "far", minor=2 * step))
    run.failed_with("one minor version at a time", f"0.{busy.kueue_minor + step} first")


@pytest.mark.usefixtures("upgraded")
def test_an_upgrade_that_evicts_work_goes_back_with_the_raised_memory(busy):
    never_ready = manifests.job("never-ready", "team")
    never_ready["spec"]["template"]["spec"]["nodeSelector"] = {"no": "node"}
    busy.kubectl.create(never_ready)
    eventually(lambda: busy.kubectl.items("pods", "team", "job-name=never-ready"))
    same = chart_copy(busy, "same", patch=1, widget_versions=["v1"])
    impatient = {"waitForPodsReady": {"timeout": "1s"}}
    with busy.nothing_written():
        run = busy.ansible.playbook("rollout", inventory=inventory(), kueue_controller_config=impatient, **same)
    run.failed_with("Job team/never-ready", "waitForPodsReady", "kueue_confirm_evict_work")

    faster = {"clientConnection": {"qps": 400}}
    process = busy.ansible.start("rollout", inventory=inventory(), kueue_controller_config=faster, **same)
    eventually(lambda: busy.kubectl.get("configmap", "upgrade", "gatehouse-kueue"))
    busy.kubectl.evict("never-ready", "team")
    output, _ = process.communicate()
    Run(process.returncode, output).failed_with("Admitted work was evicted", "Job team/never-ready", "went back")
    assert controller_memory(busy) == "3Gi"


@pytest.mark.usefixtures("upgraded")
def test_recover_starts_a_controller_that_is_scaled_to_zero(busy):
    busy.kubectl.stop_controller()
    assert "scaled to 0" in busy.ansible.succeeds("controller_recovery", deployment="staging")["cause"]
    assert busy.ansible.succeeds("controller_info")["ready"]


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("upgraded")
def test_no_revert_loses_a_stored_crd_version(busy):
    storing_v2 = chart_copy(busy, "v2", patch=2, widget_versions=["v1", "v2"])
    crashing = {"webhook": {"prot": 1}}
    run = busy.ansible.playbook("rollout", inventory=inventory(), kueue_controller_config=crashing, **storing_v2)
    run.failed_with("did not go back", "lacks v2 of the CRD widgets.example.org")

    # The way out is forward, past the crashing Pod. Here the inventory also meets the raised memory.
    enough = {"kueue_controller_resources": {"limits": {"memory": "4Gi"}}, "kueue_confirm_remove": True}
    busy.ansible.playbook("rollout", inventory=inventory(), **enough, **storing_v2).succeeded()
    record = json.loads(busy.kubectl.get("configmap", "cluster", "gatehouse-kueue")["data"]["record.json"])
    assert (controller_memory(busy), record["raised_memory"]) == ("4Gi", None)

    older = chart_copy(busy, "older", patch=1, widget_versions=["v1"])
    with busy.nothing_written():
        busy.ansible.playbook("rollout", inventory=inventory(), **older).failed_with("lacks v2", "Stay on")
