"""The comparison behind every write."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import merged
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.patches import merge_patch, satisfies, without_nulls
from ansible_collections.gatehouse.kueue.plugins.module_utils._site.bypass.rules import has_bypass, with_bypass
from hypothesis import given, settings
from hypothesis import strategies as st

KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.integers(0, 2) | st.sampled_from("xy"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner | st.none(), max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(KEYS, VALUES | st.none(), max_size=3)


@pytest.mark.parametrize(
    ("live", "wanted", "patch"),
    [
        ({"a": 1, "default": 2}, {"a": 1}, {}),
        ({"a": {"b": 1, "c": 1}}, {"a": {"b": 1, "c": 2}}, {"a": {"c": 2}}),
        ({"a": 1}, {"a": None, "b": None}, {"a": None}),
        ({}, {"a": {"b": None}}, {}),
        ({"a": [{"b": 1, "default": 2}]}, {"a": [{"b": 1}]}, {}),
        ({"a": [{"b": 1, "c": 2}]}, {"a": [{"b": 1, "c": None}]}, {"a": [{"b": 1}]}),
        ({"a": [1, 2]}, {"a": [1]}, {"a": [1]}),
    ],
)
def test_merge_patch(live, wanted, patch):
    assert merge_patch(live, wanted) == patch


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(OBJECTS.map(without_nulls), OBJECTS)
def test_one_patch_is_enough_and_touches_only_what_is_wanted(live, wanted):
    after = merged(live, merge_patch(live, wanted))
    assert satisfies(after, wanted)
    assert merge_patch(after, wanted) == {}
    assert all(after[key] == live[key] for key in live.keys() - wanted.keys())


def test_a_bypass_comes_and_goes_without_touching_others():
    theirs = {"name": "theirs", "expression": "true"}
    own = {"name": "own", "rules": [{"apiGroups": ["kueue.x-k8s.io"]}]}
    original = {"webhooks": [{"name": "work", "rules": [{"apiGroups": ["batch"]}], "matchConditions": [theirs]}, own]}
    both = with_bypass(with_bypass(original, "dev", ["a"]), "dev2", ["b"])
    assert with_bypass(both, "dev", ["a"]) == both
    assert both["webhooks"][1] == own

    one = with_bypass(both, "dev", [])
    assert (has_bypass(one, "dev"), has_bypass(one, "dev2")) == (False, True)
    assert with_bypass(one, "dev2", []) == original


def test_the_most_namespaces_fit_the_api_servers_limits():
    names = [f"{number:063}" for number in range(10_000)]
    (hook,) = with_bypass({"webhooks": [{"rules": [{"apiGroups": ["batch"]}]}]}, "dev", names)["webhooks"]
    assert len(hook["matchConditions"]) <= 64
    assert max(len(condition["expression"]) for condition in hook["matchConditions"]) < 100_000
