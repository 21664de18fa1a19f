"""Submit jobs and sandboxes to a lab, and look at what they made."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

from .ansible import CHECKOUT
from .kubectl import eventually
from .manifests import pod_spec

P = "inspect-ai.metr.org/"
SUBMITTER = "submitter"
# Hawk adds a policy of this form to the sandboxes of a human-eval.
TEMPLATED_POLICY = """
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata:
  name: {{ template "agentEnv.fullname" $ }}-ssh
spec:
  endpointSelector:
    matchLabels:
      {{- include "agentEnv.selectorLabels" $ | nindent 6 }}
"""


def template(cpu="100m", **spec):
    return {"spec": pod_spec(cpu) | spec}


def succeeded(result):
    assert not result.get("failed"), result["msg"]
    return result


def refused(result, complaint):
    assert result.get("failed"), result
    assert re.search(complaint, result["msg"]), result["msg"]
    return result


def has_condition(obj, kind):
    return any(each["type"] == kind and each["status"] == "True" for each in obj["status"].get("conditions", ()))


class Jobs:
    """Jobs are submitted with the permissions of the shipped submitter role, and no others."""

    def __init__(self, cluster):
        self._ansible, self._kubectl = cluster.ansible, cluster.kubectl
        self._background = ThreadPoolExecutor()
        self._kubectl.apply(CHECKOUT / "rbac" / "submitter.yaml")
        # Both cluster-wide, since the tests submit to several deployments.
        for role in ("gatehouse-kueue-submitter", "gatehouse-kueue-submitter-releases"):
            self._kubectl("create", "clusterrolebinding", role, "--clusterrole", role, "--user", SUBMITTER)

    def submit(self, job_id, job_type="scan", **options):
        usual = {"deployment": "staging", "job_subject": "alice", "job_template": template()}
        usual["impersonate_user"] = SUBMITTER
        return self._ansible.module("runner", job_id=job_id, job_type=job_type, **usual | options)

    def start(self, job_id, **options):
        """Submit in the background, and return the future result."""
        return self._background.submit(self.submit, job_id, **options)

    def get(self, job_id, prefix="inspect"):
        return self._kubectl.get("job", job_id, f"{prefix}-{job_id}")

    def wait_until_running(self, job_id, prefix="inspect"):
        eventually(lambda: self._kubectl.running_jobs(f"{prefix}-{job_id}"))

    def finish(self, job_id, prefix="inspect"):
        self.wait_until_running(job_id, prefix)
        self._kubectl.finish_job(job_id, f"{prefix}-{job_id}")
        eventually(lambda: has_condition(self.get(job_id, prefix), "Complete"))

    def traces_of(self, job_id):
        """The job's namespaces and Helm records, and any Lease of `staging`."""
        namespaces = self._kubectl.names("namespaces", selector=f"{P}job-id={job_id}")
        records = self._kubectl.names("secrets", selector=f"owner=helm,name={job_id}")
        return namespaces + records + self._kubectl.names("leases", "staging")

    def runner_environment(self, submitted):
        """What a runner's Pod has: the variables of its container, and a token of its service account."""
        namespace = submitted["namespace"]
        token = self._kubectl.token(submitted["service_account"], namespace)
        pod = self._kubectl.get("job", submitted["job_id"], namespace)["spec"]["template"]["spec"]
        # The hook's folder is not on this machine, and the module does not need it.
        variables = {
            each["name"]: each["value"] for each in pod["containers"][0]["env"] if each["name"] != "PYTHONPATH"
        }
        return variables | {"K8S_AUTH_API_KEY": token}


class PausedHelm:
    """The real Helm, held back until it is released."""

    def __init__(self, folder):
        script, self._processes, self._released = folder / "helm", folder / "processes", folder / "released"
        script.write_text(
            f"#!/bin/sh\necho $PPID $$ > '{self._processes}'\n"
            f"until [ -e '{self._released}' ]; do sleep 0.1; done\n"
            'exec helm "$@"\n'
        )
        script.chmod(0o755)
        self.path = str(script)

    def wait_until_called(self):
        eventually(lambda: self._processes.exists() and self._processes.read_text())

    def release(self):
        self._released.touch()

    def kill_with_its_caller(self):
        for process in self._processes.read_text().split():
            os.kill(int(process), signal.SIGKILL)
