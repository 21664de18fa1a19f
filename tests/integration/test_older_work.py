"""Enrolling beside services and older work, and resuming after more of it came. Each test has its own namespace."""

import pytest

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.incidents import clear_work, wait_until_running
from tests.support.kubectl import eventually
from tests.support.owners import install_unknown_kinds
from tests.support.roles import kubeconfig_for
from tests.support.switches import (
    PLACES,
    big_service,
    doctors_findings,
    is_queued,
    live_pods,
    next_pod_is_kueues,
    roll_back,
    standing,
    store_switches_in,
    switch_on,
)

SERVICES = ("Deployment", "StatefulSet", "DaemonSet")


@pytest.fixture(scope="module")
def non_owner(installed):
    return kubeconfig_for(installed, "non-owner")


@pytest.fixture(params=PLACES)
def operator(request, installed, non_owner):
    """Where the switch is stored, and the options with which a module stores it there."""
    store_switches_in(installed, request.param)
    return request.param, {"kubeconfig": non_owner}


@pytest.fixture(autouse=True)
def cleared(installed):
    yield
    clear_work(installed, "jobs,statefulsets,deployments,daemonsets,replicasets")


def start_services(cluster, namespace, make=big_service, kinds=SERVICES):
    cluster.kubectl.create(*(make(kind, kind.lower(), namespace) for kind in kinds))
    for kind in kinds:
        eventually(lambda kind=kind: live_pods(cluster, namespace, f"app={kind.lower()}"))


def test_a_job_that_is_older_than_the_enrollment_runs_to_its_end(installed, operator):
    which, credentials = operator
    kubectl, name = installed.kubectl, f"older-{which}"
    older = manifests.job("older", name, cpu="6")
    older["spec"]["completions"] = 3
    kubectl.create(manifests.namespace(name), older)
    wait_until_running(installed, "older", name)

    switch_on(installed, name, standing(name), **credentials)

    eventually(lambda: is_queued(installed, name))
    faults, warnings = doctors_findings(installed, "staging")
    assert "unmanaged_work" not in faults
    assert warnings["older_jobs"]["what"].endswith(f": Job {name}/older.")
    for done in (1, 2, 3):
        wait_until_running(installed, "older", name)
        kubectl("annotate", "pods", "--all", "--overwrite", "--namespace", name, "lab.gatehouse/ends-after=0s")
        eventually(lambda done=done: kubectl.get("job", "older", name)["status"].get("succeeded") == done)
    assert kubectl.items("workloads", name) == []


def test_a_pod_that_only_claims_to_be_a_jobs_is_queued(installed):
    kubectl = installed.kubectl
    kubectl.create(manifests.namespace("claims"), manifests.job("older", "claims"))
    switch_on(installed, "claims", standing("claims"))
    eventually(lambda: is_queued(installed, "claims"))
    pod, uid = manifests.pod("copied", "claims"), kubectl.get("job", "older", "claims")["metadata"]["uid"]
    pod["metadata"]["ownerReferences"] = [{"apiVersion": "batch/v1", "kind": "Job", "name": "older", "uid": uid}]

    kubectl.create(pod)

    assert kubectl.get("pod", "copied", "claims")["metadata"]["labels"][manifests.QUEUE] == "default"


def test_without_a_choice_older_services_go_on_and_later_ones_queue(installed):
    installed.kubectl.create(manifests.namespace("mixed"))
    start_services(installed, "mixed")

    switch_on(installed, "mixed", standing("mixed"))

    installed.kubectl.create(big_service("StatefulSet", "later", "mixed"), big_service("Deployment", "new", "mixed"))
    apps = ("later", "new", *map(str.lower, SERVICES))
    assert [app for app in apps if next_pod_is_kueues(installed, "mixed", app)] == ["later", "new"]


def test_exempt_services_run_outside_the_quota(installed):
    kubectl, undecided = installed.kubectl, lab_inventory(dev={"kueue_namespaces": standing("shop")})
    exempt = lab_inventory(dev={"kueue_namespaces": standing("shop", services="exempt")})
    kubectl.create(manifests.namespace("shop"))
    start_services(installed, "shop")

    installed.ansible.playbook("enroll", inventory=exempt).succeeded()

    eventually(lambda: is_queued(installed, "shop"))
    kubectl.create(big_service("StatefulSet", "later", "shop"), manifests.pod("bare", "shop"))
    kubectl("set", "env", "statefulset/statefulset", "--namespace", "shop", "CHANGED=yes")
    assert [
        app for app in ("deployment", "statefulset", "daemonset", "later") if next_pod_is_kueues(installed, "shop", app)
    ] == []
    assert manifests.QUEUE in kubectl.get("pod", "bare", "shop")["metadata"]["labels"]

    kubectl("delete", "daemonset", "daemonset", "--namespace", "shop", "--cascade=foreground")
    status = installed.ansible.playbook("status", "--limit", "dev", inventory=exempt).succeeded()
    used = {"namespace": "shop", "pods": 3, "requests": {"cpu": "18", "memory": "192Mi"}}
    assert status.stats["gatehouse_status"]["dev"]["exempt_services"] == [used]
    assert "shop: 18 cpu, 192Mi memory" in status.output
    faults, warnings = doctors_findings(installed, "dev", inventory=exempt)
    assert faults == {}
    assert warnings["outside_quota_large"]["what"].startswith("18 cpu run outside the quota, beside a budget of 4 cpu")
    with installed.nothing_written():
        installed.ansible.playbook("enroll", inventory=undecided).succeeded()


def test_with_services_queue_the_next_pod_of_each_service_is_admitted(installed):
    kubectl = installed.kubectl
    kubectl.create(manifests.namespace("queued"))
    start_services(installed, "queued", manifests.service)

    switch_on(installed, "queued", standing("queued", services="queue"))

    eventually(lambda: is_queued(installed, "queued"))
    assert "queued/deployment" in doctors_findings(installed, "staging")[1]["older_services"]["what"]
    for app in map(str.lower, SERVICES):
        assert next_pod_is_kueues(installed, "queued", app)
        eventually(
            lambda app=app: (
                {pod["status"]["phase"] for pod in live_pods(installed, "queued", f"app={app}")} == {"Running"}
            )
        )
    assert "older_services" not in doctors_findings(installed, "staging")[1]


def test_a_resume_is_not_refused_and_leaves_each_service_as_it_was(installed, operator):
    which, credentials = operator
    kubectl, name = installed.kubectl, f"resumed-{which}"
    switch_on(installed, name, standing(name), **credentials)
    eventually(lambda: is_queued(installed, name))
    kubectl.create(manifests.service("Deployment", "before", name), manifests.service("StatefulSet", "db", name))
    eventually(lambda: len(kubectl.items("workloads", name)) == 2)

    rollback_id = roll_back(installed, name, **credentials)
    eventually(lambda: not is_queued(installed, name))
    start_services(installed, name)
    resumed = switch_on(installed, name, standing(name), resume_after_rollback=rollback_id, **credentials)

    assert resumed["switched_on"]
    eventually(lambda: is_queued(installed, name))
    kubectl.create(manifests.service("Deployment", "after", name))
    kubectl("set", "env", "deployment/deployment", "--namespace", name, "CHANGED=yes")
    kubectl("rollout", "status", "deployment/deployment", "--namespace", name, "--timeout=90s")
    apps = ("before", "db", "after", *map(str.lower, SERVICES))
    assert [app for app in apps if next_pod_is_kueues(installed, name, app)] == ["before", "db", "after"]

    kubectl("delete", "deployment", "deployment", "--namespace", name, "--cascade=foreground")
    switch_on(installed, name, standing(name), **credentials)
    kubectl.create(manifests.service("Deployment", "deployment", name))
    eventually(lambda: next_pod_is_kueues(installed, name, "deployment"))


def test_an_operators_older_work_keeps_getting_its_pods(installed):
    kubectl = installed.kubectl
    install_unknown_kinds(installed, "TFJob", group="kubeflow.org")
    owner = {"apiVersion": "kubeflow.org/v1", "kind": "TFJob"}
    kubectl.create(manifests.namespace("training"), owner | {"metadata": {"name": "older", "namespace": "training"}})

    def its_pod_is_queued(name):
        pod, uid = manifests.pod(name, "training"), kubectl.get("tfjob", name, "training")["metadata"]["uid"]
        pod["metadata"]["ownerReferences"] = [owner | {"name": name, "uid": uid, "controller": True}]
        kubectl.create(pod)
        return manifests.QUEUE in kubectl.get("pod", name, "training")["metadata"].get("labels", {})

    switch_on(installed, "training", standing("training"))

    eventually(lambda: is_queued(installed, "training"))
    kubectl.create(owner | {"metadata": {"name": "newer", "namespace": "training"}})
    assert (its_pod_is_queued("older"), its_pod_is_queued("newer")) == (False, True)
