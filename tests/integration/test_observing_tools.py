"""What needs a real tool but no cluster: the page in Chromium, the metric filter in moto."""

import os
from datetime import UTC, datetime

import boto3
import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.report.page import status_page
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.guard.rules import EVENT

from lab.environment import tool_environment
from tests.support.ansible import Ansible
from tests.support.browser import in_chromium
from tests.support.reports import hostile_report
from tests.support.servers import moto_server

HOSTILE = "</script><!--<img src=x onerror=alert(1)>\"'&amp;"
TRY_THE_TABLE = """
const texts = (row) => [...row.cells].map((cell) => cell.textContent);
const rows = () => [...document.querySelectorAll("#rows tr")].map(texts);
const header = (name) => [...document.querySelectorAll("th button")].find((button) => button.textContent === name);
const seen = {slowest: 0};
const step = (name, act) => {
  const start = performance.now();
  act();
  seen[name] = {first: rows()[0], count: rows().length, range: document.getElementById("range").innerText};
  seen.slowest = Math.max(seen.slowest, performance.now() - start);
};
step("at first", () => {});
step("by name", () => header("Work").click());
step("next page", () => document.getElementById("next").click());
step("by name, backwards", () => header("Work").click());
step("by priority", () => header("Priority").click());
step("filtered", () => {
  document.getElementById("filter").value = "JOB-9876";
  document.getElementById("filter").dispatchEvent(new Event("input"));
});
seen.bars = [...document.querySelectorAll("figure:first-of-type rect")].map(
  (bar) => Math.round(100 * bar.getBoundingClientRect().width / bar.parentNode.getBoundingClientRect().width));
seen.injected = document.querySelectorAll("img").length;
seen.texts = ["h1", "h2", ".alert", "code"].map((selector) => document.querySelector(selector).textContent);
seen.label = document.querySelectorAll("figure")[1].querySelector("span").title;
return seen;
"""


def test_the_page_with_ten_thousand_workloads_and_hostile_text(tmp_path):
    page = tmp_path / "status.html"
    page.write_text("".join(status_page(*hostile_report(HOSTILE, 10_000, datetime.now(UTC)))))
    shown = in_chromium(page, TRY_THE_TABLE)
    seen = shown["value"]

    assert (shown["console"], shown["requests"], seen["injected"]) == ([], [], 0)
    assert all(HOSTILE in text for text in (*seen["texts"], seen["label"], seen["at first"]["first"][-1]))
    assert seen["bars"] == [75, 25]
    assert (seen["at first"]["count"], seen["at first"]["range"]) == (100, "1 to 100 of 10000")
    steps = ("by name", "next page", "by name, backwards", "filtered")
    assert [seen[step]["first"][0].rpartition("/")[2] for step in steps] == ["job-0", "job-100", "job-9999", "job-9876"]
    assert seen["by priority"]["first"][5] == "-100"
    assert seen["filtered"]["range"] == "1 to 1 of 1"
    assert seen["slowest"] < 5000
    assert page.stat().st_size < 2 * 2**20


@pytest.fixture
def aws(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    with moto_server(tmp_path) as env:
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        yield boto3.Session().client("logs")


def test_the_metric_filter_has_two_dimensions_and_is_written_once(aws, tmp_path):
    def run():
        ansible = Ansible(os.environ | tool_environment(), tmp_path)
        return ansible.playbook("telemetry", "--limit", "dev", kueue_telemetry_cloudwatch_log_group="api").succeeded()

    aws.create_log_group(logGroupName="api")
    assert run().changed
    (found,) = aws.describe_metric_filters(logGroupName="api")["metricFilters"]
    (metric,) = found["metricTransformations"]
    assert found["filterName"] == metric["metricName"] == "kueue_submission_guard_decisions"
    assert found["filterPattern"] == f'{{ $.event = "{EVENT}" }}'
    assert metric["dimensions"] == {"Decision": "$.decision", "Deployment": "$.deployment"}
    assert not run().changed
