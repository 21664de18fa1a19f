"""Budgets that would admit the Pods that run now, in figures that people use."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

from .._base.amounts import Amounts, in_order, is_bytes, largest
from .._base.quantity import Notation, Quantity

DEFAULT_HEADROOM_PERCENT = 20
_GIBIBYTE = 2**30
_SMALLEST_BUDGET = {"cpu": Quantity.parse(1), "memory": Quantity.parse("1Gi")}


def propose_budget(in_use: Amounts, shape_charges: Iterable[Amounts], headroom_percent: int) -> Amounts:
    """What is in use plus the headroom, never less than any one shape needs, and rounded up."""
    with_headroom = {name: amount * Fraction(100 + headroom_percent, 100) for name, amount in in_use.items()}
    needed = largest([with_headroom, *shape_charges, _SMALLEST_BUDGET])
    return in_order({name: round_figure(name, amount) for name, amount in needed.items()})


def round_figure(resource: str, amount: Quantity, *, down: bool = False) -> Quantity:
    """Round an amount up, or `down`, to whole GiB, CPUs or units."""
    step, notation = (_GIBIBYTE, Notation.BINARY) if is_bytes(resource) else (1, Notation.DECIMAL)
    return Quantity(amount.value - amount.value % step if down else amount.value, notation).rounded_up(step)
