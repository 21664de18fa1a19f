"""From what a survey saw to its draft."""

import random

import pytest
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar, trust_as_template
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import read_amounts
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.patches import without_nulls
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import CLUSTER_QUEUE, CRON_JOB, Key
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.queues.layout import Layout
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.survey.rules.commented import (
    Noted,
    as_yaml,
    read_back,
    without_notes,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.survey.rules.draft import Draft
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.survey.rules.entries import queue_entry
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.survey.rules.seen import Load, Seen, SeenWork
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declaration import Declaration
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.shapes import assess, parse_shape
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import JOB, POD
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.objects import CONFIGURATION
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.charge import ChargeContext, KueueRules
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.nodes import NodePool, Supply

from tests.support import manifests
from tests.support.manifests import QUEUE
from tests.support.surveys import job, node
from tests.support.teams import GPU, queue, quotas, written

RESOURCES = {kind.kind: kind for kind in (*CONFIGURATION, JOB, POD, CRON_JOB)}


def pool(**limits):
    return NodePool.from_json({"metadata": {"name": "pool"}, "spec": {"limits": limits}})


def drafted(*work, nodes=None, pools=(), labels=None, **more):
    seen = Seen(
        "production",
        {"team": manifests.namespace("team", labels)},
        Supply((node(),) if nodes is None else tuple(nodes), tuple(pools)),
        [SeenWork.of(RESOURCES[raw["kind"]], raw) for raw in work],
        **more,
    )
    return Draft.of(seen, "production", {})


def load(namespace, cpu, *, is_service=False):
    return Load(namespace, "node", is_service, read_amounts({"cpu": cpu}))


def prose(draft):
    return " ".join(line.strip("# ") for line in draft.text.splitlines())


IN_POOL = node(labels={"karpenter.sh/nodepool": "pool"})
TOLERANT = {"tolerations": [{"key": "spot", "operator": "Exists"}]}


@pytest.mark.parametrize(
    ("work", "cluster", "cpu", "words"),
    [
        ([job(cpu=1)], {}, 16, "From the nodes (node): 16."),
        ([job(cpu=1)], {"loads": [load("team", 9), load("team", "500m", is_service=True), load("web", 2)]}, 13, "2.5"),
        ([job(cpu=1)], {"nodes": [node(), node("b", taint="spot")]}, 16, "no work was seen for (b)"),
        ([job(cpu=1, pod=TOLERANT)], {"nodes": [node(), node("b", taint="spot")]}, 32, "(b, node): 32"),
        ([job(cpu=10, pods=5)], {}, 50, "Raised for Job team/train, which needs 50 at once"),
        ([job(cpu=17)], {}, 16, "Job team/train can never run"),
        ([job(cpu=1, memory="512m")], {}, 16, "Job team/train makes no valid shape"),
        ([job(cpu=1)], {"nodes": [IN_POOL, node("b")], "pools": [pool(cpu=100)]}, 116, "NodePool limits (pool): 116"),
        ([job(cpu=1)], {"nodes": [IN_POOL], "pools": [pool()], "loads": [load("team", 15)]}, 18, "15 that batch"),
        ([job(cpu=30)], {"nodes": [], "pools": [pool()]}, 30, "without a known limit"),
        ([], {"nodes": []}, 1, "the smallest budget"),
    ],
)
def test_a_figure_says_where_it_came_from(work, cluster, cpu, words):
    draft = drafted(*work, **cluster)
    assert draft.variables["queues"]["batch"]["cpu"] == cpu
    assert words in prose(draft)


def test_gpus_have_a_budget_before_any_work_asks_for_them():
    budget = drafted(nodes=[node(), node("b", taint=GPU, **{GPU: 8})]).variables["queues"]["batch"]
    assert budget == {"cpu": 32, "memory": "128Gi", GPU: 8}


DEFAULT_ABOVE_LIMIT = {
    "metadata": {"namespace": "team"},
    "spec": {"limits": [{"type": "Container", "defaultRequest": {"cpu": 2}, "default": {"cpu": 2}}]},
}


@pytest.mark.parametrize(
    ("work", "cluster", "words"),
    [
        (job(cpu=1), {"critical": {"team"}}, "system priority"),
        (job(cpu=1), {"labels": {"inspect-ai.metr.org/job-id": "a"}}, "belongs to one job"),
        (job(cpu=1, metadata={"labels": {QUEUE: "other"}}), {}, "names the queue other"),
        (job(cpu=1, metadata={"annotations": {"helm.sh/hook": "pre-install"}}), {}, "no batch work"),
        (manifests.pod("database", "team"), {}, "no batch work"),
        (
            job(resources={"limits": {"cpu": 1}}),
            {"context": ChargeContext.from_json(KueueRules.of("0.19.2", {}), [], [DEFAULT_ABOVE_LIMIT])},
            "can never be admitted",
        ),
    ],
)
def test_a_namespace_that_enrolling_would_harm_is_named_and_left_out(work, cluster, words):
    draft = drafted(work, loads=[load("team", 1)], **cluster)
    assert (draft.variables["namespaces"], draft.variables["shapes"]) == ([], {})
    assert words in draft.left_out[0]


@pytest.mark.parametrize("seed", range(20))
def test_all_work_that_a_node_could_run_fits_the_draft(seed):
    rng = random.Random(seed)
    nodes = [node(f"n{index}", cpu=rng.choice(["3920m", 16]), **{GPU: rng.choice([0, 4])}) for index in range(3)]
    sizes = {
        "cpu": ["250m", 3, 12, 40],
        "memory": ["100Mi", "30G"],
        GPU: [0, 0, 1, 8],
        "example.org/fpga": [0] * 9 + [1],
    }
    work = [
        job(f"j{index}", rng.choice([1, 1, 7]), **{name: rng.choice(each) for name, each in sizes.items()})
        for index in range(30)
    ]
    draft = drafted(*work, nodes=nodes, loads=[Load("web", "n0", True, read_amounts({"cpu": rng.randrange(4)}))])
    for raw in work:
        requests = read_amounts(raw["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"])
        runs = any(
            all(
                not amount or (name in each.allocatable and amount <= each.allocatable[name])
                for name, amount in requests.items()
            )
            for each in nodes
        )
        is_named = any(f"team/{raw['metadata']['name']} " in each for each in draft.left_out)
        assert is_named != runs
        assert not (
            runs and assess(parse_shape(raw, "job"), "batch", draft.declared.queues["batch"], ChargeContext()).faults
        )


def test_only_the_largest_work_is_a_shape():
    work = [job("small", cpu=1), job("wide", 8, cpu=1), job("tall", cpu=4), job("spot", cpu=1, pod=TOLERANT)]
    shapes = drafted(*work).variables["shapes"]["batch"]
    assert [each["metadata"]["name"] for each in shapes] == ["spot", "tall", "wide"]


def test_objects_that_have_the_names_of_ours_are_adopted_under_another_prefix():
    theirs = [
        written("ResourceFlavor", "hawk-default", nodeLabels={"a": "b"}),
        queue("q", quotas("hawk-default", cpu=1)),
    ]
    draft = drafted(objects={Key(RESOURCES[each["kind"]], each["metadata"]["name"]): each for each in theirs})
    assert (draft.variables["name_prefix"], draft.variables["manifests"]) == ("gatehouse", theirs)


class EmptyCluster:
    def get_many(self, _kind, _names):
        return {}


SPOT = {
    "name": "spot",
    "node_labels": {"spot": "true"},
    "node_taints": [{"key": "spot", "effect": "NoSchedule"}],
    "tolerations": [{"key": "spot", "operator": "Exists"}],
    "budget": {"cpu": 2},
}
CHECK = {"name": "nodes", "flavors": ["spot"], "provisioning": {"managed_resources": ["cpu"], "retry": {"count": 0}}}


@pytest.mark.parametrize(
    "entry",
    [
        {
            "cpu": "1500m",
            "cohort": "all",
            "weight": 0.5,
            "queueing_strategy": "StrictFIFO",
            "lending_limit": {"cpu": 0},
        },
        {"cpu": 1, "gated_jobs": True},
        {"flavors": [SPOT | {"topology": ["rack"]}], "admission_checks": [CHECK, {"name": "theirs"}]},
        {"resource_groups": [{"memory": "1Gi"}, {"flavors": [SPOT]}]},
        {"flavors": [SPOT], "concurrent_admission": {"mode": "TryPreferredFlavors", "last_acceptable_flavor": "spot"}},
    ],
)
def test_a_queue_of_ours_gives_an_entry_that_makes_the_same_objects(entry):
    def objects_of(declared):
        wanted = Layout.read(EmptyCluster(), declared, None).objects
        made = {key: without_nulls(make(None)) for key, make in wanted.items()}
        return {key: obj | {"metadata": obj["metadata"] | {"name": key.name}} for key, obj in made.items()}

    declared = Declaration.parse({"queues": {"q": entry}})
    objects = objects_of(declared)
    again = queue_entry(objects[Key(CLUSTER_QUEUE, "hawk-q")], objects, declared.names)
    assert objects_of(Declaration.parse({"queues": {"q": again}})) == objects


PIECES = ["{{ 6 * 7 }}", "{% x", "{#", "#jinja2:", "\n", "\r", "\x85", "\u2028", "\x1b", "\ufeff", "é", "😀", "'", '"']
PIECES += [": ", " #", "- ", "!", "&a", "*a", "no", "1:30", "010", "1e3", "~", "=", "<<", " ", "\\", "", "x" * 150]


@pytest.mark.parametrize("seed", range(5))
def test_any_text_reaches_ansible_as_it_was(seed):
    rng = random.Random(seed)

    def text():
        return "".join(rng.choices(PIECES, k=rng.randint(1, 4)))

    data = {
        f"key{index}": Noted({"list": [Noted({text(): text()}, text()), Noted(text(), text())]}, text())
        for index in range(60)
    }
    draft = "\n".join(as_yaml(data))
    assert draft.isascii()
    assert read_back(draft) == without_notes(data)
    assert Templar().template(DataLoader().load(trust_as_template(draft))) == without_notes(data)
