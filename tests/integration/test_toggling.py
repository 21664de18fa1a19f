"""A seeded life: admission is toggled, rolled back and resumed, while work comes and goes and Kueue stops and starts.

KUEUE_TOGGLE_SEEDS=1,2,3 runs other seeds.
"""

import itertools
import json
import os
import random
from contextlib import ExitStack
from functools import partial

import pytest

from tests.support import manifests
from tests.support.kubectl import eventually
from tests.support.owners import create_owner, install_unknown_kinds
from tests.support.roles import kubeconfig_for
from tests.support.switches import is_queued, live_pods, roll_back, standing, store_switches_in, switch_on

SEEDS = os.environ.get("KUEUE_TOGGLE_SEEDS", "1").split(",")
STEPS = 60
UNKNOWN_KINDS = ("Database", "Rollout")
KINDS = ("Job", "Job", "Pod", "Deployment", "StatefulSet", *UNKNOWN_KINDS)
BUDGET = 4


class Life:
    """Every piece of work has one Pod of one CPU, with the label `app`.

    A Database owns its Pod, and a Rollout a ReplicaSet. A Child is a Job whose owner is a Pod outside the quota.
    """

    def __init__(self, cluster, name, narrow, seed):
        self.cluster, self.kubectl, self.name, self.narrow = cluster, cluster.kubectl, name, narrow
        self.random, self.numbers = random.Random(seed), itertools.count()
        self.outage, self.is_up = ExitStack(), True
        self.is_on, self.rollback_id = False, ""
        self.kinds, self.made, self.queued, self.started = {}, {}, set(), {}
        self.kubectl.create(manifests.namespace(name))
        self.create("Job")
        self.switch_on()

    def step(self):
        moves = [self.switch_off, self.roll_back] if self.is_on else [self.switch_on] * 2 * self.is_up
        moves += [self.stop if self.is_up else self.start] * (1 if self.is_up else 3)
        moves += [self.create] * 5 + [self.remove, self.replace_pod] * 2 * (self.is_up and bool(self.kinds))
        move = self.random.choice(moves)
        print(move.__name__, self.is_on, self.is_up)
        move()
        self.check()

    def switch_on(self):
        switch_on(self.cluster, self.name, standing(self.name), resume_after_rollback=self.rollback_id, **self._as())
        self.is_on = True
        eventually(lambda: is_queued(self.cluster, self.name))

    def switch_off(self):
        self.cluster.ansible.succeeds("deployment", deployment=self.name, state="disabled", **self._as())
        self._see_it_off()

    def roll_back(self):
        self.rollback_id = roll_back(self.cluster, self.name, **self._as())
        self._see_it_off()

    def stop(self):
        self.outage.enter_context(self.kubectl.controller_stopped())
        self.is_up = False

    def start(self):
        self.outage.close()
        self.is_up = True

    def create(self, kind=None):
        parents = [pod for app in self._unqueued() for pod in self._pods(app)]
        kind = kind or self.random.choice([*KINDS, *["Child"] * 2 * bool(parents and self.is_up)])
        app = f"{kind.lower()}-{next(self.numbers)}"
        work = self._work(kind, app, self.random.choice(parents) if kind == "Child" else None)
        if self.is_on and not self.is_up:
            if kind not in ("Deployment", "Rollout"):  # No webhook stops these, and only their Pods are refused.
                assert "webhook" in self.kubectl.attempt("create", "-f", "-", stdin=json.dumps(work)).stderr
            return
        self.kubectl.create(work)
        self.kinds[app], self.made[app] = kind, work
        self.queued |= {app} if self.is_on else set()
        if not self.is_on:
            eventually(lambda: self._runs(app))
        elif kind in ("Deployment", "Rollout", "Child"):
            eventually(lambda: self._pods(app))

    def remove(self, app=None):
        app = app or self.random.choice(sorted(self.kinds))
        del self.kinds[app]
        self.kubectl.delete(self.made[app])
        self.started.pop(app, None)
        eventually(lambda: not self.kubectl.items("pods", self.name, f"app={app}"))

    def replace_pod(self):
        """Work that never queued gets its next Pod at once, whatever the toggle says now."""
        if apps := [app for app in self._unqueued() if self.kinds[app] != "Pod"]:
            app = self.random.choice(apps)
            self.kubectl.delete_pods(self.name, f"app={app}")
            self.started.pop(app, None)
            if self.kinds[app] == "Database":
                self.kubectl.create(self.made[app])
            eventually(lambda: self._runs(app))

    def check(self):
        pods = live_pods(self.cluster, self.name, "app")
        running = {
            pod["metadata"]["labels"]["app"]: pod["metadata"]["uid"] for pod in pods if pod["spec"].get("nodeName")
        }
        assert self.started.items() <= running.items(), "something was stopped after it had started"
        assert len(running.keys() & self.queued) <= BUDGET, "something went past the quota"
        self.started = {app: uid for app, uid in running.items() if app in self.kinds}

    def end(self):
        """Nothing is stranded: all work runs once what is ahead of it has gone."""
        self.start()
        while self.kinds:
            for app in eventually(lambda: [*filter(self._runs, self.kinds)]):
                self.remove(app)

    def _work(self, kind, app, parent):
        """The object that makes the Pod. Of an unknown kind, the owners above it are created here."""
        made_as = {"Child": "Job", "Database": "Pod", "Rollout": "ReplicaSet"}.get(kind, kind)
        make = {"Job": manifests.job, "Pod": manifests.pod}.get(made_as, partial(manifests.service, made_as))
        work = make(app, self.name)
        template = work if made_as == "Pod" else work["spec"]["template"]
        template["spec"] |= manifests.pod_spec("1")
        template.setdefault("metadata", {})["labels"] = {"app": app}
        if kind in UNKNOWN_KINDS:
            top = create_owner(self.cluster, "Platform", app, self.name)
            parent = create_owner(self.cluster, kind, app, self.name, top)
        if kind == "Child":
            # A second owner keeps it from the garbage collector when that Pod is replaced.
            keeper = self.kubectl.get("namespace", self.name)
            (reference,) = manifests.owned_by(work, keeper)["metadata"]["ownerReferences"]
            manifests.owned_by(work, parent)["metadata"]["ownerReferences"] += [reference | {"controller": False}]
        elif parent:
            manifests.owned_by(work, parent)
        return work

    def _unqueued(self):
        return sorted(self.kinds.keys() - self.queued)

    def _see_it_off(self):
        self.is_on = False
        eventually(lambda: self.kubectl.passes_kueue(manifests.job("probe", self.name)))

    def _as(self):
        """The admin stores the switch in its ClusterRole, and the non-owner lists it in the webhooks."""
        return self.random.choice([{}, {"kubeconfig": self.narrow}])

    def _pods(self, app):
        return live_pods(self.cluster, self.name, f"app={app}")

    def _runs(self, app):
        return any(pod["status"]["phase"] == "Running" for pod in self._pods(app))


@pytest.fixture(scope="module")
def narrow(installed):
    install_unknown_kinds(installed, "Platform", *UNKNOWN_KINDS)
    kubeconfig = kubeconfig_for(installed, "non-owner")
    store_switches_in(installed, "webhooks")
    return kubeconfig


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_stranded_stopped_or_let_past_the_quota(installed, narrow, seed):
    life = Life(installed, f"life-{seed}", narrow, seed)
    for _ in range(STEPS):
        life.step()
    assert life.rollback_id, "this seed tests too little"
    assert len(life.queued) > BUDGET, "this seed tests too little"
    life.end()
