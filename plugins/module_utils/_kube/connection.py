"""One authenticated HTTP exchange at a time. The kubernetes package supplies credentials and TLS."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from .._base.errors import InvalidInput
from .._base.libraries import kubernetes, urllib3
from .._base.names import MANAGER
from .credential_plugin import plugin_credentials
from .kubeconfig import Target

CONCURRENCY = 16
_CONNECT_SECONDS = 4


class ConnectionFault(Exception):
    """No complete reply came. Unless it is permanent, another attempt may work."""

    def __init__(self, reason: str, *, permanent: bool = False, connected: bool = True) -> None:
        super().__init__(reason)
        self.permanent = permanent
        self.connected = connected


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    retry_after: str | None
    content_type: str


class Connection:
    def __init__(self, target: Target, options: Mapping[str, Any]) -> None:
        self.target = target
        self._options = options
        self._renewal = threading.Lock()
        self._timeout = urllib3().Timeout(connect=_CONNECT_SECONDS, read=options.get("request_timeout") or 30)
        self._load()

    def renew_credentials(self, rejected: object) -> None:
        """Load credentials afresh, once for all the threads that saw the same ones rejected."""
        with self._renewal:
            if rejected is self.credentials:
                self._load()

    def exchange(self, method: str, url: str, body: bytes | None, headers: Mapping[str, str]) -> Reply:
        errors = urllib3().exceptions
        all_headers = urllib3().HTTPHeaderDict([*self.credentials, *headers.items()])
        try:
            response = self._pool.request(
                method, self.target.server + url, body=body, headers=all_headers, timeout=self._timeout, retries=False
            )
        except errors.NewConnectionError as error:
            raise ConnectionFault(_plain_reason(error), connected=False) from None
        except errors.ConnectTimeoutError:
            raise ConnectionFault(f"no connection within {_CONNECT_SECONDS} seconds", connected=False) from None
        except errors.TimeoutError:
            raise ConnectionFault("no reply in time") from None
        except errors.SSLError as error:
            # A reply that is cut short also shows as a TLS error; a bad certificate stays bad.
            raise ConnectionFault(f"TLS failed: {error}", permanent="CERTIFICATE" in str(error).upper()) from None
        except errors.LocationValueError:
            raise ConnectionFault("that is not a valid address", permanent=True, connected=False) from None
        except errors.HTTPError as error:
            raise ConnectionFault(f"the connection was lost ({type(error).__name__})") from None
        header = response.headers.get
        return Reply(response.status, response.data, header("Retry-After"), header("Content-Type", ""))

    def close(self) -> None:
        self._pool.clear()

    def _load(self) -> None:
        configuration = _configuration(self.target, self._timeout.read_timeout)
        configuration.connection_pool_maxsize = CONCURRENCY
        configuration.proxy = self.target.cluster.get("proxy-url") or configuration.proxy
        configuration.no_proxy = self._options.get("no_proxy") or configuration.no_proxy
        if proxy_headers := self._options.get("proxy_headers"):
            configuration.proxy_headers = urllib3().make_headers(**proxy_headers)
        self._pool = kubernetes("client.rest").RESTClientObject(configuration).pool_manager
        # The key's name changed in version 36 of the package.
        token = configuration.api_key.get("BearerToken") or configuration.api_key.get("authorization")
        if token and not (token.isascii() and token.strip().isprintable()):
            raise InvalidInput("The token holds a line break or other stray character. Give it exactly as issued.")
        user = self.target.user
        self.credentials = [
            ("User-Agent", MANAGER),
            *([("Authorization", token.strip())] if token else []),
            *([("Impersonate-User", user["as"])] if user.get("as") else []),
            *(("Impersonate-Group", group) for group in user.get("as-groups") or []),
        ]


def _configuration(target: Target, seconds: float) -> Any:
    configuration = kubernetes("client").Configuration()
    if "exec" in target.user and not target.user.keys() & {"token", "tokenFile"}:
        user = {key: value for key, value in target.user.items() if key != "exec"}
        target = replace(target, user=user | plugin_credentials(target, seconds))
    try:
        kubernetes("config").load_kube_config_from_dict(
            target.as_kubeconfig(), client_configuration=configuration, persist_config=False
        )
    except (kubernetes("config").ConfigException, OSError, ValueError) as error:
        raise InvalidInput(f"The credentials for {target.server} cannot be loaded: {error}") from None
    return configuration


def _plain_reason(error: Exception) -> str:
    cause = error.__cause__ or error.__context__
    return str(getattr(cause, "strerror", None) or "no connection").lower()
