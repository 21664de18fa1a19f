"""The usage report's rules, its CSV, and a Prometheus that fails."""

import csv
import io
import json
from datetime import datetime

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.usage.report import usage_csv, usage_lines
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.usage.rules.totals import Totals
from ansible_collections.gatehouse.kueue.plugins.module_utils._prometheus.client import (
    Prometheus,
    PrometheusError,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._prometheus.rules.period import Period, timestamp
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.dashboard import SHIPPED, dashboard
from tests.support.scripted_server import CUT, DROP, STALL, ScriptedServer

NOW = datetime.fromisoformat("2026-03-10T12:00:30Z").timestamp()
HOUR = Period.parse("1h", "", "", NOW)
ANSWER = {"status": "success", "data": {"result": [{"metric": {}, "value": [0, "7"]}]}}


@pytest.mark.parametrize(
    ("length", "start", "end", "meant"),
    [
        ("7d", "", "", ("2026-03-03T12:00:00Z", "2026-03-10T12:00:00Z", 60_000)),
        ("1h30m", "", "", ("2026-03-10T10:30:30Z", "2026-03-10T12:00:30Z", 5000)),
        ("2w", "", "2026-03-01", ("2026-02-15T00:00:00Z", "2026-03-01T00:00:00Z", 60_000)),
        ("7d", "2026-03-01", "2026-04-01", ("2026-03-01T00:00:00Z", "2026-03-10T12:00:00Z", 60_000)),
        ("7d", "2026-03-10 13:00:00+01:00", "", ("2026-03-10T12:00:00Z", "2026-03-10T12:00:30Z", 200)),
    ],
)
def test_a_period_as_people_give_it(length, start, end, meant):
    period = Period.parse(length, start, end, NOW)
    assert (timestamp(period.start_ms), timestamp(period.end_ms), period.step_ms) == meant


@pytest.mark.parametrize(
    ("length", "start", "end", "words"),
    [
        *((length, "", "", "period is .* with its unit") for length in ("7", "0d", "-1d", "1.5h", "1y", "")),
        ("401d", "", "", "over 400 days"),
        ("7d", "2026-03-01T09:00", "", "start is .* with its zone"),
        ("7d", "", "2026-02-30", "end is .* Give a day"),
        ("7d", "", "0001-01-01", "end is .* Give a day"),
        ("7d", "2026-03-11", "", "before 2026-03-10T12:00:30Z"),
    ],
)
def test_a_bad_period_is_named(length, start, end, words):
    with pytest.raises(InvalidInput, match=words):
        Period.parse(length, start, end, NOW)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 10 * 86_400))
def test_the_parts_of_a_period_have_each_reading_once(seconds):
    period = Period.parse(f"{seconds}s", "", "", NOW)
    assert [reading for part in period.parts() for reading in part.readings] == [*period.readings] != []


@pytest.mark.parametrize(
    ("buckets", "bound"),
    [
        ({}, None),
        ({"1": 9, "2.5": 9, "+Inf": 10}, 1),
        ({"1": 8, "2.5": 10, "+Inf": 10}, 2.5),
        ({"1": 4, "1.0": 5, "+Inf": 10}, 1),
        ({"1": 0, "40960": 8, "+Inf": 10}, None),
    ],
)
def test_the_bound_on_nine_in_ten_waits(buckets, bound):
    assert Totals(wait_buckets=buckets).as_result("q", 1)["p90_wait_at_most_seconds"] == bound


def report_on(name):
    period = {"start": "2026-03-01T00:00:00Z", "end": "2026-03-02T00:00:00Z", "coverage": 0, "gaps": []}
    period |= {"by": [], "rows": [], "total": None, "unused_prices": []}
    return period | {"prometheus_url": "", "labels": {}, "csv": None, "queues": [Totals().as_result(name, 1)]}


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((name, name) for name in ("hawk-runners", "team-1", "e5", "marketing-2", "may", 'a,"b"')),
        *((name, f"'{name}") for name in ("1e5", "007", "2024-01", "1.10", "true", "mar-1", "sept2", "june-2024")),
        *((name, f"'{name}") for name in ("=1+1", "+1", "-1", "@SUM(A1)", " =1", "\uff1d1")),
        ("\t=1", "' =1"),
        ("\r=1", "'\\r=1"),
        ("a;=1\n=2", "a =1 =2"),
    ],
)
def test_a_name_stays_text_in_the_csv(name, cell):
    (row,) = csv.DictReader(io.StringIO(usage_csv(report_on(name))))
    assert (row["queue"], row["gpu_hours"]) == (cell, "")


def test_the_table_shows_unknown_hours_and_obeys_no_name():
    lines = usage_lines({"staging": report_on("\x1b[2J")})
    assert "\\x1b[2J unknown - unknown - 0%" in [" ".join(line.split()) for line in lines]


def test_each_block_of_figures_names_its_hosts():
    lines = usage_lines({"staging": report_on("a"), "prod": report_on("b"), "dev": report_on("a")})
    assert [line for line in lines if line.startswith("For ")] == ["For staging, dev:", "For prod:"]


def test_the_shipped_dashboard_has_the_reports_queries():
    assert json.loads(SHIPPED.read_text()) == dashboard(), "python3 -m lab run python -m tests.support.dashboard"


def client(url, **more):
    return Prometheus(url, **{"timeout": 30} | more)


@pytest.mark.parametrize(
    ("url", "more", "words"),
    [
        *((url, {}, "not a plain") for url in ("prometheus:9090", "file:///hush", "http://[", "http://a:hush")),
        *((url, {}, "not a plain") for url in ("https://me:hush@example.org", "https://example.org/?key=hush")),
        ("https://example.org", {"token": "hush", "username": "me"}, "one of them"),
        ("https://example.org", {"password": "hush"}, "without prometheus_username"),
        ("https://example.org", {"token": "hush\nhush"}, "line break"),
        *((f"http://{host}", {"token": "hush"}, "in clear") for host in ("example.org", "10.0.0.1", "localhost.org")),
        ("HTTP://example.org", {"username": "me", "password": "hush"}, "in clear"),
        ("http://example.org", {"aws_region": "eu-west-1"}, "in clear"),
        ("https://example.org", {"aws_region": "Ireland"}, "Give a region"),
        ("https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-1", {"token": "hush"}, "only AWS credentials"),
        ("https://example.org", {"ca_cert": "absent.pem"}, "no such file"),
    ],
)
def test_a_bad_connection_is_named_without_its_secret(url, more, words):
    (fault,) = client(url, **more).faults()
    assert words in fault
    assert "hush" not in fault


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ScriptedServer() as scripted:
        yield scripted


def test_a_token_for_loopback_goes_to_no_proxy_and_follows_no_redirect(server, monkeypatch):
    with ScriptedServer() as elsewhere:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", elsewhere.url)
        server.script((307, "", {"Location": elsewhere.url}))
        prometheus = client(server.url, token="hush")
        assert [*prometheus.faults()] == []
        with pytest.raises(PrometheusError, match="a redirect"):
            prometheus.at_end("up", HOUR)
    assert (len(server.requests), elsewhere.requests) == (1, [])


@pytest.mark.parametrize("fault", [DROP, CUT, (503, "busy")])
def test_a_passing_fault_is_outlasted(server, fault):
    server.script(fault, (200, ANSWER))
    assert client(f"{server.url}/prefix/").at_end("up", HOUR) == [({}, 7)]
    assert server.requests[-1].path == "/prefix/api/v1/query"


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([(503, "busy")] * 3, "answered 503"),
        ([STALL], "did not answer in 1 seconds"),
        ([(403, "no")], "403. Check kueue_usage_prometheus_token"),
        ([(302, "", {"Location": "/login"})], "a redirect"),
        ([(404, "no")], "before /api/v1"),
        ([(422, {"status": "error", "error": "too many samples"})], "422: too many samples"),
        ([(200, "<html>")], "not Prometheus' answer"),
        ([(200, ANSWER | {"warnings": ["a store is down"]})], "incomplete: a store is down"),
    ],
)
def test_a_failed_or_partial_answer_is_an_error(server, steps, words):
    server.script(*steps)
    with pytest.raises(PrometheusError, match=words):
        client(server.url, timeout=1 if STALL in steps else 30).at_end("up", HOUR)
    assert len(server.requests) == len(steps)
