"""Which Kueue release knows which feature gate. A gate that it does not know stops the controller."""

from __future__ import annotations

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
