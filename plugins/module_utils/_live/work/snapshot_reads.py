"""What to prefetch for a report on a whole cluster."""

from __future__ import annotations

from functools import partial

from ..._base.resources import CLUSTER_QUEUE, COHORT, LIMIT_RANGE, RUNTIME_CLASS
from ..._kube import Read
from .service_holders import service_reads
from .snapshot import Snapshot


def queue_reads(snapshot: Snapshot) -> list[Read]:
    """The reads of a report on the queues alone."""
    return [lambda: snapshot.record, *(partial(snapshot.cluster.list, kind) for kind in (CLUSTER_QUEUE, COHORT))]


def backlog_reads(snapshot: Snapshot) -> list[Read]:
    """The reads that explain why work waits. The work itself is left out: it is streamed, and its order matters."""
    return [*setting_reads(snapshot), *service_reads(snapshot)]


def setting_reads(snapshot: Snapshot) -> list[Read]:
    """The reads of all that decides where work goes and what it is charged."""
    cluster = snapshot.cluster
    return [
        *queue_reads(snapshot),
        lambda: snapshot.namespaces,
        lambda: snapshot.deployments,
        lambda: snapshot.local_queues,
        lambda: snapshot.flavors,
        lambda: snapshot.controller,
        lambda: snapshot.configuration,
        lambda: snapshot.kinds,
        lambda: snapshot.timetable,
        partial(cluster.list_in, LIMIT_RANGE, snapshot.scope),
        partial(cluster.list, RUNTIME_CLASS),
    ]
