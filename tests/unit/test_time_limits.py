"""The limits of a queue on how long work runs and waits, as they are written."""

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.durations import exact_duration, parse_duration
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declaration import Declaration
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.time_rules import QueueLimits

from tests.support.docs import example


def limits_of(**entry):
    return Declaration.parse({"queues": {"vision": {"cpu": 4} | entry}}).time_rules.limits.get("vision")


@pytest.mark.parametrize(
    ("entry", "limits"),
    [
        ({}, None),
        ({"max_run_time": None, "limit_services": False}, None),
        ({"max_run_time": "1d12h"}, QueueLimits(129_600, None)),
        ({"max_wait": "90m", "limit_services": "yes"}, QueueLimits(None, 5400, includes_services=True)),
    ],
)
def test_limits_are_read_as_seconds(entry, limits):
    assert limits_of(**entry) == limits


def test_the_manuals_example():
    (entry,) = yaml.safe_load(example("time-limits"))["kueue_queues"].values()
    assert limits_of(**entry) == QueueLimits(12 * 3600, 3 * 86_400)


@pytest.mark.parametrize("value", [3600, "3600", "0s", "", "1.5h", "-1h", "12 hours", "12:00:00", "1H", True, ["1h"]])
@pytest.mark.parametrize("key", ["max_run_time", "max_wait"])
def test_a_limit_needs_a_length_and_its_unit(key, value):
    with pytest.raises(InvalidInput, match=rf"queues.vision.{key}: found .*with its unit, such as 90m"):
        limits_of(**{key: value})


@pytest.mark.parametrize(
    ("entry", "words"),
    [({"max_runtime": "1h"}, "Did you mean max_run_time"), ({"limit_services": True}, "no limit to apply")],
)
def test_a_limit_that_would_do_nothing_is_refused(entry, words):
    with pytest.raises(InvalidInput, match=words):
        limits_of(**entry)


@pytest.mark.parametrize("seconds", [1, 59, 60, 3601, 86_400, 1_234_567])
def test_a_length_is_written_as_it_is_read(seconds):
    assert parse_duration(exact_duration(seconds)) == seconds
