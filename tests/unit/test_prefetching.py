"""Prefetched reads: they go out side by side and once, and never stand in for a read that must be newer."""

import json
import threading
from collections import Counter
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import ClusterError, Refused
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import NAMESPACE
from ansible_collections.gatehouse.kueue.plugins.module_utils._boundary.task import CONNECTION_OPTIONS, Task, prefetches
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import (
    Cluster,
    Forbidden,
    Need,
    prefetch,
    prefetching,
    read_afresh,
    require_permissions,
    wait_until,
)

PATIENCE = 60


class Counting(BaseHTTPRequestHandler):
    """Answers with an object that says how often it has been asked for."""

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        name = self.path.partition("?")[0].rpartition("/")[2]
        self.server.asked[self.command, name] += 1
        count = self.server.asked[self.command, name]
        self.server.before.get(name, lambda: None)()
        found = {"kind": "Thing", "metadata": {"uid": "the-cluster"}, "count": count, "status": {"allowed": True}}
        body = json.dumps({"kind": "Status", "message": "no"} if name in self.server.forbidden else found).encode()
        self.send_response(403 if name in self.server.forbidden else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

    do_GET = do_POST = do_PATCH = answer  # noqa: N815


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Counting) as server:
        server.asked, server.before, server.forbidden = Counter(), {}, {"secret"}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def cluster(server):
    return Cluster({"api_key": "secret", "host": server.url})


@pytest.fixture
def read(cluster):
    return lambda name: cluster.get(NAMESPACE, name)["count"]


@pytest.fixture
def after_prefetch(cluster, read):
    """A block in which `a` has been prefetched."""
    is_read = threading.Event()
    with cluster.prefetched(lambda: (read("a"), is_read.set())):
        assert is_read.wait(PATIENCE)
        yield


def test_reads_go_out_side_by_side_and_once(server, cluster, read):
    server.before = dict.fromkeys("abc", threading.Barrier(3, timeout=PATIENCE).wait)
    with cluster.prefetched(partial(read, "a"), lambda: prefetch(partial(read, "b"), partial(read, "c"))):
        assert [*map(read, "abc")] == [1, 1, 1]
    assert server.asked.total() == 3


@pytest.mark.usefixtures("after_prefetch")
def test_only_what_was_prefetched_is_kept_and_each_reader_gets_its_own_copy(cluster, read):
    cluster.get(NAMESPACE, "a").clear()
    assert [*map(read, "abab")] == [1, 1, 1, 2]


def wait_once(_cluster):
    obstacles = iter(["not yet", None])
    wait_until("a second look", lambda: next(obstacles), PATIENCE)


@pytest.mark.usefixtures("after_prefetch")
@pytest.mark.parametrize(
    ("step", "is_dropped"),
    [
        pytest.param(lambda cluster: cluster.patch(NAMESPACE, "other", None, {}), True, id="a write"),
        pytest.param(wait_once, True, id="a wait"),
        pytest.param(lambda cluster: read_afresh(), True, id="read_afresh"),
        pytest.param(lambda cluster: wait_until("nothing", lambda: None, 1), False, id="no need to wait"),
        pytest.param(lambda cluster: cluster.create(NAMESPACE, {"metadata": {"name": "b"}}, dry_run=True), False),
        pytest.param(lambda cluster: require_permissions(cluster, "look", [Need("get", NAMESPACE)]), False),
    ],
)
def test_a_read_is_never_older_than_a_write_or_a_wait(cluster, read, step, is_dropped):
    step(cluster)
    assert [read("a"), read("a")] == ([2, 3] if is_dropped else [1, 1])


@pytest.mark.usefixtures("after_prefetch")
def test_a_reply_does_not_outlast_a_laptops_sleep(read, monkeypatch):
    later = prefetching.time.time() + 60
    monkeypatch.setattr(prefetching.time, "time", lambda: later)
    assert read("a") == 2


@pytest.mark.usefixtures("after_prefetch")
def test_a_block_inside_another_shares_its_replies_until_a_write(cluster, read):
    for wanted in (1, 2):
        with cluster.prefetched(partial(read, "a")):
            assert read("a") == wanted
        cluster.patch(NAMESPACE, "other", None, {})


def test_nothing_is_kept_after_the_block(cluster, read):
    with cluster.prefetched(partial(read, "a")):
        read("a")
    assert read("a") == 2


def test_a_prefetch_that_is_overtaken_by_the_end_of_its_block_sends_nothing(server, cluster, read, monkeypatch):
    is_on_its_way, is_dropped = threading.Event(), threading.Event()
    reply_to, drop = prefetching._Replies.reply_to, prefetching._Replies.drop

    def late_reply_to(*arguments):
        is_on_its_way.set()
        is_dropped.wait(PATIENCE)
        return reply_to(*arguments)

    monkeypatch.setattr(prefetching._Replies, "reply_to", late_reply_to)
    monkeypatch.setattr(prefetching._Replies, "drop", lambda replies: (drop(replies), is_dropped.set()))
    with cluster.prefetched(partial(read, "a")):
        assert is_on_its_way.wait(PATIENCE)
    assert not server.asked


def test_an_error_comes_where_the_block_reads_and_only_if_it_does(server, cluster, read):
    with cluster.prefetched(partial(read, "secret"), lambda: 1 / 0):
        assert read("a") == 1
        with pytest.raises(Forbidden):
            read("secret")
    assert server.asked["GET", "secret"] == 1


def test_a_write_does_not_wait_for_a_prefetch_that_hangs(server, cluster, read):
    is_written, was_in_time = threading.Event(), []
    server.before = {"slow": lambda: was_in_time.append(is_written.wait(PATIENCE)), "other": is_written.set}
    with cluster.prefetched(partial(read, "slow")):
        cluster.patch(NAMESPACE, "other", None, {})
    assert False not in was_in_time


def outcome_of(run, server):
    params = dict.fromkeys(CONNECTION_OPTIONS) | {"api_key": "secret", "host": server.url, "cluster_id": "another"}
    return Task(params, CONNECTION_OPTIONS, check_mode=False, diff=False, warn=pytest.fail).outcome_of(run)


def test_a_module_that_polls_can_outlast_an_identity_that_cannot_be_read(server):
    def poll(task):
        with pytest.raises(ClusterError, match="identity"):
            _ = task.cluster
        return {"cursor": {}}

    server.forbidden.add("kube-system")
    assert "failed" not in outcome_of(poll, server)


def test_the_wrong_cluster_gets_nothing_but_prefetches_and_fails_the_task_whatever_that_catches(server):
    @prefetches
    def run(task):
        write = partial(task.cluster.patch, NAMESPACE, "a", None, {})
        with suppress(Refused), task.cluster.prefetched(partial(task.cluster.get, NAMESPACE, "a"), write):
            pytest.fail("the block has run")
        for step in (write, partial(task.cluster.get, NAMESPACE, "b"), lambda: task.cluster.user):
            with pytest.raises(Refused):
                step()
        return {}

    outcome = outcome_of(run, server)
    assert outcome["failed"]
    assert "kueue_cluster_id is 'another'" in outcome["msg"]
    assert server.asked.keys() <= {("GET", "kube-system"), ("GET", "a")}


def test_a_cluster_that_hangs_does_not_hold_up_the_identity_of_another(server):
    is_asked, is_answered, was_in_time = threading.Event(), threading.Event(), []

    def hang_once():
        server.before = {}
        is_asked.set()
        was_in_time.append(is_answered.wait(PATIENCE))

    server.before = {"kube-system": hang_once}
    hung = threading.Thread(
        target=lambda: Cluster({"api_key": "secret", "host": server.url, "request_timeout": 2 * PATIENCE}).identity
    )
    hung.start()
    assert is_asked.wait(PATIENCE)
    assert Cluster({"api_key": "secret", "host": server.url}).identity == "the-cluster"
    is_answered.set()
    hung.join()
    assert was_in_time == [True]
