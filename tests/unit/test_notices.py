"""What the Event on a waiting job says, and when it is written again."""

from dataclasses import replace

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.finding import Severity
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.names import is_dns_name
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.events import event_name
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.notices.rules import (
    Explanation,
    NoticeMark,
    Urgency,
    urgency,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.causes import Cause
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.jobs import GenericJob
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.work import Work
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.namespaces import NamespaceInfo

NOW, HOUR = 1_800_000_000, 3600
JOB = GenericJob("Job", "vision", "train", "a-uid", "2027-01-01T00:00:00Z")
WORK = Work(JOB, None, NamespaceInfo(), "hawk-vision")
WANTED = NoticeMark(NOW, "the same", 20, {"expected": NOW + 10 * HOUR})


@pytest.mark.parametrize(
    ("present", "expected"),
    [
        ({}, None),
        ({"written_at": NOW - 20 * 60}, None),
        ({"written_at": NOW - 30 * 60}, Urgency.LACKING),
        ({"explanation": "another"}, Urgency.MISLEADING),
        ({"position": 21}, Urgency.SLIGHTLY_OFF),
        ({"position": 25}, Urgency.LACKING),
        ({"position": None}, Urgency.LACKING),
        ({"starts": {"expected": NOW + 11 * HOUR}}, None),
        ({"starts": {"expected": NOW + 13 * HOUR}}, Urgency.LACKING),
        ({"starts": {}}, Urgency.LACKING),
        ({"starts": WANTED.starts | {"latest": NOW + 20 * HOUR}}, Urgency.LACKING),
    ],
)
def test_a_notice_is_written_again_only_if_it_has_changed_or_is_about_to_expire(present, expected):
    assert urgency(Severity.NOTE, WANTED, replace(WANTED, **present)) is expected


def test_a_fault_comes_first_and_is_not_written_twice():
    assert urgency(Severity.ERROR, WANTED, None) is min(Urgency)
    assert urgency(Severity.WARNING, WANTED, None) is Urgency.LACKING
    assert urgency(Severity.ERROR, WANTED, WANTED) is None


@pytest.mark.parametrize(
    "cause",
    [Cause.WAITING_FOR_QUOTA, Cause.WAITING_IN_VAIN, Cause.BEHIND_UNREADY_WORK, Cause.EVICTING, Cause.UNKNOWN],
)
def test_the_words_of_a_finding_that_can_name_other_work_are_not_passed_on(cause):
    finding = cause.because("Job speech/secret is ahead of it.", "delete speech/secret", "kubectl delete job secret")
    assert "secret" not in Explanation.of(WORK, finding).words


def test_a_fault_of_the_job_itself_is_told_with_its_step():
    explanation = Explanation.of(WORK, Cause.EXCEEDS_BUDGET.because("It asks for 9 cpu.", "ask for less", "a command"))
    mark = explanation.marked({"position": None, "starts_in": None}, NOW)
    assert (explanation.reason, explanation.message(mark)) == (
        "ExceedsBudget",
        "exceeds_budget: It asks for 9 cpu. Next: ask for less.",
    )


@pytest.mark.parametrize(
    ("position", "expected", "latest", "ending"),
    [
        (
            3,
            HOUR,
            2 * HOUR,
            "Expected start: about 2027-01-15 09:00 UTC, and by 2027-01-15 10:00 UTC.",
        ),
        (3, None, None, "Position 3 in line. Expected start: unknown."),
        (None, None, HOUR, "hawk-vision. Expected start: by 2027-01-15 09:00 UTC."),
    ],
)
def test_a_start_is_told_as_a_time_of_day(position, expected, latest, ending):
    explanation = Explanation.of(WORK, Cause.WAITING_FOR_QUOTA.because("", ""))
    mark = explanation.marked({"position": position, "starts_in": {"expected": expected, "latest": latest}}, NOW)
    assert explanation.message(mark).endswith(ending)


@pytest.mark.parametrize("name", ["train", "a" * 253, "a" * 62 + ".b", "a" * 62 + "-b"])
def test_an_events_name_is_valid_and_is_its_jobs_alone(name):
    job = JOB._replace(name=name)
    assert is_dns_name(event_name(job))
    assert len({event_name(job), event_name(job._replace(uid="another")), event_name(job, "max_wait")}) == 3
