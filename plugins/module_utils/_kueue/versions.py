"""The supported versions of Kueue, and all that differs between them. A new minor version is one row of `_MINORS`."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Self

from .._base.errors import InvalidInput
from .._base.objects import JSON

DEFAULT_CHART_VERSION = "0.19.4"

GATED_BY_GATE = "AdmissionGatedBy"
CONCURRENT_GATE = "ConcurrentAdmission"
TOPOLOGY_GATE = "TopologyAwareScheduling"
COHORT_GATE = "HierarchicalCohorts"
NO_PODS_READY_GATE = "DisableWaitForPodsReady"

PODS_READY_WARNING = "waitForPodsReady is on: one Pod that stays unready evicts its whole Job or StatefulSet."


class KnownBug(NamedTuple):
    fixed_in_patch: int
    effect: str


class _Minor(NamedTuple):
    """One minor version. Feature gates are those of pkg/features/kube_features.go; an unknown one stops Kueue."""

    newest_patch: int
    """The newest patch release whose gates are listed. Later ones can have more."""
    gates_on_by_default: tuple[str, ...]
    """Only of the gates that the collection depends on, which are named above."""
    waits_for_pods_ready_by_default: bool
    gates_added: str
    gates_removed: str = ""
    charges_pod_limits_from_patch: int = 0
    """From this patch release on, a pod-level limit stands in for a missing request."""
    known_bugs: tuple[KnownBug, ...] = ()


_MINORS = {
    17: _Minor(
        newest_patch=8,
        gates_on_by_default=(TOPOLOGY_GATE, COHORT_GATE),
        waits_for_pods_ready_by_default=False,
        charges_pod_limits_from_patch=7,
        gates_added="""
            AdmissionFairSharing AdmissionGatedBy AssignQueueLabelsForPods CleanupProvisioningRequestsOnEviction
            CustomMetricLabels DRAExtendedResources DeferRayServiceFinalizationForRedisCleanup DynamicResourceAllocation
            ElasticJobsViaWorkloadSlices ElasticJobsViaWorkloadSlicesWithTAS FailureRecoveryPolicy
            FairSharingPreemptWithinNominal FairSharingPrioritizeNonBorrowing FastQuotaReleaseInPodIntegration
            FinishOrphanedWorkloads FlavorFungibility HierarchicalCohorts LendingLimit LocalQueueDefaulting
            LocalQueueMetrics ManagedJobsNamespaceSelectorAlwaysRespected MultiKueue MultiKueueAdaptersForCustomJobs
            MultiKueueAllowInsecureKubeconfigs MultiKueueBatchJobWithManagedBy MultiKueueClusterProfile
            MultiKueueOrchestratedPreemption MultiKueueRedoAdmissionOnEvictionInWorker MultiKueueWaitForWorkloadAdmitted
            ObjectRetentionPolicies PartialAdmission PriorityBoost PrioritySortingWithinCohort
            PropagateBatchJobLabelsToWorkload ReclaimablePods RejectUpdatesToCQWithInvalidOnFlavors
            RemoveFinalizersWithStrictPatch SanitizePodSets SchedulerLongRequeueInterval
            SchedulerTimestampPreemptionBuffer SchedulingEquivalenceHashing ShortWorkloadNames
            SkipFinalizersForPodsSuspendedByParent SkipReassignmentForPodOwnedWorkloads SparkApplicationIntegration
            TASBalancedPlacement TASCacheNodeMatchResults TASCachingRemainingResources TASFailedNodeReplacement
            TASFailedNodeReplacementFailFast TASHandleOverlappingFlavors TASMultiLayerTopology TASProfileMixed
            TASRecomputeAssignmentWithinSchedulingCycle TASReplaceNodeDueToNotReadyOverFixedTime
            TASReplaceNodeOnNodeTaints TASReplaceNodeOnPodTermination TLSOptions TopologyAwareScheduling
            VectorizedResourceRequests VisibilityOnDemand WorkloadIdentifierAnnotations WorkloadRequestUseMergePatch
        """,
    ),
    18: _Minor(
        newest_patch=6,
        gates_on_by_default=(TOPOLOGY_GATE, COHORT_GATE),
        waits_for_pods_ready_by_default=False,
        charges_pod_limits_from_patch=3,
        gates_added="""
            ConcurrentAdmission FlavorFungibilityPreserveScanProgress KueueDRAIntegration
            KueueDRAIntegrationExtendedResource KueueDRAIntegrationPartitionableDevices
            KueueDRARejectWorkloadsWhenDRADisabled LWSImmutableGroupSize MetricForWorkloadCreationLatency
            MetricsForCohorts MultiKueueManagerQuotaAutomation MultiKueueRemoteSpecSync PodIntegrationValidateGroupOwner
            PrioritizePreemptorWorkloads QuotaCheckStrategy RecomputeAssignmentUponPreemptionTargetsOverlap
            SkipAncestorCheckForDeletedWorkloads TASCacheTopologyTree TASRespectNodeAffinityPreferred
            TASValidateWorkloadSliceSize UnadmittedWorkloadsExplicitStatus UnadmittedWorkloadsObservability
            ValidateRayAndSparkJobUpdates WorkloadPriorityClassDefaulting WorkloadValidateResourcesAreNonNegative
            WorkloadValidationForPodSetMetadata
        """,
    ),
    19: _Minor(
        newest_patch=2,
        gates_on_by_default=(TOPOLOGY_GATE, COHORT_GATE, GATED_BY_GATE),
        waits_for_pods_ready_by_default=True,
        known_bugs=(KnownBug(1, "can keep a namespace from being deleted, with 'workload owner not found'"),),
        gates_added="""
            DisableWaitForPodsReady KueueDRAIntegrationConsumableCapacity MultiKueueIncrementalDispatcherConfig
            MultiKueueIncrementalDispatcherRespectConfigOrder MultiKueueKubeConfigPathValidation
            SchedulerLibraryIntegration TASAssignmentsEncodingByHostnamePrefix
        """,
        gates_removed="""
            DRAExtendedResources DynamicResourceAllocation LendingLimit LocalQueueDefaulting
            MultiKueueBatchJobWithManagedBy SanitizePodSets
        """,
    ),
}


def _minors_of_gates() -> dict[str, list[int]]:
    minors: dict[str, list[int]] = {}
    gates: set[str] = set()
    for minor, row in _MINORS.items():
        gates = gates.union(row.gates_added.split()).difference(row.gates_removed.split())
        for gate in gates:
            minors.setdefault(gate, []).append(minor)
    return minors


MINORS_OF_GATE = _minors_of_gates()

_EXACT = re.compile(r"v?(?P<text>(?P<major>\d+)\.(?P<minor>\d+)\.(?P<patch>\d+)([-+][0-9A-Za-z.+-]+)?)", re.ASCII)


class KueueVersion(NamedTuple):
    """One exact, supported version."""

    minor: int
    patch: int
    text: str

    @classmethod
    def parse(cls, value: str, variable: str) -> Self:
        parts = _EXACT.fullmatch(value.strip())
        if parts is None:
            raise InvalidInput(
                f"{variable} is {value!r}. Give one exact version, such as {DEFAULT_CHART_VERSION!r}: "
                "with a range, a later run could upgrade Kueue unasked."
            )
        if int(parts["major"]) != 0 or int(parts["minor"]) not in _MINORS:
            raise InvalidInput(f"{variable} is {value!r}. Use Kueue 0.{min(_MINORS)} to 0.{max(_MINORS)}.")
        return cls(int(parts["minor"]), int(parts["patch"]), parts["text"])

    @property
    def has_unknown_gates(self) -> bool:
        return self.patch > _MINORS[self.minor].newest_patch

    @property
    def known_bugs(self) -> list[KnownBug]:
        return [bug for bug in _MINORS[self.minor].known_bugs if self.patch < bug.fixed_in_patch]

    def knows(self, gate: str) -> bool:
        return self.minor in MINORS_OF_GATE[gate]

    def has_on_by_default(self, gate: str) -> bool:
        return gate in _MINORS[self.minor].gates_on_by_default

    def waits_for_pods_ready(self, config: JSON, gates: Mapping[str, bool]) -> bool:
        """Whether this version, so configured, evicts work whose Pods do not all become ready."""
        is_asked = config.get("waitForPodsReady") is not None
        return (is_asked or _MINORS[self.minor].waits_for_pods_ready_by_default) and not gates.get(NO_PODS_READY_GATE)


def charges_pod_limits(version: str | None) -> bool:
    """Whether a pod-level limit stands in for a missing request. A version that has no row counts as a new one."""
    parts = _EXACT.match(version or "")
    if parts is None or int(parts["minor"]) not in _MINORS:
        return True
    return int(parts["patch"]) >= _MINORS[int(parts["minor"])].charges_pod_limits_from_patch
