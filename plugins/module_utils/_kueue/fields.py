"""The fields of Kueue's objects that this collection has a rule for. A later Kueue can have more."""

from __future__ import annotations

from collections.abc import Iterable

from .._base.objects import JSON

KNOWN_FIELDS = {
    name: frozenset(fields.split())
    for name, fields in {
        "ClusterQueue": """
            admissionChecksStrategy admissionScope cohortName concurrentAdmissionPolicy fairSharing flavorFungibility
            namespaceSelector preemption queueingStrategy resourceGroups stopPolicy
        """,
        "Cohort": "fairSharing parentName resourceGroups",
        "LocalQueue": "clusterQueue fairSharing stopPolicy",
        "ResourceFlavor": "nodeLabels nodeTaints tolerations topologyName",
        "Topology": "levels",
        "AdmissionCheck": "controllerName",
        "Workload": "active maximumExecutionTimeSeconds podSets priority priorityClassRef queueName",
        # What is inside the fields above.
        "borrowWithinCohort": "maxPriorityThreshold policy",
        "fairSharing": "weight",
        "flavorFungibility": "preference whenCanBorrow whenCanPreempt",
        "flavors": "name resources",
        "podSets": "count minCount name template topologyRequest",
        "preemption": "borrowWithinCohort reclaimWithinCohort withinClusterQueue",
        "resourceGroups": "coveredResources flavors",
        "resources": "borrowingLimit lendingLimit name nominalQuota",
        "topologyRequest": """
            podIndexLabel podSetSliceRequiredTopology podSetSliceSize podsetSliceRequiredTopologyConstraints preferred
            required subGroupCount subGroupIndexLabel unconstrained
        """,
    }.items()
}
"""The fields of the spec of each kind, and of the parts of a spec."""


def unknown_fields(part: str, content: JSON) -> tuple[str, ...]:
    """Name the fields that are set in a spec of this kind, or in this part of one, and have no rule."""
    known = KNOWN_FIELDS[part]
    found = () if known.issuperset(content) else tuple(name for name in content if name not in known)
    for name in content.keys() & KNOWN_FIELDS.keys() & known:
        for each in _as_list(content[name]):
            found += unknown_fields(name, each)
    return found


def _as_list(value: JSON | list[JSON] | None) -> Iterable[JSON]:
    return [value] if isinstance(value, dict) else value or ()
