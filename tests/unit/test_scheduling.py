"""The model of Kueue's scheduler. tests/integration/test_predictions.py holds it against Kueue itself."""

import heapq
import math
from random import Random

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.forecast_text import start_text
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cohorts import Cohort
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.fit import misfit
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.forecast import StartsIn, forecast
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.run_times import RunTime
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.scheduler import Scheduler
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.timing import Timing
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.workload_info import WorkloadInfo
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.forecast_basis import Basis

from tests.support.scheduling import (
    ANY,
    FAIR,
    LOWER,
    NEWER,
    TAKES_BACK_LOWER,
    info,
    kueue,
    outcomes,
    queue,
    queue_model,
)

TEN_MINUTES = [600] * 50
SHARED = {"a": queue(4, "all"), "b": queue(4, "all")}
BORROWERS = [info("b1", 4, since=1), info("b2", 2, since=2), info("b3", 2, 5, since=3)]


@pytest.mark.parametrize(
    ("after", "infos", "wanted"),
    [
        (queue_model(a=queue(4)), [info("a1", 3, at=1), info("a2", 3, 1, at=2), info("a3", 1, at=3)], ("a2 a3", "")),
        (
            queue_model(a=queue(4, queueingStrategy="StrictFIFO")),
            [info("a1", 3, at=1), info("a2", 3, at=2), info("a3", 1, at=3)],
            ("a1", ""),
        ),
        (queue_model(a=queue(4)), [info("a1", 4, since=1), info("a2", 1, 9)], ("", "")),
        (
            queue_model(a=queue(4, preemption=LOWER)),
            [info("a1", 2, since=1), info("a2", 2, since=2), info("a3", 2, 9)],
            ("a3", "a2"),
        ),
        (
            queue_model(a=queue(4, preemption=LOWER)),
            [info("a1", 3, since=1), info("a2", 1, since=2), info("a3", 3, 9)],
            ("a3", "a1"),
        ),
        (queue_model(a=queue(4, preemption=NEWER)), [info("a1", 4, at=2, since=3), info("a2", 4, at=1)], ("a2", "a1")),
        (queue_model(**SHARED), [info("a1", 6, 9), info("b1", 4)], ("b1", "")),
        (queue_model(**SHARED), [*BORROWERS, info("a1", 2)], ("", "")),
        (queue_model(**SHARED | {"a": queue(4, "all", preemption=ANY)}), [*BORROWERS, info("a1", 2)], ("a1", "b2")),
        (queue_model(**SHARED | {"a": queue(4, "all", preemption=ANY)}), [*BORROWERS, info("a1", 5, 9)], ("", "")),
        (
            queue_model(**SHARED | {"a": queue(4, "all", preemption=TAKES_BACK_LOWER)}),
            [*BORROWERS, info("a1", 2)],
            ("", ""),
        ),
        (
            queue_model(
                [Cohort.from_json(queue(4) | {"metadata": {"name": "all"}})],
                FAIR,
                a=queue(0, "all", preemption=ANY),
                b=queue(0, "all"),
            ),
            [*(info(f"b{n}", 1, since=n) for n in range(1, 5)), *(info(f"a{n}", 1, at=n) for n in range(1, 5))],
            ("a1 a2", "b3 b4"),
        ),
    ],
    ids=[
        *("priority, then what fits", "strict order", "no preemption", "the newest is evicted", "no needless victim"),
        *("newer of equal priority", "own quota before borrowing", "lent for good", "taken back"),
        *("not to borrow", "not from equals", "equal shares"),
    ],
)
def test_what_is_certain(after, infos, wanted):
    assert outcomes(after, infos) == {wanted}


def test_work_that_can_never_fit_blocks_a_strict_queue():
    strict, (first, huge, last) = (
        queue_model(a=queue(4, queueingStrategy="StrictFIFO")),
        (info(f"a{n}", cpu, at=n) for n, cpu in enumerate((1, 9, 1))),
    )
    assert outcomes(strict, [first, huge, last]) == {("a0", "")}
    assert [*forecast(strict, dict.fromkeys((first, huge, last), RunTime(TEN_MINUTES)), now=0)] == [first]


def test_a_tie_between_two_queues_is_not_certain():
    assert outcomes(queue_model(**SHARED), [info("a1", 6), info("b1", 6)]) == {("a1", ""), ("b1", "")}


def test_preemption_that_goes_round_in_circles_still_has_outcomes():
    """The work of a and b is evicted without end, and c has no part in that."""
    rivals = {name: queue(cpu, "all", preemption=ANY | NEWER) for name, cpu in (("a", 1), ("b", 3))}
    after = queue_model(fair=FAIR, c=queue(1), **rivals)
    infos = [info("b1", 4, 1, since=1), info("a1", 1, at=1), info("a2", 4, 1, at=2), info("c1", 1)]
    assert {("c1" in started, preempted) for started, preempted in outcomes(after, infos)} == {(True, "b1")}
    assert {started for started, _preempted in outcomes(after, infos)} >= {"c1", "a1 a2 c1"}


def test_work_can_slip_in_between_two_writes():
    half_way, after = (
        queue_model(a=queue(6, "all"), b=queue(4, "all")),
        queue_model(a=queue(6, "all"), b=queue(0, "all")),
    )
    assert outcomes(after, [info("b1", 8)], [half_way]) == {("", ""), ("b1", "")}


@pytest.mark.parametrize("seed", range(100))
def test_one_piece_of_work_starts_exactly_if_status_says_that_it_fits(seed):
    rng = Random(seed)
    limits = {key: rng.randint(0, 3) for key in ("borrowingLimit", "lendingLimit") if rng.random() < 0.5}
    usage = {name: rng.randint(0, 5) for name in "ab"}
    raw = {name: queue({"nominalQuota": rng.randint(3, 5)} | limits, "all", usage[name]) for name in "ab"}
    after, waiting = queue_model(**raw), info("a1", rng.randint(1, 6))
    reserving = [info(f"{name}0", cpu, since=1) for name, cpu in usage.items() if cpu]
    fits = misfit(after.queues["a"], waiting.demand) is None
    assert outcomes(after, [*reserving, waiting]) == {("a1" if fits else "", "")}


@pytest.mark.parametrize(
    ("running", "wanted", "basis"),
    [
        (RunTime(), (None, None, None), "Nothing says when"),
        (RunTime(limit=1000, grace=30), (0, None, 950), "time limits of 1"),
        (RunTime(TEN_MINUTES), (444, 501, 580), "run times of 50 like jobs"),
        (RunTime([600] * 5), (199, 501, 1120), "run times of 5 like jobs"),
        (RunTime(TEN_MINUTES, limit=300), (199, 201, 220), "and the time limits"),
        (RunTime([50] * 9), (None, None, None), "Nothing says when"),
        (RunTime([50] * 9, limit=300), (0, None, 220), "No end is known for 1 of the jobs"),
    ],
    ids=["nothing", "a limit", "many runs", "few runs", "a limit before its usual end", "outlasted", "with a limit"],
)
def test_a_figure_needs_a_basis(running, wanted, basis):
    waiting = info("a2", 4)
    run_times = {info("a1", 4, since=1): running, waiting: RunTime()}
    found = forecast(queue_model(a=queue(4)), run_times, now=101)[waiting]
    words = Basis.among(run_times, now=101).of(found)
    assert (found, basis in words, "higher priority" in words) == (wanted, True, True)


def real_starts(after, lengths, rng):
    """The model itself stands in for Kueue here, so this tests how run times become a range."""
    scheduler, starts, ends, clock = Scheduler(after, rng, 10**6, Timing.drawn(rng)), {}, [], 0
    scheduler.add_pending(sorted(lengths, key=lambda each: each.turn))
    while True:
        for workload in scheduler.schedule_until_idle(clock):
            starts.setdefault(workload.info, (clock, workload))
            heapq.heappush(ends, (clock + lengths[workload.info], workload.info.turn, workload))
        if not ends:
            return starts
        clock, _, workload = heapq.heappop(ends)
        scheduler.delete_workload(workload)


@pytest.mark.parametrize("runs", [5, 40])
@pytest.mark.parametrize(
    "length",
    [
        lambda rng: rng.lognormvariate(7, 0.6),
        lambda rng: rng.uniform(900, 1100),
        lambda rng: rng.choice([60, 1800]) * rng.uniform(1, 1.2),
    ],
    ids=["skewed", "even", "quick failures"],
)
def test_nineteen_of_twenty_starts_fall_within_the_range(length, runs):
    inside = []
    for rng in map(Random, range(3)):
        after, like = queue_model(**SHARED), sorted(length(rng) for _ in range(runs))
        lengths = {
            info(f"{rng.choice('ab')}{n}", rng.randint(1, 4), rng.randint(0, 1), at=n): length(rng) for n in range(24)
        }
        starts, now = real_starts(after, lengths, rng), 500
        run_times = {}
        for each, (start, workload) in starts.items():
            if start > now:
                run_times[each] = RunTime(like)
            elif start + lengths[each] > now:
                run_times[WorkloadInfo(each.cluster_queue, each.turn, each.demand, "team", workload.usage, start)] = (
                    RunTime(like)
                )
        for each, (earliest, _, latest) in forecast(after, run_times, now).items():
            inside.append((earliest or 0) <= starts[each][0] - now <= (latest or math.inf))
    assert sum(inside) >= 0.95 * len(inside) > 30


@pytest.mark.parametrize(
    ("policy", "fair"),
    [
        (ANY | LOWER, ()),
        (ANY | NEWER, ()),
        (ANY | LOWER, FAIR),
        (ANY | {"borrowWithinCohort": {"policy": "LowerPriority"}}, ()),
    ],
    ids=["reclaiming", "newer of equal priority", "fair sharing", "preempting to borrow"],
)
def test_a_long_backlog_in_a_cohort_that_preempts_has_a_forecast_for_each(policy, fair):
    rng, model = Random(0), queue_model(fair=fair, **{name: queue(16, "all", preemption=policy) for name in "abcd"})
    like = RunTime(sorted(rng.lognormvariate(7, 0.5) for _ in range(20)))
    waiting = [
        info(f"{rng.choice('abbcccdddd')}{n}", rng.choice([1, 2, 4, 8]), rng.randint(0, 2), at=n) for n in range(464)
    ]
    found = forecast(model, dict.fromkeys(waiting, like), now=0, drawn_steps=0)
    assert sum(earliest <= expected <= latest for earliest, expected, latest in found.values()) == 464


def test_the_expected_start_is_the_median_of_the_runs():
    """The first of four to end makes room, and half of the time one of them is among the quickest sixth."""
    like = RunTime([*range(1000, 2000, 10)])
    waiting, holders = info("a9", 1), [info(f"a{n}", 1, since=1) for n in range(4)]
    found = forecast(queue_model(a=queue(4)), dict.fromkeys([*holders, waiting], like), now=1)[waiting]
    assert found.expected == pytest.approx(1160, abs=50)


@pytest.mark.parametrize(
    ("starts_in", "text"),
    [
        (StartsIn(), "unknown"),
        (StartsIn(0, None, 950), "15m at most"),
        (StartsIn(300, 720, 4000), "12m (5m to 1h 6m)"),
        (StartsIn(300, 720, None), "12m (5m or more)"),
    ],
)
def test_a_start_in_words(starts_in, text):
    assert start_text({"starts_in": starts_in._asdict()}) == text


@pytest.mark.parametrize(
    ("run_time", "elapsed", "shortest", "longest"),
    [
        (RunTime([100, 200, 300, 400, 500]), 10, 39, 1000),
        (RunTime([100, 200, 300, 400, 500]), 500, 0, 510),
        (RunTime(limit=9), 0, 0, 19),
    ],
)
def test_the_range_of_a_run_time_goes_by_the_extremes_of_like_work(run_time, elapsed, shortest, longest):
    assert (run_time.shortest(elapsed), run_time.longest(elapsed)) == (shortest, longest)


def test_a_drawn_run_time_is_one_of_those_that_lasted_as_long():
    rng = Random(0)
    assert {RunTime([100, 200, 300, 400, 500]).drawn(300, rng) for _ in range(30)} == {1, 101, 201}


def test_a_start_that_needs_an_eviction_can_take_the_grace_period():
    waiting = info("a2", 4, 9)
    run_times = {info("a1", 4, since=1): RunTime(), waiting: RunTime()}
    assert forecast(queue_model(a=queue(4, preemption=LOWER)), run_times, now=9)[waiting] == (0, 0, 40)


@pytest.mark.parametrize(
    ("version", "is_slow", "cpus", "started"),
    [
        ("0.19.2", False, 3, {"a1"}),
        ("0.19.2", True, 3, {"a1", "a2"}),
        ("0.19.2", True, 2, {"a1"}),
        ("0.17.8", True, 2, {"a1", "a2"}),
    ],
)
def test_a_write_that_comes_while_kueue_goes_through_a_queue_can_miss_its_front(version, is_slow, cpus, started):
    before, after = (queue_model(setup=kueue(version), a=queue(cpu)) for cpu in (1, 3))
    found = outcomes(after, [info("a1", 2, at=1), info("a2", cpus, at=2)], [before], is_slow=is_slow)
    assert found == {(each, "") for each in started}


def test_a_reservation_outlasts_a_moment_without_its_queue():
    after = queue_model(a=queue(2))
    assert outcomes(after, [info("a1", 2, at=2, since=1), info("a2", 2, at=1)], [after.only([])]) == {("", "")}


@pytest.mark.parametrize(("limits", "earliest"), [((100, 100), 89), ((100, 200), 634)])
def test_only_work_that_ends_at_the_same_moment_frees_its_quota_together(limits, earliest):
    holders = {info(f"a{n}", 1, since=1): RunTime([limit] * 50) for n, limit in enumerate(limits)}
    large, small = info("a8", 2, at=1), info("a9", 1, at=2)
    found = forecast(queue_model(a=queue(2)), holders | dict.fromkeys((large, small), RunTime(TEN_MINUTES)), now=1)
    assert found[large].earliest == earliest
