"""Kueue's scheduling cycle, as in its pkg/scheduler: each queue's head is nominated, and then processed in order.

Some of what Kueue does depends on timing: who wins a tie, whose Pods stop first, when waiting work is tried again. A
run draws those from `chance`, so that several runs show what is certain and what is not.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from operator import itemgetter
from random import Random

from ..accounts import Account, Slot, Units
from .flavor_assigner import Assignment, FlavorAssigner
from .headroom import Headroom
from .pending_workloads import PendingWorkloads
from .queue_model import QueueModel
from .reserving_workloads import ReservingWorkloads
from .timing import Timing
from .workload_info import ReservingWorkload, WorkloadInfo, simulate_removal

# How often a run admits the same Workloads at one moment, before it takes preemption to go round in circles.
_ROUNDS_OF_A_CIRCLE, _ROUNDS_IN_A_QUICK_RUN = 4, 2

_UsageChange = tuple[Account, Units, int]
"""An account, some usage, and 1 to add it or -1 to remove it."""
_Standing = tuple[bool, tuple[bool, float], tuple[int, str]]


class OutOfSteps(Exception):
    """The run has done as much work as it was allowed."""


class Scheduler:
    """One run of Kueue's scheduler over the queues of a model.

    `steps` bounds the work.
    """

    def __init__(self, model: QueueModel, chance: Random, steps: int, timing: Timing) -> None:
        self._steps = steps
        self._strict_until = steps - timing.strict_steps
        self.evicted: set[WorkloadInfo] = set()
        self.circling: set[str] = set()
        """The queues whose work was being evicted when a circle of preemption was cut."""
        self._model, self._chance, self._timing = model, chance, timing
        accounts = model.empty_accounts()
        self._pending = {
            name: PendingWorkloads(model.queues[name], account, timing.tries_per_class)
            for name, account in accounts.items()
        }
        self._reserving = {account: ReservingWorkloads() for account in accounts.values()}
        self._headroom = {
            each: Headroom(each.queue, each.account, self._reserving, shares_fairly=bool(model.fair_strategies))
            for each in (() if timing.tries_per_class else self._pending.values())
        }
        self._terminating: list[ReservingWorkload] = []
        self._superseded: dict[WorkloadInfo, ReservingWorkload] = {}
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
        """Add Workloads that the model says are queued."""
        for info in infos:
            self._pending[info.cluster_queue].push(info)

    def submit(self, info: WorkloadInfo) -> None:
        """Add a queued Workload that has just been created. It is tried even if no quota is freed (AddWorkload)."""
        self._pending[info.cluster_queue].push_new(info)

    def withdraw(self, info: WorkloadInfo) -> None:
        """Take a Workload that waits out of its queue. Those behind it move up at the next retry (DeleteWorkload)."""
        for workload in [each for each in self._terminating if each.info is info]:
            self._terminating.remove(workload)
            self.delete_workload(workload)
        if pending := self._pending.get(info.cluster_queue):
            pending.remove(info)

    def add_reserving(
        self, info: WorkloadInfo, usage: Units, reserved_at: float, *, is_evicted: bool
    ) -> ReservingWorkload | None:
        """Count quota that is reserved already, unless the queue is missing or under a cycle (AddOrUpdateWorkload)."""
        pending = self._pending.get(info.cluster_queue)
        if pending is None:
            return None
        return self._assume_workload(ReservingWorkload(info, pending.account, usage, reserved_at, is_evicted))

    def delete_workload(self, workload: ReservingWorkload) -> bool:
        """Give a Workload's quota back, or return False if an eviction has done so (Cache.DeleteWorkload)."""
        if was_there := self._reserving[workload.account].remove(workload):
            workload.account.add(workload.usage, -1)
            self._superseded.pop(workload.info, None)
        return was_there

    def schedule_until_idle(self, now: float, *, is_retry_due: bool = True) -> list[ReservingWorkload]:
        """Run cycles until nothing moves, and return what was admitted. A retry is due if quota changed or was freed.

        Between two cycles, evicted work may give its quota back, or inadmissible work may be tried again.
        Preemption that goes round in a circle is cut where it stands, since Kueue could be seen so.
        """
        admitted: list[ReservingWorkload] = []
        chance, rate = self._chance, self._timing.interruption_rate
        is_quick = not self._timing.tries_per_class
        rounds = _ROUNDS_IN_A_QUICK_RUN if is_quick else _ROUNDS_OF_A_CIRCLE
        while True:
            is_interrupted = (is_retry_due or self._terminating) and (is_quick or chance.random() < rate)
            if not is_interrupted and self._schedule(now, admitted):
                continue
            if self._terminating and len(admitted) > rounds * len({each.info for each in admitted}):
                self.circling.update(each.info.cluster_queue for each in self._terminating)
                return admitted
            if self._terminating and (is_quick or not (is_retry_due and chance.getrandbits(1))):
                self._finish_evictions(all_at_once=is_quick or bool(chance.getrandbits(1)))
                is_retry_due = True
            elif is_retry_due:
                for pending in self._pending.values():
                    self._steps -= len(pending) // 10
                    pending.queue_inadmissible_workloads()
                is_retry_due = False
            else:
                return admitted

    def _finish_evictions(self, *, all_at_once: bool) -> None:
        """Free the quota of one evicted Workload, or of all, and queue them again."""
        self._chance.shuffle(self._terminating)
        count = len(self._terminating) if all_at_once else 1
        gone, self._terminating = self._terminating[:count], self._terminating[count:]
        for workload in gone:
            comes_back = self._timing.replaces_pods or not workload.info.is_pod
            if self.delete_workload(workload) and comes_back and self._model.is_queued(workload.info):
                self._pending[workload.info.cluster_queue].push_evicted(workload.info)

    def _assume_workload(self, workload: ReservingWorkload) -> ReservingWorkload:
        """Charge a Workload's usage to its queue (assumeWorkload)."""
        workload.account.add(workload.usage)
        self._reserving[workload.account].add(workload)
        if workload.is_evicted:
            self._terminating.append(workload)
        if workload.info.is_superseded:
            self._superseded[workload.info] = workload
        return workload

    def _admit(self, info: WorkloadInfo, account: Account, usage: Units, at: float) -> ReservingWorkload:
        """Reserve quota. An elastic job that grows takes over that of its older Workload (replaceWorkloadSlice)."""
        if older := self._older_slice(info):
            self.delete_workload(older)
            usage = {slot: usage.get(slot, 0) + older.usage.get(slot, 0) for slot in usage | older.usage}
        return self._assume_workload(ReservingWorkload(info, account, usage, at))

    def _older_slice(self, info: WorkloadInfo) -> ReservingWorkload | None:
        return self._superseded.get(info.growth.replaces) if info.growth else None

    def _schedule(self, now: float, admitted: list[ReservingWorkload]) -> bool:
        """Try the head of each queue once, and say whether anything moved (schedule, nominate)."""
        busy = [pending for pending in self._pending.values() if pending.heads_left]
        passing = self._skip_hopeless(busy) if self._headroom else ()
        has_moved, entries = bool(passing), []
        for pending in busy:
            if pending in passing:
                continue
            if head := pending.head:
                self._steps -= 1
                demand = head.growth.lacking if head.growth and self._older_slice(head) else head.demand
                assignment = self._assigner.assign(pending, head, demand)
                if assignment.usage or assignment.targets is None:
                    entries.append(assignment)
                else:
                    has_moved |= pending.requeue_head(assignment.scan)
        if self.steps < 0:
            raise OutOfSteps
        if entries:
            has_moved |= self._process_entries(entries, now, admitted)
        return has_moved

    def _skip_hopeless(self, busy: list[PendingWorkloads]) -> list[PendingWorkloads]:
        """Spare the tries of heads that cannot get their quota, and return the queues that so pass in this cycle.

        Such a head takes its queue's turn in a cycle, and can keep quota from borrowers. That decides who is served
        first, so whole cycles are left out only while nobody competes in them, or after `strict_steps`.
        """
        hopeless = {each: each.count_hopeless(self._headroom[each]) for each in busy}
        hopeful = [count for each, count in hopeless.items() if count < each.heads_left]
        if len(hopeful) <= 1 or self.steps < self._strict_until:
            for each, count in hopeless.items():
                each.skip(count)
            return []
        empty_cycles = min(hopeful)
        passing = [each for each, count in hopeless.items() if count > empty_cycles and not each.keeps_quota_for_head]
        for each in busy:
            each.skip(empty_cycles + (each in passing))
        return passing

    def _process_entries(self, entries: list[Assignment], now: float, admitted: list[ReservingWorkload]) -> bool:
        """Admit, preempt for or requeue each head, and say whether anything moved (processEntry).

        Quota that an earlier head counts on is closed to the later ones, until the cycle ends.
        """
        has_moved = False
        to_undo: list[_UsageChange] = []
        preempted: set[ReservingWorkload] = set()
        for number, (pending, info, usage, borrowing, targets, scan) in enumerate(self._make_iterator(entries)):
            account = pending.account
            changes: list[_UsageChange] = []
            older = self._older_slice(info) if self._timing.overlooks_older_slice else None
            leaving = [*(targets or ()), older] if older else targets or ()
            if targets == []:
                has_moved |= pending.requeue_head(scan)
                if len(entries) > 1 and pending.keeps_quota_for_head:
                    changes = [(account, _resources_to_reserve(account, usage, borrowing), 1)]
            elif (number > 0 or targets) and not _fits(account, usage, leaving, preempted):
                has_moved |= pending.keep_scan(info, scan if self._timing.keeps_scan else ())
            elif targets:
                pending.keep_scan(info, ())
                has_moved |= not all(target.is_evicted for target in targets)
                self._issue_preemptions(pending, targets)
                preempted.update(leaving)
                changes = [(account, usage, 1), *((each.account, each.usage, -1) for each in leaving)]
            else:
                has_moved = True
                pending.pop()
                reserved_at = now + len(admitted) * self._timing.tick
                admitted.append(self._admit(info, account, usage, reserved_at))
                if older:
                    preempted.add(older)
                    changes = [(account, older.usage, -1)]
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
            self._reserving[target.account].evict(target)
            self.evicted.add(target.info.growth.replaces if target.info.growth else target.info)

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

        # The best head below each account, with its standing among that account's siblings.
        best_below: dict[Account, tuple[_Standing, Assignment] | None] = {}

        def entrant(child: Account) -> tuple[_Standing, Assignment] | None:
            if child not in best_below:
                entry = run_tournament(child)
                best_below[child] = entry and (_standing(entry, child), entry)
            return best_below[child]

        def run_tournament(account: Account) -> Assignment | None:
            entrants = [*filter(None, map(entrant, account.children))]
            return min(entrants, key=itemgetter(0))[1] if entrants else remaining.get(account)

        def root_of_first() -> Account:
            return next(iter(remaining)).root

        remaining = {entry.pending.account: entry for entry in entries}
        while remaining and (winner := run_tournament(root_of_first())):
            self._steps -= len(remaining)
            yield remaining.pop(winner.pending.account)
            for changed in (winner.pending.account, *(target.account for target in winner.targets or ())):
                for account in changed.path:
                    best_below.pop(account, None)


def _standing(entry: Assignment, child: Account) -> _Standing:
    """Rank a head by the account that it is under, as that would be with the head admitted (entryComparer)."""
    entry.pending.account.add(entry.usage)
    borrows, share = child.borrows([slot for slot, amount in entry.usage.items() if amount]), child.share()
    entry.pending.account.add(entry.usage, -1)
    return borrows, share, entry.info.turn[:2]


def _fits(
    account: Account, usage: Units, targets: Collection[ReservingWorkload], preempted: set[ReservingWorkload]
) -> bool:
    """Say whether the usage has room once the targets have gone, and no earlier head counts on them (fits)."""
    if not preempted.isdisjoint(targets):
        return False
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
