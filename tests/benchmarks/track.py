"""Time whole processes against one lab, in turns, each once the lab is idle."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Cluster

from lab.waiting import wait_until
from tests.support.ansible import LAB_INVENTORY
from tests.support.distance import ROUND_TRIP_SECONDS, DistantCluster
from tests.support.runs import Run

from .backlog import DEPLOYMENT, PATIENCE

_STOPWATCH = Path(__file__).with_name("stopwatch.py")
_WATCHED_PROGRAMS = ("kube-apiserver", "kueue")
_IDLE_CORES = 0.15
_IDLE_WINDOW_SECONDS = 0.4


class WrongAnswer(Exception):
    """A contender failed, or did not give the answer that the others must give."""


class Lap(NamedTuple):
    started_at: float
    seconds: float
    mebibytes: float
    """The peak resident size of the largest process."""
    output: str


class Medians(NamedTuple):
    seconds: float
    mebibytes: float


class NearAndFar(NamedTuple):
    """The median seconds of one contender, without delay and with the cluster at a distance."""

    near: float
    far: float

    @property
    def round_trips(self):
        return round((self.far - self.near) / ROUND_TRIP_SECONDS)


@dataclass(frozen=True)
class Contender:
    """`command` is asked for each lap, and may prepare it. Neither that nor `check` is timed."""

    command: Callable[[], list]
    check: Callable[[Lap], None] = lambda lap: None


def expect(what, found, wanted):
    if found != wanted:
        raise WrongAnswer(f"{what}: {str(found)[:500]}, and not {str(wanted)[:500]}")


def expect_no_change(lap):
    expect("the tasks that changed something", Run(0, lap.output).changed, 0)


def say(text):
    print(f"bench: {text}", file=sys.stderr, flush=True)


class Track:
    def __init__(self, cluster, backlog, runs):
        self.cluster = cluster
        self.backlog = backlog
        self.runs = runs
        self.api = Cluster({"kubeconfig": str(cluster.lab.kubeconfig)})

    def race(self, *contenders):
        """In turns, so that a change in the machine's speed falls on all of them."""
        rounds = [[self._lap(contender) for contender in contenders] for _ in range(self.runs)]
        return [
            Medians(median(lap.seconds for lap in laps), median(lap.mebibytes for lap in laps))
            for laps in zip(*rounds, strict=True)
        ]

    def race_near_and_far(self, *contenders, other_relays=()):
        """Time them in turns through a relay, once without delay and once at a distance. `KUBECONFIG` leads there."""

        def laps_at(round_trip):
            for each in (relay, *other_relays):
                each.round_trip = round_trip
            return [self._lap(contender, KUBECONFIG=str(relay.kubeconfig)).seconds for contender in contenders]

        with DistantCluster(self.cluster.lab.kubeconfig) as relay:
            near, far = zip(*((laps_at(0), laps_at(ROUND_TRIP_SECONDS)) for _ in range(self.runs)), strict=True)
        return [
            NearAndFar(median(laps[index] for laps in near), median(laps[index] for laps in far))
            for index in range(len(contenders))
        ]

    @cached_property
    def empty(self):
        """One local play without facts, whose one task starts no module."""
        return Contender(lambda: self.play({"ansible.builtin.debug": {"msg": "nothing"}}))

    def module(self, name, arguments, answer, wanted):
        """A play of that one task. It fails unless the expression `answer`, over `result`, is what is wanted."""
        checked = {"register": "result", "vars": {"wanted": wanted}, "failed_when": f"({answer}) != wanted"}
        return Contender(lambda: self.play({name: arguments} | checked))

    def play(self, task):
        return self.playbook(self.written("play", [{"hosts": DEPLOYMENT, "gather_facts": False, "tasks": [task]}]))

    def playbook(self, name, *arguments, inventory=LAB_INVENTORY):
        return ["ansible-playbook", name, "-i", inventory, *arguments]

    def written(self, name, document):
        path = self.cluster.folder / f"{name}.yml"
        path.write_text(json.dumps(document))
        return path

    def wait_until_idle(self):
        def used():
            return sum(sum(process.cpu_times()[:2]) for process in watched)

        def is_idle():
            before = used()
            time.sleep(_IDLE_WINDOW_SECONDS)
            return used() - before <= _IDLE_CORES * _IDLE_WINDOW_SECONDS

        watched = [process for role in _WATCHED_PROGRAMS for process in self.cluster.lab.processes(role)]
        wait_until(is_idle, "the API server and the controller to be idle", timeout=PATIENCE)

    def _lap(self, contender, **env):
        command = contender.command()
        times, output = self.cluster.folder / "times.txt", self.cluster.folder / "output.txt"
        self.wait_until_idle()
        with output.open("w") as stdout:
            done = subprocess.run(
                [sys.executable, "-I", "-S", _STOPWATCH, times, *command],
                env=self.cluster.env | env,
                cwd=self.cluster.folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=subprocess.PIPE,
                text=True,
                check=False,
            )
        if done.returncode:
            said = output.read_text()[-3000:] + done.stderr[-1000:]
            raise WrongAnswer(f"{' '.join(map(str, command))} failed, or gave another answer:\n{said}")
        lap = Lap(*map(float, times.read_text().split()), output.read_text())
        contender.check(lap)
        return lap
