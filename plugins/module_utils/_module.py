"""The boundary between Ansible and the operations: options in, and results and typed errors out."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from ansible.module_utils.basic import AnsibleModule, env_fallback

from ._errors import GatehouseError
from ._json import JSON
from ._kube.cluster import Cluster
from ._kube.reconcile import Change, Writer
from ._libraries import yaml

_SECRET_KUBECONFIG_KEYS = frozenset(
    {"access-token", "client-key-data", "client-secret", "id-token", "password", "refresh-token", "token"}
)


def _option(name: str, kind: str = "str", alias: str | None = None, **more: object) -> JSON:
    variables = [f"K8S_AUTH_{word.upper()}" for word in (name, alias) if word]
    aliases = {"aliases": [alias]} if alias else {}
    return {name: {"type": kind, "fallback": (env_fallback, variables), **aliases, **more}}


CONNECTION_OPTIONS: JSON = {
    **_option("kubeconfig", "raw", no_log=True),
    **_option("context"),
    **_option("host"),
    **_option("api_key", no_log=True),
    **_option("username"),
    **_option("password", no_log=True),
    **_option("validate_certs", "bool", "verify_ssl"),
    **_option("ca_cert", "path", "ssl_ca_cert"),
    **_option("client_cert", "path", "cert_file"),
    **_option("client_key", "path", "key_file", no_log=False),
    **_option("proxy"),
    **_option("no_proxy"),
    **_option("persist_config", "bool"),
    **_option("impersonate_user"),
    **_option("impersonate_groups", "list", elements="str"),
    "proxy_headers": {
        "type": "dict",
        "options": {
            "proxy_basic_auth": {"type": "str", "no_log": True},
            "basic_auth": {"type": "str", "no_log": True},
            "user_agent": {"type": "str"},
        },
    },
    "cluster_id": {"type": "str"},
    "request_timeout": {"type": "int", "default": 30},
}


class Task:
    """What a module's `run` gets. It connects on first use, and checks the cluster's identity before all else."""

    def __init__(self, module: AnsibleModule) -> None:
        self.params: JSON = module.params
        self.check_mode: bool = module.check_mode
        self.warn: Callable[[str], None] = module.warn
        self.module = module
        self._writer: Writer | None = None

    @cached_property
    def cluster(self) -> Cluster:
        cluster = Cluster(self.params | {"proxy_headers": self.params["proxy_headers"] or _ambient_proxy_headers()})
        if self.params["cluster_id"]:
            cluster.require_identity(self.params["cluster_id"])
        return cluster

    @property
    def writer(self) -> Writer:
        self._writer = self._writer or Writer(self.cluster, check_mode=self.check_mode)
        return self._writer

    def change_report(self) -> JSON:
        if self._writer is None:
            return {"changed": False}
        changes = self._writer.changes
        report: JSON = {"changed": bool(changes), "changes": [str(change) for change in changes]}
        return report | ({"diff": [_diff(change) for change in changes]} if self.module._diff else {})


def run_module(options: JSON, run: Callable[[Task], JSON], **constraints: object) -> None:
    """Run a module. A failed one also reports what it had changed by then."""
    module = AnsibleModule(CONNECTION_OPTIONS | options, supports_check_mode=True, **constraints)
    _mask_only_secrets(module, options)
    task = Task(module)
    try:
        result = run(task)
    except GatehouseError as error:
        failure = task.change_report() | error.details | {"msg": str(error)}
    else:
        module.exit_json(**task.change_report() | result)
    module.fail_json(**failure)


def _mask_only_secrets(module: AnsibleModule, options: JSON) -> None:
    """Ansible masks every word of a no_log mapping, so a context named 'staging' would blank that word in results."""
    kubeconfig = module.params["kubeconfig"]
    if isinstance(kubeconfig, str) and "\n" in kubeconfig:
        return
    secret_options = [name for name, spec in (CONNECTION_OPTIONS | options).items() if spec.get("no_log")]
    secrets = {module.params[name] for name in secret_options if isinstance(module.params[name], str)} - {
        str(kubeconfig)
    }
    module.no_log_values -= set(_harmless_words(kubeconfig)) - secrets


def _harmless_words(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        # A credential plugin's environment often holds keys; short values such as a profile's name are not keys.
        is_plugin_secret = value.keys() == {"name", "value"} and len(str(value["value"])) >= 16
        for key, item in value.items():
            if key not in _SECRET_KUBECONFIG_KEYS and not (is_plugin_secret and key == "value"):
                yield from _harmless_words(item)
    elif isinstance(value, list):
        for item in value:
            yield from _harmless_words(item)
    else:
        yield str(value)


def _ambient_proxy_headers() -> JSON:
    names = CONNECTION_OPTIONS["proxy_headers"]["options"]
    return {name: value for name in names if (value := os.environ.get(f"K8S_AUTH_PROXY_HEADERS_{name.upper()}"))}


def _diff(change: Change) -> JSON:
    def text(obj: JSON | None) -> str:
        return "" if obj is None else str(yaml().dump(obj, Dumper=dumper, width=120))

    dumper: Any = type("Dumper", (yaml().SafeDumper,), {"ignore_aliases": lambda *_: True})
    dumper.add_representer(str, _block_if_multiline)
    return {
        "before_header": change.subject,
        "after_header": change.subject,
        "before": text(change.before),
        "after": text(change.after),
    }


def _block_if_multiline(dumper: Any, text: str) -> object:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)
