"""A fleet on two clusters, under another name prefix and label domain."""

import json
import re

import pytest

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.cluster import lab_cluster
from tests.support.isolation import stage
from tests.support.kubectl import eventually

BUDGETS = {"runners": {"cpu": 2, "memory": "8Gi"}, "sandboxes": {"cpu": 2, "memory": "8Gi"}}
NAMES = {"kueue_name_prefix": "acme", "kueue_label_domain": "jobs.example.org"}


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    with lab_cluster(tmp_path_factory.mktemp("production")) as cluster:
        yield cluster


def fleet_of(production, **live):
    owner = {
        "kueue_kubeconfig": str(production.lab.kubeconfig),
        "kueue_production": True,
        "kueue_cluster_owner": True,
        "kueue_enabled": True,
        "kueue_queues": BUDGETS,
        "kueue_namespaces": [{"name": "team", "role": "runner"}],
    }
    inventory = lab_inventory(NAMES, dev2={}, dev3={}, idle={"kueue_admission_enabled": False})
    # First in the inventory, and still to go last.
    inventory["all"]["hosts"] = {"live": owner | live} | inventory["all"]["hosts"]
    return inventory


@pytest.fixture
def fleet(production):
    return fleet_of(production)


def is_on(cluster, deployment):
    return cluster.ansible.succeeds("deployment_info", deployment=deployment)["admission_enabled"]


def scratch_objects(cluster):
    return [
        name for kind in ("namespaces", "clusterqueues") for name in cluster.kubectl.names(kind) if "canary" in name
    ]


@stage
def failed_canary(bare, production):
    unplaceable = {"kueue_canary_pod": {"nodeSelector": {"no": "node"}}, "kueue_canary_timeout": 10}
    return bare.ansible.playbook(
        "rollout", "--limit", "live,staging,dev", inventory=fleet_of(production), **unplaceable
    )


def test_a_failed_canary_leaves_admission_off_production_untouched_and_no_scratch(bare, production, reach):
    with production.nothing_written():
        run = reach("failed_canary")
    run.failed_with("Stage canary failed", "scan check", "kueue_canary_pod")

    result = run.stats["gatehouse_rollout"]
    assert (result["succeeded"], result["switched_off_again"]) == (False, ["staging"])
    assert set(result["deployments"]["live"]["stages"].values()) == {"not run"}
    assert (is_on(bare, "staging"), is_on(bare, "dev"), scratch_objects(bare)) == (False, False, [])
    assert "canary" not in bare.ansible.succeeds("deployment_info", deployment="staging")["passed_stages"]


@pytest.mark.usefixtures("failed_canary")
def test_a_failed_check_of_the_users_own_does_not_switch_off_what_was_on_before(bare, fleet):
    bare.ansible.succeeds("deployment", deployment="staging", state="enabled")
    bare.kubectl.create(manifests.namespace("gatehouse-canary-killed", {"gatehouse.kueue/canary": "true"}))
    (bare.folder / "own.yml").write_text("- name: Import results\n  ansible.builtin.fail:\n    msg: no results\n")

    run = bare.ansible.playbook("rollout", "--limit", "staging", inventory=fleet, kueue_canary_tasks="own.yml")
    run.failed_with("Stage canary failed", "no results")
    report = bare.ansible.succeeds("deployment_info", deployment="staging")
    assert (report["admission_enabled"], [*report["passed_stages"]], scratch_objects(bare)) == (True, ["install"], [])


@pytest.mark.usefixtures("failed_canary")
def test_a_host_that_turns_unreachable_halts_the_run(bare, production, fleet):
    lost = {"ansible.builtin.ping": None, "vars": {"ansible_remote_tmp": "/dev/null/tmp", "ansible_pipelining": False}}
    (bare.folder / "lost.yml").write_text(json.dumps([lost]))
    with production.nothing_written():
        run = bare.ansible.playbook(
            "rollout", "--limit", "live,staging,dev", inventory=fleet, kueue_canary_tasks="lost.yml"
        )

    result = run.stats["gatehouse_rollout"]
    assert (run.code, result["succeeded"], is_on(bare, "dev")) == (4, False, False)
    assert "dropped out" in result["deployments"]["staging"]["failure"]


@stage
def drilled(production, failed_canary):
    return production.ansible.playbook(
        "rollout",
        "--limit",
        "live",
        "-v",
        inventory=fleet_of(production),
        kueue_rollout_stage="canary",
        kueue_canary_outage_drill=True,
    ).succeeded()


def test_a_production_only_fleet_is_checked_in_scratch_with_the_outage_drill(production, drilled):
    assert '"outage": "passed"' in drilled.output
    scaled = [e for e in production.audit_events() if e["verb"] == "patch" and e["userAgent"] == "gatehouse.kueue"]
    assert sum(event["objectRef"]["resource"] == "deployments" for event in scaled) == 2
    assert (is_on(production, "live"), scratch_objects(production)) == (False, [])
    assert production.ansible.succeeds("controller_info")["healthy"]


@pytest.mark.usefixtures("drilled")
def test_a_remembered_canary_runs_again_when_what_it_tested_changes(production):
    def remembered(**options):
        return production.ansible.succeeds("canary", check=True, deployment="live", **options)["remembered"]

    assert remembered(outage_drill=True)
    assert not remembered(outage_drill=True, image="another")


@stage
def expanded(bare, production, drilled):
    fleet = fleet_of(production, kueue_canary_outage_drill=True)
    return bare.ansible.playbook("rollout", inventory=fleet, kueue_rollout_batch_size=2).succeeded()


def test_expand_goes_in_batches_with_production_last(bare, production, expanded):
    batches = [play for play in expanded.output.split("PLAY [") if play.startswith("Expand")]
    switched = [sorted(re.findall(r"^changed: \[(\w+)\]", batch, re.MULTILINE)) for batch in batches]
    assert switched == [["dev"], ["dev2", "dev3"], [], ["live"]]
    assert expanded.stats["gatehouse_rollout"]["deployments"]["live"]["stages"]["canary"] == "remembered"
    assert [is_on(bare, "dev3"), is_on(bare, "idle"), is_on(production, "live")] == [True, False, True]


@pytest.mark.usefixtures("expanded")
def test_clusters_wait_for_each_other_only_where_something_changes(bare, production):
    def waves(run, title):
        plays = [play for play in run.output.split("PLAY [") if play.startswith(title)]
        return [sorted({*re.findall(r"^(?:ok|changed): \[(\w+)\]", play, re.MULTILINE)}) for play in plays]

    def rollout(*arguments, **live):
        fleet = fleet_of(production, kueue_canary_outage_drill=True, **live)
        options = {"inventory": fleet, "kueue_rollout_batch_size": 1}
        return bare.ansible.playbook("rollout", "--limit", "live,staging", *arguments, **options).succeeded()

    with bare.nothing_written(), production.nothing_written():
        unchanged = rollout()
    assert waves(unchanged, "Install") == waves(unchanged, "Expand") == [["live", "staging"]]
    stages = unchanged.stats["gatehouse_rollout"]["deployments"]["live"]["stages"]
    assert [*stages.values()].count("passed") == 3

    # Only the rehearsal of the toggle can tell that this is a change.
    changing = rollout("--check", kueue_external_submitter=True)
    assert waves(changing, "Install") == waves(changing, "Expand") == [["staging"], ["live"]]


@pytest.mark.usefixtures("expanded")
def test_a_failed_batch_switches_off_what_the_run_switched_on_and_no_more(bare, fleet):
    bare.ansible.succeeds("deployment", deployment="dev2", state="disabled")
    hosts = fleet["all"]["hosts"]
    hosts["late"] = {"kueue_production": True, "kueue_namespaces": [{"name": "forbidden", "role": "runner"}]}
    # A quota shows only when the LocalQueue is written, after every rehearsal has passed.
    bare.kubectl.create(manifests.namespace("forbidden"))
    bare.kubectl("create", "quota", "none", "-n", "forbidden", "--hard=count/localqueues.kueue.x-k8s.io=0")

    run = bare.ansible.playbook("rollout", "--limit", "dev,dev2,late", inventory=fleet)
    run.failed_with("Stage expand failed", "LocalQueue forbidden/default", "quota")
    assert run.stats["gatehouse_rollout"]["switched_off_again"] == ["dev2", "late"]
    assert [is_on(bare, name) for name in ("dev", "dev2", "late")] == [True, False, False]


@stage
def rolled_back(production, expanded):
    production.ansible.playbook("rollback", "--limit", "live", inventory=fleet_of(production)).succeeded()


@pytest.mark.usefixtures("expanded")
def test_another_prefix_and_domain_work_end_to_end(production, reach):
    kubectl = production.kubectl
    assert kubectl.names("clusterqueues") == ["acme-runners", "acme-sandboxes"]
    labels = {
        manifests.PRIORITY: "acme-high",
        "app.kubernetes.io/name": "hawk",
        "app.kubernetes.io/component": "runner",
        "jobs.example.org/deployment": "live",
        "jobs.example.org/submitter": "7a64adf28737ea90719cbdf0b1a87a5effff3753",
    }
    kubectl.create(*(manifests.job(name, "team", "2", labels) for name in ("one", "two")))
    eventually(lambda: kubectl.get("localqueue", "default", "team")["status"].get("pendingWorkloads") == 1)
    eventually(lambda: len(kubectl.running_jobs("team")) == 1)
    guard = {"subject": "alice@example.org", "deployment": "live", "label_domain": "jobs.example.org"}
    assert production.ansible.succeeds("submission_guard", **guard)["observed_count"] == 2

    reach("rolled_back")
    kubectl.create(manifests.job("three", "team", "2"))
    eventually(lambda: "three" in kubectl.running_jobs("team"))


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("rolled_back")
def test_a_change_that_fails_its_canary_never_reaches_production(bare, production):
    fleet = fleet_of(production, kueue_canary_outage_drill=True)
    # Kueue starts and its queues are Active, but it charges every Pod for a resource that no queue has.
    harmful = {
        "resources": {"transformations": [{"input": "cpu", "strategy": "Retain", "outputs": {"example.org/x": 1}}]}
    }
    # The timeout allows for the restarted controller's wait for the old leader's Lease.
    change = {"inventory": fleet, "kueue_controller_config": harmful, "kueue_shapes": {}, "kueue_canary_timeout": 35}
    change["kueue_confirm_strand_work"] = True  # A Job waits in production.
    with production.nothing_written():
        early = bare.ansible.playbook("rollout", "--limit", "live,staging", kueue_rollout_stage="install", **change)
        fleet["all"]["hosts"]["live"]["kueue_admission_enabled"] = False
        run = bare.ansible.playbook("rollout", "--limit", "live,staging", **change)
    early.failed_with("production cluster before any canary")
    run.failed_with("Stage canary failed", "example.org/x")
    assert run.stats["gatehouse_rollout"]["deployments"]["staging"]["stages"]["install"] == "passed"
