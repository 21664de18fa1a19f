"""Traces for replays, and the same jobs played on a lab, with Kueue as the judge."""

import csv
import heapq
import queue
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate
from statistics import fmean

from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import now
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.figures import ninth_of_ten, replay
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.scenarios import Scenario
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.trace import TracedJob

from . import manifests
from .teams import GPU, enrol

FAIR_SHARING = {"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}}
RECLAIMING = {"cohort": "all", "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}}
# Kueue can admit work in one cycle and preempt it in the next. No Pod starts so soon, and a replay counts no run.
_SHORTEST_RUN_SECONDS = 1
_WATCH = 'jsonpath={.metadata.namespace} {.metadata.name} {.spec.suspend}{"\\n"}'


def traced(name, queue, submitted, duration, gpus=1, **fields):
    return TracedJob(name, queue, "", submitted, duration, requests=((GPU, str(gpus)),), **fields)


def made_trace(count, teams=11, seed=0, a_day=200):
    """Make GPU jobs as a research cluster has them: mostly small, a few long, and each team busy in spells.

    With 200 jobs a day, a team keeps about 100 GPUs busy.
    """
    rng = random.Random(seed)
    jobs, weights = [], []
    for number, submitted in enumerate(accumulate(rng.expovariate(teams * a_day / 86_400) for _ in range(count))):
        if number % 1000 == 0:
            weights = [rng.uniform(0.4, 1.6) for _ in range(teams)]
        (team,) = rng.choices(range(1, teams + 1), weights)
        (gpus,) = rng.choices((1, 2, 4, 8, 16), (88, 3, 5, 3, 1))
        duration = min(round(600 + rng.lognormvariate(8.86, 1.9)), 3 * 86_400)
        jobs.append(traced(f"job-{number}", f"team{team:02}", round(submitted), duration, gpus))
    return jobs


def write_trace(path, jobs):
    with path.open("w", newline="") as file:
        rows = ((job.name, job.queue, job.submitted, job.duration, job.priority, job.requests[0][1]) for job in jobs)
        csv.writer(file).writerows([("name", "queue", "submitted", "duration", "priority", GPU), *rows])
    return path


def in_the_model(queues, jobs, **variables):
    """Return the figures of each queue."""
    return replay(Scenario.parse("inventory", {"queues": queues, **variables}), jobs).figures


def share_fairly(lab):
    play = {"hosts": "staging", "gather_facts": False, "roles": ["gatehouse.kueue.controller"]}
    lab.ansible.playbook([play], kueue_controller_config=FAIR_SHARING).succeeded()


def job_without_pods(job):
    """Make the Job of a traced one. No controller makes its Pods, so an eviction takes no time."""
    labels = {manifests.QUEUE: "default"} | ({manifests.PRIORITY: f"hawk-{job.priority}"} if job.priority else {})
    made = manifests.job(job.name, job.namespace, labels=labels)
    made["spec"]["managedBy"] = "example.org/nobody"
    made["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": dict(job.requests)}
    return made


def finish_without_pods(lab, namespace, name):
    conditions = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
    status = {"startTime": now(), "completionTime": now(), "succeeded": 1, "conditions": conditions}
    lab.kubectl.patch("job", f"{name}/status", {"status": status}, namespace)


def on_the_lab(lab, copies, jobs, *, apart=0.0):
    """Play the jobs in several copies of some queues at once, each begun `apart` seconds after the one before.

    Returns the figures of each queue of each copy, and the seconds from the first submission to the last end.
    """
    queues = {
        f"{copy}-{name}": entry | ({"cohort": copy} if "cohort" in entry else {})
        for copy, entries in copies.items()
        for name, entry in entries.items()
    }
    lab.ansible.succeeds("queues", deployment="staging", queues=queues, remove=True)
    enrol(lab, **{name: name for name in queues})
    timetable = [
        job._replace(namespace=f"{copy}-{job.queue}", submitted=job.submitted + number * apart)
        for number, copy in enumerate(copies)
        for job in jobs
    ]
    game = _Game(lab, timetable)
    seconds, busy = game.play(), sorted({job.queue for job in jobs})
    figures = {copy: {name: game.figures(f"{copy}-{name}") for name in busy} for copy in copies}
    return figures, seconds


class _Game:
    """Submits Jobs on time, and ends each once it has been unsuspended for its duration. They have no Pods."""

    def __init__(self, lab, jobs):
        self._lab = lab
        self._jobs = {(job.namespace, job.name): job for job in jobs}
        self._created, self._first_began, self._began, self._preempted = {}, {}, {}, []
        self._taken_back = []

    def figures(self, namespace):
        waits = sorted(began - self._created[key] for key, began in self._first_began.items() if key[0] == namespace)
        return {
            "mean_wait_seconds": fmean(waits),
            "p90_wait_seconds": waits[ninth_of_ten(len(waits)) - 1],
            "preempted": sum(key[0] == namespace for key in self._preempted),
            "taken_back": sum(key[0] == namespace for key in self._taken_back),
        }

    def play(self):
        command = ["kubectl", "get", "jobs", "--all-namespaces", "--watch", "--output", _WATCH]
        seen = queue.SimpleQueue()
        with subprocess.Popen(command, env=self._lab.env, stdout=subprocess.PIPE, text=True) as watch:
            reader = threading.Thread(target=lambda: [seen.put((time.monotonic(), line)) for line in watch.stdout])
            reader.start()
            try:
                with ThreadPoolExecutor(4) as pool:
                    return self._run(seen, pool)
            finally:
                watch.terminate()
                reader.join()

    def _run(self, seen, pool):
        start, writes, ended = time.monotonic(), [], set()
        due = sorted((start + job.submitted, key, 0) for key, job in self._jobs.items())
        moved_at = start
        while len(ended) < len(self._jobs):
            assert due or time.monotonic() - moved_at < 300, f"nothing moves: {self._jobs.keys() - ended}"
            with suppress(queue.Empty):
                moved_at, line = seen.get(timeout=max(min(due[0][0] - time.monotonic(), 1), 0) if due else 1)
                *place, is_suspended = line.split()
                if (key := tuple(place)) in self._jobs and key not in ended:
                    self._notice(key, moved_at, due, is_suspended=is_suspended == "true")
            while due and due[0][0] <= time.monotonic():
                _at, key, began = heapq.heappop(due)
                if not began:
                    writes.append(pool.submit(self._create, key))
                elif self._began.get(key) == began:
                    ended.add(key)
                    writes.append(pool.submit(finish_without_pods, self._lab, *key))
        for write in writes:
            write.result()
        return time.monotonic() - start

    def _notice(self, key, moment, due, *, is_suspended):
        if is_suspended and (began := self._began.pop(key, None)):
            has_run = moment - began >= _SHORTEST_RUN_SECONDS
            (self._preempted if has_run else self._taken_back).append(key)
            if not has_run and self._first_began[key] == began:
                del self._first_began[key]
        elif not is_suspended and key not in self._began:
            self._began[key] = moment
            self._first_began.setdefault(key, moment)
            heapq.heappush(due, (moment + self._jobs[key].duration, key, moment))

    def _create(self, key):
        self._created[key] = time.monotonic()
        self._lab.kubectl.create(job_without_pods(self._jobs[key]))
