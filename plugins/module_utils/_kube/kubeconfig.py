"""Resolve the connection options to one context, so that API calls and Helm reach the same cluster as the same user."""

import os
import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from .._base.errors import InvalidInput, some_of
from .._base.libraries import safe_loader, yaml
from .._base.objects import JSON

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_IMPERSONATION_FIELDS = {"impersonate_user": "as", "impersonate_groups": "as-groups"}
_ADDING_OPTIONS = ("host", "ca_cert", "proxy", "no_proxy", "proxy_headers", *_IMPERSONATION_FIELDS)
_SECTIONS = {"clusters": "cluster", "contexts": "context", "users": "user"}
_DEFAULT_FILE = "~/.kube/config"
_GIVEN = "the given kubeconfig"
# Several lines, JSON on one line, or a run of base64 that is longer than any likely path.
_NO_PATH = re.compile(r"\n|^\{|^[A-Za-z0-9+/=]{200,}$")


class Endpoint(NamedTuple):
    scheme: str
    host: str
    port: int


@dataclass
class Target:
    """One cluster and one user, in kubeconfig's terms."""

    cluster: JSON
    user: JSON = field(repr=False)
    context: str = ""
    files: list[str] = field(default_factory=list)
    """The kubeconfig files that say all of this. It is empty if there are none, or if an option adds to them."""
    unchosen_contexts: list[str] = field(default_factory=list)
    """The kubeconfig's contexts, if it has several and this one was taken only because it is current."""

    def __str__(self) -> str:
        return f"context {self.context} ({self.server})" if self.context else self.server

    @property
    def server(self) -> str:
        return str(self.cluster["server"]).rstrip("/")

    @property
    def endpoint(self) -> Endpoint:
        try:
            parts = urlsplit(self.server if "://" in self.server else f"http://{self.server}")
            port = parts.port or (443 if parts.scheme == "https" else 80)
            # TLS needs the name in this form, and it fails for one that no host can have.
            host = (parts.hostname or "").encode("idna").decode()
        except ValueError:
            host = ""
        if not host:
            raise InvalidInput(
                f"The server {self.server!r} is not a valid address. Mend it in the kubeconfig, or host."
            )
        return Endpoint(parts.scheme, host, port)

    def as_kubeconfig(self) -> JSON:
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "target",
            "clusters": [{"name": "target", "cluster": self.cluster}],
            "users": [{"name": "target", "user": self.user}],
            "contexts": [{"name": "target", "context": {"cluster": "target", "user": "target"}}],
        }


def is_content(source: object) -> bool:
    """Whether this is a kubeconfig itself, as a mapping or as text. Unlike a path, that must never be shown."""
    if isinstance(source, list):
        return any(map(is_content, source))
    return isinstance(source, Mapping) or (isinstance(source, str) and bool(_NO_PATH.search(source.strip())))


def resolve_target(options: Mapping[str, Any], environ: Mapping[str, str] = os.environ) -> Target:
    """Explicit options win, then KUBECONFIG, then a Pod's service account, then ~/.kube/config."""
    credentials = _explicit_credentials(options)
    source, context = options.get("kubeconfig"), options.get("context")
    if options.get("host") and credentials and not source and not context:
        target = Target(cluster={}, user={})
    elif is_content(source):
        # Ansible Vault and CI systems hand secrets over as text.
        content = _parsed(source, _GIVEN) if isinstance(source, str) else source
        target = _select(_entries(content, _GIVEN, Path.cwd()), context, _GIVEN)
    elif source or environ.get("KUBECONFIG"):
        target = _from_files(source or environ["KUBECONFIG"], context)
    elif not context and environ.get("KUBERNETES_SERVICE_HOST") and (_SERVICE_ACCOUNT / "token").exists():
        target = _from_service_account(environ)
    elif options.get("host") and credentials and not os.path.exists(os.path.expanduser(_DEFAULT_FILE)):
        raise InvalidInput(
            f"The context {context!r} is asked for, but there is no kubeconfig. To use the host and the credentials "
            "that are given, such as those of AWX's bearer token, leave kueue_context empty."
        )
    else:
        target = _from_files(_DEFAULT_FILE, context)
    if credentials:
        target.user = credentials
    target.user |= {key: options[option] for option, key in _IMPERSONATION_FIELDS.items() if options.get(option)}
    _override_cluster(target.cluster, options)
    if credentials or any(map(options.get, _ADDING_OPTIONS)) or options.get("validate_certs") is not None:
        target.files = []
    return target


def _explicit_credentials(options: Mapping[str, Any]) -> JSON:
    fields = {
        "token": "api_key",
        "username": "username",
        "password": "password",
        "client-certificate": "client_cert",
        "client-key": "client_key",
    }
    return _with_absolute_paths({key: options[name] for key, name in fields.items() if options.get(name)}, Path.cwd())


def _override_cluster(cluster: JSON, options: Mapping[str, Any]) -> None:
    if host := options.get("host"):
        cluster["server"] = host if "://" in host else f"https://{host}"
    if options.get("proxy"):
        cluster["proxy-url"] = options["proxy"]
    if options.get("ca_cert"):
        cluster.pop("certificate-authority-data", None)
        cluster["certificate-authority"] = os.path.abspath(options["ca_cert"])
    if options.get("validate_certs") is not None:
        cluster["insecure-skip-tls-verify"] = not options["validate_certs"]
    is_insecure = cluster.get("insecure-skip-tls-verify")
    if not isinstance(is_insecure, bool | None):
        # The text "false" would count as true.
        raise InvalidInput(
            f"The kubeconfig's insecure-skip-tls-verify is {is_insecure!r}. Write true or false, unquoted."
        )
    if is_insecure:
        # Helm refuses a CA together with this switch.
        cluster.pop("certificate-authority", None)
        cluster.pop("certificate-authority-data", None)


def _from_service_account(environ: Mapping[str, str]) -> Target:
    host = environ["KUBERNETES_SERVICE_HOST"]
    address = f"[{host}]" if ":" in host else host
    return Target(
        cluster={
            "server": f"https://{address}:{environ.get('KUBERNETES_SERVICE_PORT', '443')}",
            "certificate-authority": str(_SERVICE_ACCOUNT / "ca.crt"),
        },
        user={"tokenFile": str(_SERVICE_ACCOUNT / "token")},
    )


def _from_files(source: object, context: str | None) -> Target:
    if is_content(source):
        raise InvalidInput("KUBECONFIG holds a kubeconfig, not a path. Put it in a file, or in K8S_AUTH_KUBECONFIG.")
    names = source if isinstance(source, list) else str(source).strip().split(os.pathsep)
    paths = [Path(os.path.expanduser(str(name))).absolute() for name in names if name]
    # os.path.exists, unlike Path.exists, does not raise for a name that is too long.
    present = [path for path in paths if os.path.exists(path)]
    if not present:
        raise InvalidInput(
            f"No kubeconfig exists at {source} on {platform.node()}, where this task runs. "
            "Set kueue_kubeconfig, the kubeconfig option or KUBECONFIG to a file."
        )
    entries: JSON = {}
    for path in present:
        # As with kubectl, the first file to set something wins.
        entries = _entries(_read(path), str(path), path.parent) | entries
    target = _select(entries, context, some_of([str(path) for path in present]))
    target.files = [str(path) for path in present]
    return target


def _read(path: Path) -> object:
    try:
        text = path.read_bytes()
    except OSError as error:
        raise InvalidInput(f"The kubeconfig {path} cannot be read: {error.strerror}.") from None
    if text.startswith(b"$ANSIBLE_VAULT"):
        raise InvalidInput(
            f"The kubeconfig {path} is encrypted with Ansible Vault. "
            "Set kueue_kubeconfig to the lookup ansible.builtin.unvault of that path, which gives its content."
        )
    return _parsed(text, str(path))


def _parsed(text: str | bytes, origin: str) -> object:
    try:
        return yaml().load(text, safe_loader()) or {}
    except (yaml().YAMLError, ValueError) as error:
        # The parser's own message quotes the line, which may hold a credential.
        mark = getattr(error, "problem_mark", None)
        where = f" near line {mark.line + 1}" if mark else ""
        raise InvalidInput(f"The text of {origin} is not valid YAML{where}. Mend it.") from None


def _entries(config: Any, origin: str, folder: Path) -> JSON:
    """Flatten a kubeconfig to keys such as 'users/admin', so that files merge as mappings do."""
    try:
        entries: JSON = {
            f"{section}/{entry['name']}": _with_absolute_paths(dict(entry.get(body) or {}), folder)
            for section, body in _SECTIONS.items()
            for entry in config.get(section) or []
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InvalidInput(
            f"The content of {origin} is not a kubeconfig, which is one mapping with lists of named clusters, contexts "
            "and users. If it is in base64, decode it."
        ) from None
    if config.get("current-context"):
        entries["current-context"] = config["current-context"]
    return entries


def _with_absolute_paths(entry: JSON, folder: Path) -> JSON:
    entry |= {key: str(folder / entry[key]) for key in _FILE_FIELDS if entry.get(key)}
    command = (entry.get("exec") or {}).get("command", "")
    if os.sep in command:
        entry["exec"] = entry["exec"] | {"command": str(folder / command)}
    return entry


def _select(entries: JSON, wanted: str | None, origin: str) -> Target:
    name = wanted or entries.get("current-context")
    context = entries.get(f"contexts/{name}")
    known = sorted(key.removeprefix("contexts/") for key in entries if key.startswith("contexts/"))
    if context is None:
        problem = f"The context {name!r} is not in {origin}" if name else f"No context is current in {origin}"
        raise InvalidInput(f"{problem}. Set kueue_context, or the context option, to one of: {some_of(known) or '-'}.")
    cluster = entries.get(f"clusters/{context.get('cluster')}", {})
    if not cluster.get("server"):
        raise InvalidInput(f"The context {name!r} in {origin} names no cluster that has a server. Mend that file.")
    user = entries.get(f"users/{context.get('user')}", {})
    return Target(cluster, user, str(name), unchosen_contexts=known if len(known) > 1 and not wanted else [])
