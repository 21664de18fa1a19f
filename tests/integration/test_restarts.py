"""One drain, and counts beside it, through restarts and a credential's end."""

import json

import pytest
import yaml

from tests.support import manifests
from tests.support.ansible import kill
from tests.support.counting import counting
from tests.support.incidents import submit, wait_for_counts
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.roles import kubeconfig_for
from tests.support.runs import Run

WAITING = 30
# Each module with its options, and whether its result is right.
COUNTS = {
    "drain": ({"deployment": "staging", "timeout": 0}, lambda result: result["remaining_count"] == WAITING + 1),
    "queue_info": ({"detail": True}, lambda result: sum(result["queues"][0]["causes"].values()) == WAITING),
    "submission_guard": ({"deployment": "staging", "subject": "alice"}, lambda result: result["observed_count"] == 1),
}


@pytest.fixture(scope="module")
def backlog(installed):
    """Alice's job runs, and the team's wait behind it."""
    team = [{"name": "team", "role": "runner"}]
    installed.ansible.succeeds("deployment", deployment="staging", state="enabled", namespaces=team)
    submit(installed, "running")
    wait_for_counts(installed, waiting=0, running=1)
    installed.kubectl.create(*(manifests.job(f"job-{number}", "team", "4") for number in range(WAITING)))
    wait_for_counts(installed, waiting=WAITING, running=1)
    return installed


@pytest.fixture(scope="module")
def reader(backlog):
    """Not the admin, whom a starting API server lets in before it has read the roles."""
    return kubeconfig_for(backlog, "read-only")


class SignIn:
    """A credential plugin whose token lasts as long as a Secret does."""

    def __init__(self, cluster, reader):
        self._kubectl, self._credential = cluster.kubectl, cluster.folder / "credential.json"
        self._issue("first")
        with open(reader) as file:
            config = yaml.safe_load(file)
        plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "cat", "args": [str(self._credential)]}
        config["users"][0]["user"] = {"exec": plugin}
        self.kubeconfig = cluster.folder / "plugin.kubeconfig"
        self.kubeconfig.write_text(yaml.safe_dump(config))

    def expire(self):
        old = self._token
        self._issue("second")
        self._kubectl("delete", "secret", "first")
        eventually(lambda: self._kubectl.attempt("auth", "whoami", "--token", old).returncode)

    def _issue(self, secret):
        self._kubectl("create", "secret", "generic", secret)
        bound = ("--bound-object-kind=Secret", f"--bound-object-name={secret}")
        self._token = self._kubectl("create", "token", "read-only", *bound).strip()
        credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
        draft = self._credential.with_suffix(".new")
        draft.write_text(json.dumps(credential | {"status": {"token": self._token}}))
        draft.replace(self._credential)


@pytest.fixture(scope="module")
def sign_in(backlog, reader):
    return SignIn(backlog, reader)


@pytest.fixture(scope="module")
def drain(backlog, sign_in):
    variables = {"kueue_kubeconfig": str(sign_in.kubeconfig), "kueue_drain_interval": 1, "kueue_drain_timeout": 900}
    process = backlog.ansible.start("drain", "--limit", "staging", **variables)
    read_until(process, f"{WAITING + 1} left")
    yield process
    if process.poll() is None:
        kill(process)


def read_until(process, words):
    lines = []
    while not lines or words not in lines[-1]:
        lines.append(process.stdout.readline())
        assert lines[-1], "".join(lines)


@stage
def one_left(backlog, sign_in, drain):
    """The drain's credential has expired, and then the waiting Jobs were deleted."""
    sign_in.expire()
    assert drain.poll() is None
    backlog.kubectl("delete", "jobs", "--all", "--namespace", "team")


def test_the_api_server_restarts(backlog, reader, drain):
    with counting(backlog, COUNTS, kubeconfig=reader):
        with backlog.lab.api_server_stopped():
            read_until(drain, "Unknown. Cannot reach")
        read_until(drain, f"{WAITING + 1} left")


def test_the_controller_restarts(backlog, reader, drain):
    with counting(backlog, COUNTS, kubeconfig=reader), backlog.kubectl.controller_stopped():
        read_until(drain, "controller")


@pytest.mark.usefixtures("one_left")
def test_the_credential_expires(drain):
    read_until(drain, " 1 left")


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("one_left")
def test_the_drain_ends_with_the_last_job(backlog, drain):
    assert drain.poll() is None
    backlog.kubectl.finish_job("running", "inspect-running")
    output = drain.stdout.read()
    assert Run(drain.wait(), output).succeeded().stats["gatehouse_drain"]["staging"]["drained"]
