"""Resource-hours and their cost, divided by queue, flavor and namespace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...._base.amounts import is_bytes, is_gpu
from ...._base.objects import JSON, grouped
from .prices import Prices

QUEUE, FLAVOR, NAMESPACE = DIVISIONS = ("queue", "flavor", "namespace")
GIB = 2**30
# Kueue writes the metrics of a queue and of its LocalQueues at slightly different moments.
_TOLERANCE = 0.005
_COUNTED: dict[str, Callable[[str], bool]] = {"gpu": is_gpu, "cpu": "cpu".__eq__, "memory_gib": "memory".__eq__}
_PARTS = ("hours", "own_hours", "borrowed_hours")
HOURS_COLUMNS = tuple(f"{name}_{part}" for name in _COUNTED for part in _PARTS)
COST_COLUMNS = ("cost", "own_cost", "borrowed_cost")

Sums = Mapping[tuple[str, ...], float]


class Entry(NamedTuple):
    """The hours of one resource of one flavor, with bytes counted in GiB. What is not known is None."""

    queue: str | None
    namespace: str | None
    flavor: str
    resource: str
    hours: float
    borrowed_hours: float | None = None


def queue_entries(used: Sums, borrowed: Sums) -> list[Entry]:
    """The entries of the ClusterQueues. Both sums are by queue, flavor and resource."""
    return [
        Entry(
            queue, None, flavor, name, _in_units(name, hours), _in_units(name, borrowed.get((queue, flavor, name), 0))
        )
        for (queue, flavor, name), hours in used.items()
    ]


def namespace_entries(
    used: Sums, of_queues: Sequence[Entry], queue_of: Callable[[str, str], str | None]
) -> list[Entry]:
    """The entries of the namespaces. `used` is by namespace, LocalQueue, flavor and resource.

    Kueue's metrics do not say where a LocalQueue led. `queue_of` says where it leads now, which is believed unless that
    gives a queue more hours than it had. What no namespace accounts for gets entries of its own, to keep the sum.
    """
    entries = [
        Entry(queue_of(namespace, local_queue), namespace, flavor, name, _in_units(name, hours))
        for (namespace, local_queue, flavor, name), hours in used.items()
    ]
    overdrawn = {queue for (queue, *_rest), _hours in _excess(entries, of_queues, "queue", "flavor", "resource")}
    entries = [each._replace(queue=None) if each.queue in overdrawn else each for each in entries]
    missing = _excess(of_queues, entries, "flavor", "resource")
    return [*entries, *(Entry(None, None, flavor, name, hours) for (flavor, name), hours in missing)]


def ledger_rows(entries: Iterable[Entry], by: Sequence[str], prices: Prices) -> list[JSON]:
    """One row for each combination of the divisions that has entries. Those with an unknown part come last."""
    groups = grouped(entries, lambda entry: tuple(getattr(entry, name) for name in by))
    in_order = sorted(groups, key=lambda key: [(name is None, name or "") for name in key])
    return [dict(zip(by, key, strict=True)) | ledger_figures(groups[key], prices) for key in in_order]


def ledger_figures(entries: Sequence[Entry], prices: Prices) -> JSON:
    """The hours of some entries together, and their cost if there are prices."""
    row: JSON = {}
    for name, counts in _COUNTED.items():
        row |= {f"{name}_{part}": hours for part, hours in _hours(entries, counts).items()}
    row["resources"] = {name: _hours(entries, name.__eq__) for name in sorted({each.resource for each in entries})}
    return row | _costs(entries, prices) if prices else row


def _hours(entries: Sequence[Entry], counts: Callable[[str], bool]) -> JSON:
    return dict(zip(_PARTS, _weighed(entries, lambda each: float(counts(each.resource))), strict=True))


def _costs(entries: Sequence[Entry], prices: Prices) -> JSON:
    """The cost of what has a price. It is unknown, not zero, where something was used and none of it has one."""
    used = {(each.flavor, each.resource) for each in entries if each.hours}
    unpriced = {pair for pair in used if prices.of(*pair) is None}
    costs = _weighed(entries, lambda each: prices.of(each.flavor, each.resource) or 0)
    known = dict.fromkeys(COST_COLUMNS) if used and used == unpriced else dict(zip(COST_COLUMNS, costs, strict=True))
    return known | {"unpriced": [f"{resource} of {flavor}" for flavor, resource in sorted(unpriced)]}


def _weighed(entries: Sequence[Entry], weight: Callable[[Entry], float]) -> tuple[float, float | None, float | None]:
    """The weighted sum of all hours, of the own ones and of the borrowed ones."""
    whole = sum(each.hours * weight(each) for each in entries)
    if any(each.borrowed_hours is None for each in entries):
        return round(whole, 6), None, None
    borrowed = sum((each.borrowed_hours or 0) * weight(each) for each in entries)
    return round(whole, 6), round(max(whole - borrowed, 0), 6), round(borrowed, 6)


def _excess(entries: Iterable[Entry], others: Iterable[Entry], *fields: str) -> Iterator[tuple[tuple[str, ...], float]]:
    """By how many hours the entries exceed the others, for each combination of the fields in which they clearly do."""
    own, other = (_summed(each, fields) for each in (entries, others))
    return ((key, hours - other[key]) for key, hours in own.items() if hours - other[key] > _TOLERANCE * hours)


def _summed(entries: Iterable[Entry], fields: Sequence[str]) -> dict[tuple[str, ...], float]:
    sums: dict[tuple[str, ...], float] = defaultdict(float)
    for entry in entries:
        sums[tuple(getattr(entry, name) for name in fields)] += entry.hours
    return sums


def _in_units(resource: str, hours: float) -> float:
    return hours / GIB if is_bytes(resource) else hours
