"""Definitions for gated_job, and a dispatcher that sends them."""

import json
import subprocess
from contextlib import contextmanager

import yaml

from lab.setup import go
from lab.supervisor.ports import LOOPBACK, reserve_port

from .certificates import issued
from .kubectl import eventually
from .manifests import job, pod_spec

GATED_BY = "kueue.x-k8s.io/admission-gated-by"
POD_LABELS = {"RayCluster": "ray.io/cluster", "TrainJob": "jobset.sigs.k8s.io/jobset-name"}
TRAINING_RUNTIME = {
    "apiVersion": "trainer.kubeflow.org/v1alpha1",
    "kind": "ClusterTrainingRuntime",
    "metadata": {"name": "torch"},
    "spec": {
        "mlPolicy": {"numNodes": 1},
        "template": {
            "spec": {
                "replicatedJobs": [
                    {
                        "name": "node",
                        "template": {
                            "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}},
                            "spec": {"template": {"spec": {"containers": [{"name": "node", "image": "idle"}]}}},
                        },
                    }
                ]
            }
        },
    },
}


def definition(kind, name, cpu="100m"):
    """A RayCluster has three Pods of that size, and a TrainJob two."""
    workers = {"groupName": "workers", "replicas": 2, "minReplicas": 2, "maxReplicas": 2}
    specs = {
        "Job": job(name, "", cpu)["spec"],
        "RayCluster": {
            "headGroupSpec": {"template": {"spec": pod_spec(cpu)}},
            "workerGroupSpecs": [workers | {"template": {"spec": pod_spec(cpu)}}],
        },
        "RayJob": {"entrypoint": "true", "clusterSelector": {"ray.io/cluster": "tune"}},
        "TrainJob": {
            "runtimeRef": {"name": "torch"},
            "trainer": {"numNodes": 2, "resourcesPerNode": {"requests": {"cpu": cpu}}},
        },
    }
    return {"kind": kind, "metadata": {"name": name}, "spec": specs[kind]}


def install_crds(cluster, *plurals):
    files = [f"--filename={next(cluster.lab.integration_crds.glob(f'{plural}.*'))}" for plural in plurals]
    cluster.kubectl("create", "--validate=false", *files)
    cluster.kubectl.wait_for_crds()


@contextmanager
def kueue_configured(kubectl, **changes):
    """Only the stored configuration changes. The controller that runs does not read it again."""
    data = kubectl.get("configmap", "kueue-manager-config", "kueue-system")["data"]
    changed = {key: yaml.safe_dump(yaml.safe_load(text) | changes) for key, text in data.items()}
    kubectl.patch("configmap", "kueue-manager-config", {"data": changed}, "kueue-system")
    try:
        yield
    finally:
        kubectl.patch("configmap", "kueue-manager-config", {"data": data}, "kueue-system")


class Dispatched:
    """One job: the module's calls for it, and what kubectl sees of it."""

    def __init__(self, cluster, kind, name, namespace, **options):
        self._ansible, self._kubectl = cluster.ansible, cluster.kubectl
        self._kind, self._name, self._namespace = kind, name, namespace
        self._options = {"kind": kind, "name": name, "namespace": namespace} | options

    def __call__(self, state, **options):
        return self._ansible.succeeds("gated_job", state=state, **self._options | options)

    def create(self, state, cpu="100m", **options):
        return self(state, definition=definition(self._kind, self._name, cpu), **options)

    def fails(self, state, *words, **options):
        return self._ansible.fails("gated_job", *words, state=state, **self._options | options)

    def is_not_created(self, *words, **options):
        return self.fails("open", *words, definition=definition(self._kind, self._name), **options)

    @property
    def object(self):
        return self._kubectl.get(self._kind, self._name, self._namespace)

    @property
    def is_suspended(self):
        return self.object["spec"].get("suspend", False)

    @property
    def workload(self):
        owned = (
            each
            for each in self._kubectl.items("workloads", self._namespace)
            if [(owner["kind"], owner["name"]) for owner in each["metadata"].get("ownerReferences", ())]
            == [(self._kind, self._name)]
        )
        return next(owned, None)

    @property
    def conditions(self):
        """Those of its Workload that are true."""
        return {
            each["type"] for each in self.workload.get("status", {}).get("conditions", ()) if each["status"] == "True"
        }

    @property
    def pods(self):
        label = POD_LABELS.get(self._kind, "job-name")
        return self._kubectl.names("pods", self._namespace, f"{label}={self._name}")

    def starts(self):
        eventually(lambda: not self.is_suspended)
        if self._kind == "Job":
            eventually(lambda: self._name in self._kubectl.running_jobs(self._namespace))

    @contextmanager
    def slow_to_stop(self):
        """Its Pod outlasts its deletion until the block ends. No operator runs, so other kinds get theirs here."""
        if self._kind != "Job":
            metadata = {"name": f"{self._name}-0", "labels": {POD_LABELS[self._kind]: self._name}}
            pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec("0")}
            self._kubectl("create", "--namespace", self._namespace, "-f", "-", stdin=json.dumps(pod))
        (name,) = self.pods
        add = [{"op": "add", "path": "/metadata/finalizers", "value": ["example.org/slow"]}]
        self._kubectl("patch", "pod", name, "--namespace", self._namespace, "--type=json", "-p", json.dumps(add))
        yield name
        self._kubectl("delete", "pod", name, "--namespace", self._namespace, "--wait=false")
        self._kubectl.patch("pod", name, {"metadata": {"finalizers": None}}, self._namespace)
        eventually(lambda: name not in self.pods)


@contextmanager
def kuberay(cluster):
    """KubeRay's real operator. It reaches Ray's dashboard only through the API server, which refuses that."""
    addresses = ("--metrics-addr=0", "--health-probe-bind-address=0")
    command = [go.kuberay(), "--enable-leader-election=false", "--use-kubernetes-proxy", *addresses]
    with _running(cluster, command):
        yield


@contextmanager
def jobset_operator(cluster):
    """JobSet's real operator. It serves its webhooks on loopback, where nothing calls them."""
    folder, certificate = cluster.folder / "jobset", issued("jobset")
    folder.mkdir(exist_ok=True)
    (folder / "tls.crt").write_bytes(certificate.pem)
    (folder / "tls.key").write_bytes(certificate.key_pem())
    config = {
        "apiVersion": "config.jobset.x-k8s.io/v1alpha1",
        "kind": "Configuration",
        "webhook": {"host": LOOPBACK, "port": reserve_port(), "certDir": str(folder)},
        "internalCertManagement": {"enable": False},
    }
    (folder / "config.json").write_text(json.dumps(config))
    addresses = ("--metrics-bind-address=0", "--health-probe-bind-address=0")
    with _running(cluster, [go.jobset(), f"--config={folder / 'config.json'}", "--leader-elect=false", *addresses]):
        yield


@contextmanager
def _running(cluster, command):
    with (cluster.folder / f"{command[0].name}.log").open("w") as log:
        operator = subprocess.Popen(command, env=cluster.env, stdout=log, stderr=log)
    try:
        yield
    finally:
        operator.terminate()
        operator.wait()
