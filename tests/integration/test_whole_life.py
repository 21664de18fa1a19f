"""One cluster from rollout to uninstall and back, with every playbook run under a least-privilege role."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.ansible import lab_inventory
from tests.support.incidents import (
    enrolled_namespace,
    expire_leases,
    finish,
    install_release,
    kill_after,
    local_queue,
    start_sandbox,
    submit,
    wait_for_counts,
    wait_until_running,
)
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE, job, namespace, pod, pod_spec
from tests.support.roles import kubeconfig_for

KUEUE = "kueue.x-k8s.io/v1beta2"
STAGING = {
    "kueue_namespaces": [{"name": "team", "role": "runner"}],
    "kueue_integrations": ["Job", "Pod", "StatefulSet", "JobSet"],
}
CONFIRMED = {"kueue_uninstall_confirm": "staging", "kueue_confirm_remove": True}


class Life:
    def __init__(self, cluster):
        self.cluster, self.kubectl = cluster, cluster.kubectl
        self.kubeconfigs = {"owner": kubeconfig_for(cluster, "owner")}

    def play(self, role, playbook, host, *arguments, **variables):
        if role not in self.kubeconfigs:
            self.kubeconfigs[role] = kubeconfig_for(self.cluster, role, "staging", "dev")
        inventory = lab_inventory({"kueue_kubeconfig": self.kubeconfigs[role]}, staging=STAGING)
        return self.cluster.ansible.playbook(playbook, "--limit", host, *arguments, inventory=inventory, **variables)

    def uninstall(self, **options):
        usual = {"deployment": "staging", "confirm": "staging", "backup_path": "."}
        return self.cluster.ansible.module("uninstall", kubeconfig=self.kubeconfigs["owner"], **usual | options)

    def obstacles(self):
        with self.cluster.nothing_written():
            result = self.uninstall()
        assert "Nothing was deleted" in result["msg"]
        assert self.backups() == []
        return {obstacle["code"]: f"{obstacle['what']} {obstacle['next']}" for obstacle in result["obstacles"]}

    def backups(self):
        return [*Path(self.cluster.folder).glob("kueue-backup-staging-*.yaml")]

    def our_writes(self):
        """The verb, kind and name of each write that took effect under a shipped role. A patch can also create."""
        return [
            ("create" if code == 201 else event["verb"], event["objectRef"]["resource"], event["objectRef"].get("name"))
            for event in self.cluster.audit_events()
            if event["user"]["username"] != "lab-admin" and (code := event["responseStatus"]["code"]) < 300
        ]


@pytest.fixture(scope="module")
def life(bare):
    (jobsets,) = bare.lab.integration_crds.glob("*jobsets*")
    bare.kubectl("create", "--filename", jobsets)
    return Life(bare)


def gated_pod():
    gated = pod("gated", "default")
    gated["spec"]["schedulingGates"] = [{"name": "kueue.x-k8s.io/admission"}]
    return [gated]


def job_set_without_a_workload():
    metadata = {"name": "set", "namespace": "team", "labels": {QUEUE: "default", PRIORITY: "missing"}}
    spec = {"replicatedJobs": [{"name": "main", "template": {"spec": job("", "")["spec"]}}]}
    return [{"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": metadata, "spec": spec}]


def cluster_queue():
    return [{"apiVersion": KUEUE, "kind": "ClusterQueue", "metadata": {"name": "theirs"}, "spec": {}}]


def test_uninstall_of_a_bare_cluster_changes_nothing_and_needs_the_owners_name(life):
    with life.cluster.nothing_written():
        assert not life.uninstall()["changed"]
        assert "kueue_uninstall_confirm=staging" in life.uninstall(confirm="dev")["msg"]
        life.play("owner", "uninstall", "dev", kueue_uninstall_confirm="dev").failed_with("Name the owner in --limit")


def test_someone_elses_kueue_is_not_removed(life):
    install_release(life.cluster, "kueue", "kueue", [], "elsewhere")
    with life.cluster.nothing_written():
        assert "did not install the Kueue" in life.uninstall(controller_namespace="elsewhere")["msg"]


@stage
def backlog(life):
    """`eval` runs with a sandbox, and `queued` waits."""
    life.play("owner", "rollout", "staging").succeeded()
    life.play("non-owner", "rollout", "dev").succeeded()
    runner = {"kueue_job_type": "eval-set", "kueue_job_subject": "alice", "kueue_job_template": pod_spec("3")}
    life.play(
        "submitter", "submit", "staging", kueue_job_id="eval", kueue_submission_guard_enabled=True, **runner
    ).succeeded()
    wait_until_running(life.cluster, "eval")
    start_sandbox(life.cluster, "eval")
    life.kubectl.create(job("queued", "team", cpu="3"))
    wait_for_counts(life.cluster, 1, 1)


@pytest.mark.usefixtures("backlog")
def test_rollout_and_backlog(life):
    assert life.kubectl.running_jobs("inspect-eval") == {"eval"}
    assert life.kubectl.get("job", "queued", "team")["spec"]["suspend"]


@stage
def only_dev_is_on(life, backlog):
    life.play("owner", "rollback", "staging").succeeded()


@pytest.mark.usefixtures("only_dev_is_on")
def test_uninstall_refuses_while_admission_is_on_anywhere_or_work_waits(life):
    obstacles = life.obstacles()

    assert "rollback --limit dev" in obstacles["admission_on"]
    assert "Job team/queued" in obstacles["waiting_for_quota"]


@stage
def failed_drain(life, only_dev_is_on):
    """Admission is off everywhere. Every Job has ended since the drain, and the sandbox is left."""
    life.play("non-owner", "rollback", "dev").succeeded()
    life.kubectl.create(job("latecomer", "team", labels={QUEUE: "default"}))
    finish(life.cluster, "eval")
    finish(life.cluster, "queued", "team")

    run = life.play("read-only", "drain", "staging", kueue_drain_timeout=2, kueue_drain_interval=1)

    finish(life.cluster, "latecomer", "team")
    return run


def test_a_drain_fails_with_the_command_that_clears_what_is_left(failed_drain):
    failed_drain.failed_with("Not drained after 2 seconds", "delete_job --limit staging -e kueue_job_ids=eval")
    at_once = failed_drain.stats["gatehouse_drain"]["staging"]["history"][:3]
    assert "after the rollback, so something still sends work to the queues: Job team/latecomer" in at_once[1]
    assert "never end by themselves: StatefulSet inspect-eval-s/agent-env-box-default" in at_once[2]


@stage
def drained(life, failed_drain):
    life.cluster.ansible.succeeds("sandbox", name="box", job_id="eval", deployment="staging", state="absent")
    life.play("non-owner", "drain", "staging,dev", kueue_drain_scope="cluster", kueue_drain_interval=1).succeeded()
    # Helm's record would still name the LocalQueues.
    life.kubectl("delete", "localqueues", "--all-namespaces", "--selector", "app.kubernetes.io/name=hawk")


@pytest.mark.usefixtures("failed_drain")
def test_uninstall_refuses_for_a_sandbox_service_and_then_for_its_runners_release(life, reach):
    assert [*life.obstacles()] == ["service", "runner_release"]
    reach("drained")
    assert [*life.obstacles()] == ["runner_release"]


@stage
def emptied(life, drained):
    life.play("owner", "delete_job", "staging", kueue_job_ids="eval").succeeded()


@pytest.mark.usefixtures("emptied")
@pytest.mark.parametrize(
    ("objects", "code", "named"),
    [
        ([job("huge", "team", cpu="5", labels={QUEUE: "default"})], "exceeds_budget", "Job team/huge"),
        (gated_pod(), "namespace_not_enrolled", "Pod default/gated"),
        (job_set_without_a_workload(), "priority_class_missing", "JobSet team/set"),
        (cluster_queue(), "foreign_queue", "ClusterQueue theirs"),
        ([local_queue("theirs", "default", "hawk-runners")], "foreign_queue", "LocalQueue default/theirs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_uninstall_refuses_for_one_thing_alone(life, objects, code, named):
    life.kubectl.create(*objects)
    try:
        wait_for_counts(life.cluster, int(code == "exceeds_budget"), 0)
        obstacles = life.obstacles()
    finally:
        life.kubectl("delete", "--cascade=foreground", "-f", "-", stdin="\n".join(map(json.dumps, objects)))

    assert [*obstacles] == [code]
    assert named in obstacles[code]


@pytest.mark.usefixtures("emptied")
def test_uninstall_refuses_without_the_controller_another_owner_or_a_file_in_the_way(life, tmp_path):
    with life.kubectl.controller_stopped():
        assert [*life.obstacles()] == ["controller_unavailable"]
    (tmp_path / "notes").write_text("mine")
    with life.cluster.nothing_written():
        assert "names staging as its owner" in life.uninstall(deployment="dev", confirm="dev")["msg"]
        assert "never overwritten" in life.uninstall(backup_path=str(tmp_path / "notes"))["msg"]
        assert "is missing" in life.uninstall(backup_path=str(tmp_path / "no" / "file"))["msg"]


@stage
def littered(life, emptied):
    """With things that are no obstacle to an uninstall."""
    own_reasons = job("paused", "team")
    own_reasons["spec"]["suspend"] = True
    nightly = {
        "schedule": "0 0 1 1 *",
        "suspend": True,
        "jobTemplate": job("nightly", "team", labels={QUEUE: "default"}),
    }
    canary = {"gatehouse.kueue/canary": "true"}
    life.kubectl.create(
        own_reasons,
        {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": nightly["jobTemplate"]["metadata"], "spec": nightly},
        {"apiVersion": KUEUE, "kind": "ResourceFlavor", "metadata": {"name": "spare"}},
        *enrolled_namespace("gatehouse-canary-scan", canary),
        job("scan", "gatehouse-canary-scan"),
    )


@pytest.mark.usefixtures("littered")
def test_h19_someone_elses_flavor_goes_only_with_a_confirmation(life):
    with life.cluster.nothing_written():
        refused = life.uninstall()["msg"]
        confirmed = life.uninstall(check=True, remove=True)
    assert "ResourceFlavor spare" in refused
    assert refused.endswith("kueue_confirm_remove=true")
    assert "Confirmed with kueue_confirm_remove" in str(confirmed["warnings"])


@pytest.mark.usefixtures("littered")
def test_check_mode_shows_the_uninstall_and_writes_nothing(life):
    with life.cluster.nothing_written():
        planned = life.uninstall(check=True, diff=True, remove=True)

    assert life.backups() == []
    assert planned["cron_jobs"] == ["team/nightly"]
    shown = {each["before_header"] for each in planned["diff"]}
    assert {"ClusterQueue hawk-runners", "Helm release kueue-system/kueue", "Namespace team"} <= shown


@pytest.mark.usefixtures("littered")
def test_no_crd_and_no_shared_queue_was_deleted_before_the_uninstall(life):
    deleted = {(kind, name) for verb, kind, name in life.our_writes() if verb.startswith("delete")}

    assert {name for kind, name in deleted if kind in ("customresourcedefinitions", "clusterqueues")} == {
        "gatehouse-canary-jobs",
        "gatehouse-canary-services",
    }


@stage
def uninstalled(life, littered):
    """By the fourth run, after three that were killed."""
    # Helm goes by its stored manifest, so this protects nothing.
    life.kubectl("annotate", "crd", "clusterqueues.kueue.x-k8s.io", "helm.sh/resource-policy=keep")
    for request in ("localqueues/", "customresourcedefinitions/", "secrets/sh.helm"):
        kill_after(life.cluster, f"DELETE .*/{request}", "uninstall", life.kubeconfigs["owner"], **CONFIRMED)
        expire_leases(life.cluster, "gatehouse-kueue")
        if request.startswith("custom"):
            refused = life.play("owner", "rollout", "staging", kueue_rollout_stage="install")
            refused.failed_with("gatehouse.kueue.uninstall --limit staging -e kueue_uninstall_confirm=staging")
            assert "helm uninstall" not in refused.output

    return life.play("owner", "uninstall", "all", **CONFIRMED).succeeded()


def test_an_uninstall_that_is_killed_again_and_again_ends_with_nothing_left(life, uninstalled):
    result = uninstalled.stats["gatehouse_uninstall"]

    assert [*result] == ["staging"]
    assert [Path(result["staging"]["backup_path"])] == life.backups()
    kinds = "crds,apiservices,mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles,namespaces"
    left = [name for name in life.kubectl.names(kinds) if "kueue" in name or "canary" in name]
    assert [name for name in left if not name.startswith("gatehouse-kueue-")] == ["kueue-system"]
    assert life.kubectl.names("all,secrets,leases", "kueue-system") == []
    assert life.kubectl.get("namespace", "team")["metadata"]["labels"] == {"kubernetes.io/metadata.name": "team"}
    assert life.kubectl.get("job", "paused", "team")["spec"]["suspend"]
    with life.cluster.nothing_written():
        assert not life.uninstall()["changed"]


@pytest.mark.usefixtures("uninstalled")
def test_nothing_was_unsuspended_and_no_finalizer_was_removed(life):
    """Either would be a change to an existing Job, Pod or Kueue object, or to a namespace's finalizers."""
    changed = {kind for verb, kind, _ in life.our_writes() if verb in ("patch", "update")}
    webhooks = {"mutatingwebhookconfigurations", "validatingwebhookconfigurations"}

    assert changed == {"clusterroles", "configmaps", "leases", "namespaces", "secrets", *webhooks}
    assert not any(event["objectRef"].get("subresource") == "finalize" for event in life.cluster.audit_events())


@pytest.mark.usefixtures("uninstalled")
def test_afterwards_work_runs_and_namespaces_delete(life):
    life.kubectl.create(namespace("later"), job("plain", "team", labels={QUEUE: "default"}))
    finish(life.cluster, "plain", "team")
    life.kubectl("delete", "namespace", "later", "--timeout=60s")


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("uninstalled")
def test_a_new_rollout_works_and_the_saved_file_applies_to_it(life):
    smaller = {partition: {"cpu": 2, "memory": "8Gi"} for partition in ("runners", "sandboxes")}
    life.play("owner", "rollout", "staging", kueue_queues=smaller, kueue_rollout_stage="install").succeeded()
    life.play("owner", "enroll", "staging").succeeded()
    assert submit(life.cluster, "again")["enrolled"]
    wait_until_running(life.cluster, "again")
    (backup,) = life.backups()

    life.kubectl("apply", "--filename", backup)

    assert '#   "version": 1' in backup.read_text()
    saved = {(obj["kind"], obj["metadata"]["name"]) for obj in yaml.safe_load_all(backup.read_text())}
    assert {("LocalQueue", "default"), ("ResourceFlavor", "spare"), ("WorkloadPriorityClass", "hawk-low")} < saved
    life.kubectl.create(job("large", "team", cpu="3"))
    eventually(lambda: "large" in life.kubectl.running_jobs("team"))
