"""Put a cluster's queues and Workloads into the terms of the model of Kueue's scheduler."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from ..._inventory.controller.requirements import fair_strategies_of
from ..._kueue.accounts import in_units
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.cohorts import Cohort
from ..._kueue.kinds import POD
from ..._kueue.local_queue import LocalQueues
from ..._kueue.not_modelled import WorkFacts
from ..._kueue.scheduling.queue_model import QueueModel
from ..._kueue.scheduling.workload_info import Growth, WorkloadInfo
from ..._kueue.workloads import Workload
from .snapshot import Snapshot


class Routes(NamedTuple):
    """What decides which ClusterQueue gets the work of a namespace, where that is not as a Snapshot has it."""

    local_queues: LocalQueues
    namespace_labels: Mapping[str, Mapping[str, str]]


def workload_info_of(snapshot: Snapshot, workload: Workload, routes: Routes | None = None) -> WorkloadInfo | None:
    """Describe a Workload for the model, or return None if it neither reserves quota nor waits in a ClusterQueue."""
    namespace, reservation = workload.namespace, workload.reservation
    local_queue = (routes or snapshot).local_queues.get(namespace, workload.local_queue)
    if workload.is_finished or not (
        reservation or (workload.is_waiting and local_queue and not local_queue.stop_policy)
    ):
        return None
    return WorkloadInfo(
        cluster_queue=workload.reserved_in or (local_queue.cluster_queue if local_queue else ""),
        turn=workload.turn,
        demand=snapshot.demands.of(namespace, workload.outline),
        namespace=namespace,
        usage=in_units(reservation.by_flavor.items()) if reservation else None,
        reserved_at=seconds_at(reservation.at) if reservation and reservation.at else 0,
        is_evicted=workload.is_evicted,
        is_rejected=workload.rejection is not None,
        facts=WorkFacts.of(workload, local_queue),
        is_pod=workload.owner.kind == POD.kind,
        is_superseded=workload.growth is not None,
    )


def growth_info_of(
    snapshot: Snapshot, workload: Workload, info: WorkloadInfo, routes: Routes | None = None
) -> WorkloadInfo | None:
    """Describe the Workload with which an elastic job waits to grow, if it does. `info` describes the one that runs."""
    grown = workload_info_of(snapshot, workload.growth, routes) if workload.growth else None
    if not (grown and (lacking := workload.lacking)):
        return None
    return replace(grown, growth=Growth(info, snapshot.demands.of(workload.namespace, lacking.outline)))


def queue_model_of(
    snapshot: Snapshot,
    queues: Mapping[str, ClusterQueue],
    cohorts: Collection[Cohort],
    fair_strategies: Collection[str],
    mended: Collection[str] = (),
    routes: Routes | None = None,
) -> QueueModel:
    """Build the model of these queues. `mended` names those that will be active although they are not now."""
    admitting = {
        name: each for name, each in queues.items() if not each.stop_policy and (each.is_active or name in mended)
    }
    open_to: dict[str, set[str]] = {name: set() for name in admitting}
    local_queues, labels = routes or (snapshot.local_queues, snapshot.namespace_labels)
    for local_queue in local_queues:
        name, namespace = local_queue.cluster_queue, local_queue.namespace
        if name in admitting and admitting[name].selects(labels.get(namespace, {})):
            open_to[name].add(namespace)
    return QueueModel(queues, cohorts, open_to, fair_strategies, snapshot.setup)


def read_fair_strategies(snapshot: Snapshot, *, turned_on: bool = False) -> list[str]:
    """Read the preemption strategies of fair sharing: none if it is off, and is not about to be `turned_on`."""
    return fair_strategies_of(snapshot.configuration, turned_on=turned_on)


@lru_cache(maxsize=1024)
def seconds_at(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
