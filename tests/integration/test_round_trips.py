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
    module = importlib.import_module(f"ansible_collections.gatehouse.kueue.plugins.modules.{name}")
    options = CONNECTION_OPTIONS | module.OPTIONS
    checked = ArgumentSpecValidator(options).validate(arguments | {"kubeconfig": str(installed.lab.kubeconfig)})
    task = Task(checked.validated_parameters, options, check_mode=False, diff=False, warn=print)

    result = task.outcome_of(module.run)
    assert (result.get("msg"), result["changed"]) == (None, False)
    assert [request for request, times in Counter(request for request, _ in reads).items() if times > 1] == []
    in_turn = [request for request, is_prefetched in reads if not is_prefetched]
    assert len(in_turn) <= most_in_turn < len(reads), in_turn
