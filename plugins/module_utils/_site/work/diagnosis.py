"""Work out why one piece of work does not run.

In a backlog Kueue evaluates a few Workloads and writes nothing on the rest, and what it wrote can be out of date. So
the cause comes from the requests, the quota and the state of the queues, in the order in which Kueue would meet them.
"""

from collections.abc import Callable, Collection
from functools import lru_cache

from ..._base.errors import GatehouseError, some_of
from ..._base.finding import Finding
from ..._base.objects import JSON, condition_of, name_of, seconds_since
from ..._kueue.causes import PATIENCE_SECONDS, Cause, unknown_cause
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.demand import Demand
from ..._kueue.fit import misfit, reason_to_wait
from ..._kueue.jobs import GenericJob, is_unschedulable
from ..._kueue.kinds import POD, scheduling_gates
from ..._kueue.labels import ADMISSION_GATE, PRIORITY_CLASS_LABEL, TOPOLOGY_SCHEDULING_GATE
from ..._kueue.pods.charge import pod_requests
from ..._kueue.pods.nodes import describe_obstacles
from ..._kueue.pods.pod_spec import PodSpec
from ..._kueue.workloads import Workload
from .. import remedies
from ..queues.objects import is_from_manifest
from .findings import kept_by_finalizer
from .routing import Routing
from .snapshot import Snapshot
from .withheld import awaiting_checks, withheld

Explain = Callable[[GenericJob, Workload | None, Collection[JSON]], Finding | None]

_WAIT = "nothing; it starts when its turn comes"
_NOT_WAITING = Cause.IDLE.because(
    "It names a queue, and neither waits nor holds quota. It needs Kueue when it is scaled up or changed.",
    "take its queue label off",
)
_NEXT_AFTER_MISFIT = {
    Cause.WAITING_FOR_QUOTA: "wait for running work to end, or move it up with gatehouse.kueue.workload_priority",
    Cause.EXCEEDS_BUDGET: "submit it again with smaller requests, or raise kueue_queues and run the budgets playbook",
    Cause.RESOURCE_NOT_COVERED: (
        "add that resource to kueue_queues and run the budgets playbook, or submit it again without"
    ),
    Cause.NO_MATCHING_FLAVOR: "submit it again to suit a flavor, or correct the flavor in kueue_queues",
}


class Diagnosis:
    """It reads from the snapshot only what an answer depends on."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._routing = Routing(snapshot)
        self._failure: Finding | None = None

    def of(self, job: GenericJob, workload: Workload | None, pods: Collection[JSON]) -> Finding | None:
        """None if nothing keeps it from running. `pods` need to be only those of its Pods that have no node."""
        if job.finalizing_since:
            return kept_by_finalizer(job)
        if workload is None:
            return self._without_workload(job, pods)
        if workload.reservation and workload.is_evicted:
            why = f"{_eviction(workload)}, and gives its quota back when its Pods have gone."
            return Cause.EVICTING.because(why, "nothing; it then queues again")
        if workload.is_admitted:
            return self._admitted(job, pods)
        return _NOT_WAITING if workload.is_idle else self._queued(job, workload)

    def or_unknown(self, job: GenericJob, workload: Workload | None, pods: Collection[JSON]) -> Finding | None:
        """The same, but a failed read gives the cause `unknown`."""
        try:
            # After a failure, each further piece of work would sit through the same retries.
            is_running = workload and workload.is_admitted and not (pods or job.is_suspended)
            return self._failure if self._failure and not is_running else self.of(job, workload, pods)
        except GatehouseError as error:
            self._failure = unknown_cause(error)
            return self._failure

    def _without_workload(self, job: GenericJob, pods: Collection[JSON]) -> Finding:
        if not job.waits_for_kueue(pods):
            return _NOT_WAITING
        if (
            found := self._routing.enrollment(job, job.local_queue, nudge=True)
            or self._priority_class(job)
            or self._outage()
        ):
            return found
        if len(pods) < job.pod_group_size and job.pod_group:
            why = f"Kueue waits for all {job.pod_group_size} Pods of its group {job.pod_group}, and has {len(pods)}."
            return Cause.POD_GROUP_INCOMPLETE.because(why, "create the other Pods of the group")
        if job.local_queue is None or seconds_since(job.created) > PATIENCE_SECONDS:
            why = "Kueue's controller runs, yet has made no Workload for it."
            step = f"check that kueue_integrations has {job.kind}, and read its events and the controller's log"
            return Cause.IGNORED_BY_CONTROLLER.because(
                why, step, remedies.kubectl("describe", job.kind, job.name, job.namespace)
            )
        route = self._routing.route(job, job.local_queue)
        if isinstance(route, Finding):
            return route
        return _lack_of_room(route, self._snapshot.demand_of(job, None)) or Cause.NEW.because(
            "It is new, and Kueue has yet to try it.", _WAIT
        )

    def _queued(self, job: GenericJob, workload: Workload) -> Finding:
        snapshot = self._snapshot
        if (
            found := withheld(snapshot, workload)
            or self._routing.enrollment(job, workload.local_queue)
            or self._outage()
        ):
            return found
        if workload.reservation:
            return awaiting_checks(snapshot, workload, workload.reservation)
        route = self._routing.route(job, workload.local_queue)
        if isinstance(route, Finding):
            return route
        demand = snapshot.demand_of(job, workload)
        found = _lack_of_room(route, demand) or self._although_it_fits(route, workload, demand)
        return found._replace(what=f"{_eviction(workload)}. {found.what}") if workload.preemption else found

    def _admitted(self, job: GenericJob, pods: Collection[JSON]) -> Finding | None:
        gates = {name_of(pod): scheduling_gates(pod) for pod in pods if scheduling_gates(pod)}
        if job.is_suspended or any(
            ADMISSION_GATE in each or each == [TOPOLOGY_SCHEDULING_GATE] for each in gates.values()
        ):
            return self._outage(Cause.NOT_RELEASED)
        for name, its_gates in gates.items():
            why = f"It is admitted, but Pod {name} has the scheduling gate {some_of(its_gates)}."
            return Cause.POD_GATED.because(why, "have whatever set that gate remove it")
        findings = [self._unschedulable(pod) for pod in pods if is_unschedulable(pod)]
        return max(findings, key=lambda finding: finding.needs_someone, default=None)

    def _outage(self, cause: Cause = Cause.CONTROLLER_DOWN) -> Finding | None:
        if not (fault := self._snapshot.controller_fault):
            return None
        record = self._snapshot.record
        # `recover` needs neither chart nor registry, but cannot replace a Deployment that is gone.
        remedy = remedies.recover if self._snapshot.controller.deployment else remedies.reinstall
        command = None if record.is_external else remedy(record.owner)
        return cause.because(f"Kueue's controller is down ({fault}), so nothing is admitted.", "bring it back", command)

    def _priority_class(self, job: GenericJob) -> Finding | None:
        snapshot, missing = self._snapshot, Cause.PRIORITY_CLASS_MISSING
        if job.priority_class and job.priority_class not in snapshot.workload_classes:
            why = f"It names the WorkloadPriorityClass {job.priority_class}, which does not exist."
            classes = snapshot.record.queues.priority_classes
            if job.priority_class in classes.values():
                return missing.because(why, "create the class again", remedies.reinstall(snapshot.record.owner))
            if job.kind == POD.kind:
                return missing.because(why, "create that class, or submit it again with one that exists")
            command = remedies.relabel(job.kind, job.name, job.namespace, {PRIORITY_CLASS_LABEL: classes["medium"]})
            return missing.because(why, "give it a class that exists", command)
        if job.pod_priority_class and not job.priority_class and job.pod_priority_class not in snapshot.pod_classes:
            why = f"Its Pods name the PriorityClass {job.pod_priority_class}, which does not exist."
            return missing.because(why, "create that PriorityClass, or submit it again without")
        return None

    def _although_it_fits(self, queue: ClusterQueue, workload: Workload, demand: Demand) -> Finding:
        reason = reason_to_wait(queue, workload, demand)
        if reason is None and self._snapshot.is_stalled(queue, workload):
            labels = None if is_from_manifest(queue.live) else self._routing.labels_for(queue.name)
            step = "wake the queue" if labels else "restart Kueue's controller"
            why = f"It fits the free quota of {queue.name}, yet Kueue does not try it."
            return Cause.QUEUE_STALLED.because(why, step, remedies.wake_queue(labels) if labels else None)
        return Cause.WAITING_FOR_QUOTA.because(reason or f"It fits, and {queue.name} is admitting work.", _WAIT)

    def _unschedulable(self, pod: JSON) -> Finding:
        spec, supply = PodSpec.from_json(pod["spec"]), self._snapshot.supply
        asked = ({name: amount for name, amount in pod_requests(spec).items() if amount}, spec.placement)
        suited = supply.suited_to([asked])
        if suited.nodes or suited.pools or suited.has_other_autoscaler:
            said = condition_of(pod, "PodScheduled").get("message", "").partition(" preemption:")[0]
            why = f"It is admitted, and Pod {name_of(pod)} waits for a node. The scheduler says: {said}"
            return Cause.WAITING_FOR_NODE.because(why, "wait for a node to have room, or add one")
        obstacles = describe_obstacles(supply, *asked) or "the cluster has no node"
        why = f"It is admitted and holds quota, but no node can ever take Pod {name_of(pod)}: {obstacles}."
        step = "add a node or a NodePool that suits it, or submit it again with other requests or placement"
        return Cause.NO_SUITABLE_NODE.because(why, step)


def _eviction(workload: Workload) -> str:
    if (preemption := workload.preemption) is None:
        return "It was evicted"
    return f"It was preempted for work of {preemption.by_queue or 'higher claim'}, due to {preemption.reason}"


@lru_cache(maxsize=1024)
def _lack_of_room(queue: ClusterQueue, demand: Demand) -> Finding | None:
    if demand.objections:
        why = f"Kueue refuses it however much quota is free: {demand.objections[0]}."
        return Cause.EXCEEDS_BUDGET.because(why, "submit it again within those bounds, or change the LimitRange")
    found = misfit(queue, demand)
    return found and found.cause.because(found.why, _NEXT_AFTER_MISFIT[found.cause])
