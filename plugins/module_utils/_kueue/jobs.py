"""An object of any kind that Kueue manages, cut down to what bears on its admission."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from .._base.objects import JSON, annotations_of, condition_of, dig, labels_of, name_of, namespace_of, uid_of
from .._base.resources import DAEMON_SET, REPLICA_SET
from .demand import Outline, outline_of, topology_request
from .kinds import DEPLOYMENT, JOB, KINDS, POD, STATEFUL_SET, JobKind
from .labels import (
    KUEUE_MANAGED_LABEL,
    MIN_PARALLELISM_ANNOTATION,
    POD_FINALIZER,
    POD_GROUP_KEY,
    POD_GROUP_SIZE_ANNOTATION,
    POD_SET_LABEL,
    PREBUILT_WORKLOAD_KEY,
    PRIORITY_CLASS_LABEL,
    QUEUE_LABEL,
    SUSPENDING_PARENT_ANNOTATION,
)
from .workloads import Owner, Workload, owners_of

_NO_PODS = outline_of([])
# A reason that is about nodes starts with their number.
_BEFORE_ANY_NODE = re.compile(r"0/\d+ nodes are available: (\D.*?)\.( |$)")
ON_A_NODE = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"
"""A field selector for the Pods that take up room."""


class GenericJob(NamedTuple):
    """A Job, a Pod, a service or any other object of a JobKind. The name is Kueue's own for that."""

    kind: str
    namespace: str
    name: str
    uid: str
    created: str
    owners: tuple[Owner, ...] = ()
    local_queue: str | None = None
    priority_class: str | None = None
    pod_priority_class: str | None = None
    is_suspended: bool = False
    finalizing_since: str | None = None
    """When it was deleted, if Kueue's finalizer still keeps it."""
    template_hash: str = ""
    pod_group: str | None = None
    pod_group_size: int = 0
    pod_count: int | None = None
    """How many Pods run at once. Like `outline`, that is known only for a kind that has one pod template."""
    has_all_pods_ready: bool = False
    """Whether all the Pods that it has are ready. With `runs_in_full`, it also has all that it should."""
    runs_in_full: bool = False
    outline: Outline = _NO_PODS
    prebuilt_workload: str | None = None

    @classmethod
    def of(cls, kind: JobKind, raw: JSON) -> Self:
        labels, annotations, status = labels_of(raw), annotations_of(raw), raw.get("status") or {}
        template, is_suspended = kind.template_of(raw), kind.is_suspended(raw)
        if kind is STATEFUL_SET and POD_GROUP_KEY in labels_of(template):
            # Its Pods are in a group with those of others, and they alone have the queue's labels.
            labels = labels_of(template) | labels
        count = kind.pod_count(raw) if template else None
        pod_sets = (
            [{"count": count, "template": template, "topologyRequest": topology_request(template)}] if template else []
        )
        if kind is JOB and (fewest := annotations.get(MIN_PARALLELISM_ANNOTATION, "")).isdecimal():
            pod_sets = [each | {"minCount": int(fewest)} for each in pod_sets]
        ready = status.get("ready", status.get("readyReplicas", 0))
        are_ready = not is_suspended and count is not None and 0 < ready >= status.get("active", count)
        group_size = annotations.get(POD_GROUP_SIZE_ANNOTATION, "")
        return cls(
            kind=kind.kind,
            namespace=namespace_of(raw),
            name=name_of(raw),
            uid=uid_of(raw),
            created=raw["metadata"]["creationTimestamp"],
            owners=owners_of(raw),
            local_queue=labels.get(QUEUE_LABEL),
            priority_class=labels.get(PRIORITY_CLASS_LABEL),
            pod_priority_class=dig(template, "spec", "priorityClassName"),
            is_suspended=is_suspended,
            finalizing_since=raw["metadata"].get("deletionTimestamp") if _has_finalizer(raw) else None,
            template_hash=labels.get("pod-template-hash", ""),
            pod_group=(annotations | labels).get(POD_GROUP_KEY) if kind in (POD, STATEFUL_SET) else None,
            pod_group_size=int(group_size) if group_size.isdecimal() else 0,
            pod_count=count,
            has_all_pods_ready=are_ready,
            runs_in_full=are_ready and ready + status.get("succeeded", 0) >= count,
            outline=outline_of(pod_sets),
            prebuilt_workload=(labels | annotations).get(PREBUILT_WORKLOAD_KEY),
        )

    @classmethod
    def of_metadata(cls, kind: JobKind, raw: JSON) -> Self:
        """The job of an object that was listed without its spec: what it is called, and what it is a part of."""
        return cls(
            kind=kind.kind,
            namespace=namespace_of(raw),
            name=name_of(raw),
            uid=uid_of(raw),
            created=raw["metadata"]["creationTimestamp"],
            owners=owners_of(raw),
            template_hash=labels_of(raw).get("pod-template-hash", ""),
            pod_group=pod_group_of(raw) if kind is POD else None,
        )

    @classmethod
    def owning(cls, workload: Workload) -> Self:
        """The job of a Workload, as far as the Workload alone tells."""
        kind, name, uid = workload.owner
        return cls(kind, workload.namespace, name, uid, workload.created, local_queue=workload.local_queue)

    @property
    def source(self) -> tuple[str, str]:
        """The kind and name of what must be deleted to be rid of it. A service would replace its Pod."""
        service = next((owner for owner in self.owners if is_service_kind(owner.kind)), None)
        if self.kind != POD.kind or service is None:
            return self.kind, self.name
        if service.kind == REPLICA_SET.kind and self.template_hash:
            return DEPLOYMENT.kind, service.name.removesuffix(f"-{self.template_hash}")
        return service.kind, service.name

    @property
    def id(self) -> str:
        """The namespace/name by which the playbook jobs knows it: that of its source, or of its Pod group."""
        kind, name = self.source
        return f"{self.namespace}/{self.pod_group if kind == POD.kind and self.pod_group else name}"

    @property
    def maker(self) -> tuple[str, str]:
        """The kind and name of the Job or service that made this Pod, or else its own."""
        return next(((owner.kind, owner.name) for owner in self.owners if owner.kind == JOB.kind), self.source)

    def waits_for_kueue(self, pods: Iterable[JSON]) -> bool:
        """Whether Kueue holds it or its Pods back. A job without a queue can be suspended for reasons of its own."""
        is_kueues = self.local_queue is not None or self.kind == POD.kind
        return is_kueues and (self.is_suspended or any(map(POD.is_suspended, pods)))

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


def pod_group_of(pod: JSON) -> str | None:
    return (annotations_of(pod) | labels_of(pod)).get(POD_GROUP_KEY)


def is_service_kind(kind: str) -> bool:
    """Whether objects of that kind replace their Pods for ever."""
    return KINDS[kind].is_service if kind in KINDS else kind in (DAEMON_SET.kind, REPLICA_SET.kind)


def still_needs_kueue(kind: JobKind, obj: JSON) -> bool:
    """Whether it has yet to end, or is a Pod that has ended and still carries Kueue's finalizer."""
    return not kind.ending(obj) or _has_finalizer(obj)


def names_a_queue(obj: JSON) -> bool:
    """Whether the object has a queue label, or gives one to its Pods."""
    return QUEUE_LABEL in labels_of(obj) | labels_of(dig(obj, "spec", "template"))


def is_part_of_a_job(obj: JSON) -> bool:
    """Whether Kueue has marked the object, or its pod template, as belonging to work that it manages."""
    return any(
        POD_SET_LABEL in labels_of(each) or SUSPENDING_PARENT_ANNOTATION in annotations_of(each)
        for each in (obj, dig(obj, "spec", "template"))
    )


def never_ends(pod: JSON) -> bool:
    return bool(pod["spec"].get("restartPolicy") == "Always")


def is_kueues_pod(pod: JSON) -> bool:
    return labels_of(pod).get(KUEUE_MANAGED_LABEL) == "true" or POD.is_suspended(pod)


def is_unschedulable(pod: JSON) -> bool:
    return condition_of(pod, "PodScheduled").get("reason") == "Unschedulable"


def schedulers_words(pod: JSON) -> str:
    return str(condition_of(pod, "PodScheduled").get("message", "").partition(" preemption:")[0])


def own_obstacle(pod: JSON) -> str | None:
    """The scheduler's words, if it turns the Pod down before it looks at any node, as for a missing volume claim."""
    found = _BEFORE_ANY_NODE.match(schedulers_words(pod)) if is_unschedulable(pod) else None
    return found and found[1]


def _has_finalizer(obj: JSON) -> bool:
    return POD_FINALIZER in dig(obj, "metadata", "finalizers", default=())
