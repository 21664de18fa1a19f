"""The flavors of docs/teams.md, from rollout to uninstall."""

import copy

import pytest
import yaml

from tests.support.ansible import lab_inventory
from tests.support.docs import example
from tests.support.gated import install_crds
from tests.support.incidents import clear_work, wait_for_counts
from tests.support.kubectl import CONTROLLER, eventually
from tests.support.manifests import job, pod_spec
from tests.support.observing import Observer, with_pod
from tests.support.partitions import has_concurrent_admission, provision

CAPACITY = "karpenter.sh/capacity-type"
FLAVORS, PROVISIONING, CONCURRENT = (
    yaml.safe_load(example("flavors")),
    yaml.safe_load(example("provisioning")),
    yaml.safe_load(example("concurrent-admission")),
)
QUEUES = FLAVORS["kueue_queues"] | PROVISIONING["kueue_queues"]
NAMESPACES = [{"name": "team", "role": "runner"}, *PROVISIONING["kueue_namespaces"]]
ELASTIC = CONCURRENT["kueue_queues"]["elastic"]
ROAMING = {
    "flavors": [
        {
            "name": f"rack-{capacity_type}",
            "node_labels": {CAPACITY: capacity_type},
            "topology": ["kubernetes.io/hostname"],
            "tolerations": [{"key": "spot", "operator": "Exists"}],
            "budget": {"cpu": 2, "memory": "8Gi"},
        }
        for capacity_type in ("reserved", "on-demand", "spot")
    ],
    "admission_checks": [{"name": "racks", "provisioning": {"managed_resources": ["cpu"]}}],
    "concurrent_admission": {"mode": "TryPreferredFlavors", "last_acceptable_flavor": "rack-reserved"},
}
RACING = {
    "elastic": ELASTIC,
    "steady": ELASTIC | {"concurrent_admission": {"mode": "RetainFirstAdmission"}},
    "roaming": ROAMING,
}


def inventory(queues=None, namespaces=(), **variables):
    chosen = {"kueue_queues": QUEUES | (queues or {}), "kueue_namespaces": [*NAMESPACES, *namespaces]}
    return lab_inventory(staging=chosen | variables, dev=None)


def declared(lab):
    """The partitions that the cluster has."""
    return QUEUES | (RACING if has_concurrent_admission(lab) else {})


def edited(lab, edit):
    queues = copy.deepcopy(declared(lab))
    edit(queues["runners"]["flavors"])
    return {"deployment": "staging", "queues": queues}


def placement(lab, namespace):
    """The capacity type of the node on which each running Job is."""
    types = {node["metadata"]["name"]: node["metadata"]["labels"][CAPACITY] for node in lab.kubectl.items("nodes")}
    pods = [pod for pod in lab.kubectl.items("pods", namespace) if "deletionTimestamp" not in pod["metadata"]]
    return {pod["metadata"]["labels"]["job-name"]: types.get(pod["spec"].get("nodeName")) for pod in pods}


def lands(lab, work, capacity_type):
    lab.kubectl.create(work)
    name, namespace = work["metadata"]["name"], work["metadata"]["namespace"]
    assert eventually(lambda: placement(lab, namespace).get(name)) == capacity_type


@pytest.fixture(scope="module")
def rollout(bare):
    """The last run. Where Kueue has concurrent admission, a second one adds it."""
    install_crds(bare, "provisioningrequests")
    for node, capacity_type in zip(bare.kubectl.names("nodes"), ("reserved", "on-demand", "spot"), strict=True):
        bare.kubectl("label", "node", node, f"{CAPACITY}={capacity_type}")
    bare.kubectl("taint", "nodes", "--selector", f"{CAPACITY}=spot", "spot:NoSchedule")
    run = bare.ansible.playbook("rollout", inventory=inventory()).succeeded()
    if not has_concurrent_admission(bare):
        return run
    with bare.nothing_written():
        bare.ansible.fails("queues", "ConcurrentAdmission, which is off", deployment="staging", queues=QUEUES | RACING)
    namespaces = [*CONCURRENT["kueue_namespaces"], *({"name": name, "role": name} for name in ("steady", "roaming"))]
    return bare.ansible.playbook("rollout", inventory=inventory(RACING, namespaces)).succeeded()


@pytest.fixture(scope="module")
def lab(bare, rollout):
    return bare


@pytest.fixture
def racing(lab, rollout):
    if not has_concurrent_admission(lab):
        pytest.skip("Concurrent admission needs Kueue 0.18 or newer.")
    return rollout


@pytest.fixture
def full(lab):
    """A Job runs in each flavor of `runners`. `intolerant` waits, although spot has room."""

    def tolerant(name):
        return with_pod(job(name, "team", "2"), tolerations=[{"key": "spot", "operator": "Exists"}])

    lands(lab, tolerant("first"), "reserved")
    lands(lab, job("second", "team", "2"), "on-demand")
    lab.kubectl.create(job("intolerant", "team", "2"))
    lands(lab, tolerant("third"), "spot")
    wait_for_counts(lab, waiting=1, running=3)
    yield
    clear_work(lab)
    lab.ansible.succeeds("queues", deployment="staging", queues=declared(lab))


@pytest.mark.usefixtures("full")
def test_work_fills_the_flavors_in_order_and_takes_spot_only_if_it_tolerates_it(lab):
    assert placement(lab, "team") == {"first": "reserved", "second": "on-demand", "third": "spot"}
    Observer(lab).once("team/intolerant", cause="waiting_for_quota")

    (runners,) = lab.ansible.succeeds("queue_info", query="queues[?partition == 'runners']")["result"]
    used = [(each["name"], each["used"]["cpu"]) for each in runners["flavors"]]
    assert used == [("hawk-reserved", "2"), ("hawk-on-demand", "2"), ("hawk-spot", "2")]


def test_a_shape_that_only_the_sum_of_flavors_would_hold_is_refused(lab):
    lab.ansible.fails("budget_info", "hawk-spot", "taint", shapes={"runners": [pod_spec("3")]}, check_cluster=True)


@pytest.mark.usefixtures("full")
def test_a_repeat_changes_nothing_and_drift_is_repaired(lab):
    with lab.nothing_written():
        lab.ansible.succeeds("queues", deployment="staging", queues=declared(lab))
    lab.kubectl.patch("resourceflavor", "hawk-spot", {"spec": {"nodeTaints": None, "nodeLabels": {"edited": "yes"}}})

    repaired = lab.ansible.succeeds("queues", deployment="staging", queues=declared(lab), overwrite_quotas=True)

    assert repaired["changes"] == ["update ResourceFlavor hawk-spot"]
    assert lab.kubectl.get("resourceflavor", "hawk-spot")["spec"] == {
        "nodeLabels": {CAPACITY: "spot"},
        "nodeTaints": [{"key": "spot", "effect": "NoSchedule"}],
    }


@pytest.mark.usefixtures("full")
def test_changes_that_would_hurt_work_are_refused_before_any_write(lab):
    def move_quota(flavors):
        flavors.append({"name": "new", "budget": flavors[0]["budget"]})
        flavors[0]["budget"] = {"cpu": 0, "memory": 0}

    def shrink(flavors):
        flavors[0]["budget"]["cpu"] = flavors[1]["budget"]["cpu"] = 1

    without_training = {name: queue for name, queue in declared(lab).items() if name != "training"}
    with lab.nothing_written():
        lab.ansible.fails("queues", "holds quota in the flavor spot", **edited(lab, list.pop))
        lab.ansible.fails("queues", "2 of cpu", "kueue_confirm_exceed_budget", **edited(lab, move_quota))
        lab.ansible.fails("queues", "team/intolerant", "kueue_confirm_strand_work", **edited(lab, shrink))
        lab.ansible.fails("queues", "would gain the flavor", quotas_only=True, **edited(lab, move_quota))
        lab.ansible.fails("queues", "LocalQueue training/default", deployment="staging", queues=without_training)


@pytest.mark.usefixtures("full")
def test_raising_one_flavors_budget_admits_the_work_there(lab):
    larger = edited(lab, lambda flavors: flavors[1]["budget"].update(cpu=4))
    assert lab.ansible.succeeds("queues", quotas_only=True, **larger)["changes"] == ["update ClusterQueue hawk-runners"]
    eventually(lambda: placement(lab, "team").get("intolerant") == "on-demand")


def test_a_flavor_that_is_idle_and_no_longer_declared_goes(lab):
    assert "delete ResourceFlavor hawk-spot" in lab.ansible.succeeds("queues", **edited(lab, list.pop))["changes"]
    eventually(lambda: lab.kubectl.get("resourceflavor", "hawk-spot") is None)
    lab.ansible.succeeds("queues", deployment="staging", queues=declared(lab))


def test_a_provisioning_check_holds_work_on_its_flavor_until_the_request_is_provisioned(lab):
    assert lab.kubectl.get("provisioningrequestconfig", "hawk-nodes")["spec"] == {
        "provisioningClassName": "best-effort-atomic-scale-up.autoscaling.x-k8s.io",
        "managedResources": ["cpu"],
        "retryStrategy": {"backoffLimitCount": 2, "backoffBaseSeconds": 30, "backoffMaxSeconds": 600},
    }
    lab.kubectl.create(job("large", "training", "4"))
    Observer(lab).once("training/large", state="queued", cause="admission_check_pending")
    lands(lab, job("small", "training", "1"), "reserved")
    assert "large" not in placement(lab, "training")

    provision(lab, "training")

    assert eventually(lambda: placement(lab, "training").get("large")) == "on-demand"
    clear_work(lab)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"flavors": [{"name": f"f{n}", "budget": {"cpu": 1, "memory": "1Gi"}} for n in range(17)]}, "at most 16"),
        ({"concurrent_admission": {"mode": "TryPreferredFlavors", "last_acceptable_flavor": "spot"}}, "'spot'"),
        (
            {"concurrent_admission": ELASTIC["concurrent_admission"] | {"mode": "RetainFirstAdmission"}},
            "never migrates",
        ),
        ({"gated_jobs": True}, "cannot go with gated_jobs"),
    ],
)
def test_a_constraint_of_concurrent_admission_is_refused_before_any_write(lab, change, words):
    with lab.nothing_written():
        lab.ansible.fails("queues", words, deployment="staging", queues=QUEUES | {"elastic": ELASTIC | change})


def test_a_kueue_that_is_too_old_for_concurrent_admission_is_named(lab):
    words = ("kueue_queues.elastic.concurrent_admission needs Kueue 0.18", "is too old")
    with lab.nothing_written():
        lab.ansible.playbook("rollout", inventory=inventory(RACING, kueue_chart_version="0.17.8")).failed_with(*words)
        if not has_concurrent_admission(lab):
            lab.ansible.fails("queues", *words, deployment="staging", queues=QUEUES | RACING)


def test_both_modes_give_their_policy_and_the_gate_and_cannot_be_changed_in_place(lab, racing):
    def policy(name):
        return lab.kubectl.get("clusterqueue", name)["spec"]["concurrentAdmissionPolicy"]["migration"]

    constraints = {"lastAcceptableFlavorName": "hawk-reserved"}
    assert policy("hawk-elastic") == {"mode": "TryPreferredFlavors", "constraints": constraints}
    assert policy("hawk-steady") == {"mode": "RetainFirstAdmission"}
    assert "ConcurrentAdmission=true" in lab.kubectl("describe", *CONTROLLER)
    assert all(words in " ".join(racing.output.split()) for words in ("3 Workloads", "cost money", "is evicted"))

    plain = {"flavors": ELASTIC["flavors"]}
    for change in ({"steady": ELASTIC}, {"steady": plain}, {"training": ELASTIC}):
        with lab.nothing_written():
            lab.ansible.fails("queues", "cannot change that", deployment="staging", queues=QUEUES | RACING | change)


@pytest.mark.parametrize(("partition", "ends_on"), [("elastic", "reserved"), ("steady", "on-demand")])
def test_a_job_migrates_or_stays_and_is_counted_once(lab, racing, partition, ends_on):
    def counted():
        query = f"queues[?partition == '{partition}'] | [0].[pending, admitted, holder_count]"
        remaining = lab.ansible.succeeds("drain", deployment="staging", check=True)["remaining"]
        return (
            lab.ansible.succeeds("queue_info", detail=True, query=query)["result"],
            sorted(each["name"] for each in remaining),
            sorted(each["id"].partition("/")[2] for each in Observer(lab).jobs()),
        )

    # Whichever variant wins the race, this one can run only on reserved nodes.
    lands(lab, with_pod(job("holder", partition, "2"), nodeSelector={CAPACITY: "reserved"}), "reserved")
    lands(lab, job("mover", partition, "2"), "on-demand")
    assert len(lab.kubectl.names("workloads", partition)) > 2
    assert counted() == ([0, 2, 2], ["holder", "mover"], ["holder", "mover"])

    lab.kubectl("delete", "job", "holder", "--namespace", partition)
    if ends_on == "on-demand":
        # Kueue has seen the free quota once it gives that to later work.
        lands(lab, with_pod(job("later", partition, "2"), nodeSelector={CAPACITY: "reserved"}), "reserved")
        lab.kubectl("delete", "job", "later", "--namespace", partition)

    eventually(lambda: placement(lab, partition) == {"mover": ends_on})
    eventually(lambda: counted() == ([0, 1, 1], ["mover"], ["mover"]))
    clear_work(lab)


@pytest.mark.usefixtures("racing")
def test_with_a_topology_all_variants_ask_for_nodes_the_first_answer_wins_and_the_job_moves_to_reserved(lab):
    def requested():
        names = lab.kubectl.names("provisioningrequests", "roaming")
        return {each for each in ("reserved", "on-demand", "spot") if any(each in name for name in names)}

    def runs_on(capacity_type):
        eventually(lambda: placement(lab, "roaming") == {"mover": capacity_type})
        (pod,) = (each for each in lab.kubectl.items("pods", "roaming") if "deletionTimestamp" not in each["metadata"])
        return pod["spec"]["nodeSelector"]["kubernetes.io/hostname"] == pod["spec"]["nodeName"]

    lab.kubectl.create(job("mover", "roaming", "2"))
    eventually(lambda: requested() == {"reserved", "on-demand", "spot"})
    assert placement(lab, "roaming") == {}

    provision(lab, "roaming", "spot")
    assert runs_on("spot")
    provision(lab, "roaming", "reserved")
    assert runs_on("reserved")
    (only,) = Observer(lab).jobs()
    assert only["admission"]["state"] == "admitted"
    clear_work(lab)


@pytest.mark.spoils_cluster
def test_uninstall_saves_and_removes_the_further_objects(lab):
    lab.ansible.succeeds("deployment", deployment="staging", state="rolled_back")
    run = lab.ansible.playbook("uninstall", inventory=inventory(), kueue_uninstall_confirm="staging").succeeded()

    with open(run.stats["gatehouse_uninstall"]["staging"]["backup_path"]) as backup:
        saved = {(obj["kind"], obj["metadata"]["name"]) for obj in yaml.safe_load_all(backup)}
    assert saved >= {
        ("ClusterQueue", "hawk-training"),
        ("ResourceFlavor", "hawk-spot"),
        ("AdmissionCheck", "hawk-nodes"),
        ("ProvisioningRequestConfig", "hawk-nodes"),
    }
    assert "kueue" not in lab.kubectl("get", "crds")
