"""What an hour of each flavor's resources costs."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from ...._base.amounts import likely_resource
from ...._base.checks import did_you_mean, mapping_of, object_name_faults, shown, then
from ...._base.errors import raise_faults
from ...._records.names import QueueNames


@dataclass(frozen=True)
class Prices:
    """The prices by flavor and resource. A flavor goes by its name in the inventory, or by that in the cluster."""

    by_flavor: Mapping[str, Mapping[str, float]]
    names: QueueNames

    @classmethod
    def parse(cls, raw: Any, names: QueueNames) -> Self:
        raise_faults(then(mapping_of(then(mapping_of(_price_faults), _resource_faults)), _flavor_faults)(raw, "prices"))
        return cls({flavor: {name: float(each[name]) for name in each} for flavor, each in raw.items()}, names)

    def __bool__(self) -> bool:
        return bool(self.by_flavor)

    def of(self, flavor: str, resource: str) -> float | None:
        """The price of one unit for an hour, for a ResourceFlavor."""
        prices = self.by_flavor.get(flavor, self.by_flavor.get(self.names.unprefixed(flavor), {}))
        return prices.get(resource)

    def unused(self, flavors: Collection[str]) -> Iterator[str]:
        """A sentence for each flavor that has prices, and is none of these ResourceFlavors."""
        known = sorted({*flavors, *map(self.names.unprefixed, flavors)})
        for name in sorted(self.by_flavor.keys() - known):
            yield f"No queue had the flavor {name}, which has prices. {did_you_mean(name, known, '')}".strip()


def _price_faults(value: object, path: str) -> Iterator[str]:
    try:
        price = float(str(value))
    except ValueError:
        price = math.nan
    if not 0 <= price < math.inf:
        yield f"{path}: found {shown(value)}. Give the price of one hour as a plain number, such as 2.5."


def _resource_faults(prices: Mapping[str, object], path: str) -> Iterator[str]:
    for name in prices:
        if (meant := likely_resource(name, as_quota=True)) != name:
            advice = f"Did you mean {meant}?" if meant else "Use one such as cpu, memory or nvidia.com/gpu."
            yield f"{path}.{name}: {shown(name)} is not a resource name. {advice}"


def _flavor_faults(prices: Mapping[str, object], path: str) -> Iterator[str]:
    for name in prices:
        yield from object_name_faults(name, f"a flavor of {path}")
