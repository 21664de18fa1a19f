"""Report each queue's budget and use, and on request who holds it and who waits."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from ..._base.errors import InvalidInput, Refused, some_of
from ..._base.objects import JSON
from ..._kueue.cluster_queue import ClusterQueue
from ..._site.queues.reads import count_work, read_all_queues
from ..._site.work.listing import backlog
from ..._site.work.snapshot import Snapshot
from .rules.queues import Charged, Tally, queue_result


def queue_report(snapshot: Snapshot, names: list[str] | None = None) -> list[JSON]:
    """From the queues' status alone, unless that counts variants. Without names, the published ones."""
    live = read_all_queues(snapshot.cluster)
    return [
        each | count_work(snapshot.cluster, live[each["name"]])._asdict() for each in _described(snapshot, live, names)
    ]


def detailed_report(
    snapshot: Snapshot, names: list[str] | None, top: int, keep: Callable[[Charged], None] = lambda _: None
) -> JSON:
    """`keep` is given each piece of work that is counted."""
    if top < 0:
        raise InvalidInput(f"top is {top}. Use 0 or more.")
    queues = _described(snapshot, snapshot.queues, names)
    tallies = {queue["name"]: Tally(snapshot.queues[queue["name"]].budget, top) for queue in queues}
    unqueued = Tally({}, top)
    for work in backlog(snapshot):
        if tally := tallies.get(work.cluster_queue or "") if work.cluster_queue in snapshot.queues else unqueued:
            charged = Charged(work, snapshot.requests_of(work))
            tally.add(charged)
            keep(charged)
    for queue in queues:
        if queue["concurrent_admission"]:
            queue.update(tallies[queue["name"]].counts._asdict())
    moment = datetime.now(UTC)
    preempts = any(tally.has_preempted for tally in tallies.values())
    holders = {uid: name for tally in tallies.values() if preempts for uid, name in tally.holder_names.items()}
    return {
        "queues": [queue | tallies[queue["name"]].as_result(moment, holders) for queue in queues],
        "unqueued": unqueued.as_result(moment, holders),
        "controller_fault": snapshot.controller_fault,
    }


def _described(snapshot: Snapshot, live: Mapping[str, ClusterQueue], names: list[str] | None) -> list[JSON]:
    partition_of = {name: partition for partition, name in snapshot.record.queues.cluster_queues.items()}
    wanted = [*dict.fromkeys(names or partition_of)]
    if missing := [name for name in wanted if name not in live]:
        step = f"It has {some_of(sorted(live)) or 'none'}." if names else "Run gatehouse.kueue.rollout for its owner."
        raise Refused(f"This cluster has no ClusterQueue {some_of(missing)}. {step}")
    return [queue_result(live[name]) | {"partition": partition_of.get(name)} for name in wanted]
