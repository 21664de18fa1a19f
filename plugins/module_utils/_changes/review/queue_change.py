"""A change to a cluster's queues that is yet to be made, and the work that it meets."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import islice

from ..._base.errors import raise_refusals
from ..._base.objects import JSON, name_of
from ..._base.resources import CLUSTER_QUEUE, COHORT, RESOURCE_FLAVOR, TOPOLOGY, Key, Resource
from ..._inventory.declaration import cycle_fault
from ..._kube import Cluster
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.cohorts import Cohort, cycle_above, with_cohorts
from ..._kueue.fit import misfit
from ..._kueue.flavors import flavors_among
from ..._live.kueue_api import kueue_objects
from ..._live.work.listing import stream_work
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from .rules import would_strand


class QueueChange:
    def __init__(self, cluster: Cluster, writes: Mapping[Key, JSON | None], *, keep_work: bool = False) -> None:
        """Read the queues. `writes` has each object that changes, in order: as it will be, or None if it goes."""
        self.snapshot = Snapshot(cluster)
        self.writes = writes
        self._keep_work = keep_work
        self._live = {CLUSTER_QUEUE: {name: queue.live for name, queue in self.snapshot.queues.items()}}
        for kind in (COHORT, RESOURCE_FLAVOR, TOPOLOGY):
            self._live[kind] = {name_of(each): each for each in kueue_objects(cluster, kind)}

    @property
    def work(self) -> Iterable[Work]:
        """All work. It is streamed anew each time, unless `keep_work` asks to read it once and keep it."""
        return self._kept_work if self._keep_work else stream_work(self.snapshot)

    @cached_property
    def queues(self) -> dict[str, ClusterQueue]:
        """The queues as they will be."""
        return self.queues_after(len(self.writes))

    @cached_property
    def mended(self) -> set[str]:
        """The queues that are missing or not active, and that the change makes active."""
        written = {key.name for key in self.writes}
        return {
            name for name, queue in self.queues.items() if not queue.is_active and {name, *queue.references} & written
        }

    def queues_after(self, writes: int, names: Collection[str] | None = None) -> dict[str, ClusterQueue]:
        """The queues after that many of the writes. `names` picks some, and must hold all that share their quota."""
        flavors = flavors_among(self._after(writes, RESOURCE_FLAVOR).values(), self._after(writes, TOPOLOGY))
        raw = self._after(writes, CLUSTER_QUEUE)
        queues = {name: ClusterQueue.from_json(raw[name], flavors) for name in raw if names is None or name in names}
        return with_cohorts(queues, self.cohorts_after(writes))

    def cohorts_after(self, writes: int) -> list[Cohort]:
        return [*map(Cohort.from_json, self._after(writes, COHORT).values())]

    def require_no_cycle(self) -> None:
        cohorts = {cohort.name: cohort for cohort in self.cohorts_after(len(self.writes))}
        cycles = (cycle_above(key.name, cohorts) for key in self.writes if key.resource is COHORT)
        raise_refusals([cycle_fault(cycle) for cycle in cycles if cycle][:1])

    def strands(self, work: Work) -> bool:
        """Whether it waits, and could be admitted some day, but never after the change."""
        snapshot, name = self.snapshot, work.cluster_queue or ""
        if work.holds_quota or work.is_idle or name not in snapshot.queues or name not in self.queues:
            return False
        before, after, labels = snapshot.queues[name], self.queues[name], snapshot.namespace_labels[work.job.namespace]
        demand = snapshot.demand_of(work.job, work.workload)
        if before.namespace_selector != after.namespace_selector and not after.selects(labels):
            return before.selects(labels) and not misfit(before, demand, if_empty=True)
        return would_strand(before, after, demand)

    @cached_property
    def _kept_work(self) -> list[Work]:
        return [*stream_work(self.snapshot)]

    def _after(self, writes: int, kind: Resource) -> dict[str, JSON]:
        made = {key.name: obj for key, obj in islice(self.writes.items(), writes) if key.resource is kind}
        return {name: obj for name, obj in (self._live[kind] | made).items() if obj}
