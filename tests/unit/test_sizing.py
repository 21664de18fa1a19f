"""The rules of a sizing run: its objects, its way through the steps, and its verdict."""

from collections import Counter
from dataclasses import replace

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput, Refused
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.quantity import Quantity
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.sizing.report import sizing_lines, sizing_result
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.sizing.rules import memory
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.sizing.rules.backlog import Backlog
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.sizing.rules.cursor import (
    STEPS,
    UNDER_LOAD,
    Cursor,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.sizing.rules.request import SizingRequest
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.canary.objects import CanarySettings
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.health import ControllerPod
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import KINDS

from tests.support.docs import example

MI = 2**20
CANARY = CanarySettings("idle", {}, {}, outage_drill=False, extra_checks="", has_sandbox_chart=False)
REQUEST = SizingRequest(
    deployment="live",
    backlog=Backlog(100, 9900, 200),
    hold_seconds=1200,
    healthy_seconds=600,
    restart=True,
    clean_up_only=False,
    timeout=600,
    interval=10,
    lease_seconds=60,
    canary=CANARY,
    canary_timeout=300,
)
POD = ControllerPod("a", None, True, 0, oom_killed=False, terminating=False, trouble=None, hopeless=False)


def run_through(failing=None, mebibytes=1155):
    cursor = Cursor([*STEPS], 0, memory_limit="1536Mi")
    while cursor.steps_left:
        cursor.note_memory(mebibytes * MI)
        cursor.failed("It broke.", 0) if cursor.step == failing else cursor.passed(0)
    return cursor


def test_a_null_in_the_canarys_sandbox_values_reaches_helm():
    unset = {"corednsSecurityContext": {"runAsGroup": None}}
    values = replace(CANARY, sandbox=unset, fixes_user=False).sandbox_values()
    assert values["corednsSecurityContext"] == {"runAsUser": None, "runAsGroup": None}


@pytest.mark.parametrize("backlog", [Backlog(100, 9900, 200), Backlog(7, 3, 5), Backlog(0, 1, 2), Backlog(3, 0, 50)])
def test_the_work_is_spread_evenly_over_namespaces_of_the_right_queue(backlog):
    work = [backlog.work(position, CANARY) for position in range(backlog.workloads)]
    queue_of = backlog.queue_of_namespace()
    assert len(queue_of) == backlog.namespaces + 1
    for kind, count in (("Job", backlog.jobs), ("Pod", backlog.pods)):
        homes = Counter(each["metadata"]["namespace"] for each in work if each["kind"] == kind)
        spread = [homes[name] for name, queue in queue_of.items() if queue == f"gatehouse-sizing-{kind.lower()}s"]
        assert sum(spread) == count
        assert max(spread) - min(spread) <= 1


def test_a_pod_counts_as_held_back_only_with_kueues_gate():
    gates = [[], [{"name": "example.org/other"}], [{"name": "kueue.x-k8s.io/admission"}]]
    assert [KINDS["Pod"].is_suspended({"spec": {"schedulingGates": each}}) for each in gates] == [False, False, True]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"backlog": Backlog(0, 0, 2)}, "add up to 0"),
        ({"backlog": Backlog(1, 100_000, 2)}, "add up to 100001"),
        ({"backlog": Backlog(-1, 5, 2)}, "kueue_sizing_jobs is -1"),
        ({"backlog": Backlog(1, 1, 1)}, "kueue_sizing_namespaces is 1"),
        ({"backlog": Backlog(1, 1, 10_001)}, "kueue_sizing_namespaces is 10001"),
        ({"hold_seconds": -1}, "kueue_sizing_hold_seconds is -1"),
        ({"timeout": 0}, "kueue_sizing_timeout is 0"),
    ],
)
def test_bad_input_names_its_variable(change, words):
    with pytest.raises(InvalidInput, match=words):
        replace(REQUEST, **change)


def test_pods_are_refused_where_they_would_not_wait():
    assert "does not manage Pods" in next(REQUEST.backlog.integration_faults(["batch/job"]))
    assert [*Backlog(5, 0, 2).integration_faults(["batch/job"])] == []


def test_production_is_confirmed_by_name_unless_the_run_only_cleans_up():
    with pytest.raises(Refused, match="kueue_sizing_confirm=live"):
        REQUEST.require_confirmed(production=True, confirmed=["staging", "true"])
    replace(REQUEST, clean_up_only=True).require_confirmed(production=True, confirmed=[])


def test_someone_elses_controller_is_never_restarted():
    assert "restart" in REQUEST.steps(controller_is_ours=True)
    assert "restart" not in REQUEST.steps(controller_is_ours=False)
    assert "restart" not in replace(REQUEST, restart=False).steps(controller_is_ours=True)


@pytest.mark.parametrize("failing", UNDER_LOAD)
def test_a_failure_under_the_backlog_still_removes_it_and_recommends_nothing(failing):
    result = sizing_result(REQUEST, run_through(failing))
    assert [result["steps"][step] for step in (failing, "remove", "settle")] == ["failed", "passed", "passed"]
    assert result["recommended_resources"] is None


@pytest.mark.parametrize(
    ("pods", "event", "counts"),
    [
        ([POD], None, (0, 0)),
        ([replace(POD, restarts=2)], "Pod a restarted", (2, 0)),
        ([replace(POD, restarts=1, oom_killed=True)], "Pod a was killed for lack of memory", (1, 1)),
        ([replace(POD, name="b")], "Pod a went away", (0, 0)),
        ([replace(POD, terminating=True)], "Pod a went away", (0, 0)),
    ],
)
def test_what_happens_to_the_controller_is_noted_once(pods, event, counts):
    cursor = Cursor(["hold"], 0, restarts_of_pod={"a": 0})
    assert [cursor.note_pods(pods), cursor.note_pods(pods)] == [event, None]
    assert (cursor.restarts, cursor.oom_kills) == counts


def test_the_restart_that_was_asked_for_is_no_event():
    cursor = Cursor(["restart"], 0, restarts_of_pod={"a": 0}, stopped_pods=["a"])
    assert cursor.note_pods([replace(POD, name="b")]) is None


def test_a_lapse_starts_the_healthy_period_again():
    cursor = Cursor(["settle"], 0, healthy_since=5)
    cursor.note_lapse("Pod a restarted")
    assert (cursor.healthy_since, cursor.last_lapse) == (None, "Pod a restarted")


def test_the_report_prints_the_manuals_setting():
    result = sizing_result(REQUEST, run_through()) | {"failure": None, "check_mode": False}
    lines = sizing_lines(result)
    start = lines.index("RAISE THE LIMIT. This backlog wants:") + 1
    assert yaml.safe_load("\n".join(lines[start : start + 3])) == yaml.safe_load(example("sizing-settings"))


def test_memory_is_the_managers_and_the_run_stops_at_nine_tenths_of_the_limit():
    usages = {"sidecar": "9Gi", "manager": "943104Ki"}
    size = memory.usage_of({"containers": [{"name": name, "usage": {"memory": use}} for name, use in usages.items()]})
    assert size == 921 * MI
    assert [memory.is_too_close(each, Quantity.parse("1Gi")) for each in (size, size + MI)] == [False, True]
    assert not memory.is_too_close(size, None)
