"""How a run of the model is bounded, and how several runs cover what depends on timing."""

from dataclasses import replace
from random import Random

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling import forecast, outcome, submission
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.run_times import RunTime
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.scheduler import OutOfSteps, Scheduler
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.timing import Timing

from tests.support.scheduling import (
    ANY,
    FAIR,
    LOWER,
    NEWER,
    STRICT,
    demand,
    group,
    info,
    names,
    outcomes,
    pod_set,
    queue,
    queue_model,
    scheduler_with,
    settled,
)

ALONE = queue_model(a=queue(4))
LIKE = RunTime([600] * 50)


@pytest.fixture
def runs(monkeypatch):
    """The steps allowed to each run that a plan or a forecast makes, its timing, and the run itself."""
    made = []

    def recorded(model, chance, steps, timing):
        made.append((steps, timing, scheduler := Scheduler(model, chance, steps, timing)))
        return scheduler

    for module in (forecast, outcome):
        monkeypatch.setattr(module, "Scheduler", recorded)
    return made


def test_drawn_timings_cover_each_way_in_which_kueue_can_go():
    chance = Random(0)
    drawn = [Timing.drawn(chance) for _ in range(99)]
    tries, rates, ticks, *either_way, _strict_steps = map(set, zip(*drawn, strict=True))
    assert min(tries) == 1 < max(tries)
    assert min(rates) == 0 < max(rates) < 1
    assert min(ticks) == 0 < max(ticks) < 0.001
    assert either_way == [{False, True}] * 3


@pytest.mark.parametrize(("steps", "is_enough"), [(3, True), (2, False)])
def test_each_try_of_a_head_takes_a_step(steps, is_enough):
    scheduler = Scheduler(ALONE, Random(0), steps, Timing(tries_per_class=1))
    scheduler.add_pending(info(f"a{n}", 1, at=n) for n in range(3))
    if is_enough:
        assert (len(scheduler.schedule_until_idle(0)), scheduler.steps) == (3, 0)
    else:
        with pytest.raises(OutOfSteps):
            scheduler.schedule_until_idle(0)


def steps_taken(model, infos):
    scheduler = scheduler_with(model, infos)
    before = scheduler.steps
    scheduler.schedule_until_idle(0)
    return before - scheduler.steps


def test_a_search_among_more_candidates_takes_more_steps():
    def among(count):
        running = [info(f"a{n}", 1, since=1) for n in range(count)]
        return steps_taken(queue_model(a=queue(count, preemption=LOWER)), [*running, info("az", 1, 9)])

    assert 0 < among(1) < among(30) < among(90)


def test_ordering_heads_by_their_shares_takes_steps():
    plain, fair = (queue_model(fair=each, a=queue(4, "all"), b=queue(4, "all")) for each in ((), FAIR))
    waiting = [info("a1", 1), info("b1", 1)]
    assert steps_taken(plain, waiting) < steps_taken(fair, waiting)


def test_going_through_many_kinds_of_work_again_takes_steps():
    strict, waiting = queue_model(a=queue(0, **STRICT)), [info(f"a{n}", n, at=n) for n in range(1, 40)]
    assert steps_taken(strict, waiting[:1]) < steps_taken(strict, waiting)


def test_work_that_is_admitted_later_is_the_newer():
    admitted = scheduler_with(ALONE, [info("a1", 1, at=1), info("a2", 1, at=2)]).schedule_until_idle(now=100)
    assert 100 == admitted[0].reserved_at < admitted[1].reserved_at < 101


@pytest.mark.parametrize(
    ("changes", "cpus", "can_ever_start"),
    [({}, 4, True), ({}, 5, False), ({"is_rejected": True}, 1, False), ({"namespace": "other"}, 1, False)],
)
def test_what_a_queue_could_admit_if_it_were_empty(changes, cpus, can_ever_start):
    assert queue_model(a=queue(4, usage=4)).can_ever_admit(replace(info("a1", cpus), **changes)) is can_ever_start


def test_a_model_can_be_cut_down_to_some_queues():
    assert [*queue_model(a=queue(1), b=queue(1)).only(["b", "gone"]).queues] == ["b"]


def test_the_model_goes_by_its_own_count_and_not_by_the_status_of_a_queue():
    assert settled(queue_model(a=queue(4, usage=4)), [info("a1", 3)]) == ({"a1": {"f": 3}}, "")


def test_partial_admission_takes_no_pod_away_that_has_room_in_another_flavor():
    model = queue_model(a=queue([group(f=3, g=2)]))
    assert settled(model, [info("a1", demand(pod_set(1, 4, minCount=1)))])[0] == {"a1": {"f": 3}}


@pytest.mark.parametrize(
    ("model", "on_the_way", "is_repeated"),
    [
        (ALONE, [], False),
        (ALONE, [ALONE], True),
        (queue_model(a=queue(4, preemption=LOWER)), [], True),
        (queue_model(a=queue(4, "all")), [], True),
        (queue_model(a=queue(4), b=queue(4)), [], True),
    ],
)
def test_a_plan_runs_once_where_timing_cannot_matter(runs, model, on_the_way, is_repeated):
    assert outcomes(model, [info("a1", 1)], on_the_way) == {("a1", "")}
    assert (len(runs) > 1) is is_repeated


@pytest.mark.parametrize(("steps", "wanted"), [(3, set()), (4, {("a1", "")})])
def test_a_plan_that_has_no_time_for_four_runs_says_nothing(monkeypatch, steps, wanted):
    monkeypatch.setattr(outcome, "_STEPS", steps)
    assert outcomes(queue_model(a=queue(4, "all")), [info("a1", 1)]) == wanted


def test_an_eviction_between_two_writes_is_not_forgotten():
    half_way, after = queue_model(a=queue(2, preemption=LOWER)), queue_model(a=queue(4))
    found = outcomes(after, [info("a1", 2, since=1), info("a2", 2, 9)], [half_way])
    assert found == {("a2", ""), ("a2", "a1")}


def test_a_circle_of_preemption_between_two_writes_leaves_the_end_open():
    def rivals(policy):
        return queue_model(fair=FAIR, a=queue(1, "all", preemption=policy), b=queue(3, "all", preemption=policy))

    infos = [info("b1", 4, 1, since=1), info("a1", 1, at=1), info("a2", 4, 1, at=2)]
    assert outcomes(rivals({}), infos) == {("", "")}
    assert "a1 a2" in {started for started, _preempted in outcomes(rivals({}), infos, [rivals(ANY | NEWER)])}


def test_work_that_starts_in_a_plan_is_newer_than_all_that_ran_before():
    """If the second write lets a3 preempt, it takes the newest: a2 where the first write let that start."""
    half_way, after = queue_model(a=queue(4)), queue_model(a=queue(5, preemption=LOWER))
    infos = [info("a1", 2, since=50), info("a2", 2), info("a3", 3, 9)]
    assert outcomes(after, infos, [half_way]) == {("a3", "")}


def test_a_strict_queue_is_tried_at_once_after_a_write_and_others_a_second_later():
    model = queue_model(a=queue(2, "all", **STRICT), b=queue(2, "all"))
    assert outcomes(model, [info("a1", 3, 9), info("b1", 3)]) == {("a1", "")}
    assert outcomes(model, [info("a1", 3), info("b1", 3, 9)]) == {("a1", ""), ("b1", "")}


def backlog(*sizes):
    return dict.fromkeys([info("a0", 4, since=1), *(info(f"a{n}", cpu, at=n) for n, cpu in enumerate(sizes, 1))], LIKE)


def test_a_forecast_stops_drawing_when_its_steps_are_used_up(runs):
    forecast.forecast(ALONE, backlog(2, 2), now=1, drawn_steps=0)
    whole_runs = len(runs)
    del runs[:]
    forecast.forecast(ALONE, backlog(2, 2), now=1, drawn_steps=20)
    taken = [allowed - run.steps for allowed, _timing, run in runs[whole_runs:]]
    assert sum(taken[:-1]) < 20 <= sum(taken)


def test_a_forecast_draws_nothing_where_nothing_starts(runs):
    forecast.forecast(ALONE, dict.fromkeys(backlog(2), RunTime()), now=1)
    assert len(runs) == 3


def test_a_longer_backlog_is_allowed_more_steps(runs):
    for count in (1, 11):
        forecast.forecast(ALONE, backlog(*[1] * count), now=1, drawn_steps=0)
    assert runs[-1][0] - runs[0][0] >= 10 * 10


def test_a_forecast_reaches_the_end_of_the_backlog_of_many_queues_that_reclaim():
    rng, teams = Random(1), "abcdefghijklmnopqrst"
    model = queue_model(**dict.fromkeys(teams, queue(16, "all", preemption=LOWER | ANY)))
    sizes = [demand(pod_set(cpus)) for cpus in (1, 1, 1, 1, 1, 2, 2, 4, 4, 8)]
    holders = [info(f"{team}-{n}", 4, 2, since=1) for team in teams for n in range(4)]
    waiting = [info(f"{rng.choice(teams)}{n}", rng.choice(sizes), rng.randrange(3), at=n) for n in range(1500)]
    like = RunTime([400, 500, 600, 900, 1300])
    found = forecast.forecast(model, dict.fromkeys((*holders, *waiting), like), now=1, drawn_steps=0)
    assert sum(None not in each for each in found.values()) == len(waiting)


def test_a_third_of_the_drawn_runs_draw_their_timing_too(runs):
    forecast.forecast(ALONE, backlog(2, 2), now=1)
    assert [timing != Timing() for _steps, timing, _run in runs[3:]] == [True, False, False] * 20


def test_the_same_work_gets_the_same_forecast():
    like = RunTime([*range(100, 2000, 50)])
    first, second = (
        [*forecast.forecast(ALONE, dict.fromkeys(backlog(1, 3, 2), like), now=1).values()] for _each in range(2)
    )
    assert first == second


def test_the_range_allows_for_large_work_to_start_at_once_or_to_be_overtaken():
    """The two holders end together or one by one. In the second case, the small work takes the room of the first."""
    holders = dict.fromkeys((info("a1", 1, since=1), info("a2", 1, since=1)), LIKE)
    large, small = info("a8", 2, at=1), info("a9", 1, at=2)
    found = forecast.forecast(queue_model(a=queue(2)), holders | dict.fromkeys((large, small), LIKE), now=1)
    assert (found[large], found[small]) == ((544, 1202, 1350), (544, 601, 1350))


def test_the_earliest_start_allows_for_evicted_pods_that_nobody_replaces():
    running, urgent, last = info("a1", 4, since=1, is_pod=True), info("a2", 4, 9), info("a3", 4, at=5)
    model = queue_model(a=queue(4, preemption=LOWER))
    found = forecast.forecast(model, dict.fromkeys((running, urgent, last), LIKE), now=1, drawn_steps=0)[last]
    assert found == (544, 1202, 1350)


def test_work_that_waits_has_not_run_yet():
    assert [each.elapsed(10) for each in (info("a1", 1), info("a2", 1, since=4), info("a3", 1, since=11))] == [0, 6, 0]


def test_work_that_is_past_its_limit_is_about_to_end():
    assert RunTime(limit=9).longest(50) == RunTime(limit=9).longest(9) == 10


@pytest.mark.parametrize(
    ("model", "there", "receptions"),
    [
        (ALONE, [], {(("f",), "")}),
        (ALONE, [info("a-runs", 3, since=1)], {(None, "")}),
        (ALONE, [info("a-first", 3)], {(None, "")}),
        (queue_model(a=queue([group(f=4, g=4)])), [info("a-runs", 3, since=1)], {(("g",), "")}),
        (queue_model(a=queue(4, preemption=LOWER)), [info("a-runs", 3, since=1)], {(("f",), "a-runs")}),
        # Of two alike, the one that starts just before the submission has run for less time.
        (queue_model(a=queue(4, preemption=LOWER)), [info("a-z", 2, since=9), info("a-a", 2)], {(("f",), "a-a")}),
        # The waiting one preempts whether or not anything is submitted.
        (queue_model(a=queue(6, preemption=LOWER)), [info("a-runs", 5, since=1), info("a-up", 4, 1)], {(("f",), "")}),
    ],
)
def test_what_becomes_of_a_submission(model, there, receptions):
    found = submission.possible_receptions(model, there, info("a-new", 2, 1, at=9))
    assert {(each.flavors, names(each.preempted)) for each in found} == receptions


def test_too_few_runs_say_nothing_of_a_submission(monkeypatch):
    monkeypatch.setattr(submission, "_STEPS", 1)
    model = queue_model(a=queue(4, preemption=LOWER))
    assert submission.possible_receptions(model, [info("a-first", 1)], info("a-new", 2, at=9)) == set()
