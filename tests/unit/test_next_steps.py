"""Whose word counts when the model and Kueue differ, and when waiting or a higher priority is advised."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.causes import Cause
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.jobs import own_obstacle
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work import snapshot
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.listing import backlog
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.service_holders import pods_kept_in_rollout

from tests.support.manifests import pod_spec
from tests.support.stored import NOON, RUNNERS, StoredCluster, cluster_queue, queued, stored, workload

EARLIER, LATER = "2026-03-02T11:00:00Z", "2026-03-02T13:00:00Z"
FREED = "2026-03-02T14:00:00Z"
QUOTA = {"cpu": 4, "memory": "8Gi"}
RUNS = ("QuotaReserved", "Admitted")
IN_USE = "insufficient unused quota for cpu in flavor any, 1 more needed"
TOO_LARGE = "insufficient quota for cpu in flavor any, previously considered podsets requests (0) + 1 > maximum (0)"
TAINTED = "untolerated taint {spot NoSchedule} in flavor any"
NOVEL = "the stars are not aligned"
WITHIN, RECLAIM = {"withinClusterQueue": "LowerPriority"}, {"reclaimWithinCohort": "LowerPriority"}


@pytest.fixture(autouse=True)
def no_watch(monkeypatch):
    """Nothing moves in a stored cluster, so there is no point in watching it."""
    monkeypatch.setattr(snapshot, "NOTICE_SECONDS", 0)


def runners(cpus_in_use, flavors=("any",), **spec):
    """The queue, last edited at noon."""
    made = cluster_queue(
        RUNNERS, dict.fromkeys(flavors, QUOTA), {name: {"cpu": cpus_in_use} for name in flavors}, **spec
    )
    made["metadata"]["managedFields"] = [{"time": NOON}, {"time": FREED, "subresource": "status"}]
    return made


def answered(name, message, at=LATER, **spec):
    made = workload(name, **spec)
    made["status"]["conditions"] = [
        {"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": message}
    ]
    fields = {"f:status": {"f:conditions": {'k:{"type":"QuotaReserved"}': {}}}}
    made["metadata"]["managedFields"] = [{"time": at, "fieldsV1": fields}]
    return made


def holding(name, cpu, kind="Job", queue=RUNNERS, **spec):
    made = workload(name, *RUNS, kind=kind, cpu=cpu, **spec)
    assignment = {"flavors": {"cpu": "any"}, "resourceUsage": {"cpu": cpu}}
    made["status"]["admission"] = {"clusterQueue": queue, "podSetAssignments": [assignment]}
    made["metadata"]["labels"] = {"kueue.x-k8s.io/job-uid": name}
    return made


def notebook(cpu, **options):
    return [queued("StatefulSet", "notebook"), holding("notebook", cpu, "StatefulSet", **options)]


def findings(*objects):
    return {each.job.name: each.finding for each in backlog(snapshot.Snapshot(StoredCluster(*objects)))}


@pytest.mark.parametrize(
    ("cpus_in_use", "message", "at", "cause"),
    [
        (4, IN_USE, LATER, Cause.WAITING_FOR_QUOTA),
        (4, NOVEL, LATER, Cause.WAITING_FOR_QUOTA),
        (4, TOO_LARGE, LATER, Cause.EXCEEDS_BUDGET),
        (4, TOO_LARGE, EARLIER, Cause.WAITING_FOR_QUOTA),
        (4, TAINTED, LATER, Cause.NO_MATCHING_FLAVOR),
        (4, "resource example.org/x unavailable in ClusterQueue", LATER, Cause.RESOURCE_NOT_COVERED),
        (4, "resources validation failed: requests must not exceed limits", LATER, Cause.INADMISSIBLE),
        (0, IN_USE, LATER, Cause.QUEUE_STALLED),
        (0, TOO_LARGE, LATER, Cause.EXCEEDS_BUDGET),
        (0, TOO_LARGE, EARLIER, Cause.QUEUE_STALLED),
        (0, f"ClusterQueue {RUNNERS} is inactive", LATER, Cause.QUEUE_STALLED),
        (0, NOVEL, LATER, Cause.UNKNOWN),
    ],
)
def test_kueues_word_counts_unless_the_queues_have_changed_since(cpus_in_use, message, at, cause):
    found = findings(runners(cpus_in_use), answered("a", message, at))["a"]
    assert found.code is cause
    assert (message in found.what) == (cause not in (Cause.WAITING_FOR_QUOTA, Cause.QUEUE_STALLED))


@pytest.mark.parametrize(
    ("tried_again", "strategy", "cause"),
    [
        ("2026-03-02T14:00:00.900000Z", "BestEffortFIFO", Cause.QUEUE_STALLED),
        ("2026-03-02T14:00:01.000000Z", "BestEffortFIFO", Cause.UNKNOWN),
        (LATER, "StrictFIFO", Cause.UNKNOWN),
    ],
)
def test_a_queue_is_not_stalled_if_kueue_has_seen_the_free_quota_and_still_refuses(tried_again, strategy, cause):
    subject = {"kind": "Workload", "name": "of-a", "uid": "of-a"}
    event = stored("Event", "pending") | {"involvedObject": subject, "series": {"lastObservedTime": tried_again}}
    assert findings(runners(0, queueingStrategy=strategy), answered("a", IN_USE), event)["a"].code is cause


@pytest.mark.parametrize(
    ("labels", "cause"), [({}, Cause.ORPHANED), ({"kueue.x-k8s.io/multikueue-origin": "x"}, Cause.WAITING_FOR_QUOTA)]
)
def test_a_workload_without_an_owner_has_lost_its_job_unless_that_is_in_another_cluster(labels, cause):
    ownerless = workload("a")
    ownerless["metadata"] |= {"ownerReferences": None, "labels": labels | {"kueue.x-k8s.io/job-uid": "a"}}
    assert findings(ownerless)["of-a"].code is cause


@pytest.mark.parametrize("cpus_in_use", [0, 4])
def test_waiting_does_not_help_behind_work_that_can_never_start_even_if_that_is_not_the_head_yet(cpus_in_use):
    strict = runners(cpus_in_use, queueingStrategy="StrictFIFO")
    strict["status"]["pendingWorkloads"] = 3
    found = findings(strict, workload("a", priority=3), workload("b", cpu="9", priority=2), workload("c", priority=1))
    assert [found[name].code is Cause.WAITING_IN_VAIN for name in "abc"] == [False, False, True]
    assert found["c"].next.startswith("mend or delete Job team/b")


def test_a_try_that_covers_only_some_flavors_rules_nothing_out():
    assert findings(runners(4, ("any", "spot")), answered("a", TAINTED))["a"].code is Cause.WAITING_FOR_QUOTA


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ([], Cause.UNKNOWN),
        ([answered("b", IN_USE, cpu="2")], Cause.UNKNOWN),
        ([answered("b", IN_USE)], Cause.QUEUE_STALLED),
        ([answered("b", TAINTED)], Cause.NO_MATCHING_FLAVOR),
    ],
)
def test_work_without_an_answer_goes_by_that_to_its_look_alike(others, cause):
    assert findings(runners(0), workload("a"), *others)["a"].code is cause


@pytest.mark.parametrize("order", [1, -1])
def test_a_higher_priority_is_advised_only_behind_other_work(order):
    waiting = [workload("first", priority=2), workload("second", priority=1), workload("third")]
    found = findings(*waiting[::order], workload("huge", cpu="5", priority=9))
    assert {name for name, each in found.items() if "higher priority" in each.next} == {"second", "third"}


@pytest.mark.parametrize(
    ("policy", "own", "lent", "helps"),
    [({}, 4, 0, False), (WITHIN, 4, 0, True), (WITHIN, 0, 4, False), (RECLAIM, 0, 4, True), (RECLAIM, 4, 0, False)],
)
def test_the_first_in_line_is_advised_a_priority_that_can_preempt(policy, own, lent, helps):
    borrower = cluster_queue("other", {"any": {"cpu": 0}}, {"any": {"cpu": lent}}, cohortName="all")
    found = findings(runners(own, preemption=policy, cohortName="all"), borrower, workload("a"))["a"]
    assert (found.code, "preempt" in found.next) == (Cause.WAITING_FOR_QUOTA, helps)


@pytest.mark.parametrize(
    ("others", "helps"),
    [
        (notebook("2"), True),
        (notebook("3"), False),
        (notebook("3", maximumExecutionTimeSeconds=60), True),
        ([*notebook("3", priority=-1), runners(4, preemption=WITHIN)], True),
        ([*notebook("3", priority=1), runners(4, preemption=WITHIN)], False),
        ([holding("batch", "3")], True),
    ],
)
def test_waiting_is_advised_only_if_the_services_leave_room(others, helps):
    found = findings(workload("a", cpu="2"), *others)["a"]
    assert found.code is (Cause.WAITING_FOR_QUOTA if helps else Cause.WAITING_IN_VAIN)
    assert (found.next.startswith("wait"), "StatefulSet team/notebook" in found.what) == (helps, not helps)


@pytest.mark.parametrize(("policy", "cause"), [({}, Cause.WAITING_IN_VAIN), (RECLAIM, Cause.WAITING_FOR_QUOTA)])
def test_quota_that_is_lent_to_a_service_comes_back_only_by_preemption(policy, cause):
    borrower = cluster_queue("other", {"any": {"cpu": 0}}, {"any": {"cpu": 4}}, cohortName="all")
    queues = runners(0, preemption=policy, cohortName="all"), borrower
    assert findings(*queues, *notebook("4", queue="other"), workload("a"))["a"].code is cause


def deployment(replicas, surge, unavailable):
    strategy = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    return stored("Deployment", "api", spec={"replicas": replicas, "strategy": strategy})


@pytest.mark.parametrize(
    ("replicas", "surge", "unavailable", "kept"),
    [(1, "25%", "25%", 1), (3, "25%", "25%", 3), (4, "25%", "25%", 3), (2, 0, 1, 1), (2, 0, "25%", 1)],
)
def test_how_many_pods_a_rollout_keeps(replicas, surge, unavailable, kept):
    assert pods_kept_in_rollout(deployment(replicas, surge, unavailable)) == kept


@pytest.mark.parametrize(
    ("revision", "unavailable", "cause"),
    [("new", 0, Cause.ROLLOUT_BLOCKED), ("new", 1, Cause.WAITING_FOR_QUOTA), ("old", 0, Cause.WAITING_IN_VAIN)],
)
def test_a_deployments_pod_behind_its_sibling(revision, unavailable, cause):
    def its_pod(name, revision, **spec):
        labels = {"kueue.x-k8s.io/managed": "true", "pod-template-hash": revision}
        return stored("Pod", name, labels=labels, owners=[("ReplicaSet", f"api-{revision}")], spec=pod_spec() | spec)

    running = its_pod("api-1", "old", nodeName="node"), holding("api-1", "3", "Pod")
    waiting = its_pod("api-2", revision), workload("api-2", kind="Pod", cpu="3")
    assert findings(deployment(1, 1, unavailable), *running, *waiting)["api-2"].code is cause


@pytest.mark.parametrize(
    ("said", "obstacle"),
    [
        ('persistentvolumeclaim "a.b" not found. not found', 'persistentvolumeclaim "a.b" not found'),
        ("pod has unbound immediate PersistentVolumeClaims.", "pod has unbound immediate PersistentVolumeClaims"),
        ("3 Insufficient cpu. no new claims to deallocate, preemption: 0/3 nodes are available: no victims.", None),
    ],
)
def test_a_pod_that_no_node_would_help(said, obstacle):
    scheduled = {"type": "PodScheduled", "reason": "Unschedulable", "message": f"0/3 nodes are available: {said}"}
    assert own_obstacle({"status": {"conditions": [scheduled]}}) == obstacle


@pytest.mark.parametrize(("evicted_at", "cause"), [(None, Cause.EVICTING), (NOON, Cause.EVICTION_STUCK)])
def test_an_eviction_has_its_time(evicted_at, cause):
    evicted = workload("a", "QuotaReserved", "Evicted")
    if evicted_at:
        evicted["status"]["conditions"][1]["lastTransitionTime"] = evicted_at
    assert findings(evicted)["a"].code is cause


def test_a_group_whose_pods_were_evicted_waits_for_replacements_and_not_for_quota():
    assert findings(workload("a", "WaitingForReplacementPods", kind="Pod"))["a"].code is Cause.POD_GROUP_INCOMPLETE


def test_a_kueue_under_other_names_is_not_taken_to_be_down():
    cluster = StoredCluster(workload("a"))
    cluster.remove("ConfigMap", "cluster")
    cluster.remove("Deployment", "kueue-controller-manager")
    assert [each.cause for each in backlog(snapshot.Snapshot(cluster))] == [Cause.WAITING_FOR_QUOTA]
