"""Review what a change of Kueue's configuration, feature gates or chart values does to work."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..._base.errors import some_of
from ..._base.objects import dig
from ..._base.remedies import WITH_JOBS
from ..._base.resources import LIMIT_RANGE, RUNTIME_CLASS
from ..._inventory.controller.keys import HARMLESS_CONFIG, HARMLESS_GATES
from ..._kueue.demand import Demands, without_figures
from ..._kueue.fit import misfit
from ..._kueue.pods.charge import ChargeContext, KueueRules
from ..._kueue.versions import CONCURRENT_GATE, GATED_BY_GATE, NO_PODS_READY_GATE, TOPOLOGY_GATE
from ..._live.work.work import Work
from .controller_change import ControllerChange
from .controller_variables import absence_harms
from .fates import Cause, Event, Fate, as_outlook, harms_of
from .harms import Confirmation, Harm
from .integrations import addition_harms, escape_words, removal_harms, taken_over_fates
from .outlook import scheduled_fates
from .queue_change import QueueChange
from .verdict import Review

_CHARGES = tuple(f"resources.{key}" for key in ("excludeResourcePrefixes", "quotaCheckStrategy", "transformations"))
_RETENTION = "objectRetentionPolicies.workloads.afterDeactivatedByKueue"
_SELECTOR = "managedJobsNamespaceSelector"
_QUEUE_GATES = (CONCURRENT_GATE, GATED_BY_GATE, TOPOLOGY_GATE)
# The keys that have a rule, here or in integrations.py.
_RULED_CONFIG = (*_CHARGES, _RETENTION, _SELECTOR, "fairSharing", "integrations.frameworks", "waitForPodsReady")
_RULED_GATES = (*_QUEUE_GATES, NO_PODS_READY_GATE)

_SET_BACK = "Set that back until the work has ended"
_NO_RULE = "What this change of the controller does to work is undetermined."


def review_controller(change: ControllerChange, review: Review, warn: Callable[[str], None]) -> set[str]:
    """Tell the review what a change to the controller does. Returns the UIDs of the Workloads that it may evict.

    Work is read only if a key changes that is not harmless.
    """
    review.note([*removal_harms(change), *addition_harms(change), *absence_harms(change), *_deletion_harms(change)])
    if escape := escape_words(change):
        warn(escape)
    if change.changed_values is None:
        warn("Not checked with these credentials: what a change of kueue_controller_values would do.")
    rules = (taken_over_fates, _unready_fates, _recharged_fates, _deselected_fates, _gate_fates, _unruled_fates)
    fates = [fate for rule in rules for fate in rule(change)]
    if change.alters("fairSharing"):
        shared_anew = QueueChange(change.state.cluster, (), configuration=change.after.config)
        fates += scheduled_fates(shared_anew, only_evictions=not review.only_lists)
    review.note(harms_of(fates))
    review.foresee(as_outlook(fates))
    return {fate.work.workload.uid for fate in fates if fate.event is Event.EVICTED and fate.work.workload}


def _unruled_fates(change: ControllerChange) -> Iterator[Fate]:
    """A change that has no rule may evict any running work."""
    known_gates = (*HARMLESS_GATES, *_RULED_GATES)
    unruled = [
        *(f"kueue_controller_config.{key}" for key in change.changed_config((*HARMLESS_CONFIG, *_RULED_CONFIG))),
        *(f"kueue_controller_feature_gates.{gate}" for gate in change.changed_gates if gate not in known_gates),
        *(f"kueue_controller_values.{key}" for key in change.changed_values or ()),
        *(() if change.running else ["a configuration that cannot be read"]),
    ]
    if unruled:
        cause = Cause(f"of a change to {some_of(unruled)}", _SET_BACK)
        yield from (Fate(work, Event.EVICTED, cause, _NO_RULE) for work in change.running_work)


def _unready_fates(change: ControllerChange) -> Iterator[Fate]:
    """waitForPodsReady may evict what Kueue has not marked as ready. While that is off, Kueue marks nothing."""
    is_new = not change.before.waits_for_pods_ready or change.alters("waitForPodsReady")
    if change.after.waits_for_pods_ready and is_new:
        cause = Cause("waitForPodsReady is turned on or changes", _SET_BACK)
        for work in change.running_work:
            if work.workload and dig(work.workload.conditions, "PodsReady", "status") != "True":
                yield Fate(work, Event.EVICTED, cause, "It depends on whether Kueue sees the Pods ready in time.")


def _recharged_fates(change: ControllerChange) -> Iterator[Fate]:
    """Other charges can strand waiting work, or let it preempt. Running work keeps the quota that it has reserved."""
    if not change.alters(*_CHARGES):
        return
    cluster, queues = change.state.cluster, change.snapshot.queues
    classes, ranges = [*cluster.list(RUNTIME_CLASS)], [*cluster.list(LIMIT_RANGE)]
    before, after = (
        Demands(ChargeContext.from_json(KueueRules.of(each.version.text, each.config), classes, ranges))
        for each in (change.before, change.after)
    )
    cause = Cause("kueue_controller_config.resources changes what waiting work is charged", _SET_BACK)
    may_preempt = False
    for work in change.work:
        queue = queues.get(work.cluster_queue or "")
        if queue is None or work.holds_quota or work.is_idle:
            continue
        outline = without_figures((work.workload or work.job).outline)
        old, new = before.of(work.job.namespace, outline), after.of(work.job.namespace, outline)
        if not misfit(queue, new, if_empty=True):
            is_recharged = (old.requests, old.ignores_uncovered) != (new.requests, new.ignores_uncovered)
            may_preempt = may_preempt or (is_recharged and queue.preempts)
        elif not misfit(queue, old, if_empty=True):
            yield Fate(work, Event.STRANDED, cause)
    if may_preempt:
        doubt = "Whom it then preempts is not worked out here."
        yield from (Fate(work, Event.EVICTED, cause, doubt) for work in change.running_work)


def _deselected_fates(change: ControllerChange) -> Iterator[Fate]:
    """Kueue no longer starts the work of a namespace that its selector leaves out."""
    if not change.alters(_SELECTOR):
        return
    labels = change.snapshot.namespace_labels
    left = {name for name in labels if change.before.manages(labels[name]) and not change.after.manages(labels[name])}
    cause = Cause(f"Kueue's {_SELECTOR} would leave its namespace out", "Enrol that namespace first")
    yield from (Fate(work, Event.STRANDED, cause) for work in change.work if work.job.namespace in left)


def _gate_fates(change: ControllerChange) -> Iterator[Fate]:
    """A gate that is turned on or off bears on the queues whose work relies on it, and on no other."""
    for gate in (each for each in change.changed_gates if each in _QUEUE_GATES):
        queues = {work.cluster_queue for work in change.work if _relies_on(gate, work, change)}
        cause = Cause(f"its queue relies on the feature gate {gate}, which changes", _SET_BACK)
        for work in (each for each in change.work if each.cluster_queue in queues):
            if work.holds_quota:
                yield Fate(work, Event.EVICTED, cause, _NO_RULE)
            elif change.before.has_gate(gate) and _relies_on(gate, work, change):
                yield Fate(work, Event.STARTS, doubt=f"Without {gate}, Kueue ignores what holds that work back.")


def _relies_on(gate: str, work: Work, change: ControllerChange) -> bool:
    workload, queue = work.workload, change.snapshot.queues.get(work.cluster_queue or "")
    if gate == GATED_BY_GATE:
        return bool(workload and (workload.gates or change.snapshot.is_gated_job(workload.owner)))
    if gate == CONCURRENT_GATE:
        return bool(queue and queue.concurrent_admission)
    return bool(queue and any(flavor.has_topology for flavor in queue.flavors))


def _deletion_harms(change: ControllerChange) -> Iterator[Harm]:
    """Yield the harm of a retention policy under which Kueue deletes the jobs that it has deactivated."""
    if dig(change.after.config, *_RETENTION.split(".")) is None or not change.alters(_RETENTION):
        return
    doomed = [
        str(work)
        for work in change.work
        if work.workload and not work.workload.is_active and "DeactivatedDueTo" in (work.workload.eviction_reason or "")
    ]
    if doomed:
        what = f"With {_RETENTION}, Kueue would delete the jobs that it has deactivated: {some_of(sorted(doomed))}."
        yield Harm(Confirmation.REMOVE, what, f"First release or delete them {WITH_JOBS}")
