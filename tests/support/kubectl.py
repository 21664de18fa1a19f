"""Look at a lab as kubectl does, with no code of the collection's."""

import json
import subprocess
import time
from contextlib import contextmanager, suppress

from .rest import AskKubectl, Rest

CONTROLLER = ("deployment/kueue-controller-manager", "--namespace", "kueue-system")


def eventually(probe, seconds=90):
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {seconds} seconds"
        time.sleep(0.3)
    return value


class Kubectl:
    def __init__(self, env):
        self._env = env
        self._rest = Rest(env["KUBECONFIG"])

    def attempt(self, *arguments, stdin=None):
        command = ["kubectl", *arguments]
        return subprocess.run(command, input=stdin, env=self._env, capture_output=True, text=True, check=False)

    def __call__(self, *arguments, stdin=None):
        done = self.attempt(*arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def create(self, *objects):
        try:
            self._rest.create(objects)
        except AskKubectl:
            self("create", "--validate=false", "-f", "-", stdin="\n".join(map(json.dumps, objects)))

    def get(self, kind, name, namespace="default"):
        with suppress(AskKubectl):
            return self._rest.get(kind, name, namespace)
        found = self("get", kind, name, "--namespace", namespace, "--ignore-not-found", "-o", "json")
        return json.loads(found) if found else None

    def items(self, kind, namespace=None, selector=""):
        with suppress(AskKubectl):
            return self._rest.items(kind, namespace, selector)
        scope = ["--namespace", namespace] if namespace else ["--all-namespaces"]
        return json.loads(self("get", kind, *scope, "--selector", selector, "-o", "json"))["items"]

    def names(self, kind, namespace=None, selector=""):
        return [item["metadata"]["name"] for item in self.items(kind, namespace, selector)]

    def patch(self, kind, name, patch, namespace="default"):
        try:
            self._rest.patch(kind, name, patch, namespace)
        except AskKubectl:
            self("patch", kind, name, "--namespace", namespace, "--type", "merge", "-p", json.dumps(patch))

    def running_jobs(self, namespace):
        """The names of the Jobs that have a running Pod."""
        pods = self.items("pods", namespace, "job-name")
        running = [
            pod for pod in pods if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
        ]
        return {pod["metadata"]["labels"]["job-name"] for pod in running}

    def delete_pods(self, namespace, selector):
        """Wait by UID. kubectl waits by name, and so for ever if a StatefulSet brings the name back in time."""

        def uids():
            return {pod["metadata"]["uid"] for pod in self.items("pods", namespace, selector)}

        old = uids()
        self("delete", "pods", "--namespace", namespace, "--selector", selector, "--wait=false")
        eventually(lambda: not old & uids())

    def finish_job(self, name, namespace):
        """End a running Job well."""
        self("annotate", "pods", "--namespace", namespace, "-l", f"job-name={name}", "lab.gatehouse/ends-after=0s")

    @contextmanager
    def controller_stopped(self):
        self.stop_controller()
        try:
            yield
        finally:
            self("scale", *CONTROLLER, "--replicas=1")
            self("rollout", "status", *CONTROLLER, "--timeout=120s")
            probe = json.dumps(
                {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": {"name": "probe"}}
            )
            eventually(lambda: not self.attempt("create", "--dry-run=server", "-f", "-", stdin=probe).returncode)

    def stop_controller(self):
        self("scale", *CONTROLLER, "--replicas=0")
        eventually(lambda: not self.items("pods", "kueue-system"))
