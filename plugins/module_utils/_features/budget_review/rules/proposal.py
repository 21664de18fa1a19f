"""Budgets that would admit the Pods that run now."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from fractions import Fraction
from typing import Any, cast

from ...._base.amounts import Amounts, in_order, is_bytes, largest
from ...._base.checks import count, list_of, record, text
from ...._base.errors import raise_faults
from ...._base.quantity import Notation, Quantity
from ...._site.names import PARTITION_OF_ROLE
from ...._site.queues.inventory.budgets import by_partition

_GIBIBYTE = 2**30
_SMALLEST_BUDGET = {"cpu": Quantity.parse(1), "memory": Quantity.parse("1Gi")}
_DEFAULT_HEADROOM_PERCENT = 20


@dataclass(frozen=True)
class ProposalTerms:
    patterns: Mapping[str, tuple[str, ...]]
    """For each partition, the names of its namespaces, with shell wildcards."""
    headroom_percent: int

    def partition_of(self, namespace: str, role: str | None) -> str | None:
        """The partition that a namespace counts for: by the longest pattern that matches, or else by its role.

        The longest wins so that `jobs-*` and `jobs-*-s` can part a runner's namespace from its sandbox's.
        """
        matches = {
            partition: max((len(pattern) for pattern in patterns if fnmatchcase(namespace, pattern)), default=0)
            for partition, patterns in self.patterns.items()
        }
        if any(matches.values()):
            return max(matches, key=matches.__getitem__)
        partition = PARTITION_OF_ROLE.get(role or "")
        return None if partition in self.patterns else partition


def parse_proposal_terms(raw: object, variable: str = "propose") -> ProposalTerms:
    """Raises InvalidInput with every fault."""
    namespaces = by_partition(list_of(text))
    raise_faults(record({"namespaces": namespaces, "headroom_percent": count}, closed=True)(raw, variable))
    given = {key: value for key, value in cast("Mapping[str, Any]", raw).items() if value is not None}
    return ProposalTerms(
        patterns={
            name: tuple(patterns) for name, patterns in given.get("namespaces", {}).items() if patterns is not None
        },
        headroom_percent=int(given.get("headroom_percent", _DEFAULT_HEADROOM_PERCENT)),
    )


def propose_budget(in_use: Amounts, shape_charges: Iterable[Amounts], headroom_percent: int) -> Amounts:
    """What is in use plus the headroom, never less than any one shape needs, and rounded up to figures people use."""
    with_headroom = {name: amount * Fraction(100 + headroom_percent, 100) for name, amount in in_use.items()}
    needed = largest([with_headroom, *shape_charges, _SMALLEST_BUDGET])
    return in_order({name: _round_figure(name, amount) for name, amount in needed.items()})


def _round_figure(resource: str, amount: Quantity) -> Quantity:
    if is_bytes(resource):
        return Quantity(amount.value, Notation.BINARY).rounded_up(_GIBIBYTE)
    return Quantity(amount.value).rounded_up()
