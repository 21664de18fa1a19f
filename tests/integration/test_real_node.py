"""What only real containers can show. The last test is `make demo-real`."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from lab.demo.real_story import evaluation, tell_on_the_real_node
from lab.demo.terminal import Terminal
from lab.node.namespaces import why_no_real_node
from lab.setup import images
from tests.support import manifests
from tests.support.ansible import CHECKOUT
from tests.support.cluster import lab_cluster
from tests.support.incidents import enrolled_namespace, wait_for_counts
from tests.support.kubectl import eventually
from tests.support.local_runner import sandbox_values
from tests.support.manifests import QUEUE
from tests.support.submission import has_condition

INVENTORY = CHECKOUT / "inventories" / "real-node"
PENDING = "/apis/visibility.kueue.x-k8s.io/v1beta2/clusterqueues/hawk-runners/pendingworkloads"
SHOW_THE_PATH = """
import os, subprocess, sys
print(os.environ["PYTHONPATH"], *sys.path[1:3], flush=True)
if not sys.argv[1:]:
    subprocess.run([sys.executable, __file__, "as a child"])
"""

pytestmark = pytest.mark.skipif(bool(obstacle := why_no_real_node()), reason=f"no real node: {obstacle}")


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with lab_cluster(tmp_path_factory.mktemp("real"), real_node=True) as cluster:
        play(cluster, "rollout", kueue_rollout_stage="install").succeeded()
        play(cluster, "enroll").succeeded()
        yield cluster


@pytest.fixture
def visibility_api(node):
    play(node, "rollout", kueue_rollout_stage="install", kueue_visibility_api=True).succeeded()
    assert json.loads(node.kubectl("get", "--raw", PENDING))["kind"] == "PendingWorkloadsSummary"
    yield
    play(node, "rollout", kueue_rollout_stage="install").succeeded()
    assert node.kubectl.attempt("get", "--raw", PENDING).returncode


def play(cluster, playbook, **variables):
    return cluster.ansible.playbook(playbook, inventory=INVENTORY, **variables)


def sandboxes(cluster):
    return cluster.kubectl.names("statefulsets", "inspect-lingers-s")


def wait_for_the_sandbox_to_answer(cluster, other_than=None):
    """Returns the runner's Pod."""

    def answered():
        for pod in set(cluster.kubectl.names("pods", "inspect-lingers")) - {other_than}:
            if "The sandbox says 42" in cluster.kubectl.attempt("logs", pod, "--namespace", "inspect-lingers").stdout:
                return pod
        return None

    return eventually(answered, seconds=300)


def in_the_node(cluster, has_argument):
    """The processes of this cluster's containers that have such an argument."""
    (node,) = (each for each in cluster.lab.processes() if "lab.node" in each.cmdline())
    found = []
    for process in node.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [process] * (has_argument in process.cmdline())
    return found


def test_the_node_has_no_way_out_and_its_root_is_not_the_machines(node):
    (manager,) = in_the_node(node, "/manager")
    (server,) = (each for each in node.lab.processes() if each.name() == "kube-apiserver")
    routes = Path(f"/proc/{server.pid}/net/route").read_text().splitlines()[1:]

    assert {route.split()[0] for route in routes} == {"pods"}
    assert all(route.split()[1] != "00000000" for route in routes)
    assert manager.uids().real not in (0, os.getuid())


def test_a_namespace_is_deleted_while_kueue_is_down(node):
    node.kubectl.create(manifests.namespace("bystander"))
    with node.kubectl.controller_stopped():
        node.kubectl("delete", "namespace", "bystander", "--timeout=60s")
    assert "bystander" not in node.kubectl.names("namespaces")


def test_the_canary_fails_for_a_sidecar_that_crashes(node):
    values = {"corednsImage": images.COREDNS, "corednsCommand": ["/coredns", "-no-such-flag"]}
    options = {"deployment": "staging", "image": images.SHELL, "sandbox_values": values, "timeout": 45}

    node.ansible.fails("canary", "sandbox check failed", "Running and not ready", "container coredns", **options)


@pytest.mark.usefixtures("visibility_api")
def test_positions_are_those_of_the_visibility_api(node):
    """Half of the Jobs can never fit, so Kueue sets them aside. The others wait in a held queue."""

    def submit(cpu):
        classes = enumerate(["low", "high", "medium", "high", "medium"])
        node.kubectl.create(
            *(manifests.job(f"cpu-{cpu}-{n}", "line", cpu, {manifests.PRIORITY: f"hawk-{each}"}) for n, each in classes)
        )

    def visible():
        return {
            each["metadata"]["name"]: each["positionInClusterQueue"] + 1
            for each in json.loads(node.kubectl("get", "--raw", PENDING))["items"]
        }

    node.kubectl.create(*enrolled_namespace("line"))
    submit("9")
    eventually(lambda: str(node.kubectl.items("workloads", "line")).count("insufficient"))
    node.kubectl.patch("clusterqueue", "hawk-runners", {"spec": {"stopPolicy": "Hold"}})
    eventually(lambda: not has_condition(node.kubectl.get("clusterqueue", "hawk-runners"), "Active"))
    submit("100m")
    eventually(lambda: len(visible()) == 10)
    node.kubectl.patch("workload", min(visible()), {"spec": {"active": False}}, "line")
    eventually(lambda: len(visible()) == 9)

    ids = [f"line/{name}" for name in node.kubectl.names("jobs", "line")]
    jobs = node.ansible.succeeds("admission_info", deployment="staging", job_ids=ids, forecast=True)["jobs"]

    places = {each["admission"]["workload"]: each["admission"]["position"] for each in jobs}
    assert {name: place for name, place in places.items() if place} == visible()
    node.kubectl("delete", "jobs", "--all", "--namespace", "line")
    eventually(lambda: not visible())
    node.kubectl.patch("clusterqueue", "hawk-runners", {"spec": {"stopPolicy": "None"}})
    node.kubectl("delete", "namespace", "line")


def test_a_bad_image_and_a_crash_loop_are_faults_that_hold_quota(node):
    pulled, crashing = (
        manifests.job("pulled", "team"),
        manifests.service("StatefulSet", "crashing", "team", {QUEUE: "default"}),
    )
    pulled["spec"]["template"]["spec"]["containers"][0]["image"] = "lab.invalid/absent:1"
    crashing["spec"]["template"]["spec"]["containers"][0] |= {"image": images.SHELL, "command": ["sh", "-c", "exit 3"]}
    node.kubectl.create(*enrolled_namespace("team"), pulled, crashing)

    def faults():
        report = play(node, "doctor").stats["gatehouse_doctor"]["staging"]
        return [each["what"] for each in report["faults"] if each["code"] == "admitted_not_starting"]

    found = " ".join(eventually(lambda: (whats := faults())[1:] and whats))
    assert re.search("ImagePullBackOff|ErrImagePull", found)
    assert all(words in found for words in ("CrashLoopBackOff", "exited with code 3", "holds 0.1 cpu, 64Mi memory"))
    play(node, "doctor", kueue_doctor_fail_on="installation").succeeded()
    node.kubectl("delete", "namespace", "team")


def test_a_job_outlasts_a_killed_controller_a_killed_runner_and_a_stop(node):
    kubectl = node.kubectl
    job_file = node.folder / "lingers.json"
    job_file.write_text(json.dumps(evaluation("lingers", "high", linger_seconds=3600)))
    play(node, "submit", kueue_job_file=str(job_file)).succeeded()
    play(node, "janitor_schedule", kueue_janitor_image=images.RUNNER, kueue_janitor_schedule="@yearly").succeeded()
    first, (orphan,) = wait_for_the_sandbox_to_answer(node), sandboxes(node)
    workloads = {each["metadata"]["uid"] for each in kubectl.items("workloads")}

    in_the_node(node, "/manager")[0].kill()
    eventually(lambda: kubectl.items("pods", "kueue-system")[0]["status"]["containerStatuses"][0]["restartCount"])
    play(node, "recover").succeeded()
    assert {
        each["metadata"]["uid"] for each in kubectl.items("workloads") if has_condition(each, "Admitted")
    } == workloads
    assert kubectl.names("pods", "inspect-lingers") == [first]

    in_the_node(node, "/task/task.py")[0].kill()
    wait_for_the_sandbox_to_answer(node, other_than=first)
    (in_use,) = set(sandboxes(node)) - {orphan}
    kubectl("create", "job", "now", "--from=cronjob/gatehouse-janitor", "--namespace", "staging")
    eventually(lambda: {"succeeded", "failed"} & kubectl.get("job", "now", "staging")["status"].keys(), seconds=180)
    assert "Freed the sandboxes of: lingers." in kubectl("logs", "job/now", "--namespace", "staging")
    assert sandboxes(node) == [in_use]

    stopped = play(node, "stop_job", kueue_job_ids="lingers").succeeded()
    # The runner removed its sandbox itself, so it had been told to end and was not killed.
    assert stopped.stats["gatehouse_stop_job"]["staging"]["changes"] == [
        "update Namespace inspect-lingers",
        "delete Job inspect-lingers/lingers",
    ]
    assert "its runner was asked to end" in stopped.output
    assert kubectl.items("workloads") == []

    play(node, "submit", kueue_job_id="lingers", kueue_job_subject="a-user").succeeded()
    wait_for_the_sandbox_to_answer(node)
    assert {each["spec"]["priority"] for each in kubectl.items("workloads")} == {0}
    play(node, "delete_job", kueue_job_ids="lingers").succeeded()
    play(node, "janitor_schedule", kueue_confirm_remove=True).succeeded()
    assert [name for name in kubectl.names("cronjobs,clusterroles,clusterrolebindings") if "janitor" in name] == []
    kubectl("delete", "job", "now", "--namespace", "staging", "--ignore-not-found")


@pytest.fixture(scope="module")
def deadlocked(node):
    """What a runner prints that shows its path, and then installs two sandboxes which each hold their small service.

    A Job takes room in the queue until both small services are admitted. After that, neither large one fits.
    """
    kubectl, job, values = node.kubectl, evaluation("stuck", "medium"), sandbox_values("100m", "600m")
    for service in values["services"].values():
        service["image"] = images.SHELL
    job["resources"][0]["data"] = {
        "values.yaml": json.dumps(values | {"corednsImage": images.COREDNS}),
        "requests": json.dumps([{"values": "/task/values.yaml"}] * 2),
        "driver.py": (CHECKOUT / "tests" / "support" / "library_driver.py").read_text(),
        "path.py": SHOW_THE_PATH,
    }
    (runner,) = job["template"]["containers"]
    runner["command"] = ["sh", "-c", "python3 /task/path.py && python3 /task/driver.py < /task/requests"]
    runner["env"].append({"name": "INSPECT_HELM_TIMEOUT", "value": "15"})
    (node.folder / "stuck.json").write_text(json.dumps(job))
    ballast = manifests.job("ballast", "inspect-stuck-s", "400m")
    ballast["spec"]["template"]["spec"] |= {"terminationGracePeriodSeconds": 0}
    ballast["spec"]["template"]["spec"]["containers"][0]["image"] = images.SHELL

    node.ansible.succeeds("queue_hold", name="hawk-runners", state="held")
    play(node, "submit", kueue_job_file=str(node.folder / "stuck.json")).succeeded()
    kubectl.create(ballast)
    wait_for_counts(node, 0, 1, "hawk-sandboxes")
    node.ansible.succeeds("queue_hold", name="hawk-runners", state="open")
    wait_for_counts(node, 2, 3, "hawk-sandboxes")
    kubectl("delete", "job", "ballast", "--namespace", "inspect-stuck-s")
    wait_for_counts(node, 2, 2, "hawk-sandboxes")

    eventually(lambda: has_condition(kubectl.get("job", "stuck", "inspect-stuck"), "Complete"), seconds=180)
    said = kubectl("logs", "job/stuck", "--namespace", "inspect-stuck").splitlines()
    play(node, "delete_job", kueue_job_ids="stuck").succeeded()
    return said


def test_k2_the_librarys_time_limit_ends_a_deadlock_of_two_sandboxes(deadlocked):
    (results,) = (json.loads(line) for line in deadlocked if line.startswith("[{"))
    assert ["did not become ready within 15s" in each["error"] for each in results] == [True, True]


def test_k5_the_hook_keeps_the_images_own_pythonpath_also_for_a_child(deadlocked):
    hook, own = "/opt/gatehouse-kueue", images.RUNNERS_PYTHONPATH
    assert deadlocked[:2] == [f"{hook}:{own} {hook} {own}"] * 2


@pytest.mark.spoils_cluster
def test_the_demo(node, capsys):
    tell_on_the_real_node(Terminal(node.lab, node.folder, "real-node"))

    told = capsys.readouterr().out
    assert told.count("accuracy 1.0") == 2
    assert "has the class hawk-high" in told
