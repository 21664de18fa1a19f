"""Play seeded worlds on a lab, and hold what a plan and status say against what Kueue then does."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ansible_collections.gatehouse.kueue.plugins.module_utils._live.queues import NOTICE_SECONDS

from .installations import shell
from .kubectl import eventually
from .kueue_worlds import FLAVORS, resources_of
from .teams import GPU, enrol

EVICTIONS_OF_A_CIRCLE = 6


class Standing(NamedTuple):
    """Where a Job's newest Workload stands. Evictions are those of all its Workloads."""

    has_quota: bool
    runs: bool
    evictions: int
    is_leaving: bool
    workload: str


def id_of(obj, name=None):
    return f"{obj['metadata']['namespace']}/{name or obj['metadata']['name']}"


def world_of(job_id):
    return job_id.partition("-")[0]


def standings(workloads):
    found = {}
    for workload in sorted(workloads, key=lambda each: each["spec"]["podSets"][0]["count"]):
        status, job_id = workload.get("status", {}), id_of(workload, workload["metadata"]["ownerReferences"][0]["name"])
        true = {each["type"] for each in status.get("conditions", ()) if each["status"] == "True"}
        evictions = sum(each["count"] for each in status.get("schedulingStats", {}).get("evictions", ()))
        older = found.get(job_id, Standing(False, False, 0, False, ""))
        has_quota = "QuotaReserved" in true and "Finished" not in true
        found[job_id] = Standing(
            has_quota,
            has_quota or older.runs,
            evictions + older.evictions,
            has_quota and "Evicted" in true,
            workload["metadata"]["name"],
        )
    return found


def at_rest(lab, jobs):
    """Wait until Kueue neither moves work nor answers any, which on a busy machine can take long between two moves.

    It can preempt and readmit the same work without end. Such a world counts as it stands.
    """
    queues = lab.kubectl.items("clusterqueues")
    strict = {each["metadata"]["name"] for each in queues if each["spec"]["queueingStrategy"] == "StrictFIFO"}

    def look():
        workloads = lab.kubectl.items("workloads")
        # The answer to the head of a StrictFIFO queue can change for ever, as Kueue goes round its flavors.
        answered = (each for each in workloads if each["metadata"]["namespace"] not in strict)
        found = standings(workloads)
        return found, {*found.items(), *((id_of(each), each["metadata"]["resourceVersion"]) for each in answered)}

    def unmoved():
        _, before = look()
        time.sleep(NOTICE_SECONDS)
        found, after = look()
        circling = {world_of(name) for name, each in found.items() if each.evictions >= EVICTIONS_OF_A_CIRCLE}
        moving = {name for name, _ in before ^ after} | {name for name, each in found.items() if each.is_leaving}
        return len(found) == jobs and {*map(world_of, moving)} <= circling and [found]

    return eventually(unmoved, seconds=600)[0]


class Game:
    """Some worlds on one cluster."""

    def __init__(self, lab, worlds):
        self.lab, self.worlds = lab, worlds
        self.jobs = {id_of(job): job for world in worlds for job in world.jobs}
        self.queues = {name: queue for world in worlds for name, queue in world.before.items()}
        self.tally, self.wrong = Counter(worlds=len(worlds)), []

    def write_queues(self, **options):
        objects = [*FLAVORS, *(cohort for world in self.worlds for cohort in world.cohorts), *self.queues.values()]
        return self.lab.ansible.succeeds("queues", deployment="staging", manifests=objects, **options)

    def begin(self):
        kubectl = self.lab.kubectl
        self.write_queues(remove=True)
        enrol(self.lab, **{name: name for name in self.queues})
        with ThreadPoolExecutor(6) as pool:
            [*pool.map(lambda world: kubectl.create(*world.jobs), self.worlds)]
        running = {job_id for job_id, each in at_rest(self.lab, len(self.jobs)).items() if each.runs}
        for world in self.worlds:
            for job_id in running & world.finished.keys():
                in_namespace, name = job_id.split("/")
                kubectl.patch("job", f"{name}/status", {"status": {"succeeded": world.finished[job_id]}}, in_namespace)
            for job_id in running & world.grown.keys():
                in_namespace, name = job_id.split("/")
                kubectl.patch("job", name, {"spec": {"parallelism": world.grown[job_id]}}, in_namespace)

    def judge_the_plan(self):
        lab, planned_from = self.lab, at_rest(self.lab, len(self.jobs))
        self.queues = {name: queue for world in self.worlds for name, queue in world.after.items()}
        plan = self.write_queues(check=True, _mode="plan")["review"]
        before = standings(lab.kubectl.items("workloads"))
        self.write_queues(strand_work=True, evict_work=True)
        after = at_rest(lab, len(self.jobs))

        # A plan is for the work as it stood, so it says nothing of a world that went round in circles meanwhile.
        moved = {world_of(name) for name in before if before[name] != planned_from[name]}
        self.tally["worlds that never came to rest"] += len(moved)
        judged = {name for name in before if world_of(name) not in moved}
        waiting = {name for name in judged if not before[name].has_quota}
        running = {name for name in judged if before[name].runs}
        started = {name for name in waiting if after[name].has_quota}
        preempted = {name for name in running if after[name].evictions > before[name].evictions}
        for event, could, real in (("start", waiting, started), ("be_preempted", running, preempted)):
            would = judged & {*plan[f"would_{event}"]}
            may = judged & {name for each in plan["undetermined"] for name in each[f"may_{event}"]}
            counts = {"could": len(could), "would": len(would), "may": len(may), "did": len(real)}
            self.tally.update({f"{word} {event}": count for word, count in counts.items()})
            self.wrong += [f"{name} did not {event}" for name in would - real]
            self.wrong += [f"{name} did {event}" for name in real - would - may]

    def said(self):
        found = self.lab.ansible.succeeds("admission_info", deployment="staging", job_ids=[*self.jobs])["jobs"]
        return {job["id"]: job["admission"] for job in found if job["admission"]["state"] != "admitted"}

    def let_all_run(self):
        """End each Job as soon as it has quota, until no more get any."""
        kubectl = self.lab.kubectl
        while self.jobs:
            now = standings(kubectl.items("workloads"))
            if now.keys() == self.jobs.keys() and not any(each.runs for each in now.values()):
                now = at_rest(self.lab, len(self.jobs))
                if not any(each.runs for each in now.values()):
                    return
            kubectl.delete(*(self.jobs.pop(name) for name, each in now.items() if each.runs and name in self.jobs))
            time.sleep(1)

    def judge_the_causes(self):
        """What is only said to wait must start, and what is at fault must not, until its step is followed."""
        told = {}
        # One Job can have several faults, and is told of one at a time.
        for _ in range(6):
            if not self.jobs:
                break
            if told:
                at_rest(self.lab, len(self.jobs))
            earlier, told = told, self.said()
            self.tally.update(f"said {each['cause']}" for each in told.values())
            self.let_all_run()
            for job_id, each in told.items():
                is_hopeless = each["fault"] and each["cause"] != "queue_stalled"
                if each["cause"] != "unknown" and is_hopeless != (job_id in self.jobs):
                    self.wrong.append(f"{job_id} {'waits' if job_id in self.jobs else 'ran'}, after: {each['why']}")
                if each["fault"] and each["why"] == earlier.get(job_id, {}).get("why"):
                    self.wrong.append(f"{job_id} has its fault after the step: {each['next']}")
            for job_id in [*self.jobs]:
                if told.get(job_id, {}).get("fault"):
                    self.follow(job_id, told[job_id])
                    self.tally["steps followed"] += 1
            if self.jobs:
                # A Job that was just submitted again may run, and be preempted by one whose quota is raised.
                self.write_queues(evict_work=True)
        self.wrong += [f"{job_id} never ran" for job_id in self.jobs]

    def follow(self, job_id, admission):
        """As a person who reads `next` would."""
        queue, step = self.queues[job_id.partition("/")[0]], admission["next"]
        if admission["command"]:
            shell(admission["command"], self.lab.env)
        elif "raise kueue_manifests" in step:
            for each in resources_of(queue):
                each["nominalQuota"] = 16
        elif "add that resource to kueue_manifests" in step:
            group = queue["spec"]["resourceGroups"][0]
            for flavor in group["flavors"] if GPU not in group["coveredResources"] else ():
                flavor["resources"].append({"name": GPU, "nominalQuota": 16})
            group["coveredResources"] = [each["name"] for each in group["flavors"][0]["resources"]]
        elif "submit it again to suit a flavor" in step:
            old = self.jobs.pop(job_id)
            self.lab.kubectl.delete(old)
            old["metadata"]["name"] += "-again"
            old["spec"]["template"]["spec"] |= {"nodeSelector": {}, "tolerations": [{"operator": "Exists"}]}
            self.lab.kubectl.create(self.jobs.setdefault(id_of(old), old))
        elif not step.startswith("mend or delete Job"):  # That Job's own step mends it.
            self.wrong.append(f"{job_id} has a step that cannot be followed: {step}")
