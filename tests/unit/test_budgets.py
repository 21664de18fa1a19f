import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.namespaces import Standing, parse_namespaces
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.queues.budgets import (
    budget_warnings,
    parse_budgets,
)

VALID = {"cpu": 4, "memory": "8Gi"}


def with_runners(budget):
    return {"runners": budget, "sandboxes": VALID}


def faults_of(raw):
    with pytest.raises(InvalidInput) as refusal:
        parse_budgets(raw, "kueue_queues")
    return refusal.value.faults


def test_budgets_come_back_canonical_and_in_one_order():
    written = {"nvidia.com/gpu": 0, "pods": "10", "hugepages-2Mi": "1Gi", "memory": "2048Mi", "cpu": 0.5}
    budgets = parse_budgets({"sandboxes": written, "runners": VALID})

    assert list(budgets) == ["runners", "sandboxes"]
    assert list(as_strings(budgets["sandboxes"].budget).items()) == [
        ("cpu", "500m"),
        ("memory", "2Gi"),
        ("pods", "10"),
        ("hugepages-2Mi", "1Gi"),
        ("nvidia.com/gpu", "0"),
    ]


def test_a_normalised_budget_is_valid_input():
    budgets = parse_budgets(with_runners({"cpu": 1000, "memory": "1.1Gi"}))
    again = parse_budgets({queue_key: as_strings(each.budget) for queue_key, each in budgets.items()})
    assert [each.spec() for each in again.values()] == [each.spec() for each in budgets.values()]


@pytest.mark.parametrize(
    ("resource", "value", "advice"),
    [
        ("memory", "512m", "Did you mean 512Mi?"),
        ("memory", "16000m", "Did you mean 16000Mi?"),
        ("memory", "16GB", "Did you mean 16Gi?"),
        ("memory", "16 Gi", "Did you mean 16Gi?"),
        ("memory", 0.5, "Did you mean 0.5Gi?"),
        ("memory", "0Gi", "more than zero"),
        ("memory", "9Ei", "more than Kueue can count"),
        ("ephemeral-storage", "100m", "Did you mean 100Mi?"),
        ("cpu", "500M", "Did you mean 500m?"),
        ("cpu", "64Gi", "Did you mean 64?"),
        ("cpu", "0.0005", "Did you mean 1m?"),
        ("cpu", 0, "more than zero"),
        ("cpu", -1, "negative"),
        ("cpu", "1e17", "more than Kueue can count"),
        ("cpu", [4], "such as 4"),
        ("nvidia.com/gpu", 0.5, "Did you mean 1?"),
        ("example.com/seat", "1500m", "not a whole number"),
        ("pods", 2.5, "not a whole number"),
    ],
)
def test_a_wrong_amount_is_one_fault_with_its_path_value_and_fix(resource, value, advice):
    (fault,) = faults_of(with_runners(VALID | {resource: value}))
    assert fault.startswith(f"kueue_queues.runners.{resource}: {value!r} ")
    assert advice in fault


@pytest.mark.parametrize(
    ("name", "likely"),
    [
        ("gpu", "nvidia.com/gpu"),
        ("nvidia.com/GPU", "nvidia.com/gpu"),
        ("nvidia.com/gpus", "nvidia.com/gpu"),
        ("ephemeral_storage", "ephemeral-storage"),
        ("disk", "ephemeral-storage"),
        ("requests.nvidia.com/gpu", "nvidia.com/gpu"),
        ("hugepages-2mi", "hugepages-2Mi"),
    ],
)
def test_a_misspelt_resource_is_refused_with_the_likely_name(name, likely):
    assert faults_of(with_runners(VALID | {name: 1})) == (
        f"kueue_queues.runners.{name}: {name!r} is not a resource name. Did you mean {likely}?",
    )


@pytest.mark.parametrize("name", ["a b", "example.com/", "example.com/a/b", "example.com/-a", "a b/c", 7, None])
def test_a_name_that_kueue_would_not_take_is_refused(name):
    (fault,) = faults_of(with_runners(VALID | {name: 1}))
    assert "is not a resource name" in fault


def test_a_misspelt_required_resource_is_not_also_reported_missing():
    (fault,) = faults_of(with_runners({"cpu": 1, "Memory": "1Gi"}))
    assert fault.endswith("Did you mean memory?")


def test_all_faults_are_reported_at_once():
    faults = faults_of({"runners": {"memory": "1GB", "gpu": 0.5}, "sandbox": VALID})
    assert [fault.split(":")[0].removeprefix("kueue_queues.") for fault in faults] == [
        "runners.memory",
        "runners.gpu",
        "runners.gpu",
        "sandbox",
    ]
    assert faults[3].endswith("Did you mean sandboxes?")


@pytest.mark.parametrize("raw", [None, [], "cpu=4", with_runners(None), with_runners("4"), with_runners({})])
def test_the_wrong_structure_is_refused(raw):
    assert all(fault.startswith("kueue_queues") for fault in faults_of(raw))


def test_a_cluster_queue_holds_at_most_64_resources():
    extra = {f"example.com/r{number}": 1 for number in range(62)}
    parse_budgets(with_runners(VALID | extra))
    assert "65 resources" in faults_of(with_runners(VALID | extra | {"pods": 1}))[0]


def test_memory_without_a_suffix_warns_only_when_it_is_tiny():
    budgets = parse_budgets({"runners": {"cpu": 1, "memory": 512}, "sandboxes": {"cpu": 1, "memory": 2**33}})
    assert [*budget_warnings(budgets)] == ["queues.runners.memory: 512 is a number of bytes. Did you mean 512Gi?"]


@pytest.mark.parametrize("name", ["tuners", "runners2", "sandbox-eu", "gpu-runners"])
def test_a_further_queue_may_have_a_name_close_to_a_standard_one(name):
    assert name in parse_budgets(with_runners(VALID) | {name: VALID})
    assert parse_namespaces([{"name": "team", "role": name}], "kueue_namespaces") == {"team": Standing(name)}


def test_a_queue_for_submit_that_lacks_memory_warns():
    (warning,) = budget_warnings(parse_budgets({"runners": {"cpu": 1}, "cpus": {"cpu": 1}}))
    assert warning.startswith("queues.runners has no memory")
