"""A first rollout: what is refused before it, what it makes, and what a second one does."""

import json

import pytest
import yaml

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.sockets import closed_port

BUDGETS = {"runners": {"cpu": 4, "memory": "8Gi"}, "sandboxes": {"cpu": 4, "memory": "8Gi"}}


def test_check_mode_shows_the_whole_rollout_and_writes_nothing(bare):
    inventory = lab_inventory(staging={"kueue_namespaces": [{"name": "team-a", "role": "runner"}]})
    with bare.nothing_written():
        run = bare.ansible.playbook("rollout", "--check", "--diff", inventory=inventory).succeeded()
    for planned in (
        "Helm release kueue-system/kueue",
        "ClusterQueue hawk-runners",
        "WorkloadPriorityClass hawk-high",
        "Namespace team-a",
        "LocalQueue team-a/default",
        "ConfigMap gatehouse-kueue/deployment-dev",
    ):
        assert f"+++ after: {planned}" in run.output
    assert run.stats["gatehouse_rollout"]["deployments"]["staging"]["stages"] == {
        "install": "not run",
        "validate": "passed",
        "canary": "not run",
        "expand": "not run",
    }


@pytest.mark.parametrize(
    ("staging", "words"),
    [
        pytest.param(
            {"kueue_queues": BUDGETS | {"runners": {"cpu": 4, "memory": "16GB", "gpu": 1}}},
            ["kueue_queues.runners.memory", "16GB", "kueue_queues.runners.gpu", "nvidia.com/gpu"],
            id="bad budgets",
        ),
        pytest.param({"kueue_admision_enabled": True}, ["Did you mean kueue_admission_enabled?"], id="misspelling"),
        pytest.param({"kueue_context": "labb"}, ["'labb'", "kueue_context", ": lab."], id="unknown context"),
        pytest.param({"kueue_cluster_id": "another"}, ["kueue_cluster_id is 'another'"], id="another cluster"),
        pytest.param({"kueue_chart_version": "0.18.0"}, ["kueue_chart_ref", "'0.18.0'"], id="another chart"),
        pytest.param(
            {"kueue_acknowledge_limits": False},
            ["kueue_acknowledge_limits is false for staging", "nothing expires from a queue"],
            id="limits not acknowledged",
        ),
        pytest.param(
            {"kueue_enabled": False}, ["kueue_admission_enabled", "install stage has not passed"], id="no install"
        ),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(bare, staging, words):
    with bare.nothing_written():
        run = bare.ansible.playbook("rollout", inventory=lab_inventory(staging=staging)).failed_with(*words)
    assert len(run.failures) == 1


def test_an_unreachable_server_gets_one_message_and_stops_the_other_hosts(bare):
    address = f"https://127.0.0.1:{closed_port()}"
    inventory = lab_inventory(dev={"kueue_kubeconfig": bare.kubeconfig_with(server=address)})
    with bare.nothing_written():
        run = bare.ansible.playbook("rollout", inventory=inventory).failed_with(address, "connection refused")
    assert len(run.failures) == 1


def test_missing_permissions_are_listed_and_change_nothing(bare):
    kubeconfig = bare.kubeconfig_of("reader")
    bare.kubectl("create", "clusterrole", "reader", "--verb=get,list", "--resource=*.*")
    bare.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount=default:reader")
    with bare.nothing_written():
        run = bare.ansible.playbook("rollout", kueue_kubeconfig=kubeconfig)
    run.failed_with("may not install Kueue", "create customresourcedefinitions.apiextensions.k8s.io")
    assert len(run.failures) == 1


def test_two_owners_are_refused_whatever_their_contexts_are_called(bare):
    rival = {"kueue_cluster_owner": True, "kueue_kubeconfig": bare.kubeconfig_with(context="b"), "kueue_context": "b"}
    with bare.nothing_written():
        bare.ansible.playbook("rollout", inventory=lab_inventory(dev=rival)).failed_with("staging and dev", "one owner")


def test_an_ini_inventory_with_windows_line_ends_and_quoted_values(bare, tmp_path):
    queues = {"runners": {"cpu": "0.5", "memory": "8Gi"}, "sandboxes": {"cpu": 4, "memory": "8Gi"}}
    lines = [
        "staging kueue_cluster_owner=yes kueue_enabled='true' kueue_production=no",
        "[all:vars]",
        "ansible_python_interpreter={{ ansible_playbook_python }}",
        f"kueue_chart_ref={bare.env['KUEUE_LAB_CHART_REF']}",
        f"kueue_chart_version={bare.env['KUEUE_LAB_CHART_VERSION']}",
        f"kueue_queues={json.dumps(queues)}",
    ]
    (tmp_path / "hosts.ini").write_bytes("\r\n".join(lines).encode())
    strings = ["-e", "kueue_controller_replicas=2 kueue_integrations=Job,Pod kueue_admission_enabled=false"]
    run = bare.ansible.playbook("rollout", "--check", "--diff", *strings, inventory=tmp_path / "hosts.ini").succeeded()
    assert "nominalQuota: 500m" in run.output
    assert "replicas: 2" in run.output
    assert "deployment-staging" not in run.output


def test_install_leaves_admission_alone(installed):
    report = installed.ansible.succeeds("deployment_info", deployment="staging")
    assert (report["admission_enabled"], report["owner"], [*report["passed_stages"]]) == (False, "staging", ["install"])


def test_the_queues_and_classes_are_as_promised(installed):
    for partition, role in (("runners", "runner"), ("sandboxes", "sandbox")):
        spec = installed.kubectl.get("clusterqueue", f"hawk-{partition}")["spec"]
        (flavor,) = spec["resourceGroups"][0]["flavors"]
        assert {quota["name"]: quota["nominalQuota"] for quota in flavor["resources"]} == {"cpu": "4", "memory": "8Gi"}
        assert spec["namespaceSelector"] == {
            "matchLabels": {"hawk-admission-managed": "true", "hawk-admission-role": role}
        }
        assert (spec["queueingStrategy"], spec.get("cohortName")) == ("BestEffortFIFO", None)
        assert spec["preemption"]["withinClusterQueue"] == spec["preemption"]["reclaimWithinCohort"] == "Never"
    classes = {item["metadata"]["name"]: item["value"] for item in installed.kubectl.items("workloadpriorityclasses")}
    assert classes == {"hawk-low": -100, "hawk-medium": 0, "hawk-high": 100}


def test_the_controller_has_the_base_configuration(installed):
    deployment = installed.kubectl.get("deployment", "kueue-controller-manager", "kueue-system")
    assert deployment["spec"]["template"]["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "500m", "memory": "1536Mi"},
        "limits": {"cpu": "2", "memory": "2Gi"},
    }
    config_map = installed.kubectl.get("configmap", "kueue-manager-config", "kueue-system")
    config = yaml.safe_load(config_map["data"]["controller_manager_config.yaml"])
    assert config["metrics"]["enableClusterQueueResources"] is True
    assert config["integrations"]["frameworks"] == ["batch/job", "pod", "statefulset"]


def test_controller_info_reports_a_healthy_controller(installed):
    report = installed.ansible.succeeds("controller_info")
    assert (report["ready"], report["healthy"], report["faults"]) == (True, True, [])
    assert report["version"] == installed.env["KUEUE_LAB_CHART_VERSION"]
    assert (report["restarts"], report["oom_kills"], report["certificate"]["state"]) == (0, 0, "valid")
    assert report["stored_versions"]["workloads.kueue.x-k8s.io"] == ["v1beta2"]


def test_an_outage_leaves_unenrolled_namespaces_alone(installed):
    kubectl = installed.kubectl
    with kubectl.controller_stopped():
        kubectl.create(
            manifests.job("plain", "default"),
            manifests.job("labelled", "default", labels={manifests.QUEUE: "default"}),
            manifests.pod("bare", "default"),
        )
        eventually(lambda: kubectl.running_jobs("default") == {"plain", "labelled"})
        eventually(lambda: kubectl.get("pod", "bare")["status"]["phase"] == "Running")

        report = installed.ansible.succeeds("controller_info")
        assert (report["ready"], report["webhook_answers"]) == (False, False)
        assert "scaled to 0" in report["faults"][0]
        with installed.nothing_written():
            installed.ansible.fails("deployment", "controller is down", deployment="dev", state="enabled")


def test_an_owner_hidden_by_limit_is_still_found(installed):
    rival = {"kueue_cluster_owner": True, "kueue_enabled": True, "kueue_queues": BUDGETS}
    with installed.nothing_written():
        run = installed.ansible.playbook("rollout", "--limit", "dev", inventory=lab_inventory(dev=rival))
        installed.ansible.fails("queues", "names staging as its owner", deployment="dev", queues=BUDGETS)
    run.failed_with("true for dev", "names staging as its owner")


def test_a_respelled_quantity_is_no_change(installed):
    respelled = {"runners": {"cpu": "4000m", "memory": 8 * 2**30}, "sandboxes": {"cpu": 4.0, "memory": "8192Mi"}}
    with installed.nothing_written():
        assert not installed.ansible.succeeds("queues", deployment="staging", queues=respelled)["changed"]


def test_drift_in_the_queues_is_shown_and_repaired(installed):
    kubectl = installed.kubectl
    before = kubectl.get("clusterqueue", "hawk-runners")["spec"]
    edit = {"cohortName": "x", "queueingStrategy": "StrictFIFO", "namespaceSelector": {"matchLabels": {"extra": "1"}}}
    kubectl.patch("clusterqueue", "hawk-runners", {"spec": edit})
    kubectl("delete", "workloadpriorityclass", "hawk-low")
    expected = ["create WorkloadPriorityClass hawk-low", "update ClusterQueue hawk-runners"]
    confirmed = {"deployment": "staging", "queues": BUDGETS, "overwrite_quotas": True}

    with installed.nothing_written():
        edits = ("cohortName is x", "StrictFIFO", "namespaceSelector.matchLabels.extra is 1")
        installed.ansible.fails("queues", *edits, deployment="staging", queues=BUDGETS)
        planned = installed.ansible.succeeds("queues", check=True, diff=True, **confirmed)
    assert planned["changes"] == expected
    assert "cohortName: x" in planned["diff"][1]["before"]
    assert "cohortName" not in planned["diff"][1]["after"]

    assert installed.ansible.succeeds("queues", **confirmed)["changes"] == expected
    assert kubectl.get("clusterqueue", "hawk-runners")["spec"] == before


def test_another_prefix_is_refused_once_queues_exist(installed):
    with installed.nothing_written():
        installed.ansible.fails("queues", "'acme'", "'hawk'", deployment="staging", queues=BUDGETS, name_prefix="acme")


@stage
def rolled_out(installed):
    return installed.ansible.playbook("rollout").succeeded()


def test_a_rollout_passes_every_stage_and_leaves_no_scratch(installed, rolled_out):
    result = rolled_out.stats["gatehouse_rollout"]
    assert set(result["deployments"]["staging"]["stages"].values()) == {"passed"}
    for deployment in ("staging", "dev"):
        assert installed.ansible.succeeds("deployment_info", deployment=deployment)["admission_enabled"]
    assert installed.kubectl.names("clusterqueues") == ["hawk-runners", "hawk-sandboxes"]
    assert [name for name in installed.kubectl.names("namespaces") if "canary" in name] == []


@pytest.mark.usefixtures("rolled_out")
def test_a_second_rollout_changes_nothing_and_needs_no_registry(installed):
    with installed.nothing_written():
        run = installed.ansible.playbook(
            "rollout", kueue_chart_ref=f"oci://127.0.0.1:{closed_port()}/kueue"
        ).succeeded()
    assert run.changed == 0
    assert "WARNING" not in run.output
    assert run.stats["gatehouse_rollout"]["deployments"]["staging"]["stages"]["canary"] == "remembered"


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("rolled_out")
def test_a_stopped_queue_stays_stopped_and_passes_install(installed):
    installed.kubectl.patch("clusterqueue", "hawk-runners", {"spec": {"stopPolicy": "Hold"}})
    raised = lab_inventory(staging={"kueue_queues": BUDGETS | {"runners": {"cpu": 6, "memory": "8Gi"}}}, dev=None)
    run = installed.ansible.playbook("rollout", inventory=raised, kueue_rollout_stage="install").succeeded()
    assert "ClusterQueue hawk-runners is stopped" in run.output
    spec = installed.kubectl.get("clusterqueue", "hawk-runners")["spec"]
    assert (spec["stopPolicy"], spec["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"]) == (
        "Hold",
        "6",
    )
