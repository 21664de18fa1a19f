"""The flavors of a survey's draft, and that a plan has nothing to say against it."""

import random

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.finding import Severity
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import CLUSTER_QUEUE, RESOURCE_FLAVOR, Key
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.survey.rules.draft import Draft
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.survey.rules.seen import Seen, SeenWork
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.capacity import supply_findings
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.shapes import parse_shapes
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import JOB
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.charge import ChargeContext
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.nodes import NodePool, Supply

from tests.support import manifests
from tests.support.surveys import job, node
from tests.support.teams import GPU, queue, quotas, written

PRODUCT, CAPACITY = "nvidia.com/gpu.product", "karpenter.sh/capacity-type"
H100, L4, TPU = "NVIDIA-H100-80GB-HBM3", "NVIDIA-L4", "google.com/tpu"


def gpu_node(name, product, capacity, gpus, taint=GPU, **labels):
    return node(name, {PRODUCT: product, CAPACITY: capacity} | labels, taint, **{GPU: gpus})


def pool(name, pinned, **limits):
    wanted = [{"key": key, "operator": "In", "values": values} for key, values in pinned.items()]
    spec = {"limits": limits, "template": {"spec": {"requirements": wanted}}}
    return NodePool.from_json({"metadata": {"name": name}, "spec": spec})


def drafted(supply, *work, **more):
    seen = Seen(
        "gpus", {"team": manifests.namespace("team")}, supply, [SeenWork.of(JOB, each) for each in work], **more
    )
    return Draft.of(seen, "gpus", {})


def warnings_of(draft, supply):
    shapes = parse_shapes(draft.variables["shapes"], "shapes")
    found = supply_findings(draft.declared.queues, shapes, supply, ChargeContext(), "")
    return [*draft.declared.warnings(), *(each.what for each in found if each.severity is not Severity.UNCHECKED)]


def amounts(draft, resource):
    budgets = draft.declared.queues["batch"].budgets
    return [(name, int(budget[resource].value)) for name, budget in budgets.items() if budget.get(resource)]


MIXED = Supply(
    (
        node("cpu"),
        gpu_node("a", H100, "spot", 8),
        gpu_node("b", L4, "spot", 4, taint="spot"),
        gpu_node("c", H100, "reserved", 8, pool="big"),
        gpu_node("d", H100, "reserved", 8, pool="big"),
    )
)


@pytest.mark.parametrize(
    "work", [[], [job(cpu=1)], [job(cpu=1), job("gpu", pod={"nodeSelector": {PRODUCT: H100}}, **{GPU: 8})]]
)
def test_each_kind_of_accelerator_and_of_capacity_has_a_flavor(work):
    draft = drafted(MIXED, *work)
    assert amounts(draft, GPU) == [("h100-80gb-hbm3-reserved", 16), ("h100-80gb-hbm3-spot", 8), ("l4-spot", 4)]
    assert amounts(draft, "cpu") == [("default", 80)]
    flavors = draft.variables["flavors"]
    assert flavors["l4-spot"] == {
        "node_labels": {PRODUCT: L4, CAPACITY: "spot"},
        "node_taints": [{"key": "spot", "effect": "NoSchedule"}],
    }
    assert flavors["h100-80gb-hbm3-spot"]["tolerations"] == [{"key": GPU, "operator": "Exists"}]
    assert warnings_of(draft, MIXED) == []


@pytest.mark.parametrize(
    ("supply", "resource", "expected"),
    [
        (
            Supply((node("a", {CAPACITY: "spot"}), node("b", {CAPACITY: "on-demand"}))),
            "cpu",
            [("on-demand", 16), ("spot", 16)],
        ),
        (Supply((node("a", {CAPACITY: "spot"}), node("b"))), "cpu", [("default", 32)]),
        (Supply((node("a", {CAPACITY: "spot"}), node("b", {CAPACITY: "spot"}))), "cpu", [("default", 32)]),
        (Supply((node("a", **{GPU: 2}), gpu_node("b", L4, "spot", 4))), GPU, [("l4-spot", 4), ("other", 2)]),
        (
            Supply(
                tuple(
                    node(each, {"node.kubernetes.io/instance-type": each}, **{GPU: 1}) for each in ("p5.4xl", "g6.xl")
                )
            ),
            GPU,
            [("g6-xl", 1), ("p5-4xl", 1)],
        ),
        (
            Supply(
                (
                    node(
                        "a",
                        {"cloud.google.com/gke-tpu-accelerator": "v5", "cloud.google.com/gke-spot": "true"},
                        **{TPU: 4},
                    ),
                )
            ),
            TPU,
            [("v5-spot", 4)],
        ),
        (
            Supply(
                (gpu_node("a", L4, "spot", 4, **{"karpenter.sh/nodepool": "default"}),),
                (
                    pool("default", {CAPACITY: ["spot", "on-demand"]}, cpu=64, memory="1Ti", **{GPU: 12}),
                    pool(
                        "big",
                        {"karpenter.k8s.aws/instance-gpu-name": ["h100"], CAPACITY: ["reserved"]},
                        cpu=96,
                        memory="1Ti",
                        **{GPU: 8},
                    ),
                ),
            ),
            GPU,
            [("h100-reserved", 8), ("default-2", 12)],
        ),
    ],
)
def test_nodes_are_divided_as_far_as_their_labels_allow(supply, resource, expected):
    draft = drafted(supply, job(cpu=1))
    assert (amounts(draft, resource), warnings_of(draft, supply)) == (expected, [])


def test_a_flavor_has_the_labels_that_work_selects_its_nodes_by():
    draft = drafted(MIXED, job(pod={"nodeSelector": {"pool": "big"}}, **{GPU: 1}))
    assert draft.variables["flavors"]["h100-80gb-hbm3-reserved"]["node_labels"]["pool"] == "big"


def test_work_that_a_flavor_would_trap_is_named_and_a_selector_mends_that():
    supply = Supply((gpu_node("a", H100, "spot", 8), gpu_node("b", L4, "spot", 4), gpu_node("c", L4, "spot", 4)))
    (why,) = drafted(supply, job(**{GPU: 8})).left_out
    assert "Job team/train" in why
    assert "to l4-spot, where no node can run it" in why
    assert drafted(supply, job(pod={"nodeSelector": {PRODUCT: H100}}, **{GPU: 8})).left_out == []


def test_work_for_nodes_that_an_autoscaler_may_add_has_a_flavor():
    supply = Supply((gpu_node("a", L4, "spot", 4),), has_other_autoscaler=True)
    draft = drafted(supply, job(pod={"nodeSelector": {PRODUCT: H100}}, **{GPU: 8}))
    assert amounts(draft, GPU) == [("l4-spot", 4), ("other", 8)]


@pytest.mark.parametrize("seed", range(60))
def test_a_draft_for_work_that_fits_its_nodes_draws_no_warning(seed):
    rng = random.Random(seed)
    kinds = rng.sample([(H100, 8), (L4, 1), (L4, 4), (None, 0), (None, 0)], rng.randint(1, 4))
    nodes = []
    for number, (product, gpus) in enumerate(kinds * 2):
        labels = {CAPACITY: rng.choice(["reserved", "spot"])} | ({PRODUCT: product} if product else {})
        taint = rng.choice([None, GPU if product else "database"])
        nodes.append(node(f"n{number}", labels, taint, cpu=rng.choice([8, 16, 64]), **{GPU: gpus}))
    selectors = [{}, {}, {PRODUCT: H100}, {PRODUCT: L4}, {CAPACITY: "spot"}]
    work = [
        job(
            f"j{number}",
            pod={"nodeSelector": rng.choice(selectors)},
            cpu=rng.choice([1, 12]),
            memory="1Gi",
            **{GPU: rng.choice([0, 0, 1, 4])},
        )
        for number in range(rng.randrange(6))
    ]
    supply = Supply(tuple(nodes))
    assert warnings_of(drafted(supply, *work), supply) == []


@pytest.mark.parametrize(
    ("marks", "tool"),
    [
        ({"annotations": {"argocd.argoproj.io/tracking-id": "queues:kueue.x-k8s.io/ClusterQueue:/q"}}, "Argo CD"),
        ({"managedFields": [{"manager": "argocd-controller"}]}, "Argo CD"),
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "queues"}}, "Flux"),
        ({}, None),
    ],
)
def test_a_draft_says_that_the_prefix_is_for_good_and_who_tracks_a_queue(marks, tool):
    theirs = queue("q", quotas("any", cpu=1))
    theirs["metadata"] |= marks
    objects = {Key(RESOURCE_FLAVOR, "any"): written("ResourceFlavor", "any"), Key(CLUSTER_QUEUE, "q"): theirs}
    draft = drafted(Supply((node(),)), objects=objects)
    said = [each.partition(",")[0].partition(".")[0] for each in draft.cautions]
    assert said == ["The name prefix is for good", *([f"{tool} tracks ClusterQueue q"] if tool else [])]
    assert all(each in draft.text for each in said)
