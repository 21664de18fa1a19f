import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import read_amounts
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.capacity import (
    account_findings,
    budget_findings,
    shape_findings,
    supply_findings,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declared import plain_queue
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.queues.budgets import (
    AccountLimits,
    parse_account_limits,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.shapes import assess, parse_shape
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import ClusterQueue, Quota
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.flavors import Flavor
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.charge import ChargeContext, RuntimeClass
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.nodes import Node, NodePool, Supply

ARCH = "kubernetes.io/arch"
GPU = "nvidia.com/gpu"
AWS = "karpenter.k8s.aws/instance-"
ON_AWS, AUTO_MODE, ON_AZURE = "karpenter.k8s.aws", "eks.amazonaws.com", "karpenter.azure.com"
FOR_GPUS = {"key": GPU, "value": "present", "effect": "NoSchedule"}
DEDICATED = {"key": "dedicated", "value": "ml", "effect": "NoSchedule"}


def node(name="a", labels=(), taints=(), cpu=8, gpus=0):
    return Node.from_json(
        {
            "metadata": {"name": name, "labels": {ARCH: "amd64", **dict(labels)}},
            "spec": {"taints": list(taints)},
            "status": {"allocatable": {"cpu": cpu, "memory": "32Gi"} | ({GPU: gpus} if gpus else {})},
        }
    )


def rule(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


def pool(*requirements, labels=None, taints=(), provider=None, **limits):
    template = {"metadata": {"labels": labels}, "spec": {"requirements": list(requirements), "taints": list(taints)}}
    template["spec"]["nodeClassRef"] = {"group": provider, "kind": "NodeClass", "name": "default"}
    return NodePool.from_json({"metadata": {"name": "main"}, "spec": {"template": template, "limits": limits}})


def shape(limits=None, *, any_of=(), **spec):
    terms = {"nodeSelectorTerms": [{"matchExpressions": [each]} for each in any_of]}
    spec["affinity"] = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    return parse_shape({"containers": [{"resources": {"limits": limits or {"cpu": 1}}}], **spec}, "shape")


def findings_for(one_shape, supply, **context):
    return list(shape_findings({}, {"runners": [one_shape]}, supply, ChargeContext(**context)))


def budgets(runners, sandboxes):
    return {
        name: plain_queue(name, read_amounts(each)) for name, each in (("runners", runners), ("sandboxes", sandboxes))
    }


def above(supply, of_budgets, shapes=None):
    findings = budget_findings(of_budgets, shapes or {}, supply, ChargeContext())
    return [(each.severity, each.queue, each.resource) for each in findings]


@pytest.mark.parametrize(
    ("one_shape", "one_node"),
    [
        (shape({"cpu": 8, GPU: 0}), node()),
        (shape(any_of=[rule(ARCH, "In", "arm64"), rule("zone", "DoesNotExist")]), node()),
        (shape(any_of=[rule("zone", "NotIn", "b")]), node()),
        (shape(any_of=[rule("generation", "Gt", "9")]), node(labels={"generation": "10"})),
        (shape(tolerations=[{"key": "dedicated", "value": "ml"}]), node(taints=[DEDICATED])),
        (shape(tolerations=[{"operator": "Exists"}]), node(taints=[DEDICATED])),
        (shape(), node(taints=[DEDICATED | {"effect": "PreferNoSchedule"}])),
        (shape(), node(taints=[{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}])),
    ],
)
def test_a_shape_that_a_node_can_run_passes(one_shape, one_node):
    assert findings_for(one_shape, Supply((one_node,))) == []


@pytest.mark.parametrize(
    ("one_shape", "one_node", "obstacle"),
    [
        (shape({"cpu": "8001m"}), node(), "has 8 of cpu and the Pod needs 8001m"),
        (shape({GPU: 1}), node(), "has 0 of nvidia.com/gpu"),
        (shape(nodeSelector={ARCH: "arm64"}), node(), "does not match kubernetes.io/arch=arm64"),
        (shape(any_of=[rule("generation", "Lt", "9")]), node(labels={"generation": "x"}), "does not match generation"),
        (shape(tolerations=[{"key": "dedicated"}]), node(taints=[DEDICATED]), "has the taint dedicated=ml:NoSchedule"),
    ],
)
def test_a_shape_that_no_node_can_run_fails_with_the_obstacle(one_shape, one_node, obstacle):
    (finding,) = findings_for(one_shape, Supply((one_node,)))
    assert (finding.code, finding.severity) == ("nodes", "error")
    assert f"node a {obstacle}" in finding.what


def test_the_message_stays_short_on_a_large_cluster():
    nodes = tuple(node(f"n{number}", cpu=number % 50) for number in range(1000))
    (finding,) = findings_for(shape({"cpu": 64}), Supply(nodes))
    assert "node n49 (like 19 more) has 49 of cpu" in finding.what
    assert len(finding.what) < 500


def test_a_runtime_class_must_exist_and_brings_its_overhead_and_node_selector():
    sandboxed = shape({"cpu": 8}, runtimeClassName="gvisor")

    def message(**classes):
        classes = {name: RuntimeClass.from_json(raw) for name, raw in classes.items()}
        return findings_for(sandboxed, Supply((node(),)), runtime_classes=classes)[0].what

    assert "RuntimeClass 'gvisor' does not exist" in message()
    assert "the Pod needs 8050m" in message(gvisor={"overhead": {"podFixed": {"cpu": "50m"}}})
    assert "does not match runtime=gvisor" in message(gvisor={"scheduling": {"nodeSelector": {"runtime": "gvisor"}}})


@pytest.mark.parametrize("supply", [Supply(), Supply((node(),), has_other_autoscaler=True)])
def test_nodes_that_may_yet_come_are_unknown_and_not_impossible(supply):
    assert [each.severity for each in findings_for(shape({"cpu": 64}), supply)] == ["unchecked"]


@pytest.mark.parametrize(
    ("one_shape", "one_pool"),
    [
        (shape(nodeSelector={ARCH: "arm64"}), pool()),
        (shape(nodeSelector={ARCH: "arm64"}), pool(rule(ARCH, "NotIn", "amd64"))),
        (shape(nodeSelector={"team": "ml"}), pool(labels={"team": "ml"})),
        (shape(nodeSelector={"team": "ml"}), pool(rule("team", "Exists"))),
        (shape(nodeSelector={"karpenter.sh/nodepool": "main"}), pool()),
        (shape(any_of=[rule("team", "NotIn", "ml")]), pool()),
        (shape({"cpu": 15}), pool(rule(f"{AWS}cpu", "Lt", "17"), cpu=16)),
        (shape({GPU: 4}), pool(rule(f"{AWS}category", "In", "m", "g"), rule(f"{AWS}gpu-count", "Lte", "4"))),
    ],
)
def test_a_shape_that_a_node_pool_allows_is_left_to_the_cloud(one_shape, one_pool):
    assert [(each.code, each.severity) for each in findings_for(one_shape, Supply(pools=(one_pool,)))] == [
        ("karpenter", "unchecked")
    ]


@pytest.mark.parametrize(
    ("one_shape", "one_pool", "obstacle"),
    [
        (shape(nodeSelector={ARCH: "arm64"}), pool(rule(ARCH, "In", "amd64")), f"does not allow {ARCH}=arm64"),
        (shape(nodeSelector={"team": "ml"}), pool(), "does not allow team=ml"),
        (shape(nodeSelector={"karpenter.sh/nodepool": "gpu"}), pool(), "does not allow karpenter.sh/nodepool=gpu"),
        (shape(), pool(taints=[DEDICATED]), "has the taint"),
        (shape({"cpu": 20}), pool(cpu=16), "is limited to 16 of cpu"),
        (shape({"memory": "1Gi"}), pool(cpu=0), "has a limit of zero"),
        (shape({"cpu": 16}), pool(rule(f"{AWS}cpu", "In", "8", "16")), "allows no instance with room for 16 of cpu"),
        (shape({"cpu": 9}, nodeSelector={f"{AWS}cpu": "8"}), pool(), "allows no instance with room for 9 of cpu"),
        (shape({"memory": "9Gi"}), pool(rule(f"{AWS}memory", "Lt", "8193")), "allows no instance with room for 9Gi"),
        (shape({GPU: 1}), pool(rule(f"{AWS}category", "In", "c", "m")), f"allows no instance with room for 1 of {GPU}"),
        (shape({GPU: 8}), pool(rule(f"{AWS}gpu-count", "In", "4")), f"allows no instance with room for 8 of {GPU}"),
    ],
)
def test_a_shape_that_no_node_pool_allows_fails_with_the_obstacle(one_shape, one_pool, obstacle):
    (finding,) = findings_for(one_shape, Supply(pools=(one_pool,)))
    assert (finding.code, finding.severity) == ("karpenter", "error")
    assert f"NodePool main {obstacle}" in finding.what


@pytest.mark.parametrize(
    ("provider", "label", "severity"),
    [
        (ON_AWS, "topology.kubernetes.io/zone", "unchecked"),
        (ON_AWS, "failure-domain.beta.kubernetes.io/zone", "unchecked"),
        (ON_AWS, f"{AWS}family", "unchecked"),
        (ON_AWS, f"{AWS}famliy", "warning"),
        (ON_AWS, "eks.amazonaws.com/nodegroup", "error"),
        (ON_AWS, "eks.amazonaws.com/instance-family", "error"),
        (ON_AWS, "node-role.kubernetes.io/worker", "error"),
        (ON_AWS, "kubernetes.io/hostname", "error"),
        (AUTO_MODE, "eks.amazonaws.com/instance-family", "unchecked"),
        (AUTO_MODE, "eks.amazonaws.com/nodegroup", "error"),
        (AUTO_MODE, f"{AWS}family", "error"),
        (ON_AZURE, "karpenter.azure.com/sku-family", "unchecked"),
        (None, "eks.amazonaws.com/nodegroup", "error"),
        ("karpenter.example.org", "kubernetes.io/arch", "unchecked"),
        ("karpenter.example.org", "example.org/shape", "warning"),
    ],
)
def test_a_pool_makes_nodes_only_for_labels_that_its_karpenter_knows(provider, label, severity):
    selecting = shape(nodeSelector={label: "x"})
    (finding,) = findings_for(selecting, Supply(pools=(pool(provider=provider),)))
    assert finding.severity == severity
    if severity == "warning":
        assert f"does not set the label {label}" in finding.what
        advised = pool(rule(label, "Exists"), provider=provider)
        assert [each.severity for each in findings_for(selecting, Supply(pools=(advised,)))] == ["unchecked"]


@pytest.mark.parametrize(
    ("selector", "severity"),
    [
        ({"beta.kubernetes.io/arch": "amd64"}, "unchecked"),
        ({"beta.kubernetes.io/arch": "arm64"}, "error"),
        ({f"{ON_AWS}/nodeclass": "default", "karpenter.sh/initialized": "true"}, "unchecked"),
        ({f"{ON_AWS}/nodeclass": "other"}, "error"),
    ],
)
def test_a_pool_answers_to_older_labels_and_to_those_that_karpenter_adds(selector, severity):
    supply = Supply(pools=(pool(rule(ARCH, "In", "amd64"), provider=ON_AWS),))
    assert [each.severity for each in findings_for(shape(nodeSelector=selector), supply)] == [severity]


@pytest.mark.parametrize(
    ("one_shape", "supply", "severities"),
    [
        (shape({GPU: 1}), Supply((node(taints=[FOR_GPUS], gpus=1),)), ["warning"]),
        (shape({GPU: 1}), Supply(pools=(pool(taints=[FOR_GPUS]),)), ["warning"]),
        (shape({GPU: 1}), Supply((node(taints=[FOR_GPUS], gpus=1), node("b", gpus=1))), []),
        (shape({GPU: 2}), Supply((node(taints=[FOR_GPUS], gpus=1),)), ["error"]),
        (shape({GPU: 1}), Supply((node(taints=[FOR_GPUS, DEDICATED], gpus=1),)), ["error"]),
        (shape({GPU: 1}), Supply((node(taints=[FOR_GPUS | {"effect": "NoExecute"}], gpus=1),)), ["error"]),
        (shape(), Supply((node(taints=[FOR_GPUS], gpus=1),)), ["error"]),
        (shape(), Supply((node(taints=[{"key": "cpu", "effect": "NoSchedule"}]),)), ["error"]),
        (
            shape(),
            Supply(pools=(pool(taints=[{"key": "node.kubernetes.io/not-ready", "effect": "NoExecute"}]),)),
            ["unchecked"],
        ),
    ],
)
def test_tolerations_that_a_cluster_may_add_warn_and_those_that_it_always_adds_count(one_shape, supply, severities):
    assert [each.severity for each in findings_for(one_shape, supply)] == severities


def test_a_runtime_class_brings_its_tolerations():
    classes = {"gvisor": RuntimeClass.from_json({"scheduling": {"tolerations": [DEDICATED]}})}
    supply = Supply((node(taints=[DEDICATED]),))
    assert findings_for(shape(runtimeClassName="gvisor"), supply, runtime_classes=classes) == []


@pytest.mark.parametrize(
    ("runners", "sandboxes", "expected"),
    [
        ({"cpu": 8}, {"cpu": 8}, []),
        ({"cpu": 9}, {"cpu": 8}, [("warning", None, "cpu")]),
        ({"cpu": 1}, {"cpu": 17}, [("warning", "sandboxes", "cpu")]),
        ({"cpu": 1}, {GPU: 1}, [("warning", "sandboxes", GPU)]),
    ],
)
def test_budgets_above_the_worker_nodes_warn_alone_or_together(runners, sandboxes, expected):
    control_plane = node("c", taints=[{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}])
    assert above(Supply((node("a"), node("b"), control_plane)), budgets(runners, sandboxes)) == expected


def test_a_pools_limit_counts_in_place_of_its_nodes():
    supply = Supply((node("fixed"), node("made", {"karpenter.sh/nodepool": "main"})), (pool(cpu=100),))
    assert above(supply, budgets({"cpu": 100}, {"cpu": 8})) == []
    assert above(supply, budgets({"cpu": 100}, {"cpu": 9})) == [("warning", None, "cpu")]


def test_a_pool_without_a_limit_leaves_a_resource_unchecked_unless_it_cannot_supply_it():
    supply = Supply(pools=(pool(rule(f"{AWS}category", "In", "m")),))
    assert above(supply, budgets({"cpu": 9000}, {GPU: 1})) == [("warning", "sandboxes", GPU), ("unchecked", None, None)]


def test_a_queue_counts_only_the_nodes_that_suit_its_shapes():
    supply = Supply((node("big", cpu=64), node("arm", {ARCH: "arm64"})))
    shapes = {"runners": [shape(nodeSelector={ARCH: "arm64"})]}
    assert above(supply, budgets({"cpu": 9}, {"cpu": 9}), shapes) == [("warning", "runners", "cpu")]


def against_account(limits, runners, sandboxes, runner_shape=None):
    of_budgets = budgets(runners, sandboxes)
    shapes = [assess(runner_shape, "runners", of_budgets["runners"], ChargeContext())] if runner_shape else []
    findings = account_findings(
        {name: queue.budget for name, queue in of_budgets.items()}, {"runners": shapes}, AccountLimits(**limits)
    )
    return [each.what for each in findings if each.severity == "warning"]


def in_groups(*groups):
    """The queue `runners`. Each resource group is one flavor, given as its pool, its quota and more of its spec."""
    quotas = (
        (Quota(Flavor(name, {"nodeLabels": {"pool": name}, **spec}), read_amounts(quota)),)
        for name, quota, spec in groups
    )
    return {"runners": ClusterQueue("runners", tuple(quotas))}


@pytest.mark.parametrize(("spec", "warnings"), [({}, 2), ({"topologyName": "racks"}, 0)])
def test_quota_above_the_nodes_is_harmless_where_kueue_places_by_topology(spec, warnings):
    queues, supply = in_groups(("racked", {"cpu": 100}, spec)), Supply((node(labels={"pool": "racked"}),))
    found = [each.what for each in supply_findings(queues, {}, supply, ChargeContext(), "")]
    assert ["admitted and stays Pending" in each for each in found] == [True] * warnings


@pytest.mark.parametrize(("limits", "misfits"), [({GPU: 1}, []), ({"cpu": 1}, []), ({GPU: 3}, ["gpus"])])
def test_a_shape_is_judged_only_in_the_resource_groups_that_it_uses(limits, misfits):
    queues = in_groups(("cpus", {"cpu": 8}, {}), ("gpus", {GPU: 4}, {}))
    with_gpus = (node(name, {"pool": "gpus"}, gpus=2) for name in "bc")
    supply = Supply((node(labels={"pool": "cpus"}), *with_gpus))
    found = supply_findings(queues, {"runners": [shape(limits)]}, supply, ChargeContext(), "")
    assert [(each.severity, each.what.partition(",")[0]) for each in found] == [
        ("error", f"In flavor {name}") for name in misfits
    ]


def test_all_queues_and_all_makes_of_gpu_count_against_the_account():
    runners, sandboxes = {"cpu": 10, GPU: 2}, {"cpu": 10, "amd.com/gpu": 2}
    assert against_account({"vcpus": 20, "gpus": 4}, runners, sandboxes) == []
    cpu, gpu = against_account({"vcpus": 19, "gpus": 3}, runners, sandboxes)
    assert "20 of cpu, and the account's vcpus limit is 19" in cpu
    assert "4 of nvidia.com/gpu and amd.com/gpu" in gpu


def test_a_shape_above_the_account_is_named():
    assert against_account({"gpus": 0}, {GPU: 1}, {}, shape({GPU: 1}))[1].startswith(f"shape needs 1 of {GPU}")


def test_addresses_are_counted_from_the_shapes_or_else_from_a_pods_budget():
    arguments = ({"cpu": 10}, {"cpu": 10, "pods": 5}, shape({"cpu": "100m"}))
    assert against_account({"subnet_addresses": 105}, *arguments) == []
    assert "up to 105 Pods" in against_account({"subnet_addresses": 104}, *arguments)[0]


def test_account_limits_are_optional_whole_numbers():
    assert parse_account_limits({"vcpus": "64", "gpus": 0, "subnet_addresses": None}) == AccountLimits(64, 0, None)
    with pytest.raises(InvalidInput) as refusal:
        parse_account_limits({"vcpu": 1, "gpus": True, "subnet_addresses": -1}, "kueue_account_limits")
    assert refusal.value.faults == (
        "kueue_account_limits.vcpu: 'vcpu' is not known here. Did you mean vcpus?",
        "kueue_account_limits.gpus: found true. Give a whole number, zero or more.",
        "kueue_account_limits.subnet_addresses: found -1. Give a whole number, zero or more.",
    )
