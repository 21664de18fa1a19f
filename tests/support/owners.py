"""Owners of kinds that Kueue does not know. The test plays their operator."""

import subprocess

from . import manifests
from .kubectl import eventually

API = "operators.example/v1"


def install_unknown_kinds(cluster, *kinds, group="operators.example"):
    cluster.kubectl.create(*(manifests.operator_crd(kind, group) for kind in kinds))
    cluster.kubectl.wait_for_crds()


def create_owner(cluster, kind, name, namespace, owner=None):
    obj = {"apiVersion": API, "kind": kind, "metadata": {"name": name, "namespace": namespace}}
    cluster.kubectl.create(manifests.owned_by(obj, owner) if owner else obj)
    return cluster.kubectl.get(f"{kind.lower()}s.operators.example", name, namespace)


def pod_of(owner, name, cpu="6"):
    """A Pod with the label `app`. By default it is larger than the whole budget."""
    metadata = owner["metadata"]
    pod = manifests.pod(name, metadata["namespace"], {"app": metadata["name"]}) | {"spec": manifests.pod_spec(cpu)}
    return manifests.owned_by(pod, owner)


def passes(cluster, pod):
    """Whether the Pod would start without Kueue."""
    return not cluster.kubectl.dry_run(pod)["spec"].get("schedulingGates")


def run_printed(cluster, step, after):
    """Run the kubectl commands that follow some words in a printed step, as they are written."""
    command = step.partition(after)[2].partition(" ; or ")[0]
    assert command.startswith("kubectl "), step
    subprocess.run(["sh", "-ec", command], env=cluster.env, check=True, timeout=180)


def runs_outside_kueue(cluster, namespace, app):
    """Wait until the service has only running Pods that Kueue does not know."""

    def states():
        pods = cluster.kubectl.items("pods", namespace, f"app={app}")
        return {(pod["status"]["phase"], manifests.QUEUE in pod["metadata"]["labels"]) for pod in pods}

    return eventually(lambda: states() == {("Running", False)})
