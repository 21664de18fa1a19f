"""The annotation with the quotas that were last written to a ClusterQueue. A quota that differs was edited by hand."""

from dataclasses import dataclass, field, replace

from ..._base.amounts import as_strings, read_amounts
from ..._base.names import MANAGER
from ..._base.objects import JSON, annotations_of, name_of
from ..._base.stored import ONLY_IF_SET, decode, encode
from ..._kueue.cluster_queue import ClusterQueue, Quota
from ..._kueue.flavors import Flavor

APPLIED_ANNOTATION = f"{MANAGER}/applied-budget"
# A release that knows nothing of flavors refuses such a queue, where it would otherwise fold them into one.
_VERSION_WITH_FLAVORS = 2


@dataclass(frozen=True)
class _Stored:
    flavor: str
    """The ResourceFlavor that `default` stands for in this queue."""
    quotas: dict[str, str]
    flavors: dict[str, dict[str, str]] = field(default_factory=dict, metadata=ONLY_IF_SET)
    """The quotas of each ResourceFlavor, unless that one is all."""


def last_applied(live: JSON | None) -> ClusterQueue | None:
    """The queue with the quotas that were last written, or None if this collection never wrote it."""
    if live is None or (stored := _stored_on(live)) is None:
        return None
    budgets = stored.flavors or {stored.flavor: stored.quotas}
    return ClusterQueue(
        name_of(live), (tuple(Quota(Flavor(name), read_amounts(each)) for name, each in budgets.items()),)
    )


def applied_default_flavor(live: JSON | None) -> str | None:
    stored = _stored_on(live) if live else None
    return stored.flavor if stored else None


def applied_annotation(queue: ClusterQueue, default_flavor: str, live: JSON | None) -> dict[str, str]:
    applied = last_applied(live)
    if applied and applied.budgets == queue.budgets and applied_default_flavor(live) == default_flavor:
        return {APPLIED_ANNOTATION: annotations_of(live)[APPLIED_ANNOTATION]}
    stored = _Stored(default_flavor, as_strings(queue.budget))
    if [*queue.budgets] == [default_flavor]:
        return {APPLIED_ANNOTATION: encode(stored)}
    flavors = {name: as_strings(budget) for name, budget in queue.budgets.items()}
    return {APPLIED_ANNOTATION: encode(replace(stored, flavors=flavors), version=_VERSION_WITH_FLAVORS)}


def _stored_on(live: JSON) -> _Stored | None:
    text = annotations_of(live).get(APPLIED_ANNOTATION)
    origin = f"The annotation {APPLIED_ANNOTATION} of ClusterQueue {name_of(live)}"
    return None if text is None else decode(_Stored, text, origin, _VERSION_WITH_FLAVORS)
