"""One busy cluster through Helm 3 and 4, Kueue 0.20, and a version that is not supported.

Only the chart's version changes, unless KUEUE_LAB_NEXT_CHART and KUEUE_LAB_NEXT_BINARY name a real 0.20.
"""

import json
import os

import pytest
import yaml

from tests.support import manifests
from tests.support.ansible import CHECKOUT, lab_inventory
from tests.support.charts import chart_copy, drop_v1beta1
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.specs import owner_settings

# Asking for waitForPodsReady keeps a feature gate of 0.19 from an older binary.
CONFIG = {"waitForPodsReady": {"timeout": "1h"}}
STAGING = lab_inventory({"kueue_rollout_stage": "install", "kueue_controller_config": CONFIG}, dev=None)
ON_LINUX = {"kueue_controller_node_selector": {"kubernetes.io/os": "linux"}}
OLD_API = "kueue.x-k8s.io/v1beta1"
STORED = ("workloads", "localqueues", "clusterqueues", "resourceflavors")


def roll_out(cluster, helm, *arguments, **variables):
    binary = cluster.helm_binary(helm)
    return cluster.ansible.playbook("rollout", *arguments, inventory=STAGING, kueue_helm_binary=binary, **variables)


def prepare(cluster, chart, *, check=False, user=None, **more):
    """The step of a rollout that comes before Helm."""
    variables = {name.removeprefix("kueue_"): value for name, value in chart.items()}
    settings = owner_settings(controller_config=CONFIG, **variables, **more)
    return cluster.ansible.module("controller_release", check=check, settings=settings, impersonate_user=user)


def controller_pod(cluster):
    return cluster.kubectl.get("deployment", "kueue-controller-manager", "kueue-system")["spec"]["template"]["spec"]


def work(cluster):
    """Every Pod, and every Workload with the time at which it got its quota."""
    pods = {pod["metadata"]["uid"]: pod["status"]["phase"] for pod in cluster.kubectl.items("pods", "team")}
    return pods, {
        workload["metadata"]["uid"]: [
            condition["lastTransitionTime"]
            for condition in workload["status"]["conditions"]
            if (condition["type"], condition["status"]) == ("QuotaReserved", "True")
        ]
        for workload in cluster.kubectl.items("workloads", "team")
    }


def stored_versions(cluster):
    return {plural: crd_of(cluster, plural)["status"]["storedVersions"] for plural in STORED}


def crd_of(cluster, plural):
    return cluster.kubectl.get("crd", f"{plural}.kueue.x-k8s.io")


def store_as(cluster, plural, name):
    changes = [
        {"op": "replace", "path": f"/spec/versions/{index}/{key}", "value": value}
        for index, version in enumerate(crd_of(cluster, plural)["spec"]["versions"])
        for key, value in (("served", True), ("storage", version["name"] == name))
    ]
    cluster.kubectl("patch", "crd", f"{plural}.kueue.x-k8s.io", "--type=json", "-p", json.dumps(changes))


def was_rewritten(cluster, plural, before):
    """An empty patch gives an object a new resourceVersion only if it was stored in another version."""
    name, namespace = before["metadata"]["name"], before["metadata"].get("namespace", "default")
    cluster.kubectl.patch(plural, name, {}, namespace)
    after = cluster.kubectl.get(plural, name, namespace)
    return after["metadata"]["resourceVersion"] != before["metadata"]["resourceVersion"]


@pytest.fixture(scope="module")
def v19(bare):
    return chart_copy(bare, "19", version="0.19.2")


@pytest.fixture(scope="module")
def v20(bare):
    chart = chart_copy(bare, "20", version="0.20.0", source=os.environ.get("KUEUE_LAB_NEXT_CHART"))
    drop_v1beta1(bare, chart["kueue_chart_ref"])
    binary = os.environ.get("KUEUE_LAB_NEXT_BINARY")
    manager = {"podAnnotations": {"lab.gatehouse/binary": binary}} if binary else {}
    return chart | {"kueue_controller_values": {"controllerManager": {"manager": manager}}}


@pytest.fixture(scope="module")
def busy(bare, v19):
    """Helm 3 has installed Kueue. The Job `first` and a StatefulSet run, and `second` waits."""
    kubectl = bare.kubectl
    roll_out(bare, 3, **v19, **ON_LINUX).succeeded()
    namespaces = [{"name": "team", "role": "runner"}]
    bare.ansible.succeeds("deployment", deployment="staging", state="enabled", namespaces=namespaces)
    kubectl.create(manifests.job("first", "team", "3"), manifests.service("StatefulSet", "db", "team"))
    eventually(lambda: [pod["status"]["phase"] for pod in kubectl.items("pods", "team")] == ["Running"] * 2)
    kubectl.create(manifests.job("second", "team", "3"))
    eventually(lambda: "insufficient unused quota" in json.dumps(kubectl.items("workloads", "team")))
    return bare


@stage
def gone_back(busy, v19):
    return roll_out(busy, 4, kueue_controller_tolerations=[{"operator": "Sometimes"}], **v19)


@stage
def stored_as_v1beta1(busy, gone_back):
    """As in a cluster that began with Kueue 0.15: objects are stored as v1beta1, and some were written through it."""
    for plural in STORED:
        objects = busy.kubectl.items(plural)  # First, since Kueue may rewrite one by itself.
        store_as(busy, plural, "v1beta1")
        for obj in objects:
            eventually(lambda plural=plural, obj=obj: was_rewritten(busy, plural, obj))
    for plural in ("workloads", "workloadpriorityclasses"):
        busy.kubectl("annotate", f"{plural}.v1beta1.kueue.x-k8s.io", "--all", "--all-namespaces", "written=long-ago")
    for plural in STORED:
        store_as(busy, plural, "v1beta2")


@stage
def upgraded(busy, v20, stored_as_v1beta1):
    return roll_out(busy, 4, **v20).succeeded()


@stage
def untested(busy, v20, upgraded):
    chart = v20 | chart_copy(busy, "21", version="0.21.0", source=v20["kueue_chart_ref"])
    return roll_out(busy, 3, kueue_allow_untested_version=True, **chart).succeeded()


def test_helm_4_goes_back_to_what_helm_3_installed(busy, reach):
    before = controller_pod(busy)
    reach("gone_back").failed_with("Sometimes", "went back to revision 1")
    assert controller_pod(busy) == before


@pytest.mark.usefixtures("stored_as_v1beta1")
def test_the_rewrite_needs_a_permission_that_the_owners_role_has(busy, v20):
    for user, lacking in (("earlier", ["customresourcedefinitions/status"]), ("present", [])):
        for name in ("read-only", "owner"):
            role = next(yaml.safe_load_all((CHECKOUT / "rbac" / f"{name}.yaml").read_text()))
            role["rules"] = [rule for rule in role["rules"] if rule.get("resources") != lacking]
            busy.kubectl.create(role | {"metadata": {"name": f"{user}-{name}"}})
            busy.kubectl(
                "create", "clusterrolebinding", f"{user}-{name}", f"--clusterrole={user}-{name}", "--user", user
            )
    with busy.nothing_written():
        refused = prepare(busy, v20, user="earlier")
        planned = prepare(busy, v20, user="present", check=True)
    assert refused["missing_permissions"] == ["patch customresourcedefinitions.apiextensions.k8s.io/status"]
    assert "update CustomResourceDefinition workloads.kueue.x-k8s.io" in planned["changes"]


@pytest.mark.usefixtures("stored_as_v1beta1")
def test_an_upgrade_to_0_20_rewrites_what_is_stored_and_keeps_the_work(busy, reach):
    kubectl, before = busy.kubectl, work(busy)
    assert stored_versions(busy) == {plural: ["v1beta2", "v1beta1"] for plural in STORED}

    assert "second try" not in reach("upgraded").output
    assert stored_versions(busy) == {plural: ["v1beta2"] for plural in STORED}
    assert OLD_API not in kubectl("api-versions")
    assert all(kubectl.items(plural) for plural in STORED)
    assert OLD_API not in kubectl("get", "workloadpriorityclasses", "-o", "json", "--show-managed-fields")
    assert work(busy) == before
    assert "nodeSelector" not in controller_pod(busy), "Helm 4 has left what Helm 3 had set"

    kubectl.finish_job("first", "team")
    eventually(lambda: kubectl.running_jobs("team") == {"second"})


@pytest.mark.usefixtures("upgraded")
def test_a_version_that_is_not_supported_needs_the_variable_and_then_warns(busy, v20, reach):
    with busy.nothing_written():
        refused = prepare(busy, v20 | {"kueue_chart_version": "0.21.0"})
    assert "set kueue_allow_untested_version to true" in refused["msg"]
    assert "is untested with Kueue 0.21.0" in " ".join(reach("untested").output.split())
    assert busy.ansible.succeeds("controller_info")["version"] == "0.21.0"


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("untested")
def test_nothing_in_an_incident_refuses_that_version(busy):
    def run(playbook, **variables):
        return busy.ansible.playbook(playbook, inventory=STAGING, kueue_chart_version="0.21.0", **variables)

    run("status").succeeded()
    assert "untested_version" in run("doctor").output
    run("rollback").succeeded()
    busy.kubectl("delete", "jobs,statefulsets", "--all", "--namespace", "team")
    run("drain").succeeded()
    run("uninstall", kueue_uninstall_confirm="staging", kueue_helm_binary=busy.helm_binary(4)).succeeded()
    assert not [name for name in busy.kubectl.names("crds") if name.endswith("kueue.x-k8s.io")]
