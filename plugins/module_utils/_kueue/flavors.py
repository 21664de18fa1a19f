"""A flavor: one kind of node, and the Pods that it suits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .._base.objects import JSON
from .pods.placement import Placement, Taint, Toleration, label_requirements


@dataclass(frozen=True)
class Flavor:
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    has_topology: bool = False

    @classmethod
    def of(cls, raw: JSON) -> Flavor:
        spec = raw.get("spec") or {}
        return cls(
            labels=spec.get("nodeLabels") or {},
            taints=tuple(map(Taint.from_json, spec.get("nodeTaints") or ())),
            tolerations=tuple(map(Toleration.from_json, spec.get("tolerations") or ())),
            has_topology=bool(spec.get("topologyName")),
        )

    @property
    def placement(self) -> Placement:
        """What Kueue adds to the Pods that it admits here."""
        return Placement((label_requirements(self.labels),), self.tolerations)

    def obstacle(self, placement: Placement) -> str | None:
        """Kueue judges a Pod only by the labels that the flavor itself has."""
        if taints := placement.combined_with(Placement(tolerations=self.tolerations)).untolerated(self.taints):
            return f"has the taint {taints[0]}"
        unmet = [
            [each for each in alternative if each.key in self.labels and not each.allows(self.labels[each.key])]
            for alternative in placement.alternatives
        ]
        return f"does not match {unmet[0][0]}" if all(unmet) else None
