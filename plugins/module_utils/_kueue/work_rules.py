"""Whether an object in a namespace is work that Kueue manages, or would."""

from __future__ import annotations

from dataclasses import dataclass

from .._base.objects import JSON, dig, labels_of, name_of, namespace_of
from .labels import KUEUE_MANAGED_LABEL, QUEUE_LABEL


@dataclass(frozen=True, order=True)
class Work:
    namespace: str
    kind: str
    name: str
    why: str

    @classmethod
    def of(cls, kind: str, obj: JSON, why: str) -> Work:
        return cls(namespace_of(obj), kind, name_of(obj), why)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name} ({self.why})"


def is_top_level(obj: JSON) -> bool:
    return not any(owner.get("controller") for owner in dig(obj, "metadata", "ownerReferences", default=[]))


def is_managed(kind: str, obj: JSON) -> bool:
    """A Pod that has an owner shows up as that owner, or as its Workload."""
    if kind == "Pod":
        return labels_of(obj).get(KUEUE_MANAGED_LABEL) == "true" and is_top_level(obj)
    return QUEUE_LABEL in labels_of(obj)
