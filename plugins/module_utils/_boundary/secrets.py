"""Which words of a module's options must never be shown."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._base.objects import JSON
from .._kube.kubeconfig import is_content

MASK = "********"

_SECRET_KUBECONFIG_KEYS = frozenset(
    {"access-token", "client-key-data", "client-secret", "id-token", "password", "refresh-token", "token"}
)
# A credential plugin's environment often holds keys; short values such as a profile's name are not keys.
_SHORTEST_PLUGIN_SECRET = 16


def secrets_in(params: JSON, options: JSON) -> set[str]:
    """The secret words in a task's arguments: each no_log value, and a kubeconfig's credentials."""
    return {word for word in _secret_words(params, options) if word}


def masked(value: Any, secrets: set[str]) -> Any:
    """The value with a mask in place of each secret, at any depth."""
    if isinstance(value, str):
        for secret in sorted(secrets, key=len, reverse=True):
            value = value.replace(secret, MASK)
    elif secrets and isinstance(value, dict):
        return {key: masked(item, secrets) for key, item in value.items()}
    elif secrets and isinstance(value, list | tuple):
        return [masked(item, secrets) for item in value]
    return value


def _secret_words(params: JSON, options: JSON) -> Iterator[str]:
    for name, spec in options.items():
        value = params.get(name)
        if name == "kubeconfig":
            is_pasted = not isinstance(value, dict) and is_content(value)
            yield from _words(value) if is_pasted else _credentials(value)
        elif spec.get("no_log"):
            yield from _words(value)
        elif "options" in spec:
            for item in value if isinstance(value, list) else [value]:
                yield from _secret_words(item, spec["options"]) if isinstance(item, dict) else ()


def _credentials(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        is_plugin_secret = value.keys() == {"name", "value"} and len(str(value["value"])) >= _SHORTEST_PLUGIN_SECRET
        for key, item in value.items():
            is_secret = key in _SECRET_KUBECONFIG_KEYS or (is_plugin_secret and key == "value")
            yield from _words(item) if is_secret else _credentials(item)
    elif isinstance(value, list):
        for item in value:
            yield from _credentials(item)


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)
    elif value is not None:
        yield str(value)
