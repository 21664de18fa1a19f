"""Submit a job: check it, take the Leases, count, and install its release."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from ..._base.errors import GatehouseError, Refused, some_of
from ..._base.objects import JSON, dig, labels_of, merged, namespace_of
from ..._base.resources import CONFIG_MAP, NAMESPACE
from ..._helm.command import Helm
from ..._helm.release_mark import ReleaseMark
from ..._helm.static_chart import StaticChart
from ..._inventory.shapes import parse_shape, shape_warnings
from ..._kube import Cluster, Read, Writer, prefetch
from ..._kube.cluster import concurrently
from ..._kube.lease import Lease
from ..._kube.permissions import needs, require_permissions
from ..._kube.rehearsal import rehearse
from ..._kueue.kinds import JOB
from ..._kueue.labels import PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ..._records.events import EventLog
from ..._records.names import submitter_hash
from ..._records.store import ensure_namespace, read_cluster_record, read_deployment_record
from ..guard.rules import GuardRequest
from ..guard.run import count_outstanding, enforce, unavailable_on_failure
from ..hook.delivery import has_hook
from ..job_names import RUNNER_CHART, Site
from ..preflight import preflight_reads, require_admissible, require_controller, require_priority_class
from ..release_changes import note_installed, undone_on_failure
from ..sandboxes.release import queue_labels_of
from .job_objects import JobObjects, Step
from .own_objects import OWN_KINDS
from .release import Admission, RunnerRelease
from .removal import REMOVAL_SECONDS, read_job_objects, remove_job_objects
from .resume import drop_copy, keep_copy, last_manifest, with_last_run
from .submission import Submission

# A run that follows a killed one may have to sit out two Leases, and that must take less than a minute.
LEASE_SECONDS = 20

_CHART_VERSION = "0.1.0"


@dataclass(frozen=True)
class Guard:
    limit: int
    event_log: EventLog


@dataclass(frozen=True)
class _Plan:
    step: Step
    objects: JobObjects
    release: RunnerRelease
    fingerprint: str
    last_manifest: str


@dataclass(frozen=True)
class Submitter:
    writer: Writer
    helm: Helm
    site: Site
    admission: Callable[[], Admission | None]
    """Asked again after each wait, so that a rollback also holds for a submission that is under way."""
    guard: Guard | None = None
    seconds: float = REMOVAL_SECONDS
    """The longest wait for a Lease, or for an earlier job to go."""
    warn: Callable[[str], None] = lambda _: None
    hook: Callable[[], JSON] | None = None

    def submit(self, job: Submission) -> JSON:
        # Whatever can be refused is refused before the first write, and a Lease is a write.
        with self.writer.cluster.prefetched(*self._reads(job)):
            observed = self._count(job)
            plan = self._plan(job)
            if plan.step is Step.NOTHING:
                return _result(plan)
            self._check(plan.release)
        self._reject_at_limit(job, observed)

        ensure_namespace(self.writer, self.site.deployment)
        if self.writer.check_mode:
            return self._carry_out(plan, observed, [])
        with ExitStack() as held:
            leases = self._take_leases(held, job)
            current = self._plan(job)
            if current.step is Step.NOTHING:
                return _result(current)
            if current.release != plan.release:
                self._check(current.release)
            return self._carry_out(current, self._count(job), leases)

    def _reads(self, job: Submission) -> list[Read]:
        """What to prefetch for the first look. What decides, under the Leases, is read afresh."""
        cluster = self.writer.cluster

        def preflight() -> None:
            if admission := self.admission():
                queue = admission.published_queues.cluster_queues["runners"]
                prefetch(*preflight_reads(cluster, job.id, "runners", queue))

        return [
            partial(read_job_objects, cluster, self.site, job.id),
            partial(cluster.get, NAMESPACE, self.site.deployment),
            preflight,
        ]

    def _plan(self, job: Submission) -> _Plan:
        objects = read_job_objects(self.writer.cluster, self.site, job.id)
        objects.require_runner_release()
        manifest = last_manifest(self.writer.cluster, objects)
        release = with_last_run(RunnerRelease(self.site, job, self.admission(), hook=self.hook), objects, manifest)
        _require_queues(release)
        step = objects.step_for(release.job, job.fingerprint)
        resumes = step is Step.RESUME or (job.is_by_id and step is Step.LAUNCH)
        return _Plan(step, objects, replace(release, resumes=resumes), job.fingerprint, manifest)

    def _check(self, release: RunnerRelease) -> None:
        cluster, batch_job = self.writer.cluster, release.batch_job()
        if release.admission:
            queue = release.admission.published_queues.cluster_queues["runners"]
            shape = parse_shape(release.job.template, f"Job {release.job.id}")
            for warning in shape_warnings(require_admissible(cluster, [shape], "runners", queue)):
                self.warn(warning)
            require_priority_class(cluster, labels_of(batch_job)[PRIORITY_CLASS_LABEL])
            require_controller(cluster, release.job.id)
        # The job's own namespace does not exist yet, so the API server judges the Job in another, without its queue.
        stand_in = self.site.deployment if cluster.get(NAMESPACE, self.site.deployment) else "default"
        unqueued = merged(batch_job, {"metadata": {"labels": dict.fromkeys(queue_labels_of(batch_job))}})
        rehearse(cluster, JOB, unqueued, stand_in)
        own = [(OWN_KINDS[obj["kind"]], obj) for obj in release.plain_objects() if obj["kind"] in OWN_KINDS]
        needed = [need for kind, obj in own for need in needs("get create patch", kind, namespace=namespace_of(obj))]
        if release.is_hooked:
            needed += needs("create patch", CONFIG_MAP, namespace=release.namespaces["runners"])
        require_permissions(cluster, "create the job's own objects", needed)
        concurrently(lambda pair: rehearse(cluster, *pair, stand_in), own)

    def _take_leases(self, held: ExitStack, job: Submission) -> list[Lease]:
        """Take the job's Lease and then the subject's. With one order, two submitters never wait for each other."""

        def take(name: str) -> Lease:
            lease = Lease(self.writer.cluster, name, self.site.deployment, LEASE_SECONDS)
            held.enter_context(lease.acquired(self.seconds))
            return lease

        leases = [take(self.site.job_lease(job.id))]
        if self.guard:
            with unavailable_on_failure():
                leases.append(take(f"submitter-{submitter_hash(job.subject)}"))
        return leases

    def _carry_out(self, plan: _Plan, observed: int, leases: list[Lease]) -> JSON:
        decision = self._decide(plan.release.job, observed)
        try:
            if plan.release.earlier and not self.writer.check_mode:
                keep_copy(self.writer.cluster, self.site, plan.objects.job_id, plan.last_manifest)
            remove_job_objects(self.writer, plan.objects, self.seconds)
            release = replace(plan.release, admission=self.admission())
            if not self.writer.check_mode:
                self._install(release, plan.fingerprint, leases)
                drop_copy(self.writer.cluster, self.site, release.job.id)
        except GatehouseError as error:
            error.details |= decision
            raise
        note_installed(self.writer, release.objects())
        return _result(replace(plan, release=release)) | decision

    def _install(self, release: RunnerRelease, fingerprint: str, leases: list[Lease]) -> None:
        job = release.job
        chart, mark = StaticChart(RUNNER_CHART, _CHART_VERSION, release.objects()), ReleaseMark(fingerprint)
        for lease in leases:
            lease.renew()
        with undone_on_failure(lambda: self._withdraw(job, mark), f"job {job.id}"):
            chart.install(self.helm, job.id, self.site.deployment, mark)
            # Had a Lease run out meanwhile, another submitter could have counted without seeing this Job.
            for lease in leases:
                lease.renew()

    def _withdraw(self, job: Submission, mark: ReleaseMark) -> None:
        objects = read_job_objects(self.writer.cluster, self.site, job.id)
        if objects.release and objects.release.mark == mark:
            remove_job_objects(Writer(self.writer.cluster, check_mode=False), objects, self.seconds)

    def _count(self, job: Submission) -> int:
        return count_outstanding(self.writer.cluster, self._guard_request(job, self.guard)) if self.guard else 0

    def _reject_at_limit(self, job: Submission, observed: int) -> None:
        """Refuse a subject that is at its limit.

        A count without the Lease is enough to say no, but never to say yes.
        """
        if self.guard and self._guard_request(job, self.guard).rejects(observed):
            self._decide(job, observed)

    def _decide(self, job: Submission, observed: int) -> JSON:
        if self.guard is None:
            return {}
        return enforce(self._guard_request(job, self.guard), observed, self.guard.event_log)

    def _guard_request(self, job: Submission, guard: Guard) -> GuardRequest:
        return GuardRequest(self.site, job.subject, guard.limit, job.force, self.site.runner_namespace(job.id))


def _require_queues(release: RunnerRelease) -> None:
    queues = release.admission.published_queues.cluster_queues if release.admission else release.namespaces
    if missing := [name for name in release.namespaces if name not in queues]:
        raise Refused(
            f"Job {release.job.id} needs the queue {' and '.join(missing)}, and this cluster has only "
            f"{some_of([*queues])}. Add it to the owner's kueue_queues, and run gatehouse.kueue.rollout."
        )


def _result(plan: _Plan) -> JSON:
    """Build the module's result. A repeat reports the Job as it is, which may predate a toggle or a change of class."""
    release = plan.release
    batch_job = plan.objects.job if plan.step is Step.NOTHING else release.batch_job()
    labels = labels_of(batch_job)
    return {
        "job_id": release.job.id,
        "namespace": release.namespaces["runners"],
        "sandbox_namespace": release.namespaces.get("sandboxes"),
        "service_account": dig(batch_job, "spec", "template", "spec", "serviceAccountName"),
        "enrolled": QUEUE_LABEL in labels,
        "queue": labels.get(QUEUE_LABEL),
        "priority_class": labels.get(PRIORITY_CLASS_LABEL),
        "resumed": release.resumes,
        "hooked": has_hook(dig(batch_job, "spec", "template", "spec")),
    }


def read_admission(cluster: Cluster, site: Site) -> Admission | None:
    """The deployment's toggle at this moment. None means off."""
    record = read_deployment_record(cluster, site.deployment)
    if record is None or not record.admission_enabled:
        return None
    for variable, given, recorded in (
        ("kueue_namespace_prefix", site.namespace_prefix, record.namespace_prefix),
        ("kueue_label_domain", site.labels.domain, record.label_domain),
    ):
        if given != recorded:
            raise Refused(
                f"{variable} is {given!r}, but {site.deployment} is enrolled with {recorded!r}, so a rollback or a "
                f"drain would not find this job. Use {recorded!r}, or run gatehouse.kueue.enroll with the new value."
            )
    return Admission(read_cluster_record(cluster).queues, record.local_queue)
