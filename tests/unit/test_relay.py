"""The relay between Helm and the API server, against a scripted server that loses replies on demand."""

import base64
import json

import pytest
import urllib3
from ansible_collections.gatehouse.kueue.plugins.module_utils._helm.command import Helm, HelmError
from ansible_collections.gatehouse.kueue.plugins.module_utils._helm.relay import Relay
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Cluster, requests

from tests.support.scripted_server import DROP, ScriptedServer, status

SECRETS = "/api/v1/namespaces/ns/secrets"
EXISTS = status(409, details={"name": "a"})


def record(content):
    data = {"release": base64.b64encode(content).decode()}
    return {"kind": "Secret", "type": "helm.sh/release.v1", "metadata": {"name": "a", "uid": "first"}, "data": data}


def part_of(release):
    return {"kind": "Job", "metadata": {"name": "a", "annotations": {"meta.helm.sh/release-name": release}}}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(requests.time, "sleep", lambda _: None)
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def cluster(server):
    return Cluster({"host": server.url, "api_key": "secret"})


@pytest.fixture
def relay(cluster):
    with Relay(cluster).running() as running:
        yield running


def test_a_caller_without_the_secret_reaches_nothing(server, relay):
    for prefix in ("", "/wrong", f"/{relay.secret[:-1]}"):
        assert urllib3.request("GET", relay.url.replace(f"/{relay.secret}", prefix) + SECRETS).status == 404
    assert (relay.server_address[0], server.requests) == ("127.0.0.1", [])


@pytest.mark.parametrize(
    ("sent", "live", "code"),
    [
        (json.dumps(record(b"mine")).encode(), record(b"mine"), 201),
        (b"k8s\0\n\x04mine", record(b"mine"), 201),
        (b"k8s\0\n\x04mine", record(b"a rival's"), 409),
        (json.dumps(part_of("mine")).encode(), part_of("mine"), 201),
        (json.dumps(part_of("mine")).encode(), part_of("another"), 409),
    ],
)
def test_a_create_whose_reply_was_lost_succeeds_only_if_the_object_is_its_own(server, relay, sent, live, code):
    server.script(DROP, EXISTS, (200, live))
    assert urllib3.request("POST", f"{relay.url}{SECRETS}?fieldManager=helm", body=sent).status == code
    assert server.requests[-1].path == f"{SECRETS}/a"


def test_a_first_conflict_stays_one(server, relay):
    server.script(EXISTS)
    assert urllib3.request("POST", relay.url + SECRETS, json=record(b"mine")).status == 409


@pytest.mark.parametrize("afterwards", [status(404, details={"name": "a"}), status(409)])
def test_a_repeated_delete_succeeds_and_spares_a_successor(server, relay, afterwards):
    server.script((200, record(b"")), DROP, afterwards)
    assert urllib3.request("DELETE", f"{relay.url}{SECRETS}/a").status == 200
    assert [json.loads(request.body)["preconditions"] for request in server.requests[1:]] == [{"uid": "first"}] * 2


def test_helm_cannot_pass_over_a_failed_request(server, cluster):
    # With --ignore-not-found, Helm takes any error in reading its record for a release that is gone.
    server.script((200, {"major": "1", "minor": "34"}), *[status(503, "etcd is away")] * requests.ATTEMPTS)
    with pytest.raises(HelmError, match=r"could not remove it.*etcd is away"):
        Helm(cluster).run("remove it", "uninstall", "a", "--ignore-not-found")
