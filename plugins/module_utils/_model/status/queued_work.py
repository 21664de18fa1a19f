"""A Job, a service or a Pod, cut down to what bears on its admission."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime

from ..._json import JSON, dig
from ..incidents.managed_work import ADMISSION_GATE
from ..names import PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ..objects import condition_of, has_condition, labels_of, name_of, namespace_of


@dataclass(frozen=True)
class Work:
    """A Job or a StatefulSet."""

    kind: str
    namespace: str
    name: str
    uid: str
    created: str
    local_queue: str | None
    priority_class: str | None
    is_suspended: bool
    pod_spec: JSON
    pod_count: int

    @classmethod
    def of(cls, kind: str, raw: JSON) -> Work:
        spec, labels = raw["spec"], labels_of(raw)
        parallelism = spec.get("parallelism", 1)
        return cls(
            kind=kind,
            namespace=namespace_of(raw),
            name=name_of(raw),
            uid=raw["metadata"]["uid"],
            created=raw["metadata"]["creationTimestamp"],
            local_queue=labels.get(QUEUE_LABEL),
            priority_class=labels.get(PRIORITY_CLASS_LABEL),
            is_suspended=bool(spec.get("suspend")),
            pod_spec=spec["template"]["spec"],
            pod_count=spec.get("replicas", min(parallelism, spec.get("completions", parallelism))),
        )

    @property
    def pod_sets(self) -> list[JSON]:
        """As its Workload would list them."""
        return [{"count": self.pod_count, "template": {"spec": self.pod_spec}}]

    def waits_for_kueue(self, pods: list[JSON]) -> bool:
        """A queue label alone does not show that: outside an enrolled namespace, such work simply runs."""
        return self.local_queue is not None and (self.is_suspended or any(map(is_gated_by_kueue, pods)))


def scheduling_gates(pod: JSON) -> list[str]:
    return [gate["name"] for gate in dig(pod, "spec", "schedulingGates", default=())]


def is_gated_by_kueue(pod: JSON) -> bool:
    return ADMISSION_GATE in scheduling_gates(pod)


def is_unschedulable(pod: JSON) -> bool:
    return condition_of(pod, "PodScheduled").get("reason") == "Unschedulable"


def admission_state(workload: JSON | None) -> str:
    """Reserved but not yet admitted is still queued."""
    return "pending" if workload is None else "admitted" if has_condition(workload, "Admitted") else "queued"


def true_since(obj: JSON | None, condition: str) -> str | None:
    return condition_of(obj, condition).get("lastTransitionTime") if has_condition(obj, condition) else None


def seconds_since(timestamp: str, now: datetime | None = None) -> int:
    return max(0, int(((now or datetime.now(UTC)) - datetime.fromisoformat(timestamp)).total_seconds()))
