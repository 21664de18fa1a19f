"""Objects as a cluster would store them, for tables of rules that would take the lab too long."""

from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import now
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.stored import encode
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Cluster, OtherThan
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import KINDS
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import QueueNames
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.records import (
    ClusterRecord,
    InstalledController,
    queues_to_publish,
)

from .manifests import QUEUE, pod_spec

NOON = "2026-03-02T12:00:00Z"
RUNNERS = "hawk-runners"
_ENROLLED = QueueNames().enrollment_labels("runner")


def stored(kind, name, namespace="team", *, labels=None, owners=(), spec=None, status=None, **metadata):
    """Its UID is its name. `owners` are pairs of kind and name."""
    references = [{"kind": owner_kind, "name": owner, "uid": owner} for owner_kind, owner in owners]
    identity = {"name": name, "namespace": namespace, "uid": name, "creationTimestamp": NOON, "generation": 1}
    metadata = identity | {"labels": labels or {}, "ownerReferences": references or None} | metadata
    return {"kind": kind, "metadata": metadata, "spec": spec or {}, "status": status or {}}


def queued(kind, name, **options):
    return stored(kind, name, labels={QUEUE: "default", **options.pop("labels", {})}, **options)


def workload(owner, *conditions, kind="Job", cpu="1", count=1, checks=(), members=(), **spec):
    pod_sets = [{"count": count, "template": {"spec": pod_spec(cpu)}}]
    status = {
        "conditions": [{"type": condition, "status": "True", "lastTransitionTime": now()} for condition in conditions],
        "admission": {"clusterQueue": RUNNERS},
        "admissionChecks": [{"name": check, "state": "Pending"} for check in checks],
    }
    owners = [(kind, name) for name in (owner, *members)]
    return stored(
        "Workload",
        f"of-{owner}",
        owners=owners,
        spec={"queueName": "default", "podSets": pod_sets} | spec,
        status=status,
    )


def cluster_queue(name, flavors, reserved=None, **spec):
    """`flavors` and `reserved` give the amounts of each flavor."""

    def listed(amounts_by_flavor, key):
        return [
            {"name": flavor, "resources": [{"name": resource, key: amount} for resource, amount in amounts.items()]}
            for flavor, amounts in amounts_by_flavor.items()
        ]

    status = {
        "flavorsReservation": listed(reserved or {}, "total"),
        "conditions": [{"type": "Active", "status": "True"}],
    }
    spec = {"resourceGroups": [{"flavors": listed(flavors, "nominalQuota")}], "namespaceSelector": {}} | spec
    return stored("ClusterQueue", name, None, spec=spec, status=status)


class StoredCluster(Cluster):
    """A healthy installation whose one queue of 4 CPUs is full, with the enrolled namespace `team`.

    A given object replaces the one of its kind and name.
    """

    def __init__(self, *objects):
        integrations = [kind.framework for kind in KINDS.values()]
        controller = InstalledController("kueue-system", "0.19.2", 1, "", integrations)
        record = encode(ClusterRecord("staging", controller, queues_to_publish(QueueNames())))
        ready = {"containerStatuses": [{"name": "manager", "ready": True}]}
        installation = [
            stored("ConfigMap", "cluster", "gatehouse-kueue") | {"data": {"record.json": record}},
            stored("ConfigMap", "kueue-manager-config", "kueue-system")
            | {"data": {"controller_manager_config.yaml": "{}"}},
            stored(
                "Deployment",
                "kueue-controller-manager",
                "kueue-system",
                spec={
                    "selector": {"matchLabels": {}},
                    "replicas": 1,
                    "template": {"spec": {"containers": [{"name": "manager"}]}},
                },
            ),
            stored("Pod", "controller", "kueue-system", status=ready),
            stored("Namespace", "team", None, labels=_ENROLLED | {"gatehouse.kueue/standing-for": "staging"}),
            stored("LocalQueue", "default", spec={"clusterQueue": RUNNERS}),
            stored("WorkloadPriorityClass", "hawk-medium", None),
            cluster_queue(RUNNERS, {"any": {"cpu": 4, "memory": "8Gi"}}, {"any": {"cpu": 4}}),
        ]
        self._objects = {(obj["kind"], obj["metadata"]["name"]): obj for obj in (*installation, *objects)}

    def remove(self, kind, name):
        del self._objects[kind, name]

    def api_groups(self):
        return {kind.group for kind in KINDS.values()}

    def serves(self, resource):
        return resource.kind != "NodePool"

    def get(self, resource, name, namespace=None):
        return self._objects.get((resource.kind, name))

    def list(self, resource, namespace=None, *, labels=None, fields=None, metadata_only=False):
        for obj in self._objects.values():
            is_there = obj["kind"] == resource.kind and namespace in (None, obj["metadata"]["namespace"])
            has_labels = all(_matches(obj["metadata"]["labels"].get(key), each) for key, each in (labels or {}).items())
            unwanted = "spec.nodeName=" if obj["spec"].get("nodeName") else "spec.nodeName!="
            if is_there and has_labels and unwanted not in (fields or "").split(","):
                yield obj


def _matches(value, wanted):
    if isinstance(wanted, bool):
        return (value is not None) == wanted
    if isinstance(wanted, OtherThan):
        return value is not None and value not in wanted
    return value == wanted if isinstance(wanted, str) else value in wanted
