"""The rules one at a time. tests/integration/test_budget_info.py holds them against the real Kueue."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.charge import (
    ChargeContext,
    KueueRules,
    RuntimeClass,
    as_created,
    as_kueue_sees,
    objections,
    pod_charge,
    pod_requests,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.limit_ranges import LimitRanges
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.pod_spec import PodSpec


def asks(**requests):
    return {"resources": {"requests": requests}}


def capped(**limits):
    return {"resources": {"limits": limits}}


def sidecar(**requests):
    return asks(**requests) | {"restartPolicy": "Always"}


def limit_ranges(*items):
    return {"team": LimitRanges.from_json([{"spec": {"limits": [{"type": "Container"} | item]}} for item in items])}


def charge(spec, **context):
    around = ChargeContext(**context)
    return as_strings(pod_charge(as_kueue_sees(PodSpec.from_json(spec), "team", around), around.rules))


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        pytest.param({"containers": [asks(cpu=1), asks(cpu="500m")]}, "1500m", id="containers add up"),
        pytest.param({"containers": [capped(cpu=2)]}, "2", id="a limit stands in for a request"),
        pytest.param({"initContainers": [asks(cpu=3), asks(cpu=2)], "containers": [asks(cpu=1)]}, "3", id="init"),
        pytest.param({"initContainers": [sidecar(cpu=2)], "containers": [asks(cpu=1)]}, "3", id="sidecar"),
        pytest.param(
            {"initContainers": [sidecar(cpu=1), asks(cpu=4), sidecar(cpu=2)], "containers": [asks(cpu=1)]},
            "5",
            id="an init container runs beside earlier sidecars only",
        ),
        pytest.param({"containers": [asks(cpu=1)], **asks(cpu=4), "overhead": {"cpu": 1}}, "5", id="pod level"),
        pytest.param({"containers": [asks(cpu="100u"), asks(cpu="100u")]}, "2m", id="each is rounded up"),
    ],
)
def test_charge(spec, cpu):
    assert charge(spec) == {"cpu": cpu}


@pytest.mark.parametrize(
    ("resource", "charged"), [("memory", "4Gi"), ("hugepages-2Mi", "4Gi"), ("ephemeral-storage", "1Gi")]
)
def test_a_pod_level_request_counts_only_for_the_resources_that_have_one(resource, charged):
    assert charge({"containers": [asks(**{resource: "1Gi"})], **asks(**{resource: "4Gi"})}) == {resource: charged}


def test_an_explicit_zero_request_is_kept_and_charges_nothing():
    assert charge({"containers": [{"resources": {"requests": {"cpu": 0}, "limits": {"cpu": 2}}}]}) == {}


@pytest.mark.parametrize(
    ("version", "cpu"),
    [("0.17.6", "1"), ("0.17.7", "4"), ("v0.18.2", "1"), ("0.18.3", "4"), ("0.19.0", "4"), (None, "4")],
)
def test_a_pod_level_limit_is_charged_from_certain_patch_releases_on(version, cpu):
    assert charge({"containers": [asks(cpu=1)], **capped(cpu=4)}, rules=KueueRules.of(version, {})) == {"cpu": cpu}


def test_the_runtime_class_gives_overhead_only_to_a_spec_that_has_none():
    classes = {"gvisor": RuntimeClass.from_json({"overhead": {"podFixed": {"cpu": "50m", "memory": "64Mi"}}})}
    spec = {"containers": [asks(cpu=1)], "runtimeClassName": "gvisor"}
    assert charge(spec, runtime_classes=classes) == {"cpu": "1050m", "memory": "64Mi"}
    assert charge(spec | {"overhead": {"cpu": 1}}, runtime_classes=classes) == {"cpu": "2"}


@pytest.mark.parametrize(
    ("version", "cpu"),
    [("0.17.8", "100m"), ("0.18.6", "100m"), ("0.18.7", "8"), ("0.19.2", "100m"), ("0.19.4", "8"), ("0.20.0", "8")],
)
def test_older_releases_take_the_first_default_request_where_the_real_pod_takes_its_limit(version, cpu):
    ranges = limit_ranges({"defaultRequest": {"cpu": "100m"}}, {"defaultRequest": {"cpu": "200m"}})
    spec = {"containers": [capped(cpu=8)]}
    real_pod = as_created(PodSpec.from_json(spec), "team", ChargeContext(limit_ranges=ranges))

    assert charge(spec, limit_ranges=ranges, rules=KueueRules.of(version, {})) == {"cpu": cpu}
    assert as_strings(pod_requests(real_pod)) == {"cpu": "8"}


@pytest.mark.parametrize(("version", "cpu"), [("0.19.5", "2"), ("0.19.6", "4"), ("0.18.10", "4")])
def test_later_releases_charge_no_less_than_the_containers_request(version, cpu):
    spec = {"containers": [asks(cpu=3)], **asks(cpu=1), "overhead": {"cpu": 1}}
    assert charge(spec, rules=KueueRules.of(version, {})) == {"cpu": cpu}


@pytest.mark.parametrize(("version", "charged"), [("0.19.5", {}), ("0.19.6", {"a.io/credit": "6"})])
def test_later_releases_transform_an_excluded_resource(version, charged):
    rule = {"input": "free.io/seat", "outputs": {"a.io/credit": 2}}
    rules = KueueRules.of(version, {"resources": {"excludeResourcePrefixes": ["free.io"], "transformations": [rule]}})
    assert charge({"containers": [asks(**{"free.io/seat": 3})]}, rules=rules) == charged


def test_kueues_resource_settings_drop_and_transform_requests():
    settings = {
        "excludeResourcePrefixes": ["ephemeral"],
        "transformations": [
            {"input": "a.io/slice", "strategy": "Replace", "multiplyBy": "a.io/card", "outputs": {"a.io/credit": 2}},
            {"input": "cpu", "outputs": {"a.io/credit": "500m"}},
        ],
    }
    spec = {"containers": [capped(**{"cpu": 3, "ephemeral-storage": "1Gi", "a.io/slice": 5, "a.io/card": 2})]}
    rules = KueueRules.of("0.19.2", {"resources": settings})
    assert charge(spec, rules=rules) == {"cpu": "3", "a.io/card": "2", "a.io/credit": "22"}


@pytest.mark.parametrize(
    ("item", "objection"),
    [
        ({"default": {"cpu": 1}}, "container main requests 2 of cpu, above its limit of 1"),
        ({"max": {"cpu": 1}}, "container main has 2 of cpu, above the LimitRange maximum of 1"),
        ({"min": {"cpu": 3}}, "container main has 2 of cpu, below the LimitRange minimum of 3"),
        ({"type": "Pod", "max": {"cpu": 1}}, "the Pod has 2 of cpu, above the LimitRange maximum of 1"),
    ],
)
def test_a_limit_range_can_rule_a_pod_out(item, objection):
    around = ChargeContext(limit_ranges=limit_ranges({"min": {"cpu": 1}, "max": {"cpu": 4}}, item))
    pod = as_kueue_sees(PodSpec.from_json({"containers": [asks(cpu=2) | {"name": "main"}]}), "team", around)
    assert list(objections(pod, around.limits_in("team"))) == [objection]
