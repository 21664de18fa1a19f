"""From when the library's time limit counts for a sandbox that is not ready."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from ..._base.objects import JSON, condition_of, has_condition
from ..._kueue.kinds import POD


class Admitted(Enum):
    """How many of a sandbox's services have their quota."""

    NONE = auto()
    SOME = auto()
    ALL = auto()


@dataclass(frozen=True)
class Wait:
    admitted: Admitted
    since: float
    """The moment from which the time limit counts."""


def wait_of(pods: Sequence[JSON], before: Wait | None, now: float) -> Wait:
    """Judge a sandbox by its Pods. `before` is the last judgement, if there was one.

    A sandbox that holds nothing is in nobody's way, so its time does not run. One that holds a part may be in a
    deadlock, which only the time limit ends. Once it holds all, it has the whole time again to start.
    """
    ungated = [pod for pod in pods if not POD.is_suspended(pod)]
    if pods and not ungated:
        return Wait(Admitted.NONE, now)
    admitted = Admitted.ALL if len(ungated) == len(pods) else Admitted.SOME
    if before:
        return before if before.admitted is admitted else Wait(admitted, now)
    # The first look comes only when the library's own time is up. A Pod was admitted no later than it got its node.
    placed = [_placed_at(pod) or now for pod in ungated] or [now]
    return Wait(admitted, max(placed) if admitted is Admitted.ALL else min(placed))


def _placed_at(pod: JSON) -> float | None:
    if not has_condition(pod, "PodScheduled"):
        return None
    return datetime.fromisoformat(condition_of(pod, "PodScheduled")["lastTransitionTime"]).timestamp()
