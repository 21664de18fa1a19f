"""Which flavors the head of a queue would get, and at whose cost, as in Kueue's pkg/scheduler/flavorassigner."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from functools import lru_cache, partial
from typing import NamedTuple

from ..._base.objects import JSON
from ..accounts import Account, Slot, Units, in_units
from ..cluster_queue import STRICT_FIFO, ClusterQueue, preempts_to_borrow, reclaims
from ..demand import Demand
from ..fit import charge_in, refusal
from .pending_workloads import PendingWorkloads
from .preemption import Preemptor
from .queue_model import QueueModel
from .workload_info import ReservingWorkload, WorkloadInfo, simulate_removal


class _PreemptionMode(IntEnum):
    """How a flavor can take work, from the worst way to the best (preemptionMode)."""

    NO_FIT = 0
    NO_PREEMPTION_CANDIDATES = 1
    PREEMPT = 2
    RECLAIM = 3
    FIT = 4


class _GranularMode(NamedTuple):
    """How a flavor can take work, and how far up the cohort tree it has to go for the quota (granularMode)."""

    preemption_mode: _PreemptionMode
    borrowing_level: int


_NO_FIT = _GranularMode(_PreemptionMode.NO_FIT, 0)


class Assignment(NamedTuple):
    """The head of a queue, with the quota that it would get in each flavor and whom it would preempt."""

    pending: PendingWorkloads
    info: WorkloadInfo
    usage: Units
    borrowing: int
    """How far up the cohort tree it has to go for quota."""
    targets: list[ReservingWorkload] | None
    """The Workloads to preempt: None if it fits as things are, and empty if preemption would not make room."""


class FlavorAssigner:
    """Chooses flavors for the heads of queues, given the Workloads that reserve quota at that moment."""

    def __init__(self, model: QueueModel, reserving: Mapping[Account, Collection[ReservingWorkload]]) -> None:
        self._model = model
        self._reserving = reserving
        self.steps = 0
        """How much work the search for preemption targets has been."""

    def assign(self, pending: PendingWorkloads, info: WorkloadInfo) -> Assignment | None:
        """Give each pod set a flavor in each resource group, or return None if one can get none (assignFlavors)."""
        queue, account = pending.queue, pending.account
        if queue.strategy == STRICT_FIFO and self._model.blocks_queue(info):
            return None
        requests = _requests_by_flavor(queue, info.demand)
        # The commonest case by far, in which there is nothing to weigh.
        if len(requests) == 1 and not account.parent and not queue.preempts:
            fitting = next(filter(account.has_room, requests[0]), None)
            return Assignment(pending, info, fitting, 0, None) if fitting else None
        usage: Units = {}
        need_preemption: list[Slot] = []
        borrowing = 0
        for flavors in requests:
            totals = ({slot: usage.get(slot, 0) + amount for slot, amount in each.items()} for each in flavors)
            (mode, borrowing_level), chosen = self._find_flavor(pending, info, totals if usage else flavors)
            if mode is _PreemptionMode.NO_FIT:
                return None
            if mode is not _PreemptionMode.FIT:
                need_preemption += (slot for slot, amount in chosen.items() if amount > account.available(slot))
            usage, borrowing = usage | chosen, max(borrowing, borrowing_level)
        targets = self._get_targets(pending, info, usage, need_preemption) if need_preemption else None
        return Assignment(pending, info, usage, borrowing, targets)

    def _find_flavor(
        self, pending: PendingWorkloads, info: WorkloadInfo, flavors: Iterable[Units]
    ) -> tuple[_GranularMode, Units]:
        """Choose the first flavor that flavorFungibility is content with, or else the best (findFlavorForPodSets)."""
        fungibility = pending.queue.other_spec.get("flavorFungibility") or {}
        preference = partial(_preference, fungibility)
        best_mode = _NO_FIT
        best_usage: Units = {}
        for usage in flavors:
            modes = {self._fits_resource_quota(pending, info, slot, amount) for slot, amount in usage.items()}
            representative = min(modes, key=preference)
            mode = _GranularMode(representative.preemption_mode, max(each.borrowing_level for each in modes))
            if not _should_try_next_flavor(fungibility, representative):
                return mode, usage
            if mode.preemption_mode is not _PreemptionMode.NO_FIT and preference(mode) > preference(best_mode):
                best_mode, best_usage = mode, usage
        return best_mode, best_usage

    def _fits_resource_quota(
        self, pending: PendingWorkloads, info: WorkloadInfo, slot: Slot, amount: int
    ) -> _GranularMode:
        """Say how this amount of one resource in one flavor can be had (fitsResourceQuota)."""
        account, policy = pending.account, pending.queue.preemption
        lender = _lowest_subtree_that_fits(account, slot, amount)
        if amount <= account.available(slot):
            return _GranularMode(_PreemptionMode.FIT, lender.height)
        can_preempt_while_borrowing = preempts_to_borrow(policy) or (self._model.fair_strategies and reclaims(policy))
        may_preempt = amount <= account.quota[slot] or lender.parent or can_preempt_while_borrowing
        if not may_preempt or amount > account.available(slot, if_empty=True):
            return _NO_FIT
        targets = self._get_targets(pending, info, {slot: amount}, [slot])
        if not targets:
            return _GranularMode(_PreemptionMode.NO_PREEMPTION_CANDIDATES, lender.height)
        with simulate_removal(targets):
            lender = _lowest_subtree_that_fits(account, slot, amount)
        if any(target.account is account for target in targets):
            return _GranularMode(_PreemptionMode.PREEMPT, lender.height)
        return _GranularMode(_PreemptionMode.RECLAIM, lender.height)

    def _get_targets(
        self, pending: PendingWorkloads, info: WorkloadInfo, usage: Units, need_preemption: list[Slot]
    ) -> list[ReservingWorkload]:
        """Ask the preemptor whom to preempt, and count the steps that this takes."""
        if not pending.queue.preempts:
            return []
        preemptor = Preemptor(info, pending.account, pending.queue.preemption, usage, need_preemption)
        candidates = preemptor.find_candidates(self._reserving)
        self.steps += (len(self._reserving) + len(self._reserving[pending.account])) // 10 + len(candidates)
        return preemptor.get_targets(candidates, self._model.fair_strategies) if candidates else []


def _preference(fungibility: JSON, mode: _GranularMode) -> tuple[int, ...]:
    """Rank a mode, the preferred one highest. A mode that gets no quota is last under any preference (isPreferred)."""
    gets_quota = min(mode.preemption_mode, _PreemptionMode.PREEMPT)
    if fungibility.get("preference") == "PreemptionOverBorrowing":
        return gets_quota, -mode.borrowing_level, mode.preemption_mode
    return gets_quota, mode.preemption_mode, -mode.borrowing_level


def _should_try_next_flavor(fungibility: JSON, mode: _GranularMode) -> bool:
    """Say whether flavorFungibility looks for a better flavor than one in this mode (shouldTryNextFlavor)."""
    if mode.preemption_mode <= _PreemptionMode.NO_PREEMPTION_CANDIDATES:
        return True
    if mode.preemption_mode is not _PreemptionMode.FIT and fungibility.get("whenCanPreempt") != "MayStopSearch":
        return True
    return mode.borrowing_level > 0 and fungibility.get("whenCanBorrow") == "TryNextFlavor"


def _lowest_subtree_that_fits(account: Account, slot: Slot, amount: int) -> Account:
    """Find the nearest queue or cohort whose quota has room, or else the root (FindHeightOfLowestSubtreeThatFits)."""
    return next(account.with_room(slot, amount), account.root) if account.parent else account


@lru_cache(maxsize=4096)
def _requests_by_flavor(queue: ClusterQueue, demand: Demand) -> list[list[Units]]:
    """List, for each pod set and each resource group that it draws on, its charge in each flavor that suits it."""
    charges = ((pod_set, group, charge_in(group[0], pod_set)) for pod_set in demand.pod_sets for group in queue.groups)
    return [
        [
            in_units([(quota.flavor.name, charge)])
            for quota in group
            if not refusal(queue, quota, pod_set, charge, if_empty=True)
        ]
        for pod_set, group, charge in charges
        if charge
    ]


def has_room(pending: PendingWorkloads, demand: Demand) -> bool:
    """Say whether each pod set, taken alone, has room in some flavor. They may still not fit together."""
    return all(any(map(pending.account.has_room, flavors)) for flavors in _requests_by_flavor(pending.queue, demand))
