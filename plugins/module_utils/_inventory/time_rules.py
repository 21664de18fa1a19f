"""The rules over time that an inventory declares, in kueue_quota_windows and in the entries of kueue_queues."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._kueue.cluster_queue import ClusterQueue
from .._records.time_rules import TimeRules
from .queues.allowance import read_allowance
from .queues.limits import read_limits
from .queues.windows import parse_windows


def parse_time_rules(given: Mapping[str, Any], queues: Mapping[str, ClusterQueue], variable_prefix: str) -> TimeRules:
    """Parse the rules among the variables, whose `queues` have been parsed. Raises InvalidInput with every fault."""
    entries, windows = given.get("queues") or {}, given.get("quota_windows")
    return TimeRules(
        windows=parse_windows([] if windows in (None, "") else windows, f"{variable_prefix}quota_windows", queues),
        allowances={name: read_allowance(each["allowance"]) for name, each in entries.items() if each.get("allowance")},
        limits={name: limits for name, each in entries.items() if (limits := read_limits(each))},
    )
