"""The playbook sizing, with a backlog of a dozen, under the owner's shipped role."""

import shlex

import pytest

from tests.support import manifests
from tests.support.ansible import CHECKOUT, kill, lab_inventory
from tests.support.docs import commands
from tests.support.kubectl import eventually
from tests.support.runs import Run

SMALL = {
    "kueue_sizing_jobs": 2,
    "kueue_sizing_pods": 10,
    "kueue_sizing_namespaces": 4,
    "kueue_sizing_hold_seconds": 1,
    "kueue_sizing_healthy_seconds": 1,
    "kueue_sizing_interval": 2,
}
LONG_HOLD = {"kueue_sizing_hold_seconds": 600}
OURS = "gatehouse.kueue/sizing"


@pytest.fixture(scope="module")
def as_owner(installed):
    kubeconfig = installed.kubeconfig_of("sizer")
    installed.kubectl.apply(CHECKOUT / "rbac")
    for role in ("read-only", "owner"):
        binding = (f"--clusterrole=gatehouse-kueue-{role}", "--serviceaccount=default:sizer")
        installed.kubectl("create", "clusterrolebinding", f"sizer-{role}", *binding)
    return SMALL | {"kueue_kubeconfig": kubeconfig}


def arguments_of(command):
    """What a command in the manual passes, apart from its inventory."""
    program, playbook, _, _, *arguments = shlex.split(command)
    assert (program, playbook) == ("ansible-playbook", "gatehouse.kueue.sizing")
    return arguments


def leftovers(cluster):
    names = cluster.kubectl.names("namespaces,clusterqueues,resourceflavors")
    return [name for name in names if "sizing" in name or "canary" in name] + cluster.kubectl.names("workloads")


def controller_pods(cluster):
    return cluster.kubectl.names("pods", "kueue-system")


def read_until(process, words):
    """Progress can only be read here if it is printed while the run goes on."""
    lines = []
    for line in process.stdout:
        lines.append(line)
        if words in line:
            return "".join(lines)
    raise AssertionError("".join(lines))


def test_refusals_come_before_any_write(installed):
    installed.kubectl.create(manifests.namespace("gatehouse-sizing-pods-7"))
    with installed.nothing_written():
        fails = installed.ansible.fails
        fails("sizing", "production", "9,900 gated Pods", "kueue_sizing_confirm=staging", deployment="staging")
        fails("sizing", "kueue_sizing_pods is -1", "kueue_sizing_interval is 0", deployment="a", pods=-1, interval=0)
        fails("sizing", "staging", deployment="dev", production=False)
        fails("sizing", "Namespace gatehouse-sizing-pods-7", deployment="staging", confirm=["staging"])
    installed.kubectl("delete", "namespace", "gatehouse-sizing-pods-7")


def test_check_mode_says_what_would_happen(installed):
    with installed.nothing_written():
        result = installed.ansible.succeeds("sizing", check=True, deployment="staging", production=False, pods=90_000)
    assert set(result["steps"].values()) == {"not run"}
    assert f"delete Pod kueue-system/{controller_pods(installed)[0]}" in result["changes"]
    assert "the controller's limit is 2Gi" in result["news"][0]


def test_a_run_measures_recommends_and_leaves_nothing(installed, as_owner):
    before = controller_pods(installed)
    inventory = lab_inventory(staging={"kueue_production": True})
    run = installed.ansible.playbook(
        "sizing", *arguments_of(*commands("sizing-run")), inventory=inventory, **as_owner
    ).succeeded()

    result = run.stats["gatehouse_sizing"]["staging"]
    assert set(result["steps"].values()) == {"passed"}
    assert (result["checks"]["priority"], result["restarts"]) == ("passed", 0)
    assert 20 < int(result["memory"]["peak"].removesuffix("Mi")) < 250
    assert 0 < result["cold_start"]["webhook_seconds"] <= result["cold_start"]["admission_seconds"]
    assert result["recommended_resources"]["limits"] == {"memory": "512Mi"}
    assert all(words in run.output for words in ("The limit is enough", "A maximum backlog", "Cold start"))
    assert not set(before) & set(controller_pods(installed))
    assert leftovers(installed) == []
    patched = {each["objectRef"]["resource"] for each in installed.audit_events() if each["verb"] == "patch"}
    assert not patched & {"pods", "workloads"}, "a finalizer may have been stripped"


def test_what_a_killed_run_left_is_removed(installed, as_owner):
    short_lease = as_owner | {"kueue_controller_lease_seconds": 3}
    process = installed.ansible.start("sizing", **short_lease | LONG_HOLD)
    eventually(lambda: installed.kubectl.names("workloads"))
    kill(process)
    assert installed.kubectl.names("namespaces", selector=OURS)

    assert (
        installed.ansible.playbook("sizing", *arguments_of(*commands("sizing-clean-up")), **short_lease)
        .succeeded()
        .changed
    )
    assert leftovers(installed) == []


@pytest.mark.spoils_cluster
def test_a_crash_under_the_backlog_fails_the_run_which_still_cleans_up(installed, as_owner):
    installed.kubectl("delete", "crd", "pods.metrics.k8s.io")
    process = installed.ansible.start("sizing", **as_owner | LONG_HOLD)
    output = read_until(process, "hold: ")
    parked = installed.kubectl.items("pods", selector=manifests.QUEUE)
    assert [pod["spec"]["schedulingGates"][0]["name"] for pod in parked] == ["kueue.x-k8s.io/admission"] * 10
    assert [job["spec"]["suspend"] for job in installed.kubectl.items("jobs")] == [True] * 2
    installed.ansible.fails("sizing", "another run holds it", deployment="staging", clean_up_only=True, lease_seconds=1)

    installed.lab.processes("kueue")[0].kill()
    output += process.stdout.read()
    run = Run(process.wait(), output).failed_with("did not stay up", "restarted", "objects are removed")

    result = run.stats["gatehouse_sizing"]["staging"]
    assert [result["steps"][step] for step in ("hold", "restart", "remove")] == ["failed", "not run", "passed"]
    assert (result["succeeded"], result["restarts"], result["recommended_resources"]) == (False, 1, None)
    assert "Memory: not measured" in run.output
    assert "metrics-server" in result["memory"]["not_measured"]
    assert leftovers(installed) == []


@pytest.mark.spoils_cluster
def test_production_is_first_enrolled_after_a_canary_and_then_makes_sizing_ask(installed):
    ansible = installed.ansible
    inventory = lab_inventory(staging={"kueue_admission_enabled": False}, dev={"kueue_production": True})

    def size(inventory, **variables):
        return ansible.playbook("sizing", "--limit", "staging", "--check", inventory=inventory, **variables)

    with installed.nothing_written():
        refused = ansible.playbook("enroll", "--limit", "dev", inventory=inventory)
        size(inventory).failed_with("with production (dev,", "kueue_sizing_confirm=staging")
    refused.failed_with("no canary has passed", "its owner, staging", "kueue_rollout_stage=canary")
    ansible.playbook("rollout", "--limit", "staging", inventory=inventory, kueue_rollout_stage="canary").succeeded()
    ansible.playbook("enroll", "--limit", "dev", inventory=inventory).succeeded()

    size(lab_inventory(dev=None)).failed_with("with production (dev,")
    size(lab_inventory()).succeeded()
    size(inventory, kueue_sizing_confirm="staging").succeeded()
