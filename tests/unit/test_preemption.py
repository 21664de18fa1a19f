"""Whom the model of Kueue's scheduler admits first, and whom it evicts."""

from random import Random

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import FINAL_SHARE, INITIAL_SHARE
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cohorts import empty_accounts
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.flavor_assigner import FlavorAssigner
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.headroom import Headroom
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.pending_workloads import (
    PendingWorkloads,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.preemption import within_reach
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.reserving_workloads import (
    ReservingWorkloads,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.workload_info import ReservingWorkload

from tests.support.scheduling import (
    ANY,
    FAIR,
    LOWER,
    NEWER,
    STRICT,
    TAKES_BACK_LOWER,
    cohort,
    demand,
    group,
    info,
    limited,
    names,
    outcomes,
    pod_set,
    queue,
    queue_model,
    scheduler_with,
    settled,
)
from tests.support.teams import quotas

BRANCHES = [cohort("left", "top"), cohort("right", "top")]


def to_borrow(threshold=None):
    return TAKES_BACK_LOWER | {"borrowWithinCohort": {"policy": "LowerPriority", "maxPriorityThreshold": threshold}}


def ones(name, count, priority=0):
    """Running Workloads of one CPU. The one with the highest number is the newest."""
    return [info(f"{name}{n}", 1, priority, since=n) for n in range(1, count + 1)]


@pytest.mark.parametrize(
    ("running", "evicted"),
    [
        ([("a1", 2, 0, 1), ("a2", 2, 1, 2)], "a1"),
        ([("a1", 2, 0, 2), ("a2", 2, 0, 1)], "a1"),
        ([("a1", 2, 0, 1), ("a2", 2, 0, 1)], "a1"),
        ([("a1", 1, 0, 3), ("a2", 1, 0, 2), ("a3", 2, 0, 1)], "a1 a2"),
        ([("a1", 1, 0, 1), ("a2", 3, 9, 1)], ""),
    ],
    ids=["lowest priority", "newest", "by uid", "as many as it takes", "nobody in vain"],
)
def test_the_order_of_candidates(running, evicted):
    infos = [info(name, cpu, priority, since=since) for name, cpu, priority, since in running]
    assert settled(queue_model(a=queue(4, preemption=LOWER)), [*infos, info("a9", 2, 5)])[1] == evicted


def test_work_that_is_evicted_already_is_waited_for():
    infos = [info("a1", 2, since=1, is_evicted=True), info("a2", 2, since=2), info("a9", 2, 5)]
    assert outcomes(queue_model(a=queue(4, preemption=LOWER)), infos) == {("a9", "")}


def test_work_of_another_flavor_is_no_candidate():
    model = queue_model(a=queue([group(f=2), quotas("g", seats=1)], preemption=LOWER))
    seated = info("a1", demand(pod_set({"seats": 1})), -5, since=1, holds={("g", "seats"): 1})
    assert outcomes(model, [seated, info("a2", 2, since=1), info("a3", 2, 9)]) == {("a3", "a2")}


@pytest.mark.parametrize(("at", "wanted"), [(1, ("a2", "a1")), (2, ("", "")), (3, ("", ""))])
def test_only_newer_work_of_equal_priority_is_preempted(at, wanted):
    assert outcomes(
        queue_model(a=queue(4, preemption=NEWER)), [info("a1", 4, at=2, since=3), info("a2", 4, at=at)]
    ) == {wanted}


@pytest.mark.parametrize(
    ("policy", "cpus", "their_priority", "evicted"),
    [
        (ANY, 2, 99, "b5 b6"),
        (ANY, 3, 0, ""),
        (TAKES_BACK_LOWER, 2, 4, "b5 b6"),
        (TAKES_BACK_LOWER, 2, 5, ""),
        (to_borrow(), 3, 4, "b4 b5 b6"),
        (to_borrow(), 5, 4, ""),
        (to_borrow(3), 3, 3, "b4 b5 b6"),
        (to_borrow(3), 3, 4, ""),
        (to_borrow(3), 2, 4, "b5 b6"),
        (to_borrow(99) | ANY, 3, 5, ""),
    ],
)
def test_work_of_other_queues_is_preempted_only_while_they_borrow(policy, cpus, their_priority, evicted):
    model = queue_model(a=queue(2, "all", preemption=policy), b=queue(2, "all"), c=queue(2, "all"))
    assert settled(model, [*ones("b", 6, their_priority), info("a9", cpus, 5)])[1] == evicted


@pytest.mark.parametrize(
    ("own", "cpus", "evicted"),
    [(2, 1, "b4"), (2, 2, "b3 b4"), (2, 3, "a2 b3 b4"), (4, 1, "a4")],
)
def test_borrowers_go_before_its_own_work_unless_it_would_borrow_itself(own, cpus, evicted):
    model = queue_model(a=queue(4, "all", preemption=ANY | LOWER), b=queue(2, "all"))
    assert settled(model, [*ones("a", own), *ones("b", 6 - own), info("a9", cpus, 5)])[1] == evicted


@pytest.mark.parametrize(
    ("cpus", "running", "evicted"),
    [
        (4, {"c": 6}, "c3 c4 c5 c6"),
        (5, {"c": 6}, ""),
        (3, {"b": 3, "c": 3}, ""),
        (2, {"b": 3, "c": 3}, "b3 c3"),
        (2, {"b": 4, "c": 2}, "b3 b4"),
    ],
)
def test_a_branch_takes_its_quota_back_from_another(cpus, running, evicted):
    model = queue_model(BRANCHES, a=queue(2, "left", preemption=ANY), b=queue(2, "left"), c=queue(2, "right"))
    infos = [each for name, count in running.items() for each in ones(name, count)]
    assert settled(model, [*infos, info("a9", cpus)])[1] == evicted


def test_a_queue_that_borrows_within_its_branch_is_safe_from_another():
    model = queue_model(
        BRANCHES, a=queue(2, "left", preemption=ANY), b=queue(0, "left"), c=queue(0, "right"), d=queue(2, "right")
    )
    infos = [info("b1", 2, 5, since=1), info("c1", 2, since=2), info("a9", 2)]
    assert outcomes(model, infos) == {("a9", "b1")}


@pytest.mark.parametrize(
    ("strategies", "theirs", "cpus", "evicted"),
    [
        (FAIR, [1, 1, 1, 1], 2, "b3 b4"),
        (FAIR, [4], 2, "b1"),
        ([FINAL_SHARE], [4], 2, ""),
        ([FINAL_SHARE], [2, 2], 2, "b2"),
        ([INITIAL_SHARE], [1, 3], 1, "b2"),
        ([INITIAL_SHARE], [4], 4, ""),
        (FAIR, [1, 1, 1, 1], 3, ""),
    ],
)
def test_fair_sharing_preempts_by_its_strategies(strategies, theirs, cpus, evicted):
    model = queue_model([cohort("all", cpu=4)], strategies, a=queue(0, "all", preemption=ANY), b=queue(0, "all"))
    running = [info(f"b{n}", cpu, since=n) for n, cpu in enumerate(theirs, 1)]
    assert settled(model, [*running, info("a9", cpus)])[1] == evicted


@pytest.mark.parametrize(
    ("homes", "weight", "evicted"),
    [
        (("top", "top", "top"), 1, "b3"),
        (("top", "top", "top"), 2, "c2"),
        (("left", "right", "left"), 1, "b3"),
        (("left", "left", "right"), 9, "b3"),
    ],
)
def test_fair_sharing_takes_from_the_largest_share(homes, weight, evicted):
    model = queue_model(
        [*BRANCHES, cohort("top", cpu=4)],
        FAIR,
        a=queue(1, homes[0], preemption=ANY),
        b=queue(0, homes[1], fairSharing={"weight": weight}),
        c=queue(0, homes[2]),
    )
    infos = [*ones("b", 3), *ones("c", 2), info("a9", 1)]
    assert settled(model, infos)[1] == evicted


def test_under_fair_sharing_a_queue_takes_back_its_own_quota_whatever_the_shares():
    raw = [group(f=2), quotas("g", seats=0)]
    model = queue_model(
        fair=FAIR, a=queue(raw, "all", preemption=ANY), b=queue([group(f=8), quotas("g", seats=1)], "all")
    )
    seated = info("a1", demand(pod_set({"seats": 1})), since=1, holds={("g", "seats"): 1})
    assert settled(model, [seated, info("b1", 8, since=1), info("b2", 2, since=2), info("a9", 2)])[1] == "b2"


@pytest.mark.parametrize(
    ("fair", "waiting", "started"),
    [
        ((), [("a1", 3, 0, 1), ("b1", 3, 1, 2)], "b1"),
        ((), [("a1", 3, 0, 1), ("b1", 3, 0, 2)], "a1"),
        ((), [("a1", 3, 9, 1), ("b1", 2, 0, 2)], "b1"),
        ((), [("a1", 4, 9, 1), ("b1", 3, 0, 2)], "a1"),
        (FAIR, [("a1", 4, 9, 1), ("b1", 3, 0, 2)], "b1"),
        (FAIR, [("a1", 3, 0, 1), ("b1", 3, 1, 2)], "b1"),
        (FAIR, [("a1", 3, 0, 2), ("b1", 3, 0, 1)], "b1"),
    ],
)
def test_which_of_two_heads_goes_first(fair, waiting, started):
    infos = [info(name, cpu, priority, at=at) for name, cpu, priority, at in waiting]
    assert outcomes(queue_model(fair=fair, a=queue(2, "all"), b=queue(2, "all")), infos) == {(started, "")}


@pytest.mark.parametrize(
    ("mine", "policy", "cpus", "started"),
    [
        (4, {}, 4, ""),
        (4, ANY, 4, "b1"),
        (4, TAKES_BACK_LOWER, 4, ""),
    ],
)
def test_a_strict_head_keeps_its_free_quota_from_borrowers_unless_it_can_take_it_back(mine, policy, cpus, started):
    model = queue_model(a=queue(mine, "all", preemption=policy, **STRICT), b=queue(0, "all"))
    admitted, _evicted = settled(model, [info("a1", 2, since=1), info("a2", cpus), info("b1", 2)])
    assert " ".join(admitted) == started


@pytest.mark.parametrize(("borrowing", "started"), [(None, ""), (3, "b1")])
def test_a_strict_head_that_would_borrow_keeps_no_more_than_its_limit(borrowing, started):
    mine = queue(limited(0, borrowing), "all", preemption=to_borrow(), **STRICT)
    model = queue_model([cohort("all", cpu=5)], a=mine, b=queue(0, "all"))
    infos = [info("a1", 3, 9, since=1), info("a2", 3, 9), info("b1", 2)]
    assert " ".join(settled(model, infos)[0]) == started


def test_work_that_can_never_start_still_takes_a_turn_in_which_others_borrow():
    model, infos = queue_model(a=queue(4, "all"), b=queue(0, "all")), [info("a2", 4), info("b1", 2)]
    assert outcomes(model, infos) == {("a2", "")}
    assert outcomes(model, [*infos, info("a1", 99, 9)]) == {("b1", "")}


def test_the_room_that_a_head_has_made_is_not_taken_by_what_it_evicted():
    model = queue_model(a=queue(4, "all", preemption=ANY), b=queue(0, "all"))
    assert outcomes(model, [info("b1", 2, 9, since=1), info("b2", 2, 9, since=2), info("a1", 3)]) == {("a1", "b1 b2")}


@pytest.mark.parametrize(("is_pod", "wanted"), [(False, {"a1 a2"}), (True, {"a1 a2", "a1"})])
def test_evicted_work_can_preempt_in_its_turn_unless_it_was_a_pod_that_nobody_replaces(is_pod, wanted):
    model = queue_model(flavors={}, a=queue([group(f=3, g=2)], preemption=LOWER))
    running = [info("a1", 2, 5, since=1, is_pod=is_pod), info("a2", 2, since=1, holds={("g", "cpu"): 2000})]
    assert {preempted for _started, preempted in outcomes(model, [*running, info("a3", 3, 9)])} == wanted


@pytest.mark.parametrize(
    ("mine", "theirs", "home", "reached"),
    [
        ({}, LOWER, "all", ""),
        (LOWER, {}, "all", "a1"),
        (TAKES_BACK_LOWER, {}, "all", "b1"),
        (TAKES_BACK_LOWER, {}, None, ""),
        (ANY, {}, "all", "b1 b2"),
        (LOWER | TAKES_BACK_LOWER, ANY, "all", "a1 a2 b1"),
    ],
)
def test_what_the_policies_alone_put_within_reach(mine, theirs, home, reached):
    model = queue_model(a=queue(1, home, preemption=mine), b=queue(1, home, preemption=theirs))
    running = [info(f"{name}{n}", 1, priority, since=1) for name in "ab" for n, priority in ((1, 1), (2, 9))]
    waiting = [info("a8", 1, 0), info("a9", 1, 5), info("z1", 1, 99)]
    assert names(within_reach(model.queues, [*running, *waiting])) == reached


@pytest.mark.parametrize("seed", range(40))
def test_the_quick_bound_never_skips_work_that_would_start_or_preempt(seed):
    rng = Random(seed)

    def some_queue():
        amounts = {
            name: limited(rng.randint(2, 6), rng.choice([None, 3]), rng.choice([None, 1])) for name in ("cpu", "seats")
        }
        policy = rng.choice([{}, LOWER, NEWER]) | rng.choice([{}, ANY, ANY, TAKES_BACK_LOWER, to_borrow()])
        home, weight = rng.choice(["top", "left", "right"]), {"weight": rng.randint(0, 3)}
        return queue([quotas("f", **amounts)], home, preemption=policy, fairSharing=weight)

    def some_work(name, **options):
        cpu, seats = rng.randint(1, 5), rng.randint(0, 3)
        held = {("f", "cpu"): cpu * 1000, ("f", "seats"): seats}
        asked = demand(pod_set({"cpu": cpu, "seats": seats}))
        return info(name, asked, rng.randint(0, 2), at=rng.randint(0, 9), holds=held, **options)

    fair = rng.choice([(), FAIR])
    model = queue_model(BRANCHES, fair, **{name: some_queue() for name in "abcd"})
    accounts = empty_accounts(model.queues, model.cohorts)
    reserving = {account: ReservingWorkloads() for account in accounts.values()}
    for number in range(20):
        work = some_work(f"{rng.choice('aabbcd')}{number}", since=number)
        if (account := accounts[work.cluster_queue]).has_room(work.usage):
            account.add(work.usage)
            reserving[account].add(ReservingWorkload(work, account, work.usage, number))
    for name, account in accounts.items():
        pending, waiting = (
            PendingWorkloads(model.queues[name], account, 0),
            [some_work(f"{name}{n}") for n in range(12)],
        )
        waiting = sorted(filter(model.can_ever_admit, waiting), key=lambda each: each.turn)
        for work in waiting:
            pending.push(work)
        pending.queue_inadmissible_workloads()
        pending.skip(pending.count_hopeless(Headroom(model.queues[name], account, reserving, shares_fairly=bool(fair))))
        skipped = waiting[: waiting.index(pending.head)] if pending.head else waiting
        assigner = FlavorAssigner(model, reserving)
        assert names(each for each in skipped if assigner.assign(pending, each, each.demand).targets != []) == ""


@pytest.mark.parametrize(
    ("policy", "own", "spare", "winner"),
    [
        pytest.param(ANY, 1, 1, "b8", id="the other queue has that cycle to itself"),
        pytest.param({}, 1, 1, "b8", id="also without preemption"),
        pytest.param({}, 2, 0, "a9", id="unless the head keeps its queue's own quota from borrowers"),
    ],
)
@pytest.mark.parametrize("tries_per_class", [0, 1])
def test_a_head_that_does_not_fit_costs_its_queue_a_cycle(policy, own, spare, winner, tries_per_class):
    model = queue_model(a=queue(own, "all", preemption=policy), b=queue(1, "all"), c=queue(spare, "all"))
    running = [info("a1", 1, since=1), info("b1", 1, since=1)]
    waiting = [info("a8", 2, at=1), info("a9", 1, at=2), info("b8", 1, at=3)]
    assert [*settled(model, [*running, *waiting], tries_per_class=tries_per_class)[0]] == [winner]


@pytest.mark.parametrize("fair", [(), FAIR])
@pytest.mark.parametrize("policies", [[{}], [ANY], [{}, ANY, LOWER, TAKES_BACK_LOWER]])
def test_the_quick_bound_does_not_change_who_gets_the_quota(fair, policies):
    def some_work(rng, count, **options):
        times = rng.sample(range(1000), count)
        return [
            info(f"{rng.choice('abc')}{at}", rng.randint(1, 4), rng.randint(0, 1), at=at, **options) for at in times
        ]

    compared = 0
    for rng in map(Random, range(300)):
        queues = {name: queue(rng.randint(2, 5), "all", preemption=rng.choice(policies)) for name in "abc"}
        model, infos = queue_model(fair=fair, **queues), [*some_work(rng, 3, since=1), *some_work(rng, 9)]
        admitted, evicted = settled(model, infos)
        # Timing decides what follows an eviction.
        if not evicted:
            assert settled(model, infos, tries_per_class=0) == (admitted, "")
            compared += len(admitted) > 0
    assert compared > 20


@pytest.mark.parametrize(
    ("policy", "own", "theirs", "cpus", "evicted"),
    [
        (LOWER | ANY, [2], [4], 4, "a1 b1"),
        (LOWER | ANY, [3], [3], 4, "a1 b1"),
        (LOWER | ANY, [2, 2], [2], 2, "a2"),
        (LOWER | ANY, [1, 2], [1, 1, 1], 2, "a2"),
        (LOWER | to_borrow(), [1, 2], [1, 1, 1], 2, "a2"),
        (LOWER | to_borrow(), [2, 1], [2, 1], 1, "b2"),
        (LOWER | to_borrow(), [3], [1, 2], 2, "b2"),
    ],
)
def test_the_order_in_which_preemption_with_and_without_borrowing_is_tried(policy, own, theirs, cpus, evicted):
    model = queue_model(a=queue(4, "all", preemption=policy), b=queue(2, "all"))
    running = [
        info(f"{name}{n}", cpu, since=n)
        for name, sizes in (("a", own), ("b", theirs))
        for n, cpu in enumerate(sizes, 1)
    ]
    assert settled(model, [*running, info("a9", cpus, 5)])[1] == evicted


def test_two_heads_do_not_count_on_the_same_victim():
    model = queue_model(a=queue(2, "all", preemption=ANY), b=queue(2, "all", preemption=ANY), c=queue(0, "all"))
    infos = [info("c1", 2, since=1), info("c2", 2, since=2), info("a1", 2, at=1), info("b1", 2, at=2)]
    assert outcomes(model, infos) == {("a1 b1", "c1 c2")}


def test_room_that_a_preemption_leaves_over_goes_to_the_next_head_of_the_same_cycle():
    model = queue_model(a=queue(4, "all", preemption=LOWER), b=queue(0, "all"), c=queue(1, "all"))
    scheduler = scheduler_with(model, [info("a1", 4, since=1), info("a2", 3, 5), info("b1", 1)])
    assert [each.info.turn.uid for each in scheduler.schedule_until_idle(now=9)] == ["b1", "a2"]


@pytest.mark.parametrize(
    ("policy", "cpus", "is_skipped"), [({}, 1, True), (ANY, 2, False), (ANY, 3, True), (to_borrow(), 3, False)]
)
def test_the_quick_bound_skips_what_could_not_get_its_quota(policy, cpus, is_skipped):
    model = queue_model(a=queue(2, "all", preemption=policy), b=queue(2, "all"))
    scheduler = scheduler_with(model, [*ones("b", 4), info("a1", cpus, 5)], tries_per_class=0)
    steps = scheduler.steps
    scheduler.schedule_until_idle(now=9)
    assert (scheduler.steps == steps) is is_skipped


@pytest.mark.parametrize(
    ("policy", "waiting", "head"),
    [
        (ANY, [("a8", 2, 0, 1)], None),
        (LOWER, [("a8", 3, 5, 1), ("a9", 1, 0, 2)], None),
        (NEWER, [("a8", 1, 0, 9)], None),
        (NEWER, [("a8", 1, 0, 1)], "a8"),
        (NEWER, [("a8", 1, 1, 9)], "a8"),
    ],
)
def test_the_quick_bound_counts_only_the_own_work_that_each_could_preempt(policy, waiting, head):
    model = queue_model(a=queue(2, "all", preemption=policy), b=queue(2, "all"))
    infos = [
        info("a1", 1, at=5, since=1),
        *ones("b", 3),
        *(info(name, cpu, priority, at=at) for name, cpu, priority, at in waiting),
    ]
    scheduler = scheduler_with(model, infos, tries_per_class=0)
    steps = scheduler.steps
    assert names(each.info for each in scheduler.schedule_until_idle(now=9)) == (head or "")
    assert (scheduler.steps < steps) is (head is not None)


@pytest.mark.parametrize(
    ("running", "evicted"),
    [
        ([info("b1", 1, 5, since=1), info("c1", 1, 0, since=1)], "c1"),
        ([info("b1", 1, 0, since=2), info("c1", 1, 0, since=1)], "b1"),
        ([info("b1", 1, 5, since=1, is_evicted=True), info("c1", 1, 0, since=1)], "b1"),
    ],
    ids=["lowest priority", "newest", "evicted already"],
)
def test_between_equal_shares_the_order_of_the_candidates_decides(running, evicted):
    model = queue_model(fair=FAIR, a=queue(2, "all", preemption=ANY), b=queue(0, "all"), c=queue(0, "all"))
    assert settled(model, [*running, info("a9", 1)])[1] == evicted


def test_between_equal_shares_a_cohort_gives_way_before_a_queue():
    model = queue_model(
        BRANCHES, FAIR, a=queue(2, "top", preemption=ANY), b=queue(0, "top"), c=queue(0, "left"), d=queue(0, "right")
    )
    assert settled(model, [info("b1", 1, since=2), info("c1", 1, since=1), info("a9", 1)])[1] == "c1"


def test_the_second_strategy_takes_from_each_queue_once():
    """Both of b's would have to go. The first strategy allows neither, since b would be left with less than a."""
    model = queue_model([cohort("all", cpu=10)], FAIR, a=queue(0, "all", preemption=ANY), b=queue(0, "all"))
    running = [info("b1", 5, since=1), info("b2", 5, since=2)]
    assert [settled(model, [*running, info("a9", cpus)])[1] for cpus in (5, 6)] == ["b2", ""]


def test_a_queue_that_is_at_its_quota_preempts_its_own_work_while_it_borrows():
    model = queue_model(a=queue(1, "all", preemption=LOWER), b=queue(2, "all"))
    assert settled(model, [*ones("a", 3), info("a9", 1, 5)]) == ({"a9": {"f": 1}}, "a3")


def test_more_than_a_queue_can_ever_hold_is_not_preempted_for():
    model = queue_model(a=queue(2, "all", preemption=LOWER | ANY), b=queue(2, "all"))
    assert settled(model, [*ones("a", 4), info("a9", 3, 5)]) == ({}, "")
