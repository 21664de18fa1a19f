"""What in Kueue's scheduling depends on timing, or on its version. Each run of the model settles it one way."""

from __future__ import annotations

import math
from random import Random
from typing import NamedTuple, Self


class Timing(NamedTuple):
    """One way in which Kueue can go. The defaults are the quickest to work out."""

    tries_per_class: int = 0
    """How many equivalent Workloads are tried before the rest count as inadmissible. See PendingWorkloads."""
    interruption_rate: float = 0
    """How likely it is that something comes between two cycles, and not once nothing else moves."""
    tick: float = 1e-4
    """The time between two admissions. Of work that is admitted within one second, Kueue may not know the newer."""
    keeps_scan: bool = False
    """Whether a head that is overtaken goes on with its next flavor (FlavorFungibilityPreserveScanProgress)."""
    replaces_pods: bool = True
    """Whether evicted Pods are made again."""
    overlooks_older_slice: bool = False
    """Whether an elastic job's quota counts as free in the cycle in which it grows. Kueue 0.19.2 has that bug."""
    strict_steps: float = math.inf
    """For how many steps a head that is spared its try still takes its queue's turn, as it does in Kueue."""

    @classmethod
    def drawn(cls, chance: Random) -> Self:
        return cls(
            tries_per_class=chance.choice((1, 20)),
            interruption_rate=chance.choice((0, 0.1, 0.3, 0.7)),
            tick=chance.choice((0, 1e-4)),
            keeps_scan=chance.choice((False, True)),
            replaces_pods=chance.choice((False, True)),
            overlooks_older_slice=chance.choice((False, True)),
        )
