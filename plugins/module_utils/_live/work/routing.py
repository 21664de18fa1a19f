"""The way from a namespace through a LocalQueue to a ClusterQueue, and where it is broken."""

from __future__ import annotations

from ..._base import remedies
from ..._base.errors import some_of
from ..._base.finding import Finding
from ..._base.objects import JSON, condition_of, dig, has_condition
from ..._base.resources import MULTI_KUEUE_CLUSTER, MULTI_KUEUE_CONFIG
from ..._kueue.causes import Cause
from ..._kueue.cluster_queue import MULTI_KUEUE_CONTROLLER, PROVISIONING_CONTROLLER, ClusterQueue
from ..._kueue.jobs import GenericJob
from ..._kueue.labels import QUEUE_LABEL
from ..._kueue.local_queue import LocalQueue, Place
from ..._records.allowances import RAISE_ALLOWANCE, is_held_by_allowance
from ..._records.hold_mark import hold_of
from ..._records.names import STANDING_LABEL
from .snapshot import Snapshot
from .steps import nudge_command


class Routing:
    """Follows work from its LocalQueue to its ClusterQueue.

    A backlog takes the same few ways, so each is followed once.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._routes: dict[Place, ClusterQueue | Finding] = {}

    def enrollment(self, job: GenericJob, local_queue: str | None, *, nudge: bool = False) -> Finding | None:
        """Why Kueue ignores the job's namespace, if it does. `nudge` is for a job that Kueue has never seen."""
        namespace = job.namespace
        if self._snapshot.manages(namespace):
            return None
        label = self._snapshot.names.managed_label
        why = f"Namespace {namespace} lacks the label {label}=true, so Kueue ignores what waits there."
        target = self._snapshot.local_queues.cluster_queue_of(namespace, local_queue)
        labels = self.labels_for(target)
        if labels is None and self._snapshot.their_kueue:
            why = f"Kueue's managedJobsNamespaceSelector does not select {namespace}, so it ignores what waits there."
            return Cause.NAMESPACE_NOT_ENROLLED.because(why, "ask those who run this Kueue to manage that namespace")
        if labels is None:
            # Taking the label off would get it past the quota of the queue that it was sent to.
            way_out = "" if target else "submit it again without a queue label and unsuspended, or "
            return Cause.NAMESPACE_NOT_ENROLLED.because(why, f"{way_out}enrol the namespace in kueue_namespaces")
        command = remedies.relabel("namespace", namespace, None, labels)
        if nudge:
            command += f" && {nudge_command(job.kind, job.name, namespace)}"
        return Cause.NAMESPACE_NOT_ENROLLED.because(why, "put the namespace's labels back", command)

    def route(self, job: GenericJob, local_queue: str) -> ClusterQueue | Finding:
        """The ClusterQueue that will consider the work, or why none will."""
        found = self._snapshot.local_queues.get(job.namespace, local_queue)
        if found is None:
            return self._local_queue_missing(job, local_queue)
        if found.place not in self._routes:
            self._routes[found.place] = self._follow(found)
        return self._routes[found.place]

    def labels_for(self, cluster_queue: str | None) -> dict[str, str] | None:
        """The namespace labels that one of the published queues selects."""
        role = self._snapshot.role_of_queue.get(cluster_queue or "")
        return self._snapshot.names.enrollment_labels(role) if role else None

    def _follow(self, local_queue: LocalQueue) -> ClusterQueue | Finding:
        namespace, name = local_queue.place
        if local_queue.stop_policy:
            command = remedies.patch_spec("LocalQueue", name, namespace, "stopPolicy", "None")
            return Cause.QUEUE_HELD.because(f"LocalQueue {namespace}/{name} is held.", "open it", command)
        target = local_queue.cluster_queue
        queue = self._snapshot.queues.get(target)
        if queue is None or not queue.selects(self._snapshot.namespace_labels[namespace]):
            return self._wrong_target(namespace, name, target, queue)
        if is_held_by_allowance(queue.live):
            why = f"ClusterQueue {target} is {hold_of(queue.live)}."
            return Cause.QUEUE_HELD.because(why, f"wait until then, or {RAISE_ALLOWANCE}")
        if queue.stop_policy:
            command = remedies.open_queue(target, self._snapshot.record.owner)
            return Cause.QUEUE_HELD.because(f"ClusterQueue {target} is held.", "open it", command)
        return queue if queue.is_active else inactivity(self._snapshot, queue)

    def _local_queue_missing(self, job: GenericJob, name: str) -> Finding:
        why = f"It names the LocalQueue {name}, which does not exist in {job.namespace}."
        others = sorted(self._snapshot.local_queues.in_namespace(job.namespace))
        enroll = self._enroll_command(job.namespace)
        # Among projects' queues, another one is another project's.
        if others[1:] and enroll:
            step = f"if that is a project's queue, declare it and enrol again; or name one of {some_of(others, 5)}"
            return Cause.LOCAL_QUEUE_MISSING.because(why, step)
        if others:
            command = (
                None if others[1:] else remedies.relabel(job.kind, job.name, job.namespace, {QUEUE_LABEL: others[0]})
            )
            return Cause.LOCAL_QUEUE_MISSING.because(why, f"name one that does ({some_of(others, 5)})", command)
        if enroll:
            return Cause.LOCAL_QUEUE_MISSING.because(why, "create it again", enroll)
        return Cause.LOCAL_QUEUE_MISSING.because(why, "create it again, or delete the job and submit it again")

    def _wrong_target(self, namespace: str, name: str, target: str, queue: ClusterQueue | None) -> Finding:
        published_queues, role_label = self._snapshot.record.published_queues, self._snapshot.names.role_label
        expected = published_queues and published_queues.queue_of_role.get(
            self._snapshot.namespace_labels[namespace].get(role_label, "")
        )
        problem = "does not select that namespace" if queue else "does not exist"
        why = f"LocalQueue {namespace}/{name} points to ClusterQueue {target}, which {problem}."
        if target == expected:
            cause = Cause.LOCAL_QUEUE_MISMATCHED if queue else Cause.CLUSTER_QUEUE_MISSING
            return cause.because(why, "restore the ClusterQueue", remedies.reinstall(self._snapshot.record.owner))
        if expected is None and (labels := self.labels_for(target)):
            why = f"Namespace {namespace} has no valid label {role_label}."
            command = remedies.relabel("namespace", namespace, None, labels)
            return Cause.NAMESPACE_NOT_ENROLLED.because(why, "put the namespace's labels back", command)
        if expected is None:
            cause = Cause.LOCAL_QUEUE_MISMATCHED if queue else Cause.CLUSTER_QUEUE_MISSING
            return cause.because(
                why, f"ask whoever runs {target} to {'select the namespace' if queue else 'create it'}"
            )
        step = f"replace the LocalQueue with one that points to {expected}"
        enroll = self._enroll_command(namespace)
        replace = enroll and f"{remedies.kubectl('delete', 'LocalQueue', name, namespace)} && {enroll}"
        return Cause.LOCAL_QUEUE_MISMATCHED.because(why, step, replace)

    def _enroll_command(self, namespace: str) -> str | None:
        deployment = self._snapshot.namespace_labels[namespace].get(STANDING_LABEL)
        return remedies.playbook("enroll", deployment) if deployment else None


def inactivity(snapshot: Snapshot, queue: ClusterQueue) -> Finding:
    """Why a queue is not active. Kueue names a missing flavor, topology or check itself, but not a check's fault."""
    why = f"ClusterQueue {queue.name} is not active: {queue.activity.rstrip('.')}."
    for name in (check.name for check in queue.checks):
        check = snapshot.checks.get(name)
        if check is None or has_condition(check, "Active"):
            continue
        controller = check["spec"]["controllerName"]
        if activity := condition_of(check, "Active").get("message"):
            why += f" AdmissionCheck {name} says: {activity.rstrip('.')}."
            if controller == MULTI_KUEUE_CONTROLLER and (found := _unusable_worker(snapshot, check, why)):
                return found
            if controller not in (MULTI_KUEUE_CONTROLLER, PROVISIONING_CONTROLLER):
                return Cause.CLUSTER_QUEUE_INACTIVE.because(why, f"mend what {controller} names there")
        elif controller == PROVISIONING_CONTROLLER:
            why += f" Kueue ignores {name} unless the ProvisioningRequest CRD was there when it started."
            step = "install the autoscaler with that CRD, then restart Kueue's controller"
            return Cause.CLUSTER_QUEUE_INACTIVE.because(why, step)
        elif name != snapshot.names.restart_check:
            return Cause.CLUSTER_QUEUE_INACTIVE.because(why, f"start {controller}, the controller of {name}")
    command = remedies.reinstall(snapshot.record.owner) if queue.name in snapshot.role_of_queue else None
    return Cause.CLUSTER_QUEUE_INACTIVE.because(why, "restore what the queue refers to", command)


def _unusable_worker(snapshot: Snapshot, check: JSON, why: str) -> Finding | None:
    """The finding for a MultiKueue check whose worker cannot be reached. Only its MultiKueueCluster says why."""

    def read_workers() -> dict[str, JSON]:
        name = dig(check, "spec", "parameters", "name")
        config = snapshot.cluster.get(MULTI_KUEUE_CONFIG, name) if name else None
        return snapshot.cluster.get_many(MULTI_KUEUE_CLUSTER, dig(config, "spec", "clusters", default=()))

    for name, worker in (snapshot.if_allowed("MultiKueue's clusters", read_workers) or {}).items():
        if has_condition(worker, "Active"):
            continue
        said = condition_of(worker, "Active").get("message", "nothing yet").rstrip(".")
        step = "mend that in the worker cluster, or in the credentials for it"
        if dig(worker, "spec", "clusterSource", "kubeConfig", "locationType") == "Secret":
            secret = f"{snapshot.controller.namespace}/{worker['spec']['clusterSource']['kubeConfig']['location']}"
            step = f"put a kubeconfig that reaches that cluster into the Secret {secret}, under the key kubeconfig"
        return Cause.CLUSTER_QUEUE_INACTIVE.because(f"{why} MultiKueueCluster {name} says: {said}.", step)
    return None
