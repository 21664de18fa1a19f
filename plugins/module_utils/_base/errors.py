"""The errors that reach a user. Each message names the object, the value found and the fix."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

# Control characters but the tab and the line feed, and those that turn the direction of text.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with its control characters written out, so that a terminal shows them and does not obey them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


class GatehouseError(Exception):
    """A failure that becomes a failed task. The details become keys of its result."""

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(printable(message))
        self.details = details


class InvalidInput(GatehouseError):
    """Everything that is wrong with the input, reported at once."""

    def __init__(self, *faults: str) -> None:
        numbered = " ".join(f"({number}) {fault}" for number, fault in enumerate(faults, start=1))
        super().__init__(faults[0] if len(faults) == 1 else f"{len(faults)} problems: {numbered}", faults=list(faults))
        self.faults = faults


class Refused(GatehouseError):
    """The input is well formed, but acting on it in this cluster would do harm."""


class ClusterError(GatehouseError):
    """The cluster could not be reached, or did not do what was asked."""


def some_of(names: Sequence[str], shown: int = 10) -> str:
    """Join names for a message that stays readable when there are thousands."""
    rest = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest


def first_few(sentences: Sequence[str], shown: int = 10) -> list[str]:
    """The first sentences, and then one that counts the rest."""
    return [*sentences[:shown], f"And {len(sentences) - shown} more."] if len(sentences) > shown else [*sentences]


def raise_faults(*groups: Iterable[str]) -> None:
    """Fail with all the faults of all the groups, if there are any."""
    faults = [fault for group in groups for fault in group]
    if faults:
        raise InvalidInput(*faults)


def raise_refusals(faults: Sequence[str], shown: int = 10) -> None:
    """Refuse for all the reasons, if there are any. Each is a whole sentence."""
    if faults:
        raise Refused(" ".join(first_few(faults, shown)), faults=list(faults))


@contextmanager
def collecting(faults: list[str]) -> Iterator[None]:
    """Add the block's faults to the list, so that the checks after it still run."""
    try:
        yield
    except InvalidInput as error:
        faults.extend(error.faults)
