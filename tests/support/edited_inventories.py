"""Seeded teams with work in their queues, and a random edit to the inventory that declares them."""

import random
from copy import deepcopy

from tests.support import manifests
from tests.support.manifests import PRIORITY
from tests.support.teams import queue, quotas

QUEUE_VARIABLES = ("kueue_queues", "kueue_cohorts", "kueue_priority_classes", "kueue_manifests", "kueue_guardrails")
_EMPTIED = {name: {} for name in QUEUE_VARIABLES[:3]} | {
    "kueue_manifests": [],
    "kueue_guardrails": "",
    "kueue_namespaces": [],
    "kueue_integrations": [],
    "kueue_admission_enabled": "",
}
_CHANGED = {"kueue_guardrails": "off", "kueue_integrations": ["Job"], "kueue_admission_enabled": False}
_SHARE_OF_WHOLE_VARIABLES = 0.1


def declaring(teams):
    """The variables that declare these teams, beside a queue for a Pod."""
    variables = {
        "kueue_queues": {"steady": {"cpu": 1, "memory": "1Gi"}},
        "kueue_cohorts": {},
        "kueue_priority_classes": {},
        "kueue_manifests": [],
        "kueue_namespaces": [{"name": "steady", "queue": "steady"}],
        "kueue_guardrails": "warn",
        "kueue_integrations": ["Job", "Pod", "StatefulSet"],
        "kueue_admission_enabled": True,
    }
    for team in teams:
        team.declare(variables)
    return variables


class Team:
    """Two queues with a namespace each, a cohort, a class and five Jobs, each of which fits its own queue.

    Its names go by its place, so that a later team reuses the namespaces. One queue is a manifest.
    """

    def __init__(self, seed, place):
        self.seed, self._rng = seed, random.Random(seed)
        self.name = f"t{place}"
        self.namespaces = self._first, self._second = f"{self.name}-a", f"{self.name}-b"
        self.jobs = [self._job(number) for number in range(5)]

    def declare(self, variables):
        rng, shares = self._rng, self._rng.random() < 0.8
        first = {"cpu": rng.randint(2, 4), "memory": "8Gi", "preemption": self._preemption(shares)}
        second = queue(self._second, quotas("hawk-default", cpu=rng.randint(2, 4), memory="8Gi"))
        second["spec"]["preemption"] = self._preemption(shares)
        if shares:
            first["cohort"] = second["spec"]["cohortName"] = self.name
            variables["kueue_cohorts"][self.name] = {"parent": f"{self.name}-top"}
        variables["kueue_queues"][self._first] = first
        variables["kueue_manifests"].append(second)
        variables["kueue_priority_classes"][self.name] = {"value": rng.choice([-50, 50])}
        variables["kueue_namespaces"] += [{"name": name, "queue": name} for name in self.namespaces]

    def edited(self, variables):
        """The variables after this team's edit, and the names of its parts."""
        rng, after = self._rng, deepcopy(variables)
        self.edits_a_whole_variable = rng.random() < _SHARE_OF_WHOLE_VARIABLES
        if self.edits_a_whole_variable:
            return after, [self._edit_variable(after)]
        of_queues = [self._resize, self._move_quota, self._preempt, self._revalue, self._regroup] * 4
        of_queues += [self._limit, self._limit, self._drop_field, self._taint, self._stop]
        removals = [self._drop_queue, self._drop_class, self._drop_cohort, self._drop_manifest]
        edits = rng.choice(
            [
                *(rng.sample(of_queues, count) for count in (1, 1, 1, 2, 2, 3)),
                [rng.choice(removals)],
                [rng.choice([self._move_namespace, self._move_namespace, self._drop_namespace])],
            ]
        )
        if rng.random() < 0.03:
            edits = [rng.choice([self._preempt, self._resize, self._drop_queue]), self._move_namespace]
        for edit in edits:
            edit(after)
        return after, [edit.__name__.lstrip("_") for edit in edits]

    def _job(self, number):
        rng = self._rng
        priority_class = rng.choice([None, "hawk-low", f"hawk-{self.name}", f"hawk-{self.name}"])
        labels = {PRIORITY: priority_class} if priority_class else {}
        return manifests.job(f"job-{number}", rng.choice(self.namespaces), "2", labels)

    def _preemption(self, shares):
        reclaim = self._rng.choice(["Never", "LowerPriority", "Any"]) if shares else "Never"
        return {"withinClusterQueue": self._rng.choice(["Never", "LowerPriority"]), "reclaimWithinCohort": reclaim}

    def _edit_variable(self, variables):
        name = self._rng.choice([*_EMPTIED])
        ways = ["dropped", "null", "emptied", *(["changed"] * 2 if name in _CHANGED else [])]
        way = self._rng.choice(ways)
        variables[name] = {"emptied": _EMPTIED, "changed": _CHANGED}.get(way, {}).get(name)
        if way == "dropped":
            del variables[name]
        return f"{name} {way}"

    def _entry(self, variables):
        return variables["kueue_queues"][self._first]

    def _manifest(self, variables):
        return next(each for each in variables["kueue_manifests"] if each["metadata"]["name"] == self._second)

    def _manifest_cpu(self, variables):
        return self._manifest(variables)["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]

    def _resize(self, variables):
        if self._rng.getrandbits(1):
            self._entry(variables)["cpu"] = self._rng.randint(1, 8)
        else:
            self._manifest_cpu(variables)["nominalQuota"] = self._rng.randint(0, 8)

    def _move_quota(self, variables):
        entry, cpu = self._entry(variables), self._manifest_cpu(variables)
        total = entry["cpu"] + cpu["nominalQuota"]
        entry["cpu"] = self._rng.randint(0, total)
        cpu["nominalQuota"] = total - entry["cpu"]

    def _preempt(self, variables):
        entry = self._entry(variables)
        self._rng.choice([entry, self._manifest(variables)["spec"]])["preemption"] = self._preemption("cohort" in entry)

    def _revalue(self, variables):
        variables["kueue_priority_classes"][self.name]["value"] = self._rng.choice([-500, -50, 50, 50000])

    def _limit(self, variables):
        key = self._rng.choice(["borrowing_limit", "lending_limit"])
        self._entry(variables)[key] = {"cpu": self._rng.randint(0, 2)}

    def _regroup(self, variables):
        self._entry(variables)["cohort"] = f"{self.name}-new"
        if self._rng.getrandbits(1):
            self._manifest(variables)["spec"]["cohortName"] = f"{self.name}-new"

    def _drop_field(self, variables):
        self._entry(variables).pop(self._rng.choice(["cohort", "preemption", "memory"]), None)

    def _taint(self, variables):
        self._manifest(variables)["spec"]["resourceGroups"][0]["flavors"][0]["name"] = f"{self.name}-spot"
        spec = {"nodeTaints": [{"key": "spot", "effect": "NoSchedule"}]}
        flavor = manifests.kueue_object("ResourceFlavor", f"{self.name}-spot", spec=spec)
        variables["kueue_manifests"].append(flavor)

    def _stop(self, variables):
        self._manifest(variables)["spec"]["stopPolicy"] = "HoldAndDrain"

    def _drop_queue(self, variables):
        del variables["kueue_queues"][self._first]

    def _drop_class(self, variables):
        del variables["kueue_priority_classes"][self.name]

    def _drop_cohort(self, variables):
        variables["kueue_cohorts"].pop(self.name, None)

    def _drop_manifest(self, variables):
        variables["kueue_manifests"].remove(self._manifest(variables))

    def _move_namespace(self, variables):
        next(each for each in variables["kueue_namespaces"] if each["name"] == self._first)["queue"] = self._second

    def _drop_namespace(self, variables):
        variables["kueue_namespaces"].remove({"name": self._first, "queue": self._first})
