"""Turn a host's kueue_* variables into checked settings."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import yaml

from ..module_utils._base.errors import InvalidInput, collecting, raise_faults
from ..module_utils._base.libraries import safe_loader
from ..module_utils._base.objects import JSON, fingerprint
from ..module_utils._boundary.secrets import MASK
from ..module_utils._features.settings.rules import settings_faults
from ..module_utils._inventory.settings import PREFIX, derived_values
from ..module_utils._kube.kubeconfig import is_content
from ._variables import evaluated, typed, unknown_variables

_ROLES = Path(__file__).parents[2] / "roles"
# Read once, before the workers fork.
_OPTIONS_BY_ENTRY_POINT: dict[str, JSON] = {
    f"{path.parents[1].name}/{entry_point}": spec.get("options", {})
    for path in _ROLES.glob("*/meta/argument_specs.yml")
    for entry_point, spec in yaml.load(path.read_bytes(), safe_loader())["argument_specs"].items()
}
_OPTIONS: JSON = {name: spec for options in _OPTIONS_BY_ENTRY_POINT.values() for name, spec in options.items()}


def variable_value(templar: Any, name: str) -> Any:
    """One variable of the host, as its declared type. None if the host does not have it."""
    return typed(name, evaluated(templar, name), _OPTIONS[name]) if name in templar.available_variables else None


def kubeconfig_option(templar: Any, *, is_local: bool) -> object:
    """kueue_kubeconfig as a module takes it: paths that hold in any folder, or else the content."""
    value = variable_value(templar, "kueue_kubeconfig")
    return (_kubeconfig_paths(value, is_local=is_local) or value) if value else ""


def ambient_kubeconfig_option() -> str:
    """The environment's kubeconfig files as they hold in any folder, or empty if they do so already."""
    return _kubeconfig_paths("", is_local=True)


def checked_settings(templar: Any, entry_points: list[str], *, strict: bool, is_local: bool) -> JSON:
    """Check the host's variables for these roles' entry points, and raise InvalidInput with all that is wrong."""
    options, variables = _OPTIONS_BY_ENTRY_POINT, templar.available_variables
    needed = {name: spec for entry_point in entry_points for name, spec in options[entry_point].items()}
    faults = [*unknown_variables(variables, _OPTIONS, _OPTIONS if strict else needed)]
    settings: JSON = {}
    for name, spec in needed.items():
        with collecting(faults):
            value = typed(name, evaluated(templar, name) if name in variables else None, spec)
            settings[name.removeprefix(PREFIX)] = _located(name, value, spec, variables, is_local=is_local)
    # The rules assume that every value has its type.
    raise_faults(faults, settings_faults(settings) if len(settings) == len(needed) else [])
    if settings.get("plan_offline"):
        # With no cluster to ask for its id, hosts count as one cluster if they would reach it in the same way.
        # A task's own ansible_host defaults to the host's name, while hostvars has only one that was set.
        address = variables["hostvars"][variables["inventory_hostname"]].get("ansible_host")
        way = address, kubeconfig_option(templar, is_local=is_local), settings["context"]
        settings["connection_fingerprint"] = fingerprint(way)[:6]
    return settings | derived_values(settings)


def is_local_connection(name: str) -> bool:
    return name.rpartition(".")[2] == "local"


def _located(name: str, value: Any, spec: JSON, variables: JSON, *, is_local: bool) -> Any:
    """A value as the settings keep it: without secrets, and with paths that hold in the playbook's folder too."""
    if name == "kueue_kubeconfig":
        return _kubeconfig_paths(value, is_local=is_local)
    if name == "kueue_job_resources" or spec.get("no_log"):
        return None  # It holds secrets, and the settings show in verbose output.
    if name.endswith("_prometheus_url"):
        return re.sub(r"^.*@", f"{MASK}@", value)  # The module refuses an address with a password.
    if name == "kueue_canary_tasks" and value:
        return _task_file(value, variables.get("inventory_dir"))
    if is_local and spec.get("elements") == "path":
        return [os.path.abspath(os.path.expanduser(each)) for each in value]
    may_be_a_path = spec["type"] == "path" or name in ("kueue_chart_ref", "kueue_helm_binary")
    if value and is_local and may_be_a_path:
        path = os.path.abspath(os.path.expanduser(value))
        return path if spec["type"] == "path" or (os.path.exists(path) and os.sep in value) else value
    return value


def _kubeconfig_paths(value: object, *, is_local: bool) -> str:
    """The kubeconfig's paths, if it has any. Content is left out of the settings, which show in verbose output."""
    ambient = (os.environ.get("K8S_AUTH_KUBECONFIG") or os.environ.get("KUBECONFIG", "")) if is_local else ""
    if is_content(value or ambient):
        return ""
    given = os.pathsep.join(map(str, value)) if isinstance(value, list) else str(value or "")
    paths = [os.path.expanduser(path) for path in (given or ambient).split(os.pathsep) if path]
    if not is_local or all(map(os.path.isabs, paths)):
        return given
    return os.pathsep.join(map(os.path.abspath, paths))


def _task_file(name: str, inventory_dir: str | None) -> str:
    candidates = [Path(folder, os.path.expanduser(name)) for folder in (os.getcwd(), inventory_dir) if folder]
    found = next((path for path in candidates if path.is_file()), None)
    if found is None:
        raise InvalidInput(
            f"kueue_canary_tasks is {name!r}, and there is no such file in the working folder or beside the "
            "inventory. Correct the path."
        )
    return str(found)
