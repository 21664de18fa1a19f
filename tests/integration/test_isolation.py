"""Any test runs alone, and one that fails spoils no other."""

import os
import re
import sys

import pytest

from tests.support import isolation
from tests.support.installations import shell

SUITE = """
import pytest
from tests.support.isolation import stage

@pytest.fixture(scope="module")
def cluster():
    print("<up>")
    yield set()
    print("<down>")

@pytest.fixture(scope="module")
def installed(cluster):
    cluster.add("kueue")
    return cluster

@stage
def enrolled(installed):
    installed.add("team")

@pytest.fixture
def broken_set_up(installed):
    installed.add("litter")
    raise RuntimeError

@pytest.fixture
def broken_clean_up(installed):
    yield installed.add("litter")
    raise RuntimeError

{first}

def test_next(installed):
    assert installed == {{"kueue"}}
"""
FIRST_TESTS = {
    "passes": ("def test(installed): pass", {"passed": 2}, 1),
    "is skipped": ("def test(installed): pytest.skip()", {"passed": 1, "skipped": 1}, 1),
    "fails": ("def test(installed): installed.add('litter'); assert False", {"passed": 1, "failed": 1}, 2),
    "fails in its set-up": ("def test(broken_set_up): pass", {"passed": 1, "errors": 1}, 2),
    "fails in its clean-up": ("def test(broken_clean_up): pass", {"passed": 2, "errors": 1}, 2),
    "is marked": ("@pytest.mark.spoils_cluster\ndef test(installed): installed.add('litter')", {"passed": 2}, 2),
    "is at a later stage": ("def test(enrolled): pass", {"passed": 2}, 2),
    "reaches a stage that the next shares": (
        "def test(installed, reach): reach('enrolled')\ndef test_second(enrolled): pass",
        {"passed": 3},
        2,
    ),
}


@pytest.mark.parametrize(("first", "outcomes", "clusters"), FIRST_TESTS.values(), ids=FIRST_TESTS)
def test_the_next_test_gets_a_new_cluster_only_if_the_old_one_may_be_spoilt(pytester, first, outcomes, clusters):
    pytester.makepyfile(SUITE.format(first=first))

    result = pytester.runpytest_inprocess("--capture=no", "--tb=no", plugins=[isolation])

    result.assert_outcomes(**outcomes)
    assert re.findall("<(up|down)>", result.stdout.str()) == ["up", "down"] * clusters


def test_a_test_from_the_middle_of_a_file_passes_alone(tmp_path):
    test = "tests/integration/test_controller.py::test_a_live_run_is_waited_for_and_named"
    command = [sys.executable, "-m", "pytest", test, "-p", "no:cacheprovider", f"--basetemp={tmp_path}"]
    assert " 1 passed" in shell(command, os.environ)
