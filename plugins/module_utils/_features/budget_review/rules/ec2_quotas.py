"""Which of EC2's vCPU quotas bound a cluster's nodes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._kueue.pods.nodes import Node, NodePool, Supply

_INSTANCE_TYPE = "node.kubernetes.io/instance-type"
_KARPENTERS_CAPACITY_TYPE = "karpenter.sh/capacity-type"
_CAPACITY_TYPES = (_KARPENTERS_CAPACITY_TYPE, "eks.amazonaws.com/capacityType", "node.kubernetes.io/lifecycle")
_NAMES_INSTANCES = ("/instance-type", "/instance-family", "/instance-category")
# The codes of the On-Demand and the Spot quota, by how a family's name starts. The first that matches holds.
_QUOTAS: dict[str, tuple[str | None, str | None]] = {
    "mac": (None, None),
    "hpc": ("L-F7808C92", None),
    "dl": ("L-6E869C2A", "L-85EED4F7"),
    "trn": ("L-2C3B7624", "L-6B0D517C"),
    "inf": ("L-1945791B", "L-B5D1601B"),
    "g|vt": ("L-DB2E81BA", "L-3819A6DF"),
    "f": ("L-74FC7D96", "L-88CF9481"),
    "p": ("L-417A185B", "L-7212CCBC"),
    "x": ("L-7295265B", "L-E3A00192"),
    "u": ("L-43DA4232", None),
    "[acdhimrtz]": ("L-1216C47A", "L-34B43A08"),
}


def instance_id(node: Node) -> str | None:
    found = re.fullmatch(r"aws://.*/(i-[0-9a-f]+)", node.provider_id)
    return found[1] if found else None


def quota_codes(supply: Supply) -> list[str]:
    """The quotas of the nodes' families, and of those that a NodePool lists, since it may have no node now."""
    in_use = {*(each for pool in supply.pools for each in _named_by(pool))}
    in_use |= {(node.labels.get(_INSTANCE_TYPE, ""), _is_spot(node)) for node in supply.nodes if instance_id(node)}
    return sorted({code for family, is_spot in in_use if (code := _quota_code(family, is_spot=is_spot))})


def _quota_code(family: str, *, is_spot: bool) -> str | None:
    on_demand, spot = next((codes for start, codes in _QUOTAS.items() if re.match(start, family)), (None, None))
    return spot if is_spot else on_demand


def _is_spot(node: Node) -> bool:
    return any(node.labels.get(label, "").lower() == "spot" for label in _CAPACITY_TYPES)


def _named_by(pool: NodePool) -> Iterator[tuple[str, bool]]:
    """Each family that the pool lists, and whether as Spot. A pool that lists no capacity type is On-Demand."""
    listed = [(each.key, value) for each in pool.requirements if each.operator == "In" for value in each.values]
    are_spot = {value == "spot" for key, value in listed if key == _KARPENTERS_CAPACITY_TYPE} or {False}
    return ((value, is_spot) for key, value in listed if key.endswith(_NAMES_INSTANCES) for is_spot in are_spot)
