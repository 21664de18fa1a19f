"""Kubernetes resource quantities, held exactly."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto
from fractions import Fraction
from functools import lru_cache
from typing import Self

from .checks import shown
from .errors import InvalidInput

_DECIMAL_SUFFIXES = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY_SUFFIXES = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_GRAMMAR = re.compile(rf"(?P<number>{_NUMBER})(?:[eE](?P<exponent>[+-]?[0-9]+)|(?P<suffix>[KMGTPE]i|[numkMGTPE]|))")
_NEAR_MISS = re.compile(
    rf"(?P<number>{_NUMBER})(?:(?P<prefix>[kmgtp])(?P<bytes>i|ib|b)?|cores?|v?cpus?|gpus?|b)?", re.I
)
_NANO = Fraction(1, 10**9)

INT64_MAX = 2**63 - 1
# Far beyond any real amount, and small enough that no input can ask for a number with a billion digits.
_MAX_LENGTH = 400
_MAX_EXPONENT = 400


class Notation(Enum):
    """The family of suffixes in which a quantity was written, and in which Kubernetes writes it back."""

    DECIMAL = auto()
    BINARY = auto()
    EXPONENT = auto()


@dataclass(frozen=True, order=True)
class Quantity:
    """An amount of a resource. Equality and order look at the value alone: 1Ki equals 1024."""

    value: Fraction
    notation: Notation = field(default=Notation.DECIMAL, compare=False)

    @classmethod
    def parse(cls, value: object) -> Self:
        """Read a string in Kubernetes' grammar, or a YAML number."""
        text = _as_text(value)
        parts = _GRAMMAR.fullmatch(text)
        if parts is None:
            raise InvalidInput(f"{shown(value)} is not a Kubernetes quantity. {_advice(text)}")
        exponent = int(parts["exponent"] or 0)
        if abs(exponent) > _MAX_EXPONENT:
            raise InvalidInput(f"{shown(value)} is out of range. Use a smaller exponent.")
        return cls(*_read(parts["number"], parts["suffix"], exponent))

    @property
    def is_whole(self) -> bool:
        return self.value.denominator == 1

    def rounded_up(self, step: Fraction | int = 1) -> Self:
        """The nearest multiple of `step` that is not smaller."""
        return type(self)(Fraction(math.ceil(self.value / step) * step), self.notation)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.value + other.value, (self or other).notation)

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.value - other.value, (self or other).notation)

    def __mul__(self, factor: int | Fraction) -> Self:
        return type(self)(_to_nano(self.value * factor), self.notation)

    __rmul__ = __mul__

    def __str__(self) -> str:
        """Kubernetes' canonical spelling: a whole number with the largest suffix that loses nothing."""
        return _spelt(self.value, self.notation)


ZERO = Quantity(Fraction(0))


# Exact arithmetic is slow, and a cluster has few different amounts.
@lru_cache(maxsize=4096)
def _read(digits: str, suffix: str | None, exponent: int) -> tuple[Fraction, Notation]:
    number = Fraction(digits)
    if suffix in _BINARY_SUFFIXES:
        amount = _to_nano(number * 2 ** _BINARY_SUFFIXES[suffix])
        return max(min(amount, Fraction(INT64_MAX)), Fraction(-INT64_MAX)), Notation.BINARY
    if suffix is None:
        return _to_nano(number * Fraction(10) ** exponent), Notation.EXPONENT
    return _to_nano(number * Fraction(10) ** _DECIMAL_SUFFIXES[suffix]), Notation.DECIMAL


@lru_cache(maxsize=4096)
def _spelt(value: Fraction, notation: Notation) -> str:
    if not value:
        return "0"
    if notation is Notation.BINARY and value.denominator == 1 and abs(value) >= 1024:
        for suffix, bits in reversed(_BINARY_SUFFIXES.items()):
            if value % 2**bits == 0:
                return f"{value // 2**bits}{suffix}"
        return str(value)

    exact = _to_nano(value)
    suffix, exponent = next(pair for pair in reversed(_DECIMAL_SUFFIXES.items()) if _divides(pair[1], exact))
    if notation is Notation.EXPONENT and exponent:
        suffix = f"e{exponent}"
    return f"{exact / Fraction(10) ** exponent}{suffix}"


def _divides(power_of_ten: int, value: Fraction) -> bool:
    return value % Fraction(10) ** power_of_ten == 0


def _to_nano(value: Fraction) -> Fraction:
    """Round as Kubernetes does: to nine decimal places, away from zero so that a tiny request stays a request."""
    magnitude = math.ceil(abs(value) / _NANO) * _NANO
    return -magnitude if value < 0 else magnitude


def _as_text(value: object) -> str:
    if isinstance(value, float) and math.isfinite(value):
        # The shortest decimal that gives this float is what its author wrote: 0.1, not 0.1000000000000000055.
        return format(Decimal(repr(float(value))), "f")
    if isinstance(value, int) and not isinstance(value, bool) and value.bit_length() <= _MAX_LENGTH:
        return str(int(value))
    if isinstance(value, str) and len(value) <= _MAX_LENGTH:
        return value
    return ""


def _advice(text: str) -> str:
    parts = _NEAR_MISS.fullmatch("".join(text.split()).replace("_", ""))
    if parts is None:
        return "Write a number with an optional suffix, such as 4, 500m or 16Gi."
    number, prefix = parts["number"], parts["prefix"] or ""
    if not prefix or (prefix in "mk" and not parts["bytes"]):
        return f"Did you mean {number}{prefix}?"
    return f"Did you mean {number}{prefix.upper()}i?"
