"""What the model leaves out, and which work that makes undetermined."""

from dataclasses import replace

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import ClusterQueue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.fields import unknown_fields
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.flavors import Flavor
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.local_queue import LocalQueue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.not_modelled import (
    WorkFacts,
    gap_of,
    is_gate_in_table,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.versions import ALL_GATES
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Workload

from tests.support.scheduling import (
    ANY,
    FAIR,
    LOWER,
    NEWER,
    STRICT,
    cohort,
    demand,
    group,
    info,
    kueue,
    names,
    pod_set,
    queue,
    queue_model,
)
from tests.support.stored import stored, workload
from tests.support.teams import quotas

SHARING = {"fairSharing": {}}
PARTIAL = demand(pod_set(1, 4, minCount=1))
GROWING = replace(PARTIAL, pod_sets=(replace(PARTIAL.pod_sets[0], only_flavors=("f",)),))
CHECKED = {"admissionChecksStrategy": {"admissionChecks": [{"name": "nodes", "onFlavors": ["cards"]}]}}
RACKS = {"cards": Flavor("cards", {"topologyName": "racks"})}
WITH_CARDS = [group(f=4), quotas("cards", seats=4)]
SEATED = demand(pod_set({"seats": 1}, topologyRequest={"unconstrained": True}))


def gap(setup=None, raw=None, asked=None, preemptors=0, cohorts=(), flavors=None, **facts):
    in_queue = queue_model(cohorts, flavors=flavors, a=raw or queue(4)).queues["a"]
    return gap_of(setup or kueue(), in_queue, asked or demand(pod_set(1)), WorkFacts(**facts), preemptors)


def test_the_table_has_every_gate_of_every_supported_version():
    assert [gate for gate in sorted(ALL_GATES) if not is_gate_in_table(gate)] == []


@pytest.mark.parametrize("version", ["0.17.0", "0.17.8", "0.18.6", "0.19.4", "0.19.9", "unknown"])
def test_the_defaults_leave_nothing_out(version):
    raw = queue([group(f=4, g=4)], "all", preemption=ANY | NEWER)
    assert gap(kueue(version, SHARING), raw, PARTIAL, preemptors=1, has_finished_pods=True, has_timed_out=True) is None


@pytest.mark.parametrize(
    ("gate", "is_on", "touched", "decides_fit"),
    [
        ("FairSharingPreemptWithinNominal", False, {"raw": queue(4, "all"), "preemptors": 1}, False),
        ("FairSharingPrioritizeNonBorrowing", False, {"raw": queue(4, "all")}, False),
        ("FairSharingReevaluatePreemptionCandidates", True, {"raw": queue(4, "all"), "preemptors": 1}, False),
        ("FairSharingRefill", True, {"raw": queue(4, "all")}, False),
        ("FlavorFungibility", False, {"raw": queue([group(f=1, g=1)])}, False),
        ("PartialAdmission", False, {"asked": PARTIAL}, True),
        ("PrioritySortingWithinCohort", False, {"raw": queue(4, "all")}, False),
        ("QuotaCheckStrategy", False, {"asked": replace(PARTIAL, ignores_uncovered=True)}, True),
        ("ReclaimablePods", False, {"has_finished_pods": True}, False),
        ("DynamicQuotaOrchestration", True, {"raw": queue(4, "all")}, True),
        ("ElasticJobsViaWorkloadSlicesFlavorChangeFromZero", True, {"asked": GROWING}, True),
        ("ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp", True, {"asked": GROWING}, True),
        ("PrioritizePreemptorWorkloads", True, {"raw": queue(4, "all"), "preemptors": 1}, False),
        ("RecomputeAssignmentUponPreemptionTargetsOverlap", True, {"preemptors": 2}, False),
        ("SchedulerTimestampPreemptionBuffer", True, {"raw": queue(4, preemption=NEWER)}, False),
    ],
)
def test_a_gate_touches_only_the_work_that_it_bears_on(gate, is_on, touched, decides_fit):
    setup = kueue(config=SHARING, **{gate: is_on})
    found = gap(setup, **touched)
    assert (found.what.endswith(f"feature gate {gate}"), "without" in found.what) == (True, not is_on)
    assert found.decides_fit is decides_fit
    assert gap(kueue(config=SHARING, **{gate: not is_on}), **touched) is None
    for left_out in touched:
        assert gap(setup, **{key: value for key, value in touched.items() if key != left_out}) is None


@pytest.mark.parametrize(
    ("case", "what", "decides_fit"),
    [
        ({"setup": kueue(Novel=False, Newer=True)}, "Kueue's feature gate Novel and Newer", True),
        (
            {"setup": kueue(config={"featureGates": {"PriorityBoost": True}})},
            "Kueue's feature gate PriorityBoost",
            False,
        ),
        ({"setup": kueue(ConfigurablePreemptions=True)}, "Kueue's feature gate ConfigurablePreemptions", False),
        (
            {"setup": kueue("0.20.0"), "preemptors": 2},
            "Kueue's feature gate RecomputeAssignmentUponPreemptionTargetsOverlap",
            False,
        ),
        ({"setup": kueue("0.21.0")}, "what is new in a Kueue that is not supported", False),
        ({"raw": queue(4, novel=1, **CHECKED)}, "the field novel of its Workload, queues or flavors", True),
        (
            {"raw": queue(4, "low"), "cohorts": [cohort("low", "top"), cohort("top", novel=1)]},
            "the field novel of",
            True,
        ),
        ({"flavors": {"f": Flavor("f", {"novel": 1})}}, "the field novel of", True),
        ({"unknown_fields": ("novel",), "backs_off": True}, "the field novel of", True),
        ({"raw": queue(4) | {"status": {"effectiveQuotas": {"resourceGroups": []}}}}, "the effectiveQuotas of a", True),
        ({"raw": queue(WITH_CARDS), "flavors": RACKS, "asked": SEATED}, "where the topology of a has room", False),
        (
            {"raw": queue(WITH_CARDS, **CHECKED), "asked": demand(pod_set({"seats": 1}))},
            "the admission checks of a",
            False,
        ),
        ({"raw": queue(4, concurrentAdmissionPolicy={"migration": {}})}, "the concurrent admission of a", False),
        (
            {"raw": queue(4, admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"})},
            "the past usage of",
            False,
        ),
        ({"setup": kueue(config={"waitForPodsReady": {"blockAdmission": True}})}, "when Pods become ready", False),
        (
            {"setup": kueue(config={"apiVersion": "x/v1beta1", "waitForPodsReady": {"enable": True}})},
            "when Pods become",
            False,
        ),
        ({"backs_off": True}, "what evicted work in a meets at its next try", False),
        (
            {
                "setup": kueue(config={"waitForPodsReady": {"requeuingStrategy": {"timestamp": "Creation"}}}),
                "has_timed_out": True,
            },
            "the place of work in a that timed out",
            False,
        ),
        ({"lacks_replacements": True}, "when a Pod group in a gets its replacement Pods", False),
        ({"asked": demand(pod_set(1, spec={"resourceClaims": []}))}, "what Kueue charges for the devices", False),
    ],
)
def test_what_is_not_modelled_is_named(case, what, decides_fit):
    found = gap(**case)
    assert (found.what[: len(what)], found.decides_fit) == (what, decides_fit)
    assert str(found) == f"depends on {found.what}, which is not worked out here"


@pytest.mark.parametrize(
    "case",
    [
        {"setup": kueue(LocalQueueMetrics=False, TASBalancedPlacement=True, MultiKueueNovel=True)},
        {"setup": kueue(FairSharingRefill=True), "raw": queue(4, "all")},
        {"setup": kueue(config={"waitForPodsReady": {"blockAdmission": True}}, DisableWaitForPodsReady=True)},
        {"setup": kueue(config={"waitForPodsReady": {"requeuingStrategy": {"timestamp": "Creation"}}})},
        {"setup": kueue("0.18.0"), "asked": replace(PARTIAL, ignores_uncovered=False)},
        {"raw": queue(WITH_CARDS, **CHECKED), "flavors": RACKS},
        {"is_pending": False, "lacks_replacements": True, "asked": demand(pod_set(1, spec={"resourceClaims": []}))},
    ],
)
def test_what_does_not_touch_the_work_is_not_named(case):
    assert gap(**case) is None


def test_a_cohort_that_could_not_be_read_is_named():
    alone = ClusterQueue.from_json(queue(4, "all") | {"metadata": {"name": "a"}})
    assert gap_of(kueue(), alone, PARTIAL, WorkFacts()).what == "the cohort of a that could not be read"


def test_unknown_fields_are_found_at_any_depth():
    groups = [{"flavors": [{"name": "f", "resources": [{"name": "cpu", "burst": 1}]}]}]
    spec = {"novel": {"policy": 1}, "resourceGroups": groups, "preemption": {"borrowWithinCohort": {"deep": 1}}}
    assert sorted(unknown_fields("ClusterQueue", spec | {"fairSharing": None})) == ["burst", "deep", "novel"]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("ClusterQueue", "admissionChecksStrategy stopPolicy"),
        ("Cohort", "fairSharing parentName resourceGroups"),
        ("LocalQueue", "clusterQueue fairSharing stopPolicy"),
        ("ResourceFlavor", "nodeLabels nodeTaints tolerations topologyName"),
        ("Topology", "levels"),
        ("AdmissionCheck", "controllerName"),
        ("Workload", "active maximumExecutionTimeSeconds queueName"),
        ("borrowWithinCohort", "maxPriorityThreshold policy"),
        ("fairSharing", "weight"),
        ("flavorFungibility", "preference whenCanBorrow whenCanPreempt"),
        ("resources", "borrowingLimit lendingLimit nominalQuota"),
        ("topologyRequest", "podIndexLabel required unconstrained"),
    ],
)
def test_kueues_present_fields_are_known(kind, fields):
    assert unknown_fields(kind, dict.fromkeys(fields.split())) == ()


def test_the_facts_of_a_workload():
    raw = workload("a", "Evicted", "WaitingForReplacementPods", preemptionGates=[])
    raw["spec"]["podSets"][0] |= {"name": "main", "topologyRequest": {"podSetGroupName": "pair"}}
    raw["status"]["conditions"][0]["reason"] = "PodsReadyTimeout"
    raw["status"] |= {"requeueState": {"requeueAt": "2999-01-01T00:00:00Z"}, "reclaimablePods": []}
    local_queue = LocalQueue.from_json(stored("LocalQueue", "default", spec={"novel": 1}))
    unknown = ("preemptionGates", "podSetGroupName", "novel")
    assert WorkFacts.of(Workload.of(raw), local_queue) == (True, unknown, True, True, True, True)
    assert WorkFacts.of(Workload.of(workload("a", "QuotaReserved", "Evicted")), None) == WorkFacts(is_pending=False)


@pytest.mark.parametrize(
    ("home", "spec", "fair", "touched"),
    [
        (None, {}, (), "a1"),
        (None, STRICT, (), "a1 a2 a3"),
        ("all", {}, (), "a1 a2 a3 b1"),
        ("all", {}, FAIR, "a1 a2 a3 b1 c1"),
    ],
)
def test_doubt_spreads_to_the_work_that_competes_with_it_and_no_further(home, spec, fair, touched):
    model = queue_model(
        fair=fair,
        flavors=RACKS,
        a=queue(WITH_CARDS, home, **spec),
        b=queue(4, home),
        c=queue([group(g=4)], home),
        d=queue(4),
    )
    infos = [info("a1", SEATED), info("a2", 1), info("a3", 1, since=1), info("b1", 1), info("c1", 1), info("d1", 1)]
    found = model.undetermined([*infos, info("b2", 99), info("z1", 1)])
    assert (names(found), {each.what for each in found.values()}) == (touched, {"where the topology of a has room"})


def test_work_that_seems_too_large_is_undetermined_only_if_its_fit_is_in_doubt():
    model = queue_model(a=queue(4, preemption=LOWER))
    doubtful, late = (
        info(name, 9, facts=facts)
        for name, facts in (("a1", WorkFacts(unknown_fields=("novel",))), ("a2", WorkFacts(backs_off=True)))
    )
    assert names(model.undetermined([doubtful, late, replace(doubtful, namespace="other")])) == "a1"


@pytest.mark.parametrize(("theirs", "home", "touched"), [(ANY, "all", "a1"), ({}, "all", ""), (ANY, "other", "")])
def test_overlapping_preemption_needs_two_queues_of_one_tree_that_preempt(theirs, home, touched):
    model = queue_model(setup=kueue("0.20.0"), a=queue(4, "all", preemption=ANY), b=queue(4, home, preemption=theirs))
    assert names(model.undetermined([info("a1", 1)])) == touched
