"""Make and remove the canary's scratch queues, namespaces and work."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._base.errors import some_of
from ..._base.objects import JSON, condition_of, dig, is_terminating, merged, name_of
from ..._base.resources import CLUSTER_QUEUE, NAMESPACE, SERVICE_ACCOUNT, WORKLOAD, Resource
from ..._helm.command import Helm
from ..._kube import Cluster, Writer, concurrently, wait_until
from ..._kueue.cluster_queue import activity_obstacle
from ..._kueue.kinds import JOB, POD, STATEFUL_SET
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE, QUEUE_LABEL
from ..._kueue.workloads import Workload
from ..._live.controller.configuration import read_live_kueue
from ..._records.names import ROLE_OF_QUEUE_KEY
from ..._records.records import PublishedQueues
from ..._records.store import read_cluster_record
from ..runners.submission import parse_submission
from ..runners.submit import Submitter
from ..sandboxes.release import Sandbox
from ..sandboxes.run import install_sandbox
from . import objects as canary
from .objects import SCRATCH, SCRATCH_LABELS, SCRATCH_SITE, CanarySettings
from .policies import fitted_to_policies, pod_refusal

# However impatient the checks are, a namespace takes its time to go.
_SWEEP_SECONDS = 120
_TRIAL_POD = {"name": "trial", "namespace": SCRATCH}


@dataclass(frozen=True)
class ScratchWork:
    """A Job or a StatefulSet, alone in its namespace."""

    cluster: Cluster
    resource: Resource
    name: str
    namespace: str

    def workload(self) -> Workload | None:
        return next(map(Workload.of, self.cluster.list(WORKLOAD, self.namespace)), None)

    def pod(self) -> JSON | None:
        return next((pod for pod in self.cluster.list(POD, self.namespace) if not is_terminating(pod)), None)

    def pod_refusal(self) -> str | None:
        """What the API server says against a Pod like its own, in a namespace that Kueue leaves alone."""
        spec = dig(self.cluster.get(self.resource, self.name, self.namespace), "spec", "template", "spec")
        no_account = dict.fromkeys(("serviceAccount", "serviceAccountName"))
        return pod_refusal(self.cluster, _TRIAL_POD, merged(spec, no_account)) if spec else None

    def __str__(self) -> str:
        return self.resource.describe(self.name, self.namespace)


class Scratch:
    """The canary's scratch deployment, in which work goes through the same operations as a user's."""

    def __init__(
        self, cluster: Cluster, helm: Helm, published_queues: PublishedQueues, settings: CanarySettings, timeout: int
    ) -> None:
        self.cluster = cluster
        self.timeout = timeout
        self._helm = helm
        self._published_queues = published_queues
        self._settings = settings
        # Not the task's writer: what is removed again is no change.
        self._writer = Writer(cluster, check_mode=False)
        self._site = SCRATCH_SITE

    def prepare(self) -> None:
        if read_cluster_record(self.cluster).is_external:
            selected = canary.scratch_namespace_labels(read_live_kueue(self.cluster), self._published_queues.names)
            self._site = replace(SCRATCH_SITE, namespace_labels=selected | SCRATCH_LABELS)
        self._create(NAMESPACE, {"metadata": {"name": SCRATCH, "labels": SCRATCH_LABELS}})
        for queue_key in ROLE_OF_QUEUE_KEY:
            self._create(CLUSTER_QUEUE, canary.scratch_queue(queue_key, self._published_queues))
        for name in map(canary.scratch_queue_name, ROLE_OF_QUEUE_KEY):
            self._wait_until_active(name)
        wait_until("a scratch namespace", self._lacks_account, self.timeout)
        self._settings = fitted_to_policies(self.cluster, self._settings, _TRIAL_POD)

    def submit(self, job_id: str, job_type: str, priority: str, overlay: JSON | None = None) -> ScratchWork:
        template = self._settings.pod_spec(overlay)
        job = {"id": job_id, "type": job_type, "subject": SCRATCH, "priority": priority, "template": template}
        admission = canary.scratch_admission(self._published_queues)
        Submitter(self._writer, self._helm, self._site, lambda: admission).submit(parse_submission(job))
        return ScratchWork(self.cluster, JOB, job_id, SCRATCH_SITE.runner_namespace(job_id))

    def start_service(self, runner: ScratchWork) -> ScratchWork:
        sandbox = Sandbox(self._site, runner.name, "canary", self._settings.sandbox_values())
        if self._settings.has_sandbox_chart:
            name = install_sandbox(self._writer, self._helm, sandbox)["services"]["default"]
        else:
            name, labels = sandbox.name, {QUEUE_LABEL: DEFAULT_LOCAL_QUEUE}
            self._create(STATEFUL_SET, canary.plain_service(name, sandbox.namespace, self._settings.pod_spec(), labels))
        return ScratchWork(self.cluster, STATEFUL_SET, name, sandbox.namespace)

    def start_unenrolled(self, name: str) -> ScratchWork:
        self._create(JOB, self.unlabelled_job(name, SCRATCH))
        return ScratchWork(self.cluster, JOB, name, SCRATCH)

    def unlabelled_job(self, name: str, namespace: str) -> JSON:
        return canary.plain_job(name, namespace, self._settings.pod_spec())

    def cancel(self, work: ScratchWork) -> None:
        """Delete the work. Its namespace stays for the sweep, which waits for all of them at once."""
        if live := self.cluster.get(work.resource, work.name, work.namespace):
            self.cluster.delete(work.resource, live)

    def sweep(self) -> None:
        """Remove everything that a canary made, also one that was killed, and see it gone."""
        concurrently(lambda found: self.cluster.delete(*found), scratch_objects(self.cluster))
        wait_until("the canary's scratch objects to go", self._sweep_obstacle, max(self.timeout, _SWEEP_SECONDS))

    def _sweep_obstacle(self) -> str | None:
        left = scratch_objects(self.cluster)
        stalls = (condition_of(obj, "NamespaceDeletionDiscoveryFailure") for _resource, obj in left)
        cause = next((f" ({stall['message']})" for stall in stalls if stall.get("status") == "True"), "")
        return f"{some_of([kind.describe(name_of(obj)) for kind, obj in left])} still there{cause}" if left else None

    def _wait_until_active(self, name: str) -> None:
        wait_until(
            "a scratch queue", lambda: activity_obstacle(name, self.cluster.get(CLUSTER_QUEUE, name)), self.timeout
        )

    def _lacks_account(self) -> str | None:
        """Say if the scratch namespace still lacks its default ServiceAccount, without which every Pod is refused."""
        return None if self.cluster.get(SERVICE_ACCOUNT, "default", SCRATCH) else "it has no default ServiceAccount"

    def _create(self, resource: Resource, obj: JSON) -> None:
        self._writer.reconcile(resource, name_of(obj), obj["metadata"].get("namespace"), obj, None)


def scratch_objects(cluster: Cluster) -> list[tuple[Resource, JSON]]:
    """The namespaces and ClusterQueues that a canary has made, and that are still there."""
    found = concurrently(
        lambda kind: [(kind, obj) for obj in cluster.list(kind, labels=SCRATCH_LABELS)], (NAMESPACE, CLUSTER_QUEUE)
    )
    return [each for of_kind in found for each in of_kind]
