"""Service accounts that have one of the shipped roles, bound as docs/inventory.md says, and nothing else."""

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
    kubectl, account = cluster.kubectl, f"--serviceaccount=default:{role}"
    kubectl("apply", "--filename", folder)
    kubeconfig = cluster.kubeconfig_of(role)
    for name in _CLUSTER_WIDE[role]:
        kubectl("create", "clusterrolebinding", f"{role}-{name}", f"--clusterrole=gatehouse-kueue-{name}", account)
    bindings = [("records", _RECORDS)] * (role in _IN_RECORDS)
    bindings += [("releases", deployment) for deployment in deployments if role in _IN_RELEASES]
    for part, namespace in bindings:
        if not kubectl.get("namespace", namespace):
            kubectl("create", "namespace", namespace)
        cluster_role = f"--clusterrole=gatehouse-kueue-{role}-{part}"
        kubectl("create", "rolebinding", role, "--namespace", namespace, cluster_role, account)
    return kubeconfig
