"""Whether a demand fits a ClusterQueue, flavor by flavor, as Kueue's scheduler would find."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

from .._base.amounts import Amounts, total
from .._base.quantity import Quantity
from .causes import Cause
from .cluster_queue import FlavorQuota, Queue, free_in
from .demand import Demand, PodSet, estimated_demand
from .flavors import Flavor
from .workloads import Workload

# From the mildest. If no flavor will do, the one that comes closest explains the wait.
_SEVERITY = (Cause.WAITING_FOR_QUOTA, Cause.EXCEEDS_BUDGET, Cause.NO_MATCHING_FLAVOR)
_OTHERS_NAMED = 3


@dataclass(frozen=True)
class Misfit:
    cause: Cause
    why: str


@dataclass(frozen=True)
class _Refusal:
    flavor: str
    cause: Cause
    reason: str
    """What follows the flavor's name."""
    resource: str = ""
    needed: Quantity | None = None

    def said_of(self, name: str) -> str:
        return f"{'all that ' if self.cause is Cause.EXCEEDS_BUDGET else ''}{name} {self.reason}"


@dataclass(frozen=True)
class Fit:
    """It remembers its answers, since a backlog asks the same again and again."""

    flavors: Mapping[str, Flavor] = field(default_factory=dict)
    topology_levels: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For each flavor that has a topology."""
    ignores_uncovered: bool = False
    _known: dict[tuple[Queue, Demand], Misfit | None] = field(default_factory=dict, init=False)

    def misfit(self, queue: Queue, demand: Demand) -> Misfit | None:
        """None if the quota has room for it now."""
        if (queue, demand) not in self._known:
            self._known[queue, demand] = self._uncovered(queue, demand) or self._misfit(queue, demand)
        return self._known[queue, demand]

    def needs_topology(self, queue: Queue, demand: Demand) -> bool:
        """Then free quota does not mean that it can start. The nodes must have room too, which only Kueue tracks."""
        return self._is_all_topology(queue) or any(each.topology_levels is not None for each in demand.pod_sets)

    def should_start(self, queue: Queue, workload: Workload) -> bool:
        """Whether nothing that can be seen keeps Kueue from reserving quota for it now."""
        if not (queue.is_open and workload.is_waiting) or workload.backs_off:
            return False
        demand = estimated_demand(workload.outline)
        return not (self.needs_topology(queue, demand) or self.misfit(queue, demand))

    def _is_all_topology(self, queue: Queue) -> bool:
        return bool(self.topology_levels) and all(name in self.topology_levels for name in queue.flavors)

    def _uncovered(self, queue: Queue, demand: Demand) -> Misfit | None:
        covered = {name for group in queue.groups for name in group[0].budget}
        if self.ignores_uncovered or not (uncovered := sorted(demand.requests.keys() - covered)):
            return None
        why = f"It asks for {' and '.join(uncovered)}, for which {queue.name} has no budget."
        return Misfit(Cause.RESOURCE_NOT_COVERED, why)

    def _misfit(self, queue: Queue, demand: Demand) -> Misfit | None:
        """Waiting will do only if an empty queue would take all of its pod sets together."""
        now = self._attempt(queue, demand, if_empty=False)
        return now and (self._attempt(queue, demand, if_empty=True) or replace(now, cause=Cause.WAITING_FOR_QUOTA))

    def _attempt(self, queue: Queue, demand: Demand, *, if_empty: bool) -> Misfit | None:
        """Each pod set takes the first flavor that has room, in each resource group."""
        if queue.is_concurrent and len(queue.groups) == 1:
            # A variant puts all its pod sets on one flavor.
            tried = [self._first_refusal(queue, demand, (quota,), if_empty) for quota in queue.groups[0]]
            return _explained(queue, [refusals[0] for refusals in tried]) if all(tried) else None
        refused = (self._first_refusal(queue, demand, group, if_empty) for group in queue.groups)
        return max((_explained(queue, refusals) for refusals in refused if refusals), key=_severity, default=None)

    def _first_refusal(
        self, queue: Queue, demand: Demand, group: tuple[FlavorQuota, ...], if_empty: bool
    ) -> list[_Refusal]:
        """What each flavor says of the first pod set that none takes."""
        taken: dict[str, Amounts] = {}
        for pod_set in demand.pod_sets:
            charge = pod_set.requests | {"pods": Quantity(Fraction(pod_set.count))}
            requests = {name: amount for name, amount in charge.items() if name in group[0].budget and amount}
            refusals = []
            for quota in group if requests else ():
                together = total([taken.get(quota.flavor, {}), requests])
                refusal = self._mismatch(queue, quota.flavor, pod_set) or _shortage(quota, together, if_empty)
                if refusal is None:
                    taken[quota.flavor] = together
                    break
                refusals.append(refusal)
            if len(refusals) == len(group):
                return refusals
        return []

    def _mismatch(self, queue: Queue, flavor: str, pod_set: PodSet) -> _Refusal | None:
        reason = self._topology_obstacle(queue, flavor, pod_set.topology_levels)
        reason = reason or self.flavors.get(flavor, Flavor()).obstacle(pod_set.placement)
        return _Refusal(flavor, Cause.NO_MATCHING_FLAVOR, reason) if reason else None

    def _topology_obstacle(self, queue: Queue, flavor: str, wanted: tuple[str, ...] | None) -> str | None:
        levels = self.topology_levels.get(flavor)
        if wanted is None:
            is_mixed = levels is not None and not self._is_all_topology(queue)
            return "takes only Pods that ask for a topology" if is_mixed else None
        if levels is None:
            return "has no topology"
        return next((f"has no topology level {level}" for level in wanted if level not in levels), None)


def _shortage(quota: FlavorQuota, requests: Amounts, if_empty: bool) -> _Refusal | None:
    for name, amount in requests.items():
        if name in quota.ceiling and amount > quota.ceiling[name]:
            return _Refusal(quota.flavor, Cause.EXCEEDS_BUDGET, f"has is {quota.ceiling[name]}", name, amount)
    free = free_in(quota)
    for name, amount in () if if_empty else requests.items():
        if amount > free[name]:
            reason = f"has {free[name]} of {quota.budget[name]} free"
            return _Refusal(quota.flavor, Cause.WAITING_FOR_QUOTA, reason, name, amount)
    return None


def _explained(queue: Queue, refusals: list[_Refusal]) -> Misfit:
    closest, *others = sorted(refusals, key=_severity)
    if closest.cause is Cause.NO_MATCHING_FLAVOR:
        why = f"No flavor suits its Pods: flavor {closest.flavor} of {queue.name} {closest.reason}"
    else:
        where = f"flavor {closest.flavor} of {queue.name}" if others else queue.name
        why = f"It needs {closest.needed} of {closest.resource}, and {closest.said_of(where)}"
    for other in others[:_OTHERS_NAMED]:
        of_what = f" ({other.resource})" if other.resource not in ("", closest.resource) else ""
        why += f"; {other.said_of(other.flavor)}{of_what}"
    more = f"; and {len(others) - _OTHERS_NAMED} more flavors refuse it" if others[_OTHERS_NAMED:] else ""
    return Misfit(closest.cause, f"{why}{more}.")


def _severity(misfit: Misfit | _Refusal) -> int:
    return _SEVERITY.index(misfit.cause)
