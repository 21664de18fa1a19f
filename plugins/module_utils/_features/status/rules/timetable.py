"""A queue's windows and its allowance, as queue_info reports them."""

from __future__ import annotations

from datetime import datetime

from ...._base.objects import JSON, timestamp
from ...._records.allowances import Balance
from ...._records.time_rules import Window
from ...._records.timetable import Timetable


def timetable_results(timetable: Timetable, queues: list[str], moment: datetime) -> dict[str, JSON]:
    """The keys `windows` and `allowance` of each queue. Open windows come first, and those that are over not at all."""
    balances = timetable.balances(moment)
    windows = [(each, _window(each, moment)) for each in timetable.rules.windows if not each.is_over(moment)]
    windows.sort(key=lambda each: "" if each[1]["open"] else each[1]["from"])
    return {
        queue: {
            "windows": [result for window, result in windows if queue in window.queues],
            "allowance": _allowance(balances[queue]) if queue in balances else None,
        }
        for queue in queues
    }


def _window(window: Window, moment: datetime) -> JSON:
    is_open = window.time.includes(moment)
    opens = None if is_open else window.time.next_change(moment)
    closes = window.time.next_change(opens or moment)
    return {
        "name": window.name,
        "open": is_open,
        "from": opens and timestamp(opens),
        "until": closes and timestamp(closes),
    }


def _allowance(balance: Balance) -> JSON:
    is_counted = balance.counted_until is not None
    return {
        "period": balance.allowance.period,
        "then": balance.allowance.then,
        "resource": balance.resource,
        "hours": balance.allowance.hours[balance.resource],
        "used": round(balance.used, 6) if is_counted else None,
        "share": round(balance.share, 4) if is_counted else None,
        "low": balance.is_low,
        "spent": balance.is_spent,
        "counted_until": balance.counted_until,
        "renews": timestamp(balance.renews),
        "summary": balance.summary,
    }
