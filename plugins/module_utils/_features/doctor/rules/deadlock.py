"""Find sandboxes that each hold part of what the others need, and the fewest jobs whose end frees them.

A sandbox's services reserve quota one by one, and it gives none back until all have run. All other work is taken to
end by itself, so what is found here would stay stalled even in an otherwise empty queue.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice

from ...._base.amounts import Amounts

# The search for the very fewest is exponential. Past this many sandboxes looked at, the largest holders go first.
_SEARCH_STEPS = 200_000

_Vector = list[int]


@dataclass(frozen=True, eq=False)
class PartialSandbox:
    name: str
    job: str
    reserved: Amounts
    missing: Amounts
    started: str


@dataclass(frozen=True)
class Deadlock:
    sandboxes: list[PartialSandbox]
    cancel: list[str]
    is_fewest: bool


def find_deadlock(budget: Amounts, sandboxes: Sequence[PartialSandbox]) -> Deadlock | None:
    ledger = _Ledger(budget, sandboxes)
    stalled = ledger.stalled(sandboxes)
    if not stalled:
        return None
    # Among equally few, the newest jobs have the least to lose.
    jobs = [*dict.fromkeys(each.job for each in sorted(stalled, key=lambda each: each.started, reverse=True))]
    choices = chain.from_iterable(combinations(jobs, size) for size in range(1, len(jobs) + 1))
    for choice in islice(choices, _SEARCH_STEPS // len(stalled)):
        if not ledger.stalled([each for each in stalled if each.job not in choice]):
            return Deadlock(stalled, [*choice], is_fewest=True)
    cancel, left = [], stalled
    while left:
        cancel.append(max(left, key=ledger.share).job)
        left = ledger.stalled([each for each in left if each.job != cancel[-1]])
    return Deadlock(stalled, cancel, is_fewest=False)


class _Ledger:
    """The quota and the sandboxes' amounts in whole thousandths, since the search adds and compares very often."""

    def __init__(self, budget: Amounts, sandboxes: Collection[PartialSandbox]) -> None:
        def vector(amounts: Amounts) -> _Vector:
            return [int(amounts[name].value * 1000) if name in amounts else 0 for name in budget]

        self._budget = vector(budget)
        self._reserved = {each: vector(each.reserved) for each in sandboxes}
        self._missing = {each: vector(each.missing) for each in sandboxes}

    def stalled(self, sandboxes: Sequence[PartialSandbox]) -> list[PartialSandbox]:
        """The sandboxes that are left when each one that can be completed has run and ended."""
        left = [*sandboxes]
        while left:
            free = [whole - sum(self._reserved[each][at] for each in left) for at, whole in enumerate(self._budget)]
            stuck = [each for each in left if any(map(int.__gt__, self._missing[each], free))]
            if len(stuck) == len(left):
                break
            left = stuck
        return left

    def share(self, sandbox: PartialSandbox) -> float:
        return max(
            reserved / whole for reserved, whole in zip(self._reserved[sandbox], self._budget, strict=True) if whole
        )
