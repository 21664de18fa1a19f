"""Pair jobs with their Workloads, so that each piece of unfinished work comes once.

Workloads alone would miss a Job that names a missing class, and jobs alone would not say whether they wait.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator

from .jobs import GenericJob
from .kinds import POD
from .workloads import Ancestors, Workload

MoreJobs = Callable[[Collection[str], Collection[str]], Iterable[GenericJob]]
"""Gives further jobs once the Workloads are read. It is told the UIDs that own a Workload, and may leave those out.

The owners of finished Workloads are told apart, as the second argument.
"""


def paired(
    jobs: Iterable[GenericJob], workloads: Iterable[Workload], ancestors: Ancestors, more_jobs: MoreJobs = lambda *_: ()
) -> Iterator[tuple[GenericJob, Workload | None]]:
    """Give each unfinished job with its Workload, or with None. That can be a Workload that Kueue has abandoned.

    Reads `jobs`, then `workloads`, then `more_jobs`. Of a Workload, it keeps only the owners' UIDs.
    """
    known = {job.uid: job for job in jobs}
    has_workload: set[str] = set()
    has_ended: set[str] = set()
    abandoned: dict[str, Workload] = {}
    with_workload: list[GenericJob] = []
    groups = []

    def with_its_job(workload: Workload) -> tuple[GenericJob, Workload]:
        # A Pod group goes by its first member that is not being deleted.
        owners = workload.owners if workload.owner.kind == POD.kind else (workload.owner,)
        found = [known[owner.uid] for owner in owners if owner.uid in known]
        if not found:
            return GenericJob.owning(workload), workload
        job = min(found, key=lambda each: (each.finalizing_since is not None, each.name))
        with_workload.append(job)
        return job, workload

    for workload in workloads:
        if workload.is_abandoned:
            abandoned |= {owner.uid: workload for owner in workload.owners}
            continue
        (has_ended if workload.is_finished else has_workload).update(owner.uid for owner in workload.owners)
        if workload.is_finished:
            continue
        if workload.owners[1:] and workload.owner.kind == POD.kind:
            groups.append(workload)
        else:
            yield with_its_job(workload)
    known |= {job.uid: job for job in more_jobs(has_workload, has_ended)}
    yield from map(with_its_job, groups)

    def is_part(job: GenericJob) -> bool:
        """Whether another job stands for this one. A StatefulSet stands for its Pods, and a TrainJob for its Jobs."""
        if job.uid in has_workload:
            return True
        above = {each.uid for each in ancestors(job.owners)}
        # A finished Workload is Kueue's own word that the job has ended, but a Pod at Kueue's gate has not.
        if job.uid in has_ended or not above.isdisjoint(has_ended):
            return not (job.kind == POD.kind and job.is_suspended)
        return any(uid in known or uid in has_workload for uid in above)

    others = known.keys() - {job.uid for job in with_workload}
    rest = [job for job in known.values() if job.uid in others and (job.finalizing_since or not is_part(job))]
    # A Deployment never has a Workload. Its Pods each have their own, and stand for it.
    with_pods = {(job.namespace, *job.source) for job in (*with_workload, *rest) if job.source[0] != job.kind}
    yield from ((job, abandoned.get(job.uid)) for job in rest if (job.namespace, job.kind, job.name) not in with_pods)


def speaks_for(workload: Workload, job: GenericJob) -> bool:
    """Whether the state of a Workload is that of the job. One that was found by a label or a name may not be."""
    if job.kind == POD.kind and job.is_suspended:
        is_member = workload.owner.kind != POD.kind or any(owner.uid == job.uid for owner in workload.owners)
        return is_member and not workload.is_finished
    return not workload.is_abandoned
