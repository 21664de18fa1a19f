"""Why work waits in an open ClusterQueue.

The model says whether the work fits. Where Kueue has said otherwise since the queues last changed, Kueue is right.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache

from ..._base.errors import some_of
from ..._base.finding import Finding, Severity
from ..._base.objects import seconds_since, timestamp
from ..._base.remedies import WITH_JOBS
from ..._base.resources import WORKLOAD
from ..._kueue.causes import PATIENCE_SECONDS, Cause
from ..._kueue.cluster_queue import BEST_EFFORT_FIFO, STRICT_FIFO, ClusterQueue
from ..._kueue.demand import Demand
from ..._kueue.fit import misfit, reason_to_wait
from ..._kueue.jobs import GenericJob
from ..._kueue.not_modelled import WorkFacts, gap_of
from ..._kueue.verdicts import verdict_in
from ..._kueue.workloads import Workload
from ..._records.applied_manifest import is_from_manifest
from ..later_quotas import LaterQuotas
from ..queues import last_write, read_cohorts, read_last_change
from .lines import Lines
from .prospects import WAIT_FOR_QUOTA, Prospects
from .routing import Routing
from .snapshot import Snapshot
from .steps import wake_command
from .warning_events import event_time

ITS_TURN = "nothing; it starts when its turn comes"
_RAISE_QUOTA = "raise {quota}"
# `{quota}` is how the queue's quota is changed, and `{flavors}` how its flavors are.
_NEXT_STEPS = {
    Cause.WAITING_FOR_QUOTA: WAIT_FOR_QUOTA,
    Cause.EXCEEDS_BUDGET: f"submit it again with smaller requests, or {_RAISE_QUOTA}",
    Cause.RESOURCE_NOT_COVERED: "add that resource to {quota}, or submit it again without",
    Cause.NO_MATCHING_FLAVOR: "submit it again to suit a flavor, or correct the flavor in {flavors}",
    Cause.EXCEEDS_TOPOLOGY: "label or add nodes, or submit it again with fewer Pods or a wider topology level",
    Cause.INADMISSIBLE: "mend what Kueue names, and submit it again",
}
_NAMED = 3


class InLine:
    """Explains the work that has reached a ClusterQueue which admits."""

    def __init__(self, snapshot: Snapshot, routing: Routing) -> None:
        self._snapshot = snapshot
        self._routing = routing
        self._prospects = Prospects(snapshot)
        self._first_hopeless: dict[str, tuple[Workload, Finding] | None] = {}
        self._tried_since_freeing: dict[str, bool] = {}

    def of(self, queue: ClusterQueue, workload: Workload, demand: Demand) -> Finding:
        if not workload.rejection and (undetermined := self._undetermined(queue, workload, demand)):
            return undetermined
        lack = self.lack_of_room(queue, demand)
        if lack and (lack.needs_someone or lack.code is Cause.WAITING_FOR_WINDOW):
            return lack
        if refusal := self._refusal(queue, workload, demand):
            return refusal
        if blocked := self._behind_hopeless_work(queue, workload):
            return blocked
        if lack:
            return self._prospects.of(queue, workload, demand, lack.what, self._step(_RAISE_QUOTA, queue))
        return self._although_it_fits(queue, workload, demand)

    def lack_of_room(self, queue: ClusterQueue, demand: Demand) -> Finding | None:
        """What the model has against admitting the demand now."""
        if demand.objections:
            why = f"Kueue refuses it however much quota is free: {demand.objections[0]}."
            return Cause.EXCEEDS_BUDGET.because(why, "submit it again within those bounds, or change the LimitRange")
        found = misfit(queue, demand)
        is_beyond_the_queue = found and found.cause is not Cause.WAITING_FOR_QUOTA
        if found and is_beyond_the_queue and (chance := self._later_quotas.first_chance(queue.name, demand)):
            why = f"{found.why} It fits from {timestamp(chance.at)}, when {chance.event}."
            return Cause.WAITING_FOR_WINDOW.because(why, "nothing; it gets in line then")
        return found and found.cause.because(found.why, self._step(_NEXT_STEPS[found.cause], queue))

    @cached_property
    def _later_quotas(self) -> LaterQuotas:
        snapshot = self._snapshot
        return LaterQuotas(
            snapshot.timetable, datetime.now(UTC), snapshot.queues, lambda: read_cohorts(snapshot.cluster)
        )

    def _step(self, template: str, queue: ClusterQueue) -> str:
        return _worded_for(template, queue, is_ours=queue.name in self._snapshot.role_of_queue)

    def _undetermined(self, queue: ClusterQueue, workload: Workload, demand: Demand) -> Finding | None:
        """Give Kueue's word in place of ours, if something that is not modelled decides whether the work fits."""
        local_queue = self._snapshot.local_queues.get(workload.namespace, workload.local_queue)
        gap = gap_of(self._snapshot.setup, queue, demand, WorkFacts.of(workload, local_queue))
        if not (gap and gap.decides_fit):
            return None
        why = f"Whether it fits is undetermined: that {gap}. {_kueues_words(workload)}"
        return Cause.UNKNOWN.because(why, "go by what Kueue says")._replace(severity=Severity.NOTE)

    def _refusal(self, queue: ClusterQueue, workload: Workload, demand: Demand) -> Finding | None:
        """Kueue's own refusal of work that the model would admit, now or later."""
        message = workload.why_unreserved.get("message", "")
        if workload.rejection:
            cause = Cause.INADMISSIBLE
        elif (verdict := verdict_in(message, demand)) and verdict.is_final(queue, demand):
            cause = verdict.cause
        else:
            return None
        if cause not in _NEXT_STEPS or not (workload.rejection or self._is_current(workload)):
            return None
        return cause.because(f"Kueue refuses it: {message.rstrip('.')}.", self._step(_NEXT_STEPS[cause], queue))

    def _is_current(self, workload: Workload) -> bool:
        """Whether Kueue's answer is newer than the queues. After a change it does not answer all look-alikes anew."""
        local_queue = self._snapshot.local_queues.get(workload.namespace, workload.local_queue)
        return (workload.answered_at or "") > max(self._last_change, (local_queue and local_queue.created) or "")

    @cached_property
    def _last_change(self) -> str:
        return read_last_change(self._snapshot.cluster)

    @cached_property
    def _lines(self) -> Lines:
        return Lines.read(self._snapshot.cluster)

    def _although_it_fits(self, queue: ClusterQueue, workload: Workload, demand: Demand) -> Finding:
        if not workload.backs_off and (found := self._behind_unready_work() or self._behind_the_head(queue, workload)):
            return found
        if reason := reason_to_wait(_without_strict_order(queue), workload, demand):
            return Cause.WAITING_FOR_QUOTA.because(reason, ITS_TURN)
        if demand.lacks_devices:
            why = "Whether it fits is unknown: it claims devices, and Kueue has yet to say what they are charged."
            return Cause.UNKNOWN.because(why, "ask again")._replace(severity=Severity.NOTE)
        if self._snapshot.stands_still(queue, workload):
            return self._at_a_standstill(queue, self._lines.answered_alike(workload, queue.name), demand)
        has_lasted = workload.answered_at and seconds_since(workload.answered_at) > PATIENCE_SECONDS
        is_known = workload.was_refused_for_its_queue or verdict_in(workload.why_unreserved.get("message", ""), demand)
        if has_lasted and not is_known:
            return self._unexplained(queue, workload)
        return Cause.WAITING_FOR_QUOTA.because(f"It fits, and {queue.name} is admitting work.", ITS_TURN)

    def _behind_unready_work(self) -> Finding | None:
        if not (self._snapshot.setup.blocks_admission and (unready := self._lines.unready)):
            return None
        names = some_of([str(GenericJob.owning(each)) for each in unready], _NAMED)
        why = f"It fits, but Kueue admits nothing while admitted work has Pods that are not ready: {names}."
        step = "see why that work is not ready, and mend or delete it. Else Kueue evicts it at waitForPodsReady.timeout"
        return Cause.BEHIND_UNREADY_WORK.because(why, step)

    def _behind_the_head(self, queue: ClusterQueue, workload: Workload) -> Finding | None:
        if queue.strategy != STRICT_FIFO or queue.counts.pending <= 1:
            return None
        head = self._lines.heads.get(queue.name, workload)
        if head.turn >= workload.turn:
            return None
        first = GenericJob.owning(head)
        why = f"It fits, but {queue.name} admits strictly in order, and {first} is ahead of it."
        obstacle = self.of(queue, head, self._snapshot.demand_of(first, head))
        if not obstacle.needs_someone:
            return Cause.WAITING_FOR_QUOTA.because(why, ITS_TURN)
        return _blocked_by(first, why, obstacle)

    def _behind_hopeless_work(self, queue: ClusterQueue, workload: Workload) -> Finding | None:
        """Under StrictFIFO, work that can never be admitted blocks all behind it, even if it is not the head yet."""
        if queue.strategy != STRICT_FIFO or queue.counts.pending <= 1:
            return None
        if queue.name not in self._first_hopeless:
            self._first_hopeless[queue.name] = next(self._hopeless_in(queue), None)
        hopeless = self._first_hopeless[queue.name]
        if hopeless is None or hopeless[0].turn >= workload.turn:
            return None
        first = GenericJob.owning(hopeless[0])
        return _blocked_by(first, f"{queue.name} admits strictly in order, and {first} is ahead of it.", hopeless[1])

    def _hopeless_in(self, queue: ClusterQueue) -> Iterator[tuple[Workload, Finding]]:
        for each in sorted(self._lines.firsts.get(queue.name, {}).values(), key=lambda each: each.turn):
            demand = self._snapshot.demands.of(each.namespace, each.outline)
            lack = None if self._undetermined(queue, each, demand) else self.lack_of_room(queue, demand)
            if lack and lack.needs_someone:
                yield each, lack

    def _at_a_standstill(self, queue: ClusterQueue, answered: Workload, demand: Demand) -> Finding:
        """Call a queue stalled only if Kueue's own reason for the wait no longer holds."""
        if refusal := self._refusal(queue, answered, demand):
            return refusal
        # Kueue tries the head of a StrictFIFO queue all the time, so its answer there is never old.
        if queue.strategy == STRICT_FIFO or not self._is_outdated(queue, answered, demand):
            return self._unexplained(queue, answered)
        labels = None if is_from_manifest(queue.live) else self._routing.labels_for(queue.name)
        step = "wake the queue" if labels else "restart Kueue's controller"
        why = f"It fits the free quota of {queue.name}, yet Kueue does not try it."
        return Cause.QUEUE_STALLED.because(why, step, wake_command(labels) if labels else None)

    def _is_outdated(self, queue: ClusterQueue, workload: Workload, demand: Demand) -> bool:
        """Whether Kueue turned the work down for quota that has been freed, or for a queue that has changed since."""
        verdict = verdict_in(workload.why_unreserved.get("message", ""), demand)
        if verdict is None:
            return workload.was_refused_for_its_queue
        if verdict.cause is not Cause.WAITING_FOR_QUOTA:
            return not self._is_current(workload)
        if workload.uid not in self._tried_since_freeing:
            self._tried_since_freeing[workload.uid] = self._last_try(workload) > self._last_freeing(queue)
        return not self._tried_since_freeing[workload.uid]

    def _last_try(self, workload: Workload) -> str:
        """When Kueue last turned the Workload down. The same answer again shows only in an event."""
        event = self._snapshot.warning_events.latest_of_workload(workload.namespace, workload.uid)
        return max(workload.answered_at or "", event_time(event) if event else "")

    def _last_freeing(self, queue: ClusterQueue) -> str:
        """The latest time at which the queue can have got room, from its own work, its cohort or an edit."""
        sharing = [each for each in self._snapshot.queues.values() if each.cohort] if queue.cohort else [queue]
        return max(last_write((each.live for each in sharing), "status"), self._last_change)

    def _unexplained(self, queue: ClusterQueue, workload: Workload) -> Finding:
        why = f"It seems to fit the free quota of {queue.name}, yet Kueue does not admit it. {_kueues_words(workload)}"
        step = f"look for {WORKLOAD.kind} {workload.name} in the controller's log"
        return Cause.UNKNOWN.because(why, step, self._snapshot.controller_log, reason="not admitted")


def _blocked_by(first: GenericJob, why: str, obstacle: Finding) -> Finding:
    step = f"mend or delete {first}, or give this a higher priority, {WITH_JOBS}"
    return Cause.WAITING_IN_VAIN.because(f"{why} That one does not start: {obstacle.what}", step, reason=str(first))


def _kueues_words(workload: Workload) -> str:
    message = workload.why_unreserved.get("message", "").rstrip(".")
    return f"Kueue says: {message}." if message else "Kueue has written no reason."


@lru_cache(maxsize=256)
def _without_strict_order(queue: ClusterQueue) -> ClusterQueue:
    return replace(queue, strategy=BEST_EFFORT_FIFO)


@lru_cache(maxsize=1024)
def _worded_for(template: str, queue: ClusterQueue, *, is_ours: bool) -> str:
    if not is_ours:
        theirs = f"{queue.name}, with whoever runs it"
        return template.format(quota=f"the quota of {theirs}", flavors=theirs)
    variable = "kueue_manifests" if is_from_manifest(queue.live) else "kueue_queues"
    return template.format(quota=f"{variable} and run the budgets playbook", flavors=variable)
