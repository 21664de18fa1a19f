"""Check that the API server trusts the certificate that Kueue's webhooks serve."""

from __future__ import annotations

import base64
import importlib
from datetime import UTC, datetime, timedelta

from ..._base.errors import some_of
from ..._base.objects import JSON, dig, name_of
from ..._base.resources import SECRET
from ..._kube import Cluster, Forbidden
from ..._kueue.chart import CERTIFICATE_SECRET, WEBHOOK_CONFIGURATIONS

# Kueue renews 90 days ahead and cert-manager 30, so this close to the end the renewal has failed.
_TOO_CLOSE = timedelta(days=7)
_FIX = "Restart the controller, which issues and publishes its certificate when it starts"


def certificate_report(cluster: Cluster, namespace: str, crds: list[JSON]) -> JSON:
    subject = SECRET.describe(CERTIFICATE_SECRET, namespace)
    try:
        secret = cluster.get(SECRET, CERTIFICATE_SECRET, namespace)
    except Forbidden:
        return _report("unknown")
    authority, served = (base64.b64decode(dig(secret, "data", key, default="")) for key in ("ca.crt", "tls.crt"))
    if not served:
        return _report("missing", fault=f"{subject} holds no certificate. {_FIX}")
    expires = _expiry(served)
    bundles = _bundles(cluster, crds)
    if strangers := sorted({name for name, bundle in bundles if authority.strip() not in base64.b64decode(bundle)}):
        return _report("mismatched", expires, f"{some_of(strangers)} do not trust the CA in {subject}. {_FIX}")
    if expires is None:
        return _report("unknown")
    if expires < datetime.now(UTC) + _TOO_CLOSE:
        return _report("expiring", expires, f"The certificate in {subject} ends on {expires:%Y-%m-%d}. {_FIX}")
    return _report("valid", expires)


def _report(state: str, expires: datetime | None = None, fault: str | None = None) -> JSON:
    return {"state": state, "expires_at": expires and f"{expires:%Y-%m-%dT%H:%M:%SZ}", "fault": fault}


def _bundles(cluster: Cluster, crds: list[JSON]) -> list[tuple[str, str]]:
    clients = [(name_of(crd), dig(crd, "spec", "conversion", "webhook", "clientConfig")) for crd in crds]
    for resource, name in WEBHOOK_CONFIGURATIONS:
        clients += [(name, hook["clientConfig"]) for hook in dig(cluster.get(resource, name), "webhooks", default=[])]
    return [(name, client.get("caBundle", "")) for name, client in clients if client]


def _expiry(pem: bytes) -> datetime | None:
    """When the certificate ends, or None if that cannot be read. A bastion may lack the cryptography package."""
    try:
        expires: datetime = (
            importlib.import_module("cryptography.x509").load_pem_x509_certificate(pem).not_valid_after_utc
        )
    except (AttributeError, ImportError, ValueError):
        return None
    return expires
