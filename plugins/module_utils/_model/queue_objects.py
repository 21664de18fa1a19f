"""The cluster-wide objects that budgets turn into. A null is a field that must stay unset."""

from __future__ import annotations

from .._json import JSON, dig
from .budgets import Budget
from .names import MANAGED_BY_LABEL, MANAGER, PRIORITY_VALUES, ROLE_OF_PARTITION, QueueNames
from .objects import condition_of, labels_of
from .patches import exactly
from .quantity import Quantity
from .records import Destinations

_OURS = {"labels": {MANAGED_BY_LABEL: MANAGER}}


def destinations_for(names: QueueNames) -> Destinations:
    return Destinations(
        name_prefix=names.prefix,
        flavor=names.flavor,
        cluster_queues={partition: names.cluster_queue(partition) for partition in ROLE_OF_PARTITION},
        priority_classes={priority: names.priority_class(priority) for priority in PRIORITY_VALUES},
    )


def is_ours(obj: JSON) -> bool:
    return labels_of(obj).get(MANAGED_BY_LABEL) == MANAGER


def flavor() -> JSON:
    return {"metadata": _OURS, "spec": dict.fromkeys(("nodeLabels", "nodeTaints", "tolerations", "topologyName"))}


def priority_class(priority: str) -> JSON:
    return {"metadata": _OURS, "value": PRIORITY_VALUES[priority], "description": f"Work of {priority} priority."}


def cluster_queue(budget: Budget, flavor_name: str, namespace_labels: JSON, live: JSON | None = None) -> JSON:
    """stopPolicy is left out on purpose: whoever stopped a queue decides when it starts again."""
    spelling = _live_quotas(live)
    quotas = [
        {
            "name": resource,
            # The server may respell a quantity, and that is no change.
            "nominalQuota": spelling.get((resource, amount), str(amount)),
            "borrowingLimit": None,
            "lendingLimit": None,
        }
        for resource, amount in budget.items()
    ]
    return {
        "metadata": _OURS,
        "spec": {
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
            "resourceGroups": [
                {"coveredResources": [*budget], "flavors": [{"name": flavor_name, "resources": quotas}]}
            ],
        },
    }


def stop_policy(queue: JSON | None) -> str | None:
    policy: str = dig(queue, "spec", "stopPolicy", default="None")
    return None if policy == "None" else policy


def activity_obstacle(name: str, queue: JSON | None) -> str | None:
    """Why the queue is neither Active nor stopped on purpose."""
    if queue is None:
        return f"ClusterQueue {name} does not exist"
    active = condition_of(queue, "Active")
    if active.get("observedGeneration") != queue["metadata"]["generation"]:
        return f"Kueue has not yet seen ClusterQueue {name}"
    if active["status"] == "True" or (active.get("reason") == "Stopped" and stop_policy(queue)):
        return None
    return f"ClusterQueue {name} is not active: {active.get('message')}"


def _live_quotas(live: JSON | None) -> dict[tuple[str, Quantity], object]:
    return {
        (quota["name"], Quantity.parse(quota["nominalQuota"])): quota["nominalQuota"]
        for group in dig(live, "spec", "resourceGroups", default=[])
        for each_flavor in group["flavors"]
        for quota in each_flavor["resources"]
    }
