"""What keeps a ClusterQueue from admitting as it should."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime

from ..._base import remedies
from ..._base.finding import Finding
from ..._base.objects import JSON, dig, is_terminating, labels_of
from ..._base.remedies import REINSTALL
from ..._inventory.declared import plain_queue
from ..._inventory.queues.budgets import budget_warnings
from ..._kueue.causes import Cause
from ..._kueue.cluster_queue import ClusterQueue
from ..._live.work.findings import missing_queue_finding
from ..._live.work.routing import inactivity
from ..._live.work.snapshot import Snapshot
from ..._records.allowances import RAISE_ALLOWANCE, is_held_by_allowance
from ..._records.applied_manifest import is_from_manifest
from ..._records.hold_mark import hold_of
from ..._records.timetable import Timetable


def queue_findings(snapshot: Snapshot) -> Iterator[Finding]:
    yield from _allowance_findings(snapshot.timetable)
    for name in sorted(snapshot.queues.keys() - snapshot.role_of_queue):
        yield from _state_findings(snapshot, snapshot.queues[name])
    for name, role in snapshot.role_of_queue.items():
        queue = snapshot.queues.get(name)
        if queue is None:
            yield missing_queue_finding(name)
            continue
        yield from _state_findings(snapshot, queue)
        if not (is_from_manifest(queue.live) or queue.selects(snapshot.names.enrollment_labels(role))):
            what = f"The namespaceSelector of ClusterQueue {name} does not select enrolled namespaces."
            yield Finding("queue_selector", what, REINSTALL)
        if warnings := [*budget_warnings({name: plain_queue(name, queue.budget)}, "ClusterQueue")]:
            yield Finding.warning(
                "tiny_quota", " ".join(warnings), "correct kueue_queues, and run the budgets playbook"
            )


def only_quotas_differ(live: JSON | None, wanted: JSON | None) -> bool:
    """Whether two forms of one object are ClusterQueues or Cohorts that differ in nothing but amounts."""

    def rest(obj: JSON) -> object:
        return labels_of(obj), [*ClusterQueue.from_json(obj).budgets], obj["spec"] | {"resourceGroups": None}

    return bool(live and wanted and dig(live, "spec", "resourceGroups") and rest(live) == rest(wanted))


def _allowance_findings(timetable: Timetable) -> Iterator[Finding]:
    if obstacle := timetable.ledger.obstacle:
        what = f"No use is counted against the allowances. {obstacle}"
        yield Finding.warning("allowance_uncounted", what, "mend that; the timekeeper then counts what it has missed")
    for name, balance in timetable.balances(datetime.now(UTC)).items():
        if balance.is_low:
            code = "allowance_spent" if balance.is_spent else "allowance_low"
            yield Finding.warning(code, f"ClusterQueue {name} {balance.summary}.", f"nothing, or {RAISE_ALLOWANCE}")


def _state_findings(snapshot: Snapshot, queue: ClusterQueue) -> Iterator[Finding]:
    name = queue.name
    if is_terminating(queue.live):
        what = f"ClusterQueue {name} was deleted, and stays while {queue.counts.reserving} Workloads hold its quota."
        then = f", then {REINSTALL}" if name in snapshot.role_of_queue else ""
        yield Finding("queue_terminating", what, f"let them end or delete them {remedies.WITH_JOBS}{then}")
        return
    if (hold := hold_of(queue.live)) and not is_held_by_allowance(queue.live):
        what = f"ClusterQueue {name} is {hold}, and admits nothing."
        yield Finding.warning(Cause.QUEUE_HELD.published, what, remedies.open_queue(name, snapshot.record.owner))
    # A hold is the only reason that Kueue gives, though its message has the others too.
    if not queue.is_active and (queue.stop_policy is None or "is stopped, " in queue.activity):
        finding = inactivity(snapshot, queue)
        yield Finding(Cause.CLUSTER_QUEUE_INACTIVE.published, finding.what, finding.step)
