"""The truth about work of any kind in any queue, under a Kueue to which nothing was ever rolled out."""

import json

import pytest
import yaml

from tests.support import manifests
from tests.support.ansible import CHECKOUT, lab_inventory
from tests.support.charts import delete_visibility_api
from tests.support.docs import example
from tests.support.gated import install_crds
from tests.support.incidents import clear_work, wait_for_counts, wait_until_running, wait_until_turned_down
from tests.support.installations import shell
from tests.support.kinds import work_of
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY, QUEUE
from tests.support.teams import explained, queue, quotas, written

INVENTORY = lab_inventory({"kueue_admission_enabled": False}, staging=None, dev={})
MAIN = {QUEUE: "main"}
RACK, DEVICE = "example.org/rack", "example.org/device"
LONG_AGO = "2001-01-01T00:00:00Z"
KINDS = "jobs,statefulsets,deployments,jobsets,rayjobs,rayclusters"


@pytest.fixture(scope="module")
def theirs(bare):
    """The queue `shared` has 4 CPUs and 2 devices, for the namespace `team`."""
    install_crds(bare, "jobsets", "rayjobs", "rayclusters")
    frameworks = [
        "batch/job",
        "pod",
        "deployment",
        "statefulset",
        "jobset.x-k8s.io/jobset",
        "ray.io/rayjob",
        "ray.io/raycluster",
    ]
    gate = {17: "DynamicResourceAllocation", 18: None}.get(bare.kueue_minor, "DisableWaitForPodsReady")
    configuration = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "health": {"healthProbeBindAddress": ":8081"},
        "metrics": {"bindAddress": ":8443"},
        "webhook": {"port": 9443},
        "integrations": {"frameworks": frameworks},
        "resources": {"deviceClassMappings": [{"name": DEVICE, "deviceClassNames": ["mapped"]}]},
    }
    values = bare.folder / "values.json"
    gates = {"featureGates": [{"name": gate, "enabled": True}] if gate else []}
    managers = {"controllerManagerConfigYaml": yaml.safe_dump(configuration)}
    values.write_text(json.dumps({"managerConfig": managers, "controllerManager": gates}))
    bare.helm(
        "install", "kueue", bare.env["KUEUE_LAB_CHART_REF"], "-n", "kueue-system", "--create-namespace", "-f", values
    )
    delete_visibility_api(bare.kubectl)
    flavor = json.dumps(written("ResourceFlavor", "plain"))
    eventually(lambda: not bare.kubectl.attempt("create", "-f", "-", stdin=flavor).returncode)
    shared = queue("shared", quotas("plain", cpu=4, memory="8Gi", **{DEVICE: 2}))
    bare.kubectl.create(shared, manifests.namespace("team"), manifests.local_queue("main", "team", "shared"))
    return bare


@pytest.fixture
def lab(theirs):
    yield theirs
    clear_work(theirs, KINDS)


@pytest.fixture(scope="module")
def researcher(theirs):
    kubeconfig = theirs.kubeconfig_of("researcher")
    theirs.kubectl.apply(CHECKOUT / "rbac" / "researcher.yaml")
    binding = ("--clusterrole=gatehouse-kueue-researcher", "--serviceaccount=default:researcher")
    theirs.kubectl("create", "rolebinding", "researcher", "--namespace", "team", *binding)
    return kubeconfig


def job(name, cpu="100m", labels=MAIN, in_namespace="team", **pod):
    made = manifests.job(name, in_namespace, cpu, labels)
    made["spec"]["template"]["spec"] |= pod
    return made


def fill(lab):
    lab.kubectl.create(job("holder", "4"))
    wait_until_running(lab, "holder", "team")


def play(lab, name, **variables):
    return lab.ansible.playbook(name, inventory=INVENTORY, **variables)


def status(lab, **variables):
    return play(lab, "status", **variables).succeeded().stats["gatehouse_status"]["dev"]


def faults(lab):
    return {each["code"]: each for each in play(lab, "doctor").stats["gatehouse_doctor"]["dev"]["faults"]}


def with_cause(lab, name, cause, in_namespace="team", fault=None):
    def found():
        admission = explained(lab, in_namespace, name) or {}
        return admission.get("cause") == cause and fault in (None, admission["fault"]) and admission

    return eventually(found, seconds=30)


def patch_status(lab, kind, name, **status):
    patch = json.dumps({"status": status})
    lab.kubectl("patch", kind, name, "--namespace", "team", "--subresource=status", "--type=merge", "-p", patch)


def test_status_and_doctor_show_their_queue_and_what_runs_outside_it(lab):
    fill(lab)
    lab.kubectl.create(job("next"), job("large", "5"), job("free", "2", {}))
    wait_for_counts(lab, 2, 1, "shared")
    wait_until_running(lab, "free", "team")

    report = status(lab)
    (shared,) = report["queues"]
    assert shared["causes"] == {"waiting_for_quota": 1, "exceeds_budget": 1}
    assert "raise the quota of shared, with whoever runs it" in shared["faults"][0]["next"]
    assert DEVICE in shared["not_understood"][0]
    assert [(each["kind"], each["name"], each["requests"]["cpu"]) for each in report["outside_quota"]] == [
        ("Job", "free", "2")
    ]
    assert [*faults(lab)] == ["exceeds_budget"]
    assert play(lab, "doctor").code != 0
    assert "exceeds_budget" in play(lab, "doctor", kueue_doctor_fail_on="installation").succeeded().output


def test_one_broken_queue_hides_nothing_else_and_is_for_the_operator(lab):
    lab.kubectl.create(queue("broken", quotas("absent", cpu=1)))
    eventually(lambda: "status" in lab.kubectl.get("clusterqueue", "broken"))
    assert {each["name"]: each["active"] for each in status(lab)["queues"]} == {"broken": False, "shared": True}
    play(lab, "doctor", kueue_doctor_fail_on="installation").failed_with("cluster_queue_inactive")
    lab.kubectl("delete", "clusterqueue", "broken")


@pytest.mark.parametrize("kind", ["Job", "Pod", "Group", "StatefulSet", "Deployment", "JobSet", "RayJob", "RayCluster"])
def test_work_of_any_kind_is_found_by_its_name_also_by_a_researcher(lab, researcher, kind):
    fill(lab)
    lab.kubectl.create(*work_of(kind, "team", 1000, MAIN))
    wait_for_counts(lab, 1, 1, "shared")
    assert "has 0 of 4 free" in with_cause(lab, "work", "waiting_for_quota")["why"]
    assert "insufficient unused" in eventually(lambda: explained(lab, "team", "work", kubeconfig=researcher)["why"])


def test_a_deployments_workload_is_found_when_it_is_labelled_as_by_kueue_0_20(lab):
    fill(lab)
    lab.kubectl.create(*work_of("Deployment", "team", 1000, MAIN))
    wait_for_counts(lab, 1, 1, "shared")
    labels = {"kueue.x-k8s.io/job-uid": lab.kubectl.get("deployment", "work", "team")["metadata"]["uid"]}
    (name,) = (name for name in lab.kubectl.names("workloads", "team") if name.startswith("pod-work"))
    lab.kubectl.patch("workload", name, {"metadata": {"labels": labels}}, "team")
    assert "has 0 of 4 free" in with_cause(lab, "work", "waiting_for_quota")["why"]


def test_a_researcher_gets_the_causes_that_the_operator_gets(lab, researcher):
    fill(lab)
    gpu = job("gpu")
    gpu["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": 1}}
    jobs = [job("large", "5"), gpu, job("lost", labels={QUEUE: "mian"}), *(job(f"sweep-{n}") for n in range(3))]
    lab.kubectl.create(*jobs)
    wait_until_turned_down(lab, "large", "team")
    wait_for_counts(lab, 5, 1, "shared")
    ids = [f"team/{name}" for name in ("holder", *(each["metadata"]["name"] for each in jobs))]

    def causes(**options):
        return [each["admission"]["cause"] for each in status(lab, kueue_job_ids=ids, **options)["jobs"]]

    expected = [None, "exceeds_budget", "resource_not_covered", "local_queue_missing", *["waiting_for_quota"] * 3]
    assert (causes(), causes(kueue_kubeconfig=researcher)) == (expected, expected)
    command = example("researcher-status").removeprefix("$ ").replace("vision/train", "team/large")
    output = shell(command, lab.env | {"KUBECONFIG": researcher}, lab.folder)
    assert all(words in output for words in ("exceeds_budget", "Not seen", "the cluster's queues"))
    assert "Admission:" not in output + shell(command, lab.env, lab.folder)


def test_work_without_a_workload_is_listed(lab):
    first, second = work_of("Group", "team", 200, MAIN)
    for pod in (first, second):
        pod["metadata"]["annotations"]["kueue.x-k8s.io/pod-group-total-count"] = "3"
    unknown = MAIN | {PRIORITY: "absent"}
    lab.kubectl.create(
        first, second, manifests.pod("lone", "team", unknown), manifests.service("Deployment", "api", "team", unknown)
    )
    for name, cause in {
        "work": "pod_group_incomplete",
        "lone": "priority_class_missing",
        "api": "priority_class_missing",
    }.items():
        with_cause(lab, name, cause)
    assert status(lab)["queues"][0]["causes"] == {"pod_group_incomplete": 2, "priority_class_missing": 2}
    assert faults(lab).keys() == {"pod_group_incomplete", "priority_class_missing"}


@pytest.mark.parametrize(("refuser", "words"), [("quota", "exceeded quota"), ("security", "violates PodSecurity")])
def test_admitted_work_whose_pods_are_refused_is_a_fault(lab, refuser, words):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"} if refuser == "security" else {}
    metadata = {"name": "one", "namespace": refuser}
    lab.kubectl.create(manifests.namespace(refuser, labels), manifests.local_queue("main", refuser, "shared"))
    lab.kubectl.create(
        {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": {"pods": 1}}}
    )
    eventually(lambda: lab.kubectl.get("resourcequota", "one", refuser)["status"])
    refused = job("refused", "2", in_namespace=refuser)
    refused["spec"] |= {"parallelism": 2, "completions": 2}
    lab.kubectl.create(refused)
    wait_for_counts(lab, 0, 1, "shared")
    lab.kubectl.create(job("behind"))
    wait_for_counts(lab, 1, 1, "shared")

    assert words in with_cause(lab, "refused", "admitted_not_starting", refuser, fault=True)["why"]
    what = faults(lab)["admitted_not_starting"]["what"]
    assert all(each in what for each in (words, "holds 4 cpu, 128Mi memory of shared", "such as Job team/behind"))
    drain = play(lab, "drain", kueue_drain_scope="cluster", kueue_drain_timeout=0)
    assert "let it finish" not in drain.failed_with(words, f"ids: [{refuser}/refused]").output
    lab.kubectl("delete", "job", "refused", "--namespace", refuser)
    wait_until_running(lab, "behind", "team")


def test_a_failed_pod_group_gives_its_quota_back_as_advised(lab):
    group = work_of("Group", "team", 4000, MAIN)
    for pod in group:
        pod["metadata"]["annotations"]["lab.gatehouse/fails-after"] = "0s"
    lab.kubectl.create(*group)
    eventually(lambda: [pod["status"]["phase"] for pod in lab.kubectl.items("pods", "team")] == ["Failed"] * 2)
    found = with_cause(lab, "work", "admitted_not_starting", fault=True)
    assert "exited with code 1" in found["why"]
    assert [*faults(lab)] == ["admitted_not_starting"]
    shell(found["command"], lab.env)
    wait_for_counts(lab, 0, 0, "shared")


def test_a_start_and_a_node_have_their_time_and_no_more(lab):
    node = lab.kubectl.items("nodes")[0]["metadata"]["name"]
    on_it = {"nodeSelector": {"kubernetes.io/hostname": node}}
    lab.kubectl.create(job("outside", "15", {}, **on_it))
    wait_until_running(lab, "outside", "team")
    lab.kubectl.create(
        job("unplaced", "2", **on_it), job("unqueued", "2", {}, **on_it), *work_of("JobSet", "team", 100, MAIN)
    )
    with_cause(lab, "unplaced", "admitted_unschedulable", fault=False)
    with_cause(lab, "work", "admitted_not_starting", fault=False)
    assert faults(lab) == {}
    assert (
        "Insufficient cpu"
        in play(lab, "status", kueue_job_ids="team/unqueued").output.partition(
            "TASK [gatehouse.kueue.status : Report]"
        )[2]
    )

    (pod,) = lab.kubectl.items("pods", "team", "job-name=unplaced")
    (workload,) = (each for each in lab.kubectl.items("workloads") if each["metadata"]["name"].startswith("jobset"))
    for obj in (pod, workload):
        aged = [each | {"lastTransitionTime": LONG_AGO} for each in obj["status"]["conditions"]]
        patch_status(lab, "pod" if obj is pod else "workload", obj["metadata"]["name"], conditions=aged)
    found = faults(lab)
    assert "Insufficient cpu" in found["admitted_unschedulable"]["what"]
    assert "It has no Pod. Check that the controller of JobSet runs" in found["admitted_not_starting"]["what"]


def test_a_claim_is_charged_if_its_class_is_mapped_and_otherwise_refused_in_kueues_words(lab):
    def resource(kind, name, spec):
        metadata = {"name": name} | ({} if kind == "DeviceClass" or kind == "ResourceSlice" else {"namespace": "team"})
        return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec}

    pool = {"name": "all", "generation": 1, "resourceSliceCount": 1}
    lab.kubectl.create(
        resource(
            "ResourceSlice",
            "all",
            {"driver": "example.org", "allNodes": True, "pool": pool, "devices": [{"name": "one"}]},
        )
    )
    for name in ("mapped", "unmapped"):
        claim = {"spec": {"devices": {"requests": [{"name": "device", "exactly": {"deviceClassName": name}}]}}}
        lab.kubectl.create(resource("DeviceClass", name, {}), resource("ResourceClaimTemplate", name, claim))
    lab.kubectl.create(job("mapped", resourceClaims=[{"name": "device", "resourceClaimTemplateName": "mapped"}]))
    wait_until_running(lab, "mapped", "team")
    wait_for_counts(lab, 0, 1, "shared")
    assert status(lab)["queues"][0]["used"][DEVICE] == "1"
    assert faults(lab) == {}

    lab.kubectl.create(job("unmapped", resourceClaims=[{"name": "device", "resourceClaimTemplateName": "unmapped"}]))
    assert "DeviceClass unmapped is not mapped" in with_cause(lab, "unmapped", "inadmissible", fault=True)["why"]
    assert [*faults(lab)] == ["inadmissible"]


def test_a_topology_that_can_never_hold_the_work_is_a_fault(lab):
    def racked(name, pods):
        made = job(name, "8", {QUEUE: "racked"})
        made["spec"] |= {"parallelism": pods, "completions": pods}
        made["spec"]["template"]["metadata"] = {"annotations": {"kueue.x-k8s.io/podset-required-topology": RACK}}
        return made

    levels = [{"nodeLabel": RACK}, {"nodeLabel": "kubernetes.io/hostname"}]
    objects = [
        written("Topology", "racks", levels=levels),
        written("ResourceFlavor", "racked", nodeLabels={"kubernetes.io/os": "linux"}, topologyName="racks"),
        queue("racked", quotas("racked", cpu=100, memory="100Gi")),
    ]

    def review(pods, *refusal):
        check = lab.ansible.fails if refusal else lab.ansible.succeeds
        check(
            "budget_info", *refusal, manifests=objects, shapes={"racked": [racked("shape", pods)]}, check_cluster=True
        )

    lab.kubectl.create(*objects, manifests.local_queue("racked", "team", "racked"), racked("two", 2))
    assert f"no node with the label {RACK}" in with_cause(lab, "two", "exceeds_topology", fault=True)["why"]
    review(2, f"no node with the label {RACK}")
    for number, node in enumerate(lab.kubectl.names("nodes")):
        lab.kubectl("label", "node", node, f"{RACK}={number}")
    wait_until_running(lab, "two", "team")
    review(2)

    lab.kubectl("delete", "job", "two", "--namespace", "team")
    lab.kubectl.create(racked("three", 3))
    eventually(lambda: "only 2 out of 3" in (explained(lab, "team", "three")["message"] or ""))
    assert "room for 2 of its 3 Pods" in with_cause(lab, "three", "exceeds_topology", fault=True)["why"]
    review(3, "room for 2 of its 3 Pods")
    clear_work(lab)
    lab.kubectl("delete", "clusterqueue", "racked")


def test_a_class_that_kueue_would_not_take_is_refused_at_once(lab):
    def raise_it(name, *words):
        with lab.nothing_written():
            lab.ansible.fails("workload_priority", *words, job_id=f"team/{name}", priority_class="urgent")
        assert lab.ansible.succeeds("workload_priority", job_id=f"team/{name}", priority=7)["priority"] == 7

    pods_class = {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": "pods"},
        "value": 5,
    }
    lab.kubectl.create(pods_class, manifests.kueue_object("WorkloadPriorityClass", "urgent", value=9))
    fill(lab)
    lab.kubectl.create(job("classed", priorityClassName="pods"))
    wait_until_turned_down(lab, "classed", "team")
    raise_it("classed", "its Pods' PriorityClass pods")
    raise_it("holder", "holds quota and has no class")
