"""What adding or removing an admission check does to the work in its queue.

Kueue adds a new check to Workloads that are admitted already, and evicts those that then fail it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ..._base.objects import JSON, dig, uid_of
from ..._base.resources import ADMISSION_CHECK
from ..._kueue.cluster_queue import MULTI_KUEUE_CONTROLLER, ClusterQueue
from ..._kueue.kinds import KINDS
from ..._kueue.labels import QUEUE_LABEL
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from ..._records.names import RESTART_CONTROLLER
from .fates import Cause, Event, Fate
from .queue_change import QueueChange

_NEW_QUEUE = "Wait until that work has ended, or make the change in a new queue"
_UP_TO_THE_CONTROLLER = "That is up to the check's controller."


def check_fates(change: QueueChange) -> Iterator[Fate]:
    before = change.snapshot.queues
    changed = {name for name, queue in change.queues.items() if name in before and queue.checks != before[name].checks}
    if not changed:
        return
    controllers = check_controllers(change)
    dispatched = _dispatched_jobs(change.snapshot) if MULTI_KUEUE_CONTROLLER in controllers.values() else set()
    for work in change.work:
        if (name := work.cluster_queue) not in changed or work.is_idle:
            continue
        had, has = (_checks_for(work, queues[name]) for queues in (before, change.queues))
        for check in sorted(has - had):
            yield from _on_adding(work, check, controllers.get(check), dispatched)
        if work.job.uid in dispatched and MULTI_KUEUE_CONTROLLER not in map(controllers.get, has):
            yield from (_on_removing(work, check) for check in had if controllers.get(check) == MULTI_KUEUE_CONTROLLER)


def check_controllers(change: QueueChange) -> dict[str, str]:
    """The controller of each AdmissionCheck that exists or will."""
    checks: Mapping[str, JSON] = {**change.live(ADMISSION_CHECK), **change.after(len(change.steps), ADMISSION_CHECK)}
    return {name: check["spec"]["controllerName"] for name, check in checks.items()}


def _checks_for(work: Work, queue: ClusterQueue) -> set[str]:
    """The checks of the flavors in which the work holds quota, or else of all that it could get."""
    reservation = work.workload.reservation if work.workload else None
    flavors = [each for each in queue.flavors if not reservation or each.name in reservation.flavors]
    return {check.name for check in queue.checks if any(map(check.applies_to, flavors))}


def _on_adding(work: Work, check: str, controller: str | None, dispatched: Collection[str]) -> Iterator[Fate]:
    kind = KINDS.get(work.job.kind)
    lacks_managed_by = kind and not kind.is_managed_through_pods and work.job.uid not in dispatched
    if controller == MULTI_KUEUE_CONTROLLER and lacks_managed_by:
        cause = Cause(f"the MultiKueue check {check} rejects and deactivates jobs that are older than it", _NEW_QUEUE)
        yield Fate(work, Event.EVICTED if work.holds_quota else Event.STRANDED, cause)
    elif work.holds_quota and controller != RESTART_CONTROLLER:
        cause = Cause(f"running work too has to pass the new AdmissionCheck {check}", _NEW_QUEUE)
        yield Fate(work, Event.EVICTED, cause, _UP_TO_THE_CONTROLLER)


def _on_removing(work: Work, check: str) -> Fate:
    cause = Cause(f"its managedBy leaves it to MultiKueue, and its queue would lose the check {check}", _NEW_QUEUE)
    if work.holds_quota:
        return Fate(work, Event.EVICTED, cause, "MultiKueue then no longer looks after what runs in the other cluster.")
    return Fate(work, Event.STRANDED, cause)


def _dispatched_jobs(snapshot: Snapshot) -> set[str]:
    """The UIDs of the jobs that only MultiKueue runs. Kueue sets their managedBy when they are created."""
    kinds = (kind for kind in snapshot.kinds if not kind.is_managed_through_pods)
    return {
        uid_of(job)
        for kind in kinds
        for job in snapshot.cluster.list(kind, labels={QUEUE_LABEL: True})
        if MULTI_KUEUE_CONTROLLER in (dig(job, "spec", "managedBy"), dig(job, "spec", "runPolicy", "managedBy"))
    }
