"""Hours and costs by queue, flavor and namespace, from a real Prometheus with a made-up history."""

import csv
import json
import os
import re
import subprocess
import sys
from urllib.error import HTTPError

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.bundle import BUNDLE, bundle
from ansible_collections.gatehouse.kueue.plugins.module_utils._prometheus import history as history_module
from ansible_collections.gatehouse.kueue.plugins.module_utils._prometheus.rules.period import timestamp

from lab.environment import tool_environment
from tests.support.ansible import Ansible
from tests.support.dashboard import SHIPPED
from tests.support.docs import example
from tests.support.prometheus import Controller, History
from tests.support.teams import GPU

MINUTES = 120
OTHER_TARGETS = 400
# Prometheus allows 50 million, and 30 days are 360 times this history.
MOST_SAMPLES = 50_000_000 // 360 // 4
PRICES = {"h100": {GPU: 6}, "hawk-l4": {GPU: 1, "memory": 0.5}}


@pytest.fixture(scope="module")
def history():
    """Vision has 4 H100s. It holds 2 for an hour and then 8, beside 3 L4s. Speech holds an L4, with no namespace."""
    history = History(MINUTES)
    for job in ("ours", "the chart's"):
        kueue = Controller(history, job=job).has_queue("vision").has_queue("speech").evicts({30: 2}, "vision")
        kueue.uses(lambda now: 2 if now <= 60 else 8, 4, "vision", flavor="hawk-h100", cohort="lab")
        kueue.uses(3, 8, "vision", flavor="hawk-l4", cohort="lab")
        kueue.uses(2**31, 2**32, "vision", "memory", "hawk-l4", cohort="lab")
        kueue.uses(5, 8, "vision", "cpu", "hawk-l4", cohort="lab")
        # Its quota was cut below its use. Outside a cohort, that is no borrowing.
        kueue.uses(1, 0, "speech", flavor="hawk-l4")
        kueue.uses_in("train", lambda now: 2 if now <= 60 else 8, "hawk-h100").uses_in("train", 1, "hawk-l4")
        kueue.uses_in("serve", 2, "hawk-l4").uses_in("serve", 2**31, "hawk-l4", "memory")
        kueue.uses_in("serve", 5, "hawk-l4", "cpu")
    for number in range(OTHER_TARGETS):
        history.add("process_start_time_seconds", 1, instance=f"other-{number}")
    return history


@pytest.fixture(scope="module")
def prometheus(history, tmp_path_factory):
    with history.in_prometheus(tmp_path_factory.mktemp("prometheus"), f"--query.max-samples={MOST_SAMPLES}") as server:
        yield server


@pytest.fixture
def ansible(tmp_path):
    return Ansible(os.environ | tool_environment() | {"KUBECONFIG": os.devnull}, tmp_path)


@pytest.fixture
def asking(history, prometheus):
    """A period that is long enough to be read once a minute."""
    return {"prometheus_url": prometheus.url, "period": "1d", "end": timestamp(history.at(MINUTES) * 1000)}


def figures(report, *keys):
    return {" ".join(str(row[name]) for name in report["by"]): [*map(row.get, keys)] for row in report["rows"]}


def about(*hours):
    """The history has one reading more than its minutes."""
    return pytest.approx(hours, rel=0.01)


def test_own_and_borrowed_hours_are_priced_by_flavor(ansible, asking):
    report = ansible.succeeds("usage_info", **asking, by=["queue", "flavor"], prices=PRICES)["report"]
    assert figures(report, "gpu_own_hours", "gpu_borrowed_hours", "cost", "borrowed_cost") == {
        "speech hawk-l4": about(2, 0, 2, 0),
        "vision hawk-h100": about(6, 4, 60, 24),
        "vision hawk-l4": about(6, 0, 6 + 2, 0),
    }
    assert [report["total"]["cost"]] == about(70)
    assert report["total"]["unpriced"] == ["cpu of hawk-l4"]


def test_namespaces_add_up_to_the_queues(ansible, asking):
    report = ansible.succeeds("usage_info", **asking, by=["namespace"], prices=PRICES)["report"]
    assert figures(report, "gpu_hours", "cost") == {"serve": about(4, 6), "train": about(12, 62), "None": about(2, 2)}
    assert sum(row["cost"] for row in report["rows"]) == pytest.approx(report["total"]["cost"])
    assert {row["borrowed_cost"] for row in report["rows"]} == {None}
    ansible.fails("usage_info", "needs the cluster", "leave one of the two out", **asking, by=["namespace", "queue"])


def run_playbook(ansible, asking, tmp_path, **variables):
    """Returns what it printed, on one line, and the rows of its CSV."""
    variables |= {f"kueue_usage_{name}": value for name, value in asking.items()} | {"kueue_usage_csv": "usage.csv"}
    inventory = {"all": {"hosts": {"gpus": variables | {"ansible_python_interpreter": sys.executable}}}}
    run = ansible.playbook("usage", inventory=inventory).succeeded()
    with (tmp_path / "usage.csv").open() as file:
        return " ".join(run.output.replace('",', " ").replace('"', " ").split()), [*csv.DictReader(file)]


def test_the_manuals_example_prints_and_writes_the_costs(ansible, asking, tmp_path):
    variables = yaml.safe_load(example("usage-costs"))
    variables["kueue_prices"]["h1000"] = {GPU: 1}
    shown, rows = run_playbook(ansible, asking, tmp_path, **variables)
    assert [(row["queue"], row["flavor"]) for row in rows] == [
        ("speech", "hawk-l4"),
        ("vision", "hawk-h100"),
        ("vision", "hawk-l4"),
    ]
    assert [float(row["cost"]) for row in rows] == about(1.6, 65, 4.8 + 0.3 + 0.016)
    assert "vision hawk-h100 10.03 4.00 0.00 65.22" in shown
    assert "No queue had the flavor h1000, which has prices. Did you mean h100?" in shown


def test_without_the_variables_there_is_no_word_of_costs(ansible, asking, tmp_path):
    shown, rows = run_playbook(ansible, asking, tmp_path)
    report = re.search("Usage from.*Written:", shown)[0]
    assert not re.search("cost|price|flavor", f"{report} {rows[0]}", re.I)
    assert "Work that runs outside the quota is not counted." in shown
    assert "BORROWED" in shown


def test_the_dashboard_reads_no_other_targets_start_times(history, prometheus):
    board = json.loads(SHIPPED.read_text())
    (variable,) = (each for each in board["templating"]["list"] if each["name"] == "controller")
    metric, label = re.findall(r"\w+", variable["query"])[1:]
    assert "allValue" not in variable
    controllers = "|".join(prometheus.ask(f"label/{label}/values", **{"match[]": metric}))

    def values(panel, controller):
        words = {"$queue": ".+", "$controller": controller, "$__range": "2h", "$__interval": "2h"}
        query = re.sub(r"\$\w+", lambda found: words[found[0]], panel["targets"][0]["expr"])
        return prometheus.values(query, time=history.at(MINUTES))

    panels = {panel["title"]: panel for panel in board["panels"]}
    assert {title: values(panel, controllers) for title, panel in panels.items()}["Evicted"] == [2]
    with pytest.raises(HTTPError, match="422"):
        values(panels["Evicted"], ".+")


def test_a_python_without_packages_reads_the_hours(asking, tmp_path):
    (tmp_path / "code.zip").write_bytes(bundle(history_module.__name__))
    script = f"""
import sys, time
sys.path.insert(0, "code.zip")
from {BUNDLE}._prometheus.history import History, Period, Prometheus
period = Period.parse("1d", "", {asking["end"]!r}, time.time())
hours = History.read(Prometheus({asking["prometheus_url"]!r}, 60), {{}}, period).used_hours()
print(hours["vision", "hawk-h100", {GPU!r}])
"""
    printed = subprocess.check_output([sys.executable, "-I", "-S", "-c", script], cwd=tmp_path)
    assert [float(printed)] == about(10)
