"""Stop jobs so that they can be resumed: the runner and its sandboxes go, and the release and its namespaces stay."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from ..._base.errors import ClusterError, some_of
from ..._base.objects import JSON, annotations_of, dig, is_terminating, now
from ..._base.resources import NAMESPACE, WORKLOAD
from ..._base.stored import encode
from ..._changes.waking import settle_queues
from ..._kube import concurrently, needs, require_permissions
from ..._kueue.kinds import JOB, POD, STATEFUL_SET
from ..._kueue.workloads import Workload
from ..._live.kueue_api import kueue_objects
from ..job_names import STOPPED_ANNOTATION
from ..runners.removal import delete_services
from .delete import Removal, checked_jobs

NEEDED_TO_STOP = (*needs("patch", NAMESPACE), *needs("delete", JOB, STATEFUL_SET), *needs("list", POD, WORKLOAD))
_POLL_SECONDS = 1


@dataclass(frozen=True)
class _Stopped:
    at: str


def stop_jobs(removal: Removal, job_ids: Sequence[str], cursor: JSON | None) -> JSON:
    """Take one step in stopping the jobs. The result has a `cursor` for as long as something is left."""
    writer = removal.writer
    if cursor:
        time.sleep(_POLL_SECONDS)
    else:
        cursor = {"deadline": time.time() + removal.seconds, "stopped": _end_runners(removal, job_ids)}
    result = {"stopped": cursor["stopped"], "not_found": [each for each in job_ids if each not in cursor["stopped"]]}
    obstacles = [*filter(None, concurrently(lambda job_id: _advance(removal, job_id), cursor["stopped"]))]
    if writer.check_mode or not obstacles:
        settle_queues(writer, removal.seconds, removal.warn)
        return result
    if time.time() > cursor["deadline"]:
        raise ClusterError(
            f"Not stopped after {removal.seconds} seconds: {some_of(obstacles, 5)}. Check that Kueue runs, "
            "and run again to go on waiting.",
            **result | {"stopped": []},
        )
    return result | {"progress": some_of(obstacles, 3), "cursor": cursor}


def _end_runners(removal: Removal, job_ids: Sequence[str]) -> list[str]:
    """Mark the jobs as stopped, end their runners, and return the jobs that exist.

    The mark comes first, or the janitor could take a release that has lost its Job.
    """
    writer, site = removal.writer, removal.site
    found = [
        each.job_id
        for each in checked_jobs(removal, job_ids, "Nothing was stopped.")
        if each.release and each.own_namespaces
    ]
    if found:
        require_permissions(writer.cluster, "stop jobs", NEEDED_TO_STOP)

    def marked(live: JSON | None) -> JSON | None:
        is_marked = STOPPED_ANNOTATION in annotations_of(live)
        return live and (
            {} if is_marked else {"metadata": {"annotations": {STOPPED_ANNOTATION: encode(_Stopped(now()))}}}
        )

    def end(job_id: str) -> None:
        namespace = site.runner_namespace(job_id)
        is_done = STOPPED_ANNOTATION in annotations_of(writer.cluster.get(NAMESPACE, namespace))
        if not is_done or writer.cluster.get(JOB, job_id, namespace):
            with nullcontext() if writer.check_mode else removal.lease(job_id):
                writer.reconcile(NAMESPACE, namespace, None, marked)
                writer.reconcile(JOB, job_id, namespace, None)

    concurrently(end, found)
    return found


def _advance(removal: Removal, job_id: str) -> str | None:
    """Say what the job still waits for. Its sandboxes stay until the runner has ended, which may still need them."""
    writer, site = removal.writer, removal.site
    cluster, runner = writer.cluster, site.runner_namespace(job_id)
    namespaces = cluster.get_many(NAMESPACE, [runner, site.sandbox_namespace(job_id)])
    own = [name for name, each in namespaces.items() if site.owns(each, job_id)]
    services = [*cluster.list_in(STATEFUL_SET, own, metadata_only=True)]
    if not writer.check_mode:
        if STOPPED_ANNOTATION not in annotations_of(cluster.get(NAMESPACE, runner)):
            return None  # It was resumed or deleted meanwhile.
        if pods := [pod for pod in cluster.list(POD, runner) if not POD.ending(pod)]:
            grace = dig(pods[0], "spec", "terminationGracePeriodSeconds")
            return f"{job_id}: its runner was asked to end, and is killed after {grace} seconds"
    delete_services(writer, [each for each in services if not is_terminating(each)])
    holders = [each for each in kueue_objects(cluster, WORKLOAD, own) if not Workload.of(each).is_finished]
    return f"{job_id}: {len(holders)} Workloads have yet to give up their quota" if holders or services else None
