"""Which jobs may be removed, and when."""

from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.cleanup.rules import (
    ended_at,
    is_due,
    latest_end,
    parse_job_ids,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.ending.rules import doubt_about
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.job_names import Site
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.runners.job_objects import JobObjects

from tests.support.manifests import namespace

INSTALLED = datetime(2026, 3, 2, 9, tzinfo=UTC)


def job(condition, status="True"):
    return {
        "status": {"conditions": [{"type": condition, "status": status, "lastTransitionTime": "2026-03-02T12:00:00Z"}]}
    }


@pytest.mark.parametrize(
    ("runner", "hour"), [(job("Failed"), 12), (job("Failed", "False"), None), (job("FailureTarget"), None), ({}, None)]
)
def test_a_job_ends_with_its_final_condition(runner, hour):
    assert ended_at(runner) == (hour and INSTALLED.replace(hour=hour))


@pytest.mark.parametrize(("ttl_hours", "hour"), [(None, 20), (1, 19), (24, 9)])
def test_k3_a_job_that_vanished_unseen_ended_as_late_as_it_can_have(ttl_hours, hour):
    stored = {"spec": {"ttlSecondsAfterFinished": ttl_hours * 3600} if ttl_hours else {}}
    assert latest_end(stored, INSTALLED, INSTALLED.replace(hour=20)) == INSTALLED.replace(hour=hour)


@pytest.mark.parametrize(
    ("minutes", "grace", "is_pending", "expected"),
    [(59, 3600, False, False), (61, 3600, False, True), (1, 0, False, True), (1, 0, True, False), (61, 0, True, True)],
)
def test_when_a_release_is_due(minutes, grace, is_pending, expected):
    assert is_due(datetime.now(UTC) - timedelta(minutes=minutes), grace, is_pending=is_pending) is expected


@pytest.mark.parametrize(
    ("ids", "words"),
    [([], "has 0 ids"), (["a"] * 10_001, "has 10001 ids"), ([""], "An id in ids is ''"), (["a.*", "B"], "2 problems")],
)
def test_only_exact_ids_pass(ids, words):
    with pytest.raises(InvalidInput, match=words):
        parse_job_ids(ids, "ids")


def test_a_namespace_that_no_release_made_is_not_reported_as_gone():
    namespaces = {"inspect-x": namespace("inspect-x", {"inspect-ai.metr.org/job-id": "x"})}
    footprint = JobObjects(Site("staging"), "x", None, namespaces, None, lacks_local_queue=False)
    assert "kubectl delete namespace inspect-x" in doubt_about(footprint)
