"""What helps work that lacks quota: waiting, a higher priority, or neither."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, lru_cache

from ..._base import remedies
from ..._base.amounts import total
from ..._base.errors import some_of
from ..._base.finding import Finding
from ..._base.remedies import WITH_JOBS
from ..._kueue.causes import Cause
from ..._kueue.cluster_queue import LOWER_PRIORITY, ClusterQueue, Quota, preempts_within, reclaims, with_quotas
from ..._kueue.cohorts import Cohort, way_up
from ..._kueue.demand import Demand
from ..._kueue.fit import misfit
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import DEPLOYMENT, POD
from ..._kueue.not_modelled import orders_by_usage
from ..._kueue.workloads import Turn, Workload
from ..queues import read_cohorts
from .service_holders import Service, left_to, pods_kept_in_rollout, read_services
from .snapshot import Snapshot

WAIT_FOR_QUOTA = "wait for running work to end"
_NAMED = 3
# Kubernetes cuts a longer name when it makes the name of a Pod from it.
_UNCUT_NAME = 58


class Prospects:
    """Chooses the next step for work that its queue could admit if it were empty.

    It knows the work that is ahead in a queue only from earlier questions, so ask about the first in line first.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._first: dict[str, Turn] = {}
        self._in_the_way: dict[str, str] = {}

    def of(self, queue: ClusterQueue, workload: Workload, demand: Demand, why: str, raise_quota: str) -> Finding:
        """The finding for work that lacks quota now. `raise_quota` is the step that gets its queue more."""
        if self._is_kept_out(queue, workload, demand, self._services, self._left_to_services):
            return self._behind_services(queue, workload, demand, why, raise_quota)
        first = self._first[queue.name] = min(self._first.get(queue.name, workload.turn), workload.turn)
        step = WAIT_FOR_QUOTA
        if first < workload.turn and not orders_by_usage(queue):
            step += f", or move it up by giving it a higher priority {WITH_JOBS}"
        elif _priority_preempts(queue, demand):
            step += f", or let it preempt that work by giving it a higher priority {WITH_JOBS}"
        return Cause.WAITING_FOR_QUOTA.because(why, step)

    @cached_property
    def _services(self) -> list[Service]:
        return self._snapshot.if_allowed("the services", lambda: read_services(self._snapshot)) or []

    @cached_property
    def _cohorts(self) -> list[Cohort]:
        shares = any(queue.cohort for queue in self._snapshot.queues.values())
        return read_cohorts(self._snapshot.cluster) if shares else []

    @cached_property
    def _left_to_services(self) -> dict[str, ClusterQueue]:
        return left_to(self._services, self._snapshot.queues, self._cohorts) if self._services else {}

    def _is_kept_out(
        self,
        queue: ClusterQueue,
        workload: Workload,
        demand: Demand,
        services: list[Service],
        queues: dict[str, ClusterQueue],
    ) -> bool:
        """Whether these services leave it no room in `queues`, and no policy could let it preempt one of them."""
        if not (services and misfit(queues[queue.name], demand)):
            return False
        if reclaims(queue.preemption) and any(any(quota.lent.values()) for quota in queues[queue.name].quotas):
            return False
        own = (each.workload for each in services if each.workload.reserved_in == queue.name)
        return not (preempts_within(queue.preemption) and any(workload.turn < each.turn for each in own))

    def _behind_services(
        self, queue: ClusterQueue, workload: Workload, demand: Demand, why: str, raise_quota: str
    ) -> Finding:
        if rollout := self._rollout(queue, workload, demand, why, raise_quota):
            return rollout
        if queue.name not in self._in_the_way:
            self._in_the_way[queue.name] = some_of([*dict.fromkeys(map(str, self._holders_for(queue)))], _NAMED)
        why += f" Waiting does not help, since services hold that quota and never end: {self._in_the_way[queue.name]}."
        return Cause.WAITING_IN_VAIN.because(why, f"scale one of them down, or {raise_quota}", reason=queue.name)

    def _holders_for(self, queue: ClusterQueue) -> list[Service]:
        """The queue's own services, and then those of the queues that have borrowed what it could have."""
        cohorts = {each.name: each for each in self._cohorts}

        def root(each: ClusterQueue) -> str | None:
            return each.cohort and [*way_up(each.cohort, cohorts)][-1]

        sharing = (each for each in self._left_to_services.values() if queue.cohort and root(each) == root(queue))
        names = {queue.name, *(each.name for each in sharing if _borrows(each))}
        holders = (each for each in self._services if each.workload.reserved_in in names)
        return sorted(holders, key=lambda each: each.workload.reserved_in != queue.name)

    def _rollout(
        self, queue: ClusterQueue, workload: Workload, demand: Demand, why: str, raise_quota: str
    ) -> Finding | None:
        """The finding for a Deployment's new Pod, if it needs the quota of the Pods that it is to replace."""
        siblings = self._siblings(workload)
        cluster, namespace = self._snapshot.cluster, workload.namespace
        if not (siblings and (pod := cluster.get(POD, workload.owner.name, namespace))):
            return None
        new = GenericJob.of(POD, pod)
        siblings = [each for each in siblings if each.job.source == new.source]
        old = {each.job.uid for each in siblings if each.job.template_hash != new.template_hash}
        name = new.source[1]
        if not (old and (deployment := cluster.get(DEPLOYMENT, name, namespace))):
            return None
        others = [each for each in self._services if each.job.uid not in old]
        if self._is_kept_out(queue, workload, demand, others, left_to(others, self._snapshot.queues, self._cohorts)):
            return None
        if len(siblings) > pods_kept_in_rollout(deployment):
            return Cause.WAITING_FOR_QUOTA.because(why, f"wait for Deployment {name} to remove an old Pod")
        why += f" Deployment {name} keeps its old Pod, which holds that quota, until this new one runs."
        step = f"{raise_quota}; or have it stop an old Pod first, which leaves it a Pod short meanwhile"
        strategy = "{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"
        command = remedies.patch_spec(DEPLOYMENT.kind, name, namespace, "strategy", strategy)
        return Cause.ROLLOUT_BLOCKED.because(why, step, command, reason=f"{namespace}/{name}")

    def _siblings(self, workload: Workload) -> list[Service]:
        """The running Pods of each Deployment that the Workload's Pod could be of, going by its name."""
        kind, name, _uid = workload.owner
        if kind != POD.kind:
            return []
        pods = (each for each in self._services if each.job.kind == POD.kind)
        nearby = (each for each in pods if each.job.namespace == workload.namespace)
        return [each for each in nearby if name.startswith(each.job.source[1][:_UNCUT_NAME])]


def _borrows(queue: ClusterQueue) -> bool:
    return any(any(quota.borrowed.values()) for quota in queue.quotas)


def _priority_preempts(queue: ClusterQueue, demand: Demand) -> bool:
    """Whether it would get in by preempting if its priority were the highest, and does not do so anyway."""
    if not (preempts_within(queue.preemption) or queue.preemption.get("reclaimWithinCohort") == LOWER_PRIORITY):
        return False
    return not misfit(_after_preempting(queue), demand)


@lru_cache(maxsize=256)
def _after_preempting(queue: ClusterQueue) -> ClusterQueue:
    """The queue's own quota, without the work that its policies let the highest priority preempt."""

    def spared(quota: Quota) -> Quota:
        own = {} if preempts_within(queue.preemption) else quota.reserved
        lent = {} if reclaims(queue.preemption) else quota.lent
        return replace(quota, reserved=total([own, lent]), reach=None)

    return replace(queue, cohort=None, groups=with_quotas(queue.groups, spared))
