"""Report each queue's budget and use, and on request who holds it and who waits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from ..._base.errors import InvalidInput, Refused, some_of
from ..._base.objects import JSON, dig
from ..._kueue.cluster_queue import PROVISIONING_CONTROLLER, ClusterQueue
from ..._kueue.workloads import Workload
from ..._live.queues import count_work, read_queues
from ..._live.work.listing import backlog
from ..._live.work.snapshot import Snapshot
from ..._live.work.users import Users
from ..._records.names import RESTART_CONTROLLER
from .rules.queues import Charged, Tally, queue_result
from .rules.timetable import timetable_results

if TYPE_CHECKING:  # Importing the scheduler would slow every call of queue_info.
    from ..._live.work.forecasts import Forecasts

# These decide only which flavor work gets, or whose turn it is.
_UNDERSTOOD = {"flavorFungibility", "fairSharing"}


def queue_report(snapshot: Snapshot, names: list[str] | None = None, *, others: bool = False) -> JSON:
    """Report the queues from their status, unless that counts variants. `others` adds the unpublished ones."""
    live = read_queues(snapshot.cluster)
    found = _described(snapshot, live, names, others=others)
    for queue in found["queues"]:
        queue |= count_work(snapshot.cluster, live[queue["name"]])._asdict()
    return found


def detailed_report(
    snapshot: Snapshot,
    names: list[str] | None,
    top: int,
    *,
    others: bool = False,
    keep: Callable[[Charged], None] = lambda _: None,
    inspect: Callable[[Workload], None] = lambda _: None,
    forecasts: Forecasts | None = None,
    user_label: str = "",
) -> JSON:
    """Report the queues, with who holds their quota and who waits.

    `keep` is given each piece of work that is counted, and `inspect` each Workload. `forecasts` adds `next`, and
    `user_label` adds `users`.
    """

    def see(workload: Workload) -> None:
        inspect(workload)
        if forecasts:
            forecasts.see(workload)

    if top < 0:
        raise InvalidInput(f"top is {top}. Use 0 or more.")
    found = _described(snapshot, snapshot.queues, names, others=others)
    queues = found["queues"]
    tallies = {queue["name"]: Tally(snapshot.queues[queue["name"]].budgets, top) for queue in queues}
    unqueued, users = Tally({}, top), Users(snapshot, user_label)
    for work in backlog(snapshot, see):
        if tally := tallies.get(work.cluster_queue or "") if work.cluster_queue in snapshot.queues else unqueued:
            charged = Charged(work, snapshot.requests_of(work), users.name_of(work))
            tally.add(charged)
            keep(charged)
    moment = datetime.now(UTC)
    for queue in queues:
        if forecasts:
            first = tallies[queue["name"]].next_in_line
            queue["next"] = [each.as_result(moment) | forecasts.of(each.work.waiting) for each in first]
        queue["not_understood"] = [*_not_understood(snapshot, snapshot.queues[queue["name"]])]
        if user_label:
            queue.update(tallies[queue["name"]].users())
        if queue["concurrent_admission"]:
            queue.update(tallies[queue["name"]].counts._asdict())
    preempts = any(tally.has_preempted for tally in tallies.values())
    holders = {uid: name for tally in tallies.values() if preempts for uid, name in tally.holder_names.items()}
    return found | {
        "queues": [queue | tallies[queue["name"]].as_result(moment, holders) for queue in queues],
        "unqueued": unqueued.as_result(moment, holders),
        "controller_fault": snapshot.controller_fault,
    }


def _described(snapshot: Snapshot, live: Mapping[str, ClusterQueue], names: list[str] | None, *, others: bool) -> JSON:
    """Describe the queues that are asked for. A published one that is gone is named in `missing_queues`."""
    if names and (missing := [name for name in names if name not in live]):
        raise Refused(f"This cluster has no ClusterQueue {some_of(missing)}. It has {some_of(sorted(live)) or 'none'}.")
    # With neither published queues nor any others, the record's own error says what to do.
    published = snapshot.record.published_queues if live or others else snapshot.record.queues
    queue_key_of = {name: queue_key for queue_key, name in published.cluster_queues.items()} if published else {}
    wanted = dict.fromkeys(names or [*queue_key_of, *(sorted(live) if others or not published else ())])
    present = [name for name in wanted if name in live]
    timed = timetable_results(snapshot.timetable, present, datetime.now(UTC))
    return {
        "queues": [queue_result(live[name]) | timed[name] | {"partition": queue_key_of.get(name)} for name in present],
        "missing_queues": [name for name in wanted if name not in live],
    }


def _not_understood(snapshot: Snapshot, queue: ClusterQueue) -> Iterator[str]:
    """What bears on this queue's work, and is not worked out here."""
    for check in queue.checks:
        controller = dig(snapshot.checks, check.name, "spec", "controllerName")
        if controller not in (None, PROVISIONING_CONTROLLER, RESTART_CONTROLLER):
            yield f"what {controller} does for the check {check.name}"
    if devices := sorted(snapshot.rules.devices & queue.budget.keys()):
        yield f"how much {some_of(devices)} a claim takes, until Kueue has said so"
    if any(flavor.has_topology for flavor in queue.flavors):
        yield "where its topology has room now"
    yield from (f"spec.{key}" for key in sorted(queue.other_spec.keys() - _UNDERSTOOD))
