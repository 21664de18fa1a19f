"""A reader's way through the docs, on two clusters: a fleet, jobs, an incident, and out again.

Commands run as they are written, except for the chart's reference and each `replace` below.
"""

import json
import re

import pytest
import yaml

from tests.support.cluster import lab_cluster
from tests.support.docs import commands, example, inline
from tests.support.incidents import finish, traces_of, wait_until_running
from tests.support.isolation import stage
from tests.support.kubectl import CONTROLLER, eventually
from tests.support.manifests import job
from tests.support.specs import BUDGETS, ROLES
from tests.support.terminal import Terminal

PRODUCTION = "fleet/host_vars/production.yml"
SERVICE = {"image": "idle", "resources": {"requests": {"cpu": 1, "memory": "1Gi"}}}


@pytest.fixture(scope="module")
def staging(tmp_path_factory):
    with lab_cluster(tmp_path_factory.mktemp("staging")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def production(bare):
    return bare


@pytest.fixture(scope="module")
def terminal(production, staging, tmp_path_factory):
    """The fleet's cluster without Kueue only has to be reachable, so staging's plays it."""
    return Terminal(tmp_path_factory.mktemp("reader"), production=production, staging=staging, reporting=staging)


def admission_is_on(cluster, deployment):
    record = cluster.kubectl.get("configmap", f"deployment-{deployment}", "gatehouse-kueue")
    return bool(record) and json.loads(record["data"]["record.json"])["admission_enabled"]


def runner_queue(cluster):
    return cluster.kubectl.get("clusterqueue", "hawk-runners")["spec"]


def test_the_other_inventory_examples_pass_the_check_of_variables(terminal):
    inventory = yaml.safe_load(example("shared-cluster"))
    owner = {"kueue_cluster_owner": True, "kueue_enabled": True, "kueue_queues": BUDGETS}
    inventory["all"]["hosts"] |= {
        "overlay": owner | yaml.safe_load(example("host-network")),
        "watched": owner | yaml.safe_load(example("telemetry")),
    }
    entry_points = [
        f"{path.parents[1].name}/{name}"
        for path in ROLES.glob("*/meta/argument_specs.yml")
        for name in yaml.safe_load(path.read_text())["argument_specs"]
    ]
    check = {"gatehouse.kueue._settings": {"entry_points": entry_points}}
    named = {"kueue_deployment": "{{ inventory_hostname }}"}  # The one default that only the roles have.
    terminal.write("examples.yml", inventory)
    terminal.write("check.yml", [{"hosts": "all", "gather_facts": False, "vars": named, "tasks": [check]}])

    run = terminal.run("ansible-playbook -i examples.yml check.yml -e kueue_chart_version=0.19.4")
    assert run.output.count(" ok=1 ") == 4


@stage
def copied(terminal):
    """The example fleet, filled in as the quick start says."""
    copy, *_ = commands("quick-start")
    terminal.run(copy)
    (identity,) = terminal.follow("cluster-id")
    terminal.set_variables(PRODUCTION, {"kueue_cluster_id": identity.output})
    terminal.set_variables("fleet/group_vars/all.yml", {"kueue_acknowledge_limits": True})


@stage
def rolled_out(terminal, copied):
    """The quick start ends with a rollback of `staging`."""
    *_, roll_out, roll_back = commands("quick-start")
    run = terminal.run(roll_out)
    terminal.run(roll_back)
    return run


@pytest.mark.usefixtures("copied")
def test_the_quick_start_rolls_the_example_fleet_out(terminal, production, staging, reach):
    _, shorten_output, rehearse, _, _ = commands("quick-start")
    with production.nothing_written(), staging.nothing_written():
        rehearsal = terminal.run(shorten_output, "&&", rehearse)
    assert "TASK [" not in rehearsal.output, rehearsal.output
    with production.nothing_written():
        terminal.follow("rollout-to-canary")
    deployments = reach("rolled_out").stats["gatehouse_rollout"]["deployments"]

    assert [host for host, result in deployments.items() if not result["admission_enabled"]] == ["reporting"]
    assert [admission_is_on(staging, name) for name in ("staging", "dev-a")] == [False, True]
    as_printed = terminal.run(shorten_output, "&&", "ansible-playbook gatehouse.kueue.status --limit staging")
    assert "Admission: staging off." in as_printed.output


@stage
def submitted(terminal, production, rolled_out):
    """`demo-eval` runs with a sandbox, and `other-eval` without."""
    file = terminal.save("job-file")
    terminal.follow("submit")
    wait_until_running(production, "demo-eval")
    terminal.write("1234.yml", file.read_text().replace("demo-eval", "other-eval"))
    terminal.write("helm-values.yaml", {"services": {"default": SERVICE}})

    terminal.play(
        example("submit-role").replace("/var/spool/jobs", str(terminal.folder)),
        example("start-a-sandbox").replace("/srv/task", str(terminal.folder)),
    )
    wait_until_running(production, "other-eval")
    eventually(lambda: "Running" in production.kubectl("get", "pods", "--namespace", "inspect-demo-eval-s"))


@pytest.mark.usefixtures("submitted")
def test_jobs_and_a_sandbox_are_submitted_and_a_budget_is_proposed_from_them(terminal):
    run = terminal.play(example("propose-budgets"), example("ask-for-faults"))

    # Two runners of 1 CPU and 2Gi, and half as much again.
    assert re.search(r'"runners": \{\s+"cpu": "3",\s+"memory": "6Gi"', run.output), run.output


@pytest.mark.usefixtures("submitted")
def test_the_guards_event_is_the_one_shown(terminal, production):
    log = terminal.folder / "events"
    production.ansible.fails(
        "submission_guard", subject="auth0|abc123", deployment="production", limit=2, event_log=str(log)
    )

    assert json.loads(log.read_text()) == json.loads(example("guard-event"))


@pytest.mark.usefixtures("submitted")
def test_status_and_doctor(terminal):
    _, explained, _ = terminal.follow("status")

    assert "demo-eval (production): Running" in explained.output
    assert "hawk-runners" in (terminal.folder / "status.html").read_text()


@pytest.mark.usefixtures("submitted")
def test_the_worked_budget_fits_what_the_page_says_and_is_applied(terminal, production):
    variables = yaml.safe_load(example("budgets-and-shapes"))
    terminal.set_variables(PRODUCTION, variables)
    options = {name.removeprefix("kueue_"): value for name, value in variables.items()}
    shapes = production.ansible.succeeds("budget_info", **options)["shapes"]
    assert (shapes["runners"][0]["fit"], shapes["sandboxes"][0]["fit"]) == (32, 640)

    with production.nothing_written():
        terminal.follow("rehearse-budgets")
    (run,) = terminal.follow("change-budgets")

    assert run.stats["gatehouse_budgets"]["production"]["queues"]["sandboxes"] == {"cpu": "384", "memory": "1360Gi"}


@pytest.mark.usefixtures("submitted")
def test_a_priority_is_changed_and_a_queue_is_held_and_opened(terminal, production):
    terminal.follow("change-priority")
    assert [each["spec"]["priority"] for each in production.kubectl.items("workloads", "inspect-demo-eval")] == [100]

    hold, wait, reopen = commands("maintenance")
    terminal.run(hold)
    assert runner_queue(production)["stopPolicy"] == "Hold"
    terminal.attempt(wait, "-e kueue_drain_timeout=0").failed_with("Running: Job inspect-demo-eval/demo-eval")
    with production.nothing_written():
        assert "other-eval" in terminal.run(*commands("evict"), inline("--check")).output
    terminal.run(reopen)
    assert runner_queue(production)["stopPolicy"] == "None"


@pytest.mark.usefixtures("submitted")
def test_a_job_is_stopped_and_resumed_and_the_janitor_is_scheduled(terminal, production):
    terminal.follow("stop-a-job")
    assert production.kubectl.items("workloads", "inspect-demo-eval-s") == []
    terminal.follow("resume-a-job")
    wait_until_running(production, "demo-eval")

    terminal.follow("schedule-the-janitor")
    assert production.kubectl.names("cronjobs", "production") == ["gatehouse-janitor"]
    production.kubectl("delete", "cronjob", "gatehouse-janitor", "--namespace", "production")


@pytest.mark.usefixtures("submitted")
def test_an_outage_from_the_rollback_to_the_resume(terminal, production):
    (roll_back,), (recover,), (resume,) = commands("roll-back"), commands("recover"), commands("resume")
    production.kubectl.stop_controller()

    terminal.attempt(roll_back).failed_with("still_enrolling")
    confirmed = terminal.run(roll_back, inline("-e kueue_confirm_external_submitter_off=true"))
    production.kubectl.create(job("meanwhile", "research"))
    finish(production, "meanwhile", "research")

    terminal.run(recover, inline("-e kueue_recover_memory=4Gi"))
    assert "4Gi" in production.kubectl("describe", *CONTROLLER)
    production.kubectl("delete", *CONTROLLER)
    terminal.run(
        inline("ansible-playbook -i fleet gatehouse.kueue.rollout --limit production -e kueue_rollout_stage=install")
    )
    assert "4Gi" in production.kubectl("describe", *CONTROLLER)

    (rollback_id,) = re.findall(r"kueue_resume_after_rollback=(rb-[0-9a-f]{8})", confirmed.output)
    terminal.attempt(*commands("enroll")).failed_with(rollback_id, "jobs wait beside free nodes")
    # From here on nothing else submits, so a rollback needs no confirmation.
    terminal.set_variables(PRODUCTION, {"kueue_external_submitter": False})
    terminal.run(resume.replace("rb-1a2b3c4d", rollback_id))
    assert admission_is_on(production, "production")


@stage
def deleted(terminal, submitted):
    terminal.follow("delete-jobs")


@pytest.mark.usefixtures("submitted")
def test_jobs_are_deleted_and_the_janitor_has_its_role(terminal, production, reach):
    assert "kueue.x-k8s.io" in terminal.run(inline("kubectl get apiservices")).output
    assert "Active" in terminal.run(inline("kubectl describe namespace inspect-demo-eval")).output
    reach("deleted")
    assert traces_of(production, "demo-eval") + traces_of(production, "other-eval") == []

    terminal.follow("bind-the-janitor")
    token = production.kubectl.token("janitor", "production")
    kubeconfig = production.kubeconfig_with(context="production")
    kubeconfig["users"][0]["user"] = {"token": token}
    terminal.run(*commands("janitor"), KUBECONFIG=str(terminal.write("janitor", kubeconfig)))
    terminal.follow("drain")
    terminal.follow("maintenance")


@stage
def uninstalled(terminal, deleted):
    terminal.set_variables(PRODUCTION, {"kueue_external_submitter": False})
    terminal.follow("enroll")
    terminal.follow("uninstall")


@pytest.mark.usefixtures("deleted")
def test_a_namespace_is_taken_out_and_then_kueue(terminal, production, reach):
    terminal.play(example("take-a-namespace-out"))
    assert production.kubectl.names("localqueues", "research") == []

    reach("uninstalled")

    assert [name for name in production.kubectl.names("crds,namespaces") if "kueue" in name] == ["kueue-system"]


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("uninstalled")
def test_a_cluster_is_handed_to_another_owner(staging, tmp_path):
    edit = inline("kubectl edit configmap cluster -n gatehouse-kueue")
    Terminal(tmp_path, staging=staging).run(edit, KUBE_EDITOR="""sed -i 's/"owner": "staging"/"owner": "dev-a"/'""")

    assert staging.ansible.succeeds("queues", deployment="dev-a", queues=BUDGETS)["changed"]
