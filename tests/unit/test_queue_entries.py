"""Queues beyond plain amounts: what is refused, and the objects that they turn into."""

import json

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput, Refused
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import annotations_of
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.patches import without_nulls
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.queues.layout import Layout
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.queues.objects import queue_object
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.review.rules import queue_change_faults
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declaration import Declaration
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declared import flavor_names, in_cluster
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.queues.budgets import parse_budgets
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import ClusterQueue
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.applied_budget import last_applied
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import QueueNames

from tests.support.specs import BUDGETS
from tests.support.stored import StoredCluster

AMOUNTS = {"cpu": 4, "memory": "8Gi"}
MIGRATES = {"mode": "TryPreferredFlavors"}


def flavor(name="a", **more):
    return {"name": name, "budget": AMOUNTS, **more}


def flavors(*entries, **more):
    return {"flavors": [*entries], **more}


def checked(**check):
    return flavors(flavor(), admission_checks=[{"name": "nodes", **check}])


def in_the_cluster(entry):
    declared = parse_budgets(BUDGETS | {"extra": entry})["extra"]
    return in_cluster(declared, QueueNames(), flavor_names(declared, QueueNames(), None))


def annotated(text):
    return {"metadata": {"name": "hawk-runners", "annotations": {"gatehouse.kueue/applied-budget": text}}}


@pytest.mark.parametrize(
    ("entry", "path", "words"),
    [
        ({"flavours": [flavor()]}, "flavours", "Did you mean flavors?"),
        (flavors(flavor(), cpu=4), "cpu", "no amounts or flavors of its own"),
        (flavors(flavor(), flavor()), "", "a is given twice"),
        (flavors({"name": "a"}), "flavors[0].budget", "missing"),
        (flavors(flavor(budget={"cpu": 0, "memory": "1Gi"})), "flavors", "none has any cpu"),
        (flavors(flavor(budget={"cpu": 1, "memory": "1GB"})), "flavors[0].budget.memory", "1Gi"),
        (flavors(flavor(nodeLabels={"a": "b"})), "flavors[0].nodeLabels", "node_labels"),
        (flavors(flavor(node_labels={"version": 1.10})), "flavors[0].node_labels.version", "in quotes"),
        (flavors(flavor("default", node_labels={"a": "b"})), "flavors[0].node_labels", "any node"),
        (flavors(flavor(node_taints=[{"key": "spot"}])), "flavors[0].node_taints[0].effect", "missing"),
        (flavors(flavor(tolerations=[{"value": "b"}])), "flavors[0].tolerations[0].key", "Exists"),
        (flavors(flavor(topology=["rack"])), "flavors[0].topology", "node_labels"),
        (
            flavors(flavor(node_labels={"a": "b"}, topology=["kubernetes.io/hostname", "rack"])),
            "flavors[0].topology",
            "last",
        ),
        (checked(flavors=["b"]), "admission_checks[0].flavors", "'b'"),
        (
            checked(provisioning={"managed_resources": ["nvidia.com/gpu"]}),
            "admission_checks[0].provisioning.managed_resources",
            "no budget here covers",
        ),
        (checked(provisioning={"retry": {"max_seconds": 5}}), "admission_checks[0].provisioning.retry", "is above"),
        (flavors(flavor(), concurrent_admission={"mode": "Try"}), "concurrent_admission.mode", "TryPreferredFlavors"),
        (AMOUNTS | {"gated_jobs": "maybe"}, "gated_jobs", "true or false"),
    ],
)
def test_a_fault_has_its_path_and_its_fix(entry, path, words):
    with pytest.raises(InvalidInput) as refusal:
        parse_budgets(BUDGETS | {"extra": entry})
    (fault,) = refusal.value.faults
    assert fault.startswith(f"queues.extra.{path}".rstrip("."))
    assert words in fault


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"a": flavors(flavor()), "b": flavors(flavor(node_labels={"x": "y"}))}, "flavor a is not the same as in a"),
        ({"runners": AMOUNTS | {"gated_jobs": True}}, "Declare a further queue"),
        ({"runner": AMOUNTS}, "Did you mean runners?"),
    ],
)
def test_faults_between_queues(entries, words):
    with pytest.raises(InvalidInput) as refusal:
        parse_budgets(BUDGETS | entries)
    assert words in str(refusal.value)


def test_a_resource_that_only_another_flavor_has_is_zero():
    budgets = in_the_cluster(flavors(flavor("b"), flavor(budget=AMOUNTS | {"nvidia.com/gpu": "8"}))).budgets
    assert [(name, as_strings(each)["nvidia.com/gpu"]) for name, each in budgets.items()] == [
        ("hawk-b", "0"),
        ("hawk-a", "8"),
    ]


def test_the_restart_check_covers_every_flavor_and_someone_elses_check_keeps_its_name():
    checks = [{"name": "nodes", "flavors": ["a"], "provisioning": {}}, {"name": "theirs"}]
    queue = in_the_cluster(flavors(flavor(), flavor("b"), admission_checks=checks, gated_jobs="yes"))
    assert queue.spec()["admissionChecksStrategy"]["admissionChecks"] == [
        {"name": "hawk-nodes", "onFlavors": ["hawk-a"]},
        {"name": "theirs", "onFlavors": None},
        {"name": QueueNames("hawk").restart_check, "onFlavors": None},
    ]


@pytest.mark.parametrize("wanted", [None, MIGRATES | {"last_acceptable_flavor": "a"}, {"mode": "RetainFirstAdmission"}])
def test_concurrent_admission_cannot_change_in_place(wanted):
    live = ClusterQueue("hawk-extra", (), concurrent_admission={"migration": MIGRATES})
    assert [*queue_change_faults(in_the_cluster(flavors(flavor(), concurrent_admission=MIGRATES)), live)] == []
    (fault,) = queue_change_faults(in_the_cluster(flavors(flavor(), concurrent_admission=wanted)), live)
    assert "Kueue cannot change that in an existing queue" in fault


@pytest.mark.parametrize(
    ("entry", "stored", "budgets"),
    [
        (
            AMOUNTS,
            '{"version": 1, "flavor": "hawk-default", "quotas": {"cpu": "4", "memory": "8Gi"}}',
            ["hawk-default"],
        ),
        (
            flavors(flavor(), flavor("b")),
            """{"version": 2, "flavor": "hawk-default", "quotas": {"cpu": "8", "memory": "16Gi"},
                "flavors": {"hawk-a": {"cpu": "4", "memory": "8Gi"}, "hawk-b": {"cpu": "4", "memory": "8Gi"}}}""",
            ["hawk-a", "hawk-b"],
        ),
    ],
)
def test_the_applied_budget_is_written_and_read_as_released(entry, stored, budgets):
    """Add to these texts, and never change them."""
    (written,) = annotations_of(without_nulls(queue_object(in_the_cluster(entry), "hawk-default"))).values()
    assert json.loads(written) == json.loads(stored)
    read = {name: as_strings(each) for name, each in last_applied(annotated(stored)).budgets.items()}
    assert read == {name: {"cpu": "4", "memory": "8Gi"} for name in budgets}


def test_an_applied_budget_of_a_later_format_is_refused():
    with pytest.raises(Refused, match="hawk-runners"):
        last_applied(annotated('{"version": 4, "flavor": "hawk-default", "quotas": {}}'))


def test_a_queue_with_several_flavors_is_adopted_only_if_all_are_listed_and_they_keep_their_names():
    def adopted(*names):
        declared = Declaration.parse({"queues": BUDGETS | {"runners": flavors(*map(flavor, names))}})
        return Layout.read(StoredCluster(live), declared, None)

    theirs = [{"name": name, "resources": [{"name": "cpu", "nominalQuota": "1"}]} for name in ("a", "b")]
    live = {
        "kind": "ClusterQueue",
        "metadata": {"name": "hawk-runners"},
        "spec": {"resourceGroups": [{"flavors": theirs}]},
    }
    assert [*adopted("b", "a", "new").wanted["hawk-runners"].budgets] == ["b", "a", "hawk-new"]
    assert adopted("a", "b", "new").flavors.keys() == {"hawk-default", "hawk-new"}
    with pytest.raises(Refused, match="To adopt it, list b"):
        adopted("a")
