"""The harm of taking a ClusterQueue out of the inventory while it is in use."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ..._base.amounts import Amounts, as_strings, largest, total
from ..._base.errors import some_of
from ..._kueue.cluster_queue import ClusterQueue
from ..queues.layout import Layout
from .harms import Confirmation, Harm
from .rules import excess


def queue_in_use_harm(name: str, local_queues: Sequence[str]) -> Harm:
    """The harm of LocalQueues that lead to a queue which goes, and that this run does not lead elsewhere."""
    return Harm(
        None,
        f"The inventory no longer has ClusterQueue {name}, which is in use: {some_of(local_queues)}.",
        "Put it back, or run gatehouse.kueue.rollout for every deployment that has namespaces in it. A LocalQueue "
        "that this collection did not make, outside a namespace that moves, has to be deleted first",
    )


def draining_harms(layout: Layout, deleted: Collection[str]) -> Iterator[Harm]:
    """The harm of giving other queues the quota that running work still holds in the queues that are `deleted`."""
    retired = [*map(ClusterQueue.from_json, layout.retired.values())]
    busy = [queue for queue in retired if queue.counts.reserving and queue.name in deleted]
    if not busy:
        return
    present = [*retired, *map(ClusterQueue.from_json, layout.live.values())]
    peak_before = total(largest([quota.nominal, quota.reserved]) for queue in present for quota in queue.quotas)
    budget = total(queue.budget for queue in layout.declared.all_queues.values())
    peak_after = total([budget, *map(_still_in_use, busy)])
    if twice := excess(peak_after, largest([peak_before, budget])):
        amounts = " and ".join(f"{amount} of {resource}" for resource, amount in as_strings(twice).items())
        yield Harm(
            Confirmation.EXCEED_BUDGET,
            f"The queues could admit {amounts} beyond their budgets: running work stays counted in "
            f"{some_of([queue.name for queue in busy])} until it ends, and not in the queues that take its place.",
            "Give those that much less for now, and raise them with gatehouse.kueue.budgets as that work ends",
        )


def _still_in_use(queue: ClusterQueue) -> Amounts:
    """The most that work can hold of a queue that takes no new work. Its cohort can borrow what is idle."""
    if queue.cohort:
        return total(largest([quota.nominal, quota.reserved]) for quota in queue.quotas)
    return total(quota.reserved for quota in queue.quotas)
