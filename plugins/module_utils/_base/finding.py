"""Something that a user should know, and what to do about it. Every report is made of these."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple, Self

from .errors import printable
from .objects import JSON


class Severity(StrEnum):
    ERROR = auto()
    WARNING = auto()
    """Worth a look, but no reason to fail."""
    UNCHECKED = auto()
    NOTE = auto()
    """Nothing to do but wait."""


class Finding(NamedTuple):
    code: str
    what: str
    next: str = ""
    command: str | None = None
    """The next step for a shell, where one command takes it."""
    severity: Severity = Severity.ERROR
    queue: str | None = None
    resource: str | None = None
    """With `queue`, the budget that it is about, if any."""
    reason: str = ""
    """What sets it apart from others of its code, such as Kubernetes' ImagePullBackOff."""
    is_users: bool = False
    """Whether it is for the owner of some work to mend, and not for the operator."""

    @classmethod
    def warning(cls, code: str, what: str, next_step: str) -> Self:
        return cls(code, what, next_step, severity=Severity.WARNING)

    @property
    def needs_someone(self) -> bool:
        return self.severity is not Severity.NOTE

    @property
    def step(self) -> str:
        return f"{self.next}: {self.command}" if self.command else self.next

    def as_result(self) -> JSON:
        return {"code": str(self.code), "what": printable(self.what), "next": printable(self.step)}

    def __str__(self) -> str:
        return f"{self.what} Next: {self.step}"


def in_one_message(headline: str, findings: Iterable[Finding]) -> str:
    """Number the findings. No full stop follows a next step, where it would be copied along with the command."""
    return " ".join([headline, *(f"({number}) {finding}" for number, finding in enumerate(findings, start=1))])
