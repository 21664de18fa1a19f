"""Choose the token with which Prometheus scrapes: its Pod's own, which expires, or else one in a Secret."""

from __future__ import annotations

from ..._base.objects import JSON, dig
from ..._base.resources import Resource
from ..._kube import Cluster

PROMETHEUS = Resource("monitoring.coreos.com/v1", "Prometheus", "prometheuses", namespaced=True)


def takes_own_token(cluster: Cluster, account: str) -> bool:
    """Whether the account's Prometheus lets a ServiceMonitor name its token's file."""
    namespace, name = account.split("/")
    if namespace.startswith("openshift-"):
        return False
    if not cluster.serves(PROMETHEUS):
        return True
    servers = [server["spec"] for server in cluster.list(PROMETHEUS, namespace)]
    return not any(_lacks_token_file(spec) for spec in servers if (spec.get("serviceAccountName") or "default") == name)


def _lacks_token_file(spec: JSON) -> bool:
    return bool(dig(spec, "arbitraryFSAccessThroughSMs", "deny")) or spec.get("automountServiceAccountToken") is False
