"""Kueue's Helm release through a rival, a killed install, upgrades and hand edits."""

import json
from datetime import UTC, datetime

import pytest

from tests.support import manifests
from tests.support.ansible import kill, lab_inventory
from tests.support.charts import VISIBILITY_APIS, served
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.sockets import stalling_webhook

STAGING = lab_inventory({"kueue_rollout_stage": "install", "kueue_controller_lease_seconds": 5}, dev=None)
TEAM = [{"name": "team", "role": "runner"}]


def install(cluster, *arguments, **variables):
    return cluster.ansible.playbook("rollout", *arguments, inventory=STAGING, **variables)


def history(cluster):
    return [
        entry["status"] for entry in json.loads(cluster.helm("history", "kueue", "-n", "kueue-system", "-o", "json"))
    ]


def deployment(cluster):
    return cluster.kubectl.get("deployment", "kueue-controller-manager", "kueue-system")


def visibility_apis(cluster):
    return sorted({*cluster.kubectl.names("apiservices")} & {*VISIBILITY_APIS})


def apply_whole_chart(cluster):
    """Make the chart with its APIServices the last working release, as earlier versions of the collection did."""
    chart = cluster.env["KUEUE_LAB_CHART_REF"]
    upgrade = ("upgrade", "kueue", chart, "--namespace", "kueue-system", "--reuse-values", "--output", "json")
    record = json.loads(cluster.kubectl.get("configmap", "cluster", "gatehouse-kueue")["data"]["record.json"])
    record["controller"]["revision"] = json.loads(cluster.helm(*upgrade))["version"]
    cluster.kubectl.patch("configmap", "cluster", {"data": {"record.json": json.dumps(record)}}, "gatehouse-kueue")
    assert visibility_apis(cluster)


@stage
def running(bare):
    install(bare).succeeded()


@stage
def crashed(bare, running):
    return install(bare, kueue_controller_config={"webhook": {"prot": 1}})


@stage
def gone_back(bare, crashed):
    """Helm 3 follows Helm 4 here, and Helm 4 follows it in the tests after this one."""
    tolerations = [{"operator": "Sometimes"}]
    return install(bare, kueue_controller_tolerations=tolerations, kueue_helm_binary=bare.helm_binary(3))


@stage
def reconfigured(bare, gone_back):
    """`staging` is rolled back, and then the roles upgrade Kueue with other settings, as production on one node."""
    node = bare.kubectl.names("nodes")[0]
    bare.kubectl("label", "node", node, "only=this", "--overwrite")
    bare.ansible.succeeds("deployment", deployment="staging", state="enabled", namespaces=TEAM)
    bare.ansible.succeeds("deployment", deployment="staging", state="rolled_back")
    play = {"hosts": "all", "gather_facts": False, "roles": ["gatehouse.kueue.controller", "gatehouse.kueue.queues"]}
    bare.ansible.playbook(
        [play],
        inventory=STAGING,
        kueue_production="yes",
        kueue_controller_image_repository="mirror.example.org/kueue",
        kueue_controller_node_selector={"only": "this"},
        kueue_controller_resources={"limits": {"memory": "3Gi"}},
        kueue_controller_config={"waitForPodsReady": {"timeout": "1h"}},
        kueue_integrations=["Job"],
    ).succeeded()


@pytest.mark.parametrize("namespace", ["kueue-system", "elsewhere"])
def test_someone_elses_kueue_is_untouched(bare, namespace):
    chart = bare.env["KUEUE_LAB_CHART_REF"]
    # With no replicas it installs at once, and it is still theirs.
    bare.helm("install", "kueue", chart, "-n", namespace, "--create-namespace", "--set", "controllerManager.replicas=0")
    with bare.nothing_written():
        install(bare).failed_with("did not install", f"{namespace}/kueue")
    bare.helm("uninstall", "kueue", "-n", namespace)
    eventually(lambda: not [name for name in bare.kubectl.names("crds") if name.endswith("kueue.x-k8s.io")])
    # Kubernetes can write upstream's aggregated roles back while Helm deletes them.
    bare.kubectl("delete", "clusterrole", "kueue-batch-admin-role", "kueue-batch-user-role", "--ignore-not-found")


def test_a_rollout_killed_during_the_helm_install_is_completed_by_the_next(bare, reach):
    with stalling_webhook(bare.kubectl, "apps", "deployments") as wait_for_request:
        process = bare.ansible.start("rollout", inventory=STAGING)
        wait_for_request()
        kill(process)
    assert history(bare) == ["pending-install"]
    assert "kind: APIService" not in bare.helm("get", "manifest", "kueue", "--namespace", "kueue-system")
    crds = {crd["metadata"]["uid"] for crd in bare.kubectl.items("crds")}

    reach("running")
    assert history(bare)[-1] == "deployed"
    assert crds <= {crd["metadata"]["uid"] for crd in bare.kubectl.items("crds")}
    assert bare.ansible.succeeds("controller_info")["healthy"]
    assert bare.kubectl.names("leases", "gatehouse-kueue") == []


@pytest.mark.usefixtures("running")
def test_a_namespace_is_deleted_while_kueue_is_down(bare):
    bare.kubectl.create(manifests.namespace("bystander"))
    with bare.kubectl.controller_stopped():
        bare.kubectl("delete", "namespace", "bystander", "--timeout=60s")
    assert "bystander" not in bare.kubectl.names("namespaces")


@pytest.mark.usefixtures("running")
def test_a_live_run_is_waited_for_and_named(bare):
    spec = {
        "holderIdentity": "colleague",
        "leaseDurationSeconds": 600,
        "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    }
    metadata = {"name": "controller", "namespace": "gatehouse-kueue"}
    bare.kubectl.create({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec})
    with bare.nothing_written():
        run = install(bare, kueue_controller_replicas=2, kueue_controller_timeout=1, kueue_controller_lease_seconds=1)
    run.failed_with("another run holds it (colleague)")
    bare.kubectl("delete", "lease", "controller", "-n", "gatehouse-kueue")


@pytest.mark.usefixtures("running")
def test_the_controller_cannot_be_moved(bare):
    with bare.nothing_written():
        install(bare, kueue_controller_namespace="other").failed_with("Kueue runs in 'kueue-system'")


@pytest.mark.usefixtures("running")
def test_an_upgrade_whose_controller_crashes_goes_back(bare, reach):
    before = deployment(bare)["spec"]["template"]
    reach("crashed").failed_with("does not start", "went back to revision")
    assert deployment(bare)["spec"]["template"] == before
    assert bare.ansible.succeeds("controller_info")["ready"]


@pytest.mark.usefixtures("crashed")
def test_an_upgrade_that_helm_cannot_apply_goes_back(bare, reach):
    reach("gone_back").failed_with("Helm could not install Kueue", "Sometimes", "went back to revision")
    assert history(bare)[-2:] == ["failed", "deployed"]


@pytest.mark.usefixtures("gone_back")
def test_after_going_back_the_old_variables_change_nothing(bare):
    with bare.nothing_written():
        assert install(bare).succeeded().changed == 0


@pytest.mark.usefixtures("gone_back")
def test_hand_edits_are_undone_without_the_chart(bare):
    config = bare.kubectl.get("configmap", "kueue-manager-config", "kueue-system")["data"]
    bare.kubectl.patch("configmap", "kueue-manager-config", {"data": dict.fromkeys(config, "kind: [")}, "kueue-system")
    bare.kubectl.stop_controller()
    install(bare, kueue_chart_ref="/no/such/chart").succeeded()
    assert bare.kubectl.get("configmap", "kueue-manager-config", "kueue-system")["data"] == config
    assert bare.ansible.succeeds("controller_info")["ready"]


@pytest.mark.usefixtures("gone_back")
def test_a_visibility_api_that_does_not_answer_fails_the_install_and_is_taken_away(bare):
    """The API server cannot reach it on this lab, as with a closed port."""
    run = install(bare, kueue_visibility_api=True, kueue_controller_timeout=8)
    run.failed_with("for Kueue's visibility API", "port 8082", "went back to revision")
    assert visibility_apis(bare) == []


@pytest.mark.parametrize("helm", [3, 4])
@pytest.mark.usefixtures("gone_back")
def test_a_release_of_the_whole_chart_loses_the_visibility_api_without_a_restart(bare, helm, tmp_path):
    apply_whole_chart(bare)
    bare.helm("package", bare.env["KUEUE_LAB_CHART_REF"], "--destination", tmp_path)
    (archive,) = tmp_path.glob("*.tgz")
    pods = bare.kubectl.names("pods", "kueue-system")

    with served(tmp_path) as address:
        chart = f"{address}/{archive.name}" if helm == 4 else str(archive)
        install(bare, kueue_chart_ref=chart, kueue_helm_binary=bare.helm_binary(helm)).succeeded()

    assert "kind: APIService" not in bare.helm("get", "manifest", "kueue", "--namespace", "kueue-system")
    assert (visibility_apis(bare), bare.kubectl.names("pods", "kueue-system")) == ([], pods)
    with bare.nothing_written():
        assert install(bare).succeeded().changed == 0


@pytest.mark.usefixtures("gone_back")
def test_going_back_to_the_whole_chart_does_not_bring_the_visibility_api_back(bare):
    apply_whole_chart(bare)
    install(bare, kueue_controller_tolerations=[{"operator": "Sometimes"}]).failed_with("went back to revision")
    assert "kind: APIService" in bare.helm("get", "manifest", "kueue", "--namespace", "kueue-system")
    assert visibility_apis(bare) == []


@pytest.mark.usefixtures("gone_back")
def test_a_chart_value_is_applied_and_never_printed(bare):
    def output(password, *arguments):
        values = {"metricsService": {"annotations": {"password": password}}}
        inventory = lab_inventory({"kueue_rollout_stage": "install", "kueue_controller_values": values}, dev=None)
        return bare.ansible.playbook(*arguments, "--diff", "-vvv", inventory=inventory).succeeded().output

    first, planned = output("hush-old", "rollout", "-e", "kueue_run_in_worker=false"), output("hush-new", "plan")
    assert "hush-old" in bare.helm("get", "values", "kueue", "--namespace", "kueue-system")
    removed = install(bare, "--diff", "-vv", kueue_confirm_remove=True).succeeded().output
    assert "hush-" not in first + planned + removed
    assert "password: '********'" in first
    assert "(changed)" in planned


@pytest.mark.usefixtures("reconfigured")
def test_recover_brings_back_both_replicas_of_production(bare):
    bare.kubectl.stop_controller()
    bare.ansible.playbook("recover", inventory=STAGING, kueue_production=True).succeeded()
    assert bare.ansible.succeeds("controller_info")["ready_replicas"] == 2


@pytest.mark.usefixtures("reconfigured")
def test_the_outage_drill_and_sizing_stop_both_replicas_despite_their_budget(bare):
    drill = bare.ansible.succeeds("canary", deployment="staging", outage_drill=True)
    before = bare.kubectl.names("pods", "kueue-system")
    small = {"jobs": 4, "pods": 0, "namespaces": 2, "hold_seconds": 1, "healthy_seconds": 1, "interval": 2}
    variables = {f"kueue_sizing_{name}": value for name, value in small.items()}
    bare.ansible.playbook("sizing", inventory=STAGING, **variables).succeeded()

    assert drill["checks"]["outage"] == "passed"
    assert not {*before} & {*bare.kubectl.names("pods", "kueue-system")}
    report = bare.ansible.succeeds("controller_info")
    assert (report["healthy"], report["ready_replicas"]) == (True, 2)


@pytest.mark.usefixtures("reconfigured")
def test_an_upgrade_applies_the_settings_and_keeps_a_rollback(bare):
    pod = deployment(bare)["spec"]["template"]["spec"]
    assert pod["containers"][0]["image"].startswith("mirror.example.org/kueue:")
    assert pod["containers"][0]["resources"]["limits"] == {"cpu": "2", "memory": "3Gi"}
    assert pod["nodeSelector"] == {"only": "this"}
    assert bare.ansible.succeeds("controller_info")["ready_replicas"] == 2
    assert len(bare.kubectl.items("poddisruptionbudgets", "kueue-system")) == 1

    bare.kubectl.create(manifests.job("too-big-for-the-queue", "team", cpu="5"))
    eventually(lambda: "too-big-for-the-queue" in bare.kubectl.running_jobs("team"))


@pytest.mark.usefixtures("reconfigured")
def test_wait_for_pods_ready_can_be_asked_for(bare):
    bare.kubectl.create(manifests.job("queued", "team", labels={manifests.QUEUE: "default"}))
    eventually(lambda: "PodsReady" in json.dumps(bare.kubectl.items("workloads", "team")))


@pytest.mark.usefixtures("reconfigured")
def test_with_jobs_alone_services_are_neither_captured_nor_blocked(bare):
    kubectl = bare.kubectl
    kubectl.create(manifests.namespace("mixed"), manifests.service("Deployment", "web", "mixed"))
    bare.ansible.succeeds("enrollment", deployment="dev", namespaces=[{"name": "mixed", "role": "runner"}])
    with kubectl.controller_stopped():
        kubectl.create(manifests.service("StatefulSet", "db", "mixed"))
        eventually(lambda: [pod["status"]["phase"] for pod in kubectl.items("pods", "mixed")] == ["Running"] * 2)
        refused = kubectl.attempt("create", "-f", "-", stdin=json.dumps(manifests.job("job", "mixed")))
        assert "mjob.kb.io" in refused.stderr


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("reconfigured")
def test_controller_info_names_an_untrusted_certificate_and_a_stalled_api(bare):
    kubectl = bare.kubectl
    kubectl.stop_controller()
    kubectl.patch("secret", "kueue-webhook-server-cert", {"stringData": {"ca.crt": "another"}}, "kueue-system")
    spec = {"group": "visibility.kueue.x-k8s.io", "version": "v1beta2", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec["service"] = {"name": "missing", "namespace": "kueue-system"}
    metadata = {"name": "v1beta2.visibility.kueue.x-k8s.io"}
    kubectl.create(
        {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": spec}
    )

    report = bare.ansible.succeeds("controller_info")
    assert report["certificate"]["state"] == "mismatched"
    assert [service["available"] for service in report["api_services"]] == [False]
    assert any("no namespace in the cluster finishes deleting" in fault for fault in report["faults"])
