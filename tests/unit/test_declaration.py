"""What an owner may declare beside plain budgets, and what follows from it."""

import json
import random
from types import SimpleNamespace

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import annotations_of, labels_of
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.patches import satisfies, without_nulls
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.queues.layout import Layout
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declaration import Declaration
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declared import in_groups_of
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.applied_budget import (
    APPLIED_ANNOTATION,
    last_applied,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.applied_manifest import (
    APPLIED_MANIFEST_ANNOTATION,
)

from tests.support import manifests
from tests.support.released import stored
from tests.support.teams import GPU, team

FLAVOR = {"apiVersion": "kueue.x-k8s.io/v1beta1", "kind": "ResourceFlavor", "metadata": {"name": "plain"}}


def written_queue(name="theirs", version="v1beta2", **spec):
    return {"apiVersion": f"kueue.x-k8s.io/{version}", "kind": "ClusterQueue", "metadata": {"name": name}, "spec": spec}


def group(*resources, covered=None):
    return {
        "coveredResources": covered or [each["name"] for each in resources],
        "flavors": [{"name": "plain", "resources": [*resources]}],
    }


def red(**settings):
    return {"queues": {"red": team(4) | settings}}


def objects_of(**given):
    """As they would be created in an empty cluster."""
    layout = Layout.read(SimpleNamespace(get_many=lambda *_: {}), Declaration.parse(given), None)
    return {(key.resource.kind, key.name): without_nulls(decide(None)) for key, decide in layout.objects.items()}


TWO_FLAVORS = [{"name": name, "budget": {GPU: 1}} for name in ("a", "b")]
FAULTS = [
    (red(cohort=None, borrowing_limit={GPU: 1}), "limit, and no cohort"),
    (red(cohort=None, weight=2), "red.weight: it divides"),
    (red(cohort="Research"), "red.cohort: found 'Research'"),
    (red(lending_limit={GPU: 5}), "is 5, above its quota of 4"),
    (red(lending_limit={"gpu": 1}), "Did you mean nvidia.com/gpu?"),
    (red(borrowing_limit=4), "red.borrowing_limit: found 4"),
    (red(borrowing_limit={"pods": 1}), "no quota for it here"),
    (red(borrowingLimit={GPU: 1}), "Did you mean borrowing_limit?"),
    (red(wieght=2), "Did you mean weight?"),
    (red(strategy="StrictFIFO"), "queueing_strategy"),
    (red(weight=-1), "red.weight: found -1"),
    (red(preemption={"reclaim_within_cohort": "Any"}), "Did you mean reclaimWithinCohort?"),
    (red(preemption={"withinClusterQueue": "Any"}), "Use one of Never, LowerPriority"),
    (red(preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}), "only with reclaimWithinCohort"),
    (red(queueing_strategy="StrictFIFO", concurrent_admission={"mode": "RetainFirstAdmission"}), "BestEffortFIFO"),
    (red(resource_groups=[{"cpu": 1}]), "no amounts or flavors of its own"),
    ({"queues": {"red": {"resource_groups": [{GPU: 1}, {"flavors": TWO_FLAVORS}]}}}, "in two resource groups"),
    ({"queues": {"red": {"resource_groups": [{GPU: 1}, {"cpu": 1}]}}}, "flavor default is given twice"),
    ({"queues": {"red": {"resource_groups": [{}]}}}, "it is empty"),
    ({"queues": {"red": {"cohort": "a", "resource_groups": [{GPU: 1, "weight": 2}]}}}, "[0].weight: it is for"),
    ({"queues": {"red": {"flavors": TWO_FLAVORS, "cohort": "a", "lending_limit": {GPU: 1}}}}, "in those flavors"),
    ({"queues": {"red": {GPU: 0}}}, "admits nothing"),
    ({"queues": {"red": {"cohort": "all"}}}, "it has no quota"),
    ({"cohorts": {"a": {"parent": "a"}}}, "a -> a"),
    ({"cohorts": {"a": {"parent": "b"}, "b": {"parent": "c"}, "c": {"parent": "b"}}}, "a -> b -> c -> b"),
    (red() | {"cohorts": {"all": {GPU: 1, "lending_limit": {GPU: 1}}}}, "no parent"),
    (red() | {"cohorts": {"all": {"flavors": TWO_FLAVORS[:1]}}}, "no queue has the flavor a"),
    ({"priority_classes": {"urgent": {}}}, "urgent.value: missing"),
    ({"priority_classes": {"urgent": 1000}}, "Give a mapping"),
    ({"priority_classes": {"urgent": {"value": 2**31}}}, "whole number between"),
    ({"priority_classes": {"urgent": {"value": 1, "namespaces": ['a"']}}}, "namespaces[0]"),
    ({"guardrails": True}, "Use one of off, warn, deny"),
    ({"manifests": "queues.yaml"}, "read a file with lookup"),
    ({"manifests": [FLAVOR, FLAVOR]}, "ResourceFlavor plain is given twice"),
    ({"manifests": [FLAVOR | {"kind": "Workload"}]}, "manifests[0].kind: found 'Workload'"),
    ({"manifests": [FLAVOR | {"metadata": {"name": "hawk-default"}}]}, "the other variables make already"),
    ({"manifests": [manifests.local_queue("a", None, "b")]}, "The namespace of"),
    ({"manifests": [written_queue(cohort="all")]}, "v1beta2 calls it cohortName"),
    (
        {"manifests": [written_queue(resourceGroups=[group({"name": "cpu", "nominalQuota": "1 core"})])]},
        "not a Kubernetes quantity",
    ),
    (
        {"manifests": [written_queue(resourceGroups=[group({"name": "cpu", "nominalQuota": 1}, covered=["memory"])])]},
        "in order: memory",
    ),
    (red() | {"manifests": [written_queue("hawk-red")]}, "goes by red"),
]


@pytest.mark.parametrize(("given", "words"), FAULTS, ids=[words for _, words in FAULTS])
def test_a_fault_is_named(given, words):
    with pytest.raises(InvalidInput) as refusal:
        Declaration.parse(given)
    (fault,) = refusal.value.faults
    assert words in fault


@pytest.mark.parametrize("seed", range(4))
def test_no_value_in_any_place_gives_a_traceback(seed):
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from places(value[key])

    rng, refused = random.Random(seed), 0
    spec = {"cohort": "all", "namespaceSelector": {"matchLabels": {"a": "b"}}, "admissionChecks": ["a"]}
    valid = {
        "queues": {
            "red": team(1, lending_limit={GPU: 1}, weight=1),
            "blue": {"resource_groups": [{"cpu": 1}, {"flavors": TWO_FLAVORS}]},
        },
        "cohorts": {"all": {GPU: 1, "parent": "top"}},
        "priority_classes": {"urgent": {"value": 1, "namespaces": ["a"]}},
        "manifests": [
            FLAVOR,
            written_queue(version="v1beta1", resourceGroups=[group({"name": "cpu", "nominalQuota": 1})], **spec),
        ],
    }
    for _ in range(200):
        given = json.loads(json.dumps(valid))
        holder, key = rng.choice([*places(given)])
        holder[key] = rng.choice([None, "", "x", 0, -1, 1.5, True, [], {}, [None], {"a": None}, [[]], [{}]])
        try:
            objects_of(**given)
        except InvalidInput:
            refused += 1
    assert 100 < refused < 200


def test_the_released_inventory_gives_the_objects_that_the_release_stored():
    queues = stored("0.1.0/inputs")["inventory"]["staging"]["kueue_queues"]
    released = {(obj["kind"], obj["metadata"]["name"]): obj for obj in stored("0.1.0/installation")}
    ours = objects_of(queues=queues)
    kinds = {kind for kind, _ in ours}
    assert ours.keys() == {key for key in released if key[0] in kinds}
    for key, obj in ours.items():
        assert satisfies(released[key], obj), key
        assert (labels_of(obj), annotations_of(obj)) == (labels_of(released[key]), annotations_of(released[key]))


def test_version_3_of_the_applied_budget():
    text = """{"flavor": "hawk-default", "quotas": {"cpu": "4"}, "version": 3, "spec": {"cohortName": "all",
        "resourceGroups": [{"coveredResources": ["cpu"], "flavors": [{"name": "hawk-default",
        "resources": [{"name": "cpu", "nominalQuota": "4", "lendingLimit": "1"}]}]}]}}"""
    queue = objects_of(queues={"red": {"cpu": 4, "cohort": "all", "lending_limit": {"cpu": 1}}})[
        "ClusterQueue", "hawk-red"
    ]
    assert json.loads(annotations_of(queue)[APPLIED_ANNOTATION]) == json.loads(text)
    applied = last_applied({"metadata": {"name": "hawk-red", "annotations": {APPLIED_ANNOTATION: text}}})
    assert (applied.cohort, as_strings(applied.quotas[0].lending_limit)) == ("all", {"cpu": "1"})


def test_version_1_of_the_applied_manifest():
    flavor = objects_of(manifests=[FLAVOR | {"spec": {"nodeLabels": {"a": "b"}}}])["ResourceFlavor", "plain"]
    manifest = {"metadata": {"name": "plain", "labels": {}, "annotations": {}}, "spec": {"nodeLabels": {"a": "b"}}}
    assert json.loads(annotations_of(flavor)[APPLIED_MANIFEST_ANNOTATION]) == {"manifest": manifest, "version": 1}


def test_cohorts_are_written_from_the_top_down():
    cohorts = {"leaf": {"parent": "middle"}, "top": None, "middle": {"parent": "top"}}
    assert [name for kind, name in objects_of(cohorts=cohorts) if kind == "Cohort"] == ["top", "middle", "leaf"]


def test_a_queue_of_a_manifest_lends_to_a_declared_one():
    lender = written_queue(cohortName="all", resourceGroups=[group({"name": GPU, "nominalQuota": 3})])
    lender["spec"]["resourceGroups"][0]["flavors"][0]["name"] = "hawk-default"
    assert str(Declaration.parse(red() | {"manifests": [lender]}).sharing()["red"].most[GPU]) == "7"


@pytest.mark.parametrize(("limits", "most"), [({"borrowing_limit": {GPU: 2}}, "3"), ({}, "17")])
def test_a_borrowing_limit_also_holds_in_a_flavor_that_leaves_the_resource_out(limits, most):
    red = [{"name": "a", "budget": {"cpu": 1}}, {"name": "b", "budget": {"cpu": 1, GPU: 1}}]
    blue = [{"name": name, "budget": {GPU: 8}} for name in "ab"]
    queues = {"red": {"cohort": "all", "flavors": red, **limits}, "blue": {"cohort": "all", "flavors": blue}}
    assert str(Declaration.parse({"queues": queues}).sharing()["red"].most[GPU]) == most


def test_a_null_label_of_a_manifest_is_absent():
    flavor = FLAVOR | {"metadata": {"name": "plain", "labels": {"gone": None, "spot": True}}}
    labels = labels_of(objects_of(manifests=[flavor])["ResourceFlavor", "plain"])
    assert (labels.get("gone"), labels["spot"]) == (None, "true")


def test_a_queue_that_keeps_its_resource_groups_has_limits_only_for_what_each_covers():
    flavors = [{"name": "a", "budget": {"cpu": 1}}, {"name": "b", "budget": {GPU: 1}}]
    live, wanted = (
        Declaration.parse({"queues": {"red": {"cohort": "all", "borrowing_limit": {GPU: 2}, **quota}}}).queues["red"]
        for quota in ({"resource_groups": [{"flavors": [each]} for each in flavors]}, {"flavors": flavors})
    )
    assert in_groups_of(live, wanted).groups == live.groups
