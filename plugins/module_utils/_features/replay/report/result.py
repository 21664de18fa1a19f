"""A replay as data: what the playbook publishes, and writes as JSON."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ...._base.objects import JSON
from ..rules.figures import Replayed
from ..rules.goal import Found
from ..rules.history import date_of
from ..rules.left_out import ALWAYS, left_out_of
from ..rules.scenarios import Scenario
from ..rules.trace import Trace

FORMAT = 1


class Goal(NamedTuple):
    wait_seconds: float
    found: Found


def as_result(trace: Trace, replays: Mapping[Scenario, Replayed], goal: Goal | None, saved: JSON | None) -> JSON:
    return {
        "format": FORMAT,
        "trace": _about(trace),
        "scenarios": {
            scenario.name: {
                "queues": replayed.figures,
                "period_seconds": round(replayed.period.end - replayed.period.start, 3),
                "left_out": left_out_of(scenario, trace, replayed),
            }
            for scenario, replayed in replays.items()
        },
        "left_out": [*trace.left_out, *ALWAYS],
        "target": goal
        and {
            "wait_seconds": goal.wait_seconds,
            "kueue_queues": goal.found.queues,
            "unreachable": goal.found.unreachable,
            "not_sized": goal.found.written,
        },
        "saved": saved,
    }


def _about(trace: Trace) -> JSON:
    first, last = (trace.jobs[0].submitted, trace.jobs[-1].submitted) if trace.jobs else (0, 0)
    return {
        "source": trace.origin.removeprefix("kueue_replay_trace "),
        "jobs": len(trace.jobs),
        "first_submitted": date_of(first) if trace.has_dates else None,
        "last_submitted": date_of(last) if trace.has_dates else None,
        "seconds": round(last - first, 3),
    }
