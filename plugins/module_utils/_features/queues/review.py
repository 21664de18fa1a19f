"""Look at who a change to a ClusterQueue would hurt, before it is made."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from ..._base.amounts import Amounts, as_strings, total
from ..._base.errors import Refused, printable, raise_refusals, some_of
from ..._base.objects import JSON, dig, merged
from ..._base.patches import merge_patch
from ..._base.quantity import ZERO
from ..._base.resources import (
    CLUSTER_QUEUE,
    COHORT,
    PROVISIONING_REQUEST_CONFIG,
    RESOURCE_FLAVOR,
    Key,
)
from ..._changes.queues.layout import Layout
from ..._kueue.cluster_queue import ClusterQueue, Quota
from ..._kueue.cohorts import sharing_faults
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from ..._records.applied_budget import last_applied, sharing_spec
from ..._records.applied_manifest import applied_manifest
from ..._records.names import RESTART_CONTROLLER
from .change import QueueChange
from .edits import field_edits, nominal_only, quota_edits
from .rules import admitted_twice, excess, flavors_in_use, migrates_anew, only_grows

_MOST_HOLDERS = 20
# Of these kinds, kueue_queues leaves fields unset that a person may have a use for.
_EDITABLE = (CLUSTER_QUEUE, RESOURCE_FLAVOR, PROVISIONING_REQUEST_CONFIG)
_STRAND = "-e kueue_confirm_strand_work=true"


@dataclass(frozen=True)
class Confirmed:
    """The harms that the operator has accepted."""

    adopt: bool = False
    overwrite_edits: bool = False
    strand_work: bool = False
    exceed_budget: bool = False
    unconfirmed: list[str] | None = None
    """What a rollout would refuse. Only a plan gathers this; other runs have None, and are refused."""

    def refuse(self, message: str, **details: object) -> None:
        if self.unconfirmed is None:
            raise Refused(message, **details)
        if printable(message) not in self.unconfirmed:
            self.unconfirmed.append(printable(message))


def require_accounted_for(layout: Layout, key: Key, live: JSON, wanted: JSON, confirmed: Confirmed) -> None:
    """Check all that the live object alone shows: no edit is lost, and no quota that work holds is given out again."""
    patch = merge_patch(live, wanted)
    if not patch.keys() - {"metadata"}:
        return
    before, after = ClusterQueue.from_json(live), ClusterQueue.from_json(merged(live, patch))
    applied = last_applied(live)
    if manifest := applied_manifest(live):
        applied = ClusterQueue.from_json(manifest)
    if not confirmed.overwrite_edits and (key in layout.manifests or key.resource in _EDITABLE):
        is_declared_queue = key.resource is CLUSTER_QUEUE and key not in layout.manifests
        # Its name declares its selector, so another one is drift.
        passed_over = ["resourceGroups", "namespaceSelector"] if is_declared_queue else ["resourceGroups"]
        known = manifest or {"spec": sharing_spec(applied) if applied else {}}
        replaceable = applied or (nominal_only(before) if is_declared_queue else ClusterQueue(key.name, ()))
        if edits := [*quota_edits(before, replaceable, after), *field_edits(live, wanted, known, passed_over)]:
            confirmed.refuse(
                f"Someone edited {key} by hand: {'; '.join(edits)}. Put their value into "
                f"{_variable_of(layout, key)}, or overwrite it with -e kueue_confirm_overwrite_quotas=true",
                edits=edits,
            )
    if key.resource is CLUSTER_QUEUE:
        raise_refusals([*sharing_faults(after.groups, str(key), has_parent=after.cohort is not None)])
        _require_counted(layout, before, after, applied or before, confirmed)


def _variable_of(layout: Layout, key: Key) -> str:
    if key in layout.declared.manifests:
        return "kueue_manifests"
    return "kueue_cohorts" if key.resource is COHORT else "kueue_queues"


def _require_counted(
    layout: Layout, live: ClusterQueue, after: ClusterQueue, applied: ClusterQueue, confirmed: Confirmed
) -> None:
    name = live.name
    if in_use := [each for each in flavors_in_use(live) if each in applied.budgets and each not in after.budgets]:
        kept = "kueue_manifests with quotas of 0"
        if name in layout.wanted:
            in_use = [layout.declared_name(name, flavor) for flavor in in_use]
            nothing = ", ".join(f"{resource}: 0" for resource in live.budget)
            kept = f"kueue_queues as {{name: {in_use[0]}, budget: {{{nothing}}}}}"
        raise Refused(
            f"Work in ClusterQueue {name} holds quota in the flavor {some_of(in_use)}, and Kueue would lose count "
            f"of it. Keep it in {kept} until that work has ended."
        )
    if not confirmed.exceed_budget and (twice := admitted_twice(live, after)):
        amounts = " and ".join(f"{amount} of {resource}" for resource, amount in as_strings(twice).items())
        confirmed.refuse(
            f"ClusterQueue {name} could admit {amounts} beyond its budget: running work stays counted in its "
            "old flavor, while a new one starts empty. Give the new flavors that much less for now, and move the rest "
            "with gatehouse.kueue.budgets as that work ends. Or go on with -e kueue_confirm_exceed_budget=true"
        )


def review_change(layout: Layout, change: QueueChange, confirmed: Confirmed, warn: Callable[[str], None]) -> list[JSON]:
    """Refuse what would hurt work, in any queue that shares a cohort too. Returns the excess over new budgets."""
    snapshot, queues_after = change.snapshot, change.queues
    change.require_no_cycle()
    shrinking = {}
    for name, before in snapshot.queues.items():
        after = queues_after.get(name, before)
        if not confirmed.strand_work:
            _require_nobody_shut_out(snapshot, before, after, confirmed)
            _require_nobody_left_unopened(before, layout.wanted.get(name, after), confirmed)
        if not only_grows(before, after):
            shrinking[name] = after
        if migrates_anew(before, after):
            warn(f"The flavors of {name} change, so running work can be evicted to migrate to a preferred one.")
    return _review_work(change, shrinking, confirmed) if shrinking else []


def _require_nobody_shut_out(
    snapshot: Snapshot, before: ClusterQueue, after: ClusterQueue, confirmed: Confirmed
) -> None:
    """Refuse a namespaceSelector that a queue's present users do not match, as can happen when it is adopted."""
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
        confirmed.refuse(
            f"With its new namespaceSelector, ClusterQueue {after.name} would admit nothing more from "
            f"{some_of(shut_out)}. Give those namespaces the labels {labels}, or go on with {_STRAND}"
        )


def _require_nobody_left_unopened(live: ClusterQueue, wanted: ClusterQueue, confirmed: Confirmed) -> None:
    gains_check = any(
        each.controller == RESTART_CONTROLLER and each.name not in live.references for each in wanted.checks
    )
    if gains_check and live.counts.pending:
        confirmed.refuse(
            f"With gated_jobs, ClusterQueue {live.name} would start only what gated_job opens, and "
            f"{live.counts.pending} Workloads wait there now. Let them run first, or go on with {_STRAND}"
        )


def _review_work(change: QueueChange, queues: Mapping[str, ClusterQueue], confirmed: Confirmed) -> list[JSON]:
    """Refuse to strand the work that waits in these queues, given as they will be. Returns the excess over budgets."""
    holders: dict[tuple[str, str], list[tuple[Work, Amounts]]] = defaultdict(list)
    stranded = []
    for work in change.work:
        if (after := queues.get(work.cluster_queue or "")) is None:
            continue
        if work.workload and work.workload.reservation:
            for flavor, reserved in work.workload.reservation.by_flavor.items():
                holders[after.name, flavor].append((work, reserved))
        elif not confirmed.strand_work and change.strands(work):
            stranded.append((work, change.snapshot.requests_of(work)))
    if stranded:
        described = [f"{work} ({', '.join(map(' '.join, as_strings(asked).items()))})" for work, asked in stranded]
        where = some_of(sorted({str(work.cluster_queue) for work, _reason in stranded}))
        confirmed.refuse(
            f"With that budget, work that waits in {where} could never be admitted: {some_of(described)}. "
            f"Raise the budget, delete that work, or go on with {_STRAND}",
            stranded=[_as_result(*each) for each in stranded],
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
        f"Admitted work holds {amounts} more than the new budget of {where}. Nothing is evicted; new work "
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
