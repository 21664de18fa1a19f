"""Say what would become of jobs if they were submitted now, each by itself. Nothing is created."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ..._base.documents import read_documents
from ..._base.errors import InvalidInput
from ..._base.finding import Finding
from ..._base.objects import JSON, dig, labels_of, merged, name_of, now
from ..._base.resources import PRIORITY_CLASS, WORKLOAD_PRIORITY_CLASS
from ..._kube import Cluster
from ..._kube.api_errors import ApiError, Conflict, is_lack_of_permission
from ..._kueue.causes import Cause
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import BUILT_IN_SERVICES, DEPLOYMENT, POD
from ..._kueue.scheduling.submission import Reception, possible_receptions
from ..._kueue.scheduling.workload_info import WorkloadInfo
from ..._kueue.workloads import Workload
from ..._live.queues import read_cohorts
from ..._live.work.diagnosis import missing_priority_class
from ..._live.work.forecasts import Forecasts
from ..._live.work.in_line import InLine
from ..._live.work.listing import stream_workloads
from ..._live.work.routing import Routing
from ..._live.work.scheduling import growth_info_of, queue_model_of, read_fair_strategies, workload_info_of
from ..._live.work.snapshot import Snapshot
from ..._records.namespaces import EXEMPT
from .rules import MOST_JOBS, NEVER, STARTS, UNDETERMINED, UNQUEUED, WAITS, Answer, Manifest, manifests_in

# No object has this name or UID, and it sorts after all that came in the same second.
_NEW = "~new"
_DEFAULT_LOCAL_QUEUE = "default"
_PASSING = (Cause.QUEUE_HELD, Cause.WAITING_FOR_WINDOW)


def read_manifests(files: Iterable[str]) -> list[Manifest]:
    manifests = [each for file in files for each in manifests_in(file, read_documents(file, "kueue_plan_jobs"))]
    if len(manifests) > MOST_JOBS:
        raise InvalidInput(f"kueue_plan_jobs: found {len(manifests)} jobs. Ask about at most {MOST_JOBS} at once.")
    return manifests


def plan_jobs(manifests: Iterable[Manifest], cluster: Cluster) -> list[JSON]:
    asking = _Asking(Snapshot(cluster))
    return [
        {"file": each.file, "kind": each.kind.kind, "namespace": each.namespace, "name": each.name}
        | asking.about(each)._asdict()
        for each in manifests
    ]


class _Asking:
    """Follows a job along the way that it would take: the API server, its LocalQueue, and the scheduler."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._routing = Routing(snapshot)

    def about(self, manifest: Manifest) -> Answer:
        if manifest.namespace not in self._snapshot.namespaces:
            return Answer(NEVER, f"The namespace {manifest.namespace} does not exist.", next="create it, and enrol it")
        obj, unasked = manifest.obj, ""
        try:
            # The name is taken, which the API server finds out only after every policy has let the job pass.
            with suppress(Conflict):
                obj = self._snapshot.cluster.create(manifest.kind, obj, dry_run=True)
        except ApiError as error:
            if error.status not in (400, 403, 404, 422):
                raise
            if not is_lack_of_permission(error):
                return Answer(NEVER, f"The API server refuses it. {error}", next="mend what that names")
            unasked = " These credentials may not create it, so the cluster's policies were not asked."
        answer = self._once_created(manifest, obj)
        part = " That is for one of its Pods, which queue one by one." if manifest.kind is DEPLOYMENT else ""
        return answer._replace(why=f"{answer.why}{part if answer.cluster_queue else ''}{unasked}".strip())

    def _once_created(self, manifest: Manifest, obj: JSON) -> Answer:
        snapshot, kind = self._snapshot, manifest.kind
        if kind is DEPLOYMENT:
            # Only Kueue's integration hands a Deployment's own labels down to its Pods.
            labels = labels_of(obj) if kind in snapshot.kinds else {}
            kind, obj = POD, merged(obj["spec"]["template"], {"metadata": {"labels": labels}})
        identity = {"namespace": manifest.namespace, "name": manifest.name, "uid": _NEW, "creationTimestamp": now()}
        obj = merged(obj, {"metadata": identity})
        job = GenericJob.of(kind, obj)
        local_queue = job.local_queue
        if local_queue is None and snapshot.local_queues.get(job.namespace, _DEFAULT_LOCAL_QUEUE):
            local_queue = _DEFAULT_LOCAL_QUEUE
        if (why := self._why_unqueued(manifest, job, local_queue)) or local_queue is None:
            if job.is_suspended:
                return Answer(NEVER, f"It is suspended, and Kueue would not start it: {why}.")
            return Answer(UNQUEUED, f"Kueue would not queue it: {why}.")
        if kind not in snapshot.kinds:
            why = f"Kueue's integrations do not include {kind.kind}, so at most its parts would queue, one by one."
            return Answer(UNDETERMINED, why)
        route = missing_priority_class(snapshot, job) or self._routing.route(job, local_queue)
        if isinstance(route, Finding):
            return _kept_out(route)
        if (template := kind.template_of(obj)) is None:
            why = f"A {kind.kind} has several pod templates, and only Kueue knows its Pods once it exists."
            answer = Answer(UNDETERMINED, why)
        elif job.pod_group and kind is POD:
            answer = Answer(UNDETERMINED, f"Kueue admits it together with the other Pods of its group {job.pod_group}.")
        else:
            answer = self._in_queue(route, self._workload_of(job, local_queue, template))
        return answer._replace(cluster_queue=route.name)

    def _why_unqueued(self, manifest: Manifest, job: GenericJob, local_queue: str | None) -> str | None:
        snapshot, info = self._snapshot, self._snapshot.namespace_info[job.namespace]
        if not (snapshot.installed and snapshot.manages(job.namespace)):
            return f"the namespace {job.namespace} is not enrolled"
        if local_queue is None:
            return f"it names no queue, and {job.namespace} has no LocalQueue {_DEFAULT_LOCAL_QUEUE}"
        if manifest.kind in BUILT_IN_SERVICES and info.services == EXEMPT:
            return f"services are exempt in {job.namespace}"
        is_off = any(
            not snapshot.deployments[each].admission_enabled for each in {*info.deployments} & {*snapshot.deployments}
        )
        return "admission is off" if is_off and not (job.is_suspended and job.local_queue) else None

    def _workload_of(self, job: GenericJob, local_queue: str, template: JSON) -> Workload:
        """Make the Workload that Kueue would make."""
        owner = {"kind": job.kind, "name": job.name, "uid": job.uid}
        metadata = {"namespace": job.namespace, "name": _NEW, "uid": _NEW, "creationTimestamp": job.created}
        spec = {"queueName": local_queue, "priority": self._priority_of(job), "podSets": [{"template": template}]}
        made = Workload.of({"metadata": metadata | {"ownerReferences": [owner]}, "spec": spec})
        return replace(made, outline=job.outline)

    def _priority_of(self, job: GenericJob) -> int:
        """Take the value of its WorkloadPriorityClass, or else that of its Pods (ExtractPriority)."""
        cluster = self._snapshot.cluster
        if job.priority_class:
            return int(dig(cluster.get(WORKLOAD_PRIORITY_CLASS, job.priority_class), "value", default=0))
        classes = (
            each
            for each in cluster.list(PRIORITY_CLASS)
            if (name_of(each) == job.pod_priority_class if job.pod_priority_class else each.get("globalDefault"))
        )
        return min((int(each["value"]) for each in classes), default=0)

    def _in_queue(self, queue: ClusterQueue, workload: Workload) -> Answer:
        snapshot, new = self._snapshot, workload_info_of(self._snapshot, workload)
        if new is None or snapshot.controller_fault:
            return Answer(WAITS, "Kueue's controller is down, so nothing starts.", Cause.CONTROLLER_DOWN.published)
        whole = queue_model_of(
            snapshot, snapshot.queues, read_cohorts(snapshot.cluster), read_fair_strategies(snapshot)
        )
        model = whole.only(next((tree for tree in whole.trees if queue.name in tree), ()))
        infos = [each for each in self._names if each.cluster_queue in model.queues]
        gaps = model.undetermined([*infos, new])
        if new in gaps and (gaps[new].decides_fit or model.can_ever_admit(new)):
            return Answer(UNDETERMINED, f"It {gaps[new]}.")
        answer = self._received(possible_receptions(model, [each for each in infos if each not in gaps], new))
        if answer.verdict != WAITS:
            return answer
        finding = InLine(snapshot, self._routing).of(queue, workload, new.demand)
        if finding.needs_someone or finding.code in _PASSING:
            return _kept_out(finding)
        forecasts = Forecasts(snapshot)
        for each in (*self._workloads, workload):
            forecasts.see(each)
        told = _kept_out(finding)._replace(verdict=WAITS, may_preempt=answer.may_preempt)
        return told._replace(**forecasts.of((workload.namespace, _NEW)))

    def _received(self, receptions: set[Reception]) -> Answer:
        """Sum up the model's runs. What they agree on is certain."""
        if not receptions:
            return Answer(UNDETERMINED, "There is too much work in its queues to work it out.")
        victims = [{self._names[info] for info in each.preempted} for each in receptions]
        always, ever = set.intersection(*victims), set.union(*victims)
        chosen = {each.flavors for each in receptions}
        flavors = sorted({flavor for each in chosen for flavor in each or ()})
        answer = Answer(STARTS, flavors=flavors, would_preempt=sorted(always), may_preempt=sorted(ever - always))
        if chosen == {None}:
            return answer._replace(verdict=WAITS)
        if None in chosen:
            return answer._replace(verdict=UNDETERMINED, why="Whether it starts at once depends on Kueue's timing.")
        return answer._replace(
            why="Which of these flavors it gets depends on Kueue's timing." if len(chosen) > 1 else ""
        )

    @cached_property
    def _workloads(self) -> list[Workload]:
        return [*stream_workloads(self._snapshot)]

    @cached_property
    def _names(self) -> dict[WorkloadInfo, str]:
        """The work that waits or holds quota, each with the namespace and name of its job."""
        names = {}
        for workload in self._workloads:
            if info := workload_info_of(self._snapshot, workload):
                for each in filter(None, (info, growth_info_of(self._snapshot, workload, info))):
                    names[each] = f"{workload.namespace}/{workload.owner.name}"
        return names


def _kept_out(finding: Finding) -> Answer:
    """Answer with a finding. Its command is left out, since it may be for a job that exists."""
    verdict = WAITS if finding.code in _PASSING else NEVER
    return Answer(verdict, finding.what, Cause(finding.code).published, finding.next)
