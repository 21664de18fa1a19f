"""A cluster's whole life with one request in five spoilt, Helm's too, held against the same life without faults.

KUEUE_FAULT_SEEDS=1,2,3 runs those seeds, with the canary too, and `pytest -rP` shows what each met.
"""

import os
from collections import Counter
from contextlib import suppress
from pprint import pformat

import pytest

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.cluster import lab_cluster
from tests.support.cluster_state import cluster_state, differences
from tests.support.fault_proxy import FAULTS, REQUEST_TIMEOUT, FaultProxy
from tests.support.incidents import wait_for_counts
from tests.support.kubectl import eventually

SEEDS = os.environ.get("KUEUE_FAULT_SEEDS", "1").split(",")
WITH_CANARY = "KUEUE_FAULT_SEEDS" in os.environ
RATE = 0.2
MOST_RUNS = 4
TEAM_JOBS = 9
INVENTORY = lab_inventory(
    {"kueue_submission_guard_enabled": True},
    staging={"kueue_namespaces": [{"name": "team", "role": "runner"}]},
    dev=None,
)


class Life:
    """Each step is run again until it succeeds, and `repeats` counts the further runs."""

    def __init__(self, cluster, proxy):
        self.cluster = cluster
        self.repeats = Counter()
        self._connection = {"kubeconfig": proxy.kubeconfig, "request_timeout": REQUEST_TIMEOUT}

    def steps(self):
        """Yields each step's name and its answer, when it is done."""
        for step in (self.rollout, self.submit, self.counts, self.rollback, self.drain, self.uninstall):
            yield step.__name__, step()

    def rollout(self):
        if WITH_CANARY:
            return self._playbook("rollout")["deployments"]["staging"]["admission_enabled"]
        self._playbook("rollout", kueue_rollout_stage="validate")
        return self._playbook("enroll")["staging"]["admission_enabled"]

    def submit(self):
        job = {"kueue_job_id": "one", "kueue_job_type": "eval-set", "kueue_job_subject": "alice"}
        submitted = self._playbook("submit", kueue_job_template=manifests.pod_spec("1"), **job)["staging"]
        service = {"image": "idle", "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}}}
        values = {"services": {"default": service}}
        sandbox = self._module("sandbox", name="box", job_id="one", deployment="staging", values=values)
        return submitted["queue"], sandbox["services"]

    def counts(self):
        """The runner has 1 of 4 CPUs, so that none of the team's Jobs fits."""
        wait_for_counts(self.cluster, waiting=0, running=1)
        self.cluster.kubectl.create(*(manifests.job(f"job-{n}", "team", "4") for n in range(TEAM_JOBS)))
        wait_for_counts(self.cluster, waiting=TEAM_JOBS, running=1)
        wait_for_counts(self.cluster, waiting=0, running=1, queue="hawk-sandboxes")

        queues = self._module("queue_info", detail=True)["queues"]
        assert [(sum(each["causes"].values()), each["holder_count"]) for each in queues] == [(TEAM_JOBS, 1), (0, 1)]
        assert self._module("submission_guard", subject="alice", deployment="staging")["observed_count"] == 1
        assert len(self._module("admission_info", deployment="staging")["jobs"]) == TEAM_JOBS + 1

    def rollback(self):
        result = self._playbook("rollback")["staging"]
        assert result["rollback_id"] in str(self.cluster.kubectl.items("configmaps", "gatehouse-kueue"))
        return result["admission_enabled"], result["remains"]["waiting"], result["remains"]["running"]

    def drain(self):
        def is_counted(result):
            assert not result["drained"]
            return "remaining_count" in result

        assert self._module("drain", is_counted, deployment="staging", timeout=0)["remaining_count"] == TEAM_JOBS + 2
        self._module("sandbox", name="box", job_id="one", deployment="staging", state="absent")
        self._module("delete_job", job_ids=["one"], deployment="staging")
        self.cluster.kubectl("delete", "jobs", "--all", "--namespace", "team")
        drained = self._playbook("drain", kueue_drain_interval=1, kueue_drain_timeout=120)["staging"]["drained"]
        assert self.cluster.kubectl.names("workloads") == []
        return drained

    def uninstall(self):
        return self._playbook("uninstall", kueue_uninstall_confirm="staging")["staging"]["succeeded"]

    def _playbook(self, name, **variables):
        variables |= {f"kueue_{option}": value for option, value in self._connection.items()}
        for _ in range(MOST_RUNS):
            run = self.cluster.ansible.playbook(name, inventory=INVENTORY, **variables)
            if run.code == 0:
                break
            print(name, "failed:", run.failed_with().failures[-1])
            self.repeats[name] += 1
        return run.succeeded().stats[f"gatehouse_{name}"]

    def _module(self, module, is_done=lambda result: not result.get("failed"), /, **arguments):
        for _ in range(MOST_RUNS):
            result = self.cluster.ansible.module(module, **arguments, **self._connection)
            if is_done(result):
                return result
            self.repeats[module] += 1
            print(module, "failed:", result["msg"])
        raise AssertionError(result["msg"])


def creations(cluster):
    """How often each Job, namespace and record came into being. Helm 4 creates by applying."""
    made = [event["objectRef"] for event in cluster.audit_events() if event["responseStatus"]["code"] == 201]
    return Counter(
        (each["resource"], each.get("namespace"), each["name"])
        for each in made
        if each["resource"] in ("jobs", "statefulsets", "namespaces", "configmaps")
    )


def settled_state(cluster, expected):
    """Kubernetes' own controllers may be a moment behind. Without `expected`, two equal readings will do."""
    states = [expected]

    def is_settled():
        states.append(cluster_state(cluster.kubectl))
        return states[-1] == (expected or states[-2])

    with suppress(AssertionError):
        eventually(is_settled, seconds=20)
    return states[-1]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """Each step's answer and the state after it, and all that was created."""
    with lab_cluster(tmp_path_factory.mktemp("clean")) as cluster, FaultProxy(cluster.lab.kubeconfig, "", 0) as proxy:
        steps = {step: (answer, settled_state(cluster, None)) for step, answer in Life(cluster, proxy).steps()}
        return steps, creations(cluster)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_step_ends_as_it_does_without_faults(clean, seed, tmp_path):
    clean_steps, clean_creations = clean
    unlike = {}
    with lab_cluster(tmp_path) as cluster, FaultProxy(cluster.lab.kubeconfig, seed, RATE) as proxy:
        life = Life(cluster, proxy)
        for step, answer in life.steps():
            clean_answer, clean_state = clean_steps[step]
            assert answer == clean_answer, step
            unlike |= {
                (step, name): pair
                for name, pair in differences(settled_state(cluster, clean_state), clean_state).items()
            }
        created = creations(cluster)

    print(f"seed {seed}: {len(proxy.requests)} requests, faults {dict(proxy.injected)}, repeats {dict(life.repeats)}")
    assert not unlike, pformat(unlike)
    assert set(proxy.injected) == set(FAULTS)
    assert proxy.injected.total() / len(proxy.requests) == pytest.approx(RATE, abs=0.04)
    assert created.keys() == clean_creations.keys()
    # A step that failed may have withdrawn its work, and made it again in the next run.
    if not life.repeats:
        assert created == clean_creations
