"""Report each job's status and admission."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import dataclass

from ..._base.errors import ClusterError, GatehouseError
from ..._base.finding import Finding
from ..._base.objects import JSON, dig, is_terminating, labels_of, name_of, namespace_of
from ..._kube import Cluster
from ..._kueue.causes import Cause, unknown_cause
from ..._kueue.jobs import GenericJob, is_unschedulable
from ..._kueue.kinds import KINDS, scheduling_gates
from ..._kueue.workloads import Workload
from ..._platform.job_names import Site
from ..._site.work.diagnosis import Diagnosis
from ..._site.work.search import find_pods, find_workloads
from ..._site.work.snapshot import ClusterFacts
from .job_cache import SnapshotCache
from .job_search import JobSearch, find_services
from .rules import job_status


@dataclass(frozen=True)
class JobReport:
    search: JobSearch
    cache: SnapshotCache
    node_autoscaler: bool = False

    def read(self, cluster: Cluster) -> list[JSON]:
        """Raises if the Jobs themselves cannot be read. After that, a failed read makes an admission unknown."""
        site = self.search.site(cluster)
        jobs = self.search.find(cluster, site)
        runners = [job_id for job_id in jobs if "/" not in job_id]
        services = find_services(cluster, site, runners) if self.search.services else {}
        everything = jobs | {_service_id(each): each for found in services.values() for each in found}
        snapshots = self._snapshots(cluster, site, everything)

        def entry(job_id: str) -> JSON:
            return _entry(site, job_id, everything.get(job_id), snapshots.get(job_id))

        def with_services(job_id: str) -> JSON:
            if not self.search.services:
                return entry(job_id)
            return entry(job_id) | {"services": [entry(_service_id(each)) for each in services.get(job_id, ())]}

        # An id that the subject rules out is not missing.
        asked = self.search.job_ids if self.search.subject is None else None
        return [with_services(job_id) for job_id in dict.fromkeys(jobs if asked is None else asked)]

    def _snapshots(self, cluster: Cluster, site: Site, everything: dict[str, JSON]) -> dict[str, JSON]:
        live = {job_id: raw for job_id, raw in everything.items() if not job_status.ending(raw)}
        cached = self.cache.read(site, live)
        missing = {job_id: raw for job_id, raw in live.items() if job_id not in cached}
        read_at = time.monotonic()
        facts = ClusterFacts(cluster, {*map(namespace_of, missing.values())}, node_autoscaler=self.node_autoscaler)
        fresh = dict(zip(missing, _Reading(facts).snapshots(missing.values()), strict=True))
        known = {
            job_id: each for job_id, each in fresh.items() if dig(each, "admission", "cause") != Cause.UNKNOWN.in_status
        }
        self.cache.write(site, live, known, read_at)
        return cached | fresh


class _Reading:
    def __init__(self, facts: ClusterFacts) -> None:
        self._cluster = facts.cluster
        self._diagnosis = Diagnosis(facts)
        self._failure: Finding | None = None

    def snapshots(self, objects: Collection[JSON]) -> list[JSON]:
        pairs = [(GenericJob.of(KINDS[raw["kind"]], raw), raw) for raw in objects]
        try:
            workloads = find_workloads(self._cluster, [raw for work, raw in pairs if work.local_queue])
            starting = [raw for work, raw in pairs if not (work.is_suspended or work.has_all_pods_ready)]
            pods = find_pods(self._cluster, starting)
        except ClusterError as error:
            return [_unknown(work, error) for work, _ in pairs]
        return [self._snapshot(work, workloads.get(work.uid), pods.get(work.uid, [])) for work, _ in pairs]

    def _snapshot(self, work: GenericJob, workload: Workload | None, pods: list[JSON]) -> JSON:
        status = job_status.lifecycle(work, pods)
        if work.pod_count == 0 or (workload is None and not work.waits_for_kueue(pods)):
            return {"status": status, "admission": None}
        return {
            "status": status,
            "admission": job_status.admission(work, workload, self._verdict(work, workload, pods)),
        }

    def _verdict(self, work: GenericJob, workload: Workload | None, pods: list[JSON]) -> Finding | None:
        is_held_up = work.is_suspended or any(scheduling_gates(pod) or is_unschedulable(pod) for pod in pods)
        if workload and (workload.is_finished or (workload.is_admitted and not is_held_up)):
            return None
        try:
            if self._failure:  # It would fail again for each job, after the same retries.
                return self._failure
            if workload is None:
                return self._diagnosis.without_workload(work)
            if workload.is_admitted:
                return self._diagnosis.admitted(pods, is_suspended=work.is_suspended)
            return self._diagnosis.queued(workload)
        except GatehouseError as error:
            self._failure = unknown_cause(error)
            return self._failure


def _unknown(work: GenericJob, error: ClusterError) -> JSON:
    is_plainly_running = work.local_queue is None and work.has_all_pods_ready
    admission = None if is_plainly_running else job_status.unknown_admission(work, error)
    return {"status": job_status.lifecycle(work, []), "admission": admission}


def _service_id(service: JSON) -> str:
    return f"{namespace_of(service)}/{name_of(service)}"


def _entry(site: Site, job_id: str, raw: JSON | None, snapshot: JSON | None) -> JSON:
    known = snapshot or {"status": job_status.ending(raw) if raw else "not_found", "admission": None}
    return {
        "id": job_id,
        "kind": dig(raw, "kind"),
        "namespace": dig(raw, "metadata", "namespace"),
        "name": dig(raw, "metadata", "name"),
        "uid": dig(raw, "metadata", "uid"),
        "submitter": labels_of(raw).get(site.labels.created_by),
        "created_at": dig(raw, "metadata", "creationTimestamp"),
        "deleting": raw is not None and is_terminating(raw),
        "summary": job_status.summary(known["status"], known["admission"]),
        **known,
    }
