"""The text status of hundreds of teams."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.report.lines import status_lines

from tests.support.statuses import cluster_of_teams


def shown(lines):
    return [" ".join(line.split()) for line in lines]


def test_500_teams_fit_a_few_screens_with_what_needs_attention_first():
    lines = status_lines([cluster_of_teams(500)])
    assert len(lines) < 120
    assert max(len(line) for line in lines if "kubectl" not in line) <= 68
    text = shown(lines)
    first = text.index("queue admitted waiting fullest") + 1
    assert text[first] == "hawk-team-499 0 0 NOT ACTIVE"
    assert any(line.startswith("- pod_pending: ") for line in text)
    assert "More work needs attention: 91 exceeds_budget." in " ".join(text)


def test_following_the_advice_shows_a_team_in_full():
    report = cluster_of_teams(500)
    assert "name them in kueue_status_queues" in " ".join(shown(status_lines([report])))
    text = shown(status_lines([report], ["team-3", "hawk-team-7", "taem-1"]))
    assert [line.partition(":")[0] for line in text if line.startswith("hawk-")] == ["hawk-team-3", "hawk-team-7"]
    assert "This cluster has no queue taem-1." in text


@pytest.mark.parametrize(("teams", "in_full"), [(10, 10), (11, 0)])
def test_a_few_teams_are_all_shown_in_full(teams, in_full):
    assert shown(status_lines([cluster_of_teams(teams)])).count("In hawk-h100:") == in_full
