"""One authenticated HTTP exchange at a time."""

from __future__ import annotations

import re
import ssl
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from .._base.addresses import is_loopback
from .._base.errors import InvalidInput
from .._base.libraries import urllib3
from .._base.names import MANAGER
from .._base.objects import JSON
from .credentials import load_credentials
from .kubeconfig import Target
from .proxies import proxy_for
from .transport import connection_pool

_CONNECT_SECONDS = 4
# The fields of a kubeconfig's user that end up in a header. A client certificate is only ever used within TLS.
_SECRET_FIELDS = ("token", "tokenFile", "username", "password", "exec", "auth-provider")
_TUNNEL_REFUSED = re.compile(r"Tunnel connection failed: (\d+)")
_CHECK_NETWORK = "Check the network, kueue_kubeconfig and kueue_context"
_CHECK_CERTIFICATE = "Check the server's address and certificate authority, in the kubeconfig or in host and ca_cert"
_CHECK_PROXY = "Check the proxy's address, that it allows this server, and its user and password"


class ConnectionFault(Exception):
    """A request that got no complete reply. Unless it is permanent, another attempt may work."""

    def __init__(
        self, reason: str, advice: str = _CHECK_NETWORK, *, permanent: bool = False, connected: bool = True
    ) -> None:
        super().__init__(reason)
        self.advice = advice
        self.permanent = permanent
        self.connected = connected


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    retry_after: str | None
    content_type: str
    date: str | None = None


class Connection:
    def __init__(self, target: Target, options: Mapping[str, Any]) -> None:
        self.target = target
        self._proxy = proxy_for(target, options.get("no_proxy"))
        self._proxy_headers = options.get("proxy_headers") or {}
        self._renewal = threading.Lock()
        self._timeout = urllib3().Timeout(connect=_CONNECT_SECONDS, read=options.get("request_timeout") or 30)
        self._refuse_secrets_in_clear()
        self._load()

    @property
    def route(self) -> str:
        """The server and any proxy, for a message."""
        return f"{self.target.server} through the proxy {self._proxy}" if self._proxy else self.target.server

    def renew_credentials(self, rejected: object) -> None:
        """Load credentials afresh, once for all the threads that saw the same ones rejected."""
        with self._renewal:
            if rejected is self.credentials:
                self._load()

    def exchange(self, method: str, url: str, body: bytes | None, headers: Mapping[str, str]) -> Reply:
        # urllib3 1.26 does not have this class at its top level.
        all_headers = urllib3().response.HTTPHeaderDict([*self.credentials, *headers.items()])
        try:
            response = self._pool.request(
                method, self.target.server + url, body=body, headers=all_headers, timeout=self._timeout, retries=False
            )
        except urllib3().exceptions.HTTPError as error:
            raise self._fault(error) from None
        header = response.headers.get
        return Reply(response.status, response.data, header("Retry-After"), header("Content-Type", ""), header("Date"))

    def close(self) -> None:
        self._pool.clear()

    def _refuse_secrets_in_clear(self) -> None:
        """Refuse credentials for a server without TLS, unless it and any proxy are on loopback.

        This comes before any plugin runs. It also covers Helm, which is only run for a cluster that is connected.
        """
        scheme, host, _port = self.target.endpoint
        hosts = [host, self._proxy.host] if self._proxy else [host]
        if scheme == "https" or all(map(is_loopback, hosts)):
            return
        # Outside a TLS tunnel, a proxy passes the Authorization header on to the server.
        is_passed_on = self._proxy and self._proxy_headers.get("basic_auth")
        if is_passed_on or self.target.login_in_url or any(map(self.target.user.get, _SECRET_FIELDS)):
            raise InvalidInput(
                f"The credentials for {self.route} would cross the network unencrypted, so nothing was sent. "
                "Give the server's https:// address in the kubeconfig or in host, or forward a port of 127.0.0.1 to it "
                "and use that without a proxy. If the server needs no credentials, remove them."
            )

    def _load(self) -> None:
        loaded = load_credentials(self.target, self._timeout.read_timeout)
        self._pool = connection_pool(self.target, loaded, self._proxy, self._proxy_headers)
        self.credentials = [
            ("User-Agent", MANAGER),
            *([("Authorization", loaded.authorization)] if loaded.authorization else []),
            *_impersonation(self.target.user),
        ]

    def _fault(self, error: Exception) -> ConnectionFault:
        errors = urllib3().exceptions
        if isinstance(error, errors.ProxyError):
            # urllib3 also blames the proxy for a connection that was lost later, when a write may have landed.
            error = error.args[1]
        advice = _CHECK_PROXY if self._proxy else _CHECK_NETWORK
        if refusal := _TUNNEL_REFUSED.search(str(error)):
            is_final = refusal[1] in ("403", "407")
            return ConnectionFault(f"the proxy answered {refusal[1]}", advice, permanent=is_final, connected=False)
        if isinstance(error, errors.NewConnectionError):
            return ConnectionFault(_plain_reason(error), advice, connected=False)
        if isinstance(error, errors.ConnectTimeoutError):
            return ConnectionFault(f"no connection within {_CONNECT_SECONDS} seconds", advice, connected=False)
        if isinstance(error, errors.SSLError | ssl.SSLError):
            # A reply that is cut short also shows as a TLS error; a bad certificate stays bad.
            is_final = "CERTIFICATE" in str(error).upper()
            return ConnectionFault(
                f"TLS failed: {error}", _CHECK_CERTIFICATE if is_final else advice, permanent=is_final
            )
        if isinstance(error, errors.LocationValueError):
            return ConnectionFault("that is not a valid address", permanent=True, connected=False)
        is_late = isinstance(error, errors.TimeoutError)
        return ConnectionFault("no reply in time" if is_late else f"the connection was lost ({type(error).__name__})")


def _impersonation(user: JSON) -> Iterator[tuple[str, str]]:
    for key, header in (("as", "Impersonate-User"), ("as-uid", "Impersonate-Uid")):
        if user.get(key):
            yield header, user[key]
    yield from (("Impersonate-Group", group) for group in user.get("as-groups") or [])
    for key, values in (user.get("as-user-extra") or {}).items():
        yield from ((f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values)


def _plain_reason(error: Exception) -> str:
    """The system's words for why no connection came about, or those of PySocks."""
    cause = error.__cause__ or error.__context__
    cause = getattr(cause, "socket_err", None) or cause
    return str(getattr(cause, "strerror", None) or getattr(cause, "msg", None) or "no connection").lower()
