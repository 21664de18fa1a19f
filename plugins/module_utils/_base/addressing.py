"""The arguments that lead a printed command to the cluster that a report is about, whichever context is current."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

_DEFAULT_KUBECONFIG = "~/.kube/config"
_PLAIN_VALUE = re.compile(r"[\w@%+:,./-]*")
_PATH_WITH_SPACES = re.compile(r"/[\w ./-]*\w")


@dataclass(frozen=True)
class InventoryHost:
    """The host of a task, as a new run of Ansible would find it. The default stands for a task without an inventory."""

    name: str = "localhost"
    sources: list[str] = field(default_factory=list)
    """The inventory, as it is given after -i."""
    context: str = ""
    """The context that the inventory names for this host."""
    names_kubeconfig: bool = False
    """Whether the inventory names the kubeconfig that the task uses."""
    extra_variables: dict[str, str] = field(default_factory=dict)
    """The host's deployment and prefixes, where this run has them from -e."""
    hosts: dict[str, str] = field(default_factory=dict)
    """The inventory's host for each deployment."""
    connected_alike: list[str] = field(default_factory=list)
    """The hosts to which the inventory gives the same kubeconfig and context, this one among them."""


@dataclass(frozen=True)
class Addressing:
    """How a task reached its cluster. Few tasks print a command, so what is costly to learn is asked for on use."""

    context: str
    server: str
    kubeconfig_files: list[str]
    """The files that say all that the task was given, if there are such."""
    inventory_host: Callable[[], InventoryHost]
    cluster_id: Callable[[], str]

    def for_tool(self, words: list[str], context_flag: str, server_flag: str) -> list[str]:
        """The command of kubectl or Helm, with this cluster's kubeconfig and context."""
        context = [context_flag, self.context] if self.context else []
        if not self.kubeconfig_files:
            # The reader's own kubeconfig may have another cluster under this context's name.
            return [*words, *context, server_flag, self.server]
        if len(self.kubeconfig_files) > 1:
            return ["env", f"KUBECONFIG={self._kubeconfig}", *words, *context]
        return [*words, *context, *(["--kubeconfig", self._kubeconfig] if self._kubeconfig else [])]

    def hosts_of(self, deployments: Collection[str]) -> list[str]:
        return [self.inventory_host().hosts.get(name, name) for name in deployments]

    def for_ansible(self, hosts: list[str]) -> list[str]:
        """The arguments with which a run for these hosts acts on this cluster, or else refuses."""
        own = self.inventory_host()
        variables = dict(own.extra_variables) if hosts == [own.name] else {}
        is_alike = not own.sources or set(hosts) <= {own.name, *own.connected_alike}
        if is_alike and self.context != own.context:
            variables["kueue_context"] = self.context
        if is_alike and self._kubeconfig and not own.names_kubeconfig:
            variables["kueue_kubeconfig"] = self._kubeconfig
        if not (is_alike and (self.kubeconfig_files or own.names_kubeconfig)):
            variables["kueue_cluster_id"] = self.cluster_id()
        pairs = [("-i", source) for source in own.sources]
        pairs += [("-e", extra_variable(name, value)) for name, value in variables.items()]
        return [word for pair in pairs for word in pair]

    @property
    def _kubeconfig(self) -> str:
        """The files as KUBECONFIG lists them. Empty for kubectl's default."""
        files = os.pathsep.join(self.kubeconfig_files)
        return "" if files == os.path.expanduser(_DEFAULT_KUBECONFIG) else files


def extra_variable(name: str, value: str) -> str:
    """Write a variable for -e. Ansible would split a plain value at its spaces, and take its braces for a template."""
    if _PLAIN_VALUE.fullmatch(value):
        return f"{name}={value}"
    # Quotes are the last resort, since Ansible's default output puts a backslash before each.
    return f"{{{name}: !unsafe {value if _PATH_WITH_SPACES.fullmatch(value) else json.dumps(value)}}}"
