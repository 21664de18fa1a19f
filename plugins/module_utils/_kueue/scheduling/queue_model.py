"""The queues in which the model of Kueue's scheduler runs, and what it leaves out."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ..._base.objects import dig, grouped
from ..cluster_queue import STRICT_FIFO, ClusterQueue
from ..cohorts import Cohort, empty_accounts
from ..fit import misfit
from .workload_info import WorkloadInfo


@dataclass(frozen=True)
class QueueModel:
    """ClusterQueues with all that they share quota with, and no usage (the queues and cohorts of a Snapshot).

    Each queue must know what it can borrow: see `with_cohorts`.
    """

    queues: Mapping[str, ClusterQueue]
    cohorts: Collection[Cohort]
    open_to: Mapping[str, Collection[str]]
    """The namespaces that each queue selects, for the queues that admit work."""
    fair_strategies: Collection[str] = ()
    """The preemption strategies of fair sharing, or none if it is off."""

    @cached_property
    def trees(self) -> list[list[str]]:
        """The names of the queues, grouped by those that share quota. A queue under a cycle is in none."""
        accounts = empty_accounts(self.queues, self.cohorts)
        return [*grouped(accounts, lambda name: accounts[name].root).values()]

    @cached_property
    def _schedulable(self) -> set[str]:
        return {name for tree in self.trees for name in tree}

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, queues={name: self.queues[name] for name in names if name in self.queues})

    def can_ever_admit(self, info: WorkloadInfo) -> bool:
        """Say whether the Workload would be admitted if no quota were in use."""
        if not self._selects(info) or info.is_rejected or info.demand.objections:
            return False
        return not misfit(self.queues[info.cluster_queue], info.demand, if_empty=True)

    def blocks_queue(self, info: WorkloadInfo) -> bool:
        """Say whether the Workload can never be admitted, and under StrictFIFO keeps all behind it waiting."""
        return (
            self._selects(info)
            and self.queues[info.cluster_queue].strategy == STRICT_FIFO
            and not self.can_ever_admit(info)
        )

    def is_queued(self, info: WorkloadInfo) -> bool:
        """Say whether the Workload takes turns as the head of its queue when it is pending."""
        return self.can_ever_admit(info) or self.blocks_queue(info)

    def _selects(self, info: WorkloadInfo) -> bool:
        return info.cluster_queue in self._schedulable and info.namespace in self.open_to.get(info.cluster_queue, ())

    @property
    def not_modelled(self) -> str | None:
        """What decides admission here besides quota, as words to follow "it depends on"."""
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
