"""Write other quotas into an entry of kueue_queues, and leave the rest of it as its author wrote it."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from fractions import Fraction
from itertools import accumulate, pairwise

from ...._base.amounts import Amounts
from ...._base.objects import JSON
from ...._base.quantity import ZERO, Quantity
from ...._inventory.proposal import round_figure


def with_budget(entry: JSON, budget: Amounts) -> JSON:
    """Give a queue these sums. Its flavors share each as they share it now, and the first gets a new resource."""
    changed = deepcopy(entry)
    holders = [*_holders(changed)]
    for resource, whole in budget.items():
        having = [each for each in holders if resource in each[0]] or holders[:1]
        present = [Quantity.parse(amounts.get(resource, 0)).value for amounts, _owners in having]
        for (amounts, owners), part in zip(having, _shared_out(resource, whole, present), strict=True):
            amounts[resource] = _as_written(part)
            # Kueue refuses a lending limit above the quota.
            for limits in (owner.get("lending_limit") or {} for owner in owners):
                if Quantity.parse(limits.get(resource, 0)) > part:
                    limits[resource] = _as_written(part)
    return changed


def _holders(entry: JSON) -> Iterator[tuple[JSON, list[JSON]]]:
    """Yield each mapping that holds quotas, with the mappings in which its limits can be."""
    for group in entry.get("resource_groups") or [entry]:
        for flavor in group.get("flavors") or ():
            yield flavor["budget"], [flavor, entry]
        if not group.get("flavors"):
            yield group, [entry]


def _shared_out(resource: str, whole: Quantity, present: list[Fraction]) -> list[Quantity]:
    """Divide an amount into round figures, in proportion to the present ones, or evenly if those are all zero."""
    weights = present if any(present) else [Fraction(1)] * len(present)
    bounds = [round_figure(resource, whole * (each / sum(weights))) for each in accumulate(weights)]
    return [upper - lower for lower, upper in pairwise([ZERO, *bounds])]


def _as_written(amount: Quantity) -> int | str:
    return int(amount.value) if str(amount).isdecimal() or str(amount).endswith("k") else str(amount)
