"""Work out why one piece of work does not run.

In a backlog Kueue evaluates a few Workloads and writes nothing on the rest, and what it wrote can be out of date. So
the cause comes from the requests, the quota and the state of the queues, in the order in which Kueue would meet them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache

from ..._base import remedies
from ..._base.errors import GatehouseError, some_of
from ..._base.finding import Finding, Severity
from ..._base.objects import JSON, has_condition, is_terminating, name_of, seconds_since
from ..._base.text import amounts_text
from ..._kueue.causes import PATIENCE_SECONDS, Cause, unknown_cause
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.demand import Demand
from ..._kueue.fit import misfit, reason_to_wait
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import POD, scheduling_gates
from ..._kueue.labels import ADMISSION_GATE, ELASTIC_SCHEDULING_GATE, PRIORITY_CLASS_LABEL, TOPOLOGY_SCHEDULING_GATE
from ..._kueue.not_modelled import WorkFacts, gap_of
from ..._kueue.workloads import Workload
from ..._records.applied_manifest import is_from_manifest
from ..._records.names import RECORD_NAMESPACE
from .findings import kept_by_finalizer
from .own_namespace import as_seen_in_namespace
from .routing import Routing
from .snapshot import QUEUES, Snapshot
from .starting import start_finding
from .withheld import awaiting_checks, withheld

Explain = Callable[[GenericJob, Workload | None, Collection[JSON]], Finding | None]  # pylint: disable=unsupported-binary-operation

_WAIT = "nothing; it starts when its turn comes"
_NOT_WAITING = Cause.IDLE.because(
    "It names a queue, and neither waits nor holds quota. It needs Kueue when it is scaled up or changed.",
    "take its queue label off",
)
# `{quota}` is how the queue's quota is changed, and `{flavors}` how its flavors are.
_NEXT_AFTER_MISFIT = {
    Cause.WAITING_FOR_QUOTA: "wait for running work to end, or move it up with gatehouse.kueue.workload_priority",
    Cause.EXCEEDS_BUDGET: "submit it again with smaller requests, or raise {quota}",
    Cause.RESOURCE_NOT_COVERED: "add that resource to {quota}, or submit it again without",
    Cause.NO_MATCHING_FLAVOR: "submit it again to suit a flavor, or correct the flavor in {flavors}",
    Cause.EXCEEDS_TOPOLOGY: "label or add nodes, or submit it again with fewer Pods or a wider topology level",
}
_BEHIND_NAMED = 3
_LIFTED_BY_KUEUE = {ELASTIC_SCHEDULING_GATE, TOPOLOGY_SCHEDULING_GATE}


class Diagnosis:
    """Works out why work does not run, and reads from the snapshot only what an answer depends on."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._routing = Routing(snapshot)
        self._failure: Finding | None = None
        self._behind: dict[str, list[str]] = defaultdict(list)

    def of(self, job: GenericJob, workload: Workload | None, pods: Collection[JSON]) -> Finding | None:
        """Say why the job does not run, or return None if nothing keeps it from running.

        `pods` are needed only if it is admitted, or has no Workload.
        """
        if job.finalizing_since:
            return kept_by_finalizer(job)
        if workload is None:
            return self._without_workload(job, [pod for pod in pods if not is_terminating(pod)])
        if workload.reservation and workload.is_evicted:
            why = f"{_eviction(workload)}, and gives its quota back when its Pods have gone."
            return Cause.EVICTING.because(why, "nothing; it then queues again")
        if workload.growth and (lacking := workload.lacking):
            return self._growing(job, workload, workload.growth, lacking, pods)
        if workload.is_admitted:
            return self._admitted(job, workload, pods)
        return _NOT_WAITING if workload.is_idle else self._queued(job, workload)

    def or_unknown(self, job: GenericJob, workload: Workload | None, pods: Collection[JSON]) -> Finding | None:
        """Say why the job does not run, with the cause `unknown` if a read fails."""
        try:
            # After a failure, each further piece of work would sit through the same retries.
            is_running = workload and workload.is_admitted and all(has_condition(pod, "Ready") for pod in pods)
            return self._failure if self._failure and not is_running else self.of(job, workload, pods)
        except GatehouseError as error:
            self._failure = unknown_cause(error)
            return self._failure

    def as_far_as_seen(self, job: GenericJob, workload: Workload | None, pods: Collection[JSON]) -> Finding | None:
        """Say why the job does not run, from its namespace alone if the credentials see no more."""
        snapshot = self._snapshot
        if (workload and workload.is_admitted) or self._failure:
            return self.or_unknown(job, workload, pods)
        try:
            found = snapshot.if_allowed(QUEUES, lambda: self.of(job, workload, pods))
            return found or _incomplete_group(job, workload, pods) or as_seen_in_namespace(snapshot, job, workload)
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
            or _incomplete_group(job, None, pods)
        ):
            return found
        if job.local_queue is None or seconds_since(job.created) > PATIENCE_SECONDS:
            why = "Kueue's controller runs, yet has made no Workload for it."
            step = f"check that kueue_integrations has {job.kind}, and read its events and the controller's log"
            return Cause.IGNORED_BY_CONTROLLER.because(
                why, step, remedies.kubectl("describe", job.kind, job.name, job.namespace)
            )
        route = self._routing.route(job, job.local_queue)
        if isinstance(route, Finding):
            return route
        return self._lack_of_room(route, self._snapshot.demand_of(job, None)) or Cause.NEW.because(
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
        if not workload.rejection and (undetermined := self._undetermined(route, workload, demand)):
            return undetermined
        found = self._lack_of_room(route, demand)
        if workload.rejection and not (found and found.needs_someone):
            why = f"Kueue refuses it: {workload.rejection.rstrip('.')}."
            return Cause.INADMISSIBLE.because(why, "mend what Kueue names, and submit it again")
        found = found or self._although_it_fits(route, workload, demand)
        if not found.needs_someone and len(behind := self._behind[route.name]) < _BEHIND_NAMED:
            behind.append(str(job))
        return found._replace(what=f"{_eviction(workload)}. {found.what}") if workload.preemption else found

    def _undetermined(self, queue: ClusterQueue, workload: Workload, demand: Demand) -> Finding | None:
        """Give Kueue's word in place of ours, if something that is not modelled decides whether the work fits."""
        local_queue = self._snapshot.local_queues.get(workload.namespace, workload.local_queue)
        gap = gap_of(self._snapshot.setup, queue, demand, WorkFacts.of(workload, local_queue))
        if not (gap and gap.decides_fit):
            return None
        said = f" Kueue says: {workload.quota_message.rstrip('.')}." if workload.quota_message else ""
        found = Cause.UNKNOWN.because(f"Whether it fits is undetermined: that {gap}.{said}", "go by what Kueue says")
        return found._replace(severity=Severity.NOTE)

    def _growing(
        self, job: GenericJob, workload: Workload, grown: Workload, lacking: Workload, pods: Collection[JSON]
    ) -> Finding:
        """Say why an elastic job does not get its further Pods, unless those that it has are at fault."""
        running = self._admitted(job, workload, [each for each in pods if not scheduling_gates(each)])
        if running and running.needs_someone:
            return running
        queue = self._snapshot.queues.get(workload.reserved_in or "")
        in_all = queue and self._lack_of_room(queue, self._snapshot.demand_of(job, grown))
        found = in_all if in_all and in_all.needs_someone else self._queued(job, lacking)
        why = f"It runs with {workload.pod_count} Pods, and waits to grow to {grown.pod_count}. {found.what}"
        return found._replace(what=why)

    def _admitted(self, job: GenericJob, workload: Workload, pods: Collection[JSON]) -> Finding | None:
        gates = {
            name_of(pod): scheduling_gates(pod) for pod in pods if scheduling_gates(pod) and not is_terminating(pod)
        }
        is_kueues_turn = any(ADMISSION_GATE in each or _LIFTED_BY_KUEUE.issuperset(each) for each in gates.values())
        if job.is_suspended or is_kueues_turn or not (pods or job.runs_in_full):
            if outage := self._snapshot.if_allowed("Kueue's controller", lambda: self._outage(Cause.NOT_RELEASED)):
                return outage
        else:
            for name, its_gates in gates.items():
                why = f"It is admitted, but Pod {name} has the scheduling gate {some_of(its_gates)}."
                return Cause.POD_GATED.because(why, "have whatever set that gate remove it")
        found = None if job.runs_in_full or job.pod_count == 0 else start_finding(self._snapshot, workload, pods)
        return found._replace(what=f"{found.what} {self._cost(workload)}") if found and found.needs_someone else found

    def _cost(self, workload: Workload) -> str:
        """The quota that it holds, and who waits for that."""
        name = workload.reserved_in or ""
        queue = self._snapshot.if_allowed(QUEUES, lambda: self._snapshot.queues.get(name))
        holds = f"It holds {amounts_text(workload.requests)} of {name}"
        if queue is None:
            return f"{holds}."
        such_as = f", such as {', '.join(self._behind[name])}" if self._behind[name] else ""
        return f"{holds}, where {max(queue.counts.pending, len(self._behind[name])) or 'none'} wait{such_as}."

    def _lack_of_room(self, queue: ClusterQueue, demand: Demand) -> Finding | None:
        return _lack_of_room(queue, demand, is_ours=queue.name in self._snapshot.role_of_queue)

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
            classes = snapshot.record.published_queues.priority_classes if snapshot.record.published_queues else {}
            if job.priority_class in classes.values():
                return missing.because(why, "create the class again", remedies.reinstall(snapshot.record.owner))
            if job.kind == POD.kind or "medium" not in classes:
                return missing.because(why, "create that class, or submit it again with one that exists")
            command = remedies.relabel(job.kind, job.name, job.namespace, {PRIORITY_CLASS_LABEL: classes["medium"]})
            return missing.because(why, "give it a class that exists", command)
        if job.pod_priority_class and not job.priority_class and job.pod_priority_class not in snapshot.pod_classes:
            why = f"Its Pods name the PriorityClass {job.pod_priority_class}, which does not exist."
            return missing.because(why, "create that PriorityClass, or submit it again without")
        return None

    def _although_it_fits(self, queue: ClusterQueue, workload: Workload, demand: Demand) -> Finding:
        reason = reason_to_wait(queue, workload, demand)
        if reason is None and demand.lacks_devices:
            why = "Whether it fits is unknown: it claims devices, and Kueue has yet to say what they are charged."
            return Cause.UNKNOWN.because(why, "ask again")._replace(severity=Severity.NOTE)
        if reason is None and self._snapshot.is_stalled(queue, workload):
            labels = None if is_from_manifest(queue.live) else self._routing.labels_for(queue.name)
            step = "wake the queue" if labels else "restart Kueue's controller"
            why = f"It fits the free quota of {queue.name}, yet Kueue does not try it."
            return Cause.QUEUE_STALLED.because(why, step, _wake_command(labels) if labels else None)
        return Cause.WAITING_FOR_QUOTA.because(reason or f"It fits, and {queue.name} is admitting work.", _WAIT)


def _incomplete_group(job: GenericJob, workload: Workload | None, pods: Collection[JSON]) -> Finding | None:
    if workload or not job.pod_group or len(pods) >= job.pod_group_size:
        return None
    why = f"Kueue waits for all {job.pod_group_size} Pods of its group {job.pod_group}, and has {len(pods)}."
    return Cause.POD_GROUP_INCOMPLETE.because(why, "create the other Pods of the group")


def _eviction(workload: Workload) -> str:
    if (preemption := workload.preemption) is None:
        return "It was evicted"
    return f"It was preempted for work of {preemption.by_queue or 'higher claim'}, due to {preemption.reason}"


@lru_cache(maxsize=1024)
def _lack_of_room(queue: ClusterQueue, demand: Demand, *, is_ours: bool) -> Finding | None:
    if demand.objections:
        why = f"Kueue refuses it however much quota is free: {demand.objections[0]}."
        return Cause.EXCEEDS_BUDGET.because(why, "submit it again within those bounds, or change the LimitRange")
    found = misfit(queue, demand)
    variable = "kueue_manifests" if is_from_manifest(queue.live) else "kueue_queues"
    quota, flavors = f"{variable} and run the budgets playbook", variable
    if not is_ours:
        quota, flavors = f"the quota of {queue.name}, with whoever runs it", f"{queue.name}, with whoever runs it"
    return found and found.cause.because(
        found.why, _NEXT_AFTER_MISFIT[found.cause].format(quota=quota, flavors=flavors)
    )


def _wake_command(selected_labels: Mapping[str, str]) -> str:
    """Make Kueue try a queue's waiting work again, as it does when a namespace gains the labels that it selects."""
    unlabel = remedies.kubectl("label", "namespace", RECORD_NAMESPACE, None, *(f"{key}-" for key in selected_labels))
    return f"{remedies.relabel('namespace', RECORD_NAMESPACE, None, selected_labels)} && {unlabel}"
