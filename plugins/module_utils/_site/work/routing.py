"""The way from a namespace through a LocalQueue to a ClusterQueue, and where it is broken."""

from __future__ import annotations

from typing import NamedTuple

from ..._base.errors import some_of
from ..._base.finding import Finding
from ..._base.names import MANAGER
from ..._base.objects import dig
from ..._kueue.causes import Cause
from ..._kueue.cluster_queue import Queue, stop_policy
from ..._kueue.labels import QUEUE_LABEL
from .. import remedies
from ..names import STANDING_LABEL
from .facts import Facts


class Subject(NamedTuple):
    kind: str
    name: str
    namespace: str


class Routing:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._routes: dict[tuple[str, str], Queue | Finding] = {}

    def cluster_queue_of(self, namespace: str, local_queue: str) -> str | None:
        name: str | None = dig(self._facts.local_queues.get(namespace, {}).get(local_queue), "spec", "clusterQueue")
        return name

    def enrollment(self, namespace: str, local_queue: str, nudge: Subject | None = None) -> Finding | None:
        label = self._facts.destinations.names.managed_label
        if self._facts.namespace_labels.get(namespace, {}).get(label) == "true":
            return None
        why = f"Namespace {namespace} lacks the label {label}=true, so Kueue ignores what waits there."
        labels = self.labels_for(self.cluster_queue_of(namespace, local_queue))
        if labels is None:
            step = "submit it again without a queue label and unsuspended, or enrol the namespace in kueue_namespaces"
            return Cause.NAMESPACE_NOT_ENROLLED.because(why, step)
        command = remedies.relabel("namespace", namespace, None, labels)
        if nudge:  # Kueue looks at an object only when that changes.
            command += f" && {remedies.kubectl('annotate', *nudge, '--overwrite', f'{MANAGER}/enrolled=again')}"
        return Cause.NAMESPACE_NOT_ENROLLED.because(why, "put the namespace's labels back", command)

    def route(self, subject: Subject, local_queue: str) -> Queue | Finding:
        """The ClusterQueue that will consider the work, or why none will."""
        way = subject.namespace, local_queue
        if local_queue not in self._facts.local_queues.get(subject.namespace, {}):
            return self._local_queue_missing(subject, local_queue)
        if way not in self._routes:
            self._routes[way] = self._follow(*way)
        return self._routes[way]

    def labels_for(self, cluster_queue: str | None) -> dict[str, str] | None:
        """The namespace labels that one of the published queues selects."""
        destinations = self._facts.destinations
        role = destinations.role_of_queue.get(cluster_queue or "")
        return destinations.names.enrollment_labels(role) if role else None

    def _follow(self, namespace: str, name: str) -> Queue | Finding:
        if stop_policy(self._facts.local_queues[namespace][name]):
            command = remedies.patch_spec("LocalQueue", name, namespace, "stopPolicy", "None")
            return Cause.QUEUE_HELD.because(f"LocalQueue {namespace}/{name} is held.", "open it", command)
        target = self.cluster_queue_of(namespace, name) or ""
        queue = self._facts.queues.get(target)
        if queue is None or not queue.selects(self._facts.namespace_labels[namespace]):
            return self._wrong_target(namespace, name, target, queue)
        if queue.stop_policy:
            return Cause.QUEUE_HELD.because(f"ClusterQueue {target} is held.", "open it", remedies.open_queue(target))
        return queue if queue.is_active else inactivity(self._facts, queue)

    def _local_queue_missing(self, subject: Subject, name: str) -> Finding:
        why = f"It names the LocalQueue {name}, which does not exist in {subject.namespace}."
        others = sorted(self._facts.local_queues.get(subject.namespace, ()))
        enroll = self._enroll_command(subject.namespace)
        # Among projects' queues, another one is another project's.
        if others[1:] and enroll:
            step = f"if that is a project's queue, declare it and enrol again; or name one of {some_of(others, 5)}"
            return Cause.LOCAL_QUEUE_MISSING.because(why, step)
        if others:
            command = None if others[1:] else remedies.relabel(*subject, {QUEUE_LABEL: others[0]})
            return Cause.LOCAL_QUEUE_MISSING.because(why, f"name one that does ({some_of(others, 5)})", command)
        if enroll:
            return Cause.LOCAL_QUEUE_MISSING.because(why, "create it again", enroll)
        return Cause.LOCAL_QUEUE_MISSING.because(why, "create it again, or delete the job and submit it again")

    def _wrong_target(self, namespace: str, name: str, target: str, queue: Queue | None) -> Finding:
        destinations = self._facts.destinations
        role = self._facts.namespace_labels[namespace].get(destinations.names.role_label, "")
        expected = destinations.queue_of_role.get(role)
        problem = "does not select that namespace" if queue else "does not exist"
        why = f"LocalQueue {namespace}/{name} points to ClusterQueue {target}, which {problem}."
        if target == expected:
            cause = Cause.LOCAL_QUEUE_MISMATCHED if queue else Cause.CLUSTER_QUEUE_MISSING
            return cause.because(why, "restore the ClusterQueue", remedies.reinstall(self._facts.owner))
        if expected is None and (labels := self.labels_for(target)):
            why = f"Namespace {namespace} has no valid label {destinations.names.role_label}."
            command = remedies.relabel("namespace", namespace, None, labels)
            return Cause.NAMESPACE_NOT_ENROLLED.because(why, "put the namespace's labels back", command)
        step = f"replace the LocalQueue with one that points to {expected or 'a queue that selects the namespace'}"
        enroll = self._enroll_command(namespace)
        replace = enroll and f"{remedies.kubectl('delete', 'LocalQueue', name, namespace)} && {enroll}"
        return Cause.LOCAL_QUEUE_MISMATCHED.because(why, step, replace)

    def _enroll_command(self, namespace: str) -> str | None:
        deployment = self._facts.namespace_labels[namespace].get(STANDING_LABEL)
        return remedies.playbook("enroll", deployment) if deployment else None


def inactivity(facts: Facts, queue: Queue) -> Finding:
    """Kueue names a missing flavor, topology or check itself, but not what is wrong with a check that exists."""
    why = f"ClusterQueue {queue.name} is not active: {queue.activity.rstrip('.')}."
    for name in queue.checks:
        check = facts.checks.get(name)
        if check is None or check.is_active:
            continue
        if check.activity:
            why += f" AdmissionCheck {name} says: {check.activity.rstrip('.')}."
        elif check.provisions:
            why += f" Kueue ignores {name} unless the ProvisioningRequest CRD was there when it started."
            step = "install the autoscaler with that CRD, then restart Kueue's controller"
            return Cause.CLUSTER_QUEUE_INACTIVE.because(why, step)
        elif name != facts.destinations.names.restart_check:
            return Cause.CLUSTER_QUEUE_INACTIVE.because(why, f"start {check.controller}, the controller of {name}")
    step = "restore what the queue refers to"
    return Cause.CLUSTER_QUEUE_INACTIVE.because(why, step, remedies.reinstall(facts.owner))
