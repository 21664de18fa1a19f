"""The objects of a sizing run. They have their own flavor and queues, so the shared budgets are untouched."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from ...._base.amounts import read_amounts
from ...._base.checks import MOST_NAMESPACES
from ...._base.names import MANAGER
from ...._base.objects import JSON
from ...._base.patches import without_nulls
from ...._hawk.canary.objects import UNSCHEDULABLE, CanarySettings, plain_job
from ...._inventory.declared import plain_queue
from ...._kueue.kinds import JOB, POD
from ...._kueue.labels import QUEUE_LABEL
from ...._records.names import QueueNames

SIZING_LABELS = {f"{MANAGER}/sizing": "true"}
SIZING = "gatehouse-sizing"
JOBS_QUEUE = f"{SIZING}-jobs"
PODS_QUEUE = f"{SIZING}-pods"
# Has quota, and admits one Job to show when a restarted controller works again.
PROBE_QUEUE = f"{SIZING}-probe"
MOST_WORKLOADS = 100_000

# Under the name `default` it would also capture what others put in a new namespace.
_LOCAL_QUEUE = "sizing"
_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_AMPLE = "1T"


@dataclass(frozen=True)
class Backlog:
    jobs: int
    pods: int
    namespaces: int

    @property
    def workloads(self) -> int:
        return self.jobs + self.pods

    def __str__(self) -> str:
        return f"{self.jobs:,} suspended Jobs and {self.pods:,} gated Pods in {self.namespaces:,} namespaces"

    def faults(self) -> Iterator[str]:
        for variable, count in (("kueue_sizing_jobs", self.jobs), ("kueue_sizing_pods", self.pods)):
            if count < 0:
                yield f"{variable} is {count}. Use 0 or more."
        if min(self.jobs, self.pods) >= 0 and not 1 <= self.workloads <= MOST_WORKLOADS:
            yield f"kueue_sizing_jobs and kueue_sizing_pods add up to {self.workloads}. Use 1 to {MOST_WORKLOADS}."
        if not 2 <= self.namespaces <= MOST_NAMESPACES:
            yield f"kueue_sizing_namespaces is {self.namespaces}. Use 2 to {MOST_NAMESPACES}."

    def integration_faults(self, frameworks: Collection[str]) -> Iterator[str]:
        if JOB.framework not in frameworks:
            yield "This cluster's Kueue does not manage Jobs, which sizing needs. Add Job to kueue_integrations."
        if self.pods and POD.framework not in frameworks:
            yield (
                f"kueue_sizing_pods is {self.pods}, but this cluster's Kueue does not manage Pods, so they would not "
                "wait. Set it to 0, and raise kueue_sizing_jobs."
            )

    def queue_of_namespace(self) -> dict[str, str]:
        homes = {JOBS_QUEUE: self._homes(JOBS_QUEUE), PODS_QUEUE: self._homes(PODS_QUEUE)}
        pairs = {_namespace_name(queue, number): queue for queue, count in homes.items() for number in range(count)}
        return pairs | {PROBE_QUEUE: PROBE_QUEUE}

    def work(self, position: int, canary: CanarySettings) -> JSON:
        """Make the objects of the backlog.

        The Jobs come first, then the Pods. Each kind is spread evenly over its half of the namespaces.
        """
        queue = JOBS_QUEUE if position < self.jobs else PODS_QUEUE
        name, namespace = f"parked-{position}", _namespace_name(queue, position % self._homes(queue))
        if queue == JOBS_QUEUE:
            return _queued_job(name, namespace, canary)
        return {"kind": "Pod", "metadata": _queued(name, namespace), "spec": canary.pod_spec(UNSCHEDULABLE)}

    def _homes(self, queue: str) -> int:
        half = self.namespaces // 2
        return half if queue == JOBS_QUEUE else self.namespaces - half


def flavor() -> JSON:
    return {"metadata": {"name": SIZING, "labels": SIZING_LABELS}}


def cluster_queue(name: str, names: QueueNames) -> JSON:
    queue = plain_queue(name, read_amounts(dict.fromkeys(_RESOURCES, _AMPLE if name == PROBE_QUEUE else 0)), SIZING)
    spec = replace(queue, namespace_selector={"matchLabels": names.enrollment_labels(name)}).spec()
    return {"metadata": {"name": name, "labels": SIZING_LABELS}, "spec": without_nulls(spec)}


def namespace(name: str, queue: str, names: QueueNames) -> JSON:
    """A scratch namespace for the backlog. Its role is its queue's name, which no shared queue selects."""
    return {"metadata": {"name": name, "labels": SIZING_LABELS | names.enrollment_labels(queue)}}


def local_queue(in_namespace: str, queue: str) -> JSON:
    return {"metadata": {"name": _LOCAL_QUEUE, "namespace": in_namespace}, "spec": {"clusterQueue": queue}}


def probe_job(canary: CanarySettings) -> JSON:
    return _queued_job("probe", PROBE_QUEUE, canary)


def trial_pod_metadata() -> JSON:
    return _queued("trial", PROBE_QUEUE)


def _namespace_name(queue: str, number: int) -> str:
    return f"{queue}-{number}"


def _queued(name: str, in_namespace: str) -> JSON:
    return {"name": name, "namespace": in_namespace, "labels": {QUEUE_LABEL: _LOCAL_QUEUE}}


def _queued_job(name: str, in_namespace: str, canary: CanarySettings) -> JSON:
    """A Job of the backlog. Like its Pods it suits no node, so that it takes no capacity even if it is admitted."""
    spec = plain_job(name, in_namespace, canary.pod_spec(UNSCHEDULABLE))["spec"]
    return {"kind": "Job", "metadata": _queued(name, in_namespace), "spec": spec | {"suspend": True}}
