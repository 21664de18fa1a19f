"""Random queues, cohorts and work, with Kueue as the judge of what status says will start.

KUEUE_PREDICTION_SEEDS=200 runs that many seeds. Each has queues and namespaces of its own, and ten share a run.
"""

import os
import random
import time
from collections import Counter

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.queues import NOTICE_SECONDS

from tests.support import manifests
from tests.support.incidents import clear_work
from tests.support.installations import shell
from tests.support.kubectl import eventually
from tests.support.manifests import QUEUE
from tests.support.teams import GPU, enrol

SEEDS, AT_ONCE = int(os.environ.get("KUEUE_PREDICTION_SEEDS", "5")), 10
FLAVORS = {"plain": {}, "spot": {"node_taints": [{"key": "spot", "effect": "NoSchedule"}]}}
WAITS = "waiting_for_quota"


class World:
    """Three queues under up to three cohorts, and twelve Jobs."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        top, *below = (f"s{seed}-{name}" for name in ("top", "left", "right"))
        self.queues = {f"s{seed}-{name}": self._queue(rng.choice([None, top, *below, *below])) for name in "abc"}
        self.cohorts = {name: {"parent": top} for name in below if rng.random() < 0.7}
        self.jobs = [self._job(f"job-{number}", rng.choice([*self.queues])) for number in range(12)]

    def _queue(self, cohort):
        rng, resources = self.rng, ["cpu", GPU][: self.rng.randint(1, 2)]

        def flavor(name):
            budget = {resource: rng.randint(1, 4) for resource in resources}
            limits = {
                key: {resource: rng.randint(0, amount) for resource, amount in budget.items()}
                for key in ("borrowing_limit", "lending_limit")
                if cohort and rng.random() < 0.4
            }
            return {"name": name, "budget": budget | {"memory": "64Gi"}, **limits, **FLAVORS[name]}

        return {"flavors": [*map(flavor, rng.choice([["plain"], ["plain"], ["spot"], [*FLAVORS]]))], "cohort": cohort}

    def _job(self, name, in_namespace):
        rng = self.rng
        job = manifests.job(
            name, in_namespace, str(rng.randint(1, 4)), {QUEUE: "typo" if rng.random() < 0.05 else "default"}
        )
        pod, pods = job["spec"]["template"]["spec"], rng.choice([1, 1, 2])
        job["spec"] |= {"parallelism": pods, "completions": pods}
        pod["containers"][0]["resources"]["limits"] = {GPU: rng.randint(1, 3)} if rng.random() < 0.3 else {}
        pod["tolerations"] = [{"key": "spot", "operator": "Exists"}] * (rng.random() < 0.7)
        return job


def follow_advice(lab, queues, job_id, admission):
    """As a person who reads `next` would."""
    if admission["command"]:
        shell(admission["command"], lab.env)
        return
    for flavor in queues[job_id.partition("/")[0]]["flavors"]:
        if "raise kueue_queues" in admission["next"]:
            flavor["budget"] |= {name: 8 for name in flavor["budget"] if name != "memory"}
        elif "add that resource to kueue_queues" in admission["next"]:
            flavor["budget"].setdefault(GPU, 8)
        else:
            assert "correct the flavor in kueue_queues" in admission["next"], admission
            for queue in queues.values():
                for each in queue["flavors"]:
                    each.pop("node_taints", None)


def jobs(lab):
    return {f"{job['metadata']['namespace']}/{job['metadata']['name']}": job for job in lab.kubectl.items("jobs")}


def started(lab):
    return {job_id for job_id, job in jobs(lab).items() if not job["spec"]["suspend"]}


def said(lab):
    """Of each Job that waits, once Kueue has come to rest."""

    def at_rest():
        found = lab.ansible.succeeds("admission_info", deployment="staging", job_ids=[*jobs(lab)])["jobs"]
        waiting = {job["id"]: job["admission"] for job in found if job["admission"]["state"] != "admitted"}
        is_moving = any(each["workload"] is None or each["why"].startswith("It fits") for each in waiting.values())
        return None if is_moving else [waiting]

    return eventually(at_rest)[0]


def run_until_only_these_are_left(lab, hopeless):
    def left():
        for job_id in started(lab):
            assert job_id not in hopeless, hopeless[job_id]
            in_namespace, name = job_id.split("/")
            lab.kubectl.delete(manifests.job(name, in_namespace))
        return jobs(lab).keys() == hopeless.keys() and len(lab.kubectl.items("workloads")) == len(hopeless)

    eventually(left, seconds=180)


@pytest.mark.parametrize("first", range(0, SEEDS, AT_ONCE))
def test_what_is_said_to_start_does_what_never_can_does_not_and_advice_clears_it(installed, first):
    lab, worlds = installed, [*map(World, range(first, min(first + AT_ONCE, SEEDS)))]
    queues = {name: queue for world in worlds for name, queue in world.queues.items()}
    cohorts = {name: cohort for world in worlds for name, cohort in world.cohorts.items()}
    lab.ansible.succeeds("queues", deployment="staging", queues=queues, cohorts=cohorts, remove=True)
    enrol(lab, **{name: name for name in queues})
    lab.kubectl.create(*(job for world in worlds for job in world.jobs))
    waiting = said(lab)
    print(Counter(each["cause"] for each in waiting.values()))
    assert {each["fault"] for each in waiting.values()} == {True, False}

    # One Job can have several faults, and is told of one at a time.
    for _ in range(5):
        assert all(each["fault"] == (each["cause"] != WAITS) for each in waiting.values())
        hopeless = {job_id: each for job_id, each in waiting.items() if each["fault"]}
        run_until_only_these_are_left(lab, hopeless)
        if not hopeless:
            break
        # With every queue empty, Kueue must have tried each of them once more.
        time.sleep(NOTICE_SECONDS)
        assert started(lab) == set()
        for job_id, admission in hopeless.items():
            follow_advice(lab, queues, job_id, admission)
        lab.ansible.succeeds("queues", deployment="staging", queues=queues, cohorts=cohorts)
        waiting = said(lab)
        assert [job_id for job_id, each in waiting.items() if each["why"] == hopeless[job_id]["why"]] == []
    assert jobs(lab) == {}
    clear_work(lab)
    enrol(lab)
