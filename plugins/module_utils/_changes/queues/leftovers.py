"""The objects that have left the declaration. What the collection made is deleted, and what it adopted is let go."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from ..._base.errors import some_of
from ..._base.names import MANAGED_BY_LABEL, ours
from ..._base.objects import JSON, is_terminating, name_of
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, Key, Resource
from ..._kube import Cluster, Read
from ..._kube.cluster import Labels, concurrently
from ..._kube.permissions import Need, needs
from ..._kube.reconcile import Writer
from ..._kueue.objects import CONFIGURATION, dependencies
from ..._live.queues import unrecorded_queues
from ..._records.applied_budget import APPLIED_ANNOTATION
from ..._records.applied_manifest import APPLIED_MANIFEST_ANNOTATION
from ..._records.names import MANIFEST_LABEL
from ..._records.origin import ORIGIN_ANNOTATION, is_adopted
from .layout import Layout

_UNMARKED = {
    "metadata": {
        "labels": dict.fromkeys((MANAGED_BY_LABEL, MANIFEST_LABEL)),
        "annotations": dict.fromkeys((APPLIED_ANNOTATION, APPLIED_MANIFEST_ANNOTATION, ORIGIN_ANNOTATION)),
    }
}


@dataclass(frozen=True)
class Leftovers:
    """The objects that have our marks, and that the declaration no longer has."""

    to_delete: dict[Key, JSON] = field(default_factory=dict)
    """Those that the collection made, and that nothing else uses. Users come first."""
    to_let_go: dict[Key, JSON] = field(default_factory=dict)
    """Those that it adopted, and all that they need. Users come last, so that a rerun still finds what they need."""

    @classmethod
    def find(cls, layout: Layout) -> Self:
        marked = _marked_objects(layout)
        spare = {key: obj for key, obj in marked.items() if key not in layout.objects}
        if not spare:
            return cls()
        kept = _with_dependencies((key for key, obj in spare.items() if is_adopted(obj)), spare)
        used = {key for key in layout.references if key.resource is not CLUSTER_QUEUE}
        for queue in layout.cluster.list(CLUSTER_QUEUE):
            if name_of(queue) not in layout.live and Key(CLUSTER_QUEUE, name_of(queue)) not in spare:
                used |= dependencies(CLUSTER_QUEUE, queue)
        staying = kept | _with_dependencies(used, marked)
        return cls(
            to_delete={key: obj for key, obj in spare.items() if key not in staying},
            to_let_go={key: spare[key] for key in reversed(spare) if key in kept},
        )

    @property
    def needs(self) -> list[Need]:
        deleting = needs("delete", *(key.resource for key in self.to_delete))
        return deleting + needs("patch", *(key.resource for key in self.to_let_go))

    def deletable_without(self, staying: Iterable[Key]) -> dict[Key, JSON]:
        """What is still to be deleted if some of the objects stay for now, with all that they need."""
        kept = _with_dependencies(staying, self.to_delete)
        return {key: obj for key, obj in self.to_delete.items() if key not in kept}

    def let_go(self, writer: Writer, warn: Callable[[str], None]) -> None:
        """Take our marks off the objects that are to be kept."""
        for key, obj in self.to_let_go.items():
            writer.reconcile(*key, lambda live: live and _UNMARKED, obj)
        if self.to_let_go:
            warn(
                f"The inventory no longer has {some_of([*map(str, reversed(self.to_let_go))])}. What was adopted is "
                "kept, with all that it needs, and is no longer managed. Delete it with kubectl if nobody wants it."
            )


def leftover_reads(cluster: Cluster) -> list[Read]:
    """What to prefetch for `Leftovers.find`."""
    return [partial(_list_marked, cluster, kind) for kind in CONFIGURATION]


def _list_marked(cluster: Cluster, kind: Resource) -> Iterator[JSON]:
    labels: Labels = {MANIFEST_LABEL: True} if kind is LOCAL_QUEUE else ours()["labels"]
    return cluster.list(kind, labels=labels)


def _marked_objects(layout: Layout) -> dict[Key, JSON]:
    """List the objects that have our marks, users first. Of the ClusterQueues, the retired and unrecorded ones."""

    def marked(kind: Resource) -> list[JSON]:
        if kind is CLUSTER_QUEUE:
            return [*(layout.retired | unrecorded_queues(layout.cluster, {*layout.live, *layout.retired})).values()]
        return [obj for obj in _list_marked(layout.cluster, kind) if not is_terminating(obj)]

    if not (layout.live or layout.retired):
        return {}
    return {
        Key(kind, name_of(obj), obj["metadata"].get("namespace")): obj
        for kind, objects in zip(CONFIGURATION, concurrently(marked, CONFIGURATION), strict=True)
        for obj in objects
    }


def _with_dependencies(keys: Iterable[Key], objects: Mapping[Key, JSON]) -> set[Key]:
    """These keys, and all that their objects depend on, directly or through others of these objects."""
    found: set[Key] = set()
    newest = {*keys}
    while newest:
        found |= newest
        newest = {each for key in newest & objects.keys() for each in dependencies(key.resource, objects[key])} - found
    return found
