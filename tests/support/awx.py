"""Run a job as AWX does: through ansible-runner, with a script for an inventory and with injected credentials."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml
from jinja2 import Template

from lab.setup import python

from .docs import example
from .proxies import resolving


@dataclass(frozen=True)
class Job:
    status: str
    output: str
    artifacts: dict

    def succeeded(self):
        assert self.status == "successful", self.output
        return self


def bearer_token_credential(folder, host, token, authority=None):
    """The variables that AWX's injector `kubernetes_bearer_token` sets."""
    env = {"K8S_AUTH_HOST": host, "K8S_AUTH_API_KEY": token, "K8S_AUTH_VERIFY_SSL": str(bool(authority))}
    return env | ({"K8S_AUTH_SSL_CA_CERT": _written(folder, authority)} if authority else {})


def kubeconfig_credential(folder, kubeconfig):
    """The variables of the manual's credential type. AWX renders its file first, and then its variables."""
    injectors = yaml.safe_load(example("awx-kubeconfig-type"))["injectors"]
    path = _written(folder, Template(injectors["file"]["template"]).render(kubeconfig=yaml.safe_dump(kubeconfig)))
    return {name: Template(text).render(tower={"filename": path}) for name, text in injectors["env"].items()}


def run_job(playbook, inventory, env, injected):
    """`inventory` is in YAML's form. No host name resolves in the job."""
    private = Path(tempfile.mkdtemp(dir=env["HOME"]))
    hosts = inventory["all"]["hosts"]
    listing = {"all": {"hosts": [*hosts], "vars": inventory["all"]["vars"]}, "_meta": {"hostvars": hosts}}
    files = {
        "project/job.yml": example("awx-playbook").replace("kueue.rollout", f"kueue.{playbook}"),
        "inventory/hosts": f"#!/usr/bin/env python3\nprint({json.dumps(listing)!r})\n",
        "env/envvars": json.dumps(injected),
    }
    for name, text in files.items():
        (private / name).parent.mkdir()
        (private / name).write_text(text)
    (private / "inventory/hosts").chmod(0o700)
    runner = [python.awx_tools() / "ansible-runner", "run", private, "--playbook", "job.yml", "--ident", "job", "-vvv"]
    done = subprocess.run(
        [*resolving(private), *runner], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    recorded = private / "artifacts" / "job"
    texts = [path.read_text() for path in recorded.glob("job_events/*.json")]
    stats = [event["event_data"] for event in map(json.loads, texts) if event["event"] == "playbook_on_stats"]
    assert stats, done.stdout + done.stderr
    return Job(
        (recorded / "status").read_text(), "\n".join([*texts, done.stdout, done.stderr]), stats[0]["artifact_data"]
    )


def _written(folder, text):
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
        file.write(text)
    return file.name
