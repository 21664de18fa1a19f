"""With the same kubeconfig and environment, the client connects when kubectl does, and fails when it fails."""

import base64
import json
import os
import pty
import re
import shlex
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from lab.setup.collections import collections_path
from lab.supervisor.ports import LOOPBACK
from tests.support.certificates import AN_AUTHORITY, EXPIRED, NOT_YET_VALID, ONLY_KEY_USAGE, as_data, issued, tls_server
from tests.support.clients import DIRECT, clients_side_by_side
from tests.support.kubectl import eventually
from tests.support.proxies import PASSWORD, USER, behind_proxy, proxy_server, require_own_names
from tests.support.scripted_server import ScriptedServer
from tests.support.sockets import closed_port

AUTHORITY = "certificate-authority-data"
ANYONE = {"token": "anyone"}
ROOT = issued("root", extension=AN_AUTHORITY)
INTERMEDIATE = issued("intermediate", ROOT, extension=AN_AUTHORITY)
EXPIRED_ROOT = issued("expired", days=EXPIRED, extension=AN_AUTHORITY)
NO_AUTHORITY = issued("no authority")
UNDECLARED = issued("undeclared", extension=ONLY_KEY_USAGE)


def serving(issuer=ROOT, **more):
    return issued("server", issuer, **{"names": [LOOPBACK]} | more)


SERVER = serving()


@pytest.fixture(scope="module")
def clients(tmp_path_factory):
    with clients_side_by_side(tmp_path_factory.mktemp("clients")) as running:
        yield running


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with proxy_server(tmp_path_factory.mktemp("proxy")) as running:
        yield running


@pytest.fixture(scope="module")
def lab(bare):
    return bare.kubeconfig_with()["clusters"][0]["cluster"]


@pytest.fixture(scope="module")
def admin(bare):
    return bare.kubeconfig_with()["users"][0]["user"]


def trusting(*pems):
    return {AUTHORITY: as_data(b"".join(pems))}


def plugin(script, **more):
    entry = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "IfAvailable"}
    return {"exec": entry | {"command": "sh", "args": ["-c", script]} | more}


def printing(status):
    credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}
    return shlex.join(["printf", "%s", json.dumps(credential)])


ACCEPTED = {
    "no key identifiers": (SERVER, trusting(ROOT.pem)),
    "only the intermediate is trusted": (serving(INTERMEDIATE), trusting(INTERMEDIATE.pem)),
    "only the server's own is trusted": (SERVER, trusting(SERVER.pem)),
    "a bundle": (SERVER, trusting(EXPIRED_ROOT.pem, ROOT.pem)),
    "tls-server-name": (serving(names=["*.lab.test"]), trusting(ROOT.pem) | {"tls-server-name": DIRECT}),
    "unchecked on request": (serving(names=[DIRECT], days=EXPIRED), {"insecure-skip-tls-verify": True}),
}
REFUSED = {
    "another address": (serving(names=["127.0.0.2"]), trusting(ROOT.pem)),
    "another name": (serving(names=[LOOPBACK, "other.test"]), trusting(ROOT.pem) | {"tls-server-name": DIRECT}),
    "a wildcard too high up": (serving(names=["*.test"]), trusting(ROOT.pem) | {"tls-server-name": DIRECT}),
    "the address only as common name": (issued(LOOPBACK, ROOT), trusting(ROOT.pem)),
    "the name only as common name": (issued(DIRECT, ROOT), trusting(ROOT.pem) | {"tls-server-name": DIRECT}),
    "another authority": (SERVER, trusting(INTERMEDIATE.pem)),
    "another authority of the same name": (SERVER, trusting(issued("root", extension=AN_AUTHORITY).pem)),
    "an authority that is none": (serving(NO_AUTHORITY), trusting(NO_AUTHORITY.pem)),
    "an authority without basic constraints": (serving(UNDECLARED), trusting(UNDECLARED.pem)),
    "an authority that the system lacks": (SERVER, {}),
    "an expired authority": (serving(EXPIRED_ROOT), trusting(EXPIRED_ROOT.pem)),
    "expired": (serving(days=EXPIRED), trusting(ROOT.pem)),
    "not yet valid": (serving(days=NOT_YET_VALID), trusting(ROOT.pem)),
}


@pytest.mark.parametrize(("shown", "cluster"), ACCEPTED.values(), ids=ACCEPTED)
def test_a_certificate_is_accepted(clients, tmp_path, shown, cluster):
    with tls_server(tmp_path, shown) as url:
        clients.use(cluster | {"server": url}, ANYONE).all_connect()


@pytest.mark.parametrize(("shown", "cluster"), REFUSED.values(), ids=REFUSED)
def test_a_certificate_is_refused(clients, tmp_path, shown, cluster):
    with tls_server(tmp_path, shown) as url:
        clients.use(cluster | {"server": url}, ANYONE).all_fail("certificate verify failed", "certificate authority")


def test_the_systems_authorities_count_only_if_the_kubeconfig_names_none(clients, tmp_path):
    (tmp_path / "system.pem").write_bytes(ROOT.pem)
    env = {"SSL_CERT_FILE": str(tmp_path / "system.pem")}
    with tls_server(tmp_path, SERVER) as url:
        clients.use({"server": url}, ANYONE).all_connect(env)
        clients.use({"server": url} | trusting(INTERMEDIATE.pem), ANYONE).all_fail("verify failed", env=env)


def test_a_client_certificate_comes_from_the_kubeconfig_or_from_a_plugin_beside_a_token(clients, tmp_path):
    own = issued("client", ROOT)
    given = {"client-certificate-data": as_data(own.pem), "client-key-data": as_data(own.key_pem())}
    status = ANYONE | {"clientCertificateData": own.pem.decode(), "clientKeyData": own.key_pem().decode()}
    with tls_server(tmp_path, SERVER, client_authority=ROOT) as url:
        cluster = {"server": url} | trusting(ROOT.pem)
        clients.use(cluster, given).all_connect()
        clients.use(cluster, plugin(printing(status))).all_connect()
        clients.use(cluster, given | plugin("exit 1")).all_connect()
        for key in (own.key_pem(b"a password"), ROOT.key_pem()):
            clients.use(cluster, given | {"client-key-data": as_data(key)}).all_fail("not a matching pair")


def test_certificates_and_a_token_come_from_files(clients, tmp_path, lab, admin):
    own = issued("client", ROOT)
    files = {"certificate-authority": ROOT.pem, "client-certificate": own.pem.strip(), "client-key": own.key_pem()}
    for name, content in (files | {"tokenFile": f"{admin['token']}\n".encode()}).items():
        (tmp_path / name).write_bytes(content)
    authority, *user = ((name, str(tmp_path / name)) for name in files)
    with tls_server(tmp_path, SERVER, client_authority=ROOT) as url:
        clients.use(dict([("server", url), authority]), dict(user)).all_connect()
    clients.use(lab, {"tokenFile": str(tmp_path / "tokenFile")}).all_connect()
    clients.use(lab, {"tokenFile": str(tmp_path / "absent")}).all_fail("cannot be loaded", "absent")


def context(name, cluster, user):
    return {"name": name, "context": {"cluster": cluster, "user": user}}


def test_of_several_kubeconfigs_the_first_to_say_something_wins(clients, tmp_path, lab, admin):
    files = {
        "empty": None,
        "users": {"current-context": "", "users": [{"name": "me", "user": admin}]},
        "chosen": {"current-context": "good", "contexts": [context("good", "lab", "me")]},
        "stale": {
            "current-context": "bad",
            "contexts": [context("good", "lab", "other"), context("bad", "lab", "other")],
            "clusters": [{"name": "lab", "cluster": lab}],
            "users": [{"name": name, "user": ANYONE} for name in ("me", "other")],
        },
    }
    for name, config in files.items():
        (tmp_path / name).write_text(json.dumps(config) if config else "")
    paths = [str(tmp_path / name) for name in files]
    clients.all_connect({"KUBECONFIG": os.pathsep.join(paths)})
    clients.all_fail("does not accept the credentials", env={"KUBECONFIG": os.pathsep.join(reversed(paths))})


@pytest.mark.parametrize(("name", "words"), [("it", "Rename or remove one"), (7, "Put it in quotes")])
def test_a_name_that_is_repeated_or_no_text_is_refused(clients, lab, admin, name, words):
    config = json.loads(clients.use(lab, admin).kubeconfig.read_text())
    config["contexts"].append(context(name, "it", "it"))
    clients.kubeconfig.write_text(json.dumps(config))
    clients.all_fail(words)


@pytest.mark.parametrize("user", [{"token": "", "tokenFile": "token"}, plugin("", command="./login")])
def test_a_relative_path_starts_at_the_file_that_holds_it(clients, tmp_path, lab, admin, user):
    cluster = {"server": lab["server"], "certificate-authority": "ca.crt"}
    files = {
        "a/config": json.dumps({"current-context": "it", "contexts": [context("it", "it", "it")]}),
        "b/config": json.dumps({"clusters": [{"name": "it", "cluster": cluster}]}),
        "b/ca.crt": base64.b64decode(lab[AUTHORITY]).decode(),
        "c/config": json.dumps({"users": [{"name": "it", "user": user}]}),
        "c/token": admin["token"],
        "c/login": f"#!/bin/sh\n{printing(admin)}",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    (tmp_path / "c/login").chmod(0o700)
    clients.all_connect({"KUBECONFIG": os.pathsep.join(str(tmp_path / folder / "config") for folder in "abc")})


def test_a_pod_uses_its_default_kubeconfig_before_its_service_account(clients, tmp_path, lab, admin):
    default = tmp_path / ".kube/config"
    default.parent.mkdir()
    with clients.in_a_pod(lab, admin["token"]) as pod:
        env = pod | {"HOME": str(tmp_path), "KUBECONFIG": ""}
        clients.all_connect(env)
        default.touch()
        clients.all_connect(env)
        elsewhere = f"https://{LOOPBACK}:{closed_port()}"
        clients.use({"server": elsewhere}, ANYONE).kubeconfig.replace(default)
        clients.all_fail(elsewhere, env=env)
        clients.all_connect(env | {"KUBECONFIG": os.devnull})


def test_the_scheduled_janitor_stays_in_its_cluster_although_its_image_has_a_kubeconfig(clients, tmp_path, lab, admin):
    (tmp_path / ".kube").mkdir()
    clients.use({"server": f"https://{LOOPBACK}:{closed_port()}"}, ANYONE).kubeconfig.replace(tmp_path / ".kube/config")
    module = "ansible_collections.gatehouse.kueue.plugins.module_utils._features.cleanup.in_cluster"
    site = {"deployment": "staging", "namespace_prefix": "inspect", "label_domain": "example.org"}
    settings = json.dumps(site | {"timeout": 10, "grace_seconds": 0})
    with clients.in_a_pod(lab, admin["token"]) as pod:
        env = pod | {"HOME": str(tmp_path), "PYTHONPATH": str(collections_path())}
        janitor = [sys.executable, "-c", f"from {module} import main; main()", settings]
        done = clients.run("env", "--unset=KUBECONFIG", *janitor, env=env)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_token_is_not_sent_in_clear_beyond_loopback_and_the_advice_works(clients, tmp_path):
    """DIRECT leads to loopback, which a client cannot tell from the name."""
    require_own_names()
    with ScriptedServer() as server:
        server.script(*[(200, {"kind": "Namespace", "metadata": {"uid": "scripted"}})] * 4)
        remote = {"server": server.url.replace(LOOPBACK, DIRECT)}
        for env in ({}, {"HTTP_PROXY": server.url}):
            assert all("unencrypted" in error for error in clients.use(remote, ANYONE).errors(env))
        assert server.requests == []
        assert clients.use({"server": server.url}, ANYONE).errors() == [None, None]
        assert clients.use(remote, {}).errors() == [None, None]


def test_an_oidc_token_is_renewed_only_from_an_issuer_that_is_trusted(clients, tmp_path):
    def login(expires):
        claims = base64.urlsafe_b64encode(json.dumps({"exp": expires}).encode()).decode().rstrip("=")
        config = {"idp-issuer-url": url, "client-id": "lab", "refresh-token": "secret", "id-token": f"e30.{claims}.e30"}
        return {"auth-provider": {"name": "oidc", "config": config}}

    with tls_server(tmp_path, SERVER) as url:
        cluster = {"server": url} | trusting(ROOT.pem)
        clients.use(cluster, login(expires=2**32)).all_connect()
        clients.use(cluster, login(expires=1)).all_fail("cannot be loaded", "certificate verify failed")


def test_an_oidc_token_is_renewed_without_a_write_to_the_kubeconfig(clients, tmp_path, lab, admin):
    def renewals(url):
        """One answer serves for discovery and for renewal, since the clients ask side by side."""
        tokens = {"id_token": admin["token"], "access_token": "new", "refresh_token": "new", "token_type": "Bearer"}
        return [(200, tokens | {"token_endpoint": f"{url}/token"})] * 4

    issuer = issued("issuer", names=[LOOPBACK])
    with tls_server(tmp_path, issuer, steps=renewals) as url:
        expired = base64.urlsafe_b64encode(b'{"exp":   1}').decode()
        config = {
            "idp-issuer-url": url,
            "idp-certificate-authority-data": as_data(issuer.pem),
            "id-token": f"e30.{expired}.e30",
        } | dict.fromkeys(["client-id", "client-secret", "refresh-token"], "old")
        before = clients.use(lab, {"auth-provider": {"name": "oidc", "config": config}}).kubeconfig.read_text()
        assert clients.errors() == [None, None]
    assert clients.kubeconfig.read_text() == before


@pytest.mark.parametrize(
    ("flaw", "words"),
    [
        (trusting(b"no certificate"), "not a certificate in PEM form"),
        ({"insecure-skip-tls-verify": "false"}, "true or false, unquoted"),
        ({"server": f"https://{LOOPBACK}:port"}, "not a valid address"),
        ({"proxy-url": f"ftp://{LOOPBACK}:1"}, "http://, https:// or socks5://"),
    ],
)
def test_a_flaw_in_the_clusters_entry_is_named(clients, lab, admin, flaw, words):
    clients.use(lab | flaw, admin).all_fail(words)


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_a_proxy_with_a_password_carries_the_connection_and_the_certificate_is_still_checked(
    clients, lab, admin, proxy, scheme
):
    cluster = behind_proxy(lab) | trusting(base64.b64decode(lab[AUTHORITY]), proxy.certificate)
    env = {"HTTPS_PROXY": proxy.url(scheme)}
    clients.use(cluster, admin).all_connect(env)
    clients.use(cluster | {"proxy-url": proxy.url(scheme)}, admin).all_connect({"NO_PROXY": "*"})
    for flaw in ({"tls-server-name": "127.0.0.2"}, {"tls-server-name": DIRECT}, trusting(proxy.certificate)):
        clients.use(cluster | flaw, admin).all_fail("certificate verify failed", env=env)


def test_the_certificate_of_a_proxy_is_checked(clients, lab, admin, proxy):
    clients.use(behind_proxy(lab) | {"proxy-url": proxy.url("https")}, admin).all_fail("certificate verify failed")
    cluster = behind_proxy(lab) | trusting(base64.b64decode(lab[AUTHORITY]), proxy.certificate)
    misnamed = proxy.url("https").replace(LOOPBACK, DIRECT)
    assert all("mismatch" in error for error in clients.use(cluster | {"proxy-url": misnamed}, admin).errors())


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_refuses_the_password_is_named_without_it(clients, lab, admin, proxy, scheme):
    named = f"through the proxy {proxy.url(scheme, password=None)} (from https_proxy)"
    env = {"https_proxy": proxy.url(scheme, password="hunter2")}
    errors = clients.use(behind_proxy(lab), admin).all_fail(named, "its user and password", env=env)
    assert "hunter2" not in str(errors)


@pytest.mark.parametrize(
    ("variables", "is_proxied"),
    [
        ("HTTPS_PROXY=http://{proxy}", True),
        ("HTTPS_PROXY= https_proxy={proxy}", True),
        ("HTTP_PROXY={proxy} ALL_PROXY={proxy}", False),
        ("HTTPS_PROXY={proxy} NO_PROXY=*", False),
        ("HTTPS_PROXY={proxy} 'no_proxy=other.test, LAB.test'", False),
        ("HTTPS_PROXY={proxy} NO_PROXY=*.lab.test:{port}", False),
        ("HTTPS_PROXY={proxy} NO_PROXY=api.lab.test:1,.api.lab.test,b.test,127.0.0.0/8 no_proxy=*", True),
    ],
)
def test_the_environment_decides_on_a_proxy(clients, lab, admin, variables, is_proxied):
    """Nothing listens at the proxy's address, so only a direct connection works."""
    require_own_names()
    given = variables.format(proxy=f"{LOOPBACK}:{closed_port()}", port=urlsplit(lab["server"]).port)
    env = dict(variable.split("=") for variable in shlex.split(given))
    clients.use(behind_proxy(lab, DIRECT), admin)
    if is_proxied:
        clients.all_fail("through the proxy", "connection refused", env=env)
    else:
        clients.all_connect(env)


def test_a_server_on_loopback_is_reached_without_the_environments_proxy(clients, lab, admin):
    clients.use(lab, admin).all_connect({"HTTPS_PROXY": f"http://{LOOPBACK}:{closed_port()}"})


def test_the_proxy_options_win_over_the_kubeconfig(clients, lab, admin, proxy):
    closed = {"proxy-url": f"http://{LOOPBACK}:{closed_port()}"}
    headers = {"proxy_basic_auth": f"{USER}:{PASSWORD}", "user_agent": None}
    clients.use(behind_proxy(lab) | closed, admin)
    assert clients.errors(proxy=proxy.url(password=None), proxy_headers=headers) == [None, None]
    assert clients.use(lab | closed, admin).errors(no_proxy="127.0.0.0/8") == [None, None]


def test_socks_without_its_package_names_it_and_the_password_is_not_echoed(bare):
    """The lab's own Python has no PySocks, and the users' have."""
    proxy = f"socks5://someone:hunter2@{LOOPBACK}:{closed_port()}"
    env = {"PYTHONPATH": bare.env["PYTHONPATH"]}
    result = bare.ansible.fails(
        "deployment_info", "SOCKS proxy", "install PySocks", deployment="a", proxy=proxy, env=env
    )
    assert result["invocation"]["module_args"]["proxy"] == "********"


def test_a_plugin_that_waits_for_a_login_is_ended_and_its_prompt_and_the_advice_help(clients, lab, admin, tmp_path):
    script = f"""
        cd {tmp_path}
        [ -t 0 ] && read -r answer && touch logged-in
        [ -e logged-in ] && exec {printing(admin)}
        echo half-a-credential
        echo 'To sign in, enter the code WDJB-MJHT' >&2
        sleep 600 & echo $! >>children
        wait
    """
    errors = clients.use(lab, plugin(script)).errors(request_timeout=2)
    for error in errors:
        assert "no answer within 2 seconds" in error
        assert "enter the code WDJB-MJHT" in error
        assert "half-a-credential" not in error
    children = {int(pid) for pid in (tmp_path / "children").read_text().split()}
    eventually(
        lambda: all(p.pid not in children or p.info["status"] == "zombie" for p in psutil.process_iter(["status"]))
    )

    keyboard, terminal = pty.openpty()
    with open(keyboard, "w") as typed, open(terminal) as stdin:
        print("yes", file=typed, flush=True)
        assert (
            clients.kubectl(*shlex.split(re.search("run 'kubectl (.*?)'", errors[0])[1]), stdin=stdin).returncode == 0
        )
    clients.all_connect()


def test_a_plugin_gets_its_variables_and_the_clusters_authority(clients, lab, admin, tmp_path):
    (tmp_path / "ca.crt").write_bytes(base64.b64decode(lab[AUTHORITY]))
    cluster = {"server": lab["server"], "certificate-authority": str(tmp_path / "ca.crt")}
    script = f'echo "$KUBERNETES_EXEC_INFO" | grep -qF "${{WANTED:?}}" && {printing(admin)}'
    variables = [{"name": "WANTED", "value": lab[AUTHORITY]}]
    clients.use(cluster, plugin(script, env=variables, provideClusterInfo=True)).all_connect()
    clients.use(cluster, plugin(script, env=variables)).all_fail("exited with 1")


def test_a_plugin_may_leave_a_program_running(clients, lab, admin, tmp_path):
    os.mkfifo(tmp_path / "browser")
    # Opened for both, so that it does not block. Closing it ends the programs that read from it.
    with open(tmp_path / "browser", "r+b", buffering=0):
        clients.use(lab, plugin(f"exec <{tmp_path / 'browser'} 3<&0; cat <&3 >/dev/null & {printing(admin)}"))
        assert clients.errors() == [None, None]


@pytest.mark.parametrize(
    ("user", "words"),
    [
        (plugin("sleep 600", interactiveMode="Always"), "has no terminal"),
        (plugin("", command="no-such-plugin", installHint="Get it from\nthe wiki."), "Get it from the wiki."),
        (plugin("echo the session is over >&2; exit 3"), 'exited with 3. It said: "the session is over"'),
        (plugin(printing({"token": ""})), "no ExecCredential with a token or a key"),
    ],
)
def test_a_plugin_that_cannot_work_says_why(clients, lab, user, words):
    clients.use(lab, user).all_fail("credential plugin", words)


def test_impersonation_in_a_kubeconfig_is_passed_on_in_full(bare, clients, lab, admin):
    bare.kubectl("create", "clusterrole", "pretender", "--verb=impersonate", "--resource=users,groups")
    bare.kubectl(
        "create",
        "clusterrolebinding",
        "pretender",
        "--clusterrole=pretender",
        "--user=system:serviceaccount:default:pretender",
    )
    bare.kubectl("create", "serviceaccount", "pretender")
    user = {"token": bare.kubectl.token("pretender")}
    user |= {"as": "someone", "as-groups": ["first", "system:masters", "last"]}
    clients.use(lab, user).all_connect()
    clients.use(lab, user | {"as-uid": "7"}).all_fail('cannot impersonate resource "uids"')
    clients.use(lab, user | {"as-user-extra": {"example.org/team": ["a"]}}).all_fail("userextras/example.org/team")
