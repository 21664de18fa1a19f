"""Quota windows and allowances as docs/time.md has them, with Kueue as the judge."""

import itertools
import json
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from tests.support.docs import ROOT, example
from tests.support.incidents import clear_work
from tests.support.killing import killed_at
from tests.support.kubectl import eventually
from tests.support.prometheus import Controller, History
from tests.support.teams import GPU, add_gpu_node, admitted, explained, gpu_job, leave_waiting, reported, start
from tests.support.terminal import Terminal
from tests.support.timekeeping import RECORDS, pod_pass

VARIABLES = "teams/host_vars/gpus.yml"
GUIDE = yaml.safe_load(example("teams-variables"))
TEAMS = ("vision", "speech", "robotics")
HOUR = timedelta(hours=1)
# No container runs in the lab, so the CronJob never renews its Lease. This one lasts longer than the tests.
SELDOM = {"timekeeper_minutes": 30}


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
    declared = {"deployment": "gpus", "queues": queues, "quota_windows": [*windows], "quotas_only": True}
    return declared | {"timekeeper": "external", **SELDOM} | changes


def declare(lab, *windows, **changes):
    return lab.ansible.succeeds("queues", **options(*windows, **changes))


def play(lab, playbook, *windows, **variables):
    chart = {
        "kueue_chart_ref": lab.env["KUEUE_LAB_CHART_REF"],
        "kueue_chart_version": lab.env["KUEUE_LAB_CHART_VERSION"],
    }
    return lab.ansible.playbook(
        playbook,
        inventory=ROOT / "inventories/teams",
        kueue_quota_windows=[*windows],
        kueue_timekeeper_minutes=30,
        **chart,
        **variables,
    )


def from_now(delta):
    return (datetime.now(UTC) + delta).strftime("%FT%TZ")


def loan(begins, ends, **gpus):
    """A window in which speech has vision's GPUs, and can reach 12 where it could reach 10."""
    queues = {name: {GPU: amount} for name, amount in (gpus or {"speech": 8, "vision": 4}).items()}
    return {"name": "loan", "from": from_now(begins), "until": from_now(ends), "queues": queues}


def ending_within(job, length):
    job["spec"]["activeDeadlineSeconds"] = int(length.total_seconds())
    return job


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
    lab.kubectl.create(ending_within(gpu_job("runs", "robotics", 10), 3 * HOUR))
    eventually(lambda: admitted(lab, "robotics"))
    leave_waiting(lab, gpu_job("next", "robotics", 10))
    starts_in = explained(lab, "robotics", "next", forecast=True)["starts_in"]
    assert starts_in["latest"] is None
    assert f"Nothing is forecast beyond {window['from']}, when the window loan opens." in starts_in["basis"]

    with lab.nothing_written():
        lab.ansible.fails("queues", "kueue_quota_windows is missing or empty", "window loan", **options())
        smaller = loan(HOUR, 2 * HOUR, speech=5, vision=7)
        stranded = lab.ansible.fails("queues", "could never be admitted", **options(smaller))["stranded"]
    assert [each["name"] for each in stranded] == ["large"]
    assert declare(lab, loan(2 * HOUR, 3 * HOUR))["changed"]


def test_a_rollout_gives_the_quotas_of_the_moment(lab, tmp_path):
    window = loan(-HOUR, HOUR)
    assert declare(lab, window)["windows"] == ["loan"]
    assert (gpu_quotas(lab), gpu_quotas(lab, "lendingLimit")[0]) == ([4, 8, 4], 4)
    assert not declare(lab, window)["changed"]
    assert lab.ansible.succeeds("budget_info", check_cluster=True)["queues"]["vision"][GPU] == "8"
    survey = lab.ansible.succeeds("survey", deployment="gpus", path=str(tmp_path / "draft.yml"))["survey"]
    assert survey["queues"]["vision"][GPU] == "8"
    assert any("quota windows" in each for each in survey["left_out"])
    declare(lab, window | {"until": from_now(-HOUR / 2)})
    assert (gpu_quotas(lab), gpu_quotas(lab, "lendingLimit")[0]) == ([8, 4, 4], 6)
    declare(lab)
    assert lab.kubectl.attempt("get", "configmap", "time-rules", "-n", "gatehouse-kueue").returncode


def stored(lab, name):
    return json.loads(lab.kubectl.get("configmap", name, RECORDS)["data"]["record.json"])


def store(lab, name, record):
    patch = json.dumps({"data": {"record.json": json.dumps(record)}})
    lab.kubectl("patch", "configmap", name, "--namespace", RECORDS, "--type=merge", "--patch", patch)


def hours_pass(lab, hours, window):
    """Date the one recorded window back, which is all that time does to it. Returns it as the inventory then has it."""
    start, end = ((datetime.fromisoformat(window[key]) - hours * HOUR).strftime("%FT%TZ") for key in ("from", "until"))
    record = stored(lab, "time-rules")
    record["windows"][0]["once"] = {"start": start, "end": end}
    store(lab, "time-rules", record)
    return window | {"from": start, "until": end}


def keep_time(lab, **more):
    return lab.ansible.succeeds("timekeeper", deployment="gpus", **more)


def doctors_codes(lab, *windows, **variables):
    (report,) = play(lab, "doctor", *windows, **variables).stats["gatehouse_doctor"].values()
    return {each["code"] for each in (*report["faults"], *report["warnings"])}


def test_a_loan_begins_admits_and_ends_and_rollouts_agree(lab):
    window = loan(HOUR, 3 * HOUR)
    assert play(lab, "rollout", window).succeeded().changed
    leave_waiting(lab, gpu_job("large", "speech", 12))
    assert not keep_time(lab)["changed"]

    window = hours_pass(lab, (datetime.fromisoformat(window["from"]) - datetime.now(UTC)) / HOUR, window)
    assert doctors_codes(lab, window) == set()  # The timekeeper has a few minutes.
    assert keep_time(lab, check=True)["changed"]
    assert gpu_quotas(lab) == [8, 4, 4]
    assert play(lab, "timekeeper", window).succeeded().changed
    assert gpu_quotas(lab) == [4, 8, 4]
    eventually(lambda: admitted(lab, "speech") == {"large"})
    with lab.nothing_written():
        assert not play(lab, "rollout", window).succeeded().changed
        assert doctors_codes(lab, window) == set()
        assert f"The window loan is open until {window['until']}." in play(lab, "status", window).succeeded().output

    window = hours_pass(lab, 24, window)
    assert "drift" in doctors_codes(lab, window)
    assert f"hawk-vision now has 8 {GPU}, which is its ordinary quota." in pod_pass(lab)
    assert (gpu_quotas(lab), gpu_quotas(lab, "lendingLimit")[0]) == ([8, 4, 4], 6)
    start(lab, gpu_job("within-what-is-free", "vision", 2))
    assert admitted(lab, "speech") == {"large"}
    with lab.nothing_written():
        assert not play(lab, "rollout", window).succeeded().changed

    start(lab, gpu_job("reclaims", "vision", 6))
    eventually(lambda: admitted(lab, "speech") == set())


def test_a_window_that_was_missed_altogether_changes_nothing(lab):
    window = loan(HOUR, 3 * HOUR)
    declare(lab, window)
    hours_pass(lab, 24, window)
    assert not keep_time(lab)["changed"]


def passes_killed_at_each_write(lab, make_due, **more):
    """Yield after each killed pass: the first is killed at its first write, the next at its second, and so on."""
    for count in itertools.count(1):
        make_due()
        writes = itertools.count(1)
        if not killed_at(lab, lambda: next(writes) == count, "timekeeper", **more):  # noqa: B023
            assert count > 2
            return
        lab.kubectl("delete", "lease", "queues", "--namespace", RECORDS, "--ignore-not-found")  # It would run out.
        yield


@pytest.mark.parametrize(("begins", "gpus"), [(HOUR, [4, 8, 4]), (-HOUR, [8, 4, 4])], ids=["opening", "closing"])
def test_a_killed_pass_never_gives_out_more_and_the_next_goes_on(lab, begins, gpus):
    window, later = loan(begins, begins + 2 * HOUR), []

    def make_due():
        declare(lab, window)
        later[:] = [hours_pass(lab, 2, window)]

    for _killed in passes_killed_at_each_write(lab, make_due):
        assert sum(gpu_quotas(lab)) <= 16
        keep_time(lab)
        assert gpu_quotas(lab) == gpus
        assert not declare(lab, *later)["changed"]


def test_a_hand_edit_stays_and_what_cannot_be_cut_is_not_lent(lab):
    window = loan(HOUR, 3 * HOUR)
    declare(lab, window)
    edit = [{"op": "replace", "path": "/spec/resourceGroups/0/flavors/0/resources/2/nominalQuota", "value": "7"}]
    lab.kubectl("patch", "clusterqueue", "hawk-vision", "--type=json", "--patch", json.dumps(edit))
    window = hours_pass(lab, 2, window)
    (warning,) = keep_time(lab)["warnings"]
    assert "hawk-vision" in str(warning)
    assert "kueue_confirm_overwrite_quotas" in str(warning)
    assert gpu_quotas(lab) == [7, 4, 4]
    lab.ansible.fails("queues", "Someone edited ClusterQueue hawk-vision by hand", **options(window))
    declare(lab, window, overwrite_quotas=True)
    assert gpu_quotas(lab) == [4, 8, 4]
    assert not keep_time(lab).get("warnings")


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """The address of a Prometheus in which speech has used 2 GPU-hours lately, around a gap."""
    history = History(minutes=40)
    Controller(history, (0.5, 20), (30.5, 40)).has_queue("hawk-speech").uses(4, 4, "hawk-speech")
    with history.in_prometheus(tmp_path_factory.mktemp("prometheus")) as found:
        yield found.url


def allowance(hours, then):
    """A weekly allowance for speech, in a zone where the week neither has just begun nor is about to end."""
    zone = "UTC" if 3 <= datetime.now(UTC).hour < 21 else "Asia/Tokyo"
    return {"speech": {"allowance": {"hours": {GPU: hours}, "period": "week", "then": then, "timezone": zone}}}


def a_week_passes(lab):
    """Date the ledger back, which is all that time does to it."""
    ledger = stored(lab, "allowances")
    for count in ledger["queues"].values():
        count |= {key: (datetime.fromisoformat(count[key]) - 168 * HOUR).strftime("%FT%TZ") for key in ("start", "end")}
    store(lab, "allowances", ledger)


def test_an_allowance_counts_what_usage_reports_and_warns_at_four_fifths(lab, prometheus):
    declare(lab, **allowance(2.6, "hold"))
    assert reported(lab, "speech")["allowance"]["used"] is None
    for _again in range(2):
        assert "% of its allowance" not in str(keep_time(lab, prometheus_url=prometheus).get("warnings"))
    start_of_week = stored(lab, "allowances")["queues"]["hawk-speech"]["start"]
    since = min(start_of_week, from_now(-24 * HOUR))
    (usage,) = lab.ansible.succeeds("usage_info", prometheus_url=prometheus, start=since)["report"]["queues"]
    assert reported(lab, "speech")["allowance"]["used"] == usage["gpu_hours"] == 2

    declare(lab, **allowance(2.4, "hold"))
    result = keep_time(lab, prometheus_url=prometheus)
    assert not result["changed"]
    assert f"has used 83% of its allowance of 2.4 hours of {GPU} for the week" in str(result["warnings"])
    assert reported(lab, "speech")["allowance"]["low"]
    declare(lab, **allowance(1, "warn"))
    run = play(lab, "timekeeper", kueue_usage_prometheus_url=prometheus).succeeded()
    assert (run.changed, "has used 200% of its allowance" in run.output, "No use is" in run.output) == (0, True, False)


def test_a_spent_allowance_holds_the_queue_and_the_next_period_opens_it(lab, prometheus):
    spent = allowance(1, "hold") | {"timekeeper": "auto", "timekeeper_prometheus": {"url": prometheus}}
    start(lab, gpu_job("runs", "speech", 1))
    declare(lab, **spent)
    failing = f"{prometheus}/elsewhere"
    assert not keep_time(lab, prometheus_url=failing)["changed"]
    assert not keep_time(lab)["changed"]

    assert "so it admits nothing until" in pod_pass(lab)
    eventually(lambda: not reported(lab, "speech")["active"])
    lab.kubectl.create(gpu_job("waits", "speech", 1))
    told = eventually(lambda: (found := explained(lab, "speech", "waits"))["cause"] == "queue_held" and found)
    assert f"spent until {reported(lab, 'speech')['allowance']['renews']}" in told["why"]
    assert admitted(lab, "speech") == {"runs"}
    assert not declare(lab, **spent)["changed"]
    assert "allowance_spent" in doctors_codes(lab)
    assert not keep_time(lab, prometheus_url=failing)["changed"]

    a_week_passes(lab)
    assert keep_time(lab, prometheus_url=failing)["changed"]
    eventually(lambda: admitted(lab, "speech") == {"runs", "waits"})
    assert "allowance_uncounted" in doctors_codes(lab)


@pytest.mark.parametrize("then", ["hold", "no_borrowing"])
def test_raising_or_removing_an_allowance_undoes_what_followed(lab, prometheus, then):
    def is_punished():
        return reported(lab, "speech")["held"] or gpu_quotas(lab, "borrowingLimit")[1] != 6

    for undoing in (allowance(10, then), {}):
        declare(lab, **allowance(1, then))
        keep_time(lab, prometheus_url=prometheus)
        assert is_punished()
        declare(lab, **undoing)
        assert not is_punished()


def test_a_spent_allowance_ends_borrowing_until_the_next_period(lab, prometheus):
    spent = allowance(1, "no_borrowing")
    declare(lab, **spent)
    keep_time(lab, prometheus_url=prometheus)
    assert not declare(lab, **spent)["changed"]
    leave_waiting(lab, gpu_job("borrows", "speech", 5))
    start(lab, gpu_job("own", "speech", 4))
    told = explained(lab, "speech", "borrows")
    assert (told["cause"], told["fault"]) == ("waiting_for_window", False)
    assert f"from {reported(lab, 'speech')['allowance']['renews']}, when a spent allowance is renewed" in told["why"]
    a_week_passes(lab)
    keep_time(lab)
    eventually(lambda: admitted(lab, "speech") == {"own", "borrows"})
    assert not declare(lab, **spent)["changed"]


def test_a_persons_hold_outlasts_an_allowances(lab, prometheus):
    def hold(state):
        return lab.ansible.succeeds("queue_hold", name="hawk-speech", state=state, reason="new drivers")

    declare(lab, **allowance(1, "hold"))
    keep_time(lab, prometheus_url=prometheus)
    assert hold("held")["changed"]
    assert "stays held" in str(hold("open")["warnings"])
    assert reported(lab, "speech")["hold"]["by"] == "its allowance"
    hold("held")
    assert not keep_time(lab, prometheus_url=prometheus)["changed"]
    a_week_passes(lab)
    assert not keep_time(lab)["changed"]
    assert reported(lab, "speech")["hold"]["reason"] == "new drivers"
    assert hold("open")["stop_policy"] == "None"


def test_a_killed_pass_counts_nothing_twice(lab, prometheus):
    def make_due():
        declare(lab)
        declare(lab, **allowance(1, "hold"))

    for _killed in passes_killed_at_each_write(lab, make_due, prometheus_url=prometheus):
        keep_time(lab, prometheus_url=prometheus)
        queue = reported(lab, "speech")
        assert (queue["held"], queue["allowance"]["used"]) == (True, 2)
