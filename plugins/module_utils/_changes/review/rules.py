"""What a change of quotas or flavors means for a ClusterQueue that is in use, and which changes Kueue turns away."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.amounts import Amounts, above_zero, beyond, exceeding, largest, total
from ..._base.objects import JSON, dig
from ..._base.patches import satisfies
from ..._base.remedies import kubectl
from ..._kueue.cluster_queue import TRY_PREFERRED, AdmissionCheck, ClusterQueue
from ..._kueue.demand import Demand
from ..._kueue.fit import misfit
from ..._kueue.flavors import Flavor
from ..queues.objects import flavor_object, topology_object


def flavors_in_use(live: ClusterQueue) -> list[str]:
    """The flavors in which quota is reserved. If one went, Kueue would forget that, and admit as much again."""
    return [quota.flavor.name for quota in live.quotas if any(quota.reserved.values())]


def admitted_twice(live: ClusterQueue, wanted: ClusterQueue) -> Amounts:
    """How far work could go beyond the budget, if a new flavor gets quota that work still holds in an old one."""
    if wanted.budgets.keys() <= live.budgets.keys():
        return {}
    reserved = {quota.flavor.name: quota.reserved for quota in live.quotas}
    peak_before = total(largest([quota.nominal, quota.reserved]) for quota in live.quotas)
    flavors = wanted.budgets | reserved
    peak_after = total(largest([wanted.budgets.get(name, {}), reserved.get(name, {})]) for name in flavors)
    return excess(peak_after, largest([peak_before, wanted.budget]))


def flavors_outdone(live: ClusterQueue, wanted: ClusterQueue) -> list[str]:
    """The flavors in use that work can be evicted from, because a preferred one gets more room or newly comes first."""
    if wanted.migration_mode != TRY_PREFERRED:
        return []
    before, after = ({quota.flavor.name: quota for quota in queue.quotas} for queue in (live, wanted))
    is_opened = live.stop_policy and not wanted.stop_policy

    def gains(name: str, on: str) -> bool:
        if is_opened or name not in [*before][: [*before].index(on)]:
            return True
        has_more = exceeding(wanted.ceiling(after[name]), live.ceiling(before[name]))
        return bool(has_more) or after[name].flavor.traits != before[name].flavor.traits

    in_use = (flavor for flavor in flavors_in_use(live) if flavor in after)
    return [flavor for flavor in in_use if any(gains(name, flavor) for name in [*after][: [*after].index(flavor)])]


def only_grows(before: ClusterQueue, after: ClusterQueue) -> bool:
    """Whether nothing changes but ceilings that rise. No work can then be hurt, and none needs to be read."""

    def outline(queue: ClusterQueue) -> object:
        return [[(each.flavor.name, each.flavor.traits, {*each.nominal}) for each in group] for group in queue.groups]

    pairs = zip(before.quotas, after.quotas, strict=True)
    return outline(before) == outline(after) and not any(
        exceeding(before.ceiling(old), after.ceiling(new)) or after.ceiling(new).keys() - before.ceiling(old)
        for old, new in pairs
    )


def would_strand(before: ClusterQueue, after: ClusterQueue, demand: Demand) -> bool:
    return not misfit(before, demand, if_empty=True) and bool(misfit(after, demand, if_empty=True))


def excess(reserved: Amounts, budget: Amounts) -> Amounts:
    return above_zero(beyond(reserved, budget))


def queue_change_faults(wanted: ClusterQueue, live: ClusterQueue) -> Iterator[str]:
    def described(queue: ClusterQueue) -> str:
        limit = f" as far as {queue.last_acceptable_flavor}" if queue.last_acceptable_flavor else ""
        return (
            f"concurrent admission with {queue.migration_mode}{limit}"
            if queue.migration_mode
            else "no concurrent admission"
        )

    if not satisfies(live.concurrent_admission, wanted.concurrent_admission):
        delete = kubectl("delete", "ClusterQueue", live.name, None)
        yield (
            f"ClusterQueue {live.name} has {described(live)}, and the inventory asks for {described(wanted)}. "
            "Kueue cannot change that in an existing queue. Declare a queue under a new name and move the "
            f"namespaces there; or drain this queue, delete it with '{delete}', "
            "and run again."
        )


def flavor_change_faults(wanted: Flavor, live: JSON | None, live_topology: JSON | None) -> Iterator[str]:
    spec = flavor_object(wanted, live)["spec"]
    fixed = {key: spec[key] for key in ("nodeLabels", "tolerations", "topologyName")}
    has_other_nodes = dig(live, "spec", "topologyName") and not satisfies(dig(live, "spec"), fixed)
    has_other_levels = live_topology and not satisfies(live_topology["spec"], topology_object(wanted)["spec"])
    if has_other_nodes or (wanted.topology_levels and has_other_levels):
        yield (
            f"ResourceFlavor {wanted.name} has a topology, so Kueue cannot change its node_labels, tolerations or "
            "topology. Set them back, and add a flavor under a new name."
        )


def check_change_faults(wanted: AdmissionCheck, live: JSON | None) -> Iterator[str]:
    if live and (controller := live["spec"]["controllerName"]) != wanted.controller:
        yield (
            f"AdmissionCheck {wanted.name} belongs to the controller {controller}, and Kueue cannot change that. "
            "Delete it, or choose another name."
        )
