"""Remove Kueue from a cluster. Under someone else's Kueue, remove only the collection's own objects.

The chart holds the CRDs, and only the controller clears Kueue's finalizers, so the objects go first and the chart
after them. The records go last: while they exist, a run that was killed is finished by running it again.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._base.errors import ClusterError, some_of
from ..._base.objects import JSON, dig, is_terminating, name_of, namespace_of, uid_of
from ..._base.patches import satisfies
from ..._base.resources import (
    API_SERVICE,
    CLUSTER_ROLE,
    CRD,
    CRON_JOB,
    LEASE,
    LOCAL_QUEUE,
    NAMESPACE,
    SECRET,
    WORKLOAD,
    Resource,
)
from ..._changes.cron_jobs import TIMEKEEPER_INSTALLATION, remove
from ..._changes.enrollment.rules import unenrolled_namespace
from ..._changes.enrollment.withdrawal import Withdrawal, withdraw_namespaces
from ..._changes.guardrails.run import Guardrails
from ..._changes.namespace_removal import wait_until_gone
from ..._changes.review.ownership import uninstall_harms
from ..._changes.review.verdict import Review
from ..._changes.switching import SWITCH_OFF_NEEDS, remove_switches
from ..._changes.telemetry.run import remove_telemetry
from ..._hawk.canary.objects import SCRATCH_LABELS
from ..._helm.command import Helm
from ..._kube import Change, Cluster, Writer, concurrently, needs, require_permissions, wait_until
from ..._kueue.chart import CLUSTER_WIDE_KINDS, DEPLOYMENT_NAME, RELEASE, WEBHOOK_CONFIGURATIONS
from ..._kueue.jobs import names_a_queue
from ..._kueue.kinds import DEPLOYMENT, POD
from ..._kueue.objects import CONFIGURATION
from ..._kueue.workloads import Workload
from ..._live.controller.status import CONTROLLER_LEASE_NEEDS, controller_lease
from ..._live.controller.visibility import api_service_reports
from ..._live.kueue_api import kueue_objects, read_crds
from ..._records.backup import Backup, Origin
from ..._records.names import RECORD_NAMESPACE
from ..._records.store import ensure_namespace
from ..._records.switch.reads import standing_namespaces
from .footprint import Footprint

_CONTROLLER_PODS = {"app.kubernetes.io/name": "kueue", "control-plane": "controller-manager"}
# Kubernetes writes these back while Helm deletes their parts, without Helm's labels, and then no install can own them.
_AGGREGATED_ROLES = ("kueue-batch-admin-role", "kueue-batch-user-role")
_NEEDS = [
    *needs("delete", WORKLOAD, *CONFIGURATION),
    *needs("patch delete", NAMESPACE),
    *CONTROLLER_LEASE_NEEDS,
]


@dataclass(frozen=True)
class Uninstall:
    writer: Writer
    helm: Helm
    owner: str
    controller_namespace: str
    controller_external: bool
    """Like the namespace, it counts only where the cluster's record does not say."""
    backup_path: str
    timeout: int
    lease_seconds: int
    review: Review

    def run(self) -> JSON:
        cluster = self.writer.cluster
        footprint = self._read_footprint()
        result: JSON = {"backup_path": None, "cron_jobs": _cron_jobs_naming_a_queue(cluster)}
        records = cluster.get(NAMESPACE, RECORD_NAMESPACE)
        if not footprint.revisions and (records is None or is_terminating(records)):
            self._verify(footprint)
            self._wait_for_namespaces([RECORD_NAMESPACE])
            return result

        footprint.require_no_obstacle("Nothing was deleted.")
        self._review(footprint)
        chart_needs = needs("delete", *CLUSTER_WIDE_KINDS, API_SERVICE)
        chart_needs += needs("delete", DEPLOYMENT, SECRET, LEASE, namespace=footprint.namespace)
        needed = _NEEDS + Guardrails(cluster, None).needs
        needed += SWITCH_OFF_NEEDS if footprint.is_external else chart_needs
        require_permissions(cluster, "remove Kueue", needed)
        installed_at = footprint.record.published_queues.published_at if footprint.record.published_queues else ""
        backup = Backup(self.backup_path, Origin(cluster.identity, installed_at), self.owner)
        try:
            if self.writer.check_mode:
                self._remove(footprint, backup)
            else:
                ensure_namespace(self.writer)
                with controller_lease(cluster, self.lease_seconds).acquired(self.timeout + self.lease_seconds):
                    self._remove(self._cleared("Nothing was deleted."), backup)
                self._wait_for_namespaces([RECORD_NAMESPACE])
        except ClusterError as error:
            raise ClusterError(
                f"{error} When that is dealt with, run the uninstall again to finish it.",
                **result | backup.as_result(),
            ) from None
        return result | backup.as_result()

    def _read_footprint(self) -> Footprint:
        footprint = Footprint.take(
            self.writer.cluster, self.controller_namespace, assumed_external=self.controller_external
        )
        footprint.require_ours(self.owner)
        return footprint

    def _cleared(self, state_of_things: str) -> Footprint:
        footprint = self._read_footprint()
        footprint.require_no_obstacle(state_of_things)
        return footprint

    def _review(self, footprint: Footprint) -> None:
        for deployment, namespaces in self._enrolled_namespaces(footprint).items():
            Withdrawal(self.writer.cluster, deployment, namespaces).note_harms(self.review)
        self.review.conclude(uninstall_harms(footprint.configuration))

    def _enrolled_namespaces(self, footprint: Footprint) -> dict[str, list[str]]:
        """Each deployment's standing namespaces, while there are LocalQueues to delete from them."""
        if not (footprint.record.published_queues and footprint.configuration[LOCAL_QUEUE]):
            return {}
        deployments = (record.deployment for record in footprint.deployments)
        return {name: [*standing_namespaces(self.writer.cluster, name)] for name in deployments}

    def _remove(self, footprint: Footprint, backup: Backup) -> None:
        self._review(footprint)
        backup.save(self.writer, [obj for objects in footprint.configuration.values() for obj in objects])
        if self.writer.cluster.get(*TIMEKEEPER_INSTALLATION.key(CLUSTER_ROLE)):
            remove(self.writer, TIMEKEEPER_INSTALLATION.removable(self.writer.cluster))
        Guardrails(self.writer.cluster, None).apply(self.writer)
        self._delete_canary_namespaces()
        self._take_namespaces_out(footprint)
        for resource in (WORKLOAD, *CONFIGURATION):
            self._delete_all(resource, footprint)
        if not self.writer.check_mode:
            # Admission cannot be switched on without the queues, so what is true now stays true.
            self._cleared("Its queues are gone, but its chart is not; gatehouse.kueue.rollout brings them back.")
        remove_telemetry(self.writer, footprint.namespace)
        remove_switches(self.writer, footprint.snapshot.deployments)
        if not footprint.is_external:
            self._remove_chart(footprint)
        self.writer.reconcile(NAMESPACE, RECORD_NAMESPACE, None, None)

    def _delete_canary_namespaces(self) -> None:
        names = [*map(name_of, self.writer.cluster.list(NAMESPACE, labels=SCRATCH_LABELS))]
        concurrently(lambda name: self.writer.reconcile(NAMESPACE, name, None, None), names)
        self._wait_for_namespaces(names)

    def _take_namespaces_out(self, footprint: Footprint) -> None:
        cluster, published_queues = self.writer.cluster, footprint.record.published_queues
        if not self.writer.check_mode:
            for deployment, standing in self._enrolled_namespaces(footprint).items():
                # This puts the LocalQueues back if work arrives meanwhile.
                withdraw_namespaces(self.writer, deployment, standing, self.review)
        unlabelled = unenrolled_namespace(published_queues.names if published_queues else None)
        namespaces = cluster.list(NAMESPACE, metadata_only=True)
        labelled = [name_of(each) for each in namespaces if not satisfies(each, unlabelled)]
        concurrently(
            lambda name: self.writer.reconcile(NAMESPACE, name, None, lambda live: live and unlabelled), labelled
        )

    def _delete_all(self, resource: Resource, footprint: Footprint) -> None:
        """Delete the objects of one kind. One that is newer than the footprint stays, and stops the uninstall."""
        saved = {uid_of(obj) for obj in footprint.configuration.get(resource, ())}

        def delete(obj: JSON) -> None:
            is_finished = resource == WORKLOAD and Workload.of(obj).is_finished
            if uid_of(obj) in saved or is_finished or footprint.is_canarys(obj):
                self.writer.reconcile(resource, name_of(obj), obj["metadata"].get("namespace"), None, obj)

        def obstacle() -> str | None:
            left = [_describe(resource, obj) for obj in self._doomed(resource, footprint)]
            return f"{some_of(left)} new, in use or kept by a finalizer" if left else None

        concurrently(delete, self._doomed(resource, footprint))
        if not self.writer.check_mode:
            wait_until(f"Kueue to let go of its {resource.plural}", obstacle, self.timeout)

    def _doomed(self, resource: Resource, footprint: Footprint) -> Iterator[JSON]:
        for obj in kueue_objects(self.writer.cluster, resource):
            if footprint.is_in_scope(resource, obj) or footprint.is_canarys(obj):
                yield obj

    def _remove_chart(self, footprint: Footprint) -> None:
        cluster, namespace = self.writer.cluster, footprint.namespace
        if footprint.revisions:
            latest = footprint.revisions[-1]
            before = {"revision": latest.number, "status": latest.status}
            self.writer.changes.append(Change(f"Helm release {namespace}/{RELEASE}", before, None))
        if self.writer.check_mode:
            return
        if footprint.revisions:
            arguments = ("uninstall", RELEASE, "--namespace", namespace, "--no-hooks", "--ignore-not-found")
            self.helm.run("remove Kueue's chart", *arguments, seconds=max(self.timeout, 60))
        self._verify(footprint)
        for name in _AGGREGATED_ROLES:
            self.writer.reconcile(CLUSTER_ROLE, name, None, None)
        # The controller made this one for its leader election, so Helm does not know it.
        for lease in cluster.list(LEASE, namespace):
            if name_of(lease).endswith(f".{WORKLOAD.group}"):
                self.writer.reconcile(LEASE, name_of(lease), namespace, None, lease)

    def _verify(self, footprint: Footprint) -> None:
        def obstacle() -> str | None:
            left = [] if footprint.is_external else [*_chart_remains(footprint.cluster, footprint.namespace)]
            return f"{some_of(left)} still there. Delete what Helm kept, with kubectl" if left else None

        wait_until("Kueue's chart to be gone", obstacle, 0 if self.writer.check_mode else self.timeout)

    def _wait_for_namespaces(self, names: Sequence[str]) -> None:
        cluster = self.writer.cluster
        if not self.writer.check_mode:
            wait_until_gone(cluster, cluster.get_many(NAMESPACE, names).values(), "namespaces to go", self.timeout)


def _describe(resource: Resource, obj: JSON) -> str:
    return resource.describe(name_of(obj), obj["metadata"].get("namespace"))


def _chart_remains(cluster: Cluster, namespace: str) -> Iterator[str]:
    for resource, name in WEBHOOK_CONFIGURATIONS:
        if cluster.get(resource, name):
            yield resource.describe(name)
    yield from (API_SERVICE.describe(service["name"]) for service in api_service_reports(cluster, namespace))
    for crd in read_crds(cluster):
        described = CRD.describe(name_of(crd))
        yield f"{described} (terminating)" if is_terminating(crd) else described
    if cluster.get(DEPLOYMENT, DEPLOYMENT_NAME, namespace):
        yield DEPLOYMENT.describe(DEPLOYMENT_NAME, namespace)
    yield from (_describe(POD, pod) for pod in cluster.list(POD, namespace, labels=_CONTROLLER_PODS))


def _cron_jobs_naming_a_queue(cluster: Cluster) -> list[str]:
    return [
        f"{namespace_of(cron_job)}/{name_of(cron_job)}"
        for cron_job in cluster.list(CRON_JOB)
        if names_a_queue(dig(cron_job, "spec", "jobTemplate"))
    ]
