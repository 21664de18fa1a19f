"""Resolve the connection options to one context, so that API calls and Helm reach the same cluster as the same user.

The kubernetes package reads and merges the kubeconfigs. Its errors are never passed on, because they quote credentials.
"""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from .._base.errors import InvalidInput, some_of
from .._base.libraries import kube_config, safe_loader, yaml
from .._base.objects import JSON

OWN_SERVICE_ACCOUNT = {"own_service_account": True}
"""The options of a CronJob. A ~/.kube/config in its image does not count, since that may name another cluster."""

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_IMPERSONATION_FIELDS = {"impersonate_user": "as", "impersonate_groups": "as-groups"}
_ADDING_OPTIONS = ("host", "ca_cert", "proxy", "no_proxy", "proxy_headers", *_IMPERSONATION_FIELDS)
_DEFAULT_FILE = "~/.kube/config"
_GIVEN = "the given kubeconfig"
# Several lines, JSON on one line, or a run of base64 that is longer than any likely path.
_NO_PATH = re.compile(r"\n|^\{|^[A-Za-z0-9+/=]{200,}$")
# A URL's user and password. A password that was not percent-encoded may hold any character.
_LOGIN = re.compile(r"(?:\w+://)?+([^/?#]*:.*@|[^/?#]*@|)", re.DOTALL)


class _Kubeconfig(NamedTuple):
    """A kubeconfig as the package has loaded it."""

    root: Any
    """The package's ConfigNode, in which each entry knows the file that it came from."""
    contexts: list[str]
    current_context: str | None
    files: list[str]


class Endpoint(NamedTuple):
    scheme: str
    host: str
    port: int


@dataclass
class Target:
    """One cluster and one user, in kubeconfig's terms."""

    cluster: JSON = field(repr=False)
    user: JSON = field(repr=False)
    context: str = ""
    files: list[str] = field(default_factory=list)
    """The kubeconfig files that say all of this. It is empty if there are none, or if an option adds to them."""
    unchosen_contexts: list[str] = field(default_factory=list)
    """The kubeconfig's contexts, if it has several and this one was taken only because it is current."""
    cluster_folder: Path = Path()
    user_folder: Path = Path()
    """Where the relative paths of each entry start. The two entries can come from different files."""
    is_service_account: bool = False
    """Whether the two entries name the files of a Pod's service account, and nothing else."""

    def __str__(self) -> str:
        return f"context {self.context} ({self.server})" if self.context else self.server

    @property
    def server(self) -> str:
        """The server's URL, without any user and password."""
        return str(self.cluster["server"]).replace(self.login_in_url, "", 1).rstrip("/")

    @property
    def login_in_url(self) -> str:
        """The `user:password@` of the server's URL, or else nothing. It must never be shown."""
        return login_in(str(self.cluster["server"]))

    @property
    def endpoint(self) -> Endpoint:
        if re.search("[/?#]", self.login_in_url):
            raise InvalidInput(
                "The server's URL has an @ that could belong to a password or to the path. "
                "Percent-encode the punctuation in both, in the kubeconfig or in host."
            )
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


def login_in(url: str) -> str:
    """The `user:password@` of a server's URL, or else nothing."""
    found = _LOGIN.match(url)
    return found[1] if found else ""


def is_content(source: object) -> bool:
    """Whether this is a kubeconfig itself, as a mapping or as text. Unlike a path, that must never be shown."""
    if isinstance(source, list):
        return any(map(is_content, source))
    return isinstance(source, Mapping) or (isinstance(source, str) and bool(_NO_PATH.search(source.strip())))


def resolve_target(options: Mapping[str, Any], environ: Mapping[str, str] | None = None) -> Target:
    """Find the cluster in kubectl's order: the options, KUBECONFIG, ~/.kube/config, and a Pod's service account."""
    environ = os.environ if environ is None else environ
    credentials = _explicit_credentials(options)
    source, context = options.get("kubeconfig"), options.get("context")
    has_host_and_credentials = options.get("host") and credentials
    if is_content(source):
        target = _select(_given(source), context)
    elif source:
        target = _select(_merged(source), context)
    elif options.get("own_service_account") and not environ.get("KUBECONFIG"):
        target = _from_service_account(environ)
    elif has_host_and_credentials and not context:
        target = Target(cluster={}, user={})
    elif has_host_and_credentials and not environ.get("KUBECONFIG") and not _has_default_file():
        raise InvalidInput(
            f"The context {context!r} is asked for, but there is no kubeconfig. To use the host and the credentials "
            "that are given, such as those of AWX's bearer token, leave kueue_context empty."
        )
    else:
        target = _from_environment(context, environ)
    if options.get("host"):
        target.unchosen_contexts = []
    if credentials:
        target.user = credentials
    target.user |= {key: options[option] for option, key in _IMPERSONATION_FIELDS.items() if options.get(option)}
    _override_cluster(target.cluster, options)
    if credentials or any(map(options.get, _ADDING_OPTIONS)) or options.get("validate_certs") is not None:
        target.files, target.is_service_account = [], False
    return target


def _explicit_credentials(options: Mapping[str, Any]) -> JSON:
    words = {"token": "api_key", "username": "username", "password": "password"}
    paths = {"client-certificate": "client_cert", "client-key": "client_key"}
    given = {key: options[name] for key, name in words.items() if options.get(name)}
    return given | {key: os.path.abspath(options[name]) for key, name in paths.items() if options.get(name)}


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


def _has_default_file() -> bool:
    return os.path.exists(os.path.expanduser(_DEFAULT_FILE))


def _from_environment(context: str | None, environ: Mapping[str, str]) -> Target:
    """Use a Pod's service account only if no kubeconfig offers a context. A mistyped KUBECONFIG stays an error."""
    is_in_pod = environ.get("KUBERNETES_SERVICE_HOST") and (_SERVICE_ACCOUNT / "token").exists()
    may_use_service_account = is_in_pod and not context
    if may_use_service_account and not environ.get("KUBECONFIG") and not _has_default_file():
        return _from_service_account(environ)
    config = _merged(environ.get("KUBECONFIG") or _DEFAULT_FILE)
    if may_use_service_account and not config.contexts:
        return _from_service_account(environ)
    return _select(config, context)


def _from_service_account(environ: Mapping[str, str]) -> Target:
    """Make the target of a Pod's own cluster. This needs no package, since a CronJob's image has none."""
    host, port = environ.get("KUBERNETES_SERVICE_HOST", ""), environ.get("KUBERNETES_SERVICE_PORT", "443")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = {"server": server, "certificate-authority": str(_SERVICE_ACCOUNT / "ca.crt")}
    # The file and not its content, because the kubelet replaces the token.
    return Target(cluster, {"tokenFile": str(_SERVICE_ACCOUNT / "token")}, is_service_account=True)


def blank_configuration() -> SimpleNamespace:
    """Make an object for the package's loaders to fill. Its own Configuration resets the process's log levels."""
    return SimpleNamespace(api_key={})


def _given(content: Any) -> _Kubeconfig:
    with _explaining_flaws(_GIVEN):
        # Ansible Vault and CI systems hand secrets over as text.
        document = yaml().load(content, safe_loader()) if isinstance(content, str) else content
        _check_names(document, _GIVEN)
        # Its relative paths start in the working folder, as those of a file in that folder would.
        root = kube_config().ConfigNode(_GIVEN, document, os.path.abspath("kubeconfig"))
        return _Kubeconfig(root, _names(document, "contexts"), document.get("current-context"), files=[])


def _merged(source: object) -> _Kubeconfig:
    files = _existing_files(source)
    merger = kube_config().KubeConfigMerger("")
    for path in files:
        with _explaining_flaws(path):
            _merge_file(merger, path)
    documents = merger.config_files.values()
    contexts = {name for document in documents for name in _names(document, "contexts")}
    # For kubectl the first file that sets it wins. The package takes the first file or the last, by its version.
    current = next(filter(None, (document.get("current-context") for document in documents)), None)
    return _Kubeconfig(merger.config, list(contexts), current, files)


def _merge_file(merger: Any, path: str) -> None:
    try:
        merger.load_config(path)
    except kube_config().ConfigException:
        # The package refuses a file without content, which kubectl passes over.
        if yaml().safe_load(Path(path).read_bytes()) is not None:
            raise
    else:
        _check_names(merger.config_files[path], path)


def _existing_files(source: object) -> list[str]:
    if is_content(source):
        raise InvalidInput("KUBECONFIG holds a kubeconfig, not a path. Put it in a file, or in K8S_AUTH_KUBECONFIG.")
    names = source if isinstance(source, list) else str(source).strip().split(os.pathsep)
    paths = [str(Path(os.path.expanduser(str(name))).absolute()) for name in names if name]
    # os.path.exists, unlike Path.exists, does not raise for a name that is too long.
    present = [path for path in paths if os.path.exists(path)]
    if not present:
        raise InvalidInput(
            f"No kubeconfig exists at {source} on {platform.node()}, where this task runs. "
            "Set kueue_kubeconfig, the kubeconfig option or KUBECONFIG to a file."
        )
    return present


def _names(document: JSON, section: str) -> list[str]:
    return [entry["name"] for entry in document.get(section) or []]


def _check_names(document: JSON, origin: str) -> None:
    """Refuse a name that is no text or that one file has twice, as kubectl does. The package would pick either one."""
    for section in ("clusters", "contexts", "users"):
        names = _names(document, section)
        if not all(isinstance(name, str) for name in names):
            raise InvalidInput(f"One of the {section} in {origin} has a name that is not text. Put it in quotes.")
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InvalidInput(f"Two {section} in {origin} have the name {repeated[0]!r}. Rename or remove one.")


def _select(config: _Kubeconfig, wanted: str | None) -> Target:
    origin = some_of(config.files) or _GIVEN
    name, known = wanted or config.current_context, sorted(config.contexts)
    if name not in known:
        problem = f"The context {name!r} is not in {origin}" if name else f"No context is current in {origin}"
        raise InvalidInput(f"{problem}. Set kueue_context, or the context option, to one of: {some_of(known) or '-'}.")
    with _explaining_flaws(origin):
        context, _folder = _entry(config, "context", name)
        cluster, cluster_folder = _entry(config, "cluster", context.get("cluster"))
        user, user_folder = _entry(config, "user", context.get("user"))
    if not cluster.get("server"):
        raise InvalidInput(f"The context {name!r} in {origin} names no cluster that has a server. Mend that file.")
    unchosen = known if len(known) > 1 and not wanted else []
    return Target(cluster, user, str(name), config.files, unchosen, cluster_folder, user_folder)


def _entry(config: _Kubeconfig, kind: str, name: str | None) -> tuple[JSON, Path]:
    """Find a named cluster, context or user, and the folder of its file. One that is missing is empty."""
    found = config.root[f"{kind}s"].get_with_name(name, safe=True) if config.root.safe_get(f"{kind}s") else None
    if found is None:
        return {}, Path()
    # To kubectl an empty field is an absent one. To the package an empty `token` would hide a `tokenFile`.
    fields = {key: value for key, value in (found.safe_get(kind) or {}).items() if value not in (None, "")}
    return fields, Path(found.path).parent


@contextmanager
def _explaining_flaws(origin: str) -> Iterator[None]:
    """Turn what the package and the YAML parser raise into errors that name the file and quote nothing of it."""
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"The kubeconfig {origin} cannot be read: {error.strerror}.") from None
    except (yaml().YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" near line {mark.line + 1}" if mark else ""
        raise InvalidInput(f"The text of {origin} is not valid YAML{where}. Mend it.") from None
    except (AttributeError, KeyError, TypeError, kube_config().ConfigException):
        if os.path.isfile(origin) and Path(origin).read_bytes().startswith(b"$ANSIBLE_VAULT"):
            raise InvalidInput(
                f"The kubeconfig {origin} is encrypted with Ansible Vault. "
                "Set kueue_kubeconfig to the lookup ansible.builtin.unvault of that path, which gives its content."
            ) from None
        raise InvalidInput(
            f"The content of {origin} is not a kubeconfig, which is one mapping with lists of named clusters, contexts "
            "and users. If it is in base64, decode it."
        ) from None
