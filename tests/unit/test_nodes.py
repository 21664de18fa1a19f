"""What keeps a Pod off a node or a NodePool."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings, read_amounts
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.charge import (
    ChargeContext,
    as_created,
    pod_requests,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.limit_ranges import LimitRanges
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.nodes import (
    Node,
    NodePool,
    Supply,
    describe_obstacles,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.placement import (
    DEFAULT_TOLERATIONS,
    Placement,
    Requirement,
    Taint,
    can_all_hold,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.pod_spec import PodSpec, pod_spec_faults

from tests.support.stored import stored

AWS = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "main"}
AUTO_MODE, AZURE = {"group": "eks.amazonaws.com"}, {"apiVersion": "karpenter.azure.com/v1beta1"}
UNKNOWN = ", since Karpenter does not know that label and the pool does not set it"


def node(name="n", cpu=4, taints=(), **labels):
    spec = {"taints": [{"key": key, "effect": "NoSchedule"} for key in taints], "providerID": "aws:///x"}
    return Node.from_json(stored("Node", name, labels=labels, spec=spec, status={"allocatable": {"cpu": cpu}}))


def pool(node_class=AWS, allows=None, limits=None, name="p"):
    requirements = [{"key": key, "operator": "In", "values": [value]} for key, value in (allows or {}).items()]
    template = {"spec": {"nodeClassRef": node_class, "requirements": requirements}}
    return NodePool.from_json(stored("NodePool", name, spec={"template": template, "limits": limits}))


def selecting(label, value="x"):
    return Placement.from_json({"nodeSelector": {label: value}})


@pytest.mark.parametrize(
    "taint",
    [
        *("node.kubernetes.io/not-ready", "node.cloudprovider.kubernetes.io/uninitialized", "readiness.k8s.io/net"),
        *("karpenter.sh/disrupted", "DeletionCandidateOfClusterAutoscaler", "ToBeDeletedByClusterAutoscaler"),
    ],
)
def test_a_taint_that_passes_is_no_obstacle(taint):
    assert node(taints=[taint]).obstacle({}, Placement()) is None


def test_a_node_of_the_control_plane_is_no_worker():
    found = [node(taints=[key]) for key in ("node-role.kubernetes.io/control-plane", "other")]
    assert [(each.is_worker, each.provider_id) for each in found] == [(False, "aws:///x"), (True, "aws:///x")]


@pytest.mark.parametrize(
    ("node_class", "prefix", "names"),
    [
        (AWS, "karpenter.sh/", "capacity-type"),
        (AWS, "kubernetes.io/", "arch os"),
        (AWS, "beta.kubernetes.io/", "arch os instance-type"),
        (AWS, "failure-domain.beta.kubernetes.io/", "region zone"),
        (AWS, "node.kubernetes.io/", "instance-type windows-build"),
        (AWS, "topology.", "kubernetes.io/region kubernetes.io/zone k8s.aws/zone-id"),
        (AWS, "karpenter.k8s.aws/instance-", "accelerator-count size capability-flex tenancy"),
        (
            AWS,
            "karpenter.k8s.aws/",
            "capacity-reservation-id capacity-reservation-type placement-group-id placement-group-partition",
        ),
        (AUTO_MODE, "eks.amazonaws.com/", "instance-family compute-type"),
        (
            AZURE,
            "karpenter.azure.com/",
            "sku-cpu sku-version sku-networking-accelerated sku-storage-premium-capable placement-scope",
        ),
        (AZURE, "kubernetes.azure.com/", "cluster sku-memory"),
        ({}, "", "karpenter.k8s.aws/instance-size eks.amazonaws.com/compute-type kubernetes.azure.com/mode"),
    ],
)
def test_the_labels_that_karpenter_surely_knows(node_class, prefix, names):
    for placement in (selecting(prefix + name) for name in names.split()):
        assert (pool(node_class).obstacle({}, placement), pool(node_class).doubtful_label({}, placement)) == (
            None,
            None,
        )


@pytest.mark.parametrize(
    ("node_class", "labels"),
    [
        (AWS, "karpenter.k8s.aws/new nvidia.com/gpu.present topology.ebs.csi.aws.com/zone"),
        (
            AUTO_MODE,
            "eks.amazonaws.com/instance-new eks.amazonaws.com/capacity-x eks.amazonaws.com/placement-x topology.x/y",
        ),
        (AZURE, "karpenter.azure.com/new kubernetes.azure.com/new topology.x/y"),
        ({"group": "example.org"}, "anything"),
    ],
)
def test_the_labels_that_karpenter_may_know(node_class, labels):
    assert [pool(node_class).doubtful_label({}, selecting(label)) for label in labels.split()] == labels.split()


@pytest.mark.parametrize(
    ("node_class", "label", "value", "obstacle"),
    [
        (AWS, "team", "x", f"does not allow team=x{UNKNOWN}"),
        (AZURE, "karpenter.k8s.aws/new", "x", f"does not allow karpenter.k8s.aws/new=x{UNKNOWN}"),
        (AWS, "karpenter.sh/nodepool", "other", "does not allow karpenter.sh/nodepool=other"),
        (AWS, "kubernetes.io/hostname", "n", "does not allow kubernetes.io/hostname=n"),
        (AWS, "karpenter.k8s.aws/ec2nodeclass", "other", "does not allow karpenter.k8s.aws/ec2nodeclass=other"),
        (AWS, "karpenter.k8s.aws/ec2nodeclass", "main", None),
        (AWS, "karpenter.sh/initialized", "true", None),
        (AWS, "karpenter.sh/registered", "true", None),
    ],
)
def test_the_labels_that_a_pool_sets(node_class, label, value, obstacle):
    assert pool(node_class).obstacle({}, selecting(label, value)) == obstacle


@pytest.mark.parametrize(
    "prefix", ["karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-", "karpenter.azure.com/sku-"]
)
@pytest.mark.parametrize(
    ("trait", "size", "resource", "fits", "too_much"),
    [
        ("cpu", "4", "cpu", "3900m", "4"),
        ("memory", "1024", "memory", "1023Mi", "1Gi"),
        ("gpu-count", "2", "nvidia.com/gpu", "2", "3"),
    ],
)
def test_an_instance_must_be_large_enough(prefix, trait, size, resource, fits, too_much):
    sized = pool(allows={prefix + trait: size})
    found = [sized.obstacle(read_amounts({resource: amount}), Placement()) for amount in (fits, too_much)]
    assert found == [None, f"allows no instance with room for {too_much} of {resource}"]


@pytest.mark.parametrize(("category", "has_gpus"), [("g", True), ("gr", True), ("p", True), ("m", False)])
def test_only_some_categories_have_gpus(category, has_gpus):
    assert (
        pool(allows={"karpenter.k8s.aws/instance-category": category}).ceiling("nvidia.com/gpu") is None
    ) is has_gpus


@pytest.mark.parametrize(
    ("limits", "obstacle"),
    [
        ({"cpu": 1}, "is limited to 1 of cpu and the Pod needs 2"),
        ({"memory": 0}, "has a limit of zero"),
        ({"nodes": 0}, "has a limit of zero"),
    ],
)
def test_the_limits_of_a_pool(limits, obstacle):
    assert pool(limits=limits).obstacle(read_amounts({"cpu": 2}), Placement()) == obstacle


def test_obstacles_are_named_nearest_first_and_like_nodes_once():
    nodes = (node("small", 1), node("a", 2), node("b", 2), node("tainted", 9, ["mine"]))
    words = describe_obstacles(Supply(nodes, (pool(limits={"cpu": 1}),)), read_amounts({"cpu": 3}), Placement())
    assert words.split("; ") == [
        "NodePool p is limited to 1 of cpu and the Pod needs 3",
        "node tainted has the taint mine:NoSchedule",
        "node a (like 1 more) has 2 of cpu and the Pod needs 3",
        "node small has 1 of cpu and the Pod needs 3",
    ]
    pools = tuple(pool(name=name) for name in "abcd")
    words = describe_obstacles(Supply(nodes, pools), {}, selecting("team"))
    assert words.endswith(f"NodePool d does not allow team=x{UNKNOWN}; and 1 more such reasons")
    assert describe_obstacles(Supply(nodes[:1]), {}, selecting("team")) == "node small does not match team=x"


@pytest.mark.parametrize(
    ("conditions", "can_hold"),
    [
        ("Gt 1,Lt 3", True),
        ("Gt 1,Lt 2", False),
        ("Gt 1", True),
        ("Lt 1", True),
        ("Gte 2,Lte 2", True),
        ("NotIn a,Exists", True),
        ("Exists,DoesNotExist", False),
        ("Gt a", False),
    ],
)
def test_whether_conditions_on_one_label_can_all_hold(conditions, can_hold):
    parts = (each.split() for each in conditions.split(","))
    assert can_all_hold(Requirement("k", operator, tuple(values)) for operator, *values in parts) is can_hold


def test_conditions_and_taints_in_words():
    found = Requirement("k", "In", ("a", "b")), Requirement("k", "Exists"), Taint("k", "v", "NoExecute")
    assert [*map(str, found)] == ["k In a, b", "k Exists", "k=v:NoExecute"]


@pytest.mark.parametrize(
    ("toleration", "is_covered"),
    [
        ({"key": "k", "value": "v"}, True),
        ({"key": "k"}, False),
        ({"key": "j", "operator": "Exists"}, False),
        ({"operator": "Exists", "effect": "NoSchedule"}, False),
        ({"operator": "Exists", "effect": "NoExecute"}, True),
    ],
)
def test_which_taints_a_toleration_covers(toleration, is_covered):
    taints = [Taint("k", "v", "NoExecute"), Taint("soft", "", "PreferNoSchedule")]
    assert Placement.from_json({"tolerations": [toleration]}).untolerated(taints) == ([] if is_covered else taints[:1])


def test_every_pod_tolerates_a_node_that_is_briefly_away():
    taints = [Taint(f"node.kubernetes.io/{key}", "", "NoExecute") for key in ("not-ready", "unreachable")]
    assert DEFAULT_TOLERATIONS.untolerated(taints) == []


def test_the_api_server_takes_pod_level_requests_from_the_containers_before_the_limits():
    limits = {"cpu": 4, "memory": "4Gi", "hugepages-2Mi": "4Mi"}
    requests = {"cpu": 1, "memory": "1Gi", "hugepages-2Mi": "2Mi"}
    pod = PodSpec.from_json({"containers": [{"resources": {"requests": requests}}], "resources": {"limits": limits}})
    assert as_strings(pod_requests(as_created(pod, None, ChargeContext()))) == {
        "cpu": "1",
        "memory": "1Gi",
        "hugepages-2Mi": "4Mi",
    }
    assert pod.containers[0].name == "containers[0]"


def test_the_tightest_bounds_of_all_limit_ranges_count():
    items = [{"type": "Pod", "min": {"memory": least}, "max": {"cpu": most}} for least, most in ((1, 2), (3, 4))]
    assert LimitRanges.from_json([{"spec": {"limits": items}}]).pod_bounds.violations(
        read_amounts({"cpu": 3, "memory": 2})
    ) == [
        "3 of cpu, above the LimitRange maximum of 2",
        "2 of memory, below the LimitRange minimum of 3",
    ]


def affinity(**term):
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    }


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        *(
            ({key: 1}, key)
            for key in ("containers", "initContainers", "resources", "overhead", "runtimeClassName", "nodeSelector")
        ),
        *(({"containers": [{key: 1}]}, key) for key in ("name", "restartPolicy", "requests", "limits", "resource")),
        *(({"tolerations": [{key: 1}]}, key) for key in ("key", "operator", "value", "effect")),
        ({"resourceClaims": [{"resourceClaimTemplateName": 1}]}, "resourceClaimTemplateName"),
        ({"resources": {"request": {}}}, "request"),
        (affinity(matchFields=[{"key": 1, "operator": "In"}]), "key"),
        (affinity(matchExpressions=[{"key": "k", "operator": "Is"}]), "operator"),
        (affinity(matchExpressions=[{"key": "k", "operator": "In", "values": 1}]), "values"),
    ],
)
def test_a_malformed_field_of_a_pod_spec_is_named(spec, field):
    (fault,) = pod_spec_faults({"containers": [{"name": "main"}]} | spec, "spec")
    assert field in fault


def test_every_operator_of_kubernetes_is_taken():
    operators = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
    spec = affinity(matchExpressions=[{"key": "k", "operator": each} for each in operators])
    assert [*pod_spec_faults(spec | {"containers": [{"name": "main"}], "resources": {"claims": []}}, "spec")] == []
