"""A job's own objects, stopping it, resuming it by its id, and the janitor that clears up after it."""

import base64
import json
import subprocess

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.hook.code import hook_code

from lab.setup import python
from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.api_proxy import ApiProxy
from tests.support.incidents import (
    DOMAIN,
    clear_work,
    enrolled_namespace,
    expire_leases,
    finish,
    install_release,
    kill_module_after,
    stall,
    start_sandbox,
    submit,
    traces_of,
    wait_behind_a_holder,
    wait_until_running,
)
from tests.support.installations import shell
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE
from tests.support.roles import kubeconfig_for

TOKEN = "a-token-that-must-not-show"
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"token": TOKEN}}
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "task"}, "data": {"a": "{{ text }}"}}
POLICY = {"apiVersion": "cilium.io/v2", "kind": "CiliumNetworkPolicy", "metadata": {"name": "isolation"}, "spec": {}}
BY_ID = {"deployment": "staging", "job_subject": "alice"}


@pytest.fixture(scope="module")
def submitter(enrolled):
    return kubeconfig_for(enrolled, "submitter", "staging")


@pytest.fixture(autouse=True)
def cleared(enrolled):
    yield
    clear_work(enrolled)


def stored_token(cluster, namespace):
    return base64.b64decode(cluster.kubectl.get("secret", "keys", namespace)["data"]["token"]).decode()


@pytest.mark.parametrize("in_worker", [True, False])
def test_a_secret_comes_with_the_job_and_shows_in_no_output(enrolled, submitter, in_worker):
    name, for_sandboxes = (
        f"quiet-{in_worker}".lower(),
        SECRET | {"metadata": {"name": "keys", "namespace": "sandboxes"}},
    )
    job = {"id": name, "type": "eval-set", "subject": "alice", "template": manifests.pod_spec()}
    variables = {f"kueue_job_{key}": value for key, value in job.items()} | {"kueue_kubeconfig": submitter}

    def play(*resources):
        inventory = lab_inventory(
            staging={"kueue_job_resources": [*resources], "kueue_run_in_worker": in_worker}, dev=None
        )
        return enrolled.ansible.playbook("submit", "-vvvv", "--diff", inventory=inventory, **variables)

    with enrolled.nothing_written():
        refused = play(SECRET | {"stringData": None, "data": {"token": TOKEN}})
    run = play(SECRET, for_sandboxes, POLICY).succeeded()

    assert "base64" in refused.output
    assert refused.code
    assert [
        word for word in (TOKEN, base64.b64encode(TOKEN.encode()).decode()) if word in refused.output + run.output
    ] == []
    assert stored_token(enrolled, f"inspect-{name}") == stored_token(enrolled, f"inspect-{name}-s") == TOKEN
    # Ansible loads the collection in a way of its own, and in yet another when it ships a module.
    assert hook_code().items() <= enrolled.kubectl.get("configmap", "gatehouse-hook", f"inspect-{name}").items()


def test_k4_a_stopped_job_frees_its_quota_is_kept_and_resumes_by_its_id_in_its_types_class(enrolled, submitter):
    ansible, kubectl = enrolled.ansible, enrolled.kubectl
    submit(enrolled, "paused", job_type="eval-set", job_priority="high", job_resources=[SECRET, CONFIG_MAP])
    wait_until_running(enrolled, "paused")
    start_sandbox(enrolled, "paused")
    template = kubectl.get("job", "paused", "inspect-paused")["spec"]["template"]["spec"]
    stop = {"kueue_job_ids": "paused,unknown", "kueue_kubeconfig": kubeconfig_for(enrolled, "non-owner", "staging")}

    with enrolled.nothing_written():
        assert ansible.playbook("stop_job", "--limit", "staging", "--check", **stop).succeeded().changed
    result = (
        ansible.playbook("stop_job", "--limit", "staging", **stop).succeeded().stats["gatehouse_stop_job"]["staging"]
    )

    assert (result["stopped"], result["not_found"], kubectl.items("workloads")) == (["paused"], ["unknown"], [])
    with enrolled.nothing_written():
        ansible.playbook("stop_job", "--limit", "staging", **stop).succeeded()
        assert ansible.fails("runner", job_id="paused", **BY_ID | {"job_subject": "bob"})["problem"]["status"] == 409
        ansible.fails("runner", "no job unknown to resume", job_id="unknown", **BY_ID)
    assert ansible.succeeds("janitor", deployment="staging", grace_seconds=0)["stopped"] == ["paused"]

    kill_module_after(enrolled, "DELETE .*/secrets/sh.helm", "runner", submitter, job_id="paused", job_subject="alice")
    expire_leases(enrolled, "staging")
    eventually(lambda: not traces_of(enrolled, "paused"))
    resumed = ansible.succeeds("runner", job_id="paused", kubeconfig=submitter, **BY_ID)

    assert (resumed["resumed"], resumed["priority_class"]) == (True, "hawk-medium")
    assert kubectl.get("job", "paused", "inspect-paused")["spec"]["template"]["spec"] == template
    assert stored_token(enrolled, "inspect-paused") == TOKEN
    assert kubectl.get("configmap", "task", "inspect-paused")["data"] == CONFIG_MAP["data"]
    assert [name for name in kubectl.names("secrets", "staging") if "resume" in name] == []
    assert not ansible.succeeds("runner", job_id="paused", **BY_ID)["changed"]


@pytest.mark.parametrize(
    ("way", "again"), [("by-id", {}), ("anew", {"job_type": "scan", "job_template": manifests.pod_spec()})]
)
def test_a_job_that_hawk_made_keeps_its_objects_when_it_is_resumed(enrolled, submitter, way, again):
    name, place = f"hawk-{way}", f"inspect-hawk-{way}"
    labels = {f"{DOMAIN}/job-id": name, f"{DOMAIN}/job-type": "scan", f"{DOMAIN}/created-by": "alice"}
    runner = manifests.job(name, place, labels=labels | {QUEUE: "default", PRIORITY: "hawk-low"})
    plain = CONFIG_MAP | {"data": {}}
    own = [obj | {"metadata": obj["metadata"] | {"namespace": place}} for obj in (SECRET, plain, POLICY)]
    install_release(enrolled, name, "inspect-eval-set", [*enrolled_namespace(place, labels), *own, runner])
    wait_until_running(enrolled, name)
    note = enrolled.ansible.succeeds("workload_priority", deployment="staging", job_id=name, priority_class="high")[
        "note"
    ]
    finish(enrolled, name)

    resumed = enrolled.ansible.succeeds(
        "runner", job_id=name, kubeconfig=submitter, job_priority="high", **BY_ID, **again
    )

    assert (resumed["resumed"], resumed["priority_class"]) == (True, "hawk-high")
    wait_until_running(enrolled, name)
    assert {"keys", "task", "isolation"} <= {*enrolled.kubectl.names("secrets,configmaps,ciliumnetworkpolicies", place)}
    assert "does not reach any sandbox" in note


@pytest.mark.parametrize("state", ["stopped", "finished", "unrecorded"])
def test_k1_a_job_belongs_to_its_subject_until_it_is_deleted(enrolled, submitter, state):
    ansible, kubectl, name = enrolled.ansible, enrolled.kubectl, f"owned-{state}"
    submit(enrolled, name, job_resources=[SECRET])
    if state == "finished":
        finish(enrolled, name)
    else:
        ansible.playbook("stop_job", "--limit", "staging", kueue_job_ids=name).succeeded()
    if state == "unrecorded":
        kubectl("delete", "secret", f"sh.helm.release.v1.{name}.v1", "--namespace=staging")
    bobs = BY_ID | {"job_id": name, "job_subject": "bob", "job_type": "scan", "job_template": manifests.pod_spec()}

    with enrolled.nothing_written():
        for more in ({}, {"job_resources": [CONFIG_MAP]}, {"job_force": True}):
            problem = ansible.fails("runner", "gatehouse.kueue.delete_job", kubeconfig=submitter, **bobs, **more)[
                "problem"
            ]
            assert (problem["status"], problem["code"]) == (409, "job_of_another")

    if state == "stopped":
        ansible.succeeds("delete_job", deployment="staging", job_ids=[name])
        ansible.succeeds("runner", **bobs)
        assert kubectl.names("secrets", f"inspect-{name}") == []


def test_k7_an_id_that_names_other_work_is_refused_with_the_command_that_does_it(enrolled):
    ansible, kubectl = enrolled.ansible, enrolled.kubectl
    kubectl.create(*enrolled_namespace("speech"), manifests.job("asr", "speech"))
    submit(enrolled, "named")
    wait_until_running(enrolled, "asr", "speech")

    def refusal(module, job_id, *words):
        with enrolled.nothing_written():
            return ansible.fails(module, *words, deployment="staging", job_ids=[job_id])["msg"]

    def follow(message):
        shell(message.rpartition("with: ")[2], enrolled.env)

    refusal("stop_job", "inspect-named/named", "gatehouse.kueue.stop_job", "kueue_job_ids=named")
    assert "speech-typo" not in refusal("stop_job", "speech/typo", "no unfinished work")
    follow(refusal("stop_job", "speech/asr", "gatehouse.kueue.hold"))
    eventually(lambda: kubectl.get("job", "asr", "speech")["spec"]["suspend"])
    follow(refusal("delete_job", "speech/asr"))
    assert kubectl.names("jobs", "speech") == []


@pytest.mark.parametrize("helm", [3, 4])
def test_a_submission_downloads_no_schema_and_a_misspelt_field_is_still_refused(enrolled, helm):
    job = BY_ID | {"job_id": f"lean-{helm}", "job_type": "scan", "helm_binary": enrolled.helm_binary(helm)}
    misspelt = manifests.pod_spec() | {"nodeSelecter": {"pool": "a"}}
    with ApiProxy(enrolled.lab.kubeconfig) as proxy:
        enrolled.ansible.fails("runner", "nodeSelecter", job_template=misspelt, kubeconfig=proxy.kubeconfig, **job)
        enrolled.ansible.succeeds("runner", job_template=manifests.pod_spec(), kubeconfig=proxy.kubeconfig, **job)
    assert [line for line in proxy.requests if "/openapi" in line] == []


def test_the_janitor_beside_a_resume_neither_fails_nor_takes_the_job(enrolled):
    submit(enrolled, "raced")
    finish(enrolled, "raced")
    resumes = []

    def remove_the_record():
        resumes.append(
            enrolled.kubectl("delete", "secret", "sh.helm.release.v1.raced.v1", "-n", "staging", "--ignore-not-found")
        )

    with ApiProxy(
        enrolled.lab.kubeconfig, before=("GET .*/secrets/sh.helm.release.v1.raced", remove_the_record)
    ) as proxy:
        result = enrolled.ansible.succeeds("janitor", deployment="staging", kubeconfig=proxy.kubeconfig)

    assert resumes
    assert (result["not_removed"], result["removed"]) == ({}, [])


def test_the_scheduled_janitor_frees_sandboxes_and_wakes_a_stalled_queue_under_its_own_roles(enrolled, tmp_path):
    ansible, kubectl = enrolled.ansible, enrolled.kubectl
    schedule = {"kueue_janitor_image": "any", "kueue_kubeconfig": kubeconfig_for(enrolled, "owner")}
    with enrolled.nothing_written():
        ansible.playbook(
            "janitor_schedule", "--limit", "staging", kueue_janitor_schedule="often", **schedule
        ).failed_with("often")
    ansible.playbook("janitor_schedule", "--limit", "staging", kueue_janitor_schedule="@yearly", **schedule).succeeded()
    assert not ansible.playbook(
        "janitor_schedule", "--limit", "staging", kueue_janitor_schedule="@yearly", **schedule
    ).changed

    submit(enrolled, "crashed", job_type="eval-set")
    wait_until_running(enrolled, "crashed")
    start_sandbox(enrolled, "crashed")
    finish(enrolled, "crashed")
    kubectl.create(*enrolled_namespace("team"))
    wait_behind_a_holder(enrolled, manifests.job("overlooked", "team", "4"))
    stall(enrolled, "team")

    pod = kubectl.get("cronjob", "gatehouse-janitor", "staging")["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    code, kubeconfig = (
        kubectl.get("configmap", "gatehouse-janitor", "staging")["binaryData"],
        enrolled.kubeconfig_with(),
    )
    kubeconfig["users"][0]["user"] = {"token": kubectl.token("gatehouse-janitor", "staging")}
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    (tmp_path / "janitor.zip").write_bytes(base64.b64decode(code["janitor.zip"]))
    command = [python.runner_packages() / "python", tmp_path / "janitor.zip", pod["containers"][0]["command"][-1]]
    done = subprocess.run(
        command, env={"KUBECONFIG": str(tmp_path / "kubeconfig")}, capture_output=True, text=True, check=False
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Freed the sandboxes of: crashed." in done.stdout
    assert (kubectl.names("statefulsets"), len(traces_of(enrolled, "crashed"))) == ([], 3)
    wait_until_running(enrolled, "overlooked", "team")
