"""Draining, holding and reordering, on queues of 4 CPUs that `staging` and `dev` share."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api_proxy import ApiProxy
from tests.support.incidents import (
    clear_work,
    enrolled_namespace,
    finish,
    install_hawk_job,
    kill_module_after,
    stall,
    submit,
    wait_behind_a_holder,
    wait_for_counts,
    wait_until_running,
)
from tests.support.installations import shell
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE, job, pod, service
from tests.support.observing import read_until
from tests.support.roles import kubeconfig_for
from tests.support.specs import BUDGETS

RUNNERS = "hawk-runners"


@pytest.fixture(scope="module")
def shared(installed):
    for deployment, prefix, team in (("staging", "inspect", "team"), ("dev", "dev", "dev-team")):
        standing = [{"name": team, "role": "runner"}]
        installed.ansible.succeeds(
            "deployment", deployment=deployment, state="enabled", namespace_prefix=prefix, namespaces=standing
        )
    installed.kubectl.create(*enrolled_namespace("nobodys"))
    return installed


@pytest.fixture
def cluster(shared):
    yield shared
    clear_work(shared)


@pytest.fixture(scope="module")
def owner(shared):
    return kubeconfig_for(shared, "owner")


@pytest.fixture(scope="module")
def non_owner(shared):
    return kubeconfig_for(shared, "non-owner", "staging", "dev")


@pytest.fixture(scope="module")
def reader(shared):
    return kubeconfig_for(shared, "read-only")


@pytest.fixture
def look(cluster, reader):
    """A drain that looks once, with read-only permissions."""

    def run(**options):
        return cluster.ansible.module(
            "drain", **{"deployment": "staging", "timeout": 0, "kubeconfig": reader} | options
        )

    return run


def remaining(result):
    assert result["failed"]
    assert not result["drained"]
    return {f"{each['namespace']}/{each['name']}": each["state"] for each in result["remaining"]}


def findings(result):
    """The words of all the findings of each code."""
    words = {}
    for each in result["findings"]:
        words.setdefault(each["code"], []).append(f"{each['what']} {each['next']}")
    return {code: " ".join(texts) for code, texts in words.items()}


def start_pod_group(cluster, first_owner):
    """`member-1` runs, and `member-2` is deleted. Kueue leaves the order of their Workload's owners to chance."""
    kubectl = cluster.kubectl
    group = [pod(f"member-{number}", "team", {"kueue.x-k8s.io/pod-group-name": "pair"}) for number in (1, 2)]
    for member in group:
        member["metadata"]["annotations"] = {"kueue.x-k8s.io/pod-group-total-count": "2"}
    kubectl.create(*group)
    eventually(lambda: all(kubectl.get("pod", f"member-{n}", "team")["status"]["phase"] == "Running" for n in (1, 2)))
    owners = kubectl.get("workload", "pair", "team")["metadata"]["ownerReferences"]
    owners.sort(key=lambda owner: owner["name"] != first_owner)
    kubectl.patch("workload", "pair", {"metadata": {"ownerReferences": owners}}, "team")
    kubectl("delete", "pod", "member-2", "--namespace", "team", "--wait=false")


def test_a_deployments_work_is_all_in_its_namespaces_and_none_of_anothers(cluster, look):
    install_hawk_job(cluster, "hawks")
    submit(cluster, "theirs", deployment="dev")
    cluster.kubectl.create(job("unlabelled", "team"), job("stray", "nobodys"))
    wait_for_counts(cluster, 0, 4)

    with cluster.nothing_written():
        ours, everything = look(), look(scope="cluster")

    assert remaining(ours) == {"inspect-hawks/hawks": "running", "team/unlabelled": "running"}
    assert "delete_job --limit staging -e kueue_job_ids=hawks" in ours["msg"]
    assert "ids: [team/unlabelled]" in ours["msg"]
    assert "Job nobodys/stray" in findings(ours)["unknown_deployment"]
    assert remaining(everything).keys() - remaining(ours) == {"dev-theirs/theirs", "nobodys/stray"}

    finish(cluster, "hawks")
    finish(cluster, "unlabelled", "team")
    wait_for_counts(cluster, 0, 2)
    with cluster.nothing_written():
        assert look()["drained"]
    assert cluster.kubectl.running_jobs("dev-theirs") == {"theirs"}


def test_a_failing_api_is_never_an_empty_cluster(cluster, look, reader):
    def look_through(fault):
        with ApiProxy(reader, failing=fault) as proxy:
            return look(kubeconfig=proxy.kubeconfig)

    assert look_through(None)["drained"]
    faults = [(r"/workloads\?", code) for code in (400, 404, 429, 503)] + [("/jobs", 400), ("/configmaps", 503)]
    with ThreadPoolExecutor(len(faults)) as pool:
        results = [*pool.map(look_through, faults), look(kubeconfig=cluster.kubeconfig_of("nobody"))]

    for result in results:
        assert (result["failed"], result["drained"]) == (True, False)
        assert result["msg"].startswith("Whether anything is left is unknown")
    assert "is forbidden" in results[-1]["msg"]


def test_a_drain_shows_progress_and_outlasts_an_outage_of_the_api(cluster, reader):
    cluster.kubectl.create(job("first", "team", cpu="3"), job("second", "team", cpu="3"))
    wait_for_counts(cluster, 1, 1)
    with ApiProxy(reader) as proxy:
        variables = {"kueue_kubeconfig": proxy.kubeconfig, "kueue_drain_interval": 1, "kueue_drain_timeout": 200}
        drain = cluster.ansible.start("drain", "--limit", "staging", **variables)
        read_until(drain, "2 left, 1 running")
        (running,) = cluster.kubectl.running_jobs("team")
        finish(cluster, running, "team")
        read_until(drain, "1 left")
        proxy.failing = ("/workloads", 501)  # One that is not retried, which saves ten seconds.
        finish(cluster, ({"first", "second"} - {running}).pop(), "team")
        read_until(drain, "Unknown.")
        assert drain.poll() is None
        proxy.failing = None
        output = drain.communicate()[0]

    assert drain.returncode == 0, output
    assert "DRAINED" in output
    assert '"drained": true' in output


def test_nothing_is_drained_while_the_controller_is_down(cluster, look, owner):
    with cluster.kubectl.controller_stopped():
        result = look()
        cluster.ansible.fails("queue_hold", "controller is probably down", name=RUNNERS, state="held", kubeconfig=owner)

    assert remaining(result) == {}
    assert "scaled to 0" in findings(result)["controller_unavailable"]


def test_what_will_never_end_is_named_with_its_remedy(cluster, look, non_owner):
    parked = service("StatefulSet", "parked", "team")
    parked["spec"]["replicas"] = 0
    cluster.kubectl.create(
        parked,
        job("classless", "team", labels={PRIORITY: "missing"}),
        job("huge", "team", cpu="5"),
        job("lost", "team", labels={QUEUE: "missing"}),
        service("StatefulSet", "database", "team"),
    )
    start_pod_group(cluster, first_owner="member-1")
    wait_for_counts(cluster, 1, 2)
    eventually(lambda: any(name.startswith("job-lost-") for name in cluster.kubectl.names("workloads", "team")))

    result = look()

    assert remaining(result) == {
        "team/parked": "no_workload",
        "team/classless": "priority_class_missing",
        "team/huge": "exceeds_budget",
        "team/lost": "local_queue_missing",
        "team/database": "running",
        "team/member-1": "running",
        "team/member-2": "finalizer",
    }
    for name in ("database", "parked"):
        assert f"kubectl rollout restart statefulset/{name} --namespace team" in findings(result)["service"]
    assert cluster.kubectl.get("job", "classless", "team")["spec"]["suspend"]
    # The finding's advice works.
    command = findings(result)["finalizer"].partition("lets go: ")[2]
    shell(f"{command} -e kueue_kubeconfig={non_owner}", cluster.env)
    eventually(lambda: not cluster.kubectl.get("pod", "member-2", "team"))


def test_a_stalled_queue_is_woken_also_by_the_run_after_a_killed_one(cluster, look, non_owner):
    wait_behind_a_holder(cluster, job("overlooked", "team", cpu="3"))
    stall(cluster, "team")

    with cluster.nothing_written():
        planned = look(kubeconfig=non_owner, check=True, diff=True)
    assert (planned["changed"], planned["drained"]) == (True, False)
    assert planned["diff"][0]["before"] == "stalled: true\n"
    assert "could not be woken" in findings(look())["queue_stalled"]

    kill_module_after(cluster, "GET .*/workloads/", "drain", non_owner)
    assert cluster.kubectl.running_jobs("team") == set()
    kill_module_after(cluster, "PATCH /api/v1/namespaces/gatehouse-kueue", "drain", non_owner)
    finish(cluster, "overlooked", "team")
    assert look(kubeconfig=non_owner, timeout=0)["drained"]
    assert cluster.kubectl.names(
        "namespaces", selector="hawk-admission-managed,app.kubernetes.io/managed-by!=Helm"
    ) == [*("dev-team", "nobodys", "team")]


def test_a_held_queue_admits_nothing_and_evicts_only_when_told_to(cluster, look, owner):
    def hold(**options):
        return cluster.ansible.module("queue_hold", **{"name": RUNNERS, "state": "held", "kubeconfig": owner} | options)

    cluster.kubectl.create(job("early", "team"))
    wait_until_running(cluster, "early", "team")
    with cluster.nothing_written():
        planned = hold(evict=True, check=True, diff=True)
        assert "confirm_eviction is an empty value" in hold(evict=True)["msg"]
        assert "Use one of hawk-runners, hawk-sandboxes" in hold(name="runners")["msg"]
    assert planned["evicted"] == ["Job team/early"]
    assert "stopPolicy: HoldAndDrain" in planned["diff"][0]["after"]

    assert hold()["changed"]
    cluster.kubectl.create(job("late", "team"))
    cluster.ansible.succeeds("queues", deployment="staging", queues=BUDGETS, kubeconfig=owner)
    eventually(lambda: len(cluster.kubectl.items("workloads", "team")) == 2)
    assert not hold()["changed"]
    assert remaining(look()) == {"team/early": "running", "team/late": "queue_held"}
    assert cluster.kubectl.running_jobs("team") == {"early"}

    evicting = hold(evict=True, confirm_eviction=RUNNERS)
    assert (evicting["evicted"], evicting["running"]) == (["Job team/early"], 0)
    assert cluster.kubectl.running_jobs("team") == set()

    assert hold(state="open")["previous_stop_policy"] == "HoldAndDrain"
    eventually(lambda: cluster.kubectl.running_jobs("team") == {"early", "late"})


def test_a_new_class_reorders_a_waiting_runner_and_leaves_a_running_pod_alone(cluster, non_owner):
    def promote(job_id, **modes):
        options = {"deployment": "staging", "job_id": job_id, "priority_class": "high", "kubeconfig": non_owner}
        return cluster.ansible.succeeds("workload_priority", **options | modes)

    submit(cluster, "running", cpu="4", job_type="eval-set")
    wait_until_running(cluster, "running")
    submit(cluster, "older", cpu="4")
    submit(cluster, "newer", cpu="4")
    wait_for_counts(cluster, 2, 1)
    (before,) = cluster.kubectl.items("pods", "inspect-running")
    with cluster.nothing_written():
        assert f"{PRIORITY}: hawk-high" in promote("newer", check=True, diff=True)["diff"][0]["after"]

    waiting, running = promote("newer"), promote("running")

    assert (waiting["priority_class"], waiting["priority"], waiting["waiting"]) == ("hawk-high", 100, True)
    assert (running["priority_class"], running["waiting"]) == ("hawk-high", False)
    assert not promote("newer")["changed"]
    assert cluster.kubectl.items("pods", "inspect-running") == [before]
    finish(cluster, "running")
    wait_until_running(cluster, "newer")
    assert cluster.kubectl.running_jobs("inspect-older") == set()


def test_a_number_is_patched_only_on_the_workload_that_was_meant(cluster, non_owner):
    def new_workload():
        cluster.kubectl.create(job("patched", "team", cpu="5"))
        return eventually(lambda: cluster.kubectl.items("workloads", "team"))[0]["metadata"]

    def patch(**options):
        return cluster.ansible.module("workload_priority", **{"priority": 7, "kubeconfig": non_owner} | options)

    workload = new_workload()
    named = {"namespace": "team", "workload": workload["name"]}
    with cluster.nothing_written():
        assert "another Workload. Nothing was changed" in patch(uid="0-stale", **named)["msg"]
        planned = patch(uid=workload["uid"], check=True, diff=True, **named)
    assert (planned["priority"], planned["diff"][0]["after"]) == (0, "spec:\n  priority: 7\n")

    patched = patch(uid=workload["uid"], **named)

    assert (patched["changed"], patched["priority"]) == (True, 7)
    assert "only as long as this Workload" in patched["note"]
    assert cluster.kubectl.get("workload", workload["name"], "team")["spec"]["priority"] == 7
    assert not patch(job_id="team/patched")["changed"]

    # Kueue makes the Workload again, under the same name, between the module's read and its patch.
    def replace_workload():
        cluster.kubectl("delete", "workload", workload["name"], "--namespace", "team")
        eventually(lambda: cluster.kubectl.get("workload", workload["name"], "team"))

    with ApiProxy(non_owner, before=("PATCH ", replace_workload)) as proxy:
        raced = patch(priority=9, uid=workload["uid"], kubeconfig=proxy.kubeconfig, **named)
    assert "another Workload. Nothing was changed" in raced["msg"]
    assert cluster.kubectl.get("workload", workload["name"], "team")["spec"]["priority"] == 0


def test_a_groups_running_pod_is_listed_although_its_first_pod_was_deleted(cluster, look):
    start_pod_group(cluster, first_owner="member-2")

    assert remaining(look()) == {"team/member-1": "running", "team/member-2": "finalizer"}


@pytest.mark.spoils_cluster  # Its backlog stays.
def test_a_poll_costs_the_same_under_a_larger_backlog(shared, reader):
    def cost_of_a_poll(first, last):
        shared.kubectl.create(*(job(f"wait-{number:03}", "team", cpu="4") for number in range(first, last)))
        wait_for_counts(shared, last - 1, 1)
        options = {"deployment": "staging", "interval": 1}
        cursor = shared.ansible.succeeds("drain", kubeconfig=reader, **options)["cursor"]
        with ApiProxy(reader) as proxy:
            result = shared.ansible.succeeds("drain", kubeconfig=proxy.kubeconfig, cursor=cursor, **options)
        assert result["progress"].startswith(f"Up to {last} left. Queues: hawk-runners {last - 1} waiting, 1 running")
        return len(proxy.sizes), sum(proxy.sizes)

    (requests, size), (more_requests, more_size) = cost_of_a_poll(0, 22), cost_of_a_poll(22, 44)

    assert more_requests == requests < 30
    assert more_size < size * 1.2
