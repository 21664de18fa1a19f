"""The cluster-wide objects that the declaration turns into. A null is a field that must stay unset."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._base.errors import InvalidInput
from ..._base.names import MANAGER, ours
from ..._base.objects import JSON, dig, has_condition, now
from ..._base.patches import exactly, with_removals
from ..._base.quantity import Quantity
from ..._base.resources import PROVISIONING_REQUEST_CONFIG
from ..._kueue.cluster_queue import AdmissionCheck, ClusterQueue, Quota, groups_as_json, groups_from_json, with_quotas
from ..._kueue.flavors import Flavor
from ..._kueue.labels import KUEUE_GROUP
from ..._kueue.objects import QUANTITY_FIELDS
from ..._records.applied_budget import APPLIED_ANNOTATION, applied_annotation, last_applied, sharing_spec
from ..._records.applied_manifest import (
    APPLIED_MANIFEST_ANNOTATION,
    applied_manifest,
    manifest_annotation,
)
from ..._records.hold_mark import Hold, hold_annotation
from ..._records.names import MANIFEST_LABEL


def manifest_object(manifest: JSON, live: JSON | None) -> JSON:
    """Build a manifest's object as `kubectl apply` would: a field that has left it goes, and any other is kept."""
    applied = applied_manifest(live) or {}
    wanted: JSON = as_spelt(with_removals(manifest, applied), live)
    # A hold outlasts a run, unless the manifest's own stopPolicy has changed.
    if applied and dig(applied, "spec", "stopPolicy") == dig(manifest, "spec", "stopPolicy"):
        dig(wanted, "spec", default={}).pop("stopPolicy", None)
    marks = manifest_annotation(manifest) | {APPLIED_ANNOTATION: None}
    return wanted | {
        "metadata": {
            "labels": dig(wanted, "metadata", "labels", default={}) | ours()["labels"] | {MANIFEST_LABEL: "1"},
            "annotations": dig(wanted, "metadata", "annotations", default={}) | marks,
        }
    }


def as_spelt(wanted: Any, live: Any, key: str = "") -> Any:
    """A copy with each amount as the live object spells it. The server may respell one, and that is no change."""
    if isinstance(wanted, dict):
        return {name: as_spelt(value, dig(live, name), name) for name, value in wanted.items()}
    if isinstance(wanted, list):
        theirs = live if isinstance(live, list) and len(live) == len(wanted) else [None] * len(wanted)
        return [*map(as_spelt, wanted, theirs)]
    if key in QUANTITY_FIELDS and None not in (wanted, live) and wanted != live:
        with suppress(InvalidInput):
            return live if Quantity.parse(wanted) == Quantity.parse(live) else wanted
    return wanted


def queue_object(queue: ClusterQueue, default_flavor: str, live: JSON | None = None) -> JSON:
    """Build a ClusterQueue of kueue_queues.

    stopPolicy is left out on purpose: whoever stopped a queue decides when it starts again.
    """
    labels = exactly(
        dig(queue.namespace_selector, "matchLabels"), dig(live, "spec", "namespaceSelector", "matchLabels")
    )
    applied = last_applied(live)
    spec = with_removals(queue.spec(), sharing_spec(applied) if applied else {})
    spec["namespaceSelector"] = {"matchLabels": labels, "matchExpressions": None}
    del spec["stopPolicy"]
    annotations = applied_annotation(queue, default_flavor, live) | {APPLIED_MANIFEST_ANNOTATION: None}
    metadata = {"labels": ours()["labels"] | {MANIFEST_LABEL: None}, "annotations": annotations}
    return {"metadata": metadata, "spec": as_spelt(spec, dig(live, "spec"))}


def quotas_object(queue: ClusterQueue, default_flavor: str, live: JSON | None) -> JSON:
    """Only the quotas of a ClusterQueue. Its flavors keep their order, and the limits that only a person set stay."""
    present = {quota.flavor.name: quota for group in groups_from_json(live or {}) for quota in group}
    applied = {quota.flavor.name: quota for quota in (last_applied(live) or queue).quotas}
    position = {name: index for index, name in enumerate(present)}

    def with_their_limits(quota: Quota) -> Quota:
        now, before = (each.get(quota.flavor.name, quota) for each in (present, applied))
        borrowing, lending = (
            {name: amount for name, amount in getattr(now, limit).items() if name not in getattr(before, limit)}
            | getattr(quota, limit)
            for limit in ("borrowing_limit", "lending_limit")
        )
        return replace(quota, borrowing_limit=borrowing, lending_limit=lending)

    groups = tuple(
        tuple(sorted(group, key=lambda quota: position.get(quota.flavor.name, len(position))))
        for group in with_quotas(queue.groups, with_their_limits)
    )
    return {
        "metadata": {"annotations": applied_annotation(queue, default_flavor, live)},
        "spec": as_spelt({"resourceGroups": groups_as_json(groups)}, dig(live, "spec")),
    }


def hold_patch(hold: Hold | None) -> JSON:
    """Hold a ClusterQueue together with the hold's mark, or with None open it."""
    return {"metadata": {"annotations": hold_annotation(hold)}, "spec": {"stopPolicy": "Hold" if hold else "None"}}


def flavor_object(flavor: Flavor, live: JSON | None) -> JSON:
    """Build a ResourceFlavor. Its Topology has the same name."""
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
    """Build an AdmissionCheck. Its ProvisioningRequestConfig has the same name."""
    config = {"parameters": {"apiGroup": KUEUE_GROUP, "kind": PROVISIONING_REQUEST_CONFIG.kind, "name": check.name}}
    return {"metadata": ours(), "spec": {"controllerName": check.controller} | (config if check.provisioning else {})}


def provisioning_object(spec: JSON, live: JSON | None) -> JSON:
    parameters = spec["parameters"] and exactly(spec["parameters"], dig(live, "spec", "parameters"))
    return {"metadata": ours(), "spec": spec | {"parameters": parameters}}


def priority_class_object(name: str, value: int) -> JSON:
    return {"metadata": ours(), "value": value, "description": f"Work of {name} priority."}


def marked_active(check: JSON | None) -> JSON | None:
    """Give an AdmissionCheck the condition Active. The restart check has no controller that would do so."""
    if check is None or has_condition(check, "Active"):
        return check and {}
    active = {"type": "Active", "status": "True", "reason": "Active", "lastTransitionTime": now()}
    return {"status": {"conditions": [active | {"message": f"{MANAGER}.gated_job approves each start"}]}}
