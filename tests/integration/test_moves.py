"""Namespaces that move to another queue while they have work, runs that are killed meanwhile, and runs that overlap."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.api_proxy import ApiProxy
from tests.support.incidents import clear_work, expire_leases, wait_for_counts
from tests.support.isolation import stage
from tests.support.killing import killed_at
from tests.support.kubectl import eventually
from tests.support.manifests import QUEUE
from tests.support.rest import Refusal
from tests.support.roles import kubeconfig_for
from tests.support.switches import PLACES, doctors_findings, is_queued, live_pods, roll_back, store_switches_in
from tests.support.teams import admitted, leave_waiting, quotas, start
from tests.support.teams import queue as written_queue

CLOSED = "gatehouse.kueue/closed"


def budgets(**cpus):
    return {name: {"cpu": cpu, "memory": "8Gi"} for name, cpu in cpus.items()}


QUEUES = budgets(runners=4, sandboxes=4, small=1)


def entries(queue, *names, **more):
    return [{"name": name, "queue": queue, **more} for name in names]


def enabling(queue, *names, deployment="staging", **more):
    return {"deployment": deployment, "state": "enabled", "namespaces": entries(queue, *names, **more)}


def routes(cluster, namespace):
    queues = cluster.kubectl.items("localqueues", namespace)
    return {each["metadata"]["name"]: each["spec"]["clusterQueue"] for each in queues}


def pod_uids(cluster, namespace):
    return {pod["metadata"]["uid"] for pod in live_pods(cluster, namespace, "") if pod["status"]["phase"] == "Running"}


def is_refused(cluster, job):
    """Whether its closed namespace refuses the Job. If not, the Job must queue: at no moment may it run."""
    try:
        stored = cluster.kubectl.dry_run(job)
    except Refusal as refusal:
        assert "is being changed" in str(refusal)  # noqa: PT017
        return True
    assert stored["spec"]["suspend"]
    return False


def wait_until_refused(cluster, job):
    """Kueue goes on queueing it until it has seen that the default LocalQueue is gone."""
    eventually(lambda: is_refused(cluster, job))


@stage
def declared(installed):
    installed.ansible.succeeds("queues", deployment="staging", queues=QUEUES, guardrails="deny")
    installed.ansible.succeeds("deployment", deployment="staging", state="enabled")
    return installed


@pytest.fixture(scope="module")
def non_owner(declared):
    return kubeconfig_for(declared, "non-owner")


@pytest.fixture
def lab(declared):
    yield declared
    clear_work(declared, "jobs,statefulsets,deployments,replicasets")
    standing = declared.kubectl.names("namespaces", selector="gatehouse.kueue/standing-for=staging")
    gone = [{"name": name} for name in standing]
    declared.ansible.succeeds("enrollment", deployment="staging", namespaces=gone, state="absent", remove=True)
    declared.kubectl.delete(*declared.kubectl.items("localqueues"))
    declared.ansible.succeeds("queues", deployment="staging", queues=QUEUES, guardrails="deny", remove=True)


def test_h11_a_non_owner_moves_a_busy_namespace_with_all_its_local_queues(lab, non_owner):
    kubectl = lab.kubectl
    lab.ansible.succeeds("deployment", kubeconfig=non_owner, **enabling("runners", "busy"))
    second = manifests.local_queue("second", "busy", "hawk-runners")
    second["metadata"] |= {"labels": {"team": "ours"}, "annotations": {"note": "kept"}}
    kubectl.create(second, manifests.local_queue("elsewhere", "busy", "theirs"))
    kubectl.create(manifests.service("StatefulSet", "notebook", "busy"))
    start(lab, manifests.job("running", "busy", "3"))
    leave_waiting(lab, manifests.job("waiting", "busy", "2"))
    kubectl.create(manifests.job("in-second", "busy", "2", {QUEUE: "second"}))
    wait_for_counts(lab, waiting=2, running=2)
    eventually(lambda: len(pod_uids(lab, "busy")) == 2)
    pods = pod_uids(lab, "busy")

    with lab.nothing_written():
        planned = lab.ansible.succeeds("deployment", check=True, **enabling("sandboxes", "busy"))
    moved = lab.ansible.succeeds("deployment", kubeconfig=non_owner, **enabling("sandboxes", "busy"))
    assert moved["changes"] == planned["changes"]
    assert routes(lab, "busy") == {"default": "hawk-sandboxes", "second": "hawk-sandboxes", "elsewhere": "theirs"}
    metadata = kubectl.get("localqueue", "second", "busy")["metadata"]
    assert (metadata["labels"], metadata["annotations"]) == ({"team": "ours"}, {"note": "kept"})
    eventually(lambda: admitted(lab, "busy") == {"running", "waiting", "in-second"})
    assert pods <= pod_uids(lab, "busy")
    with lab.nothing_written():
        assert not lab.ansible.succeeds("deployment", **enabling("sandboxes", "busy"))["changed"]


def test_h11_a_plan_lists_the_harms_that_a_run_refuses(lab):
    lab.ansible.succeeds("deployment", **enabling("runners", "large"))
    start(lab, manifests.job("running", "large", "4"))
    # A size of its own: Kueue does not try again a size that an earlier test's Job was turned down with.
    leave_waiting(lab, manifests.job("waiting", "large", "3"))
    lab.kubectl.create(
        manifests.namespace("serving"), manifests.service("Deployment", "web", "serving", {QUEUE: "default"})
    )
    withdrawing = {"deployment": "staging", "namespaces": [{"name": "large"}], "state": "absent"}
    for module, options, work in (
        ("deployment", enabling("small", "large"), "large/waiting"),
        ("deployment", enabling("small", "serving"), "serving/web"),
        ("enrollment", withdrawing, "large/running"),
    ):
        with lab.nothing_written():
            refusal = lab.ansible.fails(module, work, **options)["msg"]
            assert lab.ansible.succeeds(module, _mode="plan", **options)["review"]["unconfirmed"] == [refusal]
    lab.ansible.succeeds("deployment", strand_work=True, **enabling("small", "large"))
    assert routes(lab, "large") == {"default": "hawk-small"}


def test_h10_forty_namespaces_move_although_the_run_is_killed_midway(lab):
    names = [f"team-{number:02}" for number in range(40)]
    lab.ansible.succeeds("deployment", **enabling("runners", *names))
    assert killed_at(lab, "DELETE .*/team-20/localqueues", "deployment", **enabling("sandboxes", *names))
    assert routes(lab, "team-20") == {}
    eventually(lambda: "team-20" in [name for name in names if is_refused(lab, manifests.job("huge", name, "12"))])
    lab.kubectl.create(manifests.job("named", "team-20", labels={QUEUE: "default"}))

    lab.ansible.succeeds("deployment", **enabling("sandboxes", *names))
    assert all(routes(lab, name) == {"default": "hawk-sandboxes"} and is_queued(lab, name) for name in names)
    eventually(lambda: admitted(lab, "team-20") == {"named"})


def test_h10_a_closed_namespace_keeps_the_pods_of_its_work_and_doctor_says_how_to_open_it(lab):
    kubectl, entry = lab.kubectl, {"services": "exempt"}
    lab.ansible.succeeds("deployment", **enabling("runners", "closed", **entry))
    kubectl.create(manifests.service("StatefulSet", "exempt", "closed"))
    start(lab, manifests.job("running", "closed"))
    eventually(lambda: len(pod_uids(lab, "closed")) == 2)
    assert killed_at(lab, "POST .*/closed/localqueues", "deployment", **enabling("sandboxes", "closed", **entry))
    expire_leases(lab, "gatehouse-kueue")
    kubectl.delete_pods("closed", "")
    eventually(lambda: len(pod_uids(lab, "closed")) == 2)

    inventory = lab_inventory(staging={"kueue_namespaces": entries("sandboxes", "closed", **entry)})
    faults, _warnings = doctors_findings(lab, "staging", inventory=inventory)
    assert "namespace closed is unfinished" in str(faults)
    lab.ansible.succeeds("deployment", **enabling("sandboxes", "closed", **entry))
    assert CLOSED not in kubectl.get("namespace", "closed")["metadata"]["labels"]


@pytest.mark.parametrize("place", PLACES)
def test_h10_a_rollback_opens_a_closed_namespace_and_waits_for_no_turn(lab, non_owner, place):
    name = f"halted-{place}"
    store_switches_in(lab, place)
    lab.ansible.succeeds("deployment", kubeconfig=non_owner, **enabling("runners", name))
    assert killed_at(lab, f"DELETE .*/{name}/localqueues", "deployment", **enabling("sandboxes", name))
    wait_until_refused(lab, manifests.job("new", name))
    (lease,) = lab.kubectl.items("leases", "gatehouse-kueue")

    rollback_id = roll_back(lab, "staging", kubeconfig=non_owner)
    eventually(lambda: lab.kubectl.passes_kueue(manifests.job("new", name)))
    assert lab.kubectl.items("leases", "gatehouse-kueue") == [lease]
    expire_leases(lab, "gatehouse-kueue")
    lab.ansible.succeeds("deployment", resume_after_rollback=rollback_id, **enabling("sandboxes", name))
    assert (routes(lab, name), is_queued(lab, name)) == ({"default": "hawk-sandboxes"}, True)
    store_switches_in(lab, "role")


def test_h10_a_killed_enrollment_or_withdrawal_lets_nothing_in(lab):
    options = {"deployment": "staging", "namespaces": entries("runners", "passing")}
    assert killed_at(lab, r"POST /api/v1/namespaces\?", "enrollment", **options)
    assert is_refused(lab, manifests.job("new", "passing"))
    expire_leases(lab, "gatehouse-kueue")
    lab.ansible.succeeds("enrollment", **options)
    assert is_queued(lab, "passing")

    assert killed_at(lab, "DELETE .*/passing/localqueues", "enrollment", state="absent", **options)
    assert is_refused(lab, manifests.job("named", "passing", labels={QUEUE: "default"}))
    expire_leases(lab, "gatehouse-kueue")
    lab.ansible.succeeds("enrollment", state="absent", **options)
    assert [*lab.kubectl.get("namespace", "passing")["metadata"]["labels"]] == ["kubernetes.io/metadata.name"]


def test_h11_a_busy_local_queue_follows_its_manifest(lab):
    def declaring(target):
        queues = [written_queue(name, quotas("hawk-default", cpu=4, memory="8Gi")) for name in ("old", "new")]
        written = [*queues, manifests.local_queue("default", "written", target)]
        return {"deployment": "staging", "queues": QUEUES, "guardrails": "deny", "manifests": written}

    lab.ansible.succeeds("queues", **declaring("old"))
    lab.ansible.succeeds("deployment", **enabling("old", "written"))
    start(lab, manifests.job("running", "written", "4"))
    leave_waiting(lab, manifests.job("waiting", "written", "2"))
    assert killed_at(lab, "DELETE .*/written/localqueues", "queues", **declaring("new"))
    wait_until_refused(lab, manifests.job("new", "written"))
    expire_leases(lab, "gatehouse-kueue")
    lab.ansible.succeeds("queues", **declaring("new"))
    eventually(lambda: admitted(lab, "written") == {"running", "waiting"})
    assert is_queued(lab, "written")


def test_h11_a_busy_queue_splits_into_teams_and_goes_once_it_is_empty(lab):
    def inventory(queues, namespaces):
        variables = {"kueue_queues": QUEUES | queues, "kueue_namespaces": namespaces, "kueue_guardrails": "deny"}
        return lab_inventory(staging=variables, dev=None)

    batch = {"batch": {"flavors": [{"name": "own", "budget": {"cpu": 4, "memory": "16Gi"}}]}}
    lab.ansible.succeeds("queues", deployment="staging", queues=QUEUES | batch, guardrails="deny")
    lab.ansible.succeeds("deployment", withdraw_unlisted=True, **enabling("batch", "left", "right"))
    start(lab, manifests.job("running", "left", "4"))
    leave_waiting(lab, manifests.job("waiting", "right", "2"))
    eventually(lambda: lab.kubectl.get("clusterqueue", "hawk-batch")["status"]["reservingWorkloads"])
    pods = eventually(lambda: pod_uids(lab, "left"))

    teams, namespaces = budgets(left=2, right=2), entries("left", "left") + entries("right", "right")
    split = {"deployment": "staging", "queues": QUEUES | teams, "guardrails": "deny"}
    with lab.nothing_written():
        lab.ansible.fails("queues", "4 of cpu", "exceed_budget", namespaces={"staging": namespaces}, **split)
    lab.ansible.playbook(
        "rollout", inventory=inventory(teams, namespaces), kueue_confirm_exceed_budget=True
    ).succeeded()
    eventually(lambda: admitted(lab, "right") == {"waiting"})
    assert pod_uids(lab, "left") == pods
    faults, warnings = doctors_findings(lab, "staging", inventory=inventory(teams, namespaces))
    assert faults == {}
    assert "hawk-batch" in str(warnings["leftover_queue"])
    with lab.nothing_written():
        lab.ansible.succeeds("queues", **split)

    clear_work(lab)
    deleted = lab.ansible.succeeds("queues", **split)["changes"]
    assert deleted == ["delete ClusterQueue hawk-batch", "delete ResourceFlavor hawk-own"]


@pytest.mark.parametrize(
    ("module", "write", "first", "second"),
    [
        (
            "queues",
            "POST .*/clusterqueues",
            {"deployment": "staging", "queues": QUEUES | budgets(first=1), "guardrails": "deny"},
            {"deployment": "staging", "queues": QUEUES | budgets(second=1), "guardrails": "deny"},
        ),
        ("deployment", r"POST .*/localqueues", enabling("runners", "contested"), enabling("sandboxes", "contested")),
    ],
)
def test_h15_two_runs_take_turns(lab, module, write, first, second):
    is_writing, has_waited = threading.Event(), threading.Event()

    def hold():
        is_writing.set()
        assert has_waited.wait(60)

    with (
        ApiProxy(lab.lab.kubeconfig, before=(write, hold)) as held,
        ApiProxy(lab.lab.kubeconfig) as watched,
        ThreadPoolExecutor() as pool,
    ):
        runs = [pool.submit(lab.ansible.succeeds, module, kubeconfig=held.kubeconfig, **first)]
        assert is_writing.wait(60)
        runs.append(pool.submit(lab.ansible.succeeds, module, kubeconfig=watched.kubeconfig, **second))
        eventually(lambda: len([line for line in watched.requests if "/leases/" in line]) > 2)
        assert not runs[1].done()
        has_waited.set()
        for run in runs:
            run.result()
    with lab.nothing_written():
        lab.ansible.succeeds(module, **second)
    assert "hawk-first" not in lab.kubectl.names("clusterqueues")


def test_h15_the_next_run_finds_a_queue_that_is_in_no_record(lab):
    declaring = {"deployment": "staging", "guardrails": "deny"}
    assert killed_at(lab, "POST .*/clusterqueues", "queues", queues=QUEUES | budgets(lost=1), **declaring)
    expire_leases(lab, "gatehouse-kueue")
    assert "delete ClusterQueue hawk-lost" in lab.ansible.succeeds("queues", queues=QUEUES, **declaring)["changes"]
