"""Work as Kueue's scheduler sees it: a ticket that waits, or a hold on quota."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..accounts import Account, Units
from ..demand import Demand
from ..workloads import Turn


@dataclass(frozen=True, eq=False, slots=True)
class Ticket:
    """One unfinished Workload."""

    queue: str
    turn: Turn
    demand: Demand
    namespace: str
    held: Units | None = None
    """The quota that it holds at the outset."""
    reserved_at: float = 0
    is_evicted: bool = False
    is_rejected: bool = False
    """It has its place in line, but Kueue refuses it."""
    backs_off: bool = False
    """It was evicted, and its next try is not due yet."""

    @property
    def priority(self) -> int:
        return -self.turn.minus_priority

    def elapsed(self, now: float) -> float:
        """For how long it has held quota."""
        return 0 if self.held is None else max(now - self.reserved_at, 0)


@dataclass(eq=False, slots=True)
class Hold:
    """The quota that a ticket holds, in one run of the model."""

    ticket: Ticket
    account: Account
    units: Units
    reserved_at: float
    is_evicted: bool = False
    """It keeps its quota until its Pods have gone."""


@contextmanager
def without(holds: Collection[Hold]) -> Iterator[None]:
    """For a moment, the accounts are as they would be if these had gone."""
    for hold in holds:
        hold.account.add(hold.units, -1)
    yield
    for hold in holds:
        hold.account.add(hold.units)
