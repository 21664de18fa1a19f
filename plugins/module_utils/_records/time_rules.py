"""The rules over time: quota windows, allowances and limits, as they are declared and as they are recorded.

A Declaration has them under the inventory's names, and the record under those of the cluster's objects.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self, cast

from .._base.amounts import Amounts, read_amounts
from .._base.objects import JSON
from .._base.schedule import Once, Weekly, calendar_period
from .._kueue.cluster_queue import Groups, Quota, with_quotas

TIME_RULES_RECORD = "time-rules"
WARN, NO_BORROWING, HOLD = "warn", "no_borrowing", "hold"


@dataclass(frozen=True)
class WindowQuota:
    """What a window sets in one flavor of one queue. Each amount replaces the ordinary one."""

    queue: str
    flavor: str
    nominal: dict[str, str] = field(default_factory=dict)
    borrowing_limit: dict[str, str] = field(default_factory=dict)
    lending_limit: dict[str, str] = field(default_factory=dict)

    def laid_over(self, quota: Quota) -> Quota:
        def column(ordinary: Amounts, given: dict[str, str]) -> Amounts:
            return ordinary | {name: amount for name, amount in read_amounts(given).items() if name in quota.nominal}

        return replace(
            quota,
            nominal=column(quota.nominal, self.nominal),
            borrowing_limit=column(quota.borrowing_limit, self.borrowing_limit),
            lending_limit=column(quota.lending_limit, self.lending_limit),
        )


@dataclass(frozen=True)
class Window:
    """A time in which some queues have other quotas. It has either `once` or `weekly`."""

    name: str
    quotas: list[WindowQuota]
    once: Once | None = None
    weekly: Weekly | None = None

    def __post_init__(self) -> None:
        if (self.once is None) == (self.weekly is None):
            raise ValueError(f"the window {self.name} needs either once or weekly")

    @property
    def time(self) -> Once | Weekly:
        return self.once or cast(Weekly, self.weekly)

    @property
    def queues(self) -> list[str]:
        return [*dict.fromkeys(each.queue for each in self.quotas)]

    def is_over(self, moment: datetime) -> bool:
        return self.once is not None and self.once.next_change(moment) is None


@dataclass(frozen=True)
class Allowance:
    """The resource-hours that a queue may use in each week or month, and what follows when one of them is spent."""

    hours: dict[str, str]
    period: str
    then: str = WARN
    timezone: str = "UTC"

    def period_at(self, moment: datetime) -> tuple[datetime, datetime]:
        return calendar_period(self.period, self.timezone, moment)


@dataclass(frozen=True)
class QueueLimits:
    """How long a queue's work may run and wait, in seconds. A limit that is None does not apply."""

    max_run_seconds: int | None = None
    max_wait_seconds: int | None = None
    includes_services: bool = False


@dataclass(frozen=True)
class TimeRules:
    """All rules over time of one cluster. Each mapping is by queue."""

    windows: list[Window] = field(default_factory=list)
    allowances: dict[str, Allowance] = field(default_factory=dict)
    limits: dict[str, QueueLimits] = field(default_factory=dict)
    ordinary: dict[str, list[JSON]] = field(default_factory=dict)
    """The resourceGroups that a queue goes back to, if a rule can change them. Only the record has these."""

    def __bool__(self) -> bool:
        return self != TimeRules()

    @property
    def changing_queues(self) -> set[str]:
        """The queues whose quotas depend on the time."""
        barred = (queue for queue, allowance in self.allowances.items() if allowance.then == NO_BORROWING)
        return {*barred, *(queue for window in self.windows for queue in window.queues)}

    def open_windows(self, moment: datetime) -> list[Window]:
        return [window for window in self.windows if window.time.includes(moment)]

    def next_change(self, moment: datetime) -> datetime | None:
        """The first moment after this one at which a window opens or closes, or None if none ever does."""
        return min(filter(None, (window.time.next_change(moment) for window in self.windows)), default=None)

    def renamed(self, queue_name: Callable[[str], str], flavor_name: Callable[[str, str], str]) -> Self:
        """The same rules under other names. `flavor_name` is given the new name of the queue, and a flavor."""

        def moved(quota: WindowQuota) -> WindowQuota:
            queue = queue_name(quota.queue)
            return replace(quota, queue=queue, flavor=flavor_name(queue, quota.flavor))

        return replace(
            self,
            windows=[replace(window, quotas=[*map(moved, window.quotas)]) for window in self.windows],
            allowances={queue_name(queue): each for queue, each in self.allowances.items()},
            limits={queue_name(queue): each for queue, each in self.limits.items()},
        )


def groups_within(windows: Iterable[Window], queue: str, ordinary: Groups) -> Groups:
    """A queue's quotas while these windows are open. Where several set one amount, the last wins."""
    given = [each for window in windows for each in window.quotas if each.queue == queue]

    def changed(quota: Quota) -> Quota:
        for each in given:
            if each.flavor == quota.flavor.name:
                quota = each.laid_over(quota)
        # Kueue refuses a lending limit above the quota.
        lending = {name: min(limit, quota.nominal[name]) for name, limit in quota.lending_limit.items()}
        return replace(quota, lending_limit=lending)

    return with_quotas(ordinary, changed) if given else ordinary
