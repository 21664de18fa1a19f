"""Runners and their sandboxes under a real Kueue. Each queue has 4 CPUs and 8Gi.

Runners stay after their test. All of them fit in the queue together, and no two tests use the same id.
"""

import json
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from tests.support import manifests
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE
from tests.support.submission import TEMPLATED_POLICY, Jobs, P, has_condition, refused, succeeded, template

CLASS_OF_TYPE = {"scan": "hawk-low", "eval-set": "hawk-medium", "human-eval": "hawk-medium"}
SMALL = {"image": "i", "resources": {"limits": {"cpu": "100m", "memory": "64Mi"}}}
ONE_SMALL_SERVICE = {"services": {"default": SMALL}}
EXTRA_POD = manifests.pod("extra", None)


@pytest.fixture(scope="module")
def cluster(installed):
    set_toggle(installed, "enabled")
    return installed


@pytest.fixture(scope="module")
def jobs(cluster):
    return Jobs(cluster)


@pytest.fixture(scope="module")
def runner(jobs):
    """The environment of the running eval-set `host`."""
    submitted = succeeded(jobs.submit("host", "eval-set"))
    jobs.wait_until_running("host")
    return jobs.runner_environment(submitted)


@pytest.fixture
def sandbox(cluster, runner):
    """Run the sandbox module as the runner of `host` would. What it installs is removed after the test."""

    def run(name, **options):
        return cluster.ansible.module("sandbox", env=runner, name=name, **options)

    yield run
    for record in cluster.kubectl.items("secrets", "inspect-host-s", "owner=helm"):
        succeeded(run(record["metadata"]["labels"]["name"], state="absent"))
    eventually(lambda: not cluster.kubectl.names("workloads,pods", "inspect-host-s"))


def set_toggle(cluster, state):
    cluster.ansible.succeeds("deployment", deployment="staging", state=state, reason="a test")


@contextmanager
def admission_off(cluster):
    set_toggle(cluster, "disabled")
    try:
        yield
    finally:
        set_toggle(cluster, "enabled")


@contextmanager
def relabelled(cluster, kind, name, namespace, labels):
    before = cluster.kubectl.get(kind, name, namespace)["metadata"]["labels"]
    cluster.kubectl.patch(kind, name, {"metadata": {"labels": labels}}, namespace)
    try:
        yield
    finally:
        cluster.kubectl.patch(kind, name, {"metadata": {"labels": {key: before[key] for key in labels}}}, namespace)


def admitted(cluster, namespace):
    workloads = cluster.kubectl.items("workloads", namespace)
    return [each for each in workloads if "status" in each and has_condition(each, "Admitted")]


def running_pods(cluster, namespace):
    return [pod for pod in cluster.kubectl.items("pods", namespace) if pod["status"]["phase"] == "Running"]


def enrollment_of(cluster, job_id):
    """For each of the job's namespaces, its role and the ClusterQueues that its LocalQueues lead to."""
    return {
        (name := namespace["metadata"]["name"]): (
            namespace["metadata"]["labels"].get("hawk-admission-role"),
            [queue["spec"]["clusterQueue"] for queue in cluster.kubectl.items("localqueues", name)],
        )
        for namespace in cluster.kubectl.items("namespaces", selector=f"{P}job-id={job_id}")
    }


def sandbox_objects(cluster, namespace="inspect-host-s"):
    kinds = "statefulsets,pods,secrets,configmaps,ciliumnetworkpolicies"
    return set(cluster.kubectl.names(kinds, namespace)) - {"kube-root-ca.crt"}


@pytest.mark.parametrize("job_type", CLASS_OF_TYPE)
def test_with_admission_on_a_job_is_enrolled_and_admitted(cluster, jobs, job_type):
    job_id = f"on-{job_type}"

    result = succeeded(jobs.submit(job_id, job_type))

    expected = {f"inspect-{job_id}": ("runner", ["hawk-runners"])}
    if job_type != "scan":
        expected[f"inspect-{job_id}-s"] = ("sandbox", ["hawk-sandboxes"])
    assert enrollment_of(cluster, job_id) == expected
    jobs.wait_until_running(job_id)
    (workload,) = admitted(cluster, result["namespace"])
    assert workload["spec"]["priorityClassRef"]["name"] == result["priority_class"] == CLASS_OF_TYPE[job_type]
    assert (P + "human" in jobs.get(job_id)["metadata"]["labels"]) == (job_type == "human-eval")


def test_with_admission_off_each_type_is_a_plain_job_even_while_kueue_is_down(cluster, jobs):
    with ExitStack() as afterwards, cluster.kubectl.controller_stopped():
        with cluster.nothing_written():
            refused(jobs.submit("too-soon"), "Kueue's controller is down")
        afterwards.enter_context(admission_off(cluster))
        results = {job_type: succeeded(jobs.submit(f"off-{job_type}", job_type)) for job_type in CLASS_OF_TYPE}
        as_runner = jobs.runner_environment(results["eval-set"])
        plain = cluster.ansible.succeeds("sandbox", env=as_runner, name="plain")
        for job_type in CLASS_OF_TYPE:
            jobs.wait_until_running(f"off-{job_type}")
        eventually(lambda: running_pods(cluster, plain["namespace"]))

    assert not any(result["enrolled"] for result in (*results.values(), plain))
    for job_type in CLASS_OF_TYPE:
        assert list(enrollment_of(cluster, f"off-{job_type}").values()) == [(None, [])] * (1 + (job_type != "scan"))
        assert not jobs.get(f"off-{job_type}")["metadata"]["labels"].keys() & {QUEUE, PRIORITY}


def test_a_resume_takes_the_toggle_and_priority_of_that_moment(cluster, jobs):
    with admission_off(cluster):
        succeeded(jobs.submit("phoenix", "eval-set"))
    jobs.finish("phoenix")

    with cluster.nothing_written():
        planned = succeeded(jobs.submit("phoenix", "eval-set", check=True, diff=True))
    assert "delete Helm release staging/phoenix" in planned["changes"]

    run = cluster.ansible.playbook(
        "submit",
        *("--limit", "staging"),
        kueue_job_id="phoenix",
        kueue_job_type="eval-set",
        kueue_job_subject="alice",
        kueue_job_template=template(),
        kueue_job_priority="high",
        kueue_admission_enabled=False,
    )
    published = run.succeeded().stats["gatehouse_submit"]["staging"]
    assert (published["resumed"], published["enrolled"]) == (True, True)
    jobs.finish("phoenix")
    assert jobs.get("phoenix")["metadata"]["labels"][PRIORITY] == "hawk-high"

    with admission_off(cluster):
        assert succeeded(jobs.submit("phoenix", "eval-set"))["enrolled"] is False
    assert list(enrollment_of(cluster, "phoenix").values()) == [(None, [])] * 2


def test_a_resume_hands_the_quota_of_leftover_sandboxes_to_waiting_work(cluster, jobs, sandbox):
    large = {"services": {"default": {"image": "i", "resources": {"limits": {"cpu": 3, "memory": "1Gi"}}}}}
    crashed = jobs.runner_environment(succeeded(jobs.submit("crashed", "eval-set")))
    cluster.ansible.succeeds("sandbox", env=crashed, name="leftover", values=large)
    eventually(lambda: admitted(cluster, "inspect-crashed-s"))
    succeeded(sandbox("waiting", values=large))
    jobs.finish("crashed")
    assert admitted(cluster, "inspect-host-s") == []

    succeeded(jobs.submit("crashed", "eval-set"))

    assert sandbox_objects(cluster, "inspect-crashed-s") == set()
    eventually(lambda: admitted(cluster, "inspect-host-s"), seconds=30)


def test_a_repeat_completes_a_submission_that_was_killed_before_its_local_queue(cluster, jobs):
    options = {"job_subject": "ken", "guard_enabled": True, "limit": 1}
    succeeded(jobs.submit("halted", **options))
    cluster.kubectl("delete", "localqueue", "default", "--namespace", "inspect-halted")
    pending = {"metadata": {"labels": {"status": "pending-install"}}}
    cluster.kubectl.patch("secret", "sh.helm.release.v1.halted.v1", pending, "staging")

    repeated = succeeded(jobs.submit("halted", **options))

    assert (repeated["changed"], repeated["resumed"], repeated["observed_count"]) == (True, False, 0)
    assert enrollment_of(cluster, "halted") == {"inspect-halted": ("runner", ["hawk-runners"])}


def test_what_could_never_run_is_refused_at_once(cluster, jobs):
    gpu = template()
    gpu["spec"]["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": 1}

    with cluster.nothing_written():
        # It is the overhead of the RuntimeClass that takes this one over the budget.
        refused(jobs.submit("big", job_template=template("4", runtimeClassName="gvisor")), "4050m of cpu.*budget is 4")
        refused(jobs.submit("gpu", job_template=gpu), "nvidia.com/gpu, which the runners budget does not cover")
        refused(jobs.submit("kata", job_template=template(runtimeClassName="kata")), "RuntimeClass kata")
        refused(jobs.submit("lost", namespace_prefix="elsewhere"), "staging is enrolled with 'inspect'")


def test_what_fits_only_after_a_window_is_accepted(cluster, jobs):
    budget = {"cpu": 4, "memory": "8Gi"}
    declared = {"deployment": "staging", "queues": {"runners": budget, "sandboxes": budget}, "quotas_only": True}
    times = {"from": "2020-01-01T00:00Z", "until": "2100-01-01T00:00Z"}
    window = {"name": "lent", "queues": {"runners": {"cpu": 2}}, **times}
    cluster.ansible.succeeds("queues", quota_windows=[window], **declared)
    try:
        succeeded(jobs.submit("later", job_template=template("3"), check=True))
        refused(jobs.submit("never", job_template=template("5")), "can never be admitted")
    finally:
        cluster.ansible.succeeds("queues", remove=True, **declared)


def test_a_runner_can_read_its_own_job_and_no_other(cluster, jobs, runner):
    cluster.kubectl.create(manifests.job("neighbour", "inspect-host"))
    account = jobs.get("host")["spec"]["template"]["spec"]["serviceAccountName"]

    def allowed(*question):
        as_runner = f"--as=system:serviceaccount:inspect-host:{account}"
        return cluster.kubectl.attempt("auth", "can-i", as_runner, *question).stdout.strip() == "yes"

    assert allowed("get", "job/host", "-n", "inspect-host")
    assert not allowed("get", "job/neighbour", "-n", "inspect-host")
    assert not allowed("get", "job/host", "-n", "default")
    assert not allowed("list", "jobs", "-n", "inspect-host")
    assert not allowed("patch", "job/host", "-n", "inspect-host")
    assert not allowed("create", "pods", "-n", "inspect-host-s")


def test_three_services_are_admitted_one_by_one(cluster, sandbox):
    # With the sidecar and the overhead each is charged 1650m, so the third has to wait.
    service = {"image": "i", "dnsRecord": True, "resources": {"limits": {"cpu": "1500m", "memory": "1Gi"}}}
    values = {"services": dict.fromkeys(("default", "db", "web"), service)}

    result = succeeded(sandbox("trio", values=values))

    assert result["services"] == {name: f"agent-env-trio-{name}" for name in values["services"]}
    eventually(lambda: len(running_pods(cluster, "inspect-host-s")) == 2)
    eventually(lambda: len(cluster.kubectl.items("workloads", "inspect-host-s")) == 3)
    first, _ = admitted(cluster, "inspect-host-s")
    assert first["status"]["admission"]["podSetAssignments"][0]["resourceUsage"] == {"cpu": "1650m", "memory": "1216Mi"}
    assert len(running_pods(cluster, "inspect-host-s")) == 2

    freed = running_pods(cluster, "inspect-host-s")[0]["metadata"]["ownerReferences"][0]["name"]
    cluster.kubectl("delete", "statefulset", freed, "--namespace", "inspect-host-s")
    others = {f"{name}-0" for name in result["services"].values() if name != freed}
    eventually(lambda: {pod["metadata"]["name"] for pod in running_pods(cluster, "inspect-host-s")} == others)
    refused(sandbox("trio", values=values), "has lost the StatefulSet of")


def test_relabelling_the_runner_changes_later_sandboxes_only(cluster, sandbox):
    succeeded(sandbox("earlier", values=ONE_SMALL_SERVICE))

    with relabelled(cluster, "job", "host", "inspect-host", {PRIORITY: "hawk-high"}):
        later = succeeded(sandbox("later", values=ONE_SMALL_SERVICE))
        repeated = succeeded(sandbox("earlier", values=ONE_SMALL_SERVICE))

    assert (later["priority_class"], repeated["priority_class"], repeated["changed"]) == (
        "hawk-high",
        "hawk-medium",
        False,
    )
    eventually(lambda: len(admitted(cluster, "inspect-host-s")) == 2)
    priorities = {
        each["metadata"]["name"].split("-")[3]: each["spec"]["priority"] for each in admitted(cluster, "inspect-host-s")
    }
    assert priorities == {"earlier": 0, "later": 100}


def test_without_a_readable_class_nothing_is_installed(cluster, jobs, sandbox):
    as_runner = jobs.runner_environment(succeeded(jobs.submit("blind", "eval-set")))
    refused(sandbox("nosy", job_id="blind"), "class is unknown.*cannot get")

    cluster.kubectl("delete", "role", "blind-priority-source", "--namespace", "inspect-blind")
    cluster.ansible.fails("sandbox", "class is unknown", "cannot get", env=as_runner, name="box")

    assert sandbox_objects(cluster, "inspect-blind-s") == set()


def test_nothing_is_installed_where_kueue_would_not_gate_it(cluster, sandbox):
    with relabelled(cluster, "namespace", "inspect-host-s", "default", {"hawk-admission-managed": None}):
        refused(sandbox("free"), "would run outside the quota")

    assert sandbox_objects(cluster) == set()


def test_refused_values_install_nothing_even_with_every_permission(cluster, sandbox, tmp_path):
    """tests/unit/test_sandbox.py has the whole catalogue."""
    attempts = {
        r"Pod extra \(v1\) is not a kind": {"additionalResources": [json.dumps(EXTRA_POD)]},
        "priority-class' in its labels": {"labels": {f"a: b\n{PRIORITY}": "hawk-high"}},
        "unknown field.*comand": {"extraContainers": [{"name": "e", "image": "i", "comand": []}]},
        "never be admitted": {"services": {"default": {"resources": {"limits": {"cpu": 4}}}}},
    }

    with cluster.nothing_written():
        for complaint, values in attempts.items():
            (tmp_path / "values.json").write_text(json.dumps(values))
            options = {"job_id": "host", "deployment": "staging", "values_file": str(tmp_path / "values.json")}
            refused(cluster.ansible.module("sandbox", name="bad", **options), complaint)


def test_only_what_was_judged_is_applied(cluster, sandbox):
    harmless = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra"}}
    branching = "{{ if lookup `v1` `Namespace` `` `default` }}%s{{ else }}%s{{ end }}"
    twice_templated = harmless | {"metadata": {"name": "inert"}, "data": {"a": "{{ `{{ fail 1 }}` }}"}}
    extras = [branching % (json.dumps(EXTRA_POD), json.dumps(harmless)), twice_templated]

    options = {"job_id": "host", "deployment": "staging", "values": ONE_SMALL_SERVICE | {"additionalResources": extras}}
    cluster.ansible.succeeds("sandbox", name="two-faced", **options)

    assert cluster.kubectl.get("pod", "extra", "inspect-host-s") is None
    assert cluster.kubectl.get("configmap", "extra", "inspect-host-s")
    assert cluster.kubectl.get("configmap", "inert", "inspect-host-s")["data"] == {"a": "{{ fail 1 }}"}


def test_ordinary_values_are_installed_and_charged_in_full(cluster, sandbox, tmp_path):
    notes = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "notes"}, "data": {"day": "2024-01-31"}}
    values = {
        "services": {"default": {"resources": {"limits": {"nvidia.com/gpu": 1}}, "volumes": ["work:/work"]}},
        "volumes": {"work": None},
        "extraContainers": [{"name": "helper", "image": "i"}],
        "additionalResources": [notes, TEMPLATED_POLICY],
    }
    (tmp_path / "values.yaml").write_text(yaml.safe_dump(values))

    succeeded(sandbox("usual", values_file=str(tmp_path / "values.yaml")))

    assert sandbox_objects(cluster) >= {"notes", "agent-env-usual-ssh"}
    assert cluster.kubectl.names("persistentvolumeclaims", "inspect-host-s") == ["agent-env-usual-work"]

    def requested():
        workloads = cluster.kubectl.items("workloads", "inspect-host-s")
        return [
            each["resources"]
            for workload in workloads
            for each in workload.get("status", {}).get("resourceRequests", ())
        ]

    # The budget has no GPUs, so it waits, and Kueue notes what it asks for.
    assert eventually(requested) == [{"cpu": "750m", "memory": "2368Mi", "nvidia.com/gpu": "1"}]
    assert running_pods(cluster, "inspect-host-s") == []


def test_a_sandbox_that_one_helm_installed_is_removed_by_the_other(cluster, sandbox):
    for installing, removing in ((3, 4), (4, 3)):
        succeeded(sandbox("box", values=ONE_SMALL_SERVICE, helm_binary=cluster.helm_binary(installing)))
        assert cluster.kubectl.names("statefulsets", "inspect-host-s")
        succeeded(sandbox("box", state="absent", helm_binary=cluster.helm_binary(removing)))
        eventually(lambda: not cluster.kubectl.names("statefulsets,pods,workloads", "inspect-host-s"))


def test_an_empty_values_file_gets_a_warning(sandbox, tmp_path):
    (tmp_path / "values.yaml").touch()

    result = succeeded(sandbox("bare", values_file=str(tmp_path / "values.yaml"), check=True))

    assert "is empty, so the sandbox has only the chart's default service" in str(result["warnings"])


def test_a_sandbox_that_fails_half_way_leaves_nothing(cluster, sandbox):
    invalid = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "bad"}, "spec": {"ports": [{"port": 0}]}}

    refused(sandbox("doomed", values={"additionalResources": [invalid]}), "Nothing of sandbox doomed was left behind")

    assert "agent-env-doomed-coredns-configmap" in cluster.lab.audit_log.read_text()
    eventually(lambda: not sandbox_objects(cluster))


def test_a_repeat_replaces_a_sandbox_whose_install_did_not_finish(cluster, sandbox):
    succeeded(sandbox("halted", values=ONE_SMALL_SERVICE))
    failed = {"metadata": {"labels": {"status": "failed"}}}
    cluster.kubectl.patch("secret", "sh.helm.release.v1.halted.v1", failed, "inspect-host-s")

    repeated = succeeded(sandbox("halted", values=ONE_SMALL_SERVICE))

    assert repeated["changes"][0] == "delete Helm release inspect-host-s/halted"
    assert cluster.kubectl.names("secrets", "inspect-host-s", "status=deployed") == ["sh.helm.release.v1.halted.v1"]


def test_the_life_of_a_sandbox_with_check_mode_and_diff(cluster, sandbox):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "stringData": {"key": "hunter2"}}
    values = ONE_SMALL_SERVICE | {"additionalResources": [secret]}

    planned = succeeded(sandbox("box", values=values, check=True, diff=True))
    assert (planned["changed"], sandbox_objects(cluster)) == (True, set())
    assert f"{PRIORITY}: hawk-medium" in str(planned["diff"])
    assert "hunter2" not in str(planned["diff"])

    assert succeeded(sandbox("box", values=values))["changes"] == planned["changes"]
    assert cluster.kubectl.names("secrets", "inspect-host-s", "inspectSandbox=true") == ["sh.helm.release.v1.box.v1"]
    refused(sandbox("box", values=ONE_SMALL_SERVICE), "never changed in place")
    stranger = {"job_id": "host", "deployment": "dev", "state": "absent"}
    cluster.ansible.fails("sandbox", "does not belong to job host of dev", name="box", **stranger)

    assert succeeded(sandbox("box", state="absent", check=True, diff=True))["diff"][0]["after"] == ""
    assert "key" in sandbox_objects(cluster)
    assert [succeeded(sandbox("box", state="absent"))["changed"] for _ in range(2)] == [True, False]
    eventually(lambda: not sandbox_objects(cluster))
