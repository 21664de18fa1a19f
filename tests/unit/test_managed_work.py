"""What counts as work, whose it is, why it waits, and what a drain watches and says."""

import json
from dataclasses import asdict
from itertools import permutations

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.drain.rules import (
    MOST_WATCHED,
    Cursor,
    worth_watching,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.causes import Cause
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import ClusterQueue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.fit import should_start
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import DEPLOYMENT, KINDS, POD, STATEFUL_SET
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Workload
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.findings import (
    remaining_findings,
    source_findings,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.listing import backlog, take_census
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.snapshot import Snapshot
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import QueueNames
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.namespaces import NamespaceInfo
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.records import DeploymentRecord, Rollback

from tests.support.manifests import PRIORITY, namespace, pod_spec
from tests.support.stored import NOON, RUNNERS, StoredCluster, cluster_queue, queued, stored, workload

JOB_ID = {"inspect-ai.metr.org/job-id": "x"}
RECORDS = [DeploymentRecord("staging"), DeploymentRecord("twin"), DeploymentRecord("dev", namespace_prefix="dev")]
MANAGED = {"kueue.x-k8s.io/managed": "true"}
GATED = {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}
UNENROLLED = stored("Namespace", "team", None)
RUNS = ("QuotaReserved", "Admitted")


def census(*objects):
    return take_census(Snapshot(StoredCluster(*objects)))


def both_listings(*objects):
    """The status name and the drain name of each piece of work. The two orders of reading must agree."""
    counted, streamed = census(*objects), backlog(Snapshot(StoredCluster(*objects)))
    assert sorted((each.job.uid, each.cause or "") for each in streamed) == sorted(
        (each.job.uid, each.cause or "") for each in counted if not each.is_idle
    )
    return {each.job.name: each.state for each in counted}


def held_back(kind, **options):
    """The objects of a job named `a` that Kueue has not started."""
    if kind is POD:
        return [queued("Pod", "a", spec=pod_spec() | GATED, labels=MANAGED | options.pop("labels", {}))]
    if kind.is_managed_through_pods:
        pod = queued("Pod", "a-0", spec=pod_spec() | GATED, labels=MANAGED, owners=[(kind.kind, "a")])
        return [queued(kind.kind, "a", spec={"template": {"spec": pod_spec()}}, **options), pod]
    spec = True
    for key in reversed(kind.suspend_field.split(".")[1:]):
        spec = {key: spec}
    return [queued(kind.kind, "a", spec=spec, **options)]


def its_pod(status):
    return stored("Pod", "a-1", owners=[("Job", "a")], spec={"nodeName": "node"}, status=status)


def member(name, size=2, **options):
    labels = MANAGED | {"kueue.x-k8s.io/pod-group-name": "pair"}
    return queued(
        "Pod", name, labels=labels, annotations={"kueue.x-k8s.io/pod-group-total-count": str(size)}, **options
    )


@pytest.mark.parametrize(
    ("name", "labels", "released_in", "deployments", "job_id"),
    [
        ("team", {"gatehouse.kueue/standing-for": "dev"}, None, ("dev",), None),
        ("inspect-x", JOB_ID, "twin", ("twin",), "x"),
        ("older-prefix-x", JOB_ID, "dev", ("dev",), "x"),
        ("dev-x", {"other.example.org/job-id": "x"}, "dev", ("dev",), None),
        ("dev-x-s", JOB_ID, "unrecorded", ("dev",), None),
        ("inspect-x", JOB_ID, None, ("staging", "twin"), None),
        ("dev-y", JOB_ID, None, (), None),
        ("dev-x", {}, None, (), None),
    ],
)
def test_whose_a_namespace_is(name, labels, released_in, deployments, job_id):
    found = namespace(name, labels)
    found["metadata"]["annotations"] = {"meta.helm.sh/release-namespace": released_in} if released_in else {}
    assert NamespaceInfo.of(found, RECORDS, QueueNames()) == NamespaceInfo(
        deployments, job_id, is_standing=name == "team"
    )


# A Deployment has no Workload of its own: each of its Pods has one.
WITH_A_WORKLOAD = pytest.mark.parametrize(
    "kind", [kind for kind in KINDS.values() if kind is not DEPLOYMENT], ids=lambda kind: kind.kind
)


@WITH_A_WORKLOAD
@pytest.mark.parametrize(
    ("conditions", "spec", "others", "state"),
    [
        ((), {}, [], "waiting_for_quota"),
        ((), {}, [UNENROLLED], "namespace_not_enrolled"),
        ((), {"cpu": "3", "count": 2}, [], "exceeds_budget"),
        ((), {"active": False}, [], "held"),
        ((), {"queueName": "gone"}, [], "local_queue_missing"),
        (
            (),
            {},
            [stored("LocalQueue", "default", spec={"clusterQueue": RUNNERS, "stopPolicy": "Hold"})],
            "queue_held",
        ),
        ((), {}, [cluster_queue(RUNNERS, {"any": {"cpu": 4}}, stopPolicy="Hold")], "queue_held"),
        ((), {}, [cluster_queue(RUNNERS, {"any": {"cpu": 4}})], "resource_not_covered"),
        (
            (),
            {},
            [cluster_queue(RUNNERS, {"any": {"cpu": 4}}) | {"status": {}}],
            "cluster_queue_inactive",
        ),
        ((), {}, [stored("Pod", "controller", "kueue-system")], "controller_unavailable"),
        (("QuotaReserved", "Evicted"), {}, [], "waiting_for_quota"),
        ((*RUNS, "Evicted"), {}, [], "waiting_for_quota"),
        (("QuotaReserved",), {"checks": ["nodes"]}, [], "admission_check_pending"),
        (("QuotaReserved",), {"checks": ["nodes", "hawk-restart"]}, [], "admission_check_pending"),
        (RUNS, {}, [its_pod({"conditions": [{"type": "Ready", "status": "True"}]})], "running"),
    ],
)
def test_each_kind_in_each_state(kind, conditions, spec, others, state):
    objects = [*held_back(kind), workload("a", *conditions, kind=kind.kind, **spec), *others]
    if state == "running":
        objects = [each | {"spec": pod_spec()} if "schedulingGates" in each["spec"] else each for each in objects]
    assert both_listings(*objects) == {"a": state}
    assert [finding.code for finding in remaining_findings(census(*objects))] == [
        "service" if kind.is_service and "Evicted" not in conditions else state
    ]


@WITH_A_WORKLOAD
def test_each_kind_is_found_without_a_workload(kind):
    assert both_listings(*held_back(kind, labels={PRIORITY: "gone"})) == {"a": "priority_class_missing"}


@WITH_A_WORKLOAD
def test_a_finished_workload_ends_a_job_but_hides_no_gated_pod(kind):
    listed = both_listings(*held_back(kind), workload("a", "QuotaReserved", "Finished", kind=kind.kind))
    assert [*listed.values()] == (["unknown"] if kind.is_managed_through_pods else [])


@WITH_A_WORKLOAD
@pytest.mark.parametrize("reason", ["OutOfSync", "FailedToStart"])
def test_a_job_whose_workload_kueue_has_abandoned_is_listed_and_holds_no_quota(kind, reason):
    abandoned = workload("a", *RUNS, "Finished", kind=kind.kind)
    abandoned["status"]["conditions"][-1]["reason"] = reason
    assert both_listings(*held_back(kind), abandoned) == {"a": "workload_finished"}
    assert not census(*held_back(kind), abandoned)[0].holds_quota


def test_a_failed_read_for_the_cause_leaves_the_work_listed():
    (work,) = census(workload("a"), stored("ConfigMap", "kueue-manager-config", "kueue-system"))
    assert (work.cause, work.state) == (Cause.UNKNOWN, "unknown")
    assert "kueue-manager-config" in work.finding.what


@pytest.mark.parametrize("order", [("one", "two"), ("two", "one")])
def test_a_groups_running_member_is_listed_beside_one_that_a_finalizer_keeps(order):
    leaving = member("two", deletionTimestamp=NOON, finalizers=["kueue.x-k8s.io/managed"])
    group = workload(order[0], *RUNS, kind="Pod", members=order[1:])
    assert both_listings(member("one"), leaving, group) == {"one": "running", "two": "finalizer"}


def test_a_group_that_lacks_a_member_says_so():
    members = [member(name, size=3, spec=pod_spec() | GATED) for name in ("one", "two")]
    assert both_listings(*members) == dict.fromkeys(("one", "two"), "pod_group_incomplete")
    assert "all 3 Pods of its group pair, and has 2" in census(*members)[0].finding.what


def test_a_group_whose_members_name_different_sizes_says_so():
    members = [member(name, size, spec=pod_spec() | GATED) for name, size in (("one", 2), ("two", 1))]
    assert both_listings(*members) == dict.fromkeys(("one", "two"), "pod_group_mismatched")


@pytest.mark.parametrize(
    ("of_parent", "of_variants", "state"),
    [
        ((), [(), ()], "waiting_for_quota"),
        ((), [("QuotaReserved",), ()], "admission_check_pending"),
        ((), [("QuotaReserved",), ("QuotaReserved",)], "admission_check_pending"),
        ((), [("QuotaReserved", "Evicted"), ()], "waiting_for_quota"),
        (RUNS, [(), RUNS], "admitted_not_starting"),
    ],
)
def test_a_parent_and_its_variants_are_one_piece_of_work_in_any_order(of_parent, of_variants, state):
    parent = workload("a", *of_parent)
    parent["metadata"]["labels"] = {"kueue.x-k8s.io/concurrent-admission-parent": "true"}
    variants = [workload("of-a", *conditions, kind="Workload", checks=["nodes"]) for conditions in of_variants]
    for number, variant in enumerate(variants):
        variant["metadata"] |= dict.fromkeys(("name", "uid"), f"variant-{number}")
    for family in permutations([parent, *variants]):
        assert [(str(each), each.state) for each in census(*family)] == [("Job team/a", state)]


def test_outside_an_enrolled_namespace_a_queue_label_counts_only_on_what_waits():
    jobs = [queued("Job", "runs"), queued("Job", "waits", spec={"suspend": True}), *held_back(STATEFUL_SET)]
    assert both_listings(*jobs, UNENROLLED) == dict.fromkeys(("waits", "a"), "namespace_not_enrolled")


@pytest.mark.parametrize(("others", "state"), [([UNENROLLED], "namespace_not_enrolled"), ([], "local_queue_missing")])
def test_a_pod_with_kueues_gate_is_listed_although_it_names_no_queue(others, state):
    assert both_listings(stored("Pod", "a", spec=pod_spec() | GATED), *others) == {"a": state}


@pytest.mark.parametrize(
    ("gates", "program"), [("example.org/a, gatehouse.kueue/dispatch", "ansible"), ("example.org/a", "kubectl")]
)
def test_only_gated_job_opens_its_gate(gates, program):
    gated = workload("a")
    gated["metadata"]["annotations"] = {"kueue.x-k8s.io/admission-gated-by": gates}
    (work,) = census(queued("Job", "a", spec={"suspend": True}), gated)
    assert (work.cause, work.finding.command.split()[0]) == (Cause.GATED, program)


def test_a_service_at_zero_is_left_for_a_drain_and_waits_for_nothing():
    parked = queued("StatefulSet", "a", spec={"replicas": 0, "template": {"spec": pod_spec()}})
    on_hold = workload("a", kind="StatefulSet")
    on_hold["status"]["conditions"] = [{"type": "QuotaReserved", "status": "False", "reason": "OnHold"}]
    assert both_listings(parked) == both_listings(parked, on_hold) == {"a": "no_workload"}


def test_a_parent_stands_for_its_children():
    child = queued("Job", "child", owners=[("JobSet", "set")])
    assert [*map(str, census(queued("JobSet", "set"), child))] == ["JobSet team/set"]


def test_a_deployments_pod_is_a_service_that_goes_with_the_deployment():
    pod = stored("Pod", "web-5d4-x", labels=MANAGED | {"pod-template-hash": "5d4"}, owners=[("ReplicaSet", "web-5d4")])
    work = census(queued("Deployment", "web"), pod, workload("web-5d4-x", *RUNS, kind="Pod"))
    (finding,) = remaining_findings(work)
    assert [(str(each), each.state) for each in work] == [("Deployment team/web", "running")]
    assert finding.code == "service"
    assert finding.next.endswith("&& kubectl rollout restart deployment/web --namespace team")
    (elsewhere,) = remaining_findings([each._replace(namespace=NamespaceInfo()) for each in work])
    assert elsewhere.next == (
        "delete it with: ansible localhost -c local -m gatehouse.kueue.jobs "
        "-a 'action=delete select={{kueue_jobs_select}}' -e '{kueue_jobs_select: {ids: [team/web]}}'"
    )


def test_a_finding_stays_short_and_says_that_it_is_cut():
    (finding,) = remaining_findings(census(*(workload(f"job-{number}") for number in range(5000))))
    assert len(str(finding)) < 600
    assert "and 4994 more" in finding.what
    assert finding.next.endswith("and likewise the rest")


@pytest.mark.parametrize(("at", "codes"), [("2026-03-02T11:59:59Z", ["newer_than_rollback"]), (NOON, [])])
def test_work_is_newer_only_than_its_own_deployments_rollback(at, codes):
    records = [
        DeploymentRecord("staging", rollback=Rollback("rb-1", at, "")),
        DeploymentRecord("dev", rollback=Rollback("rb-2", "2001-01-01T00:00:00Z", "")),
    ]
    assert [finding.code for finding in source_findings(records, census(queued("Job", "a")))] == codes


@pytest.mark.parametrize(
    ("phase", "container", "cause", "words"),
    [
        ("Running", {"state": {"running": {"startedAt": NOON}}}, None, ""),
        ("Pending", {"state": {"waiting": {"reason": "ImagePullBackOff"}}}, Cause.NOT_STARTING, "ImagePullBackOff"),
        ("Pending", {"state": {"waiting": {"reason": "ContainerCreating"}}}, Cause.NOT_STARTING, "has not run for"),
        ("Running", {"state": {"terminated": {"exitCode": 3}}, "restartCount": 1}, Cause.NOT_STARTING, "code 3"),
        ("Failed", {"state": {"terminated": {"exitCode": 1, "reason": "Error"}}}, Cause.STARTING, "Its last Pod"),
    ],
)
def test_admitted_work_is_followed_to_its_pod(phase, container, cause, words):
    pod = its_pod({"phase": phase, "containerStatuses": [{"name": "main"} | container]})
    (work,) = census(queued("Job", "a"), workload("a", *RUNS), pod)
    assert (work.cause, words in (work.finding.what if work.finding else "")) == (cause, True)


def test_a_drain_watches_the_smallest_that_waits_and_what_stays_longest():
    waiting = [workload(f"job-{number}", cpu="2", priority=number) for number in range(100)]
    watched = worth_watching(
        census(*waiting, workload("small", priority=500), workload("database", *RUNS, kind="StatefulSet"))
    )

    assert [each.name for each in watched[:4]] == ["of-small", "of-database", "of-job-0", "of-job-1"]
    assert len(watched) == MOST_WATCHED
    assert Cursor(**json.loads(json.dumps(asdict(Cursor(0, watched))))).watched == watched


@pytest.mark.parametrize(
    ("reserved", "spec", "has_room"), [("3", {}, True), ("3001m", {}, False), ("0", {"stopPolicy": "Hold"}, False)]
)
def test_room_is_quota_less_reservations_in_an_open_queue(reserved, spec, has_room):
    queue = cluster_queue(RUNNERS, {"any": {"cpu": 4, "memory": "8Gi"}}, {"any": {"cpu": reserved}}, **spec)
    assert should_start(ClusterQueue.from_json(queue), Workload.of(workload("a"))) is has_room


@pytest.mark.parametrize(("is_active", "conditions"), [(False, ()), (True, ("QuotaReserved",)), (True, ("Finished",))])
def test_only_waiting_work_in_an_active_queue_should_start(is_active, conditions):
    queue = cluster_queue(RUNNERS, {"any": {"cpu": 4, "memory": "8Gi"}})
    queue["status"]["conditions"][0]["status"] = str(is_active)
    assert not should_start(ClusterQueue.from_json(queue), Workload.of(workload("a", *conditions)))
