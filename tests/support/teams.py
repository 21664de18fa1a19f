"""Teams with queues of their own, and their GPU work."""

import json

from tests.support import manifests
from tests.support.kubectl import eventually
from tests.support.manifests import PRIORITY

GPU = "nvidia.com/gpu"
PLENTY = {"cpu": 64, "memory": "256Gi"}


def team(gpus, **settings):
    return PLENTY | {GPU: gpus, "cohort": "all"} | settings


def gpu_job(name, in_namespace, gpus, priority_class=None):
    job = manifests.job(name, in_namespace, labels={PRIORITY: priority_class} if priority_class else None)
    job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {GPU: gpus}
    return job


def add_gpu_node(cluster, gpus):
    node = cluster.kubectl.items("nodes")[0]
    more = {GPU: str(gpus)}
    status = json.dumps({"status": {"capacity": more, "allocatable": more}})
    cluster.kubectl("patch", "node", node["metadata"]["name"], "--subresource=status", "--type=merge", "-p", status)


def admitted(cluster, in_namespace):
    return {
        job["metadata"]["name"] for job in cluster.kubectl.items("jobs", in_namespace) if not job["spec"]["suspend"]
    }


def start(cluster, job):
    cluster.kubectl.create(job)
    eventually(lambda: job["metadata"]["name"] in admitted(cluster, job["metadata"]["namespace"]))


def leave_waiting(cluster, job):
    """Returns what Kueue says once it has turned the Job down."""

    def verdict():
        workloads = cluster.kubectl.items("workloads", job["metadata"]["namespace"])
        own = (each for each in workloads if each["metadata"]["ownerReferences"][0]["name"] == job["metadata"]["name"])
        conditions = [each for workload in own for each in workload.get("status", {}).get("conditions", ())]
        return next((each["message"] for each in conditions if "insufficient" in each["message"]), None)

    cluster.kubectl.create(job)
    return eventually(verdict)


def enrol(cluster, **queue_of_namespace):
    namespaces = [{"name": name, "queue": queue} for name, queue in queue_of_namespace.items()]
    options = {"namespaces": namespaces, "withdraw_unlisted": True, "remove": not namespaces}
    return cluster.ansible.succeeds("deployment", deployment="staging", state="enabled", **options)


def explained(cluster, in_namespace, name, **options):
    (job,) = cluster.ansible.succeeds(
        "admission_info", deployment="staging", job_ids=[f"{in_namespace}/{name}"], **options
    )["jobs"]
    return job["admission"]


def reported(cluster, name):
    """One queue, as queue_info has it."""
    queues = cluster.ansible.succeeds("queue_info", detail=True)["queues"]
    return next(queue for queue in queues if queue["partition"] == name)


def spec_of(cluster, name, kind="clusterqueue"):
    return cluster.kubectl.get(kind, name)["spec"]


def quotas(flavor, **amounts):
    """A resource group of one flavor. `gpu` stands for NVIDIA's, and a dict gives further fields."""
    resources = [
        {"name": GPU if name == "gpu" else name} | (amount if isinstance(amount, dict) else {"nominalQuota": amount})
        for name, amount in amounts.items()
    ]
    return {
        "coveredResources": [each["name"] for each in resources],
        "flavors": [{"name": flavor, "resources": resources}],
    }


def written(kind, name, version="v1beta2", in_namespace=None, **spec):
    return manifests.kueue_object(kind, name, in_namespace, spec=spec) | {"apiVersion": f"kueue.x-k8s.io/{version}"}


def queue(name, *groups, version="v1beta2", **spec):
    return written("ClusterQueue", name, version, namespaceSelector={}, resourceGroups=[*groups], **spec)


def activate_check(cluster, name):
    """Say that an AdmissionCheck is active, as its controller would."""
    active = {"type": "Active", "status": "True", "reason": "Active", "message": ""}
    status = {"status": {"conditions": [active | {"lastTransitionTime": "2001-01-01T00:00:00Z"}]}}
    cluster.kubectl("patch", "admissioncheck", name, "--subresource=status", "--type=merge", "-p", json.dumps(status))
