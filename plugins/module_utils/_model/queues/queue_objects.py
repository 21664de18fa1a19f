"""The cluster-wide objects that budgets turn into. A null is a field that must stay unset."""

from __future__ import annotations

from ..._errors import Refused
from ..._json import JSON, dig
from ..names import MANAGED_BY_LABEL, MANAGER, PRIORITY_VALUES, ROLE_OF_PARTITION, QueueNames
from ..objects import condition_of, labels_of, name_of
from ..patches import exactly
from ..quantity import Quantity
from ..records import Destinations
from .budgets import Budget
from .quota_changes import AppliedBudget, applied_annotation, flavors_of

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


def flavor_for(live: JSON | None, names: QueueNames) -> str:
    """A queue keeps its flavor. Under another name Kueue would forget what is in use, and admit the budget again."""
    if applied := AppliedBudget.on(live):
        return applied.flavor
    flavors = [flavor["name"] for flavor in flavors_of(live)]
    if live and len(flavors) > 1:
        raise Refused(
            f"ClusterQueue {name_of(live)} has the flavors {', '.join(flavors)}, and only a queue with one can be "
            "adopted. Choose another kueue_name_prefix."
        )
    return flavors[0] if flavors else names.flavor


def quotas(budget: Budget, flavor_name: str, live: JSON | None = None) -> JSON:
    """The part of a ClusterQueue that holds its budget."""
    spelling = _live_quotas(live)
    resources = [
        {
            "name": resource,
            # The server may respell a quantity, and that is no change.
            "nominalQuota": spelling.get((resource, amount), str(amount)),
            "borrowingLimit": None,
            "lendingLimit": None,
        }
        for resource, amount in budget.items()
    ]
    group = {"coveredResources": [*budget], "flavors": [{"name": flavor_name, "resources": resources}]}
    return {
        "metadata": {"annotations": applied_annotation(budget, flavor_name, live)},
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
        for each_flavor in flavors_of(live)
        for quota in each_flavor["resources"]
    }
