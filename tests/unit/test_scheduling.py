"""The model of Kueue's scheduler. tests/integration/test_plan.py holds it against Kueue itself."""

import heapq
import math
from random import Random

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.report.figures import start_text
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.rules.basis import Basis
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import (
    FINAL_SHARE,
    INITIAL_SHARE,
    ClusterQueue,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cohorts import Cohort, with_cohorts
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.demand import estimated_demand, outline_of
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.fit import misfit
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.forecast import StartsIn, forecast
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.outcome import possible_outcomes
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.queue_model import QueueModel
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.run_times import RunTime
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.scheduler import Scheduler
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.workload_info import WorkloadInfo
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Turn

from tests.support.teams import quotas

FAIR = (FINAL_SHARE, INITIAL_SHARE)
LOWER, NEWER = {"withinClusterQueue": "LowerPriority"}, {"withinClusterQueue": "LowerOrNewerEqualPriority"}
ANY, TAKES_BACK_LOWER = {"reclaimWithinCohort": "Any"}, {"reclaimWithinCohort": "LowerPriority"}
TEN_MINUTES = [600] * 50


def queue(cpu, cohort=None, usage=0, **spec):
    reserved = [{"name": "f", "resources": [{"name": "cpu", "total": usage}]}]
    spec |= {"resourceGroups": [quotas("f", cpu=cpu)], "cohortName": cohort}
    return {"spec": spec, "status": {"flavorsReservation": reserved}}


def queue_model(cohorts=(), fair=(), **raw):
    queues = {name: ClusterQueue.from_json(each | {"metadata": {"name": name}}) for name, each in raw.items()}
    return QueueModel(with_cohorts(queues, cohorts), cohorts, dict.fromkeys(queues, ("team",)), fair)


def info(name, cpu, priority=0, *, at=0, since=None):
    """Make a Workload in the queue that is its name's first letter. With `since`, it has reserved quota since then."""
    containers = [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]
    demand = estimated_demand(outline_of([{"template": {"spec": {"containers": containers}}}]))
    usage = None if since is None else {("f", "cpu"): cpu * 1000}
    return WorkloadInfo(name[0], Turn(-priority, f"{at:06}", name), demand, "team", usage, since or 0)


def outcomes(after, infos, on_the_way=()):
    def names(some):
        return " ".join(sorted(each.turn.uid for each in some))

    return {(names(started), names(preempted)) for started, preempted in possible_outcomes(on_the_way, after, infos)}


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
    scheduler, starts, ends, clock = Scheduler(after, rng, 10**6), {}, [], 0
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
