"""Find out what a cluster's admission policies allow of the canary's Pods."""

from __future__ import annotations

from dataclasses import replace

from ..._base.objects import JSON
from ..._base.resources import Resource
from ..._kube import ApiError, Cluster
from ..._kueue.kinds import POD
from .objects import CanarySettings

_OPENSHIFT_CONSTRAINTS = Resource(
    "security.openshift.io/v1", "SecurityContextConstraints", "securitycontextconstraints", namespaced=False
)
_REFUSED = (400, 403, 422)


def fitted_to_policies(cluster: Cluster, settings: CanarySettings, metadata: JSON) -> CanarySettings:
    """Leave the Pods' user to the cluster if it refuses a fixed one. `metadata` is that of a Pod to try out.

    Elsewhere the user stays fixed, because a kubelet does not start an image that would run as root.
    """
    left_open = replace(settings, fixes_user=False)
    # OpenShift lets an administrator's Pod choose its user, so a trial would not show what a Job's Pod meets.
    if cluster.serves(_OPENSHIFT_CONSTRAINTS):
        return left_open
    if pod_refusal(cluster, metadata, settings.pod_spec()) and not pod_refusal(cluster, metadata, left_open.pod_spec()):
        return left_open
    return settings


def pod_refusal(cluster: Cluster, metadata: JSON, spec: JSON) -> str | None:
    """Why the API server would not create this Pod, or None if it would."""
    try:
        cluster.create(POD, {"metadata": metadata, "spec": spec}, dry_run=True)
    except ApiError as error:
        if error.status not in _REFUSED:
            raise
        return str(error)
    return None
