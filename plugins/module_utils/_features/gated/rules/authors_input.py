"""Take from an author's manifest whatever could choose its queue, its project or its place in line."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ...._base.names import MANAGER
from ...._base.objects import JSON, dig
from ...._kueue.labels import is_kueue_key

_MICHELANGELO_PROJECT_LABEL = "ma/project-name"
# These ask for a topology within the flavor that Kueue picks, which is the author's business.
_TOPOLOGY_REQUEST = "kueue.x-k8s.io/podset-"
# A Job's selector rests on labels that are dropped, and another controller would not heed the gate.
_DISPATCHERS_FIELDS = ("suspend", "managedBy", "selector", "manualSelector")
_POD_PRIORITY_FIELDS = ("priorityClassName", "priority")


def is_reserved_key(key: str) -> bool:
    return is_kueue_key(key) or key.startswith(f"{MANAGER}/")


def names_a_project(key: str) -> bool:
    return key == _MICHELANGELO_PROJECT_LABEL


class AuthorsInput:
    """An author's definition, cleaned.

    `manifest` is what may go to the cluster, and `dropped` has the path of each thing that may not.
    """

    def __init__(self, definition: JSON, keep_labels: Collection[str], *, keep_pod_priority: bool) -> None:
        self.dropped: list[str] = []
        self._keep_labels = keep_labels
        self._keep_pod_priority = keep_pod_priority
        metadata = dig(definition, "metadata", default={})
        # An owner that Kueue manages would exempt the job from admission.
        self.dropped += [f"metadata.{key}" for key in ("ownerReferences", "finalizers") if metadata.get(key)]
        spec = self._without(definition["spec"], _DISPATCHERS_FIELDS, "spec")
        kept = {key: metadata[key] for key in ("labels", "annotations") if metadata.get(key)}
        self.manifest: JSON = {"metadata": self._cleaned(kept, "metadata"), "spec": self._cleaned(spec, "spec")}

    def _cleaned(self, value: Any, path: str) -> Any:
        """Drop the forbidden keys at any depth, since each kind and version nests its templates differently."""
        if isinstance(value, list):
            self.dropped += [f"{path}[{index}]" for index, item in enumerate(value) if _is_kueues_patch(item)]
            kept = [(index, item) for index, item in enumerate(value) if not _is_kueues_patch(item)]
            return [self._cleaned(item, f"{path}[{index}]") for index, item in kept]
        if not isinstance(value, dict):
            return value
        allowed = self._without(value, self._forbidden_keys(value, path), path)
        return {key: self._cleaned(item, f"{path}.{key}") for key, item in allowed.items()}

    def _forbidden_keys(self, mapping: JSON, path: str) -> Collection[str]:
        if path.endswith(".labels"):
            return mapping.keys() - self._keep_labels
        if path.endswith(".annotations"):
            steering = (str(key) for key in mapping if is_reserved_key(str(key)) or names_a_project(key))
            return {key for key in steering if not key.startswith(_TOPOLOGY_REQUEST)}
        return _POD_PRIORITY_FIELDS if "containers" in mapping and not self._keep_pod_priority else ()

    def _without(self, mapping: JSON, keys: Collection[str], path: str) -> JSON:
        self.dropped += [f"{path}.{key}" for key in mapping if key in keys]
        return {key: item for key, item in mapping.items() if key not in keys}


def _is_kueues_patch(item: object) -> bool:
    """Whether it is the entry of runtimePatches through which Kueue places a TrainJob."""
    return is_kueue_key(str(dig(item, "manager", default="")))
