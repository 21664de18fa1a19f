"""Work of each kind in each state: Kueue judges it, and every feature must say the same of it."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.patches import without_nulls
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import ClusterQueue

from tests.support.kinds import INTEGRATIONS, JOB_PODS, POD_GROUP, SERVICES, end_work, install_kinds, work_of
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE, kueue_object
from tests.support.observing import Observer
from tests.support.rest import Refusal

BUDGET = {"cpu": 4, "memory": "8Gi"}


class State(NamedTuple):
    millicores: int
    cause: str | None
    labels: dict = {}  # noqa: RUF012


# By the namespace that holds work in that state.
STATES = {
    "running": State(3000, None),
    "waiting": State(3000, "waiting_for_quota"),
    "huge": State(5000, "exceeds_budget"),
    "held": State(3000, "queue_held"),
    "lost": State(3000, "local_queue_missing", {QUEUE: "missing"}),
    "classless": State(3000, "priority_class_missing", {PRIORITY: "missing"}),
}
NAMESPACES = [*STATES, "ended"]
INVENTORY = {"integrations": INTEGRATIONS, "namespaces": [{"name": name, "role": "runner"} for name in NAMESPACES]}


@pytest.fixture(scope="module")
def lab(bare):
    install_kinds(bare)
    variables = {f"kueue_{name}": value for name, value in INVENTORY.items()}
    bare.ansible.playbook("rollout", "--limit", "staging", kueue_rollout_stage="install", **variables).succeeded()
    bare.ansible.playbook("enroll", "--limit", "staging", **variables).succeeded()
    bare.kubectl.patch("localqueue", "default", {"spec": {"stopPolicy": "Hold"}}, "held")
    return bare


@pytest.fixture
def cluster(lab):
    yield lab
    lab.kubectl("delete", ",".join(set(INTEGRATIONS) - {"Pod"}), "-A", "-l", QUEUE, "--wait=false")

    def is_empty():
        left = [each for each in lab.kubectl.items("pods,workloads") if each["metadata"]["namespace"] in NAMESPACES]
        for kind, metadata in ((each["kind"], each["metadata"]) for each in left):
            if "deletionTimestamp" in metadata:
                with suppress(Refusal):  # It may have gone meanwhile.
                    lab.kubectl.patch(kind, metadata["name"], {"metadata": {"finalizers": None}}, metadata["namespace"])
        lab.kubectl.delete(*left)
        return not left

    eventually(is_empty)


def create(cluster, kind, name, state):
    cluster.kubectl.create(*work_of(kind, name, state.millicores, {QUEUE: "default"} | state.labels))


def kueue_says(cluster, name, condition, status, words=""):
    def conditions():
        workloads = cluster.kubectl.items("workloads", name)
        return [each for workload in workloads for each in workload.get("status", {}).get("conditions", ())]

    wanted = (condition, status)
    eventually(
        lambda: any((each["type"], each["status"]) == wanted and words in each["message"] for each in conditions())
    )


def pods_run(cluster, name, count):
    eventually(lambda: [pod["status"]["phase"] for pod in cluster.kubectl.items("pods", name)] == ["Running"] * count)


def set_the_scene(cluster, kind):
    pod_count = {"Job": JOB_PODS, POD_GROUP: 2, "Pod": 1, "StatefulSet": 1, "Deployment": 1}.get(kind, 0)
    for name in ("running",) if kind in SERVICES else ("ended", "running"):
        create(cluster, kind, name, STATES["running"])
        kueue_says(cluster, name, "Admitted", "True")
        pods_run(cluster, name, pod_count)
        if name == "ended":
            end_work(cluster, kind, name)
            kueue_says(cluster, name, "Finished", "True")
    for name in ("classless", "waiting", "huge", "held", "lost"):
        create(cluster, kind, name, STATES[name])
    kueue_says(cluster, "waiting", "QuotaReserved", "False", "insufficient unused quota")
    kueue_says(cluster, "huge", "QuotaReserved", "False", "maximum capacity")
    kueue_says(cluster, "held", "QuotaReserved", "False", "inactive")
    kueue_says(cluster, "lost", "QuotaReserved", "False", "doesn't exist")
    assert cluster.kubectl.items("workloads", "classless") == []


def change_budget(cluster, runners, **options):
    queues = {"runners": BUDGET | runners, "sandboxes": BUDGET}
    return cluster.ansible.module("queues", deployment="staging", queues=queues, quotas_only=True, **options)


def by_namespace(pieces, key):
    """A Pod group without a Workload is listed Pod by Pod, and they must agree."""
    pairs = {(each["namespace"], each[key]) for each in pieces}
    assert len(pairs) == len(dict(pairs)), pairs
    return dict(pairs)


def named_in(findings):
    return {name: each["code"] for each in findings for name in re.findall(r"(\w+)/work", each["what"])}


@pytest.mark.parametrize("kind", [*INTEGRATIONS, POD_GROUP])
def test_every_feature_says_the_same(cluster, kind):
    set_the_scene(cluster, kind)
    module, staging = cluster.ansible.module, {"deployment": "staging"}
    questions = [
        lambda: module("queue_info", detail=True),
        lambda: Observer(cluster, **INVENTORY).doctor(),
        lambda: module("drain", timeout=0, **staging),
        lambda: module("uninstall", confirm="staging", backup_path=".", **staging),
        lambda: module("enrollment", namespaces=INVENTORY["namespaces"], state="absent", **staging),
        lambda: change_budget(cluster, {"cpu": 2}),
        lambda: change_budget(cluster, {"cpu": 2}, strand_work=True, exceed_budget=True, check=True),
    ]

    with cluster.nothing_written(), ThreadPoolExecutor(2) as pool:
        status, doctor, drain, uninstall, enrollment, refused, lowered = pool.map(lambda ask: ask(), questions)

    runners = status["queues"][0]
    causes = {name: state.cause for name, state in STATES.items() if state.cause}
    # No operator of these kinds runs here, so they get no Pods.
    podless = {"running": "admitted_not_starting"} if kind in ("JobSet", "RayJob", "RayCluster", "TrainJob") else {}
    assert by_namespace(runners["oldest"] + status["unqueued"]["oldest"], "cause") == causes | podless
    assert [(each["namespace"], each["requests"]["cpu"]) for each in runners["holders"]] == [("running", "3")]
    # Waiting behind a service does not help, so the doctor names both.
    in_vain = dict.fromkeys(("waiting", "running"), "waiting_for_quota") if kind in SERVICES else {}
    assert named_in(doctor.values()) == {name: cause for name, cause in causes.items() if name != "waiting"} | in_vain

    states = causes | {"running": "running"} | podless
    assert by_namespace(drain["remaining"], "cause") == causes | {"running": None} | podless
    assert by_namespace(drain["remaining"], "state") == by_namespace(enrollment["work"], "state") == states
    assert named_in(uninstall["obstacles"]) == named_in(drain["findings"])
    if kind in SERVICES:
        assert set(named_in(uninstall["obstacles"]).values()) == {"service"}
    else:
        assert named_in(uninstall["obstacles"]) == states

    # What a job of several pod templates asks for is known only from its Workload.
    is_sized = kind in ("Job", "Pod", "StatefulSet", "Deployment", POD_GROUP)
    stranded = {"waiting", "held"} | ({"classless"} if is_sized and kind != POD_GROUP else set())
    assert {each["namespace"] for each in refused["stranded"]} == stranded
    assert [each["namespace"] for each in lowered["excess"][0]["holders"]] == ["running"]


def test_a_ray_job_that_has_ended_keeps_neither_a_drain_nor_its_namespace(cluster):
    create(cluster, "RayJob", "ended", STATES["running"])
    kueue_says(cluster, "ended", "Admitted", "True")
    end_work(cluster, "RayJob", "ended")
    kueue_says(cluster, "ended", "Finished", "True")

    assert cluster.ansible.succeeds("drain", deployment="staging", timeout=0)["drained"]
    ended = [{"name": "ended"}]
    out = cluster.ansible.succeeds("enrollment", deployment="staging", namespaces=ended, state="absent", check=True)
    assert "delete LocalQueue ended/default" in out["changes"]


def test_a_new_budget_of_pods_strands_a_waiting_job_that_has_more(cluster):
    create(cluster, "Pod", "running", STATES["running"])
    kueue_says(cluster, "running", "Admitted", "True")
    create(cluster, "Job", "waiting", STATES["waiting"])
    kueue_says(cluster, "waiting", "QuotaReserved", "False")

    with cluster.nothing_written():
        refused = change_budget(cluster, {"pods": 2})
        assert not change_budget(cluster, {"pods": JOB_PODS}, check=True).get("failed")
    assert "Job waiting/work" in refused["msg"]
    assert "kueue_confirm_strand_work" in refused["msg"]

    assert change_budget(cluster, {"pods": 2}, strand_work=True)["changed"]
    kueue_says(cluster, "waiting", "QuotaReserved", "False", "insufficient quota for pods")
    assert not change_budget(cluster, {}).get("failed")


def test_the_model_of_a_cluster_queue_loses_nothing_that_kueue_stores(lab):
    cpu = {"name": "cpu", "nominalQuota": "4", "borrowingLimit": "2", "lendingLimit": "1"}
    groups = [
        {"coveredResources": ["cpu"], "flavors": [{"name": name, "resources": [cpu]} for name in ("a", "b")]},
        {
            "coveredResources": ["pods"],
            "flavors": [{"name": "c", "resources": [{"name": "pods", "nominalQuota": "9"}]}],
        },
    ]
    spec = {
        "cohortName": "all",
        "queueingStrategy": "StrictFIFO",
        "namespaceSelector": {},
        "resourceGroups": groups,
        "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
        "fairSharing": {"weight": "2"},
        "stopPolicy": "Hold",
    }

    def as_stored(spec):
        return lab.kubectl.dry_run(kueue_object("ClusterQueue", "theirs", spec=spec))

    stored = as_stored(spec)

    assert as_stored(without_nulls(ClusterQueue.from_json(stored).spec()))["spec"] == stored["spec"]
