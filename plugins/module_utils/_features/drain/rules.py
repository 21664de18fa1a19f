"""What a drain carries from one poll to the next.

Only a census proves "drained", but one piece of work that is still there proves "not yet". So a drain watches a few
pieces by name, and takes the next census when all of those have gone. A poll then costs the same under any backlog.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._kueue.cluster_queue import Queue
from ..._site.work.findings import ENDS_BY_ITSELF
from ..._site.work.managed_work import Remaining, State

MOST_WATCHED = 20


class Watched(NamedTuple):
    kind: str
    namespace: str
    name: str
    uid: str
    waits_in: str | None
    """The ClusterQueue, if nothing but quota keeps it waiting there."""

    @classmethod
    def of(cls, work: Remaining) -> Watched:
        if workload := work.workload:
            queue = work.cluster_queue if work.state is State.WAITING else None
            return cls("Workload", workload.namespace, workload.name, workload.uid, queue)
        return cls(work.subject.kind, work.subject.namespace, work.subject.name, work.subject.uid, None)


@dataclass
class Cursor:
    deadline: float
    watched: list[Watched] = field(default_factory=list)
    unwatched: int = 0
    announced: list[str] = field(default_factory=list)
    """The codes of the findings that were shown."""
    woken_for: list[str] = field(default_factory=list)
    """The UIDs of Workloads for which a queue was woken. One that still waits has another reason."""
    has_read: bool = False
    refused_since: float | None = None

    def __post_init__(self) -> None:
        # The way through JSON turns tuples into lists.
        self.watched = [Watched(*each) for each in self.watched]


def worth_watching(work: Sequence[Remaining]) -> list[Watched]:
    """Each queue's smallest waiting piece, which is the first to show a stall, and then what will be there longest."""
    smallest: dict[str | None, Remaining] = {}
    waiting = [(each.workload.size, each) for each in work if each.workload and each.state is State.WAITING]
    for _, each in sorted(waiting, key=lambda pair: pair[0]):
        smallest.setdefault(each.cluster_queue, each)
    chosen = [*smallest.values(), *sorted(work, key=_staying_power, reverse=True)[:MOST_WATCHED]]
    return [*dict.fromkeys(map(Watched.of, chosen))][:MOST_WATCHED]


def _staying_power(work: Remaining) -> tuple[bool, bool, int, str]:
    is_stuck = work.is_service or work.state not in ENDS_BY_ITSELF
    priority = work.workload.priority if work.workload else 0
    return is_stuck, work.state is State.WAITING, -priority, work.subject.created


def progress_line(left: int, running: int | None, queues: Collection[Queue]) -> str:
    """`running` is None if only some of the work was looked at."""
    ours = f"Up to {left} left." if running is None else f"{left} left, {running} running."
    return f"{ours} Queues: {'; '.join(map(str, queues))}." if queues else ours
