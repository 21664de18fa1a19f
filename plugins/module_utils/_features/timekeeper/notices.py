"""The duty to tell each waiting job why it waits."""

from __future__ import annotations

from collections.abc import Iterator

from ..._changes.notices.run import Notices
from ..._live.work.diagnosis import Diagnosis
from ..._live.work.forecasts import Forecasts
from ..._live.work.listing import explained, stream_work
from ..._live.work.work import Work
from .passes import Pass


def keep_notices(run: Pass) -> None:
    if run.publish_limit is None:
        return
    snapshot = run.view.snapshot
    forecasts = Forecasts(snapshot)
    notices = Notices(forecasts)

    def not_admitted() -> Iterator[Work]:
        """Explaining admitted work would take reading its Pods, and it gets no notice."""
        for work in stream_work(snapshot, forecasts.see, run.view.workloads):
            if work.workload and work.workload.is_admitted and not work.workload.growth:
                notices.see(work)
            else:
                yield work

    for work in explained(snapshot, not_admitted(), Diagnosis(snapshot).of):
        notices.see(work)
    run.details["published"] = notices.publish(run.writer, run.publish_limit, run.warn)
