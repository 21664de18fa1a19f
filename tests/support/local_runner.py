"""A job's runner as a local process, with what its Pod would have: its variables, its hook and its token."""

import base64
import json
import subprocess
import tempfile
from pathlib import Path

from lab.setup import conda, python


def sandbox_values(*cpus, **more):
    """One service for each amount. Each Pod is charged 100m more, for its sidecar."""
    names = ["default", *(f"other-{number}" for number in range(1, len(cpus)))]

    def service(cpu):
        amounts = {"cpu": cpu, "memory": "64Mi"}
        return {
            "image": "idle",
            "runtimeClassName": "CLUSTER_DEFAULT",
            "resources": {"requests": amounts, "limits": amounts},
        }

    return {"services": dict(zip(names, map(service, cpus), strict=True)), **more}


def runner_environment(cluster, job_id):
    kubectl, namespace = cluster.kubectl, f"inspect-{job_id}"
    folder = Path(tempfile.mkdtemp(dir=cluster.folder))
    pod = kubectl.get("job", job_id, namespace)["spec"]["template"]["spec"]
    variables = {each["name"]: each["value"] for each in pod["containers"][0]["env"]}
    if hook := kubectl.get("configmap", "gatehouse-hook", namespace):
        (folder / "sitecustomize.py").write_text(hook["data"]["sitecustomize.py"])
        (folder / "hook.zip").write_bytes(base64.b64decode(hook["binaryData"]["hook.zip"]))
        variables["PYTHONPATH"] = variables["PYTHONPATH"].replace(
            pod["containers"][0]["volumeMounts"][0]["mountPath"], str(folder)
        )
    kubeconfig = cluster.kubeconfig_with()
    token = kubectl.token(pod["serviceAccountName"], namespace)
    kubeconfig["users"][0]["user"] = {"token": token}
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    tools = {"PATH": str(python.runner_packages()), "LAB_HELM": str(conda.helm() / "helm"), "GOGC": "400"}
    return variables | tools | {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}


class LocalRunner:
    def __init__(self, cluster, job_id, **variables):
        self._folder = cluster.folder
        command = [python.runner_packages() / "python", "-P", Path(__file__).with_name("library_driver.py")]
        env = runner_environment(cluster, job_id) | variables
        self.process = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def start(self, values, times=1, **options):
        with tempfile.NamedTemporaryFile("w", suffix=".yaml", dir=self._folder, delete=False) as file:
            json.dump(values, file)
        print(json.dumps([{"values": file.name, **options}] * times), file=self.process.stdin, flush=True)

    def results(self):
        return json.loads(self.process.stdout.readline())

    def install(self, values, **options):
        self.start(values, **options)
        return self.results()[0]
