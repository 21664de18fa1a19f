"""kueue_flavors, and a flavor's quota against its nodes."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.doctor.rules.flavors import shortage_findings
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.capacity import flavor_findings
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declaration import Declaration
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.nodes import Node, Supply
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import QueueNames

from tests.support.teams import GPU

H100 = {"node_labels": {"gpu": "h100"}, "tolerations": [{"key": GPU, "operator": "Exists"}], "topology": ["rack"]}
L4 = {"node_labels": {"gpu": "l4"}, "node_taints": [{"key": "spot", "effect": "NoSchedule"}]}


def listing(name="h100", gpus=8, **own):
    return {"flavors": [{"name": name, "budget": {GPU: gpus}} | own]}


def parse(flavors, **queues):
    return Declaration.parse({"flavors": flavors, "queues": queues}, "kueue_").queues


def quotas_of(flavors, **queues):
    parsed = parse(flavors, **queues)
    return {name: [(each.flavor, each.nominal) for each in queue.quotas] for name, queue in parsed.items()}


def test_a_flavor_that_is_declared_once_is_as_if_each_queue_had_spelt_it_out():
    def queues(h100, l4):
        grouped = {"resource_groups": [{"cpu": 4}, listing("l4", **l4)]}
        return {"a": listing(**h100), "b": listing(gpus=2, **h100), "c": grouped, "d": listing("own", **L4)}

    spelt_out = quotas_of({}, **queues(H100, L4))
    assert quotas_of({"h100": H100, "l4": L4, "unused": {}}, **queues({}, {})) == spelt_out
    assert quotas_of({"h100": H100, "l4": L4}, **queues(H100, {"tolerations": []})) == spelt_out


@pytest.mark.parametrize(
    ("flavors", "queue", "words"),
    [
        (
            {"h100": H100},
            listing("h1000"),
            r"queues.q.flavors\[0\].name: kueue_flavors has no flavor h1000. Did you mean h100",
        ),
        (
            {"h100": H100},
            {"resource_groups": [listing("any")]},
            r"resource_groups\[0\].flavors\[0\].name: .* any: \{\}",
        ),
        ({"h100": H100}, listing(node_labels={"gpu": "l4"}), "node_labels: kueue_flavors.h100 says otherwise"),
        ({"h100": {}}, listing(node_labels={"gpu": "l4"}), "says otherwise"),
        ({"h100": H100}, listing(node_labels="l4"), "Give a mapping"),
        ({"h100": H100}, {"flavors": ["h100"]}, "Give a mapping, with keys such as name, budget"),
        ({"h100": None}, listing(), "kueue_flavors.h100: found an empty value"),
        ({"h100": {"node_label": {}}}, listing(), "Did you mean node_labels"),
        ({"h100": {"budget": {GPU: 8}}}, listing(), "'budget' is not known here"),
        ({"h100": {"topology": ["rack"]}}, listing(), "kueue_flavors.h100.topology: .* Add node_labels"),
        ({"H100": H100}, listing(), "lower-case"),
        ({"default": L4}, {"cpu": 1}, "stands for any node"),
        ([{"name": "h100"}], listing(), "kueue_flavors: .* Give a mapping"),
    ],
)
def test_a_bad_flavor_is_named(flavors, queue, words):
    with pytest.raises(InvalidInput, match=words):
        parse(flavors, q=queue)


def test_following_the_advice_declares_a_flavor_for_any_node():
    assert quotas_of({"h100": H100, "any": {}}, q=listing("any")) == quotas_of({}, q=listing("any"))


def node(name, ready="True", **spec):
    status = {"allocatable": {GPU: 4}, "conditions": [{"type": "Ready", "status": ready}]}
    return Node.from_json({"metadata": {"name": name, "labels": {"gpu": "l4"}}, "spec": spec, "status": status})


def nodes(count):
    return tuple(node(f"n{each}") for each in range(count))


@pytest.mark.parametrize(
    ("supply", "made_up", "left"),
    [
        (Supply(nodes(3)), (), None),
        (Supply(nodes(1)), (), 4),
        (Supply(), (), 0),
        (Supply(nodes(1), has_other_autoscaler=True), (), None),
        (Supply(), (GPU,), None),
    ],
)
def test_the_doctor_holds_all_queues_quota_against_a_flavors_nodes(supply, made_up, left):
    queues = parse({"hawk-l4": L4}, a=listing("hawk-l4", 8), b=listing("hawk-l4", 4))
    said = [each.what.partition(". ")[0] for each in shortage_findings(queues, QueueNames(), made_up, lambda: supply)]
    warning = f"The flavor l4 allows 12 of {GPU}, and the nodes with its labels come to {left}"
    assert said == ([] if left is None else [warning])


@pytest.mark.parametrize("out", [node("odd", unschedulable=True), node("odd", "False"), node("odd", "Unknown")])
def test_a_node_that_is_out_of_service_counts_for_a_plan_and_not_for_the_doctor(out):
    queues, supply = parse({"l4": L4}, a=listing("l4", 12)), Supply((*nodes(2), out))
    (warning,) = shortage_findings(queues, QueueNames(), (), lambda: supply)
    assert "its labels, without the cordoned or unready odd, come to 8." in warning.what
    assert [*flavor_findings(queues, supply, bool)] == []
    assert [*shortage_findings(queues, QueueNames(), (), lambda: Supply((*nodes(3), out)))] == []


def test_without_flavors_the_doctor_reads_no_nodes():
    assert [*shortage_findings(parse({}, q={GPU: 8}), QueueNames(), (), pytest.fail)] == []
