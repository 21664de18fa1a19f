"""docs/teams.md as it is written, and then those teams' life, with Kueue as the judge."""

import json

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.controller.rules import WorkBefore
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube.cluster import FEW

from tests.support import manifests
from tests.support.docs import blocks, example
from tests.support.incidents import clear_work, wait_for_counts
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY
from tests.support.teams import GPU, add_gpu_node, admitted, explained, gpu_job, leave_waiting, reported, start, team
from tests.support.terminal import Terminal

ROLLOUT = "ansible-playbook -i teams gatehouse.kueue.rollout"
GUARDRAILS = "gatehouse.kueue/record=guardrail"
VARIABLES = "teams/host_vars/gpus.yml"
GUIDE = yaml.safe_load(example("teams-variables"))
DECLARED = {name.removeprefix("kueue_"): value for name, value in GUIDE.items() if name != "kueue_namespaces"}


@pytest.fixture(scope="module")
def terminal(bare, tmp_path_factory):
    add_gpu_node(bare, 32)
    many = {f"team-{number}": team(1) for number in range(FEW + 1)}
    assert bare.ansible.succeeds("queues", check=True, deployment="gpus", queues=many)["changed"]
    terminal = Terminal(tmp_path_factory.mktemp("reader"), lab=bare)
    terminal.follow("teams-rollout")
    return terminal


@pytest.fixture
def lab(bare, terminal):
    yield bare
    clear_work(bare)


def refused(lab, obj, *words):
    """A policy takes a moment to come into force."""
    done = eventually(lambda: (done := try_out(lab, obj)).returncode and done)
    assert all(word in done.stderr for word in words), done.stderr


def try_out(lab, obj):
    return lab.kubectl.attempt("create", "--dry-run=server", "-f", "-", stdin=json.dumps(obj))


def as_system(obj):
    obj["spec"].get("template", obj)["spec"]["priorityClassName"] = "system-node-critical"
    return obj


def test_the_guide_leads_to_borrowing(lab, terminal):
    assert yaml.safe_load((terminal.folder / VARIABLES).read_text()) == GUIDE
    terminal.save("teams-job")
    terminal.follow("teams-borrow")
    wait_for_counts(lab, 0, 1, "hawk-speech")
    status = terminal.run("ansible-playbook -i teams gatehouse.kueue.status -e kueue_status_html=page.html")
    (shown,) = (block.text for block in blocks() if block.page == "docs/teams.md" and block.language == "text")
    assert [line for line in shown.splitlines() if line not in status.output] == []
    assert shown.splitlines()[-1].strip() in (terminal.folder / "page.html").read_text()
    with lab.nothing_written():
        terminal.run(ROLLOUT)
        terminal.run("ansible-playbook -i teams gatehouse.kueue.doctor")


def test_a_team_borrows_up_to_its_limit_and_no_further(lab):
    start(lab, gpu_job("ten", "speech", 10))
    assert "unused quota" in leave_waiting(lab, gpu_job("more", "speech", 1))
    assert "maximum capacity (10)" in leave_waiting(lab, gpu_job("never", "speech", 11))
    wait_for_counts(lab, 2, 1, "hawk-speech")
    more, never = (explained(lab, "speech", name) for name in ("more", "never"))
    assert (more["cause"], never["cause"]) == ("waiting_for_quota", "exceeds_budget")
    assert "borrows 6 and can borrow 0 more, with a borrowing limit of 6" in more["why"]
    assert "has or can borrow is 10" in never["why"]


def test_a_lender_keeps_what_its_limit_says_and_takes_the_rest_back(lab):
    assert "maximum capacity (14)" in leave_waiting(lab, gpu_job("never", "robotics", 15))
    assert explained(lab, "robotics", "never")["cause"] == "exceeds_budget"
    start(lab, gpu_job("borrower", "robotics", 14))
    wait_for_counts(lab, 1, 1, "hawk-robotics")
    vision = reported(lab, "vision")
    assert [vision[key][GPU] for key in ("budget", "lent", "available")] == ["8", "6", "2"]
    assert reported(lab, "robotics")["borrowed"][GPU] == "10"

    start(lab, gpu_job("owner", "vision", 8))
    assert admitted(lab, "robotics") == set()
    wait_for_counts(lab, 0, 1, "hawk-vision")
    wait_for_counts(lab, 2, 0, "hawk-robotics")
    (preempted,) = reported(lab, "robotics")["preempted"]
    assert [preempted[key] for key in ("work", "by", "by_queue")] == [
        "Job robotics/borrower",
        "Job vision/owner",
        "hawk-vision",
    ]
    borrower = explained(lab, "robotics", "borrower")
    assert (borrower["cause"], borrower["fault"]) == ("waiting_for_quota", False)
    assert "preempted for work of hawk-vision, due to reclamation within the cohort" in borrower["why"]


def test_an_urgent_job_preempts_and_an_upgrade_would_not_take_that_for_damage(lab, terminal):
    start(lab, gpu_job("routine", "vision", 16))
    before = WorkBefore.of(lab.kubectl.items("workloads"))
    start(lab, gpu_job("hotfix", "vision", 8, "hawk-urgent"))
    assert admitted(lab, "vision") == {"hotfix"}
    status = " ".join(
        terminal.run("ansible-playbook -i teams gatehouse.kueue.status")
        .output.replace('",', "")
        .replace('"', "")
        .split()
    )
    assert "Job vision/routine was preempted by Job vision/hotfix of hawk-vision, due to prioritization" in status
    assert [*before.harm({}, lab.kubectl.items("workloads"))] == []

    lab.kubectl("delete", "job", "hotfix", "--namespace", "vision")
    eventually(lambda: admitted(lab, "vision") == {"routine"})
    assert [*before.harm({}, lab.kubectl.items("workloads"))] == []


def test_lowering_one_teams_quota_is_refused_if_it_strands_another_teams_work(lab):
    start(lab, gpu_job("holder", "robotics", 1))
    leave_waiting(lab, gpu_job("large", "robotics", 14))
    smaller = DECLARED["queues"] | {"speech": DECLARED["queues"]["speech"] | {GPU: 3}}
    with lab.nothing_written():
        lab.ansible.fails(
            "queues", "Job robotics/large", deployment="gpus", quotas_only=True, **DECLARED | {"queues": smaller}
        )


def test_the_cluster_refuses_what_breaks_the_rules(lab):
    refused(lab, gpu_job("x", "speech", 1, "hawk-urgent"), "hawk-urgent is not for the namespace speech")
    service = manifests.service("Deployment", "x", "speech")
    service["spec"]["template"]["metadata"]["labels"][PRIORITY] = "hawk-urgent"
    refused(lab, service, "hawk-urgent is not for the namespace speech")
    for obj in (
        gpu_job("x", "vision", 1),
        manifests.pod("x", "vision"),
        manifests.service("StatefulSet", "x", "vision"),
        manifests.service("DaemonSet", "x", "vision"),
    ):
        refused(lab, as_system(obj), "system-node-critical")
    refused(
        lab, manifests.local_queue("x", "speech", "hawk-vision"), "hawk-vision is not the queue of the namespace speech"
    )
    allowed = [gpu_job("x", "vision", 1, "hawk-urgent"), gpu_job("x", "speech", 1, "hawk-high")]
    allowed += [manifests.local_queue("x", "speech", "hawk-speech"), as_system(manifests.pod("x", "default"))]
    assert [try_out(lab, obj).stderr for obj in allowed] == [""] * len(allowed)

    start(lab, gpu_job("busy", "speech", 1))
    wait_for_counts(lab, 0, 1, "hawk-speech")
    relabel = lab.kubectl.attempt("label", "job", "busy", "--namespace", "speech", f"{PRIORITY}=hawk-urgent")
    deletions = [
        lab.kubectl.attempt("delete", "clusterqueue", name, "--dry-run=server")
        for name in ("hawk-speech", "hawk-robotics")
    ]
    assert relabel.returncode
    assert "Work waits or runs in ClusterQueue hawk-speech" in deletions[0].stderr
    assert deletions[1].returncode == 0


def test_guardrails_judge_each_place_from_which_kueue_reads_a_priority(lab):
    def priority_class(name, value):
        return {
            "apiVersion": "scheduling.k8s.io/v1",
            "kind": "PriorityClass",
            "metadata": {"name": name},
            "value": value,
        }

    def with_pod_class(obj, name):
        obj["spec"]["template"]["spec"]["priorityClassName"] = name
        return obj

    def urgent_pods(kind, namespace="speech", labels=None, **more):
        service = manifests.service(kind, "x", namespace, labels)
        service["spec"]["template"]["metadata"]["labels"] |= {PRIORITY: "hawk-urgent"} | more
        return service

    classes = [priority_class("openshift-user-critical", 10**9), priority_class("modest", 100)]
    lab.kubectl.create(*classes)
    exempt = [{"name": "shop", "queue": "speech", "services": "exempt"}]
    lab.ansible.succeeds("enrollment", deployment="gpus", namespaces=exempt)
    legacy = urgent_pods("ReplicationController") | {"apiVersion": "v1"}
    legacy["spec"]["selector"] = {"app": "x"}

    too_high = "openshift-user-critical is higher than any class that the namespace speech may use"
    refused(lab, with_pod_class(gpu_job("x", "speech", 1), "openshift-user-critical"), too_high, PRIORITY)
    labelled = manifests.service("Deployment", "x", "speech", {PRIORITY: "hawk-low"})
    refused(lab, with_pod_class(labelled, "openshift-user-critical"), too_high)
    for obj in (
        urgent_pods("Deployment", labels={PRIORITY: "hawk-low"}),
        urgent_pods("Deployment", "shop", **{manifests.QUEUE: "default"}),
        legacy,
    ):
        refused(lab, obj, "hawk-urgent is not for the namespace")
    allowed = [
        with_pod_class(gpu_job("x", "speech", 1, "hawk-low"), "openshift-user-critical"),
        with_pod_class(gpu_job("x", "speech", 1), "modest"),
        with_pod_class(urgent_pods("Deployment", "shop"), "openshift-user-critical"),
    ]
    assert [try_out(lab, obj).stderr for obj in allowed] == [""] * len(allowed)

    lab.kubectl.delete(*classes)
    lab.ansible.succeeds("enrollment", deployment="gpus", namespaces=exempt, state="absent")


def test_guardrails_can_warn_keep_a_built_in_class_and_be_switched_off(lab):
    def declare(level):
        lab.ansible.succeeds(
            "queues", deployment="gpus", **DECLARED | {"guardrails": level, "priority_classes": classes}
        )

    classes, job = {"high": {"namespaces": ["vis*"]}}, gpu_job("x", "speech", 1, "hawk-high")
    declare("warn")
    assert eventually(lambda: "Warning" in (done := try_out(lab, job)).stderr and done).returncode == 0
    assert try_out(lab, gpu_job("x", "vision", 1, "hawk-high")).stderr == ""
    assert lab.kubectl.get("workloadpriorityclass", "hawk-urgent") is None
    declare(False)
    assert lab.kubectl.names("validatingadmissionpolicies", selector=GUARDRAILS) == ["gatehouse-kueue-unqueued"]
    eventually(lambda: try_out(lab, job).stderr == "")
    declare(None)
    refused(lab, job, "hawk-high is not for the namespace speech")
    assert try_out(lab, as_system(gpu_job("x", "vision", 1, "hawk-high"))).stderr == ""
    lab.ansible.succeeds("queues", deployment="gpus", **DECLARED)


def test_submit_says_which_queue_it_lacks(lab):
    job = {"job_id": "a", "job_type": "scan", "job_subject": "alice", "job_template": manifests.pod_spec()}
    with lab.nothing_written():
        lab.ansible.fails("runner", "needs the queue runners", "robotics, speech, vision", deployment="gpus", **job)


def test_a_renamed_host_is_told_a_step_that_works(lab, terminal):
    inventory = yaml.safe_load((terminal.folder / "teams/hosts.yml").read_text())
    inventory["all"]["hosts"] = {"renamed": inventory["all"]["hosts"]["gpus"] | GUIDE}
    terminal.write("renamed.yml", inventory)
    with lab.nothing_written():
        terminal.attempt("ansible-playbook -i renamed.yml gatehouse.kueue.rollout").failed_with(
            "kueue_deployment: gpus"
        )
        terminal.run("ansible-playbook -i renamed.yml gatehouse.kueue.rollout -e kueue_deployment=gpus")


@pytest.mark.spoils_cluster
def test_teams_come_move_and_go_with_the_inventory_and_all_goes_with_uninstall(bare, terminal):
    lab = bare

    def queue_of(namespace):
        return [each["spec"]["clusterQueue"] for each in lab.kubectl.items("localqueues", namespace)]

    queues = {"vision": GUIDE["kueue_queues"]["vision"], "audio": team(4, cohort="research", weight=2)}
    entries = [
        {"name": name, "queue": queue}
        for name, queue in {"vision": "audio", "speech": "audio", "new": "vision"}.items()
    ]
    edit = {"kueue_queues": queues, "kueue_namespaces": entries, "kueue_projects": {}}
    terminal.set_variables(VARIABLES, edit | yaml.safe_load(example("teams-cohorts")))
    start(lab, gpu_job("in-the-way", "robotics", 1))
    with lab.nothing_written():
        terminal.attempt(ROLLOUT).failed_with("Job robotics/in-the-way")
    clear_work(lab)

    terminal.run(ROLLOUT)
    assert lab.kubectl.names("clusterqueues") == ["hawk-audio", "hawk-vision"]
    assert [*map(queue_of, ("vision", "speech", "new", "robotics"))] == [["hawk-audio"]] * 2 + [["hawk-vision"], []]
    assert [*lab.kubectl.get("namespace", "robotics")["metadata"]["labels"]] == ["kubernetes.io/metadata.name"]
    start(lab, gpu_job("from-the-company", "speech", 4 + 6 + 8))
    clear_work(lab)

    terminal.set_variables(VARIABLES, {"kueue_namespaces": entries[:2]})
    terminal.run("ansible-playbook -i teams gatehouse.kueue.enroll")
    assert queue_of("new") == []

    with lab.kubectl.controller_stopped():
        terminal.run("ansible-playbook -i teams gatehouse.kueue.rollback")
        eventually(lambda: not try_out(lab, as_system(gpu_job("x", "speech", 1, "hawk-urgent"))).returncode)
        assert try_out(lab, as_system(manifests.service("DaemonSet", "x", "speech"))).stderr == ""
    terminal.run("ansible-playbook -i teams gatehouse.kueue.uninstall -e kueue_uninstall_confirm=gpus")
    assert lab.kubectl.names("validatingadmissionpolicies,validatingadmissionpolicybindings") == []
