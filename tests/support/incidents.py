"""Set the scenes of incidents: jobs as submit and as Hawk make them, and runs that die."""

import json
import tempfile
from pathlib import Path

from .ansible import kill
from .api_proxy import ApiProxy
from .kubectl import eventually
from .manifests import PRIORITY, QUEUE, job, namespace, pod_spec

DOMAIN = "inspect-ai.metr.org"
PREFIXES = {"staging": "inspect", "dev": "dev"}


def submit(cluster, job_id, cpu="100m", job_type="scan", deployment="staging", **options):
    return cluster.ansible.succeeds(
        "runner",
        job_id=job_id,
        job_type=job_type,
        job_subject="alice",
        job_template=pod_spec(cpu),
        deployment=deployment,
        namespace_prefix=PREFIXES[deployment],
        **options,
    )


def start_sandbox(cluster, job_id, cpu="100m"):
    resources = {"requests": {"cpu": cpu, "memory": "64Mi"}}
    values = {"services": {"default": {"image": "idle", "resources": resources}}}
    cluster.ansible.succeeds("sandbox", name="box", job_id=job_id, deployment="staging", values=values)


def local_queue(name, in_namespace, cluster_queue):
    metadata = {"name": name, "namespace": in_namespace}
    kind = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "LocalQueue"}
    return kind | {"metadata": metadata, "spec": {"clusterQueue": cluster_queue}}


def enrolled_namespace(name, labels=None):
    """With its LocalQueue. Without further labels it is no deployment's."""
    admission = {"hawk-admission-managed": "true", "hawk-admission-role": "runner"}
    return [namespace(name, admission | (labels or {})), local_queue("default", name, "hawk-runners")]


def install_release(cluster, name, chart, objects, deployment="staging"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "templates").mkdir()
        Path(folder, "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": chart, "version": "0.1.0"}))
        for number, obj in enumerate(objects):
            Path(folder, "templates", f"{number}.yaml").write_text(json.dumps(obj, indent=1))
        cluster.helm("install", name, folder, "--namespace", deployment, "--create-namespace")


def install_hawk_job(cluster, job_id, cpu="100m", deployment="staging"):
    """A scan as Hawk installs it, with none of the collection's code or marks."""
    labels = {"app.kubernetes.io/name": "hawk", "app.kubernetes.io/component": "runner", f"{DOMAIN}/job-id": job_id}
    runner = job(job_id, f"inspect-{job_id}", cpu, labels | {QUEUE: "default", PRIORITY: "hawk-low"})
    runner["spec"]["suspend"] = True
    objects = [*enrolled_namespace(f"inspect-{job_id}", labels), runner]
    install_release(cluster, job_id, "inspect-eval-set", objects, deployment)


def wait_until_running(cluster, name, in_namespace=None):
    eventually(lambda: name in cluster.kubectl.running_jobs(in_namespace or f"inspect-{name}"))


def wait_for_counts(cluster, waiting, running, queue="hawk-runners"):
    def counts():
        status = cluster.kubectl.get("clusterqueue", queue)["status"]
        return status["pendingWorkloads"], status["admittedWorkloads"]

    eventually(lambda: counts() == (waiting, running))


def finish(cluster, name, in_namespace=None):
    in_namespace = in_namespace or f"inspect-{name}"
    wait_until_running(cluster, name, in_namespace)
    cluster.kubectl.finish_job(name, in_namespace)
    cluster.kubectl("wait", "--for=condition=Complete", f"job/{name}", "--namespace", in_namespace, "--timeout=90s")


def traces_of(cluster, job_id):
    namespaces = cluster.kubectl.names("namespaces", selector=f"{DOMAIN}/job-id={job_id}")
    return namespaces + cluster.kubectl.names("secrets", selector=f"owner=helm,name={job_id}")


def kill_after(cluster, request, playbook, kubeconfig, **variables):
    """Run a playbook for staging, and kill it just as the first request that matches has taken effect."""
    with ApiProxy(kubeconfig, last=request) as proxy:
        process = cluster.ansible.start(playbook, "--limit", "staging", kueue_kubeconfig=proxy.kubeconfig, **variables)
        eventually(lambda: proxy.reached.is_set() or process.poll() is not None, seconds=240)
        assert proxy.reached.is_set(), process.communicate()[0]
        kill(process)


def expire_leases(cluster, in_namespace):
    """Let the Leases of a killed run end now, to spare a test the wait."""
    for name in cluster.kubectl.names("leases", in_namespace):
        cluster.kubectl.patch("lease", name, {"spec": {"renewTime": "2001-01-01T00:00:00.000000Z"}}, in_namespace)
