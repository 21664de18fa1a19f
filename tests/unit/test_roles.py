"""What holds for every role: its README, its reference, the files that it reads and the names that it uses."""

import os
import re
import sys

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.filter._roles import FilterModule
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.settings.rules import settings_faults
from ansible_collections.gatehouse.kueue.plugins.plugin_utils._reports import REPORTS, RESULTS
from ansible_collections.gatehouse.kueue.plugins.plugin_utils._variables import typed

from tests.support.ansible import CHECKOUT, Ansible
from tests.support.docs import example
from tests.support.specs import ROLES

PRIVATE = {"common", "rollout"}
PUBLIC = sorted({path.name for path in ROLES.iterdir()} - PRIVATE)
TASKS = {str(path.relative_to(ROLES)): path.read_text() for path in ROLES.glob("*/tasks/*.yml")}
EXAMPLES = {
    "admission": example("admission-role"),
    "controller": example("controller-role"),
    "incident": example("incident-role"),
    "queues": example("queues-role"),
    "replay": example("replay-role"),
    "sizing": example("sizing-role"),
    "status": example("status-role"),
    "submit": example("submit-role"),
    "survey": example("survey-role"),
    "telemetry": example("telemetry-role"),
    "usage": example("usage-role"),
    "variables": example("variables-role"),
}


def options_of(role, entry_point):
    specs = yaml.safe_load((ROLES / role / "meta/argument_specs.yml").read_text())["argument_specs"]
    return specs[entry_point]["options"]


def found_in_tasks(pattern):
    return {name for text in TASKS.values() for name in re.findall(pattern, text)}


@pytest.mark.parametrize("role", PUBLIC)
def test_a_public_roles_readme_has_its_purpose_an_example_and_its_reference(role):
    readme = (ROLES / role / "README.md").read_text()
    title, purpose, *_ = readme.split("\n\n")
    assert title == f"# gatehouse.kueue.{role}"
    assert re.fullmatch(r"[A-Z].+\.", purpose, re.DOTALL)
    assert EXAMPLES[role] in readme
    assert f"`ansible-doc -t role gatehouse.kueue.{role}`" in readme


@pytest.mark.parametrize("role", PUBLIC)
def test_a_readmes_example_gives_its_role_valid_variables(role):
    (task,) = yaml.safe_load(EXAMPLES[role])
    call, given = task["ansible.builtin.include_role"], task.get("vars", {})
    entry_point = call.get("tasks_from", "main")
    options = options_of("variables", "main") | options_of(role, entry_point)
    assert call["name"] == f"gatehouse.kueue.{role}"
    assert f"{role}/tasks/{entry_point}.yml" in TASKS
    assert given.keys() <= options.keys()
    values = {name.removeprefix("kueue_"): typed(name, given.get(name), spec) for name, spec in options.items()}
    assert settings_faults(values | {"deployment": "staging"}) == []


def test_the_role_variables_finds_a_fault_without_a_cluster(tmp_path):
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    hosts = {"good": local, "bad": local | {"kueue_rollout_stag": "canary"}}
    play = {"hosts": "all", "gather_facts": False, "tasks": yaml.safe_load(EXAMPLES["variables"])}
    run = Ansible(dict(os.environ), tmp_path).playbook([play], inventory={"all": {"hosts": hosts}})
    assert len(run.failed_with("Did you mean kueue_rollout_stage?").failures) == 1


def test_only_public_roles_declare_variables():
    assert sorted(path.parents[1].name for path in ROLES.glob("*/meta/argument_specs.yml")) == PUBLIC


def test_no_role_reads_a_file_outside_the_roles():
    assert [name for name, text in TASKS.items() if re.search(r"\.\./|playbook_dir", text)] == []
    assert [path for path in ROLES.rglob("*") if path.is_symlink()] == []


def test_the_scheduled_janitor_gets_the_roles_that_people_apply():
    applied = [*yaml.safe_load_all((CHECKOUT / "rbac/janitor.yaml").read_text())]
    assert yaml.safe_load((ROLES / "incident/files/janitor_rbac.yaml").read_text()) == applied


def test_the_filters_and_reports_are_those_that_tasks_name():
    documented = {path.stem for path in CHECKOUT.glob("plugins/filter/*.yml")}
    assert found_in_tasks(r"\| gatehouse\.kueue\.(\w+)") == FilterModule().filters().keys() == documented
    assert found_in_tasks(r"kueue\._report\('(\w+)'") == REPORTS.keys()
    assert found_in_tasks(r"kueue\._result\('(\w+)'") == RESULTS.keys()


def test_each_variable_that_a_filter_collects_is_one_that_a_task_sets():
    collected = found_in_tasks(r"\w='(__kueue\w*)'")
    assert collected
    assert collected <= found_in_tasks(r"register: (\w+)") | found_in_tasks(r"set_fact:\n +(\w+):")


def test_only_the_rollout_sets_defaults_for_all_modules():
    """In a role that it calls, they would replace its cluster_id and its mode."""
    assert {name.split("/")[0] for name, text in TASKS.items() if "group/gatehouse.kueue.all" in text} == {"rollout"}
