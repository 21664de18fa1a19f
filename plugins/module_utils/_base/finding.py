"""Something that is wrong, and what to do next."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    code: str
    what: str
    next: str

    def __str__(self) -> str:
        return f"{self.what} Next: {self.next}"


def in_one_message(headline: str, findings: Iterable[Finding]) -> str:
    """No full stop follows a next step, where it would be copied along with the command."""
    return " ".join([headline, *(f"({number}) {finding}" for number, finding in enumerate(findings, start=1))])


class Caution(Finding):
    """Worth knowing, but no reason to fail."""
