"""The table of Kueue's versions."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue import versions
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.versions import (
    MINORS_OF_GATE,
    KueueVersion,
    charges_pod_limits,
)


def version(text):
    return KueueVersion.parse(text, "version")


@pytest.mark.parametrize(
    ("gate", "minors"),
    [("PartialAdmission", [17, 18, 19]), ("LendingLimit", [17, 18]), ("ConcurrentAdmission", [18, 19])],
)
def test_a_gate_is_known_from_the_row_that_adds_it_to_the_one_that_removes_it(gate, minors):
    assert [minor for minor in (17, 18, 19) if version(f"0.{minor}.0").knows(gate)] == minors


@pytest.mark.parametrize(("minor", "row"), versions._MINORS.items())
def test_a_row_names_only_gates_that_it_can_have(minor, row):
    assert all(minor in MINORS_OF_GATE[gate] for gate in row.gates_on_by_default)
    assert all(minor - 1 in MINORS_OF_GATE[gate] for gate in row.gates_removed.split())
    assert all(minor - 1 not in MINORS_OF_GATE[gate] for gate in row.gates_added.split())


@pytest.mark.parametrize(("text", "count"), [("0.18.0", 0), ("0.19.0", 1), ("0.19.1", 0)])
def test_a_bug_is_known_until_the_patch_that_fixes_it(text, count):
    assert len(version(text).known_bugs) == count


def test_a_version_that_a_later_release_recorded_charges_pod_limits():
    assert charges_pod_limits("0.99.0")
