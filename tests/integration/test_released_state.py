"""This checkout takes over a cluster that version 0.1.0 left, once rbac/ has been applied again.

Each test starts with the stored installation, `staging` on and no work, and loads what else it needs.
"""

import json
from contextlib import ExitStack
from functools import partial

import pytest
import yaml

from tests.support.ansible import lab_inventory
from tests.support.api_proxy import ApiProxy
from tests.support.cluster import lab_cluster
from tests.support.incidents import expire_leases, finish, traces_of, wait_until_running
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE, job
from tests.support.released import (
    RECORDS,
    load_backup,
    load_installation,
    load_objects,
    load_release,
    load_toggle,
    stored,
    switched_off,
)
from tests.support.roles import RBAC, kubeconfig_for
from tests.support.switches import WEBHOOKS, is_queued

INPUTS, TOGGLES = stored("0.1.0/inputs"), stored("0.1.0/toggles")
STAGING = INPUTS["inventory"]["staging"]
ROLLBACK_ID = json.loads(TOGGLES["rolled_back"]["record"])["rollback"]["id"]
ROLES = ("owner", "non-owner", "read-only", "submitter", "janitor", "dispatcher")
DEV_OFF, BOTH_OFF = {"dev"}, {"dev", "staging"}
RESUME = {"deployment": "staging", "state": "enabled", "namespaces": STAGING["kueue_namespaces"]}


class Site:
    """A lab with the stored installation."""

    def __init__(self, cluster):
        self.cluster, self.kubectl = cluster, cluster.kubectl
        self.is_reusable = True
        load_installation(cluster, "0.1.0")
        self._kubeconfigs = {role: self._bind(role) for role in ROLES}

    def call(self, role, module, /, **options):
        return self.cluster.ansible.succeeds(module, kubeconfig=self._kubeconfigs[role], **options)

    def refused(self, role, module, /, *words, **options):
        with self.cluster.nothing_written():
            return self.cluster.ansible.fails(module, *words, kubeconfig=self._kubeconfigs[role], **options)

    def play(self, role, playbook, **variables):
        """What the playbook published for `staging`."""
        inventory = lab_inventory({"kueue_kubeconfig": self._kubeconfigs[role]}, **INPUTS["inventory"])
        run = self.cluster.ansible.playbook(playbook, "--limit", "staging", inventory=inventory, **variables)
        published = run.succeeded().stats[f"gatehouse_{playbook}"]
        return published if playbook == "rollout" else published["staging"]

    def start_eval(self):
        """The stored runner `eval` and its sandbox, both running."""
        load_release(self.kubectl, "0.1.0/releases/eval")
        load_release(self.kubectl, "0.1.0/releases/box")
        wait_until_running(self.cluster, "eval")
        self.kubectl("rollout", "status", "statefulsets", "--namespace", "inspect-eval-s", "--timeout=90s")

    def queues_new_work(self):
        return is_queued(self.cluster, "team")

    def clear_work(self):
        self.kubectl("delete", "jobs,statefulsets", "--all", "--all-namespaces")
        eventually(lambda: not self.kubectl.items("workloads"))
        self.kubectl("delete", "secrets,leases", "--all", "--namespace", "staging")
        self.kubectl("delete", "namespaces", "--selector", "inspect-ai.metr.org/job-id", "--timeout=120s")

    def _bind(self, role):
        if role != "dispatcher":
            return kubeconfig_for(self.cluster, role, "staging")
        self.kubectl.apply(RBAC / "dispatcher.yaml")
        account, granted = "--serviceaccount=default:dispatcher", "--clusterrole=gatehouse-kueue-dispatcher"
        self.kubectl("create", "clusterrolebinding", role, account, granted)
        for part, namespace in (("records", RECORDS), ("jobs", "training"), ("jobs", "default")):
            self.kubectl("create", "rolebinding", role, "--namespace", namespace, account, f"{granted}-{part}")
        return self.cluster.kubeconfig_of(role)


@pytest.fixture(scope="module")
def current_site(tmp_path_factory):
    """A function that gives the one lab, and replaces it once a test has used it up."""
    sites = []
    with ExitStack() as running:

        def current():
            if not (sites and sites[-1].is_reusable):
                running.close()
                sites.append(Site(running.enter_context(lab_cluster(tmp_path_factory.mktemp("released")))))
            return sites[-1]

        yield current


@pytest.fixture
def site(current_site, request):
    site, failures = current_site(), request.session.testsfailed
    load_toggle(site.kubectl, "enabled")
    yield site
    site.is_reusable &= request.session.testsfailed == failures
    if site.is_reusable:
        site.clear_work()


def test_the_records_are_read_whole(site):
    read = partial(site.call, "read-only", "deployment_info")
    staging, dev = read(deployment="staging"), read(deployment="dev")

    assert (staging["owner"], staging["admission_enabled"], staging["rollback"]) == ("staging", True, None)
    assert staging["namespaces"] == STAGING["kueue_namespaces"]
    assert staging["passed_stages"].keys() == {"install", "canary"}
    assert staging["destinations"]["cluster_queues"] == {name: f"hawk-{name}" for name in STAGING["kueue_queues"]}
    record = json.loads(site.kubectl.get("configmap", "deployment-dev", RECORDS)["data"]["record.json"])
    returned = record.keys() - {"version", "resumed_rollback_id"}
    assert {key: dev[key] for key in returned} == {key: record[key] for key in returned}
    assert (dev["label_domain"], dev["local_queue"], dev["still_enrolling"]) == ("example.org", "main", False)


def test_an_id_that_was_lifted_is_not_used_again(site):
    load_toggle(site.kubectl, "resume_killed_after_the_record")

    again = site.call("non-owner", "deployment", deployment="staging", state="rolled_back", rollback_id=ROLLBACK_ID)

    assert again["rollback_id"] not in (None, ROLLBACK_ID)


def test_an_unchanged_run_migrates_the_switches_marks_the_namespaces_and_writes_nothing_else(site):
    """So the values of Kueue's release, the raised memory and the canary's fingerprint all mean what they meant."""
    before = len(site.cluster.audit_events())
    site.play("owner", "rollout")
    migrated = {event["objectRef"]["resource"] for event in site.cluster.audit_events()[before:]}
    policy = {"validatingadmissionpolicies", "validatingadmissionpolicybindings"}
    assert migrated == {"clusterroles", "clusterrolebindings", "namespaces", *WEBHOOKS.split(","), *policy}

    with site.cluster.nothing_written():
        rollout = site.play("owner", "rollout")
        site.play("owner", "telemetry")
        site.play("owner", "recover")
        site.call("owner", "deployment", deployment="dev", state="rolled_back")
        site.call("owner", "enrollment", deployment="staging", namespaces=STAGING["kueue_namespaces"])
        site.call("owner", "project_queues", deployment="staging", projects=STAGING["kueue_projects"])
        site.call("owner", "telemetry", deployment="staging", datadog=STAGING["kueue_telemetry_datadog"])
        site.call("owner", "controller_recovery", deployment="staging")
        assert site.call("owner", "canary", deployment="staging")["remembered"]

    assert rollout["deployments"]["staging"]["admission_enabled"]


def test_the_reports_see_the_stored_work_and_a_healthy_cluster(site):
    site.start_eval()
    read = partial(site.call, "read-only")

    status, doctor = site.play("read-only", "status"), site.play("owner", "doctor")
    (runner,) = read("admission_info", deployment="staging", subject="alice", services=True)["jobs"]
    shapes = {"runners": [INPUTS["runner"]["job_template"]["spec"]]}
    budgets = read("budget_info", check_cluster=True, shapes=shapes)

    holders = {queue["name"]: [holder["id"] for holder in queue["holders"]] for queue in status["queues"]}
    assert holders == {"hawk-runners": ["eval"], "hawk-sandboxes": ["eval"], "hawk-training": []}
    assert (doctor["healthy"], doctor["faults"]) == (True, [])
    assert [(each["status"], each["admission"]["state"]) for each in (runner, *runner["services"])] == [
        ("running", "admitted")
    ] * 2
    assert [flavor["name"] for flavor in budgets["flavors"]["training"]] == ["hawk-linux", "hawk-spot"]
    assert budgets["shapes"]["runners"][0]["fit"] == 4
    assert [queue["name"] for queue in read("queue_info", detail=True)["queues"]] == [*holders]
    assert read("controller_info")["healthy"]
    assert site.call("submitter", "submission_guard", deployment="staging", subject="alice")["observed_count"] == 1


def test_waiting_work_keeps_the_names_of_its_causes_and_drain_states(site):
    kubectl, vision = site.kubectl, {QUEUE: "ma-vision"}
    windows = job("windows", "training", labels=vision)
    windows["spec"]["template"]["spec"]["nodeSelector"] = {"kubernetes.io/os": "windows"}
    kubectl.create(job("first", "team", "3"))
    wait_until_running(site.cluster, "first", "team")
    load_objects(kubectl, "0.1.0/gated_jobs")
    kubectl.create(
        job("second", "team", "3"),
        job("huge", "team", "5"),
        job("lost", "team", labels={QUEUE: "missing"}),
        job("classless", "team", labels={PRIORITY: "missing"}),
        job("stopped", "team", "3"),
        windows,
    )
    stopped = eventually(lambda: [name for name in kubectl.names("workloads", "team") if "stopped" in name])
    kubectl.patch("workload", *stopped, {"spec": {"active": False}}, "team")
    eventually(lambda: len(kubectl.names("workloads")) == 7)

    jobs = site.call("read-only", "admission_info", deployment="staging")["jobs"]
    drain = site.refused("read-only", "drain", "Not drained", deployment="staging", timeout=0)

    states = {each["name"]: each["state"] for each in drain["remaining"]}
    assert {each["name"]: (each["admission"]["cause"], states[each["name"]]) for each in jobs} == {
        "first": (None, "running"),
        "second": ("waiting_for_quota", "waiting_for_quota"),
        "huge": ("exceeds_budget", "exceeds_budget"),
        "lost": ("local_queue_missing", "local_queue_missing"),
        "classless": ("priority_class_missing", "priority_class_missing"),
        "stopped": ("held", "held"),
        "windows": ("no_matching_flavor", "no_matching_flavor"),
        "train": ("gated", "gated"),
    }
    assert {finding["code"] for finding in drain["findings"]} >= {*states.values(), "admission_on"}
    obstacles = site.refused("owner", "uninstall", deployment="staging", confirm="staging", backup_path=".")[
        "obstacles"
    ]
    assert {obstacle["code"] for obstacle in obstacles} >= {"admission_on", "waiting_for_quota", "exceeds_budget"}
    second = {"deployment": "staging", "job_id": "team/second", "priority_class": "high"}
    assert site.call("non-owner", "workload_priority", **second)["priority_class"] == "hawk-high"


@pytest.mark.parametrize(("key", "flavor"), [("runners", 0), ("training", 1)], ids=["version 1", "version 2"])
def test_the_applied_budget_tells_a_hand_edit_from_a_new_budget(site, key, flavor):
    queue, path = f"hawk-{key}", f"/spec/resourceGroups/0/flavors/{flavor}/resources/0/nominalQuota"
    apply = {"deployment": "staging", "queues": STAGING["kueue_queues"], "quotas_only": True}
    before = site.kubectl.get("clusterqueue", queue)
    edit = json.dumps([{"op": "replace", "path": path, "value": "9"}])
    site.kubectl("patch", "clusterqueue", queue, "--type=json", "-p", edit)

    site.refused("owner", "queues", queue, "kueue_confirm_overwrite_quotas", **apply)
    site.call("owner", "queues", overwrite_quotas=True, **apply)

    after = site.kubectl.get("clusterqueue", queue)
    assert (after["spec"], after["metadata"]["annotations"]) == (before["spec"], before["metadata"]["annotations"])


@pytest.mark.parametrize("moment", ["rollback_killed_after_the_record", "rollback_killed_between_the_webhooks"])
def test_an_interrupted_rollback_is_finished_and_then_undone_with_its_id(site, moment):
    load_toggle(site.kubectl, moment)

    finished = site.call("non-owner", "deployment", deployment="staging", state="rolled_back")
    assert (finished["changed"], finished["rollback_id"]) == (True, ROLLBACK_ID)
    eventually(lambda: switched_off(site.kubectl) == BOTH_OFF)

    site.refused("non-owner", "deployment", ROLLBACK_ID, **RESUME)
    assert site.call("non-owner", "deployment", resume_after_rollback=ROLLBACK_ID, **RESUME)["switched_on"]
    eventually(lambda: switched_off(site.kubectl) == DEV_OFF)
    eventually(site.queues_new_work)


def test_a_finished_rollback_is_repeated_without_a_write_and_lifted_by_enroll(site):
    load_toggle(site.kubectl, "rolled_back")

    with site.cluster.nothing_written():
        assert site.play("non-owner", "rollback")["rollback_id"] == ROLLBACK_ID
        assert site.play("read-only", "drain")["drained"]

    assert site.play("non-owner", "enroll", kueue_resume_after_rollback=ROLLBACK_ID)["admission_enabled"]
    eventually(lambda: switched_off(site.kubectl) == DEV_OFF)


@pytest.mark.parametrize("moment", ["resume_announced", "resume_killed_after_the_record"])
def test_an_interrupted_resume_is_finished(site, moment):
    load_toggle(site.kubectl, moment)

    resumed = site.call("non-owner", "deployment", resume_after_rollback=ROLLBACK_ID, **RESUME)

    assert (resumed["changed"], resumed["admission_enabled"], resumed["rollback_id"]) == (True, True, None)
    eventually(lambda: switched_off(site.kubectl) == DEV_OFF)
    eventually(site.queues_new_work)


def test_the_switches_migrate_with_no_moment_in_which_a_job_is_captured(site):
    load_toggle(site.kubectl, "rolled_back")
    eventually(lambda: not site.queues_new_work())
    answers = []

    with ApiProxy(
        site.cluster.lab.kubeconfig, before=("^(POST|PATCH)", lambda: answers.append(site.queues_new_work()))
    ) as proxy:
        site.cluster.ansible.succeeds("deployment", deployment="staging", state="disabled", kubeconfig=proxy.kubeconfig)

    assert len(answers) > 4
    assert not any([*answers, site.queues_new_work()])
    assert "staging" not in str([each["webhooks"] for each in site.kubectl.items(WEBHOOKS)])
    assert site.play("non-owner", "enroll", kueue_resume_after_rollback=ROLLBACK_ID)["admission_enabled"]
    eventually(site.queues_new_work)


def test_a_rollback_stops_a_resume_that_was_announced(site):
    load_toggle(site.kubectl, "resume_announced")

    new_id = site.call("non-owner", "deployment", deployment="staging", state="rolled_back")["rollback_id"]

    assert new_id != ROLLBACK_ID
    site.refused("non-owner", "deployment", new_id, resume_after_rollback=ROLLBACK_ID, **RESUME)


def test_a_stored_job_and_sandbox_are_known_as_the_same_request_and_can_be_deleted(site):
    site.start_eval()

    with site.cluster.nothing_written():
        assert site.call("submitter", "runner", job_id="eval", job_type="eval-set", **INPUTS["runner"])["enrolled"]
        sandbox = site.cluster.ansible.succeeds("sandbox", **INPUTS["sandbox"])
    other = site.refused("submitter", "runner", job_id="eval", job_type="scan", **INPUTS["runner"])

    assert sandbox["services"] == {"default": "agent-env-box-default"}
    assert (other["problem"]["status"], other["problem"]["code"]) == (409, "job_active")
    assert site.play("non-owner", "delete_job", kueue_job_ids="eval")["removed"] == ["eval"]
    assert traces_of(site.cluster, "eval") == []


def test_a_stored_job_that_has_finished_is_resumed(site):
    load_release(site.kubectl, "0.1.0/releases/scan")
    finish(site.cluster, "scan")
    given = {f"kueue_{name}": value for name, value in INPUTS["runner"].items()}

    resumed = site.play("submitter", "submit", kueue_job_id="scan", kueue_job_type="scan", **given)

    assert (resumed["resumed"], resumed["enrolled"]) == (True, True)
    wait_until_running(site.cluster, "scan")


def test_an_interrupted_resume_of_a_job_is_finished(site):
    load_objects(site.kubectl, "0.1.0/job_resume_interrupted")
    expire_leases(site.cluster, "staging")

    assert site.call("submitter", "runner", job_id="again", job_type="scan", **INPUTS["runner"])["enrolled"]

    wait_until_running(site.cluster, "again")
    assert site.kubectl.names("leases", "staging") == []


def test_the_janitor_removes_a_stored_job_that_has_finished(site):
    load_release(site.kubectl, "0.1.0/releases/scan")
    finish(site.cluster, "scan")

    assert site.call("janitor", "janitor", deployment="staging")["in_grace"] == ["scan"]
    assert site.play("janitor", "janitor", kueue_janitor_grace_seconds=0)["removed"] == ["scan"]
    assert traces_of(site.cluster, "scan") == []


@pytest.mark.parametrize(
    ("namespace", "way", "stored_as"),
    [
        ("training", {"deployment": "staging"}, ("kueue", "ma-vision", "Queued", True, False)),
        ("default", {"mode": "plain"}, ("plain", None, "Suspended", True, True)),
    ],
    ids=["kueue", "plain"],
)
def test_a_stored_gated_job_is_known_opened_and_removed(site, namespace, way, stored_as):
    load_objects(site.kubectl, "0.1.0/gated_jobs")
    eventually(lambda: site.kubectl.names("workloads", "training"))
    train = {"namespace": namespace, "project": "vision", **way, **INPUTS["gated_job"]}
    dispatch = partial(site.call, "dispatcher", "gated_job", **train)

    found = dispatch(state="gated")
    assert not found["changed"]
    assert tuple(found[key] for key in ("mode", "queue", "status", "gated", "held")) == stored_as

    eventually(lambda: dispatch(state="open", held=False)["status"] == "Admitted")
    wait_until_running(site.cluster, "train", namespace)
    assert site.call("dispatcher", "gated_job", state="absent", **train)["status"] == "Absent"


def test_a_stored_project_queue_is_found_and_removed_as_the_collections_own(site):
    found = site.call("dispatcher", "project_queue_info", deployment="staging", namespace="training", project="vision")
    removal = {"deployment": "staging", "projects": STAGING["kueue_projects"], "state": "absent", "check": True}

    assert (found["queue"], found["cluster_queue"]) == ("ma-vision", "hawk-training")
    assert site.call("non-owner", "project_queues", **removal)["changes"] == ["delete LocalQueue training/ma-vision"]


def test_the_owner_changes_the_stored_installation_and_then_removes_it(site):
    site.is_reusable = False
    kubectl, backup = site.kubectl, load_backup(site.cluster)
    saved = [*yaml.safe_load_all(backup.read_text())]
    load_toggle(kubectl, "rolled_back")

    larger = STAGING["kueue_queues"] | {"runners": {"cpu": 5, "memory": "8Gi"}}
    assert site.play("owner", "budgets", kueue_queues=larger)["queues"]["runners"]["cpu"] == "5"
    assert site.call("owner", "queue_hold", name="hawk-runners", state="held")["stop_policy"] == "Hold"
    site.call("owner", "queue_hold", name="hawk-runners", state="open")
    upgrade = {"kueue_queues": larger, "kueue_controller_resources": {"requests": {"cpu": "400m"}}}
    site.play("owner", "rollout", kueue_rollout_stage="install", **upgrade)
    assert kubectl.names("secrets", "kueue-system", "status=deployed") == ["sh.helm.release.v1.kueue.v2"]
    assert switched_off(kubectl) == BOTH_OFF
    assert site.call("owner", "canary", deployment="staging")["ran"]
    # As an uninstall leaves it that was killed after it had written the file.
    kubectl("delete", "localqueue", "ma-vision", "--namespace", "training")

    removed = site.play("owner", "uninstall", kueue_uninstall_confirm="staging")

    assert removed["backup_path"] == str(backup)
    kept = [*yaml.safe_load_all(backup.read_text())]
    assert [obj["metadata"]["name"] for obj in saved if obj not in kept] == ["hawk-runners"]
    assert kubectl.names("secrets,deployments", "kueue-system") == []
    assert kubectl.names("namespaces", selector="hawk-admission-managed") == []
    assert kubectl.get("namespace", RECORDS) is None
