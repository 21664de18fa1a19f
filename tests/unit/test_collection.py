"""What is said in two places stays the same in both."""

import importlib
from typing import get_type_hints

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import JSON
from ansible_collections.gatehouse.kueue.plugins.module_utils._boundary.task import CONNECTION_OPTIONS
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.settings import RolloutSettings, StatusSettings

from tests.support.ansible import CHECKOUT
from tests.support.specs import DECLARED, ROLES

PLUGINS = "ansible_collections.gatehouse.kueue.plugins"
MODULES = {
    path.stem: importlib.import_module(f"{PLUGINS}.modules.{path.stem}")
    for path in sorted((CHECKOUT / "plugins" / "modules").glob("*[a-z].py"))
}
CONNECTING = [name for name, module in MODULES.items() if hasattr(module, "OPTIONS")]
# No task in the manual needs these, so their argument specs are enough.
ONLY_IN_THE_REFERENCE = {
    *(f"kueue_{what}_timeout" for what in ("canary", "controller", "sizing", "submission", "usage")),
    *(f"kueue_sizing_{name}" for name in ("healthy_seconds", "hold_seconds", "interval", "namespaces", "restart")),
    *(f"kueue_usage_prometheus_{name}" for name in ("ca_cert", "tenant")),
    "kueue_telemetry_cloudwatch_namespace",
    "kueue_drain_interval",
    "kueue_helm_binary",
    "kueue_job_email",
    "kueue_job_human",
    "kueue_status_top",
}


def essentials(options):
    keys = ("type", "default", "choices", "elements", "aliases", "required")
    return {name: {key: option[key] for key in keys if key in option} for name, option in options.items()}


def documented_options(documentation):
    """A module's own options, and those of the fragments that it names."""
    document = yaml.safe_load(documentation)
    options = document.get("options", {})
    for reference in document.get("extends_documentation_fragment", []):
        file, _, part = reference.removeprefix("gatehouse.kueue.").partition(".")
        fragments = importlib.import_module(f"{PLUGINS}.doc_fragments.{file}").ModuleDocFragment
        options = documented_options(getattr(fragments, part.upper() or "DOCUMENTATION")) | options
    return options


@pytest.mark.parametrize("name", CONNECTING)
def test_a_modules_documentation_matches_its_options(name):
    module = MODULES[name]
    assert essentials(documented_options(module.DOCUMENTATION)) == essentials(CONNECTION_OPTIONS | module.OPTIONS)
    assert yaml.safe_load(module.EXAMPLES)
    assert yaml.safe_load(module.RETURN)


def test_every_module_that_connects_is_in_the_action_group():
    runtime = yaml.safe_load((CHECKOUT / "meta" / "runtime.yml").read_text())
    assert set(CONNECTING) <= set(runtime["action_groups"]["all"]) <= set(MODULES)


def test_defaults_and_argument_specs_agree():
    files = (ROLES / "common" / "defaults" / "main").glob("*.yml")
    defaults = {name: value for path in files for name, value in yaml.safe_load(path.read_text()).items()}
    assert defaults.pop("kueue_deployment") == "{{ inventory_hostname }}"
    assert {name: option.get("default") for name, option in DECLARED if name != "kueue_deployment"} == defaults


def test_a_variable_has_one_type_and_default_in_all_roles():
    last = essentials(dict(DECLARED))
    assert [name for name, option in DECLARED if essentials({name: option})[name] != last[name]] == []


@pytest.mark.parametrize(
    ("name", "annotation"), (get_type_hints(RolloutSettings) | get_type_hints(StatusSettings)).items()
)
def test_a_field_of_settings_is_a_variable_of_that_type(name, annotation):
    types = {"bool": bool, "int": int, "str": str, "path": str, "raw": object, "dict": JSON}
    option = dict(DECLARED)[f"kueue_{name}"]
    single = types[option.get("elements", option["type"])]
    expected = list[single] if option["type"] == "list" else single
    assert annotation == expected or (annotation == expected | None and "default" not in option)


def test_the_manual_has_every_variable_that_a_task_needs():
    manual = "".join(path.read_text() for path in (CHECKOUT / "docs").glob("*.md"))
    assert {name for name, _ in DECLARED if f"`{name}`" not in manual} == ONLY_IN_THE_REFERENCE


@pytest.mark.parametrize("path", sorted((CHECKOUT / "playbooks").glob("*.yml")), ids=lambda path: path.stem)
def test_a_playbook_starts_with_the_lookup_that_fails_without_hosts(path):
    assert yaml.safe_load(path.read_text())[0]["hosts"] == "{{ lookup('gatehouse.kueue.hosts') }}"
