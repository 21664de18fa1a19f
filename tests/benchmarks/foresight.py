"""The rows of the forecast and the plan: how fast they are, and how near a forecast comes."""

import json
import random
import time
from statistics import median

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.history import as_if_they_ran_for, ending_after, moments, run_to_the_end
from tests.support.kubectl import eventually
from tests.support.teams import enrol, queue, quotas

from .backlog import DEPLOYMENT, SCRATCH, SITE, remove_scratch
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
    sharing = {"cohort": "all", "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}}
    budget = {"cpu": f"{4000 + starting * 50}m", "memory": "1Ti"} | sharing
    inventory = lab_inventory(staging={"kueue_queues": {"runners": budget, "sandboxes": budget}})
    command = track.playbook(
        "gatehouse.kueue.plan", "-e", f"kueue_plan_json={file}", inventory=track.written("changed", inventory)
    )
    ours, bare, empty = track.race(
        Contender(
            lambda: command, lambda _: expect("would start", len(json.loads(file.read_text())["would_start"]), starting)
        ),
        paged_read(track),
        track.empty,
    )
    yield within(f"`plan` that starts {starting:,}", ours.seconds, PAGED, bare.seconds + empty.seconds, 3)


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
