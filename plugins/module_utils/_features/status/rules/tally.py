"""Sum up a backlog as it streams by, in memory that does not grow with the number of Workloads that wait."""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction

from ...._base.amounts import Amounts, as_strings, total
from ...._base.objects import JSON
from ...._kueue.causes import Cause
from ...._kueue.cluster_queue import Counts
from ...._site.work.work import Entry


@dataclass
class _Holding:
    first: Entry
    workloads: int = 0
    requests: Amounts = field(default_factory=dict)


class Tally:
    """Of one queue."""

    def __init__(self, budget: Amounts, top: int) -> None:
        self._budget = budget
        self._top = top
        self.counts = Counts()
        self._holdings: dict[tuple[str, str], _Holding] = {}
        self._oldest: list[Entry] = []
        self._causes: Counter[str] = Counter()
        self._faults: Counter[str] = Counter()
        self._examples: dict[str, Entry] = {}

    def add(self, entry: Entry) -> None:
        if entry.workload:
            self.counts.add(entry.workload)
        if entry.holds_quota:
            holding = self._holdings.setdefault((entry.namespace, entry.holder), _Holding(entry))
            holding.workloads += 1
            holding.requests = total([holding.requests, entry.requests])
        if entry.finding:
            cause = str(Cause(entry.finding.code).in_status)
            self._causes[cause] += 1
            if entry.finding.needs_someone:
                self._faults[cause] += 1
                self._examples.setdefault(cause, entry)
            bisect.insort(self._oldest, entry, key=lambda each: each.since)
            del self._oldest[self._top :]

    def as_result(self, now: datetime) -> JSON:
        return {
            "holders": [*self._holders()],
            "holder_count": len(self._holdings),
            "oldest": [entry.as_result(now) for entry in self._oldest],
            "causes": dict(self._causes.most_common()),
            "faults": [
                self._examples[cause].as_result(now) | {"count": count} for cause, count in self._faults.most_common()
            ],
        }

    def _holders(self) -> Iterator[JSON]:
        for holding in sorted(self._holdings.values(), key=self._share, reverse=True)[: self._top]:
            yield {
                "id": holding.first.holder,
                "namespace": holding.first.namespace,
                "deployment": next(iter(holding.first.place.deployments), None),
                "submitter": holding.first.submitter,
                "workloads": holding.workloads,
                "requests": as_strings(holding.requests),
                "share": round(float(self._share(holding)), 4),
            }

    def _share(self, holding: _Holding) -> Fraction:
        """Of the resource of which it holds the largest part."""
        budget = self._budget
        shares = (amount.value / budget[name].value for name, amount in holding.requests.items() if budget.get(name))
        return max(shares, default=Fraction(0))
