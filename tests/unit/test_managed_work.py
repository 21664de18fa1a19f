"""What counts as remaining work, whose it is, and what a drain watches and says."""

import json
from dataclasses import asdict
from itertools import permutations

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.drain.rules import (
    MOST_WATCHED,
    Cursor,
    worth_watching,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import Queue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.fit import Fit
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.jobs import GenericJob
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Owner, Workload, once_each
from ansible_collections.gatehouse.kueue.plugins.module_utils._site.names import QueueNames
from ansible_collections.gatehouse.kueue.plugins.module_utils._site.namespaces import Place
from ansible_collections.gatehouse.kueue.plugins.module_utils._site.records import DeploymentRecord, Rollback
from ansible_collections.gatehouse.kueue.plugins.module_utils._site.work.findings import source_findings, work_findings
from ansible_collections.gatehouse.kueue.plugins.module_utils._site.work.managed_work import Queues, remaining_work

from tests.support.manifests import namespace, pod_spec

NOON = "2026-03-02T12:00:00Z"
TEAM = Place(("staging",), is_enrolled=True)
JOB_ID = {"inspect-ai.metr.org/job-id": "x"}
RECORDS = [DeploymentRecord("staging"), DeploymentRecord("twin"), DeploymentRecord("dev", namespace_prefix="dev")]


def queue(reserved="0", **spec):
    quotas = [{"name": "cpu", "nominalQuota": 4}, {"name": "memory", "nominalQuota": "8Gi"}]
    return Queue.of(
        {
            "metadata": {"name": "runners", "resourceVersion": "1"},
            "spec": {"resourceGroups": [{"flavors": [{"name": "any", "resources": quotas}]}]} | spec,
            "status": {
                "conditions": [{"type": "Active", "status": "True"}],
                "flavorsReservation": [{"name": "any", "resources": [{"name": "cpu", "total": reserved}]}],
            },
        }
    )


def workload(*arguments, **options):
    return Workload.of(raw_workload(*arguments, **options))


def raw_workload(name, *conditions, kind="Job", cpu="1", count=1, checks=(), **spec):
    owners = [{"kind": kind, "name": name, "uid": name}]
    metadata = {"name": f"of-{name}", "namespace": "team", "uid": f"of-{name}", "creationTimestamp": NOON}
    return {
        "metadata": metadata | {"ownerReferences": owners},
        "spec": {"queueName": "default", "podSets": [{"count": count, "template": {"spec": pod_spec(cpu)}}]} | spec,
        "status": {
            "conditions": [{"type": condition, "status": "True"} for condition in conditions],
            "admission": {"clusterQueue": "runners"},
            "admissionChecks": [{"name": check, "state": "Pending"} for check in checks],
        },
    }


def candidate(name, kind="Job", **fields):
    return GenericJob(kind, "team", name, name, NOON, **fields)


def remaining(candidates=(), workloads=(), place=TEAM):
    queues = Queues({"runners": queue()}, {("team", "default"): "runners"}, Fit(), "restart")
    return remaining_work(candidates, workloads, {"team": place}, queues)


@pytest.mark.parametrize(
    ("name", "labels", "released_in", "deployments", "job_id"),
    [
        ("team", {"gatehouse.kueue/standing-for": "dev"}, None, ("dev",), None),
        ("inspect-x", JOB_ID, "twin", ("twin",), "x"),
        ("older-prefix-x", JOB_ID, "dev", ("dev",), "x"),
        ("dev-x", {"other.example.org/job-id": "x"}, "dev", ("dev",), None),
        ("dev-x-s", JOB_ID, "unrecorded", ("dev",), None),
        ("inspect-x", JOB_ID, None, ("staging", "twin"), None),
        ("dev-y", JOB_ID, None, (), None),
        ("dev-x", {}, None, (), None),
    ],
)
def test_whose_a_namespace_is(name, labels, released_in, deployments, job_id):
    found = namespace(name, labels)
    found["metadata"]["annotations"] = {"meta.helm.sh/release-namespace": released_in} if released_in else {}
    assert Place.of(found, RECORDS, QueueNames()) == Place(deployments, job_id)


@pytest.mark.parametrize(
    ("subject", "place", "states"),
    [
        (workload("a"), TEAM, ["waiting"]),
        (workload("a"), Place(("staging",)), ["not_enrolled"]),
        (workload("a", cpu="3", count=2), TEAM, ["exceeds_budget"]),
        (workload("a", active=False), TEAM, ["deactivated"]),
        (workload("a", "QuotaReserved", "Evicted"), TEAM, ["evicting"]),
        (workload("a", "QuotaReserved", "Finished"), TEAM, []),
        (workload("a", "QuotaReserved", checks=["nodes"]), TEAM, ["awaiting_checks"]),
        (workload("a", "QuotaReserved", checks=["nodes", "restart"]), TEAM, ["awaiting_approval"]),
    ],
)
def test_the_state_of_a_workload(subject, place, states):
    work = remaining(workloads=[subject], place=place)
    assert [each.state for each in work] == [finding.code for finding in work_findings(work)] == states


@pytest.mark.parametrize(
    ("of_parent", "of_variants", "state"),
    [
        ((), [(), ()], "waiting"),
        ((), [("QuotaReserved",), ()], "awaiting_checks"),
        ((), [("QuotaReserved",), ("QuotaReserved",)], "awaiting_checks"),
        ((), [("QuotaReserved", "Evicted"), ()], "waiting"),
        (("QuotaReserved", "Admitted"), [(), ("QuotaReserved", "Admitted")], "running"),
    ],
)
def test_a_parent_and_its_variants_are_one_piece_of_work_in_any_order(of_parent, of_variants, state):
    parent = raw_workload("a", *of_parent)
    parent["metadata"]["labels"] = {"kueue.x-k8s.io/concurrent-admission-parent": "true"}
    variants = [raw_workload("of-a", *conditions, kind="Workload", checks=["nodes"]) for conditions in of_variants]
    for family in permutations([parent, *variants]):
        assert [(str(each), each.state) for each in remaining(workloads=once_each(family))] == [("Job team/a", state)]


def test_outside_an_enrolled_namespace_a_queue_label_counts_only_on_what_waits():
    work = remaining([candidate("runs"), candidate("waits", is_suspended=True)], place=Place())
    assert [*map(str, work)] == ["Job team/waits"]


def test_a_parent_stands_for_its_children():
    child = candidate("child", owners=(Owner("JobSet", "set", "set"),))
    assert [*map(str, remaining([candidate("set", "JobSet"), child]))] == ["JobSet team/set"]


def test_a_deployments_pod_is_a_service_that_goes_with_the_deployment():
    pod = candidate("web-5d4-x", "Pod", owners=(Owner("ReplicaSet", "web-5d4", "rs"),), template_hash="5d4")
    (finding,) = work_findings(remaining([pod], [workload("web-5d4-x", "QuotaReserved", kind="Pod")]))
    assert (finding.code, finding.next) == ("service", "delete it with: kubectl delete deployment web --namespace team")


def test_a_finding_stays_short_and_says_that_it_is_cut():
    (finding,) = work_findings(remaining(workloads=[workload(f"job-{number}") for number in range(5000)]))
    assert len(str(finding)) < 500
    assert "and 4995 more" in finding.what
    assert finding.next.endswith("and likewise the rest")


@pytest.mark.parametrize(("at", "codes"), [("2026-03-02T11:59:59Z", ["newer_than_rollback"]), (NOON, [])])
def test_work_is_newer_only_than_its_own_deployments_rollback(at, codes):
    records = [
        DeploymentRecord("staging", rollback=Rollback("rb-1", at, "")),
        DeploymentRecord("dev", rollback=Rollback("rb-2", "2001-01-01T00:00:00Z", "")),
    ]
    assert [finding.code for finding in source_findings(records, remaining([candidate("a")]))] == codes


def test_a_drain_watches_the_smallest_that_waits_and_what_stays_longest():
    backlog = [workload(f"job-{number}", cpu="2", priority=number) for number in range(100)]
    others = [workload("small", priority=500), workload("database", "QuotaReserved", kind="StatefulSet")]

    watched = worth_watching(remaining(workloads=backlog + others))

    assert [each.name for each in watched[:4]] == ["of-small", "of-database", "of-job-0", "of-job-1"]
    assert len(watched) == MOST_WATCHED
    assert Cursor(**json.loads(json.dumps(asdict(Cursor(0, watched))))).watched == watched


@pytest.mark.parametrize(
    ("load", "has_room"), [(queue("3"), True), (queue("3001m"), False), (queue(stopPolicy="Hold"), False)]
)
def test_room_is_quota_less_reservations_in_an_open_queue(load, has_room):
    assert Fit().should_start(load, workload("a")) is has_room
