"""What a change does to one piece of work, and the harms and the plan's lists that follow from that."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import NamedTuple

from ..._base.errors import some_of
from ..._base.objects import JSON, grouped
from ..._live.work.work import Work
from .harms import Confirmation, Harm


class Event(Enum):
    STARTS = auto()
    EVICTED = auto()
    STRANDED = auto()


class Cause(NamedTuple):
    """Why work is evicted or stranded, as a clause that follows "because", and how to avoid that."""

    because: str
    instead: str


class Fate(NamedTuple):
    work: Work
    event: Event
    cause: Cause | None = None
    """The cause of a harm. Without one, the fate is only listed."""
    doubt: str | None = None
    """Why it is not certain, in whole sentences."""


def harms_of(fates: Collection[Fate]) -> Iterator[Harm]:
    """Make one harm of the fates that differ only in their work."""
    for (event, cause, doubt), alike in grouped(fates, lambda fate: (fate.event, fate.cause, fate.doubt)).items():
        if cause is None:
            continue
        names = some_of(sorted({str(fate.work) for fate in alike}))
        if event is Event.STRANDED:
            yield Harm(Confirmation.STRAND_WORK, f"{names} would be stranded, because {cause.because}.", cause.instead)
        elif doubt:
            what = f"{names} may be evicted, because {cause.because}. {doubt}"
            yield Harm(Confirmation.EVICT_WORK, what, cause.instead)
        else:
            yield Harm(Confirmation.EVICT_WORK, f"{names} would be evicted, because {cause.because}.", cause.instead)


def as_outlook(fates: Collection[Fate]) -> JSON:
    """List the work as namespace/name, under the keys of the plan."""
    stranded = {fate.work.job.uid for fate in fates if fate.event is Event.STRANDED}
    possible = (fate for fate in fates if not (fate.event is Event.STARTS and fate.work.job.uid in stranded))
    by_kind = grouped(possible, lambda fate: (fate.event, fate.doubt))

    def names(event: Event, doubt: str | None = None) -> list[str]:
        return sorted({f"{fate.work.job.namespace}/{fate.work.job.name}" for fate in by_kind.get((event, doubt), ())})

    return {
        "would_start": names(Event.STARTS),
        "would_be_preempted": names(Event.EVICTED),
        "would_strand": names(Event.STRANDED),
        "undetermined": [
            {"why": doubt, "may_start": names(Event.STARTS, doubt), "may_be_preempted": names(Event.EVICTED, doubt)}
            for doubt in sorted({doubt for _event, doubt in by_kind if doubt})
        ],
    }
