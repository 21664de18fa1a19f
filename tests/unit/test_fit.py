"""A ClusterQueue, and whether work fits it."""

from dataclasses import replace

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import read_amounts
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.patches import without_nulls
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.quantity import Quantity
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.review.rules import only_grows, would_strand
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declared import plain_queue
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.shapes import assess, parse_shape
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import ClusterQueue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.demand import Demands, estimated_demand, outline_of
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.fit import misfit
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.flavors import Flavor
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.charge import ChargeContext
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.manifests import pod_spec
from tests.support.stored import cluster_queue

CONCURRENT = {"concurrentAdmissionPolicy": {"migration": {"mode": "RetainFirstAdmission"}}}
FLAVORS = {name: Flavor(name, {"nodeLabels": {"capacity": name}}) for name in ("reserved", "spot")}
EVERY_FIELD = {
    "resourceGroups": [
        {
            "coveredResources": ["memory", "cpu"],
            "flavors": [
                {
                    "name": name,
                    "resources": [
                        {"name": "memory", "nominalQuota": "8Gi", "lendingLimit": "0"},
                        {"name": "cpu", "nominalQuota": "4", "borrowingLimit": "500m"},
                    ],
                }
                for name in ("spot", "reserved")
            ],
        },
        {
            "coveredResources": ["nvidia.com/gpu"],
            "flavors": [{"name": "a100", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": "8"}]}],
        },
    ],
    "cohortName": "research",
    "queueingStrategy": "StrictFIFO",
    "namespaceSelector": {"matchExpressions": [{"key": "team", "operator": "Exists"}]},
    "flavorFungibility": {"whenCanBorrow": "TryNextFlavor"},
    "preemption": {
        "reclaimWithinCohort": "Any",
        "borrowWithinCohort": {"policy": "LowerPriority", "maxPriorityThreshold": 5},
    },
    "admissionChecksStrategy": {"admissionChecks": [{"name": "nodes", "onFlavors": ["spot"]}, {"name": "all"}]},
    "stopPolicy": "Hold",
    "fairSharing": {"weight": "2"},
    "admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"},
    "aFieldOfALaterKueue": {"on": True},
    **CONCURRENT,
}


def test_a_cluster_queue_loses_nothing_of_its_spec():
    queue = ClusterQueue.from_json({"metadata": {"name": "q"}, "spec": EVERY_FIELD})
    assert without_nulls(queue.spec()) == EVERY_FIELD


def pod_set(cpu, count=1, **spec):
    return {"name": "main", "count": count, "template": {"spec": pod_spec(cpu) | spec}}


@pytest.mark.parametrize(
    ("pod_sets", "spec", "cause"),
    [
        ([pod_set("2")], {}, None),
        ([pod_set("3")], {}, "waiting_for_quota"),
        ([pod_set("5")], {}, "exceeds_budget"),  # The two flavors have 6 together.
        ([pod_set("5")], {"cohortName": "lenders"}, "waiting_for_quota"),
        ([pod_set("2", nodeSelector={"capacity": "reserved"})], {}, "waiting_for_quota"),
        ([pod_set("3", nodeSelector={"capacity": "spot"})], {}, "exceeds_budget"),
        ([pod_set("1", nodeSelector={"capacity": "rented"})], {}, "no_matching_flavor"),
        ([pod_set("1", nodeSelector={"zone": "a"})], {}, None),
        ([pod_set("2"), pod_set("1")], {}, None),
        ([pod_set("2"), pod_set("2")], {}, "waiting_for_quota"),
        ([pod_set("3"), pod_set("3")], {}, "exceeds_budget"),  # Each alone would only have to wait.
        ([pod_set("2"), pod_set("1")], CONCURRENT, "waiting_for_quota"),  # A variant has one flavor for both.
        ([pod_set("3"), pod_set("2")], CONCURRENT, "exceeds_budget"),
        ([pod_set("1m", count=11)], {}, "exceeds_budget"),
    ],
)
def test_a_demand_is_held_against_each_flavor(pod_sets, spec, cause):
    quotas = {name: {"cpu": cpu, "memory": "8Gi", "pods": 10} for name, cpu in (("reserved", 4), ("spot", 2))}
    queue = cluster_queue("q", quotas, {"reserved": {"cpu": 3}}, **spec)
    queue, demand = ClusterQueue.from_json(queue, FLAVORS), estimated_demand(outline_of(pod_sets))
    now, if_empty = misfit(queue, demand), misfit(queue, demand, if_empty=True)
    assert (now and now.cause.published) == cause
    assert (if_empty and if_empty.cause.published) == (None if cause == "waiting_for_quota" else cause)


@pytest.mark.parametrize(
    ("with_topology", "asked", "obstacle"),
    [
        (["reserved", "spot"], {"podIndexLabel": "index"}, None),
        (["reserved", "spot"], {"required": "rack"}, None),
        (["reserved", "spot"], {"preferred": "zone"}, "has no topology level zone"),
        (["reserved"], {"podIndexLabel": "index"}, "takes only work that asks for a topology"),
        (["reserved"], {"unconstrained": True}, None),
        (["spot"], {"required": "rack"}, "reserved has no topology"),
    ],
)
def test_a_flavor_with_a_topology_takes_what_asks_for_one_unless_all_have_one(with_topology, asked, obstacle):
    queue = cluster_queue("q", {"reserved": {"cpu": 4, "memory": "8Gi"}, "spot": {"cpu": 0, "memory": "8Gi"}})
    demand = estimated_demand(outline_of([pod_set("1") | {"topologyRequest": asked}]))
    flavors = FLAVORS | {name: replace(FLAVORS[name], topology_levels=("rack", "host")) for name in with_topology}
    found = misfit(ClusterQueue.from_json(queue, flavors), demand)
    assert found is None if obstacle is None else obstacle in found.why


def test_look_alikes_share_a_demand_unless_kueue_counted_otherwise():
    demands = Demands(ChargeContext())
    assert demands.of("a", outline_of([pod_set("1")])) is demands.of("b", outline_of([pod_set("1", hostname="other")]))
    counted = demands.of("a", outline_of([pod_set("1")], [{"name": "main", "resources": {"cpu": "3"}}]))
    assert counted.requests == read_amounts({"cpu": 3})


def queue_of(**budget):
    return plain_queue("q", read_amounts({"memory": "8Gi"} | budget))


@pytest.mark.parametrize(
    ("after", "strands"),
    [
        (queue_of(cpu=4, pods=2), True),
        (queue_of(cpu=4, pods=5), False),
        (queue_of(cpu="499m"), True),
        (queue_of(cpu="500m"), False),
        (plain_queue("q", read_amounts({"cpu": 4})), True),
    ],
)
def test_a_change_strands_what_no_longer_fits_the_empty_queue(after, strands):
    before = queue_of(cpu=4)
    assert would_strand(before, after, estimated_demand(outline_of([pod_set("100m", count=5)]))) is strands
    assert not only_grows(before, after)


budgets = st.fixed_dictionaries({"cpu": st.integers(1, 8)}, optional={"pods": st.integers(0, 8)})


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(budgets, budgets, st.integers(1, 4), st.integers(1, 6))
def test_the_shape_check_the_stranding_check_and_the_cause_agree(before, after, cpu, pods):
    before, after = queue_of(**before), queue_of(**after)
    demand = estimated_demand(outline_of([pod_set(str(cpu), count=pods)]))
    shape = parse_shape(
        {"kind": "Job", "spec": {"parallelism": pods, "template": {"spec": pod_spec(str(cpu))}}}, "shape"
    )
    fitted, fits = (not assess(shape, "q", queue, ChargeContext()).faults for queue in (before, after))

    assert fits == (
        cpu * pods <= after.budget["cpu"].value and pods <= after.budget.get("pods", Quantity.parse(99)).value
    )
    assert fits == (misfit(after, demand) is None)
    assert would_strand(before, after, demand) == (fitted and not fits)
    assert fits or not (fitted and only_grows(before, after))
