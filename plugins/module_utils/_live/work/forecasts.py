"""Each waiting Workload's place in its queue, and when it should start."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future
from functools import cached_property, lru_cache
from typing import NamedTuple

from ..._base.amounts import in_order
from ..._base.background import in_background
from ..._base.errors import ClusterError, Refused
from ..._base.objects import JSON, dig, grouped, uid_of
from ..._kueue.causes import Cause
from ..._kueue.demand import Demand
from ..._kueue.kinds import JOB
from ..._kueue.labels import QUEUE_LABEL
from ..._kueue.not_modelled import orders_by_usage
from ..._kueue.scheduling.forecast import DRAWN_STEPS, StartsIn, forecast
from ..._kueue.scheduling.queue_model import QueueModel
from ..._kueue.scheduling.run_times import FEWEST_RUNS, RunTime
from ..._kueue.scheduling.workload_info import WorkloadInfo
from ..._kueue.workloads import Running, Workload
from ..._records.store import read_timekeeper_record
from ..._records.timekeeper import TimekeeperRecord
from ..queues import read_cohorts
from .forecast_basis import Basis
from .forecast_horizon import Horizon
from .listing import stream_workloads
from .overruns import run_limit
from .scheduling import growth_info_of, queue_model_of, read_fair_strategies, seconds_at, workload_info_of
from .snapshot import Snapshot
from .work import Waiting

NOT_WAITING: JSON = {"position": None, "starts_in": None}
_NOT_IN_LINE = "It is not in line for quota, so there is nothing to go by."

_Likeness = tuple[object, ...]
"""The kind, the images and the requests of some work."""


class _Seen(NamedTuple):
    """What a forecast needs of an unfinished Workload, beyond what the scheduler does."""

    name: str
    job_uid: str | None
    likeness: _Likeness
    running: Running
    queue_limit: int | None
    """The max_run_time of its queue, if that applies to it."""


def no_forecast(basis: str) -> JSON:
    return _as_result(None, StartsIn(), basis)


def heeding_fault(explained: JSON, found: JSON) -> JSON:
    """Take the times out of a forecast if the model would start the work, and its cause says that Kueue does not."""
    is_stuck = explained.get("fault") and explained["cause"] != Cause.WAITING_FOR_QUOTA.published
    if is_stuck and any(dig(found, "starts_in", key) is not None for key in StartsIn._fields):
        return _as_result(found["position"], StartsIn(), "It does not start until its fault is mended.")
    return found


def add_forecasts(jobs: list[JSON], forecasts: Forecasts) -> None:
    """Add `position` and `starts_in` to the admission of each job and service. The basis names a read that failed."""
    failure = None
    for job in (each for whole in jobs for each in (whole, *whole.get("services", ())) if each["admission"]):
        admission = job["admission"]
        if admission["reserved_at"] or admission["state"] == "admitted":
            admission |= NOT_WAITING
        elif admission["state"] == "unknown":
            admission |= no_forecast("Whether it waits is unknown, since a read failed.")
        else:
            try:
                admission |= failure or heeding_fault(
                    admission, forecasts.of((job["namespace"], admission["workload"]))
                )
            except (ClusterError, Refused) as error:
                admission |= (failure := no_forecast(f"A forecast needs all the queues and their work. {error}"))


class Forecasts:
    """A cluster's forecasts. The first question reads the snapshot's Workloads, unless they came through `see`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._seen: dict[WorkloadInfo, _Seen] = {}
        self._finished: dict[tuple[str | None, _Likeness], list[float]] = defaultdict(list)
        self._likenesses: dict[_Likeness, _Likeness] = {}
        self._has_seen = False
        self._reading_deadlines: Future[dict[str, int | None]] | None = None

    def see(self, workload: Workload) -> None:
        """Take note of one Workload. The caller passes every Workload of the cluster, the finished ones too."""
        self._has_seen = True
        if run := workload.whole_run:
            began, ended = run
            for place in (workload.namespace, None):
                self._finished[place, self._likeness(workload)].append(seconds_at(ended) - seconds_at(began))
        elif info := workload_info_of(self._snapshot, workload):
            job_uid = workload.owner.uid if workload.owner.kind == JOB.kind else None
            limit = run_limit(self._snapshot.timetable.rules.limits.get(info.cluster_queue), workload)
            self._seen[info] = _Seen(workload.name, job_uid, self._likeness(workload), workload.running, limit)
            if job_uid and info.is_pending:
                self._deadlines()
            if workload.growth and (growth := growth_info_of(self._snapshot, workload, info)):
                # Like work does not say how long is left of a job that has run for a while with fewer Pods.
                self._seen[growth] = _Seen(workload.growth.name, job_uid, (), workload.running, limit)

    def of(self, waiting: Waiting | None) -> JSON:
        """Return the `position` and `starts_in` of waiting work."""
        if waiting is None:
            return NOT_WAITING
        namespace, workload = waiting
        found = workload and self._by_workload.get((namespace, workload))
        return _as_result(*found) if found else no_forecast(_NOT_IN_LINE)

    def _likeness(self, workload: Workload) -> _Likeness:
        """Say what the Workload is like. Thousands are alike, so equal likenesses are kept as one object."""
        demand = self._snapshot.demands.of(workload.namespace, workload.outline)
        likeness = workload.owner.kind, workload.running.images, _size(demand)
        return self._likenesses.setdefault(likeness, likeness)

    @cached_property
    def _by_workload(self) -> dict[tuple[str, str], tuple[int | None, StartsIn, str]]:
        if not self._has_seen:
            for workload in stream_workloads(self._snapshot):
                self.see(workload)
        by_queue, found = grouped(self._seen, lambda info: info.cluster_queue), {}
        with_waiting = {info.cluster_queue for info in self._seen if info.is_pending}
        if not with_waiting:
            return {}
        for tree in self._trees(with_waiting):
            infos = [info for name in tree.queues for info in by_queue.get(name, ())]
            gaps = tree.undetermined(infos)
            starts, basis = self._starts(tree, [each for each in infos if each not in gaps])
            horizon = Horizon.of(self._snapshot.timetable, tree.queues)
            for name, queue in tree.queues.items():
                waiting = sorted(
                    (each for each in by_queue.get(name, ()) if each.is_pending), key=lambda each: each.turn
                )
                for place, info in enumerate(waiting, 1):
                    start = starts.get(info)
                    position = None if orders_by_usage(queue) else place
                    words = f"When it starts {gaps[info]}." if info in gaps else basis.of(start)
                    found[info.namespace, self._seen[info].name] = (
                        position,
                        *horizon.applied_to(start or StartsIn(), words),
                    )
        return found

    def _trees(self, with_one_of: set[str]) -> Iterator[QueueModel]:
        snapshot = self._snapshot
        shares = any(quota.reach for queue in snapshot.queues.values() for quota in queue.quotas)
        cohorts = read_cohorts(snapshot.cluster) if shares else []
        model = queue_model_of(snapshot, snapshot.queues, cohorts, read_fair_strategies(snapshot) if shares else ())
        return (model.only(names) for names in model.trees if with_one_of.intersection(names))

    def _starts(self, tree: QueueModel, infos: list[WorkloadInfo]) -> tuple[dict[WorkloadInfo, StartsIn], Basis]:
        if self._snapshot.controller_fault:
            return {}, Basis(obstacle="Kueue's controller is down, so nothing starts.")
        run_times, now = {each: self._run_time(each) for each in infos}, time.time()
        its_steps = DRAWN_STEPS * len(infos) // len(self._seen)
        return forecast(tree, run_times, now, its_steps), Basis.among(run_times, now)

    def _run_time(self, info: WorkloadInfo) -> RunTime:
        """Gather its time limit and the run times of like work, from its own namespace if there are enough."""
        _name, job_uid, likeness, running, queue_limit = self._seen[info]
        like = self._history.get((info.namespace, likeness)) or self._history.get((None, likeness)) or ()
        limits = (running.limit, self._deadlines().result().get(job_uid) if job_uid else None)
        limit = min((each for each in limits if each is not None), default=math.inf)
        if queue_limit is not None and queue_limit < limit:
            return RunTime(like, queue_limit, running.grace_seconds + self._until_a_pass)
        return RunTime(like, limit, running.grace_seconds)

    @cached_property
    def _until_a_pass(self) -> int:
        """The most seconds for which work runs on past its queue's limit, until the timekeeper comes."""
        return 60 * (read_timekeeper_record(self._snapshot.cluster) or TimekeeperRecord()).minutes

    @cached_property
    def _history(self) -> dict[tuple[str | None, _Likeness], list[float]]:
        return {key: sorted(seconds) for key, seconds in self._finished.items() if len(seconds) >= FEWEST_RUNS}

    def _deadlines(self) -> Future[dict[str, int | None]]:
        """Start to read the Jobs' deadlines, unless that is under way. It runs beside the stream of Workloads."""
        self._reading_deadlines = self._reading_deadlines or in_background(_read_deadlines, self._snapshot)
        return self._reading_deadlines


def _read_deadlines(snapshot: Snapshot) -> dict[str, int | None]:
    """Read the activeDeadlineSeconds of each Job by its uid, since that limit is not on the Workload."""
    jobs = snapshot.cluster.list_in(JOB, snapshot.scope, {QUEUE_LABEL: True})
    return {uid_of(job): dig(job, "spec", "activeDeadlineSeconds") for job in jobs}


def _as_result(position: int | None, starts_in: StartsIn, basis: str) -> JSON:
    return {"position": position, "starts_in": starts_in._asdict() | {"basis": basis}}


@lru_cache(maxsize=1024)
def _size(demand: Demand) -> str:
    return str([(name, amount.value) for name, amount in in_order(demand.requests).items()])
