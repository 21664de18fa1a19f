"""The LocalQueues of kueue_manifests."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ..._base.errors import some_of
from ..._base.objects import JSON, labels_of
from ..._base.resources import LOCAL_QUEUE, NAMESPACE, Key
from ..._changes.enrollment.namespace_work import require_nothing_captured
from ..._changes.queues.layout import Layout
from ..._kube.reconcile import Writer
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE
from ..._kueue.local_queue import LocalQueue
from ..._records.names import SERVICES_LABEL
from ..._records.records import ClusterRecord


class ManifestQueues:
    """The LocalQueues that manifests add, redirect or remove. The constructor checks that none captures work."""

    def __init__(
        self, layout: Layout, record: ClusterRecord, found: Mapping[Key, JSON | None], leftovers: Mapping[Key, JSON]
    ) -> None:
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
        self.going = self.redirected | {key: obj for key, obj in leftovers.items() if key.resource is LOCAL_QUEUE}
        defaulted = self._managed & {
            key.namespace for key in wanted if key.name == DEFAULT_LOCAL_QUEUE and not found[key]
        }
        if undecided := [name for name in defaulted if SERVICES_LABEL not in labels_of(self._namespaces[name])]:
            require_nothing_captured(layout.cluster, record.frameworks, (), undecided)

    def warnings(self, listed: Mapping[str, Collection[str]]) -> Iterator[str]:
        known = self._managed.union(*listed.values())
        if ignored := [name for name in self._names if name not in known]:
            yield (
                f"kueue_manifests has a LocalQueue in {some_of(ignored)}, where work runs outside any quota. "
                "Add that namespace to kueue_namespaces."
            )

    def create_namespaces(self, writer: Writer) -> None:
        for name in (name for name in self._names if name not in self._namespaces):
            writer.reconcile(NAMESPACE, name, None, lambda _live: {})
