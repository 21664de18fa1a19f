"""Report each queue's budget and use, and on request who holds it and who waits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime

from ..._base.errors import InvalidInput, Refused, some_of
from ..._base.objects import JSON
from ..._site.queues.reads import count_work
from ..._site.work.listing import Backlog
from ..._site.work.snapshot import ClusterFacts
from ..._site.work.work import Entry
from .rules.tally import Tally


def queue_report(facts: ClusterFacts, names: list[str] | None = None) -> list[JSON]:
    """From the queues' status alone, unless that counts variants. Without names, the published ones."""
    return [
        queue | asdict(count_work(facts.cluster, facts.queues[queue["name"]])) for queue in _described(facts, names)
    ]


def detailed_report(
    facts: ClusterFacts, names: list[str] | None, top: int, keep: Callable[[Entry], None] = lambda _: None
) -> JSON:
    """`keep` is given each piece of work that is counted."""
    if top < 0:
        raise InvalidInput(f"top is {top}. Use 0 or more.")
    queues = _described(facts, names)
    tallies = {queue["name"]: Tally(facts.queues[queue["name"]].budget, top) for queue in queues}
    unqueued = Tally({}, top)
    for entry in Backlog(facts).stream():
        tally = tallies.get(entry.cluster_queue or "") if entry.cluster_queue in facts.queues else unqueued
        if tally:
            tally.add(entry)
            keep(entry)
    for queue in queues:
        if facts.queues[queue["name"]].is_concurrent:
            queue.update(asdict(tallies[queue["name"]].counts))
    now = datetime.now(UTC)
    return {
        "queues": [queue | tallies[queue["name"]].as_result(now) for queue in queues],
        "unqueued": unqueued.as_result(now),
        "controller_fault": facts.controller_fault,
    }


def _described(facts: ClusterFacts, names: list[str] | None) -> list[JSON]:
    partition_of = {name: partition for partition, name in facts.destinations.cluster_queues.items()}
    wanted = [*dict.fromkeys(names or partition_of)]
    if missing := [name for name in wanted if name not in facts.queues]:
        step = (
            f"It has {some_of(sorted(facts.queues)) or 'none'}."
            if names
            else "Run gatehouse.kueue.rollout for its owner."
        )
        raise Refused(f"This cluster has no ClusterQueue {some_of(missing)}. {step}")
    return [facts.queues[name].as_result() | {"partition": partition_of.get(name)} for name in wanted]
