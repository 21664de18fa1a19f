"""The Lease that a run holds while it restarts or stops the controller on purpose, so that no two do so at once."""

from __future__ import annotations

from ..._base.resources import LEASE
from ..._kube import Cluster, needs
from ..._kube.lease import Lease
from ..names import RECORD_NAMESPACE

CONTROLLER_LEASE_NEEDS = needs("create patch delete", LEASE, namespace=RECORD_NAMESPACE)


def controller_lease(cluster: Cluster, seconds: int, holder: str | None = None) -> Lease:
    return Lease(cluster, "controller", RECORD_NAMESPACE, seconds, holder)
