"""Choose the proxy for an API server, by kubectl's rules.

Each version of the kubernetes package has rules of its own, and those of Python's urllib differ again.
"""

from __future__ import annotations

import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from .._base.addresses import ip_address, is_loopback
from .._base.errors import InvalidInput
from .kubeconfig import Target

_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_HOST_AND_PORT = re.compile(r"\[(.+)\]:(\d*)|([^:]*):(\d*)")


@dataclass(frozen=True)
class Proxy:
    scheme: str
    host: str
    port: int
    source: str
    """The setting or variable that names it."""
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.address} (from {self.source})"


def proxy_for(target: Target, no_proxy: str | None = None, environ: Mapping[str, str] | None = None) -> Proxy | None:
    """The cluster's proxy-url, or else the environment's proxy unless the server is local or in NO_PROXY.

    `no_proxy` is the module option. It takes the place of NO_PROXY and, unlike that, also applies to a proxy-url.
    """
    environ = os.environ if environ is None else environ
    scheme, host, port = target.endpoint
    if url := target.cluster.get("proxy-url"):
        return None if _is_listed(host, port, no_proxy or "") else _parsed(str(url), "proxy-url or the proxy option")
    variable = _set_spelling(f"{scheme}_proxy", environ)
    exceptions = no_proxy or environ.get(_set_spelling("no_proxy", environ), "")
    if not environ.get(variable) or is_loopback(host) or _is_listed(host, port, exceptions):
        return None
    return _parsed(environ[variable], variable)


def _set_spelling(variable: str, environ: Mapping[str, str]) -> str:
    """Choose between the two spellings of an environment variable. Capitals win, unless that variable is empty."""
    return variable.upper() if environ.get(variable.upper()) else variable


def _parsed(url: str, source: str) -> Proxy:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        host, port = parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)
    except ValueError:
        host = port = None
    # After a slash, a question mark or a hash in a password, the user's name would pass for the host.
    if not host or not port or parts.scheme not in _DEFAULT_PORTS or "@" in parts.path + parts.query + parts.fragment:
        # The value is not quoted, because it may hold a password.
        raise InvalidInput(
            f"The proxy in {source} is not a URL that starts with http://, https:// or socks5://. "
            "Write it as http://user:password@host:port, with any punctuation in the password percent-encoded."
        )
    username, password = (unquote(word) if word else None for word in (parts.username, parts.password))
    return Proxy(parts.scheme, host, port, source, username, password)


def _is_listed(host: str, port: int, entries: str) -> bool:
    return any(_matches(entry.strip(), host, port) for entry in entries.lower().split(","))


def _matches(entry: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY covers this server.

    An entry is `*`, a network, or an address or a domain with an optional port. No name is ever resolved."""
    address = ip_address(host)
    if entry == "*":
        return True
    if "/" in entry:
        try:
            return address is not None and address in ipaddress.ip_network(entry, strict=False)
        except ValueError:
            return False
    if found := _HOST_AND_PORT.fullmatch(entry):
        entry = found[1] or found[3]
        if (found[2] or found[4]) not in (None, "", str(port)):
            return False
    if address:
        return address == ip_address(entry)
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return bool(entry) and f".{host}".endswith(f".{entry}")
