"""Which Kueue release knows which feature gate. A gate that it does not know stops the controller."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._base.errors import InvalidInput

# Per minor, the newest patch release that the table covers. Patch releases gain gates too.
NEWEST_KNOWN_PATCH = {17: 8, 18: 6, 19: 2}

GATED_BY_GATE = "AdmissionGatedBy"
CONCURRENT_GATE = "ConcurrentAdmission"
TOPOLOGY_GATE = "TopologyAwareScheduling"
# Of those gates, the ones that are on unasked, and from which minor.
ON_BY_DEFAULT_SINCE = {GATED_BY_GATE: 19, TOPOLOGY_GATE: 17}

_GATES_BY_MINORS = {
    (17, 18, 19): """
        AdmissionFairSharing AdmissionGatedBy AssignQueueLabelsForPods CleanupProvisioningRequestsOnEviction
        CustomMetricLabels DeferRayServiceFinalizationForRedisCleanup ElasticJobsViaWorkloadSlices
        ElasticJobsViaWorkloadSlicesWithTAS FailureRecoveryPolicy FairSharingPreemptWithinNominal
        FairSharingPrioritizeNonBorrowing FastQuotaReleaseInPodIntegration FinishOrphanedWorkloads FlavorFungibility
        HierarchicalCohorts LocalQueueMetrics ManagedJobsNamespaceSelectorAlwaysRespected MultiKueue
        MultiKueueAdaptersForCustomJobs MultiKueueAllowInsecureKubeconfigs MultiKueueClusterProfile
        MultiKueueOrchestratedPreemption MultiKueueRedoAdmissionOnEvictionInWorker MultiKueueWaitForWorkloadAdmitted
        ObjectRetentionPolicies PartialAdmission PriorityBoost PrioritySortingWithinCohort
        PropagateBatchJobLabelsToWorkload ReclaimablePods RejectUpdatesToCQWithInvalidOnFlavors
        RemoveFinalizersWithStrictPatch SchedulerLongRequeueInterval SchedulerTimestampPreemptionBuffer
        SchedulingEquivalenceHashing ShortWorkloadNames SkipFinalizersForPodsSuspendedByParent
        SkipReassignmentForPodOwnedWorkloads SparkApplicationIntegration TASBalancedPlacement TASCacheNodeMatchResults
        TASCachingRemainingResources TASFailedNodeReplacement TASFailedNodeReplacementFailFast
        TASHandleOverlappingFlavors TASMultiLayerTopology TASProfileMixed TASRecomputeAssignmentWithinSchedulingCycle
        TASReplaceNodeDueToNotReadyOverFixedTime TASReplaceNodeOnNodeTaints TASReplaceNodeOnPodTermination TLSOptions
        TopologyAwareScheduling VectorizedResourceRequests VisibilityOnDemand WorkloadIdentifierAnnotations
        WorkloadRequestUseMergePatch
    """,
    (18, 19): """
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
    (17, 18): """
        DRAExtendedResources DynamicResourceAllocation LendingLimit LocalQueueDefaulting
        MultiKueueBatchJobWithManagedBy SanitizePodSets
    """,
    (19,): """
        DisableWaitForPodsReady KueueDRAIntegrationConsumableCapacity MultiKueueIncrementalDispatcherConfig
        MultiKueueIncrementalDispatcherRespectConfigOrder MultiKueueKubeConfigPathValidation
        SchedulerLibraryIntegration TASAssignmentsEncodingByHostnamePrefix
    """,
}

MINORS_OF_GATE: dict[str, tuple[int, ...]] = {
    gate: minors for minors, gates in _GATES_BY_MINORS.items() for gate in gates.split()
}


DEFAULT_CHART_VERSION = "0.19.4"

_EXACT = re.compile(r"v?(?P<text>(?P<major>\d+)\.(?P<minor>\d+)\.(?P<patch>\d+)([-+][0-9A-Za-z.+-]+)?)", re.ASCII)


class KueueVersion(NamedTuple):
    minor: int
    patch: int
    text: str

    @classmethod
    def parse(cls, value: str, variable: str) -> KueueVersion:
        parts = _EXACT.fullmatch(value.strip())
        if parts is None:
            raise InvalidInput(
                f"{variable} is {value!r}. Give one exact version, such as {DEFAULT_CHART_VERSION!r}: "
                "with a range, a later run could upgrade Kueue unasked."
            )
        if int(parts["major"]) != 0 or int(parts["minor"]) not in NEWEST_KNOWN_PATCH:
            raise InvalidInput(
                f"{variable} is {value!r}. Use Kueue 0.{min(NEWEST_KNOWN_PATCH)} to 0.{max(NEWEST_KNOWN_PATCH)}."
            )
        return cls(int(parts["minor"]), int(parts["patch"]), parts["text"])

    @property
    def has_unknown_gates(self) -> bool:
        return self.patch > NEWEST_KNOWN_PATCH[self.minor]

    @property
    def waits_for_pods_ready_by_default(self) -> bool:
        return self.minor >= 19

    def knows(self, gate: str) -> bool:
        return self.minor in MINORS_OF_GATE[gate]

    def has_on_by_default(self, gate: str) -> bool:
        return gate in ON_BY_DEFAULT_SINCE and self.minor >= ON_BY_DEFAULT_SINCE[gate]
