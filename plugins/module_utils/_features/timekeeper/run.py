"""Do what is due now, once."""

from __future__ import annotations

import socket
from collections.abc import Callable

from ..._base.errors import ClusterError, GatehouseError, Refused
from ..._base.objects import JSON
from ..._kube import Writer
from ..._records.store import read_timekeeper_record, require_cluster_record, require_recorded_owner
from ..._records.timekeeper import READMISSION, TIMEKEEPER_LEASE, TimekeeperRecord, renewed_lease
from .allowances import count_use, keep_holds
from .limits import keep_limits
from .meter import Meter
from .notices import keep_notices
from .passes import Pass
from .quotas import keep_quotas
from .readmission import keep_readmission

DUTIES: dict[str, Callable[[Pass], None]] = {
    "counting": count_use,
    "quotas": keep_quotas,
    "allowances": keep_holds,
    "limits": keep_limits,
    READMISSION: keep_readmission,
    "notices": keep_notices,
}
"""The duties in their order. The notices come last, so that they tell what the others have brought about."""


def keep_time(
    writer: Writer,
    warn: Callable[[str], None],
    explain: Callable[[str], None],
    *,
    owner: str | None = None,
    publish_limit: int | None = None,
    meter: Meter | None = None,
) -> JSON:
    """Do every duty, renew the Lease, and then fail if a duty has. `explain` is given the reason for the log.

    `publish_limit` asks for notices also where the cluster's record does not. Allowances are counted by `meter`.
    """
    cluster = writer.cluster
    cluster_record = require_cluster_record(cluster)
    if cluster_record.published_queues is None:
        raise Refused("This cluster has no queues of this collection. Check kueue_context, or run the rollout first.")
    if owner:
        require_recorded_owner(cluster_record, owner)
    record = read_timekeeper_record(cluster) or TimekeeperRecord()
    run = Pass(writer, warn, publish_limit or record.publish_limit, meter)
    failures = {}
    for name, duty in DUTIES.items():
        try:
            duty(run)
        except GatehouseError as error:
            failures[name] = str(error)
    explain(" ".join(run.done))
    lease = renewed_lease(record, socket.gethostname(), run.now, failures)
    writer.unreported().reconcile(*TIMEKEEPER_LEASE, lease)
    result = {"done": run.done, "failures": failures, "published": None} | run.details
    if failures:
        told = " ".join(f"The duty {name} failed: {error}" for name, error in failures.items())
        raise ClusterError(f"{told} The next pass tries again.", **result)
    return result
