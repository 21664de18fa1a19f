"""Read the message with which Kueue's scheduler turned a Workload down."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from .causes import Cause
from .cluster_queue import ClusterQueue
from .demand import Demand

# The phrases of pkg/scheduler in Kueue that no waiting mends. Each names the flavor that it rules out, if it is one.
_NEVER = {
    Cause.INADMISSIBLE: re.compile(r"resources (?:validation failed|didn't satisfy LimitRange constraints)()"),
    Cause.RESOURCE_NOT_COVERED: re.compile(r"resource \S+ unavailable in ClusterQueue()"),
    Cause.EXCEEDS_BUDGET: re.compile(r"insufficient quota for \S+ in flavor ([^\s,;]+)"),
    Cause.NO_MATCHING_FLAVOR: re.compile(
        r"untolerated taint .*? in flavor ([^\s,;]+)|flavor (\S+) doesn't match node affinity"
    ),
    Cause.LOCAL_QUEUE_MISMATCHED: re.compile(r"namespace doesn't match ClusterQueue selector()"),
}
_NOT_NOW = re.compile(r"insufficient unused quota for \S+ in flavor ([^\s,;]+)")
_EVERY_FLAVOR = ""


class Verdict(NamedTuple):
    """What Kueue's message on a Workload comes to."""

    cause: Cause
    ruled_out: frozenset[str] = frozenset()
    """The flavors that it says the work can never have."""

    def is_final(self, queue: ClusterQueue, demand: Demand) -> bool:
        """Whether it says that this queue can never admit the work.

        One try can cover only some flavors, and the flavor of one pod set can leave too little for the next.
        """
        if _EVERY_FLAVOR in self.ruled_out:
            return True
        could_differ = len(demand.pod_sets) > 1 and any(len(group) > 1 for group in queue.groups)
        names = ({quota.flavor.name for quota in group} for group in queue.groups)
        return not could_differ and any(each <= self.ruled_out for each in names)


@lru_cache(maxsize=1024)
def verdict_in(message: str, demand: Demand) -> Verdict | None:
    """Tell the cause from Kueue's message, or return None if it has none of the known phrases.

    Waiting will do if a flavor is only in use, and nothing else rules that one out.
    """
    never = {cause: {each[each.lastindex or 0] for each in words.finditer(message)} for cause, words in _NEVER.items()}
    in_use = {*_NOT_NOW.findall(message)}
    if demand.spare_pods:  # Kueue speaks of all its Pods, although it can start with fewer.
        in_use |= never.pop(Cause.EXCEEDS_BUDGET)
    ruled_out = frozenset[str]().union(*never.values())
    if in_use - ruled_out and _EVERY_FLAVOR not in ruled_out:
        return Verdict(Cause.WAITING_FOR_QUOTA)
    return next((Verdict(cause, ruled_out) for cause, flavors in never.items() if flavors), None)
