"""When Prometheus has data of Kueue, and whether all of it is of one cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import groupby

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON
from .period import Period, timestamp

NO_DATA, NO_QUOTA_METRICS = "no_data", "no_quota_metrics"
# Two scrapes of one controller may differ in these.
_OF_THE_SCRAPE = {"container", "endpoint", "job", "namespace", "pod", "prometheus_replica", "replica", "service"}
# Prometheus may show a controller for five minutes after its end, beside the next one.
_LONGEST_HANDOVER_MS = 600_000

Controller = frozenset[tuple[str, str]]


class Coverage:
    def __init__(self, period: Period) -> None:
        self._period = period
        self._leaders: dict[int, set[Controller]] = defaultdict(set)
        self.with_quota: set[int] = set()
        """The readings at which Kueue reported the use of quota."""

    def see_leader(self, labels: Mapping[str, str], readings: Iterable[int]) -> None:
        # Kueue copies labels of a queue into labels that start with custom_.
        own = frozenset(
            (name, value)
            for name, value in labels.items()
            if name not in _OF_THE_SCRAPE and not name.startswith("custom_")
        )
        for reading in readings:
            self._leaders[reading].add(own)

    def has_data(self, part: Period) -> bool:
        return any(self._lack(reading) != NO_DATA for reading in part.readings)

    def gaps(self) -> list[JSON]:
        step = self._period.step_ms
        runs = [(lack, [*readings]) for lack, readings in groupby(self._period.readings, self._lack) if lack]
        return [
            {
                "start": timestamp(run[0] - step),
                "end": timestamp(run[-1] + 999),
                "seconds": len(run) * step / 1000,
                "reason": lack,
            }
            for lack, run in runs
        ]

    def require_one_cluster(self) -> None:
        """Refuse metrics with several leaders at once, which would mix the queues of several clusters."""
        step = self._period.step_ms
        too_long = min(_LONGEST_HANDOVER_MS, self._period.length_ms)
        for is_shared, readings in groupby(self._period.readings, lambda each: len(self._leaders.get(each, ())) > 1):
            run = [*readings]
            if is_shared and len(run) * step >= too_long:
                raise Refused(_several_clusters(self._leaders[run[0]]))

    def _lack(self, reading: int) -> str | None:
        if reading in self.with_quota:
            return None
        return NO_QUOTA_METRICS if reading in self._leaders else NO_DATA


def _several_clusters(leaders: set[Controller]) -> str:
    differences = frozenset.union(*leaders) - frozenset.intersection(*leaders)
    # An instance is one Pod, so it names a cluster only until the next restart.
    lasting = {(name, value) for name, value in differences if name != "instance"} or differences
    found = some_of([f"{name}={value}" for name, value in sorted(lasting)])
    return (
        f"Prometheus has {len(leaders)} leading Kueue controllers at once, so it holds several clusters. "
        f"They differ in {found}. Give one cluster's labels in kueue_usage_labels."
    )
