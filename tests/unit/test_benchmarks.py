"""The benchmark's arithmetic and its instruments. Nothing here is timed."""

import shlex
import subprocess
import sys

import pytest

from tests.benchmarks import stopwatch, table
from tests.benchmarks.__main__ import ROWS, parse_options
from tests.benchmarks.table import Traffic
from tests.benchmarks.track import NearAndFar
from tests.support.docs import commands

DISTANT = ("distant", "distant_fleet", "lifetime")
SMALLER = Traffic(1000, 26, 90_000)

REPLAYS = ("replay", "replay_accuracy", "replay_fair_accuracy")


@pytest.mark.parametrize(
    ("row", "ratio", "met"),
    [
        (table.faster("", 1.5, "peer", 60, 40), "40.00", True),
        (table.faster("", 1.6, "peer", 60, 40), "37.50", False),
        (table.faster("", 2, "peer", 2), "1.00", False),
        (table.within("", 2, "empty", 1, 2), "2.00", True),
        (table.within("", 2.1, "empty", 1, 2), "2.10", False),
        (table.under("", 149, {}, 150), "", True),
        (table.under("", 150, {}, 150), "", False),
        (table.no_growth("", Traffic(10_000, 26, 90_900), SMALLER), "1.01", True),
        (table.no_growth("", Traffic(10_000, 27, 90_000), SMALLER), "1.00", False),
        (table.no_growth("", Traffic(10_000, 26, 99_000), SMALLER), "1.10", False),
        (table.round_trips("", NearAndFar(2, 8), 60), "", True),
        (table.round_trips("", NearAndFar(2, 8.1), 60), "", False),
        (table.round_trips_within("", NearAndFar(5, 8), "fewer", NearAndFar(1, 3), 1.5), "1.50", True),
        (table.round_trips_within("", NearAndFar(5, 8.1), "fewer", NearAndFar(1, 3), 1.5), "1.55", False),
        (table.no_growth("", SMALLER, None), "", None),
    ],
)
def test_a_target_is_met_up_to_its_edge_and_no_further(row, ratio, met):
    assert (row.ratio, row.met) == (ratio, met)
    assert ("missed" in row.markdown(1000)) == (met is False)
    assert row.markdown(1000).count("|") == table.HEADER.splitlines()[0].count("|")


def test_the_stopwatch_reports_the_commands_own_memory_and_exit_code(tmp_path):
    command = [sys.executable, "-c", "held = b'x' * (40 << 20); raise SystemExit(3)"]
    done = subprocess.run([sys.executable, "-I", stopwatch.__file__, tmp_path / "times", *command], check=False)
    assert done.returncode == 3
    assert 40 < float((tmp_path / "times").read_text().split()[2]) < 70


def test_the_manuals_commands_choose_what_it_says():
    def options(command):
        make, target, *variables = shlex.split(command)
        assert (make, target) == ("make", "bench")
        return parse_options(shlex.split("".join(variables).removeprefix("BENCH=")))

    everything, some, stop = map(options, commands("bench"))
    assert (everything.rows, everything.jobs, everything.runs) == (
        [*ROWS, "switch", "hook", "teams", "jobs", "mixed", "starts", *REPLAYS, "scale", *DISTANT, "sizing"],
        [10, 100],
        3,
    )
    assert (some.rows, some.jobs, some.keep, stop.stop) == (["detail", "rollback"], [100], stop.keep, True)
