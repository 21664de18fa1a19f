"""The rows of the forecast and the plan: how fast they are, and how near a forecast comes."""

import json
import random
import time
from statistics import median

from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import concurrently
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import JOB

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.history import as_if_they_ran_for, ending_after, moments, run_to_the_end
from tests.support.kubectl import eventually
from tests.support.teams import enrol, queue, quotas

from .backlog import DEPLOYMENT, PATIENCE, QUEUES, SCRATCH, SITE, remove_scratch
from .reads import PAGED, paged_read
from .table import Row, under, within
from .track import Contender, expect, say

_PAST = f"{SCRATCH}past"
_A_DAY = 86400
# For each image: its CPUs, and the median of its run times in seconds.
_KINDS = {"small": ("1", 30), "medium": ("2", 45), "large": ("4", 60)}
_QUEUES = {
    "left": {"cpu": 8, "memory": "8Gi", "cohort": "both", "preemption": {"reclaimWithinCohort": "Any"}},
    "right": {"cpu": 6, "memory": "8Gi", "cohort": "both"},
    "alone": {"cpu": 8, "memory": "8Gi"},
    "strict": {"cpu": 8, "memory": "8Gi", "queueing_strategy": "StrictFIFO"},
}
_PREEMPTING = {"cohort": "all", "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}}
_SIZES = [{"cpu": cpu, "memory": f"{cpu * ratio}Gi"} for cpu in (1, 2, 3, 4, 8) for ratio in (2, 4)]
_WITHOUT_PODS = {"managedBy": "example.org/nobody"}


def forecast(track):
    lab, ids = track.cluster, track.backlog.job_ids
    _give_the_backlog_a_past(track)
    known = "result.jobs | selectattr('admission.starts_in.expected') | map(attribute='admission.position') | sort"
    arguments = {"deployment": DEPLOYMENT, "forecast": True}
    ours, bare, empty = track.race(
        track.module("gatehouse.kueue.admission_info", arguments, known, [*range(1, len(ids) + 1)]),
        paged_read(track, more=len(lab.kubectl.items("workloads", _PAST))),
        track.empty,
    )
    remove_scratch(track.api)
    lab.kubectl("delete", "clusterqueue", _PAST)
    yield within("a forecast for all", ours.seconds, PAGED, bare.seconds + empty.seconds, 1.25)
    yield under("a forecast for all, peak memory", ours.mebibytes, {"paged read": bare.mebibytes}, 150)


def _give_the_backlog_a_past(track):
    lab, first = track.cluster, track.backlog.job_ids[0]
    runner = lab.kubectl.get("job", first, SITE.runner_namespace(first))["spec"]["template"]["spec"]
    lab.kubectl.create(
        queue(_PAST, quotas("hawk-default", cpu=100, memory="100Gi")),
        manifests.namespace(_PAST, {"hawk-admission-managed": "true"}),
        manifests.local_queue("default", _PAST, _PAST),
    )
    works = []
    for number in range(5):
        job = manifests.job(f"runner-{number}", _PAST, labels={manifests.QUEUE: "default"})
        job["spec"]["template"]["spec"]["containers"] = runner["containers"]
        works.append(job)
        for cpu in ("4", "100m"):
            pod = manifests.pod(f"pod-{cpu}-{number}", _PAST, {manifests.QUEUE: "default"})
            works.append(pod | {"spec": manifests.pod_spec(cpu) | {"restartPolicy": "Never"}})
    as_if_they_ran_for(lab, works, _A_DAY)


def plan(track):
    """Both queues join a cohort and may preempt, and get room for a fifth of the backlog."""
    starting, file = track.backlog.workloads // 5, track.cluster.folder / "plan.json"
    budget = {"cpu": f"{4000 + starting * 50}m", "memory": "1Ti"} | _PREEMPTING
    inventory = lab_inventory(staging={"kueue_queues": {"runners": budget, "sandboxes": budget}})
    command = track.playbook(
        "gatehouse.kueue.plan", "-e", f"kueue_plan_json={file}", inventory=track.written("changed", inventory)
    )

    def check(_lap):
        found = json.loads(file.read_text())
        would, may = len(found["would_start"]), sum(len(each["may_start"]) for each in found["undetermined"])
        expect(
            f"{would} would start and {may} may, which allows for {starting}", would <= starting <= would + may, True
        )

    ours, bare, empty = track.race(Contender(lambda: command, check), paged_read(track), track.empty)
    yield within(f"`plan` that starts {starting:,}", ours.seconds, PAGED, bare.seconds + empty.seconds, 3)


def mixed(track, workloads=10_000):
    """Jobs of ten sizes and three priorities wait in a cohort of four queues that preempt, some longer than others."""
    lab, rng, file = track.cluster, random.Random(0), track.cluster.folder / "status.json"
    lab.ansible.playbook("rollout", "--limit", DEPLOYMENT, kueue_rollout_stage="install").succeeded()
    teams = {f"team-{n}": {"cpu": 64, "memory": "256Gi"} | _PREEMPTING for n in range(1, 5)}
    lab.ansible.succeeds("queues", deployment=DEPLOYMENT, queues=teams | {"past": {"cpu": 999, "memory": "9Ti"}})
    pasts = [f"past-{number}" for number in range(5)]
    enrol(lab, **{name: name for name in teams}, **dict.fromkeys(pasts, "past"))

    def job(name, namespace, size, priority="hawk-medium"):
        made = manifests.job(name, namespace, labels={manifests.PRIORITY: priority})
        made["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"] = size
        return made

    def create(jobs):
        # No controller makes their Pods, since only their quota matters here.
        concurrently(lambda each: track.api.create(JOB, each | {"spec": each["spec"] | _WITHOUT_PODS}), jobs)

    def count(key):
        return sum(each["status"].get(key, 0) for each in lab.kubectl.items("clusterqueues"))

    say(f"making a past, and {workloads:,} Jobs that wait")
    for namespace in pasts:
        works = [job(f"job-{number}", namespace, size) for number, size in enumerate(_SIZES)]
        as_if_they_ran_for(lab, works, round(_A_DAY * rng.lognormvariate(0, 0.5)))
    holders = [job(f"holder-{number}", name, _SIZES[-1], "hawk-high") for name in teams for number in range(8)]
    create(holders)
    eventually(lambda: count("admittedWorkloads") == len(holders))
    homes = rng.choices([*teams], range(1, len(teams) + 1), k=workloads)
    classes = rng.choices(["hawk-low", "hawk-medium", "hawk-high"], (1, 2, 1), k=workloads)
    create([job(f"job-{n}", homes[n], rng.choice(_SIZES), classes[n]) for n in range(workloads)])
    eventually(lambda: count("pendingWorkloads") == workloads, seconds=PATIENCE)

    def check(_lap):
        forecasts = (each["starts_in"] for each in json.loads(file.read_text())["work"])
        expect("whole forecasts", sum(1 for each in forecasts if each and None not in each.values()), workloads)

    command = track.playbook("gatehouse.kueue.status", "--limit", DEPLOYMENT, "-e", f"kueue_status_json={file}")
    ours, bare, empty = track.race(
        Contender(lambda: command, check),
        paged_read(track, more=workloads + len(holders) + len(pasts) * len(_SIZES) - len(QUEUES)),
        track.empty,
    )
    work = f"`status` with a forecast for {workloads:,} mixed Jobs in a cohort that preempts"
    yield within(work, ours.seconds, PAGED, bare.seconds + empty.seconds, 3)
    yield under("the same, peak memory", ours.mebibytes, {"paged read": bare.mebibytes}, 200)


def starts(track):
    """Jobs whose run times scatter wait in four queues. One forecast is held against their real starts."""
    lab, rng = track.cluster, random.Random(0)
    lab.ansible.playbook("rollout", "--limit", DEPLOYMENT, kueue_rollout_stage="install").succeeded()
    queues = _QUEUES | {"past": {"cpu": 200, "memory": "8Gi"}}
    lab.ansible.succeeds("queues", deployment=DEPLOYMENT, queues=queues)
    enrol(lab, **{name: name for name in queues})

    def job(number, namespace, image):
        cpu, usual = _KINDS[image]
        priority = rng.choice(["hawk-medium", "hawk-medium", "hawk-high"])
        made = manifests.job(f"{image}-{number}", namespace, cpu, {manifests.PRIORITY: priority})
        made["spec"]["template"]["spec"]["containers"][0]["image"] = image
        return ending_after(made, round(usual * rng.lognormvariate(0, 0.3)))

    say("running the like work, and then the work that is forecast")
    run_to_the_end(lab, [job(number, "past", image) for image in _KINDS for number in range(20)], seconds=600)
    jobs = [job(number, name, rng.choice([*_KINDS])) for number in range(30) for name in _QUEUES]
    lab.kubectl.create(*jobs)
    eventually(lambda: len(lab.kubectl.items("workloads")) == len(jobs) + 60)
    found = lab.ansible.succeeds("admission_info", deployment=DEPLOYMENT, forecast=True)["jobs"]
    asked = time.time()
    told = {
        (each["namespace"], each["admission"]["workload"]): each["admission"]["starts_in"]
        for each in found
        if each["admission"]
    }
    told, began = {key: each for key, each in told.items() if each}, {}

    def all_began():
        for each in lab.kubectl.items("workloads"):
            if moment := moments(each).get("Admitted"):
                began.setdefault(
                    (each["metadata"]["namespace"], each["metadata"]["name"]), max(moment + 0.5 - asked, 0)
                )
        time.sleep(2)
        return began.keys() >= told.keys()

    eventually(all_began, seconds=1800)
    expect("figures without a basis", sum(None in each.values() for each in told.values()), 0)
    inside = sum(each["earliest"] <= began[key] <= each["latest"] for key, each in told.items()) / len(told)
    width = median(each["latest"] - each["earliest"] for each in told.values())
    error = median(abs(each["expected"] - began[key]) for key, each in told.items())
    wait = median(began[key] for key in told)
    work = f"real starts within their range, of {len(told)}"
    yield Row(work, f"{inside:.1%}", f"median range: {width:.0f} s", "", "at least 95%", inside >= 0.95)
    yield Row("median error of `expected`", f"{error:.0f} s", f"median wait: {wait:.0f} s", f"{error / wait:.2f}")
