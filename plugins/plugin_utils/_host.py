"""Bind a module's task to its host: the options that the host's variables give, and how a command names it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ansible.errors import AnsibleError
from ansible.playbook.task import Task

from ..module_utils._base.addressing import InventoryHost
from ..module_utils._base.errors import InvalidInput, raise_faults
from ..module_utils._base.objects import JSON
from ..module_utils._changes.review.harms import Confirmation
from ..module_utils._inventory.settings import PREFIX
from ._ansible_core import is_from_inventory
from ._settings import kubeconfig_option, variable_value

_CONNECTION_VARIABLES = {
    "context": "kueue_context",
    "cluster_id": "kueue_cluster_id",
    "request_timeout": "kueue_request_timeout",
}
_CLUSTER_NAMING_VARIABLES = {"name_prefix": "kueue_name_prefix", "app_name": "kueue_name_prefix"}
_DEPLOYMENT_NAMING_VARIABLES = {"namespace_prefix": "kueue_namespace_prefix", "label_domain": "kueue_label_domain"}
_USER_VARIABLES = {"user_label": "kueue_user_label"}
_EVENT_VARIABLES = {name: f"kueue_telemetry_{name}" for name in ("cloudwatch_log_group", "cloudwatch_region")}
_DEPLOYMENT = "kueue_deployment"
_CONFIRMATIONS_BY_NAME = ("kueue_sizing_confirm", "kueue_uninstall_confirm")


def connection_options(templar: Any, given: JSON, *, is_local: bool) -> JSON:
    """The connection options that the host gives. A task that names a server gets none of its credentials."""
    options = {
        option: variable_value(templar, name) for option, name in _CONNECTION_VARIABLES.items() if option not in given
    }
    if given.get("host"):
        options.pop("context", None)
    elif "kubeconfig" not in given:
        options["kubeconfig"] = kubeconfig_option(templar, is_local=is_local)
    return {option: value for option, value in options.items() if value}


def naming_options(templar: Any, given: JSON, wanted: Collection[str]) -> JSON:
    """The host's deployment, prefixes, user label and log group, for those of these options that are wanted."""
    variables = _CLUSTER_NAMING_VARIABLES | _USER_VARIABLES | _EVENT_VARIABLES
    deployment = _deployment(templar) if "deployment" in wanted else None
    if given.get("deployment", deployment) == deployment:
        variables |= _DEPLOYMENT_NAMING_VARIABLES
    options = {option: variable_value(templar, name) for option, name in variables.items() if option in wanted}
    return {option: value for option, value in (options | {"deployment": deployment}).items() if value}


def confirmation_options(templar: Any, task: Task, given: JSON) -> JSON:
    """The confirmations that the run gives. One that stands in the inventory is only named, for the refusal."""
    asked = [each for each in Confirmation if each not in given and variable_value(templar, each.variable)]
    standing = [each for each in asked if is_from_inventory(task, templar.available_variables, each.variable)]
    options: JSON = {str(each): True for each in asked if each not in standing}
    return options | {"_confirmed_in_inventory": [*map(str, standing)]}


def log_options(templar: Any, given: JSON) -> JSON:
    """The reason that the run gives. One that cannot be evaluated stops any change but a rollback."""
    try:
        reason = None if "reason" in given else variable_value(templar, "kueue_reason")
    except InvalidInput:
        if given.get("state") != "rolled_back":
            raise
        return {}
    return {"reason": reason} if reason else {}


def require_confirmations_from_run(templar: Any, task: Task, settings: JSON) -> None:
    """Refuse a confirmation that names a deployment, if this run needs the variable and has it from the inventory."""
    raise_faults(
        f"{name} is in the inventory, where it would confirm every later run. Remove it there, and give it with -e."
        for name in _CONFIRMATIONS_BY_NAME
        if settings.get(name.removeprefix(PREFIX)) and is_from_inventory(task, templar.available_variables, name)
    )


def _deployment(templar: Any) -> str | None:
    """The host's deployment: kueue_deployment, or else its name. The implicit localhost has none."""
    variables = templar.available_variables
    host = variables["inventory_hostname"]
    return variable_value(templar, _DEPLOYMENT) or (host if host in variables["groups"]["all"] else None)


class _Entry(NamedTuple):
    """What the inventory, together with -e, says of one host."""

    name: str
    deployment: str
    connection: tuple[object, str]
    cluster_id: str


def inventory_host(
    templar: Any, arguments: JSON, extra_variables: Mapping[str, object], *, is_local: bool
) -> InventoryHost:
    """The task's host as a printed command can name it. `arguments` are the task's, with what the host gave them."""
    variables = templar.available_variables
    name = variables["inventory_hostname"]
    entries = {each.name: each for each in _entries(templar, {*variables["groups"]["all"], name}, is_local=is_local)}
    own = entries.get(name, _Entry(name, name, ("", ""), ""))
    kubeconfig, context = own.connection
    hosts = {each.deployment: each.name for each in sorted(entries.values(), key=lambda each: _nearness(own, each))}
    naming = (_DEPLOYMENT, *_CLUSTER_NAMING_VARIABLES.values(), *_DEPLOYMENT_NAMING_VARIABLES.values())
    return InventoryHost(
        name=name,
        sources=[*variables.get("ansible_inventory_sources", ())] if variables["groups"]["all"] else [],
        context="" if "kueue_context" in extra_variables else context,
        names_kubeconfig=bool(kubeconfig)
        and kubeconfig == arguments.get("kubeconfig")
        and "kueue_kubeconfig" not in extra_variables,
        extra_variables={each: variable_value(templar, each) for each in naming if each in extra_variables},
        hosts=hosts,
        connected_alike=sorted(each.name for each in entries.values() if each.connection == own.connection),
    )


def production_in_inventory(templar: Any, host: InventoryHost) -> JSON:
    """The deployments that are `connected_alike` with this host, and those of which it says `not_production`."""

    def says_no(name: str) -> bool:
        with suppress(AnsibleError, InvalidInput):
            return variable_value(_templar_of(templar, name), "kueue_production") is False
        return False

    return {
        "connected_alike": [each for each, name in host.hosts.items() if name in {*host.connected_alike} - {host.name}],
        "not_production": [each for each, name in host.hosts.items() if says_no(name)],
    }


def _templar_of(templar: Any, host: str) -> Any:
    return templar.copy_with_new_env(available_variables=templar.available_variables["hostvars"][host])


def _entries(templar: Any, hosts: Collection[str], *, is_local: bool) -> Iterator[_Entry]:
    """Read each host's entry. One whose variables are broken is skipped, so that it fails no other host's report."""
    for host in hosts:
        with suppress(AnsibleError, InvalidInput):
            its = _templar_of(templar, host)
            connection = kubeconfig_option(its, is_local=is_local), variable_value(its, "kueue_context") or ""
            yield _Entry(
                host, variable_value(its, _DEPLOYMENT) or host, connection, variable_value(its, "kueue_cluster_id")
            )


def _nearness(own: _Entry, other: _Entry) -> tuple[bool, bool, bool, str]:
    """Rank the hosts that share a deployment's name. The last is the likeliest to be in the same cluster."""
    has_same_id = bool(own.cluster_id) and other.cluster_id == own.cluster_id
    return other is own, has_same_id, other.connection == own.connection, other.name
