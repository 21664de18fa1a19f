"""Whose turn it is within one ClusterQueue of the model, and which of its running work a policy gives up."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.pending_workloads import (
    PendingWorkloads,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.reserving_workloads import (
    ReservingWorkloads,
    policy_allows,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.workload_info import ReservingWorkload

from tests.support.scheduling import STRICT, info, names, queue, queue_model

CPU = ("f", "cpu")
OR_NEWER = "LowerOrNewerEqualPriority"


def pending_with(*infos, tries=1, **spec):
    model = queue_model(a=queue(4, **spec))
    pending = PendingWorkloads(model.queues["a"], model.empty_accounts()["a"], tries)
    for each in infos:
        pending.push(each)
    pending.queue_inadmissible_workloads()
    return pending


def heads(pending):
    """Turn each head down, and name them in order."""
    found = []
    while pending.head:
        found.append(pending.head.turn.uid)
        pending.requeue_head(())
    return " ".join(found)


@pytest.mark.parametrize(
    ("tries", "tried"), [(0, "a5 a1 a4"), (1, "a5 a1 a4"), (2, "a5 a1 a2 a4"), (20, "a5 a1 a2 a3 a4")]
)
def test_equivalent_workloads_are_turned_down_together_after_some_tries(tries, tried):
    alike = [info(f"a{n}", 1, at=n) for n in (3, 1, 2)]
    pending = pending_with(*alike, info("a4", 2, at=4), info("a5", 1, 9, at=5), tries=tries)
    assert heads(pending) == tried
    pending.queue_inadmissible_workloads()
    assert heads(pending) == tried


def test_nothing_is_tried_before_quota_is_freed():
    model = queue_model(a=queue(4))
    pending = PendingWorkloads(model.queues["a"], model.empty_accounts()["a"], 1)
    pending.push(info("a1", 1))
    assert (pending.head, len(pending)) == (None, 1)


def test_a_strict_queue_keeps_its_head():
    pending = pending_with(info("a1", 9, at=1), info("a2", 1, at=2), **STRICT)
    assert (pending.requeue_head(()), pending.head.turn.uid) == (False, "a1")


@pytest.mark.parametrize(("is_sticky", "order"), [(False, "a1 a2 a3"), (True, "a2 a1 a3")])
@pytest.mark.parametrize("is_quota_freed", [False, True])
def test_evicted_work_does_not_pass_the_head_that_preempted_it(is_sticky, order, is_quota_freed):
    pending = pending_with(info("a2", 2, at=2), info("a3", 3, at=3))
    if is_sticky:
        pending.make_head_sticky()
    pending.push_evicted(info("a1", 1, at=1))
    if is_quota_freed:
        pending.queue_inadmissible_workloads()
    assert heads(pending) == order


def test_a_head_is_sticky_only_until_it_leaves():
    pending = pending_with(info("a2", 2, at=2), info("a3", 3, at=3))
    pending.make_head_sticky()
    pending.pop()
    pending.push_evicted(info("a1", 1, at=1))
    assert heads(pending) == "a1 a3"


def reserving_with(*infos):
    account, reserving = queue_model(a=queue(99)).empty_accounts()["a"], ReservingWorkloads()
    workloads = [ReservingWorkload(each, account, each.usage, each.reserved_at) for each in infos]
    for each in workloads:
        reserving.add(each)
    return reserving, workloads


RUNNING = [
    info("a1", 1, 0, at=9, since=1),
    info("a2", 2, 5, at=4, since=1),
    info("a3", 4, 5, at=5, since=1),
    info("a4", 8, 5, at=6, since=1),
    info("a5", 16, 9, at=9, since=1),
    info("a6", 1, 5, at=7, since=1, holds={("g", "seats"): 1}),
]


@pytest.mark.parametrize(
    ("policy", "preemptible", "cpus"),
    [("Never", "", 0), ("LowerPriority", "a1", 1), (OR_NEWER, "a1 a4 a6", 9), ("Any", "a1 a2 a3 a4 a5 a6", 31)],
)
def test_what_a_policy_gives_up(policy, preemptible, cpus):
    (reserving, _workloads), preemptor = reserving_with(*RUNNING), info("a0", 1, 5, at=5)
    assert names(each for each in RUNNING if policy_allows(policy, preemptor, each)) == preemptible
    assert names(each.info for each in reserving.preemptible(policy, preemptor)) == preemptible
    assert reserving.preemptible_usage(policy, preemptor, CPU) == cpus * 1000


def test_work_gives_its_quota_back_once():
    reserving, (only_of_its_priority, one_of_several, *_others) = reserving_with(*RUNNING)
    for each in (only_of_its_priority, one_of_several):
        assert [reserving.remove(each), reserving.remove(each)] == [True, False]
    assert names(each.info for each in reserving) == "a3 a4 a5 a6"
    assert reserving.preemptible_usage("Any", info("a0", 1), CPU) == 28_000
