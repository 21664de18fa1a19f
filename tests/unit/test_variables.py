"""One deployment's variables: how they are read, and what is refused."""

import os
import sys
from dataclasses import replace

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.review.empty_variables import telemetry_harms
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.settings.rules import settings_faults
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declaration import Declaration
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.settings import derived_values
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.records import TelemetryRecord
from ansible_collections.gatehouse.kueue.plugins.plugin_utils._variables import typed, unknown_variables

from tests.support.ansible import Ansible
from tests.support.manifests import kueue_object, pod_spec
from tests.support.specs import BUDGETS, DECLARED, owner_settings, settings

SPECS = dict(DECLARED)
RUNNER = {"name": "team", "role": "runner"}


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        *(("kueue_enabled", word, True) for word in (True, "true", "True", "yes", " yes\r", "on", 1)),
        *(("kueue_production", word, False) for word in (False, "false", "NO", "off", 0, "0")),
        ("kueue_production", None, True),
        ("kueue_production", "", True),
        ("kueue_controller_replicas", "2", 2),
        ("kueue_deployment", 2026, "2026"),
        ("kueue_integrations", "Job, Pod", ["Job", "Pod"]),
        ("kueue_resume_after_rollback", "rb-1", ["rb-1"]),
        ("kueue_namespaces", '[{"name": "team", "role": "runner"}]', [RUNNER]),
        ("kueue_queues", "{runners: {cpu: 1}}", {"runners": {"cpu": 1}}),
        ("kueue_queues", None, {}),
        ("kueue_job_ids", [7, " a "], ["7", "a"]),
        ("kueue_job_ids", 7, ["7"]),
        ("kueue_job_subject", " a b ", " a b "),
        ("kueue_backup_path", "~/$HOME", "~/$HOME"),
    ],
)
def test_values_as_people_type_them(name, given, meant):
    assert typed(name, given, SPECS[name]) == meant


@pytest.mark.parametrize(
    ("name", "given", "advice"),
    [
        ("kueue_enabled", "ture", "'ture'. Give true or false"),
        ("kueue_controller_replicas", 1.5, "whole number"),
        ("kueue_controller_replicas", True, "whole number"),
        ("kueue_controller_replicas", "1e999999999", "whole number"),
        ("kueue_job_ids", [False], "a list of strings"),
        ("kueue_namespaces", ["team"], "a list of mappings"),
        ("kueue_deployment", False, "a string"),
        ("kueue_queues", ["runners"], "a mapping"),
        ("kueue_queues", "{runners", "a mapping"),
        ("kueue_namespaces", "team", "a list"),
        ("kueue_rollout_stage", "canery", "Did you mean canary"),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(name, given, advice):
    with pytest.raises(InvalidInput, match=f"^{name} is .*{advice}"):
        typed(name, given, SPECS[name])


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("kueue_admission_enable", "kueue_admission_enabled"),
        ("kueue_owner", "kueue_cluster_owner"),
        ("KUEUE_ENABLED", "kueue_enabled"),
        ("kueue-context", "kueue_context"),
        ("keueu_queues", "kueue_queues"),
    ],
)
def test_a_misspelling_gets_the_nearest_name(given, meant):
    (fault,) = unknown_variables([given, "kueue_enabled", "queue_enabled", "vault_kueue_token"], SPECS, SPECS)
    assert fault.endswith(f"Did you mean {meant}?")
    assert [*unknown_variables([given], SPECS, SPECS.keys() - {meant})] == []


def test_a_name_that_is_like_none_is_not_corrected():
    (fault,) = unknown_variables(["kueue_zzz_qqq"], SPECS, SPECS)
    assert fault == "kueue_zzz_qqq is not a variable of gatehouse.kueue. Rename it: the prefix kueue_ is reserved."


@pytest.mark.parametrize(
    ("playbook", "variable", "is_refused"),
    [
        ("rollout", "kueue_zzz_qqq", True),
        ("enroll", "kueue_drain_timeot", True),
        ("budgets", "kueue_zzz_qqq", False),
        ("rollback", "kueue_zzz_qqq", False),
    ],
)
def test_only_rollout_and_enroll_refuse_every_unknown_variable(playbook, variable, is_refused, tmp_path):
    hosts = {"dev": {"ansible_python_interpreter": sys.executable, "kueue_kubeconfig": str(tmp_path / "absent")}}
    ansible = Ansible(dict(os.environ), tmp_path)
    run = ansible.playbook(playbook, "-e", f"{variable}=1", inventory={"all": {"hosts": hosts}})
    run.failed_with(f"{variable} is not a variable of gatehouse.kueue" if is_refused else "No kubeconfig exists")


def faults_of(values):
    return settings_faults(values)


def test_the_defaults_have_no_fault():
    assert faults_of(settings()) == faults_of(owner_settings()) == []


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (settings(enabled=True), "kueue_enabled is set on staging, but kueue_cluster_owner is false"),
        (settings(queues=BUDGETS), "kueue_queues is set on staging"),
        (settings(deployment="My_Stack"), "such as 'my-stack'"),
        (settings(deployment="kube-system"), "a system namespace"),
        (settings(namespace_prefix="x" * 47), "up to 46"),
        (settings(label_domain="example.org/"), "without a slash"),
        (settings(rollout_batch_size=0), "kueue_rollout_batch_size is 0"),
        (settings(namespaces=[{"name": "team"}]), "kueue_namespaces[0].queue: missing"),
        (settings(namespaces=[RUNNER | {"role": "runners"}]), "Use one of runner, sandbox"),
        (settings(namespaces=[RUNNER, RUNNER | {"role": "sandbox"}]), "two queues"),
        (settings(namespaces=[RUNNER] * 10_001), "at most 10000"),
        (owner_settings(queues={}), "kueue_queues: missing"),
        (owner_settings(controller_namespace="staging"), "A janitor would remove Kueue"),
        (owner_settings(shapes={"runners": [pod_spec("5")]}), "kueue_shapes.runners[0]"),
    ],
)
def test_a_fault_names_the_variable_and_the_fix(given, words):
    assert words in faults_of(given)[0]


def test_shapes_wait_for_the_cluster_when_kueue_is_told_to_charge_otherwise():
    config = {"resources": {"excludeResourcePrefixes": ["cpu"]}}
    assert faults_of(owner_settings(shapes={"runners": [pod_spec("5")]}, controller_config=config)) == []


def test_all_faults_are_reported_at_once():
    assert len(faults_of(owner_settings(local_queue="A", chart_version="^0.19", name_prefix="a_b"))) == 3


@pytest.mark.parametrize("empty", [None, ""])
@pytest.mark.parametrize("name", ["queues", "cohorts", "priority_classes", "manifests", "guardrails", "quota_windows"])
def test_h4_an_empty_variable_of_the_owner_is_known_as_such(name, empty):
    given = {
        "queues": BUDGETS,
        "flavors": {"spot": {}},
        "cohorts": {"all": {"parent": "top"}},
        "priority_classes": {"high": {}},
        "manifests": [kueue_object("ResourceFlavor", "plain")],
        "guardrails": False,
    }
    if name != "queues":
        times = {"from": "2031-05-12T09:00Z", "until": "2031-05-16T18:00Z"}
        given["quota_windows"] = [{"name": "loan", "queues": {"runners": {"cpu": 1}}, **times}]
    unset = {} if "quota_windows" in given else {"quota_windows": "kueue_quota_windows"}
    assert Declaration.parse(given).empty_variables == unset
    emptied = given | {name: typed(name, empty, SPECS[f"kueue_{name}"])}
    assert Declaration.parse(emptied).empty_variables == unset | {name: f"kueue_{name}"}


@pytest.mark.parametrize(
    ("given", "state"),
    [(None, "unstated"), ("", "unstated"), ("false", "disabled"), (0, "disabled"), ("yes", "enabled")],
)
def test_h3_only_an_explicit_false_switches_admission_off(given, state):
    value = typed("kueue_admission_enabled", given, SPECS["kueue_admission_enabled"])
    assert derived_values(settings(admission_enabled=value))["admission_state"] == state


@pytest.mark.parametrize(
    ("change", "emptied"),
    [
        ({"datadog": ""}, ["datadog"]),
        ({"prometheus": "", "prometheus_labels": {}}, ["prometheus"]),
        ({"prometheus_labels": {}}, ["prometheus_labels"]),
        ({"prometheus": "c/d", "prometheus_labels": {"other": "label"}}, []),
    ],
)
def test_h4_an_empty_variable_of_telemetry_is_a_harm(change, emptied):
    recorded = TelemetryRecord(datadog="a/b", prometheus="a/b", prometheus_labels={"release": "stack"})
    harms = telemetry_harms(recorded, replace(recorded, **change))
    assert [harm.what.split()[0] for harm in harms] == [f"kueue_telemetry_{name}" for name in emptied]
