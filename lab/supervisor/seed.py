"""What a new cluster holds: nodes, what sandboxes need, and a place for Pod metrics."""

import yaml

from lab.supervisor.api import Api, Json
from lab.supervisor.control_plane import MANIFESTS
from lab.supervisor.ports import LOOPBACK
from lab.waiting import wait_until

NODE_NAMES = ("node-1", "node-2", "node-3")
NODE_RESOURCES = {"cpu": "16", "memory": "64Gi", "ephemeral-storage": "200Gi", "pods": "250"}
COLLECTIONS = {
    "RuntimeClass": "/apis/node.k8s.io/v1/runtimeclasses",
    "CustomResourceDefinition": "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
}


def seed(api: Api) -> None:
    """Create the objects, and return when the namespace `default` can take a Pod."""
    for file in ("sandbox-prerequisites.yaml", "pod-metrics.yaml"):
        for manifest in yaml.safe_load_all((MANIFESTS / file).read_text()):
            api.create(COLLECTIONS[manifest["kind"]], manifest)
    wait_until(lambda: api.answers("/api/v1/namespaces/default/serviceaccounts/default"), "the controller manager")


def add_kwok_nodes(api: Api) -> None:
    """Create the nodes, and return when they are ready."""
    for name in NODE_NAMES:
        api.create("/api/v1/nodes", _node(name))
    wait_until(lambda: all(node["status"].get("conditions") for node in api.get("/api/v1/nodes")["items"]), "kwok")


def _node(name: str) -> Json:
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux"}
    addresses = [{"type": "InternalIP", "address": LOOPBACK}]
    return {
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": NODE_RESOURCES, "allocatable": NODE_RESOURCES, "addresses": addresses},
    }
