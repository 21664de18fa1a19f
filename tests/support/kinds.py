"""One piece of work of each kind that the lab's Kueue can manage, and how it ends."""

import json

from .gated import TRAINING_RUNTIME, install_crds
from .manifests import job, pod, pod_spec, service

INTEGRATIONS = ["Job", "Pod", "StatefulSet", "Deployment", "JobSet", "RayJob", "RayCluster", "TrainJob"]
SERVICES = ("StatefulSet", "Deployment", "RayCluster")
POD_GROUP = "Group"
JOB_PODS = 5

_ENDED = {"status": "True", "reason": "Done", "message": "", "lastTransitionTime": "2001-01-01T00:00:00Z"}
# No controller of these kinds runs on the lab, so a test writes the status as it would.
_FINAL_STATUS = {
    "JobSet": {"conditions": [_ENDED | {"type": "Completed"}]},
    "TrainJob": {"conditions": [_ENDED | {"type": "Complete"}]},
    "RayJob": {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"},
}


def install_kinds(cluster):
    install_crds(
        cluster, "jobsets", "rayjobs", "rayclusters", "trainjobs", "clustertrainingruntimes", "trainingruntimes"
    )
    cluster.kubectl.create(TRAINING_RUNTIME)


def work_of(kind, in_namespace, millicores, labels):
    """The objects of one piece of work that asks for that much CPU in all. Each name starts with `work`."""
    template = {"spec": pod_spec(f"{millicores}m")}
    ray = {"headGroupSpec": {"rayStartParams": {}, "template": template}}
    metadata = {"name": "work", "namespace": in_namespace, "labels": labels}

    def custom(api_version, **spec):
        return [{"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}]

    def member(name):
        made = pod(name, in_namespace, labels | {"kueue.x-k8s.io/pod-group-name": "work"})
        made["metadata"]["annotations"] = {"kueue.x-k8s.io/pod-group-total-count": "2"}
        return made | {"spec": pod_spec(f"{millicores // 2}m")}

    match kind:
        case "Job":
            made = job("work", in_namespace, f"{millicores // JOB_PODS}m", labels)
            made["spec"] |= {"parallelism": JOB_PODS, "completions": JOB_PODS}
            return [made]
        case "Pod":
            return [pod("work", in_namespace, labels) | template]
        case "StatefulSet" | "Deployment":
            made = service(kind, "work", in_namespace, labels)
            made["spec"]["template"] |= template
            return [made]
        case "JobSet":
            replicated = {"name": "main", "template": {"spec": job("", "", f"{millicores}m")["spec"]}}
            return custom("jobset.x-k8s.io/v1alpha2", replicatedJobs=[replicated])
        case "RayJob":
            spec = {"entrypoint": "true", "submissionMode": "HTTPMode", "shutdownAfterJobFinishes": True}
            return custom("ray.io/v1", rayClusterSpec=ray, **spec)
        case "RayCluster":
            return custom("ray.io/v1", **ray)
        case "TrainJob":
            trainer = {"numNodes": 1, "resourcesPerNode": template["spec"]["containers"][0]["resources"]}
            return custom("trainer.kubeflow.org/v1alpha1", runtimeRef={"name": "torch"}, trainer=trainer)
    return [member("work-1"), member("work-2")]


def end_work(cluster, kind, in_namespace):
    if kind in _FINAL_STATUS:
        patch = json.dumps({"status": _FINAL_STATUS[kind]})
        cluster.kubectl("patch", kind, "work", "-n", in_namespace, "--subresource=status", "--type=merge", "-p", patch)
    else:
        cluster.kubectl("annotate", "pods", "--all", "--namespace", in_namespace, "lab.gatehouse/ends-after=0s")
