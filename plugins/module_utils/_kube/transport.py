"""A pool of connections to one API server, with the proxy and the certificate checks that kubectl would use.

The kubernetes package builds such a pool too, but what it trusts depends on the versions of Python and urllib3.
"""

from __future__ import annotations

import base64
import ssl
from collections.abc import Mapping
from typing import Any

from .._base.errors import InvalidInput
from .._base.libraries import socks_support, urllib3
from .._base.objects import dig
from .credentials import Credentials, as_file
from .kubeconfig import Target
from .proxies import Proxy

CONCURRENCY = 20
# Several sets of requests can be under way at once. A connection that is not kept costs two round trips again.
_KEPT_CONNECTIONS = 128
# The identifier of the extension, 2.5.29.19, as it stands in a certificate.
_BASIC_CONSTRAINTS = bytes.fromhex("0603551d13")


class _NamedContext(ssl.SSLContext):
    """Has OpenSSL check each peer against one name.

    urllib3 1.26 passes no name for an IP address. Inside a TLS proxy's tunnel, no name would then be checked at all.
    """

    peer_name: str

    def wrap_socket(self, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        options["server_hostname"] = self.peer_name
        return super().wrap_socket(*arguments, **options)

    def wrap_bio(self, *arguments: Any, **options: Any) -> ssl.SSLObject:
        options["server_hostname"] = self.peer_name
        return super().wrap_bio(*arguments, **options)


def connection_pool(
    target: Target, credentials: Credentials, proxy: Proxy | None, proxy_headers: Mapping[str, str]
) -> Any:
    tls = _tls_context(target, credentials, target.cluster.get("tls-server-name") or target.endpoint.host)
    options = {"maxsize": _KEPT_CONNECTIONS, "ssl_context": tls, "cert_reqs": tls.verify_mode}
    if proxy is None:
        return urllib3().PoolManager(**options)
    if proxy.scheme.startswith("socks"):
        # With socks5h the proxy resolves the server's name, as it always does for kubectl.
        return socks_support().SOCKSProxyManager(
            f"socks5h://{proxy.address}", proxy.username, proxy.password, **options
        )
    if proxy.scheme == "https":
        # kubectl, too, checks the proxy's certificate against the cluster's certificate authority.
        options["proxy_ssl_context"] = _tls_context(target, credentials, proxy.host)
    headers = _headers_for(proxy, proxy_headers)
    return urllib3().ProxyManager(f"{proxy.scheme}://{proxy.address}", proxy_headers=headers, **options)


def _headers_for(proxy: Proxy, given: Mapping[str, str]) -> dict[str, str]:
    """The headers for a proxy, with capitals as kubectl sends them. Not every proxy finds one in lower case."""
    headers = {name.title(): value for name, value in urllib3().make_headers(**given).items()}
    if proxy.username:
        login = base64.b64encode(f"{proxy.username}:{proxy.password or ''}".encode()).decode()
        headers.setdefault("Proxy-Authorization", f"Basic {login}")
    return headers


def _tls_context(target: Target, credentials: Credentials, peer_name: str) -> ssl.SSLContext:
    context = _NamedContext(ssl.PROTOCOL_TLS_CLIENT)
    context.peer_name = peer_name
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.hostname_checks_common_name = False
    # Any certificate that the kubeconfig names is trusted, even if it is no root. VERIFY_X509_STRICT, which Python 3.13
    # adds by default, is left off: it refuses older clusters' certificates for lacking key identifiers.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if target.cluster.get("insecure-skip-tls-verify"):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif credentials.authority:
            with as_file(credentials.authority) as path:
                context.load_verify_locations(path)
            if _trusts_undeclared_authority(context):
                context.verify_flags |= ssl.VERIFY_X509_STRICT
        else:
            context.load_default_certs()
    except OSError:
        raise InvalidInput(
            f"The certificate authority for {target.server} is not a certificate in PEM form. "
            "Mend it in the kubeconfig, or in the file that ca_cert names."
        ) from None
    try:
        if credentials.certificate:
            with as_file(credentials.certificate + b"\n" + credentials.key) as path:
                # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
                context.load_cert_chain(path, password="")
    except OSError:
        raise InvalidInput(
            f"The client certificate and key for {target.server} are not a matching pair in PEM form, or the key "
            "is encrypted. Mend them in the kubeconfig, or in the files that client_cert and client_key name."
        ) from None
    return context


def _trusts_undeclared_authority(context: ssl.SSLContext) -> bool:
    """Whether OpenSSL takes a certificate for an authority by its key usage alone.

    kubectl lets no such certificate sign another, and OpenSSL agrees only in its strict mode.
    """
    authorities = zip(context.get_ca_certs(), context.get_ca_certs(binary_form=True), strict=True)
    return any(dig(fields, "version") == 3 and _BASIC_CONSTRAINTS not in encoded for fields, encoded in authorities)
