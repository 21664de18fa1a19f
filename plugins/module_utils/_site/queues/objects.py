"""The cluster-wide objects that budgets turn into. A null is a field that must stay unset."""

from collections.abc import Iterable, Iterator

from ..._base.names import MANAGER, ours
from ..._base.objects import JSON, dig, has_condition, now
from ..._base.patches import exactly
from ..._base.quantity import Quantity
from ..._base.resources import PROVISIONING_REQUEST_CONFIG
from ..._kueue.cluster_queue import AdmissionCheck, ClusterQueue
from ..._kueue.flavors import Flavor
from ..._kueue.labels import KUEUE_GROUP
from ..names import PRIORITY_VALUES
from .applied_budget import applied_annotation


def queue_object(queue: ClusterQueue, default_flavor: str, live: JSON | None = None) -> JSON:
    """stopPolicy is left out on purpose: whoever stopped a queue decides when it starts again."""
    labels = exactly(
        dig(queue.namespace_selector, "matchLabels"), dig(live, "spec", "namespaceSelector", "matchLabels")
    )
    quotas = quotas_object(queue, default_flavor, live)
    spec = queue.spec() | quotas["spec"] | {"namespaceSelector": {"matchLabels": labels, "matchExpressions": None}}
    del spec["stopPolicy"]
    return {"metadata": quotas["metadata"] | ours(), "spec": spec}


def quotas_object(queue: ClusterQueue, default_flavor: str, live: JSON | None) -> JSON:
    """The part of a ClusterQueue that holds its quotas."""
    groups = queue.spec()["resourceGroups"]
    # The server may respell a quantity, and that is no change.
    spelling = {key: each["nominalQuota"] for key, each in _entries(dig(live, "spec", "resourceGroups", default=()))}
    for key, entry in _entries(groups):
        entry["nominalQuota"] = spelling.get(key, entry["nominalQuota"])
    return {
        "metadata": {"annotations": applied_annotation(queue, default_flavor, live)},
        "spec": {"resourceGroups": groups},
    }


def flavor_object(flavor: Flavor, live: JSON | None) -> JSON:
    """Its Topology has the same name."""
    spec = {
        "nodeLabels": exactly(flavor.labels, dig(live, "spec", "nodeLabels")) if flavor.labels else None,
        "nodeTaints": flavor.spec.get("nodeTaints"),
        "tolerations": flavor.spec.get("tolerations"),
        "topologyName": flavor.name if flavor.topology_levels else None,
    }
    return {"metadata": ours(), "spec": spec}


def topology_object(flavor: Flavor) -> JSON:
    return {"metadata": ours(), "spec": {"levels": [{"nodeLabel": level} for level in flavor.topology_levels]}}


def check_object(check: AdmissionCheck) -> JSON:
    """Its ProvisioningRequestConfig has the same name."""
    config = {"parameters": {"apiGroup": KUEUE_GROUP, "kind": PROVISIONING_REQUEST_CONFIG.kind, "name": check.name}}
    return {"metadata": ours(), "spec": {"controllerName": check.controller} | (config if check.provisioning else {})}


def provisioning_object(spec: JSON, live: JSON | None) -> JSON:
    parameters = spec["parameters"] and exactly(spec["parameters"], dig(live, "spec", "parameters"))
    return {"metadata": ours(), "spec": spec | {"parameters": parameters}}


def priority_class_object(priority: str) -> JSON:
    return {"metadata": ours(), "value": PRIORITY_VALUES[priority], "description": f"Work of {priority} priority."}


def marked_active(check: JSON | None) -> JSON | None:
    """The restart check has no controller that would do so."""
    if check is None or has_condition(check, "Active"):
        return check and {}
    active = {"type": "Active", "status": "True", "reason": "Active", "lastTransitionTime": now()}
    return {"status": {"conditions": [active | {"message": f"{MANAGER}.gated_job approves each start"}]}}


def _entries(groups: Iterable[JSON]) -> Iterator[tuple[tuple[str, str, Quantity], JSON]]:
    """Each resource of each flavor, under its flavor, its name and its amount."""
    for flavor in (flavor for group in groups for flavor in group["flavors"]):
        for entry in flavor["resources"]:
            yield (flavor["name"], entry["name"], Quantity.parse(entry["nominalQuota"])), entry
