"""The one table of what decides admission or charge in Kueue, and is not worked out here.

Plans, forecasts and causes say "undetermined" of the work that a row applies to. A field that is not in `fields.py`,
and a feature gate that is not named here, count as not modelled.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, Self

from .._base.objects import dig
from .cluster_queue import ClusterQueue
from .demand import Demand
from .fields import unknown_fields
from .fit import flavors_that_suit
from .flavors import Flavor
from .kueue_setup import KueueSetup
from .local_queue import LocalQueue
from .workloads import Workload


class Gap(NamedTuple):
    """Something that is not modelled, and on which some work depends."""

    what: str
    """Words that follow "it depends on"."""
    decides_fit: bool
    """Whether it can change what the work needs or its queue has, and not only who goes first, and when."""

    def __str__(self) -> str:
        return f"depends on {self.what}, which is not worked out here"


class WorkFacts(NamedTuple):
    """What the table asks of a Workload and its LocalQueue, beyond its demand."""

    is_pending: bool = True
    unknown_fields: tuple[str, ...] = ()
    backs_off: bool = False
    has_timed_out: bool = False
    lacks_replacements: bool = False
    has_finished_pods: bool = False

    @classmethod
    def of(cls, workload: Workload, local_queue: LocalQueue | None) -> Self:
        return cls(
            is_pending=workload.reservation is None,
            unknown_fields=workload.unknown_fields + (local_queue.unknown_fields if local_queue else ()),
            backs_off=workload.backs_off,
            has_timed_out=workload.is_evicted and workload.eviction_reason == "PodsReadyTimeout",
            lacks_replacements=workload.lacks_replacements_since is not None,
            has_finished_pods=workload.has_finished_pods,
        )


class _Case(NamedTuple):
    """One piece of work in its queue."""

    kueue: KueueSetup
    queue: ClusterQueue
    flavors: list[Flavor]
    """The flavors that it could get."""
    demand: Demand
    work: WorkFacts
    preemptors: int
    """How many queues of its cohort's tree can preempt, its own among them."""


class _Row(NamedTuple):
    what: str
    """`{queue}` is the work's queue, and `{names}` are the names that `applies` gives."""
    applies: Callable[[_Case], object]
    decides_fit: bool = False


def _off(gate: str, touches: Callable[[_Case], object], *, decides_fit: bool = False) -> tuple[str, _Row]:
    def applies(case: _Case) -> object:
        return case.kueue.version.knows(gate) and not case.kueue.has_gate(gate) and touches(case)

    return gate, _Row(f"what Kueue does without its feature gate {gate}", applies, decides_fit)


def _on(gate: str, touches: Callable[[_Case], object], *, decides_fit: bool = False) -> tuple[str, _Row]:
    what = f"Kueue's feature gate {gate}"
    return gate, _Row(what, lambda case: case.kueue.has_gate(gate) and touches(case), decides_fit)


def _shares_fairly(case: _Case) -> bool:
    return case.queue.cohort is not None and case.kueue.config.get("fairSharing") is not None


def _grows(case: _Case) -> bool:
    return any(pod_set.only_flavors for pod_set in case.demand.pod_sets)


def orders_by_usage(queue: ClusterQueue) -> bool:
    return bool(dig(queue.other_spec, "admissionScope", "admissionMode") == "UsageBasedAdmissionFairSharing")


def _unknown_fields(case: _Case) -> list[str]:
    queue = case.queue
    of_flavors = (name for flavor in case.flavors for name in unknown_fields("ResourceFlavor", flavor.spec))
    of_queue = unknown_fields("ClusterQueue", queue.live.get("spec") or queue.spec())
    return [*case.work.unknown_fields, *of_queue, *queue.unknown_above, *of_flavors]


def _unknown_gates(case: _Case) -> list[str]:
    version = case.kueue.version
    return [
        gate
        for gate, is_on in case.kueue.gates.items()
        if not is_gate_in_table(gate) and not (version.knows(gate) and is_on == version.has_on_by_default(gate))
    ]


# The gates that the model takes to be the other way, each with the work that it then touches.
_GATE_ROWS = dict(
    (
        _off("FairSharingPreemptWithinNominal", lambda case: _shares_fairly(case) and case.preemptors),
        _off("FairSharingPrioritizeNonBorrowing", _shares_fairly),
        _off("FlavorFungibility", lambda case: len(case.flavors) > 1),
        _off("PartialAdmission", lambda case: case.demand.spare_pods, decides_fit=True),
        _off("PrioritySortingWithinCohort", lambda case: case.queue.cohort),
        _off("QuotaCheckStrategy", lambda case: case.demand.ignores_uncovered, decides_fit=True),
        _off("ReclaimablePods", lambda case: case.work.has_finished_pods),
        _on("ConfigurablePreemptions", lambda case: True),
        _on("DynamicQuotaOrchestration", lambda case: case.queue.cohort, decides_fit=True),
        _on("ElasticJobsViaWorkloadSlicesFlavorChangeFromZero", _grows, decides_fit=True),
        _on("ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp", _grows, decides_fit=True),
        _on("FairSharingReevaluatePreemptionCandidates", lambda case: _shares_fairly(case) and case.preemptors),
        _on("FairSharingRefill", _shares_fairly),
        _on("PrioritizePreemptorWorkloads", lambda case: case.queue.cohort and case.preemptors),
        _on("PriorityBoost", lambda case: True),
        _on("RecomputeAssignmentUponPreemptionTargetsOverlap", lambda case: case.preemptors > 1),
        _on(
            "SchedulerTimestampPreemptionBuffer",
            lambda case: "LowerOrNewerEqualPriority" in case.queue.preemption.values(),
        ),
    )
)

# Those that decide whether work fits come first.
_TABLE = sorted(
    (
        _Row("the field {names} of its Workload, queues or flavors", _unknown_fields, decides_fit=True),
        _Row("Kueue's feature gate {names}", _unknown_gates, decides_fit=True),
        _Row(
            "the effectiveQuotas of {queue}",
            lambda case: dig(case.queue.live, "status", "effectiveQuotas"),
            decides_fit=True,
        ),
        _Row("where the topology of {queue} has room", lambda case: any(each.has_topology for each in case.flavors)),
        _Row(
            "the admission checks of {queue}",
            lambda case: any(check.applies_to(flavor) for check in case.queue.checks for flavor in case.flavors),
        ),
        _Row("the concurrent admission of {queue}", lambda case: case.queue.concurrent_admission),
        _Row("the past usage of the LocalQueues of {queue}", lambda case: orders_by_usage(case.queue)),
        _Row("the cohort of {queue} that could not be read", lambda case: case.queue.has_unread_cohort),
        _Row("when Pods become ready, for waitForPodsReady.blockAdmission", lambda case: case.kueue.blocks_admission),
        _Row("what evicted work in {queue} meets at its next try", lambda case: case.work.backs_off),
        _Row(
            "the place of work in {queue} that timed out, under waitForPodsReady.requeuingStrategy.timestamp",
            lambda case: (
                case.work.has_timed_out
                and dig(case.kueue.config, "waitForPodsReady", "requeuingStrategy", "timestamp") == "Creation"
            ),
        ),
        _Row(
            "when a Pod group in {queue} gets its replacement Pods",
            lambda case: case.work.is_pending and case.work.lacks_replacements,
        ),
        _Row(
            "what Kueue charges for the devices that work in {queue} claims",
            lambda case: case.work.is_pending and case.demand.lacks_devices,
        ),
        _Row(
            "what is new in a Kueue that is not supported",
            lambda case: case.kueue.version.number and not case.kueue.version.is_supported,
        ),
        *_GATE_ROWS.values(),
    ),
    key=lambda row: not row.decides_fit,
)

# These touch only work that a row has already: with a topology, admission checks or devices.
_FAMILIES_WITH_A_ROW = ("AdmissionFairSharing", "KueueDRA", "MultiKueue", "TAS")
# Whichever way these are set, the model has it from the objects, or runs both ways, or they have no part in scheduling.
_GATES_WITHOUT_A_ROW = frozenset(
    """
    AdmissionGatedBy AssignQueueLabelsForPods CleanupProvisioningRequestsOnEviction ConcurrentAdmission
    CustomMetricLabels DRAExtendedResources DeferRayServiceFinalizationForRedisCleanup DeploymentJobUIDLabel
    DisableWaitForPodsReady DynamicResourceAllocation ElasticJobsViaWorkloadSlices
    ElasticJobsViaWorkloadSlicesForProvisioningRequests ElasticJobsViaWorkloadSlicesWithTAS
    EnforceProvisioningPodTemplateContents FailureRecoveryPolicy FastQuotaReleaseInPodIntegration
    FinalizeTerminatingPodGroups FinishOrphanedWorkloads FlavorFungibilityPreserveScanProgress HierarchicalCohorts
    HighMaxParallelismWithinReconcile LWSImmutableGroupSize LendingLimit LocalQueueDefaulting LocalQueueMetrics
    ManagedJobsNamespaceSelectorAlwaysRespected MetricForWorkloadCreationLatency MetricsForCohorts
    ObjectRetentionPolicies PodGroupSchedulingShapeOrdering PodIntegrationCountSucceededPodsAsReady
    PodIntegrationValidateGroupOwner PropagateBatchJobLabelsToWorkload RayServiceValidateUpgradeStrategy
    RejectUpdatesToCQWithInvalidOnFlavors RemoveFinalizersWithStrictPatch ReservedResourceNameValidation
    SanitizePodSets SchedulerLibraryIntegration SchedulerLongRequeueInterval SchedulingEquivalenceHashing
    SchedulingEquivalenceHashingIgnorePodSetName ShortWorkloadNames SkipAncestorCheckForDeletedWorkloads
    SkipChildJobSuspension SkipFinalizersForPodsSuspendedByParent SkipReassignmentForPodOwnedWorkloads
    SparkApplicationIntegration TLSOptions TopologyAwareScheduling UnadmittedWorkloadsExplicitStatus
    UnadmittedWorkloadsObservability ValidateRayAndSparkJobUpdates VectorizedResourceRequests VisibilityOnDemand
    WaitForPodsReadyMaxNotReady WaitForPodsReadyUnscheduledTimeout WorkloadIdentifierAnnotations
    WorkloadLevelWaitForPodsReady WorkloadPriorityClassDefaulting WorkloadRequestUseMergePatch
    WorkloadValidateResourcesAreNonNegative WorkloadValidationForPodSetMetadata
    """.split()  # noqa: SIM905 # One line for each would hide the table.
)


def is_gate_in_table(gate: str) -> bool:
    return gate in _GATE_ROWS or gate in _GATES_WITHOUT_A_ROW or gate.startswith(_FAMILIES_WITH_A_ROW)


@lru_cache(maxsize=4096)
def gap_of(kueue: KueueSetup, queue: ClusterQueue, demand: Demand, work: WorkFacts, preemptors: int = 0) -> Gap | None:
    """Find the first row of the table that applies to this work. No row that decides fit needs `preemptors`."""
    case = _Case(kueue, queue, flavors_that_suit(queue, demand), demand, work, preemptors)
    for row in _TABLE:
        if found := row.applies(case):
            names = " and ".join(found) if isinstance(found, list) else ""
            return Gap(row.what.format(queue=queue.name, names=names), row.decides_fit)
    return None
