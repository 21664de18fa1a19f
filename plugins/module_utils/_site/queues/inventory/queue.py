"""One entry of kueue_queues, as an operator writes it: amounts or a list of flavors, and what else it is to do."""

from collections.abc import Iterator, Mapping
from functools import partial

from ...._base.amounts import amounts_faults, in_order, likely_resource, read_amounts, smallest_unit
from ...._base.checks import as_boolean, at_most, boolean, list_of, nearest, one_of, record, repeated, shown, text, then
from ...._base.names import name_faults
from ...._base.objects import JSON
from ...._base.quantity import ZERO, Quantity
from ...._kueue.cluster_queue import (
    RETAIN_FIRST,
    TRY_PREFERRED,
    AdmissionCheck,
    ClusterQueue,
    Quota,
    concurrent_admission,
)
from ...names import DEFAULT_FLAVOR, RESTART_CHECK, RESTART_CONTROLLER
from ..declared import takes_gated_jobs
from .admission_checks import check_faults, read_check
from .flavors import NODE_FIELDS, node_faults, read_flavor

REQUIRED_RESOURCES = {"cpu": "64", "memory": "256Gi"}
"""What every budget must hold, each with an example for messages."""

# In one resource group of a ClusterQueue.
_MOST_RESOURCES = 64
_MOST_FLAVORS = 64
_MOST_QUOTAS = 512
_MOST_CONCURRENT_FLAVORS = 16
_MOST_CHECKS = 8  # On one Workload.


def read_queue(name: str, raw: JSON) -> ClusterQueue:
    """The declared queue, from input whose fields are each well formed."""
    entries = raw.get("flavors") or [{"name": DEFAULT_FLAVOR, "budget": _amounts(raw)}]
    # Kueue wants a quota for every resource in every flavor, so one that is left out is zero.
    nothing = {resource: ZERO for entry in entries for resource in entry["budget"]}
    quotas = tuple(Quota(read_flavor(entry), in_order(nothing | read_amounts(entry["budget"]))) for entry in entries)
    checks = [*map(read_check, raw.get("admission_checks") or ())]
    if as_boolean(raw.get("gated_jobs")):
        checks.append(AdmissionCheck(RESTART_CHECK, controller=RESTART_CONTROLLER))
    concurrent = raw.get("concurrent_admission")
    policy = concurrent_admission(**concurrent) if concurrent else None
    return ClusterQueue(name, (quotas,), checks=tuple(checks), concurrent_admission=policy)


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
    queue = read_queue(path, raw)
    budget, flavors = queue.budget, [flavor.name for flavor in queue.flavors]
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
    checks = [check["name"] for check in raw.get("admission_checks") or ()]
    for key, names in (("flavors", flavors), ("admission_checks", checks)):
        yield from (f"{path}.{key}: {name} is given twice. Keep one." for name in repeated(names))

    yield from _faults_of_checks(queue, path)
    if queue.concurrent_admission:
        yield from _concurrent_faults(queue, f"{path}.concurrent_admission")


def _faults_of_checks(queue: ClusterQueue, path: str) -> Iterator[str]:
    budget, flavors = queue.budget, [*queue.budgets]
    if (checks := len(queue.checks)) > _MOST_CHECKS:
        yield f"{path}: found {checks} admission checks, and a Workload takes at most {_MOST_CHECKS}. Remove the rest."
    for index, check in enumerate(queue.checks):
        where = f"{path}.admission_checks[{index}]"
        for name in check.flavors:
            yield from one_of(*flavors)(name, f"{where}.flavors")
        for resource in (check.provisioning or {}).get("managedResources") or ():
            if resource not in budget:
                yield (
                    f"{where}.provisioning.managed_resources: no budget here covers {resource}, so no work would be "
                    "checked. Add it to a budget, or remove it."
                )


def _concurrent_faults(queue: ClusterQueue, path: str) -> Iterator[str]:
    """Kueue's other two constraints, one resource group and BestEffortFIFO, hold for every declared queue."""
    flavors = [*queue.budgets]
    if len(flavors) > _MOST_CONCURRENT_FLAVORS:
        yield f"{path}: found {len(flavors)} flavors, and it takes at most {_MOST_CONCURRENT_FLAVORS}. Remove the rest."
    if queue.last_acceptable_flavor is not None and queue.migration_mode != TRY_PREFERRED:
        yield f"{path}.last_acceptable_flavor: work never migrates with {queue.migration_mode}. Remove one of them."
    elif queue.last_acceptable_flavor is not None:
        yield from one_of(*flavors)(queue.last_acceptable_flavor, f"{path}.last_acceptable_flavor")
    if takes_gated_jobs(queue):
        yield (
            f"{path}: it cannot go with gated_jobs, which approves one Workload for each job and not one for each "
            "flavor. Give each its own partition."
        )


def _name_faults(name: object, path: str) -> Iterator[str]:
    yield from name_faults(path, name)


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
    "gated_jobs": boolean,
}
queue_faults = then(_field_faults, _faults_between_fields)
