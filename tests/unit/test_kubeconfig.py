"""Which cluster and which user the connection options mean."""

import base64
import json
import logging
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._helm.command import ambient_environment
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Cluster, kubeconfig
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
    (tmp_path / "token").write_text("first")
    (tmp_path / "ca.crt").write_text("an authority")
    (tmp_path / ".kube").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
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


@pytest.mark.usefixtures("service_account")
def test_the_token_of_a_service_account_is_read_anew(tmp_path):
    target = resolve_target({}, IN_A_POD)
    (tmp_path / "token").write_text("second")
    loaded = load_credentials(target, 1)
    assert (loaded.authorization, loaded.authority) == ("Bearer second", b"an authority")


@pytest.mark.usefixtures("service_account")
def test_in_a_pod_a_kubeconfig_that_cannot_be_used_does_not_lead_to_the_pods_cluster(tmp_path):
    with pytest.raises(InvalidInput, match="No kubeconfig exists at"):
        resolve_target({}, IN_A_POD | {"KUBECONFIG": str(tmp_path / "typo")})
    with pytest.raises(InvalidInput, match="No kubeconfig exists at"):
        resolve_target({"context": "a"}, IN_A_POD)
    (tmp_path / ".kube/config").write_text("contexts: [{name: a}]")
    with pytest.raises(InvalidInput, match="No context is current"):
        resolve_target({}, IN_A_POD)


@pytest.mark.parametrize(
    ("names", "options", "unchosen"),
    [("a", {}, []), ("ba", {}, ["a", "b"]), ("ab", {"context": "a"}, []), ("ab", {"host": "c.invalid"}, [])],
)
def test_a_context_is_unchosen_only_among_several_with_nothing_to_choose_it(tmp_path, names, options, unchosen):
    paths = os.pathsep.join(written(tmp_path, name) for name in names)
    assert resolve_target(options, {"KUBECONFIG": paths}).unchosen_contexts == unchosen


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
    (tmp_path / "ca.crt").write_text("beside the file")
    assert load_credentials(target, 1).authority == b"beside the file"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("users:\n- user: {token: hunter2\n", "not valid YAML near line"),
        ("$ANSIBLE_VAULT;1.1;AES256\nhunter2\n", "encrypted with Ansible Vault"),
        ("", "No context is current"),
        ("{current-context: a, contexts: [{name: a, context: {}}]}", "names no cluster"),
        ("users: [{name: a, user: {token: hunter2}}, {name: a}]", "Two users in .* have the name 'a'"),
        ("users: [{name: null, user: {token: hunter2}}, {name: a}]", "is not a kubeconfig"),
        ("users: [{user: {token: hunter2}}]", "is not a kubeconfig"),
        ("users: [{name: 7, user: {token: hunter2}}]", "Put it in quotes"),
        ("{current-context: a, contexts: [{name: a, context: hunter2}]}", "is not a kubeconfig"),
        ("hunter2", "is not a kubeconfig"),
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
        ({"username": "ann", "password": "\u20ac"}, "Basic YW5uOuKCrA=="),
        ({"username": "ann"}, "Basic YW5uOg=="),
        ({"username": "ann", "password": "a:b", "token": "abc"}, "Bearer abc"),
        ({"auth-provider": _OIDC, "token": "abc"}, "Bearer e30.e30.e30"),
        ({"auth-provider": {"name": "unheard-of"}, "token": "abc"}, "Bearer abc"),
    ],
)
def test_which_login_is_sent(user, header):
    assert load_credentials(Target({"server": "https://127.0.0.1"}, user), 1).authorization == header


def test_threads_get_their_own_credentials_and_leave_no_file_or_setting_behind(tmp_path, monkeypatch, caplog):
    def loaded(number):
        key = base64.b64encode(f"key {number % 2}".encode()).decode()
        provider = _OIDC | {"config": _OIDC["config"] | {"idp-certificate-authority-data": key}}
        login = {"token": str(number)} if number % 4 else {"auth-provider": provider}
        user = {"client-certificate-data": key, "client-key-data": key} | login
        config = Target({"server": "https://127.0.0.1", "certificate-authority-data": key}, user).as_kubeconfig()
        credentials = load_credentials(resolve_target({"kubeconfig": config}, {}), 1)
        return credentials.key.decode(), credentials.authorization

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    caplog.set_level(logging.INFO, "urllib3")
    with ThreadPoolExecutor(8) as threads:
        found = list(threads.map(loaded, range(32)))
    assert found == [(f"key {each % 2}", f"Bearer {each if each % 4 else 'e30.e30.e30'}") for each in range(32)]
    assert list(tmp_path.iterdir()) == []
    assert logging.getLogger("urllib3").level == logging.INFO


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("https://me:hunter2@api.invalid:6443/", "https://api.invalid:6443"),
        ("https://me:hunter2@x@[::1]/one", "https://[::1]/one"),
        ("https://hunter2@api.invalid", "https://api.invalid"),
        ("me:hunter2@api.invalid", "api.invalid"),
        ("https://api.invalid/clusters/admin@one", "https://api.invalid/clusters/admin@one"),
    ],
)
def test_a_password_in_the_servers_url_is_not_shown(given, shown):
    target = Target({"server": given}, {}, "a")
    assert (target.server, str(target)) == (shown, f"context a ({shown})")
    assert "hunter2" not in repr(target)


@pytest.mark.parametrize("host", ["me:hunter2@127.0.0.1:port", "me:hunter2/@127.0.0.1", "localhost:1#hunter2@[::1]"])
def test_an_address_that_cannot_be_used_is_refused_without_its_password(host):
    with pytest.raises(InvalidInput, match="in the kubeconfig") as raised:
        Cluster({"host": host, "api_key": "mine"})
    assert "hunter2" not in str(raised.value)


def client_of(cluster, user, **options):
    """Making a client opens no connection."""
    return Cluster({"kubeconfig": Target(cluster, user).as_kubeconfig()} | options)


_TOKEN = {"token": "hunter2"}
_REMOTE = {"server": "http://api.invalid"}
_LOCAL_PROXY = {"proxy-url": "http://127.0.0.1:1"}


@pytest.mark.parametrize(
    ("cluster", "user", "options"),
    [
        (_REMOTE, _TOKEN, {}),
        (_REMOTE, {"tokenFile": "token"}, {}),
        (_REMOTE, {"username": "me", "password": "hunter2"}, {}),
        (_REMOTE, {"exec": {"command": "false"}}, {}),
        (_REMOTE, {"auth-provider": _OIDC}, {}),
        (_REMOTE, {}, {"api_key": "hunter2"}),
        (_REMOTE | _LOCAL_PROXY, _TOKEN, {}),
        (_REMOTE | _LOCAL_PROXY, {}, {"proxy_headers": {"basic_auth": "me:hunter2"}}),
        ({"server": "api.invalid:8080"}, _TOKEN, {}),
        ({"server": "HTTP://192.0.2.7"}, _TOKEN, {}),
        ({"server": "http://me:hunter2@api.invalid"}, {}, {}),
        ({"server": "http://localhost@api.invalid"}, _TOKEN, {}),
        ({"server": "https://api.invalid"}, _TOKEN, {"host": "http://api.invalid"}),
        ({"server": "http://127.0.0.1"}, _TOKEN, {"proxy": "http://proxy.invalid"}),
    ],
)
def test_credentials_are_refused_for_a_route_without_tls_beyond_loopback(cluster, user, options):
    with pytest.raises(InvalidInput, match=r"unencrypted, so nothing was sent.*https://") as raised:
        client_of(cluster, user, **options)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("cluster", "user"),
    [
        ({"server": "https://api.invalid"}, _TOKEN),
        ({"server": "https://api.invalid", "proxy-url": "http://proxy.invalid"}, _TOKEN),
        ({"server": "http://127.0.0.1:8001"}, _TOKEN),
        ({"server": "http://[::1]:8001"} | _LOCAL_PROXY, _TOKEN),
        (_REMOTE, {}),
    ],
)
def test_tls_or_loopback_or_no_credentials_is_accepted(cluster, user):
    assert client_of(cluster, user).target.server == cluster["server"]
