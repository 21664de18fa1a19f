"""Wake the cohorts that a member has left.

What that member had borrowed is free again, but Kueue tries only the waiting work of the cohort that it joins.
It does try a whole tree when a Cohort appears in it, so each gets a child for a moment, with no quota and no queues.
"""

from __future__ import annotations

import time
from collections.abc import Collection

from ..._base.names import ours
from ..._base.resources import COHORT
from ..._kube import Writer
from ..._kube.permissions import Need, needs
from ..._live.queues import NOTICE_SECONDS


def wake_needs(cohorts: Collection[str]) -> list[Need]:
    return needs("create delete", COHORT) if cohorts else []


def wake_cohorts(writer: Writer, cohorts: Collection[str]) -> None:
    """Have Kueue try the waiting work of these cohorts again. A child that a killed run leaves goes as a leftover."""
    if writer.check_mode or not cohorts:
        return
    unreported = writer.unreported()
    children = {f"gatehouse-kueue-wake-{number}": parent for number, parent in enumerate(sorted(cohorts))}
    for name, parent in children.items():
        _add_child(unreported, name, parent)
    # A Cohort has no status that shows whether Kueue has seen it.
    time.sleep(NOTICE_SECONDS)
    for name in children:
        unreported.reconcile(COHORT, name, None, lambda live: None)


def _add_child(writer: Writer, name: str, parent: str) -> None:
    writer.reconcile(COHORT, name, None, lambda live: {"metadata": ours(), "spec": {"parentName": parent}})
