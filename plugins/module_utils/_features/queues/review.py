"""Look at who a change to a ClusterQueue would hurt, before it is made."""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

from ..._base.amounts import Amounts, as_strings, total
from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, dig, name_of
from ..._base.quantity import ZERO
from ..._base.resources import LOCAL_QUEUE
from ..._kueue.cluster_queue import ClusterQueue, Counts
from ..._site.names import RESTART_CONTROLLER
from ..._site.queues.applied_budget import last_applied
from ..._site.queues.layout import Layout
from ..._site.work.listing import stream_work
from ..._site.work.snapshot import Snapshot
from ..._site.work.work import Work
from .rules import admitted_twice, excess, flavors_in_use, hand_edits, would_strand

_MOST_HOLDERS = 20
_STRAND = "-e kueue_confirm_strand_work=true"


@dataclass(frozen=True)
class Confirmed:
    """The harms that the operator has accepted."""

    adopt: bool = False
    overwrite_edits: bool = False
    strand_work: bool = False
    exceed_budget: bool = False


def require_accounted_for(layout: Layout, raw: JSON, confirmed: Confirmed) -> None:
    """Check all that the live queue alone shows: no edit is lost, and no quota that work holds is given out again."""
    live, applied = ClusterQueue.from_json(raw), last_applied(raw)
    name, wanted = live.name, layout.wanted[live.name]
    if applied and not confirmed.overwrite_edits and (edits := [*hand_edits(live, applied, wanted)]):
        raise Refused(
            f"Someone edited ClusterQueue {name} by hand: {'; '.join(edits)}. Put their value into "
            "kueue_queues, or overwrite it with -e kueue_confirm_overwrite_quotas=true",
            edits=edits,
        )
    dropped = (applied or live).budgets.keys() - wanted.budgets.keys()
    if in_use := [layout.declared_name(name, flavor) for flavor in flavors_in_use(live) if flavor in dropped]:
        raise Refused(
            f"Work in ClusterQueue {name} holds quota in the flavor {some_of(in_use)}, and Kueue would lose count "
            f"of it. Keep it in kueue_queues as {{name: {in_use[0]}, budget: {{cpu: 0, memory: 0}}}} until that work "
            "has ended."
        )
    if not confirmed.exceed_budget and (beyond := admitted_twice(live, wanted)):
        listed = " and ".join(f"{amount} of {resource}" for resource, amount in as_strings(beyond).items())
        raise Refused(
            f"ClusterQueue {name} could admit {listed} beyond its budget: running work stays counted in its "
            "old flavor, while a new one starts empty. Give the new flavors that much less for now, and move the rest "
            "with gatehouse.kueue.budgets as that work ends. Or go on with -e kueue_confirm_exceed_budget=true"
        )


def require_unused(snapshot: Snapshot, queue: JSON) -> None:
    """Refuse to delete a ClusterQueue that still has LocalQueues or work."""
    users = sorted(
        LOCAL_QUEUE.describe(name, namespace) for namespace, name in snapshot.local_queues_of(name_of(queue))
    )
    if running := Counts.in_status(queue).reserving:
        users.append(f"{running} admitted Workloads")
    if users:
        raise Refused(
            f"kueue_queues no longer has the partition of ClusterQueue {name_of(queue)}, which is in use: "
            f"{some_of(users)}. Put it back, or first take its namespaces out with gatehouse.kueue.enrollment and "
            "state: absent."
        )


def require_nobody_shut_out(snapshot: Snapshot, wanted: ClusterQueue) -> None:
    """An adopted queue gets our namespace selector, which its present users may not match."""
    namespaces = {namespace for namespace, _ in snapshot.local_queues_of(wanted.name)}
    if shut_out := sorted(name for name in namespaces if not wanted.selects(snapshot.namespace_labels.get(name, {}))):
        labels = " ".join(f"{key}={value}" for key, value in dig(wanted.namespace_selector, "matchLabels").items())
        raise Refused(
            f"Once adopted, ClusterQueue {wanted.name} would admit nothing more from {some_of(shut_out)}. "
            f"Give those namespaces the labels {labels}, or go on with {_STRAND}"
        )


def require_nobody_left_unopened(live: ClusterQueue, wanted: ClusterQueue) -> None:
    gains_check = any(
        each.controller == RESTART_CONTROLLER and each.name not in live.references for each in wanted.checks
    )
    if gains_check and live.counts.pending:
        raise Refused(
            f"With gated_jobs, ClusterQueue {live.name} would start only what gated_job opens, and "
            f"{live.counts.pending} Workloads wait there now. Let them run first, or go on with {_STRAND}"
        )


def review_work(snapshot: Snapshot, before: ClusterQueue, after: ClusterQueue, confirmed: Confirmed) -> list[JSON]:
    """Refuse to strand work. Returns what admitted work holds beyond the budget of a flavor, where it does."""
    holders: dict[str, list[tuple[Work, Amounts]]] = defaultdict(list)
    stranded = []
    for work in stream_work(snapshot):
        if work.cluster_queue != before.name:
            continue
        if work.workload and work.workload.reservation:
            for flavor, held in work.workload.reservation.by_flavor.items():
                holders[flavor].append((work, held))
        elif not (confirmed.strand_work or work.is_idle):
            demand = snapshot.demand_of(work.job, work.workload)
            stranded += [(work, demand.requests)] if would_strand(before, after, demand) else []
    if stranded:
        described = [f"{work} ({', '.join(map(' '.join, as_strings(asked).items()))})" for work, asked in stranded]
        raise Refused(
            f"With that budget, work that waits in {before.name} could never be admitted: {some_of(described)}. "
            f"Raise the budget, delete that work, or go on with {_STRAND}",
            stranded=[_as_result(*each) for each in stranded],
        )
    return [report for flavor in after.budgets if (report := _excess_report(after, flavor, holders[flavor]))]


def excess_warning(report: JSON) -> str:
    amounts = ", ".join(f"{amount} of {name}" for name, amount in report["excess"].items())
    holders = some_of([f"{each['kind']} {each['namespace']}/{each['name']}" for each in report["holders"]], 5)
    where = " in ".join(report[key] for key in ("flavor", "queue") if key in report)
    return (
        f"Admitted work holds {amounts} more than the new budget of {where}. Nothing is evicted; new work "
        f"waits until enough has finished. The largest holders: {holders}."
    )


def _excess_report(queue: ClusterQueue, flavor: str, holders: list[tuple[Work, Amounts]]) -> JSON | None:
    beyond = excess(total(held for _, held in holders), queue.budgets[flavor])
    if not beyond:
        return None

    def share(holder: tuple[Work, Amounts]) -> Fraction:
        return max(holder[1].get(name, ZERO).value / amount.value for name, amount in beyond.items())

    biggest = sorted(filter(share, holders), key=share, reverse=True)[:_MOST_HOLDERS]
    where = {"queue": queue.name} | ({"flavor": flavor} if len(queue.budgets) > 1 else {})
    return where | {"excess": as_strings(beyond), "holders": [_as_result(*holder) for holder in biggest]}


def _as_result(work: Work, requests: Amounts) -> JSON:
    job = work.job
    return {"namespace": job.namespace, "kind": job.kind, "name": job.name, "requests": as_strings(requests)}
