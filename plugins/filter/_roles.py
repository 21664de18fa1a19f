# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The filters of the collection's roles, all of them private. Each is described in the YAML file of its name."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils._base.objects import JSON
from ..plugin_utils._failures import unfolded
from ..plugin_utils._reports import REPORTS, RESULTS
from ..plugin_utils._rollout import agenda, regrouped, stages_begun


def per_host(hosts: list[str], hostvars: Mapping[str, Any], **names: str) -> JSON:
    """Collect the named variables of each host under the given keys. One that a host lacks is None."""
    variables = {host: hostvars[host] for host in hosts}
    return {host: {key: variables[host].get(name) for key, name in names.items()} for host in hosts}


def file_suffix(hosts: Mapping[str, JSON], name: str) -> str:
    """What tells a host's file from the other hosts': its deployment, or its name where that would be ambiguous."""
    others = {host: each["settings"] for host, each in hosts.items() if host != name}
    if not others:
        return ""
    deployment = str(hosts[name]["settings"]["deployment"])
    taken = {*others, *(settings["deployment"] for settings in others.values() if settings)}
    return name if deployment in taken else deployment


def result(value: object, kind: str, *arguments: object, **options: object) -> JSON:
    """What a playbook publishes, made from the results of its tasks."""
    return RESULTS[kind](unfolded(_plain(value)), *arguments, **options)


def report(value: object, kind: str, *arguments: object, **options: object) -> list[str] | str:
    """What a playbook prints."""
    return REPORTS[kind](value, *arguments, **options)


def _agenda(hosts: object, playbook: str, *, check_mode: bool) -> JSON:
    return agenda(_plain(hosts), playbook, check_mode=check_mode)


def _regrouped(hosts: object, decided: object) -> JSON:
    return regrouped(_plain(hosts), _plain(decided))


def _plain(value: object) -> Any:
    """The value without Ansible's tags and lazy containers."""
    return json.loads(json.dumps(value, default=str))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {
            "_agenda": _agenda,
            "_file_suffix": file_suffix,
            "_per_host": per_host,
            "_regrouped": _regrouped,
            "_report": report,
            "_result": result,
            "_stages_begun": stages_begun,
        }
