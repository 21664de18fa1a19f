"""The budget of each partition, as an operator writes it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, cast

from ..._errors import raise_faults
from ..amounts import MEBIBYTE, amounts_faults, in_order, is_bytes, likely_resource, read_amounts, smallest_unit
from ..faults import record, shown
from ..names import ROLE_OF_PARTITION
from ..quantity import Quantity

Budget = dict[str, Quantity]

REQUIRED_RESOURCES = {"cpu": "64", "memory": "256Gi"}
"""What every budget must hold, each with an example for messages."""

_MAX_RESOURCES = 64  # In one resource group of a ClusterQueue.


def parse_budgets(raw: object, variable: str = "queues") -> dict[str, Budget]:
    """The budget of each partition. Raises InvalidInput with every fault, each named from `variable` down."""
    check = record(dict.fromkeys(ROLE_OF_PARTITION, _budget_faults), closed=True)
    raise_faults([*check(raw, variable), *_missing_partitions(raw, variable)])
    checked = cast("Mapping[str, Any]", raw)
    return {partition: in_order(read_amounts(checked[partition])) for partition in ROLE_OF_PARTITION}


def budget_warnings(budgets: Mapping[str, Budget], variable: str = "queues") -> list[str]:
    """Amounts that are valid, but so small that a suffix was probably left out."""
    return [
        f"{variable}.{partition}.{resource}: {amount} is a number of bytes. Did you mean {amount.value}Gi?"
        for partition, budget in budgets.items()
        for resource, amount in budget.items()
        if is_bytes(resource) and amount.is_whole and 0 < amount.value < MEBIBYTE
    ]


def _missing_partitions(raw: object, variable: str) -> Iterator[str]:
    for partition in ROLE_OF_PARTITION:
        if isinstance(raw, Mapping) and raw.get(partition) is None:
            yield f"{variable}.{partition}: missing. Give this partition a budget, such as {{cpu: 64, memory: 256Gi}}."


def _budget_faults(raw: object, path: str) -> Iterator[str]:
    yield from amounts_faults(raw, path)
    if not isinstance(raw, Mapping):
        return
    if len(raw) > _MAX_RESOURCES:
        yield f"{path}: found {len(raw)} resources. A ClusterQueue takes at most {_MAX_RESOURCES}; remove the rest."

    meant = {likely_resource(name) for name in raw}  # A misspelt name is one fault, and not also a missing one.
    for resource, example in REQUIRED_RESOURCES.items():
        if resource not in meant:
            yield f"{path}.{resource}: missing. Every budget needs it, such as {resource}: {example}."
        elif resource in raw and not any(amounts_faults({resource: raw[resource]}, path)):
            yield from _required_amount_faults(resource, raw[resource], f"{path}.{resource}")


def _required_amount_faults(resource: str, value: object, path: str) -> Iterator[str]:
    amount = Quantity.parse(value)
    if not amount:
        yield f"{path}: {shown(value)} admits nothing. Give more than zero, such as {REQUIRED_RESOURCES[resource]}."
    elif resource == "cpu" and (rounded := amount.rounded_up(smallest_unit(resource))) != amount:
        yield f"{path}: {shown(value)} is finer than the 1m in which Kueue counts. Did you mean {rounded}?"
