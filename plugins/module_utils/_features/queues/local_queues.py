"""The LocalQueues of kueue_manifests."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from ..._base.errors import some_of
from ..._base.objects import JSON, labels_of
from ..._base.resources import LOCAL_QUEUE, NAMESPACE, Key
from ..._changes.closing import Closing, open_namespace
from ..._changes.enrollment.withdrawal import delete_local_queues
from ..._changes.queues.layout import Layout
from ..._changes.review.harms import Harm
from ..._changes.review.namespaces import capture_harms, queue_removal_harms, unclosed_move_harm
from ..._changes.review.verdict import Review
from ..._kube import Need, Writer
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE
from ..._kueue.local_queue import LocalQueue
from ..._records.closure import ClosedTo, is_marked
from ..._records.names import CLOSED_LABEL, SERVICES_LABEL, STANDING_LABEL
from ..._records.records import ClusterRecord
from ..._records.store import last_known_record


class ManifestQueues:
    """The LocalQueues that manifests add, redirect or remove."""

    def __init__(
        self, layout: Layout, record: ClusterRecord, found: Mapping[Key, JSON | None], leftovers: Mapping[Key, JSON]
    ) -> None:
        self._cluster, self._frameworks = layout.cluster, record.frameworks
        self._closing = Closing(layout.cluster)
        wanted = {key: manifest for key, manifest in layout.manifests.items() if key.resource is LOCAL_QUEUE}
        self._names = sorted({key.namespace or "" for key in wanted})
        self._namespaces = layout.cluster.get_many(NAMESPACE, self._names)
        self._managed = {
            name
            for name, namespace in self._namespaces.items()
            if record.is_external or labels_of(namespace).get(layout.declared.names.managed_label) == "true"
        }
        # A LocalQueue's ClusterQueue cannot change, so these are deleted and made again.
        self.redirected = {
            key: live
            for key, manifest in wanted.items()
            if (live := found[key])
            and LocalQueue.from_json(live).cluster_queue != LocalQueue.from_json(manifest).cluster_queue
        }
        self._removed = {key: obj for key, obj in leftovers.items() if key.resource is LOCAL_QUEUE}
        self.going = self.redirected | self._removed
        defaults = {
            key.namespace or "": key
            for key in wanted
            if key.name == DEFAULT_LOCAL_QUEUE and key.namespace in self._managed
        }
        self._left_closed = [
            name for name in defaults if labels_of(self._namespaces[name]).get(CLOSED_LABEL) == ClosedTo.UNQUEUED
        ]
        self._with_gap = [name for name, key in defaults.items() if key in self.redirected and self._must_queue(name)]
        self._undecided = [
            name
            for name, key in defaults.items()
            if not (found[key] or is_marked(self._namespaces[name]))
            and SERVICES_LABEL not in labels_of(self._namespaces[name])
        ]

    def note_harms(self, review: Review) -> None:
        if self._undecided:
            review.note(capture_harms(self._cluster, self._frameworks, (), self._undecided))
        if self._with_gap and not self._closing.is_possible:
            review.note([unclosed_move_harm(self._with_gap)])
        review.note(self._removal_harms())

    @property
    def needs(self) -> list[Need]:
        return self._closing.needs if self._to_close else []

    def warnings(self, listed: Mapping[str, Collection[str]]) -> Iterator[str]:
        known = self._managed.union(*listed.values())
        if ignored := [name for name in self._names if name not in known]:
            yield (
                f"kueue_manifests has a LocalQueue in {some_of(ignored)}, where work runs outside any quota. "
                "Add that namespace to kueue_namespaces."
            )

    @contextmanager
    def making_way(self, writer: Writer, review: Review) -> Iterator[None]:
        """Delete the LocalQueues that go or are redirected, around the writing of those that are wanted."""
        if self._removed:
            delete_local_queues(writer, self._removed.values(), lambda: review.conclude(self._removal_harms()))
        for name in (name for name in self._names if name not in self._namespaces):
            writer.reconcile(NAMESPACE, name, None, lambda _live: {})
        if self._to_close:
            self._closing.install_policy(writer)
        for name in self._to_close:
            self._closing.close(writer, name, ClosedTo.UNQUEUED)
        for key, live in self.redirected.items():
            writer.reconcile(*key, None, live)
        yield
        for name in {*self._to_close, *self._left_closed}:
            open_namespace(writer, name)

    @property
    def _to_close(self) -> list[str]:
        return self._with_gap if self._with_gap and self._closing.is_possible else []

    def _must_queue(self, name: str) -> bool:
        deployment = labels_of(self._namespaces[name]).get(STANDING_LABEL)
        record = last_known_record(self._cluster, deployment) if deployment else None
        return record is None or record.admission_enabled

    def _removal_harms(self) -> Iterator[Harm]:
        if places := {(key.namespace or "", key.name) for key in self._removed}:
            yield from queue_removal_harms(self._cluster, places)
