"""The doctor on a healthy lab and on one that is broken in many ways; and telemetry, against the real controller."""

import json
import re
import ssl
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import now

from tests.support.ansible import lab_inventory
from tests.support.incidents import clear_work, install_hawk_job, unavailable_api_service, wait_until_running
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE, job, namespace, operator_crd, service
from tests.support.observing import Observer, asking, with_pod
from tests.support.roles import kubeconfig_for
from tests.support.specs import BUDGETS
from tests.support.submission import Jobs, succeeded

TEAM, RUNNERS, METRICS = "team", "hawk-runners", "gatehouse-kueue-metrics"
STANDING = [{"name": TEAM, "role": "runner"}]
SCRAPERS = {"datadog": "monitoring/datadog-agent", "prometheus": "monitoring/prometheus"}


@pytest.fixture(scope="module")
def lab(installed):
    installed.ansible.succeeds("deployment", deployment="staging", state="enabled", namespaces=STANDING)
    return installed


@pytest.fixture(scope="module")
def ask(lab):
    return Observer(lab, namespaces=STANDING)


@pytest.fixture(scope="module")
def as_owner(lab):
    """With the shipped owner's role, and no more."""
    return {"kubeconfig": kubeconfig_for(lab, "owner")}


def run_doctor(lab, **variables):
    inventory = lab_inventory(staging={"kueue_namespaces": STANDING}, dev={"kueue_admission_enabled": False})
    return lab.ansible.playbook("doctor", inventory=inventory, **variables)


def running_pods(lab, in_namespace):
    return [pod for pod in lab.kubectl.items("pods", in_namespace) if pod["status"]["phase"] == "Running"]


@contextmanager
def edited(lab, kind, name, path, value, *scope):
    def apply(new):
        lab.kubectl(
            "patch", kind, name, *scope, "--type", "json", "-p", json.dumps([{"op": "add", "path": path, "value": new}])
        )

    old = json.loads(lab.kubectl("get", kind, name, *scope, "-o", "json"))
    for step in path.split("/")[1:]:
        old = old[int(step)] if isinstance(old, list) else old[step]
    apply(value)
    yield
    apply(old)


def test_a_healthy_lab_passes_with_work_running_and_waiting(lab):
    lab.kubectl.create(job("first", TEAM, "3"), job("second", TEAM, "3"))
    eventually(lambda: lab.kubectl.running_jobs(TEAM))
    with lab.nothing_written():
        run = run_doctor(lab).succeeded()
    assert "staging, dev: healthy." in run.output
    report = run.stats["gatehouse_doctor"]["staging"]
    assert (report["faults"], report["warnings"]) == ([], [])
    assert report["checked"] == ["controller", "namespace deletion", "inventory", "queues", "work", "telemetry"]
    clear_work(lab)


def test_stalled_sandboxes_and_then_an_orphan(lab, ask):
    def sized(cpu):
        return {"image": "idle", "resources": {"limits": {"cpu": cpu, "memory": "256Mi"}}}

    jobs = Jobs(lab)
    runners = {name: jobs.runner_environment(succeeded(jobs.submit(name, "eval-set"))) for name in ("older", "newer")}
    # While this runs, only the small service of each sandbox fits.
    lab.kubectl.create(job("passing", "inspect-older-s", "1500m"))
    eventually(lambda: running_pods(lab, "inspect-older-s"))
    for runner in runners.values():
        lab.ansible.succeeds(
            "sandbox", env=runner, name="pair", values={"services": {"default": sized(1), "large": sized(2.5)}}
        )
    eventually(lambda: running_pods(lab, "inspect-newer-s"))
    lab.kubectl("delete", "job", "passing", "--namespace", "inspect-older-s")

    run = run_doctor(lab).failed_with("stalled_sandboxes")
    assert run.output.count("- stalled_sandboxes:") == 1
    (stalled,) = run.stats["gatehouse_doctor"]["staging"]["faults"]
    assert "inspect-newer-s/pair, inspect-older-s/pair" in stalled["what"]
    advice, command = stalled["next"].split(": ")
    assert advice == "cancel 1 job(s), the fewest that free the rest"
    assert "kueue_job_ids=newer" in command.split()
    ask.follow(command)
    eventually(lambda: len(running_pods(lab, "inspect-older-s")) == 2)
    assert ask.doctor() == {}

    jobs.finish("older")
    orphan = ask.doctor()["orphaned_sandbox"]
    assert "inspect-older-s (holds 3.8 cpu, 896Mi memory)" in orphan["what"]
    assert "kueue_job_ids=older" in orphan["next"].split()
    lab.ansible.succeeds("delete_job", deployment="staging", job_ids=["older"])


def test_work_that_escapes_its_quota_or_can_never_start(lab, ask):
    defaults = {"type": "Container", "defaultRequest": {"cpu": "100m"}}
    lab.kubectl.create(
        namespace("early"),
        namespace("outside"),
        job("before", "early"),
        job("ignored", "outside", labels={QUEUE: "default"}),
        {
            "apiVersion": "v1",
            "kind": "LimitRange",
            "metadata": {"name": "small", "namespace": TEAM},
            "spec": {"limits": [defaults]},
        },
        with_pod(job("undercharged", TEAM), **asking(memory="64Mi")),
        job("classless", TEAM, labels={PRIORITY: "nope"}),
        job("huge", TEAM, "5"),
    )
    eventually(lambda: lab.kubectl.running_jobs("early") and lab.kubectl.running_jobs(TEAM))
    # Kueue has charged the old default request, and the Job's next Pod gets the new one.
    lab.kubectl.patch("limitrange", "small", {"spec": {"limits": [defaults | {"defaultRequest": {"cpu": 2}}]}}, TEAM)
    lab.kubectl.delete_pods(TEAM, "job-name=undercharged")
    eventually(lambda: lab.kubectl.running_jobs(TEAM))
    lab.kubectl("label", "namespace", "early", "hawk-admission-managed=true", "hawk-admission-role=runner")
    found = ask.doctor()
    assert {code: each["fault"] for code, each in found.items()} == {
        **dict.fromkeys(("unmanaged_work", "charge_differs", "priority_class_missing", "exceeds_budget"), True),
        "queue_ignored": False,
    }
    assert found["unmanaged_work"]["what"].endswith(": Job early/before.")
    assert (
        "Job team/undercharged (charged 0.1 cpu, 64Mi memory; runs 2 cpu, 64Mi memory)"
        in found["charge_differs"]["what"]
    )
    assert "Job outside/ignored" in found["queue_ignored"]["what"]
    clear_work(lab)
    lab.kubectl("delete", "limitrange", "small", "--namespace", TEAM)


def test_a_job_that_hawk_enrols_after_a_confirmed_rollback(lab, ask):
    dev = {"deployment": "dev", "namespace_prefix": "dev"}
    lab.ansible.succeeds("deployment", state="enabled", external_submitter=True, **dev)
    rollback = lab.ansible.succeeds("deployment", state="rolled_back", deployment="dev", external_submitter_off=True)
    assert "newer_than_rollback" not in ask.doctor()
    eventually(lambda: now() > rollback["rollback"]["at"])
    install_hawk_job(lab, "late", deployment="dev")
    wait_until_running(lab, "late", "dev-late")
    found = ask.doctor()["newer_than_rollback"]
    assert (found["fault"], "dev-late/late" in found["what"]) == (True, True)
    lab.ansible.succeeds("delete_job", job_ids=["late"], **dev)


def test_drift_from_the_inventory(lab, ask):
    found = ask.doctor(
        queues=BUDGETS | {"sandboxes": {"cpu": 8, "memory": "8Gi"}},
        controller_replicas=2,
        namespaces=[*STANDING, {"name": "late", "role": "runner"}],
        telemetry_datadog=SCRAPERS["datadog"],
    )
    for words in ("ClusterQueue hawk-sandboxes differs", "other values", "replicas", "namespace late", "telemetry"):
        assert words in found["drift"]["what"]
    assert RUNNERS not in found["drift"]["what"]
    assert "admission is on for staging" in ask.doctor(admission_enabled=False)["drift"]["what"]
    # Another spelling of the same amount is no drift.
    assert ask.doctor(queues=BUDGETS | {"runners": {"cpu": "4000m", "memory": "8192Mi"}}) == {}


def test_broken_queues(lab, ask):
    edits = [
        {"op": "replace", "path": "/spec/resourceGroups/0/flavors/0/name", "value": "misspelt"},
        {"op": "replace", "path": "/spec/resourceGroups/0/flavors/0/resources/1/nominalQuota", "value": "512"},
        {"op": "remove", "path": "/spec/namespaceSelector"},
    ]
    lab.kubectl("patch", "clusterqueue", "hawk-sandboxes", "--type", "json", "-p", json.dumps(edits))
    lab.ansible.succeeds("queue_hold", name=RUNNERS, state="held")
    found = eventually(lambda: "cluster_queue_inactive" in (found := ask.doctor()) and found)
    assert {code for code, each in found.items() if each["fault"]} == {
        "drift",
        "cluster_queue_inactive",
        "queue_selector",
    }
    assert {code for code, each in found.items() if not each["fault"]} == {"queue_held", "tiny_quota"}
    lab.ansible.succeeds("queue_hold", name=RUNNERS, state="open")

    lab.kubectl.create(job("holder", TEAM))
    # Kueue 0.17 stops updating the status of a queue that is being deleted.
    eventually(lambda: lab.kubectl.get("clusterqueue", RUNNERS)["status"].get("reservingWorkloads") == 1)
    lab.kubectl("delete", "clusterqueue", RUNNERS, "--wait=false")
    assert "1 Workloads" in ask.doctor()["queue_terminating"]["what"]
    clear_work(lab)
    eventually(lambda: not lab.kubectl.get("clusterqueue", RUNNERS))
    assert "kueue_rollout_stage=install" in ask.doctor()["queue_missing"]["next"]
    status = lab.ansible.playbook("status", "--limit", "staging").succeeded().output
    assert "hawk-sandboxes (NOT ACTIVE): 0 admitted" in status
    assert f"queue_missing: ClusterQueue {RUNNERS} does not exist" in status
    lab.ansible.succeeds("queues", deployment="staging", queues=BUDGETS, overwrite_quotas=True)


def test_an_unavailable_api_service_and_a_stopped_controller(lab, ask):
    with unavailable_api_service(lab) as name:
        found = eventually(ask.doctor)
    assert [*found] == ["api_service_unavailable"]
    assert f"{name} is unavailable" in found["api_service_unavailable"]["what"]

    hooks = ("mutatingwebhookconfiguration", "kueue-mutating-webhook-configuration")
    at = next(at for at, hook in enumerate(lab.kubectl.get(*hooks)["webhooks"]) if hook["name"] == "mjob.kb.io")
    config = ("configmap", "kueue-manager-config", "/data/controller_manager_config.yaml")
    stored = lab.kubectl.get(*config[:2], "kueue-system")["data"]["controller_manager_config.yaml"]
    with (
        lab.kubectl.controller_stopped(),
        edited(lab, *hooks, f"/webhooks/{at}/namespaceSelector", {}),
        edited(lab, *hooks, f"/webhooks/{at}/clientConfig/caBundle", "b3RoZXI="),
        edited(lab, *config, f"{stored}\nwaitForPodsReady: {{timeout: 5m}}\n", "--namespace", "kueue-system"),
        edited(
            lab,
            "crd",
            "workloads.kueue.x-k8s.io",
            "/status/storedVersions",
            ["v1beta1", "v1beta2"],
            "--subresource=status",
        ),
    ):
        found = ask.doctor()
    assert "scaled to 0" in found["controller_unavailable"]["what"]
    assert "do not trust the CA" in found["controller"]["what"]
    assert "the controller's config differs" in found["drift"]["what"]
    assert (found["webhook_scope"]["fault"], found["old_stored_version"]["fault"]) == (True, False)
    # From 0.19 on the feature gate that the controller role sets overrides this setting.
    assert ("wait_for_pods_ready" in found) == (lab.kueue_minor < 19)


def test_missing_webhooks_and_a_crd_that_is_being_deleted(lab, ask):
    hooks = ("validatingwebhookconfiguration", "kueue-validating-webhook-configuration")
    crd = ("crd", "multikueueconfigs.kueue.x-k8s.io")
    saved = [lab.kubectl.get(*each) for each in (hooks, crd)]
    lab.kubectl("delete", *hooks)
    lab.kubectl.patch(*crd, {"metadata": {"finalizers": ["example.org/keep"]}})
    lab.kubectl("delete", *crd, "--wait=false")
    assert ask.doctor().keys() == {"webhook_missing", "crd_terminating"}

    lab.kubectl.patch(*crd, {"metadata": {"finalizers": None}})
    eventually(lambda: not lab.kubectl.get(*crd))
    for each in saved:
        each["metadata"] = {key: each["metadata"].get(key) for key in ("name", "labels", "annotations")}
    lab.kubectl.create(*saved)
    eventually(lambda: not ask.doctor())


def test_what_cannot_be_read_is_a_fault(lab, ask):
    kubeconfig = lab.kubeconfig_of("visitor")
    lab.kubectl("create", "clusterrole", "visitor", "--verb=get,list", "--resource=configmaps,namespaces")
    lab.kubectl("create", "clusterrolebinding", "visitor", "--clusterrole=visitor", "--serviceaccount=default:visitor")
    unchecked = ask.doctor({"kubeconfig": kubeconfig})["unchecked"]
    assert unchecked["fault"]
    assert "Not checked: work. Could not list localqueues" in unchecked["what"]


def controller_pod(lab):
    (pod,) = lab.kubectl.items("pods", "kueue-system")
    return pod


def scrape(lab, account):
    """Each series of the real controller, as its name and labels."""
    in_namespace, name = account.split("/")
    token = lab.kubectl.token(name, in_namespace)
    request = urllib.request.Request(
        lab.lab.metrics_url(controller_pod(lab)["metadata"]["uid"]), headers={"Authorization": f"Bearer {token}"}
    )
    unverified = ssl.create_default_context()
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=unverified)
    )
    with opener.open(request) as reply:
        samples = re.findall(r"^(kueue_\w+)\{(.*)\} ", reply.read().decode(), re.MULTILINE)
    return [(metric, dict(re.findall(r'(\w+)="(.*?)"', labels))) for metric, labels in samples]


@stage
def monitoring(lab):
    """The Prometheus Operator's CRDs, and the scrapers' accounts."""
    crds = [operator_crd("ServiceMonitor"), operator_crd("PrometheusRule")]
    accounts = [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": "monitoring"}}
        for name in ("datadog-agent", "prometheus", "stranger")
    ]
    lab.kubectl.create(*crds, namespace("monitoring"), *accounts)
    lab.kubectl.wait_for_crds()


@pytest.fixture
def telemetry(lab, monitoring):
    lab.ansible.succeeds("telemetry", deployment="staging", **SCRAPERS)
    yield
    lab.ansible.succeeds("telemetry", deployment="staging", remove=True)


def test_telemetry_is_set_up_without_touching_the_controller(lab, reach):
    with lab.nothing_written():
        lab.ansible.fails("telemetry", "Prometheus Operator", deployment="staging", **SCRAPERS)
        lab.ansible.fails("telemetry", "namespace/name", deployment="staging", datadog="agent")
        lab.ansible.fails(
            "telemetry", "label's value", deployment="staging", **SCRAPERS, prometheus_labels={"a": "b c"}
        )
        lab.ansible.fails("telemetry", "staging", deployment="dev", datadog=SCRAPERS["datadog"])
        assert lab.ansible.succeeds("telemetry", check=True, deployment="staging", datadog=SCRAPERS["datadog"])[
            "changed"
        ]
    reach("monitoring")
    before = controller_pod(lab)

    variables = {f"kueue_telemetry_{scraper}": account for scraper, account in SCRAPERS.items()}
    lab.ansible.succeeds("telemetry", deployment="staging", **SCRAPERS, prometheus_labels={"release": "earlier"})
    run = lab.ansible.playbook("telemetry", "--limit", "staging", kueue_confirm_remove=True, **variables).succeeded()
    assert run.stats["gatehouse_telemetry"]["staging"]["scrapers"] == [*SCRAPERS]
    assert not lab.ansible.succeeds("telemetry", deployment="staging", **SCRAPERS)["changed"]
    assert controller_pod(lab) == before

    found, monitor = (lab.kubectl.get(kind, METRICS, "kueue-system") for kind in ("service", "servicemonitor"))
    (port,), (endpoint,) = found["spec"]["ports"], monitor["spec"]["endpoints"]
    assert found["spec"]["selector"].items() <= before["metadata"]["labels"].items()
    assert {"name": port["targetPort"], "containerPort": port["port"], "protocol": "TCP"} in before["spec"][
        "containers"
    ][0]["ports"]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= found["metadata"]["labels"].items()
    assert endpoint["port"] == port["name"]
    assert "release" not in monitor["metadata"]["labels"]
    lab.ansible.succeeds("telemetry", deployment="staging", remove=True)


@pytest.mark.usefixtures("telemetry")
def test_every_metric_and_label_is_in_a_real_scrape(lab):
    lab.kubectl.create(job("evicted", TEAM, labels={PRIORITY: "hawk-low"}))
    eventually(lambda: lab.kubectl.running_jobs(TEAM))
    (workload,) = lab.kubectl.names("workloads", TEAM)
    lab.kubectl.patch("workload", workload, {"spec": {"active": False}}, TEAM)
    eventually(lambda: "kueue_evicted_workloads_total" in dict(scrape(lab, SCRAPERS["datadog"])))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        scrape(lab, "monitoring/stranger")

    annotations = lab.kubectl.get("service", METRICS, "kueue-system")["metadata"]["annotations"]
    (check,) = json.loads(annotations["ad.datadoghq.com/endpoints.checks"])["openmetrics"]["instances"]
    excluded = check["exclude_metrics_by_labels"]
    kept = [
        (re.sub("^kueue_|_(total|bucket)$", "", metric), labels)
        for metric, labels in scrape(lab, SCRAPERS["datadog"])
        if not any(re.search(excluded[label][0], labels[label]) for label in excluded.keys() & labels.keys())
    ]
    collected = [(metric, labels) for metric, labels in kept if metric in check["metrics"]]
    assert {metric for metric, _ in collected} == {*check["metrics"]}
    assert excluded.keys() <= {label for _, labels in collected for label in labels}
    assert re.search(excluded["cluster_queue"][0], "hawk-runners-of-someone-else")

    clear_work(lab)


@pytest.mark.usefixtures("telemetry")
def test_the_canary_and_the_doctor_check_what_is_configured(lab, ask, as_owner):
    configured = {f"telemetry_{scraper}": account for scraper, account in SCRAPERS.items()}
    assert ask.doctor(as_owner, **configured) == {}
    passed = lab.ansible.succeeds("canary", deployment="dev")
    assert passed["checks"]["telemetry"] == "passed"
    lab.ansible.succeeds("canary", deployment="dev", state="remembered", fingerprint=passed["fingerprint"])

    lab.ansible.succeeds(
        "telemetry", deployment="staging", datadog=SCRAPERS["datadog"], prometheus="monitoring/misspelt"
    )
    lab.kubectl("delete", "clusterrolebinding", METRICS)
    complaints = (
        "monitoring/misspelt does not exist",
        "datadog-agent may not get /metrics",
        f"ClusterRoleBinding {METRICS}",
    )
    assert lab.ansible.fails("canary", *complaints, deployment="dev")["checks"]["telemetry"] == "failed"
    assert complaints[0] in ask.doctor()["telemetry"]["what"]


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("monitoring")
def test_telemetry_goes_when_it_is_switched_off_and_with_kueue(lab, ask, as_owner):
    def left():
        kinds = "service,clusterrole,clusterrolebinding,role,rolebinding,servicemonitor,prometheusrule"
        found = lab.kubectl(
            "get", kinds, "--all-namespaces", "--field-selector", f"metadata.name={METRICS}", "-o", "json"
        )
        return {each["kind"] for each in json.loads(found)["items"]}

    lab.ansible.succeeds("telemetry", deployment="staging", **SCRAPERS)
    lab.ansible.succeeds("telemetry", deployment="staging", datadog=SCRAPERS["datadog"], remove=True, **as_owner)
    assert left() == {"Service", "ClusterRole", "ClusterRoleBinding"}
    lab.ansible.succeeds("telemetry", deployment="staging", remove=True)
    assert left() == set()
    lab.ansible.succeeds("telemetry", deployment="staging", **SCRAPERS, **as_owner)
    rollback = lab.ansible.succeeds("deployment", deployment="staging", state="rolled_back")["rollback_id"]
    found = ask.doctor(**{f"telemetry_{scraper}": account for scraper, account in SCRAPERS.items()})
    assert [(code, each["fault"], rollback in each["next"]) for code, each in found.items()] == [
        ("rolled_back", False, True)
    ]
    lab.ansible.succeeds(
        "uninstall", deployment="staging", confirm="staging", backup_path=str(lab.folder / "saved.yml")
    )
    assert left() == set()


@pytest.mark.spoils_cluster
def test_a_kind_that_kueue_is_not_given_is_meant_to_run_outside(lab):
    inventory = lab_inventory(
        staging={"kueue_namespaces": STANDING, "kueue_integrations": ["Job"], "kueue_shapes": {}}, dev=None
    )
    lab.ansible.playbook("rollout", inventory=inventory, kueue_rollout_stage="install").succeeded()
    lab.ansible.playbook("enroll", inventory=inventory).succeeded()
    lab.kubectl.create(service("Deployment", "api", TEAM))
    eventually(lambda: running_pods(lab, TEAM))
    lab.ansible.playbook("doctor", inventory=inventory).succeeded()
