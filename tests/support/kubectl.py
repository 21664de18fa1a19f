"""Look at a lab as kubectl does, with no code of the collection's."""

import json
import subprocess
import time
from contextlib import contextmanager, suppress

from .manifests import kueue_object
from .rest import AskKubectl, Refusal, Rest

CONTROLLER = ("deployment/kueue-controller-manager", "--namespace", "kueue-system")


def eventually(probe, seconds=90):
    """The first true value that `probe` returns. A long wait asks less often."""
    started = time.monotonic()
    while not (value := probe()):
        waited = time.monotonic() - started
        assert waited < seconds, f"still {value!r} after {seconds} seconds"
        time.sleep(min(0.3 + waited / 10, 1.5))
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
        """Kueue gives work to the `default` LocalQueue only once it has seen that queue, so what follows it waits."""
        for obj in objects:
            self._create(obj)

    def _create(self, obj):
        try:
            self._rest.create(obj)
        except AskKubectl:
            self("create", "--validate=false", "-f", "-", stdin=json.dumps(obj))
        if (obj["kind"], obj["metadata"].get("name")) == ("LocalQueue", "default"):
            eventually(lambda: self.get("localqueue", "default", obj["metadata"]["namespace"]).get("status"))

    def wait_for_crds(self):
        """Until every CRD is established. `kubectl wait` fails on one that has no condition yet."""
        template = "--output=jsonpath={range .items[*]}{.status.conditions[?(@.type=='Established')].status},{end}"
        eventually(lambda: set(self.attempt("get", "crd", template).stdout.split(",")[:-1]) == {"True"})

    def apply(self, path):
        """On the server, which spares kubectl the download of every schema."""
        self("apply", "--server-side", "--force-conflicts", "--validate=false", "--filename", path)

    def dry_run(self, obj):
        """The object as it would be stored."""
        return self._rest.dry_run(obj)

    def passes_kueue(self, job):
        """Whether the Job would be accepted, and not suspended."""
        with suppress(Refusal):
            return not self.dry_run(job)["spec"]["suspend"]
        return False

    def token(self, account, namespace="default"):
        return self._rest.token(account, namespace)

    def delete(self, *objects):
        """Those that are still there. It does not wait."""
        for obj in objects:
            self._rest.delete(obj)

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

        def by_uid():
            return {pod["metadata"]["uid"]: pod for pod in self.items("pods", namespace, selector)}

        old = by_uid()
        self.delete(*old.values())
        eventually(lambda: old.keys().isdisjoint(by_uid()))

    def evict(self, job, namespace):
        """Evict a Job's Workload, as a faulty controller might."""
        (name,) = (each for each in self.names("workloads", namespace) if each.startswith(f"job-{job}-"))
        evicted = {
            "type": "Evicted",
            "status": "True",
            "reason": "NodeFailures",
            "message": "",
            "lastTransitionTime": "2020-01-01T00:00:00Z",
        }
        others = [
            each for each in self.get("workload", name, namespace)["status"]["conditions"] if each["type"] != "Evicted"
        ]
        patch = json.dumps({"status": {"conditions": [*others, evicted]}})
        self("patch", "workload", name, "-n", namespace, "--subresource=status", "--type=merge", "-p", patch)

    def finish_job(self, name, namespace):
        """End a running Job well."""
        for pod in self.names("pods", namespace, f"job-name={name}"):
            self.patch("pod", pod, {"metadata": {"annotations": {"lab.gatehouse/ends-after": "0s"}}}, namespace)

    @contextmanager
    def controller_stopped(self):
        self.stop_controller()
        try:
            yield
        finally:
            self("scale", *CONTROLLER, "--replicas=1")
            self.wait_for_controller()

    def wait_for_controller(self, seconds=120):
        """Until it is ready, and its webhooks answer."""

        def answers():
            with suppress(Refusal):
                return self.dry_run(kueue_object("ResourceFlavor", "probe"))

        self("rollout", "status", *CONTROLLER, f"--timeout={seconds}s")
        eventually(answers)

    def stop_controller(self):
        self("scale", *CONTROLLER, "--replicas=0")
        eventually(lambda: not self.items("pods", "kueue-system"))
