"""What is read of a job or a Pod: whose it is, whether it runs, and whether quota pays for it."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.causes import Cause, cause_result, unknown_cause
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.demand import estimated_demand
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.jobs import (
    GenericJob,
    is_part_of_a_job,
    names_a_queue,
    schedulers_words,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import KINDS
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.metrics import (
    WORK_NAMESPACE,
    among,
    equal_to,
    with_work_namespace,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.outside_quota import QuotaHolders, RunningPod
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pairing import paired
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.charge import KueueRules
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.containers import pod_trouble
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.priorities import class_obstacle
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Owner, Workload

from tests.support.manifests import PRIORITY, QUEUE, pod_spec
from tests.support.stored import NOON, queued, stored, workload

GROUP, TEMPLATE = "kueue.x-k8s.io/pod-group-name", {"template": {"spec": pod_spec("1")}}


def read(raw):
    return GenericJob.of(KINDS[raw["kind"]], raw)


def test_all_that_is_read_of_a_job():
    annotations = {
        "kueue.x-k8s.io/job-min-parallelism": "2",
        "kueue.x-k8s.io/prebuilt-workload-name": "made",
        GROUP: "g",
    }
    spec = {"template": {"spec": pod_spec("1") | {"priorityClassName": "pods"}}, "parallelism": 5, "suspend": True}
    job = read(queued("Job", "a", labels={PRIORITY: "high"}, annotations=annotations, spec=spec))
    assert (job.local_queue, job.priority_class, job.pod_priority_class) == ("default", "high", "pods")
    assert (job.is_suspended, job.pod_count, job.pod_group, job.prebuilt_workload) == (True, 5, None, "made")
    assert (job.created, str(job), job.template_hash, job.pod_group_size) == (NOON, "Job team/a", "", 0)
    assert as_strings(estimated_demand(job.outline).least.requests) == {"cpu": "2", "memory": "128Mi"}


def test_a_workload_alone_tells_little_of_its_job():
    job = GenericJob.owning(Workload.of(workload("a")))
    assert job[:7] == ("Job", "team", "a", "a", NOON, (), "default")
    assert {field: value for field, value in job._asdict().items() if value is not None}.items() >= {
        "is_suspended": False,
        "template_hash": "",
        "pod_group_size": 0,
        "has_all_pods_ready": False,
        "runs_in_full": False,
    }.items()
    assert {
        job.priority_class,
        job.pod_priority_class,
        job.finalizing_since,
        job.pod_group,
        job.pod_count,
        job.prebuilt_workload,
    } == {None}


@pytest.mark.parametrize(("finalizers", "since"), [(["kueue.x-k8s.io/managed"], NOON), (["example.org/other"], None)])
def test_a_pod_of_a_group_that_is_being_deleted(finalizers, since):
    annotations = {GROUP: "g", "kueue.x-k8s.io/pod-group-total-count": "3"}
    pod = read(
        stored("Pod", "a", spec=pod_spec(), annotations=annotations, finalizers=finalizers, deletionTimestamp=NOON)
    )
    assert (pod.pod_group, pod.pod_group_size, pod.finalizing_since) == ("g", 3, since)


def test_a_statefulset_in_a_group_has_the_labels_of_its_pods():
    template = {"metadata": {"labels": {GROUP: "g", QUEUE: "q"}}, "spec": pod_spec()}
    raw = stored("StatefulSet", "a", spec={"template": template})
    assert (read(raw).pod_group, read(raw).local_queue, names_a_queue(raw)) == ("g", "q", True)


@pytest.mark.parametrize(
    ("kind", "spec", "status", "are_ready", "in_full"),
    [
        ("Job", {"parallelism": 2}, {"ready": 2, "active": 2}, True, True),
        ("Job", {"parallelism": 2}, {"ready": 1, "active": 2}, False, False),
        ("Job", {"parallelism": 2}, {"ready": 1, "active": 1}, True, False),
        ("Job", {"parallelism": 2}, {"ready": 1, "active": 1, "succeeded": 1}, True, True),
        ("Job", {"parallelism": 2}, {"active": 0, "succeeded": 2}, False, False),
        ("Job", {"suspend": True}, {"ready": 1}, False, False),
        ("StatefulSet", {"replicas": 2}, {"readyReplicas": 2}, True, True),
        ("StatefulSet", {"replicas": 2}, {"readyReplicas": 1}, False, False),
    ],
)
def test_whether_a_job_runs_in_full(kind, spec, status, are_ready, in_full):
    job = read(stored(kind, "a", spec=TEMPLATE | spec, status=status))
    assert (job.has_all_pods_ready, job.runs_in_full) == (are_ready, in_full)


@pytest.mark.parametrize(
    ("owners", "labels", "source", "maker"),
    [
        ([], {}, ("Pod", "a"), ("Pod", "a")),
        ([("Job", "train")], {}, ("Pod", "a"), ("Job", "train")),
        ([("StatefulSet", "db")], {"pod-template-hash": "x"}, ("StatefulSet", "db"), ("StatefulSet", "db")),
        ([("ReplicaSet", "web-x")], {"pod-template-hash": "x"}, ("Deployment", "web"), ("Deployment", "web")),
        ([("ReplicaSet", "web-x")], {}, ("ReplicaSet", "web-x"), ("ReplicaSet", "web-x")),
    ],
)
def test_whose_a_pod_is(owners, labels, source, maker):
    pod = read(stored("Pod", "a", spec=pod_spec(), owners=owners, labels=labels))
    assert (pod.source, pod.maker) == (source, maker)


def test_what_the_scheduler_says_is_cut_before_its_word_on_preemption():
    said = {"type": "PodScheduled", "message": "0/3 nodes are available. preemption: not helpful"}
    assert [schedulers_words({"status": {"conditions": each}}) for each in ([said], [])] == [
        "0/3 nodes are available.",
        "",
    ]


PART = {"kueue.x-k8s.io/podset": "main"}


@pytest.mark.parametrize(
    ("owners", "above", "labels", "is_outside"),
    [
        ([], [], {}, True),
        ([], [], {"kueue.x-k8s.io/managed": "true"}, False),
        ([("Job", "paid")], [], {}, False),
        ([("Job", "waits")], [], PART, True),
        ([("Pod", "driver")], [], PART, False),
        ([("Pod", "driver")], [], {}, True),
        ([("Job", "child")], [("Job", "paid")], {}, True),
        ([("Job", "child")], [("Job", "paid")], PART, False),
        ([("Job", "paid")], [("Pod", "maker")], {}, True),
    ],
)
def test_which_pods_run_outside_the_quota(owners, above, labels, is_outside):
    holders = QuotaHolders(lambda own: [*own, *(Owner(kind, name, name) for kind, name in above)])
    for each in (workload("paid", "QuotaReserved"), workload("waits")):
        holders.see_workload(Workload.of(each))
    raw = stored(
        "Pod", "a", spec=pod_spec() | {"nodeName": "n", "restartPolicy": "Always"}, owners=owners, labels=labels
    )
    pod = RunningPod.of(raw, KueueRules())
    assert (holders.is_outside_quota(pod), pod.never_ends, is_part_of_a_job(raw)) == (is_outside, True, labels == PART)
    assert as_strings(pod.charge) == raw["spec"]["containers"][0]["resources"]["requests"]


@pytest.mark.parametrize(
    ("spec", "more"),
    [({}, {}), ({"nodeName": "n"}, {"status": {"phase": "Failed"}}), ({"nodeName": "n"}, {"deletionTimestamp": NOON})],
)
def test_a_pod_without_a_node_or_at_its_end_takes_no_room(spec, more):
    assert RunningPod.of(stored("Pod", "a", spec=pod_spec() | spec, **more), KueueRules()) is None


def container(restarts=0, **state):
    return {"containerStatuses": [{"name": "main", "state": state, "restartCount": restarts}]}


@pytest.mark.parametrize(
    ("phase", "status", "trouble"),
    [
        ("Running", container(running={"startedAt": NOON}), None),
        ("Pending", container(running={"startedAt": NOON}), None),
        ("Running", container(1, terminated={"exitCode": 0}), None),
        ("Running", container(0, terminated={"exitCode": 1}), None),
        ("Pending", {}, ("Pending", "is in Pending", False)),
        (
            "Pending",
            container(waiting={"reason": "ContainerCreating"}),
            ("ContainerCreating", "is in ContainerCreating", False),
        ),
        (
            "Pending",
            container(waiting={"reason": "PodInitializing"}),
            ("PodInitializing", "is in PodInitializing", False),
        ),
        (
            "Pending",
            {
                "initContainerStatuses": container(waiting={"reason": "ErrImagePull", "message": "no"})[
                    "containerStatuses"
                ]
            },
            ("ErrImagePull", "fails (ErrImagePull): container main is waiting: ErrImagePull no", True),
        ),
        (
            "Running",
            container(1, terminated={"exitCode": 2}),
            ("CrashLoopBackOff", "fails (CrashLoopBackOff): container main exited with code 2", True),
        ),
        (
            "Failed",
            container(terminated={"exitCode": 1, "reason": "Error", "message": "y" + "x" * 400}),
            ("Error", f"fails (Error): container main exited with code 1: {'x' * 400}", True),
        ),
        (
            "Failed",
            container(terminated={"exitCode": 1}) | {"reason": "Evicted"},
            ("Evicted", "fails (Evicted): container main exited with code 1", True),
        ),
        ("Failed", {"reason": "OutOfcpu", "message": "full"}, ("OutOfcpu", "has failed (OutOfcpu) full", True)),
        ("Failed", {}, ("Failed", "has failed (Failed)", True)),
        ("Failed", {"conditions": [{"type": "Ready", "status": "True"}]}, None),
    ],
)
def test_why_a_pod_with_a_node_does_not_run(phase, status, trouble):
    assert pod_trouble({"status": status | {"phase": phase}}) == trouble


@pytest.mark.parametrize(
    ("finding", "result", "is_users"),
    [
        (None, [None, False, None, None, None], False),
        (Cause.NEW.because("new", "wait"), ["waiting_for_quota", False, "new", "wait", None], False),
        (Cause.IDLE.because("idle", "unlabel"), [None, True, "idle", "unlabel", None], False),
        (Cause.EXCEEDS_BUDGET.because("big", "cut", "run"), ["exceeds_budget", True, "big", "cut", "run"], True),
        (
            unknown_cause(OSError("No.")),
            ["unknown", True, "Why it waits could not be worked out. No.", "mend that, and ask again", None],
            False,
        ),
    ],
)
def test_a_cause_as_it_is_published(finding, result, is_users):
    assert cause_result(finding) == dict(zip(("cause", "fault", "why", "next", "command"), result, strict=True))
    assert bool(finding and finding.is_users) is is_users


def test_names_stay_text_in_promql():
    assert equal_to({"a": 'é"}', "b": "x"}) == ('a="é\\"}"', 'b="x"')
    assert among("queue", ["a.b", "c-d|e"]) == r'queue=~"a\\.b|c-d\\|e"'


def test_a_namespace_that_prometheus_renamed_wins_over_the_targets():
    inner = f'label_replace(up, "{WORK_NAMESPACE}", "$1", "namespace", "(.+)")'
    outer = f'label_replace({inner}, "{WORK_NAMESPACE}", "$1", "exported_namespace", "(.+)")'
    assert with_work_namespace("up") == outer


@pytest.mark.parametrize(
    ("is_suspended", "labels", "its_workload", "words"),
    [
        (True, {}, None, None),
        (True, {}, workload("a"), None),
        (False, {}, None, "holds quota and has no class"),
        (True, {}, workload("a", "QuotaReserved"), "holds quota and has no class"),
        (False, {PRIORITY: "low"}, workload("a", "QuotaReserved"), None),
        (True, {}, workload("a", priorityClassRef={"kind": "PriorityClass", "name": "p"}), "its Pods' PriorityClass p"),
    ],
)
def test_when_a_job_cannot_take_another_class(is_suspended, labels, its_workload, words):
    job = read(queued("Job", "a", labels=labels, spec=TEMPLATE | {"suspend": is_suspended}))
    obstacle = class_obstacle(job, its_workload and Workload.of(its_workload))
    assert words in obstacle if words else obstacle is None


def test_a_job_that_owns_a_workload_beside_another_is_listed_once():
    jobs, shared = (
        [read(queued("Job", name, spec=TEMPLATE)) for name in "ab"],
        Workload.of(workload("a", members=["b"])),
    )
    assert [(job.name, each) for job, each in paired(jobs, [shared], list)] == [("a", shared)]
