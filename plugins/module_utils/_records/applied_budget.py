"""The annotation with what was last written to a ClusterQueue of kueue_queues. What differs was edited by hand."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .._base.amounts import as_strings, read_amounts
from .._base.names import MANAGER
from .._base.objects import JSON, annotations_of, name_of
from .._base.patches import without_nulls
from .._base.stored import FORMAT_VERSION, ONLY_IF_SET, decode, encode
from .._kueue.cluster_queue import ClusterQueue, Quota, groups_as_json
from .._kueue.flavors import Flavor

APPLIED_ANNOTATION = f"{MANAGER}/applied-budget"
# A release that knows nothing of flavors refuses such a queue, where it would otherwise fold them into one.
_VERSION_WITH_FLAVORS = 2
# Likewise, one that knows nothing of sharing would remove the cohort and the limits.
_VERSION_WITH_SHARING = 3
_SHARING_FIELDS = ("cohortName", "queueingStrategy", "preemption", "fairSharing")


@dataclass(frozen=True)
class _Stored:
    flavor: str
    """The ResourceFlavor that `default` stands for in this queue."""
    quotas: dict[str, str]
    flavors: dict[str, dict[str, str]] = field(default_factory=dict, metadata=ONLY_IF_SET)
    """The quotas of each ResourceFlavor, unless that one is all."""
    spec: dict[str, object] = field(default_factory=dict, metadata=ONLY_IF_SET)
    """The further fields of the spec that were declared, and resourceGroups if the quotas do not say it all."""


def sharing_spec(queue: ClusterQueue) -> JSON:
    """The fields about sharing and order that are not at Kueue's default."""
    spec, plain = queue.spec(), ClusterQueue(queue.name, ()).spec()
    return {key: spec[key] for key in _SHARING_FIELDS if spec.get(key) != plain.get(key)}


def last_applied(live: JSON | None) -> ClusterQueue | None:
    """The queue with the quotas and the sharing that were last written, or None if kueue_queues never had it."""
    if live is None or (stored := _stored_on(live)) is None:
        return None
    queue = ClusterQueue.from_json({"metadata": live["metadata"], "spec": stored.spec})
    budgets = stored.flavors or {stored.flavor: stored.quotas}
    one_group = (tuple(Quota(Flavor(name), read_amounts(each)) for name, each in budgets.items()),)
    return replace(queue, groups=queue.groups or one_group)


def applied_default_flavor(live: JSON | None) -> str | None:
    stored = _stored_on(live) if live else None
    return stored.flavor if stored else None


def applied_annotation(queue: ClusterQueue, default_flavor: str, live: JSON | None) -> dict[str, str]:
    def essentials(each: ClusterQueue) -> object:
        amounts = {
            quota.flavor.name: (quota.nominal, quota.borrowing_limit, quota.lending_limit) for quota in each.quotas
        }
        return amounts, len(each.groups), sharing_spec(each)

    applied = last_applied(live)
    if applied and essentials(applied) == essentials(queue) and applied_default_flavor(live) == default_flavor:
        return {APPLIED_ANNOTATION: annotations_of(live)[APPLIED_ANNOTATION]}
    stored, version = _Stored(default_flavor, as_strings(queue.budget), spec=sharing_spec(queue)), FORMAT_VERSION
    if [*queue.budgets] != [default_flavor]:
        flavors = {name: as_strings(budget) for name, budget in queue.budgets.items()}
        stored, version = replace(stored, flavors=flavors), _VERSION_WITH_FLAVORS
    if queue.groups[1:] or any(quota.borrowing_limit or quota.lending_limit for quota in queue.quotas):
        stored = replace(stored, spec=stored.spec | {"resourceGroups": without_nulls(groups_as_json(queue.groups))})
    return {APPLIED_ANNOTATION: encode(stored, version=_VERSION_WITH_SHARING if stored.spec else version)}


def _stored_on(live: JSON) -> _Stored | None:
    text = annotations_of(live).get(APPLIED_ANNOTATION)
    origin = f"The annotation {APPLIED_ANNOTATION} of ClusterQueue {name_of(live)}"
    return None if text is None else decode(_Stored, text, origin, _VERSION_WITH_SHARING)
