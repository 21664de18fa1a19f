"""Kueue as the judge of a replay, and of what a plan says of jobs that have not been submitted."""

import time
from contextlib import contextmanager

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.scenarios import Scenario
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.playback import Ending

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.docs import commands
from tests.support.history import as_if_they_ran_for
from tests.support.incidents import clear_work
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE
from tests.support.replays import finish_without_pods, job_without_pods, traced
from tests.support.roles import kubeconfig_for
from tests.support.teams import GPU, admitted, enrol, gpu_job, start

PREEMPTS = {"cohort": "all", "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}}
PLENTY = {"cpu": 8, "memory": "8Gi"}
QUEUES = {
    "a": {"flavors": [{"name": name, "budget": PLENTY | {GPU: 2}} for name in ("old", "new")]} | PREEMPTS,
    "b": {"flavors": [{"name": "old", "budget": PLENTY | {GPU: 2}}]} | PREEMPTS,
}
NAMESPACES = [{"name": name, "queue": name} for name in QUEUES]
INVENTORY = lab_inventory(
    dev=None, staging={"kueue_queues": QUEUES, "kueue_shapes": {}, "kueue_namespaces": NAMESPACES}
)


@contextmanager
def two_teams(lab):
    classes = {"urgent": {"value": 1000, "namespaces": ["a"]}}
    lab.ansible.succeeds("queues", deployment="staging", queues=QUEUES, priority_classes=classes, remove=True)
    enrol(lab, a="a", b="b")
    yield
    clear_work(lab)
    enrol(lab)


def as_in_the_manual(lab, command, **variables):
    """Run a command of the manual with the lab's inventory."""
    _program, _option, _fleet, playbook, *arguments = command.replace("production", "staging").split()
    return lab.ansible.playbook(playbook.removeprefix("gatehouse.kueue."), *arguments, inventory=INVENTORY, **variables)


def ask(lab, *objects, **options):
    file = lab.folder / "asked.yaml"
    file.write_text(yaml.safe_dump_all(objects))
    return {each["name"]: each for each in lab.ansible.succeeds("_plan_jobs", files=[str(file)], **options)["jobs"]}


def flavors_of(lab, namespace, name):
    (workload,) = (
        each for each in lab.kubectl.items("workloads", namespace) if f"job-{name}-" in each["metadata"]["name"]
    )
    return sorted({*workload["status"]["admission"]["podSetAssignments"][0]["flavors"].values()})


def test_a_plan_says_what_becomes_of_a_job_and_kueue_then_does_that(installed):
    lab = installed
    with two_teams(lab):
        borrower = gpu_job("borrower", "b", 4)
        borrower["spec"]["activeDeadlineSeconds"] = 7200
        start(lab, borrower)
        jobs = [gpu_job("elsewhere", "a", 2), gpu_job("patient", "b", 2), gpu_job("huge", "a", 5)]
        jobs.append(gpu_job("pushy", "b", 2, "hawk-high"))
        (lab.folder / "train.yaml").write_text(yaml.safe_dump_all(jobs))
        with lab.nothing_written():
            run = as_in_the_manual(lab, *commands("plan-jobs")).succeeded()
        told = {each["name"]: each for each in run.stats["gatehouse_plan"]["jobs"]}

        said = {name: (each["verdict"], each["flavors"], each["would_preempt"]) for name, each in told.items()}
        assert said == {
            "elsewhere": ("starts", ["hawk-new"], []),
            "patient": ("waits", [], []),
            "huge": ("never", [], []),
            "pushy": ("starts", ["hawk-old"], ["b/borrower"]),
        }
        assert told["patient"]["position"] == 1
        assert 6000 < told["patient"]["starts_in"]["latest"] < 7300
        assert told["huge"]["cause"] == "exceeds_budget"
        assert "Job b/pushy would start in hawk-b, in the flavor hawk-old." in run.output

        start(lab, jobs[0])
        assert (flavors_of(lab, "a", "elsewhere"), admitted(lab, "b")) == (["hawk-new"], {"borrower"})
        start(lab, jobs[3])
        assert (flavors_of(lab, "b", "pushy"), admitted(lab, "b")) == (["hawk-old"], {"pushy"})


WITH_PREEMPTIONS = [
    traced("c1", "c", 0, 50, 2),
    traced("c2", "c", 1, 30, 2),
    traced("d1", "d", 2, 20, 1),
    traced("c3", "c", 3, 7, 1),
    traced("c4", "c", 4, 9, 2, priority="high"),
    traced("d2", "d", 5, 40, 2),
]
# When c2 ends, d2 gets its GPU and the older c4 does not, because c3 is tried first and does not fit.
BEHIND_A_LARGE_HEAD = [
    traced("c1", "c", 0, 30, 1),
    traced("d1", "d", 1, 40, 1),
    traced("c2", "c", 2, 10, 1),
    traced("c3", "c", 3, 7, 2),
    traced("c4", "c", 4, 50, 1),
    traced("d2", "d", 5, 9, 1),
]


@pytest.mark.parametrize(
    ("gpus", "jobs", "preemptions"),
    [({"c": 2, "d": 2}, WITH_PREEMPTIONS, 2), ({"c": 1, "d": 1, "spare": 1}, BEHIND_A_LARGE_HEAD, 0)],
    ids=["with preemptions", "behind a large head"],
)
def test_kueue_admits_and_preempts_in_the_order_of_a_replay(installed, gpus, jobs, preemptions):
    """The lab is taken through the replay's moments one by one, so that no time matters."""
    lab, queues = installed, {name: PLENTY | {GPU: count} | PREEMPTS for name, count in gpus.items()}
    jobs = [job._replace(submitted=10 * job.submitted, duration=10 * job.duration) for job in jobs]
    played = Scenario.parse("inventory", {"queues": queues})
    attempts = [*played.playback(0).play(played.arrivals(jobs))]
    assert sum(each.ending is Ending.PREEMPTED for each in attempts) >= preemptions
    lab.ansible.succeeds("queues", deployment="staging", queues=queues, remove=True)
    enrol(lab, c="c", d="d")

    def job_of(attempt):
        return jobs[int(attempt.arrival.info.turn.uid)]

    finished = set()
    for now in sorted({moment for each in attempts for moment in (each.queued, each.ended)}):
        for job in (job_of(each) for each in attempts if each.ended == now and each.ending is Ending.FINISHED):
            finish_without_pods(lab, job.queue, job.name)
            finished.add(job.name)
        for job in (job for job in jobs if job.submitted == now):
            time.sleep(1)  # Kueue tells the age of work only to the second.
            lab.kubectl.create(job_without_pods(job._replace(namespace=job.queue)))
            eventually(lambda job=job: len(lab.kubectl.items("workloads")) == jobs.index(job) + 1)
        after_the_retry = now + 1
        running = {job_of(each).name for each in attempts if each.began <= after_the_retry < each.ended}
        eventually(lambda running=running: (admitted(lab, "c") | admitted(lab, "d")) - finished == running)
    clear_work(lab)
    enrol(lab)


@stage
def read_only(installed):
    return str(kubeconfig_for(installed, "read-only"))


def test_a_plan_says_why_a_job_would_not_reach_the_scheduler(installed, read_only):
    lab = installed
    with two_teams(lab):
        template = {"metadata": {"labels": {PRIORITY: "hawk-low"}}, "spec": gpu_job("", "", 1)["spec"]}
        nightly = manifests.job("nightly", "a") | {"kind": "CronJob", "spec": {"jobTemplate": template}}
        objects = [
            manifests.job("lost", "nowhere"),
            manifests.job("free", "default"),
            manifests.job("misrouted", "a", labels={QUEUE: "nope"}),
            gpu_job("cheeky", "b", 1, "hawk-urgent"),
            manifests.service("Deployment", "web", "a"),
            manifests.pod("bare", "a"),
            manifests.namespace("no-job"),
            nightly,
        ]
        eventually(lambda: ask(lab, objects[3])["cheeky"]["verdict"] == "never")
        told = ask(lab, *objects)
        verdicts = {name: each["verdict"] for name, each in told.items()}
        assert verdicts == dict.fromkeys(("lost", "misrouted", "cheeky"), "never") | {
            "free": "outside_quota"
        } | dict.fromkeys(("web", "bare", "nightly"), "starts")
        assert "The API server refuses it" in told["cheeky"]["why"]
        assert told["misrouted"]["cause"] == "local_queue_missing"

        reader = {"kubeconfig": read_only}
        (answer,) = ask(lab, gpu_job("plain", "a", 1), **reader).values()
        assert (answer["verdict"], answer["cluster_queue"]) == ("starts", "hawk-a")
        assert "policies were not asked" in answer["why"]


def test_finished_workloads_build_up_a_history_without_doubles(installed, read_only):
    lab, history = installed, installed.folder / "history.csv"
    with two_teams(lab):
        wide = manifests.job("wide", "a", "500m", {PRIORITY: "hawk-high", "user": "ada"})
        wide["spec"] |= {"parallelism": 3, "completions": 3}
        as_if_they_ran_for(lab, [wide], 3600)
        start(lab, manifests.job("running", "a"))
        reader = {"kueue_kubeconfig": read_only, "kueue_context": ""}
        first = as_in_the_manual(lab, *commands("replay-save"), kueue_user_label="user", **reader).succeeded()
        report = first.stats["gatehouse_replay"]["staging"]

        (row,) = history.read_text().splitlines()[1:]
        assert row == f"wide,a,a,{report['trace']['first_submitted']},3600,100,3,ada,500m,64Mi"
        assert report["scenarios"]["inventory"]["queues"]["a"]["resources"]["cpu"]["hours"] == 1.5
        assert "Workloads that have not run to their end: 1." in report["left_out"]
        assert first.changed == 1

        arguments = {"variables": {"queues": QUEUES}, "save": str(history), "trace": str(history)}
        assert not lab.ansible.succeeds("replay", **arguments)["changed"]
        clear_work(lab)
        as_if_they_ran_for(lab, [manifests.job("later", "b")], 60)
        assert lab.ansible.succeeds("replay", check=True, **arguments)["report"]["trace"]["jobs"] == 2
        assert history.read_text().splitlines()[1:] == [row]
        assert lab.ansible.succeeds("replay", **arguments)["report"]["saved"]["added"] == 1
        assert [line.partition(",")[0] for line in history.read_text().splitlines()] == ["name", "wide", "later"]
