"""Scenes and probes for switching admission on and off. The API server and Kueue are the judges."""

import json
import re
import shlex

from tests.support import manifests
from tests.support.kubectl import eventually

WEBHOOKS = "mutatingwebhookconfigurations,validatingwebhookconfigurations"
# Where the account `non-owner` can store a switch: in its ClusterRole, or only listed in Kueue's webhooks.
PLACES = ("role", "webhooks")
_POLICY = "no-switch-roles"


def is_queued(cluster, namespace):
    """Whether Kueue would take a new Job there that names no queue."""
    return cluster.kubectl.dry_run(manifests.job("probe", namespace))["spec"]["suspend"]


def standing(*names, **more):
    return [{"name": name, "role": "runner", **more} for name in names]


def switch_on(cluster, deployment, namespaces, **options):
    return cluster.ansible.succeeds(
        "deployment", deployment=deployment, state="enabled", namespaces=namespaces, **options
    )


def roll_back(cluster, deployment, **options):
    return cluster.ansible.succeeds("deployment", deployment=deployment, state="rolled_back", **options)["rollback_id"]


def store_switches_in(cluster, place):
    """For `webhooks`, a policy of the cluster denies the account `non-owner` every write of a ClusterRole."""
    kubectl, account = cluster.kubectl, "system:serviceaccount:default:non-owner"
    kubectl("delete", "validatingadmissionpolicies,validatingadmissionpolicybindings", _POLICY, "--ignore-not-found")
    if place == "webhooks":
        rule = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["clusterroles"], "operations": ["*"]}
        validation = {"expression": f"request.userInfo.username != '{account}'", "reason": "Forbidden"}
        policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]}
        binding = {"policyName": _POLICY, "validationActions": ["Deny"]}
        named = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": _POLICY}}
        kubectl.create(
            named | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
            named | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
        )
    probe = ("create", "clusterrole", "probe", "--verb=list", "--resource=pods", "--dry-run=server", f"--as={account}")
    eventually(lambda: (_POLICY in kubectl.attempt(*probe).stderr) == (place == "webhooks"))


def webhook_versions(cluster):
    return [each["metadata"]["resourceVersion"] for each in cluster.kubectl.items(WEBHOOKS)]


def strip_conditions(cluster):
    """As `helm upgrade --force-replace` does."""
    configurations = cluster.kubectl.items(WEBHOOKS)
    for hook in (hook for each in configurations for hook in each["webhooks"]):
        hook["matchConditions"] = [each for each in hook.get("matchConditions", []) if "gatehouse" not in each["name"]]
    cluster.kubectl("replace", "--validate=false", "-f", "-", stdin="\n".join(map(json.dumps, configurations)))


def big_service(kind, name, namespace):
    """Its Pod is larger than the whole budget, so it runs only outside the quota."""
    service = manifests.service(kind, name, namespace)
    service["spec"]["template"]["spec"] = manifests.pod_spec("6")
    return service


def live_pods(cluster, namespace, selector):
    pods = cluster.kubectl.items("pods", namespace, selector)
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def next_pod_is_kueues(cluster, namespace, app):
    """Delete a service's Pods, and tell whether Kueue took the replacement. If it did not, that Pod must run."""

    def pods():
        return live_pods(cluster, namespace, f"app={app}")

    eventually(pods)
    cluster.kubectl.delete_pods(namespace, f"app={app}")
    pod, *_ = eventually(pods)
    if manifests.QUEUE in pod["metadata"]["labels"] or pod["spec"].get("schedulingGates"):
        return True
    eventually(lambda: any(each["status"]["phase"] == "Running" for each in pods()))
    return False


def follow(cluster, advice, **options):
    """Run the first playbook command in a message, as it is written."""
    name, arguments = re.search(r"ansible-playbook gatehouse\.kueue\.(\w+)([^;]*)", advice).groups()
    return cluster.ansible.playbook(name, *shlex.split(arguments), **options).succeeded()


def doctors_findings(cluster, deployment, **options):
    report = cluster.ansible.playbook("doctor", "--limit", deployment, **options).stats["gatehouse_doctor"][deployment]
    return [{each["code"]: each for each in report[key]} for key in ("faults", "warnings")]
