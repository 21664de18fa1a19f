"""kueue_priority_classes, as an operator writes it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..._base.checks import int32, list_of, mapping_of, record, then
from ..._base.errors import raise_faults
from ..._base.names import name_faults
from ..._base.objects import JSON, merged
from ..._base.patches import without_nulls
from ..._records.names import LONGEST_SUFFIX, PRIORITY_VALUES


class PriorityClass(NamedTuple):
    """A WorkloadPriorityClass."""

    value: int
    namespaces: list[str] | None = None
    """The namespaces that may use it, or None for all. A name may end in `*`."""


def parse_classes(raw: object, variable: str) -> dict[str, PriorityClass]:
    """Parse the priority classes, and add low, medium and high. Raises InvalidInput with every fault."""
    raise_faults(then(mapping_of(_ENTRY), _faults_by_name)(raw, variable))
    given = {name: {"value": value} for name, value in PRIORITY_VALUES.items()}
    return {
        name: PriorityClass(int(entry["value"]), entry.get("namespaces"))
        for name, entry in merged(given, without_nulls(raw)).items()
    }


def _namespace_faults(name: object, path: str) -> Iterator[str]:
    is_pattern = isinstance(name, str) and name.endswith("*") and not name_faults(path, f"{name[:-1]}x")
    if not is_pattern:
        yield from name_faults(path, name)


def _faults_by_name(raw: JSON, path: str) -> Iterator[str]:
    for name, entry in raw.items():
        yield from name_faults(f"The name of {path}.{name}", name, LONGEST_SUFFIX)
        if entry.get("value") is None and name not in PRIORITY_VALUES:
            yield f"{path}.{name}.value: missing. Add it; high has {PRIORITY_VALUES['high']}."


_ENTRY = record({"value": int32, "namespaces": list_of(_namespace_faults)}, closed=True)
