"""What stands in the way of removing Kueue."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from ..._base.errors import Refused, some_of
from ..._base.finding import Finding
from ..._base.names import is_ours
from ..._base.objects import JSON, grouped, helm_release_of, name_of, namespace_of
from ..._base.remedies import delete_job_command
from ..._kueue.local_queue import LocalQueue
from ..._records.namespaces import NamespaceInfo
from ..._records.records import ClusterRecord, DeploymentRecord


def require_confirmation(owner: str, confirmed: Collection[str]) -> None:
    if owner not in confirmed:
        found = repr(",".join(confirmed)) if confirmed else "not set"
        raise Refused(
            f"kueue_uninstall_confirm is {found}. This removes Kueue for every deployment in the cluster of {owner}. "
            f"If you mean that, run again with -e kueue_uninstall_confirm={owner}"
        )


def release_findings(releases: Collection[tuple[str, str]]) -> Iterator[Finding]:
    """Report the runner releases that still hold a LocalQueue. Each is given as its deployment and its id."""
    for deployment, its_releases in grouped(sorted(releases), lambda release: release[0]).items():
        job_ids = [job_id for _deployment, job_id in its_releases]
        yield Finding(
            "runner_release",
            f"Runner releases of {deployment} hold a LocalQueue, and without its CRD Helm could never remove them: "
            f"{some_of(job_ids)}.",
            f"let the janitor take them, or remove them with: {delete_job_command(deployment, job_ids)}",
        )


def foreign_queue_findings(
    cluster_queues: Sequence[JSON],
    local_queues: Sequence[JSON],
    record: ClusterRecord,
    deployments: Collection[DeploymentRecord],
    namespaces: Mapping[str, NamespaceInfo],
) -> Iterator[Finding]:
    """Report the queues that someone else made. `local_queues` are those that no runner release holds."""
    published = record.published_queues.cluster_queues.values() if record.published_queues else ()
    queue_names = {each.deployment: each.local_queue for each in deployments}

    def was_enrolled_as_it_stood(queue: JSON) -> bool:
        owners = namespaces.get(namespace_of(queue), NamespaceInfo()).deployments
        is_named_so = any(queue_names.get(owner) == name_of(queue) for owner in owners)
        is_published = LocalQueue.from_json(queue).cluster_queue in published
        return is_named_so and is_published and helm_release_of(queue) == (None, None)

    foreign = [
        f"ClusterQueue {name_of(queue)}"
        for queue in cluster_queues
        if not (is_ours(queue) or name_of(queue) in published)
    ] + [
        f"LocalQueue {namespace_of(queue)}/{name_of(queue)}"
        for queue in local_queues
        if not (is_ours(queue) or was_enrolled_as_it_stood(queue))
    ]
    if foreign:
        yield Finding(
            "foreign_queue",
            f"Someone else uses this Kueue, whose CRDs would take their queues with them: {some_of(foreign)}.",
            "have their owner delete them",
        )
