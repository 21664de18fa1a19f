"""Quota windows and allowances as docs/time.md has them, with Kueue as the judge."""

from datetime import UTC, datetime, timedelta

import pytest
import yaml

from tests.support.docs import ROOT, example
from tests.support.incidents import clear_work
from tests.support.teams import GPU, add_gpu_node, explained, gpu_job, leave_waiting, reported
from tests.support.terminal import Terminal

VARIABLES = "teams/host_vars/gpus.yml"
GUIDE = yaml.safe_load(example("teams-variables"))
TEAMS = ("vision", "speech", "robotics")
HOUR = timedelta(hours=1)


@pytest.fixture(scope="module")
def terminal(bare, tmp_path_factory):
    add_gpu_node(bare, 32)
    terminal = Terminal(tmp_path_factory.mktemp("reader"), lab=bare)
    terminal.follow("teams-rollout")
    return terminal


@pytest.fixture
def lab(bare, terminal):
    yield bare
    clear_work(bare)
    terminal.write(VARIABLES, GUIDE)
    declare(bare, remove=True, overwrite_quotas=True)


def options(*windows, **changes):
    """The options of the module `queues` for the guide's teams. A key that names a team is laid over its entry."""
    queues = {name: GUIDE["kueue_queues"][name] | changes.pop(name, {}) for name in TEAMS}
    return {"deployment": "gpus", "queues": queues, "quota_windows": [*windows], "quotas_only": True} | changes


def declare(lab, *windows, **changes):
    return lab.ansible.succeeds("queues", **options(*windows, **changes))


def play(lab, playbook, *windows, **variables):
    chart = {
        "kueue_chart_ref": lab.env["KUEUE_LAB_CHART_REF"],
        "kueue_chart_version": lab.env["KUEUE_LAB_CHART_VERSION"],
    }
    return lab.ansible.playbook(
        playbook, inventory=ROOT / "inventories/teams", kueue_quota_windows=[*windows], **chart, **variables
    )


def from_now(delta):
    return (datetime.now(UTC) + delta).strftime("%FT%TZ")


def loan(begins, ends, **gpus):
    """A window in which speech has vision's GPUs, and can reach 12 where it could reach 10."""
    queues = {name: {GPU: amount} for name, amount in (gpus or {"speech": 8, "vision": 4}).items()}
    return {"name": "loan", "from": from_now(begins), "until": from_now(ends), "queues": queues}


def gpu_quotas(lab, field="nominalQuota"):
    found = {}
    for queue in lab.kubectl.items("clusterqueues"):
        (resources,) = (flavor["resources"] for flavor in queue["spec"]["resourceGroups"][0]["flavors"])
        found[queue["metadata"]["name"].removeprefix("hawk-")] = next(
            e.get(field) for e in resources if e["name"] == GPU
        )
    return [found[name] and int(found[name]) for name in TEAMS]


def test_the_guides_windows_are_planned_for_another_moment_and_recorded(lab, terminal):
    terminal.set_variables(VARIABLES, yaml.safe_load(example("time-deadline")))
    plan, _budgets = terminal.follow("time-plan")
    planned = plan.stats["gatehouse_plan"]
    details = {each["object"]: " ".join(each["details"]) for each in planned["changes"]}
    assert planned["at"] == "2031-05-13T12:00:00Z"
    assert "4 -> 8" in details["ClusterQueue hawk-speech"], details
    assert gpu_quotas(lab) == [8, 4, 4]
    window = {"name": "speech-paper", "open": False, "from": "2031-05-12T07:00:00Z", "until": "2031-05-16T16:00:00Z"}
    assert reported(lab, "speech")["windows"] == [window]

    nights = yaml.safe_load(example("time-nights"))["kueue_quota_windows"]
    for moment, gpus in (("14T12:00", "4"), ("14T23:00", "10"), ("17T12:00", "10"), ("19T06:59", "10")):
        result = declare(lab, *nights, check=True, at=f"2031-05-{moment}+02:00")
        assert result["queues"]["robotics"][GPU] == gpus
    lab.ansible.fails("queues", "Use check mode", **options(*nights, at="2031-05-14T12:00Z"))


def test_work_that_only_fits_in_a_window_is_told_when_and_keeps_its_chance(lab):
    window = loan(HOUR, 2 * HOUR)
    declare(lab, window)
    for name, gpus in (("large", 12), ("too-large", 15)):
        assert "maximum capacity" in leave_waiting(lab, gpu_job(name, "speech", gpus))
    large, too_large = (explained(lab, "speech", name) for name in ("large", "too-large"))
    assert (large["cause"], large["fault"]) == ("waiting_for_window", False)
    assert f"It fits from {window['from']}, when the window loan opens." in large["why"]
    assert (too_large["cause"], too_large["fault"]) == ("exceeds_budget", True)

    with lab.nothing_written():
        lab.ansible.fails("queues", "kueue_quota_windows is missing or empty", "window loan", **options())
        smaller = loan(HOUR, 2 * HOUR, speech=5, vision=7)
        stranded = lab.ansible.fails("queues", "could never be admitted", **options(smaller))["stranded"]
    assert [each["name"] for each in stranded] == ["large"]
    assert declare(lab, loan(2 * HOUR, 3 * HOUR))["changed"]


def test_a_rollout_gives_the_quotas_of_the_moment(lab):
    window = loan(-HOUR, HOUR)
    assert declare(lab, window)["windows"] == ["loan"]
    assert (gpu_quotas(lab), gpu_quotas(lab, "lendingLimit")[0]) == ([4, 8, 4], 4)
    assert not declare(lab, window)["changed"]
    declare(lab, window | {"until": from_now(-HOUR / 2)})
    assert (gpu_quotas(lab), gpu_quotas(lab, "lendingLimit")[0]) == ([8, 4, 4], 6)
    declare(lab)
    assert lab.kubectl.attempt("get", "configmap", "time-rules", "-n", "gatehouse-kueue").returncode
