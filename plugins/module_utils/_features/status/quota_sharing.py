"""Which namespaces a forecast for some jobs has to read."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress

from ..._base.errors import ClusterError, Refused
from ..._base.objects import JSON, dig
from ..._kueue.cohorts import empty_accounts
from ..._kueue.local_queue import Place
from ..._live.queues import read_cohorts
from ..._live.work.snapshot import Snapshot


def sharing_quota_with(jobs: Iterable[JSON], snapshot: Snapshot) -> Snapshot:
    """Narrow a view of the whole cluster to the namespaces that share the quota for which these jobs wait."""
    everything = (each for job in jobs for each in (job, *job.get("services", ())))
    waiting = {
        (each["namespace"], each["admission"]["queue"])
        for each in everything
        if dig(each, "admission", "state") == "queued" and not each["admission"]["reserved_at"]
    }
    # The forecast meets the same failure, and says so.
    with suppress(ClusterError, Refused):
        return Snapshot(snapshot.cluster, _namespaces(snapshot, waiting) if waiting else ())
    return snapshot


def _namespaces(snapshot: Snapshot, local_queues: Collection[Place]) -> set[str] | None:
    """The namespaces with a LocalQueue into the same cohorts as these. None, for all, if others hold quota there."""
    queues = snapshot.queues
    has_cohorts = any(queue.cohort for queue in queues.values())
    accounts = empty_accounts(queues, read_cohorts(snapshot.cluster) if has_cohorts else ())
    own = {snapshot.local_queues.cluster_queue_of(*place) for place in local_queues}
    roots = {account.root for name, account in accounts.items() if name in own}
    sharing = {name for name, account in accounts.items() if account.root in roots}
    leading = [each for each in snapshot.local_queues if each.cluster_queue in sharing]
    # Work keeps its quota when its LocalQueue is deleted, or its namespace moves to another queue.
    if sum(each.counts.reserving for each in leading) < sum(queues[name].counts.reserving for name in sharing):
        return None
    return {each.namespace for each in leading}
