"""The harms that a change can do, and the confirmation that each needs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto


class Confirmation(StrEnum):
    """What an operator can accept. Each value is an option of the modules, and the end of a variable's name."""

    EVICT_WORK = auto()
    STRAND_WORK = auto()
    EXCEED_BUDGET = auto()
    OVERWRITE_QUOTAS = auto()
    REMOVE = auto()

    @property
    def variable(self) -> str:
        return f"kueue_confirm_{self}"


@dataclass(frozen=True)
class Harm:
    """One thing that a change would do, and that nobody asked for in so many words."""

    confirmation: Confirmation | None
    """The confirmation that accepts it, or None if nothing does."""
    what: str
    """The cost, in whole sentences that name the work or the objects."""
    instead: str
    """How to avoid it, as a sentence without its full stop."""
    details: Mapping[str, object] = field(default_factory=dict, compare=False)
    """Further keys for the result of a task that is refused."""

    def refusal(self, *, stands_in_inventory: bool = False) -> str:
        """The message. No full stop follows the confirmation, where it would be copied along."""
        if self.confirmation is None:
            return f"{self.what} {self.instead}."
        variable = self.confirmation.variable
        ignored = f" {variable} is in the inventory, where it would accept every later change, so it does not count."
        return f"{self.what}{ignored if stands_in_inventory else ''} {self.instead}, or go on with -e {variable}=true"
