"""The rules behind status and doctor, for what the lab cannot produce in a test's time."""

import random
from datetime import UTC, datetime
from itertools import combinations

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import read_amounts
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.doctor.controller import (
    setting_findings,
    stuck_namespaces,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.doctor.rules.deadlock import (
    PartialSandbox,
    find_deadlock,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.doctor.rules.pods import PodCheckup
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.doctor.rules.work import WorkCheckup
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.job_search import JobSearch
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.query import compile_query
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.report.lines import status_lines
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.rules.jobs import Watch, parse_since
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import ClusterQueue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.jobs import GenericJob
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import KINDS
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.charge import KueueRules
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.versions import KueueVersion
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Workload
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.controller.live_kueue import LiveKueue
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.forecasts import Forecasts, add_forecasts
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.work import Work
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.namespaces import NamespaceInfo

from tests.support.manifests import QUEUE, job, pod, pod_spec, service
from tests.support.reports import hostile_report
from tests.support.stored import cluster_queue

LONG_AGO = "2020-01-01T00:00:00Z"
CONCURRENT = {"concurrentAdmissionPolicy": {"migration": {"mode": "RetainFirstAdmission"}}}


def sandbox(number, job_id, held, missing):
    return PartialSandbox(
        str(number), job_id, read_amounts({"cpu": held}), read_amounts({"cpu": missing}), f"{number:04}"
    )


def can_all_finish(budget, sandboxes):
    """Quota only ever grows, so the one that needs least goes next."""
    free = budget - sum(each.reserved["cpu"].value for each in sandboxes)
    for each in sorted(sandboxes, key=lambda each: each.missing["cpu"]):
        if each.missing["cpu"].value > free:
            return False
        free += each.reserved["cpu"].value
    return True


@pytest.mark.parametrize("seed", range(40))
def test_the_jobs_to_cancel_free_the_rest_and_no_fewer_would(seed):
    dice = random.Random(seed)
    sandboxes = [sandbox(at, dice.choice("abcde"), dice.randint(1, 4), dice.randint(1, 14)) for at in range(7)]
    budget = sum(each.reserved["cpu"].value for each in sandboxes) + dice.randint(0, 3)

    def frees(cancelled):
        return can_all_finish(budget, [each for each in sandboxes if each.job not in cancelled])

    deadlock = find_deadlock(read_amounts({"cpu": int(budget)}), sandboxes)
    assert (deadlock is None) == frees(())
    if deadlock:
        assert frees(deadlock.cancel)
        assert not any(map(frees, combinations("abcde", len(deadlock.cancel) - 1)))


def test_a_huge_deadlock_gets_an_answer_that_does_not_claim_to_be_the_fewest():
    sandboxes = [sandbox(at, f"job-{at}", 1, 10) for at in range(300)]
    deadlock = find_deadlock(read_amounts({"cpu": 300}), sandboxes)
    assert (len(deadlock.cancel), deadlock.is_fewest) == (10, False)


@pytest.mark.parametrize(
    ("until", "polls", "outcome"),
    [
        ("finished", ["running", "failed"], "reached"),
        ("running", ["pending", "failed"], "failed"),
        ("admitted", ["pending"], None),
        ("admitted", ["pending", "running"], "reached"),
        ("finished", ["not_found", "not_found"], None),
        ("finished", ["running", "not_found"], "was deleted"),
        ("finished", ["running", "not_found, replaced", "pending"], None),
        ("finished", ["complete, replaced", "not_found", "running"], None),
        ("finished", ["complete, deleting"], None),
        ("finished", ["complete, earlier"], None),
    ],
)
def test_a_watch_ends_only_with_this_attempt(until, polls, outcome):
    watch = Watch(until, 0, parse_since("2024-01-01T01:00:00.9+01:00"))
    for poll in polls:
        status, _, mark = poll.partition(", ")
        created = LONG_AGO if mark == "earlier" else "2024-01-01T00:00:00Z"
        seen = {"id": "j", "status": status, "admission": None, "created_at": created, "deleting": mark == "deleting"}
        watch.note(seen, is_being_replaced=mark == "replaced")
    assert watch.outcomes.get("j") == outcome


@pytest.mark.parametrize(
    ("attempt", "complaint"),
    [
        (lambda: JobSearch("staging", ["a,b"]), "job_ids"),
        (lambda: JobSearch("staging", ["team/"]), "namespace/name"),
        (lambda: JobSearch("staging", ["a"] * 10_001), "at most 10000"),
        (lambda: JobSearch("staging", subject=" "), "subject is empty"),
        (lambda: parse_since("2024-01-01T00:00:00"), "zone"),
        (lambda: compile_query("jobs[?"), "JMESPath"),
    ],
)
def test_bad_input_is_refused(attempt, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        attempt()


def stored(obj, uid, **metadata):
    obj["metadata"] |= {"uid": uid, "creationTimestamp": LONG_AGO, **metadata}
    return obj


def codes(work, pods=(), **status):
    """What the doctor says of one piece of work that was admitted long ago."""
    kinds = ("QuotaReserved", "Admitted")
    status["conditions"] = [{"type": kind, "status": "True", "lastTransitionTime": LONG_AGO} for kind in kinds]
    status["admission"] = {"clusterQueue": "q"}
    owner = {"kind": work["kind"], "name": "w", "uid": "w"}
    raw = {
        "metadata": {"name": "w", "namespace": "team"},
        "spec": {"queueName": "default", "podSets": [{"template": {"spec": pod_spec("1")}}]},
        "status": status,
    }
    workload, place = Workload.of(stored(raw, "workload", ownerReferences=[owner])), NamespaceInfo(is_enrolled=True)
    entry = Work(GenericJob.owning(workload), workload, place, "q")
    checkup = WorkCheckup(PodCheckup({"team": place}, KueueRules(), iter), None, [entry])
    checkup.see_workload(workload)
    for each in pods:
        checkup.see_pod(each)
    checkup.see_work(KINDS[work["kind"]], stored(work, "w"))
    return [finding.code for finding in checkup.findings({}, ())]


def test_the_doctor_finds_what_has_lasted_too_long():
    def queued(make, *arguments, queue="default", **spec):
        work = make(*arguments, "w", "team", labels={QUEUE: queue})
        work["spec"] |= spec
        return work

    kept = stored(pod("p", "team"), "p", deletionTimestamp=LONG_AGO, finalizers=["kueue.x-k8s.io/managed"])
    evictions = {"evictions": [{"reason": "PodsReadyTimeout", "count": 3}]}
    assert codes(queued(job)) == []
    assert codes(queued(job), schedulingStats=evictions) == ["evicted_often"]
    assert codes(queued(job, suspend=True)) == ["admitted_but_suspended"]
    assert codes(queued(job), [kept]) == ["finalizer"]
    assert codes(queued(service, "StatefulSet", replicas=0)) == ["idle_holder"]
    assert codes(queued(service, "StatefulSet", queue="other")) == ["queue_changed"]


@pytest.mark.parametrize(("count", "found"), [(9_999, []), (10_000, ["finished_workloads"])])
def test_the_doctor_warns_of_many_finished_workloads(count, found):
    raw = {"metadata": {"name": "w", "namespace": "team"}, "spec": {"podSets": []}}
    finished = Workload.of(stored(raw, "w") | {"status": {"conditions": [{"type": "Finished", "status": "True"}]}})
    checkup = WorkCheckup(PodCheckup({}, KueueRules(), iter), None)
    for _ in range(count):
        checkup.see_workload(finished)
    assert [finding.code for finding in checkup.findings({}, ())] == found


def test_a_namespace_is_stuck_minutes_after_its_deletion():
    deleted = {"live": {}, "leaving": {"deletionTimestamp": datetime.now(UTC).isoformat()}}
    deleted["stuck"] = {"deletionTimestamp": LONG_AGO}
    assert stuck_namespaces({"metadata": {"name": name} | when} for name, when in deleted.items()) == ["stuck"]


@pytest.mark.parametrize(
    ("version", "config", "flags", "found"),
    [
        ("0.17.8", {}, {}, ["concurrent_admission_off"]),
        ("0.18.6", {"waitForPodsReady": {}}, {"ConcurrentAdmission": True}, ["wait_for_pods_ready"]),
        ("0.19.0", {}, {"ConcurrentAdmission": True, "DisableWaitForPodsReady": True}, ["known_bug"]),
        ("0.19.1", {}, {}, ["wait_for_pods_ready", "concurrent_admission_off"]),
        ("0.19.2", {"featureGates": {"ConcurrentAdmission": True, "DisableWaitForPodsReady": True}}, {}, []),
    ],
)
def test_the_doctor_reads_gates_from_the_flags_and_from_the_configuration(version, config, flags, found):
    live = LiveKueue(KueueVersion.parse(version, "version"), config, flags, namespace="kueue-system", webhooks=[])
    queues = [ClusterQueue.from_json(cluster_queue("q", {"f": {"cpu": 1}}, **CONCURRENT))]
    assert [finding.code for finding in setting_findings(live, queues, is_ours=False)] == found


@pytest.mark.parametrize(
    ("is_ours", "step"),
    [
        (True, "set kueue_chart_version to 0.19.1 or newer"),
        (False, "have those who run this Kueue upgrade it to 0.19.1 or newer"),
    ],
)
def test_a_known_bug_is_for_whoever_runs_that_kueue_to_mend(is_ours, step):
    live = LiveKueue(
        KueueVersion.of("0.19.0"), {}, {"DisableWaitForPodsReady": True}, namespace="kueue-system", webhooks=[]
    )
    assert [finding.next for finding in setting_findings(live, [], is_ours=is_ours)] == [step]


@pytest.mark.parametrize(("state", "basis"), [("pending", "It is not in line"), ("unknown", "a read failed")])
def test_a_failed_read_does_not_pass_for_work_that_is_in_no_line(state, basis):
    admission = {"state": state, "workload": None, "reserved_at": None}
    add_forecasts([{"namespace": "team", "admission": admission}], Forecasts(snapshot=None))
    assert admission["position"] is None
    assert basis in admission["starts_in"]["basis"]


def test_the_longest_names_still_fit_a_terminal():
    report, _ = hostile_report("n" * 44, 20, datetime.now(UTC))
    report["queues"][0]["budget"]["ephemeral-storage"] = "1023488Mi"
    report["queues"][0]["reserved"]["ephemeral-storage"] = "1023487Mi"
    # Ansible adds eight spaces, two quotes and a comma.
    assert max(map(len, status_lines([report]))) <= 80 - 11
