"""Stop and resume admission to a ClusterQueue."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, has_condition, name_of
from ..._base.resources import CLUSTER_QUEUE, WORKLOAD
from ..._kube import Cluster, Need, TimedOut, Writer, concurrently, require_permissions, wait_until
from ..._kueue.cluster_queue import ClusterQueue, Counts, activity_obstacle, stop_policy
from ..._kueue.workloads import once_each
from ..._live.kueue_api import kueue_objects
from ..._live.queues import count_work
from ..._records.store import require_cluster_record

OPEN, HOLD, HOLD_AND_EVICT = "None", "Hold", "HoldAndDrain"


def set_stop_policies(writer: Writer, names: Sequence[str], policy: str, seconds: int) -> list[JSON]:
    """Hold or open ClusterQueues, after checking them all. A name may be a queue key, and no name means every key."""
    cluster = writer.cluster
    record = require_cluster_record(cluster)
    published = record.published_queues.cluster_queues if names and record.published_queues else {}
    wanted = [*dict.fromkeys(published.get(name, name) for name in names)] or [*record.queues.cluster_queues.values()]
    changing = [name for name in wanted if (stop_policy(_require_queue(cluster, name)) or OPEN) != policy]
    require_permissions(cluster, "hold or open queues", [Need("patch", CLUSTER_QUEUE, name=name) for name in changing])
    return concurrently(lambda name: {"name": name} | set_stop_policy(writer, name, policy, seconds), wanted)


def set_stop_policy(writer: Writer, name: str, policy: str, seconds: int) -> JSON:
    """Set a queue's stopPolicy, and wait until Kueue has acted on it, because until then it can still admit."""
    cluster = writer.cluster
    before = _require_queue(cluster, name)
    is_set = (stop_policy(before) or OPEN) == policy
    evicted = _holders(cluster, name) if policy == HOLD_AND_EVICT else []
    if not is_set:
        writer.reconcile(CLUSTER_QUEUE, name, None, lambda live: live and {"spec": {"stopPolicy": policy}}, before)
    if not writer.check_mode:
        wait_until("Kueue to act on it", lambda: _not_in_force(cluster, name), seconds)
        if evicted:
            _wait_for_eviction(cluster, name, seconds)
    counts = count_work(cluster, ClusterQueue.from_json(_require_queue(cluster, name)))
    return {
        "stop_policy": policy,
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
            "Wait for their Pods to end; if they have none, delete that work."
        ) from None


def _holders(cluster: Cluster, name: str) -> list[str]:
    return [
        f"{workload.owner.kind} {workload.namespace}/{workload.owner.name}"
        for workload in once_each(cluster.list(WORKLOAD))
        if workload.reserved_in == name and not workload.is_finished
    ]
