"""What the rules over time give each queue at any moment, and how a live queue follows that."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from .._base.objects import JSON
from .._base.quantity import ZERO, Quantity
from .._kueue.cluster_queue import ClusterQueue, Groups, Quota, groups_from_json, with_quotas
from .._kueue.cohorts import Cohort, with_cohorts
from .allowances import Balance, Ledger
from .applied_budget import last_applied
from .time_rules import TimeRules, Window, groups_within

# Within this time, weekly windows have met in every way in which they ever will.
_CYCLE = timedelta(days=15)
_COLUMNS = ("nominal", "borrowing_limit", "lending_limit")

_Slot = tuple[str, str]
"""A flavor and a resource."""


class Phase(NamedTuple):
    """The rules that are in force at some moment."""

    windows: list[Window]
    barred: set[str]
    """The queues that may not borrow, because their allowance is spent."""

    def groups(self, queue: str, ordinary: Groups) -> Groups:
        groups = groups_within(self.windows, queue, ordinary)
        if queue not in self.barred:
            return groups
        return with_quotas(groups, lambda each: replace(each, borrowing_limit=dict.fromkeys(each.nominal, ZERO)))


ORDINARY = Phase([], set())


class Edit(NamedTuple):
    """An amount that a person has set, and that the rules would now change."""

    flavor: str
    column: str
    resource: str


class Step(NamedTuple):
    """How a live queue comes to what the rules want. What a person has set stays, and is named in `edits`."""

    groups: Groups
    applied: Groups
    """What is then to be noted as last applied."""
    edits: list[Edit]


@dataclass(frozen=True)
class Timetable:
    """A cluster's rules over time under the names of its objects, with what has been counted against allowances."""

    rules: TimeRules = field(default_factory=TimeRules)
    ledger: Ledger = field(default_factory=Ledger)

    def balances(self, moment: datetime) -> dict[str, Balance]:
        return {
            queue: Balance.of(allowance, self.ledger.queues.get(queue), moment)
            for queue, allowance in self.rules.allowances.items()
        }

    def holds(self, queue: str, moment: datetime) -> bool:
        """Whether a spent allowance holds the queue."""
        balance = self.balances(moment).get(queue)
        return balance is not None and balance.holds

    def phase_at(self, moment: datetime) -> Phase:
        barred = {queue for queue, balance in self.balances(moment).items() if balance.bars_borrowing}
        return Phase(self.rules.open_windows(moment), barred)

    def later_phases(self, moment: datetime) -> Iterator[tuple[datetime, Phase]]:
        """Yield each phase that is still to come and differs from the present one, with its first beginning."""
        seen = [self.phase_at(moment)]
        for each in self._changes_after(moment):
            if (phase := self.phase_at(each)) not in seen:
                seen.append(phase)
                yield each, phase

    def next_change_of(self, queues: Collection[str], moment: datetime) -> datetime | None:
        """The first moment after this one at which one of these queues gets other quotas."""
        ordinary = {name: self.ordinary_groups(name) for name in queues if name in self.rules.ordinary}

        def quotas_in(phase: Phase) -> list[Groups]:
            return [phase.groups(name, groups) for name, groups in ordinary.items()]

        present, later = quotas_in(self.phase_at(moment)), self.later_phases(moment) if ordinary else ()
        return next((begins for begins, phase in later if quotas_in(phase) != present), None)

    def event_at(self, moment: datetime) -> str:
        """Say what happens at a moment at which a phase begins."""
        before, after = self.rules.open_windows(moment - timedelta(seconds=1)), self.rules.open_windows(moment)
        events = [f"the window {each.name} opens" for each in after if each not in before]
        events += [f"the window {each.name} closes" for each in before if each not in after]
        return " and ".join(events) or "a spent allowance is renewed"

    def ordinary_groups(self, queue: str) -> Groups:
        return groups_from_json({"spec": {"resourceGroups": self.rules.ordinary.get(queue)}})

    def steps(self, queues: Iterable[ClusterQueue], phase: Phase) -> dict[str, Step]:
        """Work out the quotas in a phase of those live queues that a rule changes.

        While an edit keeps a lender from being cut, what it was to lend is not given to another queue.
        """
        ruled = [
            (live, applied, self.ordinary_groups(live.name))
            for live in queues
            if live.name in self.rules.ordinary and (applied := last_applied(live.live))
        ]
        wanted = {live.name: phase.groups(live.name, ordinary) for live, _applied, ordinary in ruled}
        unlent = {
            key
            for live, applied, ordinary in ruled
            for reached in [_nominal(_step(live, applied, wanted[live.name]).groups)]
            for key, amount in _nominal(wanted[live.name]).items()
            if amount < min(_nominal(ordinary)[key], reached.get(key, ZERO))
        }
        return {
            live.name: _step(live, applied, _unraised(wanted[live.name], unlent, ordinary, applied.groups))
            for live, applied, ordinary in ruled
        }

    def queues_in(
        self, phase: Phase, queues: Mapping[str, ClusterQueue], cohorts: Iterable[Cohort]
    ) -> dict[str, ClusterQueue]:
        """All of a cluster's live queues as they would be in a phase, each knowing what it could then borrow."""
        steps = self.steps(queues.values(), phase)
        stepped = {name: replace(queues[name], groups=step.groups) for name, step in steps.items()}
        return with_cohorts({**queues, **stepped}, cohorts)

    def _changes_after(self, moment: datetime) -> Iterator[datetime]:
        """Yield the moments at which something changes, without weeks that only repeat earlier ones."""
        dates = [each for window in self.rules.windows if window.once for each in window.once.bounds]
        dates += (each.renews for each in self.balances(moment).values() if each.bars_borrowing)
        starts = sorted({moment, *(each for each in dates if each > moment)})
        for start, following in pairwise([*starts, starts[-1] + _CYCLE]):
            change: datetime | None = start
            while change and change < min(following, start + _CYCLE):
                yield change
                change = self.rules.next_change(change)


def _nominal(groups: Groups) -> dict[_Slot, Quantity]:
    return {
        (each.flavor.name, name): amount for group in groups for each in group for name, amount in each.nominal.items()
    }


def _unraised(wanted: Groups, slots: Collection[_Slot], *present: Groups) -> Groups:
    """The wanted quotas, of which these are no higher than the highest of the present ones."""
    most = {slot: max(_nominal(each).get(slot, ZERO) for each in present) for slot in slots}

    def capped(quota: Quota) -> Quota:
        nominal = {name: min(each, most.get((quota.flavor.name, name), each)) for name, each in quota.nominal.items()}
        return replace(quota, nominal=nominal)

    return with_quotas(wanted, capped)


def _step(live: ClusterQueue, applied: ClusterQueue, wanted: Groups) -> Step:
    """Change each amount that differs between what was last applied and what is wanted, unless it has been edited."""
    quotas, noted = ({each.flavor.name: each for each in queue.quotas} for queue in (live, applied))
    edits = []
    for target in (each for group in wanted for each in group if each.flavor.name in quotas.keys() & noted.keys()):
        flavor = target.flavor.name
        for resource in (name for name in target.nominal if name in quotas[flavor].nominal):
            quota, note = quotas[flavor], noted[flavor]
            for column in _COLUMNS if live.cohort else _COLUMNS[:1]:
                present, before, after = (getattr(each, column).get(resource) for each in (quota, note, target))
                if before != after and present in (before, after):
                    quota, note = (_with_amount(each, target, column, resource) for each in (quota, note))
                elif before != after:
                    edits.append(Edit(flavor, column, resource))
            if quota.lending_limit.get(resource, ZERO) > quota.nominal[resource]:  # Kueue would refuse that.
                edits.append(Edit(flavor, "lending_limit", resource))
            else:
                quotas[flavor], noted[flavor] = quota, note
    return Step(
        with_quotas(live.groups, lambda each: quotas[each.flavor.name]),
        with_quotas(applied.groups, lambda each: noted[each.flavor.name]),
        [*dict.fromkeys(edits)],
    )


def _with_amount(quota: Quota, source: Quota, column: str, resource: str) -> Quota:
    """The quota with one amount as another has it, which may be unset."""
    amounts = getattr(quota, column) | {resource: getattr(source, column).get(resource)}
    changes: JSON = {column: {name: amount for name, amount in amounts.items() if amount is not None}}
    return replace(quota, **changes)
