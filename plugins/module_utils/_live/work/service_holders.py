"""Find the services that hold quota, which no waiting gets back."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..._base.amounts import total
from ..._base.objects import JSON, dig, grouped, is_terminating
from ..._kube import Read
from ..._kueue.cluster_queue import ClusterQueue, Quota, with_quotas
from ..._kueue.cohorts import Cohort, with_cohorts
from ..._kueue.jobs import ON_A_NODE, GenericJob
from ..._kueue.kinds import DEPLOYMENT, POD
from ..._kueue.labels import KUEUE_MANAGED_LABEL, QUEUE_LABEL
from ..._kueue.workloads import Workload
from .overruns import run_limit
from .related import find_workloads
from .snapshot import Snapshot


class Service(NamedTuple):
    """A service, or one Pod of a Deployment, with the Workload that holds its quota."""

    job: GenericJob
    workload: Workload

    def __str__(self) -> str:
        kind, name = self.job.source
        return f"{kind} {self.job.namespace}/{name}"


def read_services(snapshot: Snapshot) -> list[Service]:
    """The services of the whole cluster that hold quota for good. A sandbox ends with its runner, so it is left out."""
    jobs = [*_queued_services(snapshot), *_pods_of_deployments(snapshot)]
    if not jobs:
        return []
    places = snapshot if snapshot.scope is None else Snapshot(snapshot.cluster, {job.namespace for job in jobs})
    standing = {name for name, namespace in places.namespace_info.items() if not namespace.job_id}
    jobs = [job for job in jobs if job.namespace in standing]
    workloads = find_workloads(snapshot.cluster, jobs)
    return [
        Service(job, workload)
        for job in jobs
        if (workload := workloads.get(job.uid)) and workload.reservation
        if not (workload.is_finished or workload.is_evicted or workload.running.limit)
        if not run_limit(snapshot.timetable.rules.limits.get(workload.reservation.cluster_queue), workload)
    ]


def service_reads(snapshot: Snapshot) -> list[Read]:
    """What to prefetch for `read_services`."""
    return [partial(_queued_services, snapshot), partial(_pods_of_deployments, snapshot)]


def _queued_services(snapshot: Snapshot) -> Iterator[GenericJob]:
    for kind in (kind for kind in snapshot.kinds if kind.is_service and kind is not DEPLOYMENT):
        found = snapshot.cluster.list(kind, labels={QUEUE_LABEL: True}, metadata_only=True)
        yield from (GenericJob.of(kind, each) for each in found if not is_terminating(each))


def _pods_of_deployments(snapshot: Snapshot) -> Iterator[GenericJob]:
    pods = snapshot.cluster.list(POD, labels={KUEUE_MANAGED_LABEL: "true", "pod-template-hash": True}, fields=ON_A_NODE)
    return (GenericJob.of(POD, pod) for pod in pods if not is_terminating(pod))


def left_to(
    services: Collection[Service], queues: Mapping[str, ClusterQueue], cohorts: Collection[Cohort]
) -> dict[str, ClusterQueue]:
    """The queues as they are once all work has ended but these services."""
    held = grouped((each.workload.reservation for each in services), lambda each: each and each.cluster_queue)

    def emptied(queue: ClusterQueue) -> ClusterQueue:
        def with_services(quota: Quota) -> Quota:
            amounts = (each.by_flavor.get(quota.flavor.name, {}) for each in held.get(queue.name, ()) if each)
            return replace(quota, reserved=total(amounts))

        return replace(queue, groups=with_quotas(queue.groups, with_services))

    return with_cohorts({name: emptied(queue) for name, queue in queues.items()}, cohorts)


def pods_kept_in_rollout(deployment: JSON) -> int:
    """How many Pods a Deployment keeps while it replaces them. It removes an old Pod only if it has more."""
    replicas, strategy = DEPLOYMENT.pod_count(deployment), dig(deployment, "spec", "strategy", "rollingUpdate")
    if strategy is None:
        return 0

    def in_pods(key: str) -> float:
        amount = strategy[key]
        return int(amount.removesuffix("%")) * replicas / 100 if isinstance(amount, str) else int(amount)

    unavailable = math.floor(in_pods("maxUnavailable"))
    return replicas - (unavailable if unavailable or in_pods("maxSurge") else 1)
