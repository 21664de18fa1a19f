"""Work out why one piece of work does not run.

In a backlog Kueue evaluates a few Workloads and writes nothing on the rest, and what it wrote can be out of date. So
the cause comes from the work and the state of the queues, in the order in which Kueue would meet them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection

from ..._base import remedies
from ..._base.errors import GatehouseError, some_of
from ..._base.finding import Finding, Severity
from ..._base.objects import JSON, has_condition, is_terminating, name_of, seconds_since
from ..._base.text import amounts_text, duration
from ..._kueue.causes import PATIENCE_SECONDS, Cause, unknown_cause
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import JOB, KINDS, POD, scheduling_gates
from ..._kueue.labels import ADMISSION_GATE, ELASTIC_SCHEDULING_GATE, PRIORITY_CLASS_LABEL, TOPOLOGY_SCHEDULING_GATE
from ..._kueue.pairing import speaks_for
from ..._kueue.workloads import Workload
from .findings import kept_by_finalizer
from .in_line import ITS_TURN, InLine
from .no_workload import lack_of_workload, left_out, unexplained_absence
from .own_namespace import as_seen_in_namespace
from .routing import Routing
from .snapshot import QUEUES, Snapshot
from .starting import REPLACE_OR_END, orphan_finding, start_finding, still_gated
from .steps import deletion_command, fresh_start, job_command
from .withheld import awaiting_checks, withheld

Explain = Callable[[GenericJob, Workload | None, Collection[JSON]], Finding | None]  # pylint: disable=unsupported-binary-operation

_NOT_WAITING = Cause.IDLE.because(
    "It names a queue, and neither waits nor holds quota. It needs Kueue when it is scaled up or changed.",
    "take its queue label off",
)
# Longer than the grace period of a runner's Pod.
_EVICTION_SECONDS = 300
_BEHIND_NAMED = 3
_LIFTED_BY_KUEUE = {ELASTIC_SCHEDULING_GATE, TOPOLOGY_SCHEDULING_GATE}


class Diagnosis:
    """Works out why work does not run, and reads from the snapshot only what an answer depends on."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._routing = Routing(snapshot)
        self._in_line = InLine(snapshot, self._routing)
        self._failure: Finding | None = None
        self._behind: dict[str, set[str]] = defaultdict(set)

    def of(self, job: GenericJob, workload: Workload | None, pods: Collection[JSON]) -> Finding | None:
        """Say why the job does not run, or return None if nothing keeps it from running.

        `pods` are needed only if it is admitted, or has no Workload.
        """
        if job.finalizing_since:
            return kept_by_finalizer(job)
        if workload is None or not speaks_for(workload, job):
            return self._without_workload(job, workload, pods)
        if workload.reservation and workload.is_evicted:
            return _evicting(workload)
        if orphan := orphan_finding(self._snapshot, workload):
            return self._with_cost(orphan, workload) if workload.reservation else orphan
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
        if (workload and workload.is_admitted and speaks_for(workload, job)) or self._failure:
            return self.or_unknown(job, workload, pods)
        try:
            found = snapshot.if_allowed(QUEUES, lambda: self.of(job, workload, pods))
            return found or as_seen_in_namespace(snapshot, job, workload, pods)
        except GatehouseError as error:
            self._failure = unknown_cause(error)
            return self._failure

    def _without_workload(self, job: GenericJob, workload: Workload | None, pods: Collection[JSON]) -> Finding:
        """Explain a job that has no Workload, or only one that will never start it."""
        present = [pod for pod in pods if not is_terminating(pod)]
        if not job.waits_for_kueue(present):
            return _NOT_WAITING
        if (
            found := self._routing.enrollment(job, job.local_queue, nudge=True)
            or self._integration(job)
            or missing_priority_class(self._snapshot, job)
            or self._outage()
            or lack_of_workload(self._snapshot, job, workload, present)
        ):
            return found
        if job.local_queue is None or seconds_since(job.created) > PATIENCE_SECONDS:
            return unexplained_absence(self._snapshot, job)
        route = self._routing.route(job, job.local_queue)
        if isinstance(route, Finding):
            return route
        lack = self._in_line.lack_of_room(route, self._snapshot.demand_of(job, None))
        return lack or Cause.NEW.because("It is new, and Kueue has yet to try it.", ITS_TURN)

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
        found = _lacks_replacements(workload) or self._in_line.of(route, workload, snapshot.demand_of(job, workload))
        if not found.needs_someone and len(behind := self._behind[route.name]) < _BEHIND_NAMED:
            behind.add(str(job))
        return found._replace(what=f"{_eviction(workload)}. {found.what}") if workload.preemption else found

    def _growing(
        self, job: GenericJob, workload: Workload, grown: Workload, lacking: Workload, pods: Collection[JSON]
    ) -> Finding:
        """Say why an elastic job does not get its further Pods, unless those that it has are at fault."""
        running = self._admitted(job, workload, [each for each in pods if not scheduling_gates(each)])
        if running and running.needs_someone:
            return running
        queue = self._snapshot.queues.get(workload.reserved_in or "")
        in_all = queue and self._in_line.lack_of_room(queue, self._snapshot.demand_of(job, grown))
        found = in_all if in_all and in_all.needs_someone else self._queued(job, lacking)
        why = f"It runs with {workload.pod_count} Pods, and waits to grow to {grown.pod_count}. {found.what}"
        return found._replace(what=why)

    def _admitted(self, job: GenericJob, workload: Workload, pods: Collection[JSON]) -> Finding | None:
        snapshot, gated = self._snapshot, [pod for pod in pods if scheduling_gates(pod) and not is_terminating(pod)]
        at_kueues_gate = next(filter(_is_kueues_turn, gated), None)
        if job.is_suspended or at_kueues_gate or not (pods or job.runs_in_full):
            if outage := snapshot.if_allowed("Kueue's controller", lambda: self._outage(Cause.NOT_RELEASED)):
                return outage
        elif gated:
            gates = some_of(scheduling_gates(gated[0]))
            why = f"It is admitted, but Pod {name_of(gated[0])} has the scheduling gate {gates}."
            return Cause.POD_GATED.because(why, "have whatever set that gate remove it")
        if job.runs_in_full or job.pod_count == 0:
            return None
        if at_kueues_gate:
            found = left_out(snapshot, at_kueues_gate) if workload.owner.kind == POD.kind else None
            found = found or still_gated(workload, at_kueues_gate)
        else:
            found = start_finding(snapshot, workload, pods)
        return self._with_cost(found, workload) if found and found.needs_someone else found

    def _with_cost(self, found: Finding, workload: Workload) -> Finding:
        """Add the quota that the work holds, and who waits for that."""
        name = workload.reserved_in or ""
        what = f"{found.what} It holds {amounts_text(workload.requests)} of {name}"
        if queue := self._snapshot.if_allowed(QUEUES, lambda: self._snapshot.queues.get(name)):
            behind = sorted(self._behind[name])
            such_as = f", such as {', '.join(behind)}" if behind else ""
            what += f", where {max(queue.counts.pending, len(behind)) or 'none'} wait{such_as}"
        return found._replace(what=f"{what}.")

    def _outage(self, cause: Cause = Cause.CONTROLLER_DOWN) -> Finding | None:
        if not (fault := self._snapshot.controller_fault):
            return None
        record = self._snapshot.record
        # `recover` needs neither chart nor registry, but cannot replace a Deployment that is gone.
        remedy = remedies.recover if self._snapshot.controller.deployment else remedies.reinstall
        command = None if record.is_external else remedy(record.owner)
        return cause.because(f"Kueue's controller is down ({fault}), so nothing is admitted.", "bring it back", command)

    def _integration(self, job: GenericJob) -> Finding | None:
        if KINDS[job.kind] in self._snapshot.kinds or not self._snapshot.installed:
            return None
        why = f"It waits for Kueue, whose integrations do not include {job.kind}."
        return Cause.WORKLOAD_MISSING.because(why, f"add {job.kind} to kueue_integrations", reason=job.kind)


def missing_priority_class(snapshot: Snapshot, job: GenericJob) -> Finding | None:
    missing = Cause.PRIORITY_CLASS_MISSING
    if job.priority_class and job.priority_class not in snapshot.workload_classes:
        why = f"It names the WorkloadPriorityClass {job.priority_class}, which does not exist."
        classes = snapshot.record.published_queues.priority_classes if snapshot.record.published_queues else {}
        if job.priority_class in classes.values():
            return missing.because(why, "create the class again", remedies.reinstall(snapshot.record.owner))
        if job.kind == POD.kind or "medium" not in classes:
            return missing.because(why, "create that class, or submit it again with one that exists")
        command = remedies.relabel(job.kind, job.name, job.namespace, {PRIORITY_CLASS_LABEL: classes["medium"]})
        if job.kind == JOB.kind:
            command = job_command(snapshot, "priority", job.namespace, job.name, "medium")
        return missing.because(why, "give it a class that exists", command)
    if job.pod_priority_class and not job.priority_class and job.pod_priority_class not in snapshot.pod_classes:
        why = f"Its Pods name the PriorityClass {job.pod_priority_class}, which does not exist."
        return missing.because(why, "create that PriorityClass, or submit it again without")
    return None


def _is_kueues_turn(pod: JSON) -> bool:
    """Whether the scheduling gates of a gated Pod are for Kueue to take off next."""
    gates = scheduling_gates(pod)
    return ADMISSION_GATE in gates or _LIFTED_BY_KUEUE.issuperset(gates)


def _lacks_replacements(workload: Workload) -> Finding | None:
    """The finding for a waiting group whose Pods an eviction has ended. Nothing makes bare Pods again."""
    if not (workload.owner.kind == POD.kind and (since := workload.lacks_replacements_since)):
        return None
    why = "Its Pod group lacks Pods, and cannot run before they are replaced."
    found = Cause.POD_GROUP_INCOMPLETE.because(why, REPLACE_OR_END, deletion_command(workload))
    return found if seconds_since(since) > PATIENCE_SECONDS else found._replace(severity=Severity.NOTE)


def _evicting(workload: Workload) -> Finding:
    waited = seconds_since(workload.evicted_at) if workload.evicted_at else 0
    if waited > max(_EVICTION_SECONDS, workload.running.grace_seconds + PATIENCE_SECONDS):
        step, command = fresh_start(workload)
        why = f"{_eviction(workload)}, and after {duration(waited)} it still holds its quota."
        return Cause.EVICTION_STUCK.because(why, f"delete its remaining Pods; if there are none, {step}", command)
    why = f"{_eviction(workload)}, and gives its quota back when its Pods have gone."
    return Cause.EVICTING.because(
        why, "nothing; it then queues again" if workload.is_active else "wait; it is then held"
    )


def _eviction(workload: Workload) -> str:
    if (preemption := workload.preemption) is None:
        return "It was evicted"
    return f"It was preempted for work of {preemption.by_queue or 'higher claim'}, due to {preemption.reason}"
