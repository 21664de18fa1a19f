"""Small Kubernetes objects, as a team would send them."""

QUEUE = "kueue.x-k8s.io/queue-name"
PRIORITY = "kueue.x-k8s.io/priority-class"


def namespace(name, labels=None):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}}


def binding(name, cluster_role, account, in_namespace=None):
    """For a service account of the namespace `default`. Without a namespace it holds everywhere."""
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "RoleBinding" if in_namespace else "ClusterRoleBinding",
        "metadata": {"name": name, "namespace": in_namespace},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": cluster_role},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": "default"}],
    }


def kueue_object(kind, name, in_namespace=None, **body):
    metadata = {"name": name} | ({"namespace": in_namespace} if in_namespace else {})
    return {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": metadata, **body}


def local_queue(name, in_namespace, cluster_queue):
    return kueue_object("LocalQueue", name, in_namespace, spec={"clusterQueue": cluster_queue})


def pod_spec(cpu="100m"):
    return {
        "containers": [{"name": "main", "image": "idle", "resources": {"requests": {"cpu": cpu, "memory": "64Mi"}}}]
    }


def pod(name, in_namespace, labels=None):
    metadata = {"name": name, "namespace": in_namespace, "labels": labels or {}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec()}


def job(name, in_namespace, cpu="100m", labels=None):
    """It runs until Kubectl.finish_job ends it."""
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": in_namespace, "labels": labels or {}},
        "spec": {"template": {"spec": pod_spec(cpu) | {"restartPolicy": "Never"}}},
    }


def service(kind, name, in_namespace, labels=None):
    """A Deployment, StatefulSet or DaemonSet."""
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": in_namespace, "labels": labels or {}},
        "spec": {
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": pod_spec()},
        },
    }


def owned_by(obj, owner):
    """The object, with a live one as its controller."""
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    obj["metadata"]["ownerReferences"] = [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]
    return obj


def operator_crd(kind, group="monitoring.coreos.com"):
    """An operator's CRD, without its schema."""
    plural = kind.lower() + ("es" if kind.endswith("s") else "s")
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}}
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}]
    metadata = {"name": f"{plural}.{group}"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata,
        "spec": spec,
    }
