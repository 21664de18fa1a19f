"""What a Workload says of its work: what it needs, what it holds, and how far it has come."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.demand import estimated_demand
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Workload, once_each

from tests.support.scheduling import pod_set
from tests.support.stored import NOON, stored

LATER = "2026-03-02T13:00:00Z"
ELASTIC = {"kueue.x-k8s.io/elastic-job": "true"}


def condition(kind, status="True", at=LATER, **more):
    return {"type": kind, "status": status, "lastTransitionTime": at} | more


def raw(*conditions, name="w", pods=8, admitted=None, spec=None, status=None, owners=(("Job", "train"),), **metadata):
    """With `admitted`, Kueue has given it that many Pods of one CPU."""
    status = {"conditions": [*conditions]} | (status or {})
    if admitted is not None:
        given = {"name": "main", "count": admitted, "flavors": {"cpu": "f"}, "resourceUsage": {"cpu": admitted}}
        status["admission"] = {"clusterQueue": "q", "podSetAssignments": [given]}
        status["conditions"] = [condition("QuotaReserved"), condition("Admitted"), *conditions]
    spec = {"queueName": "default", "podSets": [pod_set(1, pods)]} | (spec or {})
    return stored("Workload", name, owners=owners, spec=spec, status=status, **metadata)


def cpus(amounts):
    return as_strings(amounts).get("cpu")


@pytest.mark.parametrize(
    ("pods", "admitted", "finished", "holds", "needs", "pod_count"),
    [
        (8, 8, 0, "8", "8", 8),
        (8, 8, 6, "2", "2", 8),
        (8, 8, 9, "0", None, 8),
        (8, 2, 6, "2", "2", 2),
        (20, 6, 3, "6", "17", 6),
        (3, 8, 0, "3", "3", 3),
        (8, None, 6, "2", "2", 2),
    ],
    ids=["whole", "some finished", "all finished", "admitted again", "partial", "scaled down", "waiting"],
)
def test_finished_pods_take_no_quota(pods, admitted, finished, holds, needs, pod_count):
    stale = [{"name": "main", "resources": {"cpu": pods}}]
    reclaimable = {"reclaimablePods": [{"name": "main", "count": finished}]} if finished else {}
    found = Workload.of(raw(pods=pods, admitted=admitted, status=reclaimable | {"resourceRequests": stale}))
    assert (cpus(found.requests), cpus(estimated_demand(found.outline).requests)) == (holds, needs)
    assert found.pod_count == pod_count


@pytest.mark.parametrize(
    ("annotations", "pod", "needs"), [({}, {}, "5"), (ELASTIC, {}, "8"), (ELASTIC, {"resourceClaims": []}, "5")]
)
def test_the_charge_that_kueue_wrote_counts_unless_the_size_can_have_changed(annotations, pod, needs):
    status = {"resourceRequests": [{"name": "main", "resources": {"cpu": 5}}]}
    found = Workload.of(raw(spec={"podSets": [pod_set(1, 8, pod)]}, status=status, annotations=annotations))
    assert cpus(found.requests) == needs


def slices(old, new, *conditions):
    replaces = ELASTIC | {"kueue.x-k8s.io/workload-slice-replacement-for": "team/old"}
    return [
        raw(name="new", pods=5, admitted=new, annotations=replaces),
        raw(*conditions, name="old", pods=2, admitted=old, annotations=ELASTIC),
    ]


def test_an_elastic_job_that_grows_is_one_piece_of_work_which_lacks_the_difference():
    (found,) = once_each(slices(2, None))
    (lacking,) = estimated_demand(found.lacking.outline).pod_sets
    assert (found.name, found.growth.name, cpus(found.requests), found.counts) == ("old", "new", "2", (1, 1, 1))
    assert (found.lacking.name, cpus(lacking.requests), lacking.count, lacking.only_flavors) == ("new", "3", 3, ("f",))


@pytest.mark.parametrize(
    ("family", "names"),
    [(slices(2, 5), ["new"]), (slices(None, None), ["new"]), (slices(2, 5, condition("Finished")), ["old", "new"])],
    ids=["just grown", "evicted", "replaced"],
)
def test_the_newest_workload_stands_for_an_elastic_job_that_does_not_wait_to_grow(family, names):
    assert [(each.name, each.lacking) for each in once_each(family)] == [(name, None) for name in names]


def test_all_that_is_read_of_a_workload():
    pods = [pod_set(1, 2, {"terminationGracePeriodSeconds": 5}), pod_set({"memory": "1Gi"}) | {"name": "other"}]
    pods[0]["template"]["spec"]["containers"][0]["image"] = "trainer"
    spec = {"podSets": pods, "priority": 7, "maximumExecutionTimeSeconds": 100, "active": False}
    spec["priorityClassRef"] = {"kind": "PriorityClass", "name": "urgent"}
    checks = [{"name": "nodes", "state": "Pending", "message": "soon"}, {"name": "done", "state": "Ready"}]
    status = {"accumulatedPastExecutionTimeSeconds": 30, "clusterName": "far", "admissionChecks": checks}
    status |= {"requeueState": {"requeueAt": NOON}, "schedulingStats": {"evictions": [{"count": 1}]}}
    gated = {"kueue.x-k8s.io/admission-gated-by": "example.org/gate"}

    found = Workload.of(raw(admitted=2, spec=spec, status=status, annotations=gated))

    assert (found.namespace, found.local_queue, found.turn) == ("team", "default", (-7, NOON, "w"))
    assert (found.priority_class, found.has_pod_priority, found.gates) == ("urgent", True, "example.org/gate")
    assert (found.running, found.runs_elsewhere, found.has_run) == ((("trainer", ""), 30, 70, False), True, True)
    assert (found.requeue_at, found.backs_off, found.evictions, found.is_active) == (
        NOON,
        False,
        ({"count": 1},),
        False,
    )
    assert found.checks == (("nodes", "Pending", "soon"), ("done", "Ready", ""))
    assert (found.awaits("nodes"), found.awaits("done")) == (True, False)
    assert (found.reserved_in, found.reservation.at, found.reservation.flavors) == ("q", LATER, ("f",))
    assert (found.admitted_at, found.stopped_at, [*map(str, found.size)]) == (LATER, None, ["2", "0"])


def test_the_defaults_of_a_workload():
    found = Workload.of(stored("Workload", "w", spec={"podSets": []}))
    assert (found.local_queue, found.priority, found.priority_class, found.gates) == ("", 0, None, "")
    assert (found.running, found.owner, found.counts) == (((), 30, None, False), ("Workload", "w", "w"), (1, 0, 0))
    assert not any((found.has_run, found.runs_elsewhere, found.has_pod_priority, found.is_variant, found.awaits("x")))
    assert (found.quota_message, found.eviction_message, found.telling_condition, found.preemption) == (
        "",
        "",
        {},
        None,
    )


@pytest.mark.parametrize(
    ("reason", "status", "queued_at"),
    [
        ("PodsReadyTimeout", "True", LATER),
        ("AdmissionCheck", "True", LATER),
        ("Preempted", "True", NOON),
        ("AdmissionCheck", "False", NOON),
    ],
)
def test_two_kinds_of_eviction_send_work_to_the_back(reason, status, queued_at):
    found = Workload.of(raw(condition("Evicted", status, reason=reason), spec={"priority": 7}))
    assert found.turn == (-7, queued_at, "w")


@pytest.mark.parametrize(
    ("reason", "message", "is_rejected"),
    [
        ("Inadmissible", "bad claim", True),
        ("Pending", "insufficient quota", False),
        ("Inadmissible", "LocalQueue x doesn't exist", False),
        ("Misconfigured", "workload namespace doesn't match", False),
    ],
)
def test_a_refusal_counts_only_if_it_is_about_the_work(reason, message, is_rejected):
    found = Workload.of(raw(condition("QuotaReserved", "False", reason=reason, message=message)))
    assert (found.rejection, found.quota_message) == (message if is_rejected else None, message)


@pytest.mark.parametrize(
    ("conditions", "telling"),
    [
        ([condition("Admitted", at=NOON), condition("PodsReady")], "Admitted"),
        ([condition("Evicted"), condition("QuotaReserved", "False", at=NOON)], "Evicted"),
        ([condition("Evicted"), condition("Requeued")], "Requeued"),
        (
            [condition("QuotaReserved", "False", at=NOON), condition("Admitted", "False", reason="NoReservation")],
            "QuotaReserved",
        ),
    ],
)
def test_the_condition_that_says_most(conditions, telling):
    assert Workload.of(raw(*conditions)).telling_condition["type"] == telling


@pytest.mark.parametrize(
    ("conditions", "run"),
    [
        ([condition("Admitted", at=NOON), condition("Finished", reason="Succeeded")], (NOON, LATER)),
        ([condition("Admitted", at=NOON), condition("Finished", reason="Failed")], (NOON, LATER)),
        ([condition("Admitted", at=NOON), condition("Finished", reason="OutOfSync")], None),
        ([condition("Finished", reason="Failed")], None),
        ([condition("Admitted")], None),
    ],
)
def test_only_a_run_to_its_own_end_counts_as_like_work(conditions, run):
    assert Workload.of(raw(*conditions)).whole_run == run


@pytest.mark.parametrize(("status", "stopped_at"), [({"accumulatedPastExecutionTimeSeconds": 0}, LATER), ({}, None)])
def test_when_a_run_stopped(status, stopped_at):
    assert Workload.of(raw(condition("Admitted", "False"), status=status)).stopped_at == stopped_at


@pytest.mark.parametrize(
    ("path", "queue"), [("; preemptor path: /all/red; preemptee path: /all/blue", "red"), ("", None)]
)
def test_who_preempted_it(path, queue):
    message = f"Preempted to accommodate a workload (UID: abc, JobUID: x) due to reclamation within the cohort{path}"
    found = Workload.of(raw(condition("Evicted", message=message))).preemption
    assert found == ("abc", queue, "reclamation within the cohort", LATER)


@pytest.mark.parametrize(
    ("owners", "owner"), [([("Pod", "a"), ("StatefulSet", "b")], "b"), ([("Pod", "a"), ("Pod", "b")], "a")]
)
def test_a_statefulset_goes_before_its_pods(owners, owner):
    assert Workload.of(raw(owners=owners)).owner.name == owner


@pytest.mark.parametrize(
    ("found", "is_waiting"),
    [
        (raw(), True),
        (raw(admitted=8), False),
        (raw(condition("Finished")), False),
        (raw(spec={"active": False}), False),
        (raw(annotations={"kueue.x-k8s.io/admission-gated-by": "example.org/gate"}), False),
        (raw(condition("QuotaReserved", "False", reason="OnHold")), False),
        (raw(condition("Evicted", reason="DeactivatedDueToMaximumExecutionTimeExceeded", message="late")), False),
    ],
)
def test_which_workloads_wait_in_their_queue(found, is_waiting):
    assert Workload.of(found).is_waiting is is_waiting


def test_a_pod_set_without_a_count_has_one_pod():
    pods = {"podSets": [{key: value for key, value in pod_set(1).items() if key != "count"}]}
    plain, finished = (
        Workload.of(raw(admitted=2, spec=pods, status=each)) for each in ({}, {"reclaimablePods": [{"name": "main"}]})
    )
    assert (plain.pod_count, cpus(estimated_demand(plain.outline).requests), cpus(finished.requests)) == (1, "1", "0")


@pytest.mark.parametrize("is_active", [True, False])
def test_a_change_compares_the_activity_and_priority_that_were_read(is_active):
    spec = {"active": is_active, "priority": 7}
    identity = {"name": "w", "namespace": "team", "uid": "w", "resourceVersion": "12"}
    found = Workload.of(raw(spec=spec, resourceVersion="12", annotations={"held": "by me"}))
    annotations = {} if is_active else {"held": "by me"}
    assert found.as_read == {"metadata": identity | {"annotations": annotations}, "spec": spec}
