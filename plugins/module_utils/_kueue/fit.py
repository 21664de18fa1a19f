"""Whether work fits a ClusterQueue, now or in an empty queue, as Kueue's scheduler would find."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from .._base.amounts import Amounts, exceeding, in_order, total
from .._base.quantity import ZERO, Quantity
from .causes import Cause
from .cluster_queue import STRICT_FIFO, ClusterQueue, Quota, with_quotas
from .demand import Demand, PodSet, estimated_demand
from .flavors import Flavor
from .topology import room_obstacle
from .versions import Trait
from .workloads import Workload

# From the mildest. If no flavor will do, the one that comes closest explains the wait.
_CLOSENESS = (Cause.WAITING_FOR_QUOTA, Cause.EXCEEDS_BUDGET, Cause.EXCEEDS_TOPOLOGY, Cause.NO_MATCHING_FLAVOR)
_OTHERS_NAMED = 3


class Refusal(NamedTuple):
    """Why one flavor does not take a pod set."""

    flavor: str
    cause: Cause
    reason: str
    """The reason, in words that follow the flavor's name."""
    short: Amounts
    """How much is needed of each resource that the flavor has too little of."""

    def said_of(self, name: str) -> str:
        return f"{'all that ' if self.cause is Cause.EXCEEDS_BUDGET else ''}{name} {self.reason}"


class Misfit(NamedTuple):
    cause: Cause
    why: str
    refusals: Sequence[Refusal] = ()
    """Why each flavor refuses, in the order of the flavors."""


@lru_cache(maxsize=1024)
def misfit(queue: ClusterQueue, demand: Demand, *, if_empty: bool = False) -> Misfit | None:
    """Why the quota has no room for the demand, or None if it has. A backlog asks the same again and again."""
    if resources := uncovered(queue, demand):
        why = f"It asks for {' and '.join(resources)}, for which {queue.name} has no budget."
        return Misfit(Cause.RESOURCE_NOT_COVERED, why)
    if demand.spare_pods:
        found, pods = misfit(queue, demand.least, if_empty=if_empty), sum(each.count for each in demand.least.pod_sets)
        return found and found._replace(why=f"{found.why} That is with the fewest Pods that it accepts: {pods}.")
    found = _attempt(queue, demand, if_empty=if_empty)
    if found is None or if_empty:
        return found
    # Waiting will do only if an empty queue would take all of its pod sets together.
    return _attempt(queue, demand, if_empty=True) or found._replace(cause=Cause.WAITING_FOR_QUOTA)


def uncovered(queue: ClusterQueue, demand: Demand) -> list[str]:
    """The resources that keep the demand out because the queue has no quota for them."""
    return [] if demand.ignores_uncovered else [name for name in in_order(demand.requests) if name not in queue.budget]


def reason_to_wait(queue: ClusterQueue, workload: Workload, demand: Demand) -> str | None:
    """Why Kueue leaves a Workload waiting although it fits. Without a reason, it should start at once."""
    said = workload.why_unreserved
    if workload.backs_off:
        return f"It was evicted, and Kueue tries it again at {workload.requeue_at}."
    if queue.strategy == STRICT_FIFO and queue.counts.pending > 1:
        return f"It fits, but {queue.name} admits strictly in order."
    if queue.has_unread_cohort:
        return f"It fits the quota of {queue.name}, which may be lent out: its cohort {queue.cohort} was not read."
    if queue.contested and _attempt(_without_borrowing(queue), demand.least, if_empty=False):
        return f"It fits only by borrowing, and Kueue first serves other queues of the cohort {queue.cohort}."
    if workload.waits_for_ready_pods:
        return "It fits, but Kueue admits nothing until the Pods of all admitted work are ready."
    # Only Kueue tracks whether the nodes have room.
    if _has_only_topologies(queue) or any(each.topology for each in demand.pod_sets):
        its_words = f" Kueue says: {said['message']}" if "topology" in said.get("message", "") else ""
        return f"It fits the quota, and Kueue has yet to find room for it in the topology.{its_words}"
    return None


def should_start(queue: ClusterQueue, workload: Workload) -> bool:
    """Whether nothing that the two show keeps Kueue from reserving quota for the Workload now."""
    if not (queue.is_active and workload.is_waiting) or queue.stop_policy:
        return False
    demand = estimated_demand(workload.outline)
    return not (workload.rejection or misfit(queue, demand) or reason_to_wait(queue, workload, demand))


def charge_in(quota: Quota, pod_set: PodSet) -> Amounts:
    """What the pod set takes of the resources that the quota covers. One of them can be the number of Pods."""
    charge = dict.fromkeys(pod_set.zeros, ZERO) | pod_set.requests | {"pods": Quantity(Fraction(pod_set.count))}
    return {name: amount for name, amount in in_order(charge).items() if name in quota.nominal}


def mismatch(queue: ClusterQueue, quota: Quota, pod_set: PodSet) -> str | None:
    """Why that flavor does not suit the pod set, whatever its quota, in words that follow its name."""
    flavor = quota.flavor
    if pod_set.only_flavors and flavor.name not in pod_set.only_flavors:
        return "is not the one that it runs in"
    rivals = [] if pod_set.version.has(Trait.MATCHES_OWN_FLAVOR_LABELS) else queue.quotas
    labels = {key for each in rivals if each.nominal.keys() == quota.nominal.keys() for key in each.flavor.labels}
    return _topology_obstacle(queue, quota, pod_set) or flavor.obstacle(pod_set.placement, labels)


def flavors_that_suit(queue: ClusterQueue, demand: Demand) -> list[Flavor]:
    """The flavors that some pod set could get, if they had quota enough."""
    return [
        quota.flavor
        for quota in queue.quotas
        if any(charge_in(quota, each) and not mismatch(queue, quota, each) for each in demand.pod_sets)
    ]


def refusal(queue: ClusterQueue, quota: Quota, pod_set: PodSet, charge: Amounts, *, if_empty: bool) -> Refusal | None:
    """Why that flavor does not take the pod set. `charge` includes what the work's earlier pod sets took there."""
    flavor, ceiling, free = quota.flavor, queue.ceiling(quota), quota.available
    if obstacle := mismatch(queue, quota, pod_set):
        return Refusal(flavor.name, Cause.NO_MATCHING_FLAVOR, obstacle, {})
    # An admission check may bring the nodes.
    is_checked = any(check.applies_to(flavor) for check in queue.checks)
    if not is_checked and (obstacle := room_obstacle(flavor, pod_set)):
        return Refusal(flavor.name, Cause.EXCEEDS_TOPOLOGY, obstacle, {})
    if short := exceeding(charge, ceiling):
        cause, reason = Cause.EXCEEDS_BUDGET, f"has {'or can borrow ' if queue.cohort else ''}is {ceiling[short[0]]}"
    elif not if_empty and (short := exceeding(charge, free)):
        cause, reason = Cause.WAITING_FOR_QUOTA, _how_much_is_free(quota, short[0])
    else:
        return None
    return Refusal(flavor.name, cause, reason, {name: charge[name] for name in short})


def _how_much_is_free(quota: Quota, resource: str) -> str:
    own = f"has {quota.free[resource]} of {quota.nominal[resource]} free"
    if quota.reach is None:
        return own
    if lent := quota.lent[resource]:
        return f"{own}, of which {lent} is lent to its cohort"
    more = quota.available[resource] - quota.free[resource]
    limit = quota.borrowing_limit.get(resource)
    within = f", with a borrowing limit of {limit}" if limit is not None else ""
    return f"{own}, borrows {quota.borrowed[resource]} and can borrow {more} more{within}"


def _attempt(queue: ClusterQueue, demand: Demand, *, if_empty: bool) -> Misfit | None:
    """Assign flavors, and say why that fails if it does.

    Each pod set takes the first flavor that has room, in each resource group.
    """
    if queue.concurrent_admission and len(queue.groups) == 1:
        # A variant puts all its pod sets on one flavor.
        tried = [_first_refusals(queue, demand, (quota,), if_empty=if_empty) for quota in queue.groups[0]]
        return _explained(queue, [refusals[0] for refusals in tried]) if all(tried) else None
    refused = (_first_refusals(queue, demand, group, if_empty=if_empty) for group in queue.groups)
    return max((_explained(queue, refusals) for refusals in refused if refusals), key=_distance, default=None)


def _first_refusals(queue: ClusterQueue, demand: Demand, group: tuple[Quota, ...], *, if_empty: bool) -> list[Refusal]:
    """What each flavor of the group says of the first pod set that none of them takes.

    Kueue then tries again, with the pod sets before that one in their next flavors, until those have come round.
    """
    first_refusals: list[Refusal] = []
    tried: list[tuple[int, ...]] = []
    starts = (0,) * len(demand.pod_sets)
    while starts not in tried:
        tried.append(starts)
        chosen, refusals = _assign(queue, zip(demand.pod_sets, starts, strict=True), group, if_empty=if_empty)
        if not refusals:
            return []
        first_refusals = first_refusals or refusals
        starts = (*((each + 1) % len(group) for each in chosen), *[0] * (len(starts) - len(chosen)))
    return first_refusals


def _assign(
    queue: ClusterQueue, pod_sets: Iterable[tuple[PodSet, int]], group: tuple[Quota, ...], *, if_empty: bool
) -> tuple[list[int], list[Refusal]]:
    """Give each pod set the first flavor that takes it, from the given one on.

    Returns the flavors that were given, by number, and the refusals of a pod set that got none.
    """
    taken: dict[int, Amounts] = {}
    chosen = []
    for pod_set, start in pod_sets:
        charge, refusals = charge_in(group[0], pod_set), []
        for number in range(start, len(group)):
            together = total([taken.get(number, {}), charge])
            refused = refusal(queue, group[number], pod_set, together, if_empty=if_empty) if charge else None
            if refused is None:
                taken[number] = together
                chosen.append(number)
                break
            refusals.append(refused)
        else:
            return chosen, refusals
    return chosen, []


@lru_cache(maxsize=256)
def _without_borrowing(queue: ClusterQueue) -> ClusterQueue:
    return replace(queue, cohort=None, groups=with_quotas(queue.groups, lambda quota: replace(quota, reach=None)))


def _has_only_topologies(queue: ClusterQueue) -> bool:
    """Whether every flavor has a topology. Kueue then takes it that all work wants a topology."""
    return bool(queue.groups) and all(flavor.has_topology for flavor in queue.flavors)


def _topology_obstacle(queue: ClusterQueue, quota: Quota, pod_set: PodSet) -> str | None:
    flavor, wanted = quota.flavor, pod_set.topology
    if wanted is None:
        is_mixed = flavor.has_topology and not _has_only_topologies(queue)
        return "takes only work that asks for a topology" if is_mixed else None
    if not flavor.has_topology:
        # A flavor of resources that exist only in Kueue's accounts has no part in where Pods go.
        is_quota_only = pod_set.per_pod and quota.nominal.keys().isdisjoint(pod_set.per_pod)
        return None if is_quota_only else "has no topology"
    missing = [level for level in wanted.levels if flavor.topology_levels and level not in flavor.topology_levels]
    return f"has no topology level {missing[0]}" if missing else None


def _explained(queue: ClusterQueue, refusals: list[Refusal]) -> Misfit:
    closest, *others = sorted(refusals, key=_distance)
    resource = next(iter(closest.short), None)
    if resource is None:
        why = f"No flavor suits its Pods: flavor {closest.flavor} of {queue.name} {closest.reason}"
    else:
        where = f"flavor {closest.flavor} of {queue.name}" if others else queue.name
        why = f"It needs {closest.short[resource]} of {resource}, and {closest.said_of(where)}"
    for other in others[:_OTHERS_NAMED]:
        its_resource = next(iter(other.short), resource)
        why += f"; {other.said_of(other.flavor)}" + (f" ({its_resource})" if its_resource != resource else "")
    more = f"; and {len(others) - _OTHERS_NAMED} more flavors refuse it" if others[_OTHERS_NAMED:] else ""
    return Misfit(closest.cause, f"{why}{more}.", refusals)


def _distance(found: Misfit | Refusal) -> int:
    return _CLOSENESS.index(found.cause)
