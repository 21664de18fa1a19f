"""Enrol standing namespaces, and take them out."""

from ..._base.errors import raise_refusals
from ..._base.objects import JSON, labels_of, name_of, namespace_of
from ..._base.patches import satisfies
from ..._base.resources import LOCAL_QUEUE, NAMESPACE
from ..._kube import FEW, Cluster, Need, Writer, concurrently, require_permissions
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE
from ..bypass.run import BYPASS_NEEDS, is_bypassed, set_bypass, standing_namespaces, sync_bypass
from ..controller.configuration import read_live_kueue, require_acknowledged
from ..controller.status import require_serving
from ..names import STANDING_LABEL
from ..record_store import read_cluster_record, read_deployment_record
from ..records import ClusterRecord
from ..toggle import rolled_back
from . import rules as rules
from .namespace_work import delete_local_queues, require_no_work, require_nothing_captured


class Enrollment:
    """Some namespaces of one deployment, as they were when it was made."""

    def __init__(
        self, cluster: Cluster, installation: ClusterRecord, deployment: str, roles: dict[str, str], local_queue: str
    ) -> None:
        self._cluster = cluster
        self._installation = installation
        self._destinations = installation.queues
        self._deployment = deployment
        self._roles = roles
        self._local_queue = local_queue
        self._namespaces = cluster.get_many(NAMESPACE, roles)
        served = bool(self._namespaces) and cluster.serves(LOCAL_QUEUE)
        queues = cluster.list_in(LOCAL_QUEUE, self._namespaces) if served else []
        self._queues = {(namespace_of(queue), name_of(queue)): queue for queue in queues}

    @property
    def unenrolled(self) -> list[str]:
        return [name for name in self._roles if not self._is_labelled(name) or self._queue_in(name) is None]

    def require_harmless(self) -> None:
        raise_refusals(rules.unknown_role_faults(self._roles, self._destinations.queue_of_role, "the namespaces"))
        faults = [
            fault
            for name, namespace in self._namespaces.items()
            for fault in rules.enrolment_faults(
                namespace, self._queue_in(name), self._deployment, self._roles[name], self._destinations
            )
        ]
        if self._installation.controller_namespace in self._roles:
            faults.append(f"Namespace {self._installation.controller_namespace} is Kueue's own. Remove it.")
        raise_refusals(faults)
        self._require_nothing_captured()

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
        ]

    def enrol(self, writer: Writer) -> None:
        def enrol_one(name: str) -> None:
            writer.reconcile(NAMESPACE, name, None, self._wanted_namespace(name), self._namespaces.get(name))
            if self._queue_in(name) is None:
                target = self._destinations.queue_of_role[self._roles[name]]
                writer.reconcile(LOCAL_QUEUE, self._local_queue, name, rules.local_queue(target), None)

        concurrently(enrol_one, self.unenrolled)

    def withdraw(self, writer: Writer) -> None:
        raise_refusals(
            [f for ns in self._namespaces.values() if (f := rules.foreign_namespace_fault(ns, self._deployment))]
        )
        keys = (self._destinations.names.managed_label, self._destinations.names.role_label, STANDING_LABEL)
        names = [name for name, namespace in self._namespaces.items() if labels_of(namespace).keys() & keys]
        if not names:
            return
        require_no_work(self._cluster, names)
        queues = [queue for key, queue in self._queues.items() if key[0] in names and self._is_our_queue(queue)]
        needed = [
            need for n in names[:FEW] for need in (Need("patch", NAMESPACE, n, n), Need("delete", LOCAL_QUEUE, n))
        ]
        require_permissions(self._cluster, "take namespaces out", needed)

        delete_local_queues(writer, queues, lambda: require_no_work(self._cluster, names))
        unlabelled = {"metadata": {"labels": dict.fromkeys(keys)}}
        concurrently(lambda name: writer.reconcile(NAMESPACE, name, None, lambda live: live and unlabelled), names)

    def _require_nothing_captured(self) -> None:
        managed_label = self._destinations.names.managed_label
        unmanaged = {name for name, ns in self._namespaces.items() if labels_of(ns).get(managed_label) != "true"}
        if unmanaged and self._installation.is_external and read_live_kueue(self._cluster).manages_every_namespace:
            unmanaged = set()
        bypassed = bool(self._namespaces) and is_bypassed(self._cluster, self._deployment)

        def starts_defaulting(name: str) -> bool:
            if (name, DEFAULT_LOCAL_QUEUE) in self._queues:
                return bypassed or name in unmanaged
            return self._local_queue == DEFAULT_LOCAL_QUEUE

        defaulted = set(filter(starts_defaulting, self._namespaces))
        require_nothing_captured(self._cluster, self._installation.frameworks, unmanaged, defaulted)

    def _wanted_namespace(self, name: str) -> JSON:
        return {"metadata": {"labels": rules.namespace_labels(self._deployment, self._roles[name], self._destinations)}}

    def _is_labelled(self, name: str) -> bool:
        return satisfies(self._namespaces.get(name), self._wanted_namespace(name))

    def _queue_in(self, name: str) -> JSON | None:
        return self._queues.get((name, self._local_queue))

    def _is_our_queue(self, queue: JSON) -> bool:
        target = queue["spec"].get("clusterQueue")
        is_named_or_made_here = name_of(queue) == self._local_queue or satisfies(queue, rules.local_queue(target))
        return is_named_or_made_here and target in self._destinations.cluster_queues.values()


def enrol_namespaces(writer: Writer, deployment: str, roles: dict[str, str], local_queue: str | None) -> bool:
    """Returns whether new work queues there, which it does not while the deployment is switched off."""
    cluster = writer.cluster
    record = read_deployment_record(cluster, deployment)
    if record and record.rollback:
        raise rolled_back(deployment, record.rollback)
    installation = read_cluster_record(cluster)
    queue_name = local_queue or (record.local_queue if record else DEFAULT_LOCAL_QUEUE)
    enrollment = Enrollment(cluster, installation, deployment, roles, queue_name)
    enrollment.require_harmless()
    is_off = record is not None and not record.admission_enabled
    if enrollment.unenrolled:
        require_acknowledged(cluster, installation)
        require_serving(cluster, installation.controller_namespace, "enrol namespaces")
        require_permissions(cluster, "enrol namespaces", enrollment.enrolment_needs() + BYPASS_NEEDS * is_off)
        if is_off:
            set_bypass(writer, deployment, [*{*standing_namespaces(cluster, deployment), *roles}])
        enrollment.enrol(writer)
    if not writer.check_mode:
        sync_bypass(writer, deployment)
    return not is_off


def withdraw_namespaces(writer: Writer, deployment: str, roles: dict[str, str], local_queue: str | None) -> None:
    cluster = writer.cluster
    cluster_record = read_cluster_record(cluster)
    if cluster_record.destinations is None and not standing_namespaces(cluster, deployment).keys() & roles.keys():
        return
    record = read_deployment_record(cluster, deployment)
    queue_name = local_queue or (record.local_queue if record else DEFAULT_LOCAL_QUEUE)
    Enrollment(cluster, cluster_record, deployment, roles, queue_name).withdraw(writer)
    if not writer.check_mode:
        sync_bypass(writer, deployment)
