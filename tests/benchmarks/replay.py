"""The rows of the replay: how fast it is, and how near it comes to Kueue."""

import json
import os
from pathlib import Path
from statistics import fmean

from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.sheet import Sheet
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.trace import parse_trace

from tests.support.ansible import lab_inventory
from tests.support.replays import (
    FAIR_SHARING,
    RECLAIMING,
    in_the_model,
    made_trace,
    on_the_lab,
    share_fairly,
    write_trace,
)
from tests.support.teams import GPU

from .backlog import DEPLOYMENT
from .table import Row, under, within
from .track import Contender, WrongAnswer, expect, say

_JOBS, _REAL_JOBS = 31_000, 500
_TEAMS = {f"team{number:02}": {GPU: 104} | RECLAIMING for number in range(1, 12)}

# On a busy machine Kueue takes seconds to hand quota on, which only a slower play makes up for.
_SPEED_UP = int(os.environ.get("KUEUE_BENCH_SPEED_UP", "15"))
_REPEATS, _TOLERANCE = 3, 0.15
_SLICE_JOBS, _SLICE_GPUS, _SLICE_SECONDS = 75, 3, (1200, 4800)
_SET_UPS = {"alone": {}, "cohort": {"cohort": "all"}, "preemption": RECLAIMING, "fair": RECLAIMING}


def speed(track):
    """The playbook plays two weeks of 11 teams, and then twenty weeks. Kueue gets jobs that end as they start."""
    lab = track.cluster
    variables = {"kueue_queues": _TEAMS, "kueue_shapes": {}, "kueue_controller_config": FAIR_SHARING}
    inventory = track.written("teams", lab_inventory(staging=variables))

    def replaying(count):
        trace, file = write_trace(lab.folder / f"{count}.csv", made_trace(count)), lab.folder / "replay.json"
        files = json.dumps({"kueue_replay_trace": str(trace), "kueue_replay_json": str(file)})

        def check(_lap):
            queues = json.loads(file.read_text())["scenarios"]["inventory"]["queues"].values()
            expect("jobs that started", sum(each["jobs"] - each["never_started"] for each in queues), count)
            expect(
                "all teams wait and are preempted", all(q["mean_wait_seconds"] and q["preempted"] for q in queues), True
            )

        return Contender(lambda: track.playbook("gatehouse.kueue.replay", "-e", files, inventory=inventory), check)

    _install(lab)
    ours, tenfold, empty = track.race(replaying(_JOBS), replaying(10 * _JOBS), track.empty)
    yield within(f"`replay` of {_JOBS:,} jobs", ours.seconds, "an empty playbook", empty.seconds, 60)
    yield under("the same, peak memory", ours.mebibytes, {"empty playbook": empty.mebibytes}, 300)
    yield within("ten times as many", tenfold.seconds, f"{_JOBS:,} jobs", ours.seconds, 12)

    share_fairly(lab)
    instant = [job._replace(submitted=0, duration=0) for job in made_trace(_REAL_JOBS)]
    _figures, seconds = on_the_lab(lab, {"real": _TEAMS}, instant)
    rate, real = _JOBS / ours.seconds, _REAL_JOBS / seconds
    yield Row("jobs a second", f"{rate:,.0f}", f"the lab's Kueue: {real:,.1f}", f"{rate / real:.0f}")


def accuracy(track, names=("alone", "cohort", "preemption"), config=None):
    """A slice of a trace is played in the model, and three times on Kueue. KUEUE_BENCH_TRACE names a trace to cut."""
    lab, path = track.cluster, os.environ.get("KUEUE_BENCH_TRACE")
    jobs = a_slice(parse_trace(Sheet(Path(path).read_text(), path)).jobs if path else made_trace(_JOBS, a_day=350))
    teams = sorted({job.queue for job in jobs})
    _install(lab)
    if config:
        share_fairly(lab)
    say(f"playing {len(jobs)} jobs on Kueue: {', '.join(names)}")
    set_ups = {name: queues_of(name, teams) for name in names}
    # Kueue knows a job's age only to the second, so the repeats of a set-up begin in different parts of one.
    copies = {f"{name}{run}": queues for name, queues in set_ups.items() for run in range(_REPEATS)}
    real, _seconds = on_the_lab(lab, copies, jobs, apart=1.7)
    for name, queues in set_ups.items():
        figures = in_the_model(queues, jobs, controller_config=config)
        for team in teams:
            modelled, runs = figures[team], [real[f"{name}{run}"][team] for run in range(_REPEATS)]
            for key, word in (("mean_wait_seconds", "mean wait"), ("p90_wait_seconds", "90% within")):
                yield _agreement(f"{name}, {team}: {word}", modelled[key], [each[key] for each in runs])
            if "preemption" in queues[team]:
                counts, undone = (", ".join(str(each[key]) for each in runs) for key in ("preempted", "taken_back"))
                beside = f"Kueue: {counts}; and within a second of admission: {undone}"
                yield Row(f"{name}, {team}: preempted", str(modelled["preempted"]), beside)


def fair_accuracy(track):
    """Fair sharing is a setting of the whole controller, so it gets a lab of its own."""
    return accuracy(track, ["fair"], FAIR_SHARING)


def queues_of(set_up, teams):
    """In a cohort, each team gives one GPU to a queue without work, so that there is something to share."""
    if not (settings := _SET_UPS[set_up]):
        return {team: {GPU: _SLICE_GPUS} for team in teams}
    return {team: {GPU: _SLICE_GPUS - 1} | settings for team in teams} | {"spare": {GPU: len(teams)} | settings}


def a_slice(jobs):
    """Cut the short and small jobs of three teams out of a trace, and speed them up.

    It is the first stretch of at most five hours in which the model has preemptions, and each team waits.
    """
    teams = sorted({job.queue for job in jobs})[:3]
    shortest, longest = _SLICE_SECONDS
    small = [job for job in jobs if int(dict(job.requests).get(GPU, 0)) in range(1, _SLICE_GPUS + 1)]
    fit = [job for job in small if job.queue in teams and shortest <= job.duration <= longest]
    for first in range(0, len(fit) - _SLICE_JOBS, 5):
        cut = [
            job._replace(
                submitted=(job.submitted - fit[first].submitted) / _SPEED_UP, duration=job.duration / _SPEED_UP
            )
            for job in fit[first : first + _SLICE_JOBS]
        ]
        if cut[-1].submitted * _SPEED_UP < 5 * 3600:
            figures = [*map(in_the_model(queues_of("preemption", teams), cut).get, teams)]
            if sum(each["preempted"] for each in figures) >= 5 and all(
                (q["mean_wait_seconds"] or 0) * _SPEED_UP >= 1800 for q in figures
            ):
                return cut
    raise WrongAnswer("no stretch of the trace has waits and preemptions")


def _agreement(work, modelled, runs):
    real = fmean(runs)
    is_near = abs(modelled - real) <= _TOLERANCE * real or min(runs) <= modelled <= max(runs)
    beside = f"Kueue: {', '.join(f'{each:.0f}' for each in runs)} s"
    return Row(work, f"{modelled:.0f} s", beside, f"{modelled / real:.2f}", "within 15%, or Kueue's spread", is_near)


def _install(lab):
    lab.ansible.playbook("rollout", "--limit", DEPLOYMENT, kueue_rollout_stage="install").succeeded()
