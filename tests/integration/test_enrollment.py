"""Enrolling standing namespaces, and taking them out. Namespaces stay after their test, so each test has its own."""

import pytest

from tests.support import manifests
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE, local_queue


@stage
def enrolled(installed):
    switch_on(installed, "staging", "inspect")
    switch_on(installed, "dev", "dev")
    return installed


@pytest.fixture
def dev_switched_off(enrolled):
    enrolled.ansible.succeeds("deployment", deployment="dev", state="disabled")
    yield
    switch_on(enrolled, "dev", "dev")


def switch_on(cluster, deployment, prefix):
    cluster.ansible.succeeds("deployment", deployment=deployment, state="enabled", namespace_prefix=prefix)


def start_work(cluster, name, *more):
    """A namespace that is not enrolled, with one Job and a service of each kind that name no queue."""
    services = (manifests.service(kind, kind.lower(), name) for kind in ("Deployment", "StatefulSet", "DaemonSet"))
    cluster.kubectl.create(manifests.namespace(name), manifests.job("plain", name), *services, *more)
    eventually(lambda: len(cluster.kubectl.running_jobs(name)) == 1 + len(more))


def arguments(*names, role="runner", **more):
    return {"deployment": "staging", "namespaces": [{"name": name, "role": role} for name in names]} | more


def admission_labels(cluster, name):
    labels = cluster.kubectl.get("namespace", name)["metadata"]["labels"]
    return {key: value for key, value in labels.items() if key.startswith("hawk-")}


def test_enrolling_is_refused_until_install_has_passed(bare):
    with bare.nothing_written():
        bare.ansible.fails("enrollment", "install stage has not passed", **arguments("early"))
        bare.ansible.fails("deployment", "install stage has not passed", deployment="staging", state="enabled")


def test_the_life_of_a_namespace(enrolled):
    ansible, kubectl = enrolled.ansible, enrolled.kubectl
    with enrolled.nothing_written():
        planned = ansible.succeeds("enrollment", check=True, diff=True, **arguments("life", role="sandbox"))
    assert "clusterQueue: hawk-sandboxes" in planned["diff"][-1]["after"]

    created = ansible.succeeds("enrollment", **arguments("life", role="sandbox"))
    assert created["changes"] == planned["changes"]
    assert created["changes"][-2:] == ["create Namespace life", "create LocalQueue life/default"]
    assert admission_labels(enrolled, "life") == {"hawk-admission-managed": "true", "hawk-admission-role": "sandbox"}
    with enrolled.nothing_written():
        assert not ansible.succeeds("enrollment", **arguments("life", role="sandbox"))["changed"]
        assert (
            "create LocalQueue life/default"
            in ansible.succeeds("enrollment", check=True, **arguments("life"))["changes"]
        )
        ansible.fails("enrollment", "enrolled by the deployment staging", **arguments("life", deployment="dev"))
        ansible.fails("enrollment", "by the deployment staging", **arguments("life", deployment="dev", state="absent"))
        assert ansible.succeeds("enrollment", check=True, **arguments("life", state="absent"))["changed"]

    ansible.succeeds("enrollment", deployment="staging", namespaces=[{"name": "life"}], state="absent")
    assert (admission_labels(enrolled, "life"), kubectl.names("localqueues", "life")) == ({}, [])
    assert not ansible.succeeds("enrollment", **arguments("life", "never-existed", state="absent"))["changed"]


@pytest.mark.parametrize("name", ["kube-system", "kueue-system", "gatehouse-kueue"])
def test_a_system_namespace_stops_the_whole_call(enrolled, name):
    with enrolled.nothing_written():
        enrolled.ansible.fails("enrollment", name, **arguments("innocent", name))


def test_work_that_would_be_captured_is_listed(enrolled):
    start_work(enrolled, "busy", manifests.job("labelled", "busy", labels={QUEUE: "default"}))
    with enrolled.nothing_written():
        result = enrolled.ansible.fails("enrollment", "Job busy/labelled", **arguments("busy", "innocent"))
    assert [(work["kind"], work["name"]) for work in result["work"]] == [("Job", "labelled")]


def test_a_queue_of_another_name_leaves_unlabelled_work_alone(enrolled):
    kubectl = enrolled.kubectl
    start_work(enrolled, "mixed")
    enrolled.ansible.succeeds("enrollment", **arguments("mixed", local_queue="batch"))
    kubectl.create(manifests.job("later", "mixed"), manifests.job("queued", "mixed", "5", {QUEUE: "batch"}))
    eventually(lambda: kubectl.running_jobs("mixed") == {"plain", "later"})
    eventually(lambda: kubectl.get("localqueue", "batch", "mixed")["status"].get("pendingWorkloads") == 1)


def test_taking_out_a_namespace_lists_its_unfinished_work(enrolled):
    kubectl = enrolled.kubectl
    enrolled.ansible.succeeds("enrollment", **arguments("queued"))
    kubectl.create(
        manifests.job("running", "queued"),
        manifests.job("waiting", "queued", cpu="5"),
        manifests.job("no-workload", "queued", labels={PRIORITY: "missing"}),
    )
    eventually(lambda: kubectl.running_jobs("queued") == {"running"} and len(kubectl.items("workloads", "queued")) == 2)
    with enrolled.nothing_written():
        result = enrolled.ansible.fails(
            "enrollment", "Job queued/waiting (queued)", **arguments("queued", state="absent")
        )
    assert [work["name"] for work in result["work"]] == ["no-workload", "running", "waiting"]

    kubectl.finish_job("running", "queued")
    kubectl("delete", "job", "waiting", "no-workload", "--namespace", "queued")
    eventually(lambda: not enrolled.ansible.module("enrollment", **arguments("queued", state="absent")).get("failed"))
    assert kubectl.names("jobs", "queued") == ["running"]


def test_someone_elses_local_queue_is_not_taken_over(enrolled):
    enrolled.kubectl.create(manifests.namespace("theirs"), local_queue("default", "theirs", "other"))
    with enrolled.nothing_written():
        enrolled.ansible.fails("enrollment", "LocalQueue theirs/default points to other", **arguments("theirs"))


@pytest.mark.usefixtures("dev_switched_off")
def test_a_namespace_enrolled_while_admission_is_off_does_not_queue(enrolled):
    kubectl = enrolled.kubectl
    enrolled.ansible.succeeds("enrollment", **arguments("off", deployment="dev"))
    kubectl.create(manifests.job("big", "off", cpu="5"))
    eventually(lambda: kubectl.running_jobs("off") == {"big"})

    enrolled.ansible.succeeds("enrollment", **arguments("off", deployment="dev", state="absent"))
    assert not kubectl.get("clusterrole", "gatehouse-kueue-switch-dev")["rules"]


def test_many_namespaces_at_once(enrolled):
    names = [f"many-{number:02}" for number in range(30)]
    changes = enrolled.ansible.succeeds("enrollment", **arguments(*names))["changes"]
    assert len([change for change in changes if "many-" in change]) == 60
    with enrolled.nothing_written():
        assert not enrolled.ansible.succeeds("enrollment", **arguments(*names))["changed"]


@pytest.mark.spoils_cluster
def test_a_reason_stays_text(enrolled):
    reason = '{{ 6 * 7 }} "é" $(id)\nsecond line'
    enrolled.ansible.succeeds("deployment", deployment="dev", state="rolled_back", reason=reason)
    run = enrolled.ansible.playbook("rollback", "--limit", "dev").succeeded()
    assert run.stats["gatehouse_rollback"]["dev"]["rollback"]["reason"] == reason
    assert "{{ 6 * 7 }}" in run.output.partition("Report")[2]
