"""Follow owner references upwards. A TrainJob makes a JobSet, which makes Jobs, which make Pods."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from ..._base.objects import JSON, uid_of
from ..._kube import Cluster
from ..._kueue.kinds import KINDS, POD
from ..._kueue.workloads import Owner, owners_of
from ..kueue_api import is_served

# References can form a circle.
_MOST_GENERATIONS = 5


class Lineage:
    """A kind is listed only when a question gets as far as that kind, and then once."""

    def __init__(self, cluster: Cluster, namespaces: Collection[str] | None = None) -> None:
        self._cluster = cluster
        self._scope = namespaces
        self._owners: dict[str, dict[str, tuple[Owner, ...]]] = {}

    def ancestors(self, owners: Iterable[Owner]) -> Iterator[Owner]:
        """These owners, then theirs, and so on."""
        generation = [*owners]
        for _ in range(_MOST_GENERATIONS):
            yield from generation
            generation = [above for owner in generation for above in self._of_kind(owner.kind).get(owner.uid, ())]

    def _of_kind(self, name: str) -> dict[str, tuple[Owner, ...]]:
        kind = KINDS.get(name, POD)
        if kind is not POD and name not in self._owners:
            objects = (
                self._cluster.list_in(kind, self._scope, metadata_only=True) if is_served(self._cluster, kind) else ()
            )
            self._owners[name] = {uid_of(each): owners_of(each) for each in objects}
        return self._owners.get(name, {})


def by_maker(pods: Iterable[JSON], makers: Collection[str], lineage: Lineage) -> dict[str, list[JSON]]:
    """The Pods of each of these UIDs. A Pod can stand for itself."""
    found = defaultdict(list)
    for pod in pods:
        uids = chain([uid_of(pod)], (owner.uid for owner in lineage.ancestors(owners_of(pod))))
        if maker := next((uid for uid in uids if uid in makers), None):
            found[maker].append(pod)
    return found
