"""What Prometheus has kept of one cluster's Kueue over a period, summed up."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

from .._base.checks import shown, text
from .._base.errors import Refused, raise_faults
from .._base.objects import JSON
from .._kueue.metrics import Metrics, among, equal_to
from .client import Prometheus
from .rules.coverage import Coverage
from .rules.period import Period, timestamp

Sums = dict[tuple[str, ...], float]
"""Figures by the values of some labels."""


@dataclass(frozen=True)
class History:
    """The sums of a period. A time without data adds nothing, so each is a lower bound if `coverage` has gaps."""

    prometheus: Prometheus
    labels: JSON
    period: Period
    metrics: Metrics
    coverage: Coverage

    @classmethod
    def read(cls, prometheus: Prometheus, labels: JSON, period: Period) -> Self:
        """Find out when the cluster with these labels has data. Data of several clusters is refused."""
        raise_faults(prometheus.faults(), cluster_label_faults(labels))
        metrics, coverage = Metrics(cluster=equal_to(labels), step_ms=period.step_ms), Coverage(period)
        instances: set[str] = set()
        for part in period.parts():
            for leader, readings in prometheus.presence(metrics.leaders(), part):
                coverage.see_leader(leader, readings)
                instances.add(leader.get("instance", ""))
            for _labels, readings in prometheus.presence(f"group({metrics.used()})", part):
                coverage.with_quota.update(readings)
        coverage.require_one_cluster()
        controllers = (among("instance", sorted(instances)),)
        return cls(prometheus, dict(labels), period, replace(metrics, controllers=controllers), coverage)

    def require_data(self) -> None:
        period = self.period
        if not self.coverage.has_data(period):
            chosen = f" with the labels {', '.join(self.metrics.cluster)}" if self.labels else ""
            raise Refused(
                f"Prometheus at {self.prometheus.url} has no data of Kueue{chosen} from {timestamp(period.start_ms)} "
                f"to {timestamp(period.end_ms)}. Check the period and kueue_usage_labels, and that it scrapes Kueue: "
                "see docs/telemetry.md."
            )

    def used_hours(self) -> Sums:
        """The resource-hours that admitted work held, by ClusterQueue, ResourceFlavor and resource."""
        return self.hours(self.metrics.used_of_flavors(), "cluster_queue", "flavor", "resource")

    def hours(self, query: str, *labels: str) -> Sums:
        """An amount over time, such as GPU-hours. Amounts are in Kueue's units: whole CPUs, and bytes."""
        step_hours = self.period.step_ms / 3_600_000
        return {key: amount * step_hours for key, amount in self.summed(query, *labels).items()}

    def summed(self, query: str, *labels: str) -> Sums:
        """The sum of a query's readings, by the values of these labels."""
        sums: Sums = defaultdict(float)
        for part in filter(self.coverage.has_data, self.period.parts()):
            for found, value in self.prometheus.at_end(self.metrics.summed(query, f"{part.length_ms}ms"), part):
                sums[tuple(found.get(label, "") for label in labels)] += value
        return dict(sums)


def cluster_label_faults(labels: Mapping[str, object]) -> Iterator[str]:
    for name, value in labels.items():
        if not re.fullmatch(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name):
            yield f"labels has the name {shown(name)}. Use letters, digits and underscores, as Prometheus does."
        yield from text(value, f"labels.{name}")
