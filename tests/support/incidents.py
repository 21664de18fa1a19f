"""Set the scenes of incidents: jobs as submit and as Hawk make them, and runs that die."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from .ansible import kill
from .api_proxy import ApiProxy
from .kubectl import eventually
from .manifests import PRIORITY, QUEUE, job, local_queue, namespace, pod_spec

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
    place = f"{PREFIXES.get(deployment, 'inspect')}-{job_id}"
    runner = job(job_id, place, cpu, labels | {QUEUE: "default", PRIORITY: "hawk-low"})
    runner["spec"]["suspend"] = True
    objects = [*enrolled_namespace(place, labels), runner]
    install_release(cluster, job_id, "inspect-eval-set", objects, deployment)


def wait_until_running(cluster, name, in_namespace=None):
    eventually(lambda: name in cluster.kubectl.running_jobs(in_namespace or f"inspect-{name}"))


def wait_until_turned_down(cluster, name, in_namespace=None):
    """Until Kueue has tried the Job, and found too little quota."""

    def status():
        workloads = cluster.kubectl.items("workloads", in_namespace or f"inspect-{name}")
        return [each.get("status") for each in workloads if each["metadata"]["name"].startswith(f"job-{name}-")]

    eventually(lambda: "insufficient" in str(status()))


def wait_for_counts(cluster, waiting, running, queue="hawk-runners"):
    def counts():
        status = cluster.kubectl.get("clusterqueue", queue)["status"]
        return status["pendingWorkloads"], status["admittedWorkloads"]

    eventually(lambda: counts() == (waiting, running))


def finish(cluster, name, in_namespace=None):
    in_namespace = in_namespace or f"inspect-{name}"
    wait_until_running(cluster, name, in_namespace)
    cluster.kubectl.finish_job(name, in_namespace)
    eventually(lambda: cluster.kubectl.get("job", name, in_namespace)["status"].get("completionTime"))


def clear_work(cluster, kinds="jobs,statefulsets"):
    """Delete all work, and wait until its quota is back. Workloads go too, or a Pod group would stay."""
    kubectl = cluster.kubectl

    def work(of_kinds):
        own = ("kueue-system", "gatehouse-kueue")  # Kueue's controller, and the timekeeper's passes
        return [each for each in kubectl.items(of_kinds) if each["metadata"]["namespace"] not in own]

    for kind in (*kinds.split(","), "pods", "workloads"):
        kubectl.delete(*work(kind))

    def left():
        # Not a queue's count of waiting work: Kueue leaves that as it was when a LocalQueue goes.
        queues = [each for each in kubectl.items("clusterqueues") if each.get("status", {}).get("reservingWorkloads")]
        return queues + work("workloads,pods")

    eventually(lambda: not left())


def wait_behind_a_holder(cluster, overlooked, cpu="4", queue="hawk-runners"):
    """The scene for `stall`: a holder has all the `cpu` of the queue, and the Job `overlooked` waits.

    Most changes make Kueue try the waiting work again a second later, which would end the stall. So the holder waits
    first: once it runs, that try is over.
    """
    kubectl, name, place = cluster.kubectl, overlooked["metadata"]["name"], overlooked["metadata"]["namespace"]
    kubectl.create(local_queue("leaving", place, queue), job("forerunner", place, cpu))
    wait_until_running(cluster, "forerunner", place)
    kubectl.create(job("holder", place, cpu, {QUEUE: "leaving"}))
    wait_until_turned_down(cluster, "holder", place)
    kubectl("delete", "job", "forerunner", "--namespace", place)
    wait_until_running(cluster, "holder", place)
    kubectl.create(overlooked)
    wait_until_turned_down(cluster, name, place)


def _outlast_the_election(cluster):
    """What Kueue saw before it led, it looks at a Lease's length later. A second after that it tries all work again."""
    (lease,) = (each["spec"] for each in cluster.kubectl.items("leases", "kueue-system"))
    over = datetime.fromisoformat(lease["acquireTime"]).timestamp() + lease["leaseDurationSeconds"] + 2
    eventually(lambda: time.time() > over)


def stall(cluster, in_namespace, queue="hawk-runners"):
    """Free the holder's quota in the way that Kueue overlooks: the LocalQueue goes before the Workload."""
    _outlast_the_election(cluster)
    cluster.kubectl("delete", "localqueue", "leaving", "--namespace", in_namespace)
    cluster.kubectl("delete", "job", "holder", "--namespace", in_namespace)
    wait_for_counts(cluster, 1, 0, queue)


@contextmanager
def unavailable_api_service(cluster):
    """Yields its name."""
    name = "v1.metrics.example.org"
    spec = {"group": "metrics.example.org", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100}
    spec["service"] = {"namespace": "default", "name": "missing"}
    cluster.kubectl.create(
        {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": name}, "spec": spec}
    )
    try:
        yield name
    finally:
        cluster.kubectl("delete", "apiservice", name)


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


def kill_module_after(cluster, request, module, kubeconfig, **arguments):
    """The same for the module alone."""
    with ApiProxy(kubeconfig, last=request) as proxy:
        given = {"ANSIBLE_MODULE_ARGS": {"deployment": "staging", "kubeconfig": proxy.kubeconfig} | arguments}
        with tempfile.NamedTemporaryFile("w", dir=cluster.folder, delete=False) as file:
            json.dump(given, file)
        command = [sys.executable, "-m", f"ansible_collections.gatehouse.kueue.plugins.modules.{module}", file.name]
        process = subprocess.Popen(command, env=cluster.env, cwd=cluster.folder, stdout=subprocess.PIPE, text=True)
        eventually(lambda: proxy.reached.is_set() or process.poll() is not None, seconds=240)
        assert proxy.reached.is_set(), process.communicate()[0]
        kill(process)


def expire_leases(cluster, in_namespace):
    """Let the Leases of a killed run end now, to spare a test the wait."""
    for name in cluster.kubectl.names("leases", in_namespace):
        cluster.kubectl.patch("lease", name, {"spec": {"renewTime": "2001-01-01T00:00:00.000000Z"}}, in_namespace)
