"""Tell a deployment that a cluster has never had from one whose record is lost."""

from __future__ import annotations

from .._base.errors import Refused, some_of
from .._base.objects import helm_release_of
from .._base.resources import NAMESPACE
from .._kube import Cluster
from .._records.namespaces import is_managed
from .._records.records import renamed_host_advice
from .._records.store import is_recorded, read_cluster_record, read_deployment_records
from .._records.switch.reads import read_switch, standing_namespaces


class UnknownDeployment(Refused):
    """The cluster has no trace of a deployment that should be there."""


def require_trace(cluster: Cluster, deployment: str, **details: object) -> None:
    """Refuse to go on in what is probably the wrong cluster, or under the wrong name. `details` join the failure."""
    if _has_trace(cluster, deployment):
        return
    owner = read_cluster_record(cluster).owner
    known = sorted({record.deployment for record in read_deployment_records(cluster)} | ({owner} if owner else set()))
    found = f"Its deployments are: {some_of(known)}." if known else "It has no deployments."
    earlier_name = known[0] if len(known) == 1 else "<its earlier name>"
    renamed = f" {renamed_host_advice(earlier_name)}" if known else ""
    raise UnknownDeployment(
        f"Admission should be on for {deployment}, but the cluster of {cluster.target} has no trace of that "
        f"deployment. {found} Nothing was changed. Check kueue_kubeconfig and kueue_context. If it was never "
        f"switched on, there is nothing to undo: leave it out with --limit.{renamed}",
        deployments=known,
        **details,
    )


def _has_trace(cluster: Cluster, deployment: str) -> bool:
    """Whether it has standing namespaces, a switch, a record or enrolled jobs there, or owns the cluster."""
    if standing_namespaces(cluster, deployment) or read_switch(cluster, deployment):
        return True
    if is_recorded(cluster, deployment) or read_cluster_record(cluster).owner == deployment:
        return True
    namespaces = cluster.list(NAMESPACE, metadata_only=True)
    return any(is_managed(each) and helm_release_of(each)[0] == deployment for each in namespaces)
