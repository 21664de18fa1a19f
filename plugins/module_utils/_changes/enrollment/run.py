"""Enrol standing namespaces, and take them out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from ..._base.errors import raise_refusals, some_of
from ..._base.names import ours
from ..._base.objects import JSON, annotations_of, grouped, labels_of, merged, name_of, namespace_of
from ..._base.patches import satisfies
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, NAMESPACE
from ..._base.stored import encode
from ..._inventory.namespaces import Standing, roles_of, unknown_role_faults, with_known_roles
from ..._kube import FEW, Cluster, Need, Writer, concurrently, require_permissions
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.kinds import POD
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE
from ..._kueue.local_queue import LocalQueue
from ..._live.controller.configuration import read_live_kueue, require_acknowledged
from ..._live.controller.status import require_serving
from ..._records.applied_manifest import is_from_manifest
from ..._records.names import OLDER_WORK_ANNOTATION, SERVICES_LABEL, STANDING_LABEL, QueueNames
from ..._records.namespaces import OlderWork
from ..._records.records import ClusterRecord, DeploymentRecord
from ..._records.store import last_known_record, read_cluster_record, read_deployment_record, require_cluster_record
from ..._records.switch.reads import standing_namespaces
from ..._records.toggle import rolled_back
from ..switching import SWITCH_ON_NEEDS, sync_switch
from . import rules
from .namespace_work import delete_local_queues, find_older_work, require_no_work, require_nothing_captured
from .rules import is_enrollments


class Enrollment:
    """Enrols, moves or withdraws some namespaces of one deployment, which it reads once when it is made."""

    def __init__(
        self,
        cluster: Cluster,
        installation: ClusterRecord,
        deployment: str,
        wanted: Mapping[str, Standing],
        local_queue: str,
        off_since: str | None = None,
        *,
        is_planned: bool = False,
    ) -> None:
        """Read the namespaces and their LocalQueues.

        `off_since` is given when admission is about to be switched on again. `is_planned` says that the queues of
        `installation` are yet to be written.
        """
        self._cluster = cluster
        self._installation = installation
        self._published_queues = installation.queues
        self._deployment = deployment
        self._is_planned = is_planned
        self._wanted = wanted = with_known_roles(wanted, self._published_queues)
        self._roles = roles = roles_of(wanted)
        self._off_since = off_since
        self._local_queue = local_queue
        self._namespaces = cluster.get_many(NAMESPACE, roles)
        served = bool(self._namespaces) and cluster.serves(LOCAL_QUEUE)
        queues = cluster.list_in(LOCAL_QUEUE, self._namespaces) if served else []
        self._queues = {(namespace_of(queue), name_of(queue)): queue for queue in queues}

    @property
    def unenrolled(self) -> list[str]:
        return [name for name in self._roles if not self._is_labelled(name) or self._queue_in(name) is None]

    def require_harmless(self) -> None:
        raise_refusals(unknown_role_faults(self._roles, self._published_queues.queue_of_role, "the namespaces"))
        faults = [
            fault
            for name, namespace in self._namespaces.items()
            for fault in rules.enrolment_faults(
                namespace, self._staying_queue_in(name), self._deployment, self._roles[name], self._published_queues
            )
        ]
        faults += () if self._is_planned else self._selector_faults()
        if self._installation.is_external and self.unenrolled:
            coming = {
                name: labels_of(self._namespaces.get(name)) | labels_of(self._wanted_namespace(name))
                for name in self.unenrolled
            }
            faults += read_live_kueue(self._cluster).selection_faults(coming)
        if self._installation.controller_namespace in self._roles:
            faults.append(f"Namespace {self._installation.controller_namespace} is Kueue's own. Remove it.")
        raise_refusals(faults)
        if self._moving:
            require_no_work(self._cluster, self._moving, f"Moving {some_of(self._moving)} to another queue")
        undecided = {name for name in self._newly_defaulted if not (self._services_in(name) or self._resumes(name))}
        require_nothing_captured(self._cluster, self._installation.frameworks, self._newly_managed, undecided)

    @cached_property
    def older_work(self) -> dict[str, list[str]]:
        """The owners whose Pods go past the queue, for each namespace that may have any."""
        resumed = {name: self._off_since or "" for name in self._namespaces if self._resumes(name)}
        since = {name: time for name, time in resumed.items() if (name, DEFAULT_LOCAL_QUEUE) in self._queues}
        known = {name: owners for name, each in self._namespaces.items() if (owners := OlderWork.of(each).owners)}
        takes_pods = POD.framework in self._installation.frameworks
        undecided = [name for name in self._namespaces if takes_pods and not self._services_in(name)]
        return find_older_work(self._cluster, since | dict.fromkeys(self._newly_defaulted, ""), known, undecided)

    def enrolment_needs(self) -> list[Need]:
        names = self.unenrolled
        # Many namespaces come with cluster-wide rights, or the first write finds out.
        return [
            *(Need("create", NAMESPACE) for name in names[:FEW] if name not in self._namespaces),
            *(
                Need("patch", NAMESPACE, name, name)
                for name in names[:FEW]
                if name in self._namespaces and not self._is_labelled(name)
            ),
            *(Need("create", LOCAL_QUEUE, name) for name in names[:FEW] if self._queue_in(name) is None),
            *(Need(verb, LOCAL_QUEUE, name) for name in self._moving[:FEW] for verb in ("delete", "create")),
        ]

    def enrol(self, writer: Writer, rehearsed: DeploymentRecord | None) -> None:
        """Label the namespaces and create their LocalQueues.

        The switch comes first, so that no namespace is enrolled for a moment without it.
        """

        def enrol_one(name: str) -> None:
            writer.reconcile(NAMESPACE, name, None, self._wanted_namespace(name), self._namespaces.get(name))
            if self._queue_in(name) is None:
                target = self._published_queues.queue_of_role[self._roles[name]]
                writer.reconcile(LOCAL_QUEUE, self._local_queue, name, rules.local_queue(target), None)

        coming = {
            name: merged(self._namespaces.get(name, {}), self._wanted_namespace(name)) for name in self.unenrolled
        }
        sync_switch(writer, self._deployment, rehearsed, enrolling=coming)
        self.move(writer)
        concurrently(enrol_one, coming)
        if coming and not writer.check_mode:
            sync_switch(writer, self._deployment, None)

    def move(self, writer: Writer) -> None:
        """Lead the namespaces that change their queue to the new one. The label comes last, so a rerun finishes this.

        A LocalQueue's ClusterQueue cannot change, so each is made again. Work that has come meanwhile follows it.
        """

        def move_one(name: str) -> None:
            target = self._published_queues.queue_of_role[self._roles[name]]
            for queue in (queue for queue in self._queues_in[name] if self._follows_namespace(queue)):
                if LocalQueue.from_json(queue).cluster_queue != target:
                    again = {"metadata": {"labels": labels_of(queue)}, "spec": queue["spec"] | {"clusterQueue": target}}
                    writer.reconcile(LOCAL_QUEUE, name_of(queue), name, None, queue)
                    writer.reconcile(LOCAL_QUEUE, name_of(queue), name, merged(again, {"metadata": ours()}), None)
            labels = {self._published_queues.names.role_label: self._roles[name]}
            moved = writer.reconcile(NAMESPACE, name, None, {"metadata": {"labels": labels}}, self._namespaces[name])
            self._namespaces[name] = moved or self._namespaces[name]

        concurrently(move_one, self._moving)

    def withdraw(self, writer: Writer) -> None:
        raise_refusals(
            [f for ns in self._namespaces.values() if (f := rules.foreign_namespace_fault(ns, self._deployment))]
        )
        unlabelled = rules.unenrolled_namespace(self._published_queues.names)
        names = [name for name, namespace in self._namespaces.items() if not satisfies(namespace, unlabelled)]
        if not names:
            return
        require_no_work(self._cluster, names)
        queues = [queue for key, queue in self._queues.items() if key[0] in names and self._is_our_queue(queue)]
        needed = [
            need for n in names[:FEW] for need in (Need("patch", NAMESPACE, n, n), Need("delete", LOCAL_QUEUE, n))
        ]
        require_permissions(self._cluster, "take namespaces out", needed)

        delete_local_queues(writer, queues, lambda: require_no_work(self._cluster, names))
        concurrently(lambda name: writer.reconcile(NAMESPACE, name, None, lambda live: live and unlabelled), names)

    @cached_property
    def _moving(self) -> list[str]:
        label = self._published_queues.names.role_label
        return [
            name
            for name, each in self._namespaces.items()
            if labels_of(each).get(label) not in (None, self._roles[name])
        ]

    @cached_property
    def _queues_in(self) -> dict[str, list[JSON]]:
        return defaultdict(list, grouped(self._queues.values(), namespace_of))

    def _follows_namespace(self, queue: JSON) -> bool:
        return is_enrollments(queue) or (name_of(queue) == self._local_queue and not is_from_manifest(queue))

    def _staying_queue_in(self, name: str) -> JSON | None:
        """The namespace's LocalQueue, unless that is about to be made again."""
        queue = self._queue_in(name)
        is_replaced = self._is_planned if is_from_manifest(queue) else name in self._moving
        return None if is_replaced else queue

    def _selector_faults(self) -> Iterator[str]:
        """Name each namespace that its ClusterQueue does not select. One from a manifest has its own selector."""
        targets = {name: self._published_queues.queue_of_role[self._roles[name]] for name in self.unenrolled}
        live = self._cluster.get_many(CLUSTER_QUEUE, {*targets.values()})
        for name, target in targets.items():
            labels = {"kubernetes.io/metadata.name": name} | labels_of(self._namespaces.get(name))
            labels |= labels_of(self._wanted_namespace(name))
            if is_from_manifest(live.get(target)) and not ClusterQueue.from_json(live[target]).selects(labels):
                yield (
                    f"The namespaceSelector of ClusterQueue {target} does not select {name}, so its work would wait "
                    "for ever. Change that in kueue_manifests, where {} selects all, or label the namespace."
                )

    @cached_property
    def _newly_managed(self) -> set[str]:
        managed_label = self._published_queues.names.managed_label
        unmanaged = {name for name, ns in self._namespaces.items() if labels_of(ns).get(managed_label) != "true"}
        if unmanaged and self._installation.is_external:
            theirs = read_live_kueue(self._cluster)
            return {name for name in unmanaged if not theirs.manages(labels_of(self._namespaces[name]))}
        return unmanaged

    @cached_property
    def _newly_defaulted(self) -> set[str]:
        """The namespaces in which Kueue is about to take work that names no queue, for the first time."""

        def starts_defaulting(name: str) -> bool:
            if (name, DEFAULT_LOCAL_QUEUE) in self._queues:
                return name in self._newly_managed
            return self._local_queue == DEFAULT_LOCAL_QUEUE

        return set(filter(starts_defaulting, self._namespaces))

    def _resumes(self, name: str) -> bool:
        return self._off_since is not None and STANDING_LABEL in labels_of(self._namespaces[name])

    def _services_in(self, name: str) -> str | None:
        return self._wanted[name].services or labels_of(self._namespaces[name]).get(SERVICES_LABEL)

    def _wanted_namespace(self, name: str) -> JSON:
        metadata: JSON = {
            "labels": rules.namespace_labels(self._deployment, self._wanted[name], self._published_queues)
        }
        if (owners := self.older_work.get(name)) or OLDER_WORK_ANNOTATION in annotations_of(self._namespaces.get(name)):
            metadata["annotations"] = {OLDER_WORK_ANNOTATION: encode(OlderWork(owners)) if owners else None}
        return {"metadata": metadata}

    def _is_labelled(self, name: str) -> bool:
        return satisfies(self._namespaces.get(name), self._wanted_namespace(name))

    def _queue_in(self, name: str) -> JSON | None:
        return self._queues.get((name, self._local_queue))

    def _is_our_queue(self, queue: JSON) -> bool:
        return (
            self._follows_namespace(queue)
            and LocalQueue.from_json(queue).cluster_queue in self._published_queues.role_of_queue
        )


def enrol_namespaces(writer: Writer, deployment: str, wanted: Mapping[str, Standing], local_queue: str | None) -> bool:
    """Enrol the namespaces, and return whether new work queues there: it does not while admission is off."""
    cluster = writer.cluster
    record = read_deployment_record(cluster, deployment)
    if record and record.rollback:
        raise rolled_back(deployment, record.rollback)
    installation = read_cluster_record(cluster)
    queue_name = local_queue or (record.local_queue if record else DEFAULT_LOCAL_QUEUE)
    enrollment = Enrollment(cluster, installation, deployment, wanted, queue_name)
    enrollment.require_harmless()
    if enrollment.unenrolled:
        require_acknowledged(cluster, installation)
        require_serving(cluster, installation.controller_namespace, "enrol namespaces")
        require_permissions(cluster, "enrol namespaces", enrollment.enrolment_needs() + SWITCH_ON_NEEDS)
        enrollment.enrol(writer, record)
    return record is None or record.admission_enabled


def withdraw_namespaces(
    writer: Writer, deployment: str, wanted: Mapping[str, Standing], local_queue: str | None
) -> None:
    if not wanted:
        return
    cluster = writer.cluster
    cluster_record = require_cluster_record(cluster)
    if cluster_record.published_queues is None and not standing_namespaces(cluster, deployment).keys() & wanted.keys():
        return
    record = last_known_record(cluster, deployment)
    queue_name = local_queue or (record.local_queue if record else DEFAULT_LOCAL_QUEUE)
    Enrollment(cluster, cluster_record, deployment, wanted, queue_name).withdraw(writer)
    if writer.changes and not writer.check_mode:
        sync_switch(writer, deployment, None)


def standing_roles(cluster: Cluster, deployment: str, names: QueueNames) -> dict[str, str]:
    """The role of each of the deployment's standing namespaces."""
    standing = standing_namespaces(cluster, deployment)
    return {name: labels_of(namespace).get(names.role_label, "") for name, namespace in standing.items()}
