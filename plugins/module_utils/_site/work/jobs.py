"""A Job, a service, a Pod or other work, cut down to what bears on its admission."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.objects import JSON, annotations_of, condition_of, dig, is_terminating, labels_of, name_of, namespace_of
from ..._kueue.demand import Outline, outline_of
from ..._kueue.labels import KUEUE_MANAGED_LABEL, PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ..._kueue.work_rules import is_unfinished
from ..._kueue.workloads import Owner, Workload, owners_of
from ..gated_mark import GATED_JOB_LABEL

ADMISSION_GATE = "kueue.x-k8s.io/admission"
# Kueue takes this one off once it has placed the Pod in the topology.
TOPOLOGY_GATE = "kueue.x-k8s.io/topology"
SERVICE_KINDS = frozenset(
    {"DaemonSet", "Deployment", "LeaderWorkerSet", "RayCluster", "RayService", "ReplicaSet", "StatefulSet"}
)
"""These never end by themselves."""

_POD_FINALIZER = "kueue.x-k8s.io/managed"
_NO_PODS = outline_of([])
_TOPOLOGY_REQUESTS = ("required", "preferred", "unconstrained")


@dataclass(frozen=True)
class Work:
    kind: str
    namespace: str
    name: str
    uid: str
    created: str
    owners: tuple[Owner, ...] = ()
    local_queue: str | None = None
    priority_class: str | None = None
    template_hash: str = ""
    is_suspended: bool = False
    is_finalizing: bool = False
    is_gated_job: bool = False
    pod_class: str | None = None
    pod_count: int | None = None
    """Known, like `outline`, only for a kind that has one pod template."""
    outline: Outline = _NO_PODS

    @classmethod
    def of(cls, kind: str, raw: JSON) -> Work:
        spec, labels = raw.get("spec") or {}, labels_of(raw)
        template = spec.get("template") or {}
        count = _pod_count(spec) if template.get("spec") else None
        return cls(
            kind=kind,
            namespace=namespace_of(raw),
            name=name_of(raw),
            uid=raw["metadata"]["uid"],
            created=raw["metadata"]["creationTimestamp"],
            owners=owners_of(raw),
            local_queue=labels.get(QUEUE_LABEL),
            priority_class=labels.get(PRIORITY_CLASS_LABEL),
            template_hash=labels.get("pod-template-hash", ""),
            is_suspended=bool(spec.get("suspend") or dig(spec, "runPolicy", "suspend")),
            is_finalizing=is_terminating(raw) and _has_finalizer(raw),
            is_gated_job=GATED_JOB_LABEL in labels,
            pod_class=dig(template, "spec", "priorityClassName"),
            pod_count=count,
            outline=_NO_PODS if count is None else outline_of([_pod_set(template, count)]),
        )

    @property
    def source(self) -> tuple[str, str]:
        """The kind and name of what must be deleted, since a service would replace its Pod."""
        service = next((owner for owner in self.owners if owner.kind in SERVICE_KINDS), None)
        if self.kind != "Pod" or service is None:
            return self.kind, self.name
        if service.kind == "ReplicaSet" and self.template_hash:
            return "Deployment", service.name.removesuffix(f"-{self.template_hash}")
        return service.kind, service.name

    def waits_for_kueue(self, pods: list[JSON]) -> bool:
        """A queue label alone does not show that: outside an enrolled namespace, such work simply runs."""
        return self.local_queue is not None and (self.is_suspended or any(map(is_gated_by_kueue, pods)))


def is_outstanding(kind: str, obj: JSON) -> bool:
    """A Pod that has ended still needs Kueue while it carries Kueue's finalizer."""
    return is_unfinished(kind, obj) or _has_finalizer(obj)


def scheduling_gates(pod: JSON) -> list[str]:
    return [gate["name"] for gate in dig(pod, "spec", "schedulingGates", default=())]


def is_gated_by_kueue(pod: JSON) -> bool:
    return ADMISSION_GATE in scheduling_gates(pod)


def is_kueues_pod(pod: JSON) -> bool:
    return labels_of(pod).get(KUEUE_MANAGED_LABEL) == "true" or is_gated_by_kueue(pod)


def is_unschedulable(pod: JSON) -> bool:
    return condition_of(pod, "PodScheduled").get("reason") == "Unschedulable"


def admission_state(workload: Workload | None) -> str:
    """Reserved but not yet admitted is still queued."""
    return "pending" if workload is None else "admitted" if workload.is_admitted else "queued"


def _has_finalizer(obj: JSON) -> bool:
    return _POD_FINALIZER in dig(obj, "metadata", "finalizers", default=())


def _pod_count(spec: JSON) -> int:
    parallelism: int = spec.get("parallelism", 1)
    at_once: int = min(parallelism, spec.get("completions", parallelism))
    return int(spec.get("replicas", at_once))


def _pod_set(template: JSON, count: int) -> JSON:
    """As its Workload would list it."""
    asked = annotations_of(template)
    keys = {kind: f"kueue.x-k8s.io/podset-{kind}-topology" for kind in _TOPOLOGY_REQUESTS}
    request = {kind: asked[key] for kind, key in keys.items() if key in asked}
    return {"count": count, "template": template, "topologyRequest": request}


def has_all_pods_ready(work: Work, raw: JSON) -> bool:
    """Then its Pods need not be read."""
    status = raw.get("status") or {}
    ready = status.get("ready", status.get("readyReplicas", 0))
    return not work.is_suspended and work.pod_count is not None and 0 < ready >= status.get("active", work.pod_count)
