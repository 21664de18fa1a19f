"""The certificates and the token that a kubeconfig names."""

import base64
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from .._base.errors import InvalidInput
from .._base.libraries import certifi, kubernetes
from .._base.objects import JSON, dig
from .credential_plugin import with_plugin_credentials
from .kubeconfig import Target

_PEM_FIELDS = ("certificate-authority", "client-certificate", "client-key")


@dataclass(frozen=True)
class Credentials:
    """Certificates and the key are in PEM form. What the kubeconfig does not give is empty."""

    authority: bytes
    certificate: bytes
    key: bytes = field(repr=False)
    authorization: str = field(repr=False)


def load_credentials(target: Target, seconds: float) -> Credentials:
    """`seconds` is how long a credential plugin may take."""
    user = with_plugin_credentials(target, seconds)
    tls = target.cluster | user if target.endpoint.scheme == "https" else {}
    try:
        authority, certificate, key = (_pem(tls, name) for name in _PEM_FIELDS)
        provider = user.get("auth-provider")
        authorization = ((provider and _from_auth_provider(target, provider)) or _authorization(user)).strip()
    except (OSError, TypeError, ValueError) as error:
        raise _unloadable(target, error) from None
    if not (authorization.isascii() and authorization.isprintable()):
        raise InvalidInput("The token holds a line break or other stray character. Give it exactly as issued.")
    return Credentials(authority, certificate, key, authorization)


def _pem(entry: JSON, name: str) -> bytes:
    if data := entry.get(f"{name}-data"):
        return base64.b64decode(data)
    return Path(entry[name]).read_bytes() if entry.get(name) else b""


def _authorization(user: JSON) -> str:
    if token := user.get("token") or (user.get("tokenFile") and Path(user["tokenFile"]).read_text()):
        return f"Bearer {token}"
    if "username" in user and "password" in user:
        return "Basic " + base64.b64encode(f"{user['username']}:{user['password']}".encode()).decode()
    return ""


def _from_auth_provider(target: Target, provider: JSON) -> str:
    """Only these older logins need the kubernetes package, which takes longer to import than most tasks to run."""
    config, loaded = kubernetes("config"), kubernetes("client").Configuration()
    # Unless it is given an authority, the package renews a token from an issuer that it has not checked.
    trusted = {"idp-certificate-authority": ssl.get_default_verify_paths().cafile or certifi().where()}
    login = {"auth-provider": provider | {"config": trusted | dig(provider, "config", default={})}}
    try:
        config.load_kube_config_from_dict(
            Target({"server": target.server}, login).as_kubeconfig(), client_configuration=loaded, persist_config=False
        )
    except Exception as error:  # It passes on those of urllib3, requests, oauthlib and google-auth.
        raise _unloadable(target, error) from None
    # The key's name changed in version 36 of the package.
    return str(loaded.api_key.get("BearerToken") or loaded.api_key.get("authorization") or "")


def _unloadable(target: Target, error: Exception) -> InvalidInput:
    return InvalidInput(f"The credentials for {target.server} cannot be loaded: {error}")
