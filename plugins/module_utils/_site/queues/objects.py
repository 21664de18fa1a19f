"""The cluster-wide objects that budgets turn into. A null is a field that must stay unset."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ..._base.names import MANAGED_BY_LABEL, MANAGER
from ..._base.objects import JSON, dig, has_condition, labels_of, now
from ..._base.patches import exactly
from ..._base.quantity import Quantity
from ..._kueue.cluster_queue import flavor_budgets
from ..._kueue.labels import KUEUE_GROUP
from ..names import PRIORITY_VALUES, RESTART_CONTROLLER, ROLE_OF_PARTITION, QueueNames
from ..records import Destinations
from .applied_budget import applied_annotation
from .partitions import Budget, FlavorBudget

_PROVISIONING_CONTROLLER = f"{KUEUE_GROUP}/provisioning-request"
_OURS = {"labels": {MANAGED_BY_LABEL: MANAGER}}


def destinations_for(names: QueueNames, partitions: Iterable[str] = ()) -> Destinations:
    return Destinations(
        name_prefix=names.prefix,
        flavor=names.flavor,
        cluster_queues={partition: names.cluster_queue(partition) for partition in (*ROLE_OF_PARTITION, *partitions)},
        priority_classes={priority: names.priority_class(priority) for priority in PRIORITY_VALUES},
    )


def is_ours(obj: JSON) -> bool:
    return labels_of(obj).get(MANAGED_BY_LABEL) == MANAGER


def flavor(wanted: FlavorBudget, live: JSON | None) -> JSON:
    """Its Topology has the same name."""
    labels = wanted.nodes.get("nodeLabels")
    spec = {
        "nodeLabels": labels and exactly(labels, dig(live, "spec", "nodeLabels")),
        "nodeTaints": wanted.nodes.get("nodeTaints"),
        "tolerations": wanted.nodes.get("tolerations"),
        "topologyName": wanted.name if wanted.topology else None,
    }
    return {"metadata": _OURS, "spec": spec}


def topology(levels: Iterable[str]) -> JSON:
    return {"metadata": _OURS, "spec": {"levels": [{"nodeLabel": level} for level in levels]}}


def provisioning_config(spec: JSON, live: JSON | None) -> JSON:
    parameters = spec["parameters"] and exactly(spec["parameters"], dig(live, "spec", "parameters"))
    return {"metadata": _OURS, "spec": spec | {"parameters": parameters}}


def provisioning_check(config: str) -> JSON:
    parameters = {"apiGroup": KUEUE_GROUP, "kind": "ProvisioningRequestConfig", "name": config}
    return {"metadata": _OURS, "spec": {"controllerName": _PROVISIONING_CONTROLLER, "parameters": parameters}}


def restart_check() -> JSON:
    return {"metadata": _OURS, "spec": {"controllerName": RESTART_CONTROLLER}}


def marked_active(check: JSON | None) -> JSON | None:
    """The restart check has no controller that would do so."""
    if check is None or has_condition(check, "Active"):
        return check and {}
    active = {"type": "Active", "status": "True", "reason": "Active", "lastTransitionTime": now()}
    return {"status": {"conditions": [active | {"message": f"{MANAGER}.gated_job approves each start"}]}}


def priority_class(priority: str) -> JSON:
    return {"metadata": _OURS, "value": PRIORITY_VALUES[priority], "description": f"Work of {priority} priority."}


def quotas(budget: Budget, flavor_name: str) -> JSON:
    """The part of a ClusterQueue that holds one plain budget."""
    return quotas_by_flavor({flavor_name: budget}, flavor_name, None)


def quotas_by_flavor(budgets: dict[str, Budget], default_flavor: str, live: JSON | None) -> JSON:
    spelling = _spellings(live)

    def resources(flavor_name: str) -> list[JSON]:
        return [
            {
                "name": resource,
                # The server may respell a quantity, and that is no change.
                "nominalQuota": spelling.get((flavor_name, resource, amount), str(amount)),
                "borrowingLimit": None,
                "lendingLimit": None,
            }
            for resource, amount in budgets[flavor_name].items()
        ]

    group = {
        "coveredResources": [*next(iter(budgets.values()))],
        "flavors": [{"name": name, "resources": resources(name)} for name in budgets],
    }
    return {
        "metadata": {"annotations": applied_annotation(budgets, default_flavor, live)},
        "spec": {"resourceGroups": [group]},
    }


def cluster_queue(its_quotas: JSON, namespace_labels: JSON, live: JSON | None = None) -> JSON:
    """stopPolicy is left out on purpose: whoever stopped a queue decides when it starts again."""
    policies = {
        "queueingStrategy": "BestEffortFIFO",
        "cohortName": None,
        "admissionChecksStrategy": None,
        "preemption": {
            "withinClusterQueue": "Never",
            "reclaimWithinCohort": "Never",
            "borrowWithinCohort": {"policy": "Never"},
        },
        "namespaceSelector": {
            "matchLabels": exactly(namespace_labels, dig(live, "spec", "namespaceSelector", "matchLabels")),
            "matchExpressions": None,
        },
    }
    return {"metadata": its_quotas["metadata"] | _OURS, "spec": its_quotas["spec"] | policies}


def references(queue: JSON) -> Iterator[str]:
    """The names of a ClusterQueue's flavors and checks."""
    yield from flavor_budgets(queue)
    yield from (check["name"] for check in dig(queue, "spec", "admissionChecksStrategy", "admissionChecks", default=()))


def _spellings(live: JSON | None) -> Mapping[tuple[str, str, Quantity], object]:
    return {
        (each["name"], quota["name"], Quantity.parse(quota["nominalQuota"])): quota["nominalQuota"]
        for group in dig(live, "spec", "resourceGroups", default=())
        for each in group["flavors"]
        for quota in each["resources"]
    }
