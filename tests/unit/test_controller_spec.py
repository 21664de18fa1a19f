"""From variables to chart values and Kueue's configuration."""

import re

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.controller.spec import parse_controller_spec
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.settings import ControllerSettings
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import KINDS

from tests.support.specs import BUDGETS, settings

HOST_NETWORK = {"controllerManager": {"hostNetwork": True, "dnsPolicy": "ClusterFirstWithHostNet"}}


def spec(**overrides):
    return parse_controller_spec(ControllerSettings.of(settings(**overrides)))


def gates(**overrides):
    listed = spec(**overrides).values_without_config["controllerManager"]["featureGates"]
    return {gate["name"]: gate["enabled"] for gate in listed}


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("0.17.8", {}),
        ("0.18.6", {}),
        ("0.19.0", {"DisableWaitForPodsReady": True}),
        ("v0.19.4", {"DisableWaitForPodsReady": True}),
        ("0.20.0", {"DisableWaitForPodsReady": True}),
    ],
)
def test_wait_for_pods_ready_is_switched_off_where_kueue_has_it_on(version, expected):
    assert gates(chart_version=version) == expected
    assert spec(chart_version=version).warnings == []


@pytest.mark.parametrize(
    ("given", "installed", "expected"), [("", None, "0.19.4"), ("", "0.18.2", "0.18.2"), ("0.19.1", "0.18.2", "0.19.1")]
)
def test_the_default_version_is_for_new_clusters_only(given, installed, expected):
    assert (
        parse_controller_spec(ControllerSettings.of(settings(chart_version=given)), installed).version.text == expected
    )


@pytest.mark.parametrize(
    ("given", "added", "gated"),
    [
        ({}, ["kubeflow.org/pytorchjob", "sparkoperator.k8s.io/sparkapplication"], True),
        ({"controller_feature_gates": {"SparkApplicationIntegration": False}}, ["kubeflow.org/pytorchjob"], False),
        ({"integrations": ["Job", "StatefulSet"]}, [], False),
    ],
)
def test_the_served_batch_kinds_are_integrated_with_their_gates_unless_the_variables_say_otherwise(given, added, gated):
    served = [KINDS["PyTorchJob"], KINDS["SparkApplication"]]
    found = parse_controller_spec(ControllerSettings.of(settings(**given)), None, served)
    assert found.config["integrations"]["frameworks"] == ["batch/job", "pod", "statefulset", *added]
    assert found.gates.get("SparkApplicationIntegration", False) == gated


@pytest.mark.parametrize(("version", "needs_gate"), [("0.17.8", True), ("0.18.2", False)])
def test_mapping_devices_turns_their_gate_on_where_it_is_off(version, needs_gate):
    config = {"resources": {"deviceClassMappings": [{"name": "dra/gpu", "deviceClassNames": ["gpu"]}]}}
    assert ("DynamicResourceAllocation" in gates(chart_version=version, controller_config=config)) == needs_gate


def test_asking_for_wait_for_pods_ready_warns():
    config = {"waitForPodsReady": {"timeout": "1h"}}
    assert gates(controller_config=config) == {}
    assert "evicts" in spec(controller_config=config).warnings[0]


def test_a_gate_typed_as_text_becomes_a_boolean():
    assert gates(controller_feature_gates={"PartialAdmission": "no"})["PartialAdmission"] is False


@pytest.mark.parametrize(
    ("gate", "given"),
    [
        ("Zebra", {"chart_version": "0.19.99"}),
        ("FairSharingRefill", {"allow_untested_version": True}),
        ("Zebra", {"chart_version": "0.99.0", "allow_untested_version": True}),
    ],
)
def test_a_gate_beyond_the_table_only_warns(gate, given):
    assert "was not checked" in spec(controller_feature_gates={gate: True}, **given).warnings[0]


@pytest.mark.parametrize(
    ("version", "given", "advised"),
    [
        ("0.19.0", {"controller_feature_gates": {"LWSImmutableGroupSize": False}}, "0.19.1"),
        ("0.19.4", {"controller_feature_gates": {"TASPartialSlices": False}}, "0.19.6"),
        ("0.17.8", {"controller_feature_gates": {"ConcurrentAdmission": True}}, "0.18.0"),
        ("0.17.8", {"controller_values": HOST_NETWORK}, "0.18.5"),
        ("0.18.4", {"controller_values": HOST_NETWORK}, "0.18.5"),
        ("0.19.0", {"controller_values": HOST_NETWORK}, "0.19.1"),
        ("0.18.0", {"controller_values": {"enableVisibilityAuthReaderRoleBinding": False}}, "0.18.4"),
        ("0.19.7", {"controller_values": {"enableAlphaAPIs": True}}, "0.20.0"),
    ],
)
def test_what_only_a_later_release_has_is_refused_with_that_release(version, given, advised):
    with pytest.raises(InvalidInput, match=f"raise kueue_chart_version to {advised}"):
        spec(chart_version=version, **given)
    assert spec(chart_version=advised, **given).warnings == []


def test_a_setting_that_changes_nothing_passes():
    values = {"controllerManager": {"hostNetwork": False}}
    assert not spec(
        chart_version="0.17.8", controller_values=values, controller_feature_gates={"LendingLimit": True}
    ).warnings


@pytest.mark.parametrize("version", ["0.17.0", "0.17.8", "0.19.4", "0.20.0"])
def test_a_gate_goes_off_only_with_the_dependants_that_the_refusal_names(version):
    off = {"TopologyAwareScheduling": False}
    with pytest.raises(InvalidInput, match="leaves TopologyAwareScheduling off") as refusal:
        spec(chart_version=version, controller_feature_gates=off)
    off |= dict.fromkeys(re.findall(r"\bTAS\w+", str(refusal.value)), False)
    assert gates(chart_version=version, controller_feature_gates=off).items() >= off.items()


@pytest.mark.parametrize(
    "resources",
    [{"transformations": [{"input": "a.io/b", "outputs": {"pods": 1}}]}, {"deviceClassMappings": [{"name": "pods"}]}],
)
def test_the_resource_pods_is_reserved_from_0_19_3(resources):
    assert spec(chart_version="0.19.2", controller_config={"resources": resources}).config["resources"] == resources
    with pytest.raises(InvalidInput, match="charges the resource 'pods'"):
        spec(chart_version="0.19.3", controller_config={"resources": resources})


def test_configuration_is_merged_over_a_complete_base():
    config = spec(controller_config={"clientConnection": {"qps": 50}}, name_prefix="acme").config
    assert config["clientConnection"] == {"qps": 50, "burst": 500}
    assert config["managedJobsNamespaceSelector"] == {"matchLabels": {"acme-admission-managed": "true"}}
    assert config["manageJobsWithoutQueueName"] is False


@pytest.mark.parametrize(
    ("typed", "frameworks"),
    [
        (["job"], ["batch/job"]),
        (["StatefulSet", "batch/job"], ["batch/job", "pod", "statefulset"]),
        (["RayCluster", "Job"], ["batch/job", "ray.io/raycluster"]),
    ],
)
def test_integrations(typed, frameworks):
    assert spec(integrations=typed).config["integrations"]["frameworks"] == frameworks


@pytest.mark.parametrize(
    ("given", "replicas", "has_budget"),
    [
        ({}, 2, True),
        ({"controller_replicas": 1}, 1, False),
        ({"controller_replicas": 3}, 3, True),
        ({"controller_disruption_budget": False}, 2, False),
        ({"production": False}, 1, False),
        ({"production": False, "controller_replicas": 2}, 2, False),
        ({"production": False, "controller_replicas": 2, "controller_disruption_budget": True}, 2, True),
    ],
)
def test_production_has_a_spare_replica_and_a_budget_unless_told_otherwise(given, replicas, has_budget):
    controller = spec(**given).values_without_config["controllerManager"]
    assert (controller["replicas"], controller["podDisruptionBudget"]["enabled"]) == (replicas, has_budget)


def test_the_visibility_server_may_be_off_while_its_api_is_left_out():
    assert gates(controller_feature_gates={"VisibilityOnDemand": False})["VisibilityOnDemand"] is False


def test_the_host_network_needs_the_old_pod_gone_first():
    values = spec(controller_values={"controllerManager": {"hostNetwork": True}}).values_without_config
    assert values["controllerManager"]["strategy"]["rollingUpdate"]["maxSurge"] == 0


@pytest.mark.parametrize(
    ("given", "words"),
    [
        *(({"chart_version": v}, "one exact version") for v in ("0.19", "0.19.x", ">=0.19.0", "~0.19.1", "latest")),
        ({"integrations": ["Job", "StatfulSet"]}, "Did you mean StatefulSet"),
        ({"integrations": ["Pod"]}, "Add Job"),
        ({"controller_namespace": "kube-system"}, "a namespace of its own"),
        ({"controller_replicas": 0}, "1 or more"),
        ({"controller_disruption_budget": True, "controller_replicas": 1}, "never be drained"),
        ({"controller_disruption_budget": True, "production": False}, "never be drained"),
        ({"controller_resources": {"requests": {"memory": "4Gi"}}}, "4Gi, is above the limit, 2Gi"),
        ({"controller_resources": {"limits": {"memory": "4GB"}}}, "limits.memory"),
        ({"controller_config": {"waitForPodReady": {}}}, "Did you mean waitForPodsReady"),
        ({"controller_config": {"manageJobsWithoutQueueName": True}}, "must stay unmanaged"),
        ({"controller_config": {"managedJobsNamespaceSelector": None}}, "not enrolled"),
        ({"controller_config": {"integrations": {"frameworks": []}}}, "set kueue_integrations"),
        ({"controller_values": {"managerConfig": {}}}, "set kueue_controller_config"),
        ({"controller_values": {"controllerManager": None}}, "cannot be set"),
        ({"controller_feature_gates": {"LendingLimit": True}}, "Only earlier releases have it"),
        ({"controller_feature_gates": {"HierarchicalCohorts": False}}, "HierarchicalCohorts is locked on"),
        ({"controller_feature_gates": {"MultiKueueAllowInsecureKubeconfigs": True}}, "is locked off"),
        ({"controller_feature_gates": {"UnadmittedWorkloadsExplicitStatus": True}}, "WorkloadsObservability off"),
        ({"controller_feature_gates": {"Zebra": True}}, "Zebra is not a feature gate of Kueue 0.19.4"),
        ({"controller_feature_gates": {"PartialAdmision": True}}, "Did you mean PartialAdmission"),
        (
            {"controller_feature_gates": {"VisibilityOnDemand": False}, "visibility_api": True},
            "no namespace could be deleted",
        ),
        (
            {
                "controller_values": {"enableCertManager": True},
                "controller_config": {"internalCertManagement": {"enable": True}},
            },
            "are both on",
        ),
    ],
)
def test_what_would_break_kueue_or_a_promise_is_refused(given, words):
    with pytest.raises(InvalidInput, match=words):
        spec(**given)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"controller_config": {"waitForPodsReady": {"enable": False}}}, "config.waitForPodsReady.enable is a key of"),
        ({"controller_config": {"fairSharing": {"enable": True}}}, "config.fairSharing.enable is a key of"),
        ({"controller_config": {"integrations": {"podOptions": {}}}}, "config.integrations.podOptions is a key of"),
        ({"integrations": ["Job", "SparkApplication"]}, "gates.SparkApplicationIntegration to true"),
    ],
)
def test_h17_what_would_crash_kueue_is_refused_by_name(given, named):
    with pytest.raises(InvalidInput, match=re.escape(named)):
        spec(**given)


def test_h17_spark_passes_with_its_gate():
    gate = {"SparkApplicationIntegration": True}
    assert spec(integrations=["Job", "SparkApplication"], controller_feature_gates=gate).gates.items() >= gate.items()


def test_a_misspelt_chart_value_warns():
    values = {"enablePromethus": True, "controllerManager": {"hostnetwork": True, "dnsPolicy": "Default"}}
    assert [warning.partition("values.")[2] for warning in spec(controller_values=values).warnings] == [
        "enablePromethus is not a value of Kueue's chart. Did you mean enablePrometheus?",
        "controllerManager.hostnetwork is not a value of Kueue's chart. Did you mean hostNetwork?",
    ]


def test_queues_and_gated_jobs_turn_on_what_they_need():
    racing = BUDGETS | {"extra": BUDGETS["runners"] | {"concurrent_admission": {"mode": "RetainFirstAdmission"}}}
    assert gates(chart_version="0.18.6", queues=racing) == {"ConcurrentAdmission": True}
    assert gates(chart_version="0.17.8", gated_job_kinds=["raycluster"]) == {"AdmissionGatedBy": True}
    assert "ray.io/raycluster" in spec(gated_job_kinds=["raycluster"]).config["integrations"]["frameworks"]
    with pytest.raises(InvalidInput, match=r"0\.17\.8 is too old"):
        spec(chart_version="0.17.8", queues=racing)
    with pytest.raises(InvalidInput, match="ConcurrentAdmission is off"):
        spec(queues=racing, controller_feature_gates={"ConcurrentAdmission": False})


def test_a_cold_start_gets_ten_minutes_in_nanoseconds():
    assert spec().config["controller"]["cacheSyncTimeout"] == 600_000_000_000


@pytest.mark.parametrize(("version", "count"), [("0.19.7", 0), ("0.20.0", 1)])
def test_the_trainer_that_kueue_needs_is_named(version, count):
    warnings = spec(chart_version=version, integrations=["Job", "JobSet", "TrainJob"]).warnings
    assert sum("needs Kubeflow Trainer 2.3" in each for each in warnings) == count
