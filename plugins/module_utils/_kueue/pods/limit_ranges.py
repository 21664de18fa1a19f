"""What the LimitRanges of one namespace give to a Pod, and what they demand of it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from ..._base.amounts import Amounts, exceeding, largest, read_amounts
from ..._base.objects import JSON, dig
from .pod_spec import Resources


@dataclass(frozen=True)
class Bounds:
    """The least and the most of each resource that LimitRanges allow."""

    minimum: Amounts = field(default_factory=dict)
    maximum: Amounts = field(default_factory=dict)

    @classmethod
    def tightest(cls, items: list[JSON]) -> Self:
        maximum: Amounts = {}
        for item in items:
            for name, amount in read_amounts(item.get("max")).items():
                maximum[name] = min(maximum.get(name, amount), amount)
        return cls(largest(read_amounts(item.get("min")) for item in items), maximum)

    def violations(self, amounts: Amounts) -> list[str]:
        above = [
            f"{amounts[name]} of {name}, above the LimitRange maximum of {self.maximum[name]}"
            for name in exceeding(amounts, self.maximum)
        ]
        below = [
            f"{amounts[name]} of {name}, below the LimitRange minimum of {self.minimum[name]}"
            for name in exceeding(self.minimum, amounts)
        ]
        return above + below


@dataclass(frozen=True)
class LimitRanges:
    """The defaults and bounds of all LimitRanges in a namespace. Kubernetes allows defaults for containers only."""

    container_defaults: Resources = field(default_factory=Resources)
    container_bounds: Bounds = field(default_factory=Bounds)
    pod_bounds: Bounds = field(default_factory=Bounds)

    @classmethod
    def from_json(cls, limit_ranges: Iterable[JSON]) -> Self:
        items = [item for limit_range in limit_ranges for item in dig(limit_range, "spec", "limits") or ()]
        for_containers = [item for item in items if item["type"] == "Container"]
        defaults = Resources()
        for item in for_containers:  # The first default for a resource wins.
            offered = Resources(read_amounts(item.get("defaultRequest")), read_amounts(item.get("default")))
            defaults = defaults.with_defaults(offered)
        for_pods = [item for item in items if item["type"] == "Pod"]
        return cls(defaults, Bounds.tightest(for_containers), Bounds.tightest(for_pods))
