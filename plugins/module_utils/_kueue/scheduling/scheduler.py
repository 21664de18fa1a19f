"""Kueue's scheduling cycle, as in its pkg/scheduler: each queue's head is nominated, and then processed in order.

Some of what Kueue does depends on timing: who wins a tie, whose Pods stop first, when waiting work is tried again. A
run draws those from `chance`, so that several runs show what is certain and what is not.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from random import Random

from ..accounts import Account, Slot, Units
from ..cohorts import empty_accounts
from .flavor_assigner import Assignment, FlavorAssigner, has_room
from .pending_workloads import PendingWorkloads
from .queue_model import QueueModel
from .workload_info import ReservingWorkload, WorkloadInfo, simulate_removal

# How likely it is that something comes between two cycles, and not once nothing else moves.
_INTERRUPTION_RATES = (0, 0.1, 0.3, 0.7)

_UsageChange = tuple[Account, Units, int]
"""An account, some usage, and 1 to add it or -1 to remove it."""


class OutOfSteps(Exception):
    """The run has done as much work as it was allowed."""


class Scheduler:
    """One run of Kueue's scheduler over the queues of a model.

    `steps` bounds the work, since preemption can go round in circles. `PendingWorkloads` explains `tries_per_class`.
    """

    def __init__(self, model: QueueModel, chance: Random, steps: int, tries_per_class: int = 0) -> None:
        self._steps = steps
        self.evicted: set[WorkloadInfo] = set()
        self._model, self._chance = model, chance
        self._interruption_rate = chance.choice(_INTERRUPTION_RATES)
        # Of work that is admitted within one second, Kueue may or may not know which is the newer.
        self._tick = chance.choice((0, 1e-4))
        accounts = empty_accounts(model.queues, model.cohorts)
        self._pending = {
            name: PendingWorkloads(model.queues[name], account, tries_per_class) for name, account in accounts.items()
        }
        self._reserving: dict[Account, dict[ReservingWorkload, None]] = {account: {} for account in accounts.values()}
        self._terminating: list[ReservingWorkload] = []
        self._assigner = FlavorAssigner(model, self._reserving)

    @property
    def steps(self) -> int:
        """How many steps the run has left."""
        return self._steps - self._assigner.steps

    @property
    def reserving(self) -> Iterator[ReservingWorkload]:
        return (workload for workloads in self._reserving.values() for workload in workloads)

    @property
    def has_pending(self) -> bool:
        return any(self._pending.values())

    def add_pending(self, infos: Iterable[WorkloadInfo]) -> None:
        """Add Workloads that the model says are queued. Those of one queue must come at once, and in their order."""
        for info in infos:
            self._pending[info.cluster_queue].push(info)

    def add_reserving(
        self, info: WorkloadInfo, usage: Units, reserved_at: float, *, is_evicted: bool
    ) -> ReservingWorkload | None:
        """Count quota that is reserved already, unless the queue is missing or under a cycle (AddOrUpdateWorkload)."""
        pending = self._pending.get(info.cluster_queue)
        if pending is None:
            return None
        return self._assume_workload(ReservingWorkload(info, pending.account, usage, reserved_at, is_evicted))

    def delete_workload(self, workload: ReservingWorkload) -> None:
        """Give a Workload's quota back, unless an eviction has done so (Cache.DeleteWorkload)."""
        if workload in self._reserving[workload.account]:
            del self._reserving[workload.account][workload]
            workload.account.add(workload.usage, -1)

    def schedule_until_idle(self, now: float) -> list[ReservingWorkload]:
        """Run cycles until nothing moves, after quota has changed or was freed, and return what was admitted.

        Between two cycles, evicted work may give its quota back, or inadmissible work may be tried again.
        """
        admitted: list[ReservingWorkload] = []
        is_retry_due, chance, rate = True, self._chance, self._interruption_rate
        while True:
            is_interrupted = (is_retry_due or self._terminating) and rate and chance.random() < rate
            if not is_interrupted and self._schedule(now, admitted):
                continue
            if self._terminating and not (is_retry_due and chance.getrandbits(1)):
                self._finish_evictions()
                is_retry_due = True
            elif is_retry_due:
                for pending in self._pending.values():
                    self._steps -= len(pending) // 10
                    pending.queue_inadmissible_workloads()
                is_retry_due = False
            else:
                return admitted

    def _finish_evictions(self) -> None:
        """Free the quota of one evicted Workload, or of all, and queue them again."""
        self._chance.shuffle(self._terminating)
        count = self._chance.choice((1, len(self._terminating)))
        gone, self._terminating = self._terminating[:count], self._terminating[count:]
        for workload in gone:
            self.delete_workload(workload)
            if self._model.is_queued(workload.info):
                self._pending[workload.info.cluster_queue].push_evicted(workload.info)

    def _assume_workload(self, workload: ReservingWorkload) -> ReservingWorkload:
        """Charge a Workload's usage to its queue (assumeWorkload)."""
        workload.account.add(workload.usage)
        self._reserving[workload.account][workload] = None
        if workload.is_evicted:
            self._terminating.append(workload)
        return workload

    def _schedule(self, now: float, admitted: list[ReservingWorkload]) -> bool:
        """Try the head of each queue once, and say whether anything moved (schedule, nominate)."""
        has_moved, entries = False, []
        for pending in self._pending.values():
            pending.skip_without_room(partial(has_room, pending))
            if head := pending.head:
                self._steps -= 1
                if assignment := self._assigner.assign(pending, head):
                    entries.append(assignment)
                else:
                    has_moved |= pending.requeue_head()
        if self.steps < 0:
            raise OutOfSteps
        if entries:
            has_moved |= self._process_entries(entries, now, admitted)
        return has_moved

    def _process_entries(self, entries: list[Assignment], now: float, admitted: list[ReservingWorkload]) -> bool:
        """Admit, preempt for or requeue each head, and say whether anything moved (processEntry).

        Quota that an earlier head counts on is closed to the later ones, until the cycle ends.
        """
        has_moved = False
        to_undo: list[_UsageChange] = []
        preempted: set[ReservingWorkload] = set()
        for number, (pending, info, usage, borrowing, targets) in enumerate(self._make_iterator(entries)):
            account = pending.account
            changes: list[_UsageChange] = []
            if targets == []:
                has_moved |= pending.requeue_head()
                if len(entries) > 1 and pending.queue.preemption.get("reclaimWithinCohort") != "Any":
                    changes = [(account, _resources_to_reserve(account, usage, borrowing), 1)]
            elif number > 0 and not (preempted.isdisjoint(targets or ()) and _fits(account, usage, targets or ())):
                continue
            elif targets:
                has_moved |= not all(target.is_evicted for target in targets)
                self._issue_preemptions(pending, targets)
                preempted.update(targets)
                changes = [(account, usage, 1), *((target.account, target.usage, -1) for target in targets)]
            else:
                has_moved = True
                pending.pop()
                reserved_at = now + len(admitted) * self._tick
                admitted.append(self._assume_workload(ReservingWorkload(info, account, usage, reserved_at)))
            for changed, units, sign in changes:
                changed.add(units, sign)
            to_undo += changes
        for changed, units, sign in to_undo:
            changed.add(units, -sign)
        return has_moved

    def _issue_preemptions(self, pending: PendingWorkloads, targets: list[ReservingWorkload]) -> None:
        """Evict the targets, for which the head of `pending` then waits (issuePreemptions)."""
        pending.make_head_sticky()
        for target in targets:
            if not target.is_evicted:
                self._terminating.append(target)
            target.is_evicted = True
            self.evicted.add(target.info)

    def _make_iterator(self, entries: list[Assignment]) -> Iterable[Assignment]:
        """Order the heads by share, or else by borrowing, priority and age. Chance breaks ties (makeIterator)."""
        if len(entries) == 1:
            return entries
        self._chance.shuffle(entries)
        if self._model.fair_strategies:
            return self._fair_sharing_iterator(entries)
        return sorted(entries, key=lambda entry: (entry.borrowing, entry.info.turn[:2]))

    def _fair_sharing_iterator(self, entries: list[Assignment]) -> Iterator[Assignment]:
        """Yield the head whose share would be smallest, from the shares as they are by then (fairSharingIterator)."""

        def standing(entry: Assignment, child: Account) -> tuple[bool, tuple[bool, float], tuple[int, str]]:
            with entry.pending.account.holding(entry.usage):
                return child.borrows(entry.usage), child.share(), entry.info.turn[:2]

        def run_tournament(account: Account) -> Assignment | None:
            entrants = [(entry, child) for child in account.children if (entry := run_tournament(child))]
            return min(entrants, key=lambda each: standing(*each))[0] if entrants else remaining.get(account)

        def root_of_first() -> Account:
            return next(iter(remaining)).root

        remaining = {entry.pending.account: entry for entry in entries}
        while remaining and (winner := run_tournament(root_of_first())):
            self._steps -= len(remaining)
            yield remaining.pop(winner.pending.account)


def _fits(account: Account, usage: Units, targets: Collection[ReservingWorkload]) -> bool:
    """Say whether the usage has room once the targets have gone (fits)."""
    with simulate_removal(targets):
        return account.has_room(usage)


def _resources_to_reserve(account: Account, usage: Units, borrowing: int) -> Units:
    """Work out what is kept from borrowers for a head that could not take it back (quotaResourcesToReserve)."""

    def room(slot: Slot, amount: int) -> int:
        own = account.quota[slot] - account.usage[slot]
        if not borrowing:
            return max(own, 0)
        return own + account.borrowing_limit[slot] if slot in account.borrowing_limit else amount

    return {slot: min(amount, room(slot, amount)) for slot, amount in usage.items()}
