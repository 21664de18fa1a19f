"""The timekeeper's duties to count what the queues use of their allowances, and to hold and open them."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from ..._base.errors import GatehouseError, Refused
from ..._base.objects import JSON, grouped, timestamp
from ..._base.resources import CLUSTER_QUEUE
from ..._changes.queues.objects import hold_patch
from ..._kueue.metrics import MINUTE_MS
from ..._prometheus.history import History
from ..._prometheus.rules.period import Period
from ..._records.allowances import Balance, Count, Ledger, is_held_by_allowance
from ..._records.hold_mark import hold_of
from ..._records.store import read_timetable, update_ledger
from ..._records.time_rules import TimeRules
from .meter import NO_PROMETHEUS, Meter
from .passes import Pass

# The first count of a month takes many queries. The next pass goes on, so that the other duties are not held up.
_COUNTING_SECONDS = 60
_LONGEST_SILENCE = timedelta(minutes=10)


def count_use(run: Pass) -> None:
    """Add the use since the last pass to the ledger. If Prometheus fails, what was counted stands."""
    if not run.rules.allowances:
        return
    now, ledger = run.now, read_timetable(run.cluster, run.rules).ledger
    if run.meter and run.meter.selection != ledger.selection:
        ledger = Ledger(selection=run.meter.selection)
    counts, obstacle = _of_this_period(run.rules, ledger, now), ""
    try:
        for counted in _counted(run.meter, dict(counts), now):
            counts |= counted
    except GatehouseError as error:
        obstacle = f"{error} {run.meter.advice if run.meter else ''}".strip()
        run.warn(f"No use is counted against the allowances. {obstacle}")
    begun = {queue: count for queue, count in counts.items() if count.end > count.start}
    run.ledger = Ledger(begun, ledger.selection, obstacle)
    update_ledger(run.writer.unreported(), run.ledger)
    for queue, balance in run.timetable(run.rules).balances(now).items():
        if balance.is_low:
            run.warn(f"ClusterQueue {queue} {balance.summary}.")


def keep_holds(run: Pass) -> None:
    """Hold each open queue whose allowance is spent, and open those that were held for that and no longer are."""
    if run.rules.allowances:
        run.in_turn(partial(_hold_and_open, run))


def _of_this_period(rules: TimeRules, ledger: Ledger, now: datetime) -> dict[str, Count]:
    """Each queue's count, which starts from nothing if the ledger has none of the present period."""
    counts = {}
    for queue, allowance in rules.allowances.items():
        start, count = timestamp(allowance.period_at(now)[0]), ledger.queues.get(queue)
        counts[queue] = count if count and count.start == start else Count(start, start)
    return counts


def _counted(meter: Meter | None, counts: Mapping[str, Count], now: datetime) -> Iterator[dict[str, Count]]:
    """Yield counts as they grow. Each ends at the last minute that has data, so figures that come late are not lost."""
    if meter is None:
        raise Refused(NO_PROMETHEUS)
    deadline, last_minute = time.monotonic() + _COUNTING_SECONDS, _milliseconds(now) // MINUTE_MS * MINUTE_MS
    latest = max(count.end for count in counts.values())
    for end, queues in sorted(grouped(counts, lambda queue: counts[queue].end).items(), reverse=True):
        growing = {queue: counts[queue] for queue in queues}
        for part in Period(_milliseconds(datetime.fromisoformat(end)), last_minute, MINUTE_MS).parts():
            if time.monotonic() > deadline:
                return
            history = History.read(meter.prometheus, meter.labels, part)
            if history.coverage.with_quota:
                growing = _with_use(growing, history)
                latest = max(latest, growing[queues[0]].end)
                yield growing
    if now - datetime.fromisoformat(latest) > _LONGEST_SILENCE:
        raise Refused(
            f"Prometheus at {meter.prometheus.url} has no figures of the queues' use since {latest}. Check "
            "kueue_usage_labels, and that it scrapes Kueue: see docs/telemetry.md."
        )


def _with_use(counts: Mapping[str, Count], history: History) -> dict[str, Count]:
    """Add a history's use to the counts, of every resource, so that an allowance can gain one within a period."""
    last = max(history.coverage.with_quota)
    hours = {queue: dict(count.hours) for queue, count in counts.items()}
    known = replace(history, period=replace(history.period, end_ms=last))
    for (queue, _flavor, resource), used in known.used_hours().items():
        if queue in hours:
            hours[queue][resource] = hours[queue].get(resource, 0.0) + used
    end = timestamp(datetime.fromtimestamp(last / 1000, UTC))
    return {queue: Count(count.start, end, hours[queue]) for queue, count in counts.items()}


def _milliseconds(moment: datetime) -> int:
    return int(moment.timestamp()) * 1000


def _hold_and_open(run: Pass, rules: TimeRules) -> None:
    now, writer = run.now, run.writer
    balances = run.timetable(rules).balances(now)
    found = run.cluster.get_many(CLUSTER_QUEUE, balances)
    for name in sorted(found, key=lambda name: (not balances[name].holds, name)):
        balance, changes = balances[name], len(writer.changes)
        writer.reconcile(CLUSTER_QUEUE, name, None, partial(_wanted_hold, balance, now), found[name])
        if len(writer.changes) > changes:
            run.did(
                f"{name} {balance.summary}." if balance.holds else f"{name} is open, since its allowance is not spent."
            )


def _wanted_hold(balance: Balance, now: datetime, live: JSON | None) -> JSON | None:
    """What an allowance wants of its queue. A person's hold is neither replaced nor opened."""
    if live is None:
        return None
    present, wanted = hold_of(live), balance.as_hold(now) if balance.holds else None
    is_persons = present is not None and not is_held_by_allowance(live)
    is_in_line = (present and present.reason) == (wanted and wanted.reason)
    return {} if is_persons or is_in_line else hold_patch(wanted)
