"""What is wrong with the work in a cluster, beyond the reason that each piece waits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

from ...._base.amounts import Amounts
from ...._base.errors import some_of
from ...._base.finding import Finding, Severity
from ...._base.objects import JSON, is_terminating, labels_of, seconds_since
from ...._hawk.job_names import SANDBOX_GROUP_PREFIX
from ...._kueue.causes import PATIENCE_SECONDS, Cause
from ...._kueue.jobs import GenericJob
from ...._kueue.kinds import JOB, POD, JobKind
from ...._kueue.workloads import Workload
from ...._live.work.findings import cause_findings, kept_by_finalizer, newer_findings
from ...._live.work.work import Work
from ...._records.namespaces import NamespaceInfo
from ...._records.records import DeploymentRecord
from .pods import PodCheckup
from .sandboxes import deadlock_findings, orphan_findings

_NAMED = 5
_RELEASE_LABEL = "app.kubernetes.io/instance"
_MANY_EVICTIONS = 3
_MANY_FINISHED = 10_000


@dataclass
class WorkCheckup:
    """Examines the work. It is shown the Workloads, the Pods, then the Jobs and StatefulSets, and keeps little."""

    pods: PodCheckup
    requests_of: Callable[[Work], Amounts]
    works: list[Work] = field(default_factory=list)
    _found: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _finished: int = 0
    _queued: dict[str, GenericJob] = field(default_factory=dict)
    _releases: dict[str, str] = field(default_factory=dict)
    _live_runners: set[NamespaceInfo] = field(default_factory=set)

    def see_workload(self, workload: Workload) -> None:
        self.pods.see_workload(workload)
        if workload.is_finished:
            self._finished += 1
            return
        name = f"{workload.owner.kind} {workload.namespace}/{workload.owner.name}"
        # A gated job's hold is an eviction too, and one that somebody chose.
        evictions = [each for each in workload.evictions if each["reason"] != "Deactivated"]
        if (times := sum(each["count"] for each in evictions)) >= _MANY_EVICTIONS:
            self._found["evicted_often"].append(f"{name} ({times} times: {some_of([e['reason'] for e in evictions])})")

    def see_pod(self, raw: JSON) -> None:
        pod = GenericJob.of(POD, raw)
        # Of such Pods, the backlog has only those in a group.
        if (
            pod.finalizing_since
            and not pod.pod_group
            and (finding := kept_by_finalizer(pod)).severity is Severity.ERROR
        ):
            self.works.append(Work(pod, None, NamespaceInfo(), None, finding))
        self.pods.see_pod(raw)

    def see_work(self, kind: JobKind, raw: JSON) -> None:
        job = GenericJob.of(kind, raw)
        namespace = self.pods.namespaces.get(job.namespace, NamespaceInfo())
        if kind.ending(raw) or is_terminating(raw):
            return
        if kind is JOB and job.name == namespace.job_id:
            self._live_runners.add(_job_of(namespace))
        if job.local_queue:
            self._queued[job.uid] = job
            self._releases[job.uid] = labels_of(raw).get(_RELEASE_LABEL, "")

    def findings(self, budgets: Mapping[str, Amounts], records: Collection[DeploymentRecord]) -> Iterator[Finding]:
        works = [work for work in self.works if not work.namespace.is_canary]
        orphans = [work for work in works if self._is_orphan(work)]
        yield from orphan_findings(orphans)
        for queue, budget in budgets.items():
            in_queue = [work for work in works if work.cluster_queue == queue and not self._is_orphan(work)]
            yield from deadlock_findings(queue, budget, in_queue, self._releases, self.requests_of)
        for finding in cause_findings(work for work in works if work.finding and work.finding.needs_someone):
            yield finding._replace(code=Cause(finding.code).published)
        # A runner that was enrolled before a rollback goes on starting sandboxes, and that is as it should be.
        runners = (work for work in works if work.job.uid in self._queued and work.job.name == work.namespace.job_id)
        yield from newer_findings(records, (work._replace(job=self._queued[work.job.uid]) for work in runners))
        holders = [each for each in works if each.workload and each.holds_quota and not each.workload.is_evicted]
        for work in holders:
            self._compare_with_work(work)
        self._found["charge_differs"] += self.pods.wrongly_charged(holders)
        self._found["queue_ignored"] += self._ignored()
        for code, (severity, what, step) in _TEXTS.items():
            if names := self._found[code]:
                yield Finding(
                    code,
                    f"{what}: {some_of([*dict.fromkeys(names)], _NAMED)}.",
                    step,
                    severity=severity,
                    is_users=code in _USERS,
                )
        if self._finished >= _MANY_FINISHED:
            yield Finding.warning(
                "finished_workloads",
                f"{self._finished} finished Workloads take up the controller's memory.",
                "give Jobs a ttlSecondsAfterFinished, or set objectRetentionPolicies in kueue_controller_config",
            )

    def _is_orphan(self, work: Work) -> bool:
        is_group = work.workload is not None and work.workload.name.startswith(SANDBOX_GROUP_PREFIX)
        is_service = is_group or (work.job.kind == "StatefulSet" and work.job.uid in self._queued)
        return is_service and work.namespace.job_id is not None and _job_of(work.namespace) not in self._live_runners

    def _compare_with_work(self, work: Work) -> None:
        job, workload = self._queued.get(work.job.uid), work.workload
        if job is None or workload is None:
            return
        if (
            workload.is_admitted
            and work.cause in (None, Cause.STARTING, Cause.NOT_STARTING, Cause.RELEASE_REFUSED)
            and seconds_since(work.since) > PATIENCE_SECONDS
        ):
            if job.is_suspended:
                self._found["admitted_but_suspended"].append(str(work))
            elif job.pod_count == 0 and not self.pods.pods_of(workload):
                self._found["idle_holder"].append(str(work))
        if job.local_queue != workload.local_queue:
            self._found["queue_changed"].append(f"{work} (in {workload.local_queue}, names {job.local_queue})")

    def _ignored(self) -> Iterator[str]:
        waiting = {work.job.uid for work in self.works}
        for job in self._queued.values():
            namespace = self.pods.namespaces.get(job.namespace)
            if namespace and not (namespace.is_enrolled or job.is_suspended or job.uid in waiting):
                yield str(job)


_USERS = ("charge_differs", "queue_changed")
_TEXTS: dict[str, tuple[Severity, str, str]] = {
    "charge_differs": (
        Severity.ERROR,
        "Charged for something other than its Pods request",
        "state every request in the template, and submit it again. A LimitRange, a webhook or a resize changed the Pod",
    ),
    "admitted_but_suspended": (
        Severity.ERROR,
        "Admitted and holding quota, yet still suspended",
        "look for a webhook or policy that refuses Kueue's update, with kubectl describe and in the controller's log",
    ),
    "idle_holder": (Severity.ERROR, "Scaled to zero, yet still holding quota", "delete its Workload"),
    "queue_changed": (Severity.ERROR, "Holding quota in another queue than it names", "delete it and create it again"),
    "evicted_often": (
        Severity.WARNING,
        "Evicted again and again",
        "for PodsReadyTimeout, find out why its Pods stay unready",
    ),
    "queue_ignored": (
        Severity.WARNING,
        "Naming a queue in a namespace that is not enrolled, so running without quota",
        "when it has finished, add the namespace to kueue_namespaces if it should queue",
    ),
}


def _job_of(namespace: NamespaceInfo) -> NamespaceInfo:
    """The job that a namespace belongs to, which is the same for both of its namespaces."""
    return NamespaceInfo(namespace.deployments, namespace.job_id)
