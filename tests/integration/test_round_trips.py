"""What the everyday tasks read one after another. Each such read is a round trip from a laptop."""

import importlib
import math
from collections import Counter
from concurrent.futures import wait

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.gatehouse.kueue.plugins.module_utils._boundary.task import CONNECTION_OPTIONS, Task
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import prefetching
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube.connection import Connection

from tests.support.incidents import clear_work
from tests.support.kubectl import eventually
from tests.support.manifests import job
from tests.support.observing import with_pod
from tests.support.specs import BUDGETS

NAMESPACES = [{"name": f"team-{number}", "role": "runner"} for number in range(3)]
TOGGLE = {"deployment": "staging", "namespaces": NAMESPACES}


@pytest.fixture
def reads(monkeypatch):
    """Each GET, and whether a prefetch sent it. Prefetches end before their block begins, so no timing matters."""

    def exchange(connection, method, url, body, headers):
        if method == "GET":
            sent.append(((url, headers["Accept"]), prefetching.is_prefetching()))
        return real_exchange(connection, method, url, body, headers)

    def start(replies, read):
        wait([started := real_start(replies, read)])
        return started

    sent, real_exchange, real_start = [], Connection.exchange, prefetching._Replies.start
    monkeypatch.setattr(Connection, "exchange", exchange)
    monkeypatch.setattr(prefetching._Replies, "start", start)
    monkeypatch.setattr(prefetching, "_KEPT_SECONDS", math.inf)
    return sent


def outcome_here(cluster, name, arguments):
    """Run a module in this process, where its reads are seen."""
    module = importlib.import_module(f"ansible_collections.gatehouse.kueue.plugins.modules.{name}")
    options = CONNECTION_OPTIONS | module.OPTIONS
    checked = ArgumentSpecValidator(options).validate(arguments | {"kubeconfig": str(cluster.lab.kubeconfig)})
    return Task(checked.validated_parameters, options, check_mode=False, diff=False, warn=print).outcome_of(module.run)


@pytest.mark.parametrize(
    ("name", "arguments", "most_in_turn"),
    [
        ("deployment_info", {"deployment": "staging"}, 2),
        ("queues", {"deployment": "staging", "queues": BUDGETS}, 2),
        ("controller_info", {}, 0),
        ("queue_info", {}, 2),
        ("deployment", TOGGLE | {"state": "enabled"}, 0),
    ],
)
def test_a_task_that_changes_nothing_reads_each_thing_once_and_side_by_side(
    installed, reads, name, arguments, most_in_turn
):
    installed.ansible.succeeds(name, **arguments)
    result = outcome_here(installed, name, arguments)
    assert (result.get("msg"), result["changed"]) == (None, False)
    assert [request for request, times in Counter(request for request, _ in reads).items() if times > 1] == []
    in_turn = [request for request, is_prefetched in reads if not is_prefetched]
    assert len(in_turn) <= most_in_turn < len(reads), in_turn


def test_trouble_in_many_namespaces_does_not_take_a_read_of_events_for_each(installed, reads):
    def explains_each_by_its_own_event():
        reads.clear()
        queues = outcome_here(installed, "queue_info", {"detail": True})["queues"]
        whys = {fault["namespace"]: fault["why"] for queue in queues for fault in queue["faults"]}
        return all(f"service account {name}/missing" in whys.get(name, "") for name in names)

    names = [f"team-{number}" for number in range(8)]
    namespaces = [{"name": name, "role": "runner"} for name in names]
    installed.ansible.succeeds("deployment", deployment="staging", state="enabled", namespaces=namespaces)
    installed.kubectl.create(*(with_pod(job("refused", name), serviceAccountName="missing") for name in names))
    eventually(explains_each_by_its_own_event)
    assert sum("/events?" in url and "kind%21%3DWorkload" in url for (url, _accept), _ in reads) == 4
    clear_work(installed)
