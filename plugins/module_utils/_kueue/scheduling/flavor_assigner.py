"""Which flavors the head of a queue would get, and at whose cost, as in Kueue's pkg/scheduler/flavorassigner."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from ..._base.objects import JSON
from ..accounts import Account, Slot, Units
from ..cluster_queue import ANY, ClusterQueue, preempts_to_borrow, reclaims
from ..demand import Demand, without_pods
from ..versions import KueueVersion, Trait
from .flavor_requests import FlavorRequest, flavor_requests
from .pending_workloads import PendingWorkloads, Scan
from .preemption import Preemptor
from .queue_model import QueueModel
from .reserving_workloads import ReservingWorkloads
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
    """The Workloads to preempt: None if it fits as things are, and empty if nothing would make room."""
    scan: Scan = ()


class FlavorAssigner:
    """Chooses flavors for the heads of queues, given the Workloads that reserve quota at that moment."""

    def __init__(self, model: QueueModel, reserving: Mapping[Account, ReservingWorkloads]) -> None:
        self._model = model
        self._reserving = reserving
        self.steps = 0
        """How much work the search for preemption targets has been."""
        self._searches: dict[object, tuple[list[ReservingWorkload], int]] = {}

    def assign(self, pending: PendingWorkloads, info: WorkloadInfo, demand: Demand) -> Assignment:
        """Assign all its Pods, or else as many as partial admission finds room for (getInitialAssignments)."""
        if not self._model.can_ever_admit(info):
            return Assignment(pending, info, {}, 0, [])
        self._searches = {}
        best = self._assign_flavors(pending, info, demand)
        if best.targets != [] or not demand.spare_pods:
            return best
        low, high = 0, demand.spare_pods + 1
        # Fewer Pods can do worse than more, so this halves the range just as Kueue does (PodSetReducer.Search).
        while low < high:
            middle = (low + high) // 2
            reduced = self._assign_flavors(pending, info, without_pods(demand, middle))
            if reduced.targets == []:
                low = middle + 1
            else:
                best, high = reduced, middle
        return best

    def _assign_flavors(self, pending: PendingWorkloads, info: WorkloadInfo, demand: Demand) -> Assignment:
        """Give each pod set a flavor in each resource group. If one can get none, there is no usage (assignFlavors)."""
        account, starts = pending.account, pending.scan_of(info)
        usage: Units = {}
        need_preemption: list[Slot] = []
        borrowing, scan = 0, list[int]()
        for number, (pod_set, choices) in enumerate(requests := flavor_requests(pending.queue, demand)):
            if usage or starts:
                start = starts[number] if number < len(starts) else 0
                left = [_on_top_of(usage, each) for each in choices if each.position >= start]
            else:
                left = choices
            (mode, borrowing_level), chosen = self._find_flavor(pending, info, left)
            if mode is _PreemptionMode.NO_FIT:
                # Only the pod sets before this one go on with their next flavors.
                kept = (start for start, earlier in zip(scan, requests, strict=False) if earlier.pod_set < pod_set)
                return Assignment(pending, info, {}, 0, [], tuple(kept))
            if mode is not _PreemptionMode.FIT:
                need_preemption += (
                    slot for slot, amount in chosen.usage.items() if not account.has_room({slot: amount})
                )
            usage, borrowing = usage | chosen.usage, max(borrowing, borrowing_level)
            scan.append(chosen.next_position)
        if not need_preemption:
            return Assignment(pending, info, usage, borrowing, None, tuple(scan))
        counts_pods = self._model.kueue.version.has(Trait.PREEMPTS_FOR_PODS_QUOTA)
        needed = {slot: amount for slot, amount in usage.items() if amount and (counts_pods or slot[1] != "pods")}
        targets = self._get_targets(pending, info, needed, need_preemption)
        return Assignment(pending, info, usage, borrowing, targets, tuple(scan))

    def _find_flavor(
        self, pending: PendingWorkloads, info: WorkloadInfo, choices: Iterable[FlavorRequest]
    ) -> tuple[_GranularMode, FlavorRequest]:
        """Choose the first flavor that flavorFungibility is content with, or else the best (findFlavorForPodSets).

        The mode that is returned has the highest borrowing level of any resource.
        """
        fungibility = pending.queue.other_spec.get("flavorFungibility") or {}
        preference = partial(_preference, fungibility, self._model.kueue.version)
        best_mode, best = _NO_FIT, (_NO_FIT, FlavorRequest(0, 0, {}))
        for choice in choices:
            modes = {self._fits_resource_quota(pending, info, slot, amount) for slot, amount in choice.usage.items()}
            if len(modes) == 1:
                mode = representative = modes.pop()
            else:
                representative = min(modes, key=preference)
                mode = _GranularMode(representative.preemption_mode, max(each.borrowing_level for each in modes))
            if not _should_try_next_flavor(fungibility, representative):
                return mode, choice
            if mode.preemption_mode is not _PreemptionMode.NO_FIT and preference(representative) > preference(
                best_mode
            ):
                best_mode, best = representative, (mode, choice._replace(next_position=0))
        return best

    def _fits_resource_quota(
        self, pending: PendingWorkloads, info: WorkloadInfo, slot: Slot, amount: int
    ) -> _GranularMode:
        """Say how this amount of one resource in one flavor can be had (fitsResourceQuota)."""
        account, policy = pending.account, pending.queue.preemption
        lender = _lowest_subtree_that_fits(account, slot, amount)
        if not amount or amount <= account.available(slot):
            return _GranularMode(_PreemptionMode.FIT, lender.height)
        can_preempt_while_borrowing = preempts_to_borrow(policy) or (self._model.fair_strategies and reclaims(policy))
        may_preempt = amount <= account.quota[slot] or lender.parent or can_preempt_while_borrowing
        if not may_preempt or amount > account.available(slot, if_empty=True):
            return _NO_FIT
        if self._needs_no_oracle(pending.queue):
            return _GranularMode(_PreemptionMode.PREEMPT, lender.height)
        targets = self._get_targets(pending, info, {slot: amount}, [slot])
        if not targets:
            return _GranularMode(_PreemptionMode.NO_PREEMPTION_CANDIDATES, lender.height)
        with simulate_removal(targets):
            lender = _lowest_subtree_that_fits(account, slot, amount)
        if any(target.account is account for target in targets):
            return _GranularMode(_PreemptionMode.PREEMPT, lender.height)
        return _GranularMode(_PreemptionMode.RECLAIM, lender.height)

    def _needs_no_oracle(self, queue: ClusterQueue) -> bool:
        """Say whether it changes nothing how one resource alone could be had. This only saves searches.

        That chooses among flavors, orders heads without fair sharing, and keeps quota for a head that cannot reclaim.
        """
        reclaims_any = queue.preemption.get("reclaimWithinCohort") == ANY
        return reclaims_any and bool(self._model.fair_strategies) and len(queue.quotas) == len(queue.groups)

    def _get_targets(
        self, pending: PendingWorkloads, info: WorkloadInfo, usage: Units, need_preemption: list[Slot]
    ) -> list[ReservingWorkload]:
        """Ask the preemptor whom to preempt, and count the steps that this takes. A head asks each thing once."""
        if not pending.queue.preempts:
            return []
        question = *usage.items(), *need_preemption
        if question not in self._searches:
            preemptor = Preemptor(
                info, pending.account, pending.queue.preemption, usage, need_preemption, self._reserving
            )
            candidates = preemptor.find_candidates()
            targets = preemptor.get_targets(candidates, self._model.fair_strategies) if candidates else []
            self._searches[question] = targets, sum(map(len, candidates.values()))
        targets, candidate_count = self._searches[question]
        self.steps += 1 + (len(self._reserving) + candidate_count) // 10
        return targets


def _preference(fungibility: JSON, version: KueueVersion, mode: _GranularMode) -> tuple[int, ...]:
    """Rank a mode, the preferred one highest. One that does not fit is last under any preference (isPreferred)."""
    if fungibility.get("preference") != "PreemptionOverBorrowing":
        return mode.preemption_mode, -mode.borrowing_level
    good_enough = _PreemptionMode.NO_PREEMPTION_CANDIDATES
    if version.has(Trait.AVOIDS_FLAVORS_WITHOUT_CANDIDATES):
        good_enough = _PreemptionMode.PREEMPT
    return min(mode.preemption_mode, good_enough), -mode.borrowing_level, mode.preemption_mode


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


def _on_top_of(taken: Units, choice: FlavorRequest) -> FlavorRequest:
    """Add what the Workload's earlier pod sets have taken of the same flavor."""
    return choice._replace(usage={slot: taken.get(slot, 0) + amount for slot, amount in choice.usage.items()})
