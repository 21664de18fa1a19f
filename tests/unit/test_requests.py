"""Retries, against a scripted server: these are faults that a real API server does not produce on demand."""

import json

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import ClusterError, InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import CONFIG_MAP, WORKLOAD
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Cluster, Writer, requests
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import JOB
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.kueue_api import kueue_objects

from tests.support.scripted_server import CUT, DROP, STALL, ScriptedServer, status


def obj(name, version="1", **more):
    metadata = {"name": name, "namespace": "ns", "uid": f"uid-{name}", "resourceVersion": version}
    return {"kind": "Thing", "metadata": metadata} | more


def page(*names, token=None):
    return 200, {"kind": "List", "metadata": {"continue": token}, "items": [obj(name) for name in names]}


MISSING = status(404, details={"name": "a"})


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(requests.time, "sleep", taken.append)
    return taken


@pytest.fixture
def server(pauses):
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def cluster(server):
    return Cluster({"host": server.url, "api_key": "secret", "request_timeout": 0.5})


def names(cluster):
    return [item["metadata"]["name"] for item in cluster.list(JOB)]


@pytest.mark.parametrize(
    "fault", [status(429), status(500), status(503), (502, "<html>"), (200, "{"), DROP, CUT, STALL]
)
def test_a_passing_fault_is_retried(server, cluster, fault):
    server.script(fault, page("a"))
    assert names(cluster) == ["a"]


def test_retry_after_is_honoured_up_to_a_bound(server, cluster, pauses):
    server.script((*status(429), {"Retry-After": "7"}), (*status(429), {"Retry-After": "9999"}), page())
    names(cluster)
    assert [int(pause) for pause in pauses] == [7, 30]


def test_retries_are_bounded_and_jittered(server, cluster, pauses):
    server.script(*[status(503, "etcd is away")] * requests.ATTEMPTS)
    with pytest.raises(ClusterError, match=r"^Could not list jobs: etcd is away\.$"):
        names(cluster)
    assert len(pauses) == len(set(pauses)) == requests.ATTEMPTS - 1


@pytest.mark.parametrize("answer", [status(400), status(403), status(404), (200, {"kind": "Status"}), (302, "<html>")])
def test_an_error_on_a_later_page_is_no_short_list(server, cluster, answer):
    server.script(page("a", token="next"), answer)
    with pytest.raises(ClusterError) as raised:
        names(cluster)
    assert "html" not in str(raised.value)
    assert "secret" not in str(raised.value)


def test_a_proxys_404_does_not_pass_for_a_record_that_is_absent(server, cluster):
    server.script(MISSING, (404, "<html>"), status(404, details=None))
    assert cluster.get(CONFIG_MAP, "a", "ns") is None
    with pytest.raises(ClusterError, match="does not serve"):
        cluster.get(CONFIG_MAP, "a", "ns")
    assert cluster.get(JOB, "a", "ns") is None


def test_an_expired_page_token_restarts_the_list_without_repeats(server, cluster):
    server.script(page("a", "b", token="next"), status(410), page("a", "b", token="again"), page("c"))
    assert names(cluster) == ["a", "b", "c"]
    assert ["continue" in request.path for request in server.requests] == [False, True, False, True]


def test_a_create_whose_reply_was_lost_happens_once_and_is_reported(server, cluster):
    server.script(MISSING, DROP, status(409), (200, obj("a", data={"k": "v"})))
    writer = Writer(cluster, check_mode=False)
    writer.reconcile(CONFIG_MAP, "a", "ns", {"data": {"k": "v"}})
    assert [str(change) for change in writer.changes] == ["create ConfigMap ns/a"]


def test_a_conflict_is_decided_again_on_the_newer_object(server, cluster):
    server.script((200, obj("a", "1", n=1)), status(409), (200, obj("a", "2", n=10)), (200, obj("a", "3", n=11)))
    Writer(cluster, check_mode=False).reconcile(CONFIG_MAP, "a", "ns", lambda live: {"n": live["n"] + 1})
    assert json.loads(server.requests[-1].body) == {"n": 11, "metadata": {"resourceVersion": "2"}}


def test_a_repeated_delete_cannot_hit_a_successor(server, cluster):
    server.script(DROP, MISSING)
    cluster.delete(JOB, obj("a"))
    assert [json.loads(request.body)["preconditions"] for request in server.requests] == [{"uid": "uid-a"}] * 2


def test_names_cannot_escape_their_path_or_selector(server, cluster):
    server.script(MISSING)
    cluster.get(JOB, "../secrets?x=1", "ns")
    assert server.requests[0].path == "/apis/batch/v1/namespaces/ns/jobs/..%2Fsecrets%3Fx%3D1"
    with pytest.raises(InvalidInput, match="cannot be part of a label"):
        next(cluster.list(JOB, labels={"user": "a,other=b"}))


def test_a_repeated_delete_that_meets_a_successor_has_done_its_work(server, cluster):
    server.script(DROP, status(409, "Precondition failed: UID"))
    cluster.delete(JOB, obj("a"))
    assert server.steps == []


def test_a_probe_outlasts_the_api_servers_faults_but_not_the_webhooks(server, cluster):
    server.script(status(500), DROP, status(429), status(500, 'failed calling webhook "mjob.kb.io"'))
    with pytest.raises(ClusterError, match="webhook does not answer"):
        cluster.create(JOB, obj("a"), dry_run=True, attempts=1)


NOT_SERVED = 404, "404 page not found"


def crd(established):
    return 200, obj("workloads", status={"conditions": [{"type": "Established", "status": str(established)}]})


@pytest.mark.parametrize(
    ("answers", "found"),
    [([MISSING], []), ([crd(established=False)], []), ([crd(established=True), page("a")], ["a"])],
    ids=["no CRD", "a CRD that is being installed", "a CRD that came meanwhile"],
)
def test_a_kind_of_kueue_that_is_not_served_is_judged_by_its_crd(server, cluster, answers, found):
    server.script(NOT_SERVED, *answers)
    assert [each["metadata"]["name"] for each in kueue_objects(cluster, WORKLOAD)] == found


def test_a_kind_that_is_not_served_despite_its_crd_is_a_failure(server, cluster):
    server.script(NOT_SERVED, crd(established=True), NOT_SERVED)
    with pytest.raises(ClusterError, match="does not serve"):
        list(kueue_objects(cluster, WORKLOAD))
