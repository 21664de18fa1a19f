"""Workloads as Kueue's scheduler sees them: what each asks for, and the quota that it reserves."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from ..accounts import Account, Units
from ..demand import Demand
from ..not_modelled import WorkFacts
from ..workloads import Turn


class Growth(NamedTuple):
    """What makes a Workload the newer of an elastic job that grows (ReplacedWorkloadSlice)."""

    replaces: WorkloadInfo
    lacking: Demand
    """What it needs on top of the quota of the Workload that it replaces."""


@dataclass(frozen=True, eq=False, slots=True)
class WorkloadInfo:
    """One unfinished Workload, as it is before the model runs (workload.Info)."""

    cluster_queue: str
    turn: Turn
    demand: Demand
    namespace: str
    usage: Units | None = None
    """The quota that it has reserved, or None if it is pending."""
    reserved_at: float = 0
    is_evicted: bool = False
    is_rejected: bool = False
    """Whether Kueue refuses it, although it has its place in the queue."""
    facts: WorkFacts = field(default=WorkFacts())
    is_pod: bool = False
    """Whether it stands for Pods, which an eviction deletes. Only their owner, if they have one, makes new ones."""
    growth: Growth | None = None
    is_superseded: bool = False
    """Whether it is the older Workload of an elastic job that grows, and so is never queued again."""

    @property
    def priority(self) -> int:
        return -self.turn.minus_priority

    @property
    def is_pending(self) -> bool:
        return self.usage is None

    def elapsed(self, now: float) -> float:
        """Count the seconds since it reserved quota."""
        return 0 if self.is_pending else max(now - self.reserved_at, 0)


@dataclass(eq=False, slots=True)
class ReservingWorkload:
    """A Workload that reserves quota in one run of the model. A Workload that is admitted again gets a new one."""

    info: WorkloadInfo
    account: Account
    usage: Units
    reserved_at: float
    is_evicted: bool = False
    """Whether it has been evicted. An evicted Workload keeps its quota until its Pods have gone."""
    rank: tuple[int, float, str] = field(init=False)
    """What makes it an earlier choice for preemption: a lower priority, and then a later admission."""

    def __post_init__(self) -> None:
        self.rank = self.info.priority, -self.reserved_at, self.info.turn.uid


@contextmanager
def simulate_removal(workloads: Collection[ReservingWorkload]) -> Iterator[None]:
    """Take the usage of these Workloads out of their accounts for a moment (Snapshot.SimulateWorkloadUsageRemoval)."""
    for workload in workloads:
        workload.account.add(workload.usage, -1)
    yield
    for workload in workloads:
        workload.account.add(workload.usage)
