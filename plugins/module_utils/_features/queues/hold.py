"""Stop and resume admission to ClusterQueues."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, has_condition, merged, name_of, now
from ..._base.remedies import WITH_JOBS
from ..._base.resources import CLUSTER_QUEUE, WORKLOAD, Key
from ..._changes.queues.objects import hold_patch
from ..._changes.review.holds import eviction_cost, service_warnings, unnamed_hold_harms
from ..._changes.review.scheduling import review_scheduling
from ..._changes.review.verdict import Review
from ..._kube import Cluster, Forbidden, Need, TimedOut, Writer, concurrently, require_permissions, wait_until
from ..._kueue.cluster_queue import ClusterQueue, Counts, activity_obstacle, stop_policy
from ..._kueue.workloads import once_each
from ..._live.kueue_api import kueue_objects
from ..._live.queues import count_work
from ..._live.work.listing import stream_work
from ..._live.work.snapshot import Snapshot
from ..._records.allowances import RAISE_ALLOWANCE, Balance, is_held_by_allowance
from ..._records.hold_mark import Hold, hold_annotation, hold_of
from ..._records.names import NO_REASON
from ..._records.store import read_timetable, require_cluster_record

OPEN, HOLD, HOLD_AND_EVICT = "None", "Hold", "HoldAndDrain"


@dataclass(frozen=True)
class StopPolicyChange:
    """Hold or open ClusterQueues. All of them are reviewed before the first is changed."""

    writer: Writer
    review: Review
    policy: str
    reason: str
    seconds: int
    warn: Callable[[str], None]

    def apply_to_one(self, name: str) -> JSON:
        return self._apply({name: _require_queue(self.writer.cluster, name)})[name]

    def apply_to_several(self, names: Sequence[str]) -> list[JSON]:
        """Change several queues. A name may be a queue key, and no name means every key."""
        cluster = self.writer.cluster
        record = require_cluster_record(cluster)
        published = record.published_queues.cluster_queues if names and record.published_queues else {}
        wanted = [published.get(name, name) for name in names] or [*record.queues.cluster_queues.values()]
        queues = dict(zip(wanted, concurrently(lambda name: _require_queue(cluster, name), wanted), strict=True))
        holds = {
            name: hold for name, live in queues.items() if (hold := hold_of(live)) and not is_held_by_allowance(live)
        }
        if self.policy == OPEN and holds and not names:
            self.review.conclude(unnamed_hold_harms(holds, cluster.user, self.reason, record.owner))
        return [{"name": name} | result for name, result in self._apply(queues).items()]

    def _apply(self, queues: Mapping[str, JSON]) -> dict[str, JSON]:
        cluster = self.writer.cluster
        spent = self._spent(queues) if self.policy == OPEN else {}
        changing = {name: live for name, live in queues.items() if name not in spent and not self._is_done(live)}
        needed = [Need("patch", CLUSTER_QUEUE, name=name) for name in (*changing, *spent)]
        require_permissions(cluster, "hold or open queues", needed)
        evicted = {name: _holders(cluster, name) if self.policy == HOLD_AND_EVICT else [] for name in queues}
        if changing:
            self._review(changing, evicted)
        self._warn_of_earlier_holds(queues)
        for name, balance in spent.items():
            self._leave_to_allowance(queues[name], balance)
        at = now()
        if self.policy == OPEN:
            # In the order that was reviewed, since it can decide what is preempted.
            for live in changing.values():
                self._write(live, at)
        else:
            concurrently(lambda live: self._write(live, at), changing.values())
        outcomes = concurrently(lambda name: self._outcome(queues[name], evicted[name]), queues)
        results = dict(zip(queues, outcomes, strict=True))
        return results | {name: results[name] | {"stop_policy": HOLD} for name in spent}

    def _is_done(self, live: JSON) -> bool:
        """Whether the queue is as asked. A hold by its allowance is not, since that would end with the period."""
        return (stop_policy(live) or OPEN) == self.policy and not is_held_by_allowance(live)

    def _spent(self, queues: Mapping[str, JSON]) -> dict[str, Balance]:
        """The held queues among these that a spent allowance keeps from opening."""
        held = {name for name, live in queues.items() if stop_policy(live)}
        # The timekeeper holds such a queue again for someone who may not read the records.
        with suppress(Forbidden):
            balances = read_timetable(self.writer.cluster).balances(datetime.now(UTC)) if held else {}
            return {name: balance for name, balance in balances.items() if balance.holds and name in held}
        return {}

    def _leave_to_allowance(self, reviewed: JSON, balance: Balance) -> None:
        """End a person's hold of a queue whose allowance is spent. It would admit work until the timekeeper's turn."""
        name, patch = name_of(reviewed), hold_patch(balance.as_hold(datetime.now(UTC)))

        def wanted(live: JSON | None) -> JSON | None:
            is_unchanged = live and hold_of(live) == hold_of(reviewed) and not is_held_by_allowance(live)
            return patch if is_unchanged else live and {}

        self.writer.reconcile(CLUSTER_QUEUE, name, None, wanted, reviewed)
        self.warn(f"ClusterQueue {name} stays held: it {balance.summary}. To open it sooner, {RAISE_ALLOWANCE}.")

    def _review(self, changing: Mapping[str, JSON], evicted: Mapping[str, list[str]]) -> None:
        if self.policy == HOLD:
            self._warn_of_services(changing)
        # Evicting the queue's own work has its own confirmation, so the review is asked only what the hold does.
        policy = {"spec": {"stopPolicy": OPEN if self.policy == OPEN else HOLD}}
        writes = {Key(CLUSTER_QUEUE, name): merged(live, policy) for name, live in changing.items()}
        review_scheduling(self.review, self.writer.cluster, writes)
        self.review.conclude()
        # Check mode does not need that option, and lists the work in its result.
        if not self.writer.check_mode:
            self.review.accepted += [
                ("confirm_eviction", eviction_cost(name, holders)) for name, holders in evicted.items() if holders
            ]

    def _warn_of_services(self, queues: Mapping[str, JSON]) -> None:
        """Name the services that a hold endangers. Not being able to list them does not keep a queue open."""
        try:
            warnings = [*service_warnings(queues, stream_work(Snapshot(self.writer.cluster)))]
        except (Forbidden, Refused) as error:
            warnings = [f"Replaced Pods of services will wait, and which those are could not be read. {error}"]
        for warning in warnings:
            self.warn(warning)

    def _warn_of_earlier_holds(self, queues: Mapping[str, JSON]) -> None:
        for name, live in queues.items():
            hold = hold_of(live)
            if hold and self._is_done(live) and self.reason not in (NO_REASON, hold.reason):
                self.warn(f"ClusterQueue {name} is already {hold}. That hold stays as it is.")

    def _write(self, reviewed: JSON, at: str) -> None:
        """Set the stopPolicy together with the hold's mark. A hold that came after the review is not replaced."""
        name, earlier = name_of(reviewed), None if is_held_by_allowance(reviewed) else hold_of(reviewed)
        kept_reason = earlier.reason if earlier and self.reason == NO_REASON else None
        hold = None if self.policy == OPEN else Hold(at, self.writer.cluster.user, kept_reason or self.reason)

        def wanted(live: JSON | None) -> JSON | None:
            if live is None or self._is_done(live):
                return live and {}
            if (present := hold_of(live)) not in (None, earlier) and not is_held_by_allowance(live):
                raise Refused(f"Meanwhile ClusterQueue {name} was {present}, and it stays so. Look, and run again.")
            return {"metadata": {"annotations": hold_annotation(hold)}, "spec": {"stopPolicy": self.policy}}

        self.writer.reconcile(CLUSTER_QUEUE, name, None, wanted, reviewed)

    def _outcome(self, before: JSON, evicted: list[str]) -> JSON:
        """Wait until Kueue has acted on the stopPolicy, because until then it can still admit, and count the work."""
        cluster, name = self.writer.cluster, name_of(before)
        if not self.writer.check_mode:
            wait_until("Kueue to act on it", lambda: _not_in_force(cluster, name), self.seconds)
            if evicted:
                _wait_for_eviction(cluster, name, self.seconds)
        counts = count_work(cluster, ClusterQueue.from_json(_require_queue(cluster, name)))
        return {
            "stop_policy": self.policy,
            "previous_stop_policy": stop_policy(before) or OPEN,
            "waiting": counts.pending,
            "running": counts.reserving,
            "evicted": evicted,
        }


def _require_queue(cluster: Cluster, name: str) -> JSON:
    queue = cluster.get(CLUSTER_QUEUE, name)
    if queue is None:
        existing = [*map(name_of, kueue_objects(cluster, CLUSTER_QUEUE))]
        advice = f"Use one of {some_of(existing)}." if existing else "This cluster has none; check the context."
        raise Refused(f"The name is {name!r}, and there is no such ClusterQueue. {advice}")
    return queue


def _not_in_force(cluster: Cluster, name: str) -> str | None:
    queue = cluster.get(CLUSTER_QUEUE, name)
    if stop_policy(queue) and has_condition(queue, "Active"):
        return f"ClusterQueue {name} is still active"
    return activity_obstacle(name, queue)


def _wait_for_eviction(cluster: Cluster, name: str, seconds: int) -> None:
    def obstacle() -> str | None:
        reserving = Counts.in_status(_require_queue(cluster, name)).reserving
        return f"{reserving} Workloads still hold quota" if reserving else None

    try:
        wait_until(f"the work in {name} to be evicted", obstacle, seconds)
    except TimedOut as error:
        raise TimedOut(
            f"{error} They belong to {some_of(_holders(cluster, name))}. The queue stays held. "
            f"Wait for their Pods to end; if they have none, delete that work {WITH_JOBS}."
        ) from None


def _holders(cluster: Cluster, name: str) -> list[str]:
    return [
        f"{workload.owner.kind} {workload.namespace}/{workload.owner.name}"
        for workload in once_each(cluster.list(WORKLOAD))
        if workload.reserved_in == name and not workload.is_finished
    ]
