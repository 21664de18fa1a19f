"""Status, drain and doctor on further partitions: flavors, topologies, checks, projects, other kinds and variants."""

import pytest

from tests.support.incidents import clear_work, stall, wait_behind_a_holder
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE, job, pod, pod_spec
from tests.support.observing import Observer, Reader, with_pod
from tests.support.partitions import has_concurrent_admission, provision
from tests.support.specs import BUDGETS

POOL, RACK = "example.org/pool", "example.org/rack"
SPOT = {"key": "spot", "effect": "NoSchedule"}
NODES = {"name": "nodes", "flavors": ["rented"], "provisioning": {}}


def flavor(name, cpu, **more):
    return {"name": name, "budget": {"cpu": cpu, "memory": "8Gi"}, **more}


RESERVED = flavor("reserved", 2, node_labels={POOL: "reserved"})
PARTITIONS = {
    "mixed": {"flavors": [RESERVED, flavor("spot", 4, node_labels={POOL: "spot"}, node_taints=[SPOT])]},
    "racks": {"flavors": [flavor("racked", 100, node_labels={POOL: "reserved"}, topology=[RACK])]},
    "burst": {"flavors": [flavor("rented", 4)], "admission_checks": [NODES]},
    "projects": {"cpu": 4, "memory": "8Gi", "gated_jobs": True},
}
RACING = {
    "flavors": [flavor("rented", 2), RESERVED],
    "admission_checks": [NODES],
    "concurrent_admission": {"mode": "TryPreferredFlavors"},
}


@pytest.fixture(scope="module")
def inventory(bare):
    partitions = PARTITIONS | ({"racing": RACING} if has_concurrent_admission(bare) else {})
    return {
        "queues": BUDGETS | partitions,
        "namespaces": [{"name": name, "role": name} for name in partitions],
        "projects": {"projects": ["vision", "speech"]},
        "integrations": ["Job", "Pod", "StatefulSet", "JobSet", "RayCluster", "TrainJob"],
    }


@pytest.fixture(scope="module")
def shared(bare, inventory):
    bare.kubectl("create", "--validate=false", "-f", str(bare.lab.integration_crds))
    for node, pool in zip(bare.kubectl.names("nodes"), ("reserved", "spot", "other"), strict=True):
        bare.kubectl("label", "node", node, f"{POOL}={pool}", f"{RACK}={node}")
    variables = {f"kueue_{name}": value for name, value in inventory.items()}
    bare.ansible.playbook("rollout", "--limit", "staging", kueue_rollout_stage="install", **variables).succeeded()
    enrol(bare, inventory)
    return bare


def enrol(lab, inventory):
    standing = {key: inventory[key] for key in ("namespaces", "projects")}
    lab.ansible.succeeds("deployment", deployment="staging", state="enabled", **standing)


@pytest.fixture
def lab(shared):
    yield shared
    clear_work(shared, "rayclusters,trainjobs,jobsets,jobs")


@pytest.fixture(scope="module")
def ask(shared, inventory):
    return Observer(shared, **inventory)


@pytest.fixture(scope="module")
def reader(shared):
    """Everything here is asked with the shipped read-only role."""
    return Reader(shared)


def causes(reader, partition):
    """Of each piece of work that waits."""
    query = f"queues[?partition == '{partition}'] | [0].oldest"
    return {each["name"]: each for each in reader.ask("queue_info", detail=True, query=query)[0]["result"]}


def drain(reader, in_namespace):
    """The state of each piece of work there, and the findings. In check mode a stalled queue shows as a change."""
    result, _ = reader.ask("drain", deployment="staging", check=True)
    assert not result["changed"]
    left = [(each["name"], each["state"]) for each in result["remaining"] if each["namespace"] == in_namespace]
    assert len(left) == len(dict(left))
    return dict(left), {each["code"]: each for each in result["findings"]}


def wait_for(lab, partition, **counts):
    wanted = {f"{name}Workloads": count for name, count in counts.items()}
    eventually(lambda: wanted.items() <= lab.kubectl.get("clusterqueue", f"hawk-{partition}")["status"].items())


def test_free_quota_counts_only_in_a_flavor_that_suits_the_work(lab, ask, reader):
    tolerant = {"tolerations": [{"key": "spot", "operator": "Exists"}]}
    lab.kubectl.create(job("filler", "mixed", "2"))
    wait_for(lab, "mixed", admitted=1)
    lab.kubectl.create(
        job("waits", "mixed", "1"),
        job("large", "mixed", "3"),
        with_pod(job("huge", "mixed", "5"), **tolerant),
        with_pod(job("picky", "mixed"), nodeSelector={POOL: "spot"}),
        with_pod(job("tolerant", "mixed", "3"), **tolerant),
    )
    wait_for(lab, "mixed", pending=4, admitted=2)

    found = causes(reader, "mixed")
    assert {name: each["cause"] for name, each in found.items()} == {
        "waits": "waiting_for_quota",
        "large": "exceeds_budget",
        "huge": "exceeds_budget",
        "picky": "no_matching_flavor",
    }
    assert found["waits"]["why"] == (
        "It needs 1 of cpu, and flavor hawk-reserved of hawk-mixed has 0 of 2 free; "
        "hawk-spot has the taint spot:NoSchedule."
    )
    ask.once("mixed/tolerant", state="admitted", flavors=["hawk-spot"])
    assert drain(reader, "mixed")[0] == {
        "filler": "running",
        "tolerant": "running",
        "waits": "waiting_for_quota",
        "picky": "no_matching_flavor",
        "large": "exceeds_budget",
        "huge": "exceeds_budget",
    }


def test_a_stall_in_a_further_partition_is_named_and_woken(lab, ask):
    wait_behind_a_holder(lab, job("overlooked", "mixed", "1"), "2", "hawk-mixed")
    ask.once("mixed/overlooked", cause="waiting_for_quota", reason=ask.pending_reason())
    stall(lab, "mixed", "hawk-mixed")

    assert "hawk-admission-role=mixed" in ask.once("mixed/overlooked", cause="queue_stalled")["command"]
    assert lab.ansible.module("drain", deployment="staging", timeout=0)["changes"] == ["update ClusterQueue hawk-mixed"]
    wait_for(lab, "mixed", pending=0, admitted=1)


def test_work_that_no_rack_holds_is_no_stall(lab, ask, reader):
    def in_one(level, name, count):
        work = job(name, "racks", "10")
        work["spec"] |= {"parallelism": count}
        work["spec"]["template"]["metadata"] = {"annotations": {"kueue.x-k8s.io/podset-required-topology": level}}
        return work

    lab.kubectl.create(in_one(RACK, "wide", 2), in_one("example.org/hall", "elsewhere", 1), job("any", "racks"))
    wait_for(lab, "racks", pending=2, admitted=1)

    wide = ask.once("racks/wide", cause="exceeds_topology", reason=ask.pending_reason("TopologyPlacementFailed"))
    assert "room for 1 of its 2 Pods" in wide["why"]
    assert "only 1 out of 2" in wide["message"]
    assert "has no topology level example.org/hall" in ask.once("racks/elsewhere", cause="no_matching_flavor")["why"]
    assert drain(reader, "racks")[0] == {
        "any": "running",
        "wide": "exceeds_topology",
        "elsewhere": "no_matching_flavor",
    }


def test_a_provisioning_check_is_named_with_where_to_look(lab, ask, reader):
    lab.kubectl.create(job("renter", "burst"))
    wait_for(lab, "burst", reserving=1)

    found = ask.once("burst/renter", state="queued", cause="admission_check_pending")
    assert [(each["name"], each["state"]) for each in found["checks"]] == [("hawk-nodes", "Pending")]
    assert found["command"].startswith("kubectl get provisioningrequests --namespace burst --context lab ")
    assert causes(reader, "burst")["renter"]["flavors"] == ["hawk-rented"]
    assert drain(reader, "burst")[0] == {"renter": "admission_check_pending"}
    provision(lab, "burst")
    ask.once("burst/renter", state="admitted", cause=None, checks=[])


def test_a_gated_job_is_told_the_call_that_lets_it_start(lab, ask, reader):
    def dispatch(name, **options):
        definition = job(name, "projects")
        lab.ansible.succeeds("gated_job", namespace="projects", project="vision", definition=definition, **options)

    dispatch("gated", state="gated")
    dispatch("held", state="open", held=True)
    lab.kubectl.create(job("unapproved", "projects", labels={QUEUE: "ma-speech"}))
    wait_for(lab, "projects", reserving=1)

    found = causes(reader, "projects")
    assert {name: (each["cause"], each["fault"]) for name, each in found.items()} == {
        "gated": ("gated", True),
        "held": ("held", True),
        "unapproved": ("admission_check_pending", True),
    }
    states, findings = drain(reader, "projects")
    assert states == {"gated": "gated", "held": "held", "unapproved": "admission_check_pending"}
    assert {code: each["fault"] for code, each in ask.doctor().items()} == {
        each["cause"]: False for each in found.values()
    }
    for name in ("gated", "held"):
        assert found[name]["command"] in findings[states[name]]["next"]
        ask.follow(found[name]["command"])
    eventually(lambda: lab.kubectl.running_jobs("projects") == {"gated", "held"})


def made_by(lab, maker, obj):
    """Create it as the maker's controller would. None runs here."""
    live = lab.kubectl.get(maker["kind"].lower(), maker["metadata"]["name"], "mixed")
    reference = {key: live[key] for key in ("apiVersion", "kind")} | {"controller": True}
    obj["metadata"]["ownerReferences"] = [reference | {key: live["metadata"][key] for key in ("name", "uid")}]
    lab.kubectl.create(obj)
    return obj


def custom(api_version, kind, name, spec, labels=None):
    metadata = {"name": name, "namespace": "mixed", "labels": labels or {}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def test_a_ray_cluster_and_a_train_job_stand_for_all_that_they_make(lab, ask, reader):
    trainer, queued = "trainer.kubeflow.org/v1alpha1", {QUEUE: "default"}
    head = {"headGroupSpec": {"rayStartParams": {}, "template": {"spec": pod_spec()}}}
    nodes = {"replicatedJobs": [{"name": "node", "template": {"spec": job("node", "mixed")["spec"]}}]}
    ray = custom("ray.io/v1", "RayCluster", "ray", head, queued)
    train = custom(trainer, "TrainJob", "train", {"runtimeRef": {"name": "torch", "kind": "TrainingRuntime"}}, queued)
    classless = custom("ray.io/v1", "RayCluster", "classless", head, queued | {PRIORITY: "nope"})
    runtime = custom(trainer, "TrainingRuntime", "torch", {"template": {"spec": nodes}})
    lab.kubectl.create(runtime)
    lab.kubectl.create(ray, train, classless)
    wait_for(lab, "mixed", admitted=2)
    made_by(lab, ray, pod("ray-head", "mixed", {"ray.io/cluster": "ray"}))
    job_set = made_by(lab, train, custom("jobset.x-k8s.io/v1alpha2", "JobSet", "train", nodes))
    node = job("train-node-0", "mixed")
    node["spec"]["template"]["metadata"] = {"labels": {"jobset.sigs.k8s.io/jobset-name": "train"}}
    made_by(lab, job_set, node)

    summaries = {
        "mixed/classless": "Pending (priority_class_missing)",
        "mixed/ray": "Running",
        "mixed/train": "Running",
    }
    eventually(lambda: {each["id"]: each["summary"] for each in ask.jobs(kubeconfig=reader.kubeconfig)} == summaries)
    assert [*ask.doctor()] == ["priority_class_missing"]
    states, findings = drain(reader, "mixed")
    assert states == {"ray": "running", "train": "running", "classless": "priority_class_missing"}
    assert "ids: [mixed/classless, mixed/ray]" in findings["service"]["next"]
    assert findings["running"]["what"] == "Running: TrainJob mixed/train."


def test_variants_are_counted_once_although_kueue_counts_each(lab, ask, reader, inventory):
    if "racing" not in inventory["queues"]:
        pytest.skip("Concurrent admission needs Kueue 0.18 or newer.")

    def counted():
        query = "queues[?partition == 'racing'] | [0].[pending, reserving, admitted]"
        cheap, detailed = (
            reader.ask("queue_info", detail=detail, query=query)[0]["result"] for detail in (False, True)
        )
        remains = lab.ansible.succeeds("deployment_info", deployment="staging", remains=True)["remains"]
        assert (cheap, [remains["waiting"], remains["running"]]) == (detailed, detailed[:2])
        return cheap

    # One job runs in the second flavor, and holds quota in the first too while that is provisioned.
    lab.kubectl.create(job("runs", "racing", "2"))
    wait_for(lab, "racing", reserving=2, admitted=1)
    lab.kubectl.create(job("waits", "racing", "2"))
    wait_for(lab, "racing", pending=2)
    assert counted() == [1, 1, 1]
    assert drain(reader, "racing")[0] == {"runs": "running", "waits": "waiting_for_quota"}
    clear_work(lab)

    # Its parent shows nothing of what this one holds, and there is room for it twice.
    lab.kubectl.create(with_pod(job("checked", "racing", "1"), nodeSelector={POOL: "other"}))
    wait_for(lab, "racing", reserving=1, admitted=0)
    ask.once("racing/checked", cause="admission_check_pending", flavors=["hawk-rented"])
    assert counted() == [0, 1, 0]
    assert drain(reader, "racing")[0] == {"checked": "admission_check_pending"}


@pytest.fixture
def repaired_afterwards(lab, ask, inventory):
    yield
    lab.kubectl.patch("clusterqueue", "hawk-burst", {"spec": {"stopPolicy": "None"}})
    lab.ansible.succeeds("queues", deployment="staging", queues=inventory["queues"])
    enrol(lab, inventory)
    eventually(lambda: not ask.doctor())


@pytest.mark.usefixtures("repaired_afterwards")
def test_the_doctor_sees_drift_and_faults_in_the_further_objects(lab, ask, inventory):
    assert ask.doctor() == {}
    larger = {"mixed": {"flavors": [RESERVED | flavor("reserved", 3), PARTITIONS["mixed"]["flavors"][1]]}}
    assert (
        "kueue.budgets --limit staging -e kueue_context="
        in ask.doctor(queues=inventory["queues"] | larger)["drift"]["next"]
    )

    lab.kubectl("delete", "provisioningrequestconfig", "hawk-nodes")
    lab.kubectl("delete", "localqueue", "ma-speech", "--namespace", "projects")
    lab.kubectl.patch("resourceflavor", "hawk-spot", {"spec": {"nodeTaints": None}})
    lab.kubectl.patch("clusterqueue", "hawk-burst", {"spec": {"stopPolicy": "Hold"}})
    eventually(lambda: "inactive AdmissionCheck" in str(lab.kubectl.get("clusterqueue", "hawk-burst")["status"]))
    found = ask.doctor(queues=inventory["queues"] | {"later": BUDGETS["runners"]})

    assert found.keys() == {"drift", "queue_held", "cluster_queue_inactive"}
    for words in (
        "ProvisioningRequestConfig hawk-nodes is missing",
        "ResourceFlavor hawk-spot differs",
        "the queue later is missing",
        "the project queue projects/ma-speech is missing",
    ):
        assert words in found["drift"]["what"]
    assert "AdmissionCheck hawk-nodes says:" in found["cluster_queue_inactive"]["what"]
    assert "kueue_rollout_stage=install" in found["cluster_queue_inactive"]["next"]
