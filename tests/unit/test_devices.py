"""What a shape is charged for the devices that it claims, and when Kueue would refuse the claim."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.shapes import assess, parse_shape
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.charge import ChargeContext, KueueRules
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.devices import ClaimTemplate

MAPPED = {"resources": {"deviceClassMappings": [{"name": "dra/gpu", "deviceClassNames": ["a", "b"]}]}}
REQUESTS = {
    "three": [{"exactly": {"deviceClassName": "a", "count": 2}}, {"exactly": {"deviceClassName": "b"}}],
    "other": [{"exactly": {"deviceClassName": "c"}}],
    "all": [{"exactly": {"deviceClassName": "a", "allocationMode": "All"}}],
    "any": [{"firstAvailable": [{"deviceClassName": "a"}]}],
}
TEMPLATES = [
    ClaimTemplate.from_json(
        {"metadata": {"name": name, "namespace": "team"}, "spec": {"spec": {"devices": {"requests": requests}}}}
    )
    for name, requests in REQUESTS.items()
]


def assessed(template, version="0.19.2", config=MAPPED, templates=TEMPLATES):
    claim = {"resourceClaimTemplateName": template} if template else {"resourceClaimName": "shared"}
    pod = {"containers": [{"name": "main"}], "resourceClaims": [claim]}
    shape = parse_shape({"kind": "Job", "spec": {"parallelism": 2, "template": {"spec": pod}}}, "shape")
    return assess(shape, "batch", None, ChargeContext(KueueRules.of(version, config), claim_templates=templates))


def test_the_devices_of_all_mapped_classes_are_charged_for_each_pod():
    found = assessed("three")
    assert (as_strings(found.requests), found.faults, found.doubts) == ({"dra/gpu": "6"}, (), ())


@pytest.mark.parametrize(
    ("template", "config", "words"),
    [
        ("other", MAPPED, "{name: dra/c, deviceClassNames: [c]}"),
        ("all", MAPPED, "asks for all devices"),
        ("any", MAPPED, "the first available"),
        (None, MAPPED, "Use a ResourceClaimTemplate"),
        ("absent", {}, "deviceClassMappings"),
    ],
)
def test_a_claim_that_kueue_cannot_count_is_never_admitted(template, config, words):
    (fault,) = assessed(template, config=config).faults
    assert words in fault


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["absent"], "absent, which was not found"), (["other", "0.17.8", {}], "outside the quota")],
)
def test_devices_that_are_not_counted_are_a_doubt(arguments, words):
    found = assessed(*arguments)
    assert found.faults == ()
    assert [words in doubt for doubt in found.doubts] == [True]


def test_without_the_templates_no_claim_is_judged():
    assert assessed(None, config={}, templates=None).faults == ()
