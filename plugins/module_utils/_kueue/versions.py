"""The supported versions of Kueue, and all that differs between them. A new release is one row of `_ROWS`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple, Self

from .._base.errors import InvalidInput
from .._base.objects import JSON, dig

DEFAULT_CHART_VERSION = "0.19.4"

GATED_BY_GATE = "AdmissionGatedBy"
CONCURRENT_GATE = "ConcurrentAdmission"
HASHING_GATE = "SchedulingEquivalenceHashing"
TOPOLOGY_GATE = "TopologyAwareScheduling"
NO_PODS_READY_GATE = "DisableWaitForPodsReady"

PODS_READY_WARNING = "waitForPodsReady is on: one Pod that stays unready evicts its whole Job or StatefulSet."


class Trait(Flag):
    """A behaviour that Kueue has from some release on."""

    NONE = 0
    CHARGES_POD_LIMITS = auto()
    """A pod-level limit stands in for a missing pod-level request."""
    CHARGES_LIMIT_BEFORE_DEFAULT = auto()
    """A container's own limit goes before a LimitRange's default request."""
    CHARGES_AT_LEAST_CONTAINERS = auto()
    """A pod-level request counts as no less than what the containers request."""
    TRANSFORMS_EXCLUDED_INPUTS = auto()
    """An excluded resource still yields the outputs of its transformation."""
    RESERVES_PODS_RESOURCE = auto()
    """A transformation's output or a device mapping that is named `pods` stops the controller."""
    WAITS_FOR_PODS_READY = auto()
    """waitForPodsReady is on unless a feature gate turns it off."""
    MATCHES_OWN_FLAVOR_LABELS = auto()
    """A Pod's selectors count only for the labels that a flavor has, and not for all those of its resource group."""
    AVOIDS_FLAVORS_WITHOUT_CANDIDATES = auto()
    """A flavor where nothing can be preempted is the last choice, also under PreemptionOverBorrowing."""
    PREEMPTS_FOR_PODS_QUOTA = auto()
    """The quota for `pods` counts when Kueue works out how much to preempt."""
    CHECKS_EACH_NODE = auto()
    """Pods must fit single nodes, also where the narrowest level of a topology is wider than the host."""
    NEEDS_TRAINER_2_3 = auto()
    """The TrainJob integration needs Kubeflow Trainer 2.3."""
    DROPS_V1BETA1 = auto()
    """Kueue cannot read what is stored as v1beta1."""


class KnownBug(NamedTuple):
    fixed_in_patch: int
    effect: str
    kind: str = ""
    touches: Callable[[JSON], bool] | None = None
    """Which jobs of that kind it touches, for a bug that only some work meets."""


class Gate(NamedTuple):
    """A feature gate. Kueue does not start if a locked one is set to anything but its default."""

    default: bool
    is_locked: bool = False


@dataclass(frozen=True)
class _Row:
    """What changed in one release, and in the patch releases of older minors that got the same changes."""

    releases: str
    """The first release of each minor that has these changes. Minors after the last one have them from the start."""
    gates_on: str = ""
    """The gates of pkg/features/kube_features.go that are new or have a new default, by that default."""
    gates_off: str = ""
    gates_locked: str = ""
    gates_removed: str = ""
    dependants: Mapping[str, str] = field(default_factory=dict)
    """The gates that depend on each gate: those that Kueue does not start with while it is off."""
    chart_values: JSON = field(default_factory=dict)
    """New values of the chart, each with the setting that older charts behave as."""
    traits: Trait = Trait.NONE
    refusal_reasons: str = ""
    """New reasons of QuotaReserved=False with which Kueue refuses to consider a Workload."""
    bugs: tuple[KnownBug, ...] = ()
    """They are in this row's minor only."""

    @cached_property
    def first_patches(self) -> dict[int, int]:
        return {int(minor): int(patch) for _major, minor, patch in (each.split(".") for each in self.releases.split())}

    def is_in(self, minor: int, patch: int) -> bool:
        first = self.first_patches
        return patch >= first[minor] if minor in first else minor > max(first)


def _has_no_pods(service: JSON) -> bool:
    return bool(dig(service, "spec", "replicas") == 0)


def _has_more_parallelism_than_completions(job: JSON) -> bool:
    return bool(dig(job, "spec", "parallelism", default=1) > dig(job, "spec", "completions", default=math.inf))


def _is_rolling(service: JSON) -> bool:
    return bool(dig(service, "status", "currentRevision") != dig(service, "status", "updateRevision"))


_ROWS = (
    _Row(
        "0.17.0",
        gates_on="""
            AdmissionFairSharing AssignQueueLabelsForPods FairSharingPreemptWithinNominal
            FairSharingPrioritizeNonBorrowing FlavorFungibility HierarchicalCohorts LendingLimit LocalQueueDefaulting
            LocalQueueMetrics ManagedJobsNamespaceSelectorAlwaysRespected MultiKueue MultiKueueAdaptersForCustomJobs
            MultiKueueBatchJobWithManagedBy MultiKueueRedoAdmissionOnEvictionInWorker MultiKueueWaitForWorkloadAdmitted
            ObjectRetentionPolicies PartialAdmission PrioritySortingWithinCohort PropagateBatchJobLabelsToWorkload
            ReclaimablePods RemoveFinalizersWithStrictPatch SanitizePodSets SkipFinalizersForPodsSuspendedByParent
            TASFailedNodeReplacement TASFailedNodeReplacementFailFast TASProfileMixed TASReplaceNodeOnNodeTaints
            TASReplaceNodeOnPodTermination TLSOptions TopologyAwareScheduling VisibilityOnDemand
        """,
        gates_off="""
            AdmissionGatedBy CustomMetricLabels DRAExtendedResources DynamicResourceAllocation
            ElasticJobsViaWorkloadSlices ElasticJobsViaWorkloadSlicesWithTAS FailureRecoveryPolicy
            FastQuotaReleaseInPodIntegration MultiKueueAllowInsecureKubeconfigs MultiKueueClusterProfile
            MultiKueueOrchestratedPreemption PriorityBoost SchedulerLongRequeueInterval
            SchedulerTimestampPreemptionBuffer SchedulingEquivalenceHashing ShortWorkloadNames
            SparkApplicationIntegration TASBalancedPlacement TASMultiLayerTopology WorkloadRequestUseMergePatch
        """,
        gates_locked="""
            HierarchicalCohorts LendingLimit LocalQueueDefaulting MultiKueueBatchJobWithManagedBy
            ObjectRetentionPolicies PropagateBatchJobLabelsToWorkload SanitizePodSets
        """,
        dependants={
            TOPOLOGY_GATE: "ElasticJobsViaWorkloadSlicesWithTAS TASProfileMixed",
            "ElasticJobsViaWorkloadSlices": "ElasticJobsViaWorkloadSlicesWithTAS",
            "DynamicResourceAllocation": "DRAExtendedResources",
        },
        refusal_reasons="Inadmissible",
    ),
    _Row("0.17.1", gates_on="FinishOrphanedWorkloads", gates_off="RejectUpdatesToCQWithInvalidOnFlavors"),
    _Row("0.17.3", gates_off="FinishOrphanedWorkloads"),
    _Row(
        "0.17.4",
        gates_off="TASHandleOverlappingFlavors WorkloadIdentifierAnnotations",
        dependants={
            TOPOLOGY_GATE: """
                TASBalancedPlacement TASFailedNodeReplacement TASFailedNodeReplacementFailFast
                TASHandleOverlappingFlavors TASMultiLayerTopology TASReplaceNodeOnNodeTaints
                TASReplaceNodeOnPodTermination
            """,
            "TASFailedNodeReplacement": "TASFailedNodeReplacementFailFast TASReplaceNodeOnPodTermination",
        },
    ),
    _Row(
        "0.18.0",
        gates_on="""
            ElasticJobsViaWorkloadSlices FinishOrphanedWorkloads KueueDRAIntegration
            KueueDRARejectWorkloadsWhenDRADisabled MetricForWorkloadCreationLatency MetricsForCohorts
            SchedulingEquivalenceHashing TASHandleOverlappingFlavors WorkloadIdentifierAnnotations
        """,
        gates_off="""
            ConcurrentAdmission KueueDRAIntegrationExtendedResource KueueDRAIntegrationPartitionableDevices
            MultiKueueManagerQuotaAutomation QuotaCheckStrategy TASRespectNodeAffinityPreferred
            WorkloadPriorityClassDefaulting
        """,
        gates_locked="""
            DRAExtendedResources DynamicResourceAllocation MultiKueueRedoAdmissionOnEvictionInWorker
            MultiKueueWaitForWorkloadAdmitted SkipFinalizersForPodsSuspendedByParent
        """,
        dependants={
            TOPOLOGY_GATE: "TASRespectNodeAffinityPreferred",
            "KueueDRAIntegration": "KueueDRAIntegrationExtendedResource KueueDRAIntegrationPartitionableDevices",
        },
    ),
    _Row(
        "0.17.6 0.18.2", gates_on="TASRecomputeAssignmentWithinSchedulingCycle", traits=Trait.MATCHES_OWN_FLAVOR_LABELS
    ),
    _Row(
        "0.17.7 0.18.3",
        gates_on="CleanupProvisioningRequestsOnEviction DeferRayServiceFinalizationForRedisCleanup",
        traits=Trait.CHARGES_POD_LIMITS,
    ),
    _Row(
        "0.17.8 0.18.4",
        gates_on="""
            TASCacheNodeMatchResults TASCachingRemainingResources TASReplaceNodeDueToNotReadyOverFixedTime
            VectorizedResourceRequests
        """,
        gates_off="SkipReassignmentForPodOwnedWorkloads",
        dependants={
            TOPOLOGY_GATE: "TASReplaceNodeDueToNotReadyOverFixedTime",
            "TASFailedNodeReplacement": "TASReplaceNodeDueToNotReadyOverFixedTime",
        },
        chart_values={"enableVisibilityAuthReaderRoleBinding": True},
    ),
    _Row(
        "0.19.0",
        gates_on="""
            AdmissionGatedBy KueueDRAIntegrationExtendedResource KueueDRAIntegrationPartitionableDevices
            MultiKueueIncrementalDispatcherConfig MultiKueueIncrementalDispatcherRespectConfigOrder QuotaCheckStrategy
            SkipReassignmentForPodOwnedWorkloads TASAssignmentsEncodingByHostnamePrefix TASMultiLayerTopology
        """,
        gates_off="""
            DisableWaitForPodsReady KueueDRAIntegrationConsumableCapacity MultiKueueKubeConfigPathValidation
            SchedulerLibraryIntegration TASReplaceNodeDueToNotReadyOverFixedTime
        """,
        gates_locked="ManagedJobsNamespaceSelectorAlwaysRespected MultiKueueAllowInsecureKubeconfigs",
        gates_removed="""
            DRAExtendedResources DynamicResourceAllocation LendingLimit LocalQueueDefaulting
            MultiKueueBatchJobWithManagedBy SanitizePodSets
        """,
        dependants={"KueueDRAIntegration": "KueueDRAIntegrationConsumableCapacity"},
        traits=Trait.WAITS_FOR_PODS_READY,
        bugs=(
            KnownBug(1, "can keep a namespace from being deleted, with 'workload owner not found'"),
            KnownBug(6, "keeps the quota of evicted work that has no Pods", "StatefulSet", _has_no_pods),
            KnownBug(6, "gives away the quota of Pods that still run", "Job", _has_more_parallelism_than_completions),
            KnownBug(7, "starts Pods without quota in a rolling update", "StatefulSet", _is_rolling),
        ),
    ),
    _Row(
        "0.18.5 0.19.0",
        gates_off="UnadmittedWorkloadsExplicitStatus UnadmittedWorkloadsObservability",
        dependants={"UnadmittedWorkloadsObservability": "UnadmittedWorkloadsExplicitStatus"},
        refusal_reasons="Misconfigured",
    ),
    _Row(
        "0.18.5 0.19.1",
        gates_on="""
            FlavorFungibilityPreserveScanProgress LWSImmutableGroupSize MultiKueueRemoteSpecSync
            SkipAncestorCheckForDeletedWorkloads TASValidateWorkloadSliceSize WorkloadValidateResourcesAreNonNegative
            WorkloadValidationForPodSetMetadata
        """,
        gates_off="RecomputeAssignmentUponPreemptionTargetsOverlap",
        dependants={TOPOLOGY_GATE: "TASRecomputeAssignmentWithinSchedulingCycle"},
        chart_values={
            "controllerManager.dnsPolicy": "",
            "controllerManager.hostNetwork": False,
            "controllerManager.strategy": {},
        },
        traits=Trait.AVOIDS_FLAVORS_WITHOUT_CANDIDATES,
    ),
    _Row(
        "0.18.6 0.19.2",
        gates_on="PodIntegrationValidateGroupOwner ValidateRayAndSparkJobUpdates",
        gates_off="PrioritizePreemptorWorkloads TASCacheTopologyTree",
        chart_values={"enableMutatingAdmissionPolicy": False},
    ),
    # These rows, up to 0.19.7, follow the changelog. A gate is listed as off where that gives no default.
    _Row(
        "0.18.7 0.19.3",
        gates_off="""
            FairSharingReevaluatePreemptionCandidates MultiKueueBatchJobClearingTTLSecondsAfterFinishedOnWorkerCluster
            SchedulingEquivalenceHashingIgnorePodSetName
        """,
        dependants={"SchedulingEquivalenceHashing": "SchedulingEquivalenceHashingIgnorePodSetName"},
        traits=Trait.CHARGES_LIMIT_BEFORE_DEFAULT | Trait.RESERVES_PODS_RESOURCE,
    ),
    _Row("0.18.8 0.19.4", gates_off="MultiKueueReuseClientConnectionConfigForWorkers TASGroupedPodSetSlicing"),
    _Row("0.19.5", gates_off="TASLeaderPodSetFeasibility"),
    _Row(
        "0.18.10 0.19.6",
        gates_on="TASPartialSlices",
        gates_off="""
            DeploymentJobUIDLabel EnforceProvisioningPodTemplateContents PodIntegrationCountSucceededPodsAsReady
            TASRejectFalseUnconstrainedTopology
        """,
        traits=Trait.CHARGES_AT_LEAST_CONTAINERS | Trait.TRANSFORMS_EXCLUDED_INPUTS,
    ),
    _Row("0.18.11 0.19.7", gates_off="HighMaxParallelismWithinReconcile PodGroupSchedulingShapeOrdering"),
    _Row("0.19.7", gates_on="PodGroupSchedulingShapeOrdering", traits=Trait.PREEMPTS_FOR_PODS_QUOTA),
    _Row(
        "0.20.0",
        gates_on="""
            AdmissionFairSharingAnchorAtQuotaReservation DeploymentJobUIDLabel EnforceProvisioningPodTemplateContents
            FinalizeTerminatingPodGroups HighMaxParallelismWithinReconcile MultiKueueKubeConfigPathValidation
            MultiKueueOrchestratedPreemption MultiKueueReuseClientConnectionConfigForWorkers
            PodIntegrationCountSucceededPodsAsReady RayServiceValidateUpgradeStrategy
            RecomputeAssignmentUponPreemptionTargetsOverlap RejectUpdatesToCQWithInvalidOnFlavors
            ReservedResourceNameValidation SchedulingEquivalenceHashingIgnorePodSetName TASCacheTopologyTree
            TASGroupedPodSetSlicing TASLeaderPodSetFeasibility TASNodeFeasibilityForAllLevels
            UnadmittedWorkloadsObservability WorkloadPriorityClassDefaulting
        """,
        gates_off="""
            ConfigurablePreemptions DeferRayServiceFinalizationForRedisCleanup DynamicQuotaOrchestration
            ElasticJobsViaWorkloadSlicesFlavorChangeFromZero ElasticJobsViaWorkloadSlicesForProvisioningRequests
            ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp FairSharingRefill KueueDRADeviceFeasibility
            KueueDRAIntegrationDeviceTaints KueueDRAIntegrationPrioritizedList MultiKueueRayInTreeAutoscaling
            SkipChildJobSuspension TASReplaceMultipleFailedNodes TASTopologySpreading WaitForPodsReadyMaxNotReady
            WaitForPodsReadyUnscheduledTimeout WorkloadLevelWaitForPodsReady
        """,
        gates_locked="MetricForWorkloadCreationLatency TLSOptions",
        gates_removed="""
            HierarchicalCohorts MultiKueueAllowInsecureKubeconfigs MultiKueueRedoAdmissionOnEvictionInWorker
            MultiKueueWaitForWorkloadAdmitted ObjectRetentionPolicies PropagateBatchJobLabelsToWorkload
            SchedulerLongRequeueInterval SchedulerTimestampPreemptionBuffer SkipFinalizersForPodsSuspendedByParent
        """,
        dependants={
            TOPOLOGY_GATE: """
                KueueDRADeviceFeasibility SchedulerLibraryIntegration TASGroupedPodSetSlicing TASLeaderPodSetFeasibility
                TASNodeFeasibilityForAllLevels TASPartialSlices TASRejectFalseUnconstrainedTopology
                TASReplaceMultipleFailedNodes TASTopologySpreading
            """,
            "AdmissionFairSharing": "AdmissionFairSharingAnchorAtQuotaReservation",
            "ElasticJobsViaWorkloadSlices": """
                ElasticJobsViaWorkloadSlicesFlavorChangeFromZero ElasticJobsViaWorkloadSlicesForProvisioningRequests
                MultiKueueRayInTreeAutoscaling
            """,
            "FlavorFungibility": "FlavorFungibilityPreserveScanProgress",
            "KueueDRADeviceFeasibility": "KueueDRAIntegrationDeviceTaints",
            "KueueDRAIntegration": "KueueDRADeviceFeasibility KueueDRAIntegrationPrioritizedList",
            "MultiKueue": "MultiKueueRayInTreeAutoscaling MultiKueueReuseClientConnectionConfigForWorkers",
            "TASFailedNodeReplacement": "TASReplaceMultipleFailedNodes",
            "TASNodeFeasibilityForAllLevels": "KueueDRADeviceFeasibility",
        },
        chart_values={"controllerManager.affinity": {}, "enableAlphaAPIs": False},
        traits=Trait.CHECKS_EACH_NODE | Trait.NEEDS_TRAINER_2_3 | Trait.DROPS_V1BETA1,
        refusal_reasons="DRAResourcesUnresolved",
    ),
)

_MINORS = sorted({minor for row in _ROWS for minor in row.first_patches})
SUPPORTED = f"0.{_MINORS[0]} to 0.{_MINORS[-1]}"
ALL_GATES = {gate for row in _ROWS for gate in f"{row.gates_on} {row.gates_off}".split()}
LATER_CHART_VALUES = {name: older for row in _ROWS for name, older in row.chart_values.items()}
REFUSAL_REASONS = {reason for row in _ROWS for reason in row.refusal_reasons.split()}

_EXACT = re.compile(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})([-+][0-9A-Za-z.+-]+)?", re.ASCII)


@dataclass(frozen=True)
class KueueVersion:
    """A version of Kueue. One that is not supported, or cannot be told, is taken to behave as the nearest that is."""

    text: str
    number: tuple[int, int, int] | None

    @classmethod
    def of(cls, value: str | None) -> Self:
        """Whatever a cluster runs. This never refuses, so that no version can stop a rollback or a report."""
        text = (value or "").strip().removeprefix("v")
        parts = _EXACT.fullmatch(text)
        return cls(text, (int(parts[1]), int(parts[2]), int(parts[3])) if parts else None)

    @classmethod
    def parse(cls, value: str, variable: str) -> Self:
        """Parse a version to install, which must be exact."""
        version = cls.of(value)
        if version.number is None:
            raise InvalidInput(
                f"{variable} is {value!r}. Give one exact version, such as {DEFAULT_CHART_VERSION!r}: "
                "with a range, a later run could upgrade Kueue unasked."
            )
        return version

    @property
    def is_supported(self) -> bool:
        return self.number is not None and self.number[0] == 0 and self.number[1] in _MINORS

    @property
    def is_listed(self) -> bool:
        """Whether the table reaches this very release. A later patch release can have more gates."""
        minor, patch = self._nearest
        return self.is_supported and any(patch <= row.first_patches.get(minor, -1) for row in _ROWS)

    @property
    def minor(self) -> int:
        return self._nearest[0]

    @property
    def known_bugs(self) -> list[KnownBug]:
        minor, patch = self._nearest
        bugs = (bug for row in self._rows if minor in row.first_patches for bug in row.bugs)
        return [bug for bug in bugs if self.is_supported and patch < bug.fixed_in_patch]

    @cached_property
    def gates(self) -> dict[str, Gate]:
        gates: dict[str, Gate] = {}
        for row in self._rows:
            gates |= dict.fromkeys(row.gates_on.split(), Gate(default=True)) | dict.fromkeys(
                row.gates_off.split(), Gate(default=False)
            )
            gates |= {name: Gate(gates[name].default, is_locked=True) for name in row.gates_locked.split()}
            for name in row.gates_removed.split():
                del gates[name]
        return gates

    def has(self, trait: Trait) -> bool:
        return trait in self._traits

    def knows(self, gate: str) -> bool:
        return gate in self.gates

    def has_on_by_default(self, gate: str) -> bool:
        return self.knows(gate) and self.gates[gate].default

    def unmet_dependencies(self, given: Mapping[str, bool]) -> dict[str, list[str]]:
        """Map each feature gate that would be off to the gates that would be on and need it."""
        is_on = {name: given.get(name, gate.default) for name, gate in self.gates.items()}
        unmet: dict[str, list[str]] = {}
        for row in self._rows:
            for needed, names in row.dependants.items():
                if not is_on.get(needed) and (needing := [name for name in names.split() if is_on.get(name)]):
                    unmet.setdefault(needed, []).extend(needing)
        return unmet

    def takes(self, chart_value: str) -> bool:
        """Whether its chart has one of the LATER_CHART_VALUES."""
        return any(chart_value in row.chart_values for row in self._rows)

    def later_releases(self) -> Iterator[KueueVersion]:
        """The newer releases that changed anything, oldest first."""
        numbers = sorted({number for row in _ROWS for number in row.first_patches.items()})
        return (self.of(f"0.{minor}.{patch}") for minor, patch in numbers if (minor, patch) > self._nearest)

    def waits_for_pods_ready(self, config: JSON, gates: Mapping[str, bool]) -> bool:
        """Whether this version, so configured, evicts work whose Pods do not all become ready."""
        if str(config.get("apiVersion")).endswith("/v1beta1"):
            # That format has a switch, which is off by default in every version.
            is_on = dig(config, "waitForPodsReady", "enable") is True
        else:
            is_on = config.get("waitForPodsReady") is not None or self.has(Trait.WAITS_FOR_PODS_READY)
        return is_on and not gates.get(NO_PODS_READY_GATE)

    @cached_property
    def _nearest(self) -> tuple[int, int]:
        """The minor and patch whose rows apply."""
        if self.number and self.is_supported:
            return self.number[1:]
        if self.number and self.number < (0, _MINORS[0]):
            return _MINORS[0], 0
        return max(number for row in _ROWS for number in row.first_patches.items())

    @cached_property
    def _rows(self) -> list[_Row]:
        return [row for row in _ROWS if row.is_in(*self._nearest)]

    @cached_property
    def _traits(self) -> Trait:
        return reduce(or_, (row.traits for row in self._rows))
