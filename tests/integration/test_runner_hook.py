"""Sandboxes that the real inspect-k8s-sandbox installs, from a Python that has the hook and no Ansible."""

import json
import select
import shutil
import subprocess
import time

import pytest

from lab.setup import python
from tests.support.incidents import clear_work, finish, submit, wait_for_counts, wait_until_running
from tests.support.kubectl import eventually
from tests.support.local_runner import LocalRunner, runner_environment, sandbox_values
from tests.support.manifests import PRIORITY, pod, pod_spec
from tests.support.roles import RBAC, kubeconfig_for
from tests.support.switches import doctors_findings


@pytest.fixture(autouse=True)
def cleared(enrolled):
    yield
    clear_work(enrolled)


def start_job(cluster, job_id, **options):
    result = submit(cluster, job_id, job_type="eval-set", **options)
    wait_until_running(cluster, job_id)
    return result


def classes(cluster, job_id):
    return sorted(
        each["spec"]["priorityClassRef"]["name"] for each in cluster.kubectl.items("workloads", f"inspect-{job_id}-s")
    )


def test_a_sandbox_takes_the_class_of_the_moment_and_cannot_choose_one(enrolled, tmp_path):
    kubectl, small = enrolled.kubectl, sandbox_values("100m")
    assert start_job(enrolled, "classy", job_priority="low")["hooked"]

    with LocalRunner(enrolled, "classy") as runner:
        assert "error" not in runner.install(small)
        changed = enrolled.ansible.succeeds(
            "workload_priority", deployment="staging", job_id="classy", priority_class="high"
        )
        name = runner.install(small)["name"]
        assert classes(enrolled, "classy") == ["hawk-high", "hawk-low"]
        assert changed["note"].endswith("It applies to sandboxes started from now on.")

        extra_pod = small | {"additionalResources": [pod("free", "inspect-classy-s")]}
        assert (
            "Admission sets all of Kueue's keys" in runner.install(small | {"labels": {PRIORITY: "hawk-high"}})["error"]
        )
        assert "not a kind that is known to start no Pod" in runner.install(extra_pod)["error"]
        assert "a chart of its own" in runner.install(small, chart=str(tmp_path))["error"]
        kubectl("delete", "rolebinding", "classy-priority-source", "--namespace", "inspect-classy")
        assert "its class is unknown" in runner.install(small)["error"]

    assert len(kubectl.names("statefulsets", "inspect-classy-s")) == 2
    for namespace, selector in (("inspect-classy", ""), ("inspect-classy-s", f"app.kubernetes.io/instance={name}")):
        (annotations,) = (each["metadata"]["annotations"] for each in kubectl.items("pods", namespace, selector))
        assert annotations["karpenter.sh/do-not-disrupt"] == "true"
        assert annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"


def test_the_librarys_time_limit_counts_only_once_a_sandbox_is_admitted(enrolled):
    start_job(enrolled, "patient")
    enrolled.ansible.succeeds("queue_hold", name="hawk-sandboxes", state="held")

    with LocalRunner(enrolled, "patient", INSPECT_HELM_TIMEOUT="6") as runner:
        runner.start(sandbox_values("100m"))
        wait_for_counts(enrolled, 1, 0, "hawk-sandboxes")
        time.sleep(15)
        enrolled.ansible.succeeds("queue_hold", name="hawk-sandboxes", state="open")
        assert runner.results()[0]["seconds"] > 15

        homeless = sandbox_values("100m")
        homeless["services"]["default"]["nodeSelector"] = {"no": "node"}
        assert "did not become ready within 6s" in runner.install(homeless)["error"]


def test_twenty_sandboxes_of_three_services_finish_under_a_budget_for_two(enrolled):
    start_job(enrolled, "whole", sandbox_admission="whole")

    with LocalRunner(enrolled, "whole") as runner:
        runner.start(sandbox_values("900m", "400m", "400m"), times=20, remove=True)
        most = 0
        while not select.select([runner.process.stdout], [], [], 0.5)[0]:
            holders = [
                each
                for each in enrolled.kubectl.items("workloads", "inspect-whole-s")
                if "admission" in each.get("status", {})
            ]
            assert all(sum(each["count"] for each in holder["spec"]["podSets"]) == 3 for holder in holders)
            most = max(most, len(holders))
        assert [each.get("error") for each in runner.results()] == [None] * 20
    assert most == 2


def test_every_playbook_understands_a_sandbox_that_is_admitted_as_a_whole(enrolled):
    ansible, job = enrolled.ansible, {"job_id": "group", "deployment": "staging"}
    start_job(enrolled, "group", sandbox_admission="whole")
    ansible.fails("sandbox", "as a whole", name="huge", values=sandbox_values("3", "2"), **job)
    ansible.fails("sandbox", "at most 8", name="odd", values=sandbox_values(*(f"{n}0m" for n in range(1, 10))), **job)
    for name, counts in (("first", (0, 1)), ("second", (1, 1))):
        result = ansible.succeeds("sandbox", name=name, values=sandbox_values("1900m", "900m"), **job)
        wait_for_counts(enrolled, *counts, "hawk-sandboxes")
    assert result["priority_class"] == "hawk-medium"
    assert not ansible.succeeds("sandbox", name="second", values=sandbox_values("1900m", "900m"), **job)["changed"]

    (runner,) = ansible.succeeds("admission_info", deployment="staging", job_ids=["group"], services=True)["jobs"]
    assert [each["admission"]["cause"] for each in runner["services"]] == [None, None, *["waiting_for_quota"] * 2]
    queue = ansible.succeeds("queue_info", detail=True)["queues"][1]
    assert ([each["id"] for each in queue["holders"]], queue["causes"]) == (["group"], {"waiting_for_quota": 1})
    remaining = ansible.module("drain", deployment="staging", timeout=0)["remaining"]
    assert [(each["state"], each["service"]) for each in remaining] == [
        ("running", False),
        ("running", True),
        ("waiting_for_quota", True),
    ]
    cut = {"runners": {"cpu": 4, "memory": "8Gi"}, "sandboxes": {"cpu": 2, "memory": "8Gi"}}
    ansible.fails("queues", "agent-env-second", deployment="staging", queues=cut, quotas_only=True)
    assert doctors_findings(enrolled, "staging")[0] == {}

    enrolled.kubectl.delete_pods("inspect-group-s", "statefulset.kubernetes.io/pod-name=agent-env-first-default-0")
    enrolled.kubectl(
        "rollout", "status", "statefulset/agent-env-first-default", "--namespace", "inspect-group-s", "--timeout=90s"
    )
    finish(enrolled, "group")
    assert "orphaned_sandbox" in doctors_findings(enrolled, "staging")[0]
    ansible.succeeds("delete_job", deployment="staging", job_ids=["group"])
    assert enrolled.kubectl.items("workloads") == []


def test_the_result_says_what_a_service_was_given(enrolled):
    start_job(enrolled, "modest")
    values = {"services": {"default": {"image": "idle", "resources": {"limits": {"memory": "1Gi"}}}}}

    result = enrolled.ansible.succeeds("sandbox", name="box", job_id="modest", deployment="staging", values=values)

    added = {"service": "default", "container": "default", "requests": {"cpu": "500m"}, "limits": {"cpu": "10"}}
    assert result["added"] == [added]


def other_release_of_the_library(folder, version, old="", new=""):
    """Copy the library into a folder for PYTHONPATH, as another version, in which one word is replaced."""
    (source,) = python.runner_packages().parent.glob("lib/*/site-packages/k8s_sandbox")
    shutil.copytree(source, folder / "k8s_sandbox", ignore=shutil.ignore_patterns("__pycache__"))
    helm = folder / "k8s_sandbox" / "_helm.py"
    helm.write_text(helm.read_text().replace(old, new))
    (folder / f"inspect_k8s_sandbox-{version}.dist-info").mkdir()
    (folder / f"inspect_k8s_sandbox-{version}.dist-info" / "METADATA").write_text(
        f"Name: inspect-k8s-sandbox\nVersion: {version}\n"
    )


def test_k5_a_patch_release_of_the_library_on_the_images_own_path_is_taken(enrolled, tmp_path):
    start_job(enrolled, "patched", job_priority="low")
    other_release_of_the_library(tmp_path, "0.14.1", "return uuid().lower()[:8]", "return 'patched'")
    (tmp_path / "hidden").write_text(str(tmp_path))

    with LocalRunner(enrolled, "patched", GATEHOUSE_PYTHONPATH_FILE=str(tmp_path / "hidden")) as runner:
        assert runner.install(sandbox_values("100m"))["name"] == "patched"

    assert classes(enrolled, "patched") == ["hawk-low"]


def test_a_library_that_lacks_what_the_hook_needs_ends_the_runner_and_other_code_is_left_alone(enrolled, tmp_path):
    start_job(enrolled, "other")
    other_release_of_the_library(tmp_path, "0.15.0", "_run_subprocess", "_spawn")
    (tmp_path / "sitecustomize.py").write_text("print('the image has its own')")
    env = runner_environment(enrolled, "other")
    env["PYTHONPATH"] += f":{tmp_path}"

    command = [python.runner_packages() / "python", "-c", "print('started'); import k8s_sandbox"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    assert (done.returncode, done.stdout) == (78, "the image has its own\nstarted\n")
    assert all(words in done.stderr for words in ("0.15.0 has no _run_subprocess", "kueue_runner_hook: false"))


def test_a_submitter_that_may_not_create_the_hook_is_refused_until_rbac_is_applied_again(enrolled):
    submitter = kubeconfig_for(enrolled, "submitter", "staging")
    job = {"deployment": "staging", "job_id": "outdated", "job_type": "eval-set", "job_subject": "alice"}
    job |= {"job_template": pod_spec("100m"), "kubeconfig": submitter}
    may_only_read = {"op": "replace", "path": "/rules/2/verbs", "value": ["get"]}
    enrolled.kubectl(
        "patch", "clusterrole", "gatehouse-kueue-submitter", "--type=json", "-p", json.dumps([may_only_read])
    )
    eventually(lambda: enrolled.ansible.module("runner", check=True, **job).get("failed"))

    with enrolled.nothing_written():
        enrolled.ansible.fails("runner", "create configmaps", "rbac/", **job)

    enrolled.kubectl.apply(RBAC)
    assert eventually(lambda: enrolled.ansible.module("runner", check=True, **job).get("hooked"))


def test_there_is_no_hook_if_it_is_not_wanted_or_admission_is_off(enrolled):
    assert not submit(enrolled, "unwanted", job_type="eval-set", runner_hook=False)["hooked"]
    enrolled.ansible.succeeds("deployment", deployment="dev", state="disabled")
    assert not submit(enrolled, "off", job_type="eval-set", deployment="dev")["hooked"]
    assert "PYTHONPATH" not in str(enrolled.kubectl.get("job", "off", "dev-off"))
    enrolled.ansible.succeeds("deployment", deployment="dev", state="enabled")
