"""A LocalQueue: the way from a namespace to a ClusterQueue."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Self

from .._base.objects import JSON, condition_of, dig
from .cluster_queue import Counts, stop_policy
from .fields import unknown_fields

Place = tuple[str, str]
"""A LocalQueue's namespace and name."""


class LocalQueue(NamedTuple):
    """A LocalQueue in a cluster or in a manifest, cut down because a cluster can have two for each job."""

    namespace: str
    name: str
    cluster_queue: str
    stop_policy: str | None
    created: str | None
    counts: Counts
    has_status: bool
    """Whether Kueue has seen it."""
    why_inactive: str | None
    """Kueue's reason, if it says that the queue admits nothing."""
    unknown_fields: tuple[str, ...] = ()
    active_since: str | None = None

    @classmethod
    def from_json(cls, raw: JSON) -> Self:
        active = condition_of(raw, "Active")
        reason = active.get("message") or active.get("reason") or "Kueue gives no reason"
        return cls(
            namespace=dig(raw, "metadata", "namespace", default=""),
            name=dig(raw, "metadata", "name", default=""),
            cluster_queue=dig(raw, "spec", "clusterQueue", default=""),
            stop_policy=stop_policy(raw),
            created=dig(raw, "metadata", "creationTimestamp"),
            counts=Counts.in_status(raw),
            has_status=bool(raw.get("status")),
            why_inactive=reason if active.get("status") == "False" else None,
            unknown_fields=unknown_fields("LocalQueue", raw.get("spec") or {}),
            active_since=active.get("lastTransitionTime") if active.get("status") == "True" else None,
        )

    @property
    def place(self) -> Place:
        return self.namespace, self.name


class LocalQueues:
    """An index of LocalQueues, which says to which ClusterQueue the work of a namespace goes."""

    def __init__(self, objects: Iterable[JSON]) -> None:
        self._by_namespace: dict[str, dict[str, LocalQueue]] = {}
        for queue in map(LocalQueue.from_json, objects):
            self._by_namespace.setdefault(queue.namespace, {})[queue.name] = queue

    def __iter__(self) -> Iterator[LocalQueue]:
        return (queue for queues in self._by_namespace.values() for queue in queues.values())

    def after(self, changes: Mapping[Place, JSON | None]) -> Self:
        """Make the index as it will be, given each LocalQueue that changes, or None for one that goes."""
        index = type(self)(())
        written = (
            LocalQueue.from_json(raw)._replace(namespace=namespace, name=name)
            for (namespace, name), raw in changes.items()
            if raw
        )
        for queue in (*(each for each in self if each.place not in changes), *written):
            index._by_namespace.setdefault(queue.namespace, {})[queue.name] = queue
        return index

    @property
    def namespaces(self) -> list[str]:
        return sorted(self._by_namespace)

    def in_namespace(self, namespace: str) -> Mapping[str, LocalQueue]:
        """The LocalQueues of one namespace, by name."""
        return self._by_namespace.get(namespace, {})

    def get(self, namespace: str, name: str | None) -> LocalQueue | None:
        return self.in_namespace(namespace).get(name or "")

    def cluster_queue_of(self, namespace: str, name: str | None) -> str | None:
        queue = self.get(namespace, name)
        return queue.cluster_queue if queue else None

    def leading_to(self, cluster_queue: str) -> list[LocalQueue]:
        return [queue for queue in self if queue.cluster_queue == cluster_queue]
