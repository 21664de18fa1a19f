"""What a drain carries from one poll to the next.

Only a census proves "drained", but one piece of work that is still there proves "not yet". So a drain watches a few
pieces by name, and takes the next census when all of those have gone. A poll then costs the same under any backlog.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from ..._base import remedies
from ..._base.finding import Finding
from ..._base.objects import grouped
from ..._base.resources import WORKLOAD
from ..._kueue.causes import Cause
from ..._live.work.findings import deletion, job_of, live_jobs, named
from ..._live.work.work import Work

MOST_WATCHED = 20
# Work with one of these causes is in line for quota, or may be.
_IN_LINE = (
    Cause.WAITING_FOR_QUOTA,
    Cause.WAITING_IN_VAIN,
    Cause.WAITING_FOR_WINDOW,
    Cause.BEHIND_UNREADY_WORK,
    Cause.ROLLOUT_BLOCKED,
    Cause.QUEUE_STALLED,
    Cause.CONTROLLER_DOWN,
    Cause.UNKNOWN,
)


class Watched(NamedTuple):
    """A Workload, or a job that has none."""

    kind: str
    namespace: str
    name: str
    uid: str
    waits_in: str | None
    """The ClusterQueue, if nothing but quota keeps it waiting there."""

    @classmethod
    def of(cls, work: Work) -> Self:
        if (workload := work.workload) and not workload.is_finished:
            lacks_only_quota = work.cause in _IN_LINE and work.cause is not Cause.BEHIND_UNREADY_WORK
            queue = work.cluster_queue if lacks_only_quota else None
            return cls(WORKLOAD.kind, workload.namespace, workload.name, workload.uid, queue)
        return cls(work.job.kind, work.job.namespace, work.job.name, work.job.uid, None)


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


def worth_watching(work: Sequence[Work]) -> list[Watched]:
    """Choose the work to watch between two censuses.

    That is each queue's smallest waiting piece, which is the first to show a stall, and then what will be there
    longest.
    """
    waiting = grouped((each for each in work if each.cause in _IN_LINE), lambda each: each.cluster_queue)
    smallest = [
        min(pieces, key=lambda each: each.workload.size if each.workload else ()) for pieces in waiting.values()
    ]
    chosen = [*smallest, *sorted(work, key=_staying_power, reverse=True)[:MOST_WATCHED]]
    return [*dict.fromkeys(map(Watched.of, chosen))][:MOST_WATCHED]


def _staying_power(work: Work) -> tuple[bool, bool, int, str]:
    is_stuck = work.is_service or (work.finding is not None and work.finding.needs_someone)
    priority = work.workload.priority if work.workload else 0
    return is_stuck, work.cause in _IN_LINE, -priority, work.job.created


def is_or_may_be_running(work: Work) -> bool:
    """Whether it holds quota, or can get some without anyone's doing. A queue is idle without such work."""
    return work.holds_quota or work.cause in (None, Cause.NEW, *_IN_LINE)


def idle_findings(work: Sequence[Work], backlog: Sequence[Work], deployment: str) -> Iterator[Finding]:
    """What keeps the queues from becoming idle."""
    if next_in_turn := [each for each in work if each.cause in _IN_LINE]:
        what = f"In a queue that is not held, so it will start: {named(next_in_turn)}."
        yield Finding("queue_open", what, "hold the queues", remedies.playbook("hold", deployment))
    running = live_jobs(work)
    if needed := [each for each in backlog if each.cause is Cause.QUEUE_HELD and job_of(each) in running]:
        what = f"Running jobs cannot end, since their sandboxes wait in a held queue: {named(needed)}."
        command = remedies.open_queue(str(needed[0].cluster_queue), deployment)
        yield Finding("sandboxes_held", what, "open that queue", command)


def stray_findings(work: Sequence[Work], our_queues: Collection[str]) -> Iterator[Finding]:
    if strays := [each for each in work if each.cluster_queue in our_queues and not each.namespace.deployments]:
        yield Finding(
            "unknown_deployment",
            f"In the shared queues, but of no known deployment, so only a drain of the cluster waits for it: "
            f"{named(strays)}.",
            f"ask whoever runs that namespace, or {deletion(strays)}",
        )
