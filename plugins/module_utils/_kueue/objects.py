"""The kinds of object that configure Kueue, and their earlier API versions."""

from __future__ import annotations

from .._base.objects import JSON, dig
from .._base.resources import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    LOCAL_QUEUE,
    MULTI_KUEUE_CLUSTER,
    MULTI_KUEUE_CONFIG,
    PROVISIONING_REQUEST_CONFIG,
    RESOURCE_FLAVOR,
    TOPOLOGY,
    WORKLOAD_PRIORITY_CLASS,
    Key,
    Resource,
)
from .cluster_queue import ClusterQueue, groups_from_json
from .labels import KUEUE_GROUP
from .local_queue import LocalQueue

# Each kind comes before those that it can keep in use.
CONFIGURATION = (
    LOCAL_QUEUE,
    CLUSTER_QUEUE,
    COHORT,
    ADMISSION_CHECK,
    RESOURCE_FLAVOR,
    TOPOLOGY,
    PROVISIONING_REQUEST_CONFIG,
    MULTI_KUEUE_CONFIG,
    MULTI_KUEUE_CLUSTER,
    WORKLOAD_PRIORITY_CLASS,
)
OLDER_APIS = (f"{KUEUE_GROUP}/v1beta1", f"{KUEUE_GROUP}/v1alpha1")
QUANTITY_FIELDS = ("nominalQuota", "borrowingLimit", "lendingLimit", "weight")


def upgraded_spec(kind: Resource, older: JSON) -> JSON:
    """A spec of an older API as v1beta2 has it. This follows apis/kueue/v1beta1/*_conversion.go in Kueue."""
    spec = dict(older)
    if kind is CLUSTER_QUEUE:
        spec["cohortName"] = spec.pop("cohort", spec.get("cohortName"))
        if checks := spec.pop("admissionChecks", None):
            names = checks if isinstance(checks, list) else [checks]
            spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": name} for name in names]}
        if isinstance(fungibility := spec.get("flavorFungibility"), dict):
            spec["flavorFungibility"] = {
                key: "MayStopSearch" if value in ("Borrow", "Preempt") else value for key, value in fungibility.items()
            }
    elif kind is COHORT:
        spec["parentName"] = spec.pop("parent", spec.get("parentName"))
    elif kind is ADMISSION_CHECK:
        spec.pop("retryDelayMinutes", None)
    elif kind is MULTI_KUEUE_CLUSTER:
        spec["clusterSource"] = {key: spec.pop(key, None) for key in ("kubeConfig", "clusterProfileRef")}
    return spec


def references(kind: Resource, obj: JSON) -> set[Key]:
    """The objects without which this one does not work. A cohort needs no object."""
    if kind is CLUSTER_QUEUE:
        queue = ClusterQueue.from_json(obj)
        checks = {Key(ADMISSION_CHECK, check.name) for check in queue.checks}
        return checks | {Key(RESOURCE_FLAVOR, name) for name in queue.budgets}
    if kind is LOCAL_QUEUE:
        return {Key(CLUSTER_QUEUE, LocalQueue.from_json(obj).cluster_queue)}
    topology = dig(obj, "spec", "topologyName") if kind is RESOURCE_FLAVOR else None
    return {Key(TOPOLOGY, topology)} if topology else set()


def dependencies(kind: Resource, obj: JSON) -> set[Key]:
    """All the objects that this one names, also those without which it would only work differently."""
    spec = obj.get("spec") or {}
    found = references(kind, obj)
    if kind is COHORT:
        found |= {Key(RESOURCE_FLAVOR, quota.flavor.name) for group in groups_from_json(obj) for quota in group}
    if cohort := spec.get("cohortName") or spec.get("parentName"):
        found.add(Key(COHORT, cohort))
    if kind is ADMISSION_CHECK and (parameters := spec.get("parameters")):
        found |= {Key(each, parameters["name"]) for each in CONFIGURATION if each.kind == parameters["kind"]}
    if kind is MULTI_KUEUE_CONFIG:
        found |= {Key(MULTI_KUEUE_CLUSTER, name) for name in spec.get("clusters", ())}
    return found
