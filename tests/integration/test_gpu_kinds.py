"""A cluster of teams with several kinds of GPU: from its survey to its bars, its doctor and the fleet's index."""

import re

import pytest
import yaml

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.docs import example
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.observing import with_pod
from tests.support.sockets import closed_port
from tests.support.teams import GPU, gpu_job

PRODUCT, CAPACITY = "nvidia.com/gpu.product", "karpenter.sh/capacity-type"
H100 = "NVIDIA-H100-80GB-HBM3"
RESERVED, SPOT, L4 = "h100-80gb-hbm3-reserved", "h100-80gb-hbm3-spot", "l4-on-demand"
NODES = {
    **{f"reserved-{number}": (H100, "reserved", gpus) for number, gpus in enumerate((4, 2, 2))},
    "spot": (H100, "spot", 2),
    "l4": ("NVIDIA-L4", "on-demand", 1),
}


def node(name):
    product, capacity, gpus = NODES[name]
    resources = {"cpu": "8", "memory": "32Gi", "pods": "110", GPU: str(gpus)}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {PRODUCT: product, CAPACITY: capacity}},
        "spec": {"taints": [{"key": GPU, "effect": "NoSchedule"}]},
        "status": {"capacity": resources, "allocatable": resources},
    }


def on_reserved(name, gpus):
    """It has no toleration, as on a cluster whose API server adds that of a GPU."""
    return with_pod(gpu_job(name, "vision", gpus), nodeSelector={PRODUCT: H100, CAPACITY: "reserved"})


def printed(run):
    return " ".join(run.output.replace('",', " ").replace('"', " ").split())


@stage
def draft(bare):
    bare.kubectl.create(*map(node, NODES), manifests.namespace("vision"))
    eventually(lambda: bare.kubectl.get("serviceaccount", "default", "vision"))
    seen = [on_reserved("seen", 2), manifests.job("small", "vision")]
    bare.kubectl.create(*(each | {"spec": each["spec"] | {"suspend": True}} for each in seen))
    path = bare.folder / "draft.yml"
    run = bare.ansible.playbook("survey", inventory=fleet({}), kueue_survey_path=str(path)).succeeded()
    assert f"- batch/{RESERVED}: 8 {GPU}" in printed(run)
    assert "The name prefix is for good." in printed(run)
    return yaml.safe_load(path.read_text())


def fleet(variables, **others):
    """The lab's staging without its queues for runners, and other hosts that only look on."""
    nothing = {"kueue_queues": {}, "kueue_shapes": {}, "kueue_namespaces": []}
    return lab_inventory(staging=nothing | variables, dev=None, **others)


@stage
def rollout(bare, draft):
    return bare.ansible.playbook("rollout", inventory=fleet(draft)).succeeded()


def test_the_draft_has_a_flavor_for_each_kind_and_draws_no_warning(bare, draft):
    assert [*draft["kueue_flavors"]] == [RESERVED, L4, SPOT]
    run = bare.ansible.playbook("plan", inventory=fleet(draft), kueue_acknowledge_limits=False).succeeded()
    assert run.stats["gatehouse_plan"]["warnings"] == []
    assert f"quota of {GPU} in hawk-{SPOT}: 2" in printed(run)
    assert "nothing expires from a queue" in printed(run)
    assert not re.search("sandbox|runner", run.output, re.IGNORECASE)


def test_a_rollout_for_teams_has_no_word_of_sandboxes(rollout):
    assert re.findall(".*(?:sandbox|runner).*", rollout.output, re.IGNORECASE) == []


@pytest.mark.usefixtures("rollout")
def test_each_flavor_has_a_bar_and_the_index_names_who_cannot_be_reached(bare, draft):
    bare.kubectl.create(on_reserved("large", 4))
    eventually(lambda: [pod for pod in bare.kubectl.items("pods", "vision") if pod["spec"].get("nodeName")])
    bare.kubectl.create(*(on_reserved(name, 2) for name in ("first", "second", "third")))
    counts = {"admittedWorkloads": 3, "pendingWorkloads": 1}
    eventually(lambda: counts.items() <= bare.kubectl.get("clusterqueue", "hawk-batch")["status"].items())
    far = yaml.safe_load(bare.lab.kubeconfig.read_text())
    far["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{closed_port()}"
    hosts = fleet(draft, far={"kueue_kubeconfig": far}, typo={"kueue_status_top": "many"})
    run = bare.ansible.playbook("status", inventory=hosts, kueue_status_html="status.html").failed_with("Cannot reach")

    text = printed(run)
    assert f"In hawk-{RESERVED}: {GPU} [{'#' * 20}] 100% 8 of 8" in text
    assert f"In hawk-{SPOT}: {GPU} [{'.' * 20}] 0% 0 of 2" in text
    assert "of 11" not in text
    assert re.search(r"vision/large \S+ 50%", text)
    assert "NOT READ: far, typo." in text
    assert f"The index of all hosts: {bare.folder / 'status.html'}" in text
    index = (bare.folder / "status.html").read_text()
    for words in ('href="status-staging.html"', "Not read: far. </b>Cannot reach", "typo. </b>kueue_status_top is"):
        assert words in index
    assert f"Quota reserved in hawk-{L4}" in (bare.folder / "status-staging.html").read_text()

    # An index of yesterday must not outlive a day on which nothing answers.
    alone = ("--limit", "far,typo")
    bare.ansible.playbook("status", *alone, inventory=hosts, kueue_status_html="status.html").failed_with("Cannot")
    assert "staging" not in (bare.folder / "status.html").read_text()
    bare.kubectl("delete", "jobs", "large", "first", "second", "third", "--namespace", "vision")


@pytest.mark.usefixtures("rollout")
def test_budgets_show_each_flavor_and_a_lost_variable_blanks_none(bare, draft):
    run = bare.ansible.playbook("budgets", inventory=fleet(draft)).succeeded()
    assert f"batch/{RESERVED} {GPU} 8 batch/{L4} {GPU} 1 batch/{SPOT} {GPU} 2" in printed(run)
    lost = {"deployment": "staging", "queues": draft["kueue_queues"]}
    with bare.nothing_written():
        bare.ansible.fails("queues", "kueue_flavors is missing or empty", "stand for any node", **lost)
    assert bare.ansible.succeeds("queues", **lost, remove=True, check=True)["changed"]


@pytest.mark.usefixtures("rollout")
def test_the_doctor_gives_the_warning_that_a_plan_gives(bare, draft):
    def doctors_warnings():
        run = bare.ansible.playbook("doctor", inventory=fleet(draft)).succeeded()
        return [
            each["what"] for each in run.stats["gatehouse_doctor"]["staging"]["warnings"] if "flavor" in each["code"]
        ]

    bare.kubectl("delete", "nodes", "reserved-1", "reserved-2")
    (warning,) = doctors_warnings()
    assert f"The flavor {RESERVED} allows 8 of {GPU}, and the nodes with its labels come to 4." in warning
    assert warning in bare.ansible.playbook("plan", inventory=fleet(draft)).stats["gatehouse_plan"]["warnings"]
    bare.kubectl.create(node("reserved-1"), node("reserved-2"))
    eventually(lambda: doctors_warnings() == [])

    bare.kubectl("cordon", "reserved-1", "reserved-2")
    (warning,) = doctors_warnings()
    assert "without the cordoned or unready reserved-1, reserved-2, come to 4." in warning
    bare.kubectl("uncordon", "reserved-1", "reserved-2")
    assert doctors_warnings() == []


def test_the_manuals_queues_share_a_flavor(bare):
    given = {name.removeprefix("kueue_"): value for name, value in yaml.safe_load(example("shared-flavors")).items()}
    result = bare.ansible.succeeds("budget_info", **given, check_cluster=False)
    assert [flavor["name"] for flavor in result["flavors"]["speech"]] == ["default", "h100"]
