"""What a queue can get in a tree of cohorts, and its share there."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cohorts import cycle_above, empty_accounts, way_up

from tests.support.scheduling import cohort, group, limited, queue, queue_model
from tests.support.teams import quotas

CPU = ("f", "cpu")


def accounts(usage, cohorts=(), **queues):
    model = queue_model(cohorts, **queues)
    found = empty_accounts(model.queues, cohorts)
    for name, cpus in usage.items():
        found[name].add({CPU: cpus * 1000})
    return found


@pytest.mark.parametrize(
    ("mine", "theirs", "usage", "now", "if_empty"),
    [
        (4, 6, {"a": 1, "b": 2}, 7, 10),
        (4, 6, {"a": 1, "b": 11}, -2, 10),
        (4, limited(6, lending=2), {}, 6, 6),
        (4, limited(6, lending=2), {"b": 4}, 6, 6),
        (4, limited(6, lending=2), {"b": 5}, 5, 6),
        (4, limited(6, lending=0), {"b": 7}, 3, 4),
        (limited(4, lending=1), 6, {"b": 7}, 3, 10),
        (limited(4, lending=1), 6, {"a": 2, "b": 7}, 1, 10),
        (limited(4, lending=1), 6, {"a": 4, "b": 3}, 3, 10),
        (limited(4, borrowing=1), 6, {"a": 2}, 3, 5),
        (limited(4, borrowing=0), 6, {"b": 9}, 1, 4),
        (limited(4, borrowing=1, lending=1), 6, {}, 5, 5),
        (limited(4, borrowing=1, lending=1), 6, {"a": 1}, 4, 5),
        (limited(4, borrowing=1, lending=1), 6, {"a": 4}, 1, 5),
    ],
)
def test_limits_bound_what_is_lent_and_borrowed(mine, theirs, usage, now, if_empty):
    account = accounts(usage, a=queue(mine, "all"), b=queue(theirs, "all"))["a"]
    assert (account.available(CPU), account.available(CPU, if_empty=True)) == (now * 1000, if_empty * 1000)


@pytest.mark.parametrize(
    ("left", "right", "usage", "now"),
    [
        (1, 2, {}, 14),
        (limited(1, borrowing=3), 2, {"a": 2}, 6),
        (1, limited(2, lending=1), {}, 7),
        (1, limited(2, lending=1), {"b": 8}, 6),
        (1, limited(2, lending=20), {}, 14),
    ],
)
def test_a_cohort_has_quota_and_limits_of_its_own(left, right, usage, now):
    cohorts = [cohort("left", "top", left), cohort("right", "top", right), cohort("childless", "top", 1)]
    assert accounts(usage, cohorts, a=queue(4, "left"), b=queue(6, "right"))["a"].available(CPU) == now * 1000


def test_usage_that_is_given_back_leaves_no_trace():
    found = accounts({"a": 2}, a=queue(limited(4, lending=1), "all"), b=queue(6, "all"))
    with found["a"].holding({CPU: 3000}):
        assert found["b"].available(CPU) == 5000
    assert found["b"].available(CPU) == 7000


def test_a_request_of_zero_has_room_in_a_queue_that_is_over_its_quota():
    account = accounts({"a": 5}, a=queue(4))["a"]
    assert (account.has_room({CPU: 0}), account.has_room({CPU: 1})) == (True, False)


@pytest.mark.parametrize(("cpus", "heights"), [(3, [0, 1, 2]), (4, [1, 2]), (5, [1, 2]), (6, [2]), (11, [2]), (12, [])])
def test_work_borrows_from_the_lowest_cohort_that_has_room(cpus, heights):
    cohorts = [cohort("left", "top", 2)]
    account = accounts({"a": 1}, cohorts, a=queue(limited(4, lending=1), "left"), b=queue(6, "top"))["a"]
    assert [each.height for each in account.with_room(CPU, cpus * 1000)] == heights


@pytest.mark.parametrize(
    ("weight", "usage", "share"),
    [
        (None, {("f", "cpu"): 2000}, (False, 0)),
        (None, {("f", "cpu"): 4000}, (False, 0.25)),
        (None, {("f", "cpu"): 4000, ("g", "cpu"): 3000}, (False, 0.375)),
        (None, {("f", "cpu"): 4000, ("g", "cpu"): 1000}, (False, 0.25)),
        (None, {("f", "cpu"): 4000, ("h", "seats"): 3}, (False, 0.5)),
        (None, {("f", "cpu"): 5000, ("h", "seats"): 2}, (False, 0.375)),
        ("500m", {("f", "cpu"): 4000}, (False, 0.5)),
        (0, {("f", "cpu"): 2000}, (False, 0)),
        (0, {("f", "cpu"): 4000}, (True, 0.25)),
    ],
)
def test_a_share_is_the_largest_part_borrowed_of_any_resource(weight, usage, share):
    groups, weighted = [group(f=2, g=2), quotas("h", seats=1, empty=0)], {"fairSharing": {"weight": weight}}
    account = accounts({}, a=queue(groups, "all", **weighted), b=queue([group(f=2, g=2), quotas("h", seats=3)], "all"))
    account["a"].add(usage)
    assert (account["a"].share(), account["a"].root.share()) == (share, (False, 0))


def test_a_queue_under_a_cycle_has_no_account():
    cohorts = [cohort("x", "y"), cohort("y", "z"), cohort("z", "y"), cohort("low", "top")]
    by_name = {each.name: each for each in cohorts}
    assert (cycle_above("x", by_name), cycle_above("low", by_name)) == (["x", "y", "z", "y"], [])
    assert way_up("low", by_name) == ["low", "top"]
    assert [*accounts({}, cohorts, a=queue(1, "x"), b=queue(1, "low"), c=queue(1))] == ["b", "c"]


@pytest.mark.parametrize(("mine", "theirs", "is_contested"), [(2, 0, False), (0, 1, True), (2, 1, True)])
def test_a_queue_knows_what_it_can_borrow_and_whether_others_wait(mine, theirs, is_contested):
    raw = {"a": queue(0, "all", usage=1), "b": queue("4500m", "all", usage=5)}
    for name, pending in (("a", mine), ("b", theirs)):
        raw[name]["status"]["pendingWorkloads"] = pending
    found = queue_model(**raw).queues["a"]
    assert [str(each["cpu"]) for each in found.quotas[0].reach] == ["4500m", "0"]
    assert found.contested is is_contested
