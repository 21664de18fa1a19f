"""Gather the harms of one task's changes, and refuse those that are not confirmed."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from ..._base.errors import Refused, first_few, printable
from ..._base.objects import JSON
from .harms import Confirmation, Harm


@dataclass
class Review:
    """The review of one task. Every writer tells it of its harms, and concludes it before the first write."""

    confirmed: Collection[Confirmation] = ()
    in_inventory: Collection[Confirmation] = ()
    """The confirmations that stand in an inventory, and so do not count."""
    only_lists: bool = False
    """Whether this is a plan, which lists what a real run would refuse."""
    harms: list[Harm] = field(default_factory=list)
    outlook: dict[str, list[object]] = field(default_factory=dict)
    """What would become of the work that is there, under the keys of the plan."""

    accepted: list[tuple[str, str]] = field(default_factory=list)
    """The costs that a module's own option has confirmed, each after that option's name."""

    def note(self, harms: Iterable[Harm]) -> None:
        """Add harms without refusing yet, so that one refusal can name them all."""
        for harm in harms:
            if harm not in self.harms:
                self.harms.append(harm)

    def foresee(self, outlook: JSON) -> None:
        for key, items in outlook.items():
            known = self.outlook.setdefault(key, [])
            seen = {*map(repr, known)}
            known += [each for each in items if repr(each) not in seen]

    def conclude(self, harms: Iterable[Harm] = ()) -> None:
        """Add any last harms, and refuse if one is not confirmed. A write that looks again may conclude again."""
        self.note(harms)
        if (refusals := self._refusals) and not self.only_lists:
            details = {key: value for harm in self._unconfirmed for key, value in harm.details.items()}
            message = " ; ".join(first_few(refusals))
            raise Refused(message, **{"faults": refusals} | details)

    @property
    def costs(self) -> list[str]:
        """A sentence for each confirmation that was used, with what it cost."""
        return [f"Confirmed with {name}: {cost}" for name, cost in self.used]

    @property
    def used(self) -> list[tuple[str, str]]:
        """The name of each confirmation that was used, with what it cost."""
        return self.accepted + [
            (harm.confirmation.variable, harm.what)
            for harm in self.harms
            if harm.confirmation and harm.confirmation in self.confirmed
        ]

    def as_result(self) -> JSON:
        needed = {harm.confirmation.variable for harm in self.harms if harm.confirmation}
        return self.outlook | {"confirmations": sorted(needed), "unconfirmed": self._refusals}

    @property
    def _unconfirmed(self) -> list[Harm]:
        return [harm for harm in self.harms if harm.confirmation not in self.confirmed]

    @property
    def _refusals(self) -> list[str]:
        return [
            printable(harm.refusal(stands_in_inventory=harm.confirmation in self.in_inventory))
            for harm in self._unconfirmed
        ]
