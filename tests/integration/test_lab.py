"""The lab itself: it stays on loopback, leaves nothing behind, and behaves like a cluster where tests rely on it."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
import pytest

from lab import CHECKOUT
from lab.cluster import Lab
from lab.processes import is_alive
from lab.waiting import wait_until
from tests.support.charts import delete_visibility_api
from tests.support.docs import commands, example
from tests.support.installations import shell
from tests.support.kubectl import Kubectl

NAMESPACE = "--namespace=queueing"  # Not Kueue's default, which would hide a namespace that is not passed on.
CONTROLLER = (NAMESPACE, "deployment/kueue-controller-manager")
FLAVOR = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": {"name": "probe"}}
CONFIG_WITH_UNKNOWN_KEY = """
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations: {frameworks: [batch/job]}
noSuchKey: true
"""


def run(cluster: Lab, *command: str, stdin: object = None) -> str:
    environment = os.environ | cluster.env
    result = subprocess.run(
        command, input=json.dumps(stdin), env=environment, capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        raise subprocess.SubprocessError(result.stderr)
    return result.stdout


def list_objects(cluster: Lab, *arguments: str) -> Any:
    return json.loads(run(cluster, "kubectl", "get", "--output=json", *arguments))["items"]


def install_kueue(cluster: Lab, *options: str) -> None:
    chart = cluster.env["KUEUE_LAB_CHART_REF"]
    run(cluster, "helm", "upgrade", "--install", "kueue", chart, NAMESPACE, "--create-namespace", *options)
    delete_visibility_api(Kubectl(os.environ | cluster.env))


def wait_for_controller(cluster: Lab) -> None:
    run(cluster, "kubectl", "rollout", "status", "deployment/kueue-controller-manager", NAMESPACE, "--timeout=180s")


def call_webhook(cluster: Lab) -> None:
    run(cluster, "kubectl", "create", "--dry-run=server", "--filename=-", stdin=FLAVOR)


@pytest.fixture(scope="module")
def kueue_lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
    with Lab(tmp_path_factory.mktemp("a lab")) as cluster:
        install_kueue(cluster)
        wait_for_controller(cluster)
        yield cluster


def test_every_socket_is_on_loopback(kueue_lab: Lab) -> None:
    pids = {process.pid for process in kueue_lab.processes()}
    sockets = [socket for socket in psutil.net_connections() if socket.pid in pids]

    assert any(socket.status == psutil.CONN_LISTEN for socket in sockets)
    assert {address.ip for socket in sockets for address in (socket.laddr, socket.raddr) if address} == {"127.0.0.1"}


@pytest.mark.parametrize("kinds", ["namespaces", "deploy,services", "crd", "resourceflavors.kueue.x-k8s.io"])
def test_the_tests_read_what_kubectl_reads(kueue_lab: Lab, kinds: str) -> None:
    kubectl = Kubectl(os.environ | kueue_lab.env)

    wait_until(lambda: kubectl.items(kinds) == list_objects(kueue_lab, kinds, "--all-namespaces"), kinds, timeout=30)
    assert kubectl.get(kinds.partition(",")[0], "missing") is None


def test_a_kind_that_is_missing_is_not_taken_for_a_missing_object(kueue_lab: Lab) -> None:
    with pytest.raises(AssertionError, match="doesn't have a resource type"):
        Kubectl(os.environ | kueue_lab.env).get("widgets", "missing")


def test_up_leaves_a_running_cluster_alone(kueue_lab: Lab) -> None:
    credentials = kueue_lab.kubeconfig.read_text()

    kueue_lab.up()

    assert kueue_lab.kubeconfig.read_text() == credentials


@pytest.mark.parametrize(("annotation", "phase"), [("ends-after", "Succeeded"), ("fails-after", "Failed")])
def test_an_annotation_ends_a_pod(kueue_lab: Lab, annotation: str, phase: str) -> None:
    run(kueue_lab, "kubectl", "run", annotation, "--image=none", f"--annotations=lab.gatehouse/{annotation}=100ms")

    run(kueue_lab, "kubectl", "wait", f"pod/{annotation}", f"--for=jsonpath={{.status.phase}}={phase}")


def test_a_deleted_pod_stops_but_keeps_its_finalizer(kueue_lab: Lab) -> None:
    finalizer = json.dumps({"metadata": {"finalizers": ["lab.gatehouse/test"]}})
    run(kueue_lab, "kubectl", "run", "held", "--image=none", f"--overrides={finalizer}")
    run(kueue_lab, "kubectl", "wait", "pod/held", "--for=condition=Ready")

    run(kueue_lab, "kubectl", "delete", "pod/held", "--wait=false")
    run(kueue_lab, "kubectl", "wait", "pod/held", "--for=jsonpath={.metadata.deletionGracePeriodSeconds}=0")

    (pod,) = list_objects(kueue_lab, "pods", "--field-selector=metadata.name=held")
    assert (pod["status"]["phase"], pod["metadata"]["finalizers"]) == ("Failed", ["lab.gatehouse/test"])


def test_the_audit_log_names_the_writer(kueue_lab: Lab) -> None:
    run(kueue_lab, "kubectl", "create", "configmap", "audited")
    wait_until(lambda: "audited" in kueue_lab.audit_log.read_text(), "the audit event", timeout=10)

    (event,) = [json.loads(line) for line in kueue_lab.audit_log.read_text().splitlines() if "audited" in line]
    assert (event["verb"], event["user"]["username"]) == ("create", "lab-admin")


def test_a_bad_configuration_crash_loops_beside_the_old_controller(kueue_lab: Lab, tmp_path: Path) -> None:
    def has_restarted() -> bool:
        pods = list_objects(kueue_lab, "pods", NAMESPACE)
        statuses = [status for pod in pods for status in pod["status"].get("containerStatuses", [])]
        return any(status["restartCount"] and status["lastState"]["terminated"]["exitCode"] for status in statuses)

    config = tmp_path / "config.yaml"
    config.write_text(CONFIG_WITH_UNKNOWN_KEY)

    install_kueue(kueue_lab, f"--set-file=managerConfig.controllerManagerConfigYaml={config}")

    wait_until(has_restarted, "the new controller to restart")
    assert "noSuchKey" in kueue_lab.controller_log.read_text()
    call_webhook(kueue_lab)
    run(kueue_lab, "helm", "rollback", "kueue", NAMESPACE)
    delete_visibility_api(Kubectl(os.environ | kueue_lab.env))
    wait_for_controller(kueue_lab)


def test_scaling_to_zero_is_an_outage(kueue_lab: Lab) -> None:
    run(kueue_lab, "kubectl", "scale", *CONTROLLER, "--replicas=0")
    wait_until(lambda: not list_objects(kueue_lab, "pods", NAMESPACE), "the controller to stop")
    with pytest.raises(subprocess.SubprocessError, match="no endpoints available"):
        call_webhook(kueue_lab)

    run(kueue_lab, "kubectl", "scale", *CONTROLLER, "--replicas=1")
    run(kueue_lab, "kubectl", "rollout", "status", *CONTROLLER, "--timeout=2m")
    call_webhook(kueue_lab)


@pytest.mark.parametrize("supervisor_was_killed", [False, True])
def test_down_leaves_no_process(tmp_path: Path, *, supervisor_was_killed: bool) -> None:
    with Lab(tmp_path) as cluster:
        (supervisor,) = [process for process in cluster.processes() if process.ppid() == os.getpid()]
        processes = [supervisor, *supervisor.children(recursive=True)]
        # The garbage collector starts last, and its record follows a moment later.
        wait_until(lambda: {*filter(is_alive, processes)} <= {*cluster.processes()}, "every process to be recorded")
        if supervisor_was_killed:
            supervisor.kill()

    assert not any(map(is_alive, processes))


def test_a_cluster_ends_with_a_killed_owner(tmp_path: Path) -> None:
    owner = (
        "import pathlib, signal, sys; from lab.cluster import Lab;"
        "Lab(pathlib.Path(sys.argv[1])).up(); signal.raise_signal(signal.SIGKILL)"
    )
    cluster = Lab(tmp_path)

    result = subprocess.run([sys.executable, "-c", owner, tmp_path], env=os.environ | cluster.env, check=False)

    assert result.returncode == -signal.SIGKILL
    wait_until(lambda: not cluster.processes(), "the cluster to end", timeout=30)


def test_the_documented_commands_in_a_folder_with_a_space(tmp_path: Path) -> None:
    """In a copy, so that a lab that runs in this checkout is left alone."""
    checkout = shutil.copytree(CHECKOUT, tmp_path / "a checkout", ignore=shutil.ignore_patterns(".*"))
    script = "\n".join(["set -e", "trap 'make lab-down' ERR", *commands("lab-by-hand")])
    assert shell(["bash", "-c", script], os.environ | {"PYTHONPATH": ""}, checkout).count(" Ready ") == 3
    assert not (checkout / ".lab").exists()


def test_the_documented_use_from_python(tmp_path: Path, capfd: pytest.CaptureFixture[str]) -> None:
    exec(example("lab-from-python"), {"os": os, "subprocess": subprocess, "tmp_path": tmp_path})
    assert capfd.readouterr().out.count(" Ready ") == 3
