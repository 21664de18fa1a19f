"""One partition, as an operator writes it: amounts or a list of flavors, and what else its queue is to do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from ...._base.amounts import amounts_faults, in_order, likely_resource, read_amounts, smallest_unit
from ...._base.checks import as_boolean, at_most, list_of, nearest, one_of, record, repeated, shown, text, then
from ...._base.names import name_faults
from ...._base.objects import JSON
from ...._base.quantity import ZERO, Quantity
from ..partitions import RETAIN_FIRST, TRY_PREFERRED, ConcurrentAdmission, FlavorBudget, Partition
from .admission_checks import check_faults, read_check
from .flavors import NODE_FIELDS, node_faults, node_spec

REQUIRED_RESOURCES = {"cpu": "64", "memory": "256Gi"}
"""What every budget must hold, each with an example for messages."""

# In one resource group of a ClusterQueue.
_MOST_RESOURCES = 64
_MOST_FLAVORS = 64
_MOST_QUOTAS = 512
_MOST_CONCURRENT_FLAVORS = 16
_MOST_CHECKS = 8  # On one Workload.


def read_partition(raw: JSON) -> Partition:
    """From input whose fields are each well formed."""
    concurrent = raw.get("concurrent_admission")
    return Partition(
        flavors=_flavors(raw["flavors"]) if raw.get("flavors") else Partition.plain(_budget(_amounts(raw))).flavors,
        checks=tuple(map(read_check, raw.get("admission_checks") or ())),
        concurrent=ConcurrentAdmission(**concurrent) if concurrent else None,
        gated_jobs=bool(as_boolean(raw.get("gated_jobs"))),
    )


def _flavors(entries: list[JSON]) -> tuple[FlavorBudget, ...]:
    """Kueue wants a quota for every resource in every flavor, so one that is left out is zero."""
    nothing = {resource: ZERO for entry in entries for resource in entry["budget"]}
    flavors = (
        FlavorBudget(entry["name"], _budget(entry["budget"]), node_spec(entry), tuple(entry.get("topology") or ()))
        for entry in entries
    )
    return tuple(replace(flavor, budget=in_order(nothing | flavor.budget)) for flavor in flavors)


def _budget(raw: JSON) -> dict[str, Quantity]:
    return in_order(read_amounts(raw))


def _is_setting(key: object) -> bool:
    """A misspelt setting is reported as one, and not as a strange resource."""
    return key in _SETTINGS or (likely_resource(key) is None and nearest(key, _SETTINGS) is not None)


def _amounts(raw: JSON) -> JSON:
    return {key: value for key, value in raw.items() if not _is_setting(key)}


def _field_faults(raw: object, path: str) -> Iterator[str]:
    if not isinstance(raw, dict):
        yield from amounts_faults(raw, path)
        return
    amounts, settings = _amounts(raw), {key: value for key, value in raw.items() if _is_setting(key)}
    yield from record(_SETTINGS, closed=True)(settings, path)
    if not any(value for key, value in settings.items() if nearest(key, _SETTINGS) == "flavors"):
        yield from _budget_faults(amounts, path, may_be_zero=False)
    elif amounts:
        yield f"{path}.{next(iter(amounts))}: a partition with flavors has no amounts of its own. Move it to a flavor."


def _budget_faults(raw: object, path: str, *, may_be_zero: bool) -> Iterator[str]:
    yield from amounts_faults(raw, path)
    if not isinstance(raw, Mapping):
        return
    meant = {likely_resource(name) for name in raw}  # A misspelt name is one fault, and not also a missing one.
    for resource, example in REQUIRED_RESOURCES.items():
        if resource not in meant:
            yield f"{path}.{resource}: missing. Every budget needs it, such as {resource}: {example}."
        elif resource in raw and not any(amounts_faults({resource: raw[resource]}, path)):
            value, amount = shown(raw[resource]), Quantity.parse(raw[resource])
            if not amount and not may_be_zero:
                yield f"{path}.{resource}: {value} admits nothing. Give more than zero, such as {example}."
            elif resource == "cpu" and (rounded := amount.rounded_up(smallest_unit(resource))) != amount:
                yield f"{path}.{resource}: {value} is finer than the 1m in which Kueue counts. Did you mean {rounded}?"


def _faults_between_fields(raw: JSON, path: str) -> Iterator[str]:
    partition = read_partition(raw)
    budget, flavors = partition.budget, [flavor.name for flavor in partition.flavors]
    if len(budget) > _MOST_RESOURCES:
        yield f"{path}: found {len(budget)} resources. A ClusterQueue takes at most {_MOST_RESOURCES}; remove the rest."
    elif len(budget) * len(flavors) > _MOST_QUOTAS:
        yield (
            f"{path}: {len(flavors)} flavors with {len(budget)} resources are more than the {_MOST_QUOTAS} quotas "
            "that Kueue takes. Split the partition."
        )
    for resource in REQUIRED_RESOURCES:
        if not budget[resource]:
            yield f"{path}.flavors: none has any {resource}, so nothing is admitted. Give one more than zero."
    for key, names in (("flavors", flavors), ("admission_checks", [check.name for check in partition.checks])):
        yield from (f"{path}.{key}: {name} is given twice. Keep one." for name in repeated(names))

    yield from _faults_of_checks(partition, path)
    if partition.concurrent:
        yield from _concurrent_faults(partition, partition.concurrent, f"{path}.concurrent_admission")


def _faults_of_checks(partition: Partition, path: str) -> Iterator[str]:
    budget, flavors = partition.budget, [flavor.name for flavor in partition.flavors]
    if (checks := len(partition.checks) + partition.gated_jobs) > _MOST_CHECKS:
        yield f"{path}: found {checks} admission checks, and a Workload takes at most {_MOST_CHECKS}. Remove the rest."
    for index, check in enumerate(partition.checks):
        where = f"{path}.admission_checks[{index}]"
        for name in check.flavors:
            yield from one_of(*flavors)(name, f"{where}.flavors")
        for resource in (check.provisioning or {}).get("managedResources") or ():
            if resource not in budget:
                yield (
                    f"{where}.provisioning.managed_resources: no budget here covers {resource}, so no work would be "
                    "checked. Add it to a budget, or remove it."
                )


def _concurrent_faults(partition: Partition, concurrent: ConcurrentAdmission, path: str) -> Iterator[str]:
    """Kueue's other two constraints, one resource group and BestEffortFIFO, hold for every partition."""
    flavors = [flavor.name for flavor in partition.flavors]
    if len(flavors) > _MOST_CONCURRENT_FLAVORS:
        yield f"{path}: found {len(flavors)} flavors, and it takes at most {_MOST_CONCURRENT_FLAVORS}. Remove the rest."
    if concurrent.last_acceptable_flavor is not None and concurrent.mode != TRY_PREFERRED:
        yield f"{path}.last_acceptable_flavor: work never migrates with {concurrent.mode}. Remove one of them."
    elif concurrent.last_acceptable_flavor is not None:
        yield from one_of(*flavors)(concurrent.last_acceptable_flavor, f"{path}.last_acceptable_flavor")
    if partition.gated_jobs:
        yield (
            f"{path}: it cannot go with gated_jobs, which approves one Workload for each job and not one for each "
            "flavor. Give each its own partition."
        )


def _name_faults(name: object, path: str) -> Iterator[str]:
    yield from name_faults(path, name)


def _boolean_faults(value: object, path: str) -> Iterator[str]:
    if as_boolean(value) is None:
        yield f"{path}: found {shown(value)}. Use true or false."


_FLAVOR = record(
    {"name": _name_faults, "budget": partial(_budget_faults, may_be_zero=True), **NODE_FIELDS},
    required=("name", "budget"),
    closed=True,
)
_SETTINGS = {
    "flavors": then(list_of(then(_FLAVOR, node_faults)), at_most(_MOST_FLAVORS)),
    "admission_checks": list_of(check_faults),
    "concurrent_admission": record(
        {"mode": one_of(TRY_PREFERRED, RETAIN_FIRST), "last_acceptable_flavor": text}, required=("mode",), closed=True
    ),
    "gated_jobs": _boolean_faults,
}
partition_faults = then(_field_faults, _faults_between_fields)
