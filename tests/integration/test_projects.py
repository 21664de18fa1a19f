"""Project queues on a fleet of two clusters: `staging` has Kueue, and `reporting` has none."""

import json
import socket
from contextlib import contextmanager

import pytest
import yaml

from tests.support.ansible import lab_inventory
from tests.support.cluster import lab_cluster
from tests.support.docs import example
from tests.support.incidents import clear_work
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE, job, local_queue, namespace
from tests.support.roles import kubeconfig_for

VISION = {"deployment": "staging", "namespace": "ml-jobs", "project": "vision"}


@pytest.fixture(scope="module")
def reporting(tmp_path_factory):
    with lab_cluster(tmp_path_factory.mktemp("reporting")) as cluster:
        cluster.kubectl.create(namespace("ml-jobs"))
        yield cluster


@stage
def with_kueue(installed):
    return installed


@pytest.fixture
def unenrolled(with_kueue):
    """`staging` without `ml-jobs`, before the test and after it."""
    yield with_kueue
    clear_work(with_kueue)
    take_out(with_kueue)


@pytest.fixture
def staging(unenrolled):
    """With the namespace and the projects of the documented inventory."""
    switch_on(unenrolled)
    return unenrolled


def switch_on(cluster, **options):
    documented = yaml.safe_load(example("projects-inventory"))
    options |= {name.removeprefix("kueue_"): value for name, value in documented.items()}
    cluster.ansible.succeeds("deployment", deployment="staging", state="enabled", **options)


def take_out(cluster):
    cluster.ansible.succeeds("enrollment", deployment="staging", namespaces=[{"name": "ml-jobs"}], state="absent")


@contextmanager
def rolled_back(cluster):
    """Yields the rollback's id."""
    rollback_id = cluster.ansible.succeeds("deployment", deployment="staging", state="rolled_back")["rollback_id"]
    yield rollback_id
    switch_on(cluster, resume_after_rollback=[rollback_id])


def start_training(cluster):
    cluster.kubectl.create(job("train", "ml-jobs", labels={QUEUE: "ma-vision"}))
    eventually(lambda: "train" in cluster.kubectl.running_jobs("ml-jobs"))


def inventory(**changes):
    return lab_inventory(staging=yaml.safe_load(example("projects-inventory")) | changes, dev=None)


def queues_in(cluster, name="ml-jobs"):
    return {
        each["metadata"]["name"]: each["spec"]["clusterQueue"] for each in cluster.kubectl.items("localqueues", name)
    }


def test_check_mode_shows_the_queues_on_a_bare_cluster(bare):
    with bare.nothing_written():
        run = bare.ansible.playbook("rollout", "--check", "--diff", inventory=inventory()).succeeded()
    assert "LocalQueue ml-jobs/ma-vision" in run.output


def test_enroll_makes_queues_by_template_and_by_override(unenrolled):
    as_non_owner = {"K8S_AUTH_KUBECONFIG": kubeconfig_for(unenrolled, "non-owner")}
    unenrolled.ansible.playbook("enroll", inventory=inventory(), env=as_non_owner).succeeded()
    assert queues_in(unenrolled) == dict.fromkeys(["audio", "default", "ma-vision"], "hawk-runners")
    with unenrolled.nothing_written():
        unenrolled.ansible.playbook("enroll", inventory=inventory()).succeeded()

    start_training(unenrolled)


def test_a_queue_that_points_elsewhere_is_refused_before_any_write(staging):
    staging.kubectl.create(local_queue("ma-maps", "ml-jobs", "hawk-sandboxes"))
    namespaces = [{"name": name, "role": "runner"} for name in ("ml-jobs", "new")]
    with staging.nothing_written():
        staging.ansible.fails(
            "deployment",
            "ml-jobs/ma-maps points to hawk-sandboxes",
            deployment="staging",
            state="enabled",
            namespaces=namespaces,
            projects={"ml-jobs": ["maps", "other"], "new": ["maps"]},
        )
        staging.ansible.fails(
            "project_queues", "default is not enrolled", deployment="staging", projects={"default": ["a"]}
        )
    staging.kubectl("delete", "localqueue", "ma-maps", "--namespace", "ml-jobs")


def test_a_project_that_left_the_inventory_keeps_its_queue_with_a_warning(staging):
    namespaces = [{"name": "ml-jobs", "role": "runner"}]
    with staging.nothing_written():
        result = staging.ansible.succeeds(
            "deployment", deployment="staging", state="enabled", namespaces=namespaces, projects={"ml-jobs": ["vision"]}
        )
    assert "ml-jobs/audio" in str(result["warnings"])


def test_the_namespace_is_the_project_unless_the_caller_names_one(staging):
    own = {"deployment": "staging", "template": "team.{project}"}
    staging.ansible.succeeds("project_queues", projects={"ml-jobs": ["ml-jobs"]}, **own)
    found = staging.ansible.succeeds("project_queue_info", namespace="ml-jobs", **own)
    assert (found["project"], found["queue"], found["cluster_queue"]) == ("ml-jobs", "team.ml-jobs", "hawk-runners")


def test_not_found_is_final_and_a_failed_check_can_be_retried(staging):
    log = staging.folder / "events.jsonl"

    def failure(module, **options):
        return staging.ansible.fails(module, event_log=str(log), **VISION | options)

    results = [failure("project_queue_info", project="maps")]
    results.append(failure("project_queue_info", kubeconfig=staging.kubeconfig_of("nobody"), deployment=None))
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        down = {"kubeconfig": staging.kubeconfig_with(server=f"https://127.0.0.1:{refusing.getsockname()[1]}")}
        results.append(failure("project_queue_info", cluster_id="any", **down))
        results.append(failure("gated_job", state="open", definition=job("train", "ml-jobs"), **down))
    failure("project_queue_info", project="maps", check=True)

    outcomes = [(result["reason"], result["retryable"]) for result in results]
    assert outcomes == [("KueueQueueNotFound", False), *[("KueueQueueCheckFailed", True)] * 3]
    lines = log.read_text().splitlines(keepends=True)
    assert [*map(json.loads, lines)] == [result["event"] for result in results]
    assert lines[0] == example("projects-event")


def test_a_queue_is_removed_only_when_idle_and_unshared(staging):
    absent = {"deployment": "staging", "state": "absent"}
    start_training(staging)
    staging.kubectl.create(job("classless", "ml-jobs", labels={QUEUE: "ma-vision", PRIORITY: "missing"}))
    with staging.nothing_written():
        staging.ansible.fails(
            "project_queues", "Job ml-jobs/classless", "Job ml-jobs/train", projects={"ml-jobs": ["vision"]}, **absent
        )
        shared = {"speech": "audio", "music": "audio"}
        kept = staging.ansible.succeeds("project_queues", projects={"ml-jobs": ["speech"]}, overrides=shared, **absent)
    assert "also gives it to music" in str(kept["warnings"])

    clear_work(staging)
    play = {"hosts": "staging", "gather_facts": False, "tasks": yaml.safe_load(example("projects-remove"))}
    staging.ansible.playbook([play]).succeeded()
    assert queues_in(staging).keys() == {"audio", "default"}


def test_a_rollback_keeps_the_queues_and_sends_no_new_work_there(staging):
    before = queues_in(staging)
    with rolled_back(staging) as rollback_id:
        found = staging.ansible.succeeds("project_queue_info", **VISION)
        assert (found["enabled"], found["queue"]) == (False, None)
        staging.ansible.fails("project_queues", rollback_id, deployment="staging", projects={"ml-jobs": ["a"]})
        assert queues_in(staging) == before


def test_taking_the_namespace_out_removes_its_project_queues(staging):
    staging.ansible.succeeds(
        "project_queues", deployment="staging", projects={"ml-jobs": ["a"]}, template="team.{project}"
    )
    with rolled_back(staging):
        take_out(staging)
        assert queues_in(staging) == {}


def test_one_cluster_queues_and_the_other_admits_at_once(staging, reporting):
    fleet = inventory()
    fleet["all"]["hosts"]["reporting"] = {"kueue_kubeconfig": str(reporting.lab.kubeconfig)}
    run = staging.ansible.playbook(yaml.safe_load(example("projects-check")), inventory=fleet).succeeded()
    assert "staging: audio" in run.output
    assert "reporting: starts at once" in run.output

    reporting.ansible.succeeds(
        "gated_job", state="open", definition=job("train", ""), **VISION | {"deployment": "reporting"}
    )
    eventually(lambda: "train" in reporting.kubectl.running_jobs("ml-jobs"))
    insisting = reporting.ansible.fails("project_queue_info", "has no Kueue", namespace="ml-jobs")
    assert insisting["reason"] == "KueueQueueNotFound"


@pytest.fixture
def old_api(with_kueue, reporting):
    crd = with_kueue.kubectl.get("crd", "localqueues.kueue.x-k8s.io")
    (old,) = (version | {"storage": True} for version in crd["spec"]["versions"] if version["name"] == "v1beta1")
    spec = crd["spec"] | {"versions": [old], "conversion": None}
    reporting.kubectl.create(crd | {"metadata": {"name": crd["metadata"]["name"]}, "spec": spec})
    eventually(lambda: "kueue.x-k8s.io/v1beta1" in reporting.kubectl("api-versions"))
    yield
    reporting.kubectl("delete", "crd", crd["metadata"]["name"])
    eventually(lambda: "kueue.x-k8s.io" not in reporting.kubectl("api-versions"))


@pytest.mark.usefixtures("old_api")
def test_a_cluster_that_serves_only_v1beta1_is_read(reporting):
    reporting.kubectl.create(local_queue("ma-vision", "ml-jobs", "old") | {"apiVersion": "kueue.x-k8s.io/v1beta1"})

    asked = {"namespace": "ml-jobs", "project": "vision"}
    found = reporting.ansible.succeeds("project_queue_info", **asked)
    assert (found["api_version"], found["cluster_queue"]) == ("kueue.x-k8s.io/v1beta1", "old")
    missing = reporting.ansible.fails("project_queue_info", "kueue_projects", **asked | {"project": "maps"})
    assert missing["reason"] == "KueueQueueNotFound"
    reporting.ansible.fails("gated_job", "too old", state="gated", definition=job("new", ""), **asked)
