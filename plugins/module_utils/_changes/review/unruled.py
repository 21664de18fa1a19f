"""Changes for which the review has no rule. What they do to the work that they bear on is undetermined."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.objects import JSON, dig
from ..._base.resources import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    LOCAL_QUEUE,
    MULTI_KUEUE_CLUSTER,
    MULTI_KUEUE_CONFIG,
    NAMESPACE,
    PROVISIONING_REQUEST_CONFIG,
    RESOURCE_FLAVOR,
    TOPOLOGY,
    WORKLOAD_PRIORITY_CLASS,
    Key,
)
from ..._kueue.cluster_queue import MULTI_KUEUE_CONTROLLER, PROVISIONING_CONTROLLER
from ..._kueue.fields import KNOWN_FIELDS
from .admission_checks import check_controllers
from .fates import Cause, Event, Fate
from .queue_change import QueueChange

_RULED_KINDS = (NAMESPACE, WORKLOAD_PRIORITY_CLASS)
# The fields of each spec that the scheduler's model or a rule covers. An object of these kinds goes only when unused.
_RULED_FIELDS = {
    kind: KNOWN_FIELDS[kind.kind]
    for kind in (CLUSTER_QUEUE, COHORT, LOCAL_QUEUE, RESOURCE_FLAVOR, TOPOLOGY, ADMISSION_CHECK)
}
# Kueue does not look at these again for work that has passed the check.
_PROVISIONING_FIELDS = {"parameters", "provisioningClassName", "retryStrategy"}
_CONTROLLER_OF = {
    MULTI_KUEUE_CLUSTER: MULTI_KUEUE_CONTROLLER,
    MULTI_KUEUE_CONFIG: MULTI_KUEUE_CONTROLLER,
    PROVISIONING_REQUEST_CONFIG: PROVISIONING_CONTROLLER,
}
_CAUSE = Cause("no rule says that this change is harmless", "Wait until that work has ended")


def unruled_fates(change: QueueChange) -> Iterator[Fate]:
    doubts = [
        (f"What Kueue does when {what} is not worked out here.", queues)
        for key, obj in change.writes.items()
        if (what := _without_a_rule(change, key, obj)) and (queues := _queues_using(change, key))
    ]
    for work in change.work if doubts else ():
        for doubt in (doubt for doubt, queues in doubts if work.cluster_queue in queues and not work.is_idle):
            if work.holds_quota:
                yield Fate(work, Event.EVICTED, _CAUSE, doubt)
            else:
                yield Fate(work, Event.STARTS, None, doubt)


def _without_a_rule(change: QueueChange, key: Key, after: JSON | None) -> str | None:
    """Say what part of a write has no rule, if any. No work depends yet on an object that is new."""
    kind = key.resource
    if kind in _RULED_KINDS or (kind in _RULED_FIELDS and after is None):
        return None
    ruled = _PROVISIONING_FIELDS if kind is PROVISIONING_REQUEST_CONFIG else _RULED_FIELDS.get(kind, frozenset())
    if not kind.namespaced:
        live = change.live(kind).get(key.name)
    elif after is None or dig(after, "spec", default={}).keys() - ruled:
        live = change.snapshot.cluster.get(*key)
    else:
        return None
    if live is None:
        return None
    if after is None:
        return f"{key} goes"
    old, new = (dig(each, "spec", default={}) for each in (live, after))
    fields = sorted(name for name in {*old, *new} - ruled if old.get(name) != new.get(name))
    return f"{key} gets another {' and '.join(fields)}" if fields else None


def _queues_using(change: QueueChange, key: Key) -> set[str]:
    """Name the queues that an object bears on: all of them, unless that is known to be fewer."""
    queues = change.queues.values()
    if key.resource is CLUSTER_QUEUE:
        return {key.name}
    if key.resource in (RESOURCE_FLAVOR, ADMISSION_CHECK):
        return {queue.name for queue in queues if key.name in queue.references}
    if controller := _CONTROLLER_OF.get(key.resource):
        checks = {name for name, each in check_controllers(change).items() if each == controller}
        return {queue.name for queue in queues if checks & queue.references}
    return {queue.name for queue in queues}
