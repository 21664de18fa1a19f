"""budget_info against a real API server and a real Kueue. The tests that need no Kueue come first."""

import json
import random
import subprocess
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base import resources as kinds
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import read_amounts, total
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import ClusterError
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import condition_of, dig, has_condition
from ansible_collections.gatehouse.kueue.plugins.module_utils._boundary.task import CONNECTION_OPTIONS
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Cluster, Writer
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import DEPLOYMENT, JOB, POD, STATEFUL_SET
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.records import (
    InstalledController,
    PublishedQueues,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.store import update_cluster_record

from lab.waiting import wait_until
from tests.support.charts import delete_visibility_api
from tests.support.isolation import stage
from tests.support.kubectl import eventually

GPU = "nvidia.com/gpu"
SMALL = {"runners": {"cpu": 4, "memory": "8Gi"}, "sandboxes": {"cpu": 4, "memory": "8Gi"}}
AMPLE = {"cpu": "5k", "memory": "9Ti", "ephemeral-storage": "9Ti", "pods": "900", GPU: "900", "a.io/credit": "90k"}
# Kueue gives the default request to a container with a limit of 1Gi too, and so never admits some generated shapes.
CONTAINER_DEFAULTS = {
    "type": "Container",
    "default": {"cpu": 2, "memory": "2Gi"},
    "defaultRequest": {"cpu": "20m", "memory": "1100Mi"},
}
NODE_POOL = kinds.Resource("karpenter.sh/v1", "NodePool", "nodepools", namespaced=False)
RESOURCE_OF_KIND = {each.kind: each for each in (POD, JOB, STATEFUL_SET, DEPLOYMENT)}
KUEUE_CONFIGURATION = {
    "apiVersion": "config.kueue.x-k8s.io/v1beta2",
    "kind": "Configuration",
    "clientConnection": {"qps": 300, "burst": 500},
    "integrations": {"frameworks": ["batch/job", "pod", "deployment", "statefulset"]},
    "resources": {
        "excludeResourcePrefixes": ["free.io/"],
        "transformations": [{"input": "a.io/seat", "strategy": "Replace", "outputs": {"a.io/credit": "2500m"}}],
    },
}


@pytest.fixture(scope="module")
def cluster(bare):
    return Cluster(dict.fromkeys(CONNECTION_OPTIONS) | {"kubeconfig": str(bare.lab.kubeconfig), "request_timeout": 30})


@pytest.fixture
def create_for_now(cluster):
    with ExitStack() as stack:
        yield lambda resource, obj: stack.callback(cluster.delete, resource, cluster.create(resource, obj))


@stage
def kueue(bare, cluster, tmp_path_factory):
    """Kueue with resource settings of its own, and two published queues."""
    values = tmp_path_factory.mktemp("kueue") / "values.yaml"
    values.write_text(json.dumps({"managerConfig": {"controllerManagerConfigYaml": yaml.dump(KUEUE_CONFIGURATION)}}))
    options = ["--namespace=kueue-system", "--create-namespace", f"--values={values}"]
    command = ["helm", "install", "kueue", bare.env["KUEUE_LAB_CHART_REF"], *options]
    subprocess.run(command, env=bare.env, check=True, stdout=subprocess.DEVNULL)
    delete_visibility_api(bare.kubectl)

    def create_flavor():
        with suppress(ClusterError):
            return cluster.create(kinds.RESOURCE_FLAVOR, {"metadata": {"name": "any"}}, attempts=1)

    eventually(create_flavor)
    create_queue(cluster, "ample", AMPLE)
    create_queue(cluster, "small", SMALL["sandboxes"])
    controller = InstalledController("kueue-system", bare.env["KUEUE_LAB_CHART_VERSION"], 1, "", [])
    published_queues = PublishedQueues("hawk", "any", {"runners": "ample", "sandboxes": "small"}, {})
    update_cluster_record(
        Writer(cluster, check_mode=False),
        lambda record: replace(record, controller=controller, published_queues=published_queues),
    )


def budget_info(bare, **options):
    return bare.ansible.module("budget_info", **{"check_cluster": True} | options)


def pod(limits, **spec):
    return {"containers": [{"name": "main", "image": "none", "resources": {"limits": limits}}], **spec}


def manifest(kind, namespace, name, spec, **counts):
    metadata = {"name": name, "namespace": namespace, "labels": {"shape": name}}
    if kind == "Job":
        spec = {"template": {"spec": spec | {"restartPolicy": "Never"}}, **counts}
    elif kind != "Pod":
        template = {"metadata": {"labels": {"shape": name}}, "spec": spec}
        spec = {"template": template, "selector": {"matchLabels": {"shape": name}}, **counts}
    return {"kind": kind, "metadata": metadata, "spec": spec}


def create_queue(cluster, name, budget):
    flavor = {"name": "any", "resources": [{"name": key, "nominalQuota": value} for key, value in budget.items()]}
    spec = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": list(budget), "flavors": [flavor]}]}
    cluster.create(kinds.CLUSTER_QUEUE, {"metadata": {"name": name}, "spec": spec})


def create_namespace(cluster, name, *, queue=None, labels=None, limits=None):
    cluster.create(kinds.NAMESPACE, {"metadata": {"name": name, "labels": labels}})
    if limits:
        cluster.create(kinds.LIMIT_RANGE, {"metadata": {"name": "a", "namespace": name}, "spec": {"limits": limits}})
    if queue:
        local_queue = {"metadata": {"name": "main", "namespace": name}, "spec": {"clusterQueue": queue}}
        cluster.create(kinds.LOCAL_QUEUE, local_queue)
    account = kinds.Resource("v1", "ServiceAccount", "serviceaccounts", namespaced=True)
    wait_until(lambda: cluster.get(account, "default", name), f"the service account of {name}")


def submit(cluster, shape):
    labels = shape["metadata"]["labels"] | {"kueue.x-k8s.io/queue-name": "main"}
    cluster.create(RESOURCE_OF_KIND[shape["kind"]], shape | {"metadata": shape["metadata"] | {"labels": labels}})


def judged_workloads(cluster, namespace, expected):
    """The Workloads of a namespace by shape name, once Kueue has admitted or turned down that many."""

    def judged():
        return [each for each in cluster.list(kinds.WORKLOAD, namespace) if condition_of(each, "QuotaReserved")]

    eventually(lambda: len(judged()) == expected)
    by_shape = {}
    for workload in judged():
        by_shape.setdefault(workload["metadata"]["name"].split("-")[1], []).append(workload)
    return by_shape


def reserved_by(workloads):
    admissions = [dig(workload, "status", "admission", default={}) for workload in workloads]
    assignments = [each for admission in admissions for each in admission.get("podSetAssignments", ())]
    reserved = total(read_amounts(each["resourceUsage"]) for each in assignments)
    return {name: amount for name, amount in reserved.items() if amount}


def findings(result):
    return [(each["check"], each["severity"], each["partition"], each["resource"]) for each in result["capacity"]]


def test_without_check_cluster_it_needs_no_client(bare, tmp_path):
    (tmp_path / "kubernetes.py").write_text("raise ImportError")
    without_package = {"PYTHONPATH": f"{tmp_path}:{bare.env['PYTHONPATH']}"}
    options = {"queues": SMALL, "shapes": {"runners": [pod({"cpu": 0.5, "memory": "3072Mi"})]}, "env": without_package}

    result = budget_info(bare, check_cluster=False, **options)

    assert "pip install kubernetes" in budget_info(bare, **options)["msg"]
    assert result["queues"]["runners"] == {"cpu": "4", "memory": "8Gi"}
    assert result["shapes"] == {
        "runners": [
            {
                "name": None,
                "pods": 1,
                "requests": {"cpu": "500m", "memory": "3Gi"},
                "uncovered": [],
                "fit": 2,
                "limited_by": "memory",
            }
        ]
    }


def test_the_faults_of_all_options_come_together_under_the_callers_names(bare):
    options = {
        "queues": SMALL | {"runners": {"memory": "x"}},
        "shapes": {"runners": [1]},
        "account_limits": {"gpus": "x"},
    }
    result = budget_info(bare, check_cluster=False, propose={}, variable_prefix="kueue_", **options)

    assert [fault.split(":")[0] for fault in result["faults"]] == [
        "kueue_queues.runners.memory",
        "kueue_shapes.runners[0]",
        "kueue_account_limits.gpus",
        "kueue_propose",
    ]


def test_more_than_16_mib_of_shapes_is_refused(bare):
    shapes = {"runners": [pod({"cpu": 1}, hostname="x" * 2**20)] * 17}
    assert budget_info(bare, queues=SMALL, shapes=shapes)["msg"].startswith("shapes is over 16 MiB")


def test_it_runs_under_ansible_on_a_cluster_without_kueue(bare):
    shapes = {"sandboxes": [pod({"cpu": 1}, runtimeClassName="gvisor")]}
    arguments = json.dumps({"check_cluster": True, "queues": SMALL, "shapes": shapes})
    command = ["ansible", "localhost", "--check", "--module-name=gatehouse.kueue.budget_info", f"--args={arguments}"]
    output = subprocess.check_output(command, env=bare.env, stdin=subprocess.DEVNULL, text=True)
    result = json.loads(output.partition("=>")[2])

    assert result["shapes"]["sandboxes"][0]["requests"] == {"cpu": "1050m", "memory": "64Mi"}
    assert (result["changed"], result["capacity"]) == (False, [])
    assert any("no Karpenter" in line for line in result["unchecked"])


def test_it_fails_the_shapes_that_the_scheduler_cannot_place(bare, cluster):
    specs = {
        "fits": pod({"cpu": 16}),
        "large": pod({"cpu": 17}),
        "overhead": pod({"cpu": 16}, runtimeClassName="gvisor"),
        "arm": pod({"cpu": 1}, nodeSelector={"kubernetes.io/arch": "arm64"}),
    }
    shapes = [manifest("Pod", "default", name, spec) for name, spec in specs.items()]

    result = budget_info(bare, queues=SMALL | {"runners": {"cpu": 20, "memory": "1Gi"}}, shapes={"runners": shapes})

    def scheduling(name):
        return condition_of(cluster.get(POD, name, "default"), "PodScheduled").get("status")

    for shape in shapes:
        cluster.create(POD, shape)
    wait_until(lambda: all(map(scheduling, specs)), "the scheduler")
    unschedulable = [name for name in specs if scheduling(name) == "False"]
    assert [name for name in specs if f"({name}) can never run" in result["msg"]] == unschedulable
    assert unschedulable == ["large", "overhead", "arm"]
    bare.kubectl("delete", "pods", "--all")


def test_budgets_above_the_nodes_and_the_account_only_warn(bare):
    result = budget_info(
        bare,
        queues=SMALL | {"sandboxes": {"cpu": 49, "memory": "8Gi"}},
        shapes={"sandboxes": [pod({"cpu": "100m"})]},
        account_limits={"vcpus": 50, "subnet_addresses": 250},
    )

    assert "failed" not in result
    assert findings(result) == [
        ("nodes", "warning", "sandboxes", "cpu"),
        ("account", "warning", None, "cpu"),
        ("account", "warning", None, "pods"),
    ]
    assert len(result["warnings"]) == 3


def test_under_the_cluster_autoscaler_a_shape_that_fits_no_node_is_unchecked(bare, create_for_now):
    create_for_now(kinds.CONFIG_MAP, {"metadata": {"name": "cluster-autoscaler-status", "namespace": "kube-system"}})
    shapes = {"runners": [pod({"cpu": 1}, nodeSelector={"group": "scaled-to-zero"})]}

    result = budget_info(bare, queues=SMALL, shapes=shapes)

    assert "failed" not in result
    assert any(line.startswith("shapes.runners[0] fits no present node") for line in result["unchecked"])
    assert "node_autoscaler: true" in budget_info(bare, queues=SMALL, shapes=shapes, node_autoscaler=False)["msg"]


def test_node_pools_add_to_the_supply_within_their_limits_and_requirements(bare, cluster, create_for_now):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "group": NODE_POOL.group,
        "scope": "Cluster",
        "names": {"kind": NODE_POOL.kind, "plural": NODE_POOL.plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    create_for_now(kinds.CRD, {"metadata": {"name": "nodepools.karpenter.sh"}, "spec": definition})
    wait_until(lambda: cluster.serves(NODE_POOL), "the NodePool API")
    requirements = [{"key": "karpenter.k8s.aws/instance-cpu", "operator": "In", "values": ["16", "32"]}]
    spec = {"limits": {"cpu": 100, "memory": "400Gi"}, "template": {"spec": {"requirements": requirements}}}
    create_for_now(NODE_POOL, {"metadata": {"name": "batch"}, "spec": spec})

    queues = SMALL | {"runners": {"cpu": 101, "memory": "8Gi"}}
    result = budget_info(bare, queues=queues, shapes={"runners": [pod({"cpu": 30}), pod({"cpu": 40})]})

    assert findings(result) == [("karpenter", "error", "runners", None), ("karpenter", "warning", "runners", "cpu")]
    assert result["msg"].startswith("shapes.runners[1] can never run: NodePool batch allows no instance")


def test_a_forbidden_read_fails_and_is_not_taken_for_an_empty_cluster(bare, create_for_now):
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}
    create_for_now(kinds.CLUSTER_ROLE, {"metadata": {"name": "no-nodes"}, "rules": [rule]})
    binding = {"roleRef": {"kind": "ClusterRole", "name": "no-nodes"}, "subjects": [{"kind": "User", "name": "guest"}]}
    create_for_now(kinds.CLUSTER_ROLE_BINDING, {"metadata": {"name": "no-nodes"}, **binding})

    result = budget_info(bare, queues=SMALL, impersonate_user="guest")

    assert result["failed"]
    assert "list nodes" in result["msg"] or "list nodepools" in result["msg"]  # An earlier test's API may linger.


def random_resources(rng, choices):
    resources = {"requests": {}, "limits": {}}
    for name, (request, limit) in choices.items():
        for section in rng.choice([(), ("requests",), ("limits",), ("requests", "limits")]):
            resources[section][name] = rng.choice(request if section == "requests" else limit)
    return resources


def random_container(rng, name):
    choices = {
        "cpu": (["0", "1500u", "250m", "0.7"], ["1", "1250m"]),
        "memory": (["100M", "0.1Gi", "129e6"], ["1Gi", "1.5G"]),
        "ephemeral-storage": (["10Mi"], ["1G"]),
    }
    resources = random_resources(rng, choices)
    resources["limits"] |= {name: rng.randint(1, 3) for name in (GPU, "a.io/seat", "free.io/x") if rng.random() < 0.15}
    return {"name": name, "image": "none", "resources": resources}


def random_shape(rng, namespace, name):
    kind, counts = rng.choice(
        [
            ("Pod", {}),
            ("Job", {"parallelism": rng.randint(1, 3), "completions": rng.choice([None, 2])}),
            ("StatefulSet", {"replicas": rng.randint(1, 3)}),
            ("Deployment", {"replicas": 2}),
        ]
    )
    spec = {
        "containers": [random_container(rng, f"app{index}") for index in range(rng.randint(1, 2))],
        "initContainers": [
            random_container(rng, f"init{index}") | rng.choice([{}, {"restartPolicy": "Always"}])
            for index in range(rng.randint(0, 3))
        ],
        "runtimeClassName": rng.choice([None, "gvisor"]),
        "schedulerName": "none",  # Leaves the nodes free for other tests.
    }
    # Kubernetes refuses a Pod whose containers gain default requests after their sum became its pod-level request.
    if rng.random() < 0.5 and (namespace == "plain" or kind in ("Job", "StatefulSet")):
        spec["resources"] = random_resources(rng, {"cpu": (["11"], ["12"]), "memory": (["11Gi"], ["12Gi"])})
    return manifest(kind, namespace, name, spec, **counts)


@pytest.mark.usefixtures("kueue")
@pytest.mark.parametrize(("namespace", "limits"), [("plain", None), ("defaulted", [CONTAINER_DEFAULTS])])
def test_it_charges_what_kueue_charges(bare, cluster, namespace, limits):
    rng = random.Random(namespace)
    shapes = [random_shape(rng, namespace, f"s{number}") for number in range(30)]
    create_namespace(cluster, namespace, queue="ample", limits=limits)
    for shape in shapes:
        submit(cluster, shape)

    result = budget_info(bare, shapes={"runners": shapes})

    one_per_pod = sum(shape["spec"]["replicas"] if shape["kind"] == "Deployment" else 1 for shape in shapes)
    workloads = judged_workloads(cluster, namespace, one_per_pod)
    assert result["queues"]["runners"] == AMPLE
    for shape, charged in zip(shapes, result["shapes"]["runners"], strict=True):
        predicted = read_amounts(charged["requests"]) if charged["fit"] else {}
        assert predicted == reserved_by(workloads[charged["name"]]), shape
    assert sum(charged["fit"] > 0 for charged in result["shapes"]["runners"]) >= 20


@pytest.mark.usefixtures("kueue")
def test_it_fails_the_shapes_that_kueue_never_admits(bare, cluster):
    limits = [{"type": "Container", "default": {"cpu": 2}, "max": {"cpu": 3}}]
    create_namespace(cluster, "bounded", queue="small", limits=limits)
    above_default_limit = {"containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": 3}}}]}
    shapes = [
        manifest("Job", "bounded", "wide", pod({"cpu": 3}), parallelism=3),
        manifest("Job", "bounded", "uncovered", pod({"ephemeral-storage": "1Gi"})),
        manifest("Job", "bounded", "maximum", pod({"cpu": "3500m"})),
        manifest("Job", "bounded", "inverted", above_default_limit),
        manifest("Job", "bounded", "fine", pod({"cpu": 3})),
    ]

    result = budget_info(bare, queues={}, shapes={"sandboxes": shapes})

    for shape in shapes:
        submit(cluster, shape)
    workloads = judged_workloads(cluster, "bounded", len(shapes))
    admitted = {name: has_condition(workload, "Admitted") for name, (workload,) in workloads.items()}
    assert {each["name"]: each["fit"] > 0 for each in result["shapes"]["sandboxes"]} == admitted
    assert [name for name in admitted if f"({name}) can never be admitted" not in result["msg"]] == ["fine"]
    assert "above its limit of 2. Set the request and the limit yourself: a LimitRange in bounded" in result["msg"]


@pytest.mark.usefixtures("kueue")
def test_proposed_budgets_admit_what_runs_now_and_no_more(bare, cluster):
    running = {
        "runners": [pod({"cpu": "1500m", "memory": "1Gi"})] * 2,
        "sandboxes": [pod({"cpu": "950m", "memory": "960Mi"}, runtimeClassName="gvisor")] * 3,
    }

    def running_pods(partition):
        return len([*cluster.list(POD, f"now-{partition}", fields="status.phase=Running")])

    for partition, specs in running.items():  # Both have a sandbox's label, which the pattern below overrides for one.
        create_namespace(cluster, f"now-{partition}", labels={"app.kubernetes.io/component": "sandbox"})
        for index, spec in enumerate(specs):
            cluster.create(POD, manifest("Pod", f"now-{partition}", f"p{index}", spec))
    cluster.create(POD, manifest("Pod", "now-runners", "unschedulable", pod({"cpu": 99})))
    wait_until(lambda: sum(map(running_pods, running)) == 5, "the Pods to run", timeout=20)

    result = budget_info(bare, propose={"namespaces": {"runners": ["now-r*"]}, "headroom_percent": 0})

    for partition, specs in running.items():
        create_queue(cluster, partition, result["proposed_queues"][partition])
        create_namespace(cluster, f"next-{partition}", queue=partition)
        for index, spec in enumerate([*specs, specs[0]]):
            submit(cluster, manifest("Job", f"next-{partition}", f"j{index}", spec))
        workloads = judged_workloads(cluster, f"next-{partition}", len(specs) + 1)
        assert sum(has_condition(workload, "Admitted") for (workload,) in workloads.values()) == len(specs)


@pytest.mark.usefixtures("kueue")
def test_a_published_queue_that_is_gone_is_an_error(bare, cluster):
    def publish(queue):
        published_queues = PublishedQueues("hawk", "any", {"runners": "ample", "sandboxes": queue}, {})
        update_cluster_record(
            Writer(cluster, check_mode=False), lambda old: replace(old, published_queues=published_queues)
        )

    publish("deleted")
    result = budget_info(bare)
    publish("small")

    assert "ClusterQueue deleted, which does not exist" in result["msg"]
