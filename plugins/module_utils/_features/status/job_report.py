"""Report each job's status and admission, once or until each has reached a goal."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass

from ..._base.errors import ClusterError, first_few, some_of
from ..._base.objects import JSON, dig, is_terminating, name_of, namespace_of, seconds_since
from ..._base.resources import LEASE
from ..._hawk.job_names import Site
from ..._kube import Cluster, Forbidden
from ..._kueue.causes import Cause
from ..._kueue.jobs import GenericJob, still_needs_kueue
from ..._kueue.kinds import KINDS, POD
from ..._kueue.pairing import speaks_for
from ..._kueue.workloads import Workload
from ..._live.work.diagnosis import Diagnosis
from ..._live.work.related import find_pods, find_workloads
from ..._live.work.snapshot import Snapshot
from ..._live.work.snapshot_reads import backlog_reads
from ..._records.users import UserLabel
from .job_cache import JobCache
from .job_search import JobSearch, find_services, id_of, stand_in
from .quota_sharing import sharing_quota_with
from .rules.jobs import UNAVAILABLE, Watch, admission, ending, lifecycle, summary, trouble_among, unknown_admission

# Well above a submitter's Lease and the difference between two clocks. An older one is a killed run's.
_ABANDONED_SECONDS = 90
_NOTHING_MORE: JSON = {"trouble": None, "unseen": []}


@dataclass(frozen=True)
class JobReport:
    search: JobSearch
    cache: JobCache
    node_autoscaler: bool = False
    forecast: bool = False

    def read(self, cluster: Cluster) -> list[JSON]:
        """Report each job.

        Raises if the Jobs themselves cannot be read. After that, a failed read makes an admission unknown.
        """
        jobs = self._read(cluster)
        if self.forecast:
            # Importing the scheduler would slow every other call.
            from ..._live.work.forecasts import Forecasts, add_forecasts

            whole = Snapshot(cluster)
            add_forecasts(jobs, Forecasts(sharing_quota_with(jobs, whole) if self.search.is_narrow else whole))
        return jobs

    def _read(self, cluster: Cluster) -> list[JSON]:
        site = self.search.site(cluster)
        searched = Snapshot(cluster)
        jobs = self.search.find(searched, site)
        runners = [job_id for job_id in jobs if "/" not in job_id]
        services = find_services(cluster, site, runners) if self.search.services else {}
        everything = jobs | {id_of(each): each for found in services.values() for each in found}
        statuses = self._statuses(cluster, site, everything)
        user_label = UserLabel(self.search.user_label or "", [site.labels])

        def entry(job_id: str) -> JSON:
            raw = everything.get(job_id)
            found = _entry(job_id, raw, statuses.get(job_id)) | {"submitter": user_label.user_of(raw).name}
            return found if job_id in everything else found | {"unseen": sorted(searched.unseen)}

        def with_services(job_id: str) -> JSON:
            if not self.search.services:
                return entry(job_id)
            return entry(job_id) | {"services": [entry(id_of(each)) for each in services.get(job_id, ())]}

        # An id that the subject rules out is not missing.
        asked = self.search.job_ids if self.search.subject is None else None
        return [with_services(job_id) for job_id in dict.fromkeys(jobs if asked is None else asked)]

    def _statuses(self, cluster: Cluster, site: Site, everything: dict[str, JSON]) -> dict[str, JSON]:
        # A Pod group that has failed still holds its quota.
        live = {job_id: raw for job_id, raw in everything.items() if still_needs_kueue(KINDS[raw["kind"]], raw)}
        cached = self.cache.read(site, live)
        missing = {job_id: raw for job_id, raw in live.items() if job_id not in cached}
        read_at = time.monotonic()
        snapshot = Snapshot(cluster, {*map(namespace_of, missing.values())}, node_autoscaler=self.node_autoscaler)
        fresh = dict(zip(missing, _read_statuses(snapshot, missing.values()), strict=True))
        known = {
            job_id: each
            for job_id, each in fresh.items()
            if dig(each, "admission", "cause") != Cause.UNKNOWN.published and not each["unseen"]
        }
        self.cache.write(site, live, known, read_at)
        return cached | fresh


def _read_statuses(snapshot: Snapshot, objects: Collection[JSON]) -> list[JSON]:
    """The `status`, the `admission` and the `trouble` of each, and what was `unseen`."""
    objects = [stand_in(snapshot.cluster, raw) for raw in objects]
    jobs = [GenericJob.of(KINDS[raw["kind"]], raw) for raw in objects]
    starting = [
        raw
        for job, raw in zip(jobs, objects, strict=True)
        if job.kind == POD.kind or not (job.is_suspended or job.runs_in_full)
    ]
    try:
        workloads = find_workloads(snapshot.cluster, [job for job in jobs if job.local_queue])
        pods = find_pods(snapshot.cluster, starting)
    except ClusterError as error:
        return [
            _NOTHING_MORE | {"status": lifecycle(job, []), "admission": unknown_admission(job, error)} for job in jobs
        ]
    diagnosis = Diagnosis(snapshot)

    def status_of(job: GenericJob, workload: Workload | None, its_pods: list[JSON]) -> JSON:
        admitted, present = None, [pod for pod in its_pods if not is_terminating(pod)]
        if job.pod_count != 0 and (workload or job.waits_for_kueue(present)):
            has_ended = workload and workload.is_finished and speaks_for(workload, job)
            finding = None if has_ended else diagnosis.as_far_as_seen(job, workload, its_pods)
            admitted = admission(job, workload, finding)
        return {"status": lifecycle(job, present), "admission": admitted, "trouble": trouble_among(present)}

    # A next step can depend on the work that is ahead.
    in_turn = sorted(jobs, key=lambda job: workloads[job.uid].turn if job.uid in workloads else ())
    is_any_waiting = any(workload.is_waiting for workload in workloads.values())
    with snapshot.cluster.prefetched(*backlog_reads(snapshot) if is_any_waiting else ()):
        found = {job: status_of(job, workloads.get(job.uid), pods.get(job.uid, [])) for job in in_turn}
    return [found[job] | {"unseen": sorted(snapshot.unseen)} for job in jobs]


def _entry(job_id: str, raw: JSON | None, status: JSON | None) -> JSON:
    known = status or _NOTHING_MORE | {"status": "not_found", "admission": None}
    if raw and (ended := ending(raw)):
        known = known | {"status": ended}
    return {
        "id": job_id,
        "kind": dig(raw, "kind"),
        "namespace": dig(raw, "metadata", "namespace"),
        "name": dig(raw, "metadata", "name"),
        "uid": dig(raw, "metadata", "uid"),
        "created_at": dig(raw, "metadata", "creationTimestamp"),
        "deleting": raw is not None and is_terminating(raw),
        "summary": summary(known["status"], known["admission"]),
        **known,
    }


def poll(report: JobReport, connect: Callable[[], Cluster], watch: Watch) -> JSON:
    """Look once. The result has a `cursor` while the watch goes on."""
    try:
        cluster = connect()
        # Before and after the Jobs are read, since a resume can start or end in between.
        replacing = _being_replaced(report, cluster)
        jobs = report.read(cluster)
        replacing |= _being_replaced(report, cluster)
    except ClusterError as error:
        # An API server that has just started refuses everyone until it has loaded the roles.
        if isinstance(error, Forbidden) and not watch.has_read:
            raise
        if time.time() >= watch.deadline:
            raise ClusterError(f"The watch timed out, and the jobs' status is unavailable. {error}") from None
        return {"progress": f"{UNAVAILABLE}; still watching.", "cursor": asdict(watch)}

    watch.has_read = True
    for job in jobs:
        watch.note(job, is_being_replaced=job["id"] in replacing)
    result = {"jobs": jobs, "progress": some_of([f"{job['id']}: {job['summary']}" for job in jobs], 3)}
    waiting = [job for job in jobs if job["id"] not in watch.outcomes]
    if waiting and time.time() < watch.deadline:
        return result | {"cursor": asdict(watch)}
    problems = [f"{job_id} {outcome}." for job_id, outcome in watch.outcomes.items() if outcome != "reached"]
    problems += [f"{job['id']} is not {watch.until} in time: {_state_of(job)}" for job in waiting]
    if problems:
        raise ClusterError(" ".join(first_few(problems, 5)), **result)
    return result


def _state_of(job: JSON) -> str:
    why, step = (dig(job, "admission", key) for key in ("why", "next"))
    return f"{job['summary']}." + (f" {why} Next: {step}." if why else f" {job['trouble'] or ''}".rstrip())


def _being_replaced(report: JobReport, cluster: Cluster) -> set[str]:
    """The ids of the jobs that a resume is replacing.

    A resume holds the job's Lease from before the old Job goes until the new one exists.
    """
    if report.search.is_by_name:
        return set()
    site = report.search.site(cluster)
    renewed = {name_of(lease): dig(lease, "spec", "renewTime") for lease in cluster.list(LEASE, site.deployment)}
    fresh = {name for name, moment in renewed.items() if moment and seconds_since(moment) < _ABANDONED_SECONDS}
    return {job_id for job_id in report.search.job_ids or () if site.job_lease(job_id) in fresh}
