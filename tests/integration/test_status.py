"""Every cause, made for real and cleared by its own next step; the cache; watches; and the status playbook."""

import json
import re
import signal
from datetime import UTC, datetime
from urllib.parse import unquote_plus

import pytest
import valkey

from tests.support.browser import in_chromium
from tests.support.incidents import clear_work, stall, wait_behind_a_holder, wait_for_counts
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE, job, kueue_object, local_queue, service
from tests.support.observing import Observer, Reader, asking, read_until, with_pod
from tests.support.servers import valkey_server
from tests.support.specs import BUDGETS
from tests.support.submission import Jobs, PausedHelm, succeeded

TEAM, RUNNERS = "team", "hawk-runners"
GATE = "kueue.x-k8s.io/admission-gated-by"
HOSTILE = "</script><img src=x onerror=alert(1)>{{ 7 * 191 }}"
ENROLLED = {"hawk-admission-managed": "true", "hawk-admission-role": "runner"}
# Kueue 0.17 has this gate off.
GATES = {"kueue_controller_feature_gates": {"AdmissionGatedBy": True}}


@pytest.fixture(scope="module")
def shared(bare):
    bare.ansible.playbook("rollout", "--limit", "staging", kueue_rollout_stage="install", **GATES).succeeded()
    enrol(bare)
    return bare


@pytest.fixture
def lab(shared, request):
    """The namespaces of submitted jobs stay, so no two tests use the same id."""
    yield shared
    if not request.node.get_closest_marker("spoils_cluster"):
        clear_work(shared)


def enrol(lab):
    standing = [{"name": TEAM, "role": "runner"}]
    lab.ansible.succeeds("deployment", deployment="staging", state="enabled", namespaces=standing)


def restore_queues(lab, **runners):
    """What the install stage does for the queues."""
    queues = BUDGETS | {"runners": BUDGETS["runners"] | runners}
    lab.ansible.succeeds("queues", deployment="staging", queues=queues, overwrite_quotas=True)


@pytest.fixture(scope="module")
def ask(shared):
    return Observer(shared)


@pytest.fixture(scope="module")
def jobs(shared):
    return Jobs(shared)


@pytest.fixture(scope="module")
def reader(shared):
    return Reader(shared)


@pytest.fixture
def start(lab):
    """Create Jobs, and return the id of the last."""

    def create(*objects):
        lab.kubectl.create(*objects)
        return "{namespace}/{name}".format(**objects[-1]["metadata"])

    return create


def fill_queue(lab, start):
    start(job("filler", TEAM, "4"))
    eventually(lambda: lab.kubectl.running_jobs(TEAM))


def clears(ask, job_id, cause, *, fault=True, by=None):
    """The job shows the cause, and is admitted once its command is run, or else what `by` does."""
    admission = ask.once(job_id, cause=cause)
    assert admission["why"]
    assert admission["next"]
    if by:
        by()
    else:
        ask.follow(admission["command"])
    ask.once(job_id, state="admitted", cause=None)
    return admission


def test_waiting_for_quota(lab, ask, start):
    fill_queue(lab, start)
    waiting = start(job("next", TEAM, "1", {PRIORITY: "hawk-high"}))
    ask.once(waiting, state="queued", queue="default", priority_class="hawk-high", priority=100, admitted_at=None)
    found = clears(ask, waiting, "waiting_for_quota", fault=False, by=lambda: lab.kubectl.finish_job("filler", TEAM))
    assert found["why"] == "It needs 1 of cpu, and hawk-runners has 0 of 4 free."
    eventually(
        lambda: {each["id"]: each["status"] for each in ask.jobs()} == {"team/filler": "complete", waiting: "running"}
    )
    assert ask.jobs("team/filler")[0]["admission"] is None


def test_exceeds_budget_and_resource_not_covered(lab, ask, start):
    # Only the overhead of its RuntimeClass takes this one over the budget.
    large = start(with_pod(job("large", TEAM, "4"), runtimeClassName="gvisor"))
    disk = start(with_pod(job("disk", TEAM), **asking(**{"ephemeral-storage": "1Gi"})))
    assert "needs 4050m of cpu" in clears(ask, large, "exceeds_budget", by=lambda: restore_queues(lab, cpu=5))["why"]
    cover = {"cpu": 5, "ephemeral-storage": "1Gi"}
    assert (
        "ephemeral-storage" in clears(ask, disk, "resource_not_covered", by=lambda: restore_queues(lab, **cover))["why"]
    )
    restore_queues(lab)


def test_no_matching_flavor(lab, ask, start):
    lab.kubectl.patch(
        "resourceflavor", "hawk-default", {"spec": {"nodeTaints": [{"key": "spot", "effect": "NoSchedule"}]}}
    )
    plain = start(job("plain", TEAM))
    assert "taint spot:NoSchedule" in ask.once(plain, cause="no_matching_flavor", fault=True)["why"]
    ask.once(
        start(with_pod(job("tolerant", TEAM), tolerations=[{"key": "spot", "operator": "Exists"}])), state="admitted"
    )
    restore_queues(lab)


def test_local_queue_missing(ask, start):
    clears(ask, start(job("lost", TEAM, labels={QUEUE: "nowhere"})), "local_queue_missing")


def test_local_queue_mismatched(lab, ask, start):
    lab.kubectl("delete", "localqueue", "default", "--namespace", TEAM)
    lab.kubectl.create(local_queue("default", TEAM, "hawk-sandboxes"))

    def replace():
        delete, enroll = ask.once(astray, cause="local_queue_mismatched")["command"].split(" && ")
        assert enroll.startswith("ansible-playbook gatehouse.kueue.enroll --limit staging -e kueue_context=lab ")
        ask.follow(delete)
        assert ask.once(astray, cause="local_queue_missing")["command"] == enroll
        enrol(lab)

    astray = start(job("astray", TEAM))
    assert RUNNERS in clears(ask, astray, "local_queue_mismatched", by=replace)["next"]


def test_cluster_queue_inactive(lab, ask, start):
    edit = [{"op": "replace", "path": "/spec/resourceGroups/0/flavors/0/name", "value": "misspelt"}]
    lab.kubectl("patch", "clusterqueue", RUNNERS, "--type", "json", "-p", json.dumps(edit))
    eventually(lambda: not lab.ansible.succeeds("queue_info")["queues"][0]["active"])
    found = clears(ask, start(job("idle", TEAM)), "cluster_queue_inactive", by=lambda: restore_queues(lab))
    assert "misspelt" in found["why"]


def test_queue_held(lab, ask, start):
    lab.ansible.succeeds("queue_hold", name=RUNNERS, state="held")
    clears(ask, start(job("first", TEAM)), "queue_held")
    lab.kubectl.patch("localqueue", "default", {"spec": {"stopPolicy": "Hold"}}, TEAM)
    assert "LocalQueue" in clears(ask, start(job("second", TEAM, labels={QUEUE: "default"})), "queue_held")["why"]


def test_namespace_not_enrolled(lab, ask, start):
    fill_queue(lab, start)
    stranded = start(job("stranded", TEAM))
    ask.once(stranded, state="queued")
    lab.kubectl("label", "namespace", TEAM, *(f"{key}-" for key in ENROLLED))
    unseen = job("unseen", TEAM, labels={QUEUE: "default"})
    unseen["spec"]["suspend"] = True
    command = ask.once(start(unseen), state="pending", cause="namespace_not_enrolled", fault=True)["command"]
    assert command.startswith(ask.once(stranded, cause="namespace_not_enrolled", fault=True)["command"])
    ask.follow(command)
    lab.kubectl.finish_job("filler", TEAM)
    eventually(lambda: lab.kubectl.running_jobs(TEAM) == {"stranded", "unseen"})


def test_priority_class_missing(lab, ask, start):
    classless = start(job("classless", TEAM, labels={PRIORITY: "nope"}))
    wait_for_counts(lab, 0, 0)
    counted = lab.ansible.succeeds("queue_info", detail=True)["queues"][0]
    assert (counted["pending"], counted["causes"]) == (0, {"priority_class_missing": 1})
    assert clears(ask, classless, "priority_class_missing")["state"] == "pending"


def test_admission_check_pending(lab, ask, start):
    def set_status(kind, name, status):
        lab.kubectl(
            "patch",
            kind,
            name,
            "-n",
            TEAM,
            "--subresource=status",
            "--type=merge",
            "-p",
            json.dumps({"status": status}),
        )

    now = {"lastTransitionTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", "message": ""}
    lab.kubectl.create(kueue_object("AdmissionCheck", "review", spec={"controllerName": "example.org/review"}))
    set_status(
        "admissioncheck", "review", {"conditions": [{"type": "Active", "status": "True", "reason": "Active", **now}]}
    )
    lab.kubectl.patch(
        "clusterqueue", RUNNERS, {"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": "review"}]}}}
    )
    checked = start(job("checked", TEAM))
    reserved = ask.once(checked, cause="admission_check_pending")
    assert (reserved["state"], bool(reserved["reserved_at"]), reserved["admitted_at"]) == ("queued", True, None)
    ready = {"admissionChecks": [{"name": "review", "state": "Ready", **now}]}
    clears(
        ask,
        checked,
        "admission_check_pending",
        fault=False,
        by=lambda: set_status("workload", reserved["workload"], ready),
    )
    restore_queues(lab)


def test_gated_and_held(lab, ask, start):
    gated = job("gated", TEAM)
    gated["metadata"]["annotations"] = {GATE: "example.org/approval"}
    found = clears(ask, start(gated), "gated")
    assert "example.org/approval" in found["why"]
    lab.kubectl.patch("workload", found["workload"], {"spec": {"active": False}}, TEAM)
    clears(ask, "team/gated", "held")


def test_a_gate_on_the_pod_is_no_wait_for_quota(ask, start):
    ask.once(
        start(with_pod(job("own-gate", TEAM), schedulingGates=[{"name": "example.org/data"}])),
        state="admitted",
        cause="gated",
    )


def test_admitted_unschedulable(lab, ask, start):
    def add_node():
        labels = {"pool": "rare"}
        lab.kubectl.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "rare", "labels": labels}})

    nowhere = start(with_pod(job("nowhere", TEAM), nodeSelector={"pool": "rare"}))
    ask.once(nowhere, state="admitted", cause="admitted_unschedulable")
    assert ask.jobs(nowhere)[0]["status"] == "waiting_for_capacity"
    assert ask.jobs(nowhere, node_autoscaler=True)[0]["admission"]["fault"] is False
    assert lab.ansible.succeeds("queue_info", detail=True, query="queues[0].faults[].name")["result"] == ["nowhere"]
    assert "pool=rare" in clears(ask, nowhere, "admitted_unschedulable", by=add_node)["why"]

    lab.kubectl("cordon", "rare")
    patient = start(with_pod(job("patient", TEAM), nodeSelector={"pool": "rare"}))
    clears(ask, patient, "admitted_unschedulable", fault=False, by=lambda: lab.kubectl("uncordon", "rare"))


def test_queue_stalled(lab, ask):
    wait_behind_a_holder(lab, job("overlooked", TEAM, "1"))
    ask.once("team/overlooked", cause="waiting_for_quota", reason=ask.pending_reason())
    stall(lab, TEAM)
    clears(ask, "team/overlooked", "queue_stalled")


def test_controller_unavailable(lab, ask, start):
    fill_queue(lab, start)
    waiting = start(job("waiting", TEAM))
    ask.once(waiting, state="queued", cause="waiting_for_quota")
    lab.kubectl.stop_controller()
    found = ask.once(waiting, cause="controller_unavailable", fault=True)
    assert "scaled to 0" in lab.ansible.succeeds("queue_info", detail=True)["controller_fault"]
    assert found["command"].startswith("ansible-playbook gatehouse.kueue.recover --limit staging -e kueue_context=lab ")
    ask.follow(found["command"])
    clears(ask, waiting, "waiting_for_quota", fault=False, by=lambda: lab.kubectl.finish_job("filler", TEAM))


def test_a_failed_read_is_unknown_and_never_empty(lab, ask, reader, start):
    def without(resource):
        rules = [
            rule | {"resources": [each for each in rule["resources"] if each != resource] or ["none"]}
            for rule in reader.role["rules"]
        ]
        lab.kubectl.patch("clusterrole", reader.role["metadata"]["name"], {"rules": rules})

    fill_queue(lab, start)
    waiting = start(job("waiting", TEAM))
    ask.once(waiting, state="queued", reason=ask.pending_reason())
    without("workloads")
    (unread,) = ask.jobs(waiting, kubeconfig=reader.kubeconfig)
    assert (unread["status"], unread["summary"], unread["admission"]["state"]) == (
        "pending",
        "Status unavailable",
        "unknown",
    )
    lab.ansible.fails("queue_info", "list workloads", detail=True, kubeconfig=reader.kubeconfig)
    without("clusterqueues")
    (partial,) = ask.jobs(waiting, kubeconfig=reader.kubeconfig)
    assert partial["unseen"] == ["the cluster's queues and records"]
    assert "Kueue last said" in partial["admission"]["why"]
    without("jobs")
    lab.ansible.fails("admission_info", "list jobs", deployment="staging", kubeconfig=reader.kubeconfig)
    without("nothing")


def test_sandbox_services_and_subjects(lab, ask, jobs, reader):
    succeeded(jobs.submit("eval", "eval-set", job_subject="bob"))
    queued = {QUEUE: "default"}
    lab.kubectl.create(with_pod(service("StatefulSet", "first", "inspect-eval-s", queued), **asking(cpu="3")))
    eventually(lambda: lab.kubectl.get("statefulset", "first", "inspect-eval-s")["status"].get("readyReplicas"))
    lab.kubectl.create(with_pod(service("StatefulSet", "second", "inspect-eval-s", queued), **asking(cpu="3")))

    def services():
        (found,) = ask.jobs(subject="bob", services=True)
        return [(each["name"], each["summary"]) for each in found["services"]]

    eventually(lambda: services() == [("first", "Running"), ("second", "Queued (waiting_for_quota)")])
    assert ask.jobs(subject="carol") == ask.jobs(deployment="dev", namespace_prefix="dev") == []
    result, reads = reader.ask("admission_info", deployment="staging", job_ids=["eval", "never"])
    assert [each["status"] for each in result["jobs"]] == ["running", "not_found"]
    assert not [path for path in reads if "inspect-eval-s" in path or "statefulsets" in path]


@pytest.fixture
def cache(tmp_path):
    with valkey_server(tmp_path) as (process, url):
        yield process, valkey.Valkey.from_url(url), {"deployment": "staging", "cache_url": url, "cache_seconds": 300}


def test_the_cache_spares_reads_and_its_faults_change_no_answer(lab, ask, jobs, reader, start, cache):
    process, client, options = cache

    def read(**more):
        result, reads = reader.ask("admission_info", job_ids=["cached", waiting], **options | more)
        assert result["jobs"] == truth
        return result["cache"], any("/workloads" in path for path in reads)

    succeeded(jobs.submit("cached", "eval-set"))
    jobs.wait_until_running("cached")
    eventually(lambda: jobs.get("cached")["status"].get("ready"))
    waiting = start(job("waiting", TEAM, "4"))
    ask.once(waiting, cause="waiting_for_quota", reason=ask.pending_reason())
    eventually(lambda: lab.kubectl.get("job", "waiting", TEAM)["status"].get("conditions"))
    truth = ask.jobs("cached", waiting)
    assert [read(), read(), read(namespace_prefix="other")] == [("on", True), ("on", False), ("on", True)]

    client.flushall()
    read()
    one, other = client.keys()
    for damaged in (b"\xff\x00", b'["0", {"status": "complete", "admission": null}]', client.get(other)):
        client.set(one, damaged)
        assert read() == ("on", True)
    client.flushall()
    lab.ansible.succeeds("admission_info", deployment="staging", job_ids=["cached"], cache_url=options["cache_url"])
    assert all(client.pttl(key) in (-2, *range(5001)) for key in client.scan_iter())

    process.send_signal(signal.SIGSTOP)
    assert read() == ("failed", True)
    process.kill()
    process.wait()
    assert read() == ("failed", True)


def test_the_cache_shows_a_launch_a_resume_and_a_delete_at_once(lab, ask, jobs, cache):
    _, client, options = cache

    def read():
        return ask.jobs("again", **options)[0]

    assert read()["status"] == "not_found"
    succeeded(jobs.submit("again", job_priority="low"))
    assert read()["admission"]["priority_class"] == "hawk-low"
    jobs.wait_until_running("again")
    eventually(lambda: read()["status"] == "running")
    of_the_first_attempt = {key: client.get(key) for key in client.scan_iter()}
    jobs.finish("again")
    succeeded(jobs.submit("again", job_priority="high"))
    assert read()["admission"]["priority_class"] == "hawk-high"
    client.mset(of_the_first_attempt)  # As a read would that began before the resume, and ends only now.
    assert read()["admission"]["priority_class"] == "hawk-high"
    lab.ansible.succeeds("delete_job", deployment="staging", job_ids=["again"])
    assert read()["status"] == "not_found"


def test_a_watch_survives_a_resume_and_a_restart_of_the_api_server(lab, jobs, tmp_path):
    succeeded(jobs.submit("watched"))
    jobs.finish("watched")
    watching = {"deployment": "staging", "job_ids": ["watched"], "until": "finished", "interval": 1}
    assert "cursor" not in lab.ansible.succeeds("admission_info", **watching)
    assert "cursor" in lab.ansible.succeeds("admission_info", **watching, since="2999-01-01T00:00:00Z")

    helm = PausedHelm(tmp_path)
    resume = jobs.start("watched", helm_binary=helm.path)
    eventually(lambda: lab.kubectl.names("leases", "staging"))
    tasks = [
        {"gatehouse.kueue.admission_info": watching, "register": "end"},
        {"set_stats": {"data": {"end": "{{ end.jobs[0] }}"}}},
    ]
    watch = lab.ansible.start([{"hosts": "staging", "gather_facts": False, "tasks": tasks}])
    try:
        read_until(watch, "watched: Not found")
        helm.release()
        assert succeeded(resume.result())["resumed"]
        read_until(watch, "watched: Running")
        with lab.lab.api_server_stopped():
            read_until(watch, "Status unavailable")
        read_until(watch, "watched: Running")
        eventually(
            lambda: (
                not lab.kubectl.attempt(
                    "annotate", "pods", "--all", "-n", "inspect-watched", "lab.gatehouse/ends-after=0s"
                ).returncode
            )
        )
        output = watch.stdout.read()
        assert watch.wait() == 0, output
    finally:
        helm.release()
        watch.kill()
    assert jobs.get("watched")["metadata"]["uid"] in output

    # Kueue may have restarted too. It is back once it admits work.
    eventually(lambda: not lab.kubectl.attempt("create", "job", "after", "--image=idle", "-n", TEAM).returncode)
    eventually(lambda: lab.kubectl.running_jobs(TEAM))


@pytest.fixture
def backlog(lab, start):
    fill_queue(lab, start)
    start(*(job(f"alike-{number}", TEAM, "1") for number in range(200)))
    eventually(lambda: lab.kubectl.get("clusterqueue", RUNNERS)["status"]["pendingWorkloads"] == 200, 180)


@pytest.mark.spoils_cluster  # A new cluster costs less than deleting so much work.
def test_a_backlog_of_look_alikes(lab, reader, backlog, start):
    result, reads = reader.ask("admission_info", deployment="staging")
    alike = [each["admission"] for each in result["jobs"] if each["id"] != "team/filler"]
    assert [(each["state"], each["cause"], each["fault"]) for each in alike] == [
        ("queued", "waiting_for_quota", False)
    ] * 200
    selectors = [unquote_plus(path) for path in reads if "/workloads" in path]
    assert sorted(each.count(",") + 1 for each in selectors) == [1, 100, 100]
    assert all("job-uid in (" in each for each in selectors)

    result, reads = reader.ask("queue_info")
    assert not [path for path in reads if "/workloads" in path]
    assert {"name": RUNNERS, "pending": 200, "admitted": 1, "budget": {"cpu": "4", "memory": "8Gi"}}.items() <= result[
        "queues"
    ][0].items()
    assert (result["queues"][0]["used"]["cpu"], result["queues"][0]["free"]["cpu"]) == ("4", "0")
    detail = reader.ask("queue_info", detail=True, top=3)[0]["queues"][0]
    assert detail["causes"] == {"waiting_for_quota": 200}
    assert [(each["id"], each["share"]) for each in detail["holders"]] == [("team/filler", 1)]
    assert [each["since"] for each in detail["oldest"]] == sorted(each["queued_at"] for each in alike)[:3]

    workload = next(each["workload"] for each in alike)
    condition = {
        "type": "Evicted",
        "status": "True",
        "reason": "Deactivated",
        "message": HOSTILE,
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    }
    lab.kubectl.patch("workload", workload, {"spec": {"active": False}}, TEAM)
    eventually(lambda: "Evicted" in str(lab.kubectl.get("workload", workload, TEAM)["status"]))
    wait_for_counts(lab, 199, 1)
    lab.kubectl(
        "patch",
        "workload",
        workload,
        "-n",
        TEAM,
        "--subresource=status",
        "--type=merge",
        "-p",
        json.dumps({"status": {"conditions": [condition]}}),
    )
    with lab.nothing_written():
        run = lab.ansible.playbook("status", kueue_status_html="page.html", kueue_status_json="status.json").succeeded()
    printed = run.output[run.output.index(": Report]") : run.output.index("PLAY RECAP")]
    assert max(len(line) for line in printed.splitlines() if str(lab.folder) not in line) <= 80
    assert printed.count(f"{RUNNERS}: 1 admitted, 199 waiting") == 1
    assert re.search(r"cpu +\[#{20}\]  100%  4 of 4", printed)
    assert re.search(r"team/filler +- +100%", printed)
    assert re.search(r"team/alike-\d+ +\d+[sm] +waiting_for_quota", printed)
    assert "1337" not in printed
    assert run.stats["gatehouse_status"]["staging"]["queues"][0]["causes"] == {"waiting_for_quota": 199, "held": 1}
    assert len(json.loads((lab.folder / "status-staging.json").read_text())["work"]) == 201
    shown = in_chromium(lab.folder / "page-staging.html", "return document.body.innerText")
    assert (shown["console"], shown["requests"]) == ([], [])
    assert shown["value"].count(HOSTILE) == 2
    assert "1 to 100 of 201" in shown["value"]
