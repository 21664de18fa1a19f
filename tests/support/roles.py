"""Service accounts that have one of the shipped roles, bound as docs/inventory.md says, and nothing else."""

import json
from contextlib import contextmanager

from . import manifests
from .ansible import CHECKOUT
from .kubectl import eventually

RBAC = CHECKOUT / "rbac"
_RECORDS = "gatehouse-kueue"
_CLUSTER_WIDE = {
    "owner": ["read-only", "owner"],
    "non-owner": ["read-only", "non-owner"],
    "submitter": ["submitter"],
    "read-only": ["read-only"],
    "janitor": ["janitor"],
}
_IN_RECORDS = ("non-owner", "read-only")
_IN_RELEASES = ("non-owner", "submitter", "janitor")


def kubeconfig_for(cluster, role, *deployments):
    kubectl = cluster.kubectl
    kubectl.apply(RBAC)
    kubeconfig = cluster.kubeconfig_of(role)
    for name in _CLUSTER_WIDE[role]:
        kubectl.create(manifests.binding(f"{role}-{name}", f"gatehouse-kueue-{name}", role))
    bindings = [("records", _RECORDS)] * (role in _IN_RECORDS)
    bindings += [("releases", deployment) for deployment in deployments if role in _IN_RELEASES]
    for part, namespace in bindings:
        if not kubectl.get("namespace", namespace):
            kubectl.create(manifests.namespace(namespace))
        kubectl.create(manifests.binding(role, f"gatehouse-kueue-{role}-{part}", role, namespace))
    return kubeconfig


@contextmanager
def outdated_roles(cluster, account, verb, resource):
    """Take a resource, as `plural.group`, out of the account's roles, as if they were an earlier release's.

    Leaving applies rbac/ again, which is what a refusal advises.
    """
    kubectl, plural = cluster.kubectl, resource.partition(".")[0]
    may = ("auth", "can-i", verb, resource, f"--as=system:serviceaccount:default:{account}")
    for name in _CLUSTER_WIDE[account]:
        role = kubectl.get("clusterrole", f"gatehouse-kueue-{name}")
        for rule in role["rules"]:
            if plural in rule.get("resources", ()):
                rule["resources"] = [each for each in rule["resources"] if each != plural] or ["nothing"]
        kubectl("replace", "-f", "-", stdin=json.dumps(role))
    eventually(lambda: kubectl.attempt(*may).returncode != 0)
    try:
        yield
    finally:
        kubectl.apply(RBAC)
        eventually(lambda: kubectl.attempt(*may).returncode == 0)
