"""Find the jobs that a selection means."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._base.checks import did_you_mean
from ..._base.errors import raise_refusals, some_of
from ..._base.objects import grouped
from ..._kube import Cluster
from ..._live.work.diagnosis import Diagnosis
from ..._live.work.listing import explained
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from .listing import JobListing
from .rules.harms import whole_ids
from .rules.job import Job
from .rules.request import DELETE, HOLD, LIST, Request
from .rules.selection import VARIABLE


class Selected(NamedTuple):
    jobs: list[Job]
    """The jobs that match, sorted by id."""
    unknown_ids: list[str]
    """The ids of the selection that no job has, whether or not it would match."""
    of_other_deployments: dict[str, int]
    """How many more jobs match, by the deployment whose they are."""
    snapshot: Snapshot


def select_jobs(cluster: Cluster, request: Request) -> Selected:
    """Find the jobs. Why they wait is worked out only for a list, or to select by it."""
    snapshot = Snapshot(cluster, request.selection.scope)
    if snapshot.scope and any(each.job_id for each in snapshot.namespace_info.values()):
        snapshot = Snapshot(cluster)  # A submitted job has a second namespace.
    selection = replace(request.selection, queues=_cluster_queues(snapshot, request.selection.queues))
    named = selection.named_namespaces

    def other_deployment(job: Job) -> str | None:
        """Name the deployment whose job it is, if that is another. Naming its namespace reaches any plain work."""
        info = snapshot.namespace_info.get(job.namespace)
        if info is None or request.deployment in info.deployments or (job.namespace in named and not job.is_submitted):
            return None
        return info.deployment

    jobs = JobListing(snapshot, request.user_label).read()
    reachable = [job for job in jobs if other_deployment(job) is None]
    selection = replace(
        selection, ids=whole_ids(selection.ids, reachable, is_stopping=request.action in (HOLD, DELETE))
    )
    unknown_ids = selection.ids - {job.id for job in reachable}
    moment = cluster.now()
    jobs = [job for job in jobs if selection.matches_but_for_causes(job, moment)]
    if request.action == LIST or selection.causes:
        jobs = [job for job in _explained(snapshot, jobs) if not selection.causes or selection.causes & job.causes]
    by_deployment = grouped(jobs, other_deployment)
    own = sorted(by_deployment.pop(None, []), key=lambda job: (job.id, job.kind))
    others = {str(name): len(theirs) for name, theirs in by_deployment.items()}
    return Selected(own, sorted(unknown_ids), others, snapshot)


def _cluster_queues(snapshot: Snapshot, words: Collection[str]) -> frozenset[str]:
    """Name the ClusterQueues that these words mean. Each may also be a key of kueue_queues."""
    if not words:
        return frozenset()
    published = snapshot.record.published_queues
    known = {name: name for name in snapshot.queues} | (published.cluster_queues if published else {})
    otherwise = f"This cluster has {some_of(sorted(snapshot.queues)) or 'none'}."
    raise_refusals(
        [
            f"{VARIABLE}.queues holds {word!r}, and there is no such queue. {did_you_mean(word, known, otherwise)}"
            for word in sorted({*words} - known.keys())
        ]
    )
    return frozenset(known[word] for word in words)


def _explained(snapshot: Snapshot, jobs: Sequence[Job]) -> list[Job]:
    def key(work: Work) -> str:
        return (work.workload or work.job).uid

    pieces = (work for job in jobs for work in job.pieces if work.workload)
    found = {key(work): work for work in explained(snapshot, pieces, Diagnosis(snapshot).or_unknown)}
    return [replace(job, pieces=[found.get(key(work), work) for work in job.pieces]) for job in jobs]
