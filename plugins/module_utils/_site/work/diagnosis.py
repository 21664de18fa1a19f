"""GenericJob out why one piece of work waits.

In a backlog Kueue evaluates a few Workloads and writes nothing on the rest, and what it wrote can be out of date. So
the cause comes from the requests, the quota and the state of the queues, in the order in which Kueue would meet them.
"""

from __future__ import annotations

from collections.abc import Collection

from ..._base.errors import some_of
from ..._base.finding import Finding
from ..._base.objects import JSON, condition_of, name_of, seconds_since
from ..._kueue.causes import Cause
from ..._kueue.cluster_queue import Queue
from ..._kueue.demand import Demand
from ..._kueue.jobs import GenericJob, is_unschedulable
from ..._kueue.kinds import POD, scheduling_gates
from ..._kueue.labels import PRIORITY_CLASS_LABEL, TOPOLOGY_SCHEDULING_GATE
from ..._kueue.pods.charge import pod_requests
from ..._kueue.pods.nodes import describe_obstacles
from ..._kueue.pods.pod_spec import PodSpec
from ..._kueue.workloads import Workload
from .. import remedies
from .facts import Facts
from .routing import Routing, Subject
from .withheld import awaiting_checks, withheld

# A working controller answers within a second or two, also under a backlog.
PATIENCE_SECONDS = 60

_WAIT = "nothing; it starts when its turn comes"
_NEXT_AFTER_MISFIT = {
    Cause.WAITING_FOR_QUOTA: "wait for running work to end, or move it up with gatehouse.kueue.workload_priority",
    Cause.EXCEEDS_BUDGET: "submit it again with smaller requests, or raise kueue_queues and run the budgets playbook",
    Cause.RESOURCE_NOT_COVERED: (
        "add that resource to kueue_queues and run the budgets playbook, or submit it again without"
    ),
    Cause.NO_MATCHING_FLAVOR: "submit it again to suit a flavor, or correct the flavor in kueue_queues",
}


class Diagnosis:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._misfits: dict[tuple[str, Demand], Finding | None] = {}
        self.routing = Routing(facts)

    def without_workload(self, work: GenericJob) -> Finding:
        """For work that waits for Kueue, while Kueue has made no Workload for it."""
        subject = Subject(work.kind, work.name, work.namespace)
        found = (
            self.routing.enrollment(work.namespace, work.local_queue or "", nudge=subject)
            or self._priority_class(work)
            or self._controller()
        )
        if found:
            return found
        if seconds_since(work.created) > PATIENCE_SECONDS:
            why = "Kueue's controller runs, yet has made no Workload for it."
            step = f"check that kueue_integrations has {work.kind}, and read its events and the controller's log"
            return Cause.IGNORED_BY_CONTROLLER.because(why, step, remedies.kubectl("describe", *subject))
        route = self.routing.route(subject, work.local_queue or "")
        if isinstance(route, Finding):
            return route
        misfit = self._misfit(route, self._facts.demands.of(work.namespace, work.outline))
        return misfit or Cause.NEW.because("It is new, and Kueue has yet to try it.", _WAIT)

    def queued(self, workload: Workload) -> Finding:
        namespace, owner = workload.namespace, workload.owner
        found = withheld(self._facts, workload) or self.routing.enrollment(namespace, workload.local_queue)
        if found := found or self._controller():
            return found
        if workload.reservation:
            return awaiting_checks(self._facts, workload, workload.reservation)
        route = self.routing.route(Subject(owner.kind, owner.name, namespace), workload.local_queue)
        if isinstance(route, Finding):
            return route
        demand = self._facts.demands.of(namespace, workload.outline)
        return self._misfit(route, demand) or self._although_it_fits(route, workload, demand)

    def admitted(self, pods: Collection[JSON], *, is_suspended: bool = False) -> Finding | None:
        """None if nothing keeps its Pods from a node."""
        if is_suspended or any(
            POD.is_suspended(pod) or scheduling_gates(pod) == [TOPOLOGY_SCHEDULING_GATE] for pod in pods
        ):
            return self._controller()
        if gated := next(filter(scheduling_gates, pods), None):
            why = (
                f"It is admitted, but Pod {name_of(gated)} has the scheduling gate {some_of(scheduling_gates(gated))}."
            )
            return Cause.POD_GATED.because(why, "have whatever set that gate remove it")
        findings = [self._unschedulable(pod) for pod in pods if is_unschedulable(pod)]
        return max(findings, key=lambda finding: finding.needs_someone, default=None)

    def _controller(self) -> Finding | None:
        if fault := self._facts.controller_fault:
            why = f"Kueue's controller is down ({fault}), so nothing is admitted."
            return Cause.CONTROLLER_DOWN.because(why, "bring it back", self._facts.controller_remedy)
        return None

    def _priority_class(self, work: GenericJob) -> Finding | None:
        ours = self._facts.destinations.priority_classes
        if work.priority_class and work.priority_class not in self._facts.workload_classes:
            why = f"It names the WorkloadPriorityClass {work.priority_class}, which does not exist."
            if work.priority_class in ours.values():
                command = remedies.reinstall(self._facts.owner)
                return Cause.PRIORITY_CLASS_MISSING.because(why, "create the class again", command)
            command = remedies.relabel(work.kind, work.name, work.namespace, {PRIORITY_CLASS_LABEL: ours["medium"]})
            return Cause.PRIORITY_CLASS_MISSING.because(why, "give it a class that exists", command)
        if (
            work.pod_priority_class
            and not work.priority_class
            and work.pod_priority_class not in self._facts.pod_classes
        ):
            why = f"Its Pods name the PriorityClass {work.pod_priority_class}, which does not exist."
            return Cause.PRIORITY_CLASS_MISSING.because(why, "create that PriorityClass, or submit it again without")
        return None

    def _misfit(self, queue: Queue, demand: Demand) -> Finding | None:
        if (queue.name, demand) not in self._misfits:
            self._misfits[queue.name, demand] = _objection(demand) or self._lack_of_quota(queue, demand)
        return self._misfits[queue.name, demand]

    def _lack_of_quota(self, queue: Queue, demand: Demand) -> Finding | None:
        misfit = self._facts.fit.misfit(queue, demand)
        if misfit is None:
            return None
        return misfit.cause.because(misfit.why, _NEXT_AFTER_MISFIT[misfit.cause])

    def _although_it_fits(self, queue: Queue, workload: Workload, demand: Demand) -> Finding:
        said = workload.why_unreserved
        if workload.backs_off:
            why = f"It was evicted, and Kueue tries it again at {workload.requeue_at}."
        elif queue.is_strict and queue.waiting > 1:
            why = f"It fits, but {queue.name} admits strictly in order."
        elif said.get("reason") in ("Waiting", "WaitingForPodsReady"):
            why = "It fits, but Kueue admits nothing until the Pods of all admitted work are ready."
        elif self._facts.fit.needs_topology(queue, demand):
            why = "It fits the quota, and Kueue has yet to find room for it in the topology."
            why += f" Kueue says: {said['message']}" if "topology" in said.get("message", "") else ""
        elif self._facts.is_stalled(queue, workload):
            labels = self.routing.labels_for(queue.name)
            step = "wake the queue" if labels else "restart Kueue's controller"
            why = f"It fits the free quota of {queue.name}, yet Kueue does not try it."
            return Cause.QUEUE_STALLED.because(why, step, remedies.wake_queue(labels) if labels else None)
        else:
            why = f"It fits, and {queue.name} is admitting work."
        return Cause.WAITING_FOR_QUOTA.because(why, _WAIT)

    def _unschedulable(self, pod: JSON) -> Finding:
        spec, supply = PodSpec.from_json(pod["spec"]), self._facts.supply
        needs = ({name: amount for name, amount in pod_requests(spec).items() if amount}, spec.placement)
        suited = supply.suited_to([needs])
        if suited.nodes or suited.pools or suited.has_other_autoscaler:
            said = condition_of(pod, "PodScheduled").get("message", "").partition(" preemption:")[0]
            why = f"It is admitted, and Pod {name_of(pod)} waits for a node. The scheduler says: {said}"
            return Cause.WAITING_FOR_NODE.because(why, "wait for a node to have room, or add one")
        obstacles = describe_obstacles(supply, *needs) or "the cluster has no node"
        why = f"It is admitted and holds quota, but no node can ever take Pod {name_of(pod)}: {obstacles}."
        step = "add a node or a NodePool that suits it, or submit it again with other requests or placement"
        return Cause.NO_SUITABLE_NODE.because(why, step)


def _objection(demand: Demand) -> Finding | None:
    if not demand.objections:
        return None
    why = f"Kueue refuses it however much quota is free: {demand.objections[0]}."
    return Cause.EXCEEDS_BUDGET.because(why, "submit it again within those bounds, or change the LimitRange")
