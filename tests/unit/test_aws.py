"""Which of EC2's quotas bound a cluster, and the time limit on asking."""

import threading

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.deadline import call_within
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.budget_review.rules.ec2_quotas import (
    quota_codes,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.nodes import Node, NodePool, Supply

STANDARD, STANDARD_SPOT, G, G_SPOT, P = "L-1216C47A", "L-34B43A08", "L-DB2E81BA", "L-3819A6DF", "L-417A185B"


def node(instance_type, capacity_type="on-demand", provider_id="aws:///us-east-1a/i-0abc"):
    labels = {"node.kubernetes.io/instance-type": instance_type, "karpenter.sh/capacity-type": capacity_type}
    return Node.from_json({"metadata": {"name": "a", "labels": labels}, "spec": {"providerID": provider_id}})


@pytest.mark.parametrize(
    ("nodes", "codes"),
    [
        ([node("m7i.large"), node("im4gn.large"), node("d3en.xlarge"), node("t3.small", "reserved")], [STANDARD]),
        ([node("c6g.large", "spot"), node("gr6.4xlarge"), node("vt1.3xlarge")], [STANDARD_SPOT, G]),
        ([node("inf2.xlarge"), node("trn1.2xlarge"), node("dl1.24xlarge")], ["L-1945791B", "L-2C3B7624", "L-6E869C2A"]),
        ([node("hpc7g.4xlarge"), node("u7i-12tb.224xlarge")], ["L-F7808C92", "L-43DA4232"]),
        ([node("mac2.metal"), node(""), node("g2-standard-4", provider_id="gce://project/zone/a")], []),
    ],
)
def test_each_family_counts_against_its_own_quota_once(nodes, codes):
    assert quota_codes(Supply(tuple(nodes))) == sorted(codes)


@pytest.mark.parametrize(
    ("operator", "capacity_types", "codes"),
    [("In", None, [G, P]), ("In", ["spot"], [G_SPOT, "L-7212CCBC"]), ("NotIn", None, [])],
)
def test_a_node_pool_without_nodes_counts_for_the_families_that_it_lists(operator, capacity_types, codes):
    wanted = [{"key": "karpenter.k8s.aws/instance-family", "operator": operator, "values": ["g6", "p5"]}]
    if capacity_types:
        wanted.append({"key": "karpenter.sh/capacity-type", "operator": "In", "values": capacity_types})
    pool = NodePool.from_json({"metadata": {"name": "gpus"}, "spec": {"template": {"spec": {"requirements": wanted}}}})
    assert quota_codes(Supply(pools=(pool,))) == sorted(codes)


def test_a_call_that_never_returns_is_given_up():
    released = threading.Event()
    with pytest.raises(TimeoutError):
        call_within(0.01, released.wait)
    released.set()
