"""What the operator asks of a sizing run."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from ...._base.errors import Refused, raise_faults, some_of
from ...._base.objects import JSON
from ...._base.remedies import playbook
from ...._hawk.canary.objects import CanarySettings
from .backlog import Backlog
from .cursor import HOLD, REMOVE, RESTART, SETTLE, STEPS, WATCH

# Long enough for several readings of a restarted controller, at the pace of a metrics server.
_LONGEST_WATCH = 120


@dataclass(frozen=True)
class SizingRequest:
    deployment: str
    backlog: Backlog
    hold_seconds: int
    healthy_seconds: int
    restart: bool
    clean_up_only: bool
    timeout: int
    interval: int
    lease_seconds: int
    canary: CanarySettings
    canary_timeout: int

    def __post_init__(self) -> None:
        raise_faults(self.backlog.faults(), self._duration_faults())

    @property
    def clean_up_command(self) -> str:
        return playbook("sizing", self.deployment, "-e", "kueue_sizing_clean_up_only=true")

    def steps(self, *, controller_is_ours: bool) -> list[str]:
        if self.clean_up_only:
            return [REMOVE]
        return [step for step in STEPS if (self.restart and controller_is_ours) or step not in (RESTART, WATCH)]

    def length_of(self, step: str) -> int:
        """The seconds that a step takes on purpose."""
        watch = min(self.hold_seconds, _LONGEST_WATCH)
        return {HOLD: self.hold_seconds, WATCH: watch, SETTLE: self.healthy_seconds}.get(step, 0)

    def require_confirmed(self, *, production: bool, confirmed: Collection[str], beside: Collection[str] = ()) -> None:
        """Refuse to load a cluster with production unless its owner is confirmed. `beside` is others' production."""
        if not (production or beside) or self.clean_up_only or self.deployment in confirmed:
            return
        outage = " It restarts the controller, and enrolled namespaces refuse new work until that is back."
        whose = f"{self.deployment} is a production deployment"
        if not production:
            whose = (
                f"{self.deployment} shares its cluster with production ({some_of(sorted(beside))}, for which the "
                "inventory does not set kueue_production: false)"
            )
        raise Refused(
            f"{whose}, and sizing loads its cluster with {self.backlog}.{outage if self.restart else ''} "
            f"Nothing was changed. To go ahead, add -e kueue_sizing_confirm={self.deployment}"
        )

    def _duration_faults(self) -> Iterator[str]:
        for name, least in {"hold_seconds": 0, "healthy_seconds": 0, "timeout": 1, "interval": 1}.items():
            if (seconds := getattr(self, name)) < least:
                yield f"kueue_sizing_{name} is {seconds}. Give {least} or more, in seconds."


def production_beside(owner: str, recorded: Iterable[str], inventory: JSON) -> set[str]:
    """The other production deployments of the owner's cluster.

    Its deployments are those that it has a record of, and those whose hosts connect as the owner does. Each is
    production unless the inventory says otherwise.
    """
    return {*recorded, *inventory["connected_alike"]} - {owner, *inventory["not_production"]}
