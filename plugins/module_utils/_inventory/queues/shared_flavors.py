"""kueue_flavors: each kind of node, declared once for all the queues that list it by name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, cast

from ..._base.checks import did_you_mean, mapping_of, object_name_faults, record, then
from ..._base.errors import raise_faults
from ..._base.objects import JSON
from ..._records.names import DEFAULT_FLAVOR
from .flavors import NODE_FIELDS, node_faults, read_flavor


def parse_flavors(raw: object, variable: str) -> dict[str, JSON]:
    """Check the flavors, and return the fields that each gives. Raises InvalidInput with every fault."""
    raise_faults(then(mapping_of(record(NODE_FIELDS, closed=True)), _entry_faults)(raw, variable))
    return cast(dict[str, JSON], raw)


def with_flavors(queues: JSON, flavors: Mapping[str, JSON], variable_prefix: str) -> JSON:
    """Give the flavors that the queues list their nodes. Raises InvalidInput for one that is unknown or contradicted.

    The queues have not been checked yet, so what is not in the form of a flavor is passed on as it is.
    """
    faults: list[str] = []

    def filled(raw: Any, path: str) -> Any:
        """A queue or one of its resource groups."""
        if not isinstance(raw, dict):
            return raw
        lists = {
            key: [fill(each, f"{path}.{key}[{index}]") for index, each in enumerate(raw[key])]
            for key, fill in (("resource_groups", filled), ("flavors", filled_flavor))
            if isinstance(raw.get(key), list)
        }
        return raw | lists

    def filled_flavor(raw: Any, path: str) -> Any:
        if not (isinstance(raw, dict) and isinstance(raw.get("name"), str)):
            return raw
        own = {key: raw[key] for key in NODE_FIELDS if raw.get(key)}
        faults.extend(_reference_faults(raw["name"], own, flavors, path, f"{variable_prefix}flavors"))
        return raw | flavors.get(raw["name"], {}) | own

    if not (flavors and isinstance(queues, dict)):
        return queues
    result = {name: filled(queue, f"{variable_prefix}queues.{name}") for name, queue in queues.items()}
    raise_faults(faults)
    return result


def _entry_faults(raw: JSON, path: str) -> Iterator[str]:
    for name, entry in raw.items():
        yield from object_name_faults(name, f"The name of {path}.{name}")
        yield from node_faults(entry | {"name": name}, f"{path}.{name}")


def _reference_faults(name: str, own: JSON, flavors: Mapping[str, JSON], path: str, variable: str) -> Iterator[str]:
    """Check a flavor of a queue. Unchecked, a misspelt name would make a flavor that stands for any node."""
    if name not in flavors:
        if not own and name != DEFAULT_FLAVOR:
            advice = did_you_mean(name, flavors, f"Declare it there, as {name}: {{}} if it stands for any node.")
            yield f"{path}.name: {variable} has no flavor {name}. {advice}"
        return
    declared = flavors[name] | {"name": name}
    for key, value in own.items():
        is_well_formed = not any(NODE_FIELDS[key](value, path))
        if is_well_formed and read_flavor(declared | {key: value}).traits != read_flavor(declared).traits:
            yield f"{path}.{key}: {variable}.{name} says otherwise. Give it only there."
