"""What is read from Kueue's own objects: queues, the objects that they name, and the controller."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    LOCAL_QUEUE,
    MULTI_KUEUE_CLUSTER,
    MULTI_KUEUE_CONFIG,
    RESOURCE_FLAVOR,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue import chart
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import (
    ClusterQueue,
    activity_obstacle,
    concurrent_admission,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cohorts import Cohort, sharing_faults
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.flavors import flavors_among
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.health import (
    ControllerPod,
    restart_request,
    rollout_obstacle,
    version_of,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.local_queue import LocalQueue, LocalQueues
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.objects import (
    dependencies,
    references,
    upgraded_spec,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.placement import Placement, Taint

from tests.support.ansible import CHECKOUT
from tests.support.scheduling import group, limited, queue, queue_model
from tests.support.stored import NOON, stored
from tests.support.teams import quotas

CHECKED = {"admissionChecksStrategy": {"admissionChecks": [{"name": "nodes"}]}}


def read(raw):
    return ClusterQueue.from_json(raw | {"metadata": {"name": "q"}})


@pytest.mark.parametrize(
    ("kind", "older", "newer"),
    [
        (CLUSTER_QUEUE, {"cohort": "all", "admissionChecks": ["nodes"]}, {"cohortName": "all"} | CHECKED),
        (CLUSTER_QUEUE, {"cohortName": "all", "admissionChecks": "nodes"}, {"cohortName": "all"} | CHECKED),
        (
            CLUSTER_QUEUE,
            {"flavorFungibility": {"a": "Borrow", "b": "Preempt", "c": "TryNextFlavor"}},
            {
                "cohortName": None,
                "flavorFungibility": {"a": "MayStopSearch", "b": "MayStopSearch", "c": "TryNextFlavor"},
            },
        ),
        (COHORT, {"parent": "top"}, {"parentName": "top"}),
        (COHORT, {"parentName": "top"}, {"parentName": "top"}),
        (ADMISSION_CHECK, {"controllerName": "x", "retryDelayMinutes": 15}, {"controllerName": "x"}),
        (
            MULTI_KUEUE_CLUSTER,
            {"kubeConfig": 1, "clusterProfileRef": 2},
            {"clusterSource": {"kubeConfig": 1, "clusterProfileRef": 2}},
        ),
        (LOCAL_QUEUE, {"clusterQueue": "q"}, {"clusterQueue": "q"}),
    ],
)
def test_a_spec_of_an_older_api_is_upgraded(kind, older, newer):
    assert upgraded_spec(kind, older) == newer


@pytest.mark.parametrize(
    ("kind", "spec", "needed", "named"),
    [
        (
            CLUSTER_QUEUE,
            queue(1, "all", **CHECKED)["spec"],
            ["AdmissionCheck nodes", "ResourceFlavor f"],
            ["Cohort all"],
        ),
        (LOCAL_QUEUE, {"clusterQueue": "q"}, ["ClusterQueue q"], []),
        (RESOURCE_FLAVOR, {"topologyName": "racks"}, ["Topology racks"], []),
        (RESOURCE_FLAVOR, {}, [], []),
        (COHORT, {"parentName": "top", "resourceGroups": [group(f=1)]}, [], ["Cohort top", "ResourceFlavor f"]),
        (ADMISSION_CHECK, {"parameters": {"kind": "MultiKueueConfig", "name": "all"}}, [], ["MultiKueueConfig all"]),
        (MULTI_KUEUE_CONFIG, {"clusters": ["far"]}, [], ["MultiKueueCluster far"]),
    ],
)
def test_what_an_object_needs_and_what_else_it_names(kind, spec, needed, named):
    obj = stored(kind.kind, "x", spec=spec)
    assert sorted(map(str, references(kind, obj))) == needed
    assert sorted(map(str, dependencies(kind, obj))) == sorted(needed + named)


@pytest.mark.parametrize(
    ("active", "spec", "obstacle"),
    [
        (None, {}, "ClusterQueue q does not exist"),
        ({"status": "True", "observedGeneration": 0}, {}, "Kueue has not yet seen ClusterQueue q"),
        ({"status": "True"}, {}, None),
        ({"status": "False", "reason": "Stopped"}, {"stopPolicy": "Hold"}, None),
        (
            {"status": "False", "reason": "Stopped", "message": "held"},
            {"stopPolicy": "None"},
            "ClusterQueue q is not active: held",
        ),
        (
            {"status": "False", "message": "no flavor"},
            {"stopPolicy": "Hold"},
            "ClusterQueue q is not active: no flavor",
        ),
    ],
)
def test_a_queue_must_be_active_or_stopped_on_purpose(active, spec, obstacle):
    status = {"conditions": [{"type": "Active", "observedGeneration": 1} | (active or {})]}
    assert read({"status": status}).activity == (active or {}).get("message", "Kueue has not looked at it yet")
    assert activity_obstacle("q", active and stored("ClusterQueue", "q", spec=spec, status=status)) == obstacle


@pytest.mark.parametrize(
    ("policy", "counts", "miscounts"),
    [(None, (1, 2, 1), False), ({}, (0, 2, 2), False), ({}, (1, 2, 2), True), ({}, (0, 2, 1), True)],
)
def test_concurrent_admission_counts_variants(policy, counts, miscounts):
    status = dict(zip(("pendingWorkloads", "reservingWorkloads", "admittedWorkloads"), counts, strict=True))
    found = read(queue(1, concurrentAdmissionPolicy=policy) | {"status": status})
    assert (found.counts, found.counts.plus((1, 1, 1)), found.miscounts) == (
        counts,
        tuple(n + 1 for n in counts),
        miscounts,
    )


def test_the_policy_of_concurrent_admission_is_read_as_it_is_written():
    found = read(queue(1, concurrentAdmissionPolicy=concurrent_admission("TryPreferredFlavors", "spot")))
    assert (found.migration_mode, found.last_acceptable_flavor) == ("TryPreferredFlavors", "spot")
    assert concurrent_admission("Any") == {"migration": {"mode": "Any", "constraints": None}}


def test_the_defaults_of_a_queue_are_kueues():
    found = read({"status": {"conditions": [{"type": "Active", "status": "False"}]}})
    never = {"withinClusterQueue": "Never", "reclaimWithinCohort": "Never", "borrowWithinCohort": {"policy": "Never"}}
    assert (found.strategy, found.preemption, found.preempts, found.contested) == (
        "BestEffortFIFO",
        never,
        False,
        False,
    )
    assert (found.is_active, found.activity, found.selects({})) == (False, "Kueue has not looked at it yet", False)


@pytest.mark.parametrize(
    ("mine", "theirs", "figures"),
    [(1, 0, ["3", "9", "0", "0"]), (6, 1, ["0", "3", "2", "0"]), (1, 8, ["3", "1", "0", "2"])],
)
def test_what_is_free_available_borrowed_and_lent(mine, theirs, figures):
    found = queue_model(a=queue(4, "all", mine), b=queue(6, "all", theirs)).queues["a"]
    (quota,) = found.quotas
    assert [str(each["cpu"]) for each in (quota.free, quota.available, quota.borrowed, quota.lent)] == figures
    assert as_strings(found.most) == {"cpu": "10"}


@pytest.mark.parametrize(("cpu", "most"), [(4, "4"), (limited(4, borrowing=2), "6")])
def test_without_its_cohort_only_a_borrowing_limit_says_what_a_queue_can_get(cpu, most):
    assert as_strings(read(queue(cpu, "unread")).most) == {"cpu": most}


@pytest.mark.parametrize(
    ("groups", "options", "fault"),
    [
        ([group(f=limited(2, 1, 2))], {}, None),
        (
            [group(f=limited(2, 1))],
            {"has_parent": False},
            "it has a borrowing or lending limit, and no cohort. Add a cohort, or remove the limits.",
        ),
        (
            [group(f=limited(2, None, 3))],
            {"has_parent": False, "is_cohort": True},
            "it has a borrowing or lending limit, and no parent. Add a parent, or remove the limits.",
        ),
        (
            [group(f=limited(2, None, 3))],
            {},
            "its lending limit for cpu is 3, above its quota of 2. Lend no more than that.",
        ),
        ([group(f=1), quotas("f", seats=1)], {}, "the flavor f is given twice. Keep one."),
        ([group(f=1), group(g=1)], {}, "cpu is in two resource groups. Keep it in one."),
    ],
)
def test_what_kueues_webhook_would_refuse(groups, options, fault):
    found = sharing_faults(read(queue(groups)).groups, "q", **{"has_parent": True} | options)
    assert [*found] == ([f"q: {fault}"] if fault else [])


def local_queue(name, namespace, to, **active):
    status = {"conditions": [{"type": "Active"} | active], "pendingWorkloads": 2} if active else {}
    return stored("LocalQueue", name, namespace, spec={"clusterQueue": to}, status=status)


@pytest.mark.parametrize(
    ("active", "why"),
    [
        ({"status": "True", "message": "fine"}, None),
        ({"status": "False", "message": "held", "reason": "Stopped"}, "held"),
        ({"status": "False", "reason": "Stopped"}, "Stopped"),
        ({"status": "False"}, "Kueue gives no reason"),
    ],
)
def test_all_that_is_read_of_a_local_queue(active, why):
    assert LocalQueue.from_json(local_queue("in", "team", "q", **active)) == (
        "team",
        "in",
        "q",
        None,
        NOON,
        (2, 0, 0),
        True,
        why,
        (),
        None,
    )
    assert LocalQueue.from_json({}) == ("", "", "", None, None, (0, 0, 0), False, None, (), None)


def test_local_queues_before_and_after_a_change():
    before = LocalQueues(
        [local_queue("in", "b", "red"), local_queue("out", "a", "red"), local_queue("same", "a", "blue")]
    )
    after = before.after({("a", "out"): None, ("b", "in"): {"spec": {"clusterQueue": "blue"}}})
    assert (before.namespaces, [each.place for each in before.leading_to("red")]) == (
        ["a", "b"],
        [("b", "in"), ("a", "out")],
    )
    assert [each.place for each in after.leading_to("blue")] == [("a", "same"), ("b", "in")]
    assert [after.cluster_queue_of(*place) for place in (("a", "out"), ("b", "in"), ("b", None))] == [
        None,
        "blue",
        None,
    ]


def controller_pod(*, conditions=(), deleted=None, **container):
    status = {"containerStatuses": [{"name": "proxy", "ready": True}, {"name": "manager"} | container]}
    metadata = {"deletionTimestamp": deleted} if deleted else {}
    raw = stored(
        "Pod", "one", owners=[("ReplicaSet", "set")], status=status | {"conditions": [*conditions]}, **metadata
    )
    return ControllerPod.of(raw)


def crashing(waits_in, restarts, **ended):
    return {"state": {"waiting": {"reason": waits_in}}, "lastState": {"terminated": ended}, "restartCount": restarts}


@pytest.mark.parametrize(
    ("container", "trouble", "is_hopeless"),
    [
        ({"ready": True}, None, False),
        ({}, "is not ready yet", False),
        (
            {"conditions": [{"type": "PodScheduled", "status": "False", "message": "full"}]},
            "cannot be scheduled: full",
            False,
        ),
        (crashing("CrashLoopBackOff", 1, exitCode=1, message="bad\n key"), "exited with code 1: bad key", False),
        (crashing("CrashLoopBackOff", 2, exitCode=2), "exited with code 2", True),
        (crashing("CrashLoopBackOff", 2, reason="OOMKilled"), "was killed for lack of memory", True),
        (crashing("InvalidImageName", 0), "is waiting: InvalidImageName", True),
        (crashing("ErrImagePull", 0), "is waiting: ErrImagePull", False),
    ],
)
def test_why_a_pod_of_the_controller_is_not_ready(container, trouble, is_hopeless):
    pod = controller_pod(**container)
    assert (pod.trouble, pod.hopeless, pod.ready, pod.replica_set) == (trouble, is_hopeless, trouble is None, "set")
    assert (pod.restarts, pod.oom_killed) == (container.get("restartCount", 0), "memory" in (trouble or ""))


@pytest.mark.parametrize(
    ("replicas", "status", "pod", "obstacle"),
    [
        (1, {}, {"ready": True}, None),
        (0, {}, {"ready": True}, "the controller is scaled to 0"),
        (1, {}, {}, "Pod one is not ready yet"),
        (1, {}, {"deleted": NOON}, "old Pods are still there"),
        (1, {"replicas": 2}, {"ready": True}, "old Pods are still there"),
        (
            1,
            {"conditions": [{"type": "ReplicaFailure", "message": "quota"}]},
            {"ready": True},
            "its Pods cannot be created: quota",
        ),
        (1, {"observedGeneration": None}, {"ready": True}, "the Deployment's change has not been picked up yet"),
        (1, {"updatedReplicas": None}, {"ready": True}, "0 of 1 Pods are new, and not all are available"),
        (1, {"availableReplicas": None}, {"ready": True}, "1 of 1 Pods are new, and not all are available"),
    ],
)
def test_why_the_controller_has_not_rolled_out(replicas, status, pod, obstacle):
    done = dict.fromkeys(("observedGeneration", "updatedReplicas", "availableReplicas", "replicas"), 1)
    given = {key: value for key, value in (done | status).items() if value is not None}
    deployment = stored("Deployment", "kueue", spec={"replicas": replicas}, status=given)
    assert rollout_obstacle(deployment, [controller_pod(**pod)]) == obstacle


@pytest.mark.parametrize(
    ("labels", "image", "version"),
    [
        ({"app.kubernetes.io/version": "v0.19.2"}, "kueue:v0.1.0", "0.19.2"),
        ({}, "mirror:5000/kueue:v0.18.1@sha256:abc", "0.18.1"),
        ({}, "mirror:5000/kueue@sha256:abc", "unknown"),
    ],
)
def test_the_version_of_a_controller(labels, image, version):
    containers = [{"name": "proxy", "image": "proxy:v9"}, {"name": "manager", "image": image}]
    deployment = stored("Deployment", "kueue", labels=labels, spec={"template": {"spec": {"containers": containers}}})
    assert version_of(deployment) == version


def test_a_restart_is_asked_for_as_kubectl_does():
    assert [*restart_request()["spec"]["template"]["metadata"]["annotations"]] == ["kubectl.kubernetes.io/restartedAt"]


@pytest.mark.parametrize(("groups", "is_for_work"), [(["batch"], True), (["batch", "kueue.x-k8s.io"], False)])
def test_a_webhook_is_for_work_or_for_kueues_own_kinds(groups, is_for_work):
    assert chart.is_for_work({"rules": [{"apiGroups": groups}]}) is is_for_work


def test_a_queue_and_a_cohort_are_written_as_they_were_read():
    groups = [group(f=limited("4", "1", "2"))]
    checks = {"admissionChecks": [{"name": "nodes", "onFlavors": ["f"]}]}
    spec = {
        "resourceGroups": groups,
        "namespaceSelector": {},
        "cohortName": "all",
        "queueingStrategy": "StrictFIFO",
        "preemption": {"reclaimWithinCohort": "Any"},
        "admissionChecksStrategy": checks,
        "concurrentAdmissionPolicy": {"migration": {"mode": "RetainFirstAdmission"}},
        "stopPolicy": "Hold",
        "fairSharing": {"weight": 2},
    }
    found = read({"spec": spec})
    assert (found.spec(), found.other_spec) == (spec, {"fairSharing": {"weight": 2}})
    of_cohort = {"resourceGroups": groups, "parentName": "top", "fairSharing": {"weight": 2}}
    cohort = Cohort.from_json(stored("Cohort", "all", spec=of_cohort))
    assert (cohort.spec(), cohort.other_spec) == (of_cohort, {"fairSharing": {"weight": 2}})


def test_what_is_reserved_and_what_is_used_are_told_apart():
    raw = queue(4, usage=3)
    raw["status"]["flavorsUsage"] = [{"name": "f", "resources": [{"name": "cpu", "total": 1}]}]
    (quota,) = read(raw).quotas
    assert (as_strings(quota.reserved), as_strings(quota.used)) == ({"cpu": "3"}, {"cpu": "1"})


def test_a_queue_without_quota_spells_what_it_can_borrow_as_its_cohort_does():
    lender = Cohort.from_json(stored("Cohort", "all", spec={"resourceGroups": [quotas("f", memory="2Gi")]}))
    found = queue_model([lender], a=queue([quotas("f", memory=0)], "all")).queues["a"]
    assert as_strings(found.most) == {"memory": "2Gi"}


@pytest.mark.parametrize(("labels", "is_selected"), [({"team": "a"}, True), ({"team": "b"}, False), ({}, False)])
def test_a_queue_selects_namespaces_by_expressions_too(labels, is_selected):
    selector = {"matchExpressions": [{"key": "team", "operator": "In", "values": ["a"]}]}
    assert read(queue(1, namespaceSelector=selector)).selects(labels) is is_selected


def test_a_flavor_gives_its_pods_labels_and_tolerations_and_has_the_levels_of_its_topology():
    spec = {"nodeLabels": {"pool": "a"}, "tolerations": [{"key": "spot"}], "topologyName": "racks"}
    topologies = {"racks": {"spec": {"levels": [{"nodeLabel": "rack"}]}}}
    flavor = flavors_among([stored("ResourceFlavor", "f", spec=spec)], topologies)["f"]
    assert flavor.topology_levels == ("rack",)
    assert flavor.placement == Placement.from_json({"nodeSelector": {"pool": "a"}, "tolerations": [{"key": "spot"}]})
    assert flavor.placement.untolerated([Taint("spot", "", "NoSchedule")]) == []


def test_the_names_of_the_charts_objects_are_those_of_the_labs():
    templates = "\n".join(path.read_text() for path in (CHECKOUT / "lab/chart/templates").rglob("*.*"))
    names = (chart.DEPLOYMENT_NAME, chart.CONFIG_MAP_NAME, chart.CERTIFICATE_SECRET, chart.CONFIG_KEY)
    assert [
        name for name in (*names, chart.VISIBILITY_GROUP) if name.removeprefix(chart.RELEASE) not in templates
    ] == []
