"""What a person has set on an object, and a write would undo."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from itertools import product

from ..._base.amounts import Amounts
from ..._base.managed_fields import is_set_only_by_us, managers_of
from ..._base.names import MANAGER
from ..._base.objects import JSON, dig, merged
from ..._base.patches import overwritten
from ..._kueue.cluster_queue import BEST_EFFORT_FIFO, NO_PREEMPTION, ClusterQueue, Quota
from ..queues.objects import as_spelt
from .rules import flavors_in_use

# What the API server fills in, under the name of whoever created the ClusterQueue.
_DEFAULT_SPEC = {
    "queueingStrategy": BEST_EFFORT_FIFO,
    "preemption": NO_PREEMPTION,
    "flavorFungibility": {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"},
    "stopPolicy": "None",
}
_LIMITS = {"borrowing_limit": "the borrowing limit for", "lending_limit": "the lending limit for"}


def field_edits(live: JSON, wanted: JSON, applied: JSON, passed_over: Collection[str] = ()) -> Iterator[str]:
    """Describe the hand edits that a write would undo, outside the metadata and the fields that are passed over.

    `applied` is what is known to have been written last.
    """
    applied = as_spelt(merged({"spec": _DEFAULT_SPEC}, applied), live)
    for path, now, after in overwritten(live, wanted | {"metadata": {}}):
        if path[1:2] and path[1] in passed_over:
            continue
        if now != dig(applied, *path) and not is_set_only_by_us(live, path):
            yield f"{'.'.join(path)} is {_brief(now)}, and would become {_brief(after)}"


def recorded_editors(live: JSON, wanted: JSON) -> str:
    """Name the other managers whose fields a write would change, with the time of each. Empty if there are none."""
    paths = (path for path, _now, _after in overwritten(live, wanted))
    editors = {each for path in paths for each in managers_of(live, path) if each.name != MANAGER}
    return f" (set with {' and '.join(map(str, sorted(editors)))})" if editors else ""


def quota_edits(live: ClusterQueue, applied: ClusterQueue, after: ClusterQueue) -> Iterator[str]:
    """The quotas, limits and resource groups that are neither as they were last applied nor as they will be."""
    present, written = live.budgets, applied.budgets
    # A flavor that was renamed is drift, and no quota is lost by naming it back.
    is_renamed = present.keys() != written.keys() and [*present.values()] == [*written.values()]
    flavors = dict.fromkeys([*written, *present])
    for flavor, column in product(flavors, _LIMITS if is_renamed else ("nominal", *_LIMITS)):
        now, before, then = (_column(queue, flavor, column) for queue in (live, applied, after))
        for name in sorted(now.keys() | before.keys() if column == "nominal" else now):
            if now.get(name) not in (before.get(name), then.get(name)):
                last = f", not the {before[name]} last applied" if name in before else ""
                what = f"{_LIMITS.get(column, '')} {name}{f' in {flavor}' if len(flavors) > 1 else ''}".strip()
                yield f"{what} is {now.get(name, 'unset')}{last}, and would become {then.get(name, 'unset')}"
    if len(live.groups) > max(len(applied.groups), len(after.groups)):
        yield f"it has {len(live.groups)} resource groups, which would become {len(after.groups)}"
    for flavor in flavors_in_use(live):
        if flavor not in written | after.budgets:
            yield f"work holds quota in the flavor {flavor}, which would be removed"


def nominal_only(queue: ClusterQueue) -> ClusterQueue:
    """What kueue_queues may replace unasked when it adopts this queue."""
    return ClusterQueue(queue.name, (tuple(Quota(quota.flavor, quota.nominal) for quota in queue.quotas),))


def _column(queue: ClusterQueue, flavor: str, column: str) -> Amounts:
    return next((getattr(quota, column) for quota in queue.quotas if quota.flavor.name == flavor), {})


def _brief(value: object) -> str:
    if value is None:
        return "unset"
    return value if isinstance(value, str) else json.dumps(value).replace('"', "")
