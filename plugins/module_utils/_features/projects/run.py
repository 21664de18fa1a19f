"""Give projects their LocalQueues in shared namespaces, and take them away."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ..._base.errors import GatehouseError, raise_refusals, some_of
from ..._base.objects import JSON, labels_of, name_of, namespace_of
from ..._base.resources import LOCAL_QUEUE, NAMESPACE
from ..._changes.enrollment.moves import is_moving
from ..._changes.enrollment.rules import foreign_namespace_fault, project_local_queue
from ..._changes.enrollment.withdrawal import delete_local_queues
from ..._changes.review.namespaces import queue_removal_harms
from ..._changes.review.verdict import Review
from ..._inventory.projects import ProjectQueue, QueueNaming, places_of
from ..._kube import FEW, Cluster, Need, Writer, concurrently, require_permissions
from ..._kueue.local_queue import LocalQueue, Place
from ..._records.names import PROJECT_QUEUE_LABEL, STANDING_LABEL
from ..._records.records import ClusterRecord
from ..._records.store import read_cluster_record, read_deployment_record
from ..._records.switch.reads import standing_namespaces
from ..._records.toggle import rolled_back


class NewQueues:
    """The project queues that are missing. Making this checks everything, and writes nothing."""

    def __init__(
        self,
        cluster: Cluster,
        deployment: str,
        queues: list[ProjectQueue],
        enrolling: Mapping[str, str],
        planned: ClusterRecord | None,
    ) -> None:
        """Find the missing queues. `enrolling` has the role of each namespace that will be enrolled before `create`."""
        self._missing: dict[Place, str] = {}
        self._unlisted: list[str] = []
        if not queues:
            return
        published_queues = (planned or read_cluster_record(cluster)).queues
        wanted = places_of(queues)
        names = {namespace for namespace, _name in wanted}
        roles = {
            name: labels_of(namespace).get(published_queues.names.role_label, "")
            for name, namespace in cluster.get_many(NAMESPACE, names - enrolling.keys()).items()
            if labels_of(namespace).get(STANDING_LABEL) == deployment
        } | dict(enrolling)
        targets = {
            name: published_queues.queue_of_role.get(published_queues.role_for(roles.get(name, ""))) for name in names
        }
        live = _local_queues(cluster, names)
        # Those of a namespace that moves to another queue are made again with it.
        standing = standing_namespaces(cluster, deployment) if enrolling else {}
        moving = {
            name
            for name, role in enrolling.items()
            if name in standing and is_moving(standing[name], published_queues.role_for(role), published_queues.names)
        }
        staying = {place: queue for place, queue in live.items() if not (place[0] in moving and _is_ours(queue))}
        raise_refusals([*_faults(deployment, roles, targets, wanted, staying)])
        self._missing = {place: str(targets[place[0]]) for place in sorted(wanted - live.keys())}
        self._unlisted = ["/".join(place) for place in sorted(live.keys() - wanted) if _is_ours(live[place])]
        _require(cluster, "create", [*self._missing])

    def create(self, writer: Writer, **failure_details: object) -> None:
        def create_one(place: Place) -> None:
            namespace, name = place
            wanted = project_local_queue(self._missing[place])
            writer.reconcile(LOCAL_QUEUE, name, namespace, lambda live: {} if live else wanted, None)

        try:
            concurrently(create_one, self._missing)
        except GatehouseError as error:
            error.details |= failure_details
            raise

    def warn_of_unlisted(self, warn: Callable[[str], None]) -> None:
        if self._unlisted:
            warn(
                f"{some_of(self._unlisted)}: the queue of no project in kueue_projects. Add the project there, or "
                "remove its queue with gatehouse.kueue.project_queues and state: absent."
            )


def add_project_queues(writer: Writer, deployment: str, queues: list[ProjectQueue]) -> None:
    record = read_deployment_record(writer.cluster, deployment)
    if record and record.rollback:
        raise rolled_back(deployment, record.rollback)
    NewQueues(writer.cluster, deployment, queues, {}, None).create(writer)


def remove_project_queues(
    writer: Writer,
    deployment: str,
    queues: list[ProjectQueue],
    naming: QueueNaming,
    review: Review,
    warn: Callable[[str], None],
) -> None:
    cluster = writer.cluster
    names = {queue.namespace for queue in queues}
    namespaces = cluster.get_many(NAMESPACE, names).values()
    raise_refusals([fault for namespace in namespaces if (fault := foreign_namespace_fault(namespace, deployment))])
    live = _local_queues(cluster, names)
    leaving = {queue.project for queue in queues}
    staying = {name: project for project, name in naming.overrides.items() if project not in leaving}
    doomed = []
    for place in sorted(places_of(queues) & live.keys()):
        if not _is_ours(live[place]):
            warn(f"LocalQueue {'/'.join(place)} stays, because it was not made as a project queue.")
        elif place[1] in staying:
            warn(f"LocalQueue {'/'.join(place)} stays, because overrides also gives it to {staying[place[1]]}.")
        else:
            doomed.append(place)
    if not doomed:
        return

    def require_idle() -> None:
        review.conclude(queue_removal_harms(cluster, {*doomed}))

    require_idle()
    _require(cluster, "delete", doomed)
    delete_local_queues(writer, [live[place] for place in doomed], require_idle)


def _local_queues(cluster: Cluster, namespaces: set[str]) -> dict[Place, JSON]:
    queues = cluster.list_in(LOCAL_QUEUE, namespaces) if cluster.serves(LOCAL_QUEUE) else ()
    return {(namespace_of(queue), name_of(queue)): queue for queue in queues}


def _is_ours(queue: JSON) -> bool:
    return PROJECT_QUEUE_LABEL in labels_of(queue)


def _faults(
    deployment: str,
    roles: Mapping[str, str],
    targets: Mapping[str, str | None],
    wanted: set[Place],
    live: Mapping[Place, JSON],
) -> Iterator[str]:
    for namespace in sorted(name for name, target in targets.items() if target is None):
        if namespace in roles:
            yield (
                f"Namespace {namespace} has the role {roles[namespace]}, and the cluster has no such queue. "
                "Correct the role, or add the queue to the owner's kueue_queues."
            )
        else:
            yield f"Namespace {namespace} is not enrolled for {deployment}. Add it to kueue_namespaces, and run enroll."
    for namespace, name in sorted(wanted & live.keys()):
        target, present = targets[namespace], LocalQueue.from_json(live[namespace, name]).cluster_queue
        if target and present != target:
            yield (
                f"LocalQueue {namespace}/{name} points to {present}, not {target}, and that cannot be changed. "
                "Delete it, or give the project another queue by an override."
            )


def _require(cluster: Cluster, verb: str, places: list[Place]) -> None:
    namespaces = sorted({namespace for namespace, _name in places})[:FEW]
    require_permissions(cluster, f"{verb} project queues", [Need(verb, LOCAL_QUEUE, name) for name in namespaces])
