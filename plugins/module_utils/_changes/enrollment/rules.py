"""Which namespaces may be enrolled, and what enrolling gives them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._base.names import is_ours, ours
from ..._base.objects import JSON, dig, is_terminating, labels_of, merged, name_of
from ..._inventory.namespaces import Standing, _name_faults
from ..._kueue.local_queue import LocalQueue
from ..._records.applied_manifest import is_from_manifest
from ..._records.names import (
    CLOSED_LABEL,
    LISTED_LABEL,
    MOVING_ANNOTATION,
    OLDER_WORK_ANNOTATION,
    PROJECT_QUEUE_LABEL,
    SERVICES_LABEL,
    STANDING_LABEL,
    SWITCH_LISTED_LABEL,
    QueueNames,
)
from ..._records.namespaces import belongs_to_a_job
from ..._records.records import PublishedQueues, renamed_host_advice


def names_in(entries: Iterable[object]) -> list[str]:
    """The valid names among entries of kueue_namespaces. A bad entry must not stop a rollback."""
    names = (dig(entry, "name") for entry in entries)
    return [name for name in names if not any(_name_faults(name, "name"))]


def namespace_labels(deployment: str, standing: Standing, published_queues: PublishedQueues) -> dict[str, str]:
    chosen = {SERVICES_LABEL: standing.services} if standing.services else {}
    chosen |= {LISTED_LABEL: "1"} if standing.is_listed else {}
    return published_queues.names.enrollment_labels(standing.role) | {STANDING_LABEL: deployment} | chosen


def unenrolled_namespace(names: QueueNames | None) -> JSON:
    """A namespace without any mark of enrolling."""
    labels = [STANDING_LABEL, SERVICES_LABEL, LISTED_LABEL, CLOSED_LABEL, SWITCH_LISTED_LABEL]
    labels += names.enrollment_labels("") if names else ()
    annotations = [OLDER_WORK_ANNOTATION, MOVING_ANNOTATION]
    return {"metadata": {"labels": dict.fromkeys(labels), "annotations": dict.fromkeys(annotations)}}


def local_queue(cluster_queue: str) -> JSON:
    return {"metadata": ours(), "spec": {"clusterQueue": cluster_queue}}


def is_enrollments(queue: JSON) -> bool:
    """Whether enrolling made the LocalQueue, for its namespace or for a project."""
    return is_ours(queue) and not is_from_manifest(queue)


def foreign_namespace_fault(namespace: JSON, deployment: str) -> str | None:
    name, labels = name_of(namespace), labels_of(namespace)
    if labels.get(STANDING_LABEL, deployment) != deployment:
        return (
            f"Namespace {name} is enrolled by the deployment {labels[STANDING_LABEL]}. Only that one may change it. "
            + renamed_host_advice(labels[STANDING_LABEL])
        )
    if belongs_to_a_job(namespace):
        return f"Namespace {name} belongs to one job, and goes with it. Name a standing namespace."
    return None


def enrolment_faults(
    namespace: JSON, queue: JSON | None, deployment: str, role: str, published_queues: PublishedQueues
) -> Iterator[str]:
    name = name_of(namespace)
    target = published_queues.queue_of_role[role]
    if fault := foreign_namespace_fault(namespace, deployment):
        yield fault
    elif is_terminating(namespace):
        yield f"Namespace {name} is being deleted. Run again when it has gone."
    elif queue and (present_target := LocalQueue.from_json(queue).cluster_queue) != target:
        yield (
            f"LocalQueue {name}/{name_of(queue)} points to {present_target}, not {target}, and that cannot be "
            "changed. Delete it, or choose another kueue_local_queue."
        )


def project_local_queue(cluster_queue: str) -> JSON:
    return merged(local_queue(cluster_queue), {"metadata": {"labels": {PROJECT_QUEUE_LABEL: "1"}}})
