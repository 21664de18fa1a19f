"""The quota of a queue or a cohort, as an operator writes it: amounts, flavors or resource groups, and limits."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ..._base.amounts import Amounts, amounts_faults, in_order, likely_resource, read_amounts, smallest_unit
from ..._base.checks import Check, at_most, list_of, nearest, object_name_faults, record, shown, then
from ..._base.errors import InvalidInput, some_of
from ..._base.objects import JSON, dig
from ..._base.quantity import ZERO, Quantity
from ..._kueue.cluster_queue import Groups, Quota
from ..._records.names import DEFAULT_FLAVOR
from .flavors import node_faults, read_flavor

# Kueue's limits. The first three are for one resource group.
_MOST_RESOURCES = 64
_MOST_FLAVORS = 64
_MOST_QUOTAS = 512
_MOST_GROUPS = 16
_MOST_IN_ALL_GROUPS = 256
LIMITS = ("borrowing_limit", "lending_limit")


def read_groups(raw: JSON, settings: Collection[str]) -> Groups:
    """Read the resource groups of input that has passed `quota_holder`. A key outside `settings` is an amount."""

    def read_group(entries: list[JSON]) -> tuple[Quota, ...]:
        # Kueue wants a quota for every resource in every flavor of a group, so one that is left out is zero.
        nothing = {resource: ZERO for entry in entries for resource in entry["budget"]}
        return tuple(
            Quota(
                read_flavor(entry),
                in_order(nothing | read_amounts(entry["budget"])),
                limit(entry, "borrowing_limit", nothing),
                limit(entry, "lending_limit", nothing),
            )
            for entry in entries
        )

    def limit(entry: JSON, key: str, covered: Collection[str]) -> Amounts:
        """Read one flavor's borrowing or lending limit.

        A limit on the whole queue goes to the flavor that lists the resource, and leaves none for the others.
        """
        given = raw.get(key) or {}
        shared = {name: given[name] if name in entry["budget"] else 0 for name in given if name in covered}
        return read_amounts(shared | (entry.get(key) or {}))

    return tuple(map(read_group, _entries(raw, settings)))


def read_weight(raw: JSON) -> JSON:
    """Turn `weight` into the fairSharing field of a ClusterQueue or Cohort."""
    return {} if raw.get("weight") is None else {"fairSharing": {"weight": str(Quantity.parse(raw["weight"]))}}


def quota_holder(settings: Mapping[str, Check]) -> Check:
    """A check for a mapping of amounts and these settings. They include those of `quota_settings`."""

    def faults_between_fields(raw: JSON, path: str) -> Iterator[str]:
        yield from _size_faults(read_groups(raw, settings), path)
        entries = [entry for group in _entries(raw, settings) for entry in group]
        for key in LIMITS:
            for name in raw.get(key) or ():
                flavors = [entry["name"] for entry in entries if name in entry["budget"]]
                if not flavors:
                    yield f"{path}.{key}.{name}: there is no quota for it here. Add one, which may be 0."
                elif flavors[1:]:
                    yield f"{path}.{key}.{name}: {some_of(flavors)} each have it. Give the limit in those flavors."

    return then(amounts_with(settings), faults_between_fields)


def quota_settings(flavor_fields: Mapping[str, Check]) -> dict[str, Check]:
    """The keys that queues and cohorts share. `flavor_fields` are the further keys of a flavor."""
    limits = dict.fromkeys(LIMITS, quota_amounts_faults)
    fields = {"name": object_name_faults, "budget": quota_amounts_faults, **limits, **flavor_fields}
    flavor = then(record(fields, required=("name", "budget"), closed=True), node_faults, _flavor_faults)
    flavors: dict[str, Check] = {"flavors": then(list_of(flavor), at_most(_MOST_FLAVORS))}
    groups = then(list_of(then(amounts_with(flavors), _group_faults)), at_most(_MOST_GROUPS))
    return {**flavors, "resource_groups": groups, **limits, "weight": weight_faults}


def weight_faults(value: object, path: str) -> Iterator[str]:
    try:
        weight = Quantity.parse(value)
    except InvalidInput:
        weight = None
    if weight is None or (weight and weight <= Quantity.parse("1n")):
        yield f"{path}: found {shown(value)}. Give a number, zero or more, such as 2 or 0.5."


def _entries(raw: JSON, settings: Collection[str]) -> list[list[JSON]]:
    """The flavors of each group. Plain amounts are those of the default flavor."""

    def flavors_of(group: JSON) -> list[JSON]:
        amounts = {key: value for key, value in group.items() if key not in settings}
        plain = [{"name": DEFAULT_FLAVOR, "budget": amounts}] if amounts else []
        return group.get("flavors") or plain

    return [*filter(None, map(flavors_of, raw.get("resource_groups") or [raw]))]


def amounts_with(settings: Mapping[str, Check]) -> Check:
    """A check for a mapping that has amounts beside these settings."""

    def is_setting(key: object, value: object) -> bool:
        """Tell a setting from an amount, so that a misspelt setting is not reported as a strange resource."""
        is_word = isinstance(value, dict | list | bool) or str(value)[:1].isalpha()
        return key in settings or (likely_resource(key) is None and (is_word or nearest(key, settings) is not None))

    def check(raw: object, path: str) -> Iterator[str]:
        if not isinstance(raw, dict):
            yield from quota_amounts_faults(raw, path)
            return
        given = {key: value for key, value in raw.items() if is_setting(key, value)}
        amounts = {key: value for key, value in raw.items() if key not in given}
        yield from record(settings, closed=True)(given, path)
        lists = [key for key in ("resource_groups", "flavors") if given.get(key)]
        if lists and (other := next(iter([*lists[1:], *amounts]), None)):
            yield f"{path}.{other}: with {lists[0]}, it has no amounts or flavors of its own. Move it into those."
        else:
            yield from quota_amounts_faults(amounts, path)

    return check


def quota_amounts_faults(raw: object, path: str) -> Iterator[str]:
    faults = [*amounts_faults(raw, path, as_quota=True)]
    yield from faults
    if not faults and (cpu := dig(raw, "cpu")) is not None:
        amount = Quantity.parse(cpu)
        if (rounded := amount.rounded_up(smallest_unit("cpu"))) != amount:
            yield f"{path}.cpu: {shown(cpu)} is finer than the 1m in which Kueue counts. Did you mean {rounded}?"


def _flavor_faults(raw: JSON, path: str) -> Iterator[str]:
    if not raw["budget"]:
        yield f"{path}.budget: it is empty. Give resources and their amounts, such as {{nvidia.com/gpu: 8}}."
    for key in LIMITS:
        for name in sorted((raw.get(key) or {}).keys() - raw["budget"].keys()):
            yield f"{path}.{key}.{name}: its budget has no quota for it. Add one, which may be 0."


def _group_faults(raw: JSON, path: str) -> Iterator[str]:
    if not any(value not in (None, []) for value in raw.values()):
        yield f"{path}: it is empty. Give amounts or flavors."
    if "weight" in raw:
        yield f"{path}.weight: it is for a whole queue or cohort. Move it out of resource_groups."


def _size_faults(groups: Groups, path: str) -> Iterator[str]:
    sizes = [(len(group[0].nominal), len(group)) for group in groups]
    for resources, flavors in sizes:
        if resources > _MOST_RESOURCES:
            yield f"{path}: found {resources} resources. A resource group takes at most {_MOST_RESOURCES}. Use fewer."
        elif resources * flavors > _MOST_QUOTAS:
            yield (
                f"{path}: {flavors} flavors with {resources} resources are more than the {_MOST_QUOTAS} quotas "
                "that Kueue takes. Split the queue."
            )
    if any(sum(column) > _MOST_IN_ALL_GROUPS for column in zip(*sizes, strict=True)):
        yield f"{path}: Kueue takes at most {_MOST_IN_ALL_GROUPS} flavors, and as many resources. Split the queue."
