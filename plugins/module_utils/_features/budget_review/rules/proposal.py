"""The terms of a proposal: whose Pods count for which budget, and with how much headroom."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, cast

from ...._base.checks import count, list_of, record, text
from ...._base.errors import raise_faults
from ...._inventory.proposal import DEFAULT_HEADROOM_PERCENT
from ...._inventory.queues.budgets import by_queue_key
from ...._records.names import QUEUE_KEY_OF_ROLE


@dataclass(frozen=True)
class ProposalTerms:
    patterns: Mapping[str, tuple[str, ...]]
    """The names of each queue's namespaces, with shell wildcards."""
    headroom_percent: int

    def queue_key_of(self, namespace: str, role: str | None) -> str | None:
        """Find the queue that a namespace counts for: by the longest pattern that matches, or else by its role.

        The longest wins so that `jobs-*` and `jobs-*-s` can part a runner's namespace from its sandbox's.
        """
        matches = {
            queue_key: max((len(pattern) for pattern in patterns if fnmatchcase(namespace, pattern)), default=0)
            for queue_key, patterns in self.patterns.items()
        }
        if any(matches.values()):
            return max(matches, key=matches.__getitem__)
        queue_key = QUEUE_KEY_OF_ROLE.get(role or "")
        return None if queue_key in self.patterns else queue_key


def parse_proposal_terms(raw: object, variable: str = "propose") -> ProposalTerms:
    """Parse the option `propose`. Raises InvalidInput with every fault."""
    namespaces = by_queue_key(list_of(text))
    raise_faults(record({"namespaces": namespaces, "headroom_percent": count}, closed=True)(raw, variable))
    given = {key: value for key, value in cast(Mapping[str, Any], raw).items() if value is not None}
    return ProposalTerms(
        patterns={
            name: tuple(patterns) for name, patterns in given.get("namespaces", {}).items() if patterns is not None
        },
        headroom_percent=int(given.get("headroom_percent", DEFAULT_HEADROOM_PERCENT)),
    )
