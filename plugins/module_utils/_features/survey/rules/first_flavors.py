"""The quota of a first queue: plain amounts, and a flavor for each kind of node where there are several."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ...._base.amounts import Amounts, above_zero, is_accelerator
from ...._base.errors import some_of
from ...._base.objects import JSON
from ...._inventory.shapes import assess
from ...._kueue.cluster_queue import ClusterQueue
from ...._kueue.pods.nodes import Supply
from .commented import Noted
from .counted import counted_supply, uncounted_texts
from .first_budget import first_budget, offered_resources
from .node_kinds import OTHER, NodeKind, accelerator_kinds, capacity_kinds
from .seen import Seen
from .shapes import Judged

_FLAVORS = (
    "One flavor for each kind of node. Kueue adds a flavor's labels to the node selector of the work that it admits "
    "there, and admits only work that tolerates its node_taints."
)


@dataclass(frozen=True)
class FirstQuota:
    """How the nodes are divided. Where some have accelerators, only those are, and all else is one pool."""

    seen: Seen
    shapes: Sequence[Judged]
    supply: Supply
    """The nodes and NodePools that count."""
    kinds: list[NodeKind]
    divides_accelerators: bool

    @classmethod
    def of(cls, seen: Seen, shapes: Sequence[Judged]) -> Self:
        supply = counted_supply(seen.supply, shapes, accelerator_kinds(seen.supply))
        kinds = accelerator_kinds(supply)
        divides_accelerators = bool(kinds)
        resources = {*offered_resources(seen, supply), *(name for each in shapes for name in each.charge)}
        if not (kinds or resources & seen.context.rules.made_up or any(map(is_accelerator, resources))):
            kinds = capacity_kinds(supply)
        quota = cls(seen, shapes, supply, kinds, divides_accelerators)
        placements = [each.demand[1] for each in quota._divided_shapes]
        kinds = [kind.with_labels_for(placements) for kind in kinds]
        # An autoscaler may add a kind of node that is not there now.
        is_unplaced = any(not any(each.suits(kind.supply) for kind in kinds) for each in quota._divided_shapes)
        if kinds and is_unplaced and kinds[-1].labels:
            kinds.append(NodeKind(OTHER, {}, replace(supply, nodes=(), pools=())))
        return replace(quota, kinds=kinds)

    def flavors_variable(self) -> JSON:
        """The variable kueue_flavors without its prefix, or nothing if the nodes are not divided."""
        flavors = {kind.name: Noted(kind.as_flavor(), _members(kind.supply)) for kind in self.kinds}
        return {"flavors": Noted(flavors, _FLAVORS)} if flavors else {}

    def entry(self, enrolled: Collection[str]) -> Noted:
        """One entry of kueue_queues, which admits each of the shapes."""
        needed = {name for each in self.shapes for name in each.charge}
        pooled = {name for name in needed | offered_resources(self.seen, self.supply) if not self._is_divided(name)}
        amounts = first_budget(self.seen, enrolled, self.supply, pooled, self.shapes) if pooled else {}
        flavors = Noted([self._flavor(kind, enrolled) for kind in self.kinds], "The flavors fill in this order.")
        quota: JSON = {"flavors": flavors} if self.kinds else amounts
        if self.divides_accelerators:
            quota = {"resource_groups": [Noted(amounts, ""), Noted(quota, "")]}
        return Noted(quota, " ".join(uncounted_texts(self.seen.supply, self.supply)))

    def misplaced(self, name: str, queue: ClusterQueue) -> Iterator[tuple[Judged, str]]:
        """Each shape that Kueue could admit to a flavor in which it cannot run, with a sentence that says so."""
        for each in () if self.supply.has_other_autoscaler else self._divided_shapes:
            fits = assess(each.shape, name, queue, self.seen.context).flavors
            admitting = (kind for kind in self.kinds if kind.labels and fits.get(kind.name) is not None)
            if traps := [kind.name for kind in admitting if not each.suits(kind.supply)]:
                yield (
                    each,
                    (
                        f"{each.work} is not among the shapes. Kueue could admit such work to {some_of(traps)}, where "
                        "no node can run it. Give it a node selector for a flavor that can, before you enroll it."
                    ),
                )

    def _is_divided(self, resource: str) -> bool:
        if self.divides_accelerators:
            return is_accelerator(resource) and resource not in self.seen.context.rules.made_up
        return bool(self.kinds)

    def _divided_part(self, shape: Judged) -> Amounts:
        return {name: amount for name, amount in above_zero(shape.charge).items() if self._is_divided(name)}

    @property
    def _divided_shapes(self) -> list[Judged]:
        return [each for each in self.shapes if self._divided_part(each)]

    def _flavor(self, kind: NodeKind, enrolled: Collection[str]) -> Noted:
        shapes = [each for each in self._divided_shapes if self._home_of(each) is kind]
        resources = {*offered_resources(self.seen, kind.supply), *(name for each in shapes for name in each.charge)}
        divided = [*filter(self._is_divided, resources)]
        budget = first_budget(self.seen, enrolled, kind.supply, divided, shapes, only_its_load=True)
        return Noted({"name": kind.name, "budget": budget}, "")

    def _home_of(self, shape: Judged) -> NodeKind:
        """The kind whose budget has to admit the shape: of those that suit it, the one with the most room for it."""

        def room(kind: NodeKind) -> float:
            ceilings = ((kind.supply.ceiling(name), amount) for name, amount in self._divided_part(shape).items())
            return min(math.inf if most is None else float(most.value / amount.value) for most, amount in ceilings)

        return max((kind for kind in self.kinds if shape.suits(kind.supply)), key=room, default=self.kinds[-1])


def _members(supply: Supply) -> str:
    if not (supply.nodes or supply.pools):
        return "For work that suits none of the others, on nodes that an autoscaler may add."
    members = {"NodePools": [each.name for each in supply.pools], "Nodes": [each.name for each in supply.nodes]}
    return " ".join(f"{kind}: {some_of(sorted(names), 3)}." for kind, names in members.items() if names)
