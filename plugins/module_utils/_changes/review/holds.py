"""What holding a queue does to its work, and which holds a run may open without naming them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

from ..._base import remedies
from ..._base.errors import first_few, some_of
from ..._base.objects import grouped
from ..._live.work.work import Work
from ..._records.hold_mark import Hold
from ..._records.names import NO_REASON
from .harms import Harm


def eviction_cost(queue: str, holders: Collection[str]) -> str:
    return f"Holding {queue} evicts {some_of([*holders])}."


def service_warnings(queues: Collection[str], works: Iterable[Work]) -> Iterator[str]:
    """Warn of the services in queues that are about to be held, since each new Pod of a service is admitted anew."""
    services = (work for work in works if work.is_service and not work.is_idle and work.cluster_queue in queues)
    for queue, in_queue in grouped(services, lambda work: work.cluster_queue).items():
        yield (
            f"While ClusterQueue {queue} is held, a Pod of a service that is replaced will wait, so a restart, an "
            f"update or a lost node can take these down: {some_of(sorted({*map(str, in_queue)}))}."
        )


def unnamed_hold_harms(holds: Mapping[str, Hold], user: str, reason: str, owner: str | None) -> Iterator[Harm]:
    """Refuse to open queues that were not named, unless they all have one hold and it is the one that is meant."""
    by_hold = [*grouped(holds, lambda name: _occasion(holds[name])).values()]
    if not by_hold or (len(by_hold) == 1 and all(_is_meant(hold, user, reason) for hold in holds.values())):
        return
    described = [f"{some_of(names)} {'is' if len(names) == 1 else 'are'} {holds[names[0]]}." for names in by_hold]
    commands = [remedies.open_queue(",".join(names), owner) for names in by_hold]
    yield Harm(
        None,
        "Nothing was opened: no queue is named, and a hold may be for another reason. "
        + " ".join(first_few(described)),
        f"Name those that you mean: {' ; or: '.join(commands[:10])} ; the others stay held",
    )


def _occasion(hold: Hold) -> object:
    """What the holds of one occasion share: their reason, or if they have none, the run that made them."""
    return hold if hold.reason in (None, NO_REASON) else hold.reason


def _is_meant(hold: Hold, user: str, reason: str) -> bool:
    """Whether the run gives the hold's own reason, or else is by the user who made it and gives no other."""
    if NO_REASON in (reason, hold.reason):
        return hold.by == user
    return hold.reason == reason
