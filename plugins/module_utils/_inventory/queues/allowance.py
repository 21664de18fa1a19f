"""A queue's allowance, as an operator writes it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._base.amounts import as_strings, read_amounts
from ..._base.checks import did_you_mean, mapping_of, one_of, record, shown
from ..._base.errors import InvalidInput
from ..._base.moments import timezone_faults
from ..._base.objects import JSON
from ..._base.quantity import ZERO, Quantity
from ..._base.schedule import MONTH, WEEK
from ..._kueue.cluster_queue import ClusterQueue
from ..._records.time_rules import HOLD, NO_BORROWING, WARN, Allowance


def read_allowance(raw: JSON) -> Allowance:
    """The allowance, from input that has passed `allowance_faults`."""
    settings = {key: value for key, value in raw.items() if key != "hours" and value is not None}
    return Allowance(as_strings(read_amounts(raw["hours"])), **settings)


def allowance_misfits(raw: JSON, queue: ClusterQueue, path: str) -> Iterator[str]:
    """The faults of a well-formed allowance that only its queue shows."""
    for resource in raw["hours"]:
        if resource not in queue.budget:
            advice = did_you_mean(resource, queue.budget)
            yield f"{path}.hours.{resource}: the queue has no quota for it, so no use of it is counted. {advice}"
    if raw.get("then") == NO_BORROWING and queue.cohort is None:
        yield f"{path}.then: the queue has no cohort to borrow from. Use {WARN} or {HOLD}, or give it a cohort."


def _hours_faults(value: object, path: str) -> Iterator[str]:
    if isinstance(value, Mapping) and value:
        yield from mapping_of(_amount_faults)(value, path)
    else:
        yield f"{path}: found {shown(value)}. Give resources and their hours, such as {{nvidia.com/gpu: 500}}."


def _amount_faults(value: object, path: str) -> Iterator[str]:
    try:
        is_valid = Quantity.parse(value) > ZERO
    except InvalidInput:
        is_valid = False
    if not is_valid:
        yield f"{path}: found {shown(value)}. Give a number of hours above zero, such as 500, or 4000Gi for memory."


allowance_faults = record(
    {
        "hours": _hours_faults,
        "period": one_of(WEEK, MONTH),
        "then": one_of(WARN, NO_BORROWING, HOLD),
        "timezone": timezone_faults,
    },
    required=("hours", "period"),
    closed=True,
)
