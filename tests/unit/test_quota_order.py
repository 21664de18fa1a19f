"""The order in which quotas are written, judged at every state on the way."""

import random
from collections import Counter

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import merged
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import CLUSTER_QUEUE, COHORT, Key
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.queues.objects import queue_object
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.queues.order import QuotaOrder
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.review.edits import quota_edits
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import ClusterQueue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cohorts import (
    Cohort,
    empty_accounts,
    sharing_faults,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.applied_budget import last_applied

from tests.support.teams import quotas, written

SLOTS = [("plain", "cpu"), ("plain", "pods")]


def declared(name, cohort=None, **amounts):
    """A ClusterQueue as kueue_queues leaves it."""
    spec = {"namespaceSelector": {"matchLabels": {"team": name}}, "resourceGroups": [quotas("plain", **amounts)]}
    wanted = ClusterQueue.from_json(written("ClusterQueue", name, cohortName=cohort, **spec))
    return merged({"metadata": {"name": name}}, queue_object(wanted, "plain"))


def random_objects(rng, cohort_of):
    def amount(cohort):
        nominal = rng.randint(0, 6)
        limits = {"borrowingLimit": rng.randint(0, 4), "lendingLimit": rng.randint(0, nominal)}
        return {"nominalQuota": nominal} | {key: each for key, each in limits.items() if cohort and rng.random() < 0.3}

    pool = written("Cohort", "left", resourceGroups=[quotas("plain", cpu=rng.randint(0, 4))])
    return {Key(COHORT, "left"): pool} | {
        Key(CLUSTER_QUEUE, name): rng.choice(
            [declared(name, cohort, cpu=amount(cohort), pods=amount(cohort))] * 6 + [None]
        )
        for name, cohort in cohort_of.items()
    }


def room(objects):
    """The most that each queue, and each cohort, can have of each resource."""
    queues = {
        key.name: ClusterQueue.from_json(obj) for key, obj in objects.items() if obj and key.resource is CLUSTER_QUEUE
    }
    accounts = empty_accounts(queues, [Cohort.from_json(objects[Key(COHORT, "left")])])
    found = Counter()
    for name, account in accounts.items():
        assert [*sharing_faults(queues[name].groups, name, has_parent=bool(queues[name].cohort))] == []
        for slot in SLOTS:
            found[name, slot] = account.available(slot, if_empty=True)
            found[queues[name].cohort or name, "in all", slot] = account.root.quota[slot]
    return found


@pytest.mark.parametrize("seed", range(200))
def test_h9_each_state_on_the_way_admits_no_more_than_the_first_or_the_last(seed):
    rng = random.Random(seed)
    homes = {name: rng.choice(["left", "left", "right", None]) for name in "abcd"}
    moves = {rng.choice("abcd"): rng.choice(["left", "right", None])}
    before, after = random_objects(rng, homes), random_objects(rng, homes | moves)
    changed = {key: obj for key, obj in after.items() if obj != before[key]}
    state, first, last = dict(before), room(before), room(after)

    for key, obj in QuotaOrder(before, dict(sorted(changed.items(), key=lambda item: item[1] is None))).steps:
        state[key] = obj
        present = room(state)
        # What a queue that is about to go could borrow counts in its cohort's total.
        assert [place for place in last if present[place] > max(first[place], last[place])] == [], key.name
        if obj and key.resource is CLUSTER_QUEUE:
            live = ClusterQueue.from_json(obj)
            assert [*quota_edits(live, last_applied(obj), ClusterQueue.from_json(before[key] or obj))] == []
    assert state == after


def test_h9_one_queue_that_loses_and_gains_is_cut_ahead_only_if_another_gains():
    first, second = Key(CLUSTER_QUEUE, "a"), Key(CLUSTER_QUEUE, "b")
    before = {first: declared("a", cpu=4, pods=1), second: declared("b", cpu=1, pods=4)}
    after = {first: declared("a", cpu=1, pods=4), second: declared("b", cpu=4, pods=1)}

    def amounts(changed):
        steps = QuotaOrder(before, changed).steps
        return [(key.name, *map(str, ClusterQueue.from_json(obj).budget.values())) for key, obj in steps]

    assert amounts(after) == [("a", "1", "1"), ("b", "1", "1"), ("a", "1", "4"), ("b", "4", "1")]
    assert amounts({first: after[first]}) == [("a", "1", "4")]
