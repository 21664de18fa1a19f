"""A first budget: what the nodes can hold, less what will run outside the queue."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...._base.amounts import above_zero, in_order, largest, likely_resource, total
from ...._base.errors import some_of
from ...._base.quantity import ZERO, Quantity
from ...._base.text import amount_text
from ...._inventory.proposal import DEFAULT_HEADROOM_PERCENT, propose_budget, round_figure
from ...._kueue.pods.nodes import Supply
from .commented import Noted
from .seen import Seen
from .shapes import Judged


class _Figures(NamedTuple):
    """What bears on the budget for one resource."""

    supplied: Quantity
    """What the NodePools that have a limit, and all other nodes, can supply."""
    outside: Quantity
    """What Pods that will not queue request there."""
    in_use: Quantity | None
    """What the Pods that will queue request. None unless an autoscaler could add any amount."""


def offered_resources(seen: Seen, supply: Supply) -> set[str]:
    """The resources that get a quota before any work asks for them. One of Pods would cap what nothing caps today."""
    offered = largest([*(node.allocatable for node in supply.nodes), *(each.limits for each in supply.pools)])
    names = {*above_zero(offered), *seen.context.rules.devices}
    return {"cpu", "memory"} | {name for name in names if name != "pods" and likely_resource(name) == name}


def first_budget(
    seen: Seen,
    enrolled: Collection[str],
    supply: Supply,
    resources: Collection[str],
    shapes: Sequence[Judged],
    *,
    only_its_load: bool = False,
) -> dict[str, Noted]:
    """The amounts of these resources for a supply, which admit each of the shapes.

    `only_its_load` leaves out the batch work that runs on other nodes.
    """
    nodes = {node.name for node in supply.nodes}
    queued = [load for load in seen.loads if load.namespace in enrolled and not load.is_service]
    others = [load for load in seen.loads if load.namespace not in enrolled or load.is_service]
    in_use = total(load.charge for load in queued if load.node in nodes or not only_its_load)
    outside = total(load.charge for load in others if load.node in nodes)

    def entry(resource: str) -> Noted:
        limited = replace(supply, pools=tuple(each for each in supply.pools if each.ceiling(resource) is not None))
        grows = supply.has_other_autoscaler or limited != supply or resource in seen.context.rules.made_up
        figures = _Figures(
            limited.ceiling(resource) or ZERO,
            outside.get(resource, ZERO),
            in_use.get(resource, ZERO) if grows else None,
        )
        amount, reasons = _figure(resource, figures, shapes)
        note = f"{_suppliers(resource, limited)} {amount_text(resource, str(figures.supplied))}{reasons}"
        return Noted(int(str(amount)) if str(amount).isdecimal() else str(amount), note)

    return {resource: entry(resource) for resource in in_order(dict.fromkeys(resources, ZERO))}


def _figure(resource: str, figures: _Figures, shapes: Sequence[Judged]) -> tuple[Quantity, str]:
    """The amount, and the end of a sentence that starts with the supply."""

    def said(amount: Quantity) -> str:
        return amount_text(resource, str(amount))

    def proposed(in_use: Quantity, charge: Quantity) -> Quantity:
        return propose_budget({resource: in_use}, [{resource: charge}], DEFAULT_HEADROOM_PERCENT)[resource]

    free = round_figure(resource, max(figures.supplied - figures.outside, ZERO), down=True)
    candidates = [(free, ""), (proposed(ZERO, ZERO), " This is the smallest budget that is proposed.")]
    words = f", less {said(figures.outside)} for Pods that will not queue." if figures.outside else "."
    if figures.in_use is not None:
        words += " More can be added without a known limit, so set what you want to pay for."
        why = f" This is the {said(figures.in_use)} that batch work requests now, plus {DEFAULT_HEADROOM_PERCENT}%."
        candidates.append((proposed(figures.in_use, ZERO), why))
    if biggest := max(shapes, key=lambda each: each.charge.get(resource, ZERO), default=None):
        charge = biggest.charge.get(resource, ZERO)
        why = f" Raised for {biggest.work}, which needs {said(charge)} at once and would else never be admitted."
        candidates.append((proposed(ZERO, charge), why))
    amount, why = max(candidates, key=lambda candidate: candidate[0])
    return amount, words + why


def _suppliers(resource: str, supply: Supply) -> str:
    pools = {pool.name for pool in supply.pools}
    nodes = sorted(node.name for node in supply.nodes if node.pool not in pools and node.allocatable.get(resource))
    limiting = sorted(pool.name for pool in supply.pools if pool.ceiling(resource))
    parts = []
    if nodes:
        parts.append(f"the nodes ({some_of(nodes, 3)})")
    if limiting:
        parts.append(f"the NodePool limits ({some_of(limiting, 3)})")
    return f"From {' and '.join(parts or ['the nodes'])}:"
