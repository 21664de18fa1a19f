"""Queues that are not plain: as people configure them, as they exist already, and as someone has edited them."""

import copy
import random

import pytest
import yaml

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.docs import example
from tests.support.incidents import clear_work, wait_for_counts
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.roles import kubeconfig_for
from tests.support.teams import (
    GPU,
    PLENTY,
    add_gpu_node,
    admitted,
    enrol,
    explained,
    gpu_job,
    leave_waiting,
    queue,
    quotas,
    reported,
    spec_of,
    start,
    team,
    written,
)
from tests.support.terminal import Terminal

RECLAIM = {"reclaimWithinCohort": "Any"}
CREDITS = {
    "resources": {
        "transformations": [{"input": "example.org/seat", "strategy": "Replace", "outputs": {"cpu_credits": 1}}]
    }
}
BASE = {"queues": {"red": team(0, weight=1)}}


ALL = {"cpu": 8, "memory": "1.5Gi"}
TWO_GROUPS = [quotas("plain", **ALL), quotas("cards", gpu=4)]
FLAVORS = [written("ResourceFlavor", "plain"), written("ResourceFlavor", "cards", "v1beta1")]
# Each declares a queue `red` that admits a Job with a GPU.
CONFIGURATIONS = {
    "teams and a lender": {
        "queues": {
            "red": team(
                0, preemption=RECLAIM | {"borrowWithinCohort": {"policy": "LowerPriority", "maxPriorityThreshold": 5}}
            ),
            "slack": team(8, lending_limit={GPU: 4}, queueing_strategy="StrictFIFO"),
        },
    },
    "cohorts with quota": {
        "queues": {"red": team(0, borrowing_limit={GPU: 1, "memory": "1.5Gi"})},
        "cohorts": {"all": {"parent": "top", "borrowing_limit": {GPU: 2}, GPU: 0}, "top": {GPU: 4, "weight": 0.5}},
    },
    "resource groups": {"queues": {"red": yaml.safe_load(example("resource-groups"))["kueue_queues"]["vision"]}},
    "odd names": {
        "queues": {
            "red": {"flavors": [{"name": "ml.g5.xlarge", "budget": PLENTY | {GPU: 1, "gpu.memory": "80Gi"}}]},
            "tpus-of-the-computer-vision-team": {"google.com/tpu": 8},
            "cpus": {"cpu": 8},
        }
    },
    "v1beta1": {
        "manifests": [
            *FLAVORS,
            queue(
                "red",
                quotas("plain", cpu={"nominalQuota": 0.5, "borrowingLimit": "2000m"}, memory="1024Mi"),
                quotas("cards", gpu=2),
                version="v1beta1",
                cohort="old",
                preemption=RECLAIM,
                flavorFungibility={"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"},
                admissionChecks=[],
                stopPolicy="None",
            ),
            written("Cohort", "old", "v1beta1", fairSharing={"weight": 2}),
            written("LocalQueue", "second", "v1beta1", "red", clusterQueue="red"),
            manifests.kueue_object("WorkloadPriorityClass", "theirs", value=7)
            | {"apiVersion": "kueue.x-k8s.io/v1beta1"},
        ]
    },
    "topology, as text": {
        "manifests": yaml.safe_dump_all(
            [
                written("Topology", "racks", "v1alpha1", levels=[{"nodeLabel": "kubernetes.io/hostname"}]),
                written("ResourceFlavor", "racked", nodeLabels={"kubernetes.io/os": "linux"}, topologyName="racks"),
                queue("red", quotas("racked", **ALL, gpu=8)),
            ]
        )
    },
    "MultiKueue beside a local queue": {
        "queues": {"red": team(1)},
        "manifests": [
            written("MultiKueueCluster", "far", "v1beta1", kubeConfig={"location": "far", "locationType": "Secret"}),
            written("MultiKueueConfig", "far", "v1beta1", clusters=["far"]),
            written(
                "AdmissionCheck",
                "far",
                "v1beta1",
                controllerName="kueue.x-k8s.io/multikueue",
                retryDelayMinutes=15,
                parameters={"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "far"},
            ),
        ],
    },
}


@stage
def weighted(bare):
    """Kueue, under the owner's role, with what a weight needs."""
    add_gpu_node(bare, 32)
    owner = {"kueue_queues": BASE["queues"], "kueue_shapes": {}, "kueue_controller_config": CREDITS}
    kubeconfig = kubeconfig_for(bare, "owner", "staging")
    inventory = lab_inventory(
        staging=owner | {"kueue_kubeconfig": kubeconfig, "kueue_rollout_stage": "install"}, dev=None
    )
    bare.ansible.playbook("rollout", inventory=inventory).succeeded()
    return kubeconfig, inventory


@pytest.fixture
def lab(bare, weighted):
    yield bare
    clear_work(bare)
    enrol(bare)
    confirmed = {"overwrite_quotas": True, "remove": True}
    bare.ansible.succeeds("queues", deployment="staging", queues={"idle": {"cpu": 1}}, **confirmed)
    # What was adopted has been let go.
    unmarked = ("--selector", "app.kubernetes.io/managed-by!=gatehouse.kueue")
    bare.kubectl("delete", "localqueues,clusterqueues,resourceflavors", "--all-namespaces", *unmarked)
    eventually(lambda: bare.kubectl.names("clusterqueues,cohorts,resourceflavors") == ["hawk-idle", "hawk-default"])


@pytest.fixture
def declare(lab, weighted):
    def declare(*refusal, **options):
        # With manifests alone, the last queue of kueue_queues goes.
        options |= {"deployment": "staging", "kubeconfig": weighted[0], "remove": "queues" not in options}
        if not refusal:
            return lab.ansible.succeeds("queues", **options)
        with lab.nothing_written():
            return lab.ansible.fails("queues", *refusal, **options)

    return declare


def limit_by_hand(lab, name):
    groups = spec_of(lab, name)["resourceGroups"]
    groups[0]["flavors"][0]["resources"][-1]["borrowingLimit"] = 2
    lab.kubectl.patch("clusterqueue", name, {"spec": {"cohortName": "all", "resourceGroups": groups}})


def test_weights_divide_what_is_spare(lab, declare):
    queues = {"red": team(0, weight=3, preemption=RECLAIM), "blue": team(0, weight=1, preemption=RECLAIM)}
    declare(queues=queues, cohorts={"all": {GPU: 0}})
    enrol(lab, red="red", blue="blue")
    lab.kubectl.create(*(gpu_job(f"job-{number}", name, 1) for name in queues for number in range(8)))
    for name in queues:
        wait_for_counts(lab, 8, 0, f"hawk-{name}")
    declare(queues=queues, cohorts={"all": {GPU: 8}}, quotas_only=True)
    wait_for_counts(lab, 2, 6, "hawk-red")
    wait_for_counts(lab, 6, 2, "hawk-blue")
    assert [reported(lab, name)["borrowed"][GPU] for name in queues] == ["6", "2"]
    assert eventually(lambda: reported(lab, "blue")["causes"] == {"waiting_for_quota": 6})


def test_a_borrowing_limit_holds_in_a_flavor_that_leaves_the_resource_out(lab, declare):
    red = [{"name": "a", "budget": PLENTY}, {"name": "b", "budget": PLENTY | {GPU: 1}}]
    blue = [{"name": name, "budget": {GPU: 8}} for name in "ab"]
    queues = {"red": {"flavors": red, "borrowing_limit": {GPU: 2}}, "blue": {"flavors": blue}}
    declare(queues={name: each | {"cohort": "all"} for name, each in queues.items()})
    enrol(lab, red="red")
    assert "maximum capacity (3)" in leave_waiting(lab, gpu_job("four", "red", 4))
    assert explained(lab, "red", "four")["cause"] == "exceeds_budget"
    start(lab, gpu_job("three", "red", 3))


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_a_configuration_rolls_out_admits_work_and_then_stays_as_it_is(lab, declare, name):
    declare(**CONFIGURATIONS[name])
    enrol(lab, red="red")
    start(lab, gpu_job("work", "red", 1))
    with lab.nothing_written():
        assert not declare(**CONFIGURATIONS[name])["changed"]
        assert not declare(**CONFIGURATIONS[name], quotas_only=True)["changed"]
    assert eventually(lambda: reported(lab, "red")["used"][GPU] == "1")


def test_budgets_keeps_a_cohort_and_a_limit_and_rollout_asks_before_it_removes_them(lab, declare):
    queues = {"red": PLENTY | {GPU: 1}, "blue": team(4)}
    declare(queues=queues)
    enrol(lab, red="red", blue="blue")
    limit_by_hand(lab, "hawk-red")
    lab.kubectl.patch("clusterqueue", "hawk-red", {"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}})
    start(lab, gpu_job("holder", "blue", 4))
    leave_waiting(lab, gpu_job("borrower", "red", 3))
    assert not declare(queues=queues, quotas_only=True)["changed"]
    queues["red"] = queues["red"] | {"cpu": 65}
    assert declare(queues=queues, quotas_only=True)["changed"]

    lost = (f"borrowing limit for {GPU} is 2", "cohortName is all", "withinClusterQueue is LowerPriority")
    declare(*lost, "kueue_confirm_overwrite_quotas", queues=queues)
    declare("Job red/borrower", "kueue_confirm_strand_work", queues=queues, overwrite_quotas=True)

    edited = spec_of(lab, "hawk-red")
    theirs = {"cohort": "all", "borrowing_limit": {GPU: 2}, "preemption": {"withinClusterQueue": "LowerPriority"}}
    declare(queues=queues | {"red": queues["red"] | theirs})
    assert spec_of(lab, "hawk-red") == edited
    declare(queues=queues, strand_work=True)
    assert "cohortName" not in spec_of(lab, "hawk-red")


def test_what_the_inventory_has_no_say_in_is_kept_and_what_it_drops_goes(lab, declare):
    declare(queues={"red": team(1, weight=2)})
    lab.kubectl.patch("clusterqueue", "hawk-red", {"spec": {"flavorFungibility": {"whenCanBorrow": "TryNextFlavor"}}})
    declare("the fairSharing of hawk-red would change", queues={"red": team(1)}, quotas_only=True)
    declare(queues={"red": team(1)})
    spec = spec_of(lab, "hawk-red")
    assert (spec["flavorFungibility"]["whenCanBorrow"], spec.get("fairSharing")) == ("TryNextFlavor", None)
    lab.kubectl.patch("resourceflavor", "hawk-default", {"spec": {"nodeLabels": {"pool": "batch"}}})
    declare("ResourceFlavor hawk-default", "nodeLabels is {pool: batch}", queues={"red": team(1)})


def test_an_adopted_queue_keeps_its_resource_groups(lab, declare):
    lab.kubectl.create(*FLAVORS, queue("hawk-red", *TWO_GROUPS))
    flavors = [{"name": "plain", "budget": ALL}, {"name": "cards", "budget": {"cpu": 0, "memory": 0, GPU: 4}}]
    before = spec_of(lab, "hawk-red")["resourceGroups"]
    adopted = declare(queues={"red": {"flavors": flavors}}, adopt=True)
    assert "keeps its 2 resource groups" in str(adopted["warnings"])
    assert not declare(
        queues={
            "red": {
                "resource_groups": [{"flavors": [flavors[0]]}, {"flavors": [{"name": "cards", "budget": {GPU: 4}}]}]
            }
        }
    )["changed"]
    assert spec_of(lab, "hawk-red")["resourceGroups"] == before
    enrol(lab, red="red")
    start(lab, gpu_job("both", "red", 1))


def test_exported_queues_are_adopted_as_they_are_and_follow_their_manifests(lab, declare, weighted, tmp_path):
    def specs():
        return [spec_of(lab, "theirs"), lab.kubectl.get("localqueue", "main", "old")["spec"]]

    theirs = queue("theirs", *TWO_GROUPS, cohortName="all", preemption=RECLAIM)
    lab.kubectl.create(*FLAVORS, theirs, manifests.namespace("old"), manifests.local_queue("main", "old", "theirs"))
    before, terminal = specs(), Terminal(tmp_path, lab=lab)
    inventory = copy.deepcopy(weighted[1])
    inventory["all"]["hosts"]["staging"] |= {"kueue_namespaces": [{"name": "old", "queue": "theirs"}]}
    terminal.write("teams/hosts.yml", inventory)
    terminal.follow("teams-export")
    exported = yaml.safe_load((tmp_path / "queues.yaml").read_text())
    exported["items"] = [each for each in exported["items"] if not each["metadata"]["name"].startswith("hawk-")]
    terminal.write("queues.yaml", exported)
    terminal.write("teams/host_vars/staging.yml", example("teams-manifests"))
    declare("did not create", "kueue_adopt_queues", manifests=exported)
    for playbook in ("rollout", "enroll", "doctor"):
        terminal.run(f"ansible-playbook -i teams gatehouse.kueue.{playbook}")
    assert specs() == before
    start(lab, gpu_job("work", "old", 4))
    leave_waiting(lab, gpu_job("next", "old", 4))

    def with_queue(*groups, **spec):
        return {
            "manifests": [*FLAVORS, queue("theirs", *groups, **spec), manifests.local_queue("main", "old", "theirs")]
        }

    declare("Job old/next", **with_queue(TWO_GROUPS[0], quotas("cards", gpu=3)))
    lab.ansible.succeeds("queue_hold", name="theirs", state="held")
    declare(**with_queue(*TWO_GROUPS, stopPolicy="None"))
    spec = spec_of(lab, "theirs")
    assert ("cohortName" in spec, spec["preemption"]["reclaimWithinCohort"], spec["stopPolicy"]) == (
        False,
        "Never",
        "Hold",
    )
    limit_by_hand(lab, "theirs")
    assert not declare(**with_queue(*TWO_GROUPS, stopPolicy="None"))["changed"]
    larger = with_queue(TWO_GROUPS[0], quotas("cards", gpu=8), stopPolicy="None")
    declare("borrowing limit for memory in plain is 2", "kueue_manifests", **larger)


def test_what_kueue_would_refuse_or_hang_on_is_refused_first(lab, declare):
    declare("ResourceFlavor plain", "does not exist", manifests=[queue("red", TWO_GROUPS[0])])
    declare("flavourFungibility", manifests=[*FLAVORS, queue("red", *TWO_GROUPS, flavourFungibility={})])
    lab.kubectl.create(written("Cohort", "theirs", parentName="all"))
    declare("all -> theirs -> all", queues={"red": team(1)}, cohorts={"all": {"parent": "theirs"}})
    lab.kubectl("delete", "cohort", "theirs")
    declare(manifests=[*FLAVORS, written("ClusterQueue", "red", resourceGroups=TWO_GROUPS)])
    lab.ansible.fails(
        "enrollment", "does not select red", deployment="staging", namespaces=[{"name": "red", "queue": "red"}]
    )


def test_a_transformations_output_can_be_added_as_status_says(lab, declare):
    declare(queues={"red": PLENTY})
    enrol(lab, red="red")
    job = manifests.job("seated", "red")
    job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"example.org/seat": 1}
    lab.kubectl.create(job)
    assert "cpu_credits" in eventually(lambda: explained(lab, "red", "seated")["why"])
    declare(queues={"red": PLENTY | {"cpu_credits": 10}}, quotas_only=True)
    eventually(lambda: admitted(lab, "red"))


def test_a_namespace_moves_with_its_project_queues(lab, declare):
    declare(queues={"red": team(1), "blue": team(1)})
    for name in ("red", "blue"):
        entries = [{"name": "shared", "queue": name}]
        options = {"namespaces": entries, "projects": {"shared": ["one"]}, "withdraw_unlisted": True}
        lab.ansible.succeeds("deployment", deployment="staging", state="enabled", **options)
        assert [each["spec"]["clusterQueue"] for each in lab.kubectl.items("localqueues", "shared")] == [
            f"hawk-{name}"
        ] * 2


@pytest.mark.parametrize("seed", range(3))
def test_what_a_queue_can_borrow_is_what_kueue_finds(lab, declare, seed):
    def limits(gpus):
        given = {"borrowing_limit": {GPU: rng.randint(0, 4)}, "lending_limit": {GPU: rng.randint(0, gpus)}}
        return {key: value for key, value in given.items() if rng.random() < 0.5}

    rng = random.Random(seed)
    sizes = {name: rng.randint(0, 5) for name in ("red", "blue", "green", "left", "right")}
    queues = {
        name: team(sizes[name], cohort=rng.choice(["left", "right", "top"]), **limits(sizes[name]))
        for name in ("red", "blue", "green")
    }
    cohorts = {name: {GPU: sizes[name], "parent": "top", **limits(sizes[name])} for name in ("left", "right")}
    declare(queues=queues, cohorts=cohorts)
    enrol(lab, **{name: name for name in queues})
    for name in (name for name in queues if reported(lab, name)["available"][GPU] != "0"):
        shapes = {name: [gpu_job("shape", name, 1)]}
        most = lab.ansible.succeeds("budget_info", queues=queues, cohorts=cohorts, shapes=shapes)["shapes"][name][0][
            "fit"
        ]
        assert f"maximum capacity ({most})" in leave_waiting(lab, gpu_job("never", name, most + 1))
    clear_work(lab)
    for name in queues:
        available = int(reported(lab, name)["available"][GPU])
        leave_waiting(lab, gpu_job("too-large", name, available + 1))
        if available:
            start(lab, gpu_job("fits", name, available))
            wait_for_counts(lab, 1, 1, f"hawk-{name}")
