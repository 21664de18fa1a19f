"""Run the timekeeper as its CronJob would, and read what it has told the jobs."""

import base64
import subprocess
import sys
from urllib.parse import urlsplit

import yaml

RECORDS = "gatehouse-kueue"
NAME = "gatehouse-timekeeper"
# The lab has no kubelet to mount the service account, so its folder is named. Nothing else differs from the Pod.
_IN_A_POD = """
import pathlib, runpy, sys
sys.path.insert(0, sys.argv[1])
from gatehouse_kueue._kube import kubeconfig
kubeconfig._SERVICE_ACCOUNT = pathlib.Path(sys.argv.pop(2))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def pod_pass(cluster):
    """Run the stored code under the CronJob's own account, on a Python without packages. Returns what it printed."""
    folder = cluster.folder / "timekeeper-pod"
    folder.mkdir(exist_ok=True)
    for name, content in cluster.kubectl.get("configmap", NAME, RECORDS)["binaryData"].items():
        (folder / name).write_bytes(base64.b64decode(content))
    entry = yaml.safe_load(cluster.lab.kubeconfig.read_text())["clusters"][0]["cluster"]
    (folder / "ca.crt").write_bytes(base64.b64decode(entry["certificate-authority-data"]))
    (folder / "token").write_text(cluster.kubectl.token(NAME, RECORDS))
    server = urlsplit(entry["server"])
    env = {"KUBERNETES_SERVICE_HOST": server.hostname, "KUBERNETES_SERVICE_PORT": str(server.port)}
    template = cluster.kubectl.get("cronjob", NAME, RECORDS)["spec"]["jobTemplate"]["spec"]["template"]
    (container,) = template["spec"]["containers"]
    command = [sys.executable, "-S", "-c", _IN_A_POD, folder / "timekeeper.zip", folder, *container["command"][3:]]
    env["PYTHONPATH"] = str(folder / "libraries.zip")
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return " ".join(done.stdout.split())


def told(cluster, namespace):
    """The collection's Events in a namespace, by the name of their job and then by their reason."""
    found = {}
    for event in cluster.kubectl.items("events", namespace, "app.kubernetes.io/managed-by=gatehouse.kueue"):
        by_reason = found.setdefault(event["involvedObject"]["name"], {})
        assert event["reason"] not in by_reason
        by_reason[event["reason"]] = event["message"]
    return found


def stop_for_a_day(cluster):
    """Make the timekeeper's Lease say that its last pass was long ago."""
    cluster.kubectl.patch("lease", "timekeeper", {"spec": {"renewTime": "2001-01-01T00:00:00.000000Z"}}, RECORDS)
