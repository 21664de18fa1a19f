"""Which LocalQueues go along when a namespace moves to another queue.

A LocalQueue's ClusterQueue cannot change, so each is deleted and made again. Running work keeps its Pods and its quota
in the old queue, and waiting work follows the name of its LocalQueue.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..._base.names import ours
from ..._base.objects import JSON, annotations_of, dig, labels_of, merged, name_of
from ..._kueue.local_queue import LocalQueue
from ..._records.applied_manifest import is_from_manifest
from ..._records.closure import MoveNote
from ..._records.names import MOVING_ANNOTATION, QueueNames, queue_key_of
from ..._records.records import PublishedQueues
from .rules import is_enrollments

_KEPT_METADATA = ("name", "labels", "annotations", "ownerReferences")


@dataclass(frozen=True)
class Move:
    """One namespace's way to the queue of `role`, from its start or from where a killed run stopped."""

    namespace: JSON
    live: Mapping[str, JSON]
    """Its LocalQueues, by name."""
    local_queue: str
    """The name of the LocalQueue that enrolling gives a namespace."""
    role: str
    published_queues: PublishedQueues

    @property
    def has_begun(self) -> bool:
        """Whether an earlier run has reviewed and started it. The first write changes the role."""
        return self._present_role == self.role

    @property
    def relabelled(self) -> JSON:
        return {"metadata": {"labels": {self.published_queues.names.role_label: self.role}}}

    @cached_property
    def note(self) -> MoveNote:
        """The LocalQueues that go along, as they were: ours, and anyone's that lead to the old queue."""
        noted = {name_of(queue): queue for queue in MoveNote.of(self.namespace).local_queues}
        own = [queue for queue in (self.live.get(self.local_queue), *noted.values()) if queue]
        old_queues = {self._queue_of_present_role, *map(_target_of, own)}
        following = {
            name: without_state(queue)
            for name, queue in self.live.items()
            if not is_from_manifest(queue) and (is_enrollments(queue) or _target_of(queue) in old_queues)
        }
        return MoveNote([*(noted | following).values()])

    @cached_property
    def remade(self) -> dict[str, JSON]:
        """The LocalQueues that do not lead to the new queue yet, as they will be."""
        target = self.published_queues.queue_of_role[self.role]

        def redirected(queue: JSON) -> JSON:
            metadata = ours() if name_of(queue) == self.local_queue else {}
            return merged(queue, {"metadata": metadata, "spec": {"clusterQueue": target}})

        queues = {name_of(queue): queue for queue in self.note.local_queues}
        return {name: redirected(queue) for name, queue in queues.items() if _target_of(self.live.get(name)) != target}

    def faults(self) -> Iterator[str]:
        for name in self.remade:
            if finalizers := dig(self.live.get(name), "metadata", "finalizers"):
                yield (
                    f"LocalQueue {name_of(self.namespace)}/{name} has the finalizer {finalizers[0]}, so it cannot be "
                    "made again for another queue. Have the finalizer's owner release it."
                )

    @property
    def _present_role(self) -> str:
        return labels_of(self.namespace).get(self.published_queues.names.role_label, "")

    @property
    def _queue_of_present_role(self) -> str:
        """The queue that the namespace's label names, which may have left the inventory."""
        role, published = self._present_role, self.published_queues
        return published.queue_of_role.get(role) or published.names.cluster_queue(queue_key_of(role))


def is_moving(namespace: JSON, role: str, names: QueueNames) -> bool:
    """Whether the namespace is enrolled with another role, or a killed run has left its move unfinished."""
    present_role = labels_of(namespace).get(names.role_label)
    return present_role not in (None, role) or MOVING_ANNOTATION in annotations_of(namespace)


def without_state(queue: JSON) -> JSON:
    """What it takes to make a LocalQueue again."""
    metadata = {key: value for key, value in queue["metadata"].items() if key in _KEPT_METADATA}
    return {"metadata": metadata, "spec": queue["spec"]}


def _target_of(queue: JSON | None) -> str:
    return LocalQueue.from_json(queue or {}).cluster_queue
