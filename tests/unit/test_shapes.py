import copy

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings, read_amounts
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.capacity import shape_findings
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declared import plain_queue
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.shapes import (
    assess,
    check_shapes,
    parse_shape,
    shape_warnings,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.charge import ChargeContext, KueueRules
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.nodes import Node, NodePool, Supply
from hypothesis import given, settings
from hypothesis import strategies as st

BUDGET = read_amounts({"cpu": 10, "memory": "16Gi"})
BUDGETS = {name: plain_queue(name, BUDGET) for name in ("runners", "sandboxes")}


def pod(**limits):
    return {"containers": [{"name": "main", "resources": {"limits": limits}}]}


def manifest(kind, **spec):
    return {"kind": kind, "metadata": {"name": "web"}, "spec": {"template": {"spec": pod(cpu=2)}, **spec}}


def assessed(raw, budget=BUDGET, **rules):
    return assess(
        parse_shape(raw, "shape"),
        "runners",
        budget and plain_queue("runners", budget),
        ChargeContext(KueueRules(**rules)),
    )


def faults_of(*shapes, budgets=BUDGETS):
    with pytest.raises(InvalidInput) as refusal:
        check_shapes(budgets, {"runners": list(shapes)}, "kueue_shapes")
    return refusal.value.faults


@pytest.mark.parametrize(
    ("raw", "cpu", "fit"),
    [
        (pod(cpu=2), "2", 5),
        ({"spec": pod(cpu=3)}, "3", 3),
        ({"kind": "Pod", "spec": pod(cpu=10)}, "10", 1),
        (manifest("Job"), "2", 5),
        (manifest("Job", completions=9), "2", 5),
        (manifest("Job", parallelism=4), "8", 1),
        (manifest("Job", parallelism=9, completions=2), "4", 2),
        ({"kind": "CronJob", "spec": {"jobTemplate": {"spec": manifest("Job", parallelism=2)["spec"]}}}, "4", 2),
        (manifest("StatefulSet", replicas=3), "6", 1),
        (manifest("Deployment", replicas="2"), "4", 2),
    ],
)
def test_each_form_of_shape_is_charged_for_all_its_pods(raw, cpu, fit):
    assessment = assessed(raw)
    assert (as_strings(assessment.requests), assessment.fit, assessment.faults) == ({"cpu": cpu}, fit, ())


def test_the_scarcest_resource_sets_the_fit():
    assessment = assessed(pod(cpu="100m", memory="5Gi"))
    assert (assessment.fit, assessment.limited_by) == (3, "memory")


def test_pods_are_charged_only_where_the_budget_counts_them():
    assessment = assessed(manifest("StatefulSet", replicas=2), BUDGET | read_amounts({"pods": 3}))
    assert (as_strings(assessment.requests), assessment.fit) == ({"cpu": "4", "pods": "2"}, 1)


def test_an_uncovered_resource_bars_a_shape_unless_it_is_zero_or_kueue_ignores_it():
    wants_gpu = pod(cpu=1, **{"nvidia.com/gpu": 1})
    assert (assessed(wants_gpu).uncovered, assessed(wants_gpu).fit) == (("nvidia.com/gpu",), 0)
    assert assessed(pod(cpu=1, **{"nvidia.com/gpu": 0})).fit == 10
    assert assessed(wants_gpu, ignores_uncovered=True).fit == 10


def test_every_shape_that_can_never_be_admitted_is_named_with_the_fix():
    assert faults_of(pod(cpu=1), manifest("StatefulSet", replicas=6), pod(**{"ephemeral-storage": "1Gi"})) == (
        "kueue_shapes.runners[1] (web) can never be admitted: it needs 12 of cpu at once, and the whole runners "
        "budget is 10. Raise that budget to 12 or more, or request less.",
        "kueue_shapes.runners[2] can never be admitted: it requests 1Gi of ephemeral-storage, which the runners "
        "budget does not cover. Add ephemeral-storage to that budget, or drop the request.",
    )


def test_without_budgets_only_the_shape_itself_is_judged():
    check_shapes(None, {"runners": [pod(cpu=1000)], "sandboxes": None})
    inverted = {"containers": [{"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}}]}
    assert "above its limit of 1" in faults_of(inverted, budgets=None)[0]


@pytest.mark.parametrize(
    "raw",
    [
        manifest("Deployment", replicas=6),
        manifest("Job", parallelism=6) | {"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "5"}}},
    ],
)
def test_a_shape_that_kueue_admits_in_part_only_warns(raw):
    assessment = assessed(raw)
    assert assessment.faults == ()
    assert "only in part" in next(shape_warnings([assessment]))


def test_a_shape_that_is_charged_nothing_has_no_fit_and_warns():
    assessment = assessed(pod())
    assert assessment.fit is None
    assert "charged nothing" in next(shape_warnings([assessment]))


@pytest.mark.parametrize(
    ("raw", "fault"),
    [
        ("kind: Job", ": found 'kind: Job'. Give a pod spec or a manifest as a mapping"),
        ({"cpu": 1}, ".containers: missing"),
        ({"containers": []}, ".containers: missing"),
        ({"kind": "Service"}, ".kind: found 'Service'"),
        ({"kind": "Job", "spec": pod()}, ".spec.template: missing"),
        (manifest("StatefulSet", replicas=-1), ".spec.replicas: found -1"),
        (pod(memory="512m"), ".containers[0].resources.limits.memory: '512m' counts fractions of a byte"),
        (pod(gpu=1), ".containers[0].resources.limits.gpu: 'gpu' is not a resource name"),
        ({"containers": [{"resources": {"request": {}}}]}, ".containers[0].resources.request: 'request' is not known"),
        ({"containers": [{"requests": {"cpu": 1}}]}, ".containers[0].requests: a container has no such field"),
        ({"containers": [{"resource": {}}]}, ".containers[0].resource: a container has no such field"),
        (pod() | {"nodeSelector": {"gpu": True}}, ".nodeSelector.gpu: found true"),
    ],
)
def test_a_malformed_shape_is_refused_at_its_path(raw, fault):
    (found,) = faults_of(raw)
    assert found.startswith(f"kueue_shapes.runners[0]{fault}")


def test_other_fields_of_a_container_pass():
    check_shapes(BUDGETS, {"runners": [{"containers": [{"image": "a", "resizePolicy": [], "ports": [], "env": []}]}]})


def test_a_misspelt_queue_is_refused():
    with pytest.raises(InvalidInput, match=r"shapes\.runner: .* Did you mean runners\?"):
        check_shapes(BUDGETS, {"runner": [pod(cpu=1)]})


EVERY_FIELD = manifest("Job", parallelism=2, completions=2)
EVERY_FIELD["metadata"] |= {"namespace": "team", "annotations": {"kueue.x-k8s.io/job-min-parallelism": "1"}}
EVERY_FIELD["spec"]["template"]["spec"] |= {
    "initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"cpu": 1}}}],
    "resources": {"limits": {"cpu": 4}},
    "overhead": {"cpu": 1},
    "runtimeClassName": "",
    "nodeSelector": {"kubernetes.io/arch": "amd64"},
    "tolerations": [{"key": "a", "operator": "Equal", "value": "b", "effect": "NoSchedule"}],
    "affinity": {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [{"matchExpressions": [{"key": "a", "operator": "Gt", "values": ["1"]}]}]
            }
        }
    },
}


def paths_in(document):
    children = document.items() if isinstance(document, dict) else enumerate(document)
    for key, child in children:
        yield (key,)
        if isinstance(child, dict | list):
            yield from ((key, *rest) for rest in paths_in(child))


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["spec", "cpu", 1, None]), inner),
    max_leaves=3,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.sampled_from(list(paths_in(EVERY_FIELD))), anything)
def test_any_value_in_any_field_is_either_refused_by_path_or_fully_usable(path, value):
    raw = holder = copy.deepcopy(EVERY_FIELD)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    named = {"metadata": {"name": "a"}}
    supply = Supply((Node.from_json(named),), (NodePool.from_json(named),))

    try:
        shape = parse_shape(raw, "the_shape")
    except InvalidInput as refusal:
        messages = refusal.faults
    else:
        findings = shape_findings({}, {"runners": [shape]}, supply, ChargeContext())
        messages = [
            *assess(shape, "runners", BUDGETS["runners"], ChargeContext()).faults,
            *(each.what for each in findings),
        ]
    assert all("the_shape" in message for message in messages)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.integers(1, 12_000), st.integers(1, 20_000))
def test_fit_is_the_most_replicas_that_can_be_admitted(millicores, mebibytes):
    spec = pod(cpu=f"{millicores}m", memory=f"{mebibytes}Mi")
    fit = assessed(spec).fit

    assert not assessed(manifest("StatefulSet", replicas=fit, template={"spec": spec})).faults
    assert assessed(manifest("StatefulSet", replicas=fit + 1, template={"spec": spec})).faults
