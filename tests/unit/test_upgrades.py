"""Which upgrades may happen, what harm they show, and what someone else's Kueue promises."""

import json

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.stored import encode
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.controller import rules as upgrades
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.controller.damage import as_record
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.controller.spec import parse_controller_spec
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.settings import ControllerSettings
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.versions import KueueVersion
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.controller.crash_log import last_error
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.controller.live_kueue import (
    LiveKueue,
    gates_in_flags,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import QueueNames

from tests.support.manifests import pod_spec
from tests.support.specs import settings

OURS = parse_controller_spec(ControllerSettings.of(settings())).config
SELECTOR = OURS["managedJobsNamespaceSelector"]


def version(text):
    return KueueVersion.parse(text, "it")


@pytest.mark.parametrize(
    ("installed", "wanted", "skips"),
    [
        ("0.17.8", "0.18.0", False),
        ("0.19.2", "0.18.6", False),
        ("0.17.8", "0.19.0", True),
        ("0.19.0", "0.17.8", True),
        ("0.20.0", "0.21.0", False),
        ("0.20.0", "0.22.0", True),
        ("0.20.0", "1.0.0", False),
    ],
)
def test_one_minor_at_a_time(installed, wanted, skips):
    assert bool(upgrades.skipped_minor_fault(version(installed), version(wanted))) is skips


@pytest.mark.parametrize(
    ("wanted", "staging", "allowed"),
    [
        ("0.19.4", None, True),
        ("0.19.4", {"canary": True, "versions": ["0.19.4"]}, True),
        ("0.19.2", {"canary": True, "versions": ["0.19.4"]}, True),
        ("0.19.4", {"canary": True, "versions": ["0.19.2"]}, False),
        ("0.19.2", {"canary": False, "versions": ["0.19.2"]}, False),
    ],
)
def test_production_follows_the_canary(wanted, staging, allowed):
    assert (upgrades.untested_in_staging_fault(version("0.19.2"), version(wanted), staging) is None) is allowed


def workload(reserved_at=None, **conditions):
    owners = [{"kind": "Job", "name": "j", "uid": "job-uid"}]
    metadata = {"name": "w", "namespace": "ns", "uid": "w-uid", "creationTimestamp": "t", "ownerReferences": owners}
    status = {"conditions": [{"type": kind, "status": "True", "reason": why} for kind, why in conditions.items()]}
    if reserved_at:
        status["conditions"].append({"type": "QuotaReserved", "status": "True", "lastTransitionTime": reserved_at})
        status["admission"] = {"clusterQueue": "q"}
    return {"metadata": metadata, "spec": {"podSets": [{"template": {"spec": pod_spec()}}]}, "status": status}


@pytest.mark.parametrize(
    ("before", "after", "has_started", "harm"),
    [
        (workload("1"), [workload("1")], True, None),
        (workload("1"), [workload("1", Finished="Succeeded")], False, None),
        (workload("1"), [], False, None),
        (workload("1"), [workload(Evicted="Deactivated")], False, None),
        (workload("1"), [workload(Evicted="PodsReadyTimeout")], False, "evicted: Job ns/j (PodsReadyTimeout)"),
        (workload("1"), [workload("2")], True, "evicted"),
        (workload(), [workload()], False, None),
        (workload(), [workload("2")], True, None),
        (workload(), [workload()], True, "runs without quota: Job ns/j"),
        (workload(), [], True, "runs without quota"),
    ],
)
def test_harm(before, after, has_started, harm):
    found = " ".join(upgrades.WorkBefore.of([before]).harm({"job-uid": "Job ns/j"} if has_started else {}, after))
    assert harm in found if harm else not found


@pytest.mark.parametrize(
    ("config", "hook", "flags", "broken"),
    [
        ({}, {}, "DisableWaitForPodsReady=true,Other=false", []),
        ({"featureGates": {"DisableWaitForPodsReady": True}}, {}, "", []),
        ({}, {}, "DisableWaitForPodsReady=false", ["waits_for_pods_ready"]),
        ({"managedJobsNamespaceSelector": None}, {}, None, ["manages_unenrolled_namespaces"]),
        ({}, {"namespaceSelector": {}}, None, ["outage_blocks_unenrolled_namespaces"]),
        ({}, {"namespaceSelector": {}, "failurePolicy": "Ignore"}, None, []),
        ({}, {"namespaceSelector": {"matchLabels": {"team": "a"}}}, None, ["ignores_enrolled_namespaces"]),
        ({"manageJobsWithoutQueueName": True}, {}, None, ["manages_work_without_a_queue"]),
        ({"integrations": {"frameworks": ["statefulset"]}}, {}, None, ["ignores_jobs", "sandboxes_escape_quota"]),
        ({"metrics": {}}, {}, None, ["no_quota_metrics"]),
    ],
)
def test_broken_promises(config, hook, flags, broken):
    gates = gates_in_flags([f"--feature-gates={'DisableWaitForPodsReady=true' if flags is None else flags}"])
    hooks = [{"namespaceSelector": SELECTOR} | hook, {"rules": [{"apiGroups": ["kueue.x-k8s.io"]}]}]
    live = LiveKueue(version("0.19.2"), OURS | config, gates, namespace="ns", webhooks=hooks)
    assert live.broken_promises(QueueNames()) == broken


@pytest.mark.parametrize(
    ("arguments", "gates"),
    [
        (["--zap-log-level=2"], {}),
        (["--feature-gates=A=true, B=false", "-feature-gates=C=True"], {"A": True, "B": False, "C": True}),
        (["--feature-gates", "A=true", "--config=B=true"], {"A": True}),
        (["--feature-gates=A=1,B=t,C=0,"], {"A": True, "B": True, "C": False}),
    ],
)
def test_gates_are_read_from_flags_as_the_controller_reads_them(arguments, gates):
    assert gates_in_flags(arguments) == gates


def test_h19_the_record_of_an_upgrade_fits_a_config_map_under_any_backlog():
    uids = [f"{number:012}" for number in range(50_000)]
    work = upgrades.WorkBefore(dict.fromkeys(uids, "2027-01-01T00:00:00Z"), uids)
    assert len(encode(as_record(work, 1))) < 2**20 * 0.7


def log_line(level, **fields):
    return json.dumps({"level": level, **fields})


@pytest.mark.parametrize(
    ("lines", "quoted"),
    [
        ([log_line("error", msg="first"), log_line("error", msg="Unable", error="bad key")], "Unable: bad key"),
        ([log_line("error", msg="Unable", config="hush"), log_line("info", msg="Loaded", config="hush")], "Unable"),
        (["panic: nil map", "goroutine 1 [running]:"], "panic: nil map"),
        ([log_line("info", msg="Loaded", config="hush"), "[1, 2]", "null"], None),
        ([log_line("error", msg="Get https://me:hush@host/x")], "Get https://********@host/x"),
        ([log_line("error", msg="sent Bearer hush-hush-hush")], "sent Bearer ********"),
        ([log_line("error", msg='token: "hush-hush-hush"')], 'token: "********"'),
    ],
)
def test_h17_the_last_error_of_a_log_is_quoted_without_credentials(lines, quoted):
    assert last_error("\n".join(lines)) == quoted
