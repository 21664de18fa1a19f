"""Which flavors work gets, and with how many Pods."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.fit import misfit
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.flavors import Flavor
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.workload_info import Growth

from tests.support.scheduling import (
    ANY,
    LOWER,
    STRICT,
    TAKES_BACK_LOWER,
    cohort,
    demand,
    group,
    info,
    kueue,
    outcomes,
    pod_set,
    queue,
    queue_model,
    settled,
)
from tests.support.teams import quotas

TRY_NEXT, MAY_STOP = "TryNextFlavor", "MayStopSearch"
LABELLED = {name: Flavor(name, {"nodeLabels": {"pool": name}}) for name in "fg"}
TAINTED = {"cards": Flavor("cards", {"nodeTaints": [{"key": "gpu", "effect": "NoSchedule"}]})}


def holder(name, flavor, cpus, priority=0):
    pinned = demand(pod_set(cpus, spec={"nodeSelector": {"pool": flavor}}))
    return info(name, pinned, priority, since=1, holds={(flavor, "cpu"): cpus * 1000})


def chosen(fungibility, mine, theirs, running, version="0.19.2"):
    """The flavor that 2 CPUs of high priority get in the queue `a`, and who is evicted for that."""
    model = queue_model(
        flavors=LABELLED,
        setup=kueue(version),
        a=queue([group(**mine)], "all", preemption=LOWER | TAKES_BACK_LOWER, flavorFungibility=fungibility),
        b=queue([group(**theirs)], "all"),
    )
    admitted, evicted = settled(model, [*(holder(*each) for each in running), info("a9", 2, 9)])
    return "".join(admitted.get("a9", ())), evicted


@pytest.mark.parametrize(("option", "flavor"), [(None, "f"), (MAY_STOP, "f"), (TRY_NEXT, "g")])
def test_when_can_borrow(option, flavor):
    assert chosen({"whenCanBorrow": option}, {"f": 0, "g": 2}, {"f": 2}, []) == (flavor, "")


@pytest.mark.parametrize(("option", "wanted"), [(None, ("g", "")), (TRY_NEXT, ("g", "")), (MAY_STOP, ("f", "a1"))])
def test_when_can_preempt(option, wanted):
    assert chosen({"whenCanPreempt": option}, {"f": 2, "g": 2}, {"f": 0}, [("a1", "f", 2)]) == wanted


@pytest.mark.parametrize("order", ["fg", "gf"])
@pytest.mark.parametrize(
    ("preference", "wanted"),
    [(None, ("f", "")), ("BorrowingOverPreemption", ("f", "")), ("PreemptionOverBorrowing", ("g", "a1"))],
)
def test_the_preference_between_borrowing_and_preempting(preference, wanted, order):
    fungibility, mine = {"whenCanBorrow": TRY_NEXT, "preference": preference}, {"f": 0, "g": 2}
    assert chosen(fungibility, {name: mine[name] for name in order}, {"f": 2}, [("a1", "g", 2)]) == wanted


@pytest.mark.parametrize(("version", "flavor"), [("0.18.4", ""), ("0.18.5", "f"), ("0.19.0", ""), ("0.19.1", "f")])
def test_older_releases_prefer_a_flavor_in_which_nothing_can_be_preempted(version, flavor):
    fungibility = {"whenCanBorrow": TRY_NEXT, "preference": "PreemptionOverBorrowing"}
    assert chosen(fungibility, {"f": 0, "g": 2}, {"f": 2, "g": 0}, [("b1", "g", 2, 99)], version) == (flavor, "")


def test_taking_quota_back_goes_before_preempting_its_own_work():
    running = [("a1", "f", 2), ("b1", "g", 2)]
    assert chosen({}, {"f": 2, "g": 2}, {"f": 0, "g": 0}, running) == ("g", "b1")


def test_of_two_equal_flavors_the_first_is_chosen():
    assert chosen({}, {"f": 2, "g": 2}, {"f": 0}, [("a1", "f", 2), ("a2", "g", 2)]) == ("f", "a1")


def test_a_flavor_in_which_nothing_can_be_preempted_never_stops_the_search():
    assert chosen({"whenCanPreempt": MAY_STOP}, {"f": 2, "g": 2}, {"f": 0}, [("a1", "f", 2, 99)]) == ("g", "")


@pytest.mark.parametrize(
    ("pod_sets", "wanted"),
    [
        ([pod_set(1), pod_set(1)], {"f": 2}),
        ([pod_set(2), pod_set(1)], {"f": 2, "g": 1}),
        ([pod_set(1), pod_set(2, spec={"nodeSelector": {"pool": "f"}})], {"g": 1, "f": 2}),
        ([pod_set(2), pod_set(2), pod_set(1)], None),
    ],
    ids=["together", "apart", "at the second try", "never"],
)
def test_pod_sets_take_their_flavors_in_turn(pod_sets, wanted):
    model, waiting = queue_model(flavors=LABELLED, a=queue([group(f=2, g=2)])), info("a1", demand(*pod_sets))
    assert settled(model, [waiting])[0].get("a1") == wanted
    assert (misfit(model.queues["a"], waiting.demand) is None) == (wanted is not None)


@pytest.mark.parametrize(("keeps_scan", "wanted"), [(False, "b1"), (True, "")])
def test_a_head_that_is_overtaken_can_go_on_with_its_next_flavor_and_miss_its_chance(keeps_scan, wanted):
    model = queue_model(
        flavors=LABELLED,
        a=queue([group(f=2, g=0)], "all"),
        b=queue([group(f=2, g=0)], "all", preemption=LOWER),
    )
    infos = [holder("b1", "f", 2), info("a1", 2), info("b2", 2, 9)]
    assert settled(model, infos, keeps_scan=keeps_scan)[1] == wanted


@pytest.mark.parametrize(
    ("cpus", "preemption", "wanted"),
    [
        (30, {}, ({"a2": {"f": 20}}, "")),
        (23, {}, ({"a2": {"f": 19}}, "")),
        (9, {}, ({"a2": {"f": 5}}, "")),
        (8, {}, ({}, "")),
        (6, LOWER, ({"a2": {"f": 6}}, "a1")),
        (4, LOWER, ({}, "")),
    ],
)
def test_partial_admission_gives_as_many_pods_as_fit_or_can_be_made_room_for(cpus, preemption, wanted):
    infos = [info("a1", 4, since=1), info("a2", demand(pod_set(1, 20, minCount=5)), 9)]
    assert settled(queue_model(a=queue(cpus, preemption=preemption)), infos) == wanted


def test_partial_admission_takes_from_each_pod_set_in_proportion():
    asked = demand(pod_set(1, 10, minCount=2), pod_set(10, 5, minCount=1), pod_set(100))
    assert [each.count for each in asked.least.pod_sets] == [2, 1, 1]
    assert settled(queue_model(a=queue(136)), [info("a1", asked)])[0] == {"a1": {"f": 136}}


@pytest.mark.parametrize(
    ("usage", "cause", "why"),
    [
        (1, None, None),
        (2, "waiting_for_quota", "It needs 5 of cpu, and a has 4 of 6 free."),
    ],
)
def test_work_that_can_start_with_fewer_pods_is_judged_by_those(usage, cause, why):
    found = misfit(queue_model(a=queue(6, usage=usage)).queues["a"], demand(pod_set(1, 20, minCount=5)))
    wanted = cause and (cause, f"{why} That is with the fewest Pods that it accepts: 5.")
    assert (found and (found.cause.published, found.why)) == wanted


@pytest.mark.parametrize(
    ("requests", "tolerations", "starts"),
    [
        ({"cpu": 1}, [], True),
        ({"cpu": 1, "elsewhere": 0}, [], True),
        ({"cpu": 1, "seats": 0}, [], False),
        ({"cpu": 1, "seats": 0}, [{"operator": "Exists"}], True),
        ({}, [], True),
    ],
)
def test_a_request_of_zero_needs_a_flavor_that_suits_but_no_quota(requests, tolerations, starts):
    model = queue_model(flavors=TAINTED, a=queue([group(f=4), quotas("cards", seats=1)]))
    over_quota = info("a1", 1, since=1, holds={("cards", "seats"): 2})
    waiting = info("a2", demand(pod_set(requests, spec={"tolerations": tolerations})))
    assert outcomes(model, [over_quota, waiting]) == {("a2" if starts else "", "")}


@pytest.mark.parametrize(("version", "wanted"), [("0.19.6", ("", "")), ("0.19.7", ("a9", "a1 a2"))])
def test_older_releases_choose_too_few_victims_for_the_quota_of_pods_and_so_preempt_nobody(version, wanted):
    model = queue_model(setup=kueue(version), a=queue([quotas("f", cpu=9, pods=3)], preemption=LOWER))
    one = {("f", "cpu"): 1000, ("f", "pods"): 1}
    running = [info(f"a{n}", 1, since=n, holds=one) for n in range(3)]
    assert outcomes(model, [*running, info("a9", demand(pod_set(1, 2)), 9)]) == {wanted}


def growing(name, cpus, to, priority=0):
    older = info(f"{name}-old", cpus, priority, since=1, is_superseded=True)
    return [older, info(name, to, priority, at=5, growth=Growth(older, demand(pod_set(to - cpus))))]


@pytest.mark.parametrize(
    ("cpus", "others", "wanted"),
    [
        (4, [], ("a1", "")),
        (4, [("a2", 1, 0, 1)], ("", "")),
        (4, [("a2", 1, -1, 1)], ("a1", "a2")),
        (6, [("a2", 2, -1, None)], ("a1 a2", "")),
        (5, [("a2", 2, -1, None)], ("a1", "")),
        (4, [("a2", 4, 9, None)], ("a2", "a1-old")),
    ],
)
def test_an_elastic_job_needs_only_what_it_lacks(cpus, others, wanted):
    infos = [*growing("a1", 2, 4), *(info(name, cpu, priority, since=since) for name, cpu, priority, since in others)]
    assert outcomes(queue_model(a=queue(cpus, preemption=LOWER)), infos) == {wanted}


def test_an_elastic_job_that_has_grown_holds_it_all_and_is_preempted_whole():
    grown, cut = queue_model(a=queue(4, **STRICT)), queue_model(a=queue(4, preemption=LOWER))
    assert settled(grown, growing("a1", 2, 4)) == ({"a1": {"f": 4}}, "")
    infos = [*growing("a1", 2, 4), info("b1", 1)]
    reclaiming = queue_model(a=queue(3, "all"), b=queue(1, "all", preemption=ANY))
    assert outcomes(reclaiming, infos, [cut]) == {("b1", ""), ("b1", "a1-old"), ("a1 b1", "")}


def test_of_two_flavors_that_both_borrow_the_one_from_the_nearer_cohort_is_chosen():
    mine = queue([group(f=0, g=0)], "left", flavorFungibility={"whenCanBorrow": TRY_NEXT})
    model = queue_model([cohort("left", "top")], a=mine, b=queue([group(g=2)], "left"), c=queue(2, "top"))
    assert settled(model, [info("a1", 2)])[0] == {"a1": {"g": 2}}


def test_a_second_try_goes_on_with_the_very_next_flavor():
    asked = demand(pod_set(1), pod_set(2, spec={"nodeSelector": {"pool": "f"}}))
    model = queue_model(
        flavors=LABELLED | {"h": Flavor("h", {"nodeLabels": {"pool": "h"}})}, a=queue([group(f=2, g=1, h=1)])
    )
    assert settled(model, [info("a1", asked)])[0] == {"a1": {"g": 1, "f": 2}}


def test_a_plan_allows_for_a_head_that_keeps_its_scan_and_for_one_that_does_not():
    model = queue_model(
        flavors=LABELLED, a=queue([group(f=2, g=0)], "all"), b=queue([group(f=2, g=0)], "all", preemption=LOWER)
    )
    assert outcomes(model, [holder("b1", "f", 2), info("a1", 2), info("b2", 2, 9)]) == {("a1", ""), ("a1 b2", "b1")}


@pytest.mark.parametrize(("cpus", "started"), [(4, {"a1 b1"}), (5, {"a1", "a1 b1"}), (6, {"a1", "a1 b1"}), (7, {"a1"})])
def test_in_the_cycle_in_which_an_elastic_job_grows_kueue_may_give_its_quota_away_again(cpus, started):
    model = queue_model(a=queue(5, "all"), b=queue(3, "all"))
    assert {each for each, _preempted in outcomes(model, [*growing("a1", 2, 4), info("b1", cpus, at=9)])} == started
