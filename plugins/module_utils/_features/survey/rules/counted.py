"""Which nodes and NodePools a first budget counts. They are those that a plan will hold it against."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...._base.amounts import Amounts, above_zero, is_accelerator
from ...._base.errors import some_of
from ...._kueue.pods.nodes import Supply
from ...._kueue.pods.placement import Placement, Taint
from .node_kinds import NodeKind
from .shapes import Judged


def counted_supply(supply: Supply, shapes: Sequence[Judged], kinds: Sequence[NodeKind]) -> Supply:
    """Select what can run some shape, and the accelerators that no shape is for. Without shapes, all that is open."""

    def has_a_shape(kind: NodeKind) -> bool:
        return any(each.demand[0].keys() & kind.accelerators and each.suits(kind.supply) for each in shapes)

    requested = {name for each in shapes for name in each.demand[0]}
    parts = [supply.suited_to([each.demand for each in shapes])]
    parts += [kind.supply for kind in kinds if not has_a_shape(kind)]
    nodes, pools = {each.name for part in parts for each in part.nodes}, [each for part in parts for each in part.pools]
    has_no_guide = not (parts[0].nodes or parts[0].pools)

    def counts_anyway(taints: Sequence[Taint], amounts: Amounts) -> bool:
        is_open = has_no_guide and not Placement().untolerated(taints)
        return is_open or any(map(is_accelerator, above_zero(amounts).keys() - requested))

    return replace(
        supply,
        nodes=tuple(
            each for each in supply.nodes if each.name in nodes or counts_anyway(each.taints, each.allocatable)
        ),
        pools=tuple(each for each in supply.pools if each in pools or counts_anyway(each.taints, each.limits)),
    )


def with_smaller_work(shapes: Sequence[Judged], work: Sequence[Judged], supply: Supply) -> list[Judged]:
    """Add to the largest shapes enough of the other work that every node on which some of it can run has a shape."""
    found: list[Judged] = []
    rest = supply
    for each in (*shapes, *sorted(work, key=lambda each: each.work.rank)):
        suited = rest.suited_to([each.demand])
        if len(found) < len(shapes) or suited.nodes or suited.pools:
            found.append(each)
            reached = {node.name for node in suited.nodes}
            nodes = tuple(node for node in rest.nodes if node.name not in reached)
            rest = replace(rest, nodes=nodes, pools=tuple(pool for pool in rest.pools if pool not in suited.pools))
    return sorted(found, key=lambda each: each.work.rank)


def uncounted_texts(supply: Supply, counted: Supply) -> Iterator[str]:
    for kind, found, kept in (("nodes", supply.nodes, counted.nodes), ("NodePools", supply.pools, counted.pools)):
        if names := sorted({each.name for each in found} - {each.name for each in kept}):
            yield f"Not counted: the {kind} that no work was seen for ({some_of(names, 3)})."
