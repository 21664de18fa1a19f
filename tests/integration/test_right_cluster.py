"""Two clusters with the same deployments. The other one's context is current, and it is never written to."""

import json
import re
import shlex
from pathlib import Path

import pytest
import yaml

from tests.support import manifests
from tests.support.ansible import CHECKOUT, lab_inventory
from tests.support.cluster import lab_cluster
from tests.support.incidents import clear_work, wait_until_running, wait_until_turned_down
from tests.support.installations import shell
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.sockets import closed_port
from tests.support.terminal import kubeconfig_of

URGENT = {"urgent": {"value": 500}}
TEAM = {"kueue_namespaces": [{"name": "team", "role": "runner"}], "kueue_gated_job_kinds": ["Job"]}
JOB = {"job_id": "nightly", "job_type": "scan", "job_subject": "alice", "job_template": manifests.pod_spec("100m")}
# Each with variables that make it write, in an order in which each succeeds.
PLAYBOOKS = {
    "survey": {"kueue_survey_overwrite": True},
    "plan": {},
    "rollout": {"kueue_rollout_stage": "install", "kueue_priority_classes": URGENT},
    "budgets": {"kueue_priority_classes": URGENT},
    "telemetry": {},
    "submit": {f"kueue_{name}": value for name, value in JOB.items()},
    "status": {},
    "replay": {},
    "doctor": {"kueue_priority_classes": URGENT},
    "jobs": {"kueue_jobs_select": {"users": ["nobody"]}, "kueue_jobs_action": "hold"},
    "stop_job": {"kueue_job_ids": "nightly"},
    "delete_job": {"kueue_job_ids": "nightly"},
    "janitor": {},
    "janitor_schedule": {"kueue_janitor_image": "janitor", "kueue_janitor_schedule": "0 0 29 2 *"},
    "timekeeper": {},
    "hold": {"kueue_hold": False},
    "recover": {},
    "sizing": {"kueue_sizing_clean_up_only": True},
    "enroll": {},
    "rollback": {},
    "drain": {},
    "uninstall": {"kueue_uninstall_confirm": "staging"},
}
MODULES = {
    "admission_info": {},
    "budget_info": {"check_cluster": True},
    "controller_info": {},
    "deployment_info": {},
    "queue_info": {},
    "project_queues": {"projects": {"team": ["speech"]}},
    "project_queue_info": {"namespace": "team", "project": "speech"},
    "gated_job": {"namespace": "team", "kind": "Job", "name": "none", "state": "absent"},
    "submission_guard": {"subject": "alice"},
    "runner": JOB | {"job_type": "eval-set", "runner_hook": False},
    "sandbox": {"name": "box", "job_id": "nightly", "values": {"services": {"default": {"image": "idle"}}}},
    "workload_priority": {"job_id": "nightly", "priority_class": "high"},
    "jobs": {"action": "hold", "select": {"users": ["nobody"]}},
    "stop_job": {"job_ids": ["nightly"]},
    "delete_job": {"job_ids": ["nightly"]},
    "janitor": {},
    "queue_hold": {"names": [], "state": "open"},
    "enrollment": {"namespaces": [{"name": "spare", "role": "runner"}], "state": "absent"},
    "deployment": {"state": "enabled"},
    "drain": {"timeout": 0},
    "controller_recovery": {},
    "telemetry": {},
    "survey": {"path": "module-draft.yml"},
    "canary": {},
    "sizing": {"clean_up_only": True},
    "queues": {"queues": lab_inventory()["all"]["hosts"]["staging"]["kueue_queues"]},
}


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    with lab_cluster(tmp_path_factory.mktemp("other")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def env(bare, other):
    path = bare.folder / "two contexts"
    path.write_text(yaml.safe_dump(kubeconfig_of({"other": other, "meant": bare})))
    return {"KUBECONFIG": str(path)}


def fleet(**meant):
    """The host `eu` is the deployment staging of the cluster that is meant. The host `staging` is the other one's."""
    inventory = lab_inventory({"kueue_context": "other"}, staging=TEAM, dev=None)
    hosts = inventory["all"]["hosts"]
    hosts["eu"] = hosts["staging"] | {"kueue_context": "meant", "kueue_deployment": "staging"} | meant
    return inventory


@stage
def both(bare, other, env):
    bare.ansible.playbook("rollout", inventory=fleet(), env=env, kueue_rollout_stage="install").succeeded()
    bare.ansible.playbook("enroll", inventory=fleet(), env=env).succeeded()
    return bare


@pytest.fixture
def meant(both, other):
    """The cluster that is meant. The test must leave the other as it is."""
    with other.nothing_written():
        yield both


def on_eu(cluster, env, playbook, *arguments, inventory=None, **variables):
    return cluster.ansible.playbook(
        playbook, "--limit", "eu", *arguments, inventory=inventory or fleet(), env=env, **variables
    )


def play(*tasks, **keywords):
    return [{"hosts": "eu", "gather_facts": False, "tasks": [*tasks], **keywords}]


def test_g4_a_rollout_is_refused_until_the_host_names_its_context(bare, other, env):
    teams = {"inventory": CHECKOUT / "inventories" / "teams", "env": env}
    chart = {key: value for key, value in fleet()["all"]["vars"].items() if "chart" in key}
    with bare.nothing_written(), other.nothing_written():
        refused = bare.ansible.playbook("rollout", **teams, **chart)
        refused.failed_with("gpus: ", "several contexts", "context other (https://127.0.0.1:", "kueue_context", "meant")
        planned = bare.ansible.playbook("plan", **teams, **chart).succeeded()
        assert "Cluster: context other (https://" in planned.output
        assert any("several contexts" in each for each in planned.stats["gatehouse_plan"]["unconfirmed"])
        named = bare.ansible.playbook("plan", **teams, **chart, kueue_context="meant").succeeded()
        assert named.stats["gatehouse_plan"]["unconfirmed"] == []


@pytest.mark.parametrize("playbook", ["rollback", "enroll", "budgets", "hold", "janitor", "recover", "uninstall"])
def test_without_a_chosen_context_a_playbook_that_writes_is_refused(meant, env, playbook):
    run = on_eu(meant, env, playbook, inventory=fleet(kueue_context=""), kueue_uninstall_confirm="staging")
    run.failed_with("several contexts", "kueue_context")


def test_without_a_chosen_context_reads_go_on_and_an_id_chooses_too(meant, other, env):
    for playbook in ("status", "doctor", "drain"):
        run = on_eu(meant, env, playbook, inventory=fleet(kueue_context="")).succeeded()
        assert "Cluster: context other (" in run.output
    opening = {"names": [], "state": "open", "env": env}
    meant.ansible.fails("queue_hold", "several contexts", **opening)
    identity = other.kubectl.get("namespace", "kube-system")["metadata"]["uid"]
    assert meant.ansible.succeeds("queue_hold", cluster_id=identity, **opening)["cluster"].startswith("context other")


@pytest.mark.parametrize("in_worker", [True, False])
def test_g3_a_module_acts_on_the_cluster_of_its_host(meant, env, in_worker):
    identity = meant.kubectl.get("namespace", "kube-system")["metadata"]["uid"]
    inventory = fleet(kueue_cluster_id=identity, kueue_run_in_worker=in_worker)
    evict = {"name": "hawk-runners", "state": "held", "evict": True, "confirm_eviction": "hawk-runners"}
    meant.ansible.playbook(play({"gatehouse.kueue.queue_hold": evict}), inventory=inventory, env=env).succeeded()
    assert meant.kubectl.get("clusterqueue", "hawk-runners")["spec"]["stopPolicy"] == "HoldAndDrain"

    elsewhere = play({"gatehouse.kueue.queue_hold": evict | {"context": "other"}})
    meant.ansible.playbook(elsewhere, inventory=inventory, env=env).failed_with("kueue_cluster_id", "context other")

    report = on_eu(meant, env, "doctor", inventory=inventory).stats["gatehouse_doctor"]["eu"]
    (held,) = (each["next"] for each in report["warnings"] if each["code"] == "queue_held")
    assert held.startswith("ansible-playbook gatehouse.kueue.hold --limit eu ")
    follow(meant, env, held)
    assert meant.kubectl.get("clusterqueue", "hawk-runners")["spec"]["stopPolicy"] == "None"


def test_a_task_that_gives_its_own_context_or_deployment_keeps_it(meant, env):
    read = {"gatehouse.kueue.deployment_info": {"context": "other", "name": "nobody"}, "register": "seen"}
    check = {"ansible.builtin.assert": {"that": ["'context other' in seen.cluster", "not seen.admission_enabled"]}}
    meant.ansible.playbook(play(read, check), inventory=fleet(), env=env).succeeded()


def test_a_module_takes_the_prefixes_of_its_host(meant, env):
    task = {"gatehouse.kueue.runner": JOB, "register": "job", "check_mode": True}
    check = {"ansible.builtin.assert": {"that": "job.namespace == 'eu-nightly'"}}
    inventory = fleet(kueue_namespace_prefix="eu", kueue_deployment="unrecorded")
    meant.ansible.playbook(play(task, check), inventory=inventory, env=env).succeeded()


def follow(cluster, env, command):
    """Run a printed command in a new terminal: the other cluster is current there, under every context's name."""
    decoy = yaml.safe_load(Path(env["KUBECONFIG"]).read_text())
    for each in decoy["contexts"]:
        each["context"] = {"cluster": "other", "user": "other"}
    path = cluster.folder / "decoy"
    path.write_text(yaml.safe_dump(decoy))
    shell(command, cluster.env | {"KUBECONFIG": str(path)}, cluster.folder)


@pytest.mark.parametrize("source", ["inventory", "-e"])
def test_g5_the_commands_of_a_report_reach_its_cluster(meant, env, source):
    how = {"inventory": fleet(kueue_context="other"), "kueue_context": "meant"} if source == "-e" else {}
    kubectl = meant.kubectl
    gated = {"namespace": "team", "state": "gated", "definition": manifests.job("gated", "team", "1")}
    meant.ansible.succeeds("project_queues", deployment="staging", projects={"team": ["speech"]})
    meant.ansible.succeeds("gated_job", project="speech", **gated)
    kubectl.create(manifests.job("huge", "team", "100"))
    wait_until_turned_down(meant, "huge", "team")

    status = on_eu(meant, env, "status", kueue_job_ids="team/gated", **how).succeeded()
    (opening,) = set(re.findall(r'"\s+(ansible eu .*?)",?$', status.output, re.MULTILINE))
    follow(meant, env, opening)
    wait_until_running(meant, "gated", "team")

    drain = on_eu(meant, env, "drain", kueue_drain_timeout=0, **how).stats["gatehouse_drain"]["eu"]
    steps = " ; ".join(each["next"] for each in drain["findings"])
    deletions = set(re.findall(r"ansible-playbook gatehouse.kueue.jobs [^;]*", steps))
    assert len(deletions) == 2
    for command in deletions:
        follow(meant, env, command)
    eventually(lambda: not kubectl.names("jobs", "team"))
    clear_work(meant)


@pytest.mark.parametrize("playbook", ["delete_job", "stop_job", "hold"])
def test_g6_a_playbook_that_could_mean_several_deployments_needs_limit(meant, env, playbook):
    with meant.nothing_written():
        run = meant.ansible.playbook(playbook, inventory=fleet(), env=env, kueue_job_ids="nightly")
    run.failed_with("several deployments", "--limit staging")


def test_g10_hosts_with_one_deployment_get_a_file_each(meant, env):
    run = meant.ansible.playbook("status", inventory=fleet(), env=env, kueue_status_json="s.json").succeeded()
    saved = {host: json.loads((meant.folder / f"s-{host}.json").read_text())["cluster"] for host in ("eu", "staging")}
    assert [each.split()[1] for each in saved.values()] == ["meant", "other"]
    assert all(f"Cluster: {each}" in run.output for each in saved.values())


def test_g12_a_free_strategy_in_the_configuration_changes_nothing(meant, env):
    free = {"env": env | {"ANSIBLE_STRATEGY": "free"}}
    plan = meant.ansible.playbook("plan", inventory=fleet(), **free).succeeded().stats["gatehouse_plan"]
    assert {*plan["deployments"]} == {"eu", "staging"}
    refused = fleet(kueue_name_prefix="renamed")
    refused["all"]["hosts"]["staging"]["kueue_priority_classes"] = URGENT
    with meant.nothing_written():
        meant.ansible.playbook("rollout", inventory=refused, **free).failed_with("kueue_name_prefix")


def test_g13_a_plan_goes_on_without_a_cluster_that_is_unreachable(meant, env):
    lost = meant.kubeconfig_with(server=f"https://127.0.0.1:{closed_port()}", context="other")
    inventory = fleet(kueue_priority_classes=URGENT)
    inventory["all"]["hosts"]["staging"]["kueue_kubeconfig"] = lost
    run = meant.ansible.playbook("plan", inventory=inventory, env=env).failed_with("Cannot reach the API server")
    plan = run.stats["gatehouse_plan"]
    assert (plan["unplanned"], [*plan["deployments"]]) == (["staging"], ["eu"])
    assert "create WorkloadPriorityClass hawk-urgent" in run.output
    assert "NO PLAN for staging" in run.output


def test_a_rollout_stays_with_the_cluster_that_it_first_saw(meant, other):
    kubeconfig = meant.folder / "moving context"
    kubeconfig.write_text(yaml.safe_dump(kubeconfig_of({"meant": meant})))
    move = {"content": yaml.safe_dump(kubeconfig_of({"meant": other})), "dest": str(kubeconfig)}
    (meant.folder / "move.yml").write_text(yaml.safe_dump([{"ansible.builtin.copy": move}]))

    run = on_eu(meant, {"KUBECONFIG": str(kubeconfig)}, "rollout", kueue_canary_tasks="move.yml")
    run.failed_with(
        "Stage canary failed", meant.ansible.succeeds("deployment_info", deployment="staging")["cluster_id"]
    )


def test_a_survey_binds_its_draft_to_the_cluster(meant, env):
    survey = on_eu(meant, env, "survey", kueue_survey_path="draft.yml").succeeded().stats["gatehouse_survey"]["eu"]
    draft = yaml.safe_load((meant.folder / "draft.yml").read_text())
    identity = meant.kubectl.get("namespace", "kube-system")["metadata"]["uid"]
    assert (draft["kueue_context"], draft["kueue_cluster_id"]) == ("meant", identity)
    assert shlex.split(survey["command"])[:4] == ["ansible-playbook", "gatehouse.kueue.plan", "--limit", "eu"]
    follow(meant, env, survey["command"])


def test_every_module_stays_with_its_host(meant, env):
    named = {"ansible.builtin.assert": {"that": "result.cluster is match('context meant')"}}
    calls = ({f"gatehouse.kueue.{name}": arguments, "register": "result"} for name, arguments in MODULES.items())
    tasks = [task for call in calls for task in (call, named)]
    meant.ansible.playbook(play(*tasks), inventory=fleet(), env=env).succeeded()


@pytest.mark.spoils_cluster
def test_every_playbook_stays_with_its_host_and_names_the_cluster(meant, env):
    # usage asks Prometheus alone.
    assert {*PLAYBOOKS, "usage"} == {path.stem for path in (CHECKOUT / "playbooks").glob("*.yml")}
    for playbook, variables in PLAYBOOKS.items():
        assert "Cluster: context meant (https://" in on_eu(meant, env, playbook, **variables).succeeded().output, (
            playbook
        )
