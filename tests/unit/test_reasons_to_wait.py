"""The words for work that does not fit, and the reasons for which work that fits can wait all the same."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import ClusterQueue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.demand import (
    estimated_demand,
    outline_of,
    outline_of_growth,
    topology_request,
    without_figures,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.fit import misfit, reason_to_wait
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.flavors import Flavor
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.verdicts import verdict_in
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Workload

from tests.support.scheduling import STRICT, demand, group, limited, pod_set, queue, queue_model
from tests.support.stored import stored
from tests.support.teams import quotas

TAINTED = {"g": Flavor("g", {"nodeTaints": [{"key": "spot", "effect": "NoSchedule"}]})}
RACKS = {"f": Flavor("f", topology_levels=("rack",))}


@pytest.mark.parametrize(
    ("queues", "requests", "why"),
    [
        ({"a": queue(4, usage=3)}, 2, "It needs 2 of cpu, and a has 1 of 4 free."),
        ({"a": queue(4)}, 5, "It needs 5 of cpu, and all that a has is 4."),
        ({"a": queue(4, "all"), "b": queue(2, "all")}, 7, "It needs 7 of cpu, and all that a has or can borrow is 6."),
        (
            {"a": queue(4, "all"), "b": queue(2, "all", 5)},
            2,
            "It needs 2 of cpu, and a has 4 of 4 free, of which 3 is lent to its cohort.",
        ),
        (
            {"a": queue(4, "all", 5), "b": queue(2, "all")},
            2,
            "It needs 2 of cpu, and a has 0 of 4 free, borrows 1 and can borrow 1 more.",
        ),
        (
            {"a": queue(limited(4, 0), "all", 3), "b": queue(2, "all")},
            2,
            "It needs 2 of cpu, and a has 1 of 4 free, borrows 0 and can borrow 0 more, with a borrowing limit of 0.",
        ),
        ({"a": queue(4)}, {"seats": 1, "memory": 1}, "It asks for memory and seats, for which a has no budget."),
        ({"a": queue([group(g=4)])}, 1, "No flavor suits its Pods: flavor g of a has the taint spot:NoSchedule."),
        (
            {"a": queue([group(g=4, e=1, f=4)], usage=3)},
            2,
            "It needs 2 of cpu, and flavor f of a has 1 of 4 free; all that e has is 1; "
            "g has the taint spot:NoSchedule.",
        ),
        (
            {"a": queue([group(h=1, i=1, j=1, k=1, m=1)])},
            2,
            "It needs 2 of cpu, and all that flavor h of a has is 1; all that i has is 1; all that j has is 1; "
            "all that k has is 1; and 1 more flavors refuse it.",
        ),
        (
            {"a": queue([group(f=4), quotas("h", seats=1)], usage=4)},
            {"cpu": 1, "seats": 2},
            "It needs 2 of seats, and all that a has is 1.",
        ),
        (
            {
                "a": queue(
                    [{"flavors": [*quotas("f", cpu=1, seats=9)["flavors"], *quotas("h", cpu=9, seats=1)["flavors"]]}]
                )
            },
            {"cpu": 2, "seats": 2},
            "It needs 2 of cpu, and all that flavor f of a has is 1; all that h has is 1 (seats).",
        ),
    ],
)
def test_why_work_does_not_fit(queues, requests, why):
    assert misfit(queue_model(flavors=TAINTED, **queues).queues["a"], demand(pod_set(requests))).why == why


def test_an_elastic_job_grows_only_in_the_flavor_that_it_runs_in():
    lacking = estimated_demand(outline_of_growth(outline_of([pod_set(1, 5)]), outline_of([pod_set(1, 3)]), ["f"]))
    found = misfit(queue_model(a=queue([group(f=4, h=9)], usage=3)).queues["a"], lacking)
    assert found.why == "It needs 2 of cpu, and flavor f of a has 1 of 4 free; h is not the one that it runs in."


def with_pending(raw, count):
    return raw | {"status": raw["status"] | {"pendingWorkloads": count}}


def said(**condition):
    return {"conditions": [{"type": "QuotaReserved", "status": "False"} | condition]}


@pytest.mark.parametrize(
    ("queues", "status", "reason"),
    [
        ({"a": with_pending(queue(4), 2)}, {}, None),
        ({"a": with_pending(queue(4, **STRICT), 1)}, {}, None),
        ({"a": with_pending(queue(4, **STRICT), 2)}, {}, "It fits, but a admits strictly in order."),
        (
            {"a": queue(4)},
            {"requeueState": {"requeueAt": "2999-01-01T00:00:00Z"}},
            "It was evicted, and Kueue tries it again at 2999-01-01T00:00:00Z.",
        ),
        ({"a": queue(4, "all", 2), "b": with_pending(queue(4, "all"), 1)}, {}, None),
        ({"a": queue(4, "all", 3), "b": queue(4, "all")}, {}, None),
        (
            {"a": queue(4, "all", 3), "b": with_pending(queue(4, "all"), 1)},
            {},
            "It fits only by borrowing, and Kueue first serves other queues of the cohort all.",
        ),
        (
            {"a": queue(4)},
            said(reason="Waiting"),
            "It fits, but Kueue admits nothing until the Pods of all admitted work are ready.",
        ),
        (
            {"a": queue(4)},
            said(reason="WaitingForPodsReady"),
            "It fits, but Kueue admits nothing until the Pods of all admitted work are ready.",
        ),
        (
            {"a": queue(4), "flavors": RACKS},
            said(message="stale"),
            "It fits the quota, and Kueue has yet to find room for it in the topology.",
        ),
        (
            {"a": queue(4), "flavors": RACKS},
            said(message="topology is full"),
            "It fits the quota, and Kueue has yet to find room for it in the topology. Kueue says: topology is full",
        ),
    ],
)
def test_why_work_that_fits_waits(queues, status, reason):
    workload = Workload.of(stored("Workload", "w", spec={"podSets": [pod_set(2)]}, status=status))
    assert reason_to_wait(queue_model(**queues).queues["a"], workload, demand(pod_set(2))) == reason


def test_the_quota_of_a_queue_whose_cohort_was_not_read_may_be_lent_out():
    alone = ClusterQueue.from_json(queue(4, "all") | {"metadata": {"name": "a"}})
    reason = reason_to_wait(alone, Workload.of(stored("Workload", "w", spec={"podSets": []})), demand(pod_set(2)))
    assert reason == "It fits the quota of a, which may be lent out: its cohort all was not read."


def test_a_charge_can_be_worked_out_anew():
    counted = outline_of([pod_set(1, 3, minCount=2)], [{"name": "main", "resources": {"cpu": 9}}])
    assert counted != without_figures(counted) == outline_of([pod_set(1, 3, minCount=2)])


@pytest.mark.parametrize(
    ("word", "asked"),
    [
        ("required", (("rack",), "rack")),
        ("preferred", (("rack",), None)),
        ("slice-required", (("rack",), None)),
        ("unconstrained", ((), None)),
        ("other", None),
    ],
)
def test_the_topology_that_a_pod_template_asks_for(word, asked):
    request = topology_request({"metadata": {"annotations": {f"kueue.x-k8s.io/podset-{word}-topology": "rack"}}})
    assert demand(pod_set(1, topologyRequest=request)).pod_sets[0].topology == asked


@pytest.mark.parametrize(
    ("request_", "levels"),
    [({"podSetSliceSize": 2}, ()), ({"podsetSliceRequiredTopologyConstraints": [{"topology": "rack"}]}, ("rack",))],
)
def test_slices_ask_for_a_topology_too(request_, levels):
    assert demand(pod_set(1, topologyRequest=request_)).pod_sets[0].topology.levels == levels


@pytest.mark.parametrize(
    ("flavors", "pod_sets", "is_final"),
    [("f", 1, True), ("f", 2, True), ("fg", 1, True), ("fg", 2, False), ("fh", 1, False)],
)
def test_kueues_refusal_is_final_if_it_covers_every_flavor_and_no_other_order_could_do_better(
    flavors, pod_sets, is_final
):
    asked, message = (
        demand(*[pod_set(1)] * pod_sets),
        ", ".join(f"insufficient quota for cpu in flavor {name}" for name in "fg"),
    )
    in_queue = queue_model(a=queue([group(**dict.fromkeys(flavors, 1))])).queues["a"]
    assert verdict_in(message, asked).is_final(in_queue, asked) is is_final


def test_an_objection_names_the_container():
    over = {"containers": [{"name": "trainer", "resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}}]}
    assert demand(pod_set(1, spec=over)).objections == ("container trainer requests 2 of cpu, above its limit of 1",)


@pytest.mark.parametrize(("spec", "lacks_devices"), [({}, False), ({"resourceClaims": [{"name": "card"}]}, True)])
def test_devices_are_unknown_until_kueue_has_charged_them(spec, lacks_devices):
    charged = outline_of([pod_set(1, spec=spec)], [{"name": "main", "resources": {"cpu": 1}}])
    assert [estimated_demand(each).lacks_devices for each in (without_figures(charged), charged)] == [
        lacks_devices,
        False,
    ]


def test_devices_of_any_pod_set_count():
    assert demand(pod_set(1, spec={"resourceClaims": [{"name": "card"}]}), pod_set(1, name="other")).lacks_devices
