"""What a forecast goes by, in words."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple, Self

from ..._kueue.scheduling.forecast import StartsIn
from ..._kueue.scheduling.run_times import FEWEST_RUNS, RunTime
from ..._kueue.scheduling.workload_info import WorkloadInfo

_MOVES = "Later work of higher priority moves it back."
_NO_ENDS = (
    f"Nothing says when the work before it ends: that takes a time limit, or {FEWEST_RUNS} like jobs that have "
    f"finished. {_MOVES}"
)


class Basis(NamedTuple):
    """The sentences that explain the forecasts of one cohort, or of one queue that is in none."""

    with_figures: str = ""
    without_figures: str = ""
    obstacle: str | None = None

    @classmethod
    def among(cls, run_times: Mapping[WorkloadInfo, RunTime], now: float) -> Self:
        finished = sum({id(each.like): len(each.like) for each in run_times.values()}.values())
        limited = sum(each.limit < math.inf for each in run_times.values())
        unknown = sum(each.longest(info.elapsed(now)) == math.inf for info, each in run_times.items())
        sources = []
        if finished:
            sources.append(f"the run times of {finished} like jobs that finished")
        if limited:
            sources.append(f"the time limits of {limited} of the jobs here")
        going_by = f"Going by {' and '.join(sources)}." if sources else "It can have quota now."
        rest = f" No end is known for {unknown} of the jobs." if unknown and sources else ""
        return cls(f"{going_by}{rest} {_MOVES}", _NO_ENDS if unknown else "It is too far back to be worked out.")

    def of(self, starts_in: StartsIn | None) -> str:
        if starts_in is None:
            return self.obstacle or "Free quota alone would not start it."
        return self.without_figures if starts_in == StartsIn() else self.with_figures
