"""Why work waits, for credentials that see only its namespace. All there is to go by is what Kueue wrote there."""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache

from ..._base.errors import some_of
from ..._base.finding import Finding
from ..._base.objects import JSON
from ..._base.resources import LOCAL_QUEUE, WORKLOAD
from ..._kueue.causes import Cause
from ..._kueue.demand import estimated_demand
from ..._kueue.jobs import GenericJob
from ..._kueue.local_queue import LocalQueues
from ..._kueue.pairing import speaks_for
from ..._kueue.verdicts import verdict_in
from ..._kueue.workloads import Workload, once_each
from .lines import Lines
from .no_workload import lack_of_workload
from .snapshot import Snapshot
from .starting import event_words
from .withheld import withheld

_ASK = "ask whoever runs the queues"
_SMALLER = "submit it again with other requests or placement, or ask whoever runs the queues"


def as_seen_in_namespace(
    snapshot: Snapshot, job: GenericJob, workload: Workload | None, pods: Collection[JSON]
) -> Finding:
    """Explain why work is not admitted, from what its own namespace shows."""
    if workload is None or not speaks_for(workload, job):
        event = snapshot.warning_events.latest(job.namespace, job.uid)
        return lack_of_workload(snapshot, job, workload, pods) or _unknown(
            f"Kueue has made no Workload for it. {event_words(event) if event else ''}".strip()
        )
    if workload.reservation:
        checks = some_of([f"{each.name} is {each.state}" for each in workload.reservation.open_checks])
        return Cause.AWAITING_CHECKS.because(f"It holds quota, and waits for admission checks: {checks}.", "wait")
    if found := withheld(snapshot, workload) or snapshot.if_allowed("LocalQueues", lambda: _closed(snapshot, workload)):
        return found
    answered = (
        workload
        if workload.why_unreserved
        else _look_alikes(snapshot, job.namespace).answered_alike(workload, workload.local_queue)
    )
    said = answered.why_unreserved.get("message", "")
    why = f"Kueue last said: {said.rstrip('.')}." if said else "Kueue has written nothing on it yet."
    if answered.waits_for_ready_pods:
        return Cause.BEHIND_UNREADY_WORK.because(why, f"{_ASK} which work is not ready")
    if (verdict := verdict_in(said, estimated_demand(workload.outline))) is None:
        return Cause.INADMISSIBLE.because(why, _SMALLER) if workload.rejection else _unknown(why)
    if verdict.cause is Cause.WAITING_FOR_QUOTA:
        return verdict.cause.because(why, f"wait for quota to be freed; if none is, {_ASK} what holds it")
    return verdict.cause.because(why, _SMALLER)


def _closed(snapshot: Snapshot, workload: Workload) -> Finding | None:
    name = workload.local_queue
    queues = LocalQueues(snapshot.cluster.list(LOCAL_QUEUE, workload.namespace)).in_namespace(workload.namespace)
    if name not in queues:
        why = f"It names the LocalQueue {name}, which does not exist in {workload.namespace}."
        return Cause.LOCAL_QUEUE_MISSING.because(why, f"name one that does ({some_of(sorted(queues), 5) or 'none'})")
    if (reason := queues[name].why_inactive) is None:
        return None
    cause = Cause.QUEUE_HELD if queues[name].stop_policy else Cause.CLUSTER_QUEUE_INACTIVE
    return cause.because(f"LocalQueue {name} admits nothing: {reason.rstrip('.')}.", _ASK)


@lru_cache(maxsize=8)
def _look_alikes(snapshot: Snapshot, namespace: str) -> Lines:
    """The waiting work of one namespace, by its LocalQueue."""
    lines = Lines()
    for workload in once_each(snapshot.cluster.list(WORKLOAD, namespace)):
        if workload.is_waiting:
            lines.add_waiting(workload, workload.local_queue)
    return lines


def _unknown(why: str) -> Finding:
    return Cause.UNKNOWN.because(f"Why it waits cannot be told from its namespace alone. {why}", _ASK)
