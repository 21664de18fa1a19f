"""A ClusterQueue as kueue_queues declares it, and under the names that it has in a cluster.

As declared, the queue, its flavors and its checks have no prefix. Plain amounts are a queue with the one flavor
`default`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from .._base.amounts import Amounts, above_zero, as_strings
from .._base.checks import repeated
from .._base.errors import Refused
from .._base.objects import JSON
from .._base.quantity import ZERO
from .._kueue.cluster_queue import ClusterQueue, Quota, concurrent_admission, with_quotas
from .._kueue.flavors import Flavor
from .._records.applied_budget import applied_default_flavor, last_applied
from .._records.names import DEFAULT_FLAVOR, RESTART_CONTROLLER, QueueNames, role_of


def plain_queue(name: str, budget: Amounts, flavor: str = DEFAULT_FLAVOR) -> ClusterQueue:
    return ClusterQueue(name, ((Quota(Flavor(flavor), budget),),))


def has_named_flavors(declared: ClusterQueue) -> bool:
    return [*declared.budgets] != [DEFAULT_FLAVOR]


def takes_gated_jobs(queue: ClusterQueue) -> bool:
    return any(check.controller == RESTART_CONTROLLER for check in queue.checks)


def budgets_result(declared: Mapping[str, ClusterQueue]) -> JSON:
    """Report the budgets as modules return them: each queue's sum, and its parts where it names flavors."""
    return {
        "queues": {name: as_strings(queue.budget) for name, queue in declared.items()},
        "flavors": {
            name: [{"name": flavor, "budget": as_strings(budget)} for flavor, budget in queue.budgets.items()]
            for name, queue in declared.items()
            if has_named_flavors(queue)
        },
    }


def budgets_by_flavor(result: JSON) -> Iterator[tuple[str, JSON]]:
    """The budgets of `budgets_result` for people: that of each flavor after its own name, without the unused zeros."""
    for queue, budget in result["queues"].items():
        if queue not in result["flavors"]:
            yield queue, budget
        for flavor in result["flavors"].get(queue, ()):
            given = {name: amount for name, amount in flavor["budget"].items() if amount != "0"}
            yield f"{queue}/{flavor['name']}", given or flavor["budget"]


def flavor_names(declared: ClusterQueue, names: QueueNames, live: JSON | None) -> dict[str, str]:
    """The ResourceFlavor that each declared flavor stands for, and the one that `default` would.

    A queue keeps the names of its flavors. Under others, Kueue would forget what is in use and admit as much again.
    """
    applied = last_applied(live)
    present = (applied or ClusterQueue.from_json(live)).budgets if live else {}
    object_of = {
        name: name if name in present and name != DEFAULT_FLAVOR else names.prefixed(name) for name in declared.budgets
    }
    undeclared = [flavor for flavor in present if flavor not in object_of.values()]
    if applied is None and len(present) > 1 and undeclared:
        raise Refused(
            f"ClusterQueue {names.cluster_queue(declared.name)} has the flavors {', '.join(present)}. To adopt it, "
            f"list {', '.join(undeclared)} under kueue_queues.{declared.name}.flavors, or put the queue as it is "
            "into kueue_manifests. Or choose another kueue_name_prefix."
        )
    objects = object_of | {DEFAULT_FLAVOR: applied_default_flavor(live) or next(iter(undeclared), names.flavor)}
    if repeated(objects[flavor] for flavor in object_of):
        raise Refused(
            f"kueue_queues.{declared.name}.flavors names one ResourceFlavor twice: "
            f"{', '.join(f'{flavor} is {objects[flavor]}' for flavor in object_of)}. Keep one of them."
        )
    return objects


def in_cluster(declared: ClusterQueue, names: QueueNames, flavors: Mapping[str, str]) -> ClusterQueue:
    """The queue under the names of its objects. A check that is someone else's keeps its name."""
    checks = (
        replace(
            check,
            name=names.prefixed(check.name) if check.controller else check.name,
            flavors=tuple(flavors[name] for name in check.flavors),
        )
        for check in declared.checks
    )
    mode, last = declared.migration_mode, declared.last_acceptable_flavor
    return replace(
        declared.with_flavors(lambda flavor: replace(flavor, name=flavors[flavor.name])),
        name=names.cluster_queue(declared.name),
        namespace_selector={"matchLabels": names.enrollment_labels(role_of(declared.name))},
        checks=tuple(checks),
        concurrent_admission=concurrent_admission(mode, last and flavors[last]) if mode else None,
    )


def in_groups_of(live: ClusterQueue, wanted: ClusterQueue) -> ClusterQueue:
    """The wanted queue in the live one's resource groups, if it is one list of flavors that loses no quota there.

    Flavors of one group are alternatives. Work that needs CPUs of one and a GPU of another would never be admitted.
    """
    covered = {quota.flavor.name: quota.nominal.keys() for quota in live.quotas}
    if wanted.groups[1:] or not live.groups[1:] or covered.keys() != wanted.budgets.keys():
        return wanted
    if any(above_zero(budget).keys() - covered[name] for name, budget in wanted.budgets.items()):
        return wanted
    quota_of = {quota.flavor.name: quota for quota in wanted.quotas}

    def regrouped(present: Quota) -> Quota:
        quota = quota_of[present.flavor.name]
        borrowing, lending = (
            {name: limit for name, limit in limits.items() if name in present.nominal}
            for limits in (quota.borrowing_limit, quota.lending_limit)
        )
        return Quota(
            quota.flavor, {name: quota.nominal.get(name, ZERO) for name in present.nominal}, borrowing, lending
        )

    return replace(wanted, groups=with_quotas(live.groups, regrouped))
