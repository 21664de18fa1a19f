"""Look at who a change to a ClusterQueue would hurt, before it is made."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from ..._base.amounts import Amounts, as_strings
from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, dig, labels_of, name_of, namespace_of
from ..._base.quantity import ZERO
from ..._base.resources import LOCAL_QUEUE, NAMESPACE, WORKLOAD
from ..._kube import Cluster
from ..._kueue.demand import Demands, outline_of
from ..._kueue.pods.charge import Surroundings
from ..._kueue.workloads import Workload
from ..._site.queues.applied_budget import AppliedBudget
from ..._site.queues.budget_reads import live_partition
from ..._site.queues.objects import references
from ..._site.queues.partitions import Budget, Partition
from ..._site.queues.queue_plan import QueuePlan
from ..._site.queues.shapes import topology_level
from . import rules as quota_changes

_MOST_HOLDERS = 20
_STRAND = "-e kueue_confirm_strand_work=true"


@dataclass(frozen=True)
class Consent:
    """What the operator has confirmed."""

    adopt: bool = False
    overwrite_edits: bool = False
    strand_work: bool = False
    exceed_budget: bool = False


def require_accounted_for(queue: JSON, plan: QueuePlan, consent: Consent) -> None:
    """All that the queue alone shows: no edit is lost, and no quota that work holds is given out again."""
    name, applied = name_of(queue), AppliedBudget.on(queue)
    if not consent.overwrite_edits and (edits := [*quota_changes.hand_edits(queue, plan.budgets)]):
        raise Refused(
            f"Someone edited ClusterQueue {name} by hand: {'; '.join(edits)}. Put their value into "
            "kueue_queues, or overwrite it with -e kueue_confirm_overwrite_quotas=true",
            edits=edits,
        )
    dropped = quota_changes.dropped_in_use(queue, plan.budgets)
    if ours := [plan.listed_as(flavor) for flavor in dropped if applied is None or flavor in applied.budgets]:
        raise Refused(
            f"Work in ClusterQueue {name} holds quota in the flavor {some_of(ours)}, and Kueue would lose count of it. "
            f"Keep it in kueue_queues as {{name: {ours[0]}, budget: {{cpu: 0, memory: 0}}}} until that work has ended."
        )
    if not consent.exceed_budget and (beyond := quota_changes.admitted_twice(queue, plan.budgets)):
        raise Refused(
            f"ClusterQueue {name} could admit {_listed(beyond)} beyond its budget: running work stays counted in its "
            "old flavor, while a new one starts empty. Give the new flavors that much less for now, and move the rest "
            "with gatehouse.kueue.budgets as that work ends. Or go on with -e kueue_confirm_exceed_budget=true"
        )


def require_unused(cluster: Cluster, queue: JSON) -> None:
    """Before a partition goes."""
    users = sorted(f"LocalQueue {namespace_of(each)}/{name_of(each)}" for each in _local_queues(cluster, queue))
    if running := dig(queue, "status", "reservingWorkloads"):
        users.append(f"{running} admitted Workloads")
    if users:
        raise Refused(
            f"kueue_queues no longer has the partition of ClusterQueue {name_of(queue)}, which is in use: "
            f"{some_of(users)}. Put it back, or first take its namespaces out with gatehouse.kueue.enrollment and "
            "state: absent."
        )


@dataclass(frozen=True)
class QueueChange:
    cluster: Cluster
    queue: JSON
    plan: QueuePlan
    flavor_specs: Mapping[str, JSON]
    consent: Consent
    quotas_only: bool

    def review(self) -> list[JSON]:
        """Refuse to strand work. Returns what admitted work holds beyond the budget of a flavor, where it does."""
        if AppliedBudget.on(self.queue) is None:
            self._require_nobody_shut_out()
        if not self.quotas_only:
            self._require_nobody_left_unopened()
        before, after = live_partition(self.queue, self.flavor_specs), self._after()
        return self._review_narrowing(before, after) if quota_changes.narrows(before, after) else []

    def _review_narrowing(self, before: Partition, after: Partition) -> list[JSON]:
        demands = Demands(Surroundings())
        holders: dict[str, list[tuple[Workload, Amounts]]] = {flavor.name: [] for flavor in after.flavors}
        stranded = []
        for raw in self.cluster.list(WORKLOAD):
            workload = Workload.of(raw)
            if workload.is_finished or workload.is_variant:
                continue
            if workload.reserved_in == self._name:
                for flavor, held in quota_changes.held_by_flavor(raw).items():
                    holders.setdefault(flavor, []).append((workload, held))
            elif workload.is_waiting and (workload.namespace, workload.local_queue) in self._routes:
                asked = [*_pod_sets(raw, demands)]
                if quota_changes.could_admit(before, asked) and not quota_changes.could_admit(after, asked):
                    stranded.append(workload)
        if stranded and not self.consent.strand_work:
            raise Refused(
                f"With that budget, work that waits in {self._name} could never be admitted: "
                f"{some_of([*map(_described, stranded)])}. Raise the budget, delete that work, or go on with {_STRAND}",
                stranded=[_as_result(workload, workload.requests) for workload in stranded],
            )
        reports = (self._excess_report(each.name, each.budget, holders[each.name]) for each in after.flavors)
        return [report for report in reports if report]

    @property
    def _name(self) -> str:
        return name_of(self.queue)

    @cached_property
    def _routes(self) -> set[tuple[str, str]]:
        return {(namespace_of(each), name_of(each)) for each in _local_queues(self.cluster, self.queue)}

    def _after(self) -> Partition:
        flavors = (
            replace(flavor, nodes=self.flavor_specs.get(flavor.name, {}), topology=())
            if self.quotas_only or flavor.name in self.plan.kept_flavors
            else flavor
            for flavor in self.plan.partition.flavors
        )
        return Partition(tuple(flavors))

    def _require_nobody_shut_out(self) -> None:
        """An adopted queue gets our namespace selector, which its present users may not match."""
        selected = self.plan.namespace_labels
        namespaces = self.cluster.get_many(NAMESPACE, {namespace for namespace, _ in self._routes})
        shut_out = sorted(name for name, live in namespaces.items() if not selected.items() <= labels_of(live).items())
        if shut_out and not self.consent.strand_work:
            labels = " ".join(f"{key}={value}" for key, value in selected.items())
            raise Refused(
                f"Once adopted, ClusterQueue {self._name} would admit nothing more from {some_of(shut_out)}. "
                f"Give those namespaces the labels {labels}, or go on with {_STRAND}"
            )

    def _require_nobody_left_unopened(self) -> None:
        gains_check = self.plan.partition.gated_jobs and self.plan.names.restart_check not in references(self.queue)
        waiting = dig(self.queue, "status", "pendingWorkloads")
        if gains_check and waiting and not self.consent.strand_work:
            raise Refused(
                f"With gated_jobs, ClusterQueue {self._name} would start only what gated_job opens, and {waiting} "
                f"Workloads wait there now. Let them run first, or go on with {_STRAND}"
            )

    def _excess_report(self, flavor: str, budget: Budget, holders: list[tuple[Workload, Amounts]]) -> JSON | None:
        beyond = quota_changes.excess((held for _, held in holders), budget)
        if not beyond:
            return None

        def share(holder: tuple[Workload, Amounts]) -> Fraction:
            return max(holder[1].get(name, ZERO).value / amount.value for name, amount in beyond.items())

        largest = sorted(filter(share, holders), key=share, reverse=True)[:_MOST_HOLDERS]
        where = {"queue": self._name} | ({"flavor": flavor} if len(self.plan.budgets) > 1 else {})
        return where | {"excess": as_strings(beyond), "holders": [_as_result(*holder) for holder in largest]}


def excess_warning(report: JSON) -> str:
    amounts = ", ".join(f"{amount} of {name}" for name, amount in report["excess"].items())
    holders = some_of([f"{each['kind']} {each['namespace']}/{each['name']}" for each in report["holders"]], 5)
    where = " in ".join(report[key] for key in ("flavor", "queue") if key in report)
    return (
        f"Admitted work holds {amounts} more than the new budget of {where}. Nothing is evicted; new work "
        f"waits until enough has finished. The largest holders: {holders}."
    )


def _pod_sets(workload: JSON, demands: Demands) -> Iterator[quota_changes.PodSetAsk]:
    specs = workload["spec"]["podSets"]
    demand = demands.of(
        namespace_of(workload), outline_of(specs, dig(workload, "status", "resourceRequests", default=()))
    )
    for pod_set, spec in zip(demand.pod_sets, specs, strict=True):
        yield pod_set.requests, pod_set.placement, topology_level(spec["template"])


def _local_queues(cluster: Cluster, queue: JSON) -> list[JSON]:
    return [each for each in cluster.list(LOCAL_QUEUE) if dig(each, "spec", "clusterQueue") == name_of(queue)]


def _listed(amounts: Amounts) -> str:
    return " and ".join(f"{amount} of {name}" for name, amount in as_strings(amounts).items())


def _described(workload: Workload) -> str:
    requests = ", ".join(f"{name} {amount}" for name, amount in as_strings(workload.requests).items())
    return f"{workload.owner.kind} {workload.namespace}/{workload.owner.name} ({requests})"


def _as_result(workload: Workload, requests: Amounts) -> JSON:
    owner = workload.owner
    return {"namespace": workload.namespace, "kind": owner.kind, "name": owner.name, "requests": as_strings(requests)}
