"""Replays: what becomes of a trace in some queues, the quotas for a target, and the playbook without a cluster."""

import json
import os
import random
import re
import sys
from datetime import datetime

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.quantity import Quantity
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay import run
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.entries import with_budget
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.figures import replay
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.goal import find_quotas
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.left_out import left_out_of
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.scenarios import parse_scenarios
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.trace import Trace
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube.waiting import progress_callback
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.playback import Ending

from tests.support.ansible import CHECKOUT, Ansible
from tests.support.docs import commands, example
from tests.support.replays import FAIR_SHARING, RECLAIMING, in_the_model, made_trace, traced, write_trace
from tests.support.teams import GPU, queue, quotas

HOUR = 3600
MONDAY = datetime.fromisoformat("2027-03-01T00:00:00Z").timestamp()
NIGHTS = {"name": "nights", "days": ["mon"], "start": "20:00", "end": "22:00", "timezone": "UTC"}


def scenario(queues, **variables):
    return parse_scenarios({"queues": queues, **variables}, [])[0]


def runs(queues, jobs, **variables):
    """Say when each job runs, as (began, ended)."""
    found, played = {job.name: [] for job in jobs}, scenario(queues, **variables)
    for attempt in played.playback(jobs[0].submitted).play(played.arrivals(jobs)):
        if attempt.began is not None:
            found[jobs[int(attempt.arrival.info.turn.uid)].name].append((attempt.began, attempt.ended))
    return found


def picked(figures, *keys):
    return [figures[key] for key in keys]


def test_waits_are_from_submission_to_the_first_start():
    figures = in_the_model({"a": {GPU: 1}}, [traced(f"j{n}", "a", 0, 100) for n in range(10)])["a"]
    assert picked(figures, "jobs", "mean_wait_seconds", "p90_wait_seconds", "longest_wait_seconds") == [
        10,
        454.5,
        808,
        909,
    ]
    assert figures["resources"][GPU] == {"hours": 0.278, "quota_used": 0.9901, "borrowed_hours": 0, "hours_lost": 0}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"first": [(0, 10)], "wide": [(11, 21)], "small": [(2, 7)], "urgent": [(22, 23)]}),
        (
            {"queueing_strategy": "StrictFIFO"},
            {"first": [(0, 10)], "wide": [(10, 20)], "small": [(20, 25)], "urgent": [(20, 21)]},
        ),
        (
            {"preemption": {"withinClusterQueue": "LowerPriority"}},
            {"first": [(0, 10)], "wide": [(11, 12), (14, 24)], "small": [(2, 7)], "urgent": [(12, 13)]},
        ),
    ],
)
def test_the_order_is_kueues_and_preempted_work_begins_again(settings, expected):
    jobs = [traced("first", "a", 0, 10), traced("wide", "a", 1, 10, 2), traced("small", "a", 2, 5)]
    assert runs({"a": {GPU: 2} | settings}, [*jobs, traced("urgent", "a", 12, 1, priority="high")]) == expected


@pytest.mark.parametrize(("apart", "first"), [(0.5, "wide"), (1.5, "small")])
def test_work_that_ends_within_a_second_frees_its_quota_together(apart, first):
    jobs = [traced("one", "a", 0, 10), traced("two", "a", 0, 10 + apart)]
    found = runs({"a": {GPU: 2}}, [*jobs, traced("wide", "a", 1, 5, 2), traced("small", "a", 2, 5)])
    assert found[first] == [(11, 16)]


def test_borrowing_and_the_hours_lost_to_its_reclaim():
    jobs = [traced("borrower", "a", 0, 3 * HOUR, pods=4), traced("owner", "b", HOUR, 2 * HOUR)]
    figures = in_the_model({name: {GPU: 2} | RECLAIMING for name in "ab"}, jobs)
    assert picked(figures["a"], "preempted", "preempted_jobs", "hours_lost", "hours_waited_again") == [1, 1, 1, 2]
    assert figures["a"]["resources"][GPU] == {"hours": 16, "quota_used": 2, "borrowed_hours": 8, "hours_lost": 4}
    assert picked(figures["b"], "mean_wait_seconds", "preempted") == [0, 0]


@pytest.mark.parametrize(
    ("weight", "config", "preempted"), [({}, {}, 0), ({}, FAIR_SHARING, 2), ({"weight": 3}, {}, 3)], ids=str
)
def test_fair_sharing_is_on_by_a_weight_or_by_the_configuration(weight, config, preempted):
    queues = {"a": {GPU: 0} | RECLAIMING, "b": {GPU: 0} | RECLAIMING | weight}
    jobs = [traced(f"{name}{n}", name, at, 100) for at, name in enumerate("ab") for n in range(4)]
    figures = in_the_model(queues, jobs, cohorts={"all": {GPU: 4}}, controller_config=config)
    assert figures["a"]["preempted"] == preempted


def test_work_that_never_starts_is_counted_with_its_reason():
    queues = {"a": {GPU: 2}, "b": {GPU: 2, "queueing_strategy": "StrictFIFO"}}
    jobs = [traced(f"{name}{gpus}", name, 0, 5, gpus) for name in "ab" for gpus in (3, 1)]
    figures = in_the_model(queues, jobs)
    assert picked(figures["a"], "jobs", "never_started", "mean_wait_seconds") == [2, 1, 0]
    assert picked(figures["b"], "jobs", "never_started", "mean_wait_seconds") == [2, 2, None]
    too_large, behind = figures["b"]["why_never"]
    assert too_large == {"why": f"It needs 3 of {GPU}, and all that b has is 2.", "jobs": 1, "examples": ["b3"]}
    assert "StrictFIFO" in behind["why"]


def test_a_window_admits_waiting_work_and_its_end_evicts_nothing():
    jobs = [traced(name, "a", MONDAY, 3 * HOUR, gpus) for name, gpus in (("one", 4), ("two", 4), ("never", 5))]
    found = runs({"a": {GPU: 1}}, jobs, quota_windows=[NIGHTS | {"queues": {"a": {GPU: 4}}}])
    hours = {name: [((at - MONDAY) / HOUR, (end - MONDAY) / HOUR) for at, end in each] for name, each in found.items()}
    assert hours == {"one": [(20, 23)], "two": [(188, 191)], "never": []}


def test_work_waits_for_a_window_that_is_months_away():
    loan = {"name": "loan", "from": "2027-09-01T00:00:00Z", "until": "2027-09-02T00:00:00Z", "queues": {"a": {GPU: 2}}}
    figures = in_the_model({"a": {GPU: 1}}, [traced("wide", "a", MONDAY, HOUR, 2)], quota_windows=[loan])
    assert figures["a"]["mean_wait_seconds"] == 184 * 24 * HOUR


def test_limits_stop_work_that_runs_or_waits_for_too_long():
    queues = {"a": {GPU: 1, "max_run_time": "100s", "max_wait": "60s", "queueing_strategy": "StrictFIFO"}}
    jobs = [traced("long", "a", 0, 999), traced("early", "a", 1, 5), traced("wide", "a", 50, 5, 2)]
    jobs.append(traced("late", "a", 55, 5))
    assert runs(queues, jobs) == {"long": [(0, 100)], "early": [], "wide": [], "late": [(110, 115)]}
    assert picked(in_the_model(queues, jobs)["a"], "past_max_run_time", "past_max_wait", "never_started") == [1, 2, 2]


def test_a_queue_of_a_manifest_shares_a_flavor_with_a_declared_one():
    written = queue("hawk-theirs", quotas("hawk-default", gpu=3), cohortName="all")
    jobs = [traced("wide", "a", 0, 5, 4), traced("own", "hawk-theirs", 1, 5)]
    assert runs({"a": {GPU: 1, "cohort": "all"}}, jobs, manifests=[written]) == {"wide": [(0, 5)], "own": [(6, 11)]}


def random_world(seed):
    rng = random.Random(seed)
    policies = {"withinClusterQueue": rng.choice(["Never", "LowerPriority"]), "reclaimWithinCohort": "Any"}
    choices = [{}, {"queueing_strategy": "StrictFIFO"}, {"max_wait": "40s"}, {"max_run_time": "20s"}]
    queues = {
        name: {GPU: rng.randint(1, 4), "cohort": "all", "preemption": policies} | rng.choice(choices) for name in "abc"
    }
    times = sorted(rng.randrange(200) for _ in range(60))
    jobs = [
        traced(f"j{n}", rng.choice("abc"), at, rng.randrange(40), rng.randint(1, 3), priority=rng.choice([0, 0, 5]))
        for n, at in enumerate(times)
    ]
    loan = {"name": "loan", "from": "1970-01-01T00:01:00Z", "until": "1970-01-01T00:02:00Z"}
    windows = [loan | {"queues": {"a": {GPU: queues["a"][GPU]}}}] if seed % 3 == 0 else []
    return scenario(queues, controller_config=FAIR_SHARING if seed % 2 else {}, quota_windows=windows), jobs


@pytest.mark.parametrize("seed", range(40))
def test_each_job_ends_once_and_no_more_runs_than_the_cohort_has(seed):
    played, jobs = random_world(seed)
    attempts = [*played.playback(0).play(played.arrivals(jobs))]
    last = [each for each in attempts if each.ending is not Ending.PREEMPTED]
    assert sorted(int(each.arrival.info.turn.uid) for each in last) == [*range(len(jobs))]
    assert Ending.STILL_WAITS not in {each.ending for each in last}
    ran = [each for each in attempts if each.began is not None]
    assert all(each.ended - each.began == each.arrival.duration for each in ran if each.ending is Ending.FINISHED)
    assert all(each.arrival.at <= each.queued <= each.began <= each.queued + each.arrival.max_wait for each in ran)
    most = max(sum(sum(each.usage.values()) for each in ran if each.began <= at < each.ended) for at in range(400))
    assert most == sum(entry[GPU] for entry in played.variables["queues"].values())
    assert replay(played, jobs) == replay(*random_world(seed))


@pytest.mark.parametrize("seed", range(10))
def test_a_queue_alone_agrees_with_a_plain_count_second_by_second(seed):
    """No job arrives between an end and Kueue's retry, where it would race with those that wait."""
    rng = random.Random(seed)
    times = sorted(100 * rng.randrange(100) for _ in range(40))
    jobs = [
        traced(f"j{n}", "a", at, 100 * rng.randint(1, 20) + 1, rng.randint(1, 4), priority=rng.randrange(3))
        for n, at in enumerate(times)
    ]
    expected, ends, retry_at = {}, set(), -1
    for now in range(100_000):
        if now in ends and retry_at < now:
            retry_at = now + 1
        for job in sorted(jobs, key=lambda each: -each.priority) if now == retry_at or now in times else ():
            running = (each for each in jobs if each.name in expected and expected[each.name][0][1] > now)
            fits = sum(int(each.requests[0][1]) for each in (*running, job)) <= 5
            if job.name not in expected and job.submitted <= now and fits:
                expected[job.name] = [(now, now + job.duration)]
                ends.add(now + job.duration)
        if len(expected) == len(jobs):
            break
    assert runs({"a": {GPU: 5}}, jobs) == expected


def test_a_job_follows_its_namespace_only_where_it_names_no_known_queue_or_that_has_moved():
    variables = {"queues": {"a": {GPU: 1}, "b": {GPU: 1}}, "namespaces": [{"name": "team", "queue": "a"}]}
    inventory, moved = parse_scenarios(variables, {"moved": {"kueue_namespaces": [{"name": "team", "queue": "b"}]}})
    places = [("", "team"), ("hawk-b", "team"), ("a", "team"), ("gone", "team"), ("a", "other"), ("", "other")]
    assert [inventory.queue_of(*place) for place in places] == ["a", "b", "a", "a", "a", None]
    assert [moved.queue_of(*place) for place in places] == ["b", "b", "b", "b", "a", None]


@pytest.mark.parametrize(
    ("alternatives", "message"),
    [
        ([{"kueue_queues": {}}], "kueue_replay_scenarios[0].name: missing"),
        ([{"name": "inventory"}], "the name 'inventory' is taken"),
        ([{"name": "x"}, {"name": "x"}], "the name 'x' is taken"),
        ([{"name": "x", "kueue_queus": {}}], "Did you mean kueue_queues?"),
        ([{"name": "x", "kueue_queues": {"a": {"cpu": "4 cores"}}}], "In the scenario x, kueue_queues.a.cpu: "),
        ({"x": {"kueue_controller_config": "fair"}}, "In the scenario x, kueue_controller_config: found 'fair'"),
        ("more", "Give a list"),
    ],
)
def test_a_faulty_scenario_is_named(alternatives, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        parse_scenarios({"queues": {"a": {GPU: 1}}}, alternatives)


def test_what_the_model_leaves_out_is_named():
    flavors = [{"name": name, "budget": {GPU: 1}} for name in ("old", "new")]
    queues = {"a": {"flavors": flavors}, "b": {GPU: 1, "admission_checks": [{"name": "theirs"}]}}
    played = scenario(queues, quota_windows=[NIGHTS | {"queues": {"b": {GPU: 2}}}])
    trace = Trace("t.csv", [traced("j", name, 0, 1) for name in "ab"], [])
    checks, selectors, dates = left_out_of(played, trace, replay(played, trace.jobs))
    assert checks == "The admission checks of b. That can change the figures of b."
    assert "A job of a takes any flavor" in selectors
    assert "taken to begin at 1970-01-01T00:00:00Z" in dates


def misses(queues, jobs, target, **variables):
    figures = in_the_model(queues, jobs, **variables).values()
    return any(each["never_started"] or each["p90_wait_seconds"] > target for each in figures)


@pytest.mark.parametrize("target", [0, 1800])
@pytest.mark.parametrize(
    "settings", [{}, {"cohort": "all"}, RECLAIMING | {"weight": 1}], ids=["alone", "cohort", "fair"]
)
def test_the_quotas_for_a_target_meet_it_and_a_tenth_less_does_not(settings, target):
    jobs = made_trace(300, teams=2, seed=target)
    found = find_quotas(scenario({name: {GPU: 1} | settings for name in ("team01", "team02")}), jobs, target)
    assert found.unreachable == []
    assert not misses(found.queues, jobs, target)
    assert misses({name: each | {GPU: each[GPU] * 9 // 10} for name, each in found.queues.items()}, jobs, target)
    assert all(each.keys() == {GPU, *settings} for each in found.queues.values())


def test_each_resource_is_sized_by_itself_and_no_job_is_left_too_large():
    small = [
        traced(f"j{n}", "a", n * 10, 25)._replace(requests=(("cpu", "1500m"), ("memory", "1Gi"))) for n in range(30)
    ]
    jobs = [*small, traced("large", "a", 999, 1)._replace(requests=(("memory", "40Gi"),))]
    found = find_quotas(scenario({"a": {"cpu": 100, GPU: 7}, "idle": {"cpu": 3}}), jobs, 0)
    assert found.queues == {"a": {"cpu": 5, GPU: 7, "memory": "40Gi"}, "idle": {"cpu": 3}}


def test_a_target_that_no_quota_meets_is_said_to_be_so():
    closed = {
        "name": "closed",
        "from": "1970-01-01T00:00:00Z",
        "until": "1970-01-02T00:00:00Z",
        "queues": {"a": {GPU: 0}},
    }
    found = find_quotas(scenario({"a": {GPU: 3}}, quota_windows=[closed]), [traced("j", "a", 0, 1)], 60)
    assert (found.queues, found.unreachable) == ({"a": {GPU: 3}}, ["a"])


def test_flavors_share_a_new_quota_as_they_shared_the_old_and_lend_no_more_than_they_have():
    def entry(spot, reserved, limit):
        lending = {"name": "reserved", "budget": {GPU: reserved}, "lending_limit": {GPU: limit}}
        return {
            "cohort": "all",
            "resource_groups": [{"cpu": 9}, {"flavors": [{"name": "spot", "budget": {GPU: spot}}, lending]}],
        }

    assert with_budget(entry(30, 10, 8), {GPU: Quantity.parse(9)}) == entry(7, 2, 2)


def test_a_long_replay_shows_its_progress(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "_PROGRESS_SECONDS", 0)
    trace, lines = write_trace(tmp_path / "t.csv", [traced("j", "a", 0, 1)]), []
    listening = progress_callback.set(lines.append)
    run.replay_report(run.Request([scenario({"a": {GPU: 1}})], trace, [], None, {}), None, check_mode=False)
    progress_callback.reset(listening)
    assert lines == ["Replaying inventory: 1 of 1 jobs."]


@pytest.fixture
def ansible(tmp_path):
    """Runs playbooks in a folder with the manual's trace, and with a kubeconfig that does not exist."""
    (tmp_path / "history.csv").write_text(example("replay-trace"))
    return Ansible(os.environ | {"KUBECONFIG": str(tmp_path / "none")}, tmp_path)


def teams(**variables):
    own = yaml.safe_load((CHECKOUT / "inventories/teams/host_vars/gpus.yml").read_text())
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    return {"all": {"vars": local, "hosts": {"gpus": own | variables, "guest": {}}}}


def test_the_playbook_compares_the_manuals_scenarios_without_a_cluster(ansible, tmp_path):
    inventory = teams(**yaml.safe_load(example("replay-scenarios")))
    options = [
        word for each in (*commands("replay-a-trace"), *commands("budgets-from-a-goal")) for word in each.split()[4:]
    ]
    done = ansible.playbook("replay", *options, inventory=inventory, kueue_replay_json="r.json").succeeded()
    report, page = json.loads((tmp_path / "r.json").read_text()), (tmp_path / "replay.html").read_text()

    assert [*report["scenarios"]] == ["inventory", "more-speech", "no-reclaim", "target"]
    preempted = [each["queues"]["speech"]["preempted"] for each in report["scenarios"].values()]
    assert preempted[:3] == [1, 0, 0]
    assert report["scenarios"]["no-reclaim"]["queues"]["vision"]["p90_wait_seconds"] == 3 * HOUR + 1
    assert all(each["p90_wait_seconds"] <= 1800 for each in report["scenarios"]["target"]["queues"].values())
    assert "kueue_queues:" in done.output
    assert page.count('class="plot"') == 6
    assert (tmp_path / "r.json").stat().st_mode & 0o777 == 0o600


def test_a_queue_that_the_inventory_lacks_is_refused_until_it_is_left_out(ansible, tmp_path):
    with (tmp_path / "history.csv").open("a") as file:
        file.write(
            "<b>old</b>,gone,2027-03-01T09:00:00Z,60,,1,1,1Gi,1\n<b>huge</b>,vision,2027-03-01T09:00:00Z,60,,1,1,1Gi,99\n"
        )
    variables = {"kueue_replay_trace": "history.csv", "kueue_replay_html": "r.html"}
    ansible.playbook("replay", inventory=teams(), **variables).failed_with(
        "row 6", "no queue 'gone'", "kueue_replay_leave_out"
    )
    assert not (tmp_path / "r.html").exists()

    ansible.playbook("replay", inventory=teams(), kueue_replay_leave_out=["gone"], **variables).succeeded()
    page = (tmp_path / "r.html").read_text()
    assert "1 never started, such as &lt;b&gt;huge" in page
    assert "The jobs of gone, as kueue_replay_leave_out asks: 1." in page


def test_the_module_writes_nothing_in_check_mode_and_never_over_its_trace(ansible, tmp_path):
    trace, queues = tmp_path / "history.csv", {name: {"cpu": 1} for name in ("vision", "speech", "robotics")}
    arguments = {"variables": {"queues": queues}, "trace": str(trace)}
    assert ansible.succeeds("replay", check=True, json=str(tmp_path / "r.json"), **arguments)["written"] == []
    ansible.fails("replay", "is a trace too", json=str(trace), **arguments)
    assert (trace.read_text(), (tmp_path / "r.json").exists()) == (example("replay-trace"), False)
    trace.write_bytes(example("replay-trace").replace("sweep", "s\xe9ance").encode("cp1252"))
    ansible.fails("replay", "row 2", "Save the file as CSV UTF-8", **arguments)
