"""The work that waits in one ClusterQueue, and whose turn it is."""

import bisect
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from ..accounts import Account
from ..cluster_queue import STRICT_FIFO, ClusterQueue
from ..demand import Demand
from ..workloads import Turn
from .tickets import Ticket

_TURN = attrgetter("turn")


@dataclass(slots=True)
class _Alike:
    """Tickets with the same demand and priority, in their order. What is true of one is true of all."""

    key: object
    tickets: list[Ticket]
    tried: int = 0

    @property
    def turn(self) -> Turn:
        return self.tickets[self.tried].turn


class Line:
    """Kueue sets aside what does not fit, and tries it again when quota is freed. StrictFIFO sets nothing aside."""

    def __init__(self, queue: ClusterQueue, account: Account, patience: int) -> None:
        """After `patience` look-alikes, all the rest are set aside with them. Kueue does so from 0.19 on, after one."""
        self.queue = queue
        self.account = account
        self._patience = patience
        self._passes_over = not (patience or queue.preempts or queue.strategy == STRICT_FIFO)
        self._groups: dict[object, _Alike] = {}
        self._untried: list[_Alike] = []
        self._preempting: _Alike | None = None

    def __len__(self) -> int:
        """The number of different kinds of waiting work."""
        return len(self._groups)

    @property
    def head(self) -> Ticket | None:
        return self._untried[0].tickets[self._untried[0].tried] if self._untried else None

    def add(self, ticket: Ticket) -> None:
        """Add a waiting ticket, which is tried after the next `wake`. Tickets must come in their order."""
        key = ticket.demand, ticket.turn.minus_priority
        (self._groups.get(key) or self._groups.setdefault(key, _Alike(key, []))).tickets.append(ticket)

    def add_evicted(self, ticket: Ticket) -> None:
        """Add a ticket that has lost its quota. It needs no `wake` to be tried."""
        self._groups[ticket] = _Alike(ticket, [ticket])
        bisect.insort(self._untried, self._groups[ticket], lo=self._preempting is not None, key=_TURN)

    def wake(self) -> None:
        for group in self._groups.values():
            group.tried = 0
        self._untried = [*self._groups.values()]
        if len(self._untried) > 1:
            self._untried.sort(key=lambda each: (each is not self._preempting, each.turn))

    def pass_over(self, has_room: Callable[[Demand], bool]) -> None:
        """With a patience of 0, work that has no room and evicts nothing is set aside without taking a turn."""
        if self._passes_over and len(self._untried) > 1:
            fitting = {*filter(has_room, {group.tickets[0].demand for group in self._untried})}
            self._untried = [group for group in self._untried if group.tickets[0].demand in fitting]

    def keep_head(self) -> None:
        """Work that has evicted others stays in front, so that nothing takes the room that it made."""
        self._preempting = None if self.queue.strategy == STRICT_FIFO else self._untried[0]

    def take_head(self) -> None:
        group = self._untried[0]
        del group.tickets[group.tried]
        if not group.tickets:
            del self._groups[group.key]
        self._move_on()

    def set_head_aside(self) -> bool:
        """Pass over the head until the next `wake`. Returns False under StrictFIFO, where it stays in front."""
        if self.queue.strategy == STRICT_FIFO:
            return False
        self._untried[0].tried += 1
        self._move_on()
        return True

    def _move_on(self) -> None:
        self._preempting, group = None, self._untried.pop(0)
        if group.tried < len(group.tickets) and group.tried < (self._patience or 1):
            bisect.insort(self._untried, group, key=_TURN)
