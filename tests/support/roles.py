"""Service accounts that have one of the shipped roles, bound as docs/inventory.md says, and nothing else."""

from . import manifests
from .ansible import CHECKOUT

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


def kubeconfig_for(cluster, role, *deployments, folder=CHECKOUT / "rbac"):
    kubectl = cluster.kubectl
    kubectl.apply(folder)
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
