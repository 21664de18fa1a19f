"""Rollout, status and rollback as AWX's jobs, through a real ansible-runner and a real proxy."""

import base64
from urllib.parse import quote

import pytest

from lab.setup.versions import NEWEST
from tests.support.ansible import lab_inventory
from tests.support.awx import bearer_token_credential, kubeconfig_credential, run_job
from tests.support.credentials import Credentials
from tests.support.installations import shell, stranger, tarball
from tests.support.isolation import stage
from tests.support.proxies import PASSWORD, behind_proxy, proxy_server


class Awx:
    def __init__(self, cluster, proxy):
        self.proxy, self.home = proxy, cluster.folder / "home"
        chart = {name: cluster.env[name] for name in ("KUEUE_LAB_CHART_REF", "KUEUE_LAB_CHART_VERSION")}
        self.env = stranger(NEWEST, self.home) | chart | {"ANSIBLE_INJECT_INVOCATION": "1"}
        self.credentials = Credentials(cluster, self.home)
        shell(["ansible-galaxy", "collection", "install", tarball(self.env, cluster.folder)], self.env, self.home)

    def launch(self, playbook, injected, hosts=None, **variables):
        inventory = lab_inventory({"kueue_context": ""} | variables, dev=None, **hosts or {})
        job = run_job(playbook, inventory, self.env, injected)
        assert self.credentials.leaked_in(job.output) == []
        assert [line for line in job.output.splitlines() if quote(PASSWORD, safe="") in line] == []
        return job

    def kubeconfig_behind_proxy(self):
        clusters = [{"name": "lab", "cluster": behind_proxy(self.credentials.cluster)}]
        return kubeconfig_credential(self.home, self.credentials.with_token() | {"clusters": clusters})

    def token_behind_proxy(self):
        """This credential has no tls-server-name, which the lab's certificate needs. So it is left unchecked."""
        return bearer_token_credential(
            self.home, behind_proxy(self.credentials.cluster)["server"], self.credentials.token
        )


@pytest.fixture(scope="module")
def awx(bare):
    with proxy_server(bare.folder) as proxy:
        yield Awx(bare, proxy)


@stage
def rolled_out(awx):
    injected = awx.kubeconfig_behind_proxy() | {"HTTPS_PROXY": awx.proxy.url()}
    return awx.launch("rollout", injected, kueue_context="staging").succeeded()


@stage
def rolled_back(awx, rolled_out):
    """One of the two hosts belongs to another cluster than the credential's."""
    injected = awx.token_behind_proxy() | {"HTTPS_PROXY": awx.proxy.url("socks5")}
    return awx.launch("rollback", injected, hosts={"elsewhere": {"kueue_cluster_id": "another"}})


def test_a_bearer_token_beside_a_context_is_refused_with_the_way_out(bare, awx):
    job = awx.launch("status", awx.token_behind_proxy(), kueue_context="staging")
    assert job.status == "failed"
    assert "leave kueue_context empty" in job.output


def test_rollout_with_a_kubeconfig_file(bare, rolled_out):
    assert rolled_out.artifacts["gatehouse_rollout"]["deployments"]["staging"]["admission_enabled"]
    assert bare.kubectl.names("clusterqueues") == ["hawk-runners", "hawk-sandboxes"]
    assert "second try" not in rolled_out.output


@pytest.mark.usefixtures("rolled_out")
def test_status_with_a_bearer_token_and_its_authority(awx):
    cluster = awx.credentials.cluster
    authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
    injected = bearer_token_credential(awx.home, cluster["server"], awx.credentials.token, authority)
    job = awx.launch("status", injected | {"K8S_AUTH_PROXY": awx.proxy.url()}).succeeded()
    assert [queue["name"] for queue in job.artifacts["gatehouse_status"]["staging"]["queues"]] == [
        "hawk-runners",
        "hawk-sandboxes",
    ]


def test_a_rollback_that_fails_on_one_host_still_has_its_artifacts(bare, rolled_back):
    results = rolled_back.artifacts["gatehouse_rollback"]
    assert rolled_back.status == "failed"
    assert {host: result["succeeded"] for host, result in results.items()} == {"staging": True, "elsewhere": False}
    assert not bare.ansible.succeeds("deployment_info", deployment="staging")["admission_enabled"]
