"""What a survey sees of a cluster."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

from ...._base.amounts import Amounts
from ...._base.objects import JSON, annotations_of, dig, grouped, labels_of, name_of, namespace_of
from ...._base.resources import CLUSTER_QUEUE, CRON_JOB, LOCAL_QUEUE, Key, Resource
from ...._kueue.demand import pod_essentials
from ...._kueue.kinds import BUILT_IN_SERVICES, JOB, KINDS, POD
from ...._kueue.labels import QUEUE_LABEL, is_kueue_key
from ...._kueue.local_queue import LocalQueues
from ...._kueue.pods.charge import ChargeContext
from ...._kueue.pods.nodes import Supply
from ...._kueue.workloads import owners_of
from ...._live.controller.live_kueue import LiveKueue
from ...._records.records import ClusterRecord, DeploymentRecord
from ...._records.time_rules import TimeRules

SERVICE_KINDS = {kind.kind for kind in BUILT_IN_SERVICES}
_OPERATED_KINDS = {name for name, kind in KINDS.items() if not kind.is_service} - {JOB.kind, POD.kind}
# The API server gives every Pod these tolerations.
_ANY_PODS_TOLERATIONS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


@dataclass(frozen=True)
class SeenWork:
    """A CronJob, a Job, a service, or a Pod that none of those made."""

    kind: str
    namespace: str
    name: str
    body: JSON
    """The manifest of its shape, without a name."""
    local_queue: str | None = None
    has_ended: bool = False
    is_batch: bool = True
    """Whether it is the kind of work that a namespace is enrolled for. A chart's installation Job is not."""

    @classmethod
    def of(cls, resource: Resource, raw: JSON) -> Self:
        kind, job = (JOB, raw["spec"]["jobTemplate"]) if resource is CRON_JOB else (KINDS[resource.kind], raw)
        template = kind.template_of(job) or {}
        pod = _marks_of(template) | {"spec": _cut_down(template["spec"])}
        pods = kind.pod_count(job)
        count_field = "replicas" if kind.is_service else "parallelism"
        counts = {} if pods == 1 else {count_field: pods}
        is_operated = any(owner.kind in _OPERATED_KINDS for owner in owners_of(raw))
        runs_to_an_end = template["spec"].get("restartPolicy", "Always") != "Always"
        return cls(
            kind=resource.kind,
            namespace=namespace_of(raw),
            name=name_of(raw),
            body={"kind": kind.kind} | (pod if kind is POD else _marks_of(job) | {"spec": counts | {"template": pod}}),
            local_queue=(labels_of(template) | labels_of(job)).get(QUEUE_LABEL),
            has_ended=kind.ending(job) is not None,
            is_batch=(runs_to_an_end or is_operated) and "helm.sh/hook" not in annotations_of(raw),
        )

    @property
    def manifest(self) -> JSON:
        """The work as an entry of kueue_shapes."""
        metadata = {"name": self.name, "namespace": self.namespace} | self.body.get("metadata", {})
        return {"kind": self.body["kind"], "metadata": metadata, "spec": self.body["spec"]}

    @property
    def is_service(self) -> bool:
        return self.kind in SERVICE_KINDS

    @property
    def rank(self) -> tuple[bool, bool, str, str]:
        """The order among look-alikes, of which the first is shown: CronJobs, then work that runs, then the rest."""
        return self.kind != CRON_JOB.kind, self.has_ended, self.namespace, self.name

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class Load(NamedTuple):
    """What the Pods of one namespace on one node are charged, for its services or for the rest."""

    namespace: str
    node: str
    is_service: bool
    charge: Amounts


@dataclass(frozen=True)
class Seen:
    """All that a survey has read from one cluster."""

    deployment: str
    """The cluster's owner, or the host that is to become it."""
    namespaces: dict[str, JSON]
    supply: Supply
    work: list[SeenWork]
    """One of each set of look-alikes in a namespace, by rank."""
    loads: list[Load] = field(default_factory=list)
    critical: set[str] = field(default_factory=set)
    """The namespaces that have Pods of a system priority."""
    captured: dict[str, str] = field(default_factory=dict)
    """The work that enrolling would stop, by namespace. It is read only where there are no queues yet."""
    context: ChargeContext = field(default_factory=ChargeContext)
    objects: dict[Key, JSON] = field(default_factory=dict)
    """Kueue's configuration."""
    record: ClusterRecord = field(default_factory=ClusterRecord)
    toggle: DeploymentRecord | None = None
    time_rules: TimeRules = field(default_factory=TimeRules)
    their_kueue: LiveKueue | None = None
    has_kueue_api: bool = False

    @property
    def has_queues(self) -> bool:
        return any(key.resource is CLUSTER_QUEUE for key in self.objects)

    @cached_property
    def work_in(self) -> dict[str, list[SeenWork]]:
        return grouped(self.work, lambda work: work.namespace)

    @cached_property
    def local_queues(self) -> LocalQueues:
        return LocalQueues(self.objects_of(LOCAL_QUEUE))

    def objects_of(self, kind: Resource) -> Iterable[JSON]:
        return (obj for key, obj in self.objects.items() if key.resource is kind)


def _cut_down(spec: JSON) -> JSON:
    kept = pod_essentials(spec)
    node_affinity = dig(kept.pop("affinity", None), "nodeAffinity")
    tolerations = [each for each in kept.pop("tolerations", ()) if each.get("key") not in _ANY_PODS_TOLERATIONS]
    placement = {"affinity": node_affinity and {"nodeAffinity": node_affinity}, "tolerations": tolerations}
    return kept | {key: value for key, value in placement.items() if value}


def _marks_of(obj: JSON) -> JSON:
    """The annotations that ask Kueue for a topology or for partial admission."""
    endings = ("-topology", "/job-min-parallelism")
    marks = {key: value for key, value in annotations_of(obj).items() if is_kueue_key(key) and key.endswith(endings)}
    return {"metadata": {"annotations": marks}} if marks else {}
