"""Runs that overlap. A proxy holds one of them at a chosen request while the other acts."""

import itertools
import json
import threading
from contextlib import suppress

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import Refused
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.review.verdict import Review
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.admission import run as toggle
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.namespaces import Standing
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Cluster, Writer
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.store import read_deployment_record
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.toggle import DeploymentSettings

from tests.support.ansible import lab_inventory
from tests.support.api_proxy import ApiProxy
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.runs import Run
from tests.support.switches import is_queued

INVENTORY = lab_inventory(staging={"kueue_namespaces": [{"name": "team", "role": "runner"}]}, dev=None)
RECORD_WRITE = "PATCH .*/configmaps/deployment-staging"
# A rollback before an access review is the same as one before the next request.
NO_ACCESS_REVIEW = "^(?!.*selfsubjectaccessreviews)"


class Meanwhile:
    """Acts on its n-th call, and on no other."""

    def __init__(self, act, nth=1):
        self._act, self._nth, self._calls = act, nth, itertools.count(1)
        self.has_acted = False

    def __call__(self):
        if next(self._calls) == self._nth:
            self._act()
            self.has_acted = True


def roll_back(cluster):
    return cluster.ansible.succeeds("deployment", deployment="staging", state="rolled_back")["rollback_id"]


@pytest.fixture(scope="module")
def client(bare):
    return Cluster({"kubeconfig": str(bare.lab.kubeconfig)})


@stage
def rolled_out(bare):
    bare.ansible.playbook("rollout", inventory=INVENTORY).succeeded()


def test_two_rollouts_install_once_and_both_succeed(bare, reach):
    """The second has seen no release, and next sees the CRDs of the first."""
    is_waiting = threading.Event()

    def wait_for_crds():
        is_waiting.set()
        eventually(lambda: bare.kubectl.get("crd", "workloads.kueue.x-k8s.io"), seconds=300)

    with ApiProxy(bare.lab.kubeconfig, before=("GET .*/workloads.kueue.x-k8s.io", Meanwhile(wait_for_crds))) as proxy:
        held = {"kueue_kubeconfig": proxy.kubeconfig, "kueue_request_timeout": 300}
        second = bare.ansible.start("rollout", inventory=INVENTORY, **held)
        assert is_waiting.wait(300)
        reach("rolled_out")
        output, _ = second.communicate()
    Run(second.returncode, output).succeeded()

    history = json.loads(bare.helm("history", "kueue", "--namespace", "kueue-system", "--output", "json"))
    assert [revision["status"] for revision in history] == ["deployed"]
    assert is_queued(bare, "team")
    assert bare.kubectl.names("leases", "gatehouse-kueue") == []
    assert bare.kubectl.names("namespaces", selector="gatehouse.kueue/canary") == []


@pytest.mark.usefixtures("rolled_out")
def test_of_two_runs_only_the_quicker_has_switched_on(bare):
    """A run that fails switches off what it switched on, and must not take the other's switch for its own."""
    enable = {"deployment": "twice", "state": "enabled"}
    quicker = Meanwhile(lambda: bare.ansible.succeeds("deployment", **enable))
    with ApiProxy(bare.lab.kubeconfig, before=("POST .*/configmaps", quicker)) as proxy:
        slower = bare.ansible.succeeds("deployment", kubeconfig=proxy.kubeconfig, **enable)
    assert (quicker.has_acted, slower["admission_enabled"], slower["switched_on"]) == (True, True, False)


@pytest.mark.usefixtures("rolled_out")
@pytest.mark.parametrize("resumes", [False, True])
def test_a_rollback_wins_before_any_request_of_switching_on(bare, client, resumes):
    """In this process, since it takes some fifty tries. Each has a deployment and a namespace of its own."""

    def switch_on(cluster, name, resume_ids):
        options = {"reason": "test", "resume_ids": resume_ids, "planned": None, "review": Review(), "warn": pytest.fail}
        toggle.switch_on(
            Writer(cluster, check_mode=False), DeploymentSettings(name), {name: Standing("runner")}, **options
        )

    def take_back(name):
        options = {"reason": "test", "rollback_id": None, "external_submitter_off": False}
        return toggle.roll_back(Writer(client, check_mode=False), DeploymentSettings(name), **options).rollback.id

    with ApiProxy(bare.lab.kubeconfig) as proxy:
        held = Cluster({"kubeconfig": proxy.kubeconfig})
        for nth in itertools.count(1):
            name, resume_ids = f"{'again' if resumes else 'first'}-{nth}", []
            if resumes:
                switch_on(client, name, [])
                resume_ids = [take_back(name)]
                toggle.announce_resume(Writer(client, check_mode=False), DeploymentSettings(name), resume_ids)
            assert nth < 100, "switching on takes more requests with each deployment"
            rollback = Meanwhile(lambda name=name: take_back(name), nth)
            proxy.before = (NO_ACCESS_REVIEW, rollback)
            with suppress(Refused):
                switch_on(held, name, resume_ids)
            if not rollback.has_acted:
                break
            record = read_deployment_record(client, name)
            assert not record.admission_enabled, nth
            if bare.kubectl.get("namespace", name):
                eventually(lambda name=name: not is_queued(bare, name), seconds=30)

    assert nth > 20
    eventually(lambda: is_queued(bare, name))


@pytest.mark.usefixtures("rolled_out")
@pytest.mark.parametrize(
    ("request_", "nth", "variables"),
    [
        pytest.param("GET /api/v1/nodes", 1, {}, id="while it validates"),
        pytest.param(RECORD_WRITE, 2, {}, id="as it switches on"),
        pytest.param(
            "PATCH .*/deployments/kueue-controller-manager",
            1,
            {"kueue_controller_replicas": 2},
            id="while Helm upgrades",
        ),
    ],
)
def test_a_second_rollback_stops_a_rollout_that_holds_the_firsts_id(bare, client, request_, nth, variables):
    first_id, later_ids = roll_back(bare), []
    rollback = Meanwhile(lambda: later_ids.append(roll_back(bare)), nth)
    with ApiProxy(bare.lab.kubeconfig, before=(request_, rollback)) as proxy:
        options = {"kueue_kubeconfig": proxy.kubeconfig, "kueue_resume_after_rollback": first_id} | variables
        run = bare.ansible.playbook("rollout", inventory=INVENTORY, **options)

    (second_id,) = later_ids
    assert second_id != first_id
    run.failed_with(f"kueue_resume_after_rollback={second_id}")
    assert not read_deployment_record(client, "staging").admission_enabled
    assert not is_queued(bare, "team")
    with bare.nothing_written():
        assert roll_back(bare) == second_id
