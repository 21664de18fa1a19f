"""Look at who a change to a ClusterQueue would hurt, before it is made."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction

from ..._base.amounts import Amounts, as_strings, total
from ..._base.checks import did_you_mean
from ..._base.errors import raise_refusals, some_of
from ..._base.managed_fields import is_set_only_by_us
from ..._base.objects import JSON, dig, merged
from ..._base.patches import merge_patch
from ..._base.quantity import ZERO
from ..._base.remedies import WITH_JOBS
from ..._base.resources import CLUSTER_QUEUE, COHORT, PROVISIONING_REQUEST_CONFIG, RESOURCE_FLAVOR, Key
from ..._kueue.cluster_queue import ClusterQueue, Quota
from ..._kueue.cohorts import sharing_faults
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from ..._records.applied_budget import last_applied, sharing_spec
from ..._records.applied_manifest import applied_manifest
from ..._records.names import RESTART_CONTROLLER
from ..queues.layout import Layout
from .edits import field_edits, nominal_only, quota_edits, recorded_editors
from .harms import Confirmation, Harm
from .queue_change import QueueChange
from .rules import admitted_twice, excess, flavors_in_use, only_grows
from .verdict import Review

_MOST_HOLDERS = 20
# Of these kinds, kueue_queues leaves fields unset that a person may have a use for.
_EDITABLE = (CLUSTER_QUEUE, RESOURCE_FLAVOR, PROVISIONING_REQUEST_CONFIG)


def object_harms(layout: Layout, key: Key, live: JSON, wanted: JSON) -> Iterator[Harm]:
    """The harms that the live object alone shows: a lost edit, or reserved quota that is given out again."""
    patch = merge_patch(live, wanted)
    if not patch.keys() - {"metadata"}:
        return
    before, after = ClusterQueue.from_json(live), ClusterQueue.from_json(merged(live, patch))
    applied = last_applied(live)
    if manifest := applied_manifest(live):
        applied = ClusterQueue.from_json(manifest)
    if key in layout.manifests or key.resource in _EDITABLE:
        is_declared_queue = key.resource is CLUSTER_QUEUE and key not in layout.manifests
        passed_over = ["resourceGroups"]
        # A queue that kueue_queues takes over gets its selector, and the API server records that as one field.
        if is_declared_queue and (manifest or not applied or is_set_only_by_us(live, ("spec", "namespaceSelector"))):
            passed_over.append("namespaceSelector")
        known = manifest or {"spec": sharing_spec(applied) if applied else {}}
        replaceable = applied or (nominal_only(before) if is_declared_queue else ClusterQueue(key.name, ()))
        if edits := [*quota_edits(before, replaceable, after), *field_edits(live, wanted, known, passed_over)]:
            yield Harm(
                Confirmation.OVERWRITE_QUOTAS,
                f"Someone edited {key} by hand{recorded_editors(live, wanted)}: {'; '.join(edits)}.",
                f"Put their value into {_variable_of(layout, key)}",
                {"edits": edits},
            )
    if key.resource is CLUSTER_QUEUE:
        raise_refusals([*sharing_faults(after.groups, str(key), has_parent=after.cohort is not None)])
        yield from _counting_harms(layout, before, after, applied or before)


def _variable_of(layout: Layout, key: Key) -> str:
    if key in layout.declared.manifests:
        return "kueue_manifests"
    return "kueue_cohorts" if key.resource is COHORT else "kueue_queues"


def _counting_harms(layout: Layout, live: ClusterQueue, after: ClusterQueue, applied: ClusterQueue) -> Iterator[Harm]:
    name = live.name
    if in_use := [each for each in flavors_in_use(live) if each in applied.budgets and each not in after.budgets]:
        kept = "kueue_manifests with quotas of 0"
        if name in layout.wanted:
            in_use = [layout.declared_name(name, flavor) for flavor in in_use]
            nothing = ", ".join(f"{resource}: 0" for resource in live.budget)
            kept = f"kueue_queues as {{name: {in_use[0]}, budget: {{{nothing}}}}}"
        yield Harm(
            None,
            f"Work in ClusterQueue {name} holds quota in the flavor {some_of(in_use)}, and Kueue would lose count "
            "of it.",
            f"Keep it in {kept} until that work has ended",
        )
    elif twice := admitted_twice(live, after):
        amounts = " and ".join(f"{amount} of {resource}" for resource, amount in as_strings(twice).items())
        yield Harm(
            Confirmation.EXCEED_BUDGET,
            f"ClusterQueue {name} could admit {amounts} beyond its budget: running work stays counted in its "
            "old flavor, while a new one starts empty.",
            "Give the new flavors that much less for now, and move the rest with gatehouse.kueue.budgets as that work "
            "ends",
        )


def review_change(layout: Layout, change: QueueChange, review: Review, warn: Callable[[str], None]) -> list[JSON]:
    """Note what would hurt work, in any queue that shares a cohort too. Returns the excess over new budgets."""
    snapshot, queues_after = change.snapshot, change.queues
    shrinking = {}
    for name, before in snapshot.queues.items():
        after = queues_after.get(name, before)
        review.note(_shut_out(snapshot, before, after))
        review.note(_left_unopened(before, layout.wanted.get(name, after)))
        if change.is_retimed or not only_grows(before, after):
            shrinking[name] = after
    for warning in _cohorts_of_one(change):
        warn(warning)
    return _review_work(change, shrinking, review) if shrinking else []


def _cohorts_of_one(change: QueueChange) -> Iterator[str]:
    """Warn of a queue that joins a cohort in which it is alone, as it is after a typing mistake."""
    cohorts = change.cohorts_after(len(change.steps))
    named = [*(each.cohort for each in change.queues.values()), *(each.parent for each in cohorts)]
    members = Counter([*filter(None, named), *(each.name for each in cohorts if each.parent or each.groups)])
    for name, queue in change.queues.items():
        before = change.snapshot.queues.get(name)
        if queue.cohort and members[queue.cohort] == 1 and not (before and before.cohort == queue.cohort):
            others = sorted(members.keys() - {queue.cohort})
            advice = did_you_mean(queue.cohort, others, "Check the name.")
            yield f"ClusterQueue {name} is alone in the cohort {queue.cohort}, so it shares no quota. {advice}"


def _shut_out(snapshot: Snapshot, before: ClusterQueue, after: ClusterQueue) -> Iterator[Harm]:
    """The harm of a namespaceSelector that a queue's present users do not match, as can happen when it is adopted."""
    if before.namespace_selector == after.namespace_selector:
        return
    users = {
        each.namespace: snapshot.namespace_labels.get(each.namespace, {})
        for each in snapshot.local_queues.leading_to(after.name)
    }
    if shut_out := sorted(
        name for name, labels in users.items() if before.selects(labels) and not after.selects(labels)
    ):
        wanted = dig(after.namespace_selector, "matchLabels", default={})
        labels = " ".join(f"{key}={value}" for key, value in wanted.items()) or "that it selects"
        yield Harm(
            Confirmation.STRAND_WORK,
            f"With its new namespaceSelector, ClusterQueue {after.name} would admit nothing more from "
            f"{some_of(shut_out)}.",
            f"Give those namespaces the labels {labels}",
        )


def _left_unopened(live: ClusterQueue, wanted: ClusterQueue) -> Iterator[Harm]:
    gains_check = any(
        each.controller == RESTART_CONTROLLER and each.name not in live.references for each in wanted.checks
    )
    if gains_check and live.counts.pending:
        yield Harm(
            Confirmation.STRAND_WORK,
            f"With gated_jobs, ClusterQueue {live.name} would start only what gated_job opens, and "
            f"{live.counts.pending} Workloads wait there now.",
            "Let them run first",
        )


def _review_work(change: QueueChange, queues: Mapping[str, ClusterQueue], review: Review) -> list[JSON]:
    """Note the stranding of work that waits in these queues, given as they will be. Returns the excess over budgets."""
    holders: dict[tuple[str, str], list[tuple[Work, Amounts]]] = defaultdict(list)
    stranded = []
    for work in change.work:
        if (after := queues.get(work.cluster_queue or "")) is None:
            continue
        if work.workload and work.workload.reservation:
            for flavor, reserved in work.workload.reservation.by_flavor.items():
                holders[after.name, flavor].append((work, reserved))
        elif change.strands(work):
            stranded.append((work, change.snapshot.requests_of(work)))
    if stranded:
        described = [f"{work} ({', '.join(map(' '.join, as_strings(asked).items()))})" for work, asked in stranded]
        where = some_of(sorted({str(work.cluster_queue) for work, _requests in stranded}))
        what = f"With that budget, work that waits in {where} could never be admitted: {some_of(described)}."
        details = {"stranded": [_as_result(*each) for each in stranded]}
        review.note(
            [Harm(Confirmation.STRAND_WORK, what, f"Raise the budget or delete that work {WITH_JOBS}", details)]
        )
    reports = (
        _excess_report(queue, quota, holders[queue.name, quota.flavor.name])
        for queue in queues.values()
        for quota in queue.quotas
    )
    return [*filter(None, reports)]


def excess_warning(report: JSON) -> str:
    amounts = ", ".join(f"{amount} of {name}" for name, amount in report["excess"].items())
    holders = some_of([f"{each['kind']} {each['namespace']}/{each['name']}" for each in report["holders"]], 5)
    where = " in ".join(report[key] for key in ("flavor", "queue") if key in report)
    return (
        f"Admitted work holds {amounts} more than the new budget of {where}. New work "
        f"waits until enough has finished. The largest holders: {holders}."
    )


def _excess_report(queue: ClusterQueue, quota: Quota, holders: list[tuple[Work, Amounts]]) -> JSON | None:
    beyond = excess(total(reserved for _holder, reserved in holders), quota.nominal | queue.ceiling(quota))
    if not beyond:
        return None

    def share(holder: tuple[Work, Amounts]) -> Fraction:
        return max(holder[1].get(name, ZERO).value / amount.value for name, amount in beyond.items())

    biggest = sorted(filter(share, holders), key=share, reverse=True)[:_MOST_HOLDERS]
    where = {"queue": queue.name} | ({"flavor": quota.flavor.name} if len(queue.budgets) > 1 else {})
    return where | {"excess": as_strings(beyond), "holders": [_as_result(*holder) for holder in biggest]}


def _as_result(work: Work, requests: Amounts) -> JSON:
    job = work.job
    return {"namespace": job.namespace, "kind": job.kind, "name": job.name, "requests": as_strings(requests)}
