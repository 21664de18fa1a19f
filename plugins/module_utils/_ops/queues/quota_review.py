"""Look at who a change to a ClusterQueue would hurt, before it is made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from ..._errors import Refused, some_of
from ..._json import JSON, dig
from ..._kube.cluster import Cluster
from ..._kube.resources import LOCAL_QUEUE, NAMESPACE, WORKLOAD
from ..._model.amounts import as_strings
from ..._model.objects import labels_of, name_of, namespace_of
from ..._model.quantity import ZERO
from ..._model.queues.budgets import Budget
from ..._model.queues.quota_changes import excess, fits, hand_edits, lowers, quota_of
from ..._model.status.workloads import Workload

_MOST_HOLDERS = 20


@dataclass(frozen=True)
class Consent:
    """What the operator has confirmed."""

    adopt: bool = False
    overwrite_edits: bool = False
    strand_work: bool = False


def require_unedited(queue: JSON, budget: Budget, consent: Consent) -> None:
    if not consent.overwrite_edits and (edits := [*hand_edits(queue, budget)]):
        raise Refused(
            f"Someone edited ClusterQueue {name_of(queue)} by hand: {'; '.join(edits)}. Put their value into "
            "kueue_queues, or overwrite it with -e kueue_confirm_overwrite_quotas=true",
            edits=edits,
        )


def review_lowering(cluster: Cluster, queue: JSON, budget: Budget, consent: Consent) -> JSON | None:
    """Refuse to strand waiting work. Returns what admitted work holds beyond the budget, if it does."""
    before = quota_of(queue)
    if not lowers(before, budget):
        return None
    routes = {(namespace_of(each), name_of(each)) for each in _local_queues(cluster, queue)}
    holders, stranded = [], []
    for workload in map(Workload.of, cluster.list(WORKLOAD)):
        if workload.is_finished or workload.is_variant:
            continue
        if workload.reserved_in == name_of(queue):
            holders.append(workload)
        elif workload.is_waiting and (workload.namespace, workload.local_queue) in routes:
            stranded += [workload] if fits(workload.requests, before) and not fits(workload.requests, budget) else []
    if stranded and not consent.strand_work:
        raise Refused(
            f"With that budget, work that waits in {name_of(queue)} could never be admitted: "
            f"{some_of([*map(_described, stranded)])}. Raise the budget, delete that work, or go on with "
            "-e kueue_confirm_strand_work=true",
            stranded=[*map(_as_result, stranded)],
        )
    return _excess_report(name_of(queue), holders, budget)


def require_nobody_shut_out(cluster: Cluster, queue: JSON, selected: Mapping[str, str], consent: Consent) -> None:
    """An adopted queue gets our namespace selector, which its present users may not match."""
    namespaces = cluster.get_many(NAMESPACE, {namespace_of(each) for each in _local_queues(cluster, queue)})
    shut_out = sorted(name for name, live in namespaces.items() if not selected.items() <= labels_of(live).items())
    if shut_out and not consent.strand_work:
        labels = " ".join(f"{key}={value}" for key, value in selected.items())
        raise Refused(
            f"Once adopted, ClusterQueue {name_of(queue)} would admit nothing more from {some_of(shut_out)}. "
            f"Give those namespaces the labels {labels}, or go on with -e kueue_confirm_strand_work=true"
        )


def excess_warning(report: JSON) -> str:
    amounts = ", ".join(f"{amount} of {name}" for name, amount in report["excess"].items())
    holders = some_of([f"{each['kind']} {each['namespace']}/{each['name']}" for each in report["holders"]], 5)
    return (
        f"Admitted work holds {amounts} more than the new budget of {report['queue']}. Nothing is evicted; new work "
        f"waits until enough has finished. The largest holders: {holders}."
    )


def _excess_report(queue: str, holders: list[Workload], budget: Budget) -> JSON | None:
    beyond = excess((holder.requests for holder in holders), budget)
    if not beyond:
        return None

    def share(holder: Workload) -> Fraction:
        return max(holder.requests.get(name, ZERO).value / amount.value for name, amount in beyond.items())

    largest = sorted(filter(share, holders), key=share, reverse=True)[:_MOST_HOLDERS]
    return {"queue": queue, "excess": as_strings(beyond), "holders": [*map(_as_result, largest)]}


def _local_queues(cluster: Cluster, queue: JSON) -> list[JSON]:
    return [each for each in cluster.list(LOCAL_QUEUE) if dig(each, "spec", "clusterQueue") == name_of(queue)]


def _described(workload: Workload) -> str:
    requests = ", ".join(f"{name} {amount}" for name, amount in as_strings(workload.requests).items())
    return f"{workload.owner.kind} {workload.namespace}/{workload.owner.name} ({requests})"


def _as_result(workload: Workload) -> JSON:
    owner = workload.owner
    return {
        "namespace": workload.namespace,
        "kind": owner.kind,
        "name": owner.name,
        "requests": as_strings(workload.requests),
    }
