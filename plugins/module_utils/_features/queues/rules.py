"""What a change of budget or of flavors means for a queue that is in use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ..._base.amounts import Amounts, largest, read_amounts, total
from ..._base.objects import JSON, dig
from ..._base.quantity import ZERO
from ..._kueue.cluster_queue import flavor_budgets, flavor_quotas
from ..._kueue.pods.placement import Placement
from ..._site.queues.applied_budget import AppliedBudget
from ..._site.queues.partitions import TRY_PREFERRED, Budget, Partition
from ..._site.queues.queue_plan import QueuePlan

Budgets = Mapping[str, Budget]
"""By the name of the ResourceFlavor."""
PodSetAsk = tuple[Amounts, Placement, str | None]
"""Its requests, its placement, and the topology level that it asks for."""


def hand_edits(queue: JSON, wanted: Budgets) -> Iterator[str]:
    """The edits that writing the wanted budgets would undo."""
    applied = AppliedBudget.on(queue)
    if applied is None:
        return
    live, written = flavor_budgets(queue), applied.budgets
    # A flavor that was renamed is drift, and no quota is lost by naming it back.
    is_renamed = live.keys() != written.keys() and [*live.values()] == [*written.values()]
    flavors = {} if is_renamed else dict.fromkeys([*written, *live])
    for flavor in flavors:
        now, before, after = (budgets.get(flavor, {}) for budgets in (live, written, wanted))
        for name in sorted(now.keys() | before.keys()):
            if now.get(name) not in (before.get(name), after.get(name)):
                yield (
                    f"{name}{f' in {flavor}' if len(flavors) > 1 else ''} is {now.get(name, 'unset')}, not the "
                    f"{before.get(name, 'unset')} last applied, and would become {after.get(name, 'unset')}"
                )
    for flavor in dropped_in_use(queue, wanted):
        if flavor not in written:
            yield f"work holds quota in the flavor {flavor}, which would be removed"


def dropped_in_use(queue: JSON, wanted: Budgets) -> list[str]:
    """Without these flavors Kueue would forget what their work holds, and admit as much again."""
    return [each.flavor for each in flavor_quotas(queue) if each.flavor not in wanted and any(each.reserved.values())]


def admitted_twice(queue: JSON, wanted: Budgets) -> Amounts:
    """How far work could go beyond the budget, if a new flavor gets quota that work still holds in an old one."""
    quotas = flavor_quotas(queue)
    if wanted.keys() <= {each.flavor for each in quotas}:
        return {}
    held = {each.flavor: each.reserved for each in quotas}
    peak_before = total(largest([each.budget, each.reserved]) for each in quotas)
    peak_after = total(largest([wanted.get(name, {}), held.get(name, {})]) for name in {*wanted, *held})
    return excess([peak_after], largest([peak_before, total(wanted.values())]))


def migrates_anew(queue: JSON, plan: QueuePlan) -> bool:
    """Whether a flavor now comes ahead of one that work runs in, in a queue that moves work to the preferred one."""
    if plan.partition.concurrent is None or plan.partition.concurrent.mode != TRY_PREFERRED:
        return False
    before, after = [*flavor_budgets(queue)], [*plan.budgets]
    busy = [each.flavor for each in flavor_quotas(queue) if any(each.reserved.values()) and each.flavor in after]
    return any({*after[: after.index(flavor)]} - {*before[: before.index(flavor)]} for flavor in busy)


def held_by_flavor(workload: JSON) -> dict[str, Amounts]:
    held: dict[str, Amounts] = {}
    for assignment in dig(workload, "status", "admission", "podSetAssignments", default=()):
        usage = read_amounts(assignment.get("resourceUsage"))
        for resource, flavor in dig(assignment, "flavors", default={}).items():
            held[flavor] = total([held.get(flavor, {}), {resource: usage.get(resource, ZERO)}])
    return held


def narrows(before: Partition, after: Partition) -> bool:
    """Whether some work that suits the one may not suit the other."""
    remaining = {flavor.name: flavor for flavor in after.flavors}
    # Beside a flavor without a topology, one that has it stops taking work that asks for none.
    loses_implied_topology = before.has_only_topologies and not after.has_only_topologies
    return loses_implied_topology or any(
        flavor.name not in remaining
        or flavor.traits != remaining[flavor.name].traits
        or not fits(flavor.budget, remaining[flavor.name].budget)
        for flavor in before.flavors
    )


def could_admit(partition: Partition, pod_sets: Iterable[PodSetAsk]) -> bool:
    """With all of its quota free. Each pod set takes the first flavor that has room."""
    taken: dict[str, Amounts] = {}
    for requests, placement, level in pod_sets:
        suited = (flavor for flavor in partition.flavors if not partition.obstacle(flavor, placement, level))
        chosen = next((each for each in suited if not excess([taken.get(each.name, {}), requests], each.budget)), None)
        if chosen is None:
            return False
        taken[chosen.name] = total([taken.get(chosen.name, {}), requests])
    return True


def excess(held: Iterable[Amounts], budget: Budget) -> Amounts:
    used = total(held)
    return {name: amount - budget.get(name, ZERO) for name, amount in used.items() if amount > budget.get(name, ZERO)}


def fits(requests: Amounts, budget: Budget) -> bool:
    return not excess([requests], budget)
