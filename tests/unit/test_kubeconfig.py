"""Which cluster and which user the connection options mean."""

import base64
import json
from pathlib import Path

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._helm.command import ambient_environment
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import kubeconfig
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube.credentials import load_credentials
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube.kubeconfig import Target, resolve_target

IN_A_POD = {"KUBERNETES_SERVICE_HOST": "::1", "KUBERNETES_SERVICE_PORT": "6443"}


def written(folder, name):
    config = {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [
            {"name": name, "cluster": {"server": f"https://{name}.invalid", "certificate-authority": "ca.crt"}}
        ],
        "users": [{"name": name, "user": {"token": f"token-{name}"}}],
    }
    (folder / name).write_text(yaml.safe_dump(config))
    return str(folder / name)


@pytest.fixture
def service_account(tmp_path, monkeypatch):
    (tmp_path / "token").touch()
    monkeypatch.setattr(kubeconfig, "_SERVICE_ACCOUNT", tmp_path)


@pytest.mark.usefixtures("service_account")
def test_in_a_pod_kubeconfig_wins_over_the_service_account_for_helm_too(tmp_path):
    assert resolve_target({}, IN_A_POD).server == "https://[::1]:6443"
    path = written(tmp_path, "a")
    target = resolve_target({}, IN_A_POD | {"KUBECONFIG": path})
    assert (target.server, target.user) == ("https://a.invalid", {"token": "token-a"})
    helm = ambient_environment(target)
    assert (helm["KUBECONFIG"], helm["HELM_KUBECONTEXT"]) == (path, "a")
    assert "token-a" not in str(helm) + repr(target)


@pytest.mark.parametrize(
    "option",
    [{"proxy": "proxy.invalid"}, {"no_proxy": "*"}, {"client_key": "key"}, {"validate_certs": False}, {"host": "b"}],
)
def test_helm_is_not_sent_to_a_kubeconfig_that_an_option_adds_to(tmp_path, option):
    assert ambient_environment(resolve_target({"kubeconfig": written(tmp_path, "a")} | option, {})) is None


def test_helms_own_variables_do_not_send_it_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setenv("HELM_KUBETOKEN", "another")
    assert ambient_environment(resolve_target({"kubeconfig": written(tmp_path, "a")}, {}))["HELM_KUBETOKEN"] == ""


def test_options_win_over_the_file(tmp_path):
    paths = [written(tmp_path, "a"), written(tmp_path, "b")]
    assert resolve_target({"kubeconfig": paths}, {}).context == "a"
    target = resolve_target({"kubeconfig": paths, "context": "b", "api_key": "mine"}, {"KUBECONFIG": paths[0]})
    assert (target.server, target.user) == ("https://b.invalid", {"token": "mine"})
    assert target.cluster["certificate-authority"] == str(tmp_path / "ca.crt")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("users:\n- user: {token: hunter2\n", "not valid YAML near line"),
        ("$ANSIBLE_VAULT;1.1;AES256\nhunter2\n", "encrypted with Ansible Vault"),
        ("", "No context is current"),
        ("{current-context: a, contexts: [{name: a, context: {}}]}", "names no cluster"),
    ],
)
def test_a_broken_file_is_named_and_not_quoted(tmp_path, text, words):
    (tmp_path / "config").write_text(text)
    with pytest.raises(InvalidInput, match=words) as raised:
        resolve_target({"kubeconfig": str(tmp_path / "config")}, {})
    assert "hunter2" not in str(raised.value)


def test_a_missing_file_does_not_fall_back_to_another_cluster(tmp_path):
    with pytest.raises(InvalidInput, match="No kubeconfig exists at"):
        resolve_target({"kubeconfig": str(tmp_path / "typo")}, {"KUBECONFIG": written(tmp_path, "a")})


@pytest.mark.parametrize("as_text", [yaml.safe_dump, json.dumps, lambda config: "\ufeff" + yaml.safe_dump(config)])
def test_a_kubeconfig_can_be_given_as_text(tmp_path, as_text):
    config = yaml.safe_load(Path(written(tmp_path, "a")).read_text())
    target = resolve_target({"kubeconfig": as_text(config)}, {})
    assert (target.server, target.user) == ("https://a.invalid", {"token": "token-a"})


def test_a_path_that_ends_with_a_line_break_is_a_path(tmp_path):
    assert resolve_target({"kubeconfig": written(tmp_path, "a") + "\n"}, {}).context == "a"


@pytest.mark.parametrize(
    ("options", "environ", "words"),
    [
        ({"kubeconfig": '{"users": [{"user": {"token": "hunter2"'}, {}, "not valid YAML near line"),
        ({"kubeconfig": base64.b64encode(b"token: hunter2 " * 20).decode()}, {}, "decode it"),
        ({"kubeconfig": [{"users": [{"user": {"token": "hunter2"}}]}]}, {}, "one mapping"),
        ({}, {"KUBECONFIG": "users:\n- user: {token: hunter2}"}, "KUBECONFIG holds a kubeconfig"),
    ],
)
def test_content_that_cannot_be_used_is_not_echoed_as_a_path(options, environ, words):
    with pytest.raises(InvalidInput, match=words) as raised:
        resolve_target(options, environ)
    assert "hunter2" not in str(raised.value)
    assert str(options.get("kubeconfig")) not in str(raised.value)


_OIDC = {"name": "oidc", "config": {"id-token": "e30.e30.e30"}}


@pytest.mark.parametrize(
    ("user", "header"),
    [
        ({}, ""),
        ({"token": "abc\n"}, "Bearer abc"),
        ({"username": "ann", "password": "a:b"}, "Basic YW5uOmE6Yg=="),
        ({"username": "ann", "password": "a:b", "token": "abc"}, "Bearer abc"),
        ({"auth-provider": _OIDC, "token": "abc"}, "Bearer e30.e30.e30"),
        ({"auth-provider": {"name": "unheard-of"}, "token": "abc"}, "Bearer abc"),
    ],
)
def test_which_login_is_sent(user, header):
    assert load_credentials(Target({"server": "https://127.0.0.1"}, user), 1).authorization == header
