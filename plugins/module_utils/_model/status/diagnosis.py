"""Work out why one piece of work waits.

In a backlog Kueue evaluates a few Workloads and writes nothing on the rest, and what it wrote can be out of date. So
the cause comes from the requests, the quota and the state of the queues, in the order in which Kueue would meet them.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Protocol

from ..._errors import some_of
from ..._json import JSON, dig
from .. import remedies
from ..names import MANAGER, PARTITION_OF_ROLE, PRIORITY_CLASS_LABEL, QUEUE_LABEL, STANDING_LABEL
from ..objects import annotations_of, condition_of, name_of
from ..pods.charge import KueueRules, pod_requests
from ..pods.nodes import Supply
from ..pods.pod_spec import PodSpec
from ..queues.capacity import describe_obstacles
from ..queues.queue_objects import stop_policy
from ..queues.quota import Flavor, Misfit, Queue
from ..records import Destinations
from .causes import Cause, Verdict
from .demand import Demand, Demands
from .queued_work import Work, is_gated_by_kueue, is_unschedulable, scheduling_gates, seconds_since
from .workloads import Workload

GATE_ANNOTATION = "kueue.x-k8s.io/admission-gated-by"
# A working controller answers within a second or two, also under a backlog.
PATIENCE_SECONDS = 60

_WAIT = "nothing; it starts when its turn comes"
_NEXT_AFTER_MISFIT = {
    Cause.WAITING_FOR_QUOTA: "wait for running work to end, or move it up with gatehouse.kueue.workload_priority",
    Cause.EXCEEDS_BUDGET: "submit it again with smaller requests, or raise kueue_queues and roll that out",
    Cause.RESOURCE_NOT_COVERED: "add that resource to kueue_queues and roll that out, or submit it again without",
    Cause.NO_MATCHING_FLAVOR: "submit it again with a matching toleration or selector, or correct the ResourceFlavor",
}


class Facts(Protocol):
    """What the cluster looks like. Each is asked for only when a verdict depends on it."""

    @property
    def owner(self) -> str | None: ...
    @property
    def destinations(self) -> Destinations: ...
    @property
    def controller_fault(self) -> str | None: ...
    @property
    def namespace_labels(self) -> Mapping[str, Mapping[str, str]]: ...
    @property
    def local_queues(self) -> Mapping[str, Mapping[str, JSON]]: ...
    @property
    def queues(self) -> Mapping[str, Queue]: ...
    @property
    def flavors(self) -> Mapping[str, Flavor]: ...
    @property
    def rules(self) -> KueueRules: ...
    @property
    def demands(self) -> Demands: ...
    @property
    def workload_classes(self) -> Collection[str]: ...
    @property
    def pod_classes(self) -> Collection[str]: ...
    @property
    def supply(self) -> Supply: ...
    def is_stalled(self, queue: Queue, workload: Workload) -> bool: ...


class Diagnosis:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._misfits: dict[tuple[str, Demand], Verdict | None] = {}

    def without_workload(self, work: Work) -> Verdict:
        """For work that waits for Kueue, while Kueue has made no Workload for it."""
        subject = (work.kind, work.name, work.namespace)
        found = (
            self._enrollment(work.namespace, work.local_queue or "", nudge=subject)
            or self._priority_class(work)
            or self._controller()
        )
        if found:
            return found
        if seconds_since(work.created) > PATIENCE_SECONDS:
            why = "Kueue's controller runs, yet has made no Workload for it."
            step = f"check that kueue_integrations has {work.kind}, and read its events and the controller's log"
            return Verdict(Cause.CONTROLLER_UNAVAILABLE, why, step, remedies.kubectl("describe", *subject))
        route = self._route(subject, work.local_queue or "")
        if isinstance(route, Verdict):
            return route
        misfit = self._misfit(route, self._facts.demands.of(work.namespace, work.pod_sets))
        return misfit or Verdict(Cause.WAITING_FOR_QUOTA, "It is new, and it fits.", _WAIT, fault=False)

    def queued(self, workload: Workload, raw: JSON) -> Verdict:
        found = _withheld(workload, raw) or self._enrollment(workload.namespace, workload.local_queue)
        if found := found or self._controller():
            return found
        if workload.reserved_in:
            return _awaiting_checks(raw)
        route = self._route((workload.owner.kind, workload.owner.name, workload.namespace), workload.local_queue)
        if isinstance(route, Verdict):
            return route
        return self._misfit(route, self.demand_of(workload, raw)) or self._although_it_fits(route, workload, raw)

    def admitted(self, pods: Collection[JSON], *, is_suspended: bool = False) -> Verdict | None:
        """None if nothing keeps its Pods from a node."""
        if is_suspended or any(map(is_gated_by_kueue, pods)):
            return self._controller()
        if gated := next(filter(scheduling_gates, pods), None):
            why = (
                f"It is admitted, but Pod {name_of(gated)} has the scheduling gate {some_of(scheduling_gates(gated))}."
            )
            return Verdict(Cause.GATED, why, "have whatever set that gate remove it")
        verdicts = [self._unschedulable(pod) for pod in pods if is_unschedulable(pod)]
        return max(verdicts, key=lambda verdict: verdict.fault, default=None)

    def demand_of(self, workload: Workload, raw: JSON) -> Demand:
        evaluated = dig(raw, "status", "resourceRequests", default=())
        return self._facts.demands.of(workload.namespace, raw["spec"]["podSets"], evaluated)

    def cluster_queue_of(self, namespace: str, local_queue: str) -> str | None:
        name: str | None = dig(self._facts.local_queues.get(namespace, {}).get(local_queue), "spec", "clusterQueue")
        return name

    def _controller(self) -> Verdict | None:
        if fault := self._facts.controller_fault:
            why = f"Kueue's controller is down ({fault}), so nothing is admitted."
            return self._reinstall(Cause.CONTROLLER_UNAVAILABLE, why, "bring the controller back")
        return None

    def _enrollment(
        self, namespace: str, local_queue: str, nudge: tuple[str, str, str] | None = None
    ) -> Verdict | None:
        label = self._facts.destinations.names.managed_label
        if self._facts.namespace_labels.get(namespace, {}).get(label) == "true":
            return None
        why = f"Namespace {namespace} lacks the label {label}=true, so Kueue ignores what waits there."
        labels = self._labels_for(self.cluster_queue_of(namespace, local_queue))
        if labels is None:
            step = "submit it again without a queue label and unsuspended, or enrol the namespace in kueue_namespaces"
            return Verdict(Cause.NAMESPACE_NOT_ENROLLED, why, step)
        command = remedies.relabel("namespace", namespace, None, labels)
        if nudge:  # Kueue looks at an object only when that changes.
            command += f" && {remedies.kubectl('annotate', *nudge, '--overwrite', f'{MANAGER}/enrolled=again')}"
        return Verdict(Cause.NAMESPACE_NOT_ENROLLED, why, "put the namespace's labels back", command)

    def _priority_class(self, work: Work) -> Verdict | None:
        ours, pod_class = self._facts.destinations.priority_classes, work.pod_spec.get("priorityClassName")
        if work.priority_class and work.priority_class not in self._facts.workload_classes:
            why = f"It names the WorkloadPriorityClass {work.priority_class}, which does not exist."
            if work.priority_class in ours.values():
                return self._reinstall(Cause.PRIORITY_CLASS_MISSING, why, "create the class again")
            command = remedies.relabel(work.kind, work.name, work.namespace, {PRIORITY_CLASS_LABEL: ours["medium"]})
            return Verdict(Cause.PRIORITY_CLASS_MISSING, why, "give it a class that exists", command)
        if pod_class and not work.priority_class and pod_class not in self._facts.pod_classes:
            why = f"Its Pods name the PriorityClass {pod_class}, which does not exist."
            return Verdict(Cause.PRIORITY_CLASS_MISSING, why, "create that PriorityClass, or submit it again without")
        return None

    def _route(self, subject: tuple[str, str, str], name: str) -> Queue | Verdict:
        """The ClusterQueue that will consider the work, or why none will."""
        namespace = subject[2]
        local_queue = self._facts.local_queues.get(namespace, {}).get(name)
        if local_queue is None:
            return self._local_queue_missing(subject, name)
        if stop_policy(local_queue):
            command = remedies.patch_spec("LocalQueue", name, namespace, "stopPolicy", "None")
            return Verdict(Cause.QUEUE_HELD, f"LocalQueue {namespace}/{name} is held.", "open it", command)
        target = dig(local_queue, "spec", "clusterQueue", default="")
        queue = self._facts.queues.get(target)
        if queue is None or not queue.selects(self._facts.namespace_labels[namespace]):
            return self._wrong_target(namespace, name, target, queue)
        if queue.load.stop_policy:
            return Verdict(Cause.QUEUE_HELD, f"ClusterQueue {target} is held.", "open it", remedies.open_queue(target))
        if not queue.load.is_active:
            why = f"ClusterQueue {target} is not active: {queue.activity.rstrip('.')}."
            return self._reinstall(Cause.CLUSTER_QUEUE_INACTIVE, why, "restore what the queue refers to")
        return queue

    def _local_queue_missing(self, subject: tuple[str, str, str], name: str) -> Verdict:
        namespace = subject[2]
        why = f"It names the LocalQueue {name}, which does not exist in {namespace}."
        others = sorted(self._facts.local_queues.get(namespace, ()))
        if others:
            step = f"name one that does ({some_of(others, 5)})"
            command = None if others[1:] else remedies.relabel(*subject, {QUEUE_LABEL: others[0]})
            return Verdict(Cause.LOCAL_QUEUE_MISSING, why, step, command)
        if enroll := self._enroll_command(namespace):
            return Verdict(Cause.LOCAL_QUEUE_MISSING, why, "create it again", enroll)
        return Verdict(Cause.LOCAL_QUEUE_MISSING, why, "create it again, or delete the job and submit it again")

    def _wrong_target(self, namespace: str, name: str, target: str, queue: Queue | None) -> Verdict:
        destinations = self._facts.destinations
        role = self._facts.namespace_labels[namespace].get(destinations.names.role_label, "")
        expected = destinations.cluster_queues.get(PARTITION_OF_ROLE.get(role, ""))
        problem = "does not select that namespace" if queue else "does not exist"
        why = f"LocalQueue {namespace}/{name} points to ClusterQueue {target}, which {problem}."
        if target == expected:
            cause = Cause.LOCAL_QUEUE_MISMATCHED if queue else Cause.CLUSTER_QUEUE_INACTIVE
            return self._reinstall(cause, why, "restore the ClusterQueue")
        if expected is None and (labels := self._labels_for(target)):
            why = f"Namespace {namespace} has no valid label {destinations.names.role_label}."
            command = remedies.relabel("namespace", namespace, None, labels)
            return Verdict(Cause.NAMESPACE_NOT_ENROLLED, why, "put the namespace's labels back", command)
        step = f"replace the LocalQueue with one that points to {expected or 'a queue that selects the namespace'}"
        enroll = self._enroll_command(namespace)
        replace = enroll and f"{remedies.kubectl('delete', 'LocalQueue', name, namespace)} && {enroll}"
        return Verdict(Cause.LOCAL_QUEUE_MISMATCHED, why, step, replace)

    def _misfit(self, queue: Queue, demand: Demand) -> Verdict | None:
        if (queue.name, demand) not in self._misfits:
            misfit = queue.misfit(demand, self._facts.flavors, ignores_uncovered=self._facts.rules.ignores_uncovered)
            self._misfits[queue.name, demand] = _objection(demand) or (_verdict_on(misfit) if misfit else None)
        return self._misfits[queue.name, demand]

    def _although_it_fits(self, queue: Queue, workload: Workload, raw: JSON) -> Verdict:
        flavors = (self._facts.flavors.get(quota.flavor, Flavor()) for quota in queue.quotas)
        if retry := _next_try(raw):
            why = f"It was evicted, and Kueue tries it again at {retry}."
        elif queue.is_strict and queue.load.waiting > 1:
            why = f"It fits, but {queue.name} admits strictly in order."
        elif condition_of(raw, "QuotaReserved").get("reason") in ("Waiting", "WaitingForPodsReady"):
            why = "It fits, but Kueue admits nothing until the Pods of all admitted work are ready."
        elif any(flavor.has_topology for flavor in flavors):
            why = "It fits the quota, and Kueue has yet to find room for it in the topology."
        elif self._facts.is_stalled(queue, workload):
            labels = self._labels_for(queue.name)
            step = "wake the queue" if labels else "restart Kueue's controller"
            why = f"It fits the free quota of {queue.name}, yet Kueue does not try it."
            return Verdict(Cause.QUEUE_STALLED, why, step, remedies.wake_queue(labels) if labels else None)
        else:
            why = f"It fits, and {queue.name} is admitting work."
        return Verdict(Cause.WAITING_FOR_QUOTA, why, _WAIT, fault=False)

    def _unschedulable(self, pod: JSON) -> Verdict:
        spec, supply = PodSpec.from_json(pod["spec"]), self._facts.supply
        needs = ({name: amount for name, amount in pod_requests(spec).items() if amount}, spec.placement)
        suited = supply.suited_to([needs])
        if suited.nodes or suited.pools or suited.has_other_autoscaler:
            said = condition_of(pod, "PodScheduled").get("message", "").partition(" preemption:")[0]
            why = f"It is admitted, and Pod {name_of(pod)} waits for a node. The scheduler says: {said}"
            return Verdict(Cause.ADMITTED_UNSCHEDULABLE, why, "wait for a node to have room, or add one", fault=False)
        obstacles = describe_obstacles(supply, *needs) or "the cluster has no node"
        why = f"It is admitted and holds quota, but no node can ever take Pod {name_of(pod)}: {obstacles}."
        step = "add a node or a NodePool that suits it, or submit it again with other requests or placement"
        return Verdict(Cause.ADMITTED_UNSCHEDULABLE, why, step)

    def _reinstall(self, cause: Cause, why: str, step: str) -> Verdict:
        return Verdict(cause, why, step, remedies.reinstall(self._facts.owner))

    def _labels_for(self, cluster_queue: str | None) -> dict[str, str] | None:
        """The namespace labels that one of the published queues selects."""
        destinations = self._facts.destinations
        roles = (role for role, part in PARTITION_OF_ROLE.items() if destinations.cluster_queues[part] == cluster_queue)
        return next(map(destinations.names.enrollment_labels, roles), None)

    def _enroll_command(self, namespace: str) -> str | None:
        deployment = self._facts.namespace_labels[namespace].get(STANDING_LABEL)
        return remedies.playbook("enroll", deployment) if deployment else None


def _withheld(workload: Workload, raw: JSON) -> Verdict | None:
    if not workload.is_active:
        evicted = condition_of(raw, "Evicted").get("message") or "The workload is deactivated"
        command = remedies.patch_spec("Workload", workload.name, workload.namespace, "active", "true")
        return Verdict(Cause.HELD, f"{evicted.rstrip('.')}.", "release it", command)
    if gates := annotations_of(raw).get(GATE_ANNOTATION):
        kind, name, _ = workload.owner
        command = remedies.kubectl("annotate", kind, name, workload.namespace, f"{GATE_ANNOTATION}-")
        return Verdict(Cause.GATED, f"Its admission is gated by {gates}.", "have that gate opened, or open it", command)
    return None


def _awaiting_checks(raw: JSON) -> Verdict:
    checks = [check for check in dig(raw, "status", "admissionChecks", default=()) if check["state"] != "Ready"]
    states = [f"{check['name']} is {check['state']} {check.get('message', '')}".strip() for check in checks]
    why = f"It holds quota, and waits for admission checks: {'; '.join(states) or 'all have just passed'}."
    return Verdict(Cause.ADMISSION_CHECK_PENDING, why, "wait for the controller behind each check", fault=False)


def _objection(demand: Demand) -> Verdict | None:
    if not demand.objections:
        return None
    why = f"Kueue refuses it however much quota is free: {demand.objections[0]}."
    return Verdict(Cause.EXCEEDS_BUDGET, why, "submit it again within those bounds, or change the LimitRange")


def _verdict_on(misfit: Misfit) -> Verdict:
    fault = misfit.cause is not Cause.WAITING_FOR_QUOTA
    return Verdict(misfit.cause, misfit.why, _NEXT_AFTER_MISFIT[misfit.cause], fault=fault)


def _next_try(raw: JSON) -> str | None:
    moment: str | None = dig(raw, "status", "requeueState", "requeueAt")
    return moment if moment and datetime.fromisoformat(moment) > datetime.now(UTC) else None
