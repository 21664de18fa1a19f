"""Poll jobs until each has reached a goal or ended."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import asdict

from ..._base.errors import ClusterError, some_of
from ..._base.objects import JSON, dig, name_of, seconds_since
from ..._base.resources import LEASE
from ..._kube import Cluster, Forbidden
from .job_report import JobReport
from .rules.job_status import UNAVAILABLE
from .rules.watch import Watch

# Well above a submitter's Lease and the difference between two clocks. An older one is a killed run's.
_ABANDONED_SECONDS = 90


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
        more = f" And {len(problems) - 5} more." if problems[5:] else ""
        raise ClusterError(" ".join(problems[:5]) + more, **result)
    return result


def _state_of(job: JSON) -> str:
    why, step = (dig(job, "admission", key) for key in ("why", "next"))
    return f"{job['summary']}." + (f" {why} Next: {step}." if why else "")


def _being_replaced(report: JobReport, cluster: Cluster) -> set[str]:
    """A resume holds the job's Lease from before the old Job goes until the new one exists."""
    site = report.search.site(cluster)
    renewed = {name_of(lease): dig(lease, "spec", "renewTime") for lease in cluster.list(LEASE, site.deployment)}
    held = {name for name, moment in renewed.items() if moment and seconds_since(moment) < _ABANDONED_SECONDS}
    return {job_id for job_id in report.search.job_ids or () if site.job_lease(job_id) in held}
