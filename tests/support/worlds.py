"""Seeded cohorts that preempt, with work in them, and a change to their queues."""

import random
from copy import deepcopy

from tests.support import manifests
from tests.support.manifests import PRIORITY
from tests.support.teams import GPU

_WITHIN = ["Never", "LowerPriority", "LowerPriority", "LowerOrNewerEqualPriority"]
_RECLAIM = ["Never", "LowerPriority", "Any", "Any"]


class ChangingWorld:
    """Three queues under up to three cohorts, sixteen Jobs, and two to four edits."""

    def __init__(self, seed, *, weights=False):
        self.rng = rng = random.Random(seed)
        self.prefix = f"{'f' if weights else 'p'}{seed}-"
        top, *below = self._homes = [self.prefix + name for name in ("top", "left", "right")]
        self._flavors = rng.choice([["plain"], ["plain"], ["plain", "spare"]])
        self.cohorts = {name: {"parent": top} for name in below}
        homes = rng.choice([[top], [top, *below]])
        self.before = {self.prefix + name: self._queue(rng.choice(homes), weights) for name in "abc"}
        self.jobs = [self._job(f"job-{number}", rng.choice([*self.before])) for number in range(16)]
        self.after = deepcopy(self.before)
        edits = [self._resize] * 3 + [self._preempt] * 3 + [self._move_quota] * 2 + [self._limit, self._move_queue]
        for edit in rng.sample(edits, rng.randint(2, 4)):
            edit(self.after[rng.choice([*self.after])])

    def _queue(self, cohort, weights):
        rng = self.rng
        budgets = ({"cpu": rng.randint(2, 6), GPU: rng.randint(0, 3), "memory": "64Gi"} for _ in self._flavors)
        queue = {"flavors": [{"name": name, "budget": next(budgets)} for name in self._flavors], "cohort": cohort}
        queue |= {"queueing_strategy": "StrictFIFO"} if rng.random() < 0.15 else {}
        queue |= {"weight": rng.randint(1, 3)} if weights else {}
        for edit in (self._preempt, self._limit):
            if rng.random() < 0.3:
                edit(queue)
        return queue

    def _job(self, name, in_namespace):
        rng = self.rng
        labels = {PRIORITY: rng.choice(["hawk-low", "hawk-medium", "hawk-high"])}
        job = manifests.job(name, in_namespace, str(rng.randint(1, 4)), labels)
        limits = {GPU: rng.randint(1, 2)} if rng.random() < 0.25 else {}
        job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = limits
        return job

    def _resize(self, queue):
        flavor = self.rng.choice(queue["flavors"])
        flavor["budget"] |= {"cpu": self.rng.randint(1, 10), GPU: self.rng.randint(0, 4)}

    def _move_quota(self, queue):
        giver = self.after[self.rng.choice([*self.after])]["flavors"][0]["budget"]
        amount, giver["cpu"] = giver["cpu"] - 1, 1
        queue["flavors"][0]["budget"]["cpu"] += amount

    def _preempt(self, queue):
        rng = self.rng
        queue["preemption"] = {"withinClusterQueue": rng.choice(_WITHIN), "reclaimWithinCohort": rng.choice(_RECLAIM)}
        if queue["preemption"]["reclaimWithinCohort"] != "Never" and rng.random() < 0.3:
            queue["preemption"]["borrowWithinCohort"] = {"policy": "LowerPriority"}

    def _limit(self, queue):
        key, most = self.rng.choice([("borrowing_limit", 3), ("lending_limit", 1)])
        self.rng.choice(queue["flavors"])[key] = {"cpu": self.rng.randint(0, most)}

    def _move_queue(self, queue):
        queue["cohort"] = self.rng.choice([*self._homes, self.prefix + "apart"])
