"""Seeded worlds of Kueue's own objects, with Jobs in them, and a change to their queues."""

import random
from copy import deepcopy

from tests.support import manifests
from tests.support.manifests import PRIORITY, QUEUE
from tests.support.teams import GPU, queue, written

MIN_PARALLELISM, ELASTIC = "kueue.x-k8s.io/job-min-parallelism", "kueue.x-k8s.io/elastic-job"
FLAVORS = [
    written("ResourceFlavor", "plain", nodeLabels={"pool": "plain"}),
    written("ResourceFlavor", "spare"),
    written(
        "ResourceFlavor", "spot", nodeLabels={"pool": "spot"}, nodeTaints=[{"key": "spot", "effect": "NoSchedule"}]
    ),
    written("ResourceFlavor", "cards"),
    written("ResourceFlavor", "chips", nodeTaints=[{"key": "spot", "effect": "NoSchedule"}]),
]
_MOST = {"cpu": 5, GPU: 3, "pods": 5}
_FUNGIBILITY = [
    {"whenCanBorrow": "TryNextFlavor"},
    {"whenCanPreempt": "MayStopSearch"},
    {"whenCanBorrow": "TryNextFlavor", "whenCanPreempt": "MayStopSearch"},
    {"whenCanBorrow": "TryNextFlavor", "whenCanPreempt": "TryNextFlavor", "preference": "PreemptionOverBorrowing"},
    {"whenCanBorrow": "TryNextFlavor", "whenCanPreempt": "TryNextFlavor", "preference": "BorrowingOverPreemption"},
]


def resources_of(cluster_queue):
    groups = cluster_queue["spec"]["resourceGroups"]
    return [each for group in groups for flavor in group["flavors"] for each in flavor["resources"]]


class KueueWorld:
    """Three ClusterQueues under up to three Cohorts, ten Jobs, and three to six edits.

    No controller makes the Jobs' Pods, which saves most of the cost. `finished` says how many have succeeded.
    """

    def __init__(self, seed, *, weights=False, elastic=False):
        self.rng = rng = random.Random(seed)
        self.name, self._weights = f"w{seed}", weights
        self._layout = rng.choice(
            [
                {("cpu",): ["plain"]},
                {("cpu", "pods"): ["plain"]},
                {("cpu", GPU): ["plain"]},
                {("cpu",): ["plain", "spare"]},
                {("cpu", GPU): ["spot", "plain", "spare"]},
                {("cpu",): ["plain"], (GPU,): ["chips"]},
                {("cpu",): ["spot", "plain"], (GPU,): ["cards", "chips"]},
            ]
        )
        top, *below = (f"{self.name}-{name}" for name in ("top", "left", "right"))
        self.cohorts = [self._cohort(top, None), *(self._cohort(name, top) for name in below)]
        self._homes = rng.choice([[top], [top, top, None], [top, *below], below])
        self.before = {f"{self.name}-{name}": self._queue(f"{self.name}-{name}") for name in "abc"}
        self.finished, self.grown = {}, {}
        self.jobs = [self._job(f"job-{number}", rng.choice([*self.before]), elastic) for number in range(10)]
        self.after = deepcopy(self.before)
        edits = [self._resize] * 4 + [self._preempt] * 4 + [self._limit, self._move, self._be_fungible]
        for edit in rng.sample(edits, rng.randint(3, 6)):
            edit(self.after[rng.choice([*self.after])])

    def _groups(self):
        def flavor(name, covered):
            resources = [{"name": each, "nominalQuota": self.rng.randint(1, _MOST[each])} for each in covered]
            return {"name": name, "resources": resources}

        return [
            {"coveredResources": [*covered], "flavors": [flavor(name, covered) for name in names]}
            for covered, names in self._layout.items()
        ]

    def _weight(self):
        return {"fairSharing": {"weight": self.rng.choice([0, 1, 1, 2, 3])}} if self._weights else {}

    def _cohort(self, name, parent):
        spec = ({"parentName": parent} if parent else {}) | self._weight()
        if self.rng.random() < 0.75:
            return written("Cohort", name, **spec)
        cohort = written("Cohort", name, resourceGroups=self._groups(), **spec)
        if parent:
            self._limit(cohort)
        return cohort

    def _queue(self, name):
        rng = self.rng
        made = queue(name, *self._groups(), **self._weight())
        made["spec"]["queueingStrategy"] = "StrictFIFO" if rng.random() < 0.15 else "BestEffortFIFO"
        self._move(made)
        for edit in (self._preempt, self._limit, self._be_fungible):
            if rng.random() < 0.25:
                edit(made)
        return made

    def _job(self, name, in_namespace, elastic):
        rng = self.rng
        labels = {QUEUE: "typo" if rng.random() < 0.02 else "default"}
        labels[PRIORITY] = rng.choice(["hawk-low", "hawk-medium", "hawk-high"])
        job, pods = manifests.job(name, in_namespace, labels=labels), rng.choice([1, 1, 1, 2, 3, 4, 6])
        job["spec"] |= {"parallelism": pods, "completions": pods, "managedBy": "example.org/nobody"}
        asked = {"cpu": rng.choice([0, 1, 1, 2, 2, 3, 4] if pods < 3 else [1, 1, 2])}
        has_gpus = any(GPU in covered for covered in self._layout)
        if rng.random() < (0.4 if has_gpus else 0.08):
            asked[GPU] = rng.choice([0, 1, 1, 2] if pods < 3 else [0, 1])
        pod = job["spec"]["template"]["spec"]
        pod["containers"][0]["resources"] = {"requests": asked, "limits": asked}
        pod["tolerations"] = [{"key": "spot", "operator": "Exists"}] if rng.random() < 0.75 else []
        pod["nodeSelector"] = {"pool": rng.choice(["plain", "spot"])} if rng.random() < 0.1 else {}
        feature = rng.choice(["partial", "partial", "finished", "finished", "elastic", None]) if pods > 1 else None
        if feature == "partial":
            job["metadata"]["annotations"] = {MIN_PARALLELISM: str(rng.randint(1, pods - 1))}
        elif feature == "finished":
            self.finished[f"{in_namespace}/{name}"] = rng.randint(1, pods - 1)
        elif feature == "elastic" and elastic:
            job["metadata"]["annotations"] = {ELASTIC: "true"}
            job["spec"] |= {"parallelism": 1, "completions": 100}
            self.grown[f"{in_namespace}/{name}"] = pods
        return job

    def _resize(self, cluster_queue):
        for each in resources_of(cluster_queue):
            if self.rng.random() < 0.7:
                each["nominalQuota"] = self.rng.randint(each.get("lendingLimit", 0), _MOST[each["name"]] * 2)

    def _preempt(self, cluster_queue):
        rng = self.rng
        policy = {
            "withinClusterQueue": rng.choice(["Never", "LowerPriority", "LowerPriority", "LowerOrNewerEqualPriority"]),
            "reclaimWithinCohort": rng.choice(["Never", "LowerPriority", "Any", "Any"]),
        }
        if policy["reclaimWithinCohort"] != "Never" and not self._weights and rng.random() < 0.3:
            threshold = {"maxPriorityThreshold": rng.choice([-100, 0])} if rng.random() < 0.5 else {}
            policy["borrowWithinCohort"] = {"policy": "LowerPriority"} | threshold
        cluster_queue["spec"]["preemption"] = policy

    def _limit(self, holder):
        if holder["spec"].keys() & {"cohortName", "parentName"}:
            each = self.rng.choice(resources_of(holder))
            for key in self.rng.sample(["borrowingLimit", "lendingLimit"], self.rng.randint(1, 2)):
                each[key] = self.rng.randint(0, each["nominalQuota"])

    def _move(self, cluster_queue):
        if home := self.rng.choice(self._homes):
            cluster_queue["spec"]["cohortName"] = home

    def _be_fungible(self, cluster_queue):
        cluster_queue["spec"]["flavorFungibility"] = dict(self.rng.choice(_FUNGIBILITY))
