"""A change to a cluster's queues, routes or priorities that is yet to be made, and the work that it meets."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from ..._base.errors import raise_refusals
from ..._base.objects import JSON, labels_of, name_of
from ..._base.resources import (
    CLUSTER_QUEUE,
    COHORT,
    LOCAL_QUEUE,
    NAMESPACE,
    RESOURCE_FLAVOR,
    TOPOLOGY,
    WORKLOAD_PRIORITY_CLASS,
    Key,
    Resource,
)
from ..._inventory.controller.requirements import fair_strategies_of
from ..._inventory.declaration import cycle_fault
from ..._kube import Cluster
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.cohorts import Cohort, cycle_above, with_cohorts
from ..._kueue.fit import misfit
from ..._kueue.flavors import flavors_among
from ..._kueue.workloads import Workload
from ..._live.kueue_api import kueue_objects
from ..._live.later_quotas import LaterQuotas
from ..._live.work.listing import stream_work
from ..._live.work.scheduling import Routes, read_fair_strategies
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from ..._records.timetable import Timetable
from .rules import would_strand

_WRITES_IN_A_SECOND = 10

Step = tuple[Key, JSON | None]  # pylint: disable=unsupported-binary-operation
"""One write: an object as it will be, or None if it goes."""


class Timing(NamedTuple):
    """The rules over time before and after a change, and the moment for which it is made."""

    before: Timetable
    after: Timetable
    moment: datetime


class QueueChange:
    """The cluster before and after some writes. Each thing is read when it is first asked for."""

    def __init__(
        self,
        cluster: Cluster,
        steps: Iterable[Step],
        *,
        configuration: JSON | None = None,
        shares_fairly: bool = False,
        priorities: Mapping[str, int] | None = None,
        activity: Mapping[str, bool] | None = None,
        has_waits: bool = False,
        timing: Timing | None = None,
    ) -> None:
        """Describe a change by its writes, in their order. An object can be written more than once.

        `configuration` is Kueue's own, if that changes. `shares_fairly` says that fair sharing will be on in any case.
        `priorities` are the new ones of single Workloads, or of jobs without one, by UID. `activity` says by UID which
        Workloads become active, and which are deactivated or deleted. `has_waits` says that some writes wait until
        Kueue has seen others. Without `timing`, the recorded rules over time stay.
        """
        self.snapshot = Snapshot(cluster)
        self.steps: Sequence[Step] = [*steps]
        self.writes = dict(self.steps)
        self.configuration = configuration
        self.priorities = priorities or {}
        self.activity = activity or {}
        self.is_slow = has_waits or len(self.steps) >= _WRITES_IN_A_SECOND
        self.is_retimed = timing is not None and timing.before != timing.after
        self._timing = timing
        self._shares_fairly = shares_fairly
        self._live: dict[Resource, dict[str, JSON]] = {}
        self._kept_work: list[Work] | None = None

    @property
    def work(self) -> Iterable[Work]:
        """All work. It is streamed anew each time, unless `keep_work` has read it."""
        return stream_work(self.snapshot) if self._kept_work is None else self._kept_work

    def keep_work(self) -> list[Work]:
        self._kept_work = [*self.work]
        return self._kept_work

    def live(self, kind: Resource) -> dict[str, JSON]:
        """The objects of a kind without namespaces, as they are now."""
        if kind is CLUSTER_QUEUE:
            return {name: queue.live for name, queue in self.snapshot.queues.items()}
        if kind not in self._live:
            self._live[kind] = {name_of(each): each for each in kueue_objects(self.snapshot.cluster, kind)}
        return self._live[kind]

    def written(self, kind: Resource) -> dict[Key, JSON | None]:
        return {key: obj for key, obj in self.writes.items() if key.resource is kind}

    @cached_property
    def queues(self) -> dict[str, ClusterQueue]:
        """The queues as they will be."""
        return self.queues_after(len(self.steps))

    @cached_property
    def routes(self) -> Routes:
        """The LocalQueues and the namespaces' labels as they will be."""
        local_queues = {(key.namespace or "", key.name): obj for key, obj in self.written(LOCAL_QUEUE).items()}
        labels = {key.name: labels_of(obj) for key, obj in self.written(NAMESPACE).items()}
        return Routes(self.snapshot.local_queues.after(local_queues), self.snapshot.namespace_labels | labels)

    @cached_property
    def rerouted(self) -> set[str]:
        """The queues that get work by a LocalQueue that changes, or from a namespace that does."""
        namespaces = {key.name for key in self.written(NAMESPACE)}
        places = {(key.namespace, key.name) for key in self.written(LOCAL_QUEUE)}
        local_queues = self.routes.local_queues if namespaces or places else ()
        return {each.cluster_queue for each in local_queues if each.namespace in namespaces or each.place in places}

    @cached_property
    def redirects(self) -> bool:
        """Whether a LocalQueue that exists will lead to another ClusterQueue."""
        places = [(key.namespace or "", key.name) for key, obj in self.written(LOCAL_QUEUE).items() if obj]
        return any(
            self.snapshot.local_queues.cluster_queue_of(*place)
            not in (None, self.routes.local_queues.cluster_queue_of(*place))
            for place in places
        )

    def before_the_routes(self) -> QueueChange:
        """The part of the change that is made while all work still goes where it goes now."""
        steps = takewhile(lambda step: step[0].resource not in (NAMESPACE, LOCAL_QUEUE), self.steps)
        return QueueChange(self.snapshot.cluster, steps, shares_fairly=self._shares_fairly)

    @cached_property
    def fair_strategies(self) -> list[str]:
        """The preemption strategies of fair sharing as they will be."""
        if self.configuration is None:
            return read_fair_strategies(self.snapshot, turned_on=self._shares_fairly)
        return fair_strategies_of(self.configuration)

    @cached_property
    def class_values(self) -> dict[str, int]:
        """The WorkloadPriorityClasses that are new or get another value. Kueue passes that on to their Workloads."""
        values = {key.name: obj["value"] for key, obj in self.written(WORKLOAD_PRIORITY_CLASS).items() if obj}
        live = self.live(WORKLOAD_PRIORITY_CLASS) if values else {}
        return {name: value for name, value in values.items() if live.get(name, {}).get("value") != value}

    @cached_property
    def mended(self) -> set[str]:
        """The queues that are missing or not active, and that the change makes active."""
        written = {key.name for key in self.writes}
        return {
            name for name, queue in self.queues.items() if not queue.is_active and {name, *queue.references} & written
        }

    def new_priority(self, work: Work) -> int | None:
        """The priority that the change gives to the work, if it gives one."""
        subject = work.workload or work.job
        if subject.uid in self.priorities:
            return self.priorities[subject.uid]
        if work.workload and work.workload.has_pod_priority:
            return None
        return self.class_values.get(subject.priority_class or "")

    def workload_after(self, work: Work) -> Workload | None:
        """The work's Workload as the scheduler will see it. One that is deactivated or deleted is out of its sight."""
        workload = work.workload
        if workload is None or workload.uid not in self.activity:
            return workload
        conditions = {name: each for name, each in workload.conditions.items() if name != "Evicted"}
        return replace(workload, is_active=True, conditions=conditions) if self.activity[workload.uid] else None

    def queue_of(self, work: Work) -> str | None:
        """The ClusterQueue that the work will be in. What holds quota stays where it is."""
        if work.holds_quota:
            return work.cluster_queue
        return self.routes.local_queues.cluster_queue_of(work.job.namespace, (work.workload or work.job).local_queue)

    def queues_after(self, steps: int, names: Collection[str] | None = None) -> dict[str, ClusterQueue]:
        """The queues after that many of the steps. `names` picks some, and must hold all that share their quota."""
        flavors = flavors_among(self.after(steps, RESOURCE_FLAVOR).values(), self.after(steps, TOPOLOGY))
        raw = self.after(steps, CLUSTER_QUEUE)
        queues = {name: ClusterQueue.from_json(raw[name], flavors) for name in raw if names is None or name in names}
        return with_cohorts(queues, self.cohorts_after(steps))

    def cohorts_after(self, steps: int) -> list[Cohort]:
        return [*map(Cohort.from_json, self.after(steps, COHORT).values())]

    def after(self, steps: int, kind: Resource) -> Mapping[str, JSON]:
        """The objects of a kind without namespaces, after that many of the steps."""
        made = {key.name: obj for key, obj in self.steps[:steps] if key.resource is kind}
        return {name: obj for name, obj in (self.live(kind) | made).items() if obj}

    def require_no_cycle(self) -> None:
        cohorts = {cohort.name: cohort for cohort in self.cohorts_after(len(self.steps))}
        cycles = (cycle_above(key.name, cohorts) for key in self.written(COHORT))
        raise_refusals([cycle_fault(cycle) for cycle in cycles if cycle][:1])

    def strands(self, work: Work) -> bool:
        """Whether it waits, and could be admitted some day, but never after the change."""
        snapshot, namespace = self.snapshot, work.job.namespace
        before, after = snapshot.queues.get(work.cluster_queue or ""), self.queues.get(self.queue_of(work) or "")
        if work.holds_quota or work.is_idle or before is None or after is None:
            return False
        demand = snapshot.demand_of(work.job, work.workload)
        if not after.selects(self.routes.namespace_labels[namespace]):
            return before.selects(snapshot.namespace_labels[namespace]) and not misfit(before, demand, if_empty=True)
        if not misfit(after, demand, if_empty=True):
            return False
        later_before, later_after = self._later_quotas
        loses_a_chance = would_strand(before, after, demand) or later_before.first_chance(before.name, demand)
        return bool(loses_a_chance) and not later_after.first_chance(after.name, demand)

    @cached_property
    def _later_quotas(self) -> tuple[LaterQuotas, LaterQuotas]:
        """What the rules over time will give the queues, without the change and with it."""
        now, steps = datetime.now(UTC), len(self.steps)
        before, after, moment = self._timing or Timing(self.snapshot.timetable, self.snapshot.timetable, now)
        return (
            LaterQuotas(before, now, self.snapshot.queues, lambda: self.cohorts_after(0)),
            LaterQuotas(after, moment, self.queues, lambda: self.cohorts_after(steps)),
        )
