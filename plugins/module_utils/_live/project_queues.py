"""Check that a project's LocalQueue exists, and tell its absence from a check that failed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .._base.errors import ClusterError, InvalidInput, Refused
from .._base.names import name_faults
from .._base.objects import JSON, labels_of
from .._base.resources import LOCAL_QUEUE, LOCAL_QUEUE_V1BETA1, NAMESPACE, Resource
from .._inventory.projects import ProjectQueue
from .._kube import Cluster, NotFound, Request
from .._kueue.local_queue import LocalQueue
from .._records.events import EventLog
from .._records.names import STANDING_LABEL
from .._records.store import read_deployment_record

EVENT = "kueue_project_queue"
NOT_FOUND = "KueueQueueNotFound"
CHECK_FAILED = "KueueQueueCheckFailed"


@dataclass(frozen=True)
class QueueCheck:
    queue: ProjectQueue
    deployment: str | None
    event_log: EventLog
    warn: Callable[[str], None]

    def __post_init__(self) -> None:
        if self.deployment is not None and (faults := name_faults("deployment", self.deployment)):
            raise InvalidInput(*faults)

    def is_switched_on(self, cluster: Cluster) -> bool:
        """Whether new work queues. Without a deployment, whose toggle could say otherwise, it does."""
        if self.deployment is None:
            return True
        with self.retryable_on_failure():
            record = read_deployment_record(cluster, self.deployment)
            if record and record.admission_enabled:
                return True
            # A misspelt deployment has no record either, and must not be a way around the quota.
            namespace = self.queue.namespace
            governor = labels_of(cluster.get(NAMESPACE, namespace)).get(STANDING_LABEL, self.deployment)
        if governor != self.deployment:
            raise Refused(f"deployment is {self.deployment}, but {namespace} is enrolled by {governor}. Name that one.")
        return False

    def require_queue(self, cluster: Cluster) -> JSON:
        namespace, project, name = self.queue
        subject = LOCAL_QUEUE.describe(name, namespace)
        with self.retryable_on_failure():
            resource = served_local_queue(cluster)
            try:
                # Not Cluster.get: that takes any 404 for absence, and here absence is final.
                live = resource and cluster.send(Request("GET", resource.path(name, namespace), f"read {subject}"))
            except NotFound:
                live = None
        if not live:
            fix = (
                "Add the project to kueue_projects and run gatehouse.kueue.enroll, or correct the project, the "
                "template or the override."
                if resource
                else "This cluster has no Kueue. Install it, or give deployment, so that the toggle decides."
            )
            raise Refused(f"{subject}, the queue of project {project}, does not exist. {fix}", **self._note(NOT_FOUND))
        if reason := LocalQueue.from_json(live).why_inactive:
            self.warn(f"{subject} admits nothing for now: {reason}")
        return live

    @contextmanager
    def retryable_on_failure(self) -> Iterator[None]:
        try:
            yield
        except ClusterError as error:
            message = f"The queue of project {self.queue.project} could not be checked. {error}"
            raise ClusterError(message, **self._note(CHECK_FAILED)) from None

    def _note(self, reason: str) -> JSON:
        """Log the failure, and return its details."""
        namespace, project, name = self.queue
        about = {"reason": reason, "namespace": namespace, "project": project, "queue": name}
        event = {"event": EVENT, "deployment": self.deployment} | about
        try:
            self.event_log.add(event, f"The queue check ended in {reason}")
        except InvalidInput as error:
            self.warn(str(error))
        return about | {"retryable": reason == CHECK_FAILED, "event": event}


def served_local_queue(cluster: Cluster) -> Resource | None:
    """The LocalQueue resource in the newest version that the cluster serves, or None without Kueue.

    The list of API groups is asked, since a 404 may be a proxy's.
    """
    groups = cluster.send(Request("GET", "/apis", "look for Kueue's API"))["groups"]
    served = {version["groupVersion"] for group in groups for version in group["versions"]}
    return next((each for each in (LOCAL_QUEUE, LOCAL_QUEUE_V1BETA1) if each.api_version in served), None)
