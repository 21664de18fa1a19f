"""Why work waits, for credentials that see only its namespace. All there is to go by is what Kueue wrote there."""

from __future__ import annotations

import re

from ..._base.errors import some_of
from ..._base.finding import Finding
from ..._base.resources import LOCAL_QUEUE
from ..._kueue.causes import Cause
from ..._kueue.demand import estimated_demand
from ..._kueue.jobs import GenericJob
from ..._kueue.local_queue import LocalQueues
from ..._kueue.workloads import Workload
from .snapshot import Snapshot
from .starting import event_words
from .withheld import withheld

_ASK = "ask whoever runs the queues"
_SMALLER = "submit it again with other requests or placement, or ask whoever runs the queues"
# The phrases of pkg/scheduler/flavorassigner in Kueue that rule a flavor out for good.
_NEVER = {
    Cause.RESOURCE_NOT_COVERED: re.compile(r"resource (\S+) unavailable in ClusterQueue"),
    Cause.EXCEEDS_BUDGET: re.compile(r"insufficient quota for \S+ in flavor ([^\s,;]+)"),
    Cause.NO_MATCHING_FLAVOR: re.compile(
        r"untolerated taint .*? in flavor ([^\s,;]+)|flavor (\S+) doesn't match node affinity"
    ),
    Cause.LOCAL_QUEUE_MISMATCHED: re.compile(r"namespace doesn't match ClusterQueue (selector)"),
}
_NOT_NOW = re.compile(r"insufficient unused quota for \S+ in flavor ([^\s,;]+)")


def as_seen_in_namespace(snapshot: Snapshot, job: GenericJob, workload: Workload | None) -> Finding:
    """Explain why work is not admitted, from what its own namespace shows."""
    if workload is None:
        event = snapshot.last_warning(job.namespace, {job.uid})
        return _unknown(f"Kueue has made no Workload for it. {event_words(event) if event else ''}".strip())
    if workload.reservation:
        checks = some_of([f"{each.name} is {each.state}" for each in workload.reservation.open_checks])
        return Cause.AWAITING_CHECKS.because(f"It holds quota, and waits for admission checks: {checks}.", "wait")
    if found := withheld(snapshot, workload) or snapshot.if_allowed("LocalQueues", lambda: _closed(snapshot, workload)):
        return found
    said = workload.why_unreserved.get("message") or _said_of_a_look_alike(snapshot, workload)
    why = f"Kueue last said: {said.rstrip('.')}." if said else "Kueue has written nothing on it yet."
    cause = cause_in(said) or (Cause.INADMISSIBLE if workload.rejection else None)
    if cause is Cause.WAITING_FOR_QUOTA:
        return cause.because(why, "wait for running work to end")
    return cause.because(why, _SMALLER) if cause else _unknown(why)


def cause_in(message: str) -> Cause | None:
    """Tell the cause from Kueue's message on a Workload.

    Waiting will do if a flavor is only in use, and nothing else rules that one out.
    """
    never = {cause: {each[each.lastindex or 0] for each in words.finditer(message)} for cause, words in _NEVER.items()}
    if {*_NOT_NOW.findall(message)}.difference(*never.values()) and not never[Cause.RESOURCE_NOT_COVERED]:
        return Cause.WAITING_FOR_QUOTA
    return next((cause for cause, flavors in never.items() if flavors), None)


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


def _said_of_a_look_alike(snapshot: Snapshot, workload: Workload) -> str:
    """Kueue's message on a Workload that asks for the same. Of many such, Kueue evaluates only one."""

    def asks(each: Workload) -> object:
        return each.local_queue, estimated_demand(each.outline).pod_sets

    alike = (each for each in snapshot.waiting_in(workload.namespace) if asks(each) == asks(workload))
    return next(filter(None, (each.why_unreserved.get("message") for each in alike)), "")


def _unknown(why: str) -> Finding:
    return Cause.UNKNOWN.because(f"Why it waits cannot be told from its namespace alone. {why}", _ASK)
