"""Whether work that a queue's present quota can never admit fits one that the rules over time will give it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from .._kueue.cluster_queue import ClusterQueue
from .._kueue.cohorts import Cohort
from .._kueue.demand import Demand
from .._kueue.fit import misfit
from .._records.timetable import Timetable


class Chance(NamedTuple):
    """A moment from which work fits, and what happens then, such as "the window nights opens"."""

    at: datetime
    event: str


class LaterQuotas:
    """A cluster's queues in each phase that is to come. They are worked out at the first question."""

    def __init__(
        self,
        timetable: Timetable,
        moment: datetime,
        queues: Mapping[str, ClusterQueue],
        read_cohorts: Callable[[], Iterable[Cohort]],
    ) -> None:
        self._timetable = timetable
        self._moment = moment
        self._queues = queues
        self._read_cohorts = read_cohorts
        self._chances: dict[tuple[str, Demand], Chance | None] = {}

    def first_chance(self, queue: str, demand: Demand) -> Chance | None:
        """When an empty queue could first admit the demand under other quotas than it has, or None if never."""
        if (queue, demand) not in self._chances:
            fitting = (chance for chance, queues in self._phases if not misfit(queues[queue], demand, if_empty=True))
            self._chances[queue, demand] = next(fitting, None)
        return self._chances[queue, demand]

    @cached_property
    def _phases(self) -> list[tuple[Chance, dict[str, ClusterQueue]]]:
        timetable, queues = self._timetable, self._queues
        if not timetable.rules.ordinary:
            return []
        cohorts = [*self._read_cohorts()] if any(queue.cohort for queue in queues.values()) else []
        # The present phase comes first, since the timekeeper may have yet to bring it about.
        phases = [(Chance(self._moment, "the timekeeper next runs"), timetable.phase_at(self._moment))]
        phases += [(Chance(at, timetable.event_at(at)), phase) for at, phase in timetable.later_phases(self._moment)]
        return [(chance, timetable.queues_in(phase, queues, cohorts)) for chance, phase in phases]
