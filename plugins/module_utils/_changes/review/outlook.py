"""What would happen to the work that is there, if a change to the queues were made."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ..._base.objects import JSON, grouped
from ..._base.resources import CLUSTER_QUEUE, COHORT, Key
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.cohorts import way_up
from ..._kueue.scheduling.outcome import possible_outcomes
from ..._kueue.scheduling.queue_model import QueueModel
from ..._kueue.scheduling.workload_info import WorkloadInfo
from ..._live.work.scheduling import queue_model_of, read_fair_strategies, workload_info_of
from ..._live.work.work import Work
from .queue_change import QueueChange

_BY_TIMING = "Kueue's choice depends on timing: what it tries first, and whose Pods stop first."
_NOT_WOKEN = "Kueue does not notice this change by itself. It acts when other work there next ends."
_TOO_MUCH = "There is too much preemption to work it out."
_BACKS_OFF = "Evicted work there waits for its next try, and what it then meets is not worked out here."
_MOST_MOMENTS = 12
_STARTS, _PREEMPTED = "start", "be_preempted"

_Fate = tuple[WorkloadInfo, str, str | None]  # pylint: disable=unsupported-binary-operation
"""What happens to a Workload, and why that is not certain if it is not."""


def outlook_of(change: QueueChange, *, shares_fairly: bool) -> JSON:
    """List the work that would start, be preempted or be stranded, and that whose fate is open, as namespace/name.

    `shares_fairly` says that the rollout turns fair sharing on.
    """
    snapshot, last = change.snapshot, len(change.writes)
    strategies = read_fair_strategies(snapshot, turned_on=shares_fairly)

    def model_after(writes: int, names: Collection[str] | None = None) -> QueueModel:
        queues, mended = change.queues_after(writes, names), change.mended if writes == last else ()
        return queue_model_of(snapshot, queues, change.cohorts_after(writes), strategies, mended)

    before, after = model_after(0), model_after(last)
    woken = _sharing_with(_retried_queues(change, after) | change.mended, after)
    touched = woken | {name for name, queue in after.queues.items() if _differs(before.queues.get(name), queue)}
    works = [*change.work] if touched else []
    work_of = {info: work for work in works if work.workload and (info := workload_info_of(snapshot, work.workload))}
    by_queue = grouped(work_of, lambda info: info.cluster_queue)

    names: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for group in _groups(touched, before, after):
        in_group = [info for name in group for info in by_queue.get(name, ())]
        on_the_way = (model_after(writes, group) for writes in _moments(change, after.only(group)))
        for info, event, doubt in _fates(on_the_way, after.only(group), in_group):
            why_open = doubt or (None if info.cluster_queue in woken else _NOT_WOKEN)
            names[event, why_open].append(_name(work_of[info]))
    doubts = sorted({doubt for _work, doubt in names if doubt})
    return {
        **{f"would_{event}": sorted(names[event, None]) for event in (_STARTS, _PREEMPTED)},
        "would_strand": sorted(map(_name, filter(change.strands, works))),
        "undetermined": [
            {"why": doubt} | {f"may_{event}": sorted(names[event, doubt]) for event in (_STARTS, _PREEMPTED)}
            for doubt in doubts
        ],
    }


def _moments(change: QueueChange, after: QueueModel) -> list[int]:
    """The moments at which Kueue can see these queues partly changed, each as the number of writes made by then."""
    names = {name for queue in after.queues.values() for name in (queue.name, *queue.references)}
    moments = [made for made, key in enumerate(change.writes, 1) if key.name in names or key.resource is COHORT][:-1]
    return moments[:: 1 + len(moments) // _MOST_MOMENTS]


def _fates(on_the_way: Iterable[QueueModel], after: QueueModel, infos: list[WorkloadInfo]) -> Iterator[_Fate]:
    """Yield what happens to each Workload. That is certain if the model ran, and all its runs agree."""
    waiting = [each for each in infos if each.is_pending and after.can_ever_admit(each)]
    doubt = after.not_modelled and f"It depends on {after.not_modelled}, which is not worked out here."
    if any(each.backs_off for each in waiting):
        doubt = _BACKS_OFF
    outcomes = () if doubt or not infos else possible_outcomes([*on_the_way], after, infos)
    if waiting and not outcomes:
        preempts = any(queue.preempts for queue in after.queues.values())
        yield from ((each, _STARTS, doubt or _TOO_MUCH) for each in waiting)
        yield from ((each, _PREEMPTED, doubt or _TOO_MUCH) for each in infos if each.usage and preempts)
    for event, found in zip((_STARTS, _PREEMPTED), zip(*outcomes, strict=True), strict=False):
        always = frozenset.intersection(*found)
        yield from ((each, event, None if each in always else _BY_TIMING) for each in frozenset.union(*found))


def _name(work: Work) -> str:
    return f"{work.job.namespace}/{work.job.name}"


def _retried_queues(change: QueueChange, after: QueueModel) -> set[str]:
    """Name the queues whose waiting work Kueue tries again: their spec changes, or a Cohort in their tree does."""
    before, cohorts = change.snapshot.queues, {cohort.name: cohort for cohort in after.cohorts}
    roots = {way_up(key.name, cohorts)[-1] for key in change.writes if key.resource is COHORT}

    def is_retried(queue: ClusterQueue) -> bool:
        has_new_spec = queue.name not in before or before[queue.name].spec() != queue.spec()
        is_written = has_new_spec and Key(CLUSTER_QUEUE, queue.name) in change.writes
        return is_written or (queue.cohort is not None and way_up(queue.cohort, cohorts)[-1] in roots)

    return {name for tree in after.trees for name in tree if is_retried(after.queues[name])}


def _differs(before: ClusterQueue | None, after: ClusterQueue) -> bool:
    """Whether the queue changes in its spec, in the nodes of its flavors, or in what it can borrow."""

    def outline(queue: ClusterQueue) -> object:
        return queue.spec(), [(quota.flavor.traits, quota.reach) for quota in queue.quotas]

    return before is None or outline(before) != outline(after)


def _sharing_with(names: Collection[str], *models: QueueModel) -> set[str]:
    """These queues, and all that share quota with one of them in one of the models."""
    trees = [{*tree} for model in models for tree in model.trees]
    found = {*names}
    while more := {name for tree in trees if tree & found for name in tree} - found:
        found |= more
    return found


def _groups(names: set[str], *models: QueueModel) -> Iterable[set[str]]:
    """Queues that bear on each other before or after the change, which are therefore worked out together."""
    while names:
        yield (group := _sharing_with([min(names)], *models))
        names = names - group
