"""The canary, sizing and the capacity check, on a cluster with the policies and nodes of managed platforms."""

import json
from contextlib import contextmanager

import pytest

from tests.support import manifests
from tests.support.api_proxy import ApiProxy
from tests.support.kubectl import eventually

ADMISSION = "admissionregistration.k8s.io/v1"
GPU = "nvidia.com/gpu"

# OpenShift's restricted-v2 takes only users from a range that it gives each namespace, which no manifest can know.
NO_FIXED_USER = """
    ([object.spec.?securityContext.?runAsUser] + object.spec.containers.map(each, each.?securityContext.?runAsUser))
    .all(user, !user.hasValue())
"""
# Some of the keys that GKE Autopilot lists when it refuses a node selector.
ONLY_KNOWN_SELECTORS = """
    object.spec.?nodeSelector.orValue({}).all(key, key in [
        'cloud.google.com/compute-class', 'cloud.google.com/gke-spot', 'kubernetes.io/arch', 'kubernetes.io/os',
        'topology.kubernetes.io/region', 'topology.kubernetes.io/zone'])
"""
FIXED_USER = {"securityContext": {"runAsUser": 1}}


class Restricted(ApiProxy):
    """Labels each new namespace, so that the API server enforces the restricted Pod Security level in it."""

    def forward(self, exchange):
        body = json.loads(exchange.body) if exchange.body.startswith(b"{") else {}
        if body.get("kind") == "Namespace":
            body["metadata"].setdefault("labels", {})["pod-security.kubernetes.io/enforce"] = "restricted"
            exchange.body = json.dumps(body).encode()
        return super().forward(exchange)


@contextmanager
def for_now(cluster, *objects):
    cluster.kubectl.create(*objects)
    try:
        yield
    finally:
        cluster.kubectl("delete", "--filename", "-", stdin="\n".join(map(json.dumps, objects)))


@contextmanager
def pod_policy(cluster, name, expression, refused, *, spares_the_admin=False):
    """Enforced on every Pod but Kueue's own. A Pod with the fields in `refused` shows when it is in force."""
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}
    spared = "request.namespace == 'kueue-system'"
    if spares_the_admin:
        spared += " || (request.userInfo.username == 'lab-admin' && request.name != 'witness')"
    rule = {"expression": f"{spared} || {expression}", "message": f"refused by {name}"}
    specs = {
        "ValidatingAdmissionPolicy": {"matchConstraints": {"resourceRules": [pods]}, "validations": [rule]},
        "ValidatingAdmissionPolicyBinding": {"policyName": name, "validationActions": ["Deny"]},
    }
    witness = manifests.pod("witness", "default")
    witness["spec"] |= refused

    def refuses():
        return (
            name in cluster.kubectl.attempt("create", "--dry-run=server", "-f", "-", stdin=json.dumps(witness)).stderr
        )

    objects = [{"apiVersion": ADMISSION, "kind": k, "metadata": {"name": name}, "spec": s} for k, s in specs.items()]
    with for_now(cluster, *objects):
        eventually(refuses)
        yield
    eventually(lambda: not refuses())


@contextmanager
def api(cluster, group, kind, plural):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    with for_now(cluster, definition | {"metadata": {"name": f"{plural}.{group}"}}):
        eventually(lambda: plural in cluster.kubectl.attempt("get", "--raw", f"/apis/{group}/v1").stdout)
        yield


def test_sizing_and_its_canary_pass_under_all_the_policies_at_once(installed):
    backlog = {"jobs": 1, "pods": 2, "namespaces": 2, "hold_seconds": 0, "healthy_seconds": 0, "timeout": 90}
    variables = {f"kueue_sizing_{name}": value for name, value in backlog.items()} | {"kueue_canary_timeout": 60}
    with (
        pod_policy(installed, "no-fixed-user", NO_FIXED_USER, FIXED_USER),
        pod_policy(installed, "known-selectors", ONLY_KNOWN_SELECTORS, {"nodeSelector": {"team": "ml"}}),
        Restricted(installed.lab.kubeconfig) as proxy,
    ):
        run = installed.ansible.playbook("sizing", kueue_kubeconfig=proxy.kubeconfig, **variables).succeeded()

    result = run.stats["gatehouse_sizing"]["staging"]
    assert set(result["steps"].values()) == {"passed"}
    assert (result["checks"]["sandbox"], result["checks"]["unschedulable"]) == ("passed", "passed")


def test_the_canary_passes_where_only_an_administrator_may_fix_the_user(installed):
    with (
        api(installed, "security.openshift.io", "SecurityContextConstraints", "securitycontextconstraints"),
        pod_policy(installed, "restricted-v2", NO_FIXED_USER, FIXED_USER, spares_the_admin=True),
    ):
        result = installed.ansible.succeeds("canary", deployment="staging", timeout=60)
    assert (result["checks"]["scan"], result["checks"]["sandbox"]) == ("passed", "passed")


def test_a_canary_pod_that_is_refused_says_why(installed):
    with Restricted(installed.lab.kubeconfig) as proxy:
        options = {"deployment": "staging", "kubeconfig": proxy.kubeconfig, "pod": {"hostPID": True}, "timeout": 10}
        installed.ansible.fails("canary", "scan check", 'PodSecurity "restricted', "kueue_canary_pod", **options)


@pytest.fixture
def judge(enrolled):
    """What the capacity check says of a Pod, and what status says once Kueue has admitted it."""
    kubectl, ansible = enrolled.kubectl, enrolled.ansible
    budgets = {"runners": {"cpu": 4, "memory": "8Gi", GPU: 1}, "sandboxes": {"cpu": 4, "memory": "8Gi"}}
    ansible.succeeds("queues", deployment="staging", queues=budgets)
    ansible.succeeds("deployment", deployment="staging", state="enabled", namespaces=[{"name": "ml", "role": "runner"}])

    def both(*, gpus=0, **placement):
        job = manifests.job("work", "ml")
        spec = job["spec"]["template"]["spec"]
        spec |= placement
        spec["containers"][0]["resources"]["limits"] = {GPU: gpus} if gpus else {}
        check = ansible.module("budget_info", queues=budgets, shapes={"runners": [spec]}, check_cluster=True)

        def is_settled():
            pods = kubectl.items("pods", "ml")
            said = {(each["type"], each["status"]) for pod in pods for each in pod["status"].get("conditions", ())}
            return said & {("Ready", "True"), ("PodScheduled", "False")}

        with for_now(enrolled, job):
            eventually(is_settled)
            faults = ansible.succeeds("queue_info", detail=True, query="queues[].faults[]")["result"]
        eventually(lambda: not kubectl.items("pods", "ml"))
        return [each for each in check["capacity"] if each["resource"] is None], json.dumps(faults) if faults else None

    return both


def test_a_gpu_taint_is_a_warning_whose_advice_works(enrolled, judge):
    node = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "gpu"},
        "spec": {"taints": [{"key": GPU, "effect": "NoSchedule"}]},
        "status": {key: {"cpu": "8", "memory": "32Gi", "pods": "10", GPU: "1"} for key in ("capacity", "allocatable")},
    }
    with for_now(enrolled, node):
        (warning,), fault = judge(gpus=1)
        assert warning["severity"] == "warning"
        assert f"give it the toleration {{key: {GPU}, operator: Exists}}" in warning["message"]
        # The lab does not run the plugin. Status reads the Pod that was made, and so can be sure.
        assert f"has the taint {GPU}:NoSchedule" in fault

        assert judge(gpus=1, tolerations=[{"key": GPU, "operator": "Exists"}]) == ([], None)


def test_the_check_and_status_agree_on_the_labels_that_karpenter_knows(enrolled, judge):
    node_class = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
    pool = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "main"}}
    with api(enrolled, "karpenter.sh", "NodePool", "nodepools"):
        enrolled.kubectl.create(pool | {"spec": {"template": {"spec": {"nodeClassRef": node_class}}}})

        (error,), fault = judge(nodeSelector={"eks.amazonaws.com/nodegroup": "batch"})
        assert error["severity"] == "error"
        assert "Karpenter does not know that label" in error["message"]
        assert "Karpenter does not know that label" in fault

        assert judge(nodeSelector={"karpenter.k8s.aws/instance-family": "m7i"}) == ([], None)
