import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings, read_amounts
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.budget_review.rules.proposal import (
    parse_proposal_terms,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.proposal import propose_budget

BOTH = {"runners": ["jobs-*"], "sandboxes": ["jobs-*-s"]}


@pytest.mark.parametrize(
    ("patterns", "namespace", "role", "queue_key"),
    [
        (BOTH, "jobs-1", None, "runners"),
        (BOTH, "jobs-1-s", None, "sandboxes"),
        (BOTH, "other", "runner", None),
        ({"runners": ["jobs-*"]}, "other", "sandbox", "sandboxes"),
        ({"runners": []}, "other", "runner", None),
        ({}, "other", "database", None),
    ],
)
def test_which_queue_a_namespace_counts_for(patterns, namespace, role, queue_key):
    assert parse_proposal_terms({"namespaces": patterns}).queue_key_of(namespace, role) == queue_key


def test_headroom_is_added_and_rounded_up():
    in_use = read_amounts({"nvidia.com/gpu": 2, "cpu": "8100m", "memory": "10G"})
    assert as_strings(propose_budget(in_use, [], 25)) == {"cpu": "11", "memory": "12Gi", "nvidia.com/gpu": "3"}


def test_a_proposal_is_a_valid_budget_that_holds_each_shape():
    assert as_strings(propose_budget({}, [read_amounts({"cpu": 4})], 50)) == {"cpu": "4", "memory": "1Gi"}


@pytest.mark.parametrize("raw", [{"headroom": 5}, {"headroom_percent": 0.2}, {"namespaces": {"runners": "jobs-*"}}])
def test_malformed_terms_are_refused(raw):
    with pytest.raises(InvalidInput, match=r"^propose\."):
        parse_proposal_terms(raw)
