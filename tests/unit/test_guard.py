import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.guard.rules import GuardRequest, decide
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.job_names import Site
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import JobLabels


def guard_request(**changes):
    return GuardRequest(Site("prod"), **{"subject": "alice", "limit": 2, "force": False} | changes)


def job(namespace, **condition):
    metadata = {
        "name": "a",
        "namespace": namespace,
        "labels": {JobLabels().deployment: guard_request().site.deployment},
    }
    return {"metadata": metadata, "status": {"conditions": [{"type": k, "status": v} for k, v in condition.items()]}}


@pytest.mark.parametrize(
    ("observed", "force", "decision", "extra"),
    [
        (1, False, "accepted", set()),
        (2, False, "rejected", {"event", "problem"}),
        (3, False, "rejected", {"event", "problem"}),
        (0, True, "forced", {"event"}),
        (3, True, "forced", {"event"}),
    ],
)
def test_the_decision_follows_the_count(observed, force, decision, extra):
    result = decide(guard_request(force=force), observed)

    assert (result["decision"], result["observed_count"], result["limit"]) == (decision, observed, 2)
    assert result.keys() - {"decision", "observed_count", "limit"} == extra
    assert "alice" not in str(result)


@pytest.mark.parametrize(
    ("condition", "counts"),
    [
        ({}, True),
        ({"Suspended": "True"}, True),
        ({"FailureTarget": "True"}, True),
        ({"Complete": "False"}, True),
        ({"Complete": "True"}, False),
        ({"Failed": "True"}, False),
    ],
)
def test_only_a_final_condition_frees_a_place(condition, counts):
    assert guard_request().counts(job("inspect-a", **condition)) is counts


def test_the_job_that_is_replaced_takes_no_place():
    request = guard_request(replaced_namespace="inspect-a")

    assert [request.counts(job(namespace)) for namespace in ("inspect-a", "inspect-b")] == [False, True]


@pytest.mark.parametrize(
    ("labels", "namespace", "counts"),
    [({}, "inspect-a", True), ({}, "other-a", False), ({JobLabels().deployment: "another"}, "inspect-a", False)],
)
def test_a_runner_without_a_deployment_label_is_known_by_its_namespace(labels, namespace, counts):
    runner = {"metadata": {"name": "a", "namespace": namespace, "labels": labels}}

    assert guard_request().counts(runner) is counts


def test_all_faults_are_reported_at_once():
    with pytest.raises(InvalidInput) as caught:
        guard_request(subject=" ", limit=0)

    assert [fault.split()[0] for fault in caught.value.faults] == ["subject", "limit"]


def test_jobs_are_counted_for_a_deployment_with_the_name_of_a_system_namespace():
    assert Site("kube-system", is_only_counted=True).deployment == "kube-system"
    with pytest.raises(InvalidInput, match="a system namespace"):
        Site("kube-system")
