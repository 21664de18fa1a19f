"""Ask the model of Kueue's scheduler what a change would start and preempt."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ..._base.objects import grouped
from ..._base.resources import CLUSTER_QUEUE, COHORT, WORKLOAD_PRIORITY_CLASS, Key
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.cohorts import way_up
from ..._kueue.scheduling.outcome import possible_outcomes
from ..._kueue.scheduling.preemption import within_reach
from ..._kueue.scheduling.queue_model import QueueModel
from ..._kueue.scheduling.workload_info import WorkloadInfo
from ..._kueue.workloads import Turn
from ..._live.work.scheduling import growth_info_of, queue_model_of, read_fair_strategies, workload_info_of
from ..._live.work.work import Work
from .fates import Cause, Event, Fate
from .queue_change import QueueChange

_BY_TIMING = "Kueue's choice depends on timing: what it tries first, and whose Pods stop first."
_ONE_BY_ONE = "Kueue gives Workloads their new priority one by one, and can preempt in between."
_NOT_WOKEN = "Kueue does not notice this change by itself. It acts when other work there next ends."
_TOO_MUCH = "There is too much preemption to work it out."
_PREEMPTION = Cause("work that waits can then preempt it", "Wait until that work has ended")
_MOST_MOMENTS = 12

_Foreseen = tuple[WorkloadInfo, Event, str | None]  # pylint: disable=unsupported-binary-operation
"""What happens to a Workload, and why that is not certain if it is not."""


def scheduled_fates(change: QueueChange, *, only_evictions: bool) -> Iterator[Fate]:
    """Yield the work that would or may start or be preempted.

    With `only_evictions`, queues that share no quota with one that preempts are left out, and so is their work.
    """
    preempting = {each.name for each in (*change.snapshot.queues.values(), *change.queues.values()) if each.preempts}
    if only_evictions and not preempting:
        return
    before, after = _model_after(change, 0), _model_after(change, len(change.steps))
    of_interest = _sharing_with(preempting, before, after) if only_evictions else {*before.queues, *after.queues}
    retried = _retried_queues(change, after) | change.mended | change.rerouted | _sharing_anew(change)
    differing = {name for name, queue in after.queues.items() if _differs(before.queues.get(name), queue)}
    reorders = bool(change.class_values or change.priorities or change.activity)
    if not (reorders or of_interest & _sharing_with(retried | differing, before, after)):
        return
    work_of, former_priority = _workloads_after(change)
    reordered = {info.cluster_queue for info in former_priority}
    noticed = {info.cluster_queue for info in former_priority if _notices_priority(work_of[info])}
    woken = _sharing_with(retried | noticed | _queues_with_new_activity(change), after)
    by_queue = grouped(work_of, lambda info: info.cluster_queue)
    for group in _groups((woken | differing | reordered) & of_interest, before, after):
        infos, last = [info for name in group for info in by_queue.get(name, ())], after.only(group)
        on_the_way = [_model_after(change, steps, group) for steps in _moments(change, last)] if infos else []
        foreseen = [*_foresee(on_the_way, last, infos, only_evictions=only_evictions, is_slow=change.is_slow)]
        evicted = {info for info, event, _doubt in foreseen if event is Event.EVICTED}
        meanwhile = _preempted_meanwhile(on_the_way, last, infos, former_priority) - evicted
        for info, event, doubt in (*foreseen, *((each, Event.EVICTED, _ONE_BY_ONE) for each in meanwhile)):
            why_open = doubt or (None if info.cluster_queue in woken else _NOT_WOKEN)
            yield Fate(work_of[info], event, _PREEMPTION if event is Event.EVICTED else None, why_open)


def _model_after(change: QueueChange, steps: int, names: Collection[str] | None = None) -> QueueModel:
    queues, cohorts = change.queues_after(steps, names), change.cohorts_after(steps)
    mended = change.mended & {key.name for key, _obj in change.steps[:steps]}
    if steps == len(change.steps):
        mended = change.mended
    return queue_model_of(change.snapshot, queues, cohorts, change.fair_strategies, mended, change.routes)


def _workloads_after(change: QueueChange) -> tuple[dict[WorkloadInfo, Work], dict[WorkloadInfo, int]]:
    """Describe each Workload as it will be. Returns their work, and the present priority of those that get another."""
    work_of, former_priority = {}, {}
    for work in change.keep_work():
        job, priority, workload = work.job, change.new_priority(work), change.workload_after(work)
        if workload and (info := workload_info_of(change.snapshot, workload, change.routes)):
            if priority is not None and priority != info.priority:
                info = _with_priority(info, priority)
                former_priority[info] = workload.priority
            work_of[info] = work
            if growth := growth_info_of(change.snapshot, workload, info, change.routes):
                work_of[growth if priority is None else _with_priority(growth, priority)] = work
        elif not work.workload and work.cluster_queue and priority is not None:
            # It has waited for a class that exists, and now gets a Workload.
            turn, demand = Turn(-priority, job.created, job.uid), change.snapshot.demand_of(job, None)
            info = WorkloadInfo(work.cluster_queue, turn, demand, job.namespace)
            work_of[info], former_priority[info] = work, priority
    return work_of, former_priority


def _queues_with_new_activity(change: QueueChange) -> set[str]:
    changing = (work for work in change.work if work.workload and work.workload.uid in change.activity)
    return {work.cluster_queue for work in changing if work.cluster_queue}


def _notices_priority(work: Work) -> bool:
    """Whether Kueue tries waiting work again when this gets another priority. Running work needs a class for that."""
    workload = work.workload
    return not (workload and work.holds_quota) or bool(workload.priority_class and not workload.has_pod_priority)


def _with_priority(info: WorkloadInfo, priority: int) -> WorkloadInfo:
    return replace(info, turn=info.turn._replace(minus_priority=-priority))


def _moments(change: QueueChange, after: QueueModel) -> list[int]:
    """The moments at which Kueue can see these queues partly changed, each as the number of steps made by then."""
    names = {name for queue in after.queues.values() for name in (queue.name, *queue.references)}
    moments = [
        made
        for made, (key, _obj) in enumerate(change.steps, 1)
        if key.name in names or key.resource in (COHORT, WORKLOAD_PRIORITY_CLASS)
    ][:-1]
    return moments[:: 1 + len(moments) // _MOST_MOMENTS]


def _foresee(
    on_the_way: Sequence[QueueModel],
    after: QueueModel,
    infos: list[WorkloadInfo],
    *,
    only_evictions: bool,
    is_slow: bool,
) -> Iterator[_Foreseen]:
    """Yield what happens to each Workload. That is certain if the model has all that it depends on, and runs agree."""
    models = (*on_the_way, after)
    gaps = {info: gap for model in models for info, gap in model.undetermined(infos).items()}
    yield from ((info, Event.STARTS, f"It {gap}.") for info, gap in gaps.items() if info.is_pending)
    yield from ((info, Event.EVICTED, f"It {gaps[info]}.") for info in _exposed(models, gaps))

    modelled = [each for each in infos if each not in gaps]
    waiting = [each for each in modelled if each.is_pending and any(model.can_ever_admit(each) for model in models)]
    exposed = _exposed(models, [*waiting, *(each for each in modelled if not each.is_pending)])
    if not modelled or (only_evictions and not exposed):
        return
    outcomes = possible_outcomes(on_the_way, after, modelled, is_slow=is_slow)
    if not outcomes:
        yield from ((each, Event.STARTS, _TOO_MUCH) for each in waiting)
        yield from ((each, Event.EVICTED, _TOO_MUCH) for each in exposed)
    for event, found in zip((Event.STARTS, Event.EVICTED), zip(*outcomes, strict=True), strict=False):
        always = frozenset.intersection(*found)
        yield from ((each, event, None if each in always else _BY_TIMING) for each in frozenset.union(*found))


def _exposed(models: Iterable[QueueModel], infos: Collection[WorkloadInfo]) -> set[WorkloadInfo]:
    return {each for model in models for each in within_reach(model.queues, infos)}


def _preempted_meanwhile(
    on_the_way: Sequence[QueueModel],
    after: QueueModel,
    infos: list[WorkloadInfo],
    former_priority: Mapping[WorkloadInfo, int],
) -> set[WorkloadInfo]:
    """Find what is preempted at the worst moment: waiting work has the higher of its priorities, the rest the lower."""

    def at_worst(info: WorkloadInfo) -> WorkloadInfo:
        choose = max if info.is_pending else min
        return _with_priority(info, choose(info.priority, former_priority[info])) if info in former_priority else info

    if sum(1 for each in infos if each in former_priority) <= 1:
        return set()
    original = {at_worst(each): each for each in infos}
    foreseen = _foresee(on_the_way, after, [*original], only_evictions=True, is_slow=False)
    return {original[info] for info, event, _doubt in foreseen if event is Event.EVICTED}


def _sharing_anew(change: QueueChange) -> set[str]:
    """Name the queues of all cohorts, if fair sharing changes."""
    if change.configuration is None or change.fair_strategies == read_fair_strategies(change.snapshot):
        return set()
    return {name for name, queue in change.queues.items() if queue.cohort}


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
