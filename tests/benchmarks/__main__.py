"""Time the collection beside its peers on the lab, and print a Markdown table."""

import argparse
import os
import platform
import re
import sys
import tempfile
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import psutil

from lab.cluster import Lab
from tests.support.cluster import LabCluster, lab_cluster

from . import controller, foresight, reads, replay, restarts, writes
from .backlog import Backlog, remove_scratch
from .distant import distant, distant_fleet
from .hook import hook
from .lifetime import lifetime
from .many_jobs import many_jobs
from .scale import LAB_MEMORY, scale
from .switches import switches
from .table import HEADER
from .timekeeping import timekeeper
from .track import Track, WrongAnswer, say

# The last two leave their objects behind, so they come after the rows that those would slow.
ROWS = {
    "queue_info": reads.queue_info,
    "detail": reads.detail,
    "admission_info": reads.admission_info,
    "forecast": foresight.forecast,
    "plan": foresight.plan,
    "timekeeper": timekeeper,
    "drain": reads.DrainPolls(),
    "rollback": writes.rollback,
    "rollout": writes.rollout,
    "fleet": writes.fleet,
    "restarts": restarts.restarts,
    "enrollment": writes.enrollment,
    "guard": reads.guard,
}
# These have labs of their own, without a backlog.
APART = {
    "switch": switches,
    "hook": hook,
    "teams": writes.teams,
    "jobs": many_jobs,
    "mixed": foresight.mixed,
    "starts": foresight.starts,
    "replay": replay.speed,
    "replay_accuracy": replay.accuracy,
    "replay_fair_accuracy": replay.fair_accuracy,
    "scale": scale,
    "distant": distant,
    "distant_fleet": distant_fleet,
    "lifetime": lifetime,
}
SIZING = "sizing"


def parse_options(arguments=None):
    parser = argparse.ArgumentParser(prog="make bench BENCH=...", description=__doc__)
    everything = [*ROWS, *APART, SIZING]
    parser.add_argument("--rows", nargs="*", choices=everything, default=everything, help="default: all")
    parser.add_argument("--jobs", nargs="+", type=_positive, default=[10, 100], help="the sizes; 100 Workloads a job")
    parser.add_argument("--runs", type=_positive, default=3, help="how many runs each median is taken of")
    parser.add_argument("--hold", type=_positive, default=30, help="the seconds for which sizing holds its backlog")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave each size's lab running here, and reuse it")
    parser.add_argument("--stop", action="store_true", help="only stop the labs that --keep left")
    options = parser.parse_args(arguments)
    if options.stop and not options.keep:
        parser.error("--stop needs --keep FOLDER")
    return options


def main():
    options = parse_options()
    if options.stop:
        for folder in options.keep.glob("*/lab"):
            Lab(folder).down()
        return
    backlogs = [*map(Backlog, sorted(set(options.jobs)))]
    chosen = [name for name in ROWS if name in options.rows]
    print(f"{_setting(options.runs)}\n\n{HEADER}", flush=True)
    for backlog in backlogs if chosen or not options.rows else ():
        with _cluster(options.keep and options.keep / str(backlog.jobs)) as cluster:
            track = _prepared(Track(cluster, backlog, options.runs))
            for name in chosen:
                _print(ROWS[name](track), backlog)
    for name in (name for name in APART if name in options.rows):
        with patch.dict(os.environ, LAB_MEMORY if name == "scale" else {}), _cluster() as cluster:
            _print(APART[name](Track(cluster, Backlog(0), options.runs)), Backlog(0))
    for backlog in backlogs if SIZING in options.rows else ():
        with _cluster() as cluster:
            _print(controller.sizing(cluster, backlog, options.hold), backlog)


@contextmanager
def _cluster(kept_in=None):
    if kept_in is None:
        with tempfile.TemporaryDirectory(prefix="bench-") as folder, lab_cluster(Path(folder)) as cluster:
            yield cluster
        return
    kept_in.mkdir(parents=True, exist_ok=True)
    lab = Lab(kept_in / "lab", detached=True)
    lab.up()
    yield LabCluster(lab, kept_in.resolve())


def _prepared(track):
    """A kept lab is first brought back to what a new one would be."""
    say(f"preparing a lab with {track.backlog.workloads:,} Workloads")
    remove_scratch(track.api)
    writes.switch_on(track)
    track.cluster.ansible.playbook("rollout").succeeded()
    if not track.backlog.is_in(track.api):
        track.backlog.create(track.api)
    track.wait_until_idle()
    return track


def _print(rows, backlog):
    for row in rows:
        print(row.markdown(backlog.workloads), flush=True)


def _setting(runs):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kueue = Lab(Path()).env["KUEUE_LAB_CHART_VERSION"]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB; Kueue {kueue}, ansible-core {version('ansible-core')}, "
        f"Python {platform.python_version()}. Medians of {runs}. Load at the start: {os.getloadavg()[0]:.1f}."
    )


def _positive(text):
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


if __name__ == "__main__":
    try:
        main()
    except WrongAnswer as error:
        sys.exit(f"bench: {error}")
