"""A ResourceFlavor: one kind of node, and the Pods that it suits."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from .._base.objects import JSON, dig, name_of
from .pods.nodes import Node
from .pods.placement import Placement, Taint


@dataclass(frozen=True)
class Flavor:
    """A ResourceFlavor. With a name alone, it stands for any node."""

    name: str
    spec: JSON = field(default_factory=dict)
    topology_levels: tuple[str, ...] = ()
    """The node labels of its Topology, from the widest to the narrowest. Empty also if that was not read."""
    nodes: tuple[Node, ...] | None = field(default=None, compare=False, repr=False)
    """The cluster's nodes, for a flavor with a topology. None if they were not read."""

    @classmethod
    def from_json(cls, raw: JSON, topology: JSON | None = None) -> Self:
        levels = tuple(level["nodeLabel"] for level in dig(topology, "spec", "levels", default=()))
        return cls(name_of(raw), raw.get("spec") or {}, levels)

    @property
    def labels(self) -> dict[str, str]:
        return self.spec.get("nodeLabels") or {}

    @property
    def taints(self) -> tuple[Taint, ...]:
        return tuple(map(Taint.from_json, self.spec.get("nodeTaints") or ()))

    @property
    def has_topology(self) -> bool:
        return bool(self.topology_levels or self.spec.get("topologyName"))

    @property
    def placement(self) -> Placement:
        """What Kueue adds to the Pods that it admits here."""
        return Placement.from_json(
            {"nodeSelector": dict(sorted(self.labels.items())), "tolerations": self.spec.get("tolerations")}
        )

    @property
    def traits(self) -> object:
        """All that decides which Pods it suits, in a form that can be compared."""
        return self.placement, self.taints, self.has_topology, self.topology_levels

    def obstacle(self, placement: Placement, further_labels: Collection[str] = ()) -> str | None:
        """Why it does not suit Pods that are placed so. Only its own labels count, and the further ones."""
        if taints := placement.combined_with(self.placement).untolerated(self.taints):
            return f"has the taint {taints[0]}"
        keys = {*self.labels, *further_labels}
        unmet = [
            [each for each in alternative if each.key in keys and not each.allows(self.labels.get(each.key))]
            for alternative in placement.alternatives
        ]
        return f"does not match {unmet[0][0]}" if all(unmet) else None


def flavors_among(objects: Iterable[JSON], topologies: Mapping[str, JSON]) -> dict[str, Flavor]:
    """These ResourceFlavors by name, each with the levels of its Topology."""
    return {
        name_of(each): Flavor.from_json(each, topologies.get(dig(each, "spec", "topologyName"))) for each in objects
    }
