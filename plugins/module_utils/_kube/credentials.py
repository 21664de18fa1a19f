"""Have the kubernetes package load the certificates and the login that a kubeconfig names.

It is never given a certificate to turn into a file. Such files are shared by all threads, and are removed by an exit
handler that Ansible's workers skip.
"""

from __future__ import annotations

import base64
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .._base.errors import InvalidInput
from .._base.libraries import certifi, kube_config
from .._base.objects import JSON, dig
from .credential_plugin import with_plugin_credentials
from .kubeconfig import Target, blank_configuration

_ISSUER_AUTHORITY = "idp-certificate-authority"


@dataclass(frozen=True)
class Credentials:
    """Certificates and the key are in PEM form. What the kubeconfig does not give is empty."""

    authority: bytes
    certificate: bytes
    key: bytes = field(repr=False)
    authorization: str = field(repr=False)


def load_credentials(target: Target, seconds: float) -> Credentials:
    """Load the target's token and certificates. A credential plugin may take `seconds`."""
    if target.is_service_account:
        with _explaining_failures(target):
            token = Path(target.user["tokenFile"]).read_text(encoding="ascii").strip()
            return Credentials(Path(target.cluster["certificate-authority"]).read_bytes(), b"", b"", f"Bearer {token}")
    has_tls = target.endpoint.scheme == "https"
    with _explaining_failures(target):
        authority = _pem(target.cluster, "certificate-authority", target.cluster_folder) if has_tls else b""
    user = with_plugin_credentials(target, authority, seconds)
    with _explaining_failures(target):
        certificate = _pem(user, "client-certificate", target.user_folder) if has_tls else b""
        key = _pem(user, "client-key", target.user_folder) if has_tls else b""
        authorization = _authorization(user, target).strip()
    if not (authorization.isascii() and authorization.isprintable()):
        raise InvalidInput("The token holds a line break or other stray character. Give it exactly as issued.")
    return Credentials(authority, certificate, key, authorization)


@contextmanager
def as_file(content: bytes) -> Iterator[str]:
    """Put a key or a certificate into a private file while it is needed, because OpenSSL reads it only from one."""
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(content)
        yield file.name


def _pem(entry: JSON, name: str, folder: Path) -> bytes:
    return base64.b64decode(kube_config().FileOrData(entry, name, file_base_path=folder).as_data() or "")


def _authorization(user: JSON, target: Target) -> str:
    """Load the Authorization header from an auth-provider, a token, a token file, or a user name and password."""
    login: JSON = {name: user[name] for name in ("token", "tokenFile") if name in user}
    if "username" in user:
        # kubectl sends these in UTF-8, and the package encodes them as Latin-1.
        login |= {name: str(user.get(name, "")).encode().decode("latin-1") for name in ("username", "password")}
    if not (provider := user.get("auth-provider")):
        return _loaded_header(login, target)
    with _with_trusted_issuer(dig(provider, "config", default={})) as settings:
        return _loaded_header(login | {"auth-provider": provider | {"config": settings}}, target)


def _loaded_header(login: JSON, target: Target) -> str:
    config, loaded = Target({"server": target.server}, login).as_kubeconfig(), blank_configuration()
    kube_config().KubeConfigLoader(config, config_base_path=target.user_folder).load_and_set(loaded)
    # The key's name changed in version 36 of the package.
    return str(loaded.api_key.get("BearerToken") or loaded.api_key.get("authorization") or "")


@contextmanager
def _with_trusted_issuer(given: JSON) -> Iterator[JSON]:
    """Give an auth-provider a file of authorities. Without one, the package would not check the token's issuer."""
    settings = dict(given)
    if data := settings.pop(f"{_ISSUER_AUTHORITY}-data", None):
        with as_file(base64.b64decode(data)) as path:
            yield settings | {_ISSUER_AUTHORITY: path}
    else:
        path = settings.get(_ISSUER_AUTHORITY) or ssl.get_default_verify_paths().cafile or certifi().where()
        yield settings | {_ISSUER_AUTHORITY: path}


@contextmanager
def _explaining_failures(target: Target) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The package passes on those of urllib3, requests, oauthlib and google-auth.
        raise InvalidInput(f"The credentials for {target.server} cannot be loaded: {error}") from None
