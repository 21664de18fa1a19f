"""Seeded changes of teams, queues and quotas, each killed at a random write while Jobs arrive, and then run again.

A seed chooses the next inventory, and starts from where the one before it has ended. KUEUE_KILL_SEEDS=1,2,3 runs other
seeds, and `pytest -rP` shows what each met.
"""

import itertools
import os
import random
import threading
import time

import pytest

from tests.support import manifests
from tests.support.incidents import expire_leases
from tests.support.isolation import stage
from tests.support.killing import killed_at
from tests.support.kubectl import eventually
from tests.support.manifests import QUEUE
from tests.support.rest import Refusal

SEEDS = os.environ.get("KUEUE_KILL_SEEDS", "1,2,3,4").split(",")
QUEUES = ("north", "south", "east", "west")
# The first is always enrolled, and has a second LocalQueue that its team made.
TEAMS = ("anchor", "red", "blue")
MANAGED = "hawk-admission-managed"
MOST_WRITES = 14


class Inventory:
    def __init__(self, cpus, queue_of):
        self.cpus, self.queue_of = cpus, queue_of

    @classmethod
    def chosen_by(cls, dice, seed):
        cpus = {name: dice.randint(1, 2) for name in dice.sample(QUEUES, dice.randint(1, 3))}
        teams = [TEAMS[0], *(name for name in (*TEAMS[1:], f"new-{seed}") if dice.random() < 0.6)]
        return cls(cpus, {team: dice.choice([*cpus]) for team in teams})

    def calls(self):
        """The two module calls of a rollout that change queues and namespaces."""
        entries = [{"name": team, "queue": queue} for team, queue in self.queue_of.items()]
        queues = {name: {"cpu": cpu, "memory": "8Gi"} for name, cpu in self.cpus.items()}
        enable = {"state": "enabled", "namespaces": entries, "withdraw_unlisted": True, "prove": False}
        return [
            ("queues", {"queues": queues, "namespaces": {"staging": entries}, "exceed_budget": True}),
            ("deployment", enable),
        ]

    def apply(self, cluster):
        """The first failed result, if there is one."""
        results = (cluster.ansible.module(name, deployment="staging", **options) for name, options in self.calls())
        return next((result for result in results if result.get("failed")), None)


class Teams:
    """Sends Jobs of one CPU, and sees that none gets past Kueue in a namespace that is enrolled."""

    def __init__(self, cluster, dice):
        self._kubectl, self._dice, self._numbers = cluster.kubectl, dice, itertools.count()
        self.queued, self.escaped, self.refused = set(), [], 0

    def submit(self, team):
        namespace, name = self._kubectl.get("namespace", team), f"job-{next(self._numbers)}"
        if namespace is None:
            return
        labels = {QUEUE: "second"} if team == TEAMS[0] and self._dice.random() < 0.4 else None
        try:
            self._kubectl.create(manifests.job(name, team, "1", labels))
        except Refusal as refusal:
            if "is being changed" not in str(refusal):
                raise
            self.refused += 1
            return
        if QUEUE in self._kubectl.get("job", name, team)["metadata"].get("labels", {}):
            self.queued.add((team, name))
        elif all(MANAGED in each["metadata"]["labels"] for each in (namespace, self._kubectl.get("namespace", team))):
            self.escaped.append((team, name))

    def admitted(self):
        """The ClusterQueue of each Job that Kueue has admitted."""
        return {
            (each["metadata"]["namespace"], each["metadata"]["ownerReferences"][0]["name"]): admission["clusterQueue"]
            for each in self._kubectl.items("workloads")
            if (admission := each.get("status", {}).get("admission"))
        }

    def delete_work(self, namespace=None):
        for kind in ("jobs", "workloads"):
            self._kubectl.delete(*self._kubectl.items(kind, namespace))
        self.queued = {each for each in self.queued if namespace not in (None, each[0])}
        soon(lambda: not self._kubectl.items("workloads", namespace))


def soon(probe):
    """As `eventually`, for what usually takes milliseconds."""
    for _attempt in range(30):
        if probe():
            return
        time.sleep(0.05)
    eventually(probe)


def kill_a_run(cluster, inventory, teams, dice, targets):
    """Apply the inventory up to a random write, with Jobs between the writes. Returns the module that was killed."""
    writes, last, one_at_a_time = itertools.count(1), dice.randint(1, MOST_WRITES), threading.Lock()

    def is_last():
        with one_at_a_time:
            if dice.random() < 0.25:
                teams.submit(dice.choice(targets))
            return next(writes) == last

    for module, options in inventory.calls():
        if killed_at(cluster, is_last, module, deployment="staging", **options):
            return module
    return None


@stage
def with_teams(installed):
    assert Inventory({"north": 2}, dict.fromkeys(TEAMS, "north")).apply(installed) is None
    installed.kubectl.create(manifests.local_queue("second", TEAMS[0], "hawk-north"))
    return installed


@pytest.mark.parametrize("seed", SEEDS)
def test_h10_a_killed_run_is_finished_by_the_next_and_no_work_escapes_or_is_stranded(with_teams, seed):
    cluster, kubectl, dice = with_teams, with_teams.kubectl, random.Random(seed)
    inventory, teams = Inventory.chosen_by(dice, seed), Teams(cluster, dice)
    leaving = {*kubectl.names("namespaces", selector=MANAGED)} - inventory.queue_of.keys()
    teams.submit(TEAMS[0])
    soon(teams.admitted)
    running = teams.admitted()

    killed = kill_a_run(cluster, inventory, teams, dice, [*inventory.queue_of])
    for team in (*inventory.queue_of, *sorted(leaving)):
        teams.submit(team)
    expire_leases(cluster, "gatehouse-kueue")
    for _step in inventory.calls():
        if not (refusal := inventory.apply(cluster)):
            break
        # Only work that was accepted in a namespace which is to be taken out may stand in the way.
        in_the_way = {work["namespace"] for work in refusal.get("work", ())}
        assert in_the_way, refusal["msg"]
        assert in_the_way <= leaving, refusal["msg"]
        for team in leaving:
            teams.delete_work(team)
    assert refusal is None
    print(f"seed {seed}: killed {killed}, {len(teams.queued)} Jobs queued, {teams.refused} refused")

    assert teams.escaped == []
    routes = {
        (each["metadata"]["namespace"], each["metadata"]["name"]): each["spec"]["clusterQueue"]
        for each in kubectl.items("localqueues")
    }
    wanted = {(team, "default"): f"hawk-{queue}" for team, queue in inventory.queue_of.items()}
    assert routes == wanted | {(TEAMS[0], "second"): wanted[TEAMS[0], "default"]}
    assert {*kubectl.names("namespaces", selector=MANAGED)} == inventory.queue_of.keys()
    assert kubectl.names("namespaces", selector="gatehouse.kueue/closed") == []

    roomy = {name: {"cpu": 100, "memory": "8Gi"} for name in inventory.cpus}
    cluster.ansible.succeeds("queues", deployment="staging", queues=roomy, quotas_only=True)
    soon(lambda: teams.admitted().keys() == teams.queued)
    assert running.items() <= teams.admitted().items()
    teams.delete_work()
