"""Write the cuts and moves of quota that must come before any raise, and wait until Kueue has seen them."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from functools import partial

from ..._base.objects import JSON, grouped, is_terminating
from ..._base.resources import CLUSTER_QUEUE, COHORT, Key
from ..._kube import Change, Cluster, Writer, wait_until
from ..._kueue.cluster_queue import is_seen
from ..._live.queues import NOTICE_SECONDS
from .layout import Wanted
from .order import QuotaOrder


def write_cuts(
    writer: Writer, order: QuotaOrder, look_again: Callable[[Key, JSON], object], timeout: int
) -> dict[Key, JSON | None]:
    """Write the stages of the order, and return the objects as they then are.

    `look_again` gets each live object before it is written, and can refuse. A dry run shows only the last writes.
    """

    def checked(key: Key, decide: Wanted, live: JSON | None) -> JSON | None:
        if live is None:
            return None
        look_again(key, live)
        return decide(live)

    written: dict[Key, JSON | None] = {}
    if writer.check_mode or not order.raised:
        return written
    # A run that was killed can have left a cut that Kueue has yet to see.
    behind = [key for key, live in order.before.items() if key.resource is CLUSTER_QUEUE and live and not is_seen(live)]
    _wait_until_seen(writer.cluster, behind, timeout)
    for stage in order.stages:
        for key, decide in stage.items():
            written[key] = writer.reconcile(*key, partial(checked, key, decide), written.get(key, order.before[key]))
        _wait_until_seen(writer.cluster, stage, timeout)
    return written


def join_changes(writer: Writer, keys: Collection[Key]) -> None:
    """Report each of these objects as one change, from its first state to its last, as a dry run does."""
    by_subject = grouped(writer.changes, lambda change: change.subject)
    for subject in by_subject.keys() & map(str, keys):
        first, last = by_subject[subject][0], by_subject[subject][-1]
        others = [each for each in writer.changes if each.subject != subject or each is last]
        writer.changes[:] = [Change(subject, first.before, last.after) if each is last else each for each in others]


def _wait_until_seen(cluster: Cluster, keys: Collection[Key], timeout: int) -> None:
    def obstacle() -> str | None:
        live = cluster.get_many(CLUSTER_QUEUE, [key.name for key in keys if key.resource is CLUSTER_QUEUE])
        behind = (name for name, queue in live.items() if not (is_seen(queue) or is_terminating(queue)))
        return next(
            (f"it has not seen ClusterQueue {name}, so no quota was raised. Run again" for name in behind), None
        )

    wait_until("Kueue to see the lower quotas", obstacle, timeout)
    if any(key.resource is COHORT for key in keys):
        # Kueue writes nothing on a Cohort that says which version it has seen.
        time.sleep(NOTICE_SECONDS)
