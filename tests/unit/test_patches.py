"""The comparison behind every write."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import merged
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.patches import merge_patch, satisfies, without_nulls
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
