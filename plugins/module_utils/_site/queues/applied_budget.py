"""What was last written to a ClusterQueue, stored on it. A quota that differs from this was edited by hand."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._base.amounts import as_strings, read_amounts, total
from ..._base.names import MANAGER
from ..._base.objects import JSON, annotations_of, name_of
from ..._base.stored import ONLY_IF_SET, decode, encode
from ..._kueue.cluster_queue import flavor_budgets
from .partitions import Budget

APPLIED_ANNOTATION = f"{MANAGER}/applied-budget"
# A release that knows nothing of flavors refuses such a queue, where it would otherwise fold them into one.
_VERSION_WITH_FLAVORS = 2


@dataclass(frozen=True)
class AppliedBudget:
    flavor: str
    """The ResourceFlavor that `default` stands for in this queue."""
    quotas: dict[str, str]
    flavors: dict[str, dict[str, str]] = field(default_factory=dict, metadata=ONLY_IF_SET)
    """The quotas of each ResourceFlavor, unless that one is all."""

    @classmethod
    def on(cls, queue: JSON | None) -> AppliedBudget | None:
        text = annotations_of(queue).get(APPLIED_ANNOTATION)
        if queue is None or text is None:
            return None
        origin = f"The annotation {APPLIED_ANNOTATION} of ClusterQueue {name_of(queue)}"
        return decode(cls, text, origin, _VERSION_WITH_FLAVORS)

    @property
    def budgets(self) -> dict[str, Budget]:
        return {name: read_amounts(quotas) for name, quotas in (self.flavors or {self.flavor: self.quotas}).items()}


def last_applied(queue: JSON | None) -> dict[str, Budget]:
    """By flavor. For a queue that is yet to be adopted, what it has now."""
    applied = AppliedBudget.on(queue)
    return applied.budgets if applied else flavor_budgets(queue)


def applied_annotation(budgets: dict[str, Budget], default_flavor: str, live: JSON | None) -> dict[str, str]:
    applied = AppliedBudget.on(live)
    if applied and applied.flavor == default_flavor and applied.budgets == budgets:
        return {APPLIED_ANNOTATION: annotations_of(live)[APPLIED_ANNOTATION]}
    quotas = as_strings(total(budgets.values()))
    if [*budgets] == [default_flavor]:
        return {APPLIED_ANNOTATION: encode(AppliedBudget(default_flavor, quotas))}
    flavors = {name: as_strings(budget) for name, budget in budgets.items()}
    return {APPLIED_ANNOTATION: encode(AppliedBudget(default_flavor, quotas, flavors), version=_VERSION_WITH_FLAVORS)}
