"""The queues in which the model of Kueue's scheduler runs, and what it leaves out."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ..._base.objects import dig, grouped
from ..cluster_queue import STRICT_FIFO, ClusterQueue
from ..cohorts import Cohort, empty_accounts
from ..fit import misfit
from .tickets import Ticket


@dataclass(frozen=True)
class Setting:
    """Queues with all that they share quota with. Each must know what it can borrow: see `with_cohorts`."""

    queues: Mapping[str, ClusterQueue]
    cohorts: Collection[Cohort]
    open_to: Mapping[str, Collection[str]]
    """For each queue that admits work, the namespaces that it selects."""
    fair_strategies: Collection[str] = ()
    """Empty if fair sharing is off."""

    @cached_property
    def trees(self) -> list[list[str]]:
        """The names of the queues, grouped by those that share quota. A queue under a cycle is in none."""
        accounts = empty_accounts(self.queues, self.cohorts)
        return [*grouped(accounts, lambda name: accounts[name].root).values()]

    @cached_property
    def _working(self) -> set[str]:
        return {name for tree in self.trees for name in tree}

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, queues={name: self.queues[name] for name in names if name in self.queues})

    def considers(self, ticket: Ticket) -> bool:
        """Whether the ticket can ever be admitted."""
        if not self._selects(ticket) or ticket.is_rejected or ticket.demand.objections:
            return False
        return not misfit(self.queues[ticket.queue], ticket.demand, if_empty=True)

    def blocks(self, ticket: Ticket) -> bool:
        """Whether it can never be admitted, and under StrictFIFO keeps all that is behind it waiting."""
        return (
            self._selects(ticket) and self.queues[ticket.queue].strategy == STRICT_FIFO and not self.considers(ticket)
        )

    def lines_up(self, ticket: Ticket) -> bool:
        return self.considers(ticket) or self.blocks(ticket)

    def _selects(self, ticket: Ticket) -> bool:
        return ticket.queue in self._working and ticket.namespace in self.open_to.get(ticket.queue, ())

    @property
    def not_modelled(self) -> str | None:
        """What else than quota decides admission here. It follows the words "it depends on"."""
        return next(filter(None, map(_beyond_quota, self.queues.values())), None)


def orders_by_usage(queue: ClusterQueue) -> bool:
    return bool(dig(queue.other_spec, "admissionScope", "admissionMode") == "UsageBasedAdmissionFairSharing")


def _beyond_quota(queue: ClusterQueue) -> str | None:
    if any(flavor.has_topology for flavor in queue.flavors):
        return f"where the topology of {queue.name} has room"
    if queue.concurrent_admission or queue.checks:
        return f"the {'admission checks' if queue.checks else 'concurrent admission'} of {queue.name}"
    if orders_by_usage(queue):
        return f"the past usage of the LocalQueues of {queue.name}"
    if queue.has_unread_cohort:
        return f"the cohort {queue.cohort}, which could not be read"
    return None
