"""The usage report from a real Prometheus, on made-up histories that would take the lab hours."""

import csv
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._prometheus.rules.period import timestamp

from lab.environment import tool_environment
from lab.supervisor.credentials import Credentials
from lab.supervisor.ports import LOOPBACK
from tests.support.ansible import Ansible
from tests.support.docs import commands, example
from tests.support.kubectl import eventually
from tests.support.prometheus import Controller, History, counter, prometheus_process

# Longer than one query covers. Most stories take place in its last hour, and are told in minutes of the history.
MINUTES = 780
LAST_HOUR = (720, 780)
PASSWORD, ITS_HASH = "open-sesame", "$2b$04$hYOn9SYDS6CTQn3FHuNkKu8kDZyaw6AcOeN978Bez1Wa5nMU3Zej2"


def tell_stories(history):
    """Each is a cluster of its own, in which work holds 2 of 8 GPUs."""

    def run(cluster, *spans, **more):
        return Controller(history, *spans or [(700, 780)], cluster=cluster, **more).has_queue().uses(2, 8)

    run("first sample").evicts({730: 40})
    run("before the period").evicts({705: 500, 720: 1, 730: 3})
    run("two scrapers", job="ours").evicts({0: 500, 730: 3})
    run("two scrapers", (740, 780), job="the chart's").evicts({0: 500, 730: 3})
    run("two replicas", (700, 750)).evicts({730: 3})
    run("two replicas", (700, 750), instance="second", replica_role="follower").uses(5, 8, flavor="outdated")
    run("two replicas", (748, 780), instance="second", started=None).evicts({748: 4})
    for name, count in (("restart, fewer", 1), ("restart, as many", 3), ("restart, more", 5)):
        run(name, (700, 750)).evicts({730: 3})
        run(name, (750.5, 780), started=750.2).evicts({750.5: count})
    run("same address", (700, 750), pod="old").evicts({730: 3})
    run("same address", (750.5, 780), pod="new", started=750.2).evicts({750.5: 5})
    run("restart, later", (700, 750)).evicts({730: 3})
    run("restart, later", (750.5, 780), started=750.2).evicts({755: 5})
    run("no start times", (700, 750), started=None).evicts({730: 3})
    run("no start times", (750.5, 780), instance="second", started=None).evicts({750.5: 5})

    run("failed scrapes", (700, 740), (743.5, 780)).evicts({705: 500, 742: 3})
    run("outage", (700, 735)).evicts({730: 3})
    run("outage", (765.5, 780), instance="second", started=765).evicts({765: 5})
    run("scraped late", (750.5, 780)).evicts({0: 500, 760: 3})
    Controller(history, (700, 780), cluster="no quota metrics").has_queue().evicts({730: 3})

    production = run("production", (0, 780)).uses(1, 8, flavor="spot").uses(lambda now: 6 * (now > 390), 12, "q", "cpu")
    production.uses(2**30, 2**32, "q", "memory").evicts({1: 1, 720: 2, 721: 4}).evicts({9: 5}, reason="Deactivated")
    production.reports("admission_wait_time_seconds_count", counter({10: 9, 725: 1}))
    production.reports("admission_wait_time_seconds_sum", counter({10: 135, 725: 65}))
    for bound, counts in {"10": {}, "20": {10: 9}, "80": {10: 9, 725: 1}, "+Inf": {10: 9, 725: 1}}.items():
        production.reports("admission_wait_time_seconds_bucket", counter(counts), le=bound)
    Controller(history, (390.5, 780), cluster="production", started=None).has_queue("007").uses(4, 0, "007")
    run('a"b\\{{ 1 }}')


@pytest.fixture(scope="module")
def history():
    history = History(MINUTES)
    tell_stories(history)
    return history


@pytest.fixture(scope="module")
def url(history, tmp_path_factory):
    with history.in_prometheus(tmp_path_factory.mktemp("prometheus")) as prometheus:
        yield prometheus.url


@pytest.fixture
def ansible(tmp_path):
    return Ansible(os.environ | tool_environment() | {"no_proxy": "*"}, tmp_path)


@pytest.fixture
def usage(ansible, history, url):
    """A cluster's report. Its period is long enough to be read once a minute, unless it is the last hour."""

    def ask(cluster, span=(0, MINUTES), **options):
        start, end = (timestamp(history.at(minute) * 1000) for minute in span)
        labels = {"cluster": cluster} if cluster else {}
        result = ansible.module("usage_info", prometheus_url=url, labels=labels, start=start, end=end, **options)
        return result.get("report") or result["msg"]

    return ask


@pytest.mark.parametrize("span", [LAST_HOUR, (0, MINUTES)], ids=["short steps", "long steps"])
@pytest.mark.parametrize(
    ("cluster", "preempted"),
    {
        "first sample": 40,
        "two scrapers": 3,
        "two replicas": 7,
        "restart, fewer": 4,
        "restart, as many": 6,
        "restart, more": 8,
        "restart, later": 8,
        "same address": 8,
        "no start times": 8,
        'a"b\\{{ 1 }}': 0,
    }.items(),
)
def test_nothing_is_counted_twice_or_lost(usage, cluster, preempted, span):
    report = usage(cluster, span)
    (queue,) = report["queues"]
    assert queue["preempted"] == preempted
    assert queue["gpu_hours"] == pytest.approx(2 * report["coverage"] * (span[1] - span[0]) / 60, rel=1e-4)


def test_what_came_before_the_period_is_left_out(usage):
    report = usage("before the period", LAST_HOUR)
    assert (report["coverage"], report["gaps"]) == (1, [])
    assert (report["queues"][0]["gpu_hours"], report["queues"][0]["preempted"]) == (2, 3)


@pytest.mark.parametrize(
    ("cluster", "gaps", "preempted"),
    [("failed scrapes", [(740, 743)], 503), ("outage", [(735, 765)], 8), ("scraped late", [], 3)],
)
def test_a_gap_is_named_and_does_not_lower_the_use_of_quota(usage, history, cluster, gaps, preempted):
    report = usage(cluster)
    (queue,) = report["queues"]
    spans = [(0, 750 if cluster == "scraped late" else 699), *gaps]
    assert [(gap["start"], gap["end"], gap["reason"]) for gap in report["gaps"]] == [
        (timestamp(history.at(first) * 1000), timestamp(history.at(last) * 1000), "no_data") for first, last in spans
    ]
    minutes = MINUTES - sum(last - first for first, last in spans)
    assert (queue["coverage"], queue["gpu_hours"]) == pytest.approx((minutes / MINUTES, minutes / 30), rel=1e-4)
    assert (queue["gpu_quota_used"], queue["preempted"]) == (0.25, preempted)


def test_without_quota_metrics_the_hours_are_unknown(usage):
    report = usage("no quota metrics", LAST_HOUR)
    assert [(gap["reason"], gap["seconds"]) for gap in report["gaps"]] == [("no_quota_metrics", 3600)]
    assert [(each["gpu_hours"], each["cpu_hours"], each["preempted"]) for each in report["queues"]] == [(None, None, 3)]


def test_several_clusters_and_none_are_refused(usage, tmp_path):
    assert "cluster=first sample" in usage(None, LAST_HOUR, csv="usage.csv")
    assert 'no data of Kueue with the labels cluster="other"' in usage("other", csv="usage.csv")
    assert "Name a file" in usage("production", csv="absent/usage.csv")
    assert usage("production", csv="usage.csv", check=True)["csv"] is None
    assert [*tmp_path.glob("*.csv")] == []


def hosts(**variables):
    local = {"ansible_python_interpreter": sys.executable}
    return {"all": {"hosts": {name: local | own for name, own in variables.items()}}}


def test_the_playbook_prints_publishes_and_writes_the_same_figures(ansible, history, url, tmp_path):
    variables = yaml.safe_load(example("usage-variables")) | {"kueue_usage_prometheus_url": url}
    (command,) = commands("usage-run")
    arguments = command.partition("-i inventory ")[2].split()
    inventory = hosts(production=variables, dev={})
    end = timestamp(history.at(MINUTES) * 1000)
    run = ansible.playbook("usage", *arguments, inventory=inventory, kueue_usage_end=end).succeeded()

    (report,) = run.stats["gatehouse_usage"].values()
    new, old = report["queues"]
    figures = {"gpu_hours": 3 * 781 / 60, "gpu_quota_used": 3 / 16, "cpu_hours": 39, "memory_gib_hours": 781 / 60}
    figures |= {"admitted": 10, "mean_wait_seconds": 20, "p90_wait_at_most_seconds": 20, "preempted": 7, "evicted": 12}
    assert {name: old[name] for name in figures} == pytest.approx(figures)
    assert (new["gpu_hours"], new["gpu_quota_used"], new["mean_wait_seconds"]) == (26, None, None)
    with (tmp_path / "usage.csv").open() as file:
        rows = [*csv.DictReader(file)]
    assert [row["queue"] for row in rows] == ["'007", "q"]
    assert {name: float(rows[1][name]) for name in figures} == pytest.approx(figures)
    assert rows[1]["gaps"] == f"no_data {report['start']}/{report['gaps'][0]['end']}"
    shown = " ".join(run.output.split())
    for words in ("q 39.05 19% 39.00 25% 1.8%", "q 10 20s 20s 7 12", "(29d 10h)", "queue: 007."):
        assert words in shown
    assert not run.changed


def test_each_host_gets_a_file_and_some_host_needs_a_prometheus(ansible, url, tmp_path):
    clusters = {"one": "outage", "two": "absent", "three": "production"}
    inventory = hosts(**{host: {"kueue_usage_labels": {"cluster": name}} for host, name in clusters.items()})
    ansible.playbook("usage", inventory=inventory).failed_with("kueue_usage_prometheus_url is set on no host")
    variables = {"kueue_usage_prometheus_url": url, "kueue_usage_period": "1d", "kueue_usage_csv": "u.csv"}
    run = ansible.playbook("usage", inventory=inventory, **variables).failed_with("no data of Kueue")
    assert sorted(path.name for path in tmp_path.glob("*.csv")) == ["u-one.csv", "u-three.csv"]
    assert run.output.count("Usage from") == 2


def test_a_password_and_an_authority_of_ones_own(ansible, tmp_path):
    own, web = Credentials(tmp_path, ""), tmp_path / "web.yml"
    tls = {"cert_file": str(own.certificate), "key_file": str(own.key)}
    web.write_text(yaml.safe_dump({"tls_server_config": tls, "basic_auth_users": {"reader": ITS_HASH}}))
    with prometheus_process(tmp_path, f"--web.config.file={web}") as port:
        asking = {"prometheus_url": f"https://{LOOPBACK}:{port}", "prometheus_username": "reader", "period": "1s"}
        ansible.fails("usage_info", "CERTIFICATE_VERIFY_FAILED", "kueue_usage_prometheus_ca_cert", **asking)
        ansible.fails("usage_info", "kueue_usage_prometheus_ca_cert", **asking, prometheus_ca_cert=str(web))
        asking["prometheus_ca_cert"] = str(own.certificate)
        ansible.fails("usage_info", "401", "password", **asking, prometheus_password="a-wrong-one")
        eventually(lambda: "has no data" in ansible.fails("usage_info", **asking, prometheus_password=PASSWORD)["msg"])


@pytest.mark.parametrize("in_worker", [True, False])
def test_a_token_is_sent_and_never_shown(ansible, in_worker):
    received = []

    class Echo(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.headers["Authorization"], self.headers["X-Scope-OrgID"]))
            self.send_response_only(400)
            self.end_headers()
            self.wfile.write(f'{{"error": "{self.headers["Authorization"]} is unknown"}}'.encode())

    with HTTPServer((LOOPBACK, 0), Echo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        connection = {"url": f"http://{LOOPBACK}:{server.server_port}", "token": f"{PASSWORD}\n", "tenant": "team"}
        variables = {f"kueue_usage_prometheus_{name}": value for name, value in connection.items()}
        run = ansible.playbook("usage", "-vvvv", inventory=hosts(one=variables), kueue_run_in_worker=in_worker)
        server.shutdown()
    assert received == [(f"Bearer {PASSWORD}", "team")]
    assert "Bearer ******** is unknown" in run.output
    assert PASSWORD not in run.output


def test_a_password_in_the_address_is_refused_and_never_shown(ansible, url):
    inventory = hosts(one={"kueue_usage_prometheus_url": url.replace("//", f"//me:{PASSWORD}@")})
    run = ansible.playbook("usage", "-v", inventory=inventory).failed_with("Credentials have settings of their own")
    assert PASSWORD not in run.output
