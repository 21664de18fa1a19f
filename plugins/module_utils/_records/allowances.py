"""What the timekeeper has counted against the allowances, and what is left of each."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Self

from .._base.amounts import is_bytes
from .._base.objects import JSON, timestamp
from .._base.quantity import Quantity
from .._base.text import amount_text
from .hold_mark import Hold, hold_of
from .time_rules import HOLD, NO_BORROWING, Allowance

ALLOWANCES_RECORD = "allowances"
WARNING_SHARE = 0.8
RAISE_ALLOWANCE = "raise its allowance in kueue_queues and run the budgets playbook"
_HOLDER = "its allowance"
_CONSEQUENCES = {HOLD: "admits nothing", NO_BORROWING: "borrows nothing"}


@dataclass(frozen=True)
class Count:
    """The resource-hours that one queue has used between two timestamps."""

    start: str
    end: str
    hours: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Ledger:
    """The record of each queue's count. It can always be made again, as far as Prometheus still has the data."""

    queues: dict[str, Count] = field(default_factory=dict)
    selection: str = ""
    """A fingerprint of the tenant and the labels that the figures were selected by."""
    obstacle: str = ""
    """Why the last attempt to count failed, if it did."""


class Balance(NamedTuple):
    """How an allowance stands in one period, by the resource of which the largest share is used."""

    allowance: Allowance
    resource: str
    used: float
    renews: datetime
    counted_until: str | None

    @classmethod
    def of(cls, allowance: Allowance, count: Count | None, moment: datetime) -> Self:
        """The balance at a moment. A count of another period says nothing, so then nothing is used."""
        start, end = allowance.period_at(moment)
        if count is None or count.start != timestamp(start):
            return cls(allowance, next(iter(allowance.hours)), 0, end, None)
        balances = (cls(allowance, name, count.hours.get(name, 0), end, count.end) for name in allowance.hours)
        return max(balances, key=lambda each: each.share)

    @property
    def share(self) -> float:
        return self.used / float(Quantity.parse(self.allowance.hours[self.resource]).value)

    @property
    def is_low(self) -> bool:
        return self.share >= WARNING_SHARE

    @property
    def is_spent(self) -> bool:
        return self.share >= 1

    @property
    def bars_borrowing(self) -> bool:
        return self.is_spent and self.allowance.then == NO_BORROWING

    @property
    def holds(self) -> bool:
        return self.is_spent and self.allowance.then == HOLD

    def as_hold(self, moment: datetime) -> Hold:
        return Hold(timestamp(moment), _HOLDER, f"spent until {timestamp(self.renews)}")

    @property
    def summary(self) -> str:
        """Say how it stands and what follows from that, in words that follow the queue's name."""
        hours = amount_text(self.resource, self.allowance.hours[self.resource])
        unit = f"{hours}-hours" if is_bytes(self.resource) else f"{hours} hours"
        whole, renews = f"{unit} of {self.resource} for the {self.allowance.period}", timestamp(self.renews)
        if self.counted_until is None:
            return f"has an allowance of {whole}, and nothing has been counted against it yet"
        used = f"has used {int(self.share * 100)}% of its allowance of {whole}"
        if self.is_spent and self.allowance.then in _CONSEQUENCES:
            return f"{used}, so it {_CONSEQUENCES[self.allowance.then]} until {renews}"
        return f"{used}, which ends at {renews}"


def is_held_by_allowance(queue: JSON) -> bool:
    """Whether the queue's hold is that of a spent allowance, which no person has taken over."""
    hold = hold_of(queue)
    return hold is not None and hold.by == _HOLDER
