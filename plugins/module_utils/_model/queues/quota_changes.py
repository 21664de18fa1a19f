"""What a change of budget means for a queue that is in use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..._json import JSON, dig
from ..amounts import Amounts, as_strings, read_amounts, total
from ..names import MANAGER
from ..objects import annotations_of, name_of
from ..quantity import ZERO
from ..records import decode, encode
from .budgets import Budget

APPLIED_ANNOTATION = f"{MANAGER}/applied-budget"


@dataclass(frozen=True)
class AppliedBudget:
    """What was last written to a ClusterQueue, stored on it. A quota that differs from this was edited by hand."""

    flavor: str
    quotas: dict[str, str]

    @classmethod
    def on(cls, queue: JSON | None) -> AppliedBudget | None:
        text = annotations_of(queue).get(APPLIED_ANNOTATION)
        if queue is None or text is None:
            return None
        return decode(cls, text, f"The annotation {APPLIED_ANNOTATION} of ClusterQueue {name_of(queue)}")


def applied_annotation(budget: Budget, flavor: str, live: JSON | None) -> dict[str, str]:
    applied = AppliedBudget.on(live)
    if applied and applied.flavor == flavor and read_amounts(applied.quotas) == budget:
        return {APPLIED_ANNOTATION: annotations_of(live)[APPLIED_ANNOTATION]}
    return {APPLIED_ANNOTATION: encode(AppliedBudget(flavor, as_strings(budget)))}


def flavors_of(queue: JSON | None) -> list[JSON]:
    return [flavor for group in dig(queue, "spec", "resourceGroups", default=()) for flavor in group["flavors"]]


def quota_of(queue: JSON | None) -> Amounts:
    """Summed over its flavors."""
    return total(
        read_amounts({each["name"]: each["nominalQuota"] for each in flavor["resources"]})
        for flavor in flavors_of(queue)
    )


def hand_edits(queue: JSON, wanted: Budget) -> Iterator[str]:
    """The edits that writing the wanted budget would undo."""
    applied = AppliedBudget.on(queue)
    if applied is None:
        return
    live, written = quota_of(queue), read_amounts(applied.quotas)
    for name in sorted(live.keys() | written.keys()):
        if live.get(name) not in (written.get(name), wanted.get(name)):
            now, before = live.get(name, "unset"), written.get(name, "unset")
            yield f"{name} is {now}, not the {before} last applied, and would become {wanted.get(name, 'unset')}"
    # Without that flavor Kueue would forget what its work holds, and admit as much again.
    for flavor in dig(queue, "status", "flavorsReservation", default=()):
        reserved = read_amounts({each["name"]: each.get("total", 0) for each in flavor["resources"]})
        if flavor["name"] != applied.flavor and any(reserved.values()):
            yield f"work holds quota in the flavor {flavor['name']}, which would be removed"


def lowers(live: Amounts, wanted: Budget) -> bool:
    return any(wanted.get(name, ZERO) < amount for name, amount in live.items())


def excess(held: Iterable[Amounts], budget: Budget) -> Amounts:
    used = total(held)
    return {name: amount - budget.get(name, ZERO) for name, amount in used.items() if amount > budget.get(name, ZERO)}


def fits(requests: Amounts, budget: Budget) -> bool:
    return not excess([requests], budget)
