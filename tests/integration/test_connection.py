"""Reaching a real API server in the ways that people do."""

import base64
import json
import sys

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import NAMESPACE, SECRET
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import cluster as cluster_module

from tests.support.ansible import lab_inventory
from tests.support.scripted_server import ScriptedServer

INFO = {"deployment": "staging"}


@pytest.fixture(scope="module")
def config(bare):
    return yaml.safe_load(bare.kubectl("config", "view", "--raw", "--flatten"))


@pytest.fixture(scope="module")
def identity(bare):
    return bare.kubectl.get("namespace", "kube-system")["metadata"]["uid"]


@pytest.fixture(scope="module")
def token(bare):
    bare.kubectl("create", "serviceaccount", "robot")
    bare.kubectl(
        "create", "clusterrolebinding", "robot", "--clusterrole=cluster-admin", "--serviceaccount=default:robot"
    )
    return bare.kubectl.token("robot")


def with_user(config, user):
    return config | {"users": [{"name": config["users"][0]["name"], "user": user}]}


def plugin(folder, script):
    path = folder / "plugin.py"
    path.write_text(script)
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": [str(path)]}}


def test_k8s_auth_variables_alone_are_enough(bare, config, token, identity, tmp_path):
    cluster = config["clusters"][0]["cluster"]
    (tmp_path / "ca.crt").write_bytes(base64.b64decode(cluster["certificate-authority-data"]))
    env = {"KUBECONFIG": "/no/such/file", "K8S_AUTH_HOST": cluster["server"], "K8S_AUTH_API_KEY": token}
    trusting = env | {"K8S_AUTH_SSL_CA_CERT": str(tmp_path / "ca.crt")}
    assert bare.ansible.succeeds("deployment_info", env=trusting, **INFO)["cluster_id"] == identity
    bare.ansible.fails("deployment_info", "TLS failed", env=env, **INFO)
    bare.ansible.fails("deployment_info", "does not accept the credentials", env=trusting, api_key="wrong", **INFO)


def test_a_list_of_kubeconfigs_merges_as_for_kubectl(bare, identity, tmp_path):
    stale = tmp_path / "stale"
    stale.write_text("current-context: stale\n")
    paths = f"{tmp_path / 'missing'}:{bare.lab.kubeconfig}:{stale}"
    assert bare.ansible.succeeds("deployment_info", env={"KUBECONFIG": paths}, **INFO)["cluster_id"] == identity


def test_impersonation_is_passed_on(bare):
    bare.ansible.fails("deployment_info", 'User "nobody" cannot get', impersonate_user="nobody", **INFO)
    bare.ansible.succeeds(
        "deployment_info", impersonate_user="nobody", impersonate_groups=["a", "system:masters"], **INFO
    )


def test_a_token_that_stops_working_is_renewed_from_the_plugin(bare, config, token, identity, tmp_path):
    script = f"""
import json, pathlib
calls = pathlib.Path({str(tmp_path / "calls")!r})
status = {{"token": {token!r} if calls.exists() else "expired"}}
calls.touch()
print(json.dumps({{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}}))
"""
    kubeconfig = with_user(config, plugin(tmp_path, script))
    assert bare.ansible.succeeds("deployment_info", kubeconfig=kubeconfig, **INFO)["cluster_id"] == identity


def test_a_failed_plugin_is_named_and_not_taken_for_an_anonymous_user(bare, config, tmp_path):
    kubeconfig = with_user(config, plugin(tmp_path, "raise SystemExit('the sign-in has run out')"))
    bare.ansible.fails("deployment_info", "credential plugin", "the sign-in has run out", kubeconfig=kubeconfig, **INFO)


def test_lists_are_read_in_pages(bare, monkeypatch):
    monkeypatch.setattr(cluster_module, "PAGE_SIZE", 1)
    cluster = cluster_module.Cluster({"kubeconfig": str(bare.lab.kubeconfig)})
    names = bare.kubectl.names("namespaces")
    assert [namespace["metadata"]["name"] for namespace in cluster.list(NAMESPACE)] == names
    assert (cluster.count(NAMESPACE), list(cluster.list(SECRET, "default", metadata_only=True))) == (len(names), [])


def test_a_relative_kubeconfig_is_found_from_the_working_folder(bare, config):
    (bare.folder / "here.kubeconfig").write_text(json.dumps(config))
    options = {"env": {"KUBECONFIG": "here.kubeconfig"}, "kueue_admission_enabled": False}
    run = bare.ansible.playbook("rollback", "--check", "--limit", "dev", **options)
    assert run.succeeded().stats["gatehouse_rollback"]["dev"]["succeeded"]


def test_a_rollout_sends_nothing_to_a_remote_server_without_tls_not_even_by_helm(bare, config, tmp_path):
    with ScriptedServer() as proxy:
        cluster = {"server": "http://me:hunter2@api.invalid", "proxy-url": proxy.url}
        clusters = [config["clusters"][0] | {"cluster": cluster}]
        (tmp_path / "config").write_text(json.dumps(config | {"clusters": clusters}))
        run = bare.ansible.playbook("rollout", kueue_kubeconfig=str(tmp_path / "config"))
    run.failed_with("would cross the network unencrypted")
    assert proxy.requests == []
    assert "hunter2" not in run.output


def test_a_kubeconfig_given_as_a_mapping_installs_and_shows_no_secret(bare, config, token):
    kubeconfig = with_user(config, {"token": token})
    kubeconfig["contexts"] = [config["contexts"][0] | {"name": "staging"}]
    variables = {"kueue_kubeconfig": kubeconfig, "kueue_context": "staging", "kueue_rollout_stage": "install"}
    run = bare.ansible.playbook(
        "rollout", "-vvvv", "--diff", inventory=lab_inventory(variables, dev=None), env={"KUBECONFIG": "/no/such/file"}
    ).succeeded()
    assert token not in run.output
    assert "second try" not in run.output
    assert (
        bare.ansible.succeeds("deployment_info", kubeconfig=kubeconfig, context="staging", **INFO)["owner"] == "staging"
    )
