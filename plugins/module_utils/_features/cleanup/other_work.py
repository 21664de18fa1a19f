"""Refuse an id of the form namespace/name, as `status` prints it, and say what does stop or delete that work."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..._base import remedies
from ..._base.errors import ClusterError, Refused, first_few, raise_faults
from ..._base.names import name_faults
from ..._kube import Cluster
from ..._kueue.kinds import POD
from ..._live.work.findings import deletion
from ..._live.work.listing import take_census
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work

_EXPLAINED = 5

Step = Callable[[Snapshot, Work], str]


def require_submitted_jobs(connect: Callable[[], Cluster], ids: Sequence[str], step: Step) -> None:
    """Refuse the ids that name work by its namespace. `step` words what to do about such work instead."""
    others = [each for each in dict.fromkeys(ids) if "/" in each]
    if not others:
        return
    named = {each: (each.partition("/")[0], each.partition("/")[2]) for each in others[:_EXPLAINED]}
    snapshot = Snapshot(connect(), {place for place, _name in named.values() if not name_faults("namespace", place)})
    try:
        census = take_census(snapshot)
        found = {each: [work for work in census if _is_named(work, *place)] for each, place in named.items()}
        steps = {each: step(snapshot, work[0]) for each, work in found.items() if work}
        otherwise = "Kueue has no unfinished work of that name, so check it, or use kubectl."
    except (ClusterError, Refused):
        steps, otherwise = {}, "Use the playbook gatehouse.kueue.jobs for it."
    faults = (
        f"kueue_job_ids holds {each!r}, which is not the id of a job that submit made. {steps.get(each, otherwise)}"
        for each in others
    )
    raise_faults(first_few([*faults], _EXPLAINED))


def how_to_stop(snapshot: Snapshot, work: Work) -> str:
    """Say what stops this work so that it can go on later."""
    namespace, workload = work.namespace, work.workload
    if namespace.job_id:
        command = remedies.playbook("stop_job", namespace.deployments[0], "-e", f"kueue_job_ids={namespace.job_id}")
        return f"It is part of job {namespace.job_id}; stop that with: {command}"
    if workload is None or work.job.kind == POD.kind:
        return f"{work} cannot be stopped and resumed. You can {deletion([work])}"
    if snapshot.is_gated_job(workload.owner):
        command = remedies.gated_job(work.job.kind, work.job.name, work.job.namespace, "state=open held=true")
        return f"It is a gated job; hold it with: {command}"
    command = remedies.jobs_command("hold", [work.job.id], namespace.deployment)
    return f"The playbook gatehouse.kueue.hold stops a whole queue. Stop {work} alone with: {command}"


def how_to_delete(_snapshot: Snapshot, work: Work) -> str:
    whose = f"It is part of job {work.namespace.job_id}" if work.namespace.job_id else f"It is {work}"
    return f"{whose}; {deletion([work])}"


def _is_named(work: Work, namespace: str, name: str) -> bool:
    return work.job.namespace == namespace and name in (work.job.name, work.job.source[1], work.job.pod_group)
