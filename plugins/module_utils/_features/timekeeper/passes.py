"""One pass of the timekeeper, as its duties see it."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from ..._base.objects import JSON
from ..._changes.turns import in_queues_turn
from ..._kube import Writer
from ..._kueue.workloads import Workload
from ..._live.work.listing import stream_workloads
from ..._live.work.snapshot import Snapshot
from ..._records.allowances import Ledger
from ..._records.store import read_time_rules, read_timetable
from ..._records.time_rules import TimeRules
from ..._records.timetable import Timetable
from .meter import Meter

Answer = TypeVar("Answer")


class View:
    """The cluster as the duties of a pass share it, so that its Workloads are read at most once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @cached_property
    def workloads(self) -> list[Workload]:
        return [*stream_workloads(self.snapshot)]


class Pass:
    """What a duty works with. No pass remembers another: each works out from the cluster what is due."""

    def __init__(
        self, writer: Writer, warn: Callable[[str], None], publish_limit: int | None, meter: Meter | None = None
    ) -> None:
        self.writer = writer
        self.cluster = writer.cluster
        self.warn = warn
        self.publish_limit = publish_limit
        self.meter = meter
        self.ledger: Ledger | None = None
        """What has been used of the allowances, once this pass has counted it."""
        self.done: list[str] = []
        self.details: JSON = {}
        """Further keys of the result."""
        self._views: dict[int, View] = {}

    @property
    def now(self) -> datetime:
        """The time by the API server's clock, which also stamps the objects."""
        return self.cluster.now()

    @cached_property
    def rules(self) -> TimeRules:
        return read_time_rules(self.cluster)

    @property
    def view(self) -> View:
        """The cluster as it has been since this pass last changed something."""
        changes = len(self.writer.changes)
        if changes not in self._views:
            self._views = {changes: View(Snapshot(self.cluster))}
        return self._views[changes]

    def timetable(self, rules: TimeRules) -> Timetable:
        """The rules with this pass's count, which check mode has not stored, or else with the recorded one."""
        return read_timetable(self.cluster, rules) if self.ledger is None else Timetable(rules, self.ledger)

    def did(self, sentence: str) -> None:
        """Say what was done and why, for the report and the log."""
        self.done.append(sentence)

    def in_turn(self, operation: Callable[[TimeRules], Answer]) -> Answer:
        """Run an operation while no rollout changes the queues, and give it the rules that hold by then.

        The operation starts again when it comes to its first write.
        """
        return in_queues_turn(self.writer, lambda: operation(read_time_rules(self.cluster)))
