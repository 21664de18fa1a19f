"""Life under a Kueue that someone else installed with the chart's defaults. One story, in order."""

import json

import pytest

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.kubectl import eventually
from tests.support.manifests import QUEUE

KUEUE = "kueue.x-k8s.io/v1beta2"
LABELS = {"hawk-admission-managed": "true", "hawk-admission-role": "runner"}
EXTERNAL = {
    "kueue_enabled": False,
    "kueue_controller_external": True,
    "kueue_namespaces": [{"name": "team", "role": "runner"}],
    "kueue_chart_ref": "/no/such/chart",
}
INVENTORY = lab_inventory(staging=EXTERNAL, dev=None)
BUDGETS = INVENTORY["all"]["hosts"]["staging"]["kueue_queues"]


def cluster_queue(name):
    quotas = [{"name": "cpu", "nominalQuota": 4}, {"name": "memory", "nominalQuota": "8Gi"}]
    group = {"coveredResources": ["cpu", "memory"], "flavors": [{"name": "their-flavor", "resources": quotas}]}
    spec = {"namespaceSelector": {}, "resourceGroups": [group]}
    return {"apiVersion": KUEUE, "kind": "ClusterQueue", "metadata": {"name": name}, "spec": spec}


def local_queue(namespace, target):
    metadata = {"name": "default", "namespace": namespace}
    return {"apiVersion": KUEUE, "kind": "LocalQueue", "metadata": metadata, "spec": {"clusterQueue": target}}


def broken_by_default(cluster):
    on_by_default = ["waits_for_pods_ready"] * cluster.env["KUEUE_LAB_CHART_VERSION"].startswith("0.19")
    return ["manages_unenrolled_namespaces", "outage_blocks_unenrolled_namespaces", *on_by_default, "no_quota_metrics"]


@pytest.fixture(scope="module")
def theirs(bare):
    """`first` runs in their hawk-runners and `second` waits. A neighbour runs in a queue of its own."""
    kubectl = bare.kubectl
    bare.helm("install", "kueue", bare.env["KUEUE_LAB_CHART_REF"], "--namespace", "platform", "--create-namespace")
    flavor = json.dumps({"apiVersion": KUEUE, "kind": "ResourceFlavor", "metadata": {"name": "their-flavor"}})
    eventually(lambda: not kubectl.attempt("create", "-f", "-", stdin=flavor).returncode)
    kubectl.create(*map(manifests.namespace, ["team", "neighbour"]), *map(cluster_queue, ["hawk-runners", "other"]))
    kubectl.create(local_queue("team", "hawk-runners"), local_queue("neighbour", "other"))
    kubectl.create(*(manifests.job("first", name, "3", {QUEUE: "default"}) for name in ("team", "neighbour")))
    eventually(lambda: kubectl.running_jobs("team") and kubectl.running_jobs("neighbour"))
    kubectl.create(manifests.job("second", "team", "3", {QUEUE: "default"}))
    return bare


def test_queues_are_not_taken_over_unasked_or_from_under_their_users(theirs):
    arguments = {"deployment": "staging", "queues": BUDGETS}
    with theirs.nothing_written():
        theirs.ansible.fails("queues", "ClusterQueue hawk-runners", "kueue_adopt_queues", **arguments)
        theirs.ansible.fails("queues", "admit nothing more from team", adopt=True, **arguments)
    theirs.kubectl.patch("namespace", "team", {"metadata": {"labels": LABELS}})


def test_each_broken_promise_is_named_before_the_first_write(theirs):
    with theirs.nothing_written():
        run = theirs.ansible.playbook("rollout", inventory=INVENTORY, kueue_adopt_queues=True)
    run.failed_with("kueue_acknowledge_broken_promises", *broken_by_default(theirs))


def test_adopted_queues_keep_their_flavor_and_enrollment_waits_for_the_last_acknowledgement(theirs):
    *some, last = broken_by_default(theirs)
    options = {"kueue_adopt_queues": True, "kueue_acknowledge_broken_promises": some, "kueue_rollout_stage": "install"}
    theirs.ansible.playbook("rollout", inventory=INVENTORY, **options).succeeded()
    spec = theirs.kubectl.get("clusterqueue", "hawk-runners")["spec"]
    assert (spec["resourceGroups"][0]["flavors"][0]["name"], spec["namespaceSelector"]) == (
        "their-flavor",
        {"matchLabels": LABELS},
    )
    with theirs.nothing_written():
        refused = theirs.ansible.fails(
            "enrollment", deployment="staging", namespaces=[{"name": "new", "role": "runner"}]
        )
    assert refused["broken_promises"] == [last]


def test_once_acknowledged_the_rollout_passes_and_admits_nothing_beyond_the_budget(theirs):
    acknowledged = broken_by_default(theirs)
    theirs.ansible.playbook("rollout", inventory=INVENTORY, kueue_acknowledge_broken_promises=acknowledged).succeeded()
    assert theirs.ansible.succeeds("deployment_info", deployment="staging")["admission_enabled"]
    assert theirs.kubectl.running_jobs("team") == {"first"}

    theirs.ansible.playbook("doctor", inventory=INVENTORY, kueue_acknowledge_broken_promises=acknowledged).succeeded()
    watch = {"kueue_job_ids": "team/first", "kueue_status_until": "running"}
    assert "team/first: Running" in theirs.ansible.playbook("status", inventory=INVENTORY, **watch).succeeded().output


def test_recover_leaves_their_controller_alone(theirs):
    with theirs.nothing_written():
        theirs.ansible.fails("controller_recovery", "did not install it", deployment="staging", memory="4Gi")


def test_rollback_and_uninstall_leave_their_controller_and_their_work_running(theirs):
    kubectl = theirs.kubectl
    theirs.ansible.succeeds("deployment", deployment="staging", state="rolled_back")
    kubectl.create(manifests.job("unqueued", "team", "3"))
    eventually(lambda: kubectl.running_jobs("team") == {"first", "unqueued"})
    theirs.ansible.fails("uninstall", "team/second", deployment="staging", confirm=["staging"], backup_path=".")

    kubectl("delete", "jobs", "--all", "--namespace", "team")
    eventually(lambda: not kubectl.items("workloads", "team"))
    theirs.ansible.playbook("uninstall", inventory=INVENTORY, kueue_uninstall_confirm="staging").succeeded()

    assert (kubectl.names("clusterqueues"), kubectl.names("resourceflavors")) == (["other"], ["their-flavor"])
    assert kubectl.running_jobs("neighbour") == {"first"}
    assert theirs.ansible.succeeds("controller_info")["healthy"]
    assert kubectl.names("secrets", "platform", "owner=helm") == ["sh.helm.release.v1.kueue.v1"]
    assert "gatehouse" not in kubectl(
        "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "-o", "json"
    )
    assert kubectl.get("namespace", "gatehouse-kueue") is None
    with theirs.nothing_written():
        assert theirs.ansible.playbook("uninstall", inventory=INVENTORY, kueue_uninstall_confirm="staging").succeeded()
