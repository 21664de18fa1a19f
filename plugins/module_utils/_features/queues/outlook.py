"""What would happen to the work that is there, if a change to the queues were made."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ..._base.objects import JSON, grouped
from ..._base.resources import CLUSTER_QUEUE, COHORT, Key
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.scheduling.outcome import possible_outcomes
from ..._kueue.scheduling.setting import Setting
from ..._kueue.scheduling.tickets import Ticket
from ..._site.work.scheduling import read_fair_strategies, setting_of, ticket_of
from ..._site.work.work import Work
from .change import QueueChange

_BY_TIMING = "Kueue's choice depends on timing: what it tries first, and whose Pods stop first."
_NOT_WOKEN = "Kueue does not notice this change by itself. It acts when other work there next ends."
_TOO_MUCH = "There is too much preemption to work it out."
_BACKS_OFF = "Evicted work there waits for its next try, and what it then meets is not worked out here."
_MOST_MOMENTS = 12
_STARTS, _PREEMPTED = "start", "be_preempted"

_Fate = tuple[Ticket, str, str | None]
"""What happens to a ticket, and why that is not certain if it is not."""


def outlook_of(change: QueueChange, *, shares_fairly: bool) -> JSON:
    """Lists of namespace/name. `shares_fairly` says that the rollout turns fair sharing on."""
    snapshot, last = change.snapshot, len(change.writes)
    strategies = read_fair_strategies(snapshot, turned_on=shares_fairly)

    def setting_after(writes: int, names: Collection[str] | None = None) -> Setting:
        queues, mended = change.queues_after(writes, names), change.mended if writes == last else ()
        return setting_of(snapshot, queues, change.cohorts_after(writes), strategies, mended)

    before, after = setting_after(0), setting_after(last)
    woken = _sharing_with(_written_queues(change, after) | change.mended, after)
    touched = woken | {name for name, queue in after.queues.items() if _differs(before.queues.get(name), queue)}
    works = [*change.work] if touched else []
    tickets = {ticket: work for work in works if work.workload and (ticket := ticket_of(snapshot, work.workload))}
    by_queue = grouped(tickets, lambda ticket: ticket.queue)

    names: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for group in _groups(touched, before, after):
        in_group = [ticket for name in group for ticket in by_queue.get(name, ())]
        on_the_way = (setting_after(writes, group) for writes in _moments(change, after.only(group)))
        for ticket, event, doubt in _fates(on_the_way, after.only(group), in_group):
            names[event, doubt or (None if ticket.queue in woken else _NOT_WOKEN)].append(_name(tickets[ticket]))
    doubts = sorted({doubt for _, doubt in names if doubt})
    return {
        **{f"would_{event}": sorted(names[event, None]) for event in (_STARTS, _PREEMPTED)},
        "would_strand": sorted(map(_name, filter(change.strands, works))),
        "undetermined": [
            {"why": doubt} | {f"may_{event}": sorted(names[event, doubt]) for event in (_STARTS, _PREEMPTED)}
            for doubt in doubts
        ],
    }


def _moments(change: QueueChange, after: Setting) -> list[int]:
    """How many writes are made at each moment when these queues are only partly changed."""
    names = {name for queue in after.queues.values() for name in (queue.name, *queue.references)}
    moments = [made for made, key in enumerate(change.writes, 1) if key.name in names or key.resource is COHORT][:-1]
    return moments[:: 1 + len(moments) // _MOST_MOMENTS]


def _fates(on_the_way: Iterable[Setting], after: Setting, tickets: list[Ticket]) -> Iterator[_Fate]:
    waiting = [each for each in tickets if each.held is None and after.considers(each)]
    doubt = after.not_modelled and f"It depends on {after.not_modelled}, which is not worked out here."
    if any(each.backs_off for each in waiting):
        doubt = _BACKS_OFF
    outcomes = () if doubt or not tickets else possible_outcomes([*on_the_way], after, tickets)
    if waiting and not outcomes:
        preempts = any(queue.preempts for queue in after.queues.values())
        yield from ((each, _STARTS, doubt or _TOO_MUCH) for each in waiting)
        yield from ((each, _PREEMPTED, doubt or _TOO_MUCH) for each in tickets if each.held and preempts)
    for event, found in zip((_STARTS, _PREEMPTED), zip(*outcomes, strict=True), strict=False):
        always = frozenset.intersection(*found)
        yield from ((each, event, None if each in always else _BY_TIMING) for each in frozenset.union(*found))


def _name(work: Work) -> str:
    return f"{work.job.namespace}/{work.job.name}"


def _written_queues(change: QueueChange, after: Setting) -> set[str]:
    """Kueue tries waiting work again when the spec of its ClusterQueue changes, or a Cohort above that."""
    queues, parents = change.snapshot.queues, {cohort.name: cohort.parent for cohort in after.cohorts}

    def root(cohort: str | None) -> str | None:
        return root(parents[cohort]) if cohort and parents.get(cohort) else cohort

    roots = {root(key.name) for key in change.writes if key.resource is COHORT}
    return {
        name
        for name in (name for tree in after.trees for name in tree)
        if root(after.queues[name].cohort) in roots
        or (change.writes.get(Key(CLUSTER_QUEUE, name)) and _spec(queues.get(name)) != after.queues[name].spec())
    }


def _spec(queue: ClusterQueue | None) -> JSON | None:
    return queue.spec() if queue else None


def _differs(before: ClusterQueue | None, after: ClusterQueue) -> bool:
    """Also if only its flavors do, or what it can borrow."""

    def outline(queue: ClusterQueue) -> object:
        return queue.spec(), [(quota.flavor.traits, quota.reach) for quota in queue.quotas]

    return before is None or outline(before) != outline(after)


def _sharing_with(names: Collection[str], *settings: Setting) -> set[str]:
    """These queues, and all that share quota with one of them in one of the settings."""
    trees = [{*tree} for setting in settings for tree in setting.trees]
    found = {*names}
    while more := {name for tree in trees if tree & found for name in tree} - found:
        found |= more
    return found


def _groups(names: set[str], *settings: Setting) -> Iterable[set[str]]:
    """Queues that bear on each other before or after the change, which are therefore worked out together."""
    while names:
        yield (group := _sharing_with([min(names)], *settings))
        names = names - group
