"""Bring the notices of a whole cluster up to date, within a limit of writes."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..._base.objects import JSON, merged, name_of, namespace_of, timestamp
from ..._base.resources import EVENT
from ..._base.stored import encode
from ..._kube import ApiError, Writer, concurrently, needs, require_permissions
from ..._kueue.causes import cause_result
from ..._kueue.jobs import GenericJob
from ..._kueue.local_queue import Place
from ..._live.work.forecasts import Forecasts, heeding_fault
from ..._live.work.work import Waiting, Work
from ..events import event_name, event_on
from .rules import NOTICE_ANNOTATION, NOTICE_LABEL, Explanation, NoticeMark, Urgency, urgency


class _Waiter(NamedTuple):
    job: GenericJob
    explanation: Explanation
    waiting: Waiting | None
    cause_result: JSON


class _Write(NamedTuple):
    """One Event to write, or without a mark to delete."""

    urgency: Urgency
    place: Place
    mark: NoticeMark | None = None

    @property
    def rank(self) -> tuple[Urgency, int]:
        return self.urgency, (self.mark and self.mark.position) or 0


class Notices:
    """Gathers the cluster's work as it streams by, and then writes the notices that are due."""

    def __init__(self, forecasts: Forecasts) -> None:
        self._forecasts = forecasts
        self._waiters: dict[Place, _Waiter] = {}
        self._started: set[Place] = set()

    def see(self, work: Work) -> None:
        """Take note of one piece of work. The caller passes all of it, and has explained what is not admitted."""
        place = work.job.namespace, event_name(work.job)
        if work.workload and work.workload.is_admitted and not work.workload.growth:
            self._started.add(place)
        elif work.finding and not work.is_idle:
            explanation = Explanation.of(work, work.finding)
            self._waiters[place] = _Waiter(work.job, explanation, work.waiting, cause_result(work.finding))

    def publish(self, writer: Writer, limit: int, warn: Callable[[str], None]) -> JSON:
        """Write the most urgent, and count them and the rest. A namespace that refuses its Event stops no other."""
        cluster = writer.cluster
        listed = cluster.list(EVENT, labels={NOTICE_LABEL: True}, metadata_only=True)
        present = {(namespace_of(each), name_of(each)): _slim(each) for each in listed}
        now = cluster.now()
        due = [*self._due(present, int(now.timestamp()))]
        chosen = heapq.nsmallest(limit, due, key=lambda each: each.rank)
        if chosen and not writer.check_mode:
            require_permissions(cluster, "publish why jobs wait", needs("get create patch delete", EVENT))
        quiet = writer.unreported()

        def write(each: _Write) -> str | None:
            namespace, name = each.place
            wanted = _event(self._waiters[each.place], each.mark, timestamp(now)) if each.mark else None
            try:
                quiet.reconcile(EVENT, name, namespace, wanted, present.get(each.place))
            except ApiError as error:
                return str(error)
            return None

        errors = [*filter(None, concurrently(write, chosen))]
        if errors:
            warn(f"{len(errors)} of the Events on waiting jobs could not be written. {errors[0]}")
        written = len(chosen) - len(errors)
        return {"waiting": len(self._waiters), "written": written, "left": len(due) - written}

    def _due(self, present: dict[Place, JSON], now: int) -> Iterator[_Write]:
        for place, waiter in self._waiters.items():
            forecast = heeding_fault(waiter.cause_result, self._forecasts.of(waiter.waiting))
            mark = waiter.explanation.marked(forecast, now)
            stored = NoticeMark.of(present[place]) if place in present else None
            if found := urgency(waiter.explanation.severity, mark, stored):
                yield _Write(found, place, mark)
        for place in present.keys() - self._waiters.keys():
            yield _Write(Urgency.MISLEADING if place in self._started else Urgency.LEFT_OVER, place)


def _slim(event: JSON) -> JSON:
    return {"metadata": {key: value for key, value in event["metadata"].items() if key != "managedFields"}}


def _event(waiter: _Waiter, mark: NoticeMark, at: str) -> JSON:
    explanation, is_warning = waiter.explanation, waiter.cause_result["fault"]
    event = event_on(waiter.job, explanation.reason, explanation.message(mark), at, is_warning=is_warning)
    marks = {"labels": {NOTICE_LABEL: "1"}, "annotations": {NOTICE_ANNOTATION: encode(mark)}}
    return merged(event, {"metadata": marks})
