"""Which clusters of a fleet go through a rollout side by side."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.rollout.agenda import STAGES, Waves
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.rollout.settled import (
    Rehearsal,
    settled_hosts,
    with_one_wave_of,
)

SAME, CHANGES, SKIPPED = {"would_change": False}, {"would_change": True}, {"skipped": True}
OWNER = {"stages": STAGES, "applies_toggle": True, "metric_filter": {}, "live_checks": {"remembered": True}}
OWNER |= dict.fromkeys(("release", "queues", "telemetry", "toggle"), SAME)
CLUSTERS = "staging,dev test mixed,guest east west"
PRODUCTION = {"mixed", "east", "west"}


def waves(text):
    split = [wave.split(",") for wave in text.split()]
    return Waves(hosts=[host for wave in split for host in wave], serial=[*map(len, split)])


@pytest.mark.parametrize(
    ("differences", "is_settled"),
    [
        ({}, True),
        *(({key: result}, False) for key in ("release", "queues", "telemetry", "toggle") for result in (CHANGES, {})),
        ({"telemetry": SKIPPED}, False),
        ({"metric_filter": {"changed": True}}, False),
        ({"live_checks": {"remembered": False}}, False),
        ({"live_checks": SKIPPED}, False),
        ({"stages": ["expand"], "release": SKIPPED, "queues": SKIPPED, "telemetry": {}, "live_checks": {}}, True),
        ({"stages": ["install"], "applies_toggle": False, "toggle": SKIPPED, "live_checks": SKIPPED}, True),
    ],
)
def test_a_host_is_settled_only_if_all_its_work_was_rehearsed_and_changes_nothing(differences, is_settled):
    assert Rehearsal(**OWNER | differences).is_settled == is_settled


@pytest.mark.parametrize(
    ("changing", "regrouped"),
    [
        ("", "staging,dev,test,mixed,guest,east,west"),
        ("dev", "staging,dev test,mixed,guest,east,west"),
        ("test east", "test staging,dev,mixed,guest,west east"),
        ("guest west", "staging,dev,test,east mixed,guest west"),
        ("staging test mixed east west", CLUSTERS),
    ],
)
def test_settled_clusters_share_a_wave_between_the_changes_outside_production_and_those_in_it(changing, regrouped):
    before = waves(CLUSTERS)
    settled = settled_hosts(before, {*before.hosts} - {*changing.split()})
    assert with_one_wave_of(before, settled, PRODUCTION) == waves(regrouped)
